//! The progress of one command, user event or compilation, and all that waits on it.

use std::sync::Arc;

use opencl_sys::{CL_COMPLETE, CL_QUEUED, CL_RUNNING, CL_SUBMITTED};
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::{CALLBACKS, Command, Ready, Ticket, gate};
use crate::{Result, call_back, error, now};

/// When a command reached each status, by [`now`](crate::now).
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
    /// The kernels that it enqueued had ended too.
    pub completed: u64,
}

impl Times {
    pub(crate) fn of(submitted: u64, started: u64, ended: u64) -> Self {
        Self { queued: 0, submitted, started, ended, completed: ended }
    }
}

/// How far a command has come. It only moves down this list.
#[derive(Clone)]
pub(crate) enum Stage {
    Queued,
    /// A user event that the application has yet to set.
    Unset,
    /// In its device's order, so that later work on the same device can follow it there without waiting.
    Accepted(Ticket),
    /// Running on the host.
    Running,
    Done(Result<()>),
}

impl Stage {
    pub fn status(&self) -> i32 {
        match self {
            Self::Queued => CL_QUEUED,
            Self::Unset | Self::Accepted(_) => CL_SUBMITTED,
            Self::Running => CL_RUNNING,
            Self::Done(Ok(())) => CL_COMPLETE,
            Self::Done(Err(error)) => error.code(),
        }
    }
}

/// It refers to no queue or context, so a queue can keep it after the command has ended, and use it again.
pub(crate) struct Progress {
    state: Mutex<State>,
    changed: Condvar,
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

impl Progress {
    pub fn new(stage: Stage, queued: u64) -> Self {
        let times = Times { queued, ..Times::default() };
        let state = State { stage, times, callbacks: Vec::new(), parked: Vec::new() };
        Self { state: Mutex::new(state), changed: Condvar::new() }
    }

    pub fn stage(&self) -> Stage {
        self.state.lock().stage.clone()
    }

    pub fn is_done(&self) -> bool {
        matches!(self.state.lock().stage, Stage::Done(_))
    }

    /// The times of a command that has succeeded.
    pub fn times(&self) -> Option<Times> {
        let state = self.state.lock();
        matches!(state.stage, Stage::Done(Ok(()))).then_some(state.times)
    }

    /// Calls `call` once `status` or a failure is reached: now if it is, else on the callback thread.
    pub fn on_status(&self, status: i32, call: Box<dyn FnOnce(i32) + Send>) {
        let callback = Callback { status, call };
        let mut state = self.state.lock();
        let stage = state.stage.clone();
        if stage.status() <= status {
            drop(state);
            let status = stage.status();
            return call_back(move || callback.run(status));
        }
        state.callbacks.push(callback);
        drop(state);
        if let Stage::Accepted(ticket) = stage {
            ticket.hurry();
        }
    }

    /// Blocks until the end. The caller waits on the device itself, which saves waking a second thread.
    pub fn wait(&self) -> Result<()> {
        gate::resume();
        let mut state = self.state.lock();
        loop {
            match state.stage {
                Stage::Done(ref result) => return result.clone(),
                Stage::Accepted(ticket) => MutexGuard::unlocked(&mut state, || ticket.wait()),
                _ => self.changed.wait(&mut state),
            }
        }
    }

    /// Keeps `command` until the stage changes, unless `passed` accepts the present one.
    pub fn park(&self, command: Command, passed: impl Fn(&Stage) -> bool) -> Option<Command> {
        let mut state = self.state.lock();
        if passed(&state.stage) {
            return Some(command);
        }
        state.parked.push(command);
        if let Stage::Accepted(ticket) = state.stage {
            drop(state);
            ticket.hurry();
        }
        None
    }

    /// Takes all of `times` but the first, and puts them in order.
    pub fn set_times(&self, times: Times) -> Times {
        let own = &mut self.state.lock().times;
        own.submitted = times.submitted.max(own.queued);
        own.started = times.started.max(own.submitted);
        own.ended = times.ended.max(own.started);
        own.completed = times.completed.max(own.ended);
        *own
    }

    /// Moves on to `stage` unless it has ended, and adds the commands that waited for that to `ready`.
    pub fn advance(&self, stage: Stage, ready: &mut Ready) -> bool {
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
            CALLBACKS.post(move || due.into_iter().for_each(|callback| callback.run(status)));
        }
        self.changed.notify_all();
        true
    }
}

/// The duty to end a [nested](super::Work::Nested) command, which fails if this is dropped.
pub(crate) struct Ending(pub(super) Arc<Progress>);

impl Ending {
    /// Ends the command now, with the times of its main part if it had one. No lock may be held.
    pub fn end(self, result: Result<()>, main: Option<Times>) {
        let now = now();
        self.0.set_times(Times { completed: now, ..main.unwrap_or(Times::of(now, now, now)) });
        self.conclude(result);
    }

    fn conclude(&self, result: Result<()>) {
        let mut ready = Ready::default();
        self.0.advance(Stage::Done(result), &mut ready);
        ready.run();
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        if !self.0.is_done() {
            self.conclude(Err(error!(CL_OUT_OF_RESOURCES, "what the command waited for can no longer happen")));
        }
    }
}
