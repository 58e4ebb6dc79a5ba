//! `read_image`: addressing, filtering and conversion.

use scoria_conformance::{Arg, Client, Format, Random, Route, Shape, args, cl3::memory::*, testing};

use super::{BYTES, FLOATS, Number, Picture, Sampling, blend_tolerance, each_format, each_shape, is_near};

/// How many places each read is tried at.
const PLACES: usize = 192;
/// Reads share a kernel to save compilations. Every device allows this many samplers.
const READS_IN_A_KERNEL: usize = 16;

/// One call of `read_image`.
#[derive(Clone, Copy)]
struct Read<'a> {
    picture: &'a Picture,
    sampler: Source,
    integer_coordinates: bool,
}

/// Where a read's sampler comes from.
#[derive(Clone, Copy, Debug)]
enum Source {
    None,
    Argument(Sampling),
    Literal(Sampling),
}

impl<'a> Read<'a> {
    fn sampled(picture: &'a Picture, sampling: Sampling) -> Self {
        Self { picture, sampler: Source::Argument(sampling), integer_coordinates: false }
    }

    fn unsampled(picture: &'a Picture) -> Self {
        Self { picture, sampler: Source::None, integer_coordinates: true }
    }

    fn sampling(self) -> Sampling {
        match self.sampler {
            Source::None => Sampling::nearest(CL_ADDRESS_NONE),
            Source::Argument(sampling) | Source::Literal(sampling) => sampling,
        }
    }

    /// Coordinates on a coarse binary grid, so that `float` arithmetic on them is exact and many fall on the very edge
    /// of a pixel. They stray outside the image wherever the result is defined there.
    fn place(self, random: &mut Random) -> [f32; 4] {
        let sampling = self.sampling();
        let picture = self.picture;
        let coordinate = |axis: usize| {
            let size = picture.shape.region()[axis] as f32;
            let normalized = sampling.normalized && !picture.is_layer(axis);
            let (pixel, step) = match (normalized, self.integer_coordinates) {
                (true, _) => (1.0 / size, 1.0 / 32.0),
                (false, true) => (1.0, 1.0),
                (false, false) => (1.0, 0.25),
            };
            let is_confined = matches!(self.sampler, Source::None) || !picture.is_layer(axis);
            let (from, to) = match sampling.addressing {
                CL_ADDRESS_NONE if is_confined && self.integer_coordinates => (0.0, size - 1.0),
                CL_ADDRESS_NONE if is_confined => (0.5 * pixel, (size - 0.51) * pixel),
                CL_ADDRESS_REPEAT | CL_ADDRESS_MIRRORED_REPEAT if normalized => (-3.0, 4.0),
                _ => (-2.0 * pixel, (size + 2.0) * pixel),
            };
            let first = (from / step).ceil();
            let last = (to / step).floor();
            (first + random.below((last - first) as usize + 1) as f32) * step
        };
        let mut place = [0.0; 4];
        place.iter_mut().zip((0..picture.axes()).map(coordinate)).for_each(|(place, value)| *place = value);
        place
    }

    fn tolerance(self, cl: &Client) -> f64 {
        let layout = self.picture.layout;
        match layout.number {
            _ if self.sampling().filter == CL_FILTER_LINEAR && cl.has_texture_units() => blend_tolerance(cl),
            // The specification asks only that converting back gives the same byte. Half a step near white, or black:
            _ if layout.srgb => 0.5 / 255.0 * if cl.has_texture_units() { 2.2 } else { 1.0 / 12.92 },
            _ if self.sampling().filter == CL_FILTER_LINEAR => blend_tolerance(cl),
            Number::Unorm | Number::Snorm => 0.75 * f64::from(f32::EPSILON),
            Number::Float | Number::Unsigned | Number::Signed => 0.0,
        }
    }

    /// The kernel's parameters for the read at `index`, and its statement.
    fn text(self, index: usize) -> (String, String) {
        let picture = self.picture;
        let mut parameters = format!(", read_only {} image{index}", picture.type_name());
        let (declaration, sampler) = match self.sampler {
            Source::None => (String::new(), String::new()),
            Source::Literal(sampling) => (format!("const sampler_t own = {};", sampling.literal()), "own,".into()),
            Source::Argument(_) => {
                parameters += &format!(", sampler_t sampler{index}");
                (String::new(), format!("sampler{index},"))
            }
        };
        let convert = if self.integer_coordinates { "convert_int4_sat" } else { "" };
        let ((suffix, colour), swizzle) = (picture.suffix_and_colour(), picture.swizzle());
        let statement = format!(
            "{{ {declaration} size_t i = {index} * get_global_size(0) + get_global_id(0);
                {colour} colour = read_image{suffix}(image{index}, {sampler} {convert}(places[i]){swizzle});
                colours[i] = as_uint4(colour); }}\n"
        );
        (parameters, statement)
    }
}

