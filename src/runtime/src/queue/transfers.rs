//! The commands that move memory: read, write, copy, fill, map and migrate.

use std::sync::Arc;

use opencl_sys::{
    CL_MAP_READ, CL_MAP_WRITE, CL_MAP_WRITE_INVALIDATE_REGION, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED,
    CL_MIGRATE_MEM_OBJECT_HOST,
};
use scoria_scheduler::Work;

use super::{Enqueue, Queue, Task};
use crate::error::{Result, ensure, error};
use crate::event::Event;
use crate::memory::{
    DeviceCopy, Direction, Fill, HostPtr, Manner, Mapping, Memory, Position, Rect, Runs, Use, host_transfer,
};

impl Queue {
    pub(super) fn check_memory(&self, memory: &Memory) -> Result<()> {
        ensure!(memory.context() == &self.context, CL_INVALID_CONTEXT, "the memory object is of another context");
        Ok(())
    }

    pub(super) fn check_buffer(&self, memory: &Memory) -> Result<()> {
        ensure!(memory.is_buffer(), CL_INVALID_MEM_OBJECT, "the memory object is not a buffer");
        self.check_memory(memory)
    }

    fn position(&self, request: &Enqueue) -> Position<'_> {
        let is_awaited = || request.wait_list.iter().any(|event| !event.inner().has_ended());
        let is_behind = !request.blocking && (self.order.lock().is_held_up() || is_awaited());
        Position { device: self.device(), engine: self.engine, is_behind }
    }

    /// A copy from a buffer, the source of `rect`, to the host.
    pub fn read(&self, request: &Enqueue, from: &Arc<Memory>, to: HostPtr, rect: Rect) -> Result<Task> {
        self.check_buffer(from)?;
        self.read_runs(request, from, to, rect.resolve(from.size(), u64::MAX)?)
    }

    pub(super) fn read_runs(&self, request: &Enqueue, from: &Arc<Memory>, to: HostPtr, runs: Runs) -> Result<Task> {
        ensure!(from.flags().host_reads(), CL_INVALID_OPERATION, "the object's flags forbid the host to read it");
        if let Some(buffer) = self.device_buffer(to, runs.destination().end)? {
            return self.copy_runs(from, &buffer, runs);
        }
        let work = host_transfer(self.position(request), Direction::ToHost, from.span(self.slot)?, to, runs);
        Ok(Task::new(self.holding(to).into_iter().chain([Use::new(from, Manner::ReadsSource(runs))]), work)
            .moving(runs.bytes()))
    }

    /// A copy from the host to a buffer, the destination of `rect`.
    pub fn write(&self, request: &Enqueue, from: HostPtr, to: &Arc<Memory>, rect: Rect) -> Result<Task> {
        self.check_buffer(to)?;
        self.write_runs(request, from, to, rect.resolve(u64::MAX, to.size())?)
    }

    pub(super) fn write_runs(&self, request: &Enqueue, from: HostPtr, to: &Arc<Memory>, runs: Runs) -> Result<Task> {
        ensure!(to.flags().host_writes(), CL_INVALID_OPERATION, "the object's flags forbid the host to write it");
        if let Some(buffer) = self.device_buffer(from, runs.source().end)? {
            return self.copy_runs(&buffer, to, runs);
        }
        let work = host_transfer(self.position(request), Direction::ToDevice, to.span(self.slot)?, from, runs);
        Ok(Task::new(self.holding(from).into_iter().chain([Use::new(to, Manner::ReplacesDestination(runs))]), work)
            .moving(runs.bytes()))
    }

    /// A copy between buffers.
    pub fn copy(&self, from: &Arc<Memory>, to: &Arc<Memory>, rect: Rect) -> Result<Task> {
        self.check_buffer(from)?;
        self.check_buffer(to)?;
        let runs = rect.resolve(from.size(), to.size())?;
        let alike = !Arc::ptr_eq(from, to) || runs.shares_a_pitch();
        ensure!(alike, CL_INVALID_VALUE, "a copy within one buffer has different row and slice pitches");
        self.copy_runs(from, to, runs)
    }

    pub(super) fn copy_runs(&self, from: &Arc<Memory>, to: &Arc<Memory>, runs: Runs) -> Result<Task> {
        to.flags().check_mutable()?;
        ensure!(!from.overlaps(to, &runs), CL_MEM_COPY_OVERLAP, "the source and destination overlap");
        let work = DeviceCopy::new(self.device(), from.span(self.slot)?, to.span(self.slot)?, runs);
        let uses = [Use::new(from, Manner::ReadsSource(runs)), Use::new(to, Manner::ReplacesDestination(runs))];
        Ok(Task::repeatable(uses, Work::device(work)).moving(runs.bytes()))
    }

    /// The filling of `size` bytes with a pattern.
    pub fn fill(&self, buffer: &Arc<Memory>, pattern: &[u8], offset: u64, size: u64) -> Result<Task> {
        self.check_buffer(buffer)?;
        buffer.flags().check_mutable()?;
        check_pattern(pattern, offset, size)?;
        let span = buffer.span(self.slot)?.part(offset, size)?;
        let work = if size == 0 {
            Work::Nothing
        } else {
            Work::device(Fill::new(self.device(), span, Runs::whole(size), pattern))
        };
        Ok(Task::repeatable([Use::new(buffer, Manner::ReplacesDestination(Runs::whole(size).moved_to(offset)))], work)
            .moving(size))
    }

    /// Enqueues the mapping of part of a buffer, and returns where it will appear.
    pub fn map(
        self: &Arc<Self>,
        request: Enqueue,
        buffer: &Arc<Memory>,
        flags: u64,
        offset: u64,
        size: u64,
    ) -> Result<(Event, HostPtr)> {
        self.check_buffer(buffer)?;
        ensure!(size > 0, CL_INVALID_VALUE, "the size is zero");
        self.map_runs(request, buffer, flags, Rect::linear(offset, 0, size).resolve(buffer.size(), u64::MAX)?)
    }

    /// Maps the source of `runs`, with its pitches.
    pub(super) fn map_runs(
        self: &Arc<Self>,
        request: Enqueue,
        memory: &Arc<Memory>,
        flags: u64,
        runs: Runs,
    ) -> Result<(Event, HostPtr)> {
        check_map_flags(flags)?;
        memory.flags().check_map(flags)?;

        let span = memory.span(self.slot)?;
        let mapping = Mapping::new(self.engine, memory, &span, runs, flags)?;
        let invalidates = flags == CL_MAP_WRITE_INVALIDATE_REGION;
        let work = if invalidates {
            Work::Nothing
        } else {
            mapping.transfer(self.position(&request), Direction::ToHost, span)
        };
        let manner = if invalidates { Manner::Moves } else { Manner::ReadsSource(runs) };
        memory.count_mappings(1);
        let event = self.enqueue(request, Task::new([Use::new(memory, manner)], work).moving(runs.bytes()));
        let event = event.inspect_err(|_| memory.count_mappings(-1))?;
        let pointer = mapping.pointer();
        memory.mappings().add(mapping);
        Ok((event, pointer))
    }

    /// Enqueues the end of the mapping at `address`.
    pub fn unmap(self: &Arc<Self>, request: Enqueue, memory: &Arc<Memory>, address: usize) -> Result<Event> {
        self.check_memory(memory)?;
        let span = memory.span(self.slot)?;
        let mapping = memory.mappings().remove(address as u64);
        let mapping = mapping.ok_or_else(|| error!(CL_INVALID_VALUE, "nothing is mapped at {address:#x}"))?;
        let used = Use::new(memory, mapping.manner_of_end());
        let work = mapping.end(self.position(&request), span);
        self.enqueue(request, Task::new([used], work))
            .inspect(|_| memory.count_mappings(-1))
            .inspect_err(|_| memory.mappings().add(mapping))
    }

    /// Enqueues the migration of memory objects to the queue's device.
    pub fn migrate(self: &Arc<Self>, request: Enqueue, memories: &[Arc<Memory>], flags: u64) -> Result<Event> {
        memories.iter().try_for_each(|memory| self.check_memory(memory))?;
        check_migration_flags(flags)?;
        // With either flag nothing need move before its next use.
        let uses: Vec<_> =
            memories.iter().filter(|_| flags == 0).map(|memory| Use::new(memory, Manner::Moves)).collect();
        self.enqueue(request, Task::new(uses, Work::Nothing))
    }
}

pub(super) fn check_pattern(pattern: &[u8], start: u64, size: u64) -> Result<()> {
    let unit = pattern.len() as u64;
    ensure!(unit.is_power_of_two() && unit <= 128, CL_INVALID_VALUE, "a pattern cannot be {unit} bytes long");
    let aligned = (start | size).is_multiple_of(unit);
    ensure!(aligned, CL_INVALID_VALUE, "start {start} and size {size} are not multiples of the pattern's {unit}");
    Ok(())
}

pub(super) fn check_map_flags(flags: u64) -> Result<()> {
    let valid = flags == CL_MAP_WRITE_INVALIDATE_REGION || flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0;
    ensure!(valid, CL_INVALID_VALUE, "{flags:#x} is not a valid set of map flags");
    Ok(())
}

pub(super) fn check_migration_flags(flags: u64) -> Result<()> {
    let known = flags & !(CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED) == 0;
    ensure!(known, CL_INVALID_VALUE, "{flags:#x} is not a valid set of migration flags");
    Ok(())
}
