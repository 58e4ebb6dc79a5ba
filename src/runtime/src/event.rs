//! Events: the application's view of a command's progress.

use std::sync::Arc;

use opencl_sys::{CL_COMMAND_USER, CL_COMPLETE, CL_QUEUED, CL_RUNNING, CL_SUBMITTED};
use scoria_scheduler::{self as scheduler, Status, Times};

use crate::context::{Context, context_object};
use crate::error::{Cancelled, Error, Result, ensure, error, fail};
use crate::lifetime::Lifetime;
use crate::queue::Queue;

/// A `cl_event`. Commands do not need theirs, so it is allocated only if the application asks for it.
pub struct Event {
    lifetime: Lifetime,
    queue: Option<Arc<Queue>>,
    context: Arc<Context>,
    command_type: u32,
    is_profiled: bool,
    inner: Arc<scheduler::Event>,
}

context_object!(Event);

impl Event {
    pub(crate) fn new(queue: &Arc<Queue>, command_type: u32, is_profiled: bool, inner: Arc<scheduler::Event>) -> Self {
        let context = queue.context().clone();
        Self { lifetime: Lifetime::default(), queue: Some(queue.clone()), context, command_type, is_profiled, inner }
    }

    /// An event that the application completes.
    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            lifetime: Lifetime::default(),
            queue: None,
            context: context.clone(),
            command_type: CL_COMMAND_USER,
            is_profiled: false,
            inner: scheduler::Event::manual().into(),
        })
    }

    /// The queue of its command; a user event has none.
    pub fn queue(&self) -> Option<&Arc<Queue>> {
        self.queue.as_ref()
    }

    /// `CL_EVENT_COMMAND_TYPE`.
    pub fn command_type(&self) -> u32 {
        self.command_type
    }

    /// `CL_EVENT_COMMAND_EXECUTION_STATUS`. Asking counts as a flush.
    pub fn status(&self) -> i32 {
        match self.inner.poll() {
            Status::Queued => CL_QUEUED,
            Status::Submitted => CL_SUBMITTED,
            Status::Running => CL_RUNNING,
            Status::Ended => self.inner.error().map_or(CL_COMPLETE, |cause| self.report(cause).code()),
        }
    }

    /// The times of a command that has completed on a profiling queue.
    pub fn times(&self) -> Result<Times> {
        ensure!(self.is_profiled, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a profiling queue");
        self.inner.times().ok_or_else(|| error!(CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed"))
    }

    /// Completes a user event, or with a negative status fails it and the commands that wait for it.
    pub fn set_user_status(&self, status: i32) -> Result<()> {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "status {status} is neither CL_COMPLETE nor negative");
        let result = if status == CL_COMPLETE { Ok(()) } else { Err(scheduler::Error::client(Cancelled(status))) };
        ensure!(self.inner.set(result), CL_INVALID_OPERATION, "the user event is already set");
        Ok(())
    }

    /// Calls `call` with `status` once the event has reached that, or with its error: now if it has, else on the
    /// callback thread.
    pub fn on_status(&self, status: i32, call: impl FnOnce(i32) + Send + 'static) -> Result<()> {
        let awaited = match status {
            CL_SUBMITTED => Status::Submitted,
            CL_RUNNING => Status::Running,
            CL_COMPLETE => Status::Ended,
            _ => fail!(CL_INVALID_VALUE, "no callback for status {status}"),
        };
        self.inner
            .on_status(awaited, move |result| call(result.map_or_else(|cause| Error::from(cause).code(), |()| status)));
        Ok(())
    }

    /// Blocks until all of `events` have ended.
    pub fn wait_for_all(events: &[Arc<Self>]) -> Result<()> {
        let shared = events.iter().all(|event| event.context == events[0].context);
        ensure!(shared, CL_INVALID_CONTEXT, "the events belong to different contexts");
        let outcome = events.iter().map(|event| event.outcome()).reduce(Result::and);
        outcome
            .unwrap_or(Ok(()))
            .map_err(|cause| error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{}", cause.message()))
    }

    /// Blocks until the event has ended, and returns its result for the application to see.
    pub(crate) fn outcome(&self) -> Result<()> {
        self.inner.wait().map_err(|cause| self.report(cause))
    }

    /// The error that the application is about to be told, after which its queue goes on.
    fn report(&self, cause: scheduler::Error) -> Error {
        self.queue.iter().for_each(|queue| drop(queue.poison.take()));
        cause.into()
    }

    pub(crate) fn inner(&self) -> &Arc<scheduler::Event> {
        &self.inner
    }
}
