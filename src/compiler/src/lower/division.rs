//! Keeps integer division defined. Where the divisor is zero or the quotient overflows, OpenCL leaves only the value
//! open. Vulkan leaves the whole behaviour open, so a driver may drop a later test of that divisor.
//!
//! ```text
//! q = udiv x, y      =>      d = umax y, 1
//!                            q = udiv x, d
//! ```

use crate::ir::{Alu, Builder, Function, Node, Op, Rewrite, Value};

pub fn guard_divisors(f: &mut Function) -> bool {
    f.rewrite(|b, value| {
        let Node { op: Op::Alu(alu @ (Alu::UDiv | Alu::URem | Alu::SDiv | Alu::SRem)), ty, args } = b[value].clone()
        else {
            return Rewrite::Keep;
        };
        let (dividend, divisor) = (args[0], args[1]);
        let may_overflow = matches!(alu, Alu::SDiv | Alu::SRem)
            && b.upper_bound(divisor) == ty.mask()
            && b.upper_bound(dividend) >= ty.sign_bit();
        if may_overflow {
            return Rewrite::Replace(divide_signed(b, alu, dividend, divisor));
        }
        if b.bits(divisor).is_some_and(|bits| bits != 0) {
            return Rewrite::Keep;
        }
        let divisor = b.alu_imm(Alu::UMax, divisor, 1);
        Rewrite::Replace(b.alu(alu, &[dividend, divisor]))
    })
}

/// Divides by 1 in place of 0 and -1. The guard does not depend on the dividend, so it can leave a loop with the
/// divisor.
fn divide_signed(b: &mut Builder, alu: Alu, dividend: Value, divisor: Value) -> Value {
    let next = b.alu_imm(Alu::IAdd, divisor, 1);
    let is_risky = b.alu_imm(Alu::ULe, next, 1);
    let ty = b[divisor].ty;
    let one = b.constant(ty, 1);
    let safe = b.select(is_risky, one, divisor);
    let result = b.alu(alu, &[dividend, safe]);
    if alu == Alu::SRem {
        return result;
    }
    let sign = b.select(is_risky, divisor, one);
    b.alu(Alu::IMul, &[result, sign])
}
