//! Math functions and operators keep to the specification's bounds and special values. With `--nocapture` the tests
//! print the worst error of each.

use half::f16;
use scoria_conformance::accuracy::{self, Expressions, Real, cases::*};
use scoria_conformance::{Random, Route, args, testing};

fn check<T: Real>(tables: &[&[Case]]) {
    let findings = accuracy::measure::<T>(&testing::client(), &tables.concat());
    findings.iter().for_each(|finding| println!("{} {finding}", T::NAME));
    let failures: Vec<_> =
        findings.iter().filter(|finding| !finding.is_within_bound()).map(ToString::to_string).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn half_functions_keep_their_bounds() {
    if f16::is_offered() {
        check::<f16>(&[EXPONENTIAL, TRIGONOMETRIC, EXACT, HALF_ARITHMETIC]);
    }
}

#[test]
fn float_functions_keep_their_bounds() {
    check::<f32>(&[EXPONENTIAL, TRIGONOMETRIC, EXACT, SINGLE_ARITHMETIC]);
}

#[test]
fn double_functions_keep_their_bounds_with_denormals() {
    check::<f64>(&[EXPONENTIAL, TRIGONOMETRIC, EXACT]);
}

#[test]
fn double_arithmetic_is_correctly_rounded_with_denormals() {
    check::<f64>(&[DOUBLE_ARITHMETIC]);
}

#[test]
fn fma_rounds_once_when_its_factors_are_constants() {
    let source = "kernel void k(global float *singles, global double *doubles) {
        singles[0] = fma(1 + 0x1p-15f, 1 + 0x1p-15f, singles[0]);
        doubles[0] = fma(1 + 0x1p-30, 1 + 0x1p-30, doubles[0]);
        #pragma unroll 1
        for (int k = 1; k < 3; k++) singles[k] = fma(1 + k * 0x1p-15f, 1 + 0x1p-15f, singles[k]);
    }";
    let cl = testing::client();
    let mut singles = [-1f32; 3];
    let mut doubles = [-1f64];
    cl.run(&cl.build(Route::Source, source), "k", 1, args![&mut singles, &mut doubles]);
    let small = 2f32.powi(-15);
    let smaller = 2f64.powi(-30);
    assert_eq!(singles, [1.0, 1.0, 2.0].map(|k: f32| (1.0 + k * small).mul_add(1.0 + small, -1.0)));
    assert_eq!(doubles, [2.0 * smaller + smaller * smaller]);
}

#[test]
fn a_denormal_product_is_rounded_once() {
    let cl = testing::client();
    let expressions = Expressions::build(&cl, "double", [("double", "x * y"), ("double", "fma(x, y, z)")]);
    // 5/2 of the least denormal and a little more, which is lost if the product is first rounded to 53 bits.
    let x = libm::ldexp(2.5f64.next_down(), -537);
    let y = libm::ldexp(1f64.next_up(), -537);
    for index in 0..2 {
        assert_eq!(expressions.evaluate::<_, u64>(index, &[[x, y, 0.0]]), [3]);
    }
}

#[test]
fn the_hardest_angles_reduce_accurately() {
    let cl = testing::client();
    let nearest_double = libm::ldexp(6_381_956_970_095_103.0, 797);
    let cosine =
        Expressions::build(&cl, "double", [("double", "cos(x)")]).evaluate::<_, f64>(0, &[[nearest_double; 3]]);
    assert!(cosine[0].ulps_from(-4.687_165_924_254_628e-19) <= 4.0, "{cosine:?}");

    let nearest_float = libm::ldexpf(16_367_173.0, 72);
    let cosine = Expressions::build(&cl, "float", [("float", "cos(x)")]).evaluate::<_, f32>(0, &[[nearest_float; 3]]);
    assert!(cosine[0].ulps_from(f64::from(nearest_float).cos()) <= 4.0, "{cosine:?}");
}

#[test]
fn denormal_floats_give_the_right_answer_or_zero() {
    let cl = testing::client();
    let [least, greatest] = [1, 0x7f_ffff].map(f32::from_bits);
    let expressions = Expressions::build(&cl, "float", [("float", "fmax(x, y)"), ("float", "remainder(x, y)")]);
    for result in expressions.evaluate::<_, f32>(0, &[[least, greatest, 0.0], [greatest, least, 0.0]]) {
        assert_eq!(result.ulps_from(greatest.into()), 0.0, "{result:?}");
    }
    for result in expressions.evaluate::<_, f32>(0, &[[-least, -greatest, 0.0], [-greatest, -least, 0.0]]) {
        assert!(result == -least || result == 0.0, "{result:?}");
    }
    let rest = expressions.evaluate::<_, f32>(1, &[[greatest, f32::MIN_POSITIVE, 0.0]])[0];
    assert!(rest == -least || rest == 0.0, "{rest:?}");
}

/// Otherwise the profile would pass every test by doing nothing.
#[test]
fn the_inexact_profile_uses_most_of_what_vulkan_allows_and_no_more() {
    if !std::env::var("CONFORMANCE_PROFILE").is_ok_and(|profile| profile.contains("inexact")) {
        return;
    }
    let cl = testing::client();
    let operands: Vec<_> = Random(3).floats(3000, 2.5..3.0).as_chunks::<3>().0.to_vec();
    let allowances: [Case; 6] = [
        ("native_divide(x, y)", 0.0, 2.5, |[x, y, _], _| x / y),
        ("native_rsqrt(x)", 0.0, 2.0, |[x, ..], _| 1.0 / x.sqrt()),
        ("native_exp2(x)", 0.0, 9.0, |[x, ..], _| x.exp2()),
        ("native_log2(x)", 0.0, 3.0, |[x, ..], _| x.log2()),
        ("native_cos(x)", 0.0, 8192.0, |[x, ..], _| x.cos()),
        ("mad(x, y, -(x * y))", 0.0, 0.0, |_, _| 0.0),
    ];
    let expressions = Expressions::build(&cl, "float", allowances.map(|case| ("float", case.0)));
    for (index, (text, _, allowance, exact)) in allowances.into_iter().enumerate() {
        let results = expressions.evaluate::<_, f32>(index, &operands).into_iter().zip(&operands);
        let worst = results.map(|(result, given)| result.ulps_from(exact(given.map(f64::from), 0))).fold(0.0, f64::max);
        assert!((0.9 * allowance..=allowance).contains(&worst), "{text}: {worst} ulp");
    }
}
