//! The engine of a device: gathers commands into batches, submits them and sees them finish.
//!
//! Whichever thread needs something done does it, so a launch followed by a wait wakes no other thread of ours. A
//! watcher covers the rest: work that nobody flushes, and completions that nobody is blocked on.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use scoria_platform::{Adapter, Allocation, Device, Placement, Serial};
use smallvec::SmallVec;

use super::batch::Batch;
use super::worker::{self, Worker};
use super::{CALLBACKS, Command, Progress, Ready, Stage, gate};
use crate::trace::{Subject, Track};
use crate::{Result, now};

/// How often the watcher looks at a device that is in use.
const TICK: Duration = Duration::from_millis(1);
const MAX_SPARE_BATCHES: usize = 16;
/// Enough bulky commands in flight to keep the device busy.
const MAX_BULKY: usize = 4;
const ORDER_BYTES: u64 = 16;

pub(crate) struct Engine {
    vulkan: Arc<Device>,
    order_word: Arc<Allocation>,
    state: Mutex<State>,
    wake_watcher: Condvar,
    /// Held while events complete, so that they do so in order. It guards the end of the last profiled command.
    completing: Mutex<u64>,
    /// Runs host work that is too long for a thread that did not ask to wait.
    pub(super) transfers: Worker,
}

#[derive(Default)]
struct State {
    open: Option<Batch>,
    in_flight: VecDeque<Batch>,
    spare: Vec<Batch>,
    /// The number of the newest batch.
    newest: u64,
    /// Something other than a blocked thread awaits the batches up to this one.
    urgent: u64,
    /// The number of threads blocked on the device, which will complete what they wait for.
    waiters: usize,
    watcher_asleep: bool,
    scratch: Option<Arc<Allocation>>,
    /// The last bulky commands that became ready.
    bulky: VecDeque<Arc<Progress>>,
}

impl State {
    fn submit_open(&mut self) {
        if let Some(mut batch) = self.open.take() {
            batch.submit();
            self.in_flight.push_back(batch);
        }
    }

    fn flush(&mut self) {
        if !gate::is_closed() {
            self.submit_open();
        }
    }

    fn is_open(&self, number: u64) -> bool {
        self.open.as_ref().is_some_and(|batch| batch.number == number)
    }

    fn is_urgent(&self) -> bool {
        self.in_flight.front().is_some_and(|batch| batch.number <= self.urgent)
    }
}

/// A recorded command's claim on its batch.
#[derive(Clone, Copy)]
pub(crate) struct Ticket {
    engine: &'static Engine,
    batch: u64,
}

impl PartialEq for Ticket {
    fn eq(&self, other: &Self) -> bool {
        self.is_for(other.engine) && self.batch == other.batch
    }
}

impl Ticket {
    pub fn is_for(self, engine: &Engine) -> bool {
        std::ptr::eq(self.engine, engine)
    }

    /// Submits the batch, and has the watcher complete it as soon as it finishes.
    pub fn hurry(self) {
        let mut state = self.engine.state.lock();
        if state.is_open(self.batch) {
            state.flush();
        }
        if state.urgent < self.batch {
            state.urgent = self.batch;
            self.engine.wake_watcher.notify_one();
        }
    }

    /// Submits the batch, and returns once its events have completed.
    pub fn wait(self) {
        let mut state = self.engine.state.lock();
        if state.is_open(self.batch) {
            state.submit_open();
        }
        state.waiters += 1;
        // One batch at a time, so that the host clears up after each while the device runs the next.
        while let Some(oldest) = state.in_flight.front().filter(|batch| batch.number <= self.batch) {
            let (number, serial) = (oldest.number, oldest.serial);
            MutexGuard::unlocked(&mut state, || self.engine.retire(number, serial));
        }
        state.waiters -= 1;
        drop(state);
        // Another thread may have taken the batch and not yet reached its last event.
        drop(self.engine.completing.lock());
    }
}

