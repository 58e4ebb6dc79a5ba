//! Events: the application's view of a command's progress.

use std::sync::Arc;

use opencl_sys::{CL_COMMAND_USER, CL_COMPLETE, CL_SUBMITTED};

use crate::exec::{Command, Progress, Ready, Stage, Times};
use crate::lifetime::context_object;
use crate::{Context, Error, Lifetime, Queue, Result, ensure, error};

/// A `cl_event`. Commands do not need theirs, so it is allocated only if the application asks for it.
pub struct Event {
    lifetime: Lifetime,
    queue: Option<Arc<Queue>>,
    context: Arc<Context>,
    command_type: u32,
    is_profiled: bool,
    progress: Arc<Progress>,
}

context_object!(Event);

impl Event {
    pub(crate) fn of(command: &Command, is_profiled: bool) -> Self {
        Self {
            lifetime: Lifetime::default(),
            queue: Some(command.queue.clone()),
            context: command.queue.context().clone(),
            command_type: command.command_type,
            is_profiled,
            progress: command.progress.clone(),
        }
    }

    /// An event that the application completes.
    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        Arc::new(Self {
            lifetime: Lifetime::default(),
            queue: None,
            context: context.clone(),
            command_type: CL_COMMAND_USER,
            is_profiled: false,
            progress: Arc::new(Progress::new(Stage::Unset, 0)),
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
        let stage = self.progress.stage();
        match &stage {
            Stage::Accepted(ticket) => ticket.hurry(),
            Stage::Done(Err(_)) => self.acknowledge_failure(),
            _ => {}
        }
        stage.status()
    }

    /// The times of a command that has completed on a profiling queue.
    pub fn times(&self) -> Result<Times> {
        ensure!(self.is_profiled, CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a profiling queue");
        self.progress.times().ok_or_else(|| error!(CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed"))
    }

    /// Completes a user event, or with a negative status fails it and the commands that wait for it.
    pub fn set_user_status(&self, status: i32) -> Result<()> {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "status {status} is neither CL_COMPLETE nor negative");
        let result = match status {
            CL_COMPLETE => Ok(()),
            _ => Err(Error::cancellation(status)),
        };
        let mut ready = Ready::default();
        let was_unset = self.progress.advance(Stage::Done(result), &mut ready);
        ensure!(was_unset, CL_INVALID_OPERATION, "the user event is already set");
        ready.run();
        Ok(())
    }

    /// Calls `call` once the event has reached `status` or failed: now if it has, else on the callback thread.
    pub fn on_status(&self, status: i32, call: impl FnOnce(i32) + Send + 'static) -> Result<()> {
        ensure!((CL_COMPLETE..=CL_SUBMITTED).contains(&status), CL_INVALID_VALUE, "no callback for status {status}");
        self.progress.on_status(status, Box::new(call));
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
        self.progress.wait().inspect_err(|_| self.acknowledge_failure())
    }

    fn acknowledge_failure(&self) {
        if let Some(queue) = &self.queue {
            queue.take_fault();
        }
    }

    pub(crate) fn progress(&self) -> &Arc<Progress> {
        &self.progress
    }
}
