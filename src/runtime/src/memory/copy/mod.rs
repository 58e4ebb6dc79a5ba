//! Copies and fills that the device performs.

mod dispatches;
mod fill;
mod method;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use fill::Fill;
pub(super) use method::{Method, Side};
use scoria_scheduler::{BufferAccess, DeviceWork, Encoder, Event, Recorded, Result};
use smallvec::SmallVec;

use super::Span;
use super::rect::Runs;
use crate::device::Device;

/// The longest pattern, which every other divides.
const PATTERN_BYTES: usize = 128;
/// The most of a copy or a fill that lies in scratch memory at once, on its way to a side that cannot take it directly.
const DETOUR_BYTES: u64 = 16 << 20;

/// The time of so many `bytes`, if they need only one slice.
fn steady_time(bytes: u64, time_of_a_byte: f64, budget: Option<f64>) -> Option<f64> {
    Some(bytes as f64 * time_of_a_byte).filter(|&time| budget.is_none_or(|budget| time <= budget))
}

/// As many of the bytes that are `left` as the batch has time for, in whole patterns.
fn next_slice(encoder: &mut Encoder, left: Range<u64>, time_of_a_byte: f64) -> Option<Range<u64>> {
    let all = left.end - left.start;
    let within =
        |budget: f64| ((budget / time_of_a_byte).min(all as f64) as u64 + 1).next_multiple_of(PATTERN_BYTES as u64);
    let bytes = encoder.time_limit().map_or(all, within).min(all);
    encoder.admit(bytes as f64 * time_of_a_byte).then_some(left.start..left.start + bytes)
}

/// Cuts `bytes` into parts of at most `size`.
pub(super) fn chunks(bytes: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    bytes.clone().step_by(size as usize).map(move |start| start..bytes.end.min(start + size))
}

#[derive(Clone)]
pub(crate) struct DeviceCopy {
    from: Span,
    to: Span,
    runs: Runs,
    method: Method,
    /// The bytes that have been recorded.
    done: u64,
}

impl DeviceCopy {
    pub fn new(device: &Arc<Device>, from: Span, to: Span, runs: Runs) -> Self {
        let method = Method::for_copy(device, [Some(from.side()), Some(to.side())], &runs);
        Self { from, to, runs, method, done: 0 }
    }

    /// Whether none of it has been recorded.
    pub(super) fn is_unstarted(&self) -> bool {
        self.done == 0
    }

    fn time_of_a_byte(&self) -> f64 {
        self.method.time_of_a_byte(&self.runs, self.from.allocation.is_texture() || self.to.allocation.is_texture())
    }

    fn record_bytes(&self, encoder: &mut Encoder, bytes: Range<u64>) -> Result<()> {
        let Self { from, to, runs, method, .. } = self;
        let read = from.access_to(runs.source(), false);
        let written = to.access_to(runs.destination(), true);
        if from.allocation.can_copy_to(&to.allocation, runs.offset_bits([from.offset, to.offset])) {
            method.copy(encoder.commands_for([read, written]), [from.side(), to.side()], runs, bytes);
            return Ok(());
        }
        let scratch = encoder.transient.scratch((bytes.end - bytes.start).min(DETOUR_BYTES))?;
        for chunk in chunks(bytes, DETOUR_BYTES) {
            let between = Side { allocation: &scratch, base: chunk.start.wrapping_neg() };
            let commands = encoder.commands_for([read.clone(), BufferAccess::whole(&scratch, true)]);
            method.copy(commands, [from.side(), between], &runs.with_packed_destination(), chunk.clone());
            let commands = encoder.commands_for([BufferAccess::whole(&scratch, false), written.clone()]);
            method.copy(commands, [between, to.side()], &runs.with_packed_source(), chunk);
        }
        Ok(())
    }
}

impl DeviceWork for DeviceCopy {
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        if let Some(bytes) = next_slice(encoder, self.done..self.runs.bytes(), self.time_of_a_byte()) {
            self.done = bytes.end;
            self.record_bytes(encoder, bytes)?;
        }
        Ok(if self.done == self.runs.bytes() { Recorded::Wholly } else { Recorded::Partly })
    }

    fn compilations(&self) -> SmallVec<[Arc<Event>; 1]> {
        self.method.compilations()
    }

    fn steady_time(&self, budget: Option<f64>) -> Option<f64> {
        steady_time(self.runs.bytes(), self.time_of_a_byte(), budget)
    }

    fn repeat(&self) -> Option<Box<dyn DeviceWork>> {
        Some(Box::new(Self { done: 0, ..self.clone() }))
    }
}
