//! Passes that fit memory accesses and arithmetic to a GPU.

mod addresses;
mod groups;
mod loads;
mod words;

pub use addresses::shorten_addresses;
pub use groups::{group_shape, unmask_local_ids};
pub use loads::start_loads_early;
pub use words::shift_halves;
