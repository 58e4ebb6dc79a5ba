//! Ways round the bugs of Vulkan drivers, in files named as [`scoria_device::DriverBugs`] names them. They run last,
//! since the optimiser would undo some of them.

mod aborts_on_large_frames;
mod caps_loops;
mod drops_half_rounding;
mod exits_on_crowded_groups;
mod fences_are_barriers;
mod folds_float_zero;
mod garbles_chosen_merges;
mod hangs_on_packed_shorts;
mod loop_guards;
mod merges_operations;
mod misfolds_private_elements;
mod misjudges_absolute_values;
mod misreads_single_elements;
mod mistypes_atomics;
mod rejects_overflow_tests;
mod slow_long_blocks;
mod uneven_denormals;
mod unguarded_uniform_loads;
mod unsigned_conversions;
mod widens_subgroup_barriers;

pub use aborts_on_large_frames::refuse_large_frames;
pub use caps_loops::detect_loop_cap;
pub use drops_half_rounding::make_rounded_halves_opaque;
pub use exits_on_crowded_groups::resident_work_items;
pub use fences_are_barriers::remove_fences;
pub use folds_float_zero::make_float_zeros_opaque;
pub use garbles_chosen_merges::make_merges_opaque;
pub use hangs_on_packed_shorts::make_packed_shorts_opaque;
pub use loop_guards::guard_loops;
pub use merges_operations::make_rounded_results_opaque;
pub use misfolds_private_elements::make_private_elements_opaque;
pub use misjudges_absolute_values::mask_absolute_values;
pub use misreads_single_elements::pad_single_elements;
pub use mistypes_atomics::retype_atomic_operands;
pub use rejects_overflow_tests::make_dividends_opaque;
pub use slow_long_blocks::{break_long_blocks, pin_stored_values};
pub use uneven_denormals::flush_denormals;
pub use unguarded_uniform_loads::guard_uniform_loads;
pub use unsigned_conversions::convert_unsigned_by_halves;
pub use widens_subgroup_barriers::weaken_subgroup_barriers;
