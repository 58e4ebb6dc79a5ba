//! Images and samplers as values: queried, declared, passed to functions and chosen at run time.

use scoria_conformance::{Arg, Client, Format, Program, Random, Route, Shape, args, cl3::memory::*, offline, testing};

use super::{BYTES, FLOATS, Picture, Sampling, blend_tolerance, each_format, each_shape, is_near};

const REPEAT: Sampling = Sampling { normalized: true, addressing: CL_ADDRESS_REPEAT, filter: CL_FILTER_LINEAR };
const MIRROR: Sampling =
    Sampling { normalized: true, addressing: CL_ADDRESS_MIRRORED_REPEAT, filter: CL_FILTER_NEAREST };
const EDGE: Sampling = Sampling { normalized: false, addressing: CL_ADDRESS_CLAMP_TO_EDGE, filter: CL_FILTER_LINEAR };
const BORDER: Sampling = Sampling { normalized: true, addressing: CL_ADDRESS_CLAMP, filter: CL_FILTER_NEAREST };

/// Each of the samplers above finds something else here.
const PLACE: [f32; 4] = [1.25, 0.625, 0.0, 0.0];

/// Two pictures that differ in format and in size.
fn pictures() -> [Picture; 2] {
    let mut random = Random(11);
    [(BYTES, Shape::D2(5, 3)), (Format(CL_RG, CL_FLOAT), Shape::D2(6, 7))]
        .map(|(format, shape)| Picture::random(format, shape, &mut random))
}

/// Runs `choose(first, second, sampler, place, colours)`, and checks the picture and the sampler of each work-item.
#[track_caller]
fn check_choices(cl: &Client, program: &Program, given: Sampling, choices: &[(usize, Sampling)]) {
    let pictures = pictures();
    let ([first, second], sampler) = (pictures.each_ref().map(|picture| picture.upload(cl)), given.create(cl));
    let mut colours = vec![[0f32; 4]; choices.len()];
    let place = Arg::value([PLACE[0], PLACE[1]]);
    cl.run(program, "choose", choices.len(), args![&first, &second, &sampler, place, &mut colours]);
    for (i, (found, &(picture, sampling))) in colours.into_iter().zip(choices).enumerate() {
        let expected = pictures[picture].sample(sampling, PLACE);
        assert!(
            is_near(found.map(f64::from), expected, blend_tolerance(cl)),
            "work-item {i} read {found:?}, not {expected:?}"
        );
    }
}

#[test]
fn one_function_takes_any_image_and_every_kind_of_sampler() {
    let source = format!(
        "constant sampler_t everywhere = {};
         __attribute__((noinline)) float4 look(read_only image2d_t image, sampler_t sampler, float2 place) {{
             return read_imagef(image, sampler, place);
         }}
         float4 look_at(read_only image2d_t image, sampler_t given, float2 place, uint choice) {{
             const sampler_t here = {};
             if (choice == 0) return look(image, everywhere, place);
             if (choice == 1) return look(image, here, place);
             if (choice == 2) return look(image, {}, place);
             return look(image, given, place);
         }}
         kernel void choose(read_only image2d_t first, read_only image2d_t second, sampler_t given, float2 place,
                            global float4 *colours) {{
             uint i = get_global_id(0);
             if (i % 2) colours[i] = look_at(second, given, place, i / 2);
             else colours[i] = look_at(first, given, place, i / 2);
         }}",
        REPEAT.literal(),
        MIRROR.literal(),
        EDGE.literal(),
    );
    let cl = testing::client();
    // Stock llvm-spirv aborts on this, whether it is optimised or not.
    let program = cl.build(Route::Source, &source);
    for given in [BORDER, REPEAT] {
        let choices = [REPEAT, MIRROR, EDGE, given].map(|sampling| [(0, sampling), (1, sampling)]);
        check_choices(&cl, &program, given, choices.as_flattened());
    }
}

/// OpenCL C cannot say this, but optimisers produce it.
#[test]
fn a_select_and_a_phi_choose_the_image_and_the_sampler() {
    let cl = testing::client();
    let program = cl.try_il(&offline::assemble_unchecked(include_str!("../data/choose_image.spvasm")), "").unwrap();
    check_choices(&cl, &program, EDGE, &[(0, EDGE), (1, EDGE), (0, REPEAT), (1, REPEAT)]);
}