/// Makes each read at its own equal share of `places`, and returns the bits of the colours.
fn run(cl: &Client, route: Route, reads: &[Read], places: &[[f32; 4]]) -> Vec<[u32; 4]> {
    let (parameters, body): (String, String) = reads.iter().enumerate().map(|(index, read)| read.text(index)).unzip();
    let source = format!("kernel void look(global const float4 *places, global uint4 *colours{parameters}) {{{body}}}");
    let objects = |read: &Read| match read.sampler {
        Source::Argument(sampling) => (read.picture.upload(cl), Some(sampling.create(cl))),
        _ => (read.picture.upload(cl), None),
    };
    let objects: Vec<_> = reads.iter().map(objects).collect();
    let mut colours = vec![[0; 4]; places.len()];
    let mut arguments = Vec::from(args![places, &mut colours]);
    for (image, sampler) in &objects {
        arguments.push(image.into());
        arguments.extend(sampler.as_ref().map(Arg::from));
    }
    cl.run(&cl.build(route, &source), "look", places.len() / reads.len(), arguments);
    colours
}

/// Compares each read with the model, at the places that `choose` gives.
fn check_at(cl: &Client, route: Route, reads: &[Read], mut choose: impl FnMut(Read) -> [f32; 4]) {
    for reads in reads.chunks(READS_IN_A_KERNEL) {
        let places: Vec<_> = (0..reads.len() * PLACES).map(|i| choose(reads[i / PLACES])).collect();
        for (i, bits) in run(cl, route, reads, &places).into_iter().enumerate() {
            let (read @ Read { picture, sampler, .. }, place) = (reads[i / PLACES], places[i]);
            let found = picture.colour_from(bits);
            let expected = picture.sample(read.sampling(), place);
            assert!(
                is_near(found, expected, read.tolerance(cl)),
                "{route:?}, {:?}, {:?}, {sampler:x?}: at {place:?} it is {found:?}, not {expected:?}",
                picture.shape,
                picture.layout,
            );
        }
    }
}

fn check(cl: &Client, route: Route, reads: &[Read]) {
    let mut random = Random(3);
    check_at(cl, route, reads, |read| read.place(&mut random));
}

fn can_be_sampled(picture: &&Picture) -> bool {
    !matches!(picture.shape, Shape::D1Buffer(_))
}

#[test]
fn every_sampler_reads_every_shape() {
    let cl = testing::client();
    for picture in each_shape(FLOATS).iter().filter(can_be_sampled) {
        let reads: Vec<_> = Sampling::all().into_iter().map(|sampling| Read::sampled(picture, sampling)).collect();
        check(&cl, Route::Source, &reads);
    }
}

#[test]
fn every_literal_sampler_reads_as_its_argument_does() {
    let cl = testing::client();
    let picture = Picture::random(BYTES, Shape::D2(5, 3), &mut Random(4));
    let literal = |sampling| Read { sampler: Source::Literal(sampling), ..Read::sampled(&picture, sampling) };
    let reads: Vec<_> = Sampling::all().into_iter().map(literal).collect();
    for route in Route::ALL {
        check(&cl, route, &reads);
    }
}

#[test]
fn an_image_of_one_pixel_is_its_own_neighbour() {
    let picture = Picture::random(FLOATS, Shape::D2(1, 1), &mut Random(5));
    let samplings = Sampling::all().into_iter().filter(|sampling| sampling.addressing != CL_ADDRESS_NONE);
    let reads: Vec<_> = samplings.map(|sampling| Read::sampled(&picture, sampling)).collect();
    check(&testing::client(), Route::Source, &reads);
}

#[test]
fn every_shape_is_read_without_a_sampler() {
    let cl = testing::client();
    for route in Route::ALL {
        check(&cl, route, &each_shape(BYTES).each_ref().map(Read::unsampled));
    }
}

#[test]
fn a_1d_image_gives_the_very_floats_of_a_buffer_image() {
    let cl = testing::client();
    let places: Vec<_> = (0..2 * PLACES).map(|index| [(index % PLACES) as f32; 4]).collect();
    for format in [BYTES, Format(CL_sRGBA, CL_UNORM_INT8), Format(CL_RGB, CL_UNORM_SHORT_565)] {
        let pictures =
            [Shape::D1, Shape::D1Buffer].map(|shape| Picture::random(format, shape(PLACES), &mut Random(13)));
        let colours = run(&cl, Route::Source, &pictures.each_ref().map(Read::unsampled), &places);
        assert!(colours[..PLACES] == colours[PLACES..], "{format:x?}");
    }
}

