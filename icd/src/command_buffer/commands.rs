//! The commands that a command buffer records.

use std::sync::Arc;

use opencl_sys::*;
use scoria_runtime::{
    CommandBuffer, Enqueue, Invocation, Kernel, LaunchProperties, Memory, MutableCommand, Queue, Rect, Result, Task,
    ensure, error, fail,
};

use super::{keeps_groups, pairs};
use crate::args::{Host, In, Out};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::image_transfer::{colour, pixels};
use crate::kernel::nd_range;
use crate::transfer::{frame, triple};

type HandleOut = Out<Handle<MutableCommand>>;

/// What all recording calls have in common.
struct Recording<'a> {
    buffer: Arc<CommandBuffer>,
    waits: &'a [cl_uint],
    sync_point: Out<cl_uint>,
}

impl Recording<'_> {
    fn new(
        buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        waits: cl_uint,
        wait_list: In<cl_uint>,
        sync_point: Out<cl_uint>,
    ) -> Result<Self> {
        let buffer = buffer.get()?;
        ensure!(queue.is_null(), CL_INVALID_COMMAND_QUEUE, "a command takes its buffer's queue, so none may be given");
        let waits = wait_list.optional(waits as usize, "sync_point_wait_list");
        let waits = waits.map_err(|cause| error!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "{}", cause.message()))?;
        Ok(Self { buffer, waits, sync_point })
    }

    /// For a command that has no properties, and cannot be changed.
    fn plain(
        buffer: Handle<CommandBuffer>,
        queue: Handle<Queue>,
        list: In<cl_ulong>,
        waits: cl_uint,
        wait_list: In<cl_uint>,
        sync_point: Out<cl_uint>,
        handle: HandleOut,
    ) -> Result<Self> {
        let recording = Self::new(buffer, queue, waits, wait_list, sync_point)?;
        ensure!(list.first().unwrap_or(0) == 0, CL_INVALID_VALUE, "only a launch has properties");
        ensure!(handle.is_null(), CL_INVALID_VALUE, "only a launch has a mutable handle");
        Ok(recording)
    }

    fn add(self, make: impl Fn(&Queue, &Enqueue) -> Result<Task> + Send + Sync + 'static) -> Result<()> {
        self.buffer.record(self.waits, make).map(|own| self.sync_point.set(own))
    }
}

/// A copy of a pattern. A size that cannot be right is not trusted to read by.
fn own_pattern(pattern: In<u8>, size: usize) -> Result<Vec<u8>> {
    ensure!(size <= size_of::<[cl_long; 16]>(), CL_INVALID_VALUE, "a pattern cannot be {size} bytes long");
    Ok(pattern.required(size, "pattern")?.to_vec())
}

fn launch_properties(list: Vec<cl_ulong>) -> Result<LaunchProperties> {
    let mut fields = MutableCommand::FIELDS;
    let mut asserts = 0;
    for &[name, value] in pairs(&list)? {
        match name {
            CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR => fields = value,
            CL_MUTABLE_DISPATCH_ASSERTS_KHR => asserts = value,
            _ => fail!(CL_INVALID_VALUE, "a launch has no property {name:#x}"),
        }
    }
    Ok(LaunchProperties { fields, keeps_groups: keeps_groups(asserts)?, list })
}

