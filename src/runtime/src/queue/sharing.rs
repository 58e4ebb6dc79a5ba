//! The commands by which a queue takes turns with others, and with other APIs.

use std::sync::Arc;

use scoria_scheduler::{Status, Work};

use super::{Enqueue, Queue, Task};
use crate::error::{Result, ensure};
use crate::event::Event;
use crate::memory::{Handover, Manner, Memory, Runs, Use};
use crate::semaphore::Semaphore;

impl Queue {
    /// Enqueues the taking over of external memory, or its handing back.
    pub fn hand_over(self: &Arc<Self>, request: Enqueue, memories: &[Arc<Memory>], acquires: bool) -> Result<Event> {
        check_unfailed(&request)?;
        for memory in memories {
            ensure!(memory.context() == &self.context, CL_INVALID_COMMAND_QUEUE, "the memory is of another context");
            memory.check_imported_on(self.slot)?;
        }
        let manner = |size| if acquires { Manner::RestoresDestination(Runs::whole(size)) } else { Manner::Reads };
        let uses: Vec<_> = memories.iter().map(|memory| Use::new(memory, manner(memory.size()))).collect();
        let spans = memories.iter().map(|memory| memory.span(self.slot)).collect::<Result<_>>()?;
        self.enqueue(request, Task::new(uses, Work::device(Handover { spans, acquires })))
    }

    /// Enqueues a wait for semaphores, which holds up no other queue.
    pub fn wait_for(self: &Arc<Self>, request: Enqueue, semaphores: &[Arc<Semaphore>]) -> Result<Event> {
        self.check_semaphores(&request, semaphores)?;
        let waits = semaphores.iter().map(|semaphore| Task::new([], semaphore.wait()));
        self.enqueue_after(request, waits.collect(), Task::nothing())
    }

    /// Enqueues the signalling of semaphores.
    pub fn signal(self: &Arc<Self>, request: Enqueue, semaphores: &[Arc<Semaphore>]) -> Result<Event> {
        self.check_semaphores(&request, semaphores)?;
        let signals: Vec<_> =
            semaphores.iter().map(|semaphore| semaphore.signal(self.engine)).collect::<Result<_>>()?;
        let on_device = signals.iter().filter_map(|signal| signal.device_work()).map(|work| Task::new([], work));
        let sent = signals.clone();
        let on_host = Work::host(false, move || {
            sent.iter().for_each(|signal| signal.deliver(Ok(())));
            Ok(())
        });
        let event = self.enqueue_after(request, on_device.collect(), Task::new([], on_host))?;
        signals.iter().for_each(|signal| signal.announce());
        // What waits for a signal that has failed must not wait for ever.
        event.inner().on_status(Status::Ended, move |result| {
            if let Err(cause) = result {
                signals.iter().for_each(|signal| signal.deliver(Err(cause.for_dependent())));
            }
        });
        Ok(event)
    }

    fn check_semaphores(&self, request: &Enqueue, semaphores: &[Arc<Semaphore>]) -> Result<()> {
        for semaphore in semaphores {
            ensure!(semaphore.context() == &self.context, CL_INVALID_CONTEXT, "the semaphore is of another context");
            ensure!(
                semaphore.device() == self.device(),
                CL_INVALID_COMMAND_QUEUE,
                "the semaphore is for another device"
            );
        }
        check_unfailed(request)
    }
}

fn check_unfailed(request: &Enqueue) -> Result<()> {
    let has_failed = request.wait_list.iter().any(|event| event.inner().error().is_some());
    ensure!(!has_failed, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event of the wait list has failed");
    Ok(())
}
