//! Lavapipe before Mesa 26 crashes in LLVM on a 64-bit global atomic whose operand is the bits of a double.

use crate::ir::{Function, Op, Rewrite, Space, Type};

/// Passes the operands of 64-bit global atomics through an integer operation that the driver cannot drop.
pub fn retype_atomic_operands(f: &mut Function) {
    f.rewrite(|b, value| {
        if matches!(b[value].op, Op::Atomic(_, access, _) if access.is_in(Space::Global))
            && b.accessed_type(value) == Type::I64
        {
            (1..b[value].args.len()).for_each(|position| b.make_operand_opaque(value, position));
        }
        Rewrite::Keep
    });
}
