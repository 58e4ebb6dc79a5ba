//! All that a failed command does to later ones, besides those that have it in their wait lists.
//!
//! An application may miss a failure, or retry the call that reported it. Neither may give it wrong results.
//!
//! - A failed command poisons the memory that it writes. Reading that fails, and poisons what the reader writes, until a
//!   write, a fill or a copy replaces it.
//! - A kernel may leave bytes as they were, so it clears poison only where the failed command never ran. It is then the retry.
//! - On an in-order queue, later commands fail too, until the application has been told.
//! - A command that a user event cancelled poisons nothing.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use parking_lot::Mutex;
use rangemap::RangeMap;
use scoria_scheduler::{Error, Result};

use crate::error::Cancelled;

/// The number of objects that have any poison.
static POISONED_OBJECTS: AtomicUsize = AtomicUsize::new(0);

/// The poisoned bytes of one object.
#[derive(Default)]
pub(crate) struct Poison(Mutex<RangeMap<u64, Cause>>);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the memory has not been overwritten since a failure: {message}")]
struct Cause {
    message: Arc<str>,
    /// Whether the failed command never ran, so that the memory is only out of date.
    is_intact: bool,
}

/// What a command does to some bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Effect {
    Reads,
    /// It may read and write any of them.
    Changes,
    Replaces,
    /// It writes back what may be the bytes that were there.
    Restores,
}

/// A command's use of one object.
pub(crate) trait Subject {
    fn poison(&self) -> &Poison;

    /// What it does to the contents, if anything.
    fn effect(&self) -> Option<Effect>;

    fn ranges(&self) -> impl Iterator<Item = Range<u64>>;
}

/// Whether [`propagate`] could do anything with this result.
pub(crate) fn may_propagate(result: &Result<()>) -> bool {
    result.is_err() || POISONED_OBJECTS.load(Relaxed) > 0
}

/// The result of a command that has ended, given its own. Commands must come here in the order that they ran in.
pub(crate) fn propagate(uses: &[impl Subject], own: Result<()>) -> Result<()> {
    let result = own.and_then(|()| uses.iter().try_for_each(check));
    let cause = match &result {
        Err(error) if error.downcast_ref::<Cancelled>().is_some() => return result,
        Err(error) => Some(Cause::of(error)),
        Ok(()) => None,
    };
    for used in uses {
        match (&cause, used.effect()) {
            (Some(cause), Some(Effect::Changes | Effect::Replaces | Effect::Restores)) => {
                used.poison().update(|bytes| used.ranges().for_each(|range| bytes.insert(range, cause.clone())));
            }
            (None, Some(Effect::Changes | Effect::Replaces)) => used.poison().update(|bytes| {
                if !bytes.is_empty() {
                    used.ranges().for_each(|range| bytes.remove(range));
                }
            }),
            _ => {}
        }
    }
    result
}

/// Fails if it reads poison.
fn check(used: &impl Subject) -> Result<()> {
    let bytes = used.poison().0.lock();
    let (false, Some(effect @ (Effect::Reads | Effect::Changes))) = (bytes.is_empty(), used.effect()) else {
        return Ok(());
    };
    let counts = |cause: &&Cause| !(cause.is_intact && effect == Effect::Changes);
    let cause = used.ranges().find_map(|range| bytes.overlapping(range).map(|(_, cause)| cause).find(counts));
    cause.map_or(Ok(()), |cause| Err(Error::client(cause.clone())))
}

impl Cause {
    fn of(error: &Error) -> Self {
        let message = error.downcast_ref::<Self>().map(|passed_on| passed_on.message.clone());
        Self {
            message: message.unwrap_or_else(|| crate::error::Error::from(error.clone()).message().into()),
            is_intact: matches!(error, Error::NotRun(_)),
        }
    }
}

impl Poison {
    fn update(&self, change: impl FnOnce(&mut RangeMap<u64, Cause>)) {
        let mut bytes = self.0.lock();
        let was_clean = bytes.is_empty();
        change(&mut bytes);
        match (was_clean, bytes.is_empty()) {
            (true, false) => _ = POISONED_OBJECTS.fetch_add(1, Relaxed),
            (false, true) => _ = POISONED_OBJECTS.fetch_sub(1, Relaxed),
            _ => {}
        }
    }
}

impl Drop for Poison {
    fn drop(&mut self) {
        self.update(RangeMap::clear);
    }
}

/// The first failure on a queue that the application has not been told of.
#[derive(Default)]
pub(crate) struct QueuePoison(Mutex<Option<Error>>);

impl QueuePoison {
    /// The result that a command of the queue ends with, given its own.
    pub fn propagate(&self, own: Result<()>, is_in_order: bool) -> Result<()> {
        let mut unreported = self.0.lock();
        match &own {
            Ok(()) if is_in_order => unreported.clone().map_or(own, Err),
            // The event that it waited for is the one to report.
            Ok(()) | Err(Error::Dependency(_)) => own,
            Err(error) => {
                unreported.get_or_insert_with(|| error.clone());
                own
            }
        }
    }

    /// Gives the failure, which the caller is about to report.
    pub fn take(&self) -> Result<()> {
        self.0.lock().take().map_or(Ok(()), Err)
    }
}
