//! The commands on shared virtual memory. Each is the buffer command on the allocation that its pointer is in.

use std::sync::Arc;

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};

use super::transfers::{check_map_flags, check_migration_flags, check_pattern};
use super::{Enqueue, Queue};
use crate::exec::Work;
use crate::memory::{Manner, Use, copy_on_host, fill_host};
use crate::{Event, HostPtr, Memory, Rect, Result, ensure, error};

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

    fn shared_buffer(&self, pointer: HostPtr) -> Option<(Arc<Memory>, u64)> {
        Memory::around_shared(&self.context, pointer)
    }

    /// Enqueues a copy. Either side may be shared memory or the application's own.
    pub fn copy_shared(self: &Arc<Self>, request: Enqueue, from: HostPtr, to: HostPtr, size: u64) -> Result<Event> {
        let apart = from.address().abs_diff(to.address()) >= size;
        ensure!(apart, CL_MEM_COPY_OVERLAP, "the source and destination overlap");
        let rect = |from, to| Rect::linear(from, to, size);
        match (self.shared_buffer(from), self.shared_buffer(to)) {
            (Some((from, at)), Some((to, to_at))) => self.copy(request, &from, &to, rect(at, to_at)),
            (Some((from, at)), None) => self.read(request, &from, to, rect(at, 0)),
            (None, Some((to, at))) => self.write(request, from, &to, rect(0, at)),
            (None, None) => self.enqueue(request, &[], copy_on_host(from, to, size)),
        }
    }

    /// Enqueues the filling of `size` bytes with a pattern.
    pub fn fill_shared(self: &Arc<Self>, request: Enqueue, to: HostPtr, pattern: &[u8], size: u64) -> Result<Event> {
        check_pattern(pattern, to.address(), size)?;
        match self.shared_buffer(to) {
            Some((buffer, offset)) => self.fill(request, &buffer, pattern, offset, size),
            None => self.enqueue(request, &[], fill_host(to, size, pattern)),
        }
    }

    /// Enqueues the point from which the host may use `size` bytes. They are in its address space all along.
    pub fn map_shared(self: &Arc<Self>, request: Enqueue, pointer: HostPtr, flags: u64, size: u64) -> Result<Event> {
        check_map_flags(flags)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is zero");
        let shared = self.shared_buffer(pointer);
        let inside = shared.as_ref().is_none_or(|(buffer, offset)| size <= buffer.size() - offset);
        ensure!(inside, CL_INVALID_VALUE, "{size} bytes at {:#x} run past their allocation", pointer.address());
        let mut uses = Vec::new();
        if let Some((buffer, offset)) = shared {
            let runs = Rect::linear(offset, offset, size).resolve(buffer.size(), buffer.size())?;
            let reads = (flags != CL_MAP_WRITE_INVALIDATE_REGION).then_some(Manner::ReadsSource(runs));
            let replaces = (flags != CL_MAP_READ).then_some(Manner::ReplacesDestination(runs));
            uses.extend(reads.into_iter().chain(replaces).map(|manner| Use::new(&buffer, manner)));
        }
        self.enqueue(request, &uses, Work::Nothing)
    }

    /// Enqueues the migration of ranges, each an address and a size, to the queue's device.
    pub fn migrate_shared(self: &Arc<Self>, request: Enqueue, ranges: &[(u64, u64)], flags: u64) -> Result<Event> {
        check_migration_flags(flags)?;
        let locate = |&(address, size): &(u64, u64)| {
            let shared = self.context.shared().find(address).filter(|shared| size <= shared.bytes_from(address));
            let outside = || error!(CL_INVALID_VALUE, "{size} bytes at {address:#x} are not in a shared allocation");
            Ok(shared.ok_or_else(outside)?.for_kernel(&self.context, self.slot, Manner::Moves)?.1)
        };
        self.enqueue(request, &ranges.iter().map(locate).collect::<Result<Vec<_>>>()?, Work::Nothing)
    }

    /// Enqueues the freeing of the shared allocations at `addresses`. Null is skipped.
    pub fn free_shared(self: &Arc<Self>, request: Enqueue, addresses: Vec<u64>) -> Result<Event> {
        let context = self.context.clone();
        let free = move || addresses.into_iter().filter(|&at| at != 0).try_for_each(|at| context.free_shared(at));
        self.enqueue(request, &[], Work::host(true, free))
    }
}
