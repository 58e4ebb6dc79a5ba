//! Images with several levels of detail.

use std::ptr::{null, null_mut};

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::sampler::*;
use scoria_conformance::cl3::types::{CL_TRUE, cl_image_desc};
use scoria_conformance::cl3::{self, memory::*};
use scoria_conformance::{Arg, Client, Code, Memory, Random, Route, Sampler, Shape, args, testing};

use super::{Colour, FLOATS, Picture, Sampling, blend_tolerance, is_near};

const LEVELS: usize = 4;
const SHAPES: [Shape; 5] =
    [Shape::D1(13), Shape::D1Array(9, 3), Shape::D2(11, 5), Shape::D2Array(3, 10, 2), Shape::D3(6, 3, 12)];
const MIP_FILTER_MODE: u64 = 0x1155;
const LOD_MIN: u64 = 0x1156;
const LOD_MAX: u64 = 0x1157;
const EDGE: Sampling = Sampling { normalized: true, addressing: CL_ADDRESS_CLAMP_TO_EDGE, filter: CL_FILTER_NEAREST };
const PRAGMAS: &str = "#pragma OPENCL EXTENSION cl_khr_mipmap_image : enable
    #pragma OPENCL EXTENSION cl_khr_mipmap_image_writes : enable\n";

/// An image, and what each of its levels holds.
struct Pyramid {
    image: Memory,
    levels: [Picture; LEVELS],
}

fn halved(shape: Shape, level: usize) -> Shape {
    let half = |size: usize| (size >> level).max(1);
    match shape {
        Shape::D1(x) | Shape::D1Buffer(x) => Shape::D1(half(x)),
        Shape::D1Array(x, layers) => Shape::D1Array(half(x), layers),
        Shape::D2(x, y) => Shape::D2(half(x), half(y)),
        Shape::D2Array(x, y, layers) => Shape::D2Array(half(x), half(y), layers),
        Shape::D3(x, y, z) => Shape::D3(half(x), half(y), half(z)),
    }
}

impl Pyramid {
    fn new(cl: &Client, shape: Shape, seed: u64) -> Self {
        let description = cl_image_desc { num_mip_levels: LEVELS as u32, ..shape.raw() };
        let mut random = Random(seed);
        // SAFETY: there is no host pointer.
        let image = unsafe { cl.try_image(0, FLOATS, &description, null_mut()) }.unwrap();
        let levels = std::array::from_fn(|level| Picture::random(FLOATS, halved(shape, level), &mut random));
        let pyramid = Self { image, levels };
        for (level, picture) in pyramid.levels.iter().enumerate() {
            let ((origin, region), from) = (pyramid.place(level), picture.bytes.as_ptr().cast());
            let queue = cl.queue().raw();
            let image = pyramid.image.raw();
            let origin = origin.as_ptr();
            let region = region.as_ptr();
            let api = cl3::load_library().as_ref().unwrap();
            let status =
                api.clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, from, 0, null(), null_mut());
            assert_eq!(status, Some(CL_SUCCESS));
        }
        pyramid
    }

    /// The origin and the region of a whole level.
    fn place(&self, level: usize) -> ([usize; 4], [usize; 3]) {
        let mut origin = [0; 4];
        let picture = &self.levels[level.min(LEVELS - 1)];
        origin[picture.axes()] = level;
        (origin, picture.shape.region())
    }

    /// A level's bytes, through a mapping.
    fn map(&self, cl: &Client, level: usize) -> Result<Vec<u8>, Code> {
        let api = cl3::load_library().as_ref().unwrap();
        let queue = cl.queue().raw();
        let image = self.image.raw();
        let ((origin, region), [mut row, mut slice], mut code) = (self.place(level), [0; 2], 0);
        let at = origin.as_ptr();
        let size = region.as_ptr();
        let none = null_mut();
        let start = api.clEnqueueMapImage(
            queue,
            image,
            1,
            CL_MAP_READ,
            at,
            size,
            &mut row,
            &mut slice,
            0,
            null(),
            none,
            &mut code,
        );
        let start = start.filter(|_| code == CL_SUCCESS).ok_or(Code(code))?;
        assert!(row == 16 * region[0] && [0, row, row * region[1]].contains(&slice), "{row} {slice} {region:?}");
        // SAFETY: so many bytes are mapped there, with no gaps.
        let bytes = unsafe { std::slice::from_raw_parts(start.cast::<u8>(), self.levels[level].bytes.len()) }.to_vec();
        assert_eq!(api.clEnqueueUnmapMemObject(queue, image, start, 0, null(), none), Some(CL_SUCCESS));
        Ok(bytes)
    }

    fn sample(&self, sampling: Sampling, place: [f32; 4], level: f32) -> Colour {
        let level = level.clamp(0.0, LEVELS as f32 - 1.0);
        let [finer, coarser] =
            [level.floor(), level.ceil()].map(|level| self.levels[level as usize].sample(sampling, place));
        std::array::from_fn(|lane| finer[lane] + (coarser[lane] - finer[lane]) * f64::from(level.fract()))
    }
}

fn sampler(cl: &Client, sampling: Sampling, more: &[u64]) -> Sampler {
    let modes = [CL_SAMPLER_ADDRESSING_MODE, sampling.addressing, CL_SAMPLER_FILTER_MODE, sampling.filter];
    let list = [&modes.map(u64::from), more, &[0]].concat();
    // SAFETY: the handle is new.
    unsafe { Sampler::from_raw(create_sampler_with_properties(cl.context(), list.as_ptr()).unwrap()) }
}

