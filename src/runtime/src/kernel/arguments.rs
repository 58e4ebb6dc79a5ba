//! A kernel's arguments, and the copy of them that a launch takes.

use std::iter::{once, repeat_n};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use scoria_compiler::abi::image::{self, Dimensions, Field, Format, ImageKey};
use scoria_compiler::abi::{
    Effects, Input, LaunchKey, MARGIN, MAX_ALIGNMENT, MAX_NEAR_BYTES, MAX_OBJECT_BYTES, MAX_VIEWS,
};
use scoria_compiler::signature::{self, Parameter, ParameterKind, Signature};
use scoria_device::Tuning;
use scoria_platform::{Allocation, View};

use super::Entry;
use super::indirect::IndirectAccess;
use crate::config::CONFIG;
use crate::exec::Access;
use crate::memory::{Manner, SharedHeap, Span, Use, settle, texture};
use crate::{Context, Memory, MemoryKind, Queue, Result, Sampler, SharedKind, Task, ensure, error, fail};

const _: () = assert!(MARGIN <= scoria_platform::Device::MARGIN && MAX_VIEWS <= View::BINDINGS as usize);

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
enum Setting {
    Unset,
    /// Its bytes are all there is to it: a value or a null pointer.
    Plain,
    /// OpenCL does not let an argument keep its memory object alive.
    Memory(Weak<Memory>),
    Shared(u64),
    Pointer(u64),
    Sampler(image::Sampler),
    Local(u64),
}

#[derive(Clone)]
pub(super) struct Arguments {
    /// Every argument as the shader takes it, but for the addresses of memory objects, which depend on the device.
    bytes: Vec<u8>,
    /// Where each one lies in `bytes`. An image's fields follow it.
    layout: Arc<[Range<usize>]>,
    settings: Vec<Setting>,
    pub indirect: IndirectAccess,
}

/// The arguments of one launch.
#[derive(Clone, Default)]
pub(super) struct Bound {
    bytes: Vec<u8>,
    layout: Arc<[Range<usize>]>,
    memory: Vec<Reached>,
    /// One for each of `memory`.
    pub uses: Vec<Use>,
    /// The context and the device's slot, if it may also touch any shared allocation there. Listing those would make
    /// every launch take time in step with their number.
    pub roams: Option<(Arc<Context>, usize)>,
    /// What of them is compiled in.
    pub key: LaunchKey,
}

