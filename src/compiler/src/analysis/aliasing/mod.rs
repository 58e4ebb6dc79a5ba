//! Which objects each address may point into: the kernel's own slots, and the global memory of its launch.

mod global;
mod launch;
mod slots;

pub use global::{Origins, computed_from};
pub use launch::Aliasing;
pub use slots::{AliasSet, Pointers};
