//! Command buffers.

use std::ffi::c_void;
use std::ptr::{self, null, null_mut};

use bytemuck::Pod;
use cl3::types::{cl_event, cl_int, cl_platform_id};

use crate::extension::{Pointer, call, check};
use crate::{Arg, Buffer, Client, Event, Kernel, Queue, Range, Result};

const FLAGS: u64 = 0x1293;

/// Calls a function that records a command, with no sync points.
macro_rules! record {
    ($buffer:expr, $name:literal($($argument:expr => $type:ty),*), $handle:expr) => {
        check(call!($buffer.platform, $name(
            $buffer.raw => Pointer, null() => Pointer, null() => Pointer, $($argument => $type,)*
            0 => u32, null() => Pointer, null() => Pointer, $handle => *mut Pointer,
        ) -> cl_int))
    };
}

/// A command buffer.
pub struct CommandBuffer {
    raw: Pointer,
    platform: cl_platform_id,
}

/// The handle of a recorded launch, valid while its buffer lives.
#[derive(Clone, Copy, Debug)]
pub struct Launch(Pointer);

/// `cl_mutable_dispatch_arg_khr`.
#[repr(C)]
struct Argument(u32, usize, Pointer);

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
struct Config {
    launch: Pointer,
    /// Of arguments, shared pointers, execution properties and dimensions.
    counts: [u32; 4],
    /// The first three of those, then the offset and the global and local sizes.
    lists: [Pointer; 6],
}

impl Client {
    /// An empty command buffer with `cl_command_buffer_flags_khr`.
    #[track_caller]
    pub fn command_buffer(&self, queue: &Queue, flags: u64) -> CommandBuffer {
        let platform = self.platform();
        let mut code = 1;
        let raw = call!(platform, c"clCreateCommandBufferKHR"(
            1 => u32, &queue.raw() => *const *mut c_void, &[FLAGS, flags, 0] => *const [u64; 3], &mut code => *mut cl_int,
        ) -> Pointer);
        check(code).unwrap();
        CommandBuffer { raw, platform }
    }
}

impl CommandBuffer {
    /// `CL_COMMAND_BUFFER_MUTABLE_KHR`.
    pub const MUTABLE: u64 = 2;

    /// Records a launch with the kernel's present arguments.
    pub fn launch(&self, kernel: &Kernel, range: impl Into<Range>) -> Result<Launch> {
        let mut handle = null();
        self.record_launch(kernel, range.into(), &raw mut handle).map(|()| Launch(handle))
    }

    /// The same with no handle, which Intel's runtime refuses for a buffer that cannot change.
    pub fn launch_fixed(&self, kernel: &Kernel, range: Range) -> Result<()> {
        self.record_launch(kernel, range, null_mut())
    }

    fn record_launch(&self, kernel: &Kernel, range: Range, handle: *mut Pointer) -> Result<()> {
        let Range { dimensions, global, local, offset } = range;
        let optional = |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(null(), |sizes| sizes.as_ptr());
        record!(self, c"clCommandNDRangeKernelKHR"(
            kernel.raw() => Pointer, dimensions => u32,
            optional(&offset) => *const usize, global.as_ptr() => *const usize, optional(&local) => *const usize
        ), handle)
    }

    /// Records a copy of the first so many elements.
    pub fn copy<T>(&self, from: &Buffer<T>, to: &Buffer<T>, len: usize) -> Result<()> {
        record!(self, c"clCommandCopyBufferKHR"(
            from.raw() => Pointer, to.raw() => Pointer, 0 => usize, 0 => usize, len * size_of::<T>() => usize
        ), null_mut())
    }

    /// Records the filling of the first so many elements.
    pub fn fill<T: Pod>(&self, to: &Buffer<T>, value: T, len: usize) -> Result<()> {
        record!(self, c"clCommandFillBufferKHR"(
            to.raw() => Pointer, ptr::from_ref(&value).cast() => Pointer, size_of::<T>() => usize,
            0 => usize, len * size_of::<T>() => usize
        ), null_mut())
    }

    /// `clFinalizeCommandBufferKHR`.
    pub fn finalize(&self) -> Result<()> {
        check(call!(self.platform, c"clFinalizeCommandBufferKHR"(self.raw => Pointer) -> cl_int))
    }

    /// Changes arguments in one call, each given by its launch and its index.
    pub fn update(&self, changes: &[(Launch, u32, Arg)]) -> Result<()> {
        let argument = |(_, index, arg): &(_, u32, Arg)| {
            let (size, value) = arg.raw();
            Argument(*index, size, value)
        };
        let arguments: Vec<_> = changes.iter().map(argument).collect();
        let config = |((launch, ..), argument): (&(Launch, _, _), &Argument)| {
            let lists = [ptr::from_ref(argument).cast(), null(), null(), null(), null(), null()];
            Config { launch: launch.0, counts: [1, 0, 0, 0], lists }
        };
        let configs: Vec<_> = changes.iter().zip(&arguments).map(config).collect();
        let types = vec![0; configs.len()];
        let pointers = configs.iter().map(ptr::from_ref).collect::<Vec<_>>();
        check(call!(self.platform, c"clUpdateMutableCommandsKHR"(
            self.raw => Pointer, configs.len() as u32 => u32, types.as_ptr() => *const u32,
            pointers.as_ptr() => *const *const Config,
        ) -> cl_int))
    }

    /// Enqueues a run on a queue, after some events.
    pub fn run_after(&self, queue: &Queue, events: &[&Event]) -> Result<Event> {
        let (after, mut event): (Vec<_>, _) = (events.iter().map(|event| event.raw()).collect(), null_mut());
        let list = if after.is_empty() { null() } else { after.as_ptr() };
        check(call!(self.platform, c"clEnqueueCommandBufferKHR"(
            1 => u32, &queue.raw() => *const *mut c_void, self.raw => Pointer,
            after.len() as u32 => u32, list => *const cl_event, &mut event => *mut cl_event,
        ) -> cl_int))?;
        // SAFETY: the handle is new.
        Ok(unsafe { Event::from_raw(event) })
    }

    /// Enqueues a run on a queue.
    pub fn run(&self, queue: &Queue) -> Result<Event> {
        self.run_after(queue, &[])
    }
}

impl Drop for CommandBuffer {
    fn drop(&mut self) {
        let released = call!(self.platform, c"clReleaseCommandBufferKHR"(self.raw => Pointer) -> cl_int);
        assert!(released == 0 || std::thread::panicking(), "release failed: {released}");
    }
}
