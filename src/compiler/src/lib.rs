//! Translates OpenCL SPIR-V to Vulkan SPIR-V.

#![forbid(unsafe_code)]

pub mod abi;
pub mod pipe;
pub mod signature;
pub mod target;
