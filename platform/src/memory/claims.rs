//! Addresses that the application may hold as pointers, so that nothing else in the process may have them.
//!
//! A Vulkan driver picks its addresses with no regard for the host's or for another device's. So a block's range is
//! reserved in the host's address space, where its memory can then be mapped, and a block that cannot be is passed
//! over.
//!
//! Some GPUs' addresses lie where a process has none: AMD's all start with `0xffff8`. Those leading bits are the
//! device's *tag*. The host maps shared memory at its address without them, and shaders that may meet it put them back.

use std::collections::BTreeMap;
use std::ffi::c_void;
use std::io;
use std::ops::Range;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::Relaxed;

use ash::vk;
use parking_lot::Mutex;
use vulkano::VulkanObject;

use super::block::MemoryBlock;
use super::{Placement, page_bytes};
use crate::{Device, Error, Result};

/// Each try steps over twice as much as the one before.
const MAX_TRIES: u32 = 12;

/// The bits that can be part of a tag. What is left is an address in the lower half of a 47-bit process.
const TAG_BITS: u64 = !0 << 46;

/// How a device's addresses relate to the host's, as one block shows.
#[derive(Clone, Copy)]
pub(crate) struct Addressing {
    /// Whether memory is mapped at its device address anyway, as on a CPU.
    is_identical: bool,
    /// Whether the driver itself holds the host's pages at its addresses, so that they cannot be reserved.
    is_backed: bool,
    tag: u64,
}

/// The end of each claim of any device, by its start.
static CLAIMS: Mutex<BTreeMap<u64, u64>> = Mutex::new(BTreeMap::new());

/// Pages of the host that hold nothing, unless shared memory has been mapped over them.
struct Reservation {
    start: u64,
    bytes: usize,
}

/// The host's pages may be larger than the device's, so a block may start or end within one.
fn whole_pages(range: Range<u64>) -> Range<u64> {
    range.start - range.start % page_bytes()..range.end.checked_next_multiple_of(page_bytes()).unwrap_or(range.end)
}

fn reserve(range: Range<u64>) -> io::Result<Reservation> {
    let range = whole_pages(range);
    let start = range.start;
    let bytes = (range.end - range.start) as usize;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_FIXED_NOREPLACE;
    // SAFETY: the last flag keeps it from replacing any mapping.
    let mapping = unsafe { libc::mmap(pointer(start), bytes, libc::PROT_NONE, flags, -1, 0) };
    if mapping == pointer(start) { Ok(Reservation { start, bytes }) } else { Err(io::Error::last_os_error()) }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        // SAFETY: the pages are its own, and the block that used them has gone.
        unsafe { libc::munmap(pointer(self.start), self.bytes) };
    }
}

pub(super) struct Claim {
    start: u64,
    /// There is none where the process has no addresses.
    reservation: Option<Reservation>,
}

fn is_claimed(claims: &BTreeMap<u64, u64>, range: &Range<u64>) -> bool {
    claims.range(..range.end).next_back().is_some_and(|(_, &end)| end > range.start)
}

impl Claim {
    /// Claims a range, unless another block has some of it, or the host has and `must_reserve`.
    fn new(range: Range<u64>, must_reserve: bool) -> Option<Self> {
        let range = whole_pages(range);
        let mut claims = CLAIMS.lock();
        if is_claimed(&claims, &range) {
            return None;
        }
        let reservation = match reserve(range.clone()) {
            Err(error) if must_reserve && error.kind() == io::ErrorKind::AlreadyExists => return None,
            other => other.ok(),
        };
        claims.insert(range.start, range.end);
        Some(Self { start: range.start, reservation })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        CLAIMS.lock().remove(&self.start);
    }
}

fn pointer(address: u64) -> *mut c_void {
    ptr::with_exposed_provenance_mut(address as usize)
}

impl Device {
    /// Whether memory can be had that the host and shaders find by one pointer.
    pub fn shares_addresses(&self) -> Result<bool> {
        match self.addressing()?.is_identical {
            false if let Err(error) = self.claimed_block(1 << 16, Placement::Shared) => {
                if matches!(error, Error::Other(_)) { Ok(false) } else { Err(error) }
            }
            _ => Ok(true),
        }
    }

    /// The bits that shaders must set in a pointer that may lead to [shared](Placement::Shared) memory.
    pub fn address_tag(&self) -> Result<u64> {
        let tag = self.addressing()?.tag;
        let is_harmless = self.common_address_bits.load(Relaxed) & tag == tag;
        is_harmless.then_some(tag).ok_or_else(|| Error::Other("the driver's addresses do not all start alike".into()))
    }

    /// Whether [`address_tag`](Self::address_tag) would still serve with memory at `address`.
    pub(super) fn suits_tag(&self, address: u64) -> bool {
        self.addressing.get().is_none_or(|known| address & known.tag == known.tag)
    }

    /// The plainest placement that gives all that `placement` promises.
    pub(super) fn simplest(&self, placement: Placement) -> Result<Placement> {
        Ok(match placement {
            Placement::Addressed if self.addressing()?.is_identical => Placement::Device,
            Placement::Shared if self.addressing()?.is_identical => Placement::Coherent,
            other => other,
        })
    }

