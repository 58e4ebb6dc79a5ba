//! Translates OpenCL SPIR-V to Vulkan SPIR-V.
//!
//! [`Module::read`] checks one module, [`Program::link`] joins modules for a device, [`Program::kernel`] inlines and
//! optimises one kernel, and [`Kernel::compile`] finishes it for one kind of launch.

#![forbid(unsafe_code)]

pub mod abi;
mod analysis;
mod blocks;
mod check;
mod data;
mod emit;
mod environment;
mod error;
mod internal;
mod ir;
mod kernel;
mod library;
mod limits;
mod link;
mod lower;
#[cfg(test)]
mod model;
mod optimise;
mod pipeline;
pub mod probe;
mod program;
mod read;
pub mod signature;
pub mod target;
mod text;
pub mod transfer;
mod tune;
mod verify;
mod workarounds;

pub use environment::{SPIRV_EXTENSIONS, SPIRV_INSTRUCTION_SETS, SPIRV_VERSIONS, spirv_capabilities};
pub use error::{Error, Problem, Warning};
pub use kernel::Kernel;
pub use link::Module;
pub use pipeline::watch_passes;
pub use program::Program;
pub use read::{Location, Summary, inspect, locate};
