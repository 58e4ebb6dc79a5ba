//! Fills: by the transfer kernel, by Vulkan's fill of words, or by copies from a tile of the pattern.

use std::ops::Range;
use std::sync::Arc;

use scoria_compiler::transfer::MAX_UNIT;
use scoria_platform::{Allocation, CopyRegion};
use scoria_scheduler::{BufferAccess, Encoder, Result};

use super::dispatches::Source;
use super::method::dispatch;
use super::{DETOUR_BYTES, Divisible, Method, PATTERN_BYTES, Sliced, chunks};
use crate::device::Device;
use crate::memory::{Runs, Span};

/// So much of a repeated pattern travels in the command list, and the device doubles it to a tile.
const SEED_BYTES: usize = 4 << 10;
/// The tile for linear memory, which stays in a cache.
const TILE_BYTES: u64 = 256 << 10;

pub(crate) type Fill = Sliced<Filling>;

#[derive(Clone)]
pub(crate) struct Filling {
    span: Span,
    /// Only their destination counts.
    runs: Runs,
    pattern: [u8; PATTERN_BYTES],
    method: Method,
}

impl Fill {
    /// Fills the destination of `runs` within a span. There is a run, and each is a whole number of patterns, whose
    /// length is a power of two.
    pub fn new(device: &Arc<Device>, span: Span, runs: Runs, pattern: &[u8]) -> Self {
        let pattern = std::array::from_fn(|byte| pattern[byte % pattern.len()]);
        let mut fill = Filling { span, runs: runs.within_destination(), pattern, method: Method::default() };
        if !fill.span.allocation.is_texture() {
            let regions = if fill.word().is_some() { 1 } else { fill.runs.count().max(runs.bytes() / TILE_BYTES) };
            fill.method = Method::by_kernel(device, &fill.runs, fill.address_bits(), regions);
        }
        Self::of(fill)
    }
}

impl Filling {
    /// A number that is as aligned as the starts and the ends of the runs.
    fn address_bits(&self) -> u64 {
        self.runs.offset_bits([0, self.span.address()])[1] | self.runs.run_bytes()
    }

    /// The length of the shortest pattern that gives the same bytes.
    fn period(&self) -> u64 {
        let repeats_after = |&length: &usize| self.pattern[length..] == self.pattern[..PATTERN_BYTES - length];
        (0..PATTERN_BYTES.ilog2()).map(|power| 1 << power).find(repeats_after).unwrap_or(PATTERN_BYTES) as u64
    }

    /// The word that it repeats, if Vulkan's own fill will do. That takes only aligned words.
    fn word(&self) -> Option<u32> {
        let is_aligned = ((self.span.address() + self.runs.destination().start) | self.runs.bytes()).is_multiple_of(4);
        let allocation = &self.span.allocation;
        let is_wanted = !allocation.device().description().tuning.fill_by_copy && !allocation.is_texture();
        (is_aligned && is_wanted && self.runs.count() == 1 && self.period() <= 4)
            .then(|| u32::from_ne_bytes(self.start()))
    }

    fn start<const N: usize>(&self) -> [u8; N] {
        std::array::from_fn(|byte| self.pattern[byte])
    }

    /// Repeats the pattern over the first `bytes` of the scratch buffer, which are a power of two.
    fn tile(&self, encoder: &mut Encoder, bytes: u64) -> Result<Arc<Allocation>> {
        let tile = encoder.transient.scratch(bytes)?;
        let written = BufferAccess::whole(&tile, true);
        if self.period() <= 4 && !tile.device().description().tuning.fill_by_copy {
            encoder.commands_for([written]).fill(&tile, 0, bytes, u32::from_ne_bytes(self.start()));
            return Ok(tile);
        }
        let seed = [self.pattern; SEED_BYTES / PATTERN_BYTES];
        let mut len = bytes.min(SEED_BYTES as u64);
        encoder.commands_for([written.clone()]).update(&tile, 0, &seed.as_flattened()[..len as usize]);
        while len < bytes {
            encoder.commands_for([written.clone()]).copy(&tile, &tile, [CopyRegion { from: 0, to: len, len }]);
            len *= 2;
        }
        Ok(tile)
    }
}

impl Divisible for Filling {
    fn runs(&self) -> &Runs {
        &self.runs
    }

    fn method(&self) -> &Method {
        &self.method
    }

    fn touches_texture(&self) -> bool {
        self.span.allocation.is_texture()
    }

    fn record_bytes(&self, encoder: &mut Encoder, bytes: Range<u64>) -> Result<()> {
        let Self { span, runs, .. } = self;
        let written = span.access_to(runs.destination(), true);
        match (self.method.kernel(), self.word()) {
            (Some(kernel), _) if self.period() <= MAX_UNIT && self.address_bits().is_multiple_of(self.period()) => {
                let source = Source::Pattern(u128::from_le_bytes(self.start()));
                dispatch(encoder.commands_for([written]), kernel, source, span.side(), runs, bytes);
            }
            (Some(kernel), _) => {
                let tile = self.tile(encoder, PATTERN_BYTES as u64)?;
                let commands = encoder.commands_for([written, BufferAccess::whole(&tile, false)]);
                dispatch(commands, kernel, Source::Tile(tile.address()), span.side(), runs, bytes);
            }
            (None, Some(word)) => {
                let offset = span.offset + runs.destination().start + bytes.start;
                encoder.commands_for([written]).fill(&span.allocation, offset, bytes.end - bytes.start, word);
            }
            (None, None) => {
                // One region takes all of a texture's rows that the tile holds.
                let most = if span.allocation.is_texture() { DETOUR_BYTES } else { TILE_BYTES };
                let size = (bytes.end - bytes.start).next_power_of_two().clamp(PATTERN_BYTES as u64, most);
                let tile = self.tile(encoder, size)?;
                let regions = |chunk: Range<u64>| {
                    let start = chunk.start;
                    let place =
                        move |run: CopyRegion| CopyRegion { from: run.from - start, to: span.offset + run.to, ..run };
                    runs.with_packed_source().between(chunk).map(place)
                };
                let commands = encoder.commands_for([written, BufferAccess::whole(&tile, false)]);
                commands.copy(&tile, &span.allocation, chunks(bytes, size).flat_map(regions));
            }
        }
        Ok(())
    }
}
