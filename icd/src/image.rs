//! Creating and describing images.

use std::ffi::c_void;

use opencl_sys::*;
use scoria_runtime::image::{Dimensions, Format};
use scoria_runtime::{Context, Error, Image, ImageDescription, MemFlags, Memory, Result, ensure, error};

use crate::args::{Host, In, Out};
use crate::entry::entry_points;
use crate::external::MemoryProperties;
use crate::handle::{Handle, give};
use crate::info::Reply;

/// A `cl_image_format`: the channel order and the channel type.
pub(crate) type RawFormat = [cl_uint; 2];

/// A `cl_image_desc`.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct RawDescription {
    pub kind: cl_mem_object_type,
    pub width: usize,
    height: usize,
    depth: usize,
    layers: usize,
    row_pitch: usize,
    slice_pitch: usize,
    mip_levels: cl_uint,
    samples: cl_uint,
    parent: Handle<Memory>,
}

const _: () = assert!(size_of::<RawDescription>() == size_of::<cl_image_desc>());

const TYPES: [(cl_mem_object_type, Dimensions); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, Dimensions::One),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Dimensions::Buffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Dimensions::OneArray),
    (CL_MEM_OBJECT_IMAGE2D, Dimensions::Two),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Dimensions::TwoArray),
    (CL_MEM_OBJECT_IMAGE3D, Dimensions::Three),
];

pub(crate) fn dimensions(kind: cl_mem_object_type) -> Option<Dimensions> {
    TYPES.into_iter().find_map(|(known, dimensions)| (known == kind).then_some(dimensions))
}

/// `CL_MEM_TYPE`.
pub(crate) fn object_type(image: &Image) -> cl_mem_object_type {
    TYPES.into_iter().find(|&(_, dimensions)| dimensions == image.dimensions()).expect("every shape is listed").0
}

fn raw_format(format: Format) -> RawFormat {
    [format.order as cl_uint, format.channel as cl_uint]
}

#[allow(non_upper_case_globals, reason = "the names are OpenCL's")]
pub(crate) fn format(raw: In<RawFormat>) -> Result<Format> {
    let raw @ [order, channel] =
        raw.first().ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null"))?;
    let valid = match channel {
        CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 | CL_UNORM_INT_101010 => matches!(order, CL_RGB | CL_RGBx),
        CL_UNORM_INT_101010_2 => order == CL_RGBA,
        _ => (CL_SNORM_INT8..CL_UNORM_INT_101010_2).contains(&channel) && (CL_R..=CL_ABGR).contains(&order),
    };
    ensure!(valid, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "order {order:#x} with type {channel:#x} is no format");
    let found = Format::supported().find(|&format| raw_format(format) == raw);
    found.ok_or_else(|| {
        error!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "order {order:#x} with type {channel:#x} is not supported")
    })
}

pub(crate) fn description(format: Format, raw: In<RawDescription>) -> Result<ImageDescription> {
    let invalid = |cause: &str| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{cause}");
    let raw = raw.first().ok_or_else(|| invalid("the description is null"))?;
    let dimensions = dimensions(raw.kind).ok_or_else(|| invalid("the type is not one of an image"))?;
    ensure!(raw.samples == 0, CL_INVALID_IMAGE_DESCRIPTOR, "there are no multisampled images");
    let extent = match dimensions {
        Dimensions::One | Dimensions::Buffer => [raw.width, 1, 1],
        Dimensions::OneArray => [raw.width, raw.layers, 1],
        Dimensions::Two => [raw.width, raw.height, 1],
        Dimensions::TwoArray => [raw.width, raw.height, raw.layers],
        Dimensions::Three => [raw.width, raw.height, raw.depth],
    };
    Ok(ImageDescription {
        dimensions,
        format,
        extent: extent.map(|side| side as u64),
        row_pitch: raw.row_pitch as u64,
        slice_pitch: raw.slice_pitch as u64,
        levels: raw.mip_levels,
        parent: raw.parent.get_optional().map_err(|cause| invalid(cause.message()))?,
    })
}

fn create(
    context: Handle<Context>,
    asked: MemoryProperties,
    flags: cl_mem_flags,
    raw_format: In<RawFormat>,
    raw: In<RawDescription>,
    host: Host,
) -> Result<*mut c_void> {
    let context = context.get()?;
    ensure!(asked.wants_address.is_none(), CL_INVALID_PROPERTY, "only a buffer has an address");
    let description = description(format(raw_format)?, raw)?;
    asked.create(host, |external, list| match external {
        Some(source) => Memory::external_image(&context, MemFlags::for_buffer(flags)?, description, source, list),
        None => Memory::image(&context, flags, description, host.get(), list),
    })
}

