//! Moves a `CL_MEM_ALLOC_HOST_PTR` buffer to a discrete GPU's own memory when a kernel first uses it.
//!
//! Until then it lies in the host's memory, so one that only serves as pinned memory never takes any of the device's.
//! Afterwards its mappings still appear there, as copies.

use std::sync::{Arc, OnceLock};
use std::thread::{self, ThreadId};

use parking_lot::Mutex;
use scoria_platform::{Allocation, Placement};
use scoria_scheduler::Work;
use smallvec::SmallVec;

use super::{DeviceCopy, Memory, Prerequisite, Runs, Span};
use crate::device::Device;

#[derive(Default)]
pub(super) struct Relocation {
    on_device: OnceLock<Arc<Allocation>>,
    state: Mutex<State>,
}

/// What holds the buffer where it is.
#[derive(Default)]
struct State {
    /// The threads that have been told where it is, for a command that they have yet to enqueue.
    enqueuing: SmallVec<[ThreadId; 2]>,
    mappings: usize,
    is_fixed: bool,
}

impl Relocation {
    /// Its memory on the device, once it has moved. Otherwise it stays until the thread has
    /// [enqueued](Self::note_enqueued).
    pub fn locate(&self) -> Option<&Arc<Allocation>> {
        self.on_device.get().or_else(|| {
            let enqueuing = &mut self.state.lock().enqueuing;
            let own = thread::current().id();
            enqueuing.extend((!enqueuing.contains(&own)).then_some(own));
            self.on_device.get()
        })
    }

    pub fn has_moved(&self) -> bool {
        self.on_device.get().is_some()
    }

    /// Takes in that the thread's command is among the buffer's users.
    pub fn note_enqueued(&self) {
        if !self.has_moved() {
            self.state.lock().enqueuing.retain(|thread| *thread != thread::current().id());
        }
    }

    pub fn count_mappings(&self, change: isize) {
        let mappings = &mut self.state.lock().mappings;
        *mappings = mappings.saturating_add_signed(change);
    }

    /// Sees that it stays where it is now.
    pub fn fix(&self) {
        self.state.lock().is_fixed = true;
    }
}

impl Memory {
    /// Moves it for a kernel, if it is such a buffer and nothing holds it where it is. A later launch tries again.
    pub(crate) fn relocate(&self) {
        let Self { storage, context, .. } = self;
        let Some(relocation) = storage.relocation.as_ref().filter(|it| !it.has_moved()) else { return };
        let state = relocation.state.lock();
        if state.is_fixed
            || state.mappings > 0
            || !state.enqueuing.is_empty()
            || storage.has_escaped()
            || relocation.has_moved()
        {
            return;
        }
        let device = &context.devices()[0];
        let (Some(users), Some(on_host), Ok(engine)) = (storage.unfinished_users(), storage.home(), device.engine())
        else {
            return;
        };
        let allocation = engine.vulkan().allocate(on_host.size(), Device::BUFFER_ALIGNMENT, Placement::Device);
        let Some(on_device) = allocation.ok().filter(Allocation::is_local).map(Arc::new) else { return };
        let [from, to] = [on_host, &on_device].map(|side| Span::whole(side.clone()));
        let copy = DeviceCopy::new(device, from, to, Runs::whole(on_host.size()));
        storage.prerequisites.extend([Prerequisite::Fills(engine.run(Work::device(copy), users))]);
        relocation.on_device.get_or_init(|| on_device);
    }
}
