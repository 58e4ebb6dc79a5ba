//! Intel's shuffles and block accesses, and sub-groups that are smaller than the device's own.

use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Client, Format, Random, Range, Route, Shape, args, testing};

const LANES: usize = 8;

fn check_shuffles_and_blocks(cl: &Client) {
    let source = "kernel void k(global const uint *in, global uint *out) {
        uint lane = get_sub_group_local_id(), first = get_global_id(0) - lane;
        uint2 x = intel_sub_group_block_read2(in + 2 * first);
        uint8 results = (uint8)(x, intel_sub_group_shuffle(x, 7 - lane).y, intel_sub_group_shuffle_xor(x.x, 5),
            intel_sub_group_shuffle_down(x.x, x.y, 3), intel_sub_group_shuffle_up(x.x, x.y, lane * 2 % 7),
            intel_sub_group_scan_inclusive_add((uchar)x.x),
            intel_sub_group_block_read_us2((global const ushort *)(in + 2 * first)).y);
        intel_sub_group_block_write8(out + 8 * first, results);
    }";
    if !cl.has_extension("cl_intel_subgroups") {
        return assert!(cl.try_source(source, "-cl-std=CL1.2").is_err());
    }
    let input = Random(5).words(64);
    let mut output = vec![[[0u32; LANES]; 8]; 4];
    let program = cl.build_with(Route::Source, source, "-cl-std=CL1.2");
    cl.run(&program, "k", Range::new(32).local(32), args![&input, &mut output]);
    for (both, found) in input.chunks(2 * LANES).zip(output) {
        let expected = |lane: usize| {
            let sum = both[..=lane].iter().fold(0u8, |sum, &x| sum.wrapping_add(x as u8));
            let up = both[LANES + lane - lane * 2 % 7];
            let short = bytemuck::cast_slice::<_, u16>(both)[LANES + lane];
            [
                both[lane],
                both[LANES + lane],
                both[15 - lane],
                both[lane ^ 5],
                both[lane + 3],
                up,
                sum.into(),
                short.into(),
            ]
        };
        (0..LANES).for_each(|lane| assert_eq!(found.map(|row| row[lane]), expected(lane), "lane {lane}"));
    }
}

#[test]
fn shuffles_and_blocks_move_values_among_eight_lanes() {
    check_shuffles_and_blocks(&testing::client());
}

#[test]
fn such_source_gets_eight_lanes_on_a_wider_device() {
    // At this width lavapipe 26.2 overruns its stack where it joins two words, as every address needs without `int64`.
    let disabled = std::env::var("SCORIA_DISABLE").unwrap_or_default();
    let disabled = Vec::from_iter(disabled.split(',').filter(|name| name.trim() != "int64")).join(",");
    let mut variables = vec![("LP_NATIVE_VECTOR_WIDTH", "512"), ("SCORIA_DISABLE", &disabled)];
    // So do a GPU's probe, and the arithmetic with which some profiles imitate its errors.
    if testing::has_profile() {
        variables.extend([("CONFORMANCE_PROFILE", "discrete"), ("SCORIA_ASSUME", "fused-fma32,fused-fma64")]);
    }
    testing::isolated(&variables, || check_shuffles_and_blocks(&testing::client()));
}

#[test]
fn shuffles_move_vectors_of_halves_doubles_and_longs() {
    let cl = testing::client();
    for (scalar, extension) in [("half", "cl_khr_fp16"), ("double", "cl_khr_fp64"), ("long", "cl_intel_subgroups")] {
        let source = format!(
            "#pragma OPENCL EXTENSION {extension} : enable
            kernel void k(global int *out) {{
                int lane = get_sub_group_local_id();
                {scalar}3 x = convert_{scalar}3((int3)(lane, -lane, 100 + lane));
                vstore3(convert_int3(intel_sub_group_shuffle(x, 7 - lane)), 2 * lane, out);
                vstore3(convert_int3(intel_sub_group_shuffle_down(x, x + x, 3)), 2 * lane + 1, out);
            }}"
        );
        if !(cl.has_extension("cl_intel_subgroups") && cl.has_extension(extension)) {
            assert!(cl.try_source(&source, "").is_err());
            continue;
        }
        let mut output = vec![[[0i32; 3]; 2]; LANES];
        cl.run(&cl.build(Route::Source, &source), "k", Range::new(LANES).local(LANES), args![&mut output]);
        let of = |lane: i32| [lane, -lane, 100 + lane];
        let expected = |lane| [of(7 - lane), if lane < 5 { of(lane + 3) } else { of(lane - 5).map(|x| 2 * x) }];
        assert_eq!(output, Vec::from_iter((0..8).map(expected)), "{scalar}");
    }
}

