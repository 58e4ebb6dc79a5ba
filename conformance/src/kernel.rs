//! Kernels, their arguments and their ranges.

use std::ffi::{CString, c_void};
use std::ptr;

use bytemuck::Pod;
use cl3::{kernel, types::cl_mem};

use crate::{Buffer, Client, Image, Memory, Pipe, Program, Queue, Result, Sampler, must, object};

object!(
    /// A kernel.
    Kernel,
    kernel::release_kernel
);

/// The work-items of a launch: `64`, `[8, 8]` or `Range::new([8, 8]).local([4, 2]).offset([1, 0])`.
#[derive(Clone, Copy, Debug)]
pub struct Range {
    pub(crate) dimensions: u32,
    pub(crate) global: [usize; 3],
    pub(crate) local: Option<[usize; 3]>,
    pub(crate) offset: Option<[usize; 3]>,
}

impl Range {
    /// A range whose group size is left to the driver.
    pub fn new(global: impl Into<Self>) -> Self {
        global.into()
    }

    /// Sets the group size.
    pub fn local(self, local: impl Into<Self>) -> Self {
        Self { local: Some(local.into().global), ..self }
    }

    /// Sets the global offset.
    pub fn offset(self, offset: impl Into<Self>) -> Self {
        Self { offset: Some(offset.into().global), ..self }
    }
}

impl From<usize> for Range {
    fn from(size: usize) -> Self {
        [size].into()
    }
}

impl<const N: usize> From<[usize; N]> for Range {
    fn from(sizes: [usize; N]) -> Self {
        let global = std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1));
        Self { dimensions: N as u32, global, local: None, offset: None }
    }
}

/// A kernel argument. [`args!`](crate::args) converts numbers, slices, memory objects and samplers.
#[derive(Debug)]
pub enum Arg<'a> {
    /// Bytes passed by value.
    Value(Vec<u8>),
    /// A memory object.
    Memory(cl_mem),
    /// A null buffer.
    Null,
    /// So many bytes of `local` memory.
    Local(usize),
    /// Host data, for which [`Client::run`] makes a buffer.
    In(&'a [u8]),
    /// Host data, for which [`Client::run`] makes a buffer that it reads back.
    InOut(&'a mut [u8]),
}

/// An array of [`Arg`]: numbers go by value, `&data` as an input buffer, `&mut data` as one that is read back.
#[macro_export]
macro_rules! args {
    ($($arg:expr),* $(,)?) => { [$($crate::Arg::from($arg)),*] };
}

impl Arg<'_> {
    /// A vector or struct, by value.
    pub fn value(value: impl Pod) -> Self {
        Self::Value(bytemuck::bytes_of(&value).into())
    }

    /// The size and the pointer that `clSetKernelArg` takes.
    pub(crate) fn raw(&self) -> (usize, *const c_void) {
        match self {
            Self::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
            Self::Memory(handle) => (size_of::<cl_mem>(), ptr::from_ref(handle).cast()),
            Self::Null => (size_of::<cl_mem>(), ptr::null()),
            Self::Local(size) => (*size, ptr::null()),
            Self::In(_) | Self::InOut(_) => panic!("only Client::run takes host data"),
        }
    }
}

macro_rules! by_value {
    ($($number:ty)*) => {$(
        impl From<$number> for Arg<'_> {
            fn from(value: $number) -> Self {
                Self::value(value)
            }
        }
    )*};
}
by_value!(i8 u8 i16 u16 i32 u32 i64 u64 f32 f64);

macro_rules! as_buffer {
    ($data:ty $(, $length:ident)?) => {
        impl<'a, T: Pod $(, const $length: usize)?> From<&'a $data> for Arg<'a> {
            fn from(data: &'a $data) -> Self {
                Self::In(bytemuck::cast_slice(&data[..]))
            }
        }

        impl<'a, T: Pod $(, const $length: usize)?> From<&'a mut $data> for Arg<'a> {
            fn from(data: &'a mut $data) -> Self {
                Self::InOut(bytemuck::cast_slice_mut(&mut data[..]))
            }
        }
    };
}
as_buffer!([T]);
as_buffer!([T; N], N);
as_buffer!(Vec<T>);

impl<'a, T> From<&'a Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        Self::Memory(buffer.raw())
    }
}

impl<'a> From<&'a Pipe> for Arg<'a> {
    fn from(pipe: &'a Pipe) -> Self {
        Self::Memory(pipe.raw())
    }
}

impl<'a> From<&'a Image> for Arg<'a> {
    fn from(image: &'a Image) -> Self {
        Self::Memory(image.raw())
    }
}

impl<'a> From<&'a Memory> for Arg<'a> {
    fn from(memory: &'a Memory) -> Self {
        Self::Memory(memory.raw())
    }
}

impl<'a> From<&'a Sampler> for Arg<'a> {
    fn from(sampler: &'a Sampler) -> Self {
        Self::value(sampler.raw().expose_provenance())
    }
}

impl<'a> From<&'a Queue> for Arg<'a> {
    fn from(queue: &'a Queue) -> Self {
        Self::value(queue.raw().expose_provenance())
    }
}

impl Program {
    /// The kernel of this name.
    #[track_caller]
    pub fn kernel(&self, name: &str) -> Kernel {
        Kernel(must(kernel::create_kernel(self.raw(), &CString::new(name).expect("a name holds no NUL"))))
    }
}

impl Kernel {
    /// `clSetKernelArg`.
    pub fn set(&mut self, index: usize, arg: &Arg) -> Result<()> {
        let (size, value) = arg.raw();
        // SAFETY: `value` is null or points to `size` bytes.
        Ok(unsafe { kernel::set_kernel_arg(self.raw(), index as u32, size, value) }?)
    }

    /// Sets every argument. The memory objects and samplers must live until the kernel has been enqueued.
    #[track_caller]
    pub fn with<'a>(mut self, args: impl IntoIterator<Item = Arg<'a>>) -> Self {
        for (index, arg) in args.into_iter().enumerate() {
            self.set(index, &arg).unwrap();
        }
        self
    }
}

impl Client {
    /// Runs a kernel to its end, and reads back each `&mut` argument.
    #[track_caller]
    pub fn run<'a>(&self, program: &Program, name: &str, range: impl Into<Range>, args: impl AsMut<[Arg<'a>]>) {
        self.try_run(program, name, range, args).unwrap();
    }

    /// Like [`run`](Self::run), but returns the error of setting an argument, of the launch or of the wait.
    #[track_caller]
    pub fn try_run<'a>(
        &self,
        program: &Program,
        name: &str,
        range: impl Into<Range>,
        mut args: impl AsMut<[Arg<'a>]>,
    ) -> Result<()> {
        let mut kernel = program.kernel(name);
        let mut buffers = Vec::new();
        for (index, arg) in args.as_mut().iter().enumerate() {
            let buffer = match arg {
                Arg::In(data) => Some(self.buffer(data)),
                Arg::InOut(data) => Some(self.buffer(data)),
                _ => None,
            };
            kernel.set(index, buffer.as_ref().map(Arg::from).as_ref().unwrap_or(arg))?;
            buffers.push(buffer);
        }
        self.queue().launch(&kernel, range)?.wait()?;
        for (arg, buffer) in args.as_mut().iter_mut().zip(buffers) {
            if let (Arg::InOut(data), Some(buffer)) = (arg, buffer) {
                self.read_into(&buffer, data);
            }
        }
        Ok(())
    }
}
