//! The first step of a launch: a copy of its arguments, with the memory that they lead to on its device.

use std::iter::{once, repeat_n};
use std::ops::Range;
use std::sync::Arc;

use scoria_compiler::abi::image::{self, Field, Format};
use scoria_compiler::abi::{ArgumentWord, Effects, Input};
use scoria_compiler::signature::{self, ParameterKind};
use scoria_platform::Allocation;
use scoria_scheduler::{BufferAccess, Coverage};

use super::arguments::{Arguments, Setting};
use crate::config::CONFIG;
use crate::context::Context;
use crate::error::{Result, ensure, error};
use crate::memory::{Footprint, Manner, Span, Use};
use crate::program::Entry;
use crate::shader::inputs::Value;

/// The arguments of one launch.
#[derive(Default)]
pub(crate) struct Bound {
    bytes: Vec<u8>,
    layout: Arc<[Range<usize>]>,
    /// That of the arguments, in their order, and then what pointers in memory may lead to.
    pub(super) memory: Vec<Reached>,
    pub(super) local_sizes: Vec<u64>,
    /// The shared allocation that each of the kernel's embedded pointers leads into. It is empty if there are none.
    pub(super) embedded: Vec<Option<Span>>,
    /// Whether it may also touch any shared allocation.
    pub(super) is_indirect: bool,
}

/// Memory that a launch may touch.
#[derive(Clone)]
pub(super) struct Reached {
    pub span: Span,
    pub writes: bool,
    /// The argument that leads there, unless a pointer in memory does.
    pub argument: Option<u32>,
    /// Whether its address had [escaped](super::escape) by the time of the launch.
    pub has_escaped: bool,
}

impl Reached {
    pub fn access(&self) -> BufferAccess {
        self.span.access(self.writes)
    }
}

/// Whether a kernel may write through an argument. Kernels cast `const` away, so neither that nor a buffer's flags
/// count.
fn may_write(effects: &Effects, index: u32, kind: ParameterKind) -> bool {
    let is_seen_to = effects.written.contains(&Input::Argument(index));
    match kind {
        ParameterKind::Image(_, access) => access != signature::AccessMode::Read,
        ParameterKind::Pipe(_) => true,
        ParameterKind::Constant => is_seen_to,
        _ => is_seen_to || effects.writes_anywhere,
    }
}

/// The allocation or the buffer that an address leads to on the device at `slot`, if any.
pub(crate) fn follow(context: &Context, slot: usize, address: u64, manner: Manner) -> Result<Option<(Span, Use)>> {
    let shared = context.shared().find(address);
    if let Some(shared) = shared.clone().filter(|shared| shared.is_on(slot)) {
        return shared.for_kernel(context, slot, manner).map(Some);
    }
    let buffer = context.shared().find_buffer(slot, address);
    let is_foreign = buffer.is_none() && shared.is_some();
    ensure!(!is_foreign, CL_INVALID_KERNEL_ARGS, "{address:#x} is in an allocation that only another device can reach");
    buffer.map(|buffer| Ok((buffer.span(slot)?, Use::new(&buffer, manner)))).transpose()
}

impl Bound {
    /// Fills an empty one for the device at `slot`, and gives the memory objects that the launch uses.
    pub fn bind(&mut self, arguments: &Arguments, entry: &Entry, context: &Context, slot: usize) -> Result<Footprint> {
        let signature = entry.signature();
        arguments.check_set(signature)?;
        let effects = &entry.usage()?.effects;
        self.bytes.extend_from_slice(&arguments.bytes);
        self.layout = arguments.layout.clone();
        self.is_indirect = arguments.indirect.is_open();
        let mut footprint = Footprint::new([]);
        let mut has_null = false;
        for (index, (setting, parameter)) in (0..).zip(arguments.settings.iter().zip(&signature.parameters)) {
            let gone = || error!(CL_INVALID_KERNEL_ARGS, "argument {index} of `{}` has been released", signature.name);
            let writes = may_write(effects, index, parameter.kind);
            let manner = Manner::of_kernel(writes);
            let (address, reached) = match *setting {
                Setting::Unset | Setting::Bytes => continue,
                Setting::Local(size) => {
                    self.local_sizes.push(size);
                    continue;
                }
                Setting::Null => {
                    has_null = true;
                    (0, None)
                }
                Setting::Shared(address) => {
                    let shared = context.shared().find(address).ok_or_else(gone)?;
                    (address, Some(shared.for_kernel(context, slot, manner)?))
                }
                Setting::Pointer(address) => {
                    let reached = follow(context, slot, address, manner)?;
                    // The kernel may never use it, or add what takes it into an allocation.
                    self.is_indirect |= reached.is_none();
                    (address, reached)
                }
                Setting::Memory(ref memory) => {
                    let memory = memory.upgrade().ok_or_else(gone)?;
                    memory.relocate();
                    let span = memory.span(slot)?;
                    let address = span.pointer();
                    // Pointers in a buffer may lead anywhere in the shared allocation under it.
                    let span = if memory.uses_shared_pointer() { span.widened() } else { span };
                    (address, Some((span, Use::new(&memory, manner))))
                }
            };
            self.bytes[self.layout[index as usize].clone()].copy_from_slice(&address.to_le_bytes());
            reached.into_iter().for_each(|reached| self.add(&mut footprint, reached, writes, Some(index)));
        }
        // SYCL passes pointers within by-value arguments, and declares none of them. Null plus an address is one too.
        self.is_indirect |= (has_null || effects.follows_pointers) && !context.shared().is_empty();
        self.is_indirect |= has_null && self.memory.iter().any(|reached| reached.has_escaped);
        for &first in entry.usage()?.embedded_pointers.iter().take_while(|_| self.is_indirect) {
            let shared = context.shared().find(self.pair(first)).filter(|shared| shared.is_on(slot));
            let reached =
                shared.map(|shared| shared.for_kernel(context, slot, Manner::of_kernel(false))).transpose()?;
            self.embedded.push(reached.map(|(span, _)| span));
        }

        let writes = effects.writes_anywhere || !effects.written.is_empty();
        // An allocation that has been freed since is one that the kernel no longer follows pointers to.
        for address in arguments.indirect.addresses() {
            if let Some(reached) = follow(context, slot, address, Manner::of_kernel(writes))? {
                self.add(&mut footprint, reached, writes, None);
            }
        }
        // These need to know of each allocation.
        if self.is_indirect && (context.devices().len() > 1 || CONFIG.checks.bounds) {
            for shared in context.shared().all_on(slot) {
                self.add(&mut footprint, shared.for_kernel(context, slot, Manner::of_kernel(writes))?, writes, None);
            }
        }
        footprint.is_indirect = self.is_indirect;
        footprint.uses.extend(entry.executable.use_of_variables(effects));
        Ok(footprint)
    }

