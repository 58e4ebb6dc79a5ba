//! `write_image`: conversion, and leaving every other pixel alone.

use half::f16;
use scoria_conformance::{Arg, Client, Format, Random, Range, Route, Shape, args, cl3::memory::*, testing};

use super::{BYTES, Number, Picture, each_format, each_shape};

/// Writes share a kernel to save compilations.
const IMAGES_IN_A_KERNEL: usize = 16;

/// A coordinate, and the bits of a colour.
type Write = ([i32; 4], [u32; 4]);

/// The bits of a component that is often beyond what its channel holds.
fn component(picture: &Picture, random: &mut Random) -> u32 {
    let special = [0.0, 1.0, -1.0, 0.5, 1e9, -1e9, f32::INFINITY, f32::NEG_INFINITY, f32::NAN];
    match picture.layout.number {
        Number::Unsigned => random.bits() as u32 >> random.below(32),
        Number::Signed => (random.bits() as i32 >> random.below(32)) as u32,
        _ if random.below(4) == 0 => random.pick(&special).to_bits(),
        _ => random.floats(1, -1.1..1.1)[0].to_bits(),
    }
}

/// Whether `stored` is a fair rounding of `exact`.
fn is_rounded(picture: &Picture, stored: f64, exact: f64) -> bool {
    match picture.layout.number {
        Number::Unorm | Number::Snorm => (stored - exact).abs() <= 0.6,
        Number::Float if exact.is_nan() => stored.is_nan(),
        Number::Float if picture.layout.bytes == 2 => stored == f16::from_f64(exact).to_f64(),
        _ => stored == exact,
    }
}

/// Writes to two pixels in three, each from a work-item of its own, and to each of the places that `outside` gives.
fn check(cl: &Client, route: Route, access: &str, pictures: &[Picture], outside: fn(&Picture) -> Vec<[i32; 4]>) {
    let mut random = Random(10);
    for pictures in pictures.chunks(IMAGES_IN_A_KERNEL) {
        let mut parameters = String::new();
        let mut body = String::new();
        let mut writes = Vec::<Write>::new();
        let mut starts = vec![0];
        for (index, picture) in pictures.iter().enumerate() {
            let [width, height, _] = picture.shape.region();
            let place = |i: usize| [i % width, i / width % height, i / width / height, 0].map(|at| at as i32);
            let places = (0..picture.shape.pixels()).filter(|i| i % 3 != 1).map(place).chain(outside(picture));
            writes.extend(places.map(|place| (place, [(); 4].map(|()| component(picture, &mut random)))));
            starts.push(writes.len());

            let ((suffix, colour), swizzle) = (picture.suffix_and_colour(), picture.swizzle());
            let first = starts[index];
            let end = writes.len();
            let lanes = if picture.is_depth() { ".x" } else { "" };
            parameters += &format!(", {access} {} image{index}", picture.type_name());
            body += &format!(
                "if (i >= {first} && i < {end})
                     write_image{suffix}(image{index}, places[i]{swizzle}, as_{colour}(colours[i]){lanes});\n"
            );
        }
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
             kernel void paint(global const int4 *places, global const uint4 *colours{parameters}) {{
                 int i = get_global_id(0);
                 {body}
             }}"
        );
        let images: Vec<_> = pictures.iter().map(|picture| picture.upload(cl)).collect();
        let (places, colours): (Vec<_>, Vec<_>) = writes.iter().copied().unzip();
        let arguments: Vec<_> = args![&places, &colours].into_iter().chain(images.iter().map(Arg::from)).collect();
        cl.run(&cl.build(route, &source), "paint", writes.len(), arguments);

        for (index, (before, image)) in pictures.iter().zip(&images).enumerate() {
            let after = Picture { bytes: cl.read_image(image), ..before.clone() };
            compare(before, &writes[starts[index]..starts[index + 1]], &after);
        }
    }
}

fn compare(before: &Picture, writes: &[Write], after: &Picture) {
    for pixel in 0..before.shape.pixels() {
        let write = writes.iter().find(|([x, y, z, _], _)| before.index([*x, *y, *z].map(i64::from)) == Some(pixel));
        let colour = write.map(|&(_, bits)| before.colour_from(bits));
        let exact: Vec<_> = match colour {
            Some(colour) => before.layout.to_stored(colour).collect(),
            None => before.stored(pixel).collect(),
        };
        let stored: Vec<_> = after.stored(pixel).collect();
        assert!(
            stored.iter().zip(&exact).all(|(&stored, &exact)| is_rounded(before, stored, exact)),
            "{:?}, {:?}: after writing {colour:?}, pixel {pixel} holds {stored:?}, not {exact:?}",
            before.shape,
            before.layout,
        );
    }
}

