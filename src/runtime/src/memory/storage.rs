//! The device memory behind a memory object: one replica for each device of the context that uses it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use scoria_compiler::abi::image::Format;
use scoria_platform::{Allocation, Commands, Placement, TextureShape};
use scoria_scheduler::Access;

use super::lifetime::DirectUsers;
use super::rect::Runs;
use super::residency::Residency;
use super::transfer::{Direction, Transfer, upload, upload_runs};
use super::{HostPtr, Image, MemFlags, Memory, MemoryKind, SharedKind};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Result, ensure, error};
use crate::log::info;
use crate::poison::Poison;
use crate::shader::texture;

/// The most bytes that pass through the host at once on their way between devices.
const MIGRATION_CHUNK: u64 = 16 << 20;

pub(crate) struct Storage {
    /// One for each device of the context, made when first needed.
    replicas: Vec<OnceLock<Arc<Allocation>>>,
    /// The first contents, until a device of several uses them.
    unplaced: Mutex<Option<Vec<u8>>>,
    /// A bit for each device whose replica is one and the same memory. The first of them stands for all.
    aliases: u64,
    size: u64,
    alignment: u64,
    placement: Placement,
    /// What it is to be on a device with texture units.
    texture: Option<(Format, TextureShape)>,
    residency: Mutex<Residency>,
    /// Whether its aliases are imported from a file.
    pub(super) is_external: bool,
    pub(super) poison: Poison,
    has_escaped: AtomicBool,
    /// If it is a shared allocation.
    pub(super) users: Option<DirectUsers>,
}

impl Storage {
    /// Storage that starts with some runs of `contents`.
    pub(super) fn new(
        context: &Context,
        size: u64,
        alignment: u64,
        placement: Placement,
        contents: Option<(HostPtr, Runs)>,
    ) -> Result<Self> {
        Self::empty(context, size, alignment, placement).filled(context, contents)
    }

    /// Among several devices, the first to use it gets it.
    fn filled(self, context: &Context, contents: Option<(HostPtr, Runs)>) -> Result<Self> {
        let [device] = context.devices() else {
            let kept = contents.map_or(Ok(Vec::new()), |(host, runs)| keep(host, runs))?;
            return Ok(Self { unplaced: Mutex::new(Some(kept)), ..self });
        };
        let allocation = self.allocate_on(device)?;
        contents.map_or(Ok(()), |(host, runs)| upload_runs(device.engine()?, &allocation, host, runs))?;
        Ok(self.at_home(0, allocation))
    }

    /// Storage for an object made with a host pointer or none, of which `runs` are the bytes that matter.
    pub(super) fn for_object(
        context: &Context,
        flags: MemFlags,
        size: u64,
        host: Option<HostPtr>,
        runs: Runs,
        texture: Option<(Format, TextureShape)>,
    ) -> Result<Self> {
        let in_place = host.filter(|_| flags.uses_host_ptr()).and_then(|host| Self::import(context, host, size));
        if let Some(imported) = in_place {
            return Ok(imported);
        }
        let empty = Self::empty(context, size, Device::BUFFER_ALIGNMENT, flags.placement());
        Self { texture, ..empty }.filled(context, host.map(|host| (host, runs)))
    }

    fn allocate_on(&self, device: &Device) -> Result<Arc<Allocation>> {
        let engine = device.engine()?;
        // They may be all that keeps some memory that the application has released.
        engine.staging.release_uploads();
        if let Some((format, shape)) = self.texture.as_ref().filter(|_| device.capabilities().texture_units) {
            match texture::allocate(engine.vulkan(), *format, shape).map(Arc::new) {
                Ok(texture) => {
                    let mut commands = Commands::new(engine.vulkan())?;
                    commands.initialize(&texture);
                    engine.staging.send(commands, None, texture.clone())?;
                    return Ok(texture);
                }
                Err(cause) => info!("an image stays in linear memory: {cause}"),
            }
        }
        allocate(device, self.size, self.alignment, self.placement).map(Arc::new)
    }

    /// Storage that is the application's own memory, where the device can use that at full speed.
    fn import(context: &Context, host: HostPtr, size: u64) -> Option<Self> {
        let [device] = context.devices() else { return None };
        let has = device.capabilities();
        // A store of part of a word may be done on all of it, and the rest of the first and last is not ours.
        let whole_words = (host.address() | size).is_multiple_of(4) || (has.int8 && has.int16);
        let vulkan = device.engine().ok().filter(|_| has.unified_memory && whole_words)?.vulkan();
        let allocation = host.import(vulkan, size)?;
        let has_escaped = allocation.is_at_host_address().into();
        let empty = Self::empty(context, size, Device::BUFFER_ALIGNMENT, Placement::Coherent);
        Some(Self { has_escaped, ..empty.at_home(0, allocation.into()) })
    }

