//! Device-side enqueue. The library's `enqueue.cl` keeps the queue buffer; a block's literal is copied here, where its
//! size is known.

use std::collections::BTreeMap;

use rspirv::spirv::Op as Spv;

use super::Declarations;
use super::decode::{self, Id, Instruction, Result};
use super::entry::MAX_VALUE_BYTES;
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::abi::Input;
use crate::abi::device_queues::Record;
use crate::ir::{Access, Alu, Op, Query, Space, Type, Value, Values};

/// The number of dimensions, then three words each of offset, global size and local size.
const RANGE_COMPONENTS: usize = 10;

/// A function that can be enqueued.
#[derive(Clone, Debug)]
pub struct BlockFunction {
    pub literal_bytes: u32,
    /// Whether it takes a generic pointer to its literal, and not a private one.
    pub is_generic: bool,
    /// The number of `local` pointers that follow that.
    pub locals: u16,
}

/// Where the operands Invoke, Param and Param Size start, in an instruction that has them.
fn block_operands(op: Spv) -> Option<usize> {
    match op {
        Spv::EnqueueKernel => Some(8),
        Spv::GetKernelWorkGroupSize | Spv::GetKernelPreferredWorkGroupSizeMultiple => Some(2),
        Spv::GetKernelMaxNumSubgroups => Some(2),
        Spv::GetKernelNDrangeSubGroupCount | Spv::GetKernelNDrangeMaxSubGroupSize => Some(3),
        Spv::GetKernelLocalSizeForSubgroupCount => Some(3),
        _ => None,
    }
}

impl Declarations {
    /// The functions that are named as blocks, by index. Those that cannot be are errors of the functions that name
    /// them.
    pub fn blocks(&self) -> BTreeMap<u32, BlockFunction> {
        let named = decode::instructions(&self.words, decode::HEADER_WORDS)
            .filter_map(|instruction| self.block(instruction, block_operands(instruction.op().ok()?)?).ok());
        let mut blocks = BTreeMap::<u32, BlockFunction>::new();
        for (index, block) in named {
            let known = blocks.entry(index).or_insert(block.clone());
            known.literal_bytes = known.literal_bytes.max(block.literal_bytes);
        }
        blocks
    }

    fn block(&self, instruction: Instruction, at: usize) -> Result<(u32, BlockFunction)> {
        let id = instruction.word(at)?;
        let size = self.integer(instruction.word(at + 2)?)?;
        let index = self.function_index(id)?;
        let spaces = self.parameter_types(index)?.iter().map(|&ty| Ok(self.pointer(ty)?.0));
        let spaces = spaces.collect::<Result<Vec<_>>>()?;
        let unfit = Problem::Expected { id, expected: "a function of a literal and `local` pointers, with no result" };
        let [literal @ (Space::Generic | Space::Private), locals @ ..] = &spaces[..] else { return Err(unfit) };
        if locals.iter().any(|&space| space != Space::Local) || !self.functions[index as usize].returns.is_empty() {
            return Err(unfit);
        }
        if size > MAX_VALUE_BYTES {
            return Err(Problem::Unsupported(format!("a block that captures more than {MAX_VALUE_BYTES} bytes")));
        }
        let locals = locals.len().try_into().map_err(|_| Problem::TooMany)?;
        Ok((index, BlockFunction { literal_bytes: size as u32, is_generic: *literal == Space::Generic, locals }))
    }
}

