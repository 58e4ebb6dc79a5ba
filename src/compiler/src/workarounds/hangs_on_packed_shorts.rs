//! Mesa 26.1 turns two words of 16-bit values that become a 64-bit value, by whatever arithmetic, into `pack_64_4x16`.
//! Honeykrisp's compiler lacks that instruction, and complains of it for ever.

use crate::ir::{Alu, Function, Node, Op, Rewrite, Type};

/// Passes each word that is made from 16-bit values through an operation that the driver cannot drop.
pub fn make_packed_shorts_opaque(f: &mut Function) {
    f.rewrite(|b, value| match b[value].clone() {
        Node { op: op @ Op::Alu(Alu::ZExt | Alu::Concat), ty, args } if b[args[0]].ty == Type::I16 => {
            let word = b.push(op, Type::I32, &args);
            let hidden = b.opaque(word);
            Rewrite::Replace(b.unsigned(hidden, ty))
        }
        _ => Rewrite::Keep,
    });
}
