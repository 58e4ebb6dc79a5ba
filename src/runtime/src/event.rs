//! Events: the progress of a command, and all that waits on it.

use std::sync::Arc;

use opencl_sys::{CL_COMMAND_USER, CL_COMPLETE, CL_QUEUED, CL_RUNNING, CL_SUBMITTED};
use parking_lot::{Condvar, Mutex};

use crate::exec::{self, Command, Ready, Ticket};
use crate::lifetime::context_object;
use crate::{Context, Error, Lifetime, Queue, Result, ensure, error, now};

/// A `cl_event`.
pub struct Event {
    lifetime: Lifetime,
    queue: Option<Arc<Queue>>,
    context: Arc<Context>,
    command_type: u32,
    state: Mutex<State>,
    changed: Condvar,
}

context_object!(Event);

/// When a command reached each status, by [`now`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// It was enqueued.
    pub queued: u64,
    /// It was handed to the device.
    pub submitted: u64,
    /// It began.
    pub started: u64,
    /// It ended.
    pub ended: u64,
}

/// How far a command has come. It only moves down this list.
#[derive(Clone)]
pub(crate) enum Stage {
    Queued,
    /// A user event that the application has yet to set.
    Unset,
    /// In a command buffer, so that later work on the same device can follow it there without waiting.
    Recorded(Ticket),
    /// Running on the host.
    Running,
    Done(Result<()>),
}

impl Stage {
    fn status(&self) -> i32 {
        match self {
            Self::Queued => CL_QUEUED,
            Self::Unset | Self::Recorded(_) => CL_SUBMITTED,
            Self::Running => CL_RUNNING,
            Self::Done(Ok(())) => CL_COMPLETE,
            Self::Done(Err(error)) => error.code(),
        }
    }
}

struct State {
    stage: Stage,
    times: Times,
    callbacks: Vec<Callback>,
    /// Commands to look at again when the stage changes.
    parked: Vec<Command>,
}

struct Callback {
    status: i32,
    call: Box<dyn FnOnce(i32) + Send>,
}

impl Callback {
    /// Tells the status that was asked for, or else the error.
    fn run(self, status: i32) {
        (self.call)(if status < 0 { status } else { self.status });
    }
}

impl Event {
    fn new(context: &Arc<Context>, queue: Option<&Arc<Queue>>, command_type: u32, stage: Stage) -> Arc<Self> {
        let queued = if queue.is_some_and(|queue| queue.is_profiling()) { now() } else { 0 };
        let times = Times { queued, ..Times::default() };
        Arc::new(Self {
            lifetime: Lifetime::default(),
            queue: queue.cloned(),
            context: context.clone(),
            command_type,
            state: Mutex::new(State { stage, times, callbacks: Vec::new(), parked: Vec::new() }),
            changed: Condvar::new(),
        })
    }

    pub(crate) fn for_command(queue: &Arc<Queue>, command_type: u32) -> Arc<Self> {
        Self::new(queue.context(), Some(queue), command_type, Stage::Queued)
    }

