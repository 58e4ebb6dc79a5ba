//! The commands that call the application: native kernels, and its own way of freeing shared memory.

use std::sync::Arc;

use scoria_scheduler::Work;

use super::{Enqueue, Queue, Task};
use crate::error::{Result, error};
use crate::event::Event;
use crate::memory::{HostPtr, Manner, Memory, Span, Use};

impl Queue {
    /// Where a function given to [`call`](Self::call) finds a buffer, on a device with unified memory.
    pub fn host_address(&self, buffer: &Arc<Memory>) -> Result<HostPtr> {
        self.check_buffer(buffer)?;
        buffer.span(self.slot)?.host().ok_or_else(|| error!(CL_INVALID_OPERATION, "the buffer is not in host memory"))
    }

    /// Enqueues a call, on a thread of the driver, of a function that may read and write `buffers`.
    pub fn call(
        self: &Arc<Self>,
        request: Enqueue,
        buffers: Vec<Arc<Memory>>,
        function: impl FnOnce() + Send + 'static,
    ) -> Result<Event> {
        let uses: Vec<_> = buffers.iter().map(|buffer| Use::new(buffer, Manner::Changes)).collect();
        let spans = buffers.iter().map(|buffer| buffer.span(self.slot)).collect::<Result<Vec<_>>>()?;
        let job = move || {
            spans.iter().try_for_each(Span::invalidate)?;
            function();
            Ok(spans.iter().try_for_each(Span::flush)?)
        };
        self.enqueue(request, Task::new(uses, Work::host(false, job)))
    }
}
