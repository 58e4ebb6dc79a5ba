//! The progress of one command, user event or compilation, and all that waits on it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex, MutexGuard};

use crate::callback::{CALLBACKS, call_back};
use crate::clock::now;
use crate::command::{Command, Ready};
use crate::engine::Ticket;
use crate::error::{Error, Result};
use crate::exit;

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
    /// The kernels that it enqueued had ended too.
    pub completed: u64,
    /// How long its [warm-up](crate::DeviceWork::warm_up) took, just before it began.
    pub warm_up: u64,
}

impl Times {
    pub(crate) fn of(submitted: u64, started: u64, ended: u64) -> Self {
        Self { queued: 0, submitted, started, ended, completed: ended, warm_up: 0 }
    }
}

/// How far a command has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Status {
    /// It waits for its dependencies.
    Queued,
    /// Its device has accepted it.
    Submitted,
    /// It runs on the host.
    Running,
    /// It has succeeded or failed.
    Ended,
}

/// A [`Status`] with its details. It only moves down this list.
#[derive(Clone)]
pub(crate) enum Stage {
    Queued,
    /// A [manual](Event::manual) event that has yet to be set.
    Unset,
    /// In its device's order, so that later work on the same device can follow it there without waiting.
    Accepted(Ticket),
    Running,
    Ended(Result<()>),
}

impl Stage {
    fn status(&self) -> Status {
        match self {
            Self::Queued => Status::Queued,
            Self::Unset | Self::Accepted(_) => Status::Submitted,
            Self::Running => Status::Running,
            Self::Ended(_) => Status::Ended,
        }
    }

    pub fn has_ended(&self) -> bool {
        matches!(self, Self::Ended(_))
    }

    /// The result if there is one, and otherwise success so far.
    fn result_so_far(&self) -> Result<()> {
        if let Self::Ended(result) = self { result.clone() } else { Ok(()) }
    }
}

/// Something that ends once, and that threads, callbacks and commands can wait for.
pub struct Event {
    state: Mutex<State>,
    changed: Condvar,
    is_bound_to_end: AtomicBool,
}

struct State {
    stage: Stage,
    times: Times,
    callbacks: Vec<(Status, Callback)>,
    /// Commands to look at again when the stage changes.
    parked: Vec<Command>,
}

type Callback = Box<dyn FnOnce(Result<()>) + Send>;

impl Event {
    /// The event of a command that was enqueued at that time.
    pub fn queued_at(queued: u64) -> Self {
        Self::new(Stage::Queued, Times { queued, ..Times::default() })
    }

    /// An event that ends when it is [set](Self::set).
    pub fn manual() -> Self {
        Self::new(Stage::Unset, Times::default())
    }

    fn new(stage: Stage, times: Times) -> Self {
        let state = State { stage, times, callbacks: Vec::new(), parked: Vec::new() };
        Self { state: Mutex::new(state), changed: Condvar::new(), is_bound_to_end: false.into() }
    }

    /// Whether it is known to end whatever the application does, so that anything can follow it with no risk of a hang.
    pub fn is_bound_to_end(&self) -> bool {
        self.is_bound_to_end.load(Relaxed)
    }

    /// Promises [that](Self::is_bound_to_end).
    pub fn bind_to_end(&self) {
        self.is_bound_to_end.store(true, Relaxed);
    }

    /// Ends a manual event unless it has ended, and starts what waited for it. No lock may be held.
    pub fn set(&self, result: Result<()>) -> bool {
        let mut ready = Ready::default();
        let was_unset = self.advance(Stage::Ended(result), &mut ready);
        ready.run();
        was_unset
    }

    /// Its status, for a caller who will ask again until it has ended. That counts as a flush.
    pub fn poll(&self) -> Status {
        let stage = self.state.lock().stage.clone();
        if let Stage::Accepted(ticket) = stage {
            ticket.hurry();
        }
        stage.status()
    }

    /// Whether it has succeeded or failed.
    pub fn has_ended(&self) -> bool {
        self.state.lock().stage.has_ended()
    }

    /// Its error, if it has failed.
    pub fn error(&self) -> Option<Error> {
        self.state.lock().stage.result_so_far().err()
    }

    /// The times of a timed command that has succeeded.
    pub fn times(&self) -> Option<Times> {
        let state = self.state.lock();
        matches!(state.stage, Stage::Ended(Ok(()))).then_some(state.times)
    }

    /// Calls `call` once `status` is reached, with any error: now if it is, else on the callback thread.
    pub fn on_status(&self, status: Status, call: impl FnOnce(Result<()>) + Send + 'static) {
        let mut state = self.state.lock();
        let stage = state.stage.clone();
        if stage.status() >= status {
            drop(state);
            return call_back(move || call(stage.result_so_far()));
        }
        state.callbacks.push((status, Box::new(call)));
        drop(state);
        if let Stage::Accepted(ticket) = stage {
            ticket.hurry();
        }
    }

    /// Blocks until the end. The caller waits on the device itself, which saves waking a second thread.
    pub fn wait(&self) -> Result<()> {
        exit::resume();
        let mut state = self.state.lock();
        loop {
            match state.stage {
                Stage::Ended(ref result) => return result.clone(),
                Stage::Accepted(ticket) => MutexGuard::unlocked(&mut state, || ticket.wait()),
                _ => self.changed.wait(&mut state),
            }
        }
    }

    /// Keeps `command` until the stage changes, unless it `can_pass` the present one.
    pub(crate) fn park(
        &self,
        mut command: Command,
        can_pass: impl FnOnce(&mut Command, &Stage) -> bool,
    ) -> Option<Command> {
        let mut state = self.state.lock();
        if can_pass(&mut command, &state.stage) {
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
    pub(crate) fn set_times(&self, times: Times) -> Times {
        let own = &mut self.state.lock().times;
        own.submitted = times.submitted.max(own.queued);
        own.started = times.started.max(own.submitted);
        own.ended = times.ended.max(own.started);
        own.completed = times.completed.max(own.ended);
        own.warm_up = times.warm_up;
        *own
    }

    /// Moves on to `stage` unless it has ended, and adds the commands that waited for that to `ready`.
    pub(crate) fn advance(&self, stage: Stage, ready: &mut Ready) -> bool {
        let mut state = self.state.lock();
        if state.stage.has_ended() {
            return false;
        }
        if matches!(stage, Stage::Accepted(_) | Stage::Ended(_)) {
            self.bind_to_end();
        }
        state.stage = stage;
        ready.extend(std::mem::take(&mut state.parked));
        if !state.callbacks.is_empty() {
            let status = state.stage.status();
            let result = state.stage.result_so_far();
            let mut due: Vec<_> = state.callbacks.extract_if(.., |(wanted, _)| *wanted <= status).collect();
            due.sort_by_key(|(wanted, _)| *wanted);
            CALLBACKS.post(move || due.into_iter().for_each(|(_, call)| call(result.clone())));
        }
        self.changed.notify_all();
        true
    }
}

/// The duty to end [deferred work](crate::Work::Deferred), which fails if this is dropped.
pub struct Promise(pub(crate) Arc<Event>);

impl Promise {
    /// Ends the command now, with the times of its main part if it had one. No lock may be held.
    pub fn end(self, result: Result<()>, main: Option<Times>) {
        let now = now();
        self.0.set_times(Times { completed: now, ..main.unwrap_or(Times::of(now, now, now)) });
        self.0.set(result);
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        self.0.set(Err(Error::Abandoned));
    }
}
