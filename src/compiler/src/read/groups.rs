//! Broadcasts and asynchronous copies.

use rspirv::spirv::Op as Spv;

use super::decode::{Id, Instruction, Result};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::ir::{Access, Alu, Collective, Op, Ordering, Query, Scope, Space, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn group(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        match op {
            Spv::GroupBroadcast => self.broadcast(instruction).map(Outcome::Result),
            Spv::GroupAsyncCopy => self.async_copy(instruction).map(Outcome::from),
            Spv::GroupWaitEvents => {
                self.await_copies(self.execution_scope(instruction.word(0)?)?);
                Ok(Outcome::Done)
            }
            _ => Ok(Outcome::Other),
        }
    }

    /// Each work-item has finished its share of the copies, so waiting is meeting.
    pub(super) fn await_copies(&mut self, scope: Scope) {
        self.b.push(Op::Barrier(scope, Ordering { global: true, ..Ordering::local(scope) }), Type::Tuple, &[]);
    }

    /// A copy of lines or planes, which the library has under its `name` in OpenCL C. Gives the event.
    pub(super) fn copy_block(&mut self, name: &str, ids: &[Id]) -> Result<Values> {
        let &[to, to_offset, from, ref sizes @ .., event] = ids else { return Err(Problem::MissingOperand) };
        let [to, from] = [self.pointer(to)?, self.pointer(from)?].map(|pointer| self.generic(pointer));
        let mut args = Values::from_slice(&[to, self.scalar(to_offset)?, from]);
        args.extend(self.all_components(sizes)?);
        self.builtin(name, &args)?;
        self.components(event)
    }

    fn broadcast(&mut self, instruction: Instruction) -> Result<Values> {
        let scope = self.execution_scope(instruction.word(2)?)?;
        let components = self.components(instruction.word(3)?)?;
        let mut source = self.b.i32(0);
        for (dimension, id) in self.components(instruction.word(4)?)?.into_iter().enumerate().take(3).rev() {
            let size = self.b.leaf(Op::Query(Query::LocalSize, dimension as u8), Type::I64);
            let [size, id] = [size, id].map(|value| self.b.unsigned(value, Type::I32));
            let outer = self.b.alu(Alu::IMul, &[source, size]);
            source = self.b.alu(Alu::IAdd, &[outer, id]);
        }
        let broadcast = |component: Value| {
            let ty = self.b[component].ty;
            if scope == Scope::Subgroup {
                return Ok(self.b.push(Op::Subgroup(Collective::Shuffle), ty, &[component, source]));
            }
            let bits = self.b.as_int(component);
            let wide = self.b.unsigned(bits, Type::I64);
            let wide = self.scalar_builtin("group_broadcast", &[wide, source])?;
            let bits = self.b.unsigned(wide, ty.as_int());
            Ok(self.b.bitcast(bits, ty))
        };
        components.into_iter().map(broadcast).collect()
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