    /// Storage with an address of its own on the device at `home`. Unless it is a device allocation, the host has that
    /// too, and so have the other devices that can.
    pub(super) fn shared(context: &Context, kind: SharedKind, home: usize, size: u64, alignment: u64) -> Result<Self> {
        let placement = if kind == SharedKind::Device { Placement::Addressed } else { Placement::Shared };
        let allocation = Arc::new(allocate(&context.devices()[home], size, alignment, placement)?);
        let mut storage = Self::empty(context, size, alignment, Placement::Device).at_home(home, allocation.clone());
        storage.has_escaped = true.into();
        storage.users = Some(DirectUsers::default());
        if kind == SharedKind::Device {
            return Ok(storage);
        }
        let elsewhere = || error!(CL_OUT_OF_RESOURCES, "a device does not find the memory at the host's address");
        for (slot, device) in context.devices().iter().enumerate().filter(|&(slot, it)| slot != home && kind.is_on(it))
        {
            match allocation.alias_on(device.engine()?.vulkan()).filter(Allocation::is_at_host_address) {
                Some(alias) => {
                    (storage.replicas[slot], storage.aliases) = (Arc::new(alias).into(), storage.aliases | 1 << slot)
                }
                None if kind == SharedKind::Virtual => return Err(elsewhere()),
                None => {}
            }
        }
        storage.residency = Mutex::new(Residency::new(storage.aliases.trailing_zeros() as usize));
        Ok(storage)
    }

    /// Storage that is one file's memory, as the devices at some slots have imported it.
    pub(super) fn external(context: &Context, size: u64, imports: Vec<(usize, Allocation)>) -> Self {
        let mut storage =
            Self { is_external: true, ..Self::empty(context, size, Device::BUFFER_ALIGNMENT, Placement::Device) };
        for (slot, import) in imports {
            (storage.replicas[slot], storage.aliases) = (Arc::new(import).into(), storage.aliases | 1 << slot);
        }
        Self { residency: Mutex::new(Residency::new(storage.aliases.trailing_zeros() as usize)), ..storage }
    }

    /// Whether the device at `slot` has the very memory that it was made with.
    pub(super) fn is_at_home_on(&self, slot: usize) -> bool {
        self.aliases >> slot & 1 == 1
    }

    fn empty(context: &Context, size: u64, alignment: u64, placement: Placement) -> Self {
        let replicas = context.devices().iter().map(|_| OnceLock::new()).collect();
        Self { replicas, size, alignment, placement, ..Self::placeholder() }
    }

    /// One with no memory of its own, which stands for some that never moves.
    pub fn placeholder() -> Self {
        Self {
            replicas: Vec::new(),
            unplaced: Mutex::default(),
            aliases: 0,
            size: 0,
            alignment: 0,
            placement: Placement::Device,
            texture: None,
            residency: Mutex::new(Residency::new(0)),
            is_external: false,
            poison: Poison::default(),
            has_escaped: AtomicBool::new(false),
            users: None,
        }
    }

    fn at_home(mut self, slot: usize, allocation: Arc<Allocation>) -> Self {
        self.replicas[slot] = allocation.into();
        Self { aliases: 1 << slot, residency: Mutex::new(Residency::new(slot)), ..self }
    }

    /// The memory that it was made with, if any.
    pub(super) fn home(&self) -> Option<&Arc<Allocation>> {
        self.replicas.get(self.aliases.trailing_zeros() as usize)?.get()
    }

    /// Whether the contents are always in the same memory, whichever device used them last.
    pub(super) fn is_stationary(&self) -> bool {
        self.aliases.count_ones() as usize == self.replicas.len()
    }

    pub(super) fn replica(&self, context: &Context, slot: usize) -> Result<&Arc<Allocation>> {
        if let Some(replica) = self.replicas[slot].get() {
            return Ok(replica);
        }
        let (device, mut unplaced) = (&context.devices()[slot], self.unplaced.lock());
        if let Some(replica) = self.replicas[slot].get() {
            return Ok(replica);
        }
        let replica = self.allocate_on(device)?;
        if let Some(contents) = &*unplaced {
            upload(device.engine()?, &replica, contents)?;
            (*self.residency.lock(), *unplaced) = (Residency::new(slot), None);
        }
        Ok(self.replicas[slot].get_or_init(|| replica))
    }

    pub(super) fn is_shared(&self) -> bool {
        self.users.is_some()
    }

    /// Whether the application may know where it lies on a device.
    pub fn has_escaped(&self) -> bool {
        self.has_escaped.load(Relaxed)
    }

    pub fn escape(&self) {
        self.has_escaped.store(true, Relaxed);
    }

