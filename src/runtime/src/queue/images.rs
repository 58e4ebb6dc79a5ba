//! The commands that move pixels. An image is rows of bytes, so each is a copy or fill of a box.

use std::sync::Arc;

use scoria_compiler::abi::image::Dimensions;
use scoria_scheduler::Work;

use super::{Enqueue, Queue, Task};
use crate::error::{Result, ensure};
use crate::event::Event;
use crate::memory::{Fill, Frame, HostPtr, Image, Manner, Memory, PixelBox, Runs, Use};

impl Queue {
    /// The image that a memory object of this context is, and the place in it of some pixels.
    fn locate<'a>(&self, memory: &'a Memory, pixels: PixelBox) -> Result<(&'a Image, Frame)> {
        let image = memory.as_image()?;
        self.check_memory(memory)?;
        Ok((image, image.frame(pixels)?))
    }

    /// A copy from an image to the host, where rows and slices have `pitches`.
    pub fn read_image(
        &self,
        request: &Enqueue,
        from: &Arc<Memory>,
        pixels: PixelBox,
        to: HostPtr,
        pitches: [u64; 2],
    ) -> Result<Task> {
        let (image, frame) = self.locate(from, pixels)?;
        let runs = Runs::new(frame, from.size(), image.host_frame(pixels, pitches)?, u64::MAX, image.bytes(pixels))?;
        self.read_runs(request, from, to, runs)
    }

    /// A copy to an image from the host, where rows and slices have `pitches`.
    pub fn write_image(
        &self,
        request: &Enqueue,
        from: HostPtr,
        pitches: [u64; 2],
        to: &Arc<Memory>,
        pixels: PixelBox,
    ) -> Result<Task> {
        let (image, frame) = self.locate(to, pixels)?;
        let runs = Runs::new(image.host_frame(pixels, pitches)?, u64::MAX, frame, to.size(), image.bytes(pixels))?;
        self.write_runs(request, from, to, runs)
    }

    /// A copy of pixels to a box of their size in an image of the same format.
    pub fn copy_image(&self, from: &Arc<Memory>, pixels: PixelBox, to: &Arc<Memory>, place: PixelBox) -> Result<Task> {
        let (own, other) = (from.as_image()?.format(), to.as_image()?.format());
        ensure!(own == other, CL_IMAGE_FORMAT_MISMATCH, "the source is {own:?}, and the destination {other:?}");
        let ((image, source), (_, destination)) =
            (self.locate(from, pixels)?, self.locate(to, PixelBox { region: pixels.region, ..place })?);
        self.copy_runs(from, to, Runs::new(source, from.size(), destination, to.size(), image.bytes(pixels))?)
    }

    /// A copy of pixels to `offset` in a buffer, where they have no gaps.
    pub fn copy_image_to_buffer(
        &self,
        from: &Arc<Memory>,
        pixels: PixelBox,
        to: &Arc<Memory>,
        offset: u64,
    ) -> Result<Task> {
        let (image, frame) = self.locate(from, pixels)?;
        self.check_other_buffer(image, to)?;
        self.copy_runs(from, to, Runs::new(frame, from.size(), Frame::at(offset), to.size(), image.bytes(pixels))?)
    }

    /// A copy of pixels from `offset` in a buffer, where they have no gaps.
    pub fn copy_buffer_to_image(
        &self,
        from: &Arc<Memory>,
        offset: u64,
        to: &Arc<Memory>,
        pixels: PixelBox,
    ) -> Result<Task> {
        let (image, frame) = self.locate(to, pixels)?;
        self.check_other_buffer(image, from)?;
        self.copy_runs(from, to, Runs::new(Frame::at(offset), from.size(), frame, to.size(), image.bytes(pixels))?)
    }

    fn check_other_buffer(&self, image: &Image, buffer: &Arc<Memory>) -> Result<()> {
        let own =
            image.dimensions() == Dimensions::Buffer && image.parent().is_some_and(|own| Arc::ptr_eq(own, buffer));
        ensure!(!own, CL_INVALID_MEM_OBJECT, "the image was made from that buffer");
        self.check_buffer(buffer)
    }

    /// The filling of pixels with a colour: four floats or integers, as the format takes.
    pub fn fill_image(&self, to: &Arc<Memory>, pixels: PixelBox, colour: [u32; 4]) -> Result<Task> {
        let (image, runs) = self.runs_within(to, pixels)?;
        to.flags().check_mutable()?;
        let work = Fill::new(self.device(), to.span(self.slot)?, runs, &image.format().pack(colour));
        Ok(Task::repeatable([Use::new(to, Manner::ReplacesDestination(runs))], Work::device(work)).moving(runs.bytes()))
    }

    /// Enqueues the mapping of pixels, and returns where the first will appear. They keep the image's pitches.
    pub fn map_image(
        self: &Arc<Self>,
        request: Enqueue,
        memory: &Arc<Memory>,
        pixels: PixelBox,
        flags: u64,
    ) -> Result<(Event, HostPtr)> {
        self.map_runs(request, memory, flags, self.runs_within(memory, pixels)?.1)
    }

    fn runs_within<'a>(&self, memory: &'a Memory, pixels: PixelBox) -> Result<(&'a Image, Runs)> {
        let (image, frame) = self.locate(memory, pixels)?;
        Ok((image, Runs::new(frame, memory.size(), frame, memory.size(), image.bytes(pixels))?))
    }
}
