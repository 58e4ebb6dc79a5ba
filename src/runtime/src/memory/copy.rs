//! Copies and fills that the device performs.

use scoria_platform::{Allocation, CopyRegion, DeviceKind, Placement};

use super::Span;
use super::rect::Runs;
use crate::exec::{DeviceWork, Recorder};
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
        recorder.commands_for(&accesses).copy(&from.allocation, &to.allocation, regions);
        Ok(())
    }
}

pub(crate) struct Fill {
    span: Span,
    source: Source,
}

enum Source {
    Word(u32),
    /// Vulkan fills only aligned words, so other patterns are copied. On a CPU that is faster anyway.
    Tile(Allocation),
}

impl Fill {
    /// Fills a span, not empty, whose length is a multiple of the pattern's.
    pub fn new(span: Span, pattern: &[u8]) -> Result<Self> {
        let vulkan = span.allocation.device();
        let by_word = pattern.len() <= 4 && (span.address() | span.len).is_multiple_of(4);
        let source = if by_word && vulkan.adapter().identity.kind != DeviceKind::Cpu {
            Source::Word(u32::from_le_bytes(std::array::from_fn(|byte| pattern[byte % pattern.len()])))
        } else {
            let bytes = span.len.min(TILE_BYTES);
            let tile = vulkan.allocate(bytes, Device::BUFFER_ALIGNMENT, Placement::Host)?;
            tile.write(0, &pattern.repeat(bytes as usize / pattern.len()));
            Source::Tile(tile)
        };
        Ok(Self { span, source })
    }
}

impl DeviceWork for Fill {
    fn record(&mut self, recorder: &mut Recorder) -> Result<()> {
        let Span { allocation, offset, len, .. } = &self.span;
        let commands = recorder.commands_for(&[self.span.access(true)]);
        match &self.source {
            Source::Word(word) => commands.fill(allocation, *offset, *len, *word),
            Source::Tile(tile) => {
                let region = |done| CopyRegion { from: 0, to: offset + done, len: tile.size().min(len - done) };
                commands.copy(tile, allocation, (0..*len).step_by(tile.size() as usize).map(region));
            }
        }
        Ok(())
    }
}
