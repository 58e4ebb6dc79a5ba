//! Moving pixels, on unified and on staged memory.

use std::ptr::null_mut;

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::cl3::types::cl_image_desc;
use scoria_conformance::{Arg, Format, Route, Shape, args, testing};

use super::*;

on_both_memory_paths! {
    a_box_of_each_type_of_image_is_written_and_read_with_host_pitches,
    host_memory_with_pitches_reaches_kernels_and_keeps_its_gaps,
    pixels_are_copied_between_images_of_different_types_and_buffers,
    a_fill_converts_its_colour_and_stays_within_its_box,
    side_by_side_mappings_each_write_only_their_own_pixels,
    an_image_made_from_part_of_a_buffer_shares_its_bytes,
}

const BYTES: Format = Format(CL_R, CL_UNSIGNED_INT8);
const SHORTS: Format = Format(CL_R, CL_UNSIGNED_INT16);

type Triple = [usize; 3];

/// Every pixel of a box, in order.
fn pixels([x, y, z]: Triple, [width, height, depth]: Triple) -> impl Iterator<Item = Triple> {
    (z..z + depth).flat_map(move |z| (y..y + height).flat_map(move |y| (x..x + width).map(move |x| [x, y, z])))
}

/// A box's mapping, with its row and slice pitches.
fn map(
    cl: &Client,
    image: *mut c_void,
    flags: u64,
    origin: Triple,
    region: Triple,
) -> Result<(*mut c_void, [usize; 2]), i32> {
    let (queue, at, size, [mut row, mut slice]) = (cl.queue().raw(), origin.as_ptr(), region.as_ptr(), [1, 1]);
    let mapped =
        create!(clEnqueueMapImage(queue, image, 1, flags, at, size, &mut row, &mut slice, 0, NO_WAITS, NO_EVENT));
    Ok((mapped?, [row, slice]))
}

fn a_box_of_each_type_of_image_is_written_and_read_with_host_pitches(cl: &Client) {
    // Each has the host's pitches in bytes, and the distance there between neighbours along y and z in pixels.
    let cases = [
        (Shape::D1(9), [2, 0, 0], [3, 1, 1], [0, 0], [0, 0]),
        (Shape::D1Buffer(9), [2, 0, 0], [3, 1, 1], [0, 0], [0, 0]),
        (Shape::D1Array(9, 4), [2, 1, 0], [3, 2, 1], [8, 14], [7, 0]),
        (Shape::D2(9, 4), [2, 1, 0], [3, 2, 1], [10, 0], [5, 0]),
        (Shape::D2Array(9, 4, 3), [2, 1, 1], [3, 2, 2], [10, 0], [5, 10]),
        (Shape::D3(9, 4, 3), [2, 1, 1], [3, 2, 2], [10, 26], [5, 13]),
    ];
    for (shape, origin, region, [row, slice], [y_step, z_step]) in cases {
        let (image, [width, height, _]) = (cl.image(SHORTS, shape, &vec![0u16; shape.pixels()]), shape.region());
        let (host, mut back): (Vec<u16>, _) = ((1..=32).collect(), [0u16; 32]);
        let queue = cl.queue().raw();
        let at = origin.as_ptr();
        let size = region.as_ptr();
        let to = back.as_mut_ptr().cast();
        call!(clEnqueueWriteImage(queue, image.raw(), 0, at, size, row, slice, data(&host[0]), 0, NO_WAITS, NO_EVENT));
        call!(clEnqueueReadImage(queue, image.raw(), 1, at, size, row, slice, to, 0, NO_WAITS, NO_EVENT));
        let mut in_image = vec![0; shape.pixels()];
        let mut on_host = [0; 32];
        for ([x, y, z], [u, v, w]) in pixels(origin, region).zip(pixels([0; 3], region)) {
            let index = u + v * y_step + w * z_step;
            (in_image[(z * height + y) * width + x], on_host[index]) = (host[index], host[index]);
        }
        assert_eq!((cl.read_image::<u16>(&image), back), (in_image, on_host), "{shape:?}");
    }
}