impl Engine {
    /// Opens a device for good.
    pub fn start(adapter: &Adapter) -> Result<&'static Self> {
        let vulkan = Device::open(adapter)?;
        let engine: &'static Self = Box::leak(Box::new(Self {
            order_word: vulkan.allocate(ORDER_BYTES, crate::Device::BUFFER_ALIGNMENT, Placement::Device)?.into(),
            vulkan,
            state: Mutex::default(),
            wake_watcher: Condvar::new(),
            completing: Mutex::new(0),
            transfers: Worker::new("scoria-transfer"),
        }));
        CALLBACKS.start()?;
        engine.transfers.start()?;
        worker::spawn("scoria-watcher", || engine.watch())?;
        gate::guard_exit();
        Ok(engine)
    }

    pub fn vulkan(&self) -> &Arc<Device> {
        &self.vulkan
    }

    /// Fails once the device has been lost, which is for good.
    pub fn check_alive(&self) -> Result<()> {
        Ok(self.vulkan.check_alive()?)
    }

    /// The bytes on which sequentially consistent atomics take turns. Their value is not used, so they need no barrier.
    pub fn order_word(&self) -> &Arc<Allocation> {
        &self.order_word
    }

    /// Submits what has been recorded.
    pub fn flush(&self) {
        self.state.lock().flush();
    }

    /// Gives the command that must end before this bulky one starts. It must be ready, or it could hold others up.
    pub(super) fn take_bulky_turn(&self, command: &Arc<Progress>) -> Option<Arc<Progress>> {
        let bulky = &mut self.state.lock().bulky;
        bulky.push_back(command.clone());
        if bulky.len() > MAX_BULKY { bulky.pop_front() } else { None }
    }

    /// Adds a command to the open batch, behind everything recorded so far.
    pub(super) fn record(&'static self, command: Command, ready: &mut Ready) -> Option<Ticket> {
        let progress = command.progress.clone();
        let mut guard = self.state.lock();
        if guard.open.as_ref().is_some_and(Batch::is_full) {
            guard.submit_open();
        }
        let state = &mut *guard;
        let batch = match &mut state.open {
            Some(batch) => batch,
            None => match state.spare.pop().map_or_else(|| Batch::new(&self.vulkan), Ok) {
                Ok(batch) => {
                    state.newest += 1;
                    let batch = state.open.insert(batch);
                    batch.number = state.newest;
                    batch
                }
                Err(error) => {
                    // The command must still end after those before it.
                    let before = Ticket { engine: self, batch: state.newest };
                    drop(guard);
                    before.wait();
                    command.complete(Err(error.into_refusal()), [now(); 3], Track::Thread, Subject::Nothing, ready);
                    return None;
                }
            },
        };
        batch.record(command, &mut state.scratch);
        let ticket = Ticket { engine: self, batch: batch.number };
        if std::mem::take(&mut state.watcher_asleep) {
            self.wake_watcher.notify_one();
        }
        drop(guard);
        progress.advance(Stage::Recorded(ticket), ready);
        Some(ticket)
    }

    /// Waits for batch `number`, the oldest when the caller looked, then completes it and any others that are done.
    fn retire(&self, number: u64, serial: Option<Serial>) {
        let outcome = serial.map_or(Ok(()), |serial| self.vulkan.wait(serial)).map_err(Into::into);
        let (mut ready, mut retired) = (Ready::default(), SmallVec::<[Batch; 4]>::new());
        let mut last_end = self.completing.lock();
        let mut finished = None;
        loop {
            let mut state = self.state.lock();
            let Some(oldest) = state.in_flight.front() else { break };
            let mut has_finished = || oldest.serial <= *finished.get_or_insert_with(|| self.vulkan.finished().ok());
            if oldest.number > number && (outcome.is_err() || !has_finished()) {
                break;
            }
            let Some(mut batch) = state.in_flight.pop_front() else { break };
            drop(state);
            batch.complete(&outcome, &mut last_end, &mut ready);
            retired.push(batch);
        }
        drop(last_end);
        ready.run();
        for batch in retired.into_iter().filter_map(Batch::recycle) {
            let mut state = self.state.lock();
            if state.spare.len() < MAX_SPARE_BATCHES {
                state.spare.push(batch);
            }
        }
    }

    fn watch(&self) {
        let mut seen = 0;
        loop {
            let mut state = self.state.lock();
            if state.open.is_none() && state.in_flight.is_empty() && seen == state.newest {
                state.watcher_asleep = true;
                self.wake_watcher.wait(&mut state);
            }
            if !state.is_urgent() {
                self.wake_watcher.wait_for(&mut state, TICK);
            }
            seen = state.newest;
            drop(state);
            gate::pass(|| {
                let mut state = self.state.lock();
                state.flush();
                let unattended = state.waiters == 0 || state.is_urgent();
                if let Some(oldest) = state.in_flight.front().filter(|_| unattended) {
                    let (number, serial) = (oldest.number, oldest.serial);
                    drop(state);
                    self.retire(number, serial);
                }
            });
        }
    }

    /// Waits for all that has been submitted.
    pub(super) fn drain(&self) {
        // Whoever holds the lock may have passed the gate and be about to submit.
        drop(self.state.lock());
        // A lost device is idle too.
        let _ = self.vulkan.wait_idle();
    }
}
