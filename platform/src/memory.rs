//! Device memory: large blocks, each one Vulkan buffer, carved into allocations.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::{Arc, OnceLock};

use ash::vk;
use parking_lot::Mutex;
use vulkano::VulkanObject;
use vulkano::buffer::{Buffer, BufferCreateInfo, BufferUsage, RawBuffer};
use vulkano::device::physical::PhysicalDevice;
use vulkano::memory::{
    DeviceMemory, ExternalMemoryHandleTypes, MemoryAllocateFlags, MemoryAllocateInfo, MemoryMapInfo,
    MemoryPropertyFlags as Flags, ResourceMemory,
};

use crate::gaps::Gaps;
use crate::{Device, Error, Result, View};

const BLOCK_BYTES: u64 = 32 << 20;
/// Larger allocations get a block to themselves, which goes back to the driver with them.
const SHARED_LIMIT: u64 = BLOCK_BYTES / 4;
/// Shared blocks are handed out in multiples of this, so that the usual alignments leave no gaps.
const GRANULE: u64 = 128;
/// The room that the largest allocation leaves for its margins and for aligning its address.
pub(crate) const ALIGNMENT_RESERVE: u64 = 1 << 20;

const MAPPABLE: Flags = Flags::HOST_VISIBLE.union(Flags::HOST_COHERENT);
const CACHED: Flags = MAPPABLE.union(Flags::HOST_CACHED);
const UNIFIED: Flags = CACHED.union(Flags::DEVICE_LOCAL);

/// Whose accesses an allocation favours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// Fast for the device. It is mapped only on devices with unified memory.
    Device,
    /// Always mapped, and coherent.
    Host,
}

pub(crate) fn has_unified_type(physical: &PhysicalDevice) -> bool {
    physical.memory_properties().memory_types.iter().any(|kind| kind.property_flags.contains(UNIFIED))
}

/// The shared blocks of a device, by placement.
#[derive(Default)]
pub(crate) struct Heaps([Mutex<Heap>; 2]);

/// Blocks laid out on one line, far enough apart that no gap joins two.
#[derive(Default)]
struct Heap {
    /// Each by the place of its first byte.
    blocks: BTreeMap<u64, Arc<Block>>,
    gaps: Gaps,
}

struct Block {
    buffer: Buffer,
    address: u64,
    mapping: Option<NonNull<u8>>,
    /// The buffer's memory, unless the buffer owns that. It must go after the buffer.
    import: Option<Import>,
}

/// Imported host memory. Vulkano cannot own it: it would count the free but not the allocation, and then refuse others.
struct Import {
    device: Arc<vulkano::device::Device>,
    handle: vk::DeviceMemory,
    /// Another device's allocation, if the memory is that one's.
    _lender: Option<Arc<Allocation>>,
}

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: whoever submits work keeps its allocations until it has finished.
        unsafe { (self.device.fns().v1_0.free_memory)(self.device.handle(), self.handle, ptr::null()) }
    }
}

// SAFETY: the mapping belongs to the buffer's memory, which any thread may use.
unsafe impl Send for Block {}
// SAFETY: as above.
unsafe impl Sync for Block {}

/// A run of memory with a device address.
pub struct Allocation {
    /// The narrow one and the wide one. They must go before the block.
    views: [OnceLock<View>; 2],
    device: Arc<Device>,
    block: Arc<Block>,
    offset: u64,
    size: u64,
    share: Option<Share>,
}

/// A heap, and a part of its line.
type Share = (Placement, Range<u64>);

impl Device {
    /// The unused bytes at each end of a block that is not imported, where tuning has shaders read them.
    pub const MARGIN: u64 = 4096;

    fn margin(&self) -> u64 {
        if self.description().tuning.needs_margins() { Self::MARGIN } else { 0 }
    }

    /// The bytes of a shared block that can be handed out.
    fn usable_bytes(&self) -> u64 {
        BLOCK_BYTES - 2 * self.margin() - GRANULE
    }