    pub(super) fn bring_to(&self, context: &Context, slot: usize, range: Range<u64>, writes: bool) -> Result<()> {
        if self.replicas.is_empty() {
            return Ok(());
        }
        let slot = if self.is_at_home_on(slot) { self.aliases.trailing_zeros() as usize } else { slot };
        self.replica(context, slot)?;
        self.residency.lock().acquire(range, slot, writes, |part, holder| {
            let mut bytes = vec![0; (part.end - part.start).min(MIGRATION_CHUNK) as usize];
            let host = HostPtr::to_bytes_mut(&mut bytes);
            for base in part.clone().step_by(MIGRATION_CHUNK as usize) {
                let runs = Runs::whole((part.end - base).min(MIGRATION_CHUNK));
                for (direction, slot) in [(Direction::ToHost, holder), (Direction::ToDevice, slot)] {
                    let (engine, replica) = (context.devices()[slot].engine()?, self.replica(context, slot)?);
                    Transfer { direction, base, host, runs }.run(engine, replica)?;
                }
            }
            Ok(())
        })
    }
}

/// A copy of some runs of the application's memory, laid out as their destination.
fn keep(host: HostPtr, runs: Runs) -> Result<Vec<u8>> {
    let (mut kept, size) = (Vec::new(), runs.destination().end as usize);
    kept.try_reserve_exact(size).map_err(|_| error!(CL_OUT_OF_HOST_MEMORY, "cannot keep a copy of {size} bytes"))?;
    kept.resize(size, 0);
    let start = HostPtr::to_bytes_mut(&mut kept);
    runs.iter().for_each(|run| host.at(run.from).copy_to(start.at(run.to), run.len));
    Ok(kept)
}

fn allocate(device: &Device, size: u64, alignment: u64, placement: Placement) -> Result<Allocation> {
    let allocation = device.engine()?.vulkan().allocate(size, alignment, placement);
    allocation.map_err(|cause| error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "cannot allocate {size} bytes: {cause}"))
}

pub(super) fn check_range(offset: u64, len: u64, size: u64) -> Result<()> {
    let inside = offset <= size && len <= size - offset;
    ensure!(inside, CL_INVALID_VALUE, "{len} bytes at offset {offset} lie outside the buffer's {size}");
    Ok(())
}

/// Bytes of an allocation, kept alive for a command.
#[derive(Clone)]
pub(crate) struct Span {
    pub(super) allocation: Arc<Allocation>,
    pub(super) offset: u64,
    pub(super) len: u64,
    /// Holds back the object's destructor callbacks, after which its host memory may be gone.
    pub(super) owner: Option<Arc<Memory>>,
}

impl Span {
    pub fn whole(allocation: Arc<Allocation>) -> Self {
        Self { offset: 0, len: allocation.size(), allocation, owner: None }
    }

    pub fn part(self, offset: u64, len: u64) -> Result<Self> {
        check_range(offset, len, self.len)?;
        Ok(Self { offset: self.offset + offset, len, ..self })
    }

    /// All of the allocation that it is part of.
    pub fn widened(self) -> Self {
        Self { offset: 0, len: self.allocation.size(), ..self }
    }

    pub fn allocation(&self) -> &Allocation {
        &self.allocation
    }

    /// The image that it is.
    pub fn image(&self) -> Option<&Image> {
        if let MemoryKind::Image(image) = self.owner.as_ref()?.kind() { Some(image) } else { None }
    }

    /// The size of a slot of the pipe that it is.
    pub fn packet_size(&self) -> Option<u32> {
        if let MemoryKind::Pipe { packet_size, .. } = self.owner.as_ref()?.kind() { Some(*packet_size) } else { None }
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address()..self.address() + self.len
    }

    /// Where the host finds it, if it is mapped.
    pub fn host(&self) -> Option<HostPtr> {
        HostPtr::of(&self.allocation).map(|start| start.at(self.offset))
    }

    /// Lets the host see what the device has written, where [`host`](Self::host) alone does not.
    pub fn invalidate(&self) -> Result<()> {
        Ok(self.allocation.invalidate(self.offset..self.offset + self.len)?)
    }

    /// Lets the device see what the host has written.
    pub fn flush(&self) -> Result<()> {
        Ok(self.allocation.flush(self.offset..self.offset + self.len)?)
    }

    pub fn address(&self) -> u64 {
        self.allocation.address() + self.offset
    }

    /// The address by which the application and its kernels know it.
    pub fn pointer(&self) -> u64 {
        self.allocation.pointer() + self.offset
    }

    /// What a kernel that is given the span touches.
    pub fn access(&self, writes: bool) -> Access {
        self.access_to(0..self.len, writes).in_words()
    }

    pub(super) fn access_to(&self, bytes: Range<u64>, writes: bool) -> Access {
        Access::new(&self.allocation, self.offset + bytes.start..self.offset + bytes.end, writes)
    }
}
