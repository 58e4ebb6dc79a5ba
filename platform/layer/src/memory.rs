//! A GPU's kinds of memory, all made of lavapipe's one.
//!
//! The layer owns the pages and lavapipe imports them, so the host can be given something else to map: nothing, the
//! same pages at another address, or a copy that only a flush or an invalidate brings into step. As on a GPU, a device
//! address is then never where the host finds the memory.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ffi::c_void;
use std::{ptr, slice};

use ash::vk::{self, MemoryPropertyFlags as Flags};
use parking_lot::Mutex;

use crate::chain;
use crate::pages::Pages;
use crate::profile::{Layout, profile};

/// New memory holds this, up to [`POISONED_BYTES`], where lavapipe's would hold zeros that hide a missing write.
const POISON: u8 = 0xa5;
const POISONED_BYTES: usize = 1 << 20;

/// The local memory that a cramped device has left.
const CRAMPED_BYTES: usize = 48 << 20;

/// All but what the application imports or exports.
static MEMORIES: Mutex<BTreeMap<vk::DeviceMemory, Memory>> = Mutex::new(BTreeMap::new());

thread_local! {
    /// Whether the thread has made a sparse buffer that it has yet to bind. Lavapipe binds only its own memory to
    /// those.
    pub static IS_FOR_SPARSE_BUFFER: Cell<bool> = const { Cell::new(false) };
}

struct Memory {
    bytes: usize,
    is_local: bool,
    device: Pages,
    host: HostView,
}

enum HostView {
    Unmappable,
    Coherent(Pages),
    Stale(Pages),
}

/// The memory types.
pub fn kinds() -> Vec<Flags> {
    let local = Flags::DEVICE_LOCAL;
    let coherent = Flags::HOST_VISIBLE | Flags::HOST_COHERENT;
    match profile().memory {
        Layout::Discrete => vec![local, coherent, coherent | Flags::HOST_CACHED],
        Layout::Rebar | Layout::Apu => vec![local, local | coherent, coherent | Flags::HOST_CACHED],
        Layout::Integrated => vec![local, local | coherent, local | Flags::HOST_VISIBLE | Flags::HOST_CACHED],
        Layout::H100 => vec![Flags::empty(), local, coherent, coherent | Flags::HOST_CACHED, local | coherent],
    }
}

/// The bits of the memory types that `is_wanted` accepts.
fn kind_bits(is_wanted: impl Fn(Flags) -> bool) -> u32 {
    kinds().into_iter().enumerate().filter(|&(_, flags)| is_wanted(flags)).map(|(index, _)| 1 << index).sum()
}

fn has_room(bytes: usize, flags: Flags) -> bool {
    let taken = || MEMORIES.lock().values().filter(|memory| memory.is_local).map(|memory| memory.bytes).sum::<usize>();
    !(profile().is_cramped && flags.contains(Flags::DEVICE_LOCAL)) || taken() + bytes <= CRAMPED_BYTES
}

impl Memory {
    fn new(bytes: usize, flags: Flags) -> Option<Self> {
        let poisoned = || {
            // SAFETY: the pages are new, and at least this long.
            Pages::new(bytes).inspect(|pages| unsafe { pages.start().write_bytes(POISON, bytes.min(POISONED_BYTES)) })
        };
        let device = has_room(bytes, flags).then(poisoned)??;
        let host = match (flags.contains(Flags::HOST_VISIBLE), flags.contains(Flags::HOST_COHERENT)) {
            (false, _) => HostView::Unmappable,
            (true, true) => HostView::Coherent(device.alias()?),
            (true, false) => HostView::Stale(poisoned()?),
        };
        Some(Self { bytes, is_local: flags.contains(Flags::DEVICE_LOCAL), device, host })
    }
}

/// Defines the two functions that give a resource's needs, so that they allow `$kinds` of memory.
macro_rules! needs {
    ($kinds:expr, $first:ident($resource:ty) = $next:ident, $second:ident($info:ident) = $next2:ident) => {
        pub unsafe extern "system" fn $first(device: vk::Device, of: $resource, needs: *mut vk::MemoryRequirements) {
            // SAFETY: the arguments are valid for this call.
            unsafe { *needs = chain::device(device).next.$next(of).memory_type_bits($kinds) }
        }

        pub unsafe extern "system" fn $second(
            device: vk::Device,
            info: *const vk::$info<'_>,
            needs: *mut vk::MemoryRequirements2<'_>,
        ) {
            // SAFETY: the arguments are valid for this call.
            unsafe {
                chain::device(device).next.$next2(&*info, &mut *needs);
                (*needs).memory_requirements.memory_type_bits = $kinds;
            }
        }
    };
}

needs! {
    kind_bits(|_| true),
    buffer_needs(vk::Buffer) = get_buffer_memory_requirements,
    buffer_needs2(BufferMemoryRequirementsInfo2) = get_buffer_memory_requirements2
}
needs! {
    kind_bits(|flags| !flags.contains(Flags::HOST_VISIBLE)),
    image_needs(vk::Image) = get_image_memory_requirements,
    image_needs2(ImageMemoryRequirementsInfo2) = get_image_memory_requirements2
}

