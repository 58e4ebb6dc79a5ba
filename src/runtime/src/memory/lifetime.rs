//! Keeps a freed shared allocation until the commands that may use it have ended.
//!
//! A command that names an allocation holds it. One with indirect access may use any, so those commands are numbered, and
//! a freed allocation waits for all that came before its free.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use scoria_scheduler::Event;

use super::{Footprint, Storage};

/// The commands that name one allocation, and may not have ended.
#[derive(Default)]
pub(super) struct DirectUsers(Mutex<Vec<Arc<Event>>>);

/// A context's commands with indirect access, and the allocations that wait for them.
#[derive(Default)]
pub(crate) struct IndirectUsers(Mutex<State>);

#[derive(Default)]
struct State {
    /// From the oldest that has yet to end. One that has leaves a gap.
    users: VecDeque<Option<Arc<Event>>>,
    /// The number of that oldest.
    first: u64,
    /// Each with the number of the first command after its free.
    freed: VecDeque<(u64, Arc<Storage>)>,
}

impl DirectUsers {
    fn add(&self, user: &Arc<Event>) {
        let mut users = self.0.lock();
        if users.len() == users.capacity() {
            users.retain(|user| !user.has_ended());
            // However few had ended, as many again come before the next search.
            let left = users.len();
            users.reserve(left);
        }
        users.push(user.clone());
    }
}

impl IndirectUsers {
    /// Notes a new command. If that gives a number, the command must [end](Self::end) with it.
    pub fn add(&self, footprint: &Footprint, user: &Arc<Event>) -> Option<u64> {
        if !footprint.is_indirect {
            footprint.uses.iter().filter_map(|used| used.storage.users.as_ref()).for_each(|users| users.add(user));
            return None;
        }
        let mut state = self.0.lock();
        state.users.push_back(Some(user.clone()));
        Some(state.first + state.users.len() as u64 - 1)
    }

    /// Takes in that a command no longer runs, and lets go of what waited only for that.
    pub fn end(&self, number: u64) {
        let State { users, first, freed } = &mut *self.0.lock();
        users[(number - *first) as usize] = None;
        while users.pop_front_if(|user| user.is_none()).is_some() {
            *first += 1;
        }
        while freed.pop_front_if(|(next_user, _)| next_user <= first).is_some() {}
    }

    /// Keeps an allocation that has been freed for the commands so far. If it `waits`, it blocks until those have ended.
    pub(super) fn retire(&self, storage: Arc<Storage>, waits: bool) {
        let mut state = self.0.lock();
        let mut users = Vec::new();
        if waits {
            users.extend(storage.users.iter().flat_map(|users| users.0.lock().split_off(0)));
            users.extend(state.users.iter().flatten().cloned());
        }
        if !state.users.is_empty() {
            let next_user = state.first + state.users.len() as u64;
            state.freed.push_back((next_user, storage));
        }
        drop(state);
        // A failure is its own queue's concern.
        users.iter().rev().for_each(|user| drop(user.wait()));
    }
}
