//! Commands that every use of some storage must follow, though the application knows nothing of them.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use parking_lot::Mutex;
use scoria_scheduler::{Event, Result};

/// One such command, which is [bound to end](Event::is_bound_to_end).
#[derive(Clone)]
pub(crate) enum Prerequisite {
    /// It gives the memory its contents, so its failure is that of every user.
    Fills(Arc<Event>),
    /// It uses the memory as part of a buffer that has been released.
    Vacates(Arc<Event>),
}

#[derive(Default)]
pub(super) struct Prerequisites {
    list: Mutex<Vec<Prerequisite>>,
    /// Spares nearly every command the lock.
    has_any: AtomicBool,
}

impl Prerequisite {
    pub(super) fn event(&self) -> &Arc<Event> {
        let (Self::Fills(event) | Self::Vacates(event)) = self;
        event
    }

    fn is_met(&self) -> bool {
        self.event().has_ended() && (matches!(self, Self::Vacates(_)) || self.event().error().is_none())
    }
}

impl Prerequisites {
    pub fn extend(&self, more: impl IntoIterator<Item = Prerequisite>) {
        let mut list = self.list.lock();
        list.extend(more);
        self.has_any.store(!list.is_empty(), SeqCst);
    }

    /// Those that have yet to be met.
    pub fn unmet(&self) -> Vec<Prerequisite> {
        if !self.has_any.load(SeqCst) {
            return Vec::new();
        }
        let mut list = self.list.lock();
        list.retain(|prerequisite| !prerequisite.is_met());
        self.has_any.store(!list.is_empty(), SeqCst);
        list.clone()
    }

    /// Blocks until they have ended.
    pub fn wait(&self) -> Result<()> {
        self.unmet().iter().try_for_each(|prerequisite| match prerequisite {
            Prerequisite::Fills(event) => event.wait(),
            Prerequisite::Vacates(event) => event.wait().or(Ok(())),
        })
    }
}