entry_points! {
    fn clCommandNDRangeKernelKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        kernel: Handle<Kernel>, dimensions: cl_uint, offset: In<usize>, global: In<usize>, local: In<usize>,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let Recording { buffer, waits, .. } = Recording::new(buffer, queue, waits, wait_list, sync_point)?;
        let invocation = Invocation::new(kernel.get()?, nd_range(dimensions, offset, global, Some(local))?);
        let (own, command) = buffer.record_launch(waits, invocation, launch_properties(list.property_list())?)?;
        sync_point.set(own);
        if !handle.is_null() {
            handle.set(Handle::of(&command));
        }
        Ok(())
    }

    fn clCommandBarrierWithWaitListKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        recording.buffer.record_barrier(recording.waits).map(|own| sync_point.set(own))
    }

    fn clCommandCopyBufferKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        from: Handle<Memory>, to: Handle<Memory>, from_offset: usize, to_offset: usize, size: usize,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let from = from.get()?;
        let to = to.get()?;
        let rect = Rect::linear(from_offset as u64, to_offset as u64, size as u64);
        recording.add(move |queue, _| queue.copy(&from, &to, rect))
    }

    fn clCommandCopyBufferRectKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        source: Handle<Memory>, destination: Handle<Memory>,
        from_origin: In<usize>, to_origin: In<usize>, region: In<usize>,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let (source, destination) = (source.get()?, destination.get()?);
        let from = frame(from_origin, from_row, from_slice)?;
        let to = frame(to_origin, to_row, to_slice)?;
        let rect = Rect::new(from, to, triple(region, "region")?)?;
        recording.add(move |queue, _| queue.copy(&source, &destination, rect))
    }

    fn clCommandCopyBufferToImageKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        from: Handle<Memory>, image: Handle<Memory>, offset: usize, origin: In<usize>, region: In<usize>,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let (from, image) = (from.get()?, image.get()?);
        let pixels = pixels(&image, origin, region)?;
        recording.add(move |queue, _| queue.copy_buffer_to_image(&from, offset as u64, &image, pixels))
    }

    fn clCommandCopyImageKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        from: Handle<Memory>, to: Handle<Memory>, from_origin: In<usize>, to_origin: In<usize>, region: In<usize>,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let (from, to) = (from.get()?, to.get()?);
        let (pixels, place) = (pixels(&from, from_origin, region)?, pixels(&to, to_origin, region)?);
        recording.add(move |queue, _| queue.copy_image(&from, pixels, &to, place))
    }

    fn clCommandCopyImageToBufferKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        image: Handle<Memory>, to: Handle<Memory>, origin: In<usize>, region: In<usize>, offset: usize,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let (image, to) = (image.get()?, to.get()?);
        let pixels = pixels(&image, origin, region)?;
        recording.add(move |queue, _| queue.copy_image_to_buffer(&image, pixels, &to, offset as u64))
    }

    fn clCommandFillBufferKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        to: Handle<Memory>, pattern: In<u8>, pattern_size: usize, offset: usize, size: usize,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let to = to.get()?;
        let pattern = own_pattern(pattern, pattern_size)?;
        recording.add(move |queue, _| queue.fill(&to, &pattern, offset as u64, size as u64))
    }

    fn clCommandFillImageKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        image: Handle<Memory>, components: In<u8>, origin: In<usize>, region: In<usize>,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        let image = image.get()?;
        let pixels = pixels(&image, origin, region)?;
        let colour = colour(&image, components)?;
        recording.add(move |queue, _| queue.fill_image(&image, pixels, colour))
    }

    fn clCommandSVMMemcpyKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        to: Host, from: Host, size: usize,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        recording.buffer.queue().check_shares_memory()?;
        let (from, to) = (from.required()?, to.required()?);
        recording.add(move |queue, request| queue.copy_shared(request, from, to, size as u64))
    }

    fn clCommandSVMMemFillKHR(
        buffer: Handle<CommandBuffer>, queue: Handle<Queue>, list: In<cl_ulong>,
        to: Host, pattern: In<u8>, pattern_size: usize, size: usize,
        waits: cl_uint, wait_list: In<cl_uint>, sync_point: Out<cl_uint>, handle: HandleOut,
    ) -> Status {
        let recording = Recording::plain(buffer, queue, list, waits, wait_list, sync_point, handle)?;
        recording.buffer.queue().check_shares_memory()?;
        let to = to.required()?;
        let pattern = own_pattern(pattern, pattern_size)?;
        recording.add(move |queue, _| queue.fill_shared(to, &pattern, size as u64))
    }
}
