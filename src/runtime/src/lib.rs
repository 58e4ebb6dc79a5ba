//! OpenCL's object model in plain Rust: devices, contexts, queues, events, memory, samplers, programs and kernels.
//!
//! It speaks the specification's error codes and flags, but holds no `cl_*` pointer.

mod cache;
mod callback;
mod capture;
mod clock;
mod command_buffer;
mod config;
mod context;
mod device;
mod error;
mod event;
mod exec;
mod kernel;
mod lifetime;
pub mod log;
mod memory;
mod printf;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod stack;
mod trace;

pub use callback::call_back;
pub use clock::now;
pub use command_buffer::{CommandBuffer, LaunchProperties, MutableCommand};
pub use config::cache_directory;
pub use context::{Clearing, Context, Notify};
pub use device::{Device, NamedVersion};
pub use error::{Error, Result};
pub use event::Event;
pub use exec::Times;
pub use kernel::{Argument, Indirect, Invocation, Kernel, NdRange, Subgroups};
pub use lifetime::{Lifetime, Object};
pub use memory::{
    ExternalMemory, Frame, HostPtr, Image, ImageDescription, MemFlags, Memory, MemoryKind, PixelBox, Rect, SharedInfo,
    SharedKind,
};
pub use program::{Binary, BinaryKind, BuildInfo, BuildStatus, Program};
pub use queue::{Enqueue, Level, Queue, QueueProperties, Task};
pub use sampler::Sampler;
pub use scoria_compiler::abi::image;
pub use scoria_compiler::{SPIRV_EXTENSIONS, SPIRV_INSTRUCTION_SETS, SPIRV_VERSIONS, signature};
pub use scoria_device::{Class, Clock, Figure};
pub use scoria_platform::MemoryFile;
pub use semaphore::{Semaphore, Sharing};

#[doc(hidden)]
pub use opencl_sys as codes;
