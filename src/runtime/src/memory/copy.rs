//! Copies and fills that the device performs.

use std::ops::Range;
use std::sync::Arc;

use scoria_platform::{Allocation, CopyRegion};
use scoria_scheduler::{Access, DeviceWork, Encoder, Recorded, Result};

use super::Span;
use super::rect::Runs;

/// What a copy is taken to cost, as one over a slow bus does.
const NANOSECONDS_FOR_A_BYTE: f64 = 0.25;
const NANOSECONDS_FOR_A_RUN: f64 = 200.0;
/// The longest pattern, which every other divides.
const PATTERN_BYTES: usize = 128;
/// So much of a repeated pattern travels in the command list, and the device doubles it to at most a tile.
const SEED_BYTES: usize = 4 << 10;
const TILE_BYTES: u64 = 256 << 10;
/// The most of a copy that lies in scratch memory at once, on its way between two sides that do not suit each other.
const DETOUR_BYTES: u64 = 16 << 20;

/// In nanoseconds.
pub(super) fn time_of_a_byte(runs: &Runs) -> f64 {
    NANOSECONDS_FOR_A_BYTE + NANOSECONDS_FOR_A_RUN / runs.run_bytes().max(1) as f64
}

/// The time of a copy, if it needs only one piece.
fn steady_time(runs: &Runs, budget: Option<f64>) -> Option<f64> {
    Some(runs.bytes() as f64 * time_of_a_byte(runs)).filter(|&time| budget.is_none_or(|budget| time <= budget))
}

/// Has `record` record as many of the bytes that are left as the batch has time for, in whole patterns.
fn in_slices(
    runs: &Runs,
    done: &mut u64,
    encoder: &mut Encoder,
    record: impl FnOnce(&mut Encoder, Range<u64>) -> Result<()>,
) -> Result<Recorded> {
    let (left, rate) = (runs.bytes() - *done, time_of_a_byte(runs));
    let within = |budget: f64| ((budget / rate).min(left as f64) as u64 + 1).next_multiple_of(PATTERN_BYTES as u64);
    let bytes = encoder.time_limit().map_or(left, within).min(left);
    if encoder.admit(bytes as f64 * rate) {
        record(encoder, *done..*done + bytes)?;
        *done += bytes;
    }
    Ok(if *done == runs.bytes() { Recorded::Wholly } else { Recorded::Partly })
}

#[derive(Clone)]
pub(crate) struct DeviceCopy {
    from: Span,
    to: Span,
    runs: Runs,
    /// The bytes that have been recorded.
    done: u64,
}

impl DeviceCopy {
    pub fn new(from: Span, to: Span, runs: Runs) -> Self {
        Self { from, to, runs, done: 0 }
    }
}

impl DeviceWork for DeviceCopy {
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        let Self { from, to, runs, done } = self;
        let place = |run: CopyRegion| CopyRegion { from: from.offset + run.from, to: to.offset + run.to, ..run };
        let offsets = runs.offset_bits([from.offset, to.offset]);
        let [read, written] = [from.access_to(runs.source(), false), to.access_to(runs.destination(), true)];
        in_slices(runs, done, encoder, |encoder, bytes| {
            if from.allocation.can_copy_to(&to.allocation, offsets) {
                encoder.commands_for([read, written]).copy(
                    &from.allocation,
                    &to.allocation,
                    runs.between(bytes).map(place),
                );
                return Ok(());
            }
            let scratch = encoder.transient.scratch((bytes.end - bytes.start).min(DETOUR_BYTES))?;
            for start in bytes.clone().step_by(DETOUR_BYTES as usize) {
                let packed = || {
                    let runs = runs.between(start..bytes.end.min(start + DETOUR_BYTES)).map(place);
                    runs.scan(0, |end, run| Some((std::mem::replace(end, *end + run.len), run)))
                };
                let commands = encoder.commands_for([read.clone(), Access::whole(&scratch, true)]);
                commands.copy(&from.allocation, &scratch, packed().map(|(to, run)| CopyRegion { to, ..run }));
                let commands = encoder.commands_for([Access::whole(&scratch, false), written.clone()]);
                commands.copy(&scratch, &to.allocation, packed().map(|(from, run)| CopyRegion { from, ..run }));
            }
            Ok(())
        })
    }

    fn steady_time(&self, budget: Option<f64>) -> Option<f64> {
        steady_time(&self.runs, budget)
    }

    fn repeat(&self) -> Option<Box<dyn DeviceWork>> {
        Some(Box::new(Self { done: 0, ..self.clone() }))
    }
}