    fn addressing(&self) -> Result<Addressing> {
        if let Some(&known) = self.addressing.get() {
            return Ok(known);
        }
        let block = self.new_block(1 << 16, Placement::Coherent)?;
        let is_identical = block.mapping.is_some_and(|at| at.as_ptr().cast() == pointer(block.address));
        let range = block.address..block.address + block.memory_bytes;
        let claims = CLAIMS.lock();
        let reserved = reserve(range.clone()).map(drop);
        let is_taken = reserved.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists);
        // Two GPUs of one driver start from the same address, so the pages may be reserved for the other.
        let is_anothers = is_taken && is_claimed(&claims, &range);
        drop(claims);
        let is_backed = is_taken && !is_anothers;
        let tag = if is_identical || is_anothers || reserved.is_ok() { 0 } else { block.address & TAG_BITS };
        Ok(*self.addressing.get_or_init(|| Addressing { is_identical, is_backed, tag }))
    }

    /// A block for [`Placement::Addressed`] or [`Placement::Shared`].
    pub(super) fn claimed_block(&self, size: u64, placement: Placement) -> Result<MemoryBlock> {
        let tag = if placement == Placement::Shared { self.address_tag()? } else { 0 };
        let must_reserve = placement == Placement::Shared || !self.addressing()?.is_backed;
        // While these live, the driver has to offer other addresses.
        let mut passed_over = Vec::new();
        for tried in 0..MAX_TRIES {
            let mut block = self.new_block(size, placement)?;
            let start = block.address & !tag;
            if (placement != Placement::Shared || start.is_multiple_of(page_bytes()))
                && let Some(mut claim) = Claim::new(start..start + block.memory_bytes, must_reserve)
            {
                if placement == Placement::Shared {
                    block.mapping = Some(self.map_over(&block, &mut claim)?);
                }
                block.claim = Some(claim);
                return Ok(block);
            }
            passed_over.push(block);
            passed_over.extend(self.new_block(size << tried, placement).ok());
        }
        Err(Error::Other("the addresses that the driver offers are in use on the host".into()))
    }

    /// Maps a block's memory in place of its reservation.
    fn map_over(&self, block: &MemoryBlock, claim: &mut Claim) -> Result<NonNull<u8>> {
        let impossible = || Error::Other("the host cannot map memory at the device's address".into());
        let Reservation { start, bytes } = *claim.reservation.as_ref().ok_or_else(impossible)?;
        let mapping = if let Some(elsewhere) = block.mapping {
            // A driver that cannot place a map may still have pages that can be mapped a second time.
            let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
            // SAFETY: with an old size of zero the first mapping stays, and the pages that it replaces are the claim's.
            unsafe { libc::mremap(elsewhere.as_ptr().cast(), 0, bytes, flags, pointer(start)) }
        } else {
            let alignment = self.adapter.physical.properties().min_placed_memory_map_alignment;
            alignment.filter(|alignment| start.is_multiple_of(alignment.as_devicesize())).ok_or_else(impossible)?;
            let mut place = vk::MemoryMapPlacedInfoEXT::default().placed_address(pointer(start));
            let info = vk::MemoryMapInfoKHR::default().flags(vk::MemoryMapFlags::PLACED_EXT).memory(block.memory);
            let info = info.size(vk::WHOLE_SIZE).push_next(&mut place);
            let mut mapping = ptr::null_mut();
            let map = self.raw.fns().khr_map_memory2.map_memory2_khr;
            // SAFETY: memory is left unmapped only where the feature is enabled, and the pages are the claim's.
            unsafe { map(self.raw.handle(), &info, &mut mapping) }.result()?;
            // Freeing the memory unmaps them.
            std::mem::forget(claim.reservation.take());
            mapping
        };
        NonNull::new(mapping.cast()).filter(|_| mapping == pointer(start)).ok_or_else(impossible)
    }
}

#[cfg(test)]
mod tests {
    use super::Claim;

    const PAGE: u64 = 1 << 16;

    #[test]
    fn the_hosts_own_memory_cannot_be_claimed() {
        let own = vec![0u8; 2 * PAGE as usize];
        let start = (own.as_ptr().addr() as u64).next_multiple_of(PAGE);
        assert!(Claim::new(start..start + PAGE, true).is_none());
        assert!(Claim::new(start + 256..start + 512, true).is_none(), "a part of a page");
    }

    #[test]
    fn pages_that_a_driver_holds_itself_still_have_one_claim_at_a_time() {
        let own = vec![0u8; 2 * PAGE as usize];
        let start = (own.as_ptr().addr() as u64).next_multiple_of(PAGE);
        let first = Claim::new(start..start + PAGE, false);
        assert!(first.is_some() && Claim::new(start..start + PAGE, false).is_none());
    }

    #[test]
    fn a_range_has_one_claim_at_a_time_whether_or_not_the_host_has_such_addresses() {
        for (start, is_reserved) in [(0x12_3400_0000, true), (0xffff_8001_0000_0000, false)] {
            let first = Claim::new(start..start + 2 * PAGE, true).unwrap();
            assert_eq!(first.reservation.is_some(), is_reserved);
            assert!(Claim::new(start + PAGE..start + 3 * PAGE, true).is_none());
            assert!(Claim::new(start + 2 * PAGE..start + 3 * PAGE, true).is_some());
            drop(first);
            assert!(Claim::new(start + PAGE..start + 3 * PAGE, true).is_some());
        }
    }
}
