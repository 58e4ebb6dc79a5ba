//! Which objects each address may point into: the kernel's own slots, and the global memory of its launch.

mod global;
mod slots;

pub use global::{Origins, find_effects};
pub use slots::{Pointers, Region};
