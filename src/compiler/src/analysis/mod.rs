//! What can be known of a function without changing it. An analysis holds only until the function next changes.

mod aliasing;
mod arguments;
mod cfg;
mod constants;
mod effects;
mod known_bits;
mod loops;
mod ranges;
mod sources;
mod spinning;
pub mod structure;
mod uniformity;

pub use aliasing::{AliasSet, Aliasing, Origins, Pointers, computed_from};
pub use arguments::ArgumentUses;
pub use cfg::{Cfg, reachable};
pub use constants::{Selections, may_become_constant};
pub use effects::effects;
pub use known_bits::KnownBits;
pub use loops::{Loop, Loops, check_nesting};
pub use sources::Sources;
pub use spinning::may_spin;
pub use uniformity::Uniformity;
