//! Memory with nothing else near it, for a device that runs in the application's own address space.
//!
//! There, a shader's wild index into such memory would otherwise overwrite the application's data, or end its process.

use std::ffi::c_void;
use std::ptr::{self, NonNull};
use std::sync::Arc;

use super::Allocation;
use crate::Device;

/// The reach of a signed 32-bit index and a signed 32-bit constant, and as much again for what they are added to.
const GUARD_BYTES: usize = 8 << 30;

/// Pages between two guards. Those take memory only where they are touched.
pub(super) struct GuardedPages {
    start: usize,
    bytes: usize,
}

impl Device {
    /// At least `size` bytes with harmless memory far to either side, if the device and the address space allow it.
    pub fn allocate_guarded(self: &Arc<Self>, size: u64) -> Option<Allocation> {
        let bytes = usize::try_from(size).ok()?.checked_add(2 * GUARD_BYTES)?;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: it asks for new pages anywhere.
        let start = unsafe { libc::mmap(ptr::null_mut(), bytes, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        let pages = (start != libc::MAP_FAILED).then(|| GuardedPages { start: start.expose_provenance(), bytes })?;
        // SAFETY: the allocation keeps the pages, and its bytes lie within them.
        let mut allocation = unsafe { self.import(NonNull::new(start.byte_add(GUARD_BYTES).cast())?, size) }?;
        Arc::get_mut(&mut allocation.block)?.import.as_mut()?.pages = Some(pages);
        Some(allocation)
    }
}

impl Drop for GuardedPages {
    fn drop(&mut self) {
        // SAFETY: the pages are its own, and the Vulkan memory that they were lent to has been freed.
        unsafe { libc::munmap(ptr::with_exposed_provenance_mut::<c_void>(self.start), self.bytes) };
    }
}
