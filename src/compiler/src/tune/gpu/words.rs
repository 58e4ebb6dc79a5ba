//! Rewrites integer arithmetic for registers of 32 bits, where drivers would not.

use crate::ir::{Alu, Builder, Function, Op, Rewrite, Type, Value, evaluate};

/// Undoes the simplifier's move of a constant out of a rotation's left shift, which hid the rotation from drivers.
///
/// ```text
/// or (iadd (shl x, 7), 128), (lshr (iadd x, 1), 25)    =>    or (shl (iadd x, 1), 7), (lshr (iadd x, 1), 25)
/// ```
pub fn restore_rotations(f: &mut Function) -> bool {
    let rotated = |f: &Function, [left, right]: [Value; 2]| {
        let (shifted, moved) = f.with_constant(Alu::IAdd, left)?;
        let (x, count) = f.with_constant(Alu::Shl, shifted)?;
        let (sum, _) = f.with_constant(Alu::LShr, right)?;
        let (same, constant) = f.with_constant(Alu::IAdd, sum)?;
        let ty = f[x].ty;
        (same == x && evaluate(Alu::Shl, ty, ty, &[constant, count]) == Some(moved)).then_some((sum, count))
    };
    let mut changed = false;
    f.rewrite(|b, value| {
        let Some([p, q]) = joined_parts(b, value) else { return Rewrite::Keep };
        for (position, halves) in [[p, q], [q, p]].into_iter().enumerate() {
            if let Some((sum, count)) = rotated(b, halves) {
                b[value].args[position] = b.alu_imm(Alu::Shl, sum, count);
                changed = true;
            }
        }
        Rewrite::Keep
    });
    changed
}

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

/// Makes each 32-bit rotation or funnel shift the low word of a 64-bit shift. NVIDIA's compiler makes one instruction
/// of that, and two of the usual form.
///
/// ```text
/// or (shl x, 7), (lshr y, 25)    =>    narrow (lshr (concat y, x), 25)
/// ```
pub fn rotate_in_long_shifts(f: &mut Function) -> bool {
    f.rewrite(|b, value| {
        let Some([upper, lower, count]) = word_funnel(b, value) else { return Rewrite::Keep };
        let operands = [b.concat(lower, upper), b.unsigned(count, Type::I64)];
        let shifted = b.alu(Alu::LShr, &operands);
        Rewrite::Replace(b.unsigned(shifted, Type::I32))
    })
}

/// The upper word, the lower word and the count of the right shift that `value` is the low word of.
fn word_funnel(f: &Function, value: Value) -> Option<[Value; 3]> {
    let [p, q] = joined_parts(f, value).filter(|_| f[value].ty == Type::I32)?;
    let shifts = |(left, right)| f.operands_of(Alu::Shl, left).zip(f.operands_of(Alu::LShr, right));
    let ([upper, left_count], [lower, right_count]) = [(p, q), (q, p)].into_iter().find_map(shifts)?;
    if let (Some(left), Some(right)) = (f.bits(left_count), f.bits(right_count)) {
        return ((1..32).contains(&left) && right == 32 - left).then_some([upper, lower, right_count]);
    }
    // With a count of zero both shifts give the whole word, so only `or` of a word with itself is a rotation.
    let [left, right] = [left_count, right_count].map(|count| f.with_constant(Alu::And, count).filter(|it| it.1 == 31));
    let is_opposite = |count: Value, other: Value| {
        f.operands_of(Alu::ISub, count)
            .is_some_and(|[whole, part]| part == other && matches!(f.bits(whole), Some(0 | 32)))
    };
    let ((left, _), (right, _)) = left.zip(right)?;
    let is_rotation = upper == lower && f[value].op == Op::Alu(Alu::Or);
    (is_rotation && (is_opposite(left, right) || is_opposite(right, left))).then_some([upper, lower, right_count])
}

/// The operands of `value`, if it is one of the operations that join numbers with no bit in common.
fn joined_parts(f: &Function, value: Value) -> Option<[Value; 2]> {
    [Alu::Or, Alu::Xor, Alu::IAdd].into_iter().find_map(|alu| f.operands_of(alu, value))
}

/// Each half of `x << n | y >> 64 - n` is 32 bits from two neighbouring words, for which GPUs have one instruction.
fn funnel(b: &mut Builder, value: Value) -> Option<Value> {
    let [p, q] = joined_parts(b, value)?;
    let shifts = |(left, right)| b.with_constant(Alu::Shl, left).zip(b.with_constant(Alu::LShr, right));
    let ((x, count), (y, rest)) = [(p, q), (q, p)].into_iter().find_map(shifts)?;
    if b[value].ty != Type::I64 || !(1..64).contains(&count) || rest != 64 - count {
        return None;
    }
    let words = [b.halves(y), b.halves(x)].concat();
    let [low, high] = [2, 3].map(|place: usize| {
        let upper = place - count as usize / 32;
        let count = count % 32;
        if count == 0 {
            return words[upper];
        }
        let parts = [b.alu_imm(Alu::Shl, words[upper], count), b.alu_imm(Alu::LShr, words[upper - 1], 32 - count)];
        b.alu(Alu::Or, &parts)
    });
    Some(b.concat(low, high))
}
