//! Functions that a work-group or sub-group runs together, asynchronous copies among them.

use rspirv::spirv::{GroupOperation, Op as Spv};

use super::decode::{Instruction, Result, unsupported};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::ir::{Access, Alu, Collective, Op, Ordering, Query, Scan, Scope, Space, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn group(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        let alu = match op {
            Spv::GroupIAdd => Alu::IAdd,
            Spv::GroupFAdd => Alu::FAdd,
            Spv::GroupSMin => Alu::SMin,
            Spv::GroupUMin => Alu::UMin,
            Spv::GroupFMin => Alu::FMin,
            Spv::GroupSMax => Alu::SMax,
            Spv::GroupUMax => Alu::UMax,
            Spv::GroupFMax => Alu::FMax,
            Spv::GroupAll | Spv::GroupAny => {
                let (scope, predicate) = (self.execution_scope(word(2)?)?, self.scalar(word(3)?)?);
                let [one, zero] = [1, 0].map(|bits| self.b.i32(bits));
                let flag = self.b.select(predicate, one, zero);
                let alu = if op == Spv::GroupAll { Alu::UMin } else { Alu::UMax };
                let combined = self.combine(scope, alu, Scan::Reduce, flag)?;
                return Ok(self.b.alu_imm(Alu::INe, combined, 0).into());
            }
            Spv::GroupBroadcast => return self.broadcast(instruction).map(Outcome::Result),
            Spv::GroupAsyncCopy => return self.async_copy(instruction).map(Outcome::from),
            // Each work-item has finished its share of the copies, so waiting is meeting.
            Spv::GroupWaitEvents => {
                let scope = self.execution_scope(word(0)?)?;
                let ordering = Ordering { scope, acquire: true, release: true, local: true, global: true };
                self.b.push(Op::Barrier(scope, ordering), Type::Tuple, &[]);
                return Ok(Outcome::Done);
            }
            _ => return Ok(Outcome::Other),
        };
        let scope = self.execution_scope(word(2)?)?;
        let scan = match GroupOperation::from_u32(word(3)?) {
            Some(GroupOperation::Reduce) => Scan::Reduce,
            Some(GroupOperation::InclusiveScan) => Scan::Inclusive,
            Some(GroupOperation::ExclusiveScan) => Scan::Exclusive,
            other => return Err(unsupported("the group operation", other, word(3)?)),
        };
        let count = self.module.shape(word(0)?)?.1;
        self.map(instruction.rest(4), count, |t, [value]| t.combine(scope, alu, scan, value)).map(Outcome::Result)
    }

    fn combine(&mut self, scope: Scope, alu: Alu, scan: Scan, value: Value) -> Result<Value> {
        if scope != Scope::Subgroup {
            return Err(Problem::Unsupported("a reduction or scan over a work-group".into()));
        }
        let ty = self.b[value].ty;
        Ok(self.b.push(Op::Subgroup(Collective::Combine(alu, scan)), ty, &[value]))
    }

    fn broadcast(&mut self, instruction: Instruction) -> Result<Values> {
        let scope = self.execution_scope(instruction.word(2)?)?;
        let lanes = self.lanes(instruction.word(3)?)?;
        let mut source = self.b.i32(0);
        for (dimension, id) in self.lanes(instruction.word(4)?)?.into_iter().enumerate().take(3).rev() {
            let size = self.b.leaf(Op::Query(Query::LocalSize, dimension as u8), Type::I64);
            let [size, id] = [size, id].map(|value| self.b.unsigned(value, Type::I32));
            let outer = self.b.alu(Alu::IMul, &[source, size]);
            source = self.b.alu(Alu::IAdd, &[outer, id]);
        }
        let broadcast = |lane: Value| {
            let ty = self.b[lane].ty;
            if scope == Scope::Subgroup {
                return Ok(self.b.push(Op::Subgroup(Collective::Shuffle), ty, &[lane, source]));
            }
            let bits = self.b.as_int(lane);
            let wide = self.b.unsigned(bits, Type::I64);
            let wide = self.scalar_builtin("group_broadcast", &[wide, source])?;
            let bits = self.b.unsigned(wide, ty.as_int());
            Ok(self.b.bitcast(bits, ty))
        };
        lanes.into_iter().map(broadcast).collect()
    }

    /// The work-items share out the elements and copy them at once.
    fn async_copy(&mut self, instruction: Instruction) -> Result<Value> {
        let word = |index| instruction.word(index);
        if self.execution_scope(word(2)?)? != Scope::Group {
            return Err(Problem::Unsupported("a copy by a sub-group".into()));
        }
        let (to, from) = (self.pointer(word(3)?)?, self.pointer(word(4)?)?);
        let (count, stride) = (self.unsigned(word(5)?, Type::I64)?, self.unsigned(word(6)?, Type::I64)?);
        let element = self.module.ty(to.pointee)?;
        let first = self.b.leaf(Op::Query(Query::LocalLinearId, 0), Type::I64);
        let sizes = [0, 1, 2].map(|dimension| self.b.leaf(Op::Query(Query::LocalSize, dimension), Type::I64));
        let area = self.b.alu(Alu::IMul, &sizes[..2]);
        let step = self.b.alu(Alu::IMul, &[area, sizes[2]]);
        self.b.count([first, count, step], &[], |b, index, _| {
            let spread = b.alu(Alu::IMul, &[index, stride]);
            let [target, source] = [to, from].map(|side| {
                b.element(side.address, if side.space == Space::Local { index } else { spread }, element.size)
            });
            let [write, read] = [to, from].map(|side| Access::new(side.space, element.align));
            let size = b.i64(element.size);
            b.push(Op::Copy(write, read), Type::Tuple, &[target, source, size]);
            Values::new()
        });
        self.scalar(word(7)?)
    }
}
