//! The commands that move the contents of buffers.

use opencl_sys::*;
use scoria_runtime::{Frame, Memory, Queue, Rect, Result};

use crate::args::{Host, In, Opaque};
use crate::entry::entry_points;
use crate::handle::{Handle, required_list};
use crate::queue::{EventOut, WaitList, deliver, request};

pub(crate) fn triple(values: In<usize>, name: &str) -> Result<[u64; 3]> {
    let values = values.required(3, name)?;
    Ok(std::array::from_fn(|index| values[index] as u64))
}

pub(crate) fn frame(origin: In<usize>, row_pitch: usize, slice_pitch: usize) -> Result<Frame> {
    Ok(Frame { origin: triple(origin, "origin")?, row_pitch: row_pitch as u64, slice_pitch: slice_pitch as u64 })
}

entry_points! {
    fn clEnqueueReadBuffer(
        queue: Handle<Queue>, buffer: Handle<Memory>, blocking: cl_bool, offset: usize, size: usize, host: Host,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, buffer) = (queue.get()?, buffer.get()?);
        let request = request(CL_COMMAND_READ_BUFFER, blocking, waits, wait_list, event)?;
        let task = queue.read(&request, &buffer, host.required()?, Rect::linear(offset as u64, 0, size as u64))?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueWriteBuffer(
        queue: Handle<Queue>, buffer: Handle<Memory>, blocking: cl_bool, offset: usize, size: usize, host: Host,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, buffer) = (queue.get()?, buffer.get()?);
        let request = request(CL_COMMAND_WRITE_BUFFER, blocking, waits, wait_list, event)?;
        let task = queue.write(&request, host.required()?, &buffer, Rect::linear(0, offset as u64, size as u64))?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueCopyBuffer(
        queue: Handle<Queue>, from: Handle<Memory>, to: Handle<Memory>, from_offset: usize, to_offset: usize, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, from, to) = (queue.get()?, from.get()?, to.get()?);
        let request = request(CL_COMMAND_COPY_BUFFER, CL_FALSE, waits, wait_list, event)?;
        let task = queue.copy(&from, &to, Rect::linear(from_offset as u64, to_offset as u64, size as u64))?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueReadBufferRect(
        queue: Handle<Queue>, buffer: Handle<Memory>, blocking: cl_bool,
        buffer_origin: In<usize>, host_origin: In<usize>, region: In<usize>,
        buffer_row: usize, buffer_slice: usize, host_row: usize, host_slice: usize, host: Host,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, buffer) = (queue.get()?, buffer.get()?);
        let from = frame(buffer_origin, buffer_row, buffer_slice)?;
        let to = frame(host_origin, host_row, host_slice)?;
        let rect = Rect::new(from, to, triple(region, "region")?)?;
        let request = request(CL_COMMAND_READ_BUFFER_RECT, blocking, waits, wait_list, event)?;
        let task = queue.read(&request, &buffer, host.required()?, rect)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueWriteBufferRect(
        queue: Handle<Queue>, buffer: Handle<Memory>, blocking: cl_bool,
        buffer_origin: In<usize>, host_origin: In<usize>, region: In<usize>,
        buffer_row: usize, buffer_slice: usize, host_row: usize, host_slice: usize, host: Host,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, buffer) = (queue.get()?, buffer.get()?);
        let from = frame(host_origin, host_row, host_slice)?;
        let to = frame(buffer_origin, buffer_row, buffer_slice)?;
        let rect = Rect::new(from, to, triple(region, "region")?)?;
        let request = request(CL_COMMAND_WRITE_BUFFER_RECT, blocking, waits, wait_list, event)?;
        let task = queue.write(&request, host.required()?, &buffer, rect)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueCopyBufferRect(
        queue: Handle<Queue>, source: Handle<Memory>, destination: Handle<Memory>,
        from_origin: In<usize>, to_origin: In<usize>, region: In<usize>,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, source, destination) = (queue.get()?, source.get()?, destination.get()?);
        let from = frame(from_origin, from_row, from_slice)?;
        let to = frame(to_origin, to_row, to_slice)?;
        let rect = Rect::new(from, to, triple(region, "region")?)?;
        let request = request(CL_COMMAND_COPY_BUFFER_RECT, CL_FALSE, waits, wait_list, event)?;
        let task = queue.copy(&source, &destination, rect)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueFillBuffer(
        queue: Handle<Queue>, buffer: Handle<Memory>, pattern: In<u8>, pattern_size: usize, offset: usize, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let buffer = buffer.get()?;
        let pattern = pattern.required(pattern_size, "pattern")?;
        let request = request(CL_COMMAND_FILL_BUFFER, CL_FALSE, waits, wait_list, event)?;
        let task = queue.fill(&buffer, pattern, offset as u64, size as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueMapBuffer(
        queue: Handle<Queue>, buffer: Handle<Memory>, blocking: cl_bool, flags: cl_map_flags, offset: usize, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Object {
        let (queue, buffer) = (queue.get()?, buffer.get()?);
        let request = request(CL_COMMAND_MAP_BUFFER, blocking, waits, wait_list, event)?;
        let (mapped, pointer) = queue.map(request, &buffer, flags, offset as u64, size as u64)?;
        deliver(event, mapped).map(|()| pointer.as_ptr().cast::<std::ffi::c_void>())
    }

    fn clEnqueueUnmapMemObject(
        queue: Handle<Queue>, memory: Handle<Memory>, pointer: Opaque,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, memory) = (queue.get()?, memory.get()?);
        let request = request(CL_COMMAND_UNMAP_MEM_OBJECT, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.unmap(request, &memory, pointer.addr())?)
    }

    fn clEnqueueMigrateMemObjects(
        queue: Handle<Queue>, count: cl_uint, memories: In<Handle<Memory>>, flags: cl_mem_migration_flags,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let memories = required_list(memories, count, "mem_objects")?;
        let request = request(CL_COMMAND_MIGRATE_MEM_OBJECTS, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.migrate(request, &memories, flags)?)
    }
}
