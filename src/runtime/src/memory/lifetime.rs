//! Keeps a freed shared allocation until the commands that may use it have ended.
//!
//! A command that names an allocation holds it. One with indirect access may use any, so those commands are numbered,
//! and a freed allocation waits for all that came before its free.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;
use scoria_scheduler::Event;

use super::Storage;

/// The commands that name one allocation, and may not have ended.
#[derive(Default)]
pub(super) struct DirectUsers(Mutex<Vec<(Arc<Event>, Option<Turn>)>>);

/// A command's place in an in-order queue, where it stands for all before it.
#[derive(Clone, Copy)]
pub(crate) struct Turn {
    pub queue: u64,
    pub number: u64,
}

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
    pub fn add(&self, user: &Arc<Event>, turn: Option<Turn>) {
        let mut users = self.0.lock();
        users.pop_if(|(_, last)| {
            last.zip(turn).is_some_and(|(last, own)| last.queue == own.queue && last.number <= own.number)
        });
        if users.len() == users.capacity() {
            users.retain(|(user, _)| !user.has_ended());
            // However few had ended, as many again come before the next search.
            let left = users.len();
            users.reserve(left);
        }
        users.push((user.clone(), turn));
    }

    /// Commands whose end is the end of all so far.
    pub fn unfinished(&self) -> Vec<Arc<Event>> {
        let mut users = self.0.lock();
        users.retain(|(user, _)| !user.has_ended());
        users.iter().map(|(user, _)| user.clone()).collect()
    }
}

impl IndirectUsers {
    /// Notes a new command, and gives the number that it must [end](Self::end) with.
    pub fn add(&self, user: &Arc<Event>) -> u64 {
        let mut state = self.0.lock();
        state.users.push_back(Some(user.clone()));
        state.first + state.users.len() as u64 - 1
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

    /// Keeps an allocation that has been freed for the commands so far. If it `waits`, it blocks until those have
    /// ended.
    pub(super) fn retire(&self, storage: Arc<Storage>, waits: bool) {
        let mut state = self.0.lock();
        let mut users = Vec::new();
        if waits {
            users.extend(storage.users.iter().flat_map(DirectUsers::unfinished));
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