    /// Allocates `size` bytes, not zero, at a device address that is a multiple of `alignment`, a power of two.
    ///
    /// Shaders may touch all of each aligned 32-bit word that holds one of the bytes.
    pub fn allocate(self: &Arc<Self>, size: u64, alignment: u64, placement: Placement) -> Result<Allocation> {
        let (words, alignment) = (size.checked_next_multiple_of(4).ok_or(Error::DeviceMemory)?, alignment.max(4));
        let padded = words.saturating_add(alignment + 2 * self.margin());
        if padded > self.description().limits.allocation_bytes + ALIGNMENT_RESERVE {
            return Err(Error::DeviceMemory);
        }
        let allocation = |block, offset, share| Allocation::new(self, block, offset, size, share);
        if padded > SHARED_LIMIT {
            let block = self.block(padded, placement)?;
            let offset = (block.address + self.margin()).next_multiple_of(alignment) - block.address;
            return Ok(allocation(Arc::new(block), offset, None));
        }
        let length = words.next_multiple_of(GRANULE) + alignment.saturating_sub(GRANULE);
        let Heap { blocks, gaps } = &mut *self.heaps.0[placement as usize].lock();
        let share = match gaps.take(length) {
            Some(share) => share,
            None => {
                let block = self.block(BLOCK_BYTES, placement)?;
                let origin = blocks.last_key_value().map_or(0, |(last, _)| last + BLOCK_BYTES);
                let start = origin + (block.address + self.margin()).next_multiple_of(GRANULE) - block.address;
                blocks.insert(origin, Arc::new(block));
                gaps.give(start..start + self.usable_bytes());
                gaps.take(length).ok_or(Error::DeviceMemory)?
            }
        };
        let block = blocks[&(share.start - share.start % BLOCK_BYTES)].clone();
        let offset = (block.address + share.start % BLOCK_BYTES).next_multiple_of(alignment) - block.address;
        Ok(allocation(block, offset, Some((placement, share))))
    }

    /// Lets the device use `size` bytes of host memory in place, if it can. The device's address has the same
    /// alignment as the host's, up to 128 bytes.
    ///
    /// # Safety
    ///
    /// The memory must stay valid for as long as the allocation lives.
    pub unsafe fn import(self: &Arc<Self>, start: NonNull<u8>, size: u64) -> Option<Allocation> {
        const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT;
        let granule = self.adapter.physical.properties().min_imported_host_pointer_alignment?;
        // The range grows to whole granules, which is harmless only while that stays within the same pages.
        let offset = start.addr().get() as u64 % granule;
        let bytes = (offset + size).next_multiple_of(granule);
        let whole = granule <= 4096 || bytes == size;
        if !self.description().has.host_import || !whole {
            return None;
        }
        let base = start.as_ptr().wrapping_sub(offset as usize).cast::<c_void>();
        let (fns, device) = (self.raw.fns(), self.raw.handle());

        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        let get_properties = fns.ext_external_memory_host.get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and `base` is aligned host memory.
        unsafe { get_properties(device, HANDLE, base, &mut properties) }.result().ok()?;
        let buffer = self.raw_buffer(bytes, ExternalMemoryHandleTypes::HOST_ALLOCATION).ok()?;
        let requirements = buffer.memory_requirements();
        let memory_type = self.memory_type(requirements.memory_type_bits & properties.memory_type_bits, &[MAPPABLE])?;
        if requirements.layout.size() > bytes {
            return None;
        }

        let mut import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HANDLE).host_pointer(base);
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(bytes).memory_type_index(memory_type);
        let info = info.push_next(&mut import).push_next(&mut flags);
        let mut handle = vk::DeviceMemory::null();
        // SAFETY: the range is whole granules of memory that the caller keeps valid, of a type that can hold it.
        unsafe { (fns.v1_0.allocate_memory)(device, &info, ptr::null(), &mut handle) }.result().ok()?;
        let import = Import { device: self.raw.clone(), handle, _lender: None };
        // SAFETY: the memory meets the buffer's requirements, and the block keeps it for as long as the buffer.
        let buffer = unsafe {
            (fns.v1_0.bind_buffer_memory)(device, buffer.handle(), handle, 0).result().ok()?;
            buffer.assume_bound()
        };
        let block = Block::new(buffer, NonNull::new(base.cast()), Some(import)).ok()?;
        let aligned = block.address.is_multiple_of(GRANULE) && base.addr().is_multiple_of(GRANULE as usize);
        aligned.then(|| Allocation::new(self, Arc::new(block), offset, size, None))
    }

    /// Whether shaders find mapped memory at the same address as the host does.
    pub fn shares_addresses(&self) -> Result<bool> {
        let block = self.block(4096, Placement::Host)?;
        Ok(block.mapping.is_some_and(|start| start.addr().get() as u64 == block.address))
    }

    fn block(&self, size: u64, placement: Placement) -> Result<Block> {
        let (preferences, mapped): (&[Flags], _) = match placement {
            _ if self.description().has.unified_memory => (&[UNIFIED, CACHED, MAPPABLE], true),
            Placement::Device => (&[Flags::DEVICE_LOCAL, Flags::empty()], false),
            Placement::Host => (&[CACHED, MAPPABLE], true),
        };
        let buffer = self.raw_buffer(size, ExternalMemoryHandleTypes::empty())?;
        let requirements = buffer.memory_requirements();
        let memory_type = self.memory_type(requirements.memory_type_bits, preferences).ok_or(Error::DeviceMemory)?;
        let bytes = requirements.layout.size();
        let flags = MemoryAllocateFlags::DEVICE_ADDRESS;
        let info =
            MemoryAllocateInfo { allocation_size: bytes, memory_type_index: memory_type, flags, ..Default::default() };
        let mut memory = DeviceMemory::allocate(self.raw.clone(), info)?;
        if mapped {
            memory.map(MemoryMapInfo { size: bytes, ..Default::default() })?;
        }
        let mapping = memory.mapping_state().map(|state| state.ptr().cast());
        let buffer = buffer.bind_memory(ResourceMemory::new_dedicated(memory)).map_err(|(error, ..)| error)?;
        Block::new(buffer, mapping, None)
    }

    fn raw_buffer(&self, size: u64, external_memory_handle_types: ExternalMemoryHandleTypes) -> Result<RawBuffer> {
        let usage = BufferUsage::STORAGE_BUFFER
            | BufferUsage::SHADER_DEVICE_ADDRESS
            | BufferUsage::TRANSFER_SRC
            | BufferUsage::TRANSFER_DST;
        let usage =
            if self.description().tuning.fetch_texels { usage | BufferUsage::UNIFORM_TEXEL_BUFFER } else { usage };
        let info = BufferCreateInfo { size, usage, external_memory_handle_types, ..Default::default() };
        Ok(RawBuffer::new(self.raw.clone(), info)?)
    }

    /// The first allowed type with the earliest of `preferences`. Vulkan lists plainer and faster types first.
    fn memory_type(&self, allowed: u32, preferences: &[Flags]) -> Option<u32> {
        let types = &self.adapter.physical.memory_properties().memory_types;
        let suits =
            |index: u32, flags| allowed >> index & 1 == 1 && types[index as usize].property_flags.contains(flags);
        preferences.iter().find_map(|&flags| (0..types.len() as u32).find(|&index| suits(index, flags)))
    }
}

