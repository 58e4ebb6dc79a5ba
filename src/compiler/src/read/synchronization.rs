//! Atomics, fences and barriers.

use rspirv::spirv::{self, MemorySemantics, Op as Spv};

use super::decode::{Id, Instruction, Result};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::ir::{Access, Alu, Atomic, Op, Ordering, Scope, Type, Values};

impl Translator<'_> {
    pub(super) fn synchronization(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        let fence = match op {
            Spv::MemoryBarrier => Op::Fence(self.ordering(word(0)?, word(1)?)),
            Spv::ControlBarrier => {
                let given = self.ordering(word(1)?, word(2)?);
                let ordering = Ordering { acquire: true, release: true, sequential: false, ..given };
                Op::Barrier(self.execution_scope(word(0)?)?, ordering)
            }
            Spv::ReadClockKHR => {
                let scope = self.execution_scope(word(2)?).unwrap_or(Scope::Device);
                return Ok(Outcome::Result(self.clock(scope, self.module.shape(word(0)?)?.0)));
            }
            _ => return self.atomic(op, instruction),
        };
        self.b.push(fence, Type::Tuple, &[]);
        Ok(Outcome::Done)
    }

    /// The time, in components of type `ty`. Vulkan has no clock for a work-group, and the device's serves.
    pub(super) fn clock(&mut self, scope: Scope, ty: Type) -> Values {
        let time = self.b.push(Op::Clock(if scope == Scope::Group { Scope::Device } else { scope }), Type::I64, &[]);
        self.b.reinterpret(Values::from_slice(&[time]), if ty == Type::I32 { ty } else { Type::I64 })
    }

    fn atomic(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let atomic = match op {
            Spv::AtomicLoad => Atomic::Load,
            Spv::AtomicStore | Spv::AtomicFlagClear => Atomic::Store,
            Spv::AtomicExchange | Spv::AtomicFlagTestAndSet => Atomic::Exchange,
            Spv::AtomicCompareExchange | Spv::AtomicCompareExchangeWeak => Atomic::CompareExchange,
            Spv::AtomicIAdd | Spv::AtomicISub | Spv::AtomicIIncrement | Spv::AtomicIDecrement => Atomic::Add,
            Spv::AtomicAnd => Atomic::And,
            Spv::AtomicOr => Atomic::Or,
            Spv::AtomicXor => Atomic::Xor,
            Spv::AtomicSMin => Atomic::SMin,
            Spv::AtomicSMax => Atomic::SMax,
            Spv::AtomicUMin => Atomic::UMin,
            Spv::AtomicUMax => Atomic::UMax,
            Spv::AtomicFAddEXT => Atomic::FAdd,
            Spv::AtomicFMinEXT => Atomic::FMin,
            Spv::AtomicFMaxEXT => Atomic::FMax,
            _ => return Ok(Outcome::Other),
        };
        let first = if atomic == Atomic::Store { 0 } else { 2 };
        let word = |index: usize| instruction.word(first + index);
        let pointer = self.pointer(word(0)?)?;
        let is_flag = matches!(op, Spv::AtomicFlagClear | Spv::AtomicFlagTestAndSet);
        let ty = if is_flag { Type::I32 } else { self.module.shape(pointer.pointee)?.0 };
        if atomic.is_float() && !ty.is_float() {
            return Err(Problem::Types);
        }
        let int = ty.as_int();

        let mut args = Values::from_slice(&[pointer.address]);
        match op {
            Spv::AtomicLoad => {}
            Spv::AtomicFlagClear => args.push(self.b.constant(int, 0)),
            Spv::AtomicFlagTestAndSet | Spv::AtomicIIncrement => args.push(self.b.constant(int, 1)),
            Spv::AtomicIDecrement => args.push(self.b.constant(int, u64::MAX)),
            Spv::AtomicISub => {
                let operands = [self.b.constant(int, 0), self.scalar(word(3)?)?];
                args.push(self.b.alu(Alu::ISub, &operands));
            }
            _ => {
                for index in if atomic == Atomic::CompareExchange { 4..6 } else { 3..4 } {
                    let operand = self.scalar(word(index)?)?;
                    args.push(self.b.as_int(operand));
                }
            }
        }

        // LLVM makes OpenCL 1.x atomics relaxed and gives them work-group scope, though they span the device. It also
        // leaves out the kinds of memory that the later ones order, which `narrow_atomics` then finds.
        let given = self.ordering(word(1)?, word(2)?);
        let may_be_legacy = !given.acquire && !given.release && !matches!(atomic, Atomic::Load | Atomic::Store);
        let ordering = Ordering {
            scope: if may_be_legacy || given.scope == Scope::Device { Scope::Device } else { Scope::Group },
            acquire: given.acquire && atomic != Atomic::Store,
            release: given.release && atomic != Atomic::Load,
            local: given.acquire || given.release,
            global: given.acquire || given.release,
            sequential: given.sequential,
        };
        let operation = Op::Atomic(atomic, Access::new(pointer.space, int.bytes()), ordering);
        let old = self.b.push(operation, if atomic == Atomic::Store { Type::Tuple } else { int }, &args);
        Ok(match atomic {
            Atomic::Store => Outcome::Done,
            _ if is_flag => self.b.alu_imm(Alu::INe, old, 0).into(),
            _ => self.b.bitcast(old, ty).into(),
        })
    }

    /// What a memory scope and semantics ask for. Where they are not constant, the most that they could ask.
    fn ordering(&self, scope: Id, semantics: Id) -> Ordering {
        use MemorySemantics as S;
        let scope = self.execution_scope(scope).unwrap_or(Scope::Device);
        let semantics = self.module.integer(semantics).map_or(S::all(), |bits| S::from_bits_retain(bits as u32));
        let both = S::ACQUIRE_RELEASE | S::SEQUENTIALLY_CONSISTENT;
        Ordering {
            scope,
            acquire: semantics.intersects(S::ACQUIRE | both),
            release: semantics.intersects(S::RELEASE | both),
            local: semantics.contains(S::WORKGROUP_MEMORY),
            global: semantics.intersects(S::CROSS_WORKGROUP_MEMORY | S::IMAGE_MEMORY),
            sequential: semantics.contains(S::SEQUENTIALLY_CONSISTENT),
        }
    }

    pub(super) fn execution_scope(&self, id: Id) -> Result<Scope> {
        match spirv::Scope::from_u32(self.module.integer(id)? as u32) {
            Some(spirv::Scope::Workgroup) => Ok(Scope::Group),
            Some(spirv::Scope::Subgroup) => Ok(Scope::Subgroup),
            _ => Err(Problem::Expected { id, expected: "the work-group or sub-group scope" }),
        }
    }
}
