//! What the runtime does when one of a queue's commands ends.

use std::sync::Arc;

use scoria_scheduler::{self as scheduler, CALLBACKS, Event, Report};

use super::Queue;
use crate::error::Error;
use crate::log::complain;
use crate::memory::Footprint;
use crate::pool::Pool;
use crate::trace::{self, Subject, Track};

static SPARES: Pool<Box<Completion>> = Pool::new();

/// It is empty while it is a spare.
struct Completion(Option<Contents>);

struct Contents {
    queue: Arc<Queue>,
    command_type: u32,
    footprint: Footprint,
    subject: Subject,
    /// Its number among the context's commands with indirect access.
    indirect_user: Option<u64>,
}

/// The completion of the command that ends `event`. It keeps what the command uses until then.
pub(super) fn new(
    queue: &Arc<Queue>,
    command_type: u32,
    footprint: Footprint,
    subject: Subject,
    event: &Arc<Event>,
) -> Box<dyn scheduler::Completion> {
    let indirect_user = footprint.is_indirect.then(|| queue.context.shared().users.add(event));
    let mut completion = SPARES.take().unwrap_or_else(|| Box::new(Completion(None)));
    completion.0 = Some(Contents { queue: queue.clone(), command_type, footprint, subject, indirect_user });
    completion
}

impl scheduler::Completion for Completion {
    fn complete(&mut self, own: scheduler::Result<()>, report: Report) -> scheduler::Result<()> {
        let Some(Contents { queue, command_type, footprint, subject, indirect_user }) = &self.0 else { return own };
        let result = footprint.propagate(&queue.context, queue.slot, own);
        indirect_user.inspect(|&number| queue.context.shared().users.end(number));
        match &result {
            Ok(()) => {}
            Err(cause @ scheduler::Error::Dependency(_)) => {
                complain!("a command did not run: {}", Error::from(cause.clone()));
            }
            Err(cause) => {
                let message = format!("a command failed: {}", Error::from(cause.clone()));
                complain!("{message}");
                let context = queue.context.clone();
                CALLBACKS.post(move || context.notify(&message));
            }
        }
        let result = queue.poison.propagate(result, queue.is_in_order());
        if let Some(times) = report.times.filter(|_| trace::is_on()) {
            let track = if report.is_on_device { queue.device().track() } else { Track::Thread };
            trace::command(track, *command_type, subject, queue.number, times, result.clone().err().map(Error::from));
        }
        result
    }

    fn recycle(mut self: Box<Self>) {
        if let Some(contents) = self.0.take() {
            contents.footprint.recycle();
        }
        SPARES.give(self);
    }
}