    /// An event that the application completes.
    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        Self::new(context, None, CL_COMMAND_USER, Stage::Unset)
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
        let stage = self.stage();
        match &stage {
            Stage::Recorded(ticket) => ticket.hurry(),
            Stage::Done(Err(_)) => self.acknowledge_failure(),
            _ => {}
        }
        stage.status()
    }

    /// The times of a command that has completed on a profiling queue.
    pub fn times(&self) -> Result<Times> {
        ensure!(self.is_profiled(), CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not from a profiling queue");
        let state = self.state.lock();
        let complete = matches!(state.stage, Stage::Done(Ok(())));
        ensure!(complete, CL_PROFILING_INFO_NOT_AVAILABLE, "the command has not completed");
        Ok(state.times)
    }

    /// Completes a user event, or with a negative status fails it and the commands that wait for it.
    pub fn set_user_status(&self, status: i32) -> Result<()> {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "the event is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "status {status} is neither CL_COMPLETE nor negative");
        let result = match status {
            CL_COMPLETE => Ok(()),
            _ => Err(Error::new(status, "user error", format!("a user event was set to {status}"))),
        };
        let mut ready = Ready::default();
        ensure!(self.advance(Stage::Done(result), &mut ready), CL_INVALID_OPERATION, "the user event is already set");
        ready.run();
        Ok(())
    }

    /// Calls `call` once the event has reached `status` or failed: now if it has, else on the callback thread.
    pub fn on_status(&self, status: i32, call: impl FnOnce(i32) + Send + 'static) -> Result<()> {
        ensure!((CL_COMPLETE..=CL_SUBMITTED).contains(&status), CL_INVALID_VALUE, "no callback for status {status}");
        let callback = Callback { status, call: Box::new(call) };
        let mut state = self.state.lock();
        let stage = state.stage.clone();
        if stage.status() <= status {
            drop(state);
            callback.run(stage.status());
            return Ok(());
        }
        state.callbacks.push(callback);
        drop(state);
        if let Stage::Recorded(ticket) = stage {
            ticket.hurry();
        }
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
        self.wait().inspect_err(|_| self.acknowledge_failure())
    }

    /// Blocks until the event has ended. The caller waits on the device itself, which saves waking a second thread.
    pub(crate) fn wait(&self) -> Result<()> {
        exec::resume();
        let mut state = self.state.lock();
        loop {
            match state.stage {
                Stage::Done(ref result) => return result.clone(),
                Stage::Recorded(ticket) => parking_lot::MutexGuard::unlocked(&mut state, || ticket.wait()),
                _ => self.changed.wait(&mut state),
            }
        }
    }

    fn acknowledge_failure(&self) {
        if let Some(queue) = &self.queue {
            queue.take_fault();
        }
    }

    pub(crate) fn is_profiled(&self) -> bool {
        self.queue.as_ref().is_some_and(|queue| queue.is_profiling())
    }

    pub(crate) fn stage(&self) -> Stage {
        self.state.lock().stage.clone()
    }

    /// Keeps `command` until the stage changes, unless `passed` accepts the present one.
    pub(crate) fn park(&self, command: Command, passed: impl Fn(&Stage) -> bool) -> Option<Command> {
        let mut state = self.state.lock();
        if passed(&state.stage) {
            return Some(command);
        }
        state.parked.push(command);
        if let Stage::Recorded(ticket) = state.stage {
            drop(state);
            ticket.hurry();
        }
        None
    }

    /// Ends the event's command, which was submitted, began and ended at `times`.
    pub(crate) fn complete(&self, result: Result<()>, times: [u64; 3], ready: &mut Ready) {
        let result = match &self.queue {
            Some(queue) => queue.account_for(result),
            None => result,
        };
        if self.is_profiled() {
            let own = &mut self.state.lock().times;
            own.submitted = times[0].max(own.queued);
            own.started = times[1].max(own.submitted);
            own.ended = times[2].max(own.started);
        }
        self.advance(Stage::Done(result), ready);
    }

    /// Moves on to `stage` unless the event has ended, and adds the commands that waited for that to `ready`.
    pub(crate) fn advance(&self, stage: Stage, ready: &mut Ready) -> bool {
        let mut state = self.state.lock();
        if matches!(state.stage, Stage::Done(_)) {
            return false;
        }
        let status = stage.status();
        state.stage = stage;
        ready.extend(std::mem::take(&mut state.parked));
        if !state.callbacks.is_empty() {
            let mut due: Vec<_> = state.callbacks.extract_if(.., |callback| status <= callback.status).collect();
            due.sort_by_key(|callback| std::cmp::Reverse(callback.status));
            exec::CALLBACKS.post(move || due.into_iter().for_each(|callback| callback.run(status)));
        }
        self.changed.notify_all();
        true
    }
}
