//! The device memory behind a memory object: one replica for each device of the context that uses it.

use std::ops::Range;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use scoria_platform::{Allocation, Placement};

use super::rect::Runs;
use super::residency::Residency;
use super::transfer::{Direction, transfer};
use super::{HostPtr, Memory};
use crate::exec::Access;
use crate::{Context, Device, Result, ensure, error};

/// The most bytes that pass through the host at once on their way between devices.
const MIGRATION_CHUNK: u64 = 16 << 20;

pub(super) struct Storage {
    /// The replica on the context's first device, where the contents start.
    first: Arc<Allocation>,
    others: Vec<OnceLock<Arc<Allocation>>>,
    alignment: u64,
    placement: Placement,
    residency: Mutex<Residency>,
}

impl Storage {
    pub fn new(context: &Context, size: u64, alignment: u64, placement: Placement) -> Result<Self> {
        let first = allocate(&context.devices()[0], size, alignment, placement)?;
        Ok(Self::around(context, first, alignment, placement))
    }

    /// Storage that is the application's own memory, where the device can use that at full speed.
    pub fn import(context: &Context, host: HostPtr, size: u64) -> Option<Self> {
        let [device] = context.devices() else { return None };
        let vulkan = device.engine().ok().filter(|_| device.capabilities().unified_memory)?.vulkan();
        let allocation = host.import(vulkan, size, Device::BUFFER_ALIGNMENT)?;
        Some(Self::around(context, allocation, Device::BUFFER_ALIGNMENT, Placement::Host))
    }

    fn around(context: &Context, first: Allocation, alignment: u64, placement: Placement) -> Self {
        let others = context.devices()[1..].iter().map(|_| OnceLock::new()).collect();
        Self { first: Arc::new(first), others, alignment, placement, residency: Mutex::new(Residency::new()) }
    }

    pub fn first(&self) -> &Allocation {
        &self.first
    }

    pub fn initialize(&self, from: HostPtr, size: u64) -> Result<()> {
        transfer(Direction::ToDevice, &self.first, 0, from, Runs::whole(size))
    }

    pub fn replica(&self, context: &Context, slot: usize) -> Result<&Arc<Allocation>> {
        let Some(other) = slot.checked_sub(1).map(|index| &self.others[index]) else { return Ok(&self.first) };
        if let Some(replica) = other.get() {
            return Ok(replica);
        }
        let replica = allocate(&context.devices()[slot], self.first.size(), self.alignment, self.placement)?;
        Ok(other.get_or_init(|| Arc::new(replica)))
    }

    pub fn bring_to(&self, context: &Context, slot: usize, range: Range<u64>, writes: bool) -> Result<()> {
        let to = self.replica(context, slot)?;
        self.residency.lock().acquire(range, slot, writes, |part, holder| {
            let from = self.replica(context, holder)?;
            let mut bytes = vec![0; (part.end - part.start).min(MIGRATION_CHUNK) as usize];
            let host = HostPtr::to_bytes_mut(&mut bytes);
            part.clone().step_by(MIGRATION_CHUNK as usize).try_for_each(|offset| {
                let runs = Runs::whole((part.end - offset).min(MIGRATION_CHUNK));
                transfer(Direction::ToHost, from, offset, host, runs)?;
                transfer(Direction::ToDevice, to, offset, host, runs)
            })
        })
    }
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
pub(crate) struct Span {
    pub(super) allocation: Arc<Allocation>,
    pub(super) offset: u64,
    pub(super) len: u64,
    /// Holds back the object's destructor callbacks, after which its host memory may be gone.
    pub(super) _owner: Option<Arc<Memory>>,
}

impl Span {
    pub(super) fn whole(allocation: Arc<Allocation>) -> Self {
        Self { offset: 0, len: allocation.size(), allocation, _owner: None }
    }

    pub fn part(self, offset: u64, len: u64) -> Result<Self> {
        check_range(offset, len, self.len)?;
        Ok(Self { offset: self.offset + offset, len, ..self })
    }

    pub fn address(&self) -> u64 {
        self.allocation.address() + self.offset
    }

    pub fn access(&self, writes: bool) -> Access {
        self.access_to(0..self.len, writes)
    }

    pub(super) fn access_to(&self, bytes: Range<u64>, writes: bool) -> Access {
        Access { addresses: self.address() + bytes.start..self.address() + bytes.end, writes }
    }
}
