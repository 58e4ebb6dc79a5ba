//! The order among a queue's commands.

use std::collections::VecDeque;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::exec::{Progress, Stage};

/// As many as the batches that an engine keeps can hold.
const MAX_RECENT: usize = 2048;

/// The commands that a new one may have to follow.
#[derive(Default)]
pub(super) struct Order {
    /// The last barrier. In an in-order queue every command is one.
    barrier: Option<Arc<Progress>>,
    /// The commands that the last barrier does not wait for.
    loose: Vec<Arc<Progress>>,
    /// The latest commands, oldest first, whose memory later ones take over.
    recent: VecDeque<Arc<Progress>>,
}

/// A command's place in the order.
pub(super) struct Place {
    pub progress: Arc<Progress>,
    pub follows: SmallVec<[Arc<Progress>; 1]>,
}

impl Order {
    /// Commands whose end is the end of all so far.
    pub fn pending(&mut self) -> SmallVec<[Arc<Progress>; 1]> {
        self.loose.retain(|progress| !progress.is_done());
        self.barrier.iter().chain(&self.loose).filter(|progress| !progress.is_done()).cloned().collect()
    }

    /// Whether a new command would have to wait for the last barrier.
    pub fn is_held_up(&self) -> bool {
        self.barrier.as_ref().is_some_and(|barrier| !barrier.is_done())
    }

    /// Adds a command, which may come `after_all` others or only after the last barrier.
    pub fn add(&mut self, queued: u64, after_all: bool, is_barrier: bool) -> Place {
        let follows = if after_all { self.pending() } else { self.barrier.iter().cloned().collect() };
        if after_all {
            self.loose.clear();
        } else if self.loose.len() == self.loose.capacity() {
            self.loose.retain(|progress| !progress.is_done());
            // However few had ended, as many again come before the next search.
            self.loose.reserve(self.loose.len());
        }
        let progress = self.share(Progress::new(Stage::Queued, queued));
        if is_barrier {
            self.barrier = Some(progress.clone());
        } else {
            self.loose.push(progress.clone());
        }
        Place { progress, follows }
    }

    /// Like `Arc::new`, but takes the memory of the oldest command if nothing refers to that any more.
    fn share(&mut self, progress: Progress) -> Arc<Progress> {
        let shared = match self.recent.front_mut().and_then(Arc::get_mut) {
            Some(oldest) => {
                *oldest = progress;
                self.recent.pop_front().expect("it was just there")
            }
            None => Arc::new(progress),
        };
        if self.recent.len() == MAX_RECENT {
            // The application may keep an event for ever.
            self.recent.pop_front();
        }
        self.recent.push_back(shared.clone());
        shared
    }
}
