//! `cl_ext_image_requirements_info`.

use opencl_sys::*;
use scoria_runtime::image::Dimensions;
use scoria_runtime::{Context, Image, MemFlags, Result, ensure, error, fail};

use crate::args::{In, Out};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::image::{RawDescription, RawFormat, description, dimensions, format};
use crate::info::Reply;

/// That of a pixel of four floats, which suits every format.
const LARGEST_ALIGNMENT: usize = 16;

/// The most pixels along a `side`, or with none the most layers, that every type which the description allows can have.
fn largest(raw: In<RawDescription>, side: Option<usize>) -> Result<cl_uint> {
    let kind = raw.first().map(|raw| raw.kind).filter(|&kind| kind != 0);
    let limit = |shape: Dimensions| {
        let coordinate =
            side.map_or(shape.is_array().then_some(shape.rank()), |side| (side < shape.rank()).then_some(side))?;
        kind.is_none_or(|kind| dimensions(kind) == Some(shape)).then(|| Image::max_extent(shape)[coordinate] as cl_uint)
    };
    let least = Dimensions::ALL.into_iter().filter_map(limit).min();
    least.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "an image of this type has no such size"))
}

entry_points! {
    fn clGetImageRequirementsInfoEXT(
        context: Handle<Context>, list: In<cl_ulong>, flags: cl_mem_flags, raw_format: In<RawFormat>, raw: In<RawDescription>,
        name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let context = context.get()?;
        let list = list.property_list();
        let reply = Reply { room, value, size_ret };
        ensure!(list.len() <= 1, CL_INVALID_PROPERTY, "there is no image property {:#x}", list[0]);
        MemFlags::for_buffer(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let format = (!raw_format.is_null()).then(|| format(raw_format)).transpose()?;
        match name {
            CL_IMAGE_REQUIREMENTS_ROW_PITCH_ALIGNMENT_EXT
            | CL_IMAGE_REQUIREMENTS_SLICE_PITCH_ALIGNMENT_EXT
            | CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT => {
                let is_valid = raw.first().is_none_or(|raw| dimensions(raw.kind).is_some() && raw.width > 0);
                ensure!(is_valid, CL_INVALID_IMAGE_DESCRIPTOR, "the description has no valid type or no width");
                // A buffer on misaligned memory keeps an aligned copy, which only a 1D buffer image may count on.
                let is_copied = name == CL_IMAGE_REQUIREMENTS_BASE_ADDRESS_ALIGNMENT_EXT
                    && raw.first().is_some_and(|raw| raw.kind == CL_MEM_OBJECT_IMAGE1D_BUFFER);
                reply.one(if is_copied { 1 } else { format.map_or(LARGEST_ALIGNMENT, |format| format.pixel_bytes()) })
            }
            CL_IMAGE_REQUIREMENTS_SIZE_EXT => {
                let Some(format) = format.filter(|_| !raw.is_null()) else {
                    fail!(CL_INVALID_VALUE, "a size needs both a format and a description")
                };
                reply.one(Image::required_bytes(description(format, raw)?)? as usize)
            }
            CL_IMAGE_REQUIREMENTS_MAX_WIDTH_EXT => {
                let widest = context.devices().iter().map(|device| crate::device::widest_buffer_image(device)).min();
                reply.one(largest(raw, Some(0))?.min(widest.unwrap_or(0) as cl_uint))
            }
            CL_IMAGE_REQUIREMENTS_MAX_HEIGHT_EXT => reply.one(largest(raw, Some(1))?),
            CL_IMAGE_REQUIREMENTS_MAX_DEPTH_EXT => reply.one(largest(raw, Some(2))?),
            CL_IMAGE_REQUIREMENTS_MAX_ARRAY_SIZE_EXT => reply.one(largest(raw, None)?),
            _ => reply.unknown(name),
        }
    }
}
