//! A command that has been checked, and has yet to be given its place.

use std::sync::Arc;

use scoria_scheduler::{Event, Throttle, Work};
use smallvec::SmallVec;

use crate::memory::{Footprint, Use};
use crate::trace::Subject;

/// What a command is to do, ready for [`Queue::enqueue`](super::Queue::enqueue) on the device that it was made for.
pub struct Task {
    pub(crate) work: Work,
    pub(crate) footprint: Footprint,
    pub(crate) subject: Subject,
    /// The compilations that must end before it can be recorded.
    pub(crate) compilations: SmallVec<[Arc<Event>; 1]>,
    /// The limit on commands that hold as much memory as this one while they run.
    pub(crate) throttle: Option<Arc<Throttle>>,
    /// Whether it is device work that can run many times as one step among many, with nothing for the host to do.
    pub(crate) is_repeatable: bool,
}

impl Task {
    pub(crate) fn new(uses: impl IntoIterator<Item = Use>, work: Work) -> Self {
        Self::with_footprint(Footprint::new(uses), work)
    }

    pub(crate) fn with_footprint(footprint: Footprint, work: Work) -> Self {
        let compilations = if let Work::Device(work) = &work { work.compilations() } else { SmallVec::new() };
        Self { work, footprint, subject: Subject::Nothing, compilations, throttle: None, is_repeatable: false }
    }

    pub(crate) fn repeatable(uses: impl IntoIterator<Item = Use>, work: Work) -> Self {
        Self { is_repeatable: true, ..Self::new(uses, work) }
    }

    /// One that only takes its place in the order.
    pub(crate) fn nothing() -> Self {
        Self::repeatable([], Work::Nothing)
    }

    /// The same, which the trace shows as moving so many bytes.
    pub(crate) fn moving(self, bytes: u64) -> Self {
        Self { subject: Subject::Bytes(bytes), ..self }
    }
}
