//! What a command does.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::encoder::Encoder;
use crate::error::Result;
use crate::event::{Event, Promise};
use crate::hazards::BufferAccess;

/// What a command does.
pub enum Work {
    /// It only takes its place in the order.
    Nothing,
    /// It is recorded for the device, behind its dependencies.
    Device(Box<dyn DeviceWork>),
    /// It runs on the host, once its dependencies have ended.
    Host {
        /// What runs.
        job: Box<dyn FnOnce() -> Result<()> + Send>,
        /// Whether it takes less time than waking a thread for it would.
        is_brief: bool,
    },
    /// It starts something that ends later, and holds no thread meanwhile.
    Deferred {
        /// What starts it, until that has run. It must be brief.
        start: Option<Box<dyn FnOnce(Promise) + Send>>,
        /// The event of the promise.
        end: Arc<Event>,
    },
}

impl Work {
    /// [`Work::Device`].
    pub fn device(work: impl DeviceWork + 'static) -> Self {
        Self::Device(Box::new(work))
    }

    /// [`Work::Host`].
    pub fn host(is_brief: bool, job: impl FnOnce() -> Result<()> + Send + 'static) -> Self {
        Self::Host { job: Box::new(job), is_brief }
    }

    /// [`Work::Deferred`].
    pub fn deferred(start: impl FnOnce(Promise) + Send + 'static) -> Self {
        Self::Deferred { start: Some(Box::new(start)), end: Arc::new(Event::manual()) }
    }
}

/// One run of something on a device, which may span many batches.
///
/// It owns all that the device uses, and is dropped only once the device has finished.
pub trait DeviceWork: Send + Sync {
    /// Records from where it has come to, as far as the batch has room.
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded>;

    /// The events that must end before it can be recorded. Whoever makes its command sees to that.
    fn compilations(&self) -> SmallVec<[Arc<Event>; 1]> {
        SmallVec::new()
    }

    /// Records what would otherwise be part of its time only on a first run.
    fn warm_up(&self, _: &mut Encoder) -> Result<()> {
        Ok(())
    }

    /// Collects what the device left behind.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }

    /// The memory that the host reads as this is recorded, or writes as it finishes. The device must not reach it.
    fn host_access(&self) -> Option<BufferAccess> {
        None
    }

    /// Another run of the same work, if it can be a step of a [`Sequence`](crate::Sequence).
    fn repeat(&self) -> Option<Box<dyn DeviceWork>> {
        None
    }

    /// The nanoseconds of a run, if it needs neither timing nor [finishing](Self::finish), so that a secondary command
    /// buffer can hold it.
    fn steady_time(&self, _budget: Option<f64>) -> Option<f64> {
        None
    }

    /// Lets go of all that it uses, and may keep its own memory for another command.
    fn recycle(self: Box<Self>) {}
}

/// How far a recording came.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recorded {
    /// To the end.
    Wholly,
    /// The rest needs another batch. An empty batch always takes some.
    Partly,
}
