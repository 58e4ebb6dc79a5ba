//! All of Scoria that touches Vulkan: devices, memory, pipelines and submission.
//!
//! Shaders reach memory through device addresses, which neither this crate nor Vulkan can follow. So, as with any
//! driver, whoever submits work answers for it: the shader is valid, and the pipelines and memory that it uses stay
//! alive and untouched by the host until it has finished.

#![allow(unsafe_code)]

mod adapter;
mod commands;
mod descriptors;
mod device;
mod device_properties;
mod drivers;
mod error;
mod exit;
mod external;
pub mod fork;
mod memory;
mod pipeline;
mod queue;
mod recent;
mod requirements;
mod shader_fma;
mod texture;

pub use adapter::{Adapter, DeviceKind, Identity, adapters};
pub use commands::{Commands, CopyRegion};
pub use descriptors::{Binding, BindingKind};
pub use device::Device;
pub use error::{Error, Result};
pub use exit::{ExitHooks, before_exit};
pub use external::{MemoryFile, Signal};
pub use memory::{Allocation, Placement};
pub use pipeline::{Pipeline, PipelineSource};
pub use queue::Serial;
pub use texture::{Abilities, Aspect, MipLevel, Number, SamplerSettings, Texel, TextureShape, Wrap};
