//! NVIDIA's driver 580 fails with "NVVM compilation failed: 3" on a shader that tests two products by division, as in
//! `x * y / x != y` and `UINT_MAX / x < y`. LLVM makes a multiplication that reports overflow of each.

use crate::ir::{Alu, Function, Op, Rewrite};

/// Hides each dividend that the driver may find to be a product or all ones.
pub fn make_dividends_opaque(f: &mut Function) {
    f.rewrite(|b, value| {
        if let Op::Alu(Alu::UDiv | Alu::SDiv | Alu::SRem) = b[value].op
            && let [dividend, divisor] = b[value].args[..]
            && (b.bits(divisor).is_none() || matches!(b[dividend].op, Op::Alu(Alu::IMul) | Op::Param))
        {
            b.make_operand_opaque(value, 0);
        }
        Rewrite::Keep
    });
}
