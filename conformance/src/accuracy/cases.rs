//! Each math function, with the specification's bounds and a reference.

use std::f64::consts::PI;

/// An expression, its bounds in ulp for half and for the wider types, and its value from `[x, y, z]` and `n`.
pub type Case = (&'static str, f64, f64, fn([f64; 3], i32) -> f64);

/// Exponentials, logarithms, powers, and their kin.
pub const EXPONENTIAL: &[Case] = &[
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

/// Functions of angles, and their inverses.
pub const TRIGONOMETRIC: &[Case] = &[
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

/// Functions that may not err at all.
pub const EXACT: &[Case] = &[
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

/// The basic operations on doubles.
pub const DOUBLE_ARITHMETIC: &[Case] = &[
    ("x + y", 0.0, 0.0, |[x, y, _], _| x + y),
    ("x - y", 0.0, 0.0, |[x, y, _], _| x - y),
    ("x * y", 0.0, 0.0, |[x, y, _], _| x * y),
    ("x / y", 0.0, 0.0, |[x, y, _], _| x / y),
    ("sqrt(x)", 0.0, 0.0, |[x, ..], _| x.sqrt()),
    ("fma(x, y, z)", 0.0, 0.0, |[x, y, z], _| x.mul_add(y, z)),
    ("fma(x, y, -(x * y))", 0.0, 0.0, |[x, y, _], _| x.mul_add(y, -(x * y))),
    ("nextafter(x, y)", 0.0, 0.0, |[x, y, _], _| libm::nextafter(x, y)),
];

/// The basic operations on floats.
pub const SINGLE_ARITHMETIC: &[Case] = &[
    ("x / y", 0.0, 2.5, |[x, y, _], _| x / y),
    ("sqrt(x)", 0.0, 3.0, |[x, ..], _| x.sqrt()),
    ("fma(x, y, z)", 0.0, 0.0, |[x, y, z], _| (x as f32).mul_add(y as f32, z as f32).into()),
];

/// A double holds the product of two halves exactly, and enough of the sum to round it right.
pub const HALF_ARITHMETIC: &[Case] = &[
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
