//! Blocks: each is one Vulkan buffer with its memory, which is the device's or was imported; or a texture.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::ops::Range;
use std::os::fd::{AsRawFd, OwnedFd};
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Weak};

use ash::vk;
use parking_lot::RwLock;
use vulkano::VulkanObject;
use vulkano::buffer::{Buffer, BufferCreateFlags, BufferCreateInfo, BufferUsage, RawBuffer};
use vulkano::memory::{
    DeviceMemory, ExternalMemoryHandleTypes, MemoryAllocateFlags, MemoryAllocateInfo, MemoryMapInfo,
    MemoryPropertyFlags, ResourceMemory,
};
use vulkano::sync::Sharing;

use super::claims::Claim;
use super::guarded::GuardedPages;
use super::kinds::{self, HostAccess, Kind};
use super::reachable::Listing;
use super::{ALIGNMENT_RESERVE, Allocation, GRANULE, Placement, page_bytes};
use crate::texture::Texture;
use crate::{Device, Error, MemoryFile, Result};

pub(super) struct MemoryBlock {
    /// These two list it while the host can read it. They must go before its addresses can be used again.
    pub entry: Option<Entry>,
    pub listing: Option<Listing>,
    pub resource: Resource,
    pub address: u64,
    pub bytes: u64,
    pub memory: vk::DeviceMemory,
    pub memory_bytes: u64,
    pub access: HostAccess,
    pub mapping: Option<NonNull<u8>>,
    /// Its memory, unless a buffer owns that. These two must go after the buffer.
    #[expect(dead_code, reason = "it is only kept")]
    pub parts: Vec<DeviceMemory>,
    pub import: Option<Import>,
    /// What keeps its addresses its own. It must go after the buffer too.
    pub claim: Option<Claim>,
    /// Whether it is [`Placement::Shared`].
    pub is_shared: bool,
    pub is_local: bool,
    /// Whether it lies in another type of memory than its placement would rather have.
    pub is_fallback: bool,
}

/// A block's place in a directory.
pub(super) struct Entry {
    directory: Arc<Directory>,
    start: u64,
}

pub(super) enum Resource {
    Buffer(Buffer),
    Texture(Box<Texture>),
    /// It is only memory.
    None,
}

// SAFETY: the mapping belongs to the buffer's memory, which any thread may use.
unsafe impl Send for MemoryBlock {}
// SAFETY: as above.
unsafe impl Sync for MemoryBlock {}

/// Imported memory. Vulkano cannot own it: it would count the free but not the allocation, and then refuse others.
pub(super) struct Import {
    device: Arc<vulkano::device::Device>,
    handle: vk::DeviceMemory,
    /// Another device's allocation, if the memory is that one's.
    pub lender: Option<Arc<Allocation>>,
    /// The host's pages, if they were mapped for it alone.
    pub pages: Option<GuardedPages>,
    /// Whether its other users may be no Vulkan devices at all, as a camera or a video decoder is.
    pub is_foreign: bool,
}

/// The coherent blocks that a device has allocated, by their host address, each with its size.
#[derive(Default)]
pub(crate) struct Directory(RwLock<BTreeMap<u64, (u64, Weak<MemoryBlock>)>>);

impl Drop for Import {
    fn drop(&mut self) {
        // SAFETY: whoever submits work keeps its allocations until it has finished.
        unsafe { (self.device.fns().v1_0.free_memory)(self.device.handle(), self.handle, ptr::null()) }
    }
}

impl Drop for Entry {
    fn drop(&mut self) {
        self.directory.0.write().remove(&self.start);
    }
}

impl MemoryBlock {
    /// One that is not mapped.
    pub fn new(address: u64, bytes: u64, resource: Resource) -> Self {
        Self {
            entry: None,
            listing: None,
            resource,
            address,
            bytes,
            memory: vk::DeviceMemory::null(),
            memory_bytes: bytes,
            access: HostAccess::None,
            mapping: None,
            parts: Vec::new(),
            import: None,
            claim: None,
            is_shared: false,
            is_local: false,
            is_fallback: false,
        }
    }
}

