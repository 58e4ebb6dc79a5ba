//! What a GPU's driver was seen to get wrong, and what Vulkan leaves undefined where OpenCL does not. These hold on any
//! device. Under the profile `nvidia`, the test layer also refuses the shaders that the real driver would miscompile.

use std::env;
use std::process::Command;

use half::f16;
use scoria_conformance::cl3::device::CL_DEVICE_LOCAL_MEM_SIZE;
use scoria_conformance::{Arg, Client, Random, Range, Route, args, testing};

const HALVES: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n";

/// The value of an expression of `x` and `y`, for each pair of inputs.
fn map<T: bytemuck::Pod, U: bytemuck::Pod>(
    cl: &Client,
    [from, to]: [&str; 2],
    value: &str,
    pairs: &[[T; 2]],
) -> Vec<U> {
    let source = format!(
        "{}kernel void k(global const {from} *in, global {to} *out) {{
            size_t i = get_global_id(0); {from} x = in[2 * i], y = in[2 * i + 1]; out[i] = {value}; }}",
        if cl.has_extension("cl_khr_fp16") { HALVES } else { "" }
    );
    let mut out = vec![U::zeroed(); pairs.len()];
    cl.run(&cl.build(Route::Source, &source), "k", pairs.len(), args![pairs.as_flattened(), &mut out]);
    out
}

#[test]
fn the_bytes_of_a_short_are_swapped() {
    let cl = testing::client();
    let pairs: Vec<_> = (0..=u16::MAX).map(|x| [x, 8]).collect();
    for swap in ["rotate(x, (ushort)8)", "rotate(x, y)", "(ushort)(x << 8 | x >> 8)", "__builtin_bswap16(x)"] {
        let found: Vec<u64> = map(&cl, ["ushort", "ulong"], swap, &pairs);
        assert!(found.into_iter().eq((0..=u16::MAX).map(|x| u64::from(x.swap_bytes()))), "{swap}");
    }
}

fn check_rounding_to_half() {
    let cl = testing::client();
    let pairs: Vec<_> = Random(1).floats(2000, 0.5..200.0).as_chunks().0.to_vec();
    let round = |x: f32| f16::from_f32(x).to_f32();
    let stored = "({ ushort bits; vstore_half(x, 0, (private half *)&bits); vload_half(0, (private half *)&bits); })";
    let mut cases = vec![(stored, pairs.iter().map(|&[x, _]| round(x)).collect::<Vec<_>>())];
    if cl.has_extension("cl_khr_fp16") {
        cases
            .extend(["(half)x", "fabs((half)x)", "y > 0 ? (half)x : (half)y"].map(|value| (value, cases[0].1.clone())));
        cases.push(("(half)x * (half)y", pairs.iter().map(|&[x, y]| round(round(x) * round(y))).collect()));
    }
    for (value, expected) in cases {
        assert_eq!(map::<f32, f32>(&cl, ["float"; 2], value, &pairs), expected, "{value}");
    }
}

#[test]
fn a_float_is_rounded_on_its_way_through_a_half() {
    check_rounding_to_half();
}

#[test]
fn so_it_is_on_a_device_that_merges_operations() {
    let assumed = "half-conversions,merges-conversions,merges-arithmetic,merges-arithmetic16";
    testing::isolated(&[("SCORIA_ASSUME", assumed)], check_rounding_to_half);
}

#[test]
fn an_array_of_one_element_is_indexed_by_a_value() {
    let cl = testing::client();
    let source = "typedef struct { int terms[1]; } Terms;
        kernel void k(global int *x, Terms t) { int i = get_global_id(0); x[i] = t.terms[i % 1] + t.terms[x[i]]; }";
    let mut x = [0; 64];
    cl.run(&cl.build(Route::Source, source), "k", 64, args![&mut x, 7]);
    assert_eq!(x, [14; 64]);
}

#[test]
fn a_long_keeps_its_sign_in_a_private_array() {
    let value = "({ long a[6] = {x, 0, 1, 1, 1, 1}; (a[0] >= 1) + 2 * ((int)a[(uint)y % 6] < y); })";
    let found: Vec<i32> = map(&testing::client(), ["int", "int"], value, &[[-7, 0], [7, 0], [-7, 1]]);
    assert_eq!(found, [2, 1, 2]);
}

