//! Lengths and directions survive squares that overflow or underflow.

use scoria_conformance::testing;

use super::{Expressions, Real};

fn check_scales<T: Real>(exponents: impl Iterator<Item = i32>) {
    if !T::is_offered() {
        return;
    }
    let cl = testing::client();
    let calls = ["length(V(x, y, z))", "distance(V(x, y, z), V(0, 0, 0))", "normalize(V(x, y, z)).y"];
    let calls = calls.map(|call| (T::NAME, call.replace('V', &format!("({}3)", T::NAME))));
    let expressions = Expressions::build(&cl, T::NAME, calls);
    let scales: Vec<f64> = exponents.map(|exponent| libm::ldexp(1.0, exponent)).collect();
    let vectors: Vec<[T; 3]> = scales.iter().map(|scale| [2.0, -3.0, 6.0].map(|x| T::narrow(x * scale))).collect();
    for (index, bound) in [4.25, 8.5, 5.0].into_iter().enumerate() {
        for (scale, result) in scales.iter().zip(expressions.evaluate::<T, T>(index, &vectors)) {
            let exact = if index < 2 { 7.0 * scale } else { -3.0 / 7.0 };
            assert!(result.ulps_from(exact) <= bound, "{result:?} for {exact:e} at a scale of {scale:e}");
        }
    }
}

#[test]
fn length_and_direction_are_right_at_every_scale() {
    check_scales::<half::f16>(-24..14);
    check_scales::<f32>(-126..126);
    check_scales::<f64>(-1074..1022);
}

#[test]
fn normalize_keeps_zero_and_follows_infinite_lanes() {
    let cl = testing::client();
    let expressions = Expressions::build(&cl, "float", [("float2", "normalize((float2)(x, y))")]);
    let results =
        expressions.evaluate::<f32, [f32; 2]>(0, &[[0.0; 3], [f32::NEG_INFINITY, 5.0, 0.0], [1.0, f32::NAN, 0.0]]);
    assert_eq!(results[..2], [[0.0, 0.0], [-1.0, 0.0]]);
    assert!(results[2].iter().all(|lane| lane.is_nan()));
}

#[test]
fn normalize_keeps_the_small_lanes_of_a_long_vector() {
    let cl = testing::client();
    let expressions = Expressions::build(&cl, "double", [("double2", "normalize((double2)(x, y))")]);
    let results = expressions.evaluate::<f64, [f64; 2]>(0, &[[libm::ldexp(1.0, 600), libm::ldexp(3.0, -400), 0.0]]);
    assert_eq!(results, [[1.0, libm::ldexp(3.0, -1000)]]);
}
