//! The device memory behind a memory object: one replica for each device of the context that uses it.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use scoria_compiler::abi::image::Format;
use scoria_device::Class;
use scoria_platform::{Allocation, Placement, TextureShape};
use scoria_scheduler::Event;

use super::lifetime::DirectUsers;
use super::prerequisites::{Prerequisite, Prerequisites};
use super::rect::Runs;
use super::relocation::Relocation;
use super::residency::Residency;
use super::reuse::{self, Reuse};
use super::transfer::{Direction, Transfer, prepare};
use super::{HostPtr, MemFlags, SharedKind};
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
    pub(super) is_shared: bool,
    pub(super) prerequisites: Prerequisites,
    /// These two are there if they apply.
    pub(super) reuse: Option<Reuse>,
    pub(super) relocation: Option<Relocation>,
    /// With either of those, and for a shared allocation.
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
        let allocation = self.prepared(device, contents)?;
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
        let mut storage = Self { texture, ..Self::empty(context, size, Device::BUFFER_ALIGNMENT, flags.placement()) };
        let contents = host.map(|host| (host, runs));
        let gpu = match context.devices() {
            [device] if device.class() == Class::Gpu && storage.texture.is_none() => device,
            _ => return storage.filled(context, contents),
        };
        if storage.placement == Placement::Device && size >= reuse::MIN_BYTES {
            storage.users = Some(DirectUsers::default());
            storage.reuse = Some(Reuse::default());
            return if contents.is_some() { storage.filled(context, contents) } else { storage.reusable(context, gpu) };
        }
        let mut storage = storage.filled(context, contents)?;
        let is_pinned = |home: &Arc<Allocation>| !home.is_local() && home.mapping().is_some() && !home.is_incoherent();
        if !gpu.capabilities().unified_memory && storage.home().is_some_and(is_pinned) {
            storage.users = Some(DirectUsers::default());
            storage.relocation = Some(Relocation::default());
        }
        Ok(storage)
    }

    /// A buffer of a GPU's, which takes memory that a released one is leaving if there is no other at hand.
    fn reusable(self, context: &Context, device: &Device) -> Result<Self> {
        let kept = device.engine()?.vulkan().allocate_kept(self.size, self.alignment, self.placement);
        let allocation = match kept.map(|kept| (kept.into(), Vec::new())).or_else(|| context.released.take(self.size)) {
            Some((allocation, leaving)) => {
                self.prerequisites.extend(leaving);
                allocation
            }
            None => self.allocate_on(device)?,
        };
        Ok(self.at_home(0, allocation))
    }

    fn allocate_on(&self, device: &Device) -> Result<Arc<Allocation>> {
        if let Some((format, shape)) = self.texture.as_ref().filter(|_| device.capabilities().texture_units) {
            match texture::allocate(device.engine()?.vulkan(), *format, shape) {
                Ok(texture) => return Ok(texture.into()),
                Err(cause) => info!("an image stays in linear memory: {cause}"),
            }
        }
        // Only the device's own memory can be put together from several allocations.
        let placement = if self.size > device.limits().allocation_bytes { Placement::Device } else { self.placement };
        allocate(device, self.size, self.alignment, placement).map(Arc::new)
    }

    /// A new replica with its first contents.
    fn prepared(&self, device: &Arc<Device>, contents: Option<(HostPtr, Runs)>) -> Result<Arc<Allocation>> {
        let allocation = self.allocate_on(device)?;
        self.prerequisites.extend(prepare(device, &allocation, contents)?.map(Prerequisite::Fills));
        Ok(allocation)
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
        storage.is_shared = true;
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
            is_shared: false,
            prerequisites: Prerequisites::default(),
            reuse: None,
            relocation: None,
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
        self.reuse.iter().try_for_each(Reuse::claim)?;
        if let Some(replica) = self.relocation.as_ref().and_then(Relocation::locate).or(self.replicas[slot].get()) {
            return Ok(replica);
        }
        let device = &context.devices()[slot];
        let mut unplaced = self.unplaced.lock();
        if let Some(replica) = self.replicas[slot].get() {
            return Ok(replica);
        }
        let contents = unplaced.as_ref().map(|bytes| (HostPtr::to_bytes(bytes), Runs::whole(bytes.len() as u64)));
        let replica = self.prepared(device, contents)?;
        if unplaced.take().is_some() {
            *self.residency.lock() = Residency::new(slot);
        }
        Ok(self.replicas[slot].get_or_init(|| replica))
    }

    /// The commands that may be using it, if its users are known and all are bound to end.
    pub(super) fn unfinished_users(&self) -> Option<Vec<Arc<Event>>> {
        let mut users = self.users.as_ref()?.unfinished();
        // Any user follows the prerequisites.
        if users.is_empty() {
            users.extend(self.prerequisites.unmet().iter().map(|prerequisite| prerequisite.event().clone()));
        }
        users.iter().all(|user| user.is_bound_to_end()).then_some(users)
    }

    /// Sees that its memory stays its own and where it is, since a recorded command may use it at any time.
    pub fn fix(&self) {
        self.reuse.iter().for_each(Reuse::keep);
        self.relocation.iter().for_each(Relocation::fix);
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
        self.prerequisites.wait()?;
        self.residency.lock().acquire(range, slot, writes, |part, holder| {
            let mut bytes = vec![0; (part.end - part.start).min(MIGRATION_CHUNK) as usize];
            let host = HostPtr::to_bytes_mut(&mut bytes);
            for base in part.clone().step_by(MIGRATION_CHUNK as usize) {
                let runs = Runs::whole((part.end - base).min(MIGRATION_CHUNK));
                for (direction, slot) in [(Direction::ToHost, holder), (Direction::ToDevice, slot)] {
                    Transfer { direction, base, host, runs }
                        .run(&context.devices()[slot], self.replica(context, slot)?)?;
                }
            }
            Ok(())
        })
    }
}

/// A copy of some runs of the application's memory, laid out as their destination.
fn keep(host: HostPtr, runs: Runs) -> Result<Vec<u8>> {
    let mut kept = Vec::new();
    let size = runs.destination().end as usize;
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
