//! Does in single precision what C does in double only because a literal lacks its suffix, as in `x * 0.5` or `x <
//! 1.0`.
//!
//! A double has over twice a float's bits, so rounding a sum or a product of floats twice gives what rounding once
//! does.

use crate::ir::{Alu, Builder, Function, Node, Op, Rewrite, Type, Value, evaluate};

pub fn narrow_doubles(f: &mut Function) -> bool {
    f.rewrite(|b, value| {
        let wide = match b.operands_of(Alu::FResize, value) {
            Some([wide]) if b[value].ty == Type::F32 => wide,
            _ => value,
        };
        let Node { op: Op::Alu(alu), args, .. } = b[wide].clone() else { return Rewrite::Keep };
        let is_exact =
            if wide == value { alu.is_comparison() } else { matches!(alu, Alu::FAdd | Alu::FSub | Alu::FMul) };
        let narrow = || args.iter().map(|&arg| as_single(b, arg)).collect::<Option<Vec<_>>>();
        is_exact.then(narrow).flatten().map_or(Rewrite::Keep, |args| Rewrite::Replace(b.alu(alu, &args)))
    })
}

/// The float that a double is known to equal. Denormal constants are left, as a device may flush those.
fn as_single(b: &mut Builder, value: Value) -> Option<Value> {
    if b[value].ty != Type::F64 {
        return None;
    }
    let Some(bits) = b.bits(value) else {
        return b.operands_of(Alu::FResize, value).map(|[from]| from).filter(|&from| b[from].ty == Type::F32);
    };
    let single = evaluate(Alu::FResize, Type::F64, Type::F32, &[bits])?;
    let is_same = evaluate(Alu::FResize, Type::F32, Type::F64, &[single]) == Some(bits);
    (is_same && !f32::from_bits(single as u32).is_subnormal()).then(|| b.constant(Type::F32, single))
}
