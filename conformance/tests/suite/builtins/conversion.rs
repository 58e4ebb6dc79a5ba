//! Conversions round and saturate as their suffixes say.

use bytemuck::Pod;
use half::f16;
use scoria_conformance::{Random, Route, args, testing};

use super::{Expressions, Real, integer::Integer};

type Round = fn(f64) -> f64;

/// The suffixes, each with its way to a whole number.
const MODES: [(&str, Round); 4] =
    [("rte", f64::round_ties_even), ("rtz", f64::trunc), ("rtp", f64::ceil), ("rtn", f64::floor)];

/// Converts samples in every mode, as `convert_{to}{saturation}_{mode}` does.
fn convert<S: Pod, D: Pod>(from: &str, to: &str, saturation: &str, sample: fn(&mut Random) -> S) -> Vec<(S, [D; 4])> {
    let cl = testing::client();
    let mut random = Random(3);
    let operands: Vec<[S; 3]> = (0..4096).map(|_| [sample(&mut random); 3]).collect();
    let vector = format!("{to}4");
    let all = MODES.map(|(mode, _)| format!("convert_{to}{saturation}_{mode}(x)")).join(", ");
    let results =
        Expressions::build(&cl, from, [(vector.as_str(), format!("({vector})({all})"))]).evaluate(0, &operands);
    operands.iter().map(|given| given[0]).zip(results).collect()
}

/// `value` rounded to a `D`. Only a mode that can round away from zero overflows.
fn rounded<D: Real>(value: f64, round: Round) -> f64 {
    let unit = D::unit(value);
    let greatest = libm::ldexp(2.0 - libm::ldexp(1.0, 1 - D::PRECISION), D::BIAS);
    let truncates = value.is_finite() && round(0.75f64.copysign(value)) == 0.0;
    let result = libm::ldexp(round(libm::ldexp(value, -unit)), unit);
    if truncates { result.clamp(-greatest, greatest) } else { result }
}

fn check_narrowing<S: Real, D: Real>() {
    if !D::is_offered() {
        return;
    }
    for (x, results) in convert::<S, D>(S::NAME, D::NAME, "", S::sample) {
        for ((mode, round), result) in MODES.into_iter().zip(results) {
            assert_eq!(result.ulps_from(rounded::<D>(x.widen(), round)), 0.0, "{x:?} {mode} is {result:?}");
        }
    }
}

fn check_saturation<S: Real, D: Integer>() {
    if !S::is_offered() {
        return;
    }
    for (x, results) in convert::<S, D>(S::NAME, D::NAME, "_sat", S::sample) {
        for ((mode, round), result) in MODES.into_iter().zip(results) {
            assert_eq!(result.into(), (round(x.widen()) as i128).clamp(D::MIN, D::MAX), "{x:?} to {} {mode}", D::NAME);
        }
    }
}

fn check_rounding<S: Integer, D: Real>() {
    if !D::is_offered() {
        return;
    }
    for (x, results) in convert::<S, D>(S::NAME, D::NAME, "", S::sample) {
        let x: i128 = x.into();
        let unit = 1 << (128 - x.abs().leading_zeros()).saturating_sub(D::PRECISION as u32);
        // Rounding depends only on the sign, the last bit kept and the bits dropped, and a double holds those.
        let rest = x % (2 * unit);
        for ((mode, round), result) in MODES.into_iter().zip(results) {
            let exact = x - rest + round(rest as f64 / unit as f64) as i128 * unit;
            assert_eq!(result.ulps_from(rounded::<D>(exact as f64, round)), 0.0, "{x} {mode} is {result:?}");
        }
    }
}

#[test]
fn narrowing_rounds_in_every_mode() {
    check_narrowing::<f64, f32>();
    check_narrowing::<f64, f16>();
    check_narrowing::<f32, f16>();
}

#[test]
fn reals_saturate_to_integers_and_nan_gives_zero() {
    check_saturation::<f16, i8>();
    check_saturation::<f32, u16>();
    check_saturation::<f32, i32>();
    check_saturation::<f32, u64>();
    check_saturation::<f64, u32>();
    check_saturation::<f64, i64>();
}

#[test]
fn wide_integers_round_in_every_mode() {
    check_rounding::<i32, f16>();
    check_rounding::<i32, f32>();
    check_rounding::<u32, f32>();
    check_rounding::<i64, f32>();
    check_rounding::<u64, f32>();
    check_rounding::<i64, f64>();
    check_rounding::<u64, f64>();
}

#[test]
fn every_half_loads_exactly_and_stores_back() {
    let cl = testing::client();
    let source = "kernel void k(global half *halves, global float *floats) {
        size_t id = get_global_id(0);
        floats[id] = vload_half(id, halves);
        vstore_half(-floats[id], id, halves);
    }";
    let given: Vec<f16> = (0..=u16::MAX).map(f16::from_bits).collect();
    let mut halves = given.clone();
    let mut floats = vec![0f32; given.len()];
    cl.run(&cl.build(Route::Source, source), "k", given.len(), args![&mut halves, &mut floats]);
    for ((x, negated), wide) in given.into_iter().zip(halves).zip(floats) {
        assert_eq!((wide.ulps_from(x.widen()), negated.ulps_from(-x.widen())), (0.0, 0.0), "{x:?}");
    }
}

#[test]
fn a_conversion_whose_result_goes_round_a_loop_still_rounds_and_saturates() {
    let cl = testing::client();
    let source = "kernel void k(global float *x, global int *out, int n) {
        uchar a = 0;
        int b = 0, plain = 0;
        short c = 0;
        for (int i = 0; i < n; i++) {
            out[0] += a, out[1] += b, out[2] += c, out[3] += plain;
            float y = x[i];
            int wide = y * 1000;
            a = convert_uchar_sat(y);
            plain = y;
            b = convert_int_rtp(y);
            c = convert_short_sat(wide);
        }
    }";
    for route in Route::ALL {
        let mut out = [0; 4];
        cl.run(&cl.build(route, source), "k", 1, args![&[300.5f32, 0.0], &mut out, 2]);
        assert_eq!(out, [255, 301, 32767, 300], "{route:?}");
    }
}

#[test]
fn a_value_keeps_the_rounding_of_a_narrower_type_that_it_passes_through() {
    let cl = testing::client();
    let source = "kernel void k(global const uint *x, global const double *d, global double *out) {
        out[0] = (float)x[0];
        out[1] = (float)(int)x[1];
        out[2] = (float)d[0];
        out[3] = (int)(float)(int)x[1];
        out[4] = (float)(ulong)x[0];
    }";
    for options in ["", "-cl-denorms-are-zero"] {
        let program = cl.build_with(Route::Source, source, options);
        let mut out = [0f64; 5];
        cl.run(&program, "k", 1, args![&[u32::MAX, (1 << 24) + 1], &[0.1f64], &mut out]);
        assert_eq!(out, [4294967296.0, 16777216.0, 0.1f32.into(), 16777216.0, 4294967296.0], "`{options}`");
    }
}
