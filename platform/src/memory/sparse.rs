//! Buffers that are larger than the largest allocation, and so are bound to several.

use ash::vk;
use vulkano::VulkanObject;
use vulkano::buffer::BufferCreateFlags;
use vulkano::memory::{DeviceMemory, ExternalMemoryHandleTypes, MemoryPropertyFlags};

use super::block::{MemoryBlock, Resource};
use super::kinds;
use crate::{Device, Error, Result};

impl Device {
    /// A block of the device's own memory, which the host cannot map.
    pub(super) fn sparse_block(&self, bytes: u64) -> Result<MemoryBlock> {
        let buffer = self.raw_buffer(bytes, BufferCreateFlags::SPARSE_BINDING, ExternalMemoryHandleTypes::empty())?;
        let needs = *buffer.memory_requirements();
        let offered = self.adapter.physical.memory_properties();
        let memory_type = kinds::first(
            offered,
            needs.memory_type_bits,
            MemoryPropertyFlags::DEVICE_LOCAL,
            MemoryPropertyFlags::empty(),
        );
        let memory_type = memory_type.ok_or(Error::DeviceMemory)?;
        // A power of two is a whole number of sparse pages.
        let part_bytes = 1 << self.description().limits.allocation_bytes.ilog2();
        let total = needs.layout.size();
        let starts = (0..total).step_by(part_bytes as usize);
        let allocate = |start: u64| self.device_memory(part_bytes.min(total - start), memory_type);
        let parts: Vec<DeviceMemory> = starts.clone().map(allocate).collect::<Result<_>>()?;
        let bind = |(start, part): (u64, &DeviceMemory)| {
            vk::SparseMemoryBind::default().resource_offset(start).size(part.allocation_size()).memory(part.handle())
        };
        let binds: Vec<_> = starts.zip(&parts).map(bind).collect();
        let queue = self.queue(false);
        queue.bind_sparse(vk::SparseBufferMemoryBindInfo::default().buffer(buffer.handle()).binds(&binds))?;
        // SAFETY: all of it has been bound, and the block keeps the memory for longer than the buffer.
        let buffer = unsafe { buffer.assume_bound() };
        let address = Self::address_of(&buffer)?;
        self.common_address_bits.fetch_and(address, std::sync::atomic::Ordering::Relaxed);
        Ok(MemoryBlock { parts, is_local: true, ..MemoryBlock::new(address, bytes, Resource::Buffer(buffer)) })
    }
}
