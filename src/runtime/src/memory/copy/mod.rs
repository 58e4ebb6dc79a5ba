//! Copies and fills that the device performs.

mod dispatches;
mod fill;
mod method;
mod slices;

use std::ops::Range;
use std::sync::Arc;

pub(crate) use fill::Fill;
pub(super) use method::{Method, Side};
use scoria_scheduler::{BufferAccess, Encoder, Result};
use slices::{Divisible, Sliced};

use super::Span;
use super::rect::Runs;
use crate::device::Device;

/// The longest pattern, which every other divides.
const PATTERN_BYTES: usize = 128;
/// The most of a copy or a fill that lies in scratch memory at once, on its way to a side that cannot take it directly.
const DETOUR_BYTES: u64 = 16 << 20;

/// Cuts `bytes` into parts of at most `size`.
pub(super) fn chunks(bytes: Range<u64>, size: u64) -> impl Iterator<Item = Range<u64>> {
    bytes.clone().step_by(size as usize).map(move |start| start..bytes.end.min(start + size))
}

pub(crate) type DeviceCopy = Sliced<Copying>;

#[derive(Clone)]
pub(crate) struct Copying {
    from: Span,
    to: Span,
    runs: Runs,
    method: Method,
}

impl DeviceCopy {
    pub fn new(device: &Arc<Device>, from: Span, to: Span, runs: Runs) -> Self {
        let method = Method::for_copy(device, [Some(from.side()), Some(to.side())], &runs);
        Self::of(Copying { from, to, runs, method })
    }
}

impl Divisible for Copying {
    fn runs(&self) -> &Runs {
        &self.runs
    }

    fn method(&self) -> &Method {
        &self.method
    }

    fn touches_texture(&self) -> bool {
        self.from.allocation.is_texture() || self.to.allocation.is_texture()
    }

    fn record_bytes(&self, encoder: &mut Encoder, bytes: Range<u64>) -> Result<()> {
        let Self { from, to, runs, method } = self;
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
