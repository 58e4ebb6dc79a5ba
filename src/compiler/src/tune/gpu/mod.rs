//! Passes that fit memory accesses and arithmetic to a GPU.

mod addresses;
mod loads;
mod words;

pub use addresses::shorten_addresses;
pub use loads::start_loads_early;
pub use words::{shift_halves, unmask_local_index};
