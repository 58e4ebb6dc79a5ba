//! A limit on how many commands of some kind run at once.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use crate::event::Event;

/// Lets each command start only when the one so many turns before it has ended.
pub struct Throttle {
    limit: usize,
    turns: Mutex<VecDeque<Arc<Event>>>,
}

impl Throttle {
    /// One that lets `limit` commands run at once.
    pub fn new(limit: usize) -> Arc<Self> {
        Arc::new(Self { limit, turns: Mutex::default() })
    }

    /// Gives the event that must end before a command starts. The command must be ready, or it could hold others up.
    pub(crate) fn take_turn(&self, command: &Arc<Event>) -> Option<Arc<Event>> {
        let mut turns = self.turns.lock();
        turns.push_back(command.clone());
        if turns.len() > self.limit { turns.pop_front() } else { None }
    }
}