#[test]
fn blocks_of_an_image_are_its_bytes_whatever_its_format() {
    let cl = testing::client();
    let formats = [Format(CL_R, CL_SNORM_INT8), Format(CL_R, CL_HALF_FLOAT), Format(CL_BGRA, CL_UNORM_INT8)];
    for (suffix, element) in [("_uc", 1), ("_us", 2), ("", 4), ("_ul", 8)] {
        let source = format!(
            "kernel void k(read_only image2d_t in, write_only image2d_t out, int x) {{
                intel_sub_group_block_write{suffix}2(out, (int2)(4, 2), intel_sub_group_block_read{suffix}2(in, (int2)(x, 1)));
            }}"
        );
        if !cl.has_extension("cl_intel_subgroups") {
            return assert!(cl.try_source(&source, "").is_err());
        }
        let program = cl.build(Route::Source, &source);
        for (format, pixel) in formats.into_iter().zip([1, 2, 4]) {
            let bytes = bytemuck::cast_slice::<_, u8>(&Random(9).words(80)).to_vec();
            let shape = Shape::D2(80 / pixel, 4);
            let mut expected = vec![0u8; 320];
            let (from, to) = (cl.image(format, shape, &bytes), cl.image(format, shape, &expected));
            cl.run(&program, "k", Range::new(LANES).local(LANES), args![&from, &to, 3]);
            for row in 1..3 {
                let block = &bytes[80 * row + 3..][..LANES * element];
                expected[80 * (row + 1) + 4..][..block.len()].copy_from_slice(block);
            }
            assert_eq!(cl.read_image::<u8>(&to), expected, "elements of {element} bytes in pixels of {pixel}");
        }
    }
}

#[test]
fn a_required_size_below_the_devices_holds_for_every_function() {
    let cl = testing::client();
    let count = 23;
    let source = "__attribute__((intel_reqd_sub_group_size(4))) kernel void k(global const int *in, global int *out) {
        int x = in[get_global_id(0)];
        out += 9 * get_global_id(0);
        out[0] = get_sub_group_id() << 12 | get_sub_group_local_id() << 8 | get_sub_group_size() << 4 | get_num_sub_groups();
        out[1] = sub_group_scan_exclusive_add(x);
        out[2] = sub_group_reduce_max((float)x);
        out[3] = sub_group_shuffle(x, 2);
        out[4] = work_group_scan_inclusive_min(x);
        if (x & 1) {
            out[5] = sub_group_ballot(1).x;
            out[6] = sub_group_broadcast_first(x) + 1000 * !!sub_group_elect();
            out[7] = sub_group_non_uniform_scan_inclusive_mul(x);
            out[8] = sub_group_non_uniform_all_equal(x & 2) != 0;
        }
    }";
    let input: Vec<_> = Random(2).words(count).into_iter().map(|word| (word % 200) as i32 - 100).collect();
    let program = cl.build_with(Route::Source, source, "-cl-std=CL3.0");
    let mut output = vec![[0; 9]; count];
    cl.run(&program, "k", Range::new(count).local(count), args![&input, &mut output]);
    for (id, found) in output.into_iter().enumerate() {
        let own = input.chunks(4).nth(id / 4).unwrap();
        let place = id % 4;
        let shape = ((id / 4) << 12 | place << 8 | own.len() << 4 | count.div_ceil(4)) as i32;
        let most = *own.iter().max().unwrap();
        let least = *input[..=id].iter().min().unwrap();
        let mut expected = [shape, own[..place].iter().sum(), most, own[2], least, 0, 0, 0, 0];
        let odd: Vec<_> = (0..own.len()).filter(|&lane| own[lane] & 1 == 1).collect();
        if odd.contains(&place) {
            expected[5] = odd.iter().map(|lane| 1 << lane).sum();
            expected[6] = own[odd[0]] + 1000 * i32::from(odd[0] == place);
            expected[7] = odd.iter().filter(|&&lane| lane <= place).map(|&lane| own[lane]).product();
            expected[8] = odd.iter().all(|&lane| own[lane] & 2 == own[place] & 2).into();
        }
        assert_eq!(found, expected, "work-item {id}");
    }
}

#[test]
fn a_size_that_the_device_cannot_give_is_refused() {
    let source = "__attribute__((intel_reqd_sub_group_size(256))) kernel void k(global int *out) { *out = 1; }";
    assert!(testing::client().try_source(source, "").unwrap_err().log.contains("sub-groups of a required size"));
}
