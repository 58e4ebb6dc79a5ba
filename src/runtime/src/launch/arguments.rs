//! The arguments that a kernel has been given.

use std::ops::Range;
use std::sync::{Arc, Weak};

use scoria_compiler::abi::image::{Dimensions, Field};
use scoria_compiler::signature::{self, Parameter, ParameterKind, Signature};

use super::indirect::IndirectAccess;
use crate::error::{Result, ensure, error, fail};
use crate::memory::Memory;
use crate::queue::Queue;
use crate::sampler::Sampler;

/// A value for a parameter.
pub enum Argument<'a> {
    /// The bytes of a scalar, vector or struct.
    Value(&'a [u8]),
    /// A buffer, an image, a pipe or null.
    Memory(Option<Arc<Memory>>),
    /// An address in shared virtual memory, or zero.
    Shared(u64),
    /// Any address at all, such as one in unified shared memory or in a buffer.
    Pointer(u64),
    /// A sampler.
    Sampler(Arc<Sampler>),
    /// A device queue.
    Queue(Arc<Queue>),
    /// The size in bytes of a `local` array.
    Local(u64),
}

#[derive(Clone)]
pub(super) enum Setting {
    Unset,
    /// Its bytes are all there is to it: a value, a sampler or a queue.
    Bytes,
    Null,
    /// OpenCL does not let an argument keep its memory object alive.
    Memory(Weak<Memory>),
    Shared(u64),
    Pointer(u64),
    Local(u64),
}

#[derive(Clone)]
pub(crate) struct Arguments {
    /// Every argument as the shader takes it, but for the addresses of memory objects, which depend on the device.
    pub(super) bytes: Vec<u8>,
    /// Where each one lies in `bytes`. An image's fields follow it.
    pub(super) layout: Arc<[Range<usize>]>,
    pub(super) settings: Vec<Setting>,
    pub indirect: IndirectAccess,
}

impl Arguments {
    pub fn new(parameters: &[Parameter]) -> Self {
        let mut end = 0;
        let place = |parameter: &Parameter| {
            let start = end;
            let (size, fields) = match parameter.kind {
                ParameterKind::Value { size } => (size as usize, 0),
                ParameterKind::Image(..) => (size_of::<u64>(), size_of::<[u32; Field::ALL.len()]>()),
                ParameterKind::Sampler => (size_of::<[u32; 3]>(), 0),
                _ => (size_of::<u64>(), 0),
            };
            end += size + fields;
            start..start + size
        };
        let layout = parameters.iter().map(place).collect();
        Self {
            bytes: vec![0; end],
            layout,
            settings: vec![Setting::Unset; parameters.len()],
            indirect: IndirectAccess::default(),
        }
    }

    pub fn set(&mut self, index: usize, kind: ParameterKind, argument: Argument<'_>) -> Result<()> {
        self.settings[index] = match (kind, argument) {
            (ParameterKind::Value { size }, Argument::Value(value)) => {
                let given = value.len();
                ensure!(
                    given == size as usize,
                    CL_INVALID_ARG_SIZE,
                    "argument {index} takes {size} bytes, not {given}"
                );
                self.bytes[self.layout[index].clone()].copy_from_slice(value);
                Setting::Bytes
            }
            (ParameterKind::Queue, Argument::Queue(queue)) => {
                let own =
                    queue.on_device().ok_or_else(|| error!(CL_INVALID_DEVICE_QUEUE, "the queue is not on a device"))?;
                self.bytes[self.layout[index].clone()].copy_from_slice(&u64::from(own.handle).to_le_bytes());
                Setting::Bytes
            }
            (ParameterKind::Local, Argument::Local(size)) => Setting::Local(size),
            (
                ParameterKind::Global | ParameterKind::Constant,
                Argument::Memory(None) | Argument::Shared(0) | Argument::Pointer(0),
            ) => Setting::Null,
            (ParameterKind::Global | ParameterKind::Constant, Argument::Shared(address)) => Setting::Shared(address),
            (ParameterKind::Global | ParameterKind::Constant, Argument::Pointer(address)) => Setting::Pointer(address),
            (ParameterKind::Global | ParameterKind::Constant, Argument::Memory(Some(memory))) => {
                ensure!(memory.is_buffer(), CL_INVALID_MEM_OBJECT, "argument {index} takes a buffer");
                Setting::Memory(Arc::downgrade(&memory))
            }
            (ParameterKind::Pipe(_), Argument::Memory(memory)) => match memory.filter(|memory| memory.is_pipe()) {
                Some(pipe) => Setting::Memory(Arc::downgrade(&pipe)),
                None => fail!(CL_INVALID_MEM_OBJECT, "argument {index} takes a pipe"),
            },
            (ParameterKind::Image(dimensions, access), Argument::Memory(memory)) => {
                let memory = memory.ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "argument {index} takes an image"))?;
                self.set_image(index, dimensions, access, &memory)?;
                Setting::Memory(Arc::downgrade(&memory))
            }
            (ParameterKind::Sampler, Argument::Sampler(sampler)) => {
                let [least, greatest] = sampler.level_range().map(f32::to_bits);
                let words = [sampler.settings().code(), least, greatest].map(u32::to_le_bytes);
                self.bytes[self.layout[index].clone()].copy_from_slice(words.as_flattened());
                Setting::Bytes
            }
            _ => fail!(CL_INVALID_ARG_VALUE, "argument {index} takes another kind of value"),
        };
        Ok(())
    }

    fn set_image(
        &mut self,
        index: usize,
        dimensions: Dimensions,
        access: signature::AccessMode,
        memory: &Memory,
    ) -> Result<()> {
        let image = memory.as_image()?;
        ensure!(
            image.dimensions() == dimensions,
            CL_INVALID_MEM_OBJECT,
            "argument {index} takes another type of image"
        );
        let allowed = match access {
            signature::AccessMode::Read => memory.flags().kernel_reads(),
            signature::AccessMode::Write => memory.flags().kernel_writes(),
            // The specification names no error for this one.
            signature::AccessMode::ReadWrite => true,
        };
        ensure!(allowed, CL_INVALID_ARG_VALUE, "the image's flags forbid what the kernel does with argument {index}");
        let fields = Field::ALL.map(|field| image.field(field).to_le_bytes());
        self.bytes[self.layout[index].end..][..size_of_val(&fields)].copy_from_slice(fields.as_flattened());
        Ok(())
    }

    pub fn local_bytes(&self) -> u64 {
        let size = |setting: &Setting| if let Setting::Local(size) = setting { *size } else { 0 };
        self.settings.iter().map(size).fold(0, u64::saturating_add)
    }

    pub fn check_set(&self, signature: &Signature) -> Result<()> {
        match self.settings.iter().position(|setting| matches!(setting, Setting::Unset)) {
            Some(index) => fail!(CL_INVALID_KERNEL_ARGS, "argument {index} of `{}` is not set", signature.name),
            None => Ok(()),
        }
    }
}
