//! A kernel's arguments, and the copy of them that a launch takes.

use std::ops::Range;
use std::sync::{Arc, Weak};

use scoria_compiler::abi::LaunchKey;
use scoria_compiler::signature::{Parameter, ParameterKind, Signature};
use smallvec::SmallVec;

use crate::exec::Access;
use crate::memory::{Span, Use};
use crate::{Memory, MemoryKind, Result, ensure, fail};

/// A value for a parameter.
pub enum Argument<'a> {
    /// The bytes of a scalar, vector or struct.
    Value(&'a [u8]),
    /// A buffer, a pipe or null.
    Memory(Option<Arc<Memory>>),
    /// The size in bytes of a `local` array.
    Local(u64),
}

#[derive(Clone)]
enum Setting {
    Unset,
    /// Its bytes are all there is to it: a value or a null pointer.
    Plain,
    /// OpenCL does not let an argument keep its memory object alive.
    Memory(Weak<Memory>),
    Local(u64),
}

#[derive(Clone)]
pub(super) struct Arguments {
    /// Every argument as the shader takes it, but for the addresses of memory objects, which depend on the device.
    bytes: Vec<u8>,
    /// Where each one lies in `bytes`.
    layout: Arc<[Range<usize>]>,
    settings: Vec<Setting>,
}

/// The arguments of one launch.
pub(super) struct Bound {
    bytes: SmallVec<[u8; 64]>,
    layout: Arc<[Range<usize>]>,
    memory: SmallVec<[(Span, bool); 4]>,
}

impl Arguments {
    pub fn new(parameters: &[Parameter]) -> Self {
        let mut end = 0;
        let place = |parameter: &Parameter| {
            let start = end;
            end += if let ParameterKind::Value { size } = parameter.kind { size as usize } else { size_of::<u64>() };
            start..end
        };
        let layout = parameters.iter().map(place).collect();
        Self { bytes: vec![0; end], layout, settings: vec![Setting::Unset; parameters.len()] }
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
                Setting::Plain
            }
            (ParameterKind::Local, Argument::Local(size)) => {
                ensure!(size > 0, CL_INVALID_ARG_SIZE, "argument {index} is `local`, and its size is zero");
                Setting::Local(size)
            }
            (ParameterKind::Global | ParameterKind::Constant, Argument::Memory(None)) => Setting::Plain,
            (ParameterKind::Global | ParameterKind::Constant, Argument::Memory(Some(memory))) => {
                ensure!(!memory.is_pipe(), CL_INVALID_MEM_OBJECT, "argument {index} takes a buffer, not a pipe");
                Setting::Memory(Arc::downgrade(&memory))
            }
            (ParameterKind::Pipe(_), Argument::Memory(memory)) => match memory.filter(|memory| memory.is_pipe()) {
                Some(pipe) => Setting::Memory(Arc::downgrade(&pipe)),
                None => fail!(CL_INVALID_MEM_OBJECT, "argument {index} takes a pipe"),
            },
            _ => fail!(CL_INVALID_ARG_VALUE, "argument {index} takes another kind of value"),
        };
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

    /// Copies the arguments for the device at `slot`, and notes in `key` what of them is compiled in.
    pub fn bind(&self, signature: &Signature, slot: usize, key: &mut LaunchKey) -> Result<(Bound, SmallVec<[Use; 4]>)> {
        self.check_set(signature)?;
        let bytes = SmallVec::from_slice(&self.bytes);
        let (mut bound, mut uses) =
            (Bound { bytes, layout: self.layout.clone(), memory: SmallVec::new() }, SmallVec::new());
        for (index, setting) in self.settings.iter().enumerate() {
            match setting {
                Setting::Unset | Setting::Plain => {}
                Setting::Local(size) => key.local_sizes.push(u32::try_from(*size).unwrap_or(u32::MAX)),
                Setting::Memory(memory) => {
                    let Some(memory) = memory.upgrade() else {
                        fail!(CL_INVALID_KERNEL_ARGS, "argument {index} of `{}` has been released", signature.name);
                    };
                    if let MemoryKind::Pipe { packet_size, .. } = memory.kind() {
                        key.packet_sizes.push(*packet_size);
                    }
                    // Real kernels cast `const` away and write to CL_MEM_READ_ONLY buffers, so neither counts alone.
                    let Parameter { kind, qualifiers, .. } = &signature.parameters[index];
                    let writes =
                        *kind != ParameterKind::Constant && (memory.flags().kernel_writes() || !qualifiers.constant);
                    let span = memory.span(slot)?;
                    bound.bytes[self.layout[index].clone()].copy_from_slice(&span.address().to_le_bytes());
                    bound.memory.push((span, writes));
                    uses.push(Use { memory, writes });
                }
            }
        }
        Ok((bound, uses))
    }
}

impl Bound {
    pub fn get(&self, index: u32) -> &[u8] {
        &self.bytes[self.layout[index as usize].clone()]
    }

    pub fn accesses(&self) -> impl Iterator<Item = Access> {
        self.memory.iter().map(|(span, writes)| span.access(*writes))
    }
}