#[test]
fn integer_coordinates_are_clamped_or_meet_the_border() {
    let pictures = each_shape(Format(CL_RG, CL_SIGNED_INT16));
    let modes = [CL_ADDRESS_NONE, CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP].map(Sampling::nearest);
    let reads = |picture| modes.map(|mode| Read { integer_coordinates: true, ..Read::sampled(picture, mode) });
    let reads: Vec<_> = pictures.iter().filter(can_be_sampled).flat_map(reads).collect();
    check(&testing::client(), Route::Source, &reads);
}

#[test]
fn every_format_gives_its_colours_and_its_border() {
    let cl = testing::client();
    let pictures = each_format(&cl, CL_MEM_READ_ONLY);
    let read = |picture| Read::sampled(picture, Sampling::nearest(CL_ADDRESS_CLAMP));
    check(&cl, Route::Source, &pictures.iter().map(read).collect::<Vec<_>>());
}

#[test]
fn every_format_but_the_integers_is_blended_with_its_border() {
    let cl = testing::client();
    let pictures = each_format(&cl, CL_MEM_READ_ONLY);
    let sampling = Sampling { filter: CL_FILTER_LINEAR, ..Sampling::nearest(CL_ADDRESS_CLAMP) };
    let blended = pictures.iter().filter(|picture| !picture.layout.is_integer());
    check(&cl, Route::Source, &blended.map(|picture| Read::sampled(picture, sampling)).collect::<Vec<_>>());
}

#[test]
fn coordinates_beyond_the_integers_are_still_clamped() {
    let picture = Picture::random(BYTES, Shape::D2Array(3, 5, 4), &mut Random(6));
    let clamps = |sampling: &Sampling| matches!(sampling.addressing, CL_ADDRESS_CLAMP_TO_EDGE | CL_ADDRESS_CLAMP);
    let samplings = Sampling::all().into_iter().filter(clamps);
    let mut reads: Vec<_> = samplings.map(|sampling| Read::sampled(&picture, sampling)).collect();
    let modes = [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP].map(Sampling::nearest);
    reads.extend(modes.map(|mode| Read { integer_coordinates: true, ..Read::sampled(&picture, mode) }));
    let mut random = Random(7);
    let far = |_: Read| [(); 4].map(|()| random.pick(&[0.0, 1.0, 2_147_483_648.0, -2_147_483_648.0, 5e9, -1e30, 1e30]));
    check_at(&testing::client(), Route::Source, &reads, far);
}

/// The specification leaves these reads undefined. With raw addresses beneath, that must not mean other memory.
#[test]
fn an_undefined_read_gives_a_pixel_of_the_image_or_the_border() {
    let cl = testing::client();
    let picture = Picture::random(Format(CL_R, CL_UNSIGNED_INT32), Shape::D3(5, 4, 3), &mut Random(8));
    let nearest = Sampling::all().into_iter().filter(|sampling| sampling.filter == CL_FILTER_NEAREST);
    let reads = nearest.map(|sampling| Read::sampled(&picture, sampling));
    let reads: Vec<_> = reads.chain([Read::unsampled(&picture)]).collect();
    let mut random = Random(9);
    let wild = [0.0, -1.0, 5.0, 1e6, -1e6, 3e9, f32::MAX, f32::MIN, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    let places: Vec<_> = (0..reads.len() * PLACES).map(|_| [(); 4].map(|()| random.pick(&wild))).collect();
    let allowed: Vec<_> = (0..picture.shape.pixels()).flat_map(|index| picture.stored(index)).chain([0.0]).collect();
    for (i, [red, ..]) in run(&cl, Route::Source, &reads, &places).into_iter().enumerate() {
        assert!(allowed.contains(&red.into()), "{:x?} at {:?} gave {red}", reads[i / PLACES].sampler, places[i]);
    }
}

#[test]
fn blending_at_the_centre_of_a_pixel_takes_nothing_from_its_neighbours() {
    let (cl, [width, height]) = (testing::client(), [62, 59]);
    let pixels: Vec<_> = (0..width * height * 2).map(|index| if index % 3 == 0 { 1e6f32 } else { 0.0 }).collect();
    let sampler = cl.sampler(false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_LINEAR).unwrap();
    for (ty, shape, centre) in
        [("image2d_array_t", Shape::D2Array(width, height, 2), 0.0), ("image3d_t", Shape::D3(width, height, 2), 0.5)]
    {
        let source = format!(
            "kernel void k({ty} image, sampler_t sampler, global float *out) {{
                float4 at = (float4)(get_global_id(0) + 0.5f, get_global_id(1) + 0.5f, get_global_id(2) + {centre:?}f, 0);
                out[get_global_linear_id()] = read_imagef(image, sampler, at).x;
            }}"
        );
        let image = cl.image(Format(CL_R, CL_FLOAT), shape, &pixels);
        let mut found = vec![1f32; pixels.len()];
        cl.run(&cl.build(Route::Source, &source), "k", [width, height, 2], args![&image, &sampler, &mut found]);
        assert!(found == pixels, "{ty}");
    }
}
