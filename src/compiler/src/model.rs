//! Tests of the library's code for GPUs, on an interpreter that has their instructions and keeps denormals, as lavapipe
//! does not. Its approximations are as poor as [`ProbedProperties::NAVI21`] allows.

use std::sync::Arc;

use cranelift_entity::SecondaryMap;
use scoria_device::{Capabilities, FloatModes, ProbedProperties};

use crate::ir::{Alu, Function, Op, Query, Terminator, Type, Value, evaluate};
use crate::target::{Options, Target};
use crate::{Program, library};

const SAMPLES: usize = 40_000;

fn builtin(probed: ProbedProperties, name: &str) -> Arc<Function> {
    let modes = Some(FloatModes::default());
    let has = Capabilities { fp16: modes, fp64: modes, int16: true, int64: true, ..Capabilities::default() };
    let program = Program::link(Vec::new(), &Target { probed, has, ..Target::default() }, &Options::default());
    program.unwrap().finish(library::find(name).unwrap().0).unwrap()
}

/// Runs a function as the work-item `id`. Its memory is 32-bit words from address 0.
fn run(f: &Function, args: &[u64], id: u64, memory: &mut [u64]) -> Vec<u64> {
    let mut known = SecondaryMap::<Value, u64>::with_capacity(f.nodes.len());
    let mut block = Function::ENTRY;
    let mut passed = args.to_vec();
    loop {
        f[block].params.iter().zip(passed).for_each(|(&param, bits)| known[param] = bits);
        let read = |known: &SecondaryMap<Value, u64>, values: &[Value]| -> Vec<u64> {
            let bits = |&value: &Value| match f[value].op {
                Op::Const(bits) => bits,
                Op::Query(Query::GlobalId, _) => id,
                _ => known[value],
            };
            values.iter().map(bits).collect()
        };
        for &value in &f[block].body {
            let node = &f[value];
            let args = read(&known, &f[value].args);
            known[value] = match node.op {
                Op::Alu(alu) => compute(alu, f[node.args[0]].ty, node.ty, &args),
                Op::Load(_) => memory[args[0] as usize / 4],
                Op::Store(_) => std::mem::replace(&mut memory[args[0] as usize / 4], args[1]),
                op => panic!("{op} is not modelled"),
            };
        }
        let edge = match &f[block].terminator {
            Terminator::Jump(edge) => edge,
            Terminator::Branch(condition, edges) => &edges[usize::from(read(&known, &[*condition])[0] == 0)],
            other => return read(&known, other.operands()),
        };
        (block, passed) = (edge.to, read(&known, &edge.args));
    }
}

fn compute(alu: Alu, from: Type, to: Type, args: &[u64]) -> u64 {
    let real = |bits: u64| if from == Type::F64 { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() };
    let x = real(args[0]);
    // An error of nearly so many single-precision ulp, up or down.
    let spoiled = |exact: f64, ulps: f64| {
        let sign = if args[0].wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 63 == 0 { 1.0 } else { -1.0 };
        let moved = exact * (1.0 + sign * (ulps - 0.51) * f64::from(f32::EPSILON));
        if to == Type::F64 { f64::from(moved as f32).to_bits() } else { (moved as f32).to_bits().into() }
    };
    match alu {
        Alu::RoughRecip => spoiled(1.0 / x, 3.0),
        Alu::RoughRsqrt | Alu::Rsqrt => spoiled(1.0 / x.sqrt(), 2.0),
        Alu::FDiv if to == Type::F32 => spoiled(x / real(args[1]), 2.5),
        Alu::Sqrt => spoiled(x.sqrt(), 0.75),
        Alu::Exp2 if x < -126.0 => 0,
        Alu::Exp2 => spoiled(x.exp2(), 0.75),
        Alu::Log2 => spoiled(x.log2(), 0.75),
        Alu::NMin | Alu::NMax if x.is_nan() => args[1],
        Alu::NMin | Alu::NMax if real(args[1]).is_nan() => args[0],
        // What Vulkan leaves undefined must not reach a result.
        _ => evaluate(alu, from, to, args).unwrap_or(0x5a5a_5a5a_5a5a_5a5a & to.mask()),
    }
}

