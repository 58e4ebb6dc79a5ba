//! Two drivers get `OpConvertUToF` wrong where the operand's top bit is set. SwiftShader converts a word without that
//! bit and adds it afterwards, so that it rounds twice. NVIDIA's before 580.178 takes the operand as signed in some
//! shaders.

use crate::ir::{Alu, Builder, Function, Node, Op, Rewrite, Type, Value};
use crate::lower::long_to_float;

/// Leaves only signed conversions.
pub fn convert_unsigned_by_halves(f: &mut Function) {
    // This leaves unsigned conversions of words, which the second rewrite takes.
    f.rewrite(|b, value| match b.operands_of(Alu::UToF, value) {
        Some([long]) if b[long].ty == Type::I64 => Rewrite::Replace(long_to_float(b, long, b[value].ty)),
        _ => Rewrite::Keep,
    });
    f.rewrite(|b, value| {
        let Node { op: Op::Alu(Alu::UToF), ty, args } = b[value].clone() else { return Rewrite::Keep };
        let word = b.unsigned(args[0], Type::I32);
        if b.upper_bound(word) < Type::I32.sign_bit() {
            return Rewrite::Replace(b.push(Op::Alu(Alu::SToF), ty, &[word]));
        }
        Rewrite::Replace(by_halves(b, word, ty))
    });
}

/// Converts each half of the word exactly, so that only their sum rounds. The library makes halves of floats.
fn by_halves(b: &mut Builder, word: Value, ty: Type) -> Value {
    let halves = [b.alu_imm(Alu::And, word, 0xffff), b.alu_imm(Alu::LShr, word, 16)];
    let [low, high] = halves.map(|half| b.push(Op::Alu(Alu::SToF), ty, &[half]));
    let weight = b.power_of_two(ty, 16);
    b.alu(Alu::Mad, &[high, weight, low])
}