/// The application's own memory cannot be made stale, so only the coherent kinds take it.
pub unsafe extern "system" fn import_needs(
    _: vk::Device,
    _: vk::ExternalMemoryHandleTypeFlags,
    _: *const c_void,
    needs: *mut vk::MemoryHostPointerPropertiesEXT<'_>,
) -> vk::Result {
    let is_hosts = |flags: Flags| profile().is_integrated() || !flags.contains(Flags::DEVICE_LOCAL);
    // SAFETY: the caller gives room for the answer.
    unsafe { (*needs).memory_type_bits = kind_bits(|flags| flags.contains(Flags::HOST_COHERENT) && is_hosts(flags)) };
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::MemoryAllocateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    handle: *mut vk::DeviceMemory,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call, and imported pages live until `free`.
    unsafe {
        let next = chain::device(device).next.fp_v1_0().allocate_memory;
        let real = (*info).memory_type_index(0);
        if IS_FOR_SPARSE_BUFFER.get() {
            return next(device, &real, callbacks, handle);
        }
        for link in chain::links(real.p_next) {
            if let vk::StructureType::IMPORT_MEMORY_HOST_POINTER_INFO_EXT
            | vk::StructureType::IMPORT_MEMORY_FD_INFO_KHR
            | vk::StructureType::EXPORT_MEMORY_ALLOCATE_INFO = (*link).s_type
            {
                return next(device, &real, callbacks, handle);
            }
        }
        let flags = kinds()[(*info).memory_type_index as usize];
        let Some(memory) = Memory::new(real.allocation_size as usize, flags) else {
            return vk::Result::ERROR_OUT_OF_DEVICE_MEMORY;
        };
        let mut import = vk::ImportMemoryHostPointerInfoEXT::default()
            .handle_type(vk::ExternalMemoryHandleTypeFlags::HOST_ALLOCATION_EXT)
            .host_pointer(memory.device.start().cast());
        let result = next(device, &real.push_next(&mut import), callbacks, handle);
        if result == vk::Result::SUCCESS {
            MEMORIES.lock().insert(*handle, memory);
        }
        result
    }
}

pub unsafe extern "system" fn free(
    device: vk::Device,
    handle: vk::DeviceMemory,
    callbacks: *const vk::AllocationCallbacks<'_>,
) {
    let _pages = MEMORIES.lock().remove(&handle);
    // SAFETY: the arguments are valid for this call.
    unsafe { chain::device(device).next.free_memory(handle, callbacks.as_ref()) }
}

pub unsafe extern "system" fn map(
    device: vk::Device,
    handle: vk::DeviceMemory,
    offset: u64,
    size: u64,
    flags: vk::MemoryMapFlags,
    start: *mut *mut c_void,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe {
        match MEMORIES.lock().get(&handle).map(|memory| &memory.host) {
            None => (chain::device(device).next.fp_v1_0().map_memory)(device, handle, offset, size, flags, start),
            Some(HostView::Unmappable) => vk::Result::ERROR_MEMORY_MAP_FAILED,
            Some(HostView::Coherent(pages) | HostView::Stale(pages)) => {
                *start = pages.start().add(offset as usize).cast();
                vk::Result::SUCCESS
            }
        }
    }
}

pub unsafe extern "system" fn map2(
    device: vk::Device,
    info: *const vk::MemoryMapInfoKHR<'_>,
    start: *mut *mut c_void,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe { map(device, (*info).memory, (*info).offset, (*info).size, (*info).flags, start) }
}

pub unsafe extern "system" fn unmap(device: vk::Device, handle: vk::DeviceMemory) {
    if !MEMORIES.lock().contains_key(&handle) {
        // SAFETY: the arguments are valid for this call.
        unsafe { chain::device(device).next.unmap_memory(handle) }
    }
}

pub unsafe extern "system" fn unmap2(device: vk::Device, info: *const vk::MemoryUnmapInfoKHR<'_>) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe { unmap(device, (*info).memory) };
    vk::Result::SUCCESS
}

pub unsafe extern "system" fn flush(_: vk::Device, count: u32, ranges: *const vk::MappedMemoryRange<'_>) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe { copy_ranges(slice::from_raw_parts(ranges, count as usize), |host, device| (host, device)) }
}

pub unsafe extern "system" fn invalidate(
    _: vk::Device,
    count: u32,
    ranges: *const vk::MappedMemoryRange<'_>,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe { copy_ranges(slice::from_raw_parts(ranges, count as usize), |host, device| (device, host)) }
}

/// `direction` takes the host's and the device's copy, and gives the source and the destination.
unsafe fn copy_ranges(
    ranges: &[vk::MappedMemoryRange<'_>],
    direction: fn(*mut u8, *mut u8) -> (*mut u8, *mut u8),
) -> vk::Result {
    let memories = MEMORIES.lock();
    for range in ranges {
        if let Some(Memory { bytes, device, host: HostView::Stale(host), .. }) = memories.get(&range.memory) {
            let (from, to) = direction(host.start(), device.start());
            let offset = range.offset as usize;
            // SAFETY: a valid range starts within the memory, and its length is cut to the end.
            unsafe { ptr::copy(from.add(offset), to.add(offset), (range.size as usize).min(bytes - offset)) };
        }
    }
    vk::Result::SUCCESS
}
