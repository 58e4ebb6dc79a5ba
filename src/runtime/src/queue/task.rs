//! A command that has been checked, and has yet to be given its place.

use smallvec::SmallVec;

use crate::exec::Work;
use crate::memory::Use;

/// What a command is to do, ready for [`Queue::enqueue`](super::Queue::enqueue) on the device that it was made for.
pub struct Task {
    pub(crate) work: Work,
    /// The memory that it uses, unless its plan keeps that list.
    pub(crate) uses: Vec<Use>,
    /// The starts of the shared allocations whose blocking free must wait for it, and nothing for all of them.
    pub(crate) shared: SmallVec<[Option<u64>; 8]>,
    /// Whether it is device work that can run many times as one step among many, with nothing for the host to do.
    pub(crate) is_repeatable: bool,
}

impl Task {
    pub(crate) fn new(uses: impl Into<Vec<Use>>, work: Work) -> Self {
        Self { work, uses: uses.into(), shared: SmallVec::new(), is_repeatable: false }
    }

    pub(crate) fn repeatable(uses: impl Into<Vec<Use>>, work: Work) -> Self {
        Self { is_repeatable: true, ..Self::new(uses, work) }
    }

    /// One that only takes its place in the order.
    pub(crate) fn nothing() -> Self {
        Self::repeatable([], Work::Nothing)
    }

    pub(crate) fn all_uses(&self) -> &[Use] {
        match &self.work {
            Work::Device(plan) if self.uses.is_empty() => plan.uses(),
            _ => &self.uses,
        }
    }
}
