//! Rewrites integer arithmetic for registers of 32 bits, where drivers would not.

use crate::ir::{Alu, Builder, Function, Op, Rewrite, Type, Value};

/// Does a 64-bit rotation or shift by a constant on the halves, where that takes no more instructions than one shift.
pub fn shift_halves(f: &mut Function) -> bool {
    // These are found first, since the second rewrite takes their shifts apart.
    let rotated = f.rewrite(|b, value| funnel(b, value).map_or(Rewrite::Keep, Rewrite::Replace));
    let shifted = f.rewrite(|b, value| {
        let Op::Alu(alu @ (Alu::Shl | Alu::LShr | Alu::AShr)) = b[value].op else { return Rewrite::Keep };
        let Some((x, count @ 32..64)) = b.with_constant(alu, value).filter(|_| b[value].ty == Type::I64) else {
            return Rewrite::Keep;
        };
        let ([low, high], zero) = (b.halves(x), b.i32(0));
        let half = b.alu_imm(alu, if alu == Alu::Shl { low } else { high }, count - 32);
        Rewrite::Replace(match alu {
            Alu::Shl => b.concat(zero, half),
            Alu::LShr => b.unsigned(half, Type::I64),
            _ => b.resize(Alu::SExt, half, Type::I64),
        })
    });
    rotated || shifted
}

/// Each half of `x << n | y >> 64 - n` is 32 bits from two neighbouring words, for which GPUs have one instruction.
fn funnel(b: &mut Builder, value: Value) -> Option<Value> {
    let [p, q] = [Alu::Or, Alu::Xor, Alu::IAdd].into_iter().find_map(|alu| b.operands_of(alu, value))?;
    let shifts = |(left, right)| b.with_constant(Alu::Shl, left).zip(b.with_constant(Alu::LShr, right));
    let ((x, count), (y, rest)) = [(p, q), (q, p)].into_iter().find_map(shifts)?;
    if b[value].ty != Type::I64 || !(1..64).contains(&count) || rest != 64 - count {
        return None;
    }
    let words = [b.halves(y), b.halves(x)].concat();
    let [low, high] = [2, 3].map(|place: usize| {
        let (upper, count) = (place - count as usize / 32, count % 32);
        if count == 0 {
            return words[upper];
        }
        let parts = [b.alu_imm(Alu::Shl, words[upper], count), b.alu_imm(Alu::LShr, words[upper - 1], 32 - count)];
        b.alu(Alu::Or, &parts)
    });
    Some(b.concat(low, high))
}