impl Block {
    fn new(buffer: Buffer, mapping: Option<NonNull<u8>>, import: Option<Import>) -> Result<Self> {
        let address = buffer.device_address().map_err(|error| Error::Other(error.to_string()))?.get();
        // Lavapipe 26.2 reports success where `mmap` failed, and hands out its error value as the address.
        address.checked_add(buffer.size()).ok_or(Error::DeviceMemory)?;
        Ok(Self { buffer, address, mapping, import })
    }
}

impl Allocation {
    fn new(device: &Arc<Device>, block: Arc<Block>, offset: u64, size: u64, share: Option<Share>) -> Self {
        Self { views: Default::default(), device: device.clone(), block, offset, size, share }
    }

    /// Its view with texels of four words, or of one. It must have margins and at most [`View::MAX_BYTES`].
    pub fn view(&self, is_wide: bool) -> Result<&View> {
        let view = &self.views[usize::from(is_wide)];
        view.get().map_or_else(|| View::new(self, is_wide).map(|new| view.get_or_init(|| new)), Ok)
    }

    /// The device that it belongs to.
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// The address at which shaders find it.
    pub fn address(&self) -> u64 {
        self.block.address + self.offset
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Whether shaders may read [`Device::MARGIN`] bytes before and after it.
    pub fn has_margins(&self) -> bool {
        self.block.import.is_none() && self.device.margin() > 0
    }

    /// The address at which the host finds it, if it is mapped.
    pub fn mapping(&self) -> Option<NonNull<u8>> {
        // SAFETY: the allocation lies within its block, all of which is mapped.
        self.block.mapping.map(|base| unsafe { base.add(self.offset as usize) })
    }

    /// Whether shaders find it at the same address as the host does.
    pub fn is_at_host_address(&self) -> bool {
        self.mapping().is_some_and(|start| start.addr().get() as u64 == self.address())
    }

    /// The same memory on another device, if it is mapped and that device can import it.
    pub fn alias_on(self: &Arc<Self>, device: &Arc<Device>) -> Option<Self> {
        // SAFETY: the alias keeps this allocation, and with it the mapping.
        let mut alias = unsafe { device.import(self.mapping()?, self.size) }?;
        Arc::get_mut(&mut alias.block)?.import.as_mut()?._lender = Some(self.clone());
        Some(alias)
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
        self.mapping().expect("the allocation is mapped").as_ptr().wrapping_add(offset as usize)
    }

    /// The Vulkan buffer and offset of a range. Panics if the range lies outside the allocation.
    pub(crate) fn locate(&self, offset: u64, len: u64) -> (vk::Buffer, u64) {
        assert!(offset <= self.size && len <= self.size - offset, "the range lies outside its allocation");
        (self.block.buffer.handle(), self.offset + offset)
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let Some((placement, share)) = self.share.take() else { return };
        let Heap { blocks, gaps } = &mut *self.device.heaps.0[placement as usize].lock();
        let (gap, whole) = (gaps.give(share), self.device.usable_bytes());
        // One empty block stays, so that a loop that allocates and frees does not reach the driver.
        if gap.end - gap.start == whole && gaps.count_of(whole) > 1 {
            gaps.remove(gap.start);
            blocks.remove(&(gap.start - gap.start % BLOCK_BYTES));
        }
    }
}
