//! Reductions, scans and votes, over a work-group or a sub-group.

use rspirv::spirv::{GroupOperation, Op as Spv};

use super::decode::{Instruction, Result, unsupported};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::ir::{Alu, Collective, Op, Scan, Scope, Type, Value};

/// The work-items whose values are combined.
#[derive(Clone, Copy)]
pub(super) struct Span {
    pub scope: Scope,
    pub scan: Scan,
    /// The number of neighbouring lanes, or 0 for them all.
    pub cluster: u32,
}

impl Translator<'_> {
    pub(super) fn reduction(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        let alu = match op {
            Spv::GroupIAdd | Spv::GroupNonUniformIAdd => Alu::IAdd,
            Spv::GroupFAdd | Spv::GroupNonUniformFAdd => Alu::FAdd,
            Spv::GroupSMin | Spv::GroupNonUniformSMin => Alu::SMin,
            Spv::GroupUMin | Spv::GroupNonUniformUMin => Alu::UMin,
            Spv::GroupFMin | Spv::GroupNonUniformFMin => Alu::FMin,
            Spv::GroupSMax | Spv::GroupNonUniformSMax => Alu::SMax,
            Spv::GroupUMax | Spv::GroupNonUniformUMax => Alu::UMax,
            Spv::GroupFMax | Spv::GroupNonUniformFMax => Alu::FMax,
            Spv::GroupIMulKHR | Spv::GroupNonUniformIMul => Alu::IMul,
            Spv::GroupFMulKHR | Spv::GroupNonUniformFMul => Alu::FMul,
            Spv::GroupBitwiseAndKHR | Spv::GroupLogicalAndKHR => Alu::And,
            Spv::GroupNonUniformBitwiseAnd | Spv::GroupNonUniformLogicalAnd => Alu::And,
            Spv::GroupBitwiseOrKHR | Spv::GroupLogicalOrKHR => Alu::Or,
            Spv::GroupNonUniformBitwiseOr | Spv::GroupNonUniformLogicalOr => Alu::Or,
            Spv::GroupBitwiseXorKHR | Spv::GroupLogicalXorKHR => Alu::Xor,
            Spv::GroupNonUniformBitwiseXor | Spv::GroupNonUniformLogicalXor => Alu::Xor,
            Spv::GroupAll | Spv::GroupNonUniformAll => return self.vote(op, Alu::UMin, instruction),
            Spv::GroupAny | Spv::GroupNonUniformAny => return self.vote(op, Alu::UMax, instruction),
            Spv::GroupNonUniformAllEqual => return self.vote(op, Alu::UMin, instruction),
            _ => return Ok(Outcome::Other),
        };
        let scope = self.execution_scope(word(2)?)?;
        let span = if word(3)? == GroupOperation::ClusteredReduce as u32 {
            Span { scope, scan: Scan::Reduce, cluster: self.cluster(word(5)?)? }
        } else {
            Span { scope, scan: scan(word(3)?)?, cluster: 0 }
        };
        let count = self.module.shape(word(0)?)?.1;
        self.map(instruction.rest(4), count, |t, [value]| t.combine(span, alu, value)).map(Outcome::Result)
    }

    pub(super) fn cluster(&self, id: u32) -> Result<u32> {
        let size = u32::try_from(self.module.integer(id)?).ok().filter(|size| size.is_power_of_two());
        size.ok_or(Problem::Invalid("a cluster's size must be a power of two"))
    }

    fn vote(&mut self, op: Spv, alu: Alu, instruction: Instruction) -> Result<Outcome> {
        let span = Span { scope: self.execution_scope(instruction.word(2)?)?, scan: Scan::Reduce, cluster: 0 };
        let mut predicate = self.b.constant(Type::Bool, 1);
        for mut component in self.components(instruction.word(3)?)? {
            if op == Spv::GroupNonUniformAllEqual {
                component = self.flag_as_integer(component);
                let ty = self.b[component].ty;
                let first = self.b.push(Op::Subgroup(Collective::First), ty, &[component]);
                component = self.b.alu(if ty.is_float() { Alu::FEq } else { Alu::IEq }, &[component, first]);
            }
            predicate = self.b.alu(Alu::And, &[predicate, component]);
        }
        self.combine(span, alu, predicate).map(Outcome::from)
    }

    pub(super) fn flag_as_integer(&mut self, value: Value) -> Value {
        let [one, zero] = [1, 0].map(|bits| self.b.i32(bits));
        if self.b[value].ty == Type::Bool { self.b.select(value, one, zero) } else { value }
    }

    /// The library has these for 32 and 64 bits, and narrower types are combined in 32.
    pub(super) fn combine(&mut self, Span { scope, scan, cluster }: Span, alu: Alu, value: Value) -> Result<Value> {
        let ty = self.b[value].ty;
        let extend = if matches!(alu, Alu::SMin | Alu::SMax) { Alu::SExt } else { Alu::ZExt };
        let wide = match ty {
            Type::I8 | Type::I16 => self.b.resize(extend, value, Type::I32),
            Type::F16 => self.b.push(Op::Alu(Alu::FResize), Type::F32, &[value]),
            _ => self.flag_as_integer(value),
        };
        let name = format!("{alu}_{}", self.b[wide].ty);
        let [scan, cluster] = [scan as u32, cluster].map(|number| self.b.i32(number));
        let result = match scope {
            Scope::Subgroup => self.scalar_builtin(&format!("subgroup_{name}"), &[wide, scan, cluster])?,
            _ => self.scalar_builtin(&format!("group_{name}"), &[wide, scan])?,
        };
        Ok(match (ty, alu) {
            (Type::Bool, _) => self.b.alu_imm(Alu::INe, result, 0),
            (Type::F16, _) => self.b.push(Op::Alu(Alu::FResize), ty, &[result]),
            // An exclusive scan starts from the end of the type's range.
            (Type::I8 | Type::I16, Alu::SMin | Alu::SMax) => {
                let end = if alu == Alu::SMin { ty.sign_bit() - 1 } else { ty.sign_bit().wrapping_neg() };
                let result = self.b.alu_imm(alu, result, end);
                self.b.unsigned(result, ty)
            }
            _ => self.b.unsigned(result, ty),
        })
    }
}

pub fn scan(operation: u32) -> Result<Scan> {
    match GroupOperation::from_u32(operation) {
        Some(GroupOperation::Reduce) => Ok(Scan::Reduce),
        Some(GroupOperation::InclusiveScan) => Ok(Scan::Inclusive),
        Some(GroupOperation::ExclusiveScan) => Ok(Scan::Exclusive),
        other => Err(unsupported("the group operation", other, operation)),
    }
}
