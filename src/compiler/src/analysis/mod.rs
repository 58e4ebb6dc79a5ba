//! What can be known of a function without changing it. An analysis holds only until the function next changes.

mod aliasing;
mod cfg;
mod loops;
mod ranges;
mod sources;
mod spinning;
pub mod structure;
mod uniformity;

pub use aliasing::{Aliasing, Origins, Pointers, Region, find_effects};
pub use cfg::Cfg;
pub use loops::{Loop, Loops, check_nesting};
pub use sources::Sources;
pub use spinning::may_spin;
pub use uniformity::Uniformity;
