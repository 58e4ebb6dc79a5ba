//! OpenCL's object model in plain Rust: devices, contexts, queues, events, memory, samplers, programs and kernels.
//!
//! It speaks the specification's error codes and flags, but holds no `cl_*` pointer.

mod cache;
mod command_buffer;
mod config;
mod context;
mod device;
mod device_enqueue;
mod dump;
mod error;
mod event;
mod kernel;
mod launch;
mod lifetime;
pub mod log;
mod memory;
mod poison;
mod pool;
mod printf;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod shader;
mod stack;
mod trace;

pub use command_buffer::{CommandBuffer, LaunchProperties, MutableCommand};
pub use config::{cache_directory, driver_version};
pub use context::{Clearing, Context, Notify, Object};
pub use device::{Device, NamedVersion};
pub use error::{Error, Result};
pub use event::Event;
pub use kernel::{Invocation, Kernel, Subgroups};
pub use launch::{Argument, Indirect, NdRange};
pub use lifetime::Lifetime;
pub use memory::{
    ExternalMemory, Frame, HostPtr, Image, ImageDescription, MemFlags, Memory, MemoryKind, PixelBox, Rect, SharedInfo,
    SharedKind,
};
pub use program::{Binary, BinaryKind, BuildInfo, BuildStatus, Program};
pub use queue::{Enqueue, Hint, Queue, QueueProperties, Task};
pub use sampler::Sampler;
pub use scoria_compiler::abi::image;
pub use scoria_compiler::{SPIRV_EXTENSIONS, SPIRV_INSTRUCTION_SETS, SPIRV_VERSIONS, signature};
pub use scoria_device::{Class, Clock, ReportedProperty};
pub use scoria_platform::{MemoryFile, fork};
pub use scoria_scheduler::{Times, call_back, now};
pub use semaphore::{Semaphore, Sharing};

#[doc(hidden)]
pub use opencl_sys as codes;