#[test]
fn every_format_is_rounded_and_saturated_when_written() {
    let cl = testing::client();
    check(&cl, Route::Source, "write_only", &each_format(&cl, CL_MEM_WRITE_ONLY), |_| Vec::new());
}

#[test]
fn every_shape_is_written_with_either_access() {
    let cl = testing::client();
    let pictures = each_shape(Format(CL_R, CL_UNSIGNED_INT8));
    for (route, access) in Route::ALL.into_iter().zip(["read_write", "write_only", "write_only"]) {
        check(&cl, route, access, &pictures, |_| Vec::new());
    }
}

/// The specification leaves it undefined, but GPUs drop it and applications with rounded-up ranges rely on that.
#[test]
fn a_write_outside_the_image_is_dropped() {
    let outside = |picture: &Picture| {
        let along = |axis: usize| {
            let size = picture.shape.region()[axis] as i32;
            [-1, -2, size, size + 1, size + 2, 1 << 30, i32::MAX, i32::MIN].map(move |at| {
                let mut place = [1, 0, 0, 0];
                place[axis] = at;
                place
            })
        };
        (0..picture.axes()).filter(|&axis| !picture.is_layer(axis)).flat_map(along).collect()
    };
    check(&testing::client(), Route::Source, "write_only", &each_shape(BYTES), outside);
}

#[test]
fn a_fence_lets_a_work_item_read_what_it_wrote() {
    let source = "
        kernel void count(read_write image2d_t image) {
            int2 place = (int2)(get_global_id(0), get_global_id(1));
            for (int round = 0; round < 3; round++) {
                write_imagei(image, place, 2 * read_imagei(image, place) + round);
                atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);
            }
        }";
    let cl = testing::client();
    let pixels: Vec<i16> = (-7..8).collect();
    for route in Route::ALL {
        let image = cl.image(Format(CL_R, CL_SIGNED_INT16), Shape::D2(5, 3), &pixels);
        cl.run(&cl.build(route, source), "count", [5, 3], args![&image]);
        assert_eq!(cl.read_image::<i16>(&image), pixels.iter().map(|x| 8 * x + 4).collect::<Vec<_>>(), "{route:?}");
    }
}

#[test]
fn a_barrier_lets_a_group_read_what_it_wrote() {
    let source = "
        kernel void reverse(read_write image1d_t image) {
            int own = get_local_id(0), other = get_local_size(0) - 1 - own;
            write_imageui(image, own, read_imageui(image, own) + 100);
            work_group_barrier(CLK_IMAGE_MEM_FENCE);
            uint4 theirs = read_imageui(image, other);
            work_group_barrier(CLK_IMAGE_MEM_FENCE);
            write_imageui(image, own, theirs);
        }";
    let cl = testing::client();
    let image = cl.image(Format(CL_R, CL_UNSIGNED_INT8), Shape::D1(64), &(0..64).collect::<Vec<u8>>());
    cl.run(&cl.build(Route::Source, source), "reverse", Range::new(64).local(64), args![&image]);
    assert_eq!(cl.read_image::<u8>(&image), (100..164).rev().collect::<Vec<_>>());
}

#[test]
fn half_colours_are_read_and_written() {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void halve(read_only image1d_t from, write_only image1d_t to) {
            int x = get_global_id(0);
            write_imageh(to, x, read_imageh(from, x).wzyx * 0.5h);
        }";
    let cl = testing::client();
    if !cl.has_extension("cl_khr_fp16") {
        return assert!(cl.try_source(source, "").is_err());
    }
    let from = cl.image(Format(CL_RGBA, CL_HALF_FLOAT), Shape::D1(1), &[1.0, -3.0, 0.25, 900.0].map(f16::from_f32));
    let to = cl.image(Format(CL_RGBA, CL_HALF_FLOAT), Shape::D1(1), &[0u16; 4]);
    cl.run(&cl.build(Route::Source, source), "halve", 1, args![&from, &to]);
    assert_eq!(cl.read_image::<f16>(&to), [450.0, 0.125, -1.5, 0.5].map(f16::from_f32));
}
