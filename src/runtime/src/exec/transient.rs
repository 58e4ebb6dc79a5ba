//! Small pieces of mapped memory that last as long as one batch, so that commands allocate none.

use std::sync::Arc;

use scoria_platform::{Allocation, Device, Placement};

use crate::Result;

/// Enough for a full batch of launches with the largest arguments.
const KEPT_BYTES: u64 = 1 << 20;
const ALIGNMENT: u64 = 16;

pub(super) struct Arena {
    placement: Placement,
    chunk_bytes: u64,
    chunks: Vec<Arc<Allocation>>,
    /// The chunk being handed out, and how much of it has been.
    current: usize,
    used: u64,
}

/// Bytes that are a command's own until its batch has completed and it has let go of them.
pub(crate) struct Lease {
    pub chunk: Arc<Allocation>,
    pub offset: u64,
}

impl Arena {
    pub fn new(placement: Placement, chunk_bytes: u64) -> Self {
        Self { placement, chunk_bytes, chunks: Vec::new(), current: 0, used: 0 }
    }

    pub fn lease(&mut self, vulkan: &Arc<Device>, bytes: u64) -> Result<Lease> {
        while self.chunks.get(self.current).is_some_and(|chunk| self.used + bytes > chunk.size()) {
            (self.current, self.used) = (self.current + 1, 0);
        }
        if self.current == self.chunks.len() {
            self.chunks.push(Arc::new(vulkan.allocate(bytes.max(self.chunk_bytes), ALIGNMENT, self.placement)?));
        }
        let lease = Lease { chunk: self.chunks[self.current].clone(), offset: self.used };
        let unit = if lease.chunk.is_incoherent() { vulkan.atom_bytes().max(ALIGNMENT) } else { ALIGNMENT };
        self.used += bytes.next_multiple_of(unit);
        Ok(lease)
    }

    /// Starts again. A chunk that is still leased, to a command that went on into later batches, stays that one's.
    pub fn reset(&mut self) {
        self.chunks.retain(|chunk| Arc::strong_count(chunk) == 1);
        self.chunks.truncate((KEPT_BYTES / self.chunk_bytes) as usize);
        (self.current, self.used) = (0, 0);
    }
}

impl Lease {
    pub fn address(&self) -> u64 {
        self.chunk.address() + self.offset
    }

    pub fn write(&self, offset: u64, bytes: &[u8]) {
        self.chunk.write(self.offset + offset, bytes);
    }

    pub fn read(&self, bytes: &mut [u8]) {
        self.chunk.read(self.offset, bytes);
    }
}
