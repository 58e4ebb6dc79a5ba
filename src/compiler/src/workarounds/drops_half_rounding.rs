//! NVIDIA's driver 580 cancels a conversion to half precision against the conversion back, whatever `NoContraction`
//! says.
//!
//! It also widens a half itself for the operations that it lacks in half precision, so the pair need not be in the
//! shader.
//!
//! ```text
//! h:f16 = fresize x              h:f16 = fresize x
//! y:f32 = fresize h      =>      o:f16 = (h's bits | zero)
//!                                y:f32 = fresize o
//! ```

use crate::ir::{Alu, Function, Op, Rewrite, Type, Value};

/// Hides each half that a conversion has rounded, and each result of arithmetic that is widened.
pub fn make_rounded_halves_opaque(f: &mut Function) {
    // A kernel that only stores its halves has nothing to cancel.
    let computes = |value: Value| {
        !matches!(f[value].op, Op::Store(_) | Op::Alu(Alu::Bitcast))
            && f[value].args.iter().any(|&arg| f[arg].ty == Type::F16)
    };
    if !f.instructions().any(computes) {
        return;
    }
    f.rewrite(|b, value| {
        let Some([from]) = b.operands_of(Alu::FResize, value) else { return Rewrite::Keep };
        if b[value].ty == Type::F16 {
            return b.make_result_opaque(value);
        }
        if b[from].ty == Type::F16 && !matches!(b[from].op, Op::Load(_) | Op::Extract(_) | Op::Alu(Alu::Bitcast)) {
            b.make_operand_opaque(value, 0);
        }
        Rewrite::Keep
    });
}
