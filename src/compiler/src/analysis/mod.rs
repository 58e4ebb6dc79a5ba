//! What can be known of a function without changing it. An analysis holds only until the function next changes.

mod aliasing;
mod branch_inputs;
mod cfg;
mod effects;
mod loops;
mod ranges;
mod sources;
mod spinning;
pub mod structure;
mod uniformity;

pub use aliasing::{Aliasing, Origins, Pointers, Region};
pub use branch_inputs::branch_inputs;
pub use cfg::Cfg;
pub use effects::effects;
pub use loops::{Loop, Loops, check_nesting};
pub use sources::Sources;
pub use spinning::may_spin;
pub use uniformity::Uniformity;
