//! Images and samplers.

use std::{ffi::c_void, ptr};

use bytemuck::Pod;
use cl3::{command_queue, memory, sampler, types::*};

use crate::{Buffer, Client, Event, Memory, Result, must, object};

object!(
    /// A sampler.
    Sampler,
    sampler::release_sampler
);

/// A channel order and a channel type, as in `Format(CL_RGBA, CL_UNORM_INT8)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format(pub cl_channel_order, pub cl_channel_type);

impl Format {
    /// The C form.
    pub fn raw(self) -> cl_image_format {
        cl_image_format { image_channel_order: self.0, image_channel_data_type: self.1 }
    }
}

/// An image's type and size: its width, then its height and depth if it has them, then its layers if it is an array.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// `image1d_t`.
    D1(usize),
    /// `image1d_buffer_t`.
    D1Buffer(usize),
    /// `image1d_array_t`.
    D1Array(usize, usize),
    /// `image2d_t`.
    D2(usize, usize),
    /// `image2d_array_t`.
    D2Array(usize, usize, usize),
    /// `image3d_t`.
    D3(usize, usize, usize),
}

impl Shape {
    /// The whole image, as the `region` of a transfer.
    pub fn region(self) -> [usize; 3] {
        match self {
            Self::D1(x) | Self::D1Buffer(x) => [x, 1, 1],
            Self::D1Array(x, y) | Self::D2(x, y) => [x, y, 1],
            Self::D2Array(x, y, z) | Self::D3(x, y, z) => [x, y, z],
        }
    }

    /// How many pixels it has.
    pub fn pixels(self) -> usize {
        self.region().iter().product()
    }

    /// The C form, with no pitches and no buffer.
    pub fn raw(self) -> cl_image_desc {
        let (image_type, [image_width, image_height, image_depth, image_array_size]) = match self {
            Self::D1(width) => (memory::CL_MEM_OBJECT_IMAGE1D, [width, 0, 0, 0]),
            Self::D1Buffer(width) => (memory::CL_MEM_OBJECT_IMAGE1D_BUFFER, [width, 0, 0, 0]),
            Self::D1Array(width, layers) => (memory::CL_MEM_OBJECT_IMAGE1D_ARRAY, [width, 0, 0, layers]),
            Self::D2(width, height) => (memory::CL_MEM_OBJECT_IMAGE2D, [width, height, 0, 0]),
            Self::D2Array(width, height, layers) => (memory::CL_MEM_OBJECT_IMAGE2D_ARRAY, [width, height, 0, layers]),
            Self::D3(width, height, depth) => (memory::CL_MEM_OBJECT_IMAGE3D, [width, height, depth, 0]),
        };
        cl_image_desc {
            image_type,
            image_width,
            image_height,
            image_depth,
            image_array_size,
            image_row_pitch: 0,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer: ptr::null_mut(),
        }
    }
}

/// An image of any type.
#[derive(Debug)]
pub struct Image {
    memory: Memory,
    shape: Shape,
    /// The storage of an `image1d_buffer_t`.
    buffer: Option<Buffer<u8>>,
}

impl Image {
    /// The handle, valid while `self` lives.
    pub fn raw(&self) -> cl_mem {
        self.memory.raw()
    }

    fn bytes(&self) -> usize {
        self.shape.pixels() * usize::from(must(memory::get_image_info(self.raw(), memory::CL_IMAGE_ELEMENT_SIZE)))
    }
}

impl Client {
    /// An image that starts as a copy of `pixels`, which must be packed tightly and fill it exactly.
    #[track_caller]
    pub fn image<T: Pod>(&self, format: Format, shape: Shape, pixels: &[T]) -> Image {
        let buffer = matches!(shape, Shape::D1Buffer(_)).then(|| self.buffer(bytemuck::cast_slice(pixels)));
        let description = cl_image_desc { buffer: buffer.as_ref().map_or(ptr::null_mut(), Buffer::raw), ..shape.raw() };
        // SAFETY: there is no host pointer.
        let memory = unsafe { self.try_image(0, format, &description, ptr::null_mut()) }.unwrap();
        let image = Image { memory, shape, buffer };
        if image.buffer.is_none() {
            self.write_image(&image, pixels);
        }
        image
    }

    /// `clCreateImage`.
    ///
    /// # Safety
    /// `data` is null, or points to the image's pixels for as long as `flags` let the driver use them.
    pub unsafe fn try_image(
        &self,
        flags: cl_mem_flags,
        format: Format,
        description: &cl_image_desc,
        data: *mut c_void,
    ) -> Result<Memory> {
        // SAFETY: the caller vouches for `data`, and the handle is new.
        unsafe { Ok(Memory::from_raw(memory::create_image(self.context(), flags, &format.raw(), description, data)?)) }
    }

    /// An image's pixels, packed tightly, once the client's queue has finished its work.
    #[track_caller]
    pub fn read_image<T: Pod>(&self, image: &Image) -> Vec<T> {
        let mut pixels = vec![T::zeroed(); image.bytes().div_ceil(size_of::<T>())];
        let queue = self.queue().raw();
        let origin = [0; 3];
        let region = image.shape.region();
        let to = pixels.as_mut_ptr();
        let image = image.raw();
        let origin = origin.as_ptr();
        let region = region.as_ptr();
        let none = ptr::null();
        // SAFETY: the read blocks, `pixels` has room for the image, and the event is ours.
        drop(unsafe {
            let event =
                command_queue::enqueue_read_image(queue, image, CL_TRUE, origin, region, 0, 0, to.cast(), 0, none);
            Event::from_raw(must(event))
        });
        pixels
    }

    /// Overwrites a whole image.
    #[track_caller]
    pub fn write_image<T: Pod>(&self, image: &Image, pixels: &[T]) {
        assert_eq!(size_of_val(pixels), image.bytes(), "the pixels must fill the image exactly");
        let queue = self.queue().raw();
        let origin = [0; 3];
        let region = image.shape.region();
        let image = image.raw();
        let origin = origin.as_ptr();
        let region = region.as_ptr();
        let none = ptr::null();
        let from = pixels.as_ptr().cast_mut().cast();
        // SAFETY: the write blocks and only reads `pixels`, which cover the image, and the event is ours.
        drop(unsafe {
            let event = command_queue::enqueue_write_image(queue, image, CL_TRUE, origin, region, 0, 0, from, 0, none);
            Event::from_raw(must(event))
        });
    }

    /// `clGetSupportedImageFormats`.
    #[track_caller]
    pub fn image_formats(&self, flags: cl_mem_flags, image_type: cl_mem_object_type) -> Vec<Format> {
        let formats = must(memory::get_supported_image_formats(self.context(), flags, image_type));
        formats.iter().map(|format| Format(format.image_channel_order, format.image_channel_data_type)).collect()
    }

    /// A sampler, as in `cl.sampler(true, CL_ADDRESS_REPEAT, CL_FILTER_LINEAR)`.
    pub fn sampler(&self, normalized: bool, addressing: cl_addressing_mode, filter: cl_filter_mode) -> Result<Sampler> {
        Ok(Sampler(sampler::create_sampler(self.context(), normalized.into(), addressing, filter)?))
    }
}
