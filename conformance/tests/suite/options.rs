//! Build options and settings that change arithmetic.

use scoria_conformance::cl3::device::{CL_DEVICE_SINGLE_FP_CONFIG, CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT};
use scoria_conformance::{Random, Route, args, testing};

const SCALE: &str = "kernel void k(global float *x) { x[0] = x[0] * 0.3 + 1.0; x[1] = sizeof(0.3); }";

#[test]
fn quotients_and_roots_are_correctly_rounded_on_request() {
    let cl = testing::client();
    let config: u64 = cl.info(CL_DEVICE_SINGLE_FP_CONFIG);
    assert_ne!(config & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, 0);
    let source = "kernel void k(global float2 *x) {
        float2 v = x[get_global_id(0)];
        x[get_global_id(0)] = (float2)(v.x / v.y, sqrt(v.x));
    }";
    let mut random = Random(3);
    let edges = [0.0, -0.0, 1.0, 3.0, f32::INFINITY, f32::NAN, f32::MAX, f32::MIN_POSITIVE, 1e-45, 1f32.next_down()];
    let mut pairs: Vec<_> = edges.iter().flat_map(|&a| edges.map(|b| [a, b])).collect();
    pairs.extend((0..100_000).map(|_| [(); 2].map(|()| f32::from_bits(random.bits() as u32))));
    // Quotients around the least normal number, and ties among the denormals.
    pairs.extend((0..10_000).map(|_| [random.floats(1, 0.1..8.0)[0], random.floats(1, 1e38..f32::MAX)[0]]));
    pairs.extend((0..10_000).map(|_| [f32::from_bits(random.bits() as u32 >> 7), random.pick(&[2.0, 4.0, 6.0, 64.0])]));
    let mut results = pairs.clone();
    let program = cl.build_with(Route::Source, source, "-cl-fp32-correctly-rounded-divide-sqrt");
    cl.run(&program, "k", pairs.len(), args![&mut results]);
    for ([a, b], found) in pairs.into_iter().zip(results) {
        let expected = [a / b, a.sqrt()];
        let bits = |pair: [f32; 2]| pair.map(|x| if x.is_nan() { u32::MAX } else { x.to_bits() });
        assert!(bits(found) == bits(expected), "{a:e}, {b:e} gave {found:?}, not {expected:?}");
    }
}

#[test]
fn the_log_warns_of_doubles_in_software_and_only_of_those() {
    testing::isolated(&[("SCORIA_DISABLE", "fp64")], || {
        let cl = testing::client();
        let log = |source, options| cl.build_log(&cl.build_with(Route::Source, source, options));
        assert!(log(SCALE, "-Werror").contains("`k` computes in double precision"));
        assert_eq!(log(SCALE, "-w"), "");
        assert_eq!(log("kernel void k(global float *x) { x[0] *= 0.5; printf(\"%f\", x[0]); }", ""), "");
    });
}

#[test]
fn with_doubles_hidden_a_literal_is_a_float() {
    testing::isolated(&[("SCORIA_DISABLE", "doubles")], || {
        let cl = testing::client();
        let mut x = [10f32, 0.0];
        assert!(!cl.has_extension("cl_khr_fp64"));
        cl.run(&cl.build(Route::Source, SCALE), "k", 1, args![&mut x]);
        assert_eq!(x, [4.0, 4.0]);
    });
}
