//! Turns doubles into 64-bit integers, and their arithmetic into calls of the library's `soft_double.cl`.
//!
//! Needs: calls inlined. Leaves: no `f64`.

use cranelift_entity::SecondaryMap;

use crate::ir::{Alu, Function, Node, Op, Rewrite, Type, Value};
use crate::library;

pub fn soften_doubles(f: &mut Function) -> bool {
    let mut is_double = SecondaryMap::<Value, bool>::new();
    let mut takes_double = SecondaryMap::<Value, bool>::new();
    for (value, node) in &f.nodes {
        is_double[value] = node.ty == Type::F64;
        takes_double[value] = node.args.first().is_some_and(|&first| f[first].ty == Type::F64);
    }
    if !is_double.values().any(|&is| is) {
        return false;
    }
    f.nodes.values_mut().filter(|node| node.ty == Type::F64).for_each(|node| node.ty = Type::I64);

    f.rewrite(|b, value| {
        let Node { op: Op::Alu(alu), ty, mut args } = b[value].clone() else { return Rewrite::Keep };
        let name = match alu {
            _ if alu == Alu::Select || !(is_double[value] || takes_double[value]) => return Rewrite::Keep,
            Alu::Bitcast => return Rewrite::Replace(args[0]),
            Alu::FResize if is_double[value] => "from_single".to_owned(),
            Alu::FResize => "to_single".to_owned(),
            _ => alu.to_string(),
        };
        if let Alu::SToF | Alu::UToF = alu {
            args[0] = b.resize(if alu == Alu::SToF { Alu::SExt } else { Alu::ZExt }, args[0], Type::I64);
        }
        // The verifier refuses an operation that is left, as its types no longer fit.
        let Some((symbol, callee)) = library::find(&format!("soft_{name}")) else { return Rewrite::Keep };
        let result = b.call(symbol, &args, &callee.returns)[0];
        Rewrite::Replace(b.unsigned(result, ty))
    });
    f.compact();
    true
}
