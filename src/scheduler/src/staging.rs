//! A device's staging memory for what does not go in batches: large transfers, first contents, and mappings.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use scoria_platform::{Allocation, Commands, Device, Placement, Serial};

use crate::ALIGNMENT;
use crate::error::Result;

/// Two transfers' worth.
const MAX_BUFFERS: usize = 4;
/// Smaller mappings are carved from blocks that the device keeps anyway.
const LARGE_MAPPING_BYTES: u64 = 4 << 20;

/// Staging memory that is kept for the next transfer.
pub struct StagingPool {
    vulkan: Arc<Device>,
    /// For the second queue, and for that of kernels.
    buffers: [Mutex<Vec<StagingBuffer>>; 2],
    /// Oldest first.
    uploads: Mutex<VecDeque<PendingUpload>>,
    /// Large ones, whether in use or not.
    mappings: Mutex<Vec<Arc<Allocation>>>,
}

/// A staging buffer, and a list for the copies to or from it.
pub struct StagingBuffer {
    /// The list. It comes first, since dropping it waits for the device.
    pub commands: Commands,
    /// The buffer.
    pub memory: Allocation,
}

impl StagingBuffer {
    /// The size of those that are kept: enough to hide the cost of a submission, and small enough to stay in a cache.
    pub const BYTES: u64 = 4 << 20;

    /// One of any size.
    pub fn new(commands: Commands, vulkan: &Arc<Device>, bytes: u64) -> Result<Self> {
        Ok(Self { commands, memory: vulkan.allocate(bytes, ALIGNMENT, Placement::Cached)? })
    }
}

/// A submission to the kernels' queue that nobody waits for.
struct PendingUpload {
    /// First, since dropping it waits for the device.
    commands: Commands,
    serial: Serial,
    _source: Option<Allocation>,
    destination: Arc<Allocation>,
}

fn is_unused(mapping: &Arc<Allocation>) -> bool {
    Arc::strong_count(mapping) == 1
}

impl StagingPool {
    pub(crate) fn new(vulkan: &Arc<Device>) -> Self {
        let (buffers, uploads, mappings) = Default::default();
        Self { vulkan: vulkan.clone(), buffers, uploads, mappings }
    }

    /// One of [`StagingBuffer::BYTES`], with an empty list that can reach an allocation.
    pub fn buffer(&self, to: &Allocation) -> Result<StagingBuffer> {
        let kept = self.buffers[usize::from(to.is_texture())].lock().pop();
        let open = if to.is_texture() { Commands::new } else { Commands::for_copies };
        kept.map_or_else(|| StagingBuffer::new(open(&self.vulkan)?, &self.vulkan, StagingBuffer::BYTES), Ok)
    }

    /// Takes back the buffer for an allocation, once its list has finished.
    pub fn give_back(&self, mut buffer: StagingBuffer, to: &Allocation) -> Result<()> {
        buffer.commands.restart()?;
        let mut buffers = self.buffers[usize::from(to.is_texture())].lock();
        if buffers.len() < MAX_BUFFERS {
            buffers.push(buffer);
        }
        Ok(())
    }

    /// Submits a list for the kernels' queue, and keeps it and what it uses until it has finished.
    pub fn send(&self, mut commands: Commands, source: Option<Allocation>, destination: Arc<Allocation>) -> Result<()> {
        let serial = commands.submit()?;
        self.uploads.lock().push_back(PendingUpload { commands, serial, _source: source, destination });
        Ok(())
    }

    /// Waits for what has been sent to an allocation, which the second queue could otherwise overtake.
    pub fn await_uploads(&self, at: &Allocation) -> Result<()> {
        let is_for_it = |upload: &&PendingUpload| std::ptr::eq(&*upload.destination, at);
        let last = self.uploads.lock().iter().rfind(is_for_it).map(|upload| upload.serial);
        Ok(last.map_or(Ok(()), |serial| self.vulkan.wait(serial))?)
    }

    /// Lets go of what has been sent and has arrived.
    pub fn release_uploads(&self) {
        let mut uploads = self.uploads.lock();
        while uploads.pop_front_if(|upload| !upload.commands.is_pending()).is_some() {}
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
    pub(crate) fn has_surplus(&self) -> bool {
        !self.uploads.lock().is_empty() || self.mappings.lock().iter().any(is_unused)
    }

    pub(crate) fn trim(&self) {
        self.release_uploads();
        self.mappings.lock().retain(|kept| !is_unused(kept));
    }
}