impl Device {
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
        let whole = granule <= page_bytes() || bytes == size;
        if !self.description().has.host_import || !whole {
            return None;
        }
        let base = start.as_ptr().wrapping_sub(offset as usize).cast::<c_void>();
        let (fns, device) = (self.raw.fns(), self.raw.handle());

        let mut properties = vk::MemoryHostPointerPropertiesEXT::default();
        let get_properties = fns.ext_external_memory_host.get_memory_host_pointer_properties_ext;
        // SAFETY: the extension is enabled, and `base` is aligned host memory.
        unsafe { get_properties(device, HANDLE, base, &mut properties) }.result().ok()?;
        let buffer =
            self.raw_buffer(bytes, BufferCreateFlags::empty(), ExternalMemoryHandleTypes::HOST_ALLOCATION).ok()?;
        let requirements = buffer.memory_requirements();
        let offered = self.adapter.physical.memory_properties();
        let allowed = requirements.memory_type_bits & properties.memory_type_bits;
        let memory_type = kinds::first(offered, allowed, kinds::COHERENT, MemoryPropertyFlags::empty())?;
        if requirements.layout.size() > bytes {
            return None;
        }

        let mut import = vk::ImportMemoryHostPointerInfoEXT::default().handle_type(HANDLE).host_pointer(base);
        // SAFETY: the range is whole granules of memory that the caller keeps valid, of a type that can hold it.
        let import = unsafe { self.allocate_import(&mut import, bytes, memory_type) }.ok()?;
        let mut block = self.bind_import(buffer, import, bytes).ok()?;
        (block.access, block.mapping) = (HostAccess::Coherent, NonNull::new(base.cast()));
        block.listing = Some(self.reachable.add(base.addr() as u64..base.addr() as u64 + bytes));
        let aligned = block.address.is_multiple_of(GRANULE) && base.addr().is_multiple_of(GRANULE as usize);
        (aligned && self.suits_tag(block.address)).then(|| {
            self.common_address_bits.fetch_and(block.address, Relaxed);
            Allocation::new(self, Arc::new(block), offset, size, None)
        })
    }

    /// The memory of a file that another API has exported, whose allocation has `size` bytes.
    pub fn import_file(self: &Arc<Self>, kind: MemoryFile, file: OwnedFd, size: u64) -> Result<Allocation> {
        let handle = kind.in_vulkan().into();
        let buffer = self.raw_buffer(size, BufferCreateFlags::empty(), kind.in_vulkan().into())?;
        let requirements = buffer.memory_requirements();
        let mut properties = vk::MemoryFdPropertiesKHR::default();
        let allowed = match kind {
            MemoryFile::Opaque => u32::MAX,
            MemoryFile::DmaBuf => {
                let get_properties = self.raw.fns().khr_external_memory_fd.get_memory_fd_properties_khr;
                // SAFETY: the extension is enabled, and the descriptor is open.
                unsafe { get_properties(self.raw.handle(), handle, file.as_raw_fd(), &mut properties) }.result()?;
                properties.memory_type_bits
            }
        };
        // An opaque file does not tell its type, so that is taken to be the one that Vulkan programs choose.
        let offered = self.adapter.physical.memory_properties();
        let allowed = allowed & requirements.memory_type_bits;
        let first = |wanted| kinds::first(offered, allowed, wanted, MemoryPropertyFlags::empty());
        let memory_type = first(MemoryPropertyFlags::DEVICE_LOCAL).or_else(|| first(MemoryPropertyFlags::empty()));
        let memory_type = memory_type.ok_or_else(|| Error::Other("no type of memory suits the file".into()))?;

        let mut import = vk::ImportMemoryFdInfoKHR::default().handle_type(handle).fd(file.as_raw_fd());
        let bytes = requirements.layout.size();
        // SAFETY: the application answers for the file, whose descriptor is Vulkan's once this has succeeded.
        let mut import = unsafe { self.allocate_import(&mut import, bytes, memory_type) }?;
        import.is_foreign = kind == MemoryFile::DmaBuf && self.raw.enabled_extensions().ext_queue_family_foreign;
        std::mem::forget(file);
        let block = self.bind_import(buffer, import, bytes)?;
        if !self.suits_tag(block.address) {
            return Err(Error::Other("the memory lies beyond the reach of shared pointers".into()));
        }
        self.common_address_bits.fetch_and(block.address, Relaxed);
        Ok(Allocation::new(self, Arc::new(block), 0, size, None))
    }

    /// # Safety
    ///
    /// `source` must name so many bytes of memory of that type.
    unsafe fn allocate_import(
        &self,
        source: &mut impl vk::ExtendsMemoryAllocateInfo,
        bytes: u64,
        memory_type: u32,
    ) -> Result<Import> {
        let mut flags = vk::MemoryAllocateFlagsInfo::default().flags(vk::MemoryAllocateFlags::DEVICE_ADDRESS);
        let info = vk::MemoryAllocateInfo::default().allocation_size(bytes).memory_type_index(memory_type);
        let info = info.push_next(source).push_next(&mut flags);
        let mut handle = vk::DeviceMemory::null();
        // SAFETY: the caller vouches for it.
        unsafe { (self.raw.fns().v1_0.allocate_memory)(self.raw.handle(), &info, ptr::null(), &mut handle) }
            .result()?;
        Ok(Import { device: self.raw.clone(), handle, lender: None, pages: None, is_foreign: false })
    }

    /// An unmapped block of imported memory, which meets the buffer's requirements.
    fn bind_import(&self, buffer: RawBuffer, import: Import, memory_bytes: u64) -> Result<MemoryBlock> {
        // SAFETY: the memory is unbound and large enough, and the block keeps it for as long as the buffer.
        let buffer = unsafe {
            (self.raw.fns().v1_0.bind_buffer_memory)(self.raw.handle(), buffer.handle(), import.handle, 0).result()?;
            buffer.assume_bound()
        };
        let block = MemoryBlock::new(Self::address_of(&buffer)?, buffer.size(), Resource::Buffer(buffer));
        Ok(MemoryBlock { memory: import.handle, memory_bytes, import: Some(import), ..block })
    }

    /// The `size` bytes at a host address, if they lie in coherent memory that this device has allocated. The result
    /// keeps that memory, but does not keep it from being handed out again.
    pub fn allocation_at(self: &Arc<Self>, start: u64, size: u64) -> Option<Allocation> {
        let blocks = self.directory.0.read();
        let (base, (bytes, block)) = blocks.range(..=start).next_back()?;
        let offset = start - base;
        (offset.checked_add(size)? <= *bytes)
            .then(|| Some(Allocation::new(self, block.upgrade()?, offset, size, None)))?
    }

    /// Whether any of the host's `addresses` are memory that the device also uses.
    pub fn reaches(&self, addresses: Range<u64>) -> bool {
        self.reachable.overlaps(&addresses)
    }

    pub(super) fn block(&self, size: u64, placement: Placement) -> Result<Arc<MemoryBlock>> {
        let mut block =
            if placement.is_claimed() { self.claimed_block(size, placement) } else { self.new_block(size, placement) }?;
        let start = block.mapping.filter(|_| block.access != HostAccess::Writes).map(|at| at.addr().get() as u64);
        block.listing = start.map(|start| self.reachable.add(start..start + size));
        let listed_at = start.filter(|_| block.access == HostAccess::Coherent);
        block.entry = listed_at.map(|start| Entry { directory: self.directory.clone(), start });
        let block = Arc::new(block);
        self.directory.0.write().extend(listed_at.map(|start| (start, (size, Arc::downgrade(&block)))));
        Ok(block)
    }

    pub(super) fn new_block(&self, size: u64, placement: Placement) -> Result<MemoryBlock> {
        if size > self.description().limits.allocation_bytes + ALIGNMENT_RESERVE
            && placement.unclaimed() == Placement::Device
        {
            return self.sparse_block(size);
        }
        let buffer = self.raw_buffer(size, BufferCreateFlags::empty(), ExternalMemoryHandleTypes::empty())?;
        let requirements = buffer.memory_requirements();
        let memory_bytes = requirements.layout.size();
        let offered = self.adapter.physical.memory_properties();
        let kinds = placement.kinds(offered, &self.description().has, requirements.memory_type_bits);
        let mut attempts = (kinds.iter().filter(|kind| memory_bytes <= kind.heap_bytes))
            .map(|kind| self.memory(memory_bytes, *kind, placement).map(|memory| (memory, kind)));
        let (memory, kind) =
            attempts.find(|attempt| !matches!(attempt, Err(Error::DeviceMemory))).ok_or(Error::DeviceMemory)??;

        let handle = memory.handle();
        let mapping = memory.mapping_state().map(|state| state.ptr().cast::<u8>());
        let buffer = buffer.bind_memory(ResourceMemory::new_dedicated(memory)).map_err(|(error, ..)| error)?;
        let address = Self::address_of(&buffer)?;
        self.common_address_bits.fetch_and(address, Relaxed);
        Ok(MemoryBlock {
            memory: handle,
            memory_bytes,
            access: kind.access,
            mapping,
            is_shared: placement == Placement::Shared,
            is_local: kind.is_local,
            is_fallback: kind != &kinds[0],
            ..MemoryBlock::new(address, size, Resource::Buffer(buffer))
        })
    }

    /// A block for textures to be bound to.
    pub(super) fn texture_block(&self, bytes: u64, memory_type: u32) -> Result<MemoryBlock> {
        let memory = self.device_memory(bytes, memory_type)?;
        Ok(MemoryBlock { memory: memory.handle(), parts: vec![memory], ..MemoryBlock::new(0, bytes, Resource::None) })
    }

    pub(super) fn device_memory(&self, allocation_size: u64, memory_type_index: u32) -> Result<DeviceMemory> {
        let flags = MemoryAllocateFlags::DEVICE_ADDRESS;
        let info = || MemoryAllocateInfo { allocation_size, memory_type_index, flags, ..Default::default() };
        self.making_room(|| Ok(DeviceMemory::allocate(self.raw.clone(), info())?))
    }

    fn memory(&self, size: u64, kind: Kind, placement: Placement) -> Result<DeviceMemory> {
        let mut memory = self.device_memory(size, kind.index)?;
        // Where shared memory is to be mapped shows only once it is bound.
        let is_placed_later = placement == Placement::Shared && self.raw.enabled_features().memory_map_placed;
        if kind.access != HostAccess::None && !is_placed_later {
            memory.map(MemoryMapInfo { size, ..Default::default() })?;
        }
        Ok(memory)
    }

    pub(super) fn address_of(buffer: &Buffer) -> Result<u64> {
        let address = buffer.device_address().map_err(|error| Error::Other(error.to_string()))?.get();
        // Lavapipe 26.2 reports success where `mmap` failed, and hands out its error value as the address.
        address.checked_add(buffer.size()).map(|_| address).ok_or(Error::DeviceMemory)
    }

    pub(super) fn raw_buffer(
        &self,
        size: u64,
        flags: BufferCreateFlags,
        external_memory_handle_types: ExternalMemoryHandleTypes,
    ) -> Result<RawBuffer> {
        let usage = BufferUsage::STORAGE_BUFFER
            | BufferUsage::SHADER_DEVICE_ADDRESS
            | BufferUsage::TRANSFER_SRC
            | BufferUsage::TRANSFER_DST;
        let sharing = match self.raw.active_queue_family_indices() {
            [_] => Sharing::Exclusive,
            families => Sharing::Concurrent(families.into()),
        };
        let info = BufferCreateInfo { flags, size, usage, sharing, external_memory_handle_types, ..Default::default() };
        Ok(RawBuffer::new(self.raw.clone(), info)?)
    }
}

impl Allocation {
    /// One that stands for a texture's pixels, as so many bytes at addresses that no memory has.
    pub(crate) fn of_texture(device: &Arc<Device>, texture: Texture, size: u64) -> Self {
        // A GPU's addresses lie in the lowest or the highest 2⁵⁶ bytes. Wrapping round could at worst cost a barrier.
        const RANGE: u64 = 1 << 62;
        static HANDED_OUT: AtomicU64 = AtomicU64::new(0);
        let address = RANGE + HANDED_OUT.fetch_add(size.next_multiple_of(GRANULE), Relaxed) % RANGE;
        let block =
            MemoryBlock { is_local: true, ..MemoryBlock::new(address, size, Resource::Texture(texture.into())) };
        Self::new(device, Arc::new(block), 0, size, None)
    }
}