#[derive(Clone)]
pub(crate) struct Fill {
    span: Span,
    /// Only their destination counts.
    runs: Runs,
    pattern: [u8; PATTERN_BYTES],
    /// The bytes that have been recorded.
    done: u64,
}

impl Fill {
    /// Fills the destination of `runs` within a span. There is a run, and each is a whole number of patterns, whose
    /// length is a power of two.
    pub fn new(span: Span, runs: Runs, pattern: &[u8]) -> Self {
        Self { span, runs, pattern: std::array::from_fn(|byte| pattern[byte % pattern.len()]), done: 0 }
    }

    /// The word that it repeats, if Vulkan's own fill will do. That takes only aligned words.
    fn word(&self) -> Option<u32> {
        let (bytes, words) = (self.runs.destination(), self.pattern.as_chunks().0);
        let is_aligned = ((self.span.address() + bytes.start) | self.runs.bytes()).is_multiple_of(4);
        let is_one_run = self.runs.run_bytes() == self.runs.bytes();
        let is_wanted =
            !self.span.allocation.device().description().tuning.fill_by_copy && !self.span.allocation.is_texture();
        let is_repeated = words.iter().all(|word| *word == words[0]);
        (is_aligned && is_one_run && is_wanted && is_repeated).then(|| u32::from_ne_bytes(words[0]))
    }

    /// Repeats the pattern over the first `bytes` of the scratch buffer, which are a power of two.
    fn tile(&self, encoder: &mut Encoder, bytes: u64) -> Result<Arc<Allocation>> {
        let (tile, seed) = (encoder.transient.scratch(bytes)?, [self.pattern; SEED_BYTES / PATTERN_BYTES]);
        let mut len = bytes.min(SEED_BYTES as u64);
        encoder.commands_for([Access::whole(&tile, true)]).update(&tile, 0, &seed.as_flattened()[..len as usize]);
        while len < bytes {
            encoder.commands_for([Access::whole(&tile, true)]).copy(
                &tile,
                &tile,
                [CopyRegion { from: 0, to: len, len }],
            );
            len *= 2;
        }
        Ok(tile)
    }
}

impl DeviceWork for Fill {
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        let Self { span, runs, mut done, .. } = self.clone();
        let recorded = in_slices(&runs, &mut done, encoder, |encoder, bytes| {
            let access = span.access_to(runs.destination(), true);
            if let Some(word) = self.word() {
                let offset = span.offset + runs.destination().start + bytes.start;
                encoder.commands_for([access]).fill(&span.allocation, offset, bytes.end - bytes.start, word);
                return Ok(());
            }
            let size = runs.run_bytes().next_power_of_two().clamp(PATTERN_BYTES as u64, TILE_BYTES);
            let tile = self.tile(encoder, size)?;
            let tiles = |CopyRegion { to, len, .. }| {
                let region = move |done| CopyRegion { from: 0, to: span.offset + to + done, len: size.min(len - done) };
                (0..len).step_by(size as usize).map(region)
            };
            let commands = encoder.commands_for([access, Access::whole(&tile, false)]);
            commands.copy(&tile, &span.allocation, runs.between(bytes).flat_map(tiles));
            Ok(())
        });
        self.done = done;
        recorded
    }

    fn steady_time(&self, budget: Option<f64>) -> Option<f64> {
        steady_time(&self.runs, budget)
    }

    fn repeat(&self) -> Option<Box<dyn DeviceWork>> {
        Some(Box::new(Self { done: 0, ..self.clone() }))
    }
}
