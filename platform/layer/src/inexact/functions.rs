//! Transcendental functions to about 40 bits, by Taylor's series. Vulkan has none in double precision.

use std::f64::consts::{LN_2, TAU};

use rspirv::spirv::{GlslStd450Op as Glsl, Op, Word};

use super::code::Code;

fn factorial(n: i32) -> f64 {
    (1..=n).map(f64::from).product()
}

pub fn exp2(code: &mut Code, x: Word) -> Word {
    let low = code.constant(-1000.0);
    let high = code.constant(1000.0);
    let is_low = code.less(x, low);
    let is_high = code.less(high, x);
    let x = code.select(is_low, low, x);
    let x = code.select(is_high, high, x);
    let whole = code.glsl(Glsl::RoundEven, &[x]);
    let rest = code.real(Op::FSub, &[x, whole]);
    let near_one = code.polynomial(rest, (0..12).map(|n| LN_2.powi(n) / factorial(n)));
    let power = code.power_of_two(whole);
    code.real(Op::FMul, &[near_one, power])
}

pub fn log2(code: &mut Code, x: Word) -> Word {
    // With x = 2^e m, and s = (m - 1) / (m + 1), ln m is 2 (s + s^3 / 3 + s^5 / 5 + ...).
    let (power, exponent) = (code.binade(x), code.exponent(x));
    let (above, below) = (code.real(Op::FSub, &[x, power]), code.real(Op::FAdd, &[x, power]));
    let s = code.real(Op::FDiv, &[above, below]);
    let square = code.real(Op::FMul, &[s, s]);
    let series = code.polynomial(square, (0..14).map(|n| 2.0 / LN_2 / f64::from(2 * n + 1)));
    let fraction = code.real(Op::FMul, &[s, series]);
    let ordinary = code.real(Op::FAdd, &[exponent, fraction]);

    // The root is a NaN below zero and infinite at infinity, as the logarithm is.
    let [zero, infinity, least] = [0.0, f64::INFINITY, f64::NEG_INFINITY].map(|value| code.constant(value));
    let root = code.glsl(Glsl::Sqrt, &[x]);
    let is_zero = code.compare(Op::FOrdEqual, x, zero);
    let is_ordinary = code.less(root, infinity);
    let logarithm = code.select(is_ordinary, ordinary, root);
    code.select(is_zero, least, logarithm)
}

/// The sine of `x` radians and some `turns`.
pub fn sine(code: &mut Code, x: Word, turns: f64) -> Word {
    let turns = code.polynomial(x, [turns, 1.0 / TAU]);
    let whole = code.glsl(Glsl::RoundEven, &[turns]);
    let rest = code.real(Op::FSub, &[turns, whole]);
    let square = code.real(Op::FMul, &[rest, rest]);
    let series = code.polynomial(square, (0..12).map(|n| (-1f64).powi(n) * TAU.powi(2 * n + 1) / factorial(2 * n + 1)));
    code.real(Op::FMul, &[rest, series])
}
