//! Forgets that sums do not overflow, once unrolling has shown which of their terms are constants.

use crate::ir::{Alu, Function, Op, Rewrite, Type};

pub fn lower_wide_sums(f: &mut Function) -> bool {
    f.rewrite(|b, value| {
        let Some(terms) = b.operands_of::<2>(Alu::WideSum, value) else { return Rewrite::Keep };
        let sum = b.alu(Alu::IAdd, &terms);
        Rewrite::Replace(b.push(Op::Alu(Alu::SExt), Type::I64, &[sum]))
    })
}
