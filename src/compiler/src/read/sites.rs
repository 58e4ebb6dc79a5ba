//! Tells [the sanitiser](crate::check) which instruction each access and barrier comes from.

use rspirv::spirv::Op as Spv;

use super::Declarations;
use super::decode::{Instruction, Result};
use super::function::Translator;
use crate::abi::check::{Action, Site};
use crate::ir::{Access, Check, ImageOp, Label, Node, Op, Scope, Space, Type, Value};

impl Declarations {
    pub(super) fn site(&self, instruction: Instruction) -> Site {
        self.first_site.map_or(Site::NONE, |first| Site(first.0 + instruction.at as u32))
    }
}

impl Translator<'_> {
    /// Gives an instruction's site to the nodes that were made for it, from `first_new` on, and adds its checks.
    pub(super) fn mark(&mut self, instruction: Instruction, first_new: usize) -> Result<()> {
        let site = self.module.site(instruction);
        if site == Site::NONE {
            return Ok(());
        }
        let op = instruction.op()?;
        let marked = |access: Access| Access { site, ..access };
        for value in self.b.nodes.keys().skip(first_new).collect::<Vec<Value>>() {
            let Node { op: old, args, .. } = self.b[value].clone();
            self.b[value].op = match (old, op) {
                // The other side of these copies is the pipe's own memory.
                (Op::Copy(to, from), Spv::ReadPipe | Spv::ReservedReadPipe) => Op::Copy(marked(to), from),
                (Op::Copy(to, from), Spv::WritePipe | Spv::ReservedWritePipe) => Op::Copy(to, marked(from)),
                (Op::Copy(to, from), _) => Op::Copy(marked(to), marked(from)),
                _ => old.access().map_or(old, |access| old.with_access(marked(access))),
            };
            match old {
                Op::Image(op @ (ImageOp::Read | ImageOp::Sample | ImageOp::Write), dimensions) => {
                    self.b.push(Op::Check(Check::Image(op, dimensions), site), Type::Tuple, &args);
                }
                Op::Slot(slot) if op == Spv::Variable && self.b[slot].space == Space::Private => {
                    self.b[slot].label = Label::Variable(site);
                }
                _ => {}
            }
        }

        let word = |index| instruction.word(index);
        let scope = match op {
            Spv::ReservedReadPipe | Spv::ReservedWritePipe => {
                let action = if op == Spv::ReservedReadPipe { Action::Read } else { Action::Write };
                let args = [self.scalar(word(2)?)?, self.scalar(word(3)?)?, self.unsigned(word(4)?, Type::I32)?];
                self.b.push(Op::Check(Check::Reservation(action), site), Type::Tuple, &args);
                return Ok(());
            }
            Spv::ControlBarrier | Spv::GroupWaitEvents => word(0)?,
            _ if is_group_function(op) => word(2)?,
            _ => return Ok(()),
        };
        if self.execution_scope(scope) == Ok(Scope::Group) {
            self.b.push(Op::Check(Check::Barrier, site), Type::Tuple, &[]);
        }
        Ok(())
    }
}

/// Whether an instruction gives a result, and needs all work-items of its scope.
fn is_group_function(op: Spv) -> bool {
    let ranges = [
        Spv::GroupAsyncCopy as u32..=Spv::GroupSMax as u32,
        Spv::GroupReserveReadPipePackets as u32..=Spv::GroupReserveWritePipePackets as u32,
        Spv::GroupIMulKHR as u32..=Spv::GroupLogicalXorKHR as u32,
    ];
    ranges.iter().any(|range| range.contains(&(op as u32)))
}