impl Translator<'_> {
    pub(super) fn enqueue(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        Ok(match op {
            Spv::GetDefaultQueue => Outcome::Result(self.in_queue_buffer("default_queue", &[])?),
            Spv::CreateUserEvent => Outcome::Result(self.in_queue_buffer("create_event", &[])?),
            Spv::IsValidEvent => {
                let event = self.scalar(word(2)?)?;
                let is_valid = self.in_queue_buffer("event_is_valid", &[event])?[0];
                self.b.alu_imm(Alu::INe, is_valid, 0).into()
            }
            Spv::RetainEvent | Spv::ReleaseEvent => {
                let args = [self.scalar(word(0)?)?, self.b.i32(if op == Spv::RetainEvent { 1 } else { u32::MAX })];
                self.in_queue_buffer("count_event", &args).map(|_| Outcome::Done)?
            }
            Spv::SetUserEventStatus => {
                let args = [self.scalar(word(0)?)?, self.scalar(word(1)?)?];
                self.in_queue_buffer("set_event", &args).map(|_| Outcome::Done)?
            }
            Spv::CaptureEventProfilingInfo => {
                let args = [self.scalar(word(0)?)?, self.generic_operand(word(2)?)?];
                self.in_queue_buffer("capture_event", &args).map(|_| Outcome::Done)?
            }
            Spv::BuildNDRange => Outcome::Result(self.build_range(instruction)?),
            Spv::EnqueueMarker => {
                let (one, zero) = (self.b.i64(1), self.b.i64(0));
                let range = [self.b.i32(1), zero, zero, zero, one, one, one, zero, zero, zero];
                let block = self.b.i64(Record::MARKER.into());
                let start = self.claim(word(2)?, &[word(3)?, word(4)?, word(5)?], block, &range, zero, 0)?;
                self.status(start).into()
            }
            Spv::EnqueueKernel => self.enqueue_kernel(instruction)?.into(),
            _ if let Some(at) = block_operands(op) => Outcome::Result(self.ask_about_block(op, instruction, at)?),
            _ => Outcome::Other,
        })
    }

    fn in_queue_buffer(&mut self, builtin: &str, args: &[Value]) -> Result<Values> {
        let args: Values = [self.b.input(Input::QueueBuffer)].iter().chain(args).copied().collect();
        self.builtin(builtin, &args)
    }

    fn generic_operand(&mut self, id: Id) -> Result<Value> {
        self.pointer(id).map(|pointer| self.generic(pointer))
    }

    fn build_range(&mut self, instruction: Instruction) -> Result<Values> {
        let [global, local, offset] = [2, 3, 4].map(|at| self.components(instruction.word(at)?));
        let global = global?;
        let mut components = Values::from_slice(&[self.b.i32(global.len() as u32)]);
        for sizes in [offset?, global, local?] {
            let zero = self.b.i64(0);
            components.extend((0..3).map(|dimension| sizes.get(dimension).copied().unwrap_or(zero)));
        }
        Ok(components)
    }

    /// The components of an operand that llvm-spirv passes by its address, where SPIR-V has it by value.
    fn operand_or_pointee(&mut self, id: Id) -> Result<Values> {
        match self.pointer(id) {
            Ok(pointer) => self.load(Access::new(pointer.space, 4), pointer.address, pointer.pointee),
            Err(_) => self.components(id),
        }
    }

    fn range(&mut self, id: Id) -> Result<Values> {
        let components = match self.pointer(id) {
            // With opaque pointers it may point to bytes.
            Ok(pointer) => {
                let load = |component: u64| {
                    let address = self.b.offset(pointer.address, 8 * component);
                    self.b.load(
                        Access::new(pointer.space, 8),
                        if component == 0 { Type::I32 } else { Type::I64 },
                        address,
                    )
                };
                (0..RANGE_COMPONENTS as u64).map(load).collect()
            }
            Err(_) => self.components(id)?,
        };
        if components.len() == RANGE_COMPONENTS {
            Ok(components)
        } else {
            Err(Problem::Expected { id, expected: "an ND-range" })
        }
    }

    fn enqueue_kernel(&mut self, instruction: Instruction) -> Result<Value> {
        let word = |index| instruction.word(index);
        let (function, BlockFunction { literal_bytes, locals, .. }) = self.module.block(instruction, 8)?;
        let mut sizes = Values::new();
        for &id in instruction.rest(12) {
            let size = self.operand_or_pointee(id)?.first().copied().filter(|&size| self.b[size].ty.is_int());
            sizes.push(self.b.unsigned(size.ok_or(Problem::Expected { id, expected: "a size" })?, Type::I64));
        }
        if sizes.len() != usize::from(locals) {
            return Err(Problem::Invalid("the block takes another number of `local` pointers"));
        }
        let total =
            sizes.iter().try_fold(self.b.i64(0), |sum, &size| self.scalar_builtin("add_local", &[sum, size]))?;
        let block = self.b.input(Input::Block(function));
        let range = self.range(word(4)?)?;
        let literal = self.pointer(word(9)?)?;
        let payload = u32::from(locals) + literal_bytes.div_ceil(8);
        // Every child waits for all of its parent, which meets each of the flags.
        let start = self.claim(word(2)?, &[word(5)?, word(6)?, word(7)?], block, &range, total, payload)?;
        let queue_buffer = self.b.input(Input::QueueBuffer);
        let zero = self.b.i32(0);
        let fits = self.b.alu(Alu::SLt, &[zero, start]);
        self.b.if_then(fits, |b| {
            let global = Access::new(Space::Global, 8);
            let mut at = b.element(queue_buffer, start, 8);
            for &size in &sizes {
                b.store(global, at, size);
                at = b.offset(at, 8);
            }
            let bytes = b.i64(literal_bytes.into());
            b.push(Op::Copy(global, Access::new(literal.space, 4)), Type::Tuple, &[at, literal.address, bytes]);
        });
        Ok(self.status(start))
    }

    /// Starts a record. Gives the word of the queue buffer at which its `payload` goes, or a negative status.
    fn claim(
        &mut self,
        queue: Id,
        &[waits, wait_list, event]: &[Id; 3],
        block: Value,
        range: &[Value],
        local_bytes: Value,
        payload: u32,
    ) -> Result<Value> {
        let mut args = Values::from_slice(&[self.b.input_word(Input::Enqueuer, 0), self.scalar(queue)?, block]);
        args.extend([self.unsigned(waits, Type::I32)?, self.generic_operand(wait_list)?, self.generic_operand(event)?]);
        args.extend([local_bytes, self.b.i32(payload)].into_iter().chain(range.iter().copied()));
        Ok(self.in_queue_buffer("enqueue", &args)?[0])
    }

    fn status(&mut self, start: Value) -> Value {
        let has_failed = self.b.alu_imm(Alu::SLt, start, 0);
        let success = self.b.i32(0);
        self.b.select(has_failed, start, success)
    }

    fn ask_about_block(&mut self, op: Spv, instruction: Instruction, at: usize) -> Result<Values> {
        let (function, _) = self.module.block(instruction, at)?;
        let block = self.b.input(Input::Block(function));
        if let Spv::GetKernelWorkGroupSize | Spv::GetKernelPreferredWorkGroupSizeMultiple = op {
            return self
                .builtin(if op == Spv::GetKernelWorkGroupSize { "largest_group" } else { "simd_width" }, &[block]);
        }
        // A block has the sub-groups of its root.
        let size = self.b.leaf(Op::Query(Query::SubgroupMaxSize, 0), Type::I64);
        let mut args = Values::from_slice(&[block, self.b.unsigned(size, Type::I32)]);
        match op {
            Spv::GetKernelNDrangeMaxSubGroupSize => Ok(args[1..].into()),
            Spv::GetKernelMaxNumSubgroups => self.builtin("most_subgroups", &args),
            Spv::GetKernelNDrangeSubGroupCount => {
                args.extend(self.range(instruction.word(2)?)?);
                self.builtin("subgroups_of_range", &args)
            }
            _ => {
                args.push(self.unsigned(instruction.word(2)?, Type::I32)?);
                self.builtin("group_of_subgroups", &args)
            }
        }
    }
}
