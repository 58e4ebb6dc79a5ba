//! The engine of a device: the threads' share in getting its commands submitted and completed.
//!
//! Whichever thread needs something done does it, so a launch followed by a wait wakes no other thread of ours. The
//! `watcher` covers the rest: work that nobody flushes, and completions that nobody is blocked on.

use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};
use scoria_platform::Device;
use smallvec::SmallVec;

use crate::batch::{Batch, History};
use crate::callback::CALLBACKS;
use crate::command::{Command, Ready, Unobserved};
use crate::error::Result;
use crate::event::{Event, Stage};
use crate::exit;
use crate::lists::ListPool;
use crate::schedule::Schedule;
use crate::work::Work;
use crate::workers::{Workers, spawn};

/// How an engine is to run its device.
#[derive(Clone, Copy)]
pub struct Settings {
    /// How long one submission should take at most, if the device has a watchdog.
    pub budget: Option<Duration>,
    /// Told the time of each submission.
    pub observe_submission: fn(Duration),
}

/// Runs one device's commands.
pub struct Engine {
    vulkan: Arc<Device>,
    settings: Settings,
    pub(crate) state: Mutex<State>,
    pub(crate) wake_watcher: Condvar,
    /// Held while events complete, so that they do so in order.
    completing: Mutex<History>,
    /// Runs host work that is too long for a thread that did not ask to wait.
    pub(crate) transfers: Workers,
    /// The lists of transfers that do not go in batches.
    pub lists: ListPool,
}

pub(crate) struct State {
    pub schedule: Schedule,
    /// Something other than a blocked thread awaits the commands up to this one.
    urgent: u64,
    /// The number of threads blocked on the device, which will complete what they wait for.
    pub waiters: usize,
    pub watcher_asleep: bool,
}

impl State {
    /// Whether the watcher should be waiting for the oldest batch.
    pub fn is_urgent(&self) -> bool {
        let Self { schedule, urgent, waiters, .. } = self;
        !schedule.in_flight.is_empty() && (schedule.retired < *urgent || (schedule.has_backlog() && *waiters == 0))
    }
}

/// An accepted command's place on its device.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    engine: &'static Engine,
    pub number: u64,
}

impl Ticket {
    pub fn is_for(self, engine: &Engine) -> bool {
        std::ptr::eq(self.engine, engine)
    }

    /// Whether hurrying this one hurries `other` too.
    pub fn covers(self, other: Self) -> bool {
        self.is_for(other.engine) && self.number >= other.number
    }

    /// Submits the command as soon as it can be, and has the watcher complete it as soon as it finishes.
    pub fn hurry(self) {
        let mut state = self.engine.state.lock();
        if state.schedule.submitted < self.number {
            state.schedule.flush();
        }
        if state.urgent < self.number {
            state.urgent = self.number;
            self.engine.wake_watcher.notify_one();
        }
    }

    /// Submits the command, and returns once it has completed.
    pub fn wait(self) {
        self.engine.wait(self.number);
    }
}

