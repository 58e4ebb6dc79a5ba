//! Pages that can be seen at two addresses.

use std::ffi::c_void;
use std::ptr;

/// A mapping of whole pages, which go with the last mapping of them.
pub struct Pages {
    start: *mut c_void,
    bytes: usize,
}

// SAFETY: a mapping belongs to the process.
unsafe impl Send for Pages {}

impl Pages {
    pub fn new(bytes: usize) -> Option<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: it asks for new memory, anywhere.
        Self::checked(unsafe { libc::mmap(ptr::null_mut(), bytes, access, flags | libc::MAP_NORESERVE, -1, 0) }, bytes)
    }

    /// The same pages at another address.
    pub fn alias(&self) -> Option<Self> {
        // SAFETY: with an old size of zero, it maps shared pages again and leaves the first mapping alone.
        Self::checked(unsafe { libc::mremap(self.start, 0, self.bytes, libc::MREMAP_MAYMOVE) }, self.bytes)
    }

    fn checked(start: *mut c_void, bytes: usize) -> Option<Self> {
        (start != libc::MAP_FAILED).then(|| Self { start, bytes })
    }

    pub fn start(&self) -> *mut u8 {
        self.start.cast()
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is this object's own.
        unsafe { libc::munmap(self.start, self.bytes) };
    }
}
