//! Work for a device: a plan, which can be recorded any number of times, and the state of one run of it.

use std::sync::Arc;

use scoria_platform::Allocation;

use super::{Access, Encoder, Lease, Progress};
use crate::Result;
use crate::memory::Use;
use crate::trace::Subject;

/// It owns what the device uses, and is dropped only once the device has finished. Once prepared, it never changes.
pub(crate) trait Plan: Send + Sync {
    /// Gets it ready to be recorded, or gives what it must first wait for. Its predecessors are ready already.
    fn prepare(&mut self) -> Option<Arc<Progress>> {
        None
    }

    /// Records from where `run` has come to, as far as the batch has room.
    fn record(&self, run: &mut Run, encoder: &mut Encoder) -> Result<Recorded>;

    /// If it can go on a tape, since each run is the same and needs no watching: the nanoseconds that one takes.
    fn steady_time(&self, _budget: Option<f64>) -> Option<f64> {
        None
    }

    /// Records what would otherwise be part of its time only on a first run.
    fn warm_up(&self, _: &mut Encoder) -> Result<()> {
        Ok(())
    }

    /// Collects what the device left behind.
    fn finish(&self, _: &Run) -> Result<()> {
        Ok(())
    }

    /// The host's addresses that it reads as it is recorded, or writes as it finishes.
    fn host_access(&self) -> Option<Access> {
        None
    }

    /// What the trace says of it.
    fn subject(&self) -> Subject<'_>;

    /// Whether it holds so much while in flight that only a few such may be at once.
    fn is_bulky(&self) -> bool {
        false
    }

    /// The memory that it uses, if it keeps that list itself.
    fn uses(&self) -> &[Use] {
        &[]
    }

    /// What [`settle`](crate::memory::settle) does, for a plan that keeps its own list.
    fn settle(&self, result: Result<()>) -> Result<()> {
        result
    }

    /// Lets go of all that it uses, and may keep its own memory for another command.
    fn recycle(self: Box<Self>) {}
}

/// How far a recording came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Recorded {
    Wholly,
    /// The rest needs another batch. An empty batch always takes some.
    Partly,
}

/// One run of a plan, which may span many batches.
#[derive(Default)]
pub(crate) struct Run {
    /// Whether any of it has been recorded.
    pub(super) has_begun: bool,
    /// The part of a launch that it has come to, and the dispatch within that.
    pub part: usize,
    pub dispatch: u64,
    /// The groups of that dispatch, or the bytes of a copy, that have been recorded.
    pub done: u64,
    /// Where the device leaves a kernel's status word, its accesses out of bounds, and what it prints.
    pub status: Option<Lease>,
    pub bounds: Option<Lease>,
    pub printf: Option<Box<Allocation>>,
    /// Where it leaves the bytes of a read.
    pub staged: Option<Lease>,
    /// For a plan of many steps: the one that it has come to.
    pub(super) step: usize,
    /// The runs of those steps that left results or are under way, each with its index.
    pub(super) of_steps: Vec<(usize, Run)>,
}

impl Run {
    /// Whether the device leaves anything for [`Plan::finish`].
    pub(super) fn has_results(&self) -> bool {
        self.status.is_some() || self.bounds.is_some() || self.printf.is_some() || self.staged.is_some()
    }
}
