//! What differs where an image is a texture: descriptors, views, and copies that Vulkan cannot make in one step.

use std::ptr::null_mut;

use scoria_conformance::cl3::memory::*;
use scoria_conformance::cl3::types::cl_image_desc;
use scoria_conformance::{Arg, Format, Range, Route, Shape, args, testing};

use super::stand_ins::{allocations, counting_malloc};
use super::watching::calls;
use super::*;

const WORDS: Format = Format(CL_R, CL_UNSIGNED_INT32);
const BYTES: Format = Format(CL_RGBA, CL_UNORM_INT8);
const LOOK: &str = "kernel void look(image2d_t image, sampler_t sampler, global float4 *colour, global int *order) {
    *colour = read_imagef(image, sampler, (float2)(0.5f));
    *order = get_image_channel_order(image);
}";

fn view(cl: &Client, format: Format, shape: Shape, parent: *mut c_void) -> Memory {
    let description = cl_image_desc { buffer: parent, ..shape.raw() };
    memory(create!(clCreateImage(cl.context(), 0, &format.raw(), &description, null_mut())).unwrap())
}

#[test]
fn texture_units_take_formats_and_samplers_as_data() {
    // The kernel that copies would be one more pipeline.
    let disabled = format!("transfer-kernels,{}", std::env::var("SCORIA_DISABLE").unwrap_or_default());
    testing::isolated(&[&testing::WATCHED[..], &[("SCORIA_DISABLE", &disabled)]].concat(), || {
        let cl = testing::client();
        let program = cl.build(Route::Source, LOOK);
        let [pipelines] = calls(["vkCreateComputePipelines"], || {
            for (order, channels, addressing) in
                [(CL_R, 1, CL_ADDRESS_CLAMP), (CL_RG, 2, CL_ADDRESS_REPEAT), (CL_RGBA, 4, CL_ADDRESS_NONE)]
            {
                let image = cl.image(Format(order, CL_HALF_FLOAT), Shape::D2(1, 1), &[0x3800u16; 4][..channels]);
                let sampler = cl.sampler(channels > 1, addressing, CL_FILTER_LINEAR).unwrap();
                let mut colour = [0f32; 4];
                let mut found = [0];
                cl.run(&program, "look", 1, args![&image, &sampler, &mut colour, &mut found]);
                assert_eq!((&colour[..channels], found), (&[0.5; 4][..channels], [order]));
            }
        });
        assert_eq!(pipelines, if cl.has_texture_units() { 1 } else { 3 });
    });
}

#[test]
fn a_steady_launch_with_an_image_allocates_nothing() {
    let Some(variables) = counting_malloc() else { return };
    testing::isolated(&variables, || {
        let cl = unvalidated_client();
        let image = cl.image(BYTES, Shape::D2(1, 1), &[0u32]);
        let colour = cl.buffer(&[0f32; 4]);
        let order = cl.buffer(&[0]);
        let sampler = cl.sampler(true, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST).unwrap();
        let kernel = cl.build(Route::Source, LOOK).kernel("look").with(args![&image, &sampler, &colour, &order]);
        let round = || {
            (0..100).for_each(|_| cl.queue().launch_unobserved(&kernel, 1).unwrap());
            cl.queue().finish().unwrap();
        };
        eventually(|| allocations(round) == 0);
    });
}

#[test]
fn a_kernel_takes_as_many_images_as_opencl_allows_whatever_memory_they_lie_in() {
    let cl = testing::client();
    let parameters: String = (0..127).map(|index| format!(", image2d_t image{index}")).collect();
    let reads: String = (0..127).map(|index| format!("if (i == {index}) x[i] = first(image{index});")).collect();
    let source = format!(
        "uint first(image2d_t image) {{ return read_imageui(image, (int2)0).x; }}
         kernel void pick(global uint *x{parameters}) {{ int i = get_global_id(0); {reads} }}"
    );
    let buffer = cl.buffer(&[1000u32]);
    let mut found = vec![0u32; 127];
    let shared = view(&cl, WORDS, Shape::D2(1, 1), buffer.raw());
    let images: Vec<_> = (1001..1127u32).map(|word| cl.image(WORDS, Shape::D2(1, 1), &[word])).collect();
    let mut arguments = Vec::from(args![&mut found, &shared]);
    arguments.extend(images.iter().map(Arg::from));
    cl.run(&cl.build(Route::Source, &source), "pick", 127, arguments);
    assert!(found.into_iter().eq(1000..1127));
}

#[test]
fn a_chain_of_new_kernels_runs_in_order_though_each_is_cut_into_pieces() {
    let source = "kernel void step(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(to, at, read_imageui(from, at.yx) + 1);
    }";
    testing::isolated(&[("SCORIA_SUBMISSION_MS", "0.5")], || {
        const SIDE: usize = 232;
        let cl = testing::client();
        let pixels = Vec::from_iter(0..(SIDE * SIDE) as u32);
        let images = [(); 2].map(|()| cl.image(WORDS, Shape::D2(SIDE, SIDE), &pixels));
        let kernels = [0, 1, 0, 1]
            .map(|from| cl.build(Route::Source, source).kernel("step").with(args![&images[from], &images[1 - from]]));
        let gate = cl.user_event();
        for kernel in &kernels {
            cl.queue().launch_after(kernel, Range::new([SIDE, SIDE]).local([8, 8]), &[&gate]).unwrap();
        }
        gate.set_status(0);
        assert!(cl.read_image::<u32>(&images[0]).into_iter().eq(4..4 + pixels.len() as u32));
    });
}

