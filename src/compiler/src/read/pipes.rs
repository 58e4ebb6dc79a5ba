//! Pipe instructions. The library's `pipes.cl` hands out slots; the packets are copied here, where their size is known.

use rspirv::spirv::Op as Spv;

use super::decode::{Id, Instruction, Result};
use super::function::{Outcome, Translator};
use super::types::Kind;
use crate::abi::pipe;
use crate::ir::{Access, Alu, Op, Scope, Space, Type, Value};
use crate::{Problem, signature};

/// From this size on, a packet has a piece for each lane of most sub-groups.
const MIN_SHARED_BYTES: u64 = 512;

impl Translator<'_> {
    pub(super) fn pipe(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        let writes = matches!(
            op,
            Spv::WritePipe | Spv::ReservedWritePipe | Spv::ReserveWritePipePackets | Spv::GroupReserveWritePipePackets
        );
        let result = match op {
            Spv::ReadPipe | Spv::WritePipe => {
                let args = [self.scalar(word(2)?)?, self.b.i32(writes.into())];
                let slot = self.scalar_builtin("pipe_claim", &args)?;
                self.move_packet(args[0], slot, writes, instruction.rest(3))?
            }
            Spv::ReservedReadPipe | Spv::ReservedWritePipe => {
                let args = [self.scalar(word(2)?)?, self.scalar(word(3)?)?, self.unsigned(word(4)?, Type::I32)?];
                let slot = self.scalar_builtin("pipe_reserved_slot", &args)?;
                self.move_packet(args[0], slot, writes, instruction.rest(5))?
            }
            Spv::ReserveReadPipePackets | Spv::ReserveWritePipePackets => {
                let name = if self.module.integer(word(3)?) == Ok(1) { "pipe_reserve_one" } else { "pipe_reserve" };
                self.reserve(name, writes, word(2)?, word(3)?)?
            }
            Spv::GroupReserveReadPipePackets | Spv::GroupReserveWritePipePackets => {
                let by_subgroup = self.execution_scope(word(2)?)? == Scope::Subgroup;
                let name = if by_subgroup { "pipe_subgroup_reserve" } else { "pipe_group_reserve" };
                self.reserve(name, writes, word(3)?, word(4)?)?
            }
            // The other end sees nothing until the kernel is over, and by then every reservation is complete.
            Spv::CommitReadPipe | Spv::CommitWritePipe | Spv::GroupCommitReadPipe | Spv::GroupCommitWritePipe => {
                return Ok(Outcome::Done);
            }
            Spv::IsValidReserveId => {
                let id = self.scalar(word(2)?)?;
                let valid = self.scalar_builtin("pipe_is_valid", &[id])?;
                self.b.alu_imm(Alu::INe, valid, 0)
            }
            Spv::GetNumPipePackets => {
                let ty = self.value(word(2)?)?.ty;
                let writes = matches!(self.module.ty(ty)?.kind, Kind::Pipe(signature::AccessMode::Write));
                let args = [self.scalar(word(2)?)?, self.b.i32(writes.into())];
                self.scalar_builtin("pipe_packets", &args)?
            }
            Spv::GetMaxPipePackets => {
                let pipe = self.scalar(word(2)?)?;
                self.scalar_builtin("pipe_capacity", &[pipe])?
            }
            _ => return Ok(Outcome::Other),
        };
        Ok(result.into())
    }

    fn reserve(&mut self, name: &str, writes: bool, pipe: Id, packets: Id) -> Result<Value> {
        let args = [self.scalar(pipe)?, self.b.i32(writes.into()), self.unsigned(packets, Type::I32)?];
        self.scalar_builtin(name, &args)
    }

    /// Copies a packet to or from `slot`, unless that is negative, and gives the instruction's status.
    fn move_packet(&mut self, pipe: Value, slot: Value, writes: bool, operands: &[Id]) -> Result<Value> {
        let &[packet, size, align] = operands else { return Err(Problem::MissingOperand) };
        let packet = self.pointer(packet)?;
        let size = self.module.integer(size)?;
        let outside = (Access::new(packet.space, self.module.integer(align)?), packet.address);
        let stride = self.b.push(Op::PipeStride(size.try_into().map_err(|_| Problem::Types)?), Type::I32, &[pipe]);
        let b = &mut self.b;
        // Masking changes nothing, but with a constant stride it shows how well the slot is aligned.
        let header = b.alu_imm(Alu::And, pipe, !(pipe::HEADER_BYTES as u64 - 1));
        let slots = b.offset(header, pipe::HEADER_BYTES as u64);
        let factors = [slot, stride].map(|factor| b.unsigned(factor, Type::I64));
        let offset = b.alu(Alu::IMul, &factors);
        let inside = (Access::new(Space::Global, 1), b.alu(Alu::Offset, &[slots, offset]));
        let (to, from) = if writes { (inside, outside) } else { (outside, inside) };

        let mut is_done = b.alu_imm(Alu::SLt, slot, 0);
        let is_global = packet.space == Space::Global || b[b.root(packet.address)].op == Op::Generic(Space::Global);
        if is_global && size >= MIN_SHARED_BYTES && size % 16 == 0 {
            let args = [to.1, from.1, b.i32((size / 16) as u32), slot];
            let has_moved = self.scalar_builtin("pipe_move_together", &args)?;
            let has_moved = self.b.alu_imm(Alu::INe, has_moved, 0);
            is_done = self.b.alu(Alu::Or, &[is_done, has_moved]);
        }
        let is_due = self.b.not(is_done);
        self.b.if_then(is_due, |b| {
            let size = b.i64(size);
            b.push(Op::Copy(to.0, from.0), Type::Tuple, &[to.1, from.1, size]);
        });
        Ok(self.b.alu_imm(Alu::AShr, slot, 31))
    }
}
