//! Ways round the faults of Vulkan drivers, in files named as [`scoria_device::Faults`] names them. They run last, since
//! the optimiser would undo some of them.

mod caps_loops;
mod exits_on_crowded_groups;
mod fences_are_barriers;
mod folds_float_zero;
mod garbles_chosen_merges;
mod hangs_on_packed_shorts;
mod mistypes_atomics;
mod rounds_unsigned_twice;
mod slow_long_blocks;
mod unguarded_uniform_loads;
mod widens_subgroup_barriers;

pub use caps_loops::detect_loop_cap;
pub use exits_on_crowded_groups::resident_work_items;
pub use fences_are_barriers::remove_fences;
pub use folds_float_zero::hide_float_zeros;
pub use garbles_chosen_merges::hide_merges;
pub use hangs_on_packed_shorts::hide_packed_shorts;
pub use mistypes_atomics::retype_atomic_operands;
pub use rounds_unsigned_twice::convert_unsigned_by_halves;
pub use slow_long_blocks::{break_long_blocks, pin_stored_values};
pub use unguarded_uniform_loads::guard_uniform_loads;
pub use widens_subgroup_barriers::weaken_subgroup_barriers;
