//! The order among a queue's commands.

use std::collections::VecDeque;
use std::sync::Arc;

use scoria_scheduler::Event;
use smallvec::SmallVec;

/// As many as the batches that an engine keeps can hold.
const MAX_RECENT: usize = 2048;
/// More than the commands of a batch, which hold their events for a moment after they have ended.
const MIN_RECENT: usize = 512;

/// The commands that a new one may have to follow.
#[derive(Default)]
pub(super) struct Order {
    /// The last barrier. In an in-order queue every command is one.
    barrier: Option<Arc<Event>>,
    /// The commands that the last barrier does not wait for.
    loose: Vec<Arc<Event>>,
    /// The latest commands, oldest first, whose memory later ones take over.
    recent: VecDeque<Arc<Event>>,
    added: u64,
}

/// A command's place in the order.
pub(super) struct QueuePosition {
    pub number: u64,
    pub event: Arc<Event>,
    pub follows: SmallVec<[Arc<Event>; 1]>,
}

impl Order {
    /// Commands whose end is the end of all so far.
    pub fn pending(&mut self) -> SmallVec<[Arc<Event>; 1]> {
        self.loose.retain(|event| !event.has_ended());
        self.barrier.iter().chain(&self.loose).filter(|event| !event.has_ended()).cloned().collect()
    }

    /// Whether a new command would have to wait for the last barrier.
    pub fn is_held_up(&self) -> bool {
        self.barrier.as_ref().is_some_and(|barrier| !barrier.has_ended())
    }

    /// Adds a command, which may come `after_all` others or only after the last barrier.
    pub fn add(&mut self, queued: u64, after_all: bool, is_barrier: bool) -> QueuePosition {
        let follows = if after_all { self.pending() } else { self.barrier.iter().cloned().collect() };
        if after_all {
            self.loose.clear();
        } else if self.loose.len() == self.loose.capacity() {
            self.loose.retain(|event| !event.has_ended());
            // However few had ended, as many again come before the next search.
            self.loose.reserve(self.loose.len());
        }
        let event = self.share(Event::queued_at(queued));
        if is_barrier {
            self.barrier = Some(event.clone());
        } else {
            self.loose.push(event.clone());
        }
        self.added += 1;
        QueuePosition { number: self.added, event, follows }
    }

    /// Like `Arc::new`, but takes the memory of the oldest command if nothing refers to that any more.
    fn share(&mut self, event: Event) -> Arc<Event> {
        let shared = match self.recent.front_mut().and_then(Arc::get_mut) {
            Some(oldest) => {
                *oldest = event;
                self.recent.pop_front().expect("it was just there")
            }
            None => Arc::new(event),
        };
        // The application may keep an event for ever.
        let count = self.recent.len();
        let is_kept = |oldest: &Arc<Event>| count > MIN_RECENT && Arc::strong_count(oldest) > 1 && oldest.has_ended();
        self.recent.pop_front_if(|oldest| count == MAX_RECENT || is_kept(oldest));
        self.recent.push_back(shared.clone());
        shared
    }
}
