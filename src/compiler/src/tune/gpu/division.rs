//! Avoids integer division, for which a GPU takes some 25 instructions in 32 bits and over 100 in 64.

use crate::abi::{Divisor, Input, Step};
use crate::ir::{Alu, Builder, Function, Node, Op, Rewrite, Type, Value, Values};
use crate::optimise::simplify;

/// Each takes two words of the push constants.
const MAX_DIVISORS: usize = 8;
/// The launcher computes each divisor for every dispatch.
const MAX_STEPS: usize = 24;

/// Divides 64-bit numbers in 32 bits where both turn out to fit, as indices do.
///
/// ```text
/// q = sdiv x, y    =>    q = if high (x | y) == 0 { zext (udiv (narrow x), (narrow y)) } else { sdiv x, y }
/// ```
pub fn divide_in_words(f: &mut Function) -> bool {
    let is_chosen = |f: &Function, value: Value| f[value].ty == Type::I64 && f.bits(f[value].args[1]).is_none();
    // A remainder then shares its branch with the quotient of the same numbers.
    if take_remainders_from_quotients(f, is_chosen) {
        simplify(f);
    }
    f.rewrite(|b, value| {
        let Node { op: Op::Alu(alu @ (Alu::UDiv | Alu::SDiv)), args, .. } = b[value].clone() else {
            return Rewrite::Keep;
        };
        if !is_chosen(b, value) {
            return Rewrite::Keep;
        }
        let [[x_low, x_high], [y_low, y_high]] = [args[0], args[1]].map(|operand| b.halves(operand));
        let high = b.alu(Alu::Or, &[x_high, y_high]);
        let both_fit = b.alu_imm(Alu::IEq, high, 0);
        let quotient = b.if_else(both_fit, |b, fit| {
            let quotient = if fit { b.alu(Alu::UDiv, &[x_low, y_low]) } else { b.alu(alu, &args) };
            Values::from_slice(&[b.unsigned(quotient, Type::I64)])
        });
        Rewrite::Replace(quotient[0])
    })
}

/// Multiplies by a reciprocal from the launcher, where a 32-bit divisor follows from the inputs alone.
///
/// ```text
/// q = udiv x, argument    =>    q = narrow ((zext (umulhi x, m) + zext x) >> s)
/// ```
pub fn multiply_by_reciprocals(f: &mut Function, divisors: &mut Vec<Divisor>) -> bool {
    let is_chosen = |f: &Function, value: Value| f[value].ty == Type::I32 && steps_of(f, f[value].args[1]).is_some();
    take_remainders_from_quotients(f, is_chosen);
    f.rewrite(|b, value| {
        let Node { op: Op::Alu(alu @ (Alu::UDiv | Alu::SDiv)), ty: Type::I32, args } = b[value].clone() else {
            return Rewrite::Keep;
        };
        let Some(steps) = steps_of(b, args[1]) else { return Rewrite::Keep };
        let divisor = Divisor { steps, is_signed: alu == Alu::SDiv };
        let index = match divisors.iter().position(|other| *other == divisor) {
            Some(index) => index,
            None if divisors.len() == MAX_DIVISORS => return Rewrite::Keep,
            None => {
                divisors.push(divisor);
                divisors.len() - 1
            }
        };
        let reciprocal = [0, 1].map(|word| b.input_word(Input::Reciprocal(index as u8), word));
        Rewrite::Replace(match alu {
            Alu::SDiv => signed_quotient(b, [args[0], args[1]], reciprocal),
            _ => quotient(b, args[0], reciprocal),
        })
    })
}

fn quotient(b: &mut Builder, dividend: Value, [multiplier, shift]: [Value; 2]) -> Value {
    let high = b.alu(Alu::UMulHi, &[dividend, multiplier]);
    let [high, dividend, shift] = [high, dividend, shift].map(|word| b.unsigned(word, Type::I64));
    let sum = b.alu(Alu::IAdd, &[high, dividend]);
    let quotient = b.alu(Alu::LShr, &[sum, shift]);
    b.unsigned(quotient, Type::I32)
}

/// Divides the magnitudes, which are at most 2³¹, so that neither the sum nor the shift can overflow.
fn signed_quotient(b: &mut Builder, [dividend, divisor]: [Value; 2], [multiplier, shift]: [Value; 2]) -> Value {
    let [dividend_sign, divisor_sign] = [dividend, divisor].map(|number| b.alu_imm(Alu::AShr, number, 31));
    let zero = b.i32(0);
    let negated = b.alu(Alu::ISub, &[zero, dividend]);
    let magnitude = b.alu(Alu::SMax, &[dividend, negated]);
    let high = b.alu(Alu::UMulHi, &[magnitude, multiplier]);
    let sum = b.alu(Alu::IAdd, &[high, magnitude]);
    let quotient = b.alu(Alu::LShr, &[sum, shift]);
    let sign = b.alu(Alu::Xor, &[dividend_sign, divisor_sign]);
    let flipped = b.alu(Alu::Xor, &[quotient, sign]);
    b.alu(Alu::ISub, &[flipped, sign])
}

fn take_remainders_from_quotients(f: &mut Function, is_chosen: impl Fn(&Function, Value) -> bool) -> bool {
    f.rewrite(|b, value| {
        let divide = match b[value].op {
            Op::Alu(Alu::URem) if is_chosen(b, value) => Alu::UDiv,
            Op::Alu(Alu::SRem) if is_chosen(b, value) => Alu::SDiv,
            _ => return Rewrite::Keep,
        };
        let args = b[value].args.clone();
        let quotient = b.alu(divide, &args);
        let whole = b.alu(Alu::IMul, &[quotient, args[1]]);
        Rewrite::Replace(b.alu(Alu::ISub, &[args[0], whole]))
    })
}

/// How the launcher can compute a divisor. A constant is left to the driver.
fn steps_of(f: &Function, divisor: Value) -> Option<Vec<Step>> {
    fn append(f: &Function, value: Value, steps: &mut Vec<Step>, room: &mut usize) -> Option<()> {
        *room = room.checked_sub(1)?;
        let Node { op, ty, ref args } = f[value];
        let step = match op {
            Op::Const(bits) => Step::Constant(bits),
            Op::Input(input, word) if !matches!(input, Input::Reciprocal(_)) => Step::Input(input, word),
            Op::Alu(Alu::UDot | Alu::SDot | Alu::SUDot) => return None,
            Op::Alu(alu) if !ty.is_float() => {
                args.iter().try_for_each(|&arg| append(f, arg, steps, room))?;
                Step::Alu { alu, operands: args.len() as u8, from: f[args[0]].ty, to: ty }
            }
            _ => return None,
        };
        (!ty.is_float()).then(|| steps.push(step))
    }

    let mut steps = Vec::new();
    append(f, divisor, &mut steps, &mut { MAX_STEPS }).filter(|()| f.bits(divisor).is_none()).map(|()| steps)
}