fn host_memory_with_pitches_reaches_kernels_and_keeps_its_gaps(cl: &Client) {
    #[repr(align(128))]
    struct Aligned([u8; 64]);
    let source = "kernel void bump(read_write image3d_t image) {
        int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
        write_imageui(image, at, read_imageui(image, at) + 100);
    }";
    let program = cl.build_with(Route::Source, source, "-cl-std=CL3.0");
    let description = cl_image_desc { image_row_pitch: 5, image_slice_pitch: 15, ..Shape::D3(3, 2, 2).raw() };
    let copy_into_host_memory = CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR;
    for (flags, skew) in
        [(CL_MEM_USE_HOST_PTR, 0), (CL_MEM_USE_HOST_PTR, 1), (CL_MEM_COPY_HOST_PTR, 0), (copy_into_host_memory, 1)]
    {
        let mut host = Aligned(std::array::from_fn(|index| index as u8));
        let mut expected = host.0;
        let start = host.0[skew..].as_mut_ptr().cast();
        // SAFETY: the host's bytes cover the image and outlive it.
        let image = unsafe { cl.try_image(flags, BYTES, &description, start) }.unwrap();
        cl.run(&program, "bump", [3, 2, 2], [Arg::Memory(image.raw())]);
        let (mapped, pitches) = map(cl, image.raw(), CL_MAP_READ, [0; 3], [3, 2, 2]).unwrap();
        assert_eq!((mapped == start, pitches), (flags == CL_MEM_USE_HOST_PTR, [5, 15]));
        for offset in pixels([0; 3], [3, 2, 2]).map(|[x, y, z]| x + 5 * y + 15 * z) {
            assert_eq!(*shared::<u8>(mapped.wrapping_byte_add(offset)) as usize, skew + offset + 100);
            expected[skew + offset] += if mapped == start { 100 } else { 0 };
        }
        call!(clEnqueueUnmapMemObject(cl.queue().raw(), image.raw(), mapped, 0, NO_WAITS, NO_EVENT));
        cl.queue().finish().unwrap();
        assert_eq!(host.0, expected);
    }
}

