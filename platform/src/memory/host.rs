//! The host's side of an allocation.

use std::ops::Range;
use std::ptr::{self, NonNull};

use ash::vk;
use vulkano::VulkanObject;

use super::Allocation;
use super::kinds::HostAccess;
use crate::Result;

impl Allocation {
    /// The address at which the host can read and write it, if it is mapped for that.
    pub fn mapping(&self) -> Option<NonNull<u8>> {
        self.mapping_for_writes().filter(|_| self.block.access != HostAccess::Writes)
    }

    /// The address at which the host can write it, if there is one.
    pub fn mapping_for_writes(&self) -> Option<NonNull<u8>> {
        // SAFETY: the allocation lies within its block, all of which is mapped.
        self.block.mapping.map(|base| unsafe { base.add(self.offset as usize) })
    }

    /// Whether shaders find it at the same address as the host does.
    pub fn is_at_host_address(&self) -> bool {
        self.mapping().is_some_and(|start| start.addr().get() as u64 == self.address())
    }

    /// Whether the host's accesses need a [flush](Self::flush) or an [invalidation](Self::invalidate).
    pub fn is_incoherent(&self) -> bool {
        self.block.access == HostAccess::Incoherent
    }

    /// Whether flushing `bytes` leaves all its others alone. Caches work in lines, and no two allocations share one.
    pub fn flushes_exactly(&self, bytes: Range<u64>) -> bool {
        let is_edge = |offset: u64| (self.offset + offset).is_multiple_of(self.device.atom_bytes());
        !self.is_incoherent() || (is_edge(bytes.start) && (is_edge(bytes.end) || bytes.end == self.size))
    }

    /// Lets the device see what the host has written to `bytes`.
    pub fn flush(&self, bytes: Range<u64>) -> Result<()> {
        self.synchronize(bytes, self.device.raw.fns().v1_0.flush_mapped_memory_ranges)
    }

    /// Lets the host see what the device has written to `bytes`. The host's own writes there may be lost.
    pub fn invalidate(&self, bytes: Range<u64>) -> Result<()> {
        self.synchronize(bytes, self.device.raw.fns().v1_0.invalidate_mapped_memory_ranges)
    }

    fn synchronize(&self, bytes: Range<u64>, call: vk::PFN_vkFlushMappedMemoryRanges) -> Result<()> {
        if !self.is_incoherent() || bytes.is_empty() {
            return Ok(());
        }
        let atom = self.device.atom_bytes();
        let len = bytes.end - bytes.start;
        let first = self.locate(bytes.start, len).1;
        let start = first - first % atom;
        let end = (first + len).next_multiple_of(atom).min(self.block.memory_bytes);
        let range = vk::MappedMemoryRange::default().memory(self.block.memory).offset(start).size(end - start);
        // SAFETY: the memory is mapped, and the range is whole atoms of it or reaches its end.
        Ok(unsafe { call(self.device.raw.handle(), 1, &range) }.result()?)
    }

    /// Copies `bytes` to `offset`. Panics unless that range is mapped.
    pub fn write(&self, offset: u64, bytes: &[u8]) {
        // SAFETY: the range is checked, and no Rust reference points into mapped memory.
        unsafe { ptr::copy_nonoverlapping(bytes.as_ptr(), self.mapped_range(offset, bytes.len()), bytes.len()) }
    }

    /// Fills `bytes` from `offset`. Panics unless that range is mapped.
    pub fn read(&self, offset: u64, bytes: &mut [u8]) {
        // SAFETY: as in `write`.
        unsafe { ptr::copy_nonoverlapping(self.mapped_range(offset, bytes.len()), bytes.as_mut_ptr(), bytes.len()) }
    }

    /// Sets every byte to zero. Panics unless the allocation is mapped.
    pub fn zero(&self) {
        // SAFETY: as in `write`.
        unsafe { self.mapped_range(0, 0).write_bytes(0, self.size as usize) }
    }

    fn mapped_range(&self, offset: u64, len: usize) -> *mut u8 {
        self.locate(offset, len as u64);
        self.mapping_for_writes().expect("the allocation is mapped").as_ptr().wrapping_add(offset as usize)
    }
}