fn write_through_an_srgb_view(variables: &[(&str, &str)]) {
    let source = "kernel void put(write_only image2d_t image) { write_imagef(image, (int2)0, (float4)(0.5f, 2, -1, 0.2f)); }
        kernel void halve(read_write image2d_t image) { write_imagef(image, (int2)0, read_imagef(image, (int2)0) / 2); }";
    testing::isolated(variables, || {
        let cl = testing::client();
        let plain = cl.image(BYTES, Shape::D2(1, 1), &[0u32]);
        let program = cl.build(Route::Source, source);
        let curved = view(&cl, Format(CL_sRGBA, CL_UNORM_INT8), Shape::D2(1, 1), plain.raw());
        cl.run(&program, "put", 1, args![&curved]);
        assert_eq!(cl.read_image::<u8>(&plain), [188, 255, 0, 51]);
        cl.run(&program, "halve", 1, args![&curved]);
        assert_eq!(cl.read_image::<u8>(&plain)[..3], [137, 188, 0]);
    });
}

#[test]
fn an_srgb_view_writes_the_bytes_of_its_image() {
    write_through_an_srgb_view(&[]);
}

#[test]
fn so_it_does_where_the_device_converts_them() {
    write_through_an_srgb_view(&[("SCORIA_DISABLE", "stores-nan-as-one")]);
}

#[test]
fn large_copies_go_within_an_image_and_to_any_offset_of_a_buffer() {
    const SIDE: usize = 2200;
    let cl = testing::client();
    let mut pixels = Vec::from_iter(0..(SIDE * SIDE) as u32);
    let queue = cl.queue().raw();
    let image = cl.image(WORDS, Shape::D2(SIDE, SIDE), &pixels);
    let buffer = cl.buffer(&vec![0u8; 4 * SIDE * SIDE + 3]);
    let (raw, [corner, right, strip, all]) =
        (image.raw(), [[0; 3], [SIDE - 7, 1, 0], [7, SIDE - 1, 1], [SIDE, SIDE, 1]]);
    call!(clEnqueueCopyImage(queue, raw, raw, corner.as_ptr(), right.as_ptr(), strip.as_ptr(), 0, NO_WAITS, NO_EVENT));
    (0..SIDE - 1).for_each(|y| pixels.copy_within(y * SIDE..y * SIDE + 7, (y + 2) * SIDE - 7));
    call!(clEnqueueCopyImageToBuffer(
        queue,
        raw,
        buffer.raw(),
        corner.as_ptr(),
        all.as_ptr(),
        3,
        0,
        NO_WAITS,
        NO_EVENT
    ));
    assert!(cl.read(&buffer)[3..] == *bytemuck::cast_slice::<_, u8>(&pixels));

    let other = cl.image(WORDS, Shape::D2(SIDE, SIDE), &vec![0; SIDE * SIDE]);
    call!(clEnqueueCopyBufferToImage(
        queue,
        buffer.raw(),
        other.raw(),
        3,
        corner.as_ptr(),
        all.as_ptr(),
        0,
        NO_WAITS,
        NO_EVENT
    ));
    assert!(cl.read_image::<u32>(&other) == pixels);
}

#[test]
fn an_image_of_any_type_can_lie_in_a_buffer_of_the_size_that_it_requires() {
    type Query =
        extern "C" fn(*mut c_void, usize, u64, *const c_void, *const c_void, u32, usize, *mut usize, usize) -> i32;
    const SIZE: u32 = 0x12b2;
    let cl = testing::client();
    let address =
        status!(clGetExtensionFunctionAddressForPlatform(cl.platform(), c"clGetImageRequirementsInfoEXT".as_ptr()));
    // SAFETY: the function has this type, with pointers for the zeros.
    let query = unsafe { std::mem::transmute::<*mut c_void, Option<Query>>(address) }.unwrap();
    let description = cl_image_desc { image_row_pitch: 16, image_slice_pitch: 48, ..Shape::D3(3, 2, 4).raw() };
    let format = WORDS.raw();
    let mut bytes = 0;
    assert_eq!(query(cl.context(), 0, 0, data(&format), data(&description), SIZE, 8, &mut bytes, 0), 0);
    assert_eq!(bytes, 192);

    let source = "kernel void get(image3d_t image, global uint *x) { *x = read_imageui(image, (int4)(2, 1, 3, 0)).x; }";
    let buffer = cl.buffer(&Vec::from_iter(0..48u32));
    let mut found = [0u32];
    let description = cl_image_desc { buffer: buffer.raw(), ..description };
    let image = memory(create!(clCreateImage(cl.context(), 0, &format, &description, null_mut())).unwrap());
    cl.run(&cl.build(Route::Source, source), "get", 1, args![&image, &mut found]);
    assert_eq!(found, [3 * 12 + 4 + 2]);
}
