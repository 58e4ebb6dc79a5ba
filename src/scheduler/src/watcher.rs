//! An engine's own threads. They submit and complete what no other thread sees to, and give back memory that lies
//! unused.

use std::time::Duration;

use parking_lot::MutexGuard;

use crate::engine::{Engine, State};
use crate::exit;

/// How often the watcher looks while commands come: with eager submission, and without.
const SHORT_TICK: Duration = Duration::from_micros(100);
const LONG_TICK: Duration = Duration::from_millis(1);
/// How long a device is idle before its scratch buffer and its spare batches go.
const REST: Duration = Duration::from_secs(1);
/// How long a block of memory lies unused before the driver gets it back.
const SPARE_TIME: Duration = Duration::from_secs(2);

impl Engine {
    pub(crate) fn watch(&self) {
        let tick = if self.vulkan().description().tuning.eager_submission { SHORT_TICK } else { LONG_TICK };
        let mut seen = 0;
        loop {
            let mut state = self.state.lock();
            if state.schedule.is_idle() && seen == state.schedule.accepted {
                self.sleep(&mut state);
            }
            if !state.is_urgent() {
                self.wake_watcher.wait_for(&mut state, tick);
            }
            drop(state);
            exit::pass(|| {
                let mut state = self.state.lock();
                let has_grown = std::mem::replace(&mut seen, state.schedule.accepted) != seen;
                self.look(&mut state, has_grown);
            });
        }
    }

    /// `has_grown` tells whether commands have come since the last look.
    fn look(&self, state: &mut MutexGuard<State>, has_grown: bool) {
        state.schedule.resume();
        if has_grown {
            state.schedule.flush()
        } else {
            state.schedule.top_up()
        }
        if state.is_urgent() {
            self.retire_oldest(state, self.vulkan().polling_deadline());
            return;
        }
        // A thread that waits completes what it waits for, and one that enqueues is likely to wait soon.
        let has_finished = state.schedule.unfinished() < state.schedule.in_flight.len();
        if !has_grown || (has_finished && state.waiters == 0) {
            self.retire_oldest(state, None);
        }
    }

    /// Returns when the watcher is wanted again.
    fn sleep(&self, state: &mut MutexGuard<State>) {
        state.watcher_asleep = true;
        if self.wake_watcher.wait_while_for(state, |state| state.watcher_asleep, REST).timed_out() {
            let surplus = state.schedule.take_surplus();
            MutexGuard::unlocked(state, || exit::pass(|| drop(surplus)));
            self.wake_watcher.wait_while(state, |state| state.watcher_asleep);
        }
    }

    /// Memory is freed on any thread and with no command, so this cannot be the watcher's job.
    pub(crate) fn reclaim(&self) {
        loop {
            self.vulkan().wait_for_spares();
            std::thread::sleep(SPARE_TIME / 4);
            exit::pass(|| self.vulkan().release_spares(SPARE_TIME));
        }
    }
}
