//! Translates OpenCL SPIR-V to Vulkan SPIR-V.
//!
//! [`Module::read`] checks one module, [`Program::link`] joins modules for a device, [`Program::kernel`] inlines and
//! optimises one kernel, and [`Kernel::compile`] finishes it for one kind of launch.

#![forbid(unsafe_code)]

pub mod abi;
mod data;
mod emit;
mod error;
mod ir;
mod kernel;
mod library;
mod link;
mod passes;
pub mod pipe;
pub mod probe;
mod program;
mod read;
pub mod signature;
pub mod target;

pub use error::{Error, Problem};
pub use kernel::Kernel;
pub use link::Module;
pub use program::Program;
pub use read::{Summary, inspect};

/// The versions of SPIR-V that can be read, as major and minor numbers.
pub const SPIRV_VERSIONS: &[(u8, u8)] = &[(1, 0), (1, 1), (1, 2), (1, 3), (1, 4)];
