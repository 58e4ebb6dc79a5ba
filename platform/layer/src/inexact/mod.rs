//! Rewrites a shader so that its approximate instructions are as wrong as Vulkan's precision tables allow, or as
//! some hardware was measured to be.
//!
//! Each is computed in double precision, moved by its whole allowance up or down, and rounded. The direction is a hash
//! of the result, so that a function stays a function. Doubles are promised only single precision, and get only that.

mod code;
mod functions;

use std::f64::consts::LN_2;
use std::mem;

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{Capability, GlslStd450Op as Glsl, Op, Word};

use self::code::{Code, Precision};
use crate::profile::Arithmetic;

/// A logarithm's error: absolute from a half to two, and relative elsewhere.
struct LogarithmError {
    near_one: f64,
    ulps: f64,
}

const VULKANS_LOGARITHM: LogarithmError = LogarithmError { near_one: 0.999 / (1 << 21) as f64, ulps: 3.0 };
const H100_LOGARITHM: LogarithmError = LogarithmError { near_one: 2.1e-7, ulps: 2.2 };

/// Vectors are left alone, as Scoria computes none.
pub fn rewrite(mut module: Module, arithmetic: Arithmetic) -> Module {
    let mut functions = mem::take(&mut module.functions);
    let mut code = Code::new(module, arithmetic == Arithmetic::Inexact);
    for block in functions.iter_mut().flat_map(|function| &mut function.blocks) {
        for instruction in mem::take(&mut block.instructions) {
            match replacement(&mut code, &instruction, arithmetic) {
                Some(value) => code.define(&instruction, value),
                None => code.instructions.push(instruction),
            }
        }
        block.instructions = mem::take(&mut code.instructions);
    }
    let mut module = code.finish(&[Capability::Float64, Capability::Int64]);
    module.functions = functions;
    module
}

fn replacement(code: &mut Code, instruction: &Instruction, arithmetic: Arithmetic) -> Option<Word> {
    let precision = code.precision(instruction.result_type?)?;
    let ids = |operands: &[Operand]| operands.iter().filter_map(Operand::id_ref_any).collect::<Vec<_>>();
    let (function, operands) = match (instruction.class.opcode, &instruction.operands[..]) {
        (Op::FDiv, operands) => (None, ids(operands)),
        (Op::ExtInst, [_, Operand::LiteralExtInstInteger(number), operands @ ..]) => {
            (Some(Glsl::from_u32(*number)?), ids(operands))
        }
        _ => return None,
    };
    let is_h100 = arithmetic == Arithmetic::H100;
    Some(match (function, &operands[..]) {
        // Its quotients and roots of doubles are exact.
        _ if is_h100 && precision.least_normal == f64::MIN_POSITIVE => return None,
        (Some(Glsl::Sqrt), &[x]) if is_h100 => within(code, precision, Glsl::Sqrt, x, 0.94),
        (Some(Glsl::InverseSqrt), &[x]) if is_h100 => inverse_root(code, precision, x, 1.5),
        (Some(Glsl::Exp2), &[x]) if is_h100 => {
            let results = [0.0, 2.05].map(|ulps| within(code, precision, Glsl::Exp2, x, ulps));
            exact_if_whole(code, precision, x, results)
        }
        (Some(Glsl::Log2), &[x]) if is_h100 => {
            let exact = within(code, precision, Glsl::Log2, x, 0.0);
            let spoiled = logarithm(code, precision, x, 1.0, H100_LOGARITHM);
            exact_if_whole(code, precision, exact, [exact, spoiled])
        }
        (Some(function @ (Glsl::Sqrt | Glsl::Exp2 | Glsl::Log2)), &[x]) if arithmetic == Arithmetic::Tight => {
            within(code, precision, function, x, 0.99)
        }
        (None, &[x, y]) => divide(code, precision, x, y),
        (Some(Glsl::InverseSqrt), &[x]) => inverse_root(code, precision, x, 2.0),
        // Its precision is "inherited from 1.0 / inversesqrt()".
        (Some(Glsl::Sqrt), &[x]) => {
            let one = code.constant(1.0);
            let inverse = inverse_root(code, precision, x, 2.0);
            let one = code.narrow(precision, one);
            divide(code, precision, one, inverse)
        }
        (Some(Glsl::Exp2), &[x]) => exp2(code, precision, x),
        (Some(Glsl::Log2), &[x]) => logarithm(code, precision, x, 1.0, VULKANS_LOGARITHM),
        (Some(Glsl::Log), &[x]) => logarithm(code, precision, x, LN_2, VULKANS_LOGARITHM),
        (Some(Glsl::Sin), &[x]) => sine(code, precision, x, 0.0),
        (Some(Glsl::Cos), &[x]) => sine(code, precision, x, 0.25),
        (Some(Glsl::Fma), &[a, b, c]) if arithmetic == Arithmetic::Inexact => {
            let product = code.op(Op::FMul, precision.ty, &[a, b]);
            code.op(Op::FAdd, precision.ty, &[product, c])
        }
        _ => return None,
    })
}

