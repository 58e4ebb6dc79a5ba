//! Lavapipe folds arithmetic with a constant zero as if there were no infinities, NaNs or signed zeros. Mesa 26 still
//! does so with quotients.

use crate::ir::{Alu, Function, Op, Rewrite, Value};

/// Replaces constant zeros in arithmetic by one that the driver cannot see.
pub fn make_float_zeros_opaque(f: &mut Function) {
    f.rewrite(|b, value| {
        let is_folded = match b[value].op {
            Op::Alu(Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv | Alu::Fma | Alu::Mad) => true,
            Op::Alu(Alu::Select) => chooses_one_or_opposite_zero(b, value),
            _ => false,
        };
        let ty = b[value].ty;
        for position in (0..b[value].args.len()).filter(|_| is_folded) {
            let arg = b[value].args[position];
            if b[arg].ty == ty && b.bits(arg).is_some_and(|bits| bits & !ty.sign_bit() == 0) {
                b.make_operand_opaque(value, position);
            }
        }
        Rewrite::Keep
    });
}

/// The driver turns such a choice into a conversion of the condition, whose zero has the sign of the one. It does not
/// know integers with those bits from reals.
fn chooses_one_or_opposite_zero(f: &Function, select: Value) -> bool {
    let ty = f[select].ty;
    let args = &f[select].args;
    let (Some(a), Some(b), 16..) = (f.bits(args[1]), f.bits(args[2]), ty.bits()) else { return false };
    let one = match ty.bits() {
        16 => 0x3c00,
        32 => 1f32.to_bits().into(),
        _ => 1f64.to_bits(),
    };
    a ^ b == one | ty.sign_bit() && (a << 1) & ty.mask() & (b << 1) == 0
}
