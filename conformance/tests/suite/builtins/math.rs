//! Math functions and operators keep to the specification's bounds and special values. With `--nocapture` the tests
//! print the worst error of each.

use std::f64::consts::PI;

use half::f16;
use scoria_conformance::{Random, testing};

use super::{Expressions, real::Real};

const SAMPLES: usize = 20_000;

/// An expression, its bounds in ulp for half and for the wider types, and its value from `[x, y, z]` and `n`.
type Case = (&'static str, f64, f64, fn([f64; 3], i32) -> f64);

const EXPONENTIAL: &[Case] = &[
    ("exp(x)", 2.0, 3.0, |[x, ..], _| x.exp()),
    ("exp2(x)", 2.0, 3.0, |[x, ..], _| x.exp2()),
    ("exp10(x)", 2.0, 3.0, |[x, ..], _| 10f64.powf(x)),
    ("expm1(x)", 2.0, 3.0, |[x, ..], _| x.exp_m1()),
    ("log(x)", 2.0, 3.0, |[x, ..], _| x.ln()),
    ("log2(x)", 2.0, 3.0, |[x, ..], _| x.log2()),
    ("log10(x)", 2.0, 3.0, |[x, ..], _| x.log10()),
    ("log1p(x)", 2.0, 2.0, |[x, ..], _| x.ln_1p()),
    ("pow(x, y)", 4.0, 16.0, |[x, y, _], _| x.powf(y)),
    ("pown(x, n)", 4.0, 16.0, |[x, ..], n| x.powf(n.into())),
    ("powr(x, y)", 4.0, 16.0, |[x, y, _], _| if (y * x.ln()).is_nan() { f64::NAN } else { x.abs().powf(y) }),
    ("rootn(x, 3)", 4.0, 16.0, |[x, ..], _| x.cbrt()),
    ("cbrt(x)", 2.0, 2.0, |[x, ..], _| x.cbrt()),
    ("rsqrt(x)", 1.0, 2.0, |[x, ..], _| 1.0 / x.sqrt()),
    ("hypot(x, y)", 2.0, 4.0, |[x, y, _], _| x.hypot(y)),
    ("sinh(x)", 2.0, 4.0, |[x, ..], _| x.sinh()),
    ("cosh(x)", 2.0, 4.0, |[x, ..], _| x.cosh()),
    ("tanh(x)", 2.0, 5.0, |[x, ..], _| x.tanh()),
    ("asinh(x)", 2.0, 4.0, |[x, ..], _| libm::asinh(x)),
    ("acosh(x)", 2.0, 4.0, |[x, ..], _| if x < 1.0 { f64::NAN } else { libm::acosh(x) }),
    ("atanh(x)", 2.0, 5.0, |[x, ..], _| libm::atanh(x)),
    ("erf(x)", 4.0, 16.0, |[x, ..], _| libm::erf(x)),
    ("erfc(x)", 4.0, 16.0, |[x, ..], _| libm::erfc(x)),
    ("tgamma(x)", 4.0, 16.0, |[x, ..], _| libm::tgamma(x)),
    // The specification gives no bound, and none holds near the zeros of negative arguments.
    ("lgamma(fabs(x))", 4.0, 32.0, |[x, ..], _| libm::lgamma(x.abs())),
];

const TRIGONOMETRIC: &[Case] = &[
    ("sin(x)", 2.0, 4.0, |[x, ..], _| x.sin()),
    ("cos(x)", 2.0, 4.0, |[x, ..], _| x.cos()),
    ("(sincos(x, &t), t)", 2.0, 4.0, |[x, ..], _| x.cos()),
    ("tan(x)", 2.5, 5.0, |[x, ..], _| x.tan()),
    ("sinpi(x)", 2.0, 4.0, |[x, ..], _| sin_pi(x)),
    ("cospi(x)", 2.0, 4.0, |[x, ..], _| cos_pi(x)),
    ("tanpi(x)", 2.0, 6.0, |[x, ..], _| sin_pi(x) / cos_pi(x)),
    ("asin(x)", 2.0, 4.0, |[x, ..], _| x.asin()),
    ("acos(x)", 2.0, 4.0, |[x, ..], _| x.acos()),
    ("atan(x)", 2.0, 5.0, |[x, ..], _| x.atan()),
    ("atan2(x, y)", 2.0, 6.0, |[x, y, _], _| x.atan2(y)),
    ("asinpi(x)", 2.0, 5.0, |[x, ..], _| x.asin() / PI),
    ("acospi(x)", 2.0, 5.0, |[x, ..], _| x.acos() / PI),
    ("atanpi(x)", 2.0, 5.0, |[x, ..], _| x.atan() / PI),
    ("atan2pi(x, y)", 2.0, 6.0, |[x, y, _], _| x.atan2(y) / PI),
    ("degrees(x)", 2.0, 2.0, |[x, ..], _| x.to_degrees()),
];

const EXACT: &[Case] = &[
    ("floor(x)", 0.0, 0.0, |[x, ..], _| x.floor()),
    ("ceil(x)", 0.0, 0.0, |[x, ..], _| x.ceil()),
    ("round(x)", 0.0, 0.0, |[x, ..], _| x.round()),
    ("rint(x)", 0.0, 0.0, |[x, ..], _| x.round_ties_even()),
    ("modf(x, &t)", 0.0, 0.0, |[x, ..], _| libm::modf(x).0),
    ("frexp(x, &i)", 0.0, 0.0, |[x, ..], _| libm::frexp(x).0),
    ("(frexp(x, &i), i)", 0.0, 0.0, |[x, ..], _| libm::frexp(x).1.into()),
    ("ldexp(x, n)", 0.0, 0.0, |[x, ..], n| libm::ldexp(x, n)),
    ("fmod(x, y)", 0.0, 0.0, |[x, y, _], _| x % y),
    ("remainder(x, y)", 0.0, 0.0, |[x, y, _], _| libm::remainder(x, y)),
    ("(remquo(x, y, &i), i % 128)", 0.0, 0.0, |[x, y, _], _| (libm::remquo(x, y).1 % 128).into()),
    ("fdim(x, y)", 0.0, 0.0, |[x, y, _], _| libm::fdim(x, y)),
    ("fmax(fabs(x), fabs(y))", 0.0, 0.0, |[x, y, _], _| x.abs().max(y.abs())),
    ("fmin(fabs(x), fabs(y))", 0.0, 0.0, |[x, y, _], _| x.abs().min(y.abs())),
];

const DOUBLE_ARITHMETIC: &[Case] = &[
    ("x + y", 0.0, 0.0, |[x, y, _], _| x + y),
    ("x - y", 0.0, 0.0, |[x, y, _], _| x - y),
    ("x * y", 0.0, 0.0, |[x, y, _], _| x * y),
    ("x / y", 0.0, 0.0, |[x, y, _], _| x / y),
    ("sqrt(x)", 0.0, 0.0, |[x, ..], _| x.sqrt()),
    ("fma(x, y, z)", 0.0, 0.0, |[x, y, z], _| x.mul_add(y, z)),
    ("fma(x, y, -(x * y))", 0.0, 0.0, |[x, y, _], _| x.mul_add(y, -(x * y))),
    ("nextafter(x, y)", 0.0, 0.0, |[x, y, _], _| libm::nextafter(x, y)),
];

const SINGLE_ARITHMETIC: &[Case] = &[
    ("x / y", 0.0, 2.5, |[x, y, _], _| x / y),
    ("sqrt(x)", 0.0, 3.0, |[x, ..], _| x.sqrt()),
    ("fma(x, y, z)", 0.0, 0.0, |[x, y, z], _| (x as f32).mul_add(y as f32, z as f32).into()),
];

/// A double holds the product of two halves exactly, and enough of the sum to round it right.
const HALF_ARITHMETIC: &[Case] = &[
    ("x / y", 0.0, 0.0, |[x, y, _], _| x / y),
    ("sqrt(x)", 1.0, 0.0, |[x, ..], _| x.sqrt()),
    ("fma(x, y, z)", 0.0, 0.0, |[x, y, z], _| x.mul_add(y, z)),
];

fn sin_pi(x: f64) -> f64 {
    let turn = libm::remainder(x, 2.0);
    let folded = if turn.abs() > 0.5 { turn.signum() - turn } else { turn };
    if folded == 0.0 { x * 0.0 } else { (folded * PI).sin() }
}

fn cos_pi(x: f64) -> f64 {
    ((0.5 - libm::remainder(x, 2.0).abs()) * PI).sin()
}

fn check<T: Real>(tables: &[&[Case]]) {
    let cl = testing::client();
    let cases = tables.concat();
    let mut random = Random(1);
    let operands: Vec<[T; 3]> = (0..SAMPLES).map(|_| [(); 3].map(|()| T::sample(&mut random))).collect();
    let integers: Vec<i32> = (0..SAMPLES).map(|_| random.bits() as i32 >> random.below(32)).collect();
    let expressions = Expressions::build(&cl, T::NAME, cases.iter().map(|case| (T::NAME, case.0)));

    let mut failures = Vec::new();
    for (index, &(text, half_bound, bound, reference)) in cases.iter().enumerate() {
        let results: Vec<T> = expressions.evaluate_with(index, &operands, &integers);
        let exact = |at: usize| reference(operands[at].map(T::widen), integers[at]);
        let errors = results.iter().enumerate().map(|(at, result)| (at, result.ulps_from(exact(at))));
        let (at, error) = errors.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are samples");
        println!("{} {text}: {error:.2} ulp", T::NAME);
        if error > if size_of::<T>() == 2 { half_bound } else { bound } {
            let (given, n, result) = (operands[at], integers[at], results[at]);
            failures.push(format!("{text} of {given:?}, {n} is {result:?}, {error} ulp from {:?}", exact(at)));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn half_functions_keep_their_bounds() {
    check::<f16>(&[EXPONENTIAL, TRIGONOMETRIC, EXACT, HALF_ARITHMETIC]);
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
    let rest = expressions.evaluate::<_, f32>(1, &[[greatest, f32::MIN_POSITIVE, 0.0]])[0];
    assert!(rest == -least || rest == 0.0, "{rest:?}");
}