/// Hardware looks up only the fraction of an exponent in its table, so it is right where there is none.
fn exact_if_whole(code: &mut Code, precision: Precision, exponent: Word, results: [Word; 2]) -> Word {
    let [exponent, exact, spoiled] = [exponent, results[0], results[1]].map(|number| code.widen(precision, number));
    let nearest = code.glsl(Glsl::RoundEven, &[exponent]);
    let is_whole = code.compare(Op::FOrdEqual, exponent, nearest);
    let result = code.select(is_whole, exact, spoiled);
    code.narrow(precision, result)
}

fn within(code: &mut Code, precision: Precision, function: Glsl, x: Word, ulps: f64) -> Word {
    let x = code.widen(precision, x);
    let exact = match function {
        Glsl::Exp2 => functions::exp2(code, x),
        Glsl::Log2 => functions::log2(code, x),
        _ => code.glsl(function, &[x]),
    };
    let allowance = code.ulps(precision, exact, ulps);
    code.spoil(precision, exact, allowance)
}

/// 2.5 ulp, while the divisor's reciprocal is normal. Beyond that, the reciprocal is flushed, as hardware does.
fn divide(code: &mut Code, precision: Precision, x: Word, y: Word) -> Word {
    let [x, y] = [x, y].map(|operand| code.widen(precision, operand));
    let size = code.glsl(Glsl::FAbs, &[y]);
    let limit = code.constant(1.0 / precision.least_normal);
    let is_huge = code.less(limit, size);
    let infinity = code.constant(f64::INFINITY);
    let infinite = code.real(Op::FMul, &[y, infinity]);
    let y = code.select(is_huge, infinite, y);
    let exact = code.real(Op::FDiv, &[x, y]);
    let allowance = code.ulps(precision, exact, 2.5);
    code.spoil(precision, exact, allowance)
}

fn inverse_root(code: &mut Code, precision: Precision, x: Word, ulps: f64) -> Word {
    let x = code.widen(precision, x);
    let one = code.constant(1.0);
    let root = code.glsl(Glsl::Sqrt, &[x]);
    let exact = code.real(Op::FDiv, &[one, root]);
    let allowance = code.ulps(precision, exact, ulps);
    code.spoil(precision, exact, allowance)
}

/// 3 + 2|x| ulp.
fn exp2(code: &mut Code, precision: Precision, x: Word) -> Word {
    let x = code.widen(precision, x);
    let exact = functions::exp2(code, x);
    let size = code.glsl(Glsl::FAbs, &[x]);
    let count = code.polynomial(size, [3.0, 2.0]);
    let unit = code.ulps(precision, exact, 1.0);
    let allowance = code.real(Op::FMul, &[count, unit]);
    code.spoil(precision, exact, allowance)
}

/// The logarithm that is `of_two` at two.
fn logarithm(code: &mut Code, precision: Precision, x: Word, of_two: f64, error: LogarithmError) -> Word {
    let x = code.widen(precision, x);
    let binary = functions::log2(code, x);
    let of_two = code.constant(of_two);
    let exact = code.real(Op::FMul, &[binary, of_two]);
    let size = code.glsl(Glsl::FAbs, &[binary]);
    let one = code.constant(1.0);
    let absolute = code.constant(error.near_one);
    let relative = code.ulps(precision, exact, error.ulps);
    let is_far = code.less(one, size);
    let allowance = code.select(is_far, relative, absolute);
    code.spoil(precision, exact, allowance)
}

/// An absolute 2^-11, for the sine of `x` and some `turns`.
fn sine(code: &mut Code, precision: Precision, x: Word, turns: f64) -> Word {
    let x = code.widen(precision, x);
    let exact = functions::sine(code, x, turns);
    let allowance = code.constant(1.0 / f64::from(1 << 11));
    code.spoil(precision, exact, allowance)
}