#[test]
fn each_level_is_written_copied_and_mapped_on_its_own() {
    let cl = testing::client();
    for shape in SHAPES {
        let [from, to] = [1, 2].map(|seed| Pyramid::new(&cl, shape, seed));
        let ((origin, region), api) = (from.place(1), cl3::load_library().as_ref().unwrap());
        let queue = cl.queue().raw();
        let at = origin.as_ptr();
        let size = region.as_ptr();
        let status =
            api.clEnqueueCopyImage(queue, from.image.raw(), to.image.raw(), at, at, size, 0, null(), null_mut());
        assert_eq!(status, Some(CL_SUCCESS));
        for level in 0..LEVELS {
            assert!(
                to.map(&cl, level).unwrap() == if level == 1 { &from } else { &to }.levels[level].bytes,
                "{shape:?}"
            );
        }
        assert_eq!(to.map(&cl, LEVELS), Err(Code(CL_INVALID_MIP_LEVEL)));
    }
}

#[test]
fn a_read_takes_the_nearest_level_or_blends_two_within_the_samplers_range() {
    let cl = testing::client();
    let smooth = Sampling { filter: CL_FILTER_LINEAR, addressing: CL_ADDRESS_REPEAT, ..EDGE };
    let blends = [MIP_FILTER_MODE, CL_FILTER_LINEAR.into()];
    let bounded = [&blends[..], &[LOD_MIN, 0.5f32.to_bits().into(), LOD_MAX, 2]].concat();
    let nearest: fn(f32) -> f32 = f32::round;
    let cases =
        [(EDGE, &[][..], nearest), (smooth, &blends, |level| level), (EDGE, &bounded, |level| level.clamp(0.5, 2.0))];
    let levels = [-1.0f32, 0.0, 0.25, 1.0, 1.75, 2.0, 3.0, 9.0];
    let mut random = Random(3);
    for pyramid in SHAPES.map(|shape| Pyramid::new(&cl, shape, 4)) {
        let (name, swizzle) = (pyramid.levels[0].type_name(), pyramid.levels[0].swizzle());
        let source = format!(
            "{PRAGMAS} kernel void look({name} image, sampler_t s, global float4 *at, global float *lod, global float4 *out) {{
                 size_t i = get_global_id(0);
                 out[i] = read_imagef(image, s, at[i]{swizzle}, lod[i]) * (get_image_num_mip_levels(image) == {LEVELS});
             }}"
        );
        let program = cl.build_with(Route::Source, &source, "-cl-std=CL2.0");
        for (sampling, more, chosen) in cases {
            let places = levels.map(|_| [(); 4].map(|()| (2 * random.below(32) + 1) as f32 / 64.0));
            let sampler = sampler(&cl, sampling, more);
            let mut colours = [[0f32; 4]; 8];
            let arguments = args![Arg::from(&pyramid.image), &sampler, &places[..], &levels[..], &mut colours[..]];
            cl.run(&program, "look", levels.len(), arguments);
            for ((found, place), level) in colours.into_iter().zip(places).zip(levels) {
                let expected = pyramid.sample(sampling, place, chosen(level));
                let is_right = is_near(found.map(f64::from), expected, blend_tolerance(&cl));
                assert!(is_right, "{name} {more:x?}, {place:?} of level {level}: {found:?}, not {expected:?}");
            }
        }
    }
}

#[test]
fn gradients_choose_the_level_whose_pixels_they_span() {
    let source = format!(
        "{PRAGMAS} constant sampler_t s = {};
         kernel void look(image2d_t image, global float4 *out) {{
             float step = (1 << get_global_id(0)) / 5.0f;
             out[get_global_id(0)] = read_imagef(image, s, (float2)(0.3f), (float2)(0.01f, 0), (float2)(0, step));
         }}",
        EDGE.literal()
    );
    let cl = testing::client();
    let pyramid = Pyramid::new(&cl, Shape::D2(11, 5), 5);
    let mut colours = [[0f32; 4]; LEVELS];
    cl.run(
        &cl.build_with(Route::Source, &source, "-cl-std=CL2.0"),
        "look",
        LEVELS,
        args![&pyramid.image, &mut colours[..]],
    );
    assert_eq!(colours.map(|found| found.map(f64::from)), pyramid.levels.map(|level| level.sample(EDGE, [0.3; 4])));
}

#[test]
fn a_write_reaches_its_level_and_is_dropped_past_the_last() {
    let cl = testing::client();
    for pyramid in SHAPES.map(|shape| Pyramid::new(&cl, shape, 6)) {
        let (name, swizzle) = (pyramid.levels[0].type_name(), pyramid.levels[0].swizzle());
        let source = format!(
            "{PRAGMAS} kernel void mark(write_only {name} image) {{
                 int level = (int)get_global_id(0) - 1;
                 write_imagef(image, ((int4)0){swizzle}, level, (float4)level);
             }}"
        );
        cl.run(&cl.build_with(Route::Source, &source, "-cl-std=CL2.0"), "mark", LEVELS + 3, args![&pyramid.image]);
        for (level, before) in pyramid.levels.iter().enumerate() {
            let expected = [bytemuck::cast_slice(&[level as f32; 4]), &before.bytes[16..]].concat();
            assert!(pyramid.map(&cl, level).unwrap() == expected, "{name}, level {level}");
        }
    }
}
