//! LLVM 23, under lavapipe, goes wrong on the absolute value of a scalar whose sign bit it knows to be set: it takes
//! that bit of the result to be both set and clear, so `as_uint(fabs(as_float(n | 0xc0000000))) >> 24` is zero.
//!
//! It knows such bits only of a number that was computed as an integer, so there the sign is cleared as an integer's.

use crate::ir::{Alu, Function, Op, Rewrite, Value};

pub fn mask_absolute_values(f: &mut Function) {
    f.rewrite(|b, value| {
        let Some([mut operand]) = b.operands_of(Alu::FAbs, value) else { return Rewrite::Keep };
        while let Some([negated]) = b.operands_of(Alu::FNeg, operand) {
            operand = negated;
        }
        let is_computed = |&[bits]: &[Value; 1]| matches!(b[bits].op, Op::Alu(_));
        let Some([bits]) = b.operands_of(Alu::Bitcast, operand).filter(is_computed) else { return Rewrite::Keep };
        let ty = b[value].ty;
        if ty.bits() < 32 {
            return Rewrite::Keep;
        }
        let magnitude = b.alu_imm(Alu::And, bits, ty.sign_bit() - 1);
        Rewrite::Replace(b.bitcast(magnitude, ty))
    });
}
