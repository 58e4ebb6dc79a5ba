//! Small pieces of host-visible memory that last as long as one batch, so that launches allocate none.

use std::sync::Arc;

use scoria_platform::{Allocation, Device, Placement};

use crate::Result;

const CHUNK_BYTES: u64 = 64 << 10;
/// Enough for a full batch of launches with the largest arguments.
const KEPT_CHUNKS: usize = 16;
const ALIGNMENT: u64 = 16;

#[derive(Default)]
pub(super) struct Arena {
    chunks: Vec<Arc<Allocation>>,
    /// The chunk being handed out, and how much of it has been.
    current: usize,
    used: u64,
}

/// Bytes that are a command's own until its batch has completed.
pub(crate) struct Lease {
    chunk: Arc<Allocation>,
    offset: u64,
}

impl Arena {
    pub fn lease(&mut self, vulkan: &Arc<Device>, bytes: u64) -> Result<Lease> {
        while self.chunks.get(self.current).is_some_and(|chunk| self.used + bytes > chunk.size()) {
            (self.current, self.used) = (self.current + 1, 0);
        }
        if self.current == self.chunks.len() {
            self.chunks.push(Arc::new(vulkan.allocate(bytes.max(CHUNK_BYTES), ALIGNMENT, Placement::Host)?));
        }
        let lease = Lease { chunk: self.chunks[self.current].clone(), offset: self.used };
        self.used += bytes.next_multiple_of(ALIGNMENT);
        Ok(lease)
    }

    /// Ends all leases.
    pub fn reset(&mut self) {
        self.chunks.truncate(KEPT_CHUNKS);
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
