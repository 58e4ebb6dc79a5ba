//! Memory that lasts as long as one batch, so that commands allocate none.

use std::sync::Arc;

use scoria_device::Class;
use scoria_platform::{Allocation, Device, Placement};

use crate::error::Result;

/// Enough for a full batch of launches with the largest arguments.
const KEPT_BYTES: u64 = 1 << 20;
const SMALL_CHUNK_BYTES: u64 = 64 << 10;
const LEASE_ALIGNMENT: u64 = 16;
/// The most that the transfers of one batch stage.
const MAX_STAGED_BYTES: u64 = 4 << 20;

/// A batch's memory.
pub struct Transient {
    vulkan: Arc<Device>,
    arguments: Arena,
    results: Arena,
    staging: Arena,
    staged_bytes: u64,
    /// The device's scratch buffer, on loan while a command is recorded.
    pub(crate) scratch: Option<Arc<Allocation>>,
    /// The scratch buffers that the batch uses, since the device may outgrow them meanwhile.
    used_scratch: Vec<Arc<Allocation>>,
}

/// Mapped bytes, 16-byte aligned, that are a command's own until its batch has completed and it has let go of them.
pub struct Lease {
    /// The allocation that they lie in.
    pub chunk: Arc<Allocation>,
    /// Where they start there.
    pub offset: u64,
}

struct Arena {
    placement: Placement,
    chunk_bytes: u64,
    chunks: Vec<Arc<Allocation>>,
    /// The chunk being handed out, and how much of it has been.
    current: usize,
    used: u64,
}

impl Transient {
    /// The most bytes that one transfer may [stage](Self::stage).
    pub const MAX_TRANSFER_BYTES: u64 = 1 << 20;

    pub(crate) fn new(vulkan: &Arc<Device>) -> Self {
        Self {
            vulkan: vulkan.clone(),
            arguments: Arena::new(Placement::for_uploads(&vulkan.description().has), SMALL_CHUNK_BYTES),
            results: Arena::new(Placement::Coherent, SMALL_CHUNK_BYTES),
            staging: Arena::new(Placement::Cached, Self::MAX_TRANSFER_BYTES),
            staged_bytes: 0,
            scratch: None,
            used_scratch: Vec::new(),
        }
    }

    /// Bytes that the host can write now for shaders to read.
    pub fn for_arguments(&mut self, bytes: u64) -> Result<Lease> {
        self.arguments.lease(&self.vulkan, bytes)
    }

    /// Bytes that shaders can write and the host then read.
    pub fn for_results(&mut self, bytes: u64) -> Result<Lease> {
        self.results.lease(&self.vulkan, bytes)
    }

    /// Memory for a transfer to pass through, which may be incoherent, unless the batch has staged enough.
    pub fn stage(&mut self, bytes: u64) -> Result<Option<Lease>> {
        self.staged_bytes += bytes;
        (self.staged_bytes <= MAX_STAGED_BYTES).then(|| self.staging.lease(&self.vulkan, bytes)).transpose()
    }

    /// At least `bytes` of device memory, which the device's commands take turns to use.
    pub fn scratch(&mut self, bytes: u64) -> Result<Arc<Allocation>> {
        let scratch = match &self.scratch {
            Some(scratch) if scratch.size() >= bytes => scratch,
            _ => {
                let size = bytes.next_power_of_two();
                // It holds `local` and `private` arrays, and on a CPU a wild index would reach the application's memory.
                let is_on_host = self.vulkan.description().class == Class::Cpu;
                let scratch = match is_on_host.then(|| self.vulkan.allocate_guarded(size)).flatten() {
                    Some(guarded) => guarded,
                    None => self.vulkan.allocate(size, crate::ALIGNMENT, Placement::Device)?,
                };
                self.scratch.insert(Arc::new(scratch))
            }
        };
        self.used_scratch.push(scratch.clone());
        Ok(scratch.clone())
    }

    pub(crate) fn reset(&mut self) {
        self.used_scratch.clear();
        self.staged_bytes = 0;
        [&mut self.arguments, &mut self.results, &mut self.staging].into_iter().for_each(Arena::reset);
    }
}

impl Arena {
    fn new(placement: Placement, chunk_bytes: u64) -> Self {
        Self { placement, chunk_bytes, chunks: Vec::new(), current: 0, used: 0 }
    }

    fn lease(&mut self, vulkan: &Arc<Device>, bytes: u64) -> Result<Lease> {
        while self.chunks.get(self.current).is_some_and(|chunk| self.used + bytes > chunk.size()) {
            self.current += 1;
            self.used = 0;
        }
        if self.current == self.chunks.len() {
            let chunk = vulkan.allocate(bytes.max(self.chunk_bytes), LEASE_ALIGNMENT, self.placement)?;
            self.chunks.push(Arc::new(chunk));
        }
        let lease = Lease { chunk: self.chunks[self.current].clone(), offset: self.used };
        let unit = if lease.chunk.is_incoherent() { vulkan.atom_bytes() } else { 1 };
        self.used += bytes.next_multiple_of(unit.max(LEASE_ALIGNMENT));
        Ok(lease)
    }

    /// Starts again. A chunk that is still leased, to a command that went on into later batches, stays that one's.
    fn reset(&mut self) {
        self.chunks.retain(|chunk| Arc::strong_count(chunk) == 1);
        self.chunks.truncate((KEPT_BYTES / self.chunk_bytes) as usize);
        self.current = 0;
        self.used = 0;
    }
}

impl Lease {
    /// The address at which shaders find them.
    pub fn address(&self) -> u64 {
        self.chunk.address() + self.offset
    }

    /// Copies `bytes` to `offset`.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        self.chunk.write(self.offset + offset, bytes);
    }

    /// Fills `bytes` from the start.
    pub fn read(&self, bytes: &mut [u8]) {
        self.chunk.read(self.offset, bytes);
    }
}
