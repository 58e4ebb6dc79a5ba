//! SwiftShader converts a word of 2³¹ or more to a float without its top bit, and adds that afterwards. Both steps round.

use crate::ir::{Alu, Function, Node, Op, Rewrite, Type};

/// Converts each half of the word exactly, so that only their sum rounds.
pub fn convert_unsigned_by_halves(f: &mut Function) {
    f.rewrite(|b, value| match b[value].clone() {
        Node { op: Op::Alu(Alu::UToF), ty: Type::F32, args } if b[args[0]].ty == Type::I32 => {
            let halves = [b.alu_imm(Alu::And, args[0], 0xffff), b.alu_imm(Alu::LShr, args[0], 16)];
            let [low, high] = halves.map(|half| b.push(Op::Alu(Alu::SToF), Type::F32, &[half]));
            let weight = b.constant(Type::F32, 65_536f32.to_bits().into());
            let high = b.alu(Alu::FMul, &[high, weight]);
            Rewrite::Replace(b.alu(Alu::FAdd, &[high, low]))
        }
        _ => Rewrite::Keep,
    });
}
