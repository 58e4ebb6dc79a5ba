//! Finds the forms of SPIR-V that NVIDIA's driver 580.178 was seen to get wrong.

use std::collections::{HashMap, HashSet};

use rspirv::dr::{Instruction, Module, Operand};
use rspirv::spirv::{ExecutionMode, GlslStd450Op as Glsl, Op, StorageClass, Word};

/// What the driver would get wrong in a module, if anything.
pub fn find(module: &Module) -> Option<&'static str> {
    let shader = Shader::new(module);
    let forms = [
        (shader.computes_narrow(), "arithmetic on 8- or 16-bit integers"),
        (shader.shows_narrow_range(), "arithmetic that the driver can narrow to 8 or 16 bits"),
        (shader.rounds_singles_to_even(), "RoundingModeRTE 32, under which only some operations keep denormals"),
        (shader.widens_a_rounded_half(), "a conversion to half precision that a conversion back cancels"),
        (shader.has_single_element(), "a private array of one element"),
        (shader.tests_product_by_division(), "a division that tests a product for overflow"),
    ];
    forms.into_iter().find(|&(is_there, _)| is_there).map(|(_, form)| form)
}

struct Shader<'m> {
    module: &'m Module,
    definitions: HashMap<Word, &'m Instruction>,
    /// The instructions that take each value or variable.
    users: HashMap<Word, Vec<&'m Instruction>>,
}

fn ids(instruction: &Instruction) -> impl Iterator<Item = Word> {
    instruction.operands.iter().filter_map(Operand::id_ref_any)
}

fn literal(instruction: &Instruction, index: usize) -> Option<u64> {
    match *instruction.operands.get(index)? {
        Operand::LiteralBit32(bits) | Operand::LiteralExtInstInteger(bits) => Some(bits.into()),
        Operand::LiteralBit64(bits) => Some(bits),
        _ => None,
    }
}

/// Whether an instruction only moves its operands' bits, or changes their number.
fn only_moves(op: Op) -> bool {
    matches!(op, Op::Load | Op::Store | Op::Bitcast | Op::UConvert | Op::CompositeExtract | Op::CompositeConstruct)
}

impl<'m> Shader<'m> {
    fn new(module: &'m Module) -> Self {
        let definitions = module.all_inst_iter().filter_map(|it| Some((it.result_id?, it))).collect();
        let mut shader = Self { module, definitions, users: HashMap::new() };
        for user in shader.code() {
            ids(user).for_each(|id| shader.users.entry(id).or_default().push(user));
        }
        shader
    }

    fn code(&self) -> impl Iterator<Item = &'m Instruction> + use<'m> {
        self.module.functions.iter().flat_map(|function| &function.blocks).flat_map(|block| &block.instructions)
    }