/// Creates an image as OpenCL 1.1 does, which has no descriptor and so reports a bad pitch as a bad size.
fn create_as_in_1_1(
    context: Handle<Context>,
    flags: cl_mem_flags,
    raw_format: In<RawFormat>,
    dimensions: Dimensions,
    extent: [usize; 3],
    pitches: [usize; 2],
    host: Host,
) -> Result<*mut c_void> {
    let context = context.get()?;
    let format = format(raw_format)?;
    ensure!(dimensions != Dimensions::Three || extent[2] > 1, CL_INVALID_IMAGE_SIZE, "the depth is less than 2");
    let (extent, [row_pitch, slice_pitch]) = (extent.map(|side| side as u64), pitches.map(|pitch| pitch as u64));
    let description = ImageDescription { dimensions, format, extent, row_pitch, slice_pitch, levels: 0, parent: None };
    let recode = |cause: Error| match cause.code() {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", cause.message()),
        _ => cause,
    };
    give(Memory::image(&context, flags, description, host.get(), Vec::new()).map_err(recode)?)
}

entry_points! {
    fn clCreateImage(
        context: Handle<Context>, flags: cl_mem_flags, format: In<RawFormat>, description: In<RawDescription>, host: Host,
    ) -> Object {
        create(context, MemoryProperties::default(), flags, format, description, host)
    }

    fn clCreateImageWithProperties(
        context: Handle<Context>, list: In<cl_ulong>, flags: cl_mem_flags,
        format: In<RawFormat>, description: In<RawDescription>, host: Host,
    ) -> Object {
        create(context, MemoryProperties::new(list)?, flags, format, description, host)
    }

    fn clCreateImage2D(
        context: Handle<Context>, flags: cl_mem_flags, format: In<RawFormat>,
        width: usize, height: usize, row_pitch: usize, host: Host,
    ) -> Object {
        create_as_in_1_1(context, flags, format, Dimensions::Two, [width, height, 1], [row_pitch, 0], host)
    }

    fn clCreateImage3D(
        context: Handle<Context>, flags: cl_mem_flags, format: In<RawFormat>,
        width: usize, height: usize, depth: usize, row_pitch: usize, slice_pitch: usize, host: Host,
    ) -> Object {
        let extent = [width, height, depth];
        let pitches = [row_pitch, slice_pitch];
        create_as_in_1_1(context, flags, format, Dimensions::Three, extent, pitches, host)
    }

    fn clGetSupportedImageFormats(
        context: Handle<Context>, flags: cl_mem_flags, kind: cl_mem_object_type,
        room: cl_uint, formats: Out<RawFormat>, count: Out<cl_uint>,
    ) -> Status {
        context.get()?;
        MemFlags::for_buffer(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let dimensions = dimensions(kind).ok_or_else(|| error!(CL_INVALID_VALUE, "there is no image type {kind:#x}"))?;
        ensure!(room > 0 || formats.is_null(), CL_INVALID_VALUE, "the list has room for no entry");
        let all: Vec<_> = Image::formats(dimensions).map(raw_format).collect();
        formats.set_all(&all[..all.len().min(room as usize)]);
        count.set(all.len() as cl_uint);
        Ok(())
    }

    fn clGetImageInfo(image: Handle<Memory>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let memory = image.get()?;
        let reply = Reply { room, value, size_ret };
        let image = memory.as_image()?;
        let dimensions = image.dimensions();
        let extent = image.extent().map(|side| side as usize);
        let sides = dimensions.rank();
        let side = |d: usize| if d < sides { extent[d] } else { 0 };
        match name {
            CL_IMAGE_FORMAT => reply.one(raw_format(image.format())),
            CL_IMAGE_ELEMENT_SIZE => reply.one(image.pixel_bytes() as usize),
            CL_IMAGE_ROW_PITCH => reply.one(image.row_pitch() as usize),
            CL_IMAGE_SLICE_PITCH => reply.one(image.slice_pitch() as usize),
            CL_IMAGE_WIDTH => reply.one(side(0)),
            CL_IMAGE_HEIGHT => reply.one(side(1)),
            CL_IMAGE_DEPTH => reply.one(side(2)),
            CL_IMAGE_ARRAY_SIZE => reply.one(if dimensions.is_array() { extent[sides] } else { 0 }),
            CL_IMAGE_BUFFER => reply.one(memory.parent().filter(|parent| parent.is_buffer()).map_or(Handle::NULL, Handle::of)),
            CL_IMAGE_NUM_MIP_LEVELS => reply.one::<cl_uint>(image.declared_levels()),
            CL_IMAGE_NUM_SAMPLES => reply.one::<cl_uint>(0),
            _ => reply.unknown(name),
        }
    }
}