fn random_bits() -> impl Iterator<Item = u64> {
    let step = |&state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(1), step).map(|state| (state ^ state >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9))
}

/// Pairs of edge values, any numbers, and operands whose quotient is tiny, exact or beside a tie.
fn double_pairs() -> Vec<[f64; 2]> {
    let edges =
        [0.0, 5e-324, 1.5e-323, f64::MIN_POSITIVE, 1.0, 2f64.next_down(), 2.0, f64::MAX, f64::INFINITY, f64::NAN];
    let edges: Vec<_> = edges.into_iter().flat_map(|x| [x, -x]).collect();
    let mut pairs: Vec<_> = edges.iter().flat_map(|&a| edges.iter().map(move |&b| [a, b])).collect();
    for &[x, y] in random_bits().take(SAMPLES).collect::<Vec<_>>().as_chunks().0 {
        let [a, b] = [x, y].map(|bits| f64::from_bits(bits >> 12 | 1f64.to_bits()));
        let tiny = f64::MIN_POSITIVE / f64::from(1 << (x % 4));
        pairs.extend([[f64::from_bits(x), f64::from_bits(y)], [a * tiny, b], [f64::from_bits(x >> 14), 2.0]]);
        // With an odd divisor d, there is a midpoint m for which m d is one unit from a multiple of 2^54.
        let divisor =
            if x % 2 == 0 { b.to_bits() & ((1 << 53) - 1) | 1 << 52 | 1 } else { (1 << 53) - 1 - 2 * (y % 4096) };
        let inverse =
            (0..6).fold(divisor, |inverse, _| inverse.wrapping_mul(2u64.wrapping_sub(divisor.wrapping_mul(inverse))));
        for midpoint in [inverse, inverse.wrapping_neg()].map(|bits| bits & ((1 << 54) - 1)) {
            let dividend = (u128::from(midpoint) * u128::from(divisor) + (1 << 53)) >> 54;
            pairs.push([dividend as f64, divisor as f64]);
        }
    }
    pairs
}

fn assert_same(found: f64, expected: f64, operands: &[f64]) {
    assert!(found.to_bits() == expected.to_bits() || (found.is_nan() && expected.is_nan()), "{operands:?}: {found:e}");
}

#[test]
fn double_quotients_are_correctly_rounded() {
    let divide = builtin(ProbedProperties::NAVI21, "divide_f64");
    for [a, b] in double_pairs() {
        assert_same(f64::from_bits(run(&divide, &[a.to_bits(), b.to_bits()], 0, &mut [])[0]), a / b, &[a, b]);
    }
}

#[test]
fn double_roots_are_correctly_rounded() {
    let sqrt = builtin(ProbedProperties::NAVI21, "sqrt_f64");
    // The product of two neighbours has a root just below the midpoint between them.
    let near_ties =
        (0..2000).flat_map(|n| [1.0 + f64::from(n) * f64::EPSILON, 1.0 - f64::from(n) * f64::EPSILON / 2.0]);
    for x in double_pairs().into_iter().map(|[a, _]| a).chain(near_ties.map(|y| y * y.next_up())) {
        assert_same(f64::from_bits(run(&sqrt, &[x.to_bits()], 0, &mut [])[0]), x.sqrt(), &[x]);
    }
}

/// Any floats, and more of those that are tiny, moderate or special.
fn singles() -> impl Iterator<Item = f32> {
    let edges = [0.0, 1.0, 2f32.next_down(), 88.722_83, 88.722_84, 103.97, 128.0, f32::MAX, f32::INFINITY, f32::NAN];
    let kinds = |bits: u64| {
        [f32::from_bits(bits as u32), f32::from_bits((bits >> 40) as u32), (bits >> 20) as i32 as f32 / 1e7]
    };
    edges.into_iter().flat_map(|x| [x, -x]).chain(random_bits().take(SAMPLES / 2).flat_map(kinds))
}