#[test]
fn two_products_are_tested_by_division() {
    let mut random = Random(2);
    let pairs: Vec<_> = (0..256).map(|_| [(); 2].map(|()| random.bits() >> random.below(64))).collect();
    let value = "(x && y > ULONG_MAX / x) + 2 * ((uint)x && (uint)x * (uint)y / (uint)x != (uint)y)";
    let overflows = |&[x, y]: &[u64; 2]| {
        u32::from(x.checked_mul(y).is_none()) + 2 * u32::from((x as u32).checked_mul(y as u32).is_none())
    };
    let found: Vec<u32> = map(&testing::client(), ["ulong", "uint"], value, &pairs);
    assert_eq!(found, Vec::from_iter(pairs.iter().map(overflows)));
}

fn check_division() {
    let cl = testing::client();
    let edges = [0, 1, -1, 2, -7, 1 << 33, i64::MAX, i64::MIN];
    let pairs: Vec<_> = edges.iter().flat_map(|&x| edges.map(|y| [x, y])).collect();
    // The first quotient has no specified value, and must not spoil the test that follows.
    let value = "(out[i] = x / y + x % y, y == 0 || (x == LONG_MIN && y == -1) ? 77 : x / y * 3 + x % y)";
    let expected = |&[x, y]: &[i64; 2]| x.checked_div(y).map_or(77, |q| q.wrapping_mul(3).wrapping_add(x % y));
    assert_eq!(map::<i64, i64>(&cl, ["long"; 2], value, &pairs), Vec::from_iter(pairs.iter().map(expected)));
}

#[test]
fn a_test_of_a_divisor_survives_an_earlier_division() {
    check_division();
}

#[test]
fn so_it_does_on_a_driver_that_cannot_divide_long_integers() {
    testing::isolated(&[("SCORIA_ENABLE", "lacks-long-division")], check_division);
}

#[test]
fn large_unsigned_integers_convert_by_halves() {
    testing::isolated(&[("SCORIA_ENABLE", "converts-unsigned-as-signed")], || {
        let cl = testing::client();
        let mut random = Random(3);
        let edges = [0, 0x8000_0081, u32::MAX.into(), 0x8000_0080_0000_0001, u64::MAX];
        let pairs: Vec<_> = edges.into_iter().chain((0..999).map(|_| random.bits())).map(|x| [x, 0]).collect();
        let value = "(double4)((float)(uint)x, (double)(uint)x, (float)x, (double)x)";
        let expected =
            |&[x, _]: &[u64; 2]| [f64::from(x as u32 as f32), f64::from(x as u32), f64::from(x as f32), x as f64];
        let found: Vec<[f64; 4]> = map(&cl, ["ulong", "double4"], value, &pairs);
        assert_eq!(found, Vec::from_iter(pairs.iter().map(expected)));
    });
}

#[test]
fn a_quotient_with_a_constant_zero_is_infinite_or_nan() {
    let cl = testing::client();
    let pairs = [0.0, 2.0, -2.0, f32::NAN].map(|x| [x, 0.0]);
    for ty in ["float", "double"] {
        let value = format!("(float2)(({ty})x / 0, 0 / ({ty})x)");
        let found: Vec<[f32; 2]> = map(&cl, ["float", "float2"], &value, &pairs);
        assert_eq!(format!("{found:?}"), "[[NaN, NaN], [inf, 0.0], [-inf, -0.0], [NaN, NaN]]", "{ty}");
    }
}

#[test]
fn a_float_that_was_narrowed_from_a_double_is_negated() {
    let pairs = [[1.5f32, 0.0], [-3.25, 0.0]];
    let found: Vec<f32> = map(&testing::client(), ["float"; 2], "-(float)(0.7 * x)", &pairs);
    assert_eq!(found, pairs.map(|[x, _]| -(0.7 * f64::from(x)) as f32));
}

#[test]
fn a_device_that_keeps_only_some_denormals_is_made_to_flush_all() {
    testing::isolated(&[("SCORIA_ASSUME", "uneven-denormals32")], || {
        let pairs = [[f32::MIN_POSITIVE, 0.5], [1e-40, 1e10], [30.0, 1.0]];
        let found: Vec<[f32; 2]> =
            map(&testing::client(), ["float", "float2"], "(float2)(x * y, erfc(x + 30))", &pairs);
        assert_eq!(found, [[0.0, 0.0], [0.0, 0.0], [30.0, 0.0]]);
    });
}

