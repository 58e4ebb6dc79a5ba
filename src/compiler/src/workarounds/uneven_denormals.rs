//! Vulkan lets each operation keep or flush denormals as it likes. The builtin library needs all to do the same, so
//! this serves a device that was seen to mix them and has no mode to flush.

use crate::ir::{Alu, Builder, Function, Node, Op, Rewrite, Type, Value, Values};

/// Flushes the single-precision operands and results of all arithmetic, in integers.
pub fn flush_denormals(f: &mut Function) {
    f.rewrite(|b, value| {
        let Node { op, ty, args } = b[value].clone();
        let computes = matches!(op, Op::Alu(alu) if !matches!(alu, Alu::Select | Alu::Bitcast | Alu::FNeg));
        if !computes || !args.iter().chain([&value]).any(|&own| b[own].ty == Type::F32) {
            return Rewrite::Keep;
        }
        let args: Values = args.iter().map(|&arg| flushed(b, arg)).collect();
        let result = b.push(op, ty, &args);
        Rewrite::Replace(flushed(b, result))
    });
}

fn flushed(b: &mut Builder, value: Value) -> Value {
    if b[value].ty != Type::F32 {
        return value;
    }
    let (_, exponent_field) = Type::F32.normal_range();
    let bits = b.as_int(value);
    let exponent = b.alu_imm(Alu::And, bits, exponent_field);
    let is_tiny = b.alu_imm(Alu::IEq, exponent, 0);
    let zero = b.alu_imm(Alu::And, bits, Type::F32.sign_bit());
    let bits = b.select(is_tiny, zero, bits);
    b.bitcast(bits, Type::F32)
}