#[test]
fn single_quotients_and_roots_can_be_correctly_rounded_on_any_device() {
    for probed in [ProbedProperties::NAVI21, ProbedProperties { denormals32: true, ..ProbedProperties::default() }] {
        let [divide, sqrt] = ["exact_divide_f32", "exact_sqrt_f32"].map(|name| builtin(probed, name));
        for (a, b) in singles().zip(singles().skip(7)) {
            let args = [a, b].map(|x| u64::from(x.to_bits()));
            for (f, args, expected) in [(&divide, &args[..], a / b), (&sqrt, &args[..1], a.sqrt())] {
                let found = f32::from_bits(run(f, args, 0, &mut [])[0] as u32);
                assert_same(found.into(), expected.into(), &[a.into(), b.into()]);
            }
        }
    }
}

#[test]
fn single_functions_keep_their_bounds_with_denormals() {
    type Reference = fn(f64) -> f64;
    let cases: [(&str, Reference, f64); _] = [
        ("exp", f64::exp, 3.0),
        ("exp2", f64::exp2, 3.0),
        ("exp10", |x| 10f64.powf(x), 3.0),
        ("log", f64::ln, 3.0),
        ("log2", f64::log2, 3.0),
        ("log10", f64::log10, 3.0),
        ("sqrt", f64::sqrt, 3.0),
        ("cbrt", f64::cbrt, 2.0),
        ("cosh", f64::cosh, 4.0),
        ("asin", f64::asin, 4.0),
        ("sin", f64::sin, 4.0),
    ];
    for (name, reference, bound) in cases {
        let f = builtin(ProbedProperties::NAVI21, &format!("{name}_f32"));
        for x in singles() {
            let found = f32::from_bits(run(&f, &[x.to_bits().into()], 0, &mut [])[0] as u32);
            let exact = reference(x.into());
            let nearest = (exact as f32).abs();
            let error = (f64::from(found) - exact).abs() / f64::from(nearest - nearest.next_down());
            assert!(
                found == exact as f32 || (found.is_nan() && exact.is_nan()) || error <= bound,
                "{name}({x:e}): {found:e}"
            );
        }
    }
}

#[test]
fn saturating_conversions_clamp_and_take_nan_for_zero() {
    type Reference = fn(f32) -> u64;
    let cases: [(&str, Reference); _] = [
        ("u8", |x| (x as u8).into()),
        ("s16", |x| (x as i16 as u16).into()),
        ("s32", |x| (x as i32 as u32).into()),
        ("u64", |x| x as u64),
    ];
    for (name, reference) in cases {
        let f = builtin(ProbedProperties::NAVI21, &format!("convert_f32_{name}"));
        for x in singles().take(6000) {
            let args = [x.to_bits().into(), library::Rounding::TowardZero as u64, 1];
            assert_eq!(run(&f, &args, 0, &mut [])[0], reference(x), "{x:e} to {name}");
        }
    }
}

#[test]
fn the_probe_grants_what_such_a_device_has() {
    let first = ProbedProperties {
        fused_fma32: true,
        fused_fma64: true,
        denormals32: true,
        denormals64: true,
        ..ProbedProperties::NONE
    };
    let measure = builtin(first, "measure");
    let mut words = [0; 16];
    (0..1 << 18).step_by(67).for_each(|id| _ = run(&measure, &[0, 2], id, &mut words));
    let bytes: Vec<_> = words.iter().flat_map(|&word| (word as u32).to_le_bytes()).collect();
    assert_eq!(crate::probe::measured(first, &bytes), ProbedProperties::NAVI21);
}