#[test]
fn a_lone_fence_may_have_the_scope_of_a_sub_group() {
    let value = "(out[i] = x, atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_acq_rel, memory_scope_sub_group), x + y)";
    assert_eq!(map::<i32, i32>(&testing::client(), ["int"; 2], value, &[[1, 2]]), [3]);
}

#[test]
fn local_arguments_that_share_an_array_may_fill_local_memory() {
    let cl = testing::client();
    let source = "kernel void k(global int *x, local T *a, local T *b, local char *c, int last, int turns) {
        int id = get_local_id(0);
        if (id == 0) a[last] = 1, b[last] = 2, *c = 3;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int turn = 0; turn < turns; turn++) { local T *first = a; a = b, b = first; }
        x[id] = 100 * a[last] + 10 * b[last] + *(turns ? c : (local char *)a);
    }";
    let limit = cl.info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) as usize;
    // With the odd sizes, no layout keeps the arrays aligned and within the limit.
    for (ty, element, size) in [("int", 4, limit / 2 - 4), ("long", 8, limit / 2 - 1)] {
        let program = cl.build_with(Route::Source, source, &format!("-DT={ty}"));
        let mut x = [0; 4];
        let last = (size / element - 1) as i32;
        let arguments = args![&mut x, Arg::Local(size), Arg::Local(size), Arg::Local(limit - 2 * size), last, 1];
        cl.run(&program, "k", Range::new(4).local(4), arguments);
        assert_eq!(x, [213; 4], "{ty}");
    }
}

#[test]
fn small_sub_groups_that_may_wait_for_one_another_do_each_atomic_once() {
    let cl = testing::client();
    let source = "__attribute__((intel_reqd_sub_group_size(4))) kernel void k(global int *counts, global int4 *out) {
        local int shared[30];
        int id = get_local_id(0), ticket = shared[id] = atomic_inc(counts);
        while (atomic_or(counts + 1, 0) == 0) {}
        barrier(CLK_LOCAL_MEM_FENCE);
        out[id] = (int4)(ticket, shared[29 - id], sub_group_reduce_add(id), (int)get_sub_group_id());
    }";
    let mut counts = [0, 1];
    let mut out = [[0; 4]; 30];
    cl.run(
        &cl.build_with(Route::Source, source, "-cl-std=CL3.0"),
        "k",
        Range::new(30).local(30),
        args![&mut counts, &mut out],
    );
    let mut tickets = out.map(|[ticket, ..]| ticket);
    let sum = |id: usize| (id / 4 * 4..30.min(id / 4 * 4 + 4)).sum::<usize>() as i32;
    assert_eq!(out, std::array::from_fn(|id| [tickets[id], tickets[29 - id], sum(id), id as i32 / 4]));
    tickets.sort_unstable();
    assert_eq!((counts[0], tickets), (30, std::array::from_fn(|id| id as i32)));
}

#[test]
fn under_the_profile_nvidia_a_shader_without_its_workaround_ends_the_test() {
    if !env::var("CONFORMANCE_PROFILE").is_ok_and(|profile| profile.contains("nvidia")) {
        return;
    }
    let cases = [
        ("miscompiles-narrow-integers", "the_bytes_of_a_short_are_swapped", "8 or 16 bits"),
        ("drops-half-rounding", "a_float_is_rounded_on_its_way_through_a_half", "a conversion back"),
        ("misreads-single-elements", "an_array_of_one_element_is_indexed_by_a_value", "one element"),
        ("rejects-overflow-tests", "two_products_are_tested_by_division", "tests a product"),
        ("rounding-mode-keeps-denormals", "a_quotient_with_a_constant_zero", "RoundingModeRTE 32"),
    ];
    testing::prepare();
    for (workaround, test, form) in cases {
        let mut command = Command::new(env::current_exe().unwrap());
        command.arg(test).env("SCORIA_DISABLE", workaround).env("SCORIA_ASSUME", "half-conversions");
        let output = command.env_remove("SCORIA_DUMP").output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(form), "without {workaround}: {said}");
    }
}
