//! Priority and throttle. A device runs commands in the order that it takes them, so both limit how many of a queue's it has.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::exec::{Engine, Progress};

/// A priority, or a throttle, of which the highest is full speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Level {
    Low,
    Medium,
    High,
}

pub(super) struct Hints {
    engine: &'static Engine,
    priority: Level,
    throttle: Level,
    /// The last of the queue's commands that became ready, while there is a limit.
    turns: Mutex<VecDeque<Arc<Progress>>>,
}

impl Hints {
    pub fn new(engine: &'static Engine, priority: Option<Level>, throttle: Option<Level>) -> Self {
        let (priority, throttle) = (priority.unwrap_or(Level::Medium), throttle.unwrap_or(Level::High));
        engine.urgent_queues.fetch_add((priority == Level::High).into(), Relaxed);
        Self { engine, priority, throttle, turns: Mutex::default() }
    }

    fn most_on_device(&self) -> Option<usize> {
        match (self.throttle, self.priority) {
            // The device rests between one command and the next.
            (Level::Low, _) => Some(1),
            (_, Level::Low) => Some(2),
            (Level::Medium, _) => Some(8),
            (_, Level::Medium) if self.engine.urgent_queues.load(Relaxed) > 0 => Some(8),
            _ => None,
        }
    }

    /// Gives the command that must end before this one starts. It must be ready, or it could hold others up.
    pub fn take_turn(&self, command: &Arc<Progress>) -> Option<Arc<Progress>> {
        let (most, mut turns) = (self.most_on_device()?, self.turns.lock());
        turns.push_back(command.clone());
        if turns.len() > most { turns.pop_front() } else { None }
    }
}

impl Drop for Hints {
    fn drop(&mut self) {
        self.engine.urgent_queues.fetch_sub((self.priority == Level::High).into(), Relaxed);
    }
}