/// Memory that a launch may touch.
#[derive(Clone)]
struct Reached {
    span: Span,
    writes: bool,
    /// The argument that leads there, unless a pointer in memory does.
    argument: Option<u32>,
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
                Setting::Plain
            }
            (ParameterKind::Queue, Argument::Queue(queue)) => {
                let own =
                    queue.on_device().ok_or_else(|| error!(CL_INVALID_DEVICE_QUEUE, "the queue is not on a device"))?;
                self.bytes[self.layout[index].clone()].copy_from_slice(&u64::from(own.handle).to_le_bytes());
                Setting::Plain
            }
            (ParameterKind::Local, Argument::Local(size)) => Setting::Local(size),
            (
                ParameterKind::Global | ParameterKind::Constant,
                Argument::Memory(None) | Argument::Shared(0) | Argument::Pointer(0),
            ) => Setting::Plain,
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
                Setting::Sampler(sampler.settings())
            }
            _ => fail!(CL_INVALID_ARG_VALUE, "argument {index} takes another kind of value"),
        };
        Ok(())
    }

    fn set_image(
        &mut self,
        index: usize,
        dimensions: Dimensions,
        access: signature::Access,
        memory: &Memory,
    ) -> Result<()> {
        let image = memory.as_image()?;
        ensure!(
            image.dimensions() == dimensions,
            CL_INVALID_MEM_OBJECT,
            "argument {index} takes another type of image"
        );
        let allowed = match access {
            signature::Access::Read => memory.flags().kernel_reads(),
            signature::Access::Write => memory.flags().kernel_writes(),
            // The specification names no error for this one.
            signature::Access::ReadWrite => true,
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

    /// Gives a launch with these arguments the shared allocations that they lead to.
    pub fn note_uses(&self, heap: &SharedHeap, launch: &mut Task) {
        if self.indirect.is_open() {
            return launch.shared.push(None);
        }
        let direct = self.settings.iter().filter_map(|setting| match *setting {
            Setting::Pointer(address) => Some(address),
            _ => None,
        });
        let used = direct.chain(self.indirect.addresses()).filter_map(|address| heap.find(address));
        launch.shared.extend(used.filter(|it| it.info.kind != SharedKind::Virtual).map(|it| Some(it.info.start)));
    }

    /// Copies the arguments for the device at `slot` into an empty `bound`.
    pub fn bind(&self, entry: &Entry, context: &Arc<Context>, slot: usize, bound: &mut Bound) -> Result<()> {
        let signature = entry.signature();
        self.check_set(signature)?;
        bound.bytes.extend_from_slice(&self.bytes);
        bound.layout = self.layout.clone();
        let (key, behaviour) = (&mut bound.key, &context.devices()[slot].target()?.behaviour);
        let (mut samplers_are_data, mut roams) = (true, self.indirect.is_open());
        let mut note = |span, writes, argument, used| {
            bound.memory.push(Reached { span, writes, argument });
            bound.uses.push(used);
        };
        let manner = |writes| if writes { Manner::Changes } else { Manner::Reads };
        for (index, setting) in self.settings.iter().enumerate() {
            let Parameter { kind, qualifiers, .. } = &signature.parameters[index];
            let gone = || error!(CL_INVALID_KERNEL_ARGS, "argument {index} of `{}` has been released", signature.name);
            let may_write = !matches!(kind, ParameterKind::Constant | ParameterKind::Image(_, signature::Access::Read));
            let (address, writes, (span, used)) = match *setting {
                Setting::Unset | Setting::Plain => continue,
                Setting::Local(size) => {
                    key.local_sizes.push(u32::try_from(size).unwrap_or(u32::MAX));
                    continue;
                }
                Setting::Sampler(sampler) => {
                    key.samplers.push(sampler);
                    continue;
                }
                Setting::Shared(address) => {
                    let shared = context.shared().find(address).ok_or_else(gone)?;
                    (address, may_write, shared.for_kernel(context, slot, manner(may_write))?)
                }
                Setting::Pointer(address) => match follow(context, slot, address, manner(may_write))? {
                    Some(reached) => (address, may_write, reached),
                    None => {
                        // The kernel may never use it, or add what takes it into an allocation.
                        bound.bytes[self.layout[index].clone()].copy_from_slice(&address.to_le_bytes());
                        roams = true;
                        continue;
                    }
                },
                Setting::Memory(ref memory) => {
                    let memory = memory.upgrade().ok_or_else(gone)?;
                    let span = memory.span(slot)?;
                    match (memory.kind(), *kind) {
                        (MemoryKind::Pipe { packet_size, .. }, _) => key.packet_sizes.push(*packet_size),
                        (MemoryKind::Image(image), ParameterKind::Image(dimensions, access)) => {
                            let wants_bits = entry.takes_raw_pixels()?;
                            let path = texture::path_to(span.allocation(), behaviour, image, access, wants_bits);
                            let image =
                                key.images.push_mut(ImageKey::new(path, image.format(), image.levels() as u8, access));
                            samplers_are_data &= image.takes_any_sampler(dimensions, access);
                        }
                        _ => {}
                    }
                    // Real kernels cast `const` away and write to CL_MEM_READ_ONLY buffers, so neither counts alone.
                    let writes = may_write && (memory.flags().kernel_writes() || !qualifiers.constant);
                    let address = span.pointer();
                    // Pointers in a buffer may lead anywhere in the shared allocation under it.
                    let reach = if memory.uses_shared_pointer() { span.widened() } else { span };
                    (address, writes, (reach, Use::new(&memory, manner(writes))))
                }
            };
            bound.bytes[self.layout[index].clone()].copy_from_slice(&address.to_le_bytes());
            note(span, writes, Some(index as u32), used);
        }
        if samplers_are_data {
            key.samplers.clear();
        }
        // An allocation that has been freed since is one that the kernel no longer follows pointers to.
        for address in self.indirect.addresses() {
            if let Some((span, used)) = follow(context, slot, address, Manner::Changes)? {
                note(span, true, None, used);
            }
        }
        // These need to know of each allocation.
        if roams && (context.devices().len() > 1 || CONFIG.checks_bounds) {
            for shared in context.shared().all_on(slot) {
                let (span, used) = shared.for_kernel(context, slot, Manner::Changes)?;
                note(span, true, None, used);
            }
        }
        let meets_tags = roams || bound.memory.iter().any(|reached| reached.span.pointer() != reached.span.address());
        let device = &context.devices()[slot];
        bound.key.address_tag =
            if meets_tags && device.shares_addresses() { device.engine()?.vulkan().address_tag()? } else { 0 };
        bound.roams = roams.then(|| (context.clone(), slot));
        Ok(())
    }
}

/// The allocation or the buffer that an address leads to on the device at `slot`, if any.
pub(super) fn follow(context: &Context, slot: usize, address: u64, manner: Manner) -> Result<Option<(Span, Use)>> {
    let shared = context.shared().find(address);
    if let Some(shared) = shared.clone().filter(|shared| shared.is_on(slot)) {
        return shared.for_kernel(context, slot, manner).map(Some);
    }
    let buffer = context.shared().find_buffer(slot, address);
    let is_foreign = buffer.is_none() && shared.is_some();
    ensure!(!is_foreign, CL_INVALID_KERNEL_ARGS, "{address:#x} is in an allocation that only another device can reach");
    buffer.map(|buffer| Ok((buffer.span(slot)?, Use::new(&buffer, manner)))).transpose()
}

impl Reached {
    /// Whether the two overlap, and either may be written.
    fn meets(&self, other: &Self) -> bool {
        self.span.access(self.writes).conflicts_with(&other.span.access(other.writes))
    }
}

impl Bound {
    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        let LaunchKey { local_sizes, packet_sizes, images, samplers, .. } = &mut self.key;
        local_sizes.clear();
        packet_sizes.clear();
        images.clear();
        samplers.clear();
        self.bytes.clear();
        self.memory.clear();
        self.uses.clear();
        self.roams = None;
    }

    /// Where the arguments of one of its kernel's blocks lie, given the size of its literal and its number of `local` ones.
    pub fn layout_for_block(&self, literal_bytes: usize, locals: usize) -> Arc<[Range<usize>]> {
        let end = self.bytes.len() + literal_bytes;
        self.layout.iter().cloned().chain(once(self.bytes.len()..end)).chain(repeat_n(end..end, locals)).collect()
    }

    /// Gives an empty `bound` these arguments, and those of a block with `layout`.
    pub fn extend_into(&self, bound: &mut Self, layout: &Arc<[Range<usize>]>, literal: &[u8], local_sizes: &[u64]) {
        bound.clone_from(self);
        bound.layout = layout.clone();
        bound.bytes.extend_from_slice(literal);
        bound.bytes.resize(layout[self.layout.len()].end, 0);
        bound.key.local_sizes = local_sizes.iter().map(|&size| u32::try_from(size).unwrap_or(u32::MAX)).collect();
    }

    /// The memory that its arguments, and the pointers that it has declared, lead to.
    pub fn spans(&self) -> impl Iterator<Item = &Span> {
        self.memory.iter().map(|reached| &reached.span)
    }

    pub fn get(&self, index: u32) -> &[u8] {
        &self.bytes[self.layout[index as usize].clone()]
    }

    /// The value of an argument that is a pointer.
    pub fn address(&self, index: u32) -> u64 {
        self.get(index).first_chunk().map_or(0, |&bytes| u64::from_le_bytes(bytes))
    }

    pub fn image_field(&self, index: u32, field: Field) -> &[u8] {
        &self.bytes[self.layout[index as usize].end + field as usize * size_of::<u32>()..][..size_of::<u32>()]
    }

    /// The memory and the format of an argument that is an image.
    pub fn image(&self, index: u32) -> (&Allocation, Format) {
        self.span(index).and_then(|span| Some((span.allocation(), span.format()?))).expect("the argument is an image")
    }

    /// The settings of an argument that is a sampler.
    pub fn sampler(&self, index: u32) -> image::Sampler {
        let code = self.get(index).first_chunk().map(|&bytes| u32::from_le_bytes(bytes));
        code.and_then(image::Sampler::from_code).expect("the argument is a sampler")
    }

    pub fn accesses(&self) -> impl Iterator<Item = Access> {
        let everything = self.roams.as_ref().map(|_| Access { addresses: 0..u64::MAX, writes: true });
        self.memory.iter().map(|reached| reached.span.access(reached.writes)).chain(everything)
    }

    /// What [`settle`] does, for all that it may touch.
    pub fn settle(&self, result: Result<()>) -> Result<()> {
        let result = match &self.roams {
            Some((context, slot)) if result.is_err() || context.has_failed.load(Relaxed) => {
                let manner = if result.is_err() { Manner::Changes } else { Manner::Reads };
                let uses: Vec<_> =
                    context.shared().all_on(*slot).into_iter().map(|shared| shared.used(manner)).collect();
                settle(&uses, result)
            }
            _ => result,
        };
        settle(&self.uses, result)
    }

    /// Adds to the key what follows from where the memory lies.
    pub fn complete_key(&mut self, tuning: &Tuning) {
        let bits = self.memory.iter().fold(0, |bits, reached| bits | reached.span.address()).trailing_zeros();
        self.key.least_alignment = (bits < MAX_ALIGNMENT.ilog2()).then(|| 1 << bits);
        self.key.knows_distances = self.knows_distances(tuning);
        self.key.irregular = self.is_irregular(tuning);
        let arguments = self.memory.iter().take_while(|reached| reached.argument.is_some());
        self.key.has_far_objects = tuning.short_addresses
            && arguments.clone().any(|reached| reached.span.allocation().size() > MAX_NEAR_BYTES);
        let overlaps =
            |own: &&Reached| arguments.clone().any(|other| other.argument != own.argument && own.meets(other));
        self.key.overlapping.clear();
        if tuning.follows_overlaps() {
            self.key.overlapping.extend(arguments.clone().filter(overlaps).filter_map(|reached| reached.argument));
        }
    }

    pub fn knows_distances(&self, tuning: &Tuning) -> bool {
        let mut known = self.uses.iter().filter(|used| used.address_is_known().load(Relaxed));
        tuning.follows_origins() && (self.roams.is_some() || known.nth(1).is_some())
    }

    /// Whether the memory is unfit for the faster loads that `tuning` asks for.
    fn is_irregular(&self, tuning: &Tuning) -> bool {
        let largest = match tuning {
            // This also spares a long list of shared allocations the search for overlaps.
            Tuning { fetch_texels: true, .. } if self.key.knows_distances => return true,
            Tuning { fetch_texels: true, .. } => View::MAX_BYTES,
            Tuning { load_windows: true, .. } | Tuning { interleave_items: true, .. } => MAX_OBJECT_BYTES,
            _ => return false,
        };
        let is_unfit = |(position, own): (usize, &Reached)| {
            !own.span.allocation().has_margins()
                || own.span.allocation().size() > largest
                || (tuning.fetch_texels && self.memory[..position].iter().any(|other| own.meets(other)))
        };
        self.memory.iter().enumerate().any(is_unfit)
    }

    /// Takes in which memory the launch's shaders were found to write.
    pub fn learn_writes<'a>(&mut self, shaders: impl Iterator<Item = &'a Effects> + Clone) {
        for (Reached { writes, argument, .. }, used) in self.memory.iter().zip(&mut self.uses) {
            used.set_writes(*writes && shaders.clone().any(|effects| effects.may_write(argument.map(Input::Argument))));
        }
    }

    /// Takes in that a shader may tell the application where the memory lies.
    pub fn reveal_addresses(&self) {
        self.uses.iter().for_each(|used| used.address_is_known().store(true, Relaxed));
    }

    /// What an argument points into, unless it is null or no pointer.
    pub fn span(&self, index: u32) -> Option<&Span> {
        self.memory.iter().find(|reached| reached.argument == Some(index)).map(|reached| &reached.span)
    }

    /// The addresses of each argument's memory, and then of what pointers in memory may lead to.
    pub fn extents(&self) -> impl Iterator<Item = Range<u64>> {
        let direct = (0..self.layout.len() as u32).map(|index| self.span(index).map_or(0..0, Span::addresses));
        let indirect = self.memory.iter().filter(|reached| reached.argument.is_none());
        direct.chain(indirect.map(|reached| reached.span.addresses()))
    }
}
