//! Creating and describing images and samplers, and giving them to kernels.

use std::ptr::{null, null_mut};

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::cl3::sampler::*;
use scoria_conformance::cl3::types::cl_image_desc;
use scoria_conformance::{Arg, Code, Format, Route, Shape, args, testing};

use super::*;

const FLOATS: Format = Format(CL_R, CL_FLOAT);

fn make(cl: &Client, flags: u64, format: Format, description: cl_image_desc) -> Result<Memory, i32> {
    create!(clCreateImage(cl.context(), flags, &format.raw(), &description, null_mut())).map(memory)
}

/// The width, height, depth, layers, row pitch and slice pitch.
fn geometry(image: *mut c_void) -> [usize; 6] {
    let names = [
        CL_IMAGE_WIDTH,
        CL_IMAGE_HEIGHT,
        CL_IMAGE_DEPTH,
        CL_IMAGE_ARRAY_SIZE,
        CL_IMAGE_ROW_PITCH,
        CL_IMAGE_SLICE_PITCH,
    ];
    names.map(|name| query!(clGetImageInfo(image, name)))
}

#[test]
fn each_type_of_image_reports_its_geometry() {
    let cl = testing::client();
    let cases = [
        (Shape::D1(5), [5, 0, 0, 0, 20, 0]),
        (Shape::D1Buffer(5), [5, 0, 0, 0, 20, 0]),
        (Shape::D1Array(5, 3), [5, 0, 0, 3, 20, 20]),
        (Shape::D2(5, 3), [5, 3, 0, 0, 20, 0]),
        (Shape::D2Array(5, 3, 2), [5, 3, 0, 2, 20, 60]),
        (Shape::D3(5, 3, 2), [5, 3, 2, 0, 20, 60]),
    ];
    for (shape, expected) in cases {
        let image = cl.image(FLOATS, shape, &vec![0f32; shape.pixels()]);
        let kind: u32 = query!(clGetMemObjectInfo(image.raw(), CL_MEM_TYPE));
        let buffer: usize = query!(clGetImageInfo(image.raw(), CL_IMAGE_BUFFER));
        let format: [u32; 2] = query!(clGetImageInfo(image.raw(), CL_IMAGE_FORMAT));
        assert_eq!((geometry(image.raw()), kind, format), (expected, shape.raw().image_type, [CL_R, CL_FLOAT]));
        assert_eq!(buffer != 0, matches!(shape, Shape::D1Buffer(_)));
    }
}

#[test]
fn the_entry_points_of_opencl_1_1_make_the_same_images() {
    let cl = testing::client();
    let context = cl.context();
    let format = &mut FLOATS.raw() as *mut _;
    let host = [0f32; 64];
    let flat = memory(create!(clCreateImage2D(context, CL_MEM_COPY_HOST_PTR, format, 3, 2, 16, data(&host))).unwrap());
    let solid = |depth, slice| {
        create!(clCreateImage3D(context, CL_MEM_COPY_HOST_PTR, format, 3, 2, depth, 16, slice, data(&host))).map(memory)
    };
    assert_eq!(
        [geometry(flat.raw()), geometry(solid(2, 48).unwrap().raw())],
        [[3, 2, 0, 0, 16, 0], [3, 2, 2, 0, 16, 48]]
    );
    assert_eq!([solid(1, 0).err(), solid(2, 40).err()], [Some(CL_INVALID_IMAGE_SIZE); 2]);
}

#[test]
fn exactly_the_listed_formats_can_be_created() {
    let cl = testing::client();
    for shape in [Shape::D1(1), Shape::D2(1, 1), Shape::D3(1, 1, 1)] {
        let listed = cl.image_formats(CL_MEM_READ_WRITE, shape.raw().image_type);
        assert_eq!(listed.contains(&Format(CL_DEPTH, CL_FLOAT)), matches!(shape, Shape::D2(..)));
        for format in
            (CL_R..=CL_ABGR).flat_map(|order| (CL_SNORM_INT8..=CL_FLOAT).map(move |channel| Format(order, channel)))
        {
            assert_eq!(make(&cl, 0, format, shape.raw()).is_ok(), listed.contains(&format), "{format:?} {shape:?}");
        }
    }
}

