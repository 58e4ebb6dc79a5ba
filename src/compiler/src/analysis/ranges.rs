//! What is known of an integer's bits from the few operations that lead to it.

use crate::ir::{Alu, Function, Op, Type, Value};

/// How many operations back to look.
const DEPTH: u32 = 6;

impl Function {
    /// A lower bound on the number of low bits that are zero.
    pub fn trailing_zeros(&self, value: Value) -> u32 {
        self.zeros_within(value, DEPTH).min(self[value].ty.bits())
    }

    fn zeros_within(&self, value: Value, depth: u32) -> u32 {
        let node = &self[value];
        let of = |index: usize| self.zeros_within(node.args[index], depth - 1);
        match node.op {
            Op::Const(bits) => bits.trailing_zeros(),
            Op::Slot(slot) => self[slot].align.trailing_zeros(),
            _ if depth == 0 => 0,
            Op::Alu(Alu::IAdd | Alu::ISub | Alu::Offset | Alu::Or | Alu::Xor) => of(0).min(of(1)),
            Op::Alu(Alu::And) => of(0).max(of(1)),
            Op::Alu(Alu::IMul) => of(0) + of(1),
            Op::Alu(Alu::Shl) => of(0) + self.bits(node.args[1]).map_or(0, |count| count as u32 % node.ty.bits()),
            Op::Alu(Alu::ZExt | Alu::SExt | Alu::Narrow) | Op::Generic(_) => of(0),
            Op::Alu(Alu::Select) => of(1).min(of(2)),
            _ => 0,
        }
    }

    /// An upper bound on an unsigned integer.
    pub fn upper_bound(&self, value: Value) -> u64 {
        self.bound_within(value, DEPTH)
    }

    fn bound_within(&self, value: Value, depth: u32) -> u64 {
        let node = &self[value];
        let of = |index: usize| self.bound_within(node.args[index], depth - 1);
        let count = || self.bits(node.args[1]).filter(|&count| count < node.ty.bits().into());
        let bound = match node.op {
            Op::Const(bits) => bits,
            _ if depth == 0 || node.ty == Type::Bool => u64::MAX,
            Op::Alu(Alu::ZExt | Alu::Narrow) => of(0),
            Op::Alu(Alu::And | Alu::UMin) => of(0).min(of(1)),
            Op::Alu(Alu::IAdd) => of(0).saturating_add(of(1)),
            Op::Alu(Alu::IMul) => of(0).saturating_mul(of(1)),
            Op::Alu(Alu::Shl) => count().map_or(u64::MAX, |count| of(0).saturating_mul(1 << count)),
            Op::Alu(Alu::LShr) => of(0) >> count().unwrap_or(0),
            Op::Alu(Alu::UDiv) => self.bits(node.args[1]).and_then(|by| of(0).checked_div(by)).unwrap_or(u64::MAX),
            Op::Alu(Alu::URem) => self.bits(node.args[1]).map_or(u64::MAX, |by| by.wrapping_sub(1)),
            Op::Alu(Alu::Select) => of(1).max(of(2)),
            _ => u64::MAX,
        };
        bound.min(node.ty.mask())
    }
}