#[test]
fn one_kernel_follows_its_arguments_from_launch_to_launch() {
    let source = "kernel void look(read_only image2d_t image, sampler_t sampler, float2 place, global float4 *colour) {
                      *colour = read_imagef(image, sampler, place);
                  }";
    let cl = testing::client();
    let mut kernel = cl.build(Route::Source, source).kernel("look");
    let [small, other] = pictures();
    let large = Picture::random(BYTES, Shape::D2(9, 8), &mut Random(12));
    let cases = [(&small, REPEAT), (&large, REPEAT), (&other, REPEAT), (&other, MIRROR), (&small, REPEAT)];
    // Nothing waits between the launches, and each one's image and sampler are released at once.
    let outputs = cases.map(|(picture, sampling)| {
        let image = picture.upload(&cl);
        let sampler = sampling.create(&cl);
        let colour = cl.buffer(&[[0f32; 4]]);
        for (index, argument) in args![&image, &sampler, Arg::value([PLACE[0], PLACE[1]]), &colour].iter().enumerate() {
            kernel.set(index, argument).unwrap();
        }
        cl.queue().launch_unobserved(&kernel, 1).unwrap();
        colour
    });
    for (launch, ((picture, sampling), colour)) in cases.into_iter().zip(outputs).enumerate() {
        let found = cl.read(&colour)[0].map(f64::from);
        let expected = picture.sample(sampling, PLACE);
        assert!(is_near(found, expected, blend_tolerance(&cl)), "launch {launch} read {found:?}, not {expected:?}");
    }
}

#[test]
fn queries_give_the_sizes_of_every_shape() {
    let source = "
        kernel void measure(read_only image1d_t a, write_only image1d_buffer_t b, read_write image1d_array_t c,
                            read_only image2d_t d, write_only image2d_array_t e, read_only image3d_t f,
                            global int *sizes) {
            *sizes++ = get_image_width(a);
            *sizes++ = get_image_width(b);
            *sizes++ = get_image_width(c), *sizes++ = get_image_array_size(c);
            *sizes++ = get_image_width(d), *sizes++ = get_image_height(d);
            *sizes++ = get_image_width(e), *sizes++ = get_image_height(e), *sizes++ = get_image_array_size(e);
            *sizes++ = get_image_width(f), *sizes++ = get_image_height(f), *sizes++ = get_image_depth(f);
            vstore8((int8)(get_image_dim(d), get_image_dim(e), get_image_dim(f)), 0, sizes);
        }";
    let cl = testing::client();
    let [a, b, c, d, e, f] = each_shape(FLOATS).map(|picture| picture.upload(&cl));
    for route in Route::ALL {
        let mut sizes = [-1; 20];
        cl.run(&cl.build(route, source), "measure", 1, args![&a, &b, &c, &d, &e, &f, &mut sizes]);
        assert_eq!(sizes, [7, 9, 6, 3, 5, 3, 3, 5, 4, 5, 4, 3, 5, 3, 3, 5, 5, 4, 3, 0], "{route:?}");
    }
}

#[test]
fn queries_name_every_format() {
    let cl = testing::client();
    let pictures = each_format(&cl, CL_MEM_READ_ONLY);
    let text = |(i, picture): (usize, &Picture)| {
        let statement = format!("out[{i}] = (int2)(get_image_channel_order(p{i}), get_image_channel_data_type(p{i}));");
        (format!(", read_only {} p{i}", picture.type_name()), statement)
    };
    let (parameters, body): (String, String) = pictures.iter().enumerate().map(text).unzip();
    let program = cl.build(Route::Source, &format!("kernel void name(global int2 *out{parameters}) {{ {body} }}"));
    let images: Vec<_> = pictures.iter().map(|picture| picture.upload(&cl)).collect();
    let mut names = vec![[0u32; 2]; pictures.len()];
    let arguments: Vec<_> = args![&mut names].into_iter().chain(images.iter().map(Arg::from)).collect();
    cl.run(&program, "name", 1, arguments);
    assert_eq!(names, pictures.iter().map(|picture| [picture.format.0, picture.format.1]).collect::<Vec<_>>());
}

#[test]
fn source_can_name_the_newest_packed_type() {
    let cl = testing::client();
    let mut name = [0];
    let program = cl.build(Route::Source, "kernel void name(global uint *out) { *out = CLK_UNORM_INT_101010_2; }");
    cl.run(&program, "name", 1, args![&mut name]);
    assert_eq!(name, [CL_UNORM_INT_101010_2]);
}

#[test]
fn a_literal_that_is_no_valid_sampler_gets_a_warning() {
    let cl = testing::client();
    let log = |route, literal: &str| {
        let source = format!(
            "constant sampler_t sampler = {literal};
             kernel void look(read_only image2d_t image, global float4 *colour) {{
                 *colour = read_imagef(image, sampler, (float2)0.5f);
             }}"
        );
        cl.build_log(&cl.build(route, &source))
    };
    for route in [Route::Source, Route::O0] {
        assert_eq!(log(route, &REPEAT.literal()).trim(), "", "{route:?}");
        let unnormalized_repeat = Sampling { normalized: false, ..REPEAT }.literal();
        for literal in [&unnormalized_repeat, "CLK_ADDRESS_CLAMP | CLK_ADDRESS_MIRRORED_REPEAT | CLK_FILTER_NEAREST"] {
            let log = log(route, literal);
            assert!(log.contains("warning") && log.contains("sampler"), "{route:?}, {literal}: {log}");
        }
    }
}
