//! Pointers to host memory that Rust does not own. This is the runtime's only unsafe code.

#![allow(unsafe_code)]

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::NonNull;
use std::slice;
use std::sync::Arc;

use parking_lot::Mutex;
use scoria_platform::{Allocation, Device};

use super::copy::chunks;
use super::parallel;

/// The smallest page of any CPU. Larger ones are multiples of it.
const PAGE_BYTES: u64 = 4096;
/// Enough that starting a thread costs little beside its part of a copy.
const BYTES_PER_THREAD: u64 = 8 << 20;
const MAX_THREADS: u64 = 4;

/// The address of the application's memory, or of mapped device memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct HostPtr(NonNull<u8>);

// SAFETY: OpenCL leaves it to the application to keep off memory that a command uses, whichever thread runs that.
unsafe impl Send for HostPtr {}
// SAFETY: as above.
unsafe impl Sync for HostPtr {}

impl HostPtr {
    /// Wraps a pointer unless it is null.
    ///
    /// # Safety
    ///
    /// The memory must be as OpenCL requires of the call that receives it: valid over the extent that the call
    /// describes, for as long as its command or memory object lasts.
    pub unsafe fn new(pointer: *mut u8) -> Option<Self> {
        NonNull::new(pointer).map(Self)
    }

    /// The raw address.
    pub fn as_ptr(self) -> *mut u8 {
        self.0.as_ptr()
    }

    /// The address as a number.
    pub fn address(self) -> u64 {
        self.0.addr().get() as u64
    }

    /// The start of a mapped allocation, which the caller keeps alive while it uses the pointer.
    pub(super) fn of(allocation: &Allocation) -> Option<Self> {
        allocation.mapping().map(Self)
    }

    /// The same, for a caller that only writes.
    pub(super) fn for_writes(allocation: &Allocation) -> Option<Self> {
        allocation.mapping_for_writes().map(Self)
    }

    /// The start of bytes that the caller only reads through the pointer, and only while it has the borrow.
    pub(super) fn to_bytes(bytes: &[u8]) -> Self {
        Self(NonNull::from(bytes).cast())
    }

    /// The start of bytes that the caller uses only while it has the borrow.
    pub(super) fn to_bytes_mut(bytes: &mut [u8]) -> Self {
        Self(NonNull::from(bytes).cast())
    }

    pub(super) fn at(self, offset: u64) -> Self {
        // SAFETY: offsets stay within the extent that the pointer came with.
        Self(unsafe { self.0.add(offset as usize) })
    }

    /// Copies `len` bytes. They may overlap, as when a buffer is read into its own host memory.
    pub(super) fn copy_to(self, to: Self, len: u64) {
        // SAFETY: lengths stay within the extents that the pointers came with.
        let copy = move |start: u64, len: u64| unsafe { self.at(start).0.copy_to(to.at(start).0, len as usize) };
        let threads = if self.address().abs_diff(to.address()) < len { 1 } else { len / BYTES_PER_THREAD };
        match threads {
            _ if self == to => {}
            0 | 1 => copy(0, len),
            _ => {
                let parts = Mutex::new(chunks(0..len, BYTES_PER_THREAD));
                let next = || parts.lock().next();
                parallel::run(threads.min(MAX_THREADS), || {
                    std::iter::from_fn(next).for_each(|part| copy(part.start, part.end - part.start))
                });
            }
        }
    }

    /// Copies `len` bytes, but writes to no page's worth that already has them, since it may be read-only.
    pub(super) fn update(self, to: Self, len: u64) {
        let mut start = 0;
        while start < len {
            let part = (PAGE_BYTES - to.at(start).address() % PAGE_BYTES).min(len - start);
            // SAFETY: as in `copy_to`, and nothing writes either side during the comparison.
            let [old, new] =
                [to, self].map(|side| unsafe { slice::from_raw_parts(side.at(start).as_ptr(), part as usize) });
            if old != new {
                self.at(start).copy_to(to.at(start), part);
            }
            start += part;
        }
    }

    /// Lets `device` use a buffer's `size` bytes in place, if it can.
    pub(super) fn import(self, device: &Arc<Device>, size: u64) -> Option<Allocation> {
        // SAFETY: the application's memory outlives the buffer, which outlives every use of the allocation.
        unsafe { device.import(self.0, size) }
    }
}

/// Plain memory, aligned to a page, that the application uses through a pointer.
pub(super) struct HostBlock {
    start: HostPtr,
    layout: Layout,
}

impl HostBlock {
    pub fn new(len: u64) -> Option<Self> {
        let layout = Layout::from_size_align(len.max(1).try_into().ok()?, PAGE_BYTES as usize).ok()?;
        // SAFETY: the size is not zero.
        Some(Self { start: HostPtr(NonNull::new(unsafe { alloc(layout) })?), layout })
    }

    /// The caller keeps the block while it uses this.
    pub fn start(&self) -> HostPtr {
        self.start
    }
}

impl Drop for HostBlock {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout.
        unsafe { dealloc(self.start.as_ptr(), self.layout) }
    }
}