#[test]
fn bad_descriptions_get_their_errors() {
    let cl = testing::client();
    let flat = || Shape::D2(4, 4).raw();
    let buffer = make_buffer(&cl, CL_MEM_READ_ONLY, 64);
    let error = |flags, format, description| make(&cl, flags, format, description).err().unwrap_or(CL_SUCCESS);
    assert_eq!(error(0, Format(0, CL_FLOAT), flat()), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    assert_eq!(error(0, Format(CL_R, CL_UNORM_SHORT_565), flat()), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
    assert_eq!(error(0, Format(CL_sRGBA, CL_FLOAT), flat()), CL_IMAGE_FORMAT_NOT_SUPPORTED);
    assert_eq!(error(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, FLOATS, flat()), CL_INVALID_VALUE);
    assert_eq!(error(CL_MEM_COPY_HOST_PTR, FLOATS, flat()), CL_INVALID_HOST_PTR);
    assert_eq!(
        create!(clCreateImage(cl.context(), 0, &FLOATS.raw(), null(), null_mut())),
        Err(CL_INVALID_IMAGE_DESCRIPTOR)
    );
    for description in [
        cl_image_desc { image_type: CL_MEM_OBJECT_BUFFER, ..flat() },
        cl_image_desc { image_row_pitch: 16, ..flat() },
        cl_image_desc { num_mip_levels: 4, ..flat() },
        cl_image_desc { num_mip_levels: 2, buffer: buffer.raw(), ..flat() },
        cl_image_desc { image_row_pitch: 12, buffer: buffer.raw(), ..flat() },
        Shape::D1Buffer(4).raw(),
    ] {
        assert_eq!(error(0, FLOATS, description), CL_INVALID_IMAGE_DESCRIPTOR);
    }
    for shape in [Shape::D2(0, 4), Shape::D2(4, 1 << 20), Shape::D1Array(4, 0), Shape::D3(2048, 2048, 1024)] {
        assert_eq!(error(0, FLOATS, shape.raw()), CL_INVALID_IMAGE_SIZE, "{shape:?}");
    }
    let on_buffer = |flags, image_row_pitch| {
        error(flags, FLOATS, cl_image_desc { image_row_pitch, buffer: buffer.raw(), ..flat() })
    };
    let errors = [on_buffer(0, 16), on_buffer(0, 18), on_buffer(0, 20), on_buffer(CL_MEM_READ_WRITE, 16)];
    assert_eq!(errors, [CL_SUCCESS, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, CL_INVALID_IMAGE_SIZE, CL_INVALID_VALUE]);

    let first = make(&cl, 0, FLOATS, flat()).unwrap();
    let on_image = |format, shape: Shape| error(0, format, cl_image_desc { buffer: first.raw(), ..shape.raw() });
    assert_eq!(on_image(Format(CL_DEPTH, CL_FLOAT), Shape::D2(4, 4)), CL_SUCCESS);
    assert_eq!(on_image(Format(CL_DEPTH, CL_FLOAT), Shape::D2(4, 3)), CL_INVALID_IMAGE_DESCRIPTOR);
    assert_eq!(on_image(Format(CL_A, CL_FLOAT), Shape::D2(4, 4)), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
}

fn make_buffer(cl: &Client, flags: u64, size: usize) -> Memory {
    memory(create!(clCreateBuffer(cl.context(), flags, size, null_mut())).unwrap())
}

#[test]
fn a_sampler_has_its_properties_and_the_defaults_for_the_rest() {
    let cl = testing::client();
    let with = |list: &[u32]| {
        let list: Vec<u64> = list.iter().map(|&word| word.into()).chain([0]).collect();
        create!(clCreateSamplerWithProperties(cl.context(), list.as_ptr()))
    };
    let sampler = with(&[CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR]).unwrap();
    let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
    assert_eq!(
        names.map(|name| -> u32 { query!(clGetSamplerInfo(sampler, name)) }),
        [1, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR]
    );
    let list: [u64; 3] = query!(clGetSamplerInfo(sampler, CL_SAMPLER_PROPERTIES));
    assert_eq!(list, [CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR, 0].map(u64::from));
    call!(clReleaseSampler(sampler));

    let twice = [CL_SAMPLER_FILTER_MODE, CL_FILTER_LINEAR].repeat(2);
    let bad = [&twice[..], &[CL_SAMPLER_CONTEXT, 1], &[CL_SAMPLER_ADDRESSING_MODE, CL_FILTER_LINEAR]];
    assert_eq!(bad.map(with), [Err(CL_INVALID_VALUE); 3]);
}

const PICK: &str = "kernel void pick(read_only image1d_t image, sampler_t sampler, global float *x, int i) {
    x[i] = read_imagef(image, sampler, -1).x + get_image_width(image);
}";

#[test]
fn each_launch_keeps_the_image_and_sampler_that_it_was_enqueued_with() {
    let cl = testing::client();
    let results = cl.buffer(&[0f32; 3]);
    let gate = cl.user_event();
    let mut kernel = cl.build(Route::Source, PICK).kernel("pick");
    let bytes = || cl.image(Format(CL_R, CL_UNORM_INT8), Shape::D1(3), &[255u8, 0, 0]);
    let cases = [
        (cl.image(FLOATS, Shape::D1(1), &[0.25f32]), CL_ADDRESS_CLAMP_TO_EDGE),
        (bytes(), CL_ADDRESS_CLAMP_TO_EDGE),
        (bytes(), CL_ADDRESS_CLAMP),
    ];
    for (index, (image, addressing)) in (0i32..).zip(cases) {
        let sampler = cl.sampler(false, addressing, CL_FILTER_NEAREST).unwrap();
        kernel = kernel.with(args![&image, &sampler, &results, index]);
        cl.queue().launch_after(&kernel, 1, &[&gate]).unwrap();
    }
    gate.set_status(0);
    assert_eq!(cl.read(&results), [1.25, 4.0, 3.0]);
}

#[test]
fn an_argument_of_the_wrong_kind_type_or_access_is_refused() {
    let cl = testing::client();
    let mut kernel = cl.build(Route::Source, PICK).kernel("pick");
    let buffer = cl.buffer(&[0]);
    let [line, flat] =
        [Shape::D1(1), Shape::D2(1, 1)].map(|shape| make(&cl, CL_MEM_WRITE_ONLY, FLOATS, shape.raw()).unwrap());
    let cases = [
        (0, Arg::Memory(line.raw()), CL_INVALID_ARG_VALUE),
        (0, Arg::Memory(flat.raw()), CL_INVALID_MEM_OBJECT),
        (0, Arg::from(&buffer), CL_INVALID_MEM_OBJECT),
        (0, Arg::Null, CL_INVALID_MEM_OBJECT),
        (1, Arg::from(&buffer), CL_INVALID_SAMPLER),
        (1, Arg::from(0x12), CL_INVALID_ARG_SIZE),
        (2, Arg::Memory(line.raw()), CL_INVALID_MEM_OBJECT),
    ];
    for (index, argument, code) in cases {
        assert_eq!(kernel.set(index, &argument), Err(Code(code)), "{index}: {argument:?}");
    }
}

#[test]
fn a_literal_that_is_no_sampler_is_a_warning_that_the_options_govern() {
    let cl = testing::client();
    let source = "kernel void k(read_only image2d_t image, global float4 *x) {
        const sampler_t sampler = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
        *x = read_imagef(image, sampler, (float2)0);
    }";
    let log = |options| cl.try_source(source, options).ok().map(|program| cl.build_log(&program));
    assert!(log("").unwrap().contains("warning: a constant sampler"), "{:?}", log(""));
    assert_eq!([log("-w"), log("-Werror")], [Some(String::new()), None]);
}
