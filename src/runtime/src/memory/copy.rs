//! Copies and fills that the device performs.

use scoria_platform::{Allocation, CopyRegion, Placement};

use super::Span;
use super::rect::Runs;
use crate::exec::{DeviceWork, Recorder};
use crate::trace::Subject;
use crate::{Device, Result};

/// The most bytes of repeated pattern that a fill copies from.
const TILE_BYTES: u64 = 64 << 10;

pub(crate) struct DeviceCopy {
    pub from: Span,
    pub to: Span,
    pub runs: Runs,
}

impl DeviceWork for DeviceCopy {
    fn record(&mut self, recorder: &mut Recorder) -> Result<()> {
        let Self { from, to, runs } = self;
        let accesses = [from.access_to(runs.source(), false), to.access_to(runs.destination(), true)];
        let regions = runs.iter().map(|run| CopyRegion { from: from.offset + run.from, to: to.offset + run.to, ..run });
        recorder.commands_for(accesses).copy(&from.allocation, &to.allocation, regions);
        Ok(())
    }

    fn subject(&self) -> Subject<'_> {
        Subject::Bytes(self.runs.bytes())
    }
}

pub(crate) struct Fill {
    span: Span,
    /// Only their destination counts.
    runs: Runs,
    source: Source,
}

enum Source {
    Word(u32),
    /// Vulkan fills only aligned words, so other patterns are copied.
    Tile(Allocation),
}

impl Fill {
    /// Fills the destination of `runs` within a span. There is a run, and each is a whole number of patterns.
    pub fn new(span: Span, runs: Runs, pattern: &[u8]) -> Result<Self> {
        let (vulkan, unit) = (span.allocation.device(), pattern.len() as u64);
        let first = runs.iter().next().expect("the fill is not empty");
        let is_words = first.len == runs.bytes() && ((span.address() + first.to) | first.len).is_multiple_of(4);
        let source = if is_words && 4u64.is_multiple_of(unit) && !vulkan.description().tuning.fill_by_copy {
            Source::Word(u32::from_le_bytes(std::array::from_fn(|byte| pattern[byte % pattern.len()])))
        } else {
            let repeats = first.len.min(TILE_BYTES) / unit;
            let tile = vulkan.allocate(repeats * unit, Device::BUFFER_ALIGNMENT, Placement::Host)?;
            tile.write(0, &pattern.repeat(repeats as usize));
            Source::Tile(tile)
        };
        Ok(Self { span, runs, source })
    }
}

impl DeviceWork for Fill {
    fn record(&mut self, recorder: &mut Recorder) -> Result<()> {
        let Self { span, runs, source } = &*self;
        let commands = recorder.commands_for([span.access_to(runs.destination(), true)]);
        match source {
            Source::Word(word) => {
                commands.fill(&span.allocation, span.offset + runs.destination().start, runs.bytes(), *word);
            }
            Source::Tile(tile) => {
                let tiles = |CopyRegion { to, len, .. }| {
                    let region = move |done| CopyRegion {
                        from: 0,
                        to: span.offset + to + done,
                        len: tile.size().min(len - done),
                    };
                    (0..len).step_by(tile.size() as usize).map(region)
                };
                commands.copy(tile, &span.allocation, runs.iter().flat_map(tiles));
            }
        }
        Ok(())
    }

    fn subject(&self) -> Subject<'_> {
        Subject::Bytes(self.runs.bytes())
    }
}