    fn users(&self, id: Word) -> impl Iterator<Item = &'m Instruction> {
        self.users.get(&id).into_iter().flatten().copied()
    }

    /// The width of a value that is a scalar of the kind `OpTypeInt` or `OpTypeFloat`.
    fn width(&self, kind: Op, value: Word) -> Option<u64> {
        let ty = self.definitions[&self.definitions.get(&value)?.result_type?];
        literal(ty, 0).filter(|_| ty.class.opcode == kind)
    }

    fn is_narrow(&self, value: Word) -> bool {
        self.width(Op::TypeInt, value).is_some_and(|bits| bits < 32)
    }

    /// Whether an instruction combines a value with a push constant, which the driver cannot know.
    fn is_barrier(&self, instruction: &Instruction) -> bool {
        instruction.class.opcode == Op::BitwiseOr && ids(instruction).any(|id| self.is_pushed(id))
    }

    fn is_pushed(&self, value: Word) -> bool {
        let definition = self.definitions[&value];
        match definition.class.opcode {
            Op::Variable => definition.operands[0] == Operand::StorageClass(StorageClass::PushConstant),
            Op::Load | Op::AccessChain | Op::UConvert => ids(definition).take(1).any(|id| self.is_pushed(id)),
            _ => false,
        }
    }

    /// Whether a value comes to an instruction that `is_goal` accepts, through variables and those that `passes` does.
    fn reaches(
        &self,
        start: Word,
        passes: impl Fn(&Instruction) -> bool,
        is_goal: impl Fn(&Instruction, Word) -> bool,
    ) -> bool {
        let mut seen = HashSet::from([start]);
        let mut pending = vec![start];
        while let Some(value) = pending.pop() {
            for user in self.users(value) {
                let next = match user.class.opcode {
                    _ if is_goal(user, value) => return true,
                    Op::Store => ids(user).next().filter(|to| self.definitions[to].class.opcode == Op::Variable),
                    _ => user.result_id.filter(|_| user.class.opcode == Op::Load || passes(user)),
                };
                pending.extend(next.filter(|&next| seen.insert(next)));
            }
        }
        false
    }

    fn computes_narrow(&self) -> bool {
        self.code().any(|it| !only_moves(it.class.opcode) && ids(it).chain(it.result_id).any(|id| self.is_narrow(id)))
    }

    /// The driver's optimiser takes 32-bit arithmetic back to the width that it sees the operands come from or the
    /// result go to. That is how it comes to swap a short's bytes wrongly.
    fn shows_narrow_range(&self) -> bool {
        let mut conversions = self.code().filter(|it| it.class.opcode == Op::UConvert);
        conversions.any(|it| match (ids(it).next(), it.result_id) {
            (Some(from), Some(to)) if self.is_narrow(to) => {
                let source = self.definitions[&from];
                !self.is_barrier(source) && !self.is_pushed(from) && source.class.opcode != Op::Constant
            }
            (Some(from), Some(to)) if self.is_narrow(from) => self.users(to).any(|user| !self.is_barrier(user)),
            _ => false,
        })
    }

    fn rounds_singles_to_even(&self) -> bool {
        let mut modes = self.module.execution_modes.iter();
        modes.any(|it| it.operands[1..] == [ExecutionMode::RoundingModeRTE.into(), Operand::LiteralBit32(32)])
    }

    fn widens_a_rounded_half(&self) -> bool {
        let is_conversion = |it: &Instruction| it.class.opcode == Op::FConvert;
        let keeps_value = |it: &Instruction| match it.class.opcode {
            Op::ExtInst => literal(it, 1) == Some(Glsl::FAbs as u64),
            op => only_moves(op) || matches!(op, Op::Select | Op::FNegate | Op::BitwiseAnd),
        };
        let results = self.code().filter(|it| is_conversion(it)).filter_map(|it| it.result_id);
        let mut halves = results.filter(|&result| self.width(Op::TypeFloat, result) == Some(16));
        halves.any(|half| self.reaches(half, keeps_value, |user, _| is_conversion(user)))
    }

    fn has_single_element(&self) -> bool {
        self.code().filter(|it| it.class.opcode == Op::Variable).any(|variable| {
            let last = |it: &Instruction| ids(it).last().map(|id| self.definitions[&id]);
            let pointee = variable.result_type.and_then(|pointer| last(self.definitions[&pointer]));
            let length = pointee.filter(|ty| ty.class.opcode == Op::TypeArray).and_then(last);
            length.is_some_and(|length| literal(length, 0) == Some(1))
        })
    }

    /// `x * y / x` and `UINT_MAX / x`, of which the driver's optimiser makes a multiplication that reports overflow.
    fn tests_product_by_division(&self) -> bool {
        let is_all_ones = |it: &Instruction, id| {
            it.class.opcode == Op::Constant
                && self.width(Op::TypeInt, id).is_some_and(|bits| literal(it, 0) == Some(u64::MAX >> (64 - bits)))
        };
        let is_dividend = |user: &Instruction, value| {
            matches!(user.class.opcode, Op::UDiv | Op::SDiv) && ids(user).next() == Some(value)
        };
        let mut dividends =
            self.definitions.iter().filter(|&(&id, it)| it.class.opcode == Op::IMul || is_all_ones(it, id));
        dividends.any(|(&id, _)| self.users(id).any(|user| is_dividend(user, id)))
    }
}