fn pixels_are_copied_between_images_of_different_types_and_buffers(cl: &Client) {
    let queue = cl.queue().raw();
    let source = cl.buffer(&ramp(8));
    let buffer = cl.buffer(&[0u8; 6]);
    let volume = cl.image(BYTES, Shape::D3(4, 3, 2), &[0u8; 24]);
    let layers = cl.image(BYTES, Shape::D1Array(3, 3), &[9u8; 9]);
    let [in_volume, in_layers, region] = [&[1, 1, 1], &[0, 1, 0], &[2, 2, 1]].map(|triple: &Triple| triple.as_ptr());
    call!(clEnqueueCopyBufferToImage(queue, source.raw(), volume.raw(), 3, in_volume, region, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueCopyImage(queue, volume.raw(), layers.raw(), in_volume, in_layers, region, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueCopyImageToBuffer(queue, layers.raw(), buffer.raw(), in_layers, region, 1, 0, NO_WAITS, NO_EVENT));
    assert_eq!(cl.read_image::<u8>(&volume)[16..], [0, 3, 4, 0, 0, 5, 6, 0]);
    assert_eq!(cl.read_image::<u8>(&layers), [9, 9, 9, 3, 4, 9, 5, 6, 9]);
    assert_eq!(cl.read(&buffer), [0, 3, 4, 5, 6, 0]);
}

fn a_fill_converts_its_colour_and_stays_within_its_box(cl: &Client) {
    let floats = [1.0f32, 0.5, -1.0, 0.2].map(f32::to_bits);
    let cases: [(_, &[u32], &[u8]); 5] = [
        (Format(CL_BGRA, CL_UNORM_INT8), &floats, &[0, 128, 255, 51]),
        (Format(CL_sRGBA, CL_UNORM_INT8), &floats, &[255, 188, 0, 51]),
        (Format(CL_DEPTH, CL_UNORM_INT16), &floats[..1], &[255, 255]),
        (Format(CL_R, CL_SIGNED_INT8), &[-300i32 as u32, 0, 0, 0], &[128]),
        (Format(CL_RG, CL_UNSIGNED_INT32), &[1, 2, 3, 4], &[1, 0, 0, 0, 2, 0, 0, 0]),
    ];
    for (format, colour, pixel) in cases {
        let blank = vec![7; pixel.len()];
        let image = cl.image(format, Shape::D2Array(3, 2, 2), &blank.repeat(12));
        let queue = cl.queue().raw();
        let at = [1, 1, 0];
        let size = [2, 1, 2];
        call!(clEnqueueFillImage(
            queue,
            image.raw(),
            data(&colour[0]),
            at.as_ptr(),
            size.as_ptr(),
            0,
            NO_WAITS,
            NO_EVENT
        ));
        assert_eq!(cl.read_image::<u8>(&image), [blank.repeat(4), pixel.repeat(2)].concat().repeat(2), "{format:?}");
    }
}

fn side_by_side_mappings_each_write_only_their_own_pixels(cl: &Client) {
    let image = cl.image(BYTES, Shape::D2(3, 2), &[1u8, 2, 3, 4, 5, 6]);
    let columns = [0, 2].map(|x| map(cl, image.raw(), CL_MAP_READ | CL_MAP_WRITE, [x, 0, 0], [1, 2, 1]).unwrap());
    for (mapped, [row, slice]) in columns {
        assert_eq!(slice, 0);
        // SAFETY: both rows of the column are mapped.
        (0..2).for_each(|y| unsafe { *mapped.cast::<u8>().add(y * row) *= 10 });
    }
    for (mapped, _) in columns {
        call!(clEnqueueUnmapMemObject(cl.queue().raw(), image.raw(), mapped, 0, NO_WAITS, NO_EVENT));
    }
    assert_eq!(cl.read_image::<u8>(&image), [10, 2, 30, 40, 5, 60]);
}

fn an_image_made_from_part_of_a_buffer_shares_its_bytes(cl: &Client) {
    let source =
        "kernel void copy(read_only image2d_t from, global float *to) { *to = read_imagef(from, (int2)(1, 1)).x; }";
    let queue = cl.queue().raw();
    let whole = cl.buffer(&[0u32; 40]);
    let program = cl.build(Route::Source, source);
    let part = memory(
        create!(clCreateSubBuffer(whole.raw(), 0, CL_BUFFER_CREATE_TYPE_REGION, data(&[128usize, 24]))).unwrap(),
    );
    let view = |order, parent: &Memory| {
        let description = cl_image_desc { image_row_pitch: 12, buffer: parent.raw(), ..Shape::D2(2, 2).raw() };
        // SAFETY: there is no host pointer.
        unsafe { cl.try_image(0, Format(order, CL_UNORM_INT8), &description, null_mut()) }.unwrap()
    };
    let linear = view(CL_RGBA, &part);
    let curved = view(CL_sRGBA, &linear);
    drop(part);
    let colour = [0.5f32, 0.0, 0.0, 0.0];
    let at = [1, 0, 0];
    let size = [1, 2, 1];
    call!(clEnqueueFillImage(queue, curved.raw(), data(&colour), at.as_ptr(), size.as_ptr(), 0, NO_WAITS, NO_EVENT));
    let mut red = [0f32];
    cl.run(&program, "copy", 1, args![Arg::Memory(linear.raw()), &mut red]);
    assert_eq!((&cl.read(&whole)[32..], (red[0] * 255.0).round()), (&[0, 188, 0, 0, 188, 0, 0, 0][..], 188.0));
}

#[test]
fn bad_transfers_get_their_errors() {
    let cl = testing::client();
    let queue = cl.queue().raw();
    let buffer = cl.buffer(&[0u8; 8]);
    let mut host = [0u8; 64];
    let image = cl.image(BYTES, Shape::D2(4, 4), &[0u8; 16]);
    let other = cl.image(SHORTS, Shape::D2(4, 4), &[0u16; 16]);
    let host = host.as_mut_ptr().cast();
    let read = |image, origin: Triple, region: Triple, [row, slice]: [usize; 2]| {
        status!(clEnqueueReadImage(
            queue,
            image,
            1,
            origin.as_ptr(),
            region.as_ptr(),
            row,
            slice,
            host,
            0,
            NO_WAITS,
            NO_EVENT
        ))
    };
    let invalid = [
        ([1, 0, 0], [4, 1, 1], [0, 0]),
        ([0, 0, 1], [1, 1, 1], [0, 0]),
        ([0, usize::MAX, 0], [1, 2, 1], [0, 0]),
        ([0; 3], [1, 0, 1], [0, 0]),
        ([0; 3], [4, 2, 1], [3, 0]),
        ([0; 3], [4, 2, 1], [4, 8]),
    ];
    assert_eq!(
        invalid.map(|(origin, region, pitches)| read(image.raw(), origin, region, pitches)),
        [CL_INVALID_VALUE; 6]
    );
    assert_eq!(read(buffer.raw(), [0; 3], [1; 3], [0, 0]), CL_INVALID_MEM_OBJECT);
    assert_eq!(
        status!(clEnqueueReadBuffer(queue, image.raw(), 1, 0, 1, host, 0, NO_WAITS, NO_EVENT)),
        CL_INVALID_MEM_OBJECT
    );
    // SAFETY: there is no host pointer.
    let hidden = unsafe { cl.try_image(CL_MEM_HOST_NO_ACCESS, BYTES, &Shape::D1(1).raw(), null_mut()) }.unwrap();
    assert_eq!(read(hidden.raw(), [0; 3], [1; 3], [0, 0]), CL_INVALID_OPERATION);
    assert_eq!(map(&cl, hidden.raw(), CL_MAP_WRITE, [0; 3], [1; 3]), Err(CL_INVALID_OPERATION));

    let [corner, size] = [&[0; 3], &[2, 4, 1]].map(|triple: &Triple| triple.as_ptr());
    let copy = |to, x| {
        status!(clEnqueueCopyImage(queue, image.raw(), to, corner, [x, 0, 0].as_ptr(), size, 0, NO_WAITS, NO_EVENT))
    };
    let copies = [copy(image.raw(), 2), copy(image.raw(), 1), copy(other.raw(), 0)];
    assert_eq!(copies, [CL_SUCCESS, CL_MEM_COPY_OVERLAP, CL_IMAGE_FORMAT_MISMATCH]);
    let unload = |at| {
        status!(clEnqueueCopyImageToBuffer(queue, image.raw(), buffer.raw(), corner, size, at, 0, NO_WAITS, NO_EVENT))
    };
    assert_eq!([unload(0), unload(1)], [CL_SUCCESS, CL_INVALID_VALUE]);
}
