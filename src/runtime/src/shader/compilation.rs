//! A variant that a background thread is making, or has made.

use std::sync::{Arc, OnceLock};

use scoria_scheduler::{Event, Workers, contain, exit};

use super::Variant;
use crate::error::Result;
use crate::stack::with_room;

static COMPILERS: Workers = Workers::for_all_cores("scoria-compile");

/// A variant, or the promise of one.
pub(crate) struct Compilation {
    outcome: OnceLock<Result<Variant>>,
    event: Arc<Event>,
}

impl Compilation {
    /// One that its maker must [start](Self::start).
    pub fn new() -> Arc<Self> {
        let event = Event::manual();
        event.bind_to_end();
        Arc::new(Self { outcome: OnceLock::new(), event: event.into() })
    }

    /// Has a thread call `make`, and then start the commands that waited for that.
    pub fn start(self: &Arc<Self>, make: impl Fn() -> Result<Variant> + Send + Sync + 'static) {
        self.start_on(&COMPILERS, make);
    }

    /// The same on other threads.
    pub fn start_on(
        self: &Arc<Self>,
        workers: &'static Workers,
        make: impl Fn() -> Result<Variant> + Send + Sync + 'static,
    ) {
        let own = self.clone();
        workers.post_ungated(move || {
            let outcome = contain(|| with_room(&make));
            exit::pass(move || {
                // It may be the last to hold some Vulkan objects.
                drop(make);
                own.outcome.get_or_init(|| outcome);
                own.event.set(Ok(()));
            });
        });
    }

    pub fn outcome(&self) -> Option<&Result<Variant>> {
        self.outcome.get()
    }

    pub fn variant(&self) -> Option<&Variant> {
        self.outcome()?.as_ref().ok()
    }

    /// Unless there is an outcome: an event that ends, and never fails, once there is.
    pub fn pending(&self) -> Option<Arc<Event>> {
        self.outcome().is_none().then(|| self.event.clone())
    }
}
