//! Device memory: large blocks, each one Vulkan buffer, carved into allocations.

mod block;
mod claims;
mod gaps;
mod guarded;
mod heap;
mod host;
pub(crate) mod kinds;
mod reachable;
mod sparse;

use std::sync::Arc;

use ash::vk;
use vulkano::VulkanObject;

pub(crate) use block::Directory;
use block::{MemoryBlock, Resource};
pub(crate) use claims::Addressing;
use heap::Share;
pub(crate) use heap::{Heaps, Pool, Reach};
pub use kinds::Placement;
pub(crate) use reachable::Reachable;

use crate::texture::Texture;
use crate::{Device, Error, Result};

/// Shared blocks are handed out in multiples of this, so that the usual alignments leave no gaps.
const GRANULE: u64 = 128;
/// The room that the largest allocation leaves for padding and for aligning its address.
pub(crate) const ALIGNMENT_RESERVE: u64 = 1 << 20;

/// The size of the host's pages, which on Arm may be 4, 16 or 64 KiB.
fn page_bytes() -> u64 {
    // SAFETY: it only reads a setting, which every system has.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as u64 }
}

/// A run of memory with a device address, or [a texture](Device::texture) that stands for one.
pub struct Allocation {
    device: Arc<Device>,
    block: Arc<MemoryBlock>,
    offset: u64,
    size: u64,
    share: Option<Share>,
}

impl Device {
    /// The unit in which incoherent memory is flushed and invalidated.
    pub fn atom_bytes(&self) -> u64 {
        self.adapter.physical.properties().non_coherent_atom_size.as_devicesize()
    }

    /// Allocates `size` bytes, not zero, at a device address that is a multiple of `alignment`, a power of two.
    ///
    /// Shaders may touch all of each aligned 32-bit word that holds one of the bytes.
    pub fn allocate(self: &Arc<Self>, size: u64, alignment: u64, placement: Placement) -> Result<Allocation> {
        self.allocate_within(size, alignment, placement, Reach::Driver)
    }

    /// The same, if that takes no call to the driver.
    pub fn allocate_kept(self: &Arc<Self>, size: u64, alignment: u64, placement: Placement) -> Option<Allocation> {
        self.allocate_within(size, alignment, placement, Reach::KeptMemory).ok()
    }

    fn allocate_within(
        self: &Arc<Self>,
        size: u64,
        alignment: u64,
        placement: Placement,
        reach: Reach,
    ) -> Result<Allocation> {
        let placement = self.simplest(placement)?.canonical(self.adapter.physical.memory_properties());
        // No two allocations share an atom, so that each can be flushed on its own.
        let unit = if placement.unclaimed() == Placement::Coherent { 4 } else { self.atom_bytes().max(4) };
        let room = size.checked_next_multiple_of(unit).ok_or(Error::DeviceMemory)?;
        self.carve(Pool::Buffers(placement), size, room, alignment.max(unit), reach)
    }
}

impl Allocation {
    fn new(device: &Arc<Device>, block: Arc<MemoryBlock>, offset: u64, size: u64, share: Option<Share>) -> Self {
        Self { device: device.clone(), block, offset, size, share }
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The address at which shaders find it.
    pub fn address(&self) -> u64 {
        self.block.address + self.offset
    }

    /// The address by which the application knows it. For [shared](Placement::Shared) memory that is the host's.
    pub fn pointer(&self) -> u64 {
        let shared = self.mapping().filter(|_| self.block.is_shared);
        shared.map_or(self.address(), |start| start.addr().get() as u64)
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether it lies in the device's own memory, and not across a bus.
    pub fn is_local(&self) -> bool {
        self.block.is_local
    }

    /// The Vulkan memory that it lies in, and its offset there.
    pub(crate) fn memory(&self) -> (vk::DeviceMemory, u64) {
        (self.block.memory, self.offset)
    }

    /// Whether it is memory that the device was lent, by the host or through a file.
    pub fn is_imported(&self) -> bool {
        self.block.import.is_some()
    }

    /// The queue family that stands for the other users of memory that came from a file.
    pub(crate) fn outside_family(&self) -> u32 {
        let is_foreign = self.block.import.as_ref().is_some_and(|import| import.is_foreign);
        if is_foreign { vk::QUEUE_FAMILY_FOREIGN_EXT } else { vk::QUEUE_FAMILY_EXTERNAL }
    }

    /// The same memory on another device, if it is mapped and that device can import it.
    pub fn alias_on(self: &Arc<Self>, device: &Arc<Device>) -> Option<Self> {
        // SAFETY: the alias keeps this allocation, and with it the mapping.
        let mut alias = unsafe { device.import(self.mapping()?, self.size) }?;
        Arc::get_mut(&mut alias.block)?.import.as_mut()?.lender = Some(self.clone());
        Some(alias)
    }

    /// Whether only copies and descriptors can reach it.
    pub fn is_texture(&self) -> bool {
        self.texture().is_some()
    }

    pub(crate) fn texture(&self) -> Option<&Texture> {
        if let Resource::Texture(texture) = &self.block.resource { Some(texture) } else { None }
    }

    /// Whether a copy can take bytes from here to there, given offsets that are as aligned as all of its runs are.
    /// Textures must be two, of one rank, and the bytes beside one must be aligned to its texels.
    pub fn can_copy_to(&self, other: &Self, [from, to]: [u64; 2]) -> bool {
        match (self.texture(), other.texture()) {
            (None, None) => true,
            (Some(own), Some(other)) => own.layout.rank == other.layout.rank && !std::ptr::eq(own, other),
            (Some(own), None) => (other.offset | to).is_multiple_of(own.layout.texel_bytes),
            (None, Some(other)) => (self.offset | from).is_multiple_of(other.layout.texel_bytes),
        }
    }

    /// The Vulkan buffer and offset of a range, though a texture has no buffer. Panics if the range lies outside.
    pub(crate) fn locate(&self, offset: u64, len: u64) -> (vk::Buffer, u64) {
        assert!(offset <= self.size && len <= self.size - offset, "the range lies outside its allocation");
        let buffer =
            if let Resource::Buffer(buffer) = &self.block.resource { buffer.handle() } else { vk::Buffer::null() };
        (buffer, self.offset + offset)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Some(share) = self.share.take() {
            self.device.give_back(share, &self.block);
        }
    }
}
