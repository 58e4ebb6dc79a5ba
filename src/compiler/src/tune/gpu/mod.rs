//! Passes that fit memory accesses and arithmetic to a GPU.

mod addresses;
mod alignment;
mod arrays;
mod division;
mod groups;
mod invariants;
mod loads;
mod pointers;
mod specialise;
mod words;

pub use addresses::shorten_addresses;
pub use alignment::{infer_alignment, pointer_alignment};
pub use arrays::unroll_over_large_arrays;
pub use division::{divide_in_words, multiply_by_reciprocals};
pub use groups::{group_shape, unmask_local_ids};
pub use invariants::hoist_invariants;
pub use loads::start_loads_early;
pub use pointers::expose_embedded_pointers;
pub use specialise::{make_counted_operands_opaque, specialise, unpin_operands};
pub use words::{restore_rotations, rotate_in_long_shifts, shift_halves};
