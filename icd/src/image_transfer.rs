//! The commands that move the pixels of images.

use opencl_sys::*;
use scoria_runtime::image::Order;
use scoria_runtime::{Memory, PixelBox, Queue, Result, ensure, error};

use crate::args::{Host, In, Out};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::queue::{EventOut, WaitList, deliver, request};
use crate::transfer::triple;

/// In an image with mip levels, the level follows the last coordinate of the origin.
pub(crate) fn pixels(memory: &Memory, origin: In<usize>, region: In<usize>) -> Result<PixelBox> {
    let mut pixels = PixelBox { origin: triple(origin, "origin")?, region: triple(region, "region")?, level: 0 };
    if let Some(image) = memory.as_image().ok().filter(|image| image.levels() > 1) {
        let place = image.dimensions().coordinates();
        pixels.level = origin.required(place + 1, "origin")?[place] as u64;
        pixels.origin.iter_mut().skip(place).take(1).for_each(|level| *level = 0);
    }
    Ok(pixels)
}

/// The components of a fill colour. That of a depth image has only one.
pub(crate) fn colour(image: &Memory, components: In<u8>) -> Result<[u32; 4]> {
    let is_depth = image.as_image()?.format().order == Order::Depth;
    let colour = if is_depth { components.value().map(|depth| [depth, 0, 0, 0]) } else { components.value() };
    colour.ok_or_else(|| error!(CL_INVALID_VALUE, "the colour is null"))
}

entry_points! {
    fn clEnqueueReadImage(
        queue: Handle<Queue>, image: Handle<Memory>, blocking: cl_bool, origin: In<usize>, region: In<usize>,
        row_pitch: usize, slice_pitch: usize, host: Host,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let image = image.get()?;
        let pitches = [row_pitch as u64, slice_pitch as u64];
        let request = request(CL_COMMAND_READ_IMAGE, blocking, waits, wait_list, event)?;
        let task = queue.read_image(&request, &image, pixels(&image, origin, region)?, host.required()?, pitches)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueWriteImage(
        queue: Handle<Queue>, image: Handle<Memory>, blocking: cl_bool, origin: In<usize>, region: In<usize>,
        row_pitch: usize, slice_pitch: usize, host: Host,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let image = image.get()?;
        let pitches = [row_pitch as u64, slice_pitch as u64];
        let request = request(CL_COMMAND_WRITE_IMAGE, blocking, waits, wait_list, event)?;
        let task = queue.write_image(&request, host.required()?, pitches, &image, pixels(&image, origin, region)?)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueCopyImage(
        queue: Handle<Queue>, from: Handle<Memory>, to: Handle<Memory>,
        from_origin: In<usize>, to_origin: In<usize>, region: In<usize>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, from, to) = (queue.get()?, from.get()?, to.get()?);
        let (pixels, place) = (pixels(&from, from_origin, region)?, pixels(&to, to_origin, region)?);
        let request = request(CL_COMMAND_COPY_IMAGE, CL_FALSE, waits, wait_list, event)?;
        let task = queue.copy_image(&from, pixels, &to, place)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueCopyImageToBuffer(
        queue: Handle<Queue>, image: Handle<Memory>, buffer: Handle<Memory>,
        origin: In<usize>, region: In<usize>, offset: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, image, buffer) = (queue.get()?, image.get()?, buffer.get()?);
        let request = request(CL_COMMAND_COPY_IMAGE_TO_BUFFER, CL_FALSE, waits, wait_list, event)?;
        let task = queue.copy_image_to_buffer(&image, pixels(&image, origin, region)?, &buffer, offset as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueCopyBufferToImage(
        queue: Handle<Queue>, buffer: Handle<Memory>, image: Handle<Memory>,
        offset: usize, origin: In<usize>, region: In<usize>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, buffer, image) = (queue.get()?, buffer.get()?, image.get()?);
        let request = request(CL_COMMAND_COPY_BUFFER_TO_IMAGE, CL_FALSE, waits, wait_list, event)?;
        let task = queue.copy_buffer_to_image(&buffer, offset as u64, &image, pixels(&image, origin, region)?)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueFillImage(
        queue: Handle<Queue>, image: Handle<Memory>, components: In<u8>, origin: In<usize>, region: In<usize>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let (queue, image) = (queue.get()?, image.get()?);
        let request = request(CL_COMMAND_FILL_IMAGE, CL_FALSE, waits, wait_list, event)?;
        let task = queue.fill_image(&image, pixels(&image, origin, region)?, colour(&image, components)?)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueMapImage(
        queue: Handle<Queue>, image: Handle<Memory>, blocking: cl_bool, flags: cl_map_flags,
        origin: In<usize>, region: In<usize>, row_pitch: Out<usize>, slice_pitch: Out<usize>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Object {
        let (queue, memory) = (queue.get()?, image.get()?);
        let image = memory.as_image()?;
        memory.flags().check_map(flags)?;
        let answerable = !row_pitch.is_null() && (!slice_pitch.is_null() || image.slice_pitch() == 0);
        ensure!(answerable, CL_INVALID_VALUE, "the pointer for one of the image's pitches is null");
        let request = request(CL_COMMAND_MAP_IMAGE, blocking, waits, wait_list, event)?;
        let pixels = pixels(&memory, origin, region)?;
        let (mapped, pointer) = queue.map_image(request, &memory, pixels, flags)?;
        let [row, slice] = image.pitches(pixels.level);
        row_pitch.set(row as usize);
        slice_pitch.set(slice as usize);
        deliver(event, mapped).map(|()| pointer.as_ptr().cast::<std::ffi::c_void>())
    }
}
