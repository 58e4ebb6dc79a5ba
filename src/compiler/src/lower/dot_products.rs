//! Spells out dot products of packed bytes, for a device that has no quick instruction for them.

use crate::ir::{Alu, Function, Op, Rewrite, Type, Values};

pub fn expand_dot_products(f: &mut Function) -> bool {
    f.rewrite(|b, value| {
        let extensions = match b[value].op {
            Op::Alu(Alu::UDot) => [Alu::ZExt, Alu::ZExt],
            Op::Alu(Alu::SDot) => [Alu::SExt, Alu::SExt],
            Op::Alu(Alu::SUDot) => [Alu::SExt, Alu::ZExt],
            _ => return Rewrite::Keep,
        };
        let bytes = [0, 1].map(|side| b.reinterpret(Values::from_slice(&[b[value].args[side]]), Type::I8));
        Rewrite::Replace(b.dot_product(Type::I32, extensions, &bytes))
    })
}