impl Engine {
    /// Starts running a device, for good.
    pub fn start(vulkan: Arc<Device>, settings: Settings) -> Result<&'static Self> {
        let schedule = Schedule::new(&vulkan, settings.budget.map(|time| time.as_nanos() as f64));
        let engine: &'static Self = Box::leak(Box::new(Self {
            lists: ListPool::new(&vulkan),
            vulkan,
            settings,
            state: Mutex::new(State { schedule, urgent: 0, waiters: 0, watcher_asleep: false }),
            wake_watcher: Condvar::new(),
            completing: Mutex::default(),
            transfers: Workers::one("scoria-transfer"),
        }));
        CALLBACKS.start()?;
        engine.transfers.start()?;
        spawn("scoria-watcher", || engine.watch())?;
        spawn("scoria-reclaim", || engine.reclaim())?;
        exit::drain_at_exit(engine);
        Ok(engine)
    }

    /// Its device.
    pub fn vulkan(&self) -> &Arc<Device> {
        &self.vulkan
    }

    /// Fails once the device has been lost, which is for good.
    pub fn check_alive(&self) -> Result<()> {
        Ok(self.vulkan.check_alive()?)
    }

    /// Sees to it that the device does not run out of work while any has been recorded.
    pub fn flush(&self) {
        self.state.lock().schedule.flush();
    }

    /// Submits what has been recorded.
    pub fn submit(&self) {
        self.state.lock().schedule.submit_unless_exiting();
    }

    /// Runs device work that belongs to no queue, once the events that it `follows` have ended.
    pub fn run(&'static self, work: Work, follows: impl IntoIterator<Item = Arc<Event>>) -> Arc<Event> {
        let event = Arc::new(Event::queued_at(0));
        let mut command = Command::new(self, work, event.clone(), Box::new(Unobserved));
        command.follows.extend(follows);
        command.enqueue();
        event
    }

    /// Whether every command that it has accepted has finished.
    pub fn is_idle(&self) -> bool {
        self.state.lock().schedule.is_idle()
    }

    /// Takes a command, to run behind all that it has taken so far.
    pub(crate) fn accept(&'static self, command: Command, ready: &mut Ready) -> Ticket {
        let event = command.event.clone();
        let mut state = self.state.lock();
        let was_stalled = state.schedule.has_backlog();
        let ticket = Ticket { engine: self, number: state.schedule.accept(command) };
        state.schedule.feed();
        if std::mem::take(&mut state.watcher_asleep) || (state.schedule.has_backlog() && !was_stalled) {
            self.wake_watcher.notify_one();
        }
        drop(state);
        event.advance(Stage::Accepted(ticket), ready);
        ticket
    }

    fn wait(&self, number: u64) {
        let mut state = self.state.lock();
        state.waiters += 1;
        let deadline = self.vulkan.polling_deadline();
        // One batch at a time, so that the host clears up after each while the device runs the next.
        while state.schedule.retired < number {
            if exit::is_exiting() {
                MutexGuard::unlocked(&mut state, exit::resume);
                continue;
            }
            if state.schedule.submitted < number {
                state.schedule.record();
                state.schedule.submit();
            }
            if !self.retire_oldest(&mut state, deadline) {
                // The backlog waits for a batch that another thread is completing.
                MutexGuard::unlocked(&mut state, || drop(self.completing.lock()));
            }
        }
        state.waiters -= 1;
        drop(state);
        // Another thread may have taken the batch and not yet reached its last event.
        drop(self.completing.lock());
    }

    /// Waits for the oldest batch, if there is one, then completes it and any others that are done.
    ///
    /// It polls until the `deadline`.
    pub(crate) fn retire_oldest(&self, state: &mut MutexGuard<State>, deadline: Option<Instant>) -> bool {
        let Some(&Batch { number, serial, .. }) = state.schedule.in_flight.front() else { return false };
        MutexGuard::unlocked(state, || {
            self.complete(
                number,
                &serial.map_or(Ok(()), |serial| self.vulkan.wait(serial, deadline)).map_err(Into::into),
            );
        });
        true
    }

    /// Completes the batches up to `number`, which has ended with `outcome`, and later ones that have finished.
    fn complete(&self, number: u64, outcome: &Result<()>) {
        let mut ready = Ready::default();
        let mut retired = SmallVec::<[Batch; 2]>::new();
        let mut history = self.completing.lock();
        let mut state = self.state.lock();
        let mut finished = None;
        while let Some(oldest) = state.schedule.in_flight.front().filter(|_| retired.len() < retired.inline_size()) {
            let mut has_finished = || oldest.serial <= *finished.get_or_insert_with(|| self.vulkan.finished().ok());
            if oldest.number > number && (outcome.is_err() || !has_finished()) {
                break;
            }
            let Some(mut batch) = state.schedule.retire() else { break };
            let time = MutexGuard::unlocked(&mut state, || batch.complete(outcome, &mut history, &mut ready));
            (self.settings.observe_submission)(Duration::from_nanos(time));
            state.schedule.release(&batch);
            retired.push(batch);
        }
        state.schedule.resume();
        state.schedule.feed();
        drop((state, history));
        ready.run();
        for batch in retired.into_iter().filter_map(Batch::recycle) {
            let surplus = self.state.lock().schedule.keep(batch);
            drop(surplus);
        }
    }

    /// Waits for all that has been submitted.
    pub(crate) fn drain(&self) {
        // Whoever holds the lock may have seen that the process goes on, and be about to submit.
        drop(self.state.lock());
        // A lost device is idle too.
        let _ = self.vulkan.wait_idle();
    }
}
