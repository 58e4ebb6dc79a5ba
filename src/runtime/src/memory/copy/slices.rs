//! Records a copy or a fill in as many slices as its time calls for.

use std::ops::Range;
use std::sync::Arc;

use scoria_scheduler::{DeviceWork, Encoder, Event, Recorded, Result};
use smallvec::SmallVec;

use super::{Method, PATTERN_BYTES};
use crate::memory::Runs;

/// A copy or a fill, of which any range of bytes can be recorded by itself.
pub(crate) trait Divisible: Clone + Send + Sync + 'static {
    fn runs(&self) -> &Runs;

    fn method(&self) -> &Method;

    fn touches_texture(&self) -> bool;

    fn record_bytes(&self, encoder: &mut Encoder, bytes: Range<u64>) -> Result<()>;
}

pub(crate) struct Sliced<T> {
    work: T,
    /// The bytes that have been recorded.
    done: u64,
}

impl<T: Divisible> Sliced<T> {
    pub(super) fn of(work: T) -> Self {
        Self { work, done: 0 }
    }

    /// Whether none of it has been recorded.
    pub fn is_unstarted(&self) -> bool {
        self.done == 0
    }

    fn time_of_a_byte(&self) -> f64 {
        self.work.method().time_of_a_byte(self.work.runs(), self.work.touches_texture())
    }
}

impl<T: Divisible> DeviceWork for Sliced<T> {
    /// Records as many bytes as the batch has time for, in whole patterns.
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        let time_of_a_byte = self.time_of_a_byte();
        let start = self.done;
        let left = self.work.runs().bytes() - start;
        let within = |budget: f64| {
            ((budget / time_of_a_byte).min(left as f64) as u64 + 1).next_multiple_of(PATTERN_BYTES as u64)
        };
        let bytes = encoder.time_limit().map_or(left, within).min(left);
        if encoder.admit(bytes as f64 * time_of_a_byte) {
            self.done += bytes;
            self.work.record_bytes(encoder, start..self.done)?;
        }
        Ok(if self.done == self.work.runs().bytes() { Recorded::Wholly } else { Recorded::Partly })
    }

    fn compilations(&self) -> SmallVec<[Arc<Event>; 1]> {
        self.work.method().compilations()
    }

    fn steady_time(&self, budget: Option<f64>) -> Option<f64> {
        let time = self.work.runs().bytes() as f64 * self.time_of_a_byte();
        budget.is_none_or(|budget| time <= budget).then_some(time)
    }

    fn repeat(&self) -> Option<Box<dyn DeviceWork>> {
        Some(Box::new(Self::of(self.work.clone())))
    }
}
