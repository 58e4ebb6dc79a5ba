//! Specialises a kernel for the values of its integer arguments, without changing a bit of any result.
//!
//! Integers fold to what the device would compute. Floating point need not: the device may flush denormals, and its
//! division and its transcendental instructions are approximate. So no floating-point operand may become a constant
//! that was not one in the general shader. Each is pinned while the optimiser runs, and one that turns out constant
//! gets an optimisation barrier:
//!
//! ```text
//! n = stof argument              n = pin 3.0               n = or 3.0, zero
//! y = fdiv x, n           =>     y = fdiv x, n      =>     y = fdiv x, n
//! ```

use crate::abi::{ArgumentWord, Input};
use crate::analysis::{Selections, may_become_constant};
use crate::ir::{Alu, Function, Op, Rewrite, Value};

/// Pins floating-point operands, and replaces the words by their values.
pub fn specialise(f: &mut Function, constants: &[(ArgumentWord, u32)]) {
    f.rewrite(|b, value| {
        if !computes(b, value) {
            return Rewrite::Keep;
        }
        for position in 0..b[value].args.len() {
            let operand = b[value].args[position];
            // The result of pinned arithmetic needs no pin of its own.
            if b[operand].ty.is_float() && b.bits(operand).is_none() && !computes(b, operand) {
                b[value].args[position] = b.alu(Alu::Pin, &[operand]);
            }
        }
        Rewrite::Keep
    });
    f.lower_leaves(|b, op| {
        let Op::Input(Input::Argument(argument), word) = op else { return None };
        let &(_, bits) = constants.iter().find(|(known, _)| *known == ArgumentWord { argument, word })?;
        Some(b.i32(bits))
    });
}

/// Whether `value` is arithmetic on floating-point operands.
fn computes(f: &Function, value: Value) -> bool {
    match f[value].op {
        Op::Alu(Alu::Select | Alu::Bitcast) => false,
        Op::Alu(_) | Op::KeepDenormals(_) => f[f[value].args[0]].ty.is_float(),
        _ => false,
    }
}

pub fn unpin_operands(f: &mut Function) -> bool {
    f.rewrite(|b, value| match b.operands_of(Alu::Pin, value) {
        Some([operand]) if b.bits(operand).is_some() => Rewrite::Replace(b.opaque(operand)),
        Some([operand]) => Rewrite::Replace(operand),
        None => Rewrite::Keep,
    })
}

/// Hides the operands of approximate instructions that may follow from constants alone, such as a loop's counter.
///
/// A driver that unrolled the loop would fold those exactly, and it unrolls a specialised shader's loops where it
/// cannot unroll the general one's. Both get this pass.
pub fn make_counted_operands_opaque(f: &mut Function) {
    let is_approximate = |op: Op| {
        use Alu::*;
        matches!(op, Op::Alu(FDiv | Sqrt | Rsqrt | RoughRecip | RoughRsqrt | Exp2 | Log2 | Log | Sin | Cos))
    };
    if !f.instructions().any(|value| is_approximate(f[value].op)) {
        return;
    }
    let may_fold = may_become_constant(f, Selections::Any);
    f.rewrite(|b, value| {
        // For a quotient it is the divisor, whose reciprocal a driver would fold.
        if let Some(&operand) = b[value].args.last().filter(|_| is_approximate(b[value].op))
            && may_fold[operand]
            && b.bits(operand).is_none()
        {
            let position = b[value].args.len() - 1;
            b.make_operand_opaque(value, position);
        }
        Rewrite::Keep
    });
}
