//! The commands on memory that is held by its address. Each is the buffer command on the allocation that its pointer is
//! in.

use std::sync::Arc;

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};
use scoria_scheduler::Work;

use super::transfers::{check_map_flags, check_migration_flags, check_pattern};
use super::{Enqueue, Queue, Task};
use crate::error::{Result, ensure, error};
use crate::event::Event;
use crate::memory::{HostPtr, Manner, Memory, Rect, Runs, SharedKind, Use, copy_on_host, fill_host};

impl Queue {
    /// Fails unless the queue's device shares virtual memory.
    pub fn check_shares_memory(&self) -> Result<()> {
        ensure!(
            self.device().shares_virtual_memory(),
            CL_INVALID_OPERATION,
            "the device does not share virtual memory"
        );
        Ok(())
    }

    /// A buffer that starts at `pointer`, unless that is best treated as the application's own memory.
    fn shared_buffer(&self, pointer: HostPtr) -> Option<Arc<Memory>> {
        let shared = self.context.shared().find(pointer.address())?;
        // No command would bring another device's copy of the host's memory back.
        let is_reached = shared.is_on(self.slot) || !matches!(shared.info.kind, SharedKind::Host | SharedKind::Shared);
        is_reached.then(|| Arc::new(shared.buffer_at(&self.context, pointer.address())))
    }

    /// A buffer at `pointer`, if what was given as so many bytes of the host's memory is a device allocation.
    pub(super) fn device_buffer(&self, pointer: HostPtr, extent: u64) -> Result<Option<Arc<Memory>>> {
        let shared = self.context.shared().find(pointer.address()).filter(|it| it.info.kind == SharedKind::Device);
        shared
            .map(|shared| {
                self.check_extent(pointer, extent)
                    .map(|()| Arc::new(shared.buffer_at(&self.context, pointer.address())))
            })
            .transpose()
    }

    /// Fails if `size` bytes run past the allocation that they start in.
    fn check_extent(&self, pointer: HostPtr, size: u64) -> Result<()> {
        let address = pointer.address();
        let inside = self.context.shared().find(address).is_none_or(|shared| size <= shared.bytes_from(address));
        ensure!(inside, CL_INVALID_VALUE, "{size} bytes at {address:#x} run past their allocation");
        Ok(())
    }

    /// Keeps the shared allocation that a task takes for the host's memory, if `pointer` is in one.
    pub(super) fn holding(&self, pointer: HostPtr) -> Option<Use> {
        self.context.shared().find(pointer.address()).map(|shared| shared.used(Manner::Holds))
    }

    /// A copy. Either side may be shared memory or the application's own.
    pub fn copy_shared(&self, request: &Enqueue, from: HostPtr, to: HostPtr, size: u64) -> Result<Task> {
        let apart = from.address().abs_diff(to.address()) >= size;
        ensure!(apart, CL_MEM_COPY_OVERLAP, "the source and destination overlap");
        [from, to].into_iter().try_for_each(|side| self.check_extent(side, size))?;
        let rect = Rect::linear(0, 0, size);
        Ok(match (self.shared_buffer(from), self.shared_buffer(to)) {
            _ if size == 0 => Task::nothing(),
            (Some(from), Some(to)) => self.copy(&from, &to, rect)?,
            (Some(from), None) => self.read(request, &from, to, rect)?,
            (None, Some(to)) => self.write(request, from, &to, rect)?,
            (None, None) => {
                Task::new(self.holding(from).into_iter().chain(self.holding(to)), copy_on_host(from, to, size))
                    .moving(size)
            }
        })
    }

    /// The filling of `size` bytes with a pattern.
    pub fn fill_shared(&self, to: HostPtr, pattern: &[u8], size: u64) -> Result<Task> {
        check_pattern(pattern, to.address(), size)?;
        self.check_extent(to, size)?;
        match self.shared_buffer(to) {
            Some(buffer) => self.fill(&buffer, pattern, 0, size),
            None => Ok(Task::new(self.holding(to), fill_host(to, size, pattern)).moving(size)),
        }
    }

    /// Enqueues a hint on where unified memory is wanted. It never moves, so there is only the order to keep.
    pub fn hint_shared(self: &Arc<Self>, request: Enqueue, pointer: HostPtr, size: u64, flags: u64) -> Result<Event> {
        check_migration_flags(flags)?;
        self.check_extent(pointer, size)?;
        self.synchronize(request)
    }

    /// Enqueues the point from which the host may use `size` bytes. They are in its address space all along.
    pub fn map_shared(self: &Arc<Self>, request: Enqueue, pointer: HostPtr, flags: u64, size: u64) -> Result<Event> {
        check_map_flags(flags)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is zero");
        self.check_extent(pointer, size)?;
        let mut uses = Vec::new();
        if let Some(buffer) = self.shared_buffer(pointer) {
            let runs = Runs::whole(size);
            let reads = (flags != CL_MAP_WRITE_INVALIDATE_REGION).then_some(Manner::ReadsSource(runs));
            let replaces = (flags != CL_MAP_READ).then_some(Manner::ReplacesDestination(runs));
            uses.extend(reads.into_iter().chain(replaces).map(|manner| Use::new(&buffer, manner)));
        }
        self.enqueue(request, Task::new(uses, Work::Nothing))
    }

    /// Enqueues the migration of ranges, each an address and a size, to the queue's device.
    pub fn migrate_shared(self: &Arc<Self>, request: Enqueue, ranges: &[(u64, u64)], flags: u64) -> Result<Event> {
        check_migration_flags(flags)?;
        let locate = |&(address, size): &(u64, u64)| {
            let shared = self.context.shared().find(address).filter(|shared| size <= shared.bytes_from(address));
            let outside = || error!(CL_INVALID_VALUE, "{size} bytes at {address:#x} are not in a shared allocation");
            Ok(shared.ok_or_else(outside)?.for_kernel(&self.context, self.slot, Manner::Moves)?.1)
        };
        self.enqueue(request, Task::new(ranges.iter().map(locate).collect::<Result<Vec<_>>>()?, Work::Nothing))
    }

    /// Enqueues the freeing of the shared allocations at `addresses`. Null is skipped.
    pub fn free_shared(self: &Arc<Self>, request: Enqueue, addresses: Vec<u64>) -> Result<Event> {
        let context = self.context.clone();
        let free = move || {
            Ok(addresses.into_iter().filter(|&at| at != 0).try_for_each(|at| context.free_shared(at, false))?)
        };
        self.enqueue(request, Task::new([], Work::host(true, free)))
    }
}