    fn add(&mut self, footprint: &mut Footprint, (span, used): (Span, Use), writes: bool, argument: Option<u32>) {
        self.memory.push(Reached { span, writes, argument, has_escaped: used.storage().has_escaped() });
        footprint.uses.push(used);
    }

    /// Empties it, and keeps its memory.
    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.memory.clear();
        self.local_sizes.clear();
        self.embedded.clear();
    }

    /// Makes it a copy of `other`, in the memory that it has.
    pub fn copy_from(&mut self, other: &Self) {
        self.bytes.clone_from(&other.bytes);
        self.layout = other.layout.clone();
        self.memory.clone_from(&other.memory);
        self.local_sizes.clone_from(&other.local_sizes);
        self.embedded.clone_from(&other.embedded);
        self.is_indirect = other.is_indirect;
    }

    /// Where the arguments of one of its kernel's blocks lie, given the size of its literal and its number of `local`
    /// ones.
    pub fn layout_for_block(&self, literal_bytes: usize, locals: usize) -> Arc<[Range<usize>]> {
        let end = self.bytes.len() + literal_bytes;
        self.layout.iter().cloned().chain(once(self.bytes.len()..end)).chain(repeat_n(end..end, locals)).collect()
    }

    /// Fills an empty one with the arguments of `root`, and then those of a block with `layout`.
    pub fn bind_block(&mut self, root: &Self, layout: &Arc<[Range<usize>]>, literal: &[u8], local_sizes: &[u64]) {
        self.copy_from(root);
        self.layout = layout.clone();
        self.bytes.extend_from_slice(literal);
        self.bytes.resize(layout[root.layout.len()].end, 0);
        local_sizes.clone_into(&mut self.local_sizes);
    }

    /// The memory that its arguments, and the pointers that it has declared, lead to.
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.memory.iter().map(|reached| &reached.span)
    }

    pub(super) fn get(&self, index: u32) -> &[u8] {
        &self.bytes[self.layout[index as usize].clone()]
    }

    pub(super) fn word(&self, ArgumentWord { argument, word }: ArgumentWord) -> u32 {
        Value::Bytes(self.get(argument)).word(word)
    }

    /// The 64 bits that start at a word.
    pub(super) fn pair(&self, first: ArgumentWord) -> u64 {
        u64::from(self.word(ArgumentWord { word: first.word + 1, ..first })) << 32 | u64::from(self.word(first))
    }

    /// The value of an argument that is a pointer.
    pub(super) fn address(&self, index: u32) -> u64 {
        self.get(index).first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    pub(super) fn image_field(&self, index: u32, field: Field) -> &[u8] {
        &self.bytes[self.layout[index as usize].end + field as usize * size_of::<u32>()..][..size_of::<u32>()]
    }

    /// The memory and the format of an argument that is an image.
    pub(super) fn image(&self, index: u32) -> (&Allocation, Format) {
        let found = self.span(index).and_then(|span| Some((span.allocation(), span.image()?.format())));
        found.expect("the argument is an image")
    }

    /// The settings of an argument that is a sampler.
    pub(super) fn sampler(&self, index: u32) -> image::Sampler {
        let code = self.get(index).first_chunk().map(|&bytes| u32::from_le_bytes(bytes));
        code.and_then(image::Sampler::from_code).expect("the argument is a sampler")
    }

    /// What an argument points into, unless it is null or no pointer.
    pub(super) fn span(&self, index: u32) -> Option<&Span> {
        self.memory.iter().find(|reached| reached.argument == Some(index)).map(|reached| &reached.span)
    }

    /// Whether a kernel with these effects touches only the memory that is listed.
    pub(super) fn coverage(&self, effects: &Effects) -> Coverage {
        let may_access_indirectly = self.is_indirect || self.memory.iter().any(|reached| reached.has_escaped);
        if effects.follows_pointers || may_access_indirectly { Coverage::Partial } else { Coverage::Complete }
    }
}
