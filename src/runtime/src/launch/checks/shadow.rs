//! The shadow memory in which a launch remembers its accesses to global memory.

use std::ops::Range;
use std::sync::Once;

use scoria_compiler::abi::check::{CELL_BYTES, CheckInput, Extent, TAG_SHIFTS, local_id_bits};
use scoria_platform::{Allocation, Placement};
use scoria_scheduler::{BufferAccess, Encoder};

use crate::device::Device;
use crate::error::Result;
use crate::launch::Launch;
use crate::log;

/// The most that one launch takes. Beyond it, only the start of each large buffer is watched.
const MAX_BYTES: u64 = 512 << 20;

pub(super) struct Shadow {
    _cells: Allocation,
    pub granule: u64,
    pub bytes_per_extent: u64,
    pub tag_shift: u32,
}

impl Launch {
    /// Gives cleared cells to those of `extents` that the shaders watch.
    pub(super) fn allocate_shadow(&self, encoder: &mut Encoder, extents: &mut [Extent]) -> Result<Option<Shadow>> {
        let granule = self.variant(0)?.abi.instrumentation.granule;
        let follows_pointers = self.takes_check(CheckInput::Extents);
        let is_watched = |(index, extent): &(u16, &mut Extent)| {
            extent.start != 0 && (follows_pointers || self.takes_check(CheckInput::Shadow(*index)))
        };
        let mut watched: Vec<_> = (0..=u16::MAX).zip(extents).filter(is_watched).map(|(_, extent)| extent).collect();
        if granule == 0 || watched.is_empty() {
            return Ok(None);
        }
        let kernel = &self.entry().signature().name;
        let Some(tag_shift) = self.tag_shift() else {
            log::say(format_args!("kernel `{kernel}` has too many work-items for races on global memory to be found"));
            return Ok(None);
        };

        watched.sort_by_key(|extent| extent.start);
        let room = MAX_BYTES.min(self.entry().device().limits().allocation_bytes) / CELL_BYTES;
        let largest = watched.iter().map(|extent| extent.size).fold(granule, u64::max);
        let mut bytes_per_extent = largest;
        let (firsts, cells) = loop {
            let granules = |extent: &&mut Extent| {
                let first = extent.start / granule;
                first..first + extent.size.min(bytes_per_extent).div_ceil(granule)
            };
            match lay_out(watched.iter().map(granules)) {
                (_, cells) if cells > room => bytes_per_extent /= 2,
                layout => break layout,
            }
        };
        if bytes_per_extent < largest {
            static SAID: Once = Once::new();
            SAID.call_once(|| {
                let bytes = bytes_per_extent;
                log::say(format_args!("kernel `{kernel}`: races are sought in the first {bytes} bytes of each buffer"));
            });
        }

        let bytes = cells.max(1) * CELL_BYTES;
        let allocation = self.order_word().device().allocate(bytes, Device::BUFFER_ALIGNMENT, Placement::Device)?;
        let commands = encoder.commands_for([BufferAccess::whole(&allocation, true)]);
        commands.fill(&allocation, 0, bytes, 0);
        commands.barrier();
        for (extent, first) in watched.into_iter().zip(firsts) {
            extent.shadow = allocation.address() + first * CELL_BYTES;
        }
        Ok(Some(Shadow { _cells: allocation, granule, bytes_per_extent, tag_shift }))
    }

    /// The bits that the numbers of work-items leave in a tag, if they are enough.
    fn tag_shift(&self) -> Option<u32> {
        let size = self.parts[0].0.enqueued_size;
        let groups: u64 =
            self.range.global.iter().zip(size).map(|(global, size)| global.div_ceil(size.into())).product();
        let shift = u32::BITS.checked_sub(groups.checked_next_power_of_two()?.ilog2() + local_id_bits(size))?;
        (shift >= *TAG_SHIFTS.start()).then_some(shift.min(*TAG_SHIFTS.end()))
    }
}

/// Packs ranges that are sorted by their starts, so that they overlap just where they did. Gives the new starts and the
/// end.
fn lay_out(ranges: impl Iterator<Item = Range<u64>>) -> (Vec<u64>, u64) {
    let mut skipped = 0;
    let mut end = 0;
    let place = |range: Range<u64>| {
        skipped += range.start.saturating_sub(end);
        end = end.max(range.end);
        range.start - skipped
    };
    (ranges.map(place).collect(), end - skipped)
}

#[cfg(test)]
mod tests {
    #[test]
    fn ranges_that_overlap_share_their_cells() {
        assert_eq!(super::lay_out([100..110, 104..106, 108..112, 500..503].into_iter()), (vec![0, 4, 8, 12], 15));
    }
}
