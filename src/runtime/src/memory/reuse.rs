//! Gives the memory of a released buffer to a new one while commands still use it, whose commands then follow those.
//!
//! A loop that makes, uses and releases a temporary buffer may run far ahead of a GPU. Without this, each round that is
//! still queued would hold memory of its own.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use scoria_platform::Allocation;

use super::{Memory, Prerequisite, Storage};
use crate::error::{Result, ensure};

/// Smaller buffers are not worth the search.
pub(super) const MIN_BYTES: u64 = 64 << 10;
const MAX_CANDIDATES: usize = 64;

/// Whether a buffer's memory can go to another.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum State {
    #[default]
    Held,
    /// Something else than the application's references and its commands may still use it.
    Kept,
    Released,
    Reused,
}

/// The part of a buffer's storage that this concerns.
#[derive(Default)]
pub(super) struct Reuse(Mutex<State>);

/// A context's released buffers that commands still use, oldest first.
#[derive(Default)]
pub(crate) struct Released(Mutex<VecDeque<Weak<Storage>>>);

impl Reuse {
    /// Sees that the memory never goes to another buffer.
    pub fn keep(&self) {
        self.change(State::Held, State::Kept);
    }

    /// Takes in a new use. A kernel's arguments can still name a buffer that has been released.
    pub fn claim(&self) -> Result<()> {
        let mut state = self.0.lock();
        ensure!(*state != State::Reused, CL_INVALID_MEM_OBJECT, "the buffer has been released");
        if *state == State::Released {
            *state = State::Kept;
        }
        Ok(())
    }

    fn change(&self, from: State, to: State) -> bool {
        let mut state = self.0.lock();
        let applies = *state == from;
        *state = if applies { to } else { *state };
        applies
    }
}

impl Memory {
    /// Takes in that the application has given up its last reference.
    pub fn note_release(&self) {
        let Self { storage, context, .. } = self;
        let can_go = |reuse: &Reuse| !storage.has_escaped() && reuse.change(State::Held, State::Released);
        if storage.reuse.as_ref().is_some_and(can_go) {
            let mut released = context.released.0.lock();
            released.retain(|storage| storage.strong_count() > 0);
            if released.len() == MAX_CANDIDATES {
                released.pop_front();
            }
            released.push_back(Arc::downgrade(storage));
        }
    }
}

impl Released {
    /// Memory for `size` bytes, and the commands that have yet to leave it.
    ///
    /// The latest that suits is left alone, so that a new buffer can be filled while a kernel runs on the last.
    pub(super) fn take(&self, size: u64) -> Option<(Arc<Allocation>, Vec<Prerequisite>)> {
        let mut released = self.0.lock();
        let suitable = |(index, storage): (usize, &Weak<Storage>)| {
            let storage = storage.upgrade()?;
            let allocation = storage.home().filter(|it| (size..=size + size / 2).contains(&it.size()))?.clone();
            let users = storage.unfinished_users()?;
            Some((index, storage, allocation, users))
        };
        let mut candidates = released.iter().enumerate().filter_map(suitable);
        let (index, storage, allocation, users) = candidates.next()?;
        candidates.next()?;
        released.remove(index);
        let is_taken = storage.reuse.as_ref()?.change(State::Released, State::Reused);
        is_taken.then(|| (allocation, users.into_iter().map(Prerequisite::Vacates).collect()))
    }
}
