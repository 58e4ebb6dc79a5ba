//! A device's staging memory for what does not go in batches: large transfers, first contents, and mappings.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use scoria_platform::{Allocation, Commands, Device, Placement, Serial};

use crate::Result;

const ALIGNMENT: u64 = crate::Device::BUFFER_ALIGNMENT;
/// Two transfers' worth.
const MAX_CARRIERS: usize = 4;
/// Smaller mappings are carved from blocks that the device keeps anyway.
const LARGE_MAPPING_BYTES: u64 = 4 << 20;

pub(crate) struct Stock {
    vulkan: Arc<Device>,
    /// For the second queue, and for that of kernels.
    carriers: [Mutex<Vec<Carrier>>; 2],
    /// Oldest first.
    under_way: Mutex<VecDeque<Parcel>>,
    /// Large ones, whether in use or not.
    mappings: Mutex<Vec<Arc<Allocation>>>,
}

/// A staging buffer, and a list for the copies to or from it.
pub(crate) struct Carrier {
    /// First, since dropping it waits for the device.
    pub commands: Commands,
    pub buffer: Allocation,
}

impl Carrier {
    /// The size of those that are kept: enough to hide the cost of a submission, and small enough to stay in a cache.
    pub const BYTES: u64 = 4 << 20;

    pub fn new(commands: Commands, vulkan: &Arc<Device>, bytes: u64) -> Result<Self> {
        Ok(Self { commands, buffer: vulkan.allocate(bytes, ALIGNMENT, Placement::Cached)? })
    }
}

/// A submission to the kernels' queue that nobody waits for.
struct Parcel {
    /// First, since dropping it waits for the device.
    commands: Commands,
    serial: Serial,
    _source: Option<Allocation>,
    destination: Arc<Allocation>,
}

fn is_unused(mapping: &Arc<Allocation>) -> bool {
    Arc::strong_count(mapping) == 1
}

impl Stock {
    pub(super) fn new(vulkan: &Arc<Device>) -> Self {
        let (carriers, under_way, mappings) = Default::default();
        Self { vulkan: vulkan.clone(), carriers, under_way, mappings }
    }

    /// One of [`Carrier::BYTES`], with an empty list that can reach an allocation.
    pub fn carrier(&self, to: &Allocation) -> Result<Carrier> {
        let kept = self.carriers[usize::from(to.is_texture())].lock().pop();
        let open = if to.is_texture() { Commands::new } else { Commands::for_copies };
        kept.map_or_else(|| Carrier::new(open(&self.vulkan)?, &self.vulkan, Carrier::BYTES), Ok)
    }

    /// Takes back the carrier for an allocation, once its list has finished.
    pub fn give_back(&self, mut carrier: Carrier, to: &Allocation) -> Result<()> {
        carrier.commands.restart()?;
        let mut carriers = self.carriers[usize::from(to.is_texture())].lock();
        if carriers.len() < MAX_CARRIERS {
            carriers.push(carrier);
        }
        Ok(())
    }

    /// Submits a list for the kernels' queue, and keeps it and what it uses until it has finished.
    pub fn send(&self, mut commands: Commands, source: Option<Allocation>, destination: Arc<Allocation>) -> Result<()> {
        let serial = commands.submit()?;
        self.under_way.lock().push_back(Parcel { commands, serial, _source: source, destination });
        Ok(())
    }

    /// Waits for what has been sent to an allocation, which the second queue could otherwise overtake.
    pub fn await_arrivals(&self, at: &Allocation) -> Result<()> {
        let is_for_it = |parcel: &&Parcel| std::ptr::eq(&*parcel.destination, at);
        let last = self.under_way.lock().iter().rfind(is_for_it).map(|parcel| parcel.serial);
        Ok(last.map_or(Ok(()), |serial| self.vulkan.wait(serial))?)
    }

    /// Lets go of what has been sent and has arrived.
    pub fn drop_arrivals(&self) {
        let mut under_way = self.under_way.lock();
        while under_way.pop_front_if(|parcel| !parcel.commands.is_pending()).is_some() {}
    }

    /// At least `bytes` of coherent memory, which are the caller's until it lets go of them.
    pub fn mapping(&self, bytes: u64) -> scoria_platform::Result<Arc<Allocation>> {
        let allocate = || self.vulkan.allocate(bytes, ALIGNMENT, Placement::Coherent).map(Arc::new);
        if bytes <= LARGE_MAPPING_BYTES {
            return allocate();
        }
        let mut mappings = self.mappings.lock();
        if let Some(kept) = mappings.iter().find(|kept| is_unused(kept) && (bytes..2 * bytes).contains(&kept.size())) {
            return Ok(kept.clone());
        }
        mappings.retain(|kept| !is_unused(kept));
        allocate().inspect(|new| mappings.push(new.clone()))
    }

    /// Whether it holds anything for [`trim`](Self::trim) to free.
    pub(super) fn has_surplus(&self) -> bool {
        !self.under_way.lock().is_empty() || self.mappings.lock().iter().any(is_unused)
    }

    pub(super) fn trim(&self) {
        self.drop_arrivals();
        self.mappings.lock().retain(|kept| !is_unused(kept));
    }
}
