//! Translates a function: its parameters, control flow and calls, and the dispatch of all other instructions.

use rspirv::spirv::{LoopControl, Op as Spv};
use rustc_hash::{FxHashMap, FxHashSet};

use super::constants::{Constant, Scalar};
use super::decode::{Id, Instruction, Result};
use super::{Declarations, Definition, ModuleKind, is_alias_scope};
use crate::ir::{Access, Alu, Block, Builder, Edge, Function, Op, Space, Terminator, Type, Value, Values};
use crate::limits::MAX_INSTRUCTIONS;
use crate::verify::{Forms, is_well_typed, terminator_fits, verify};
use crate::{Error, Problem};

/// A SPIR-V value.
#[derive(Clone)]
pub struct Typed {
    pub ty: Id,
    pub components: Values,
}

pub struct Translator<'a> {
    pub module: &'a Declarations,
    pub b: Builder<'a>,
    values: FxHashMap<Id, Typed>,
    components_defined: usize,
    /// For each vector loaded from a built-in: what a dimension beyond its last gives.
    pub beyond: FxHashMap<Id, u64>,
    /// The bases of addresses that lead into packed structs.
    pub packed: FxHashSet<Value>,
    /// The sums and differences that the module promises not to overflow as signed numbers.
    pub exact_sums: FxHashSet<Value>,
    private_copies: FxHashMap<u32, Value>,
    /// For each label: its block, and its phis' values by predecessor.
    labels: FxHashMap<Id, (Block, Vec<FxHashMap<Id, Id>>)>,
    /// The label of the SPIR-V block being translated.
    label: Id,
}

impl Declarations {
    /// Translates the body of one of [`Self::functions`].
    pub fn translate(&self, index: u32) -> Result<Function, Error> {
        let prototype = &self.functions[index as usize];
        let instructions = self.instructions_of(index);
        let mut f = Function::new(&prototype.name, prototype.returns.clone());
        let result = Translator::new(self, &mut f).function(&instructions, &prototype.params);
        let undefined = |_| (instructions[0], Problem::Invalid("a value is used where it may not be defined"));
        let result = result.and_then(|()| verify(&f, Forms::empty()).map_err(undefined));
        result.map_err(|(instruction, problem)| self.error(instruction, Some(&prototype.name), problem))?;
        Ok(f)
    }
}

type Located<'i, T> = Result<T, (Instruction<'i>, Problem)>;

fn at<T>(instruction: Instruction<'_>, result: Result<T>) -> Located<'_, T> {
    result.map_err(|problem| (instruction, problem))
}

impl<'a> Translator<'a> {
    pub fn new(module: &'a Declarations, f: &'a mut Function) -> Self {
        let b = Builder::new(f, Function::ENTRY);
        Self {
            module,
            b,
            values: FxHashMap::default(),
            components_defined: 0,
            beyond: FxHashMap::default(),
            packed: FxHashSet::default(),
            exact_sums: FxHashSet::default(),
            private_copies: FxHashMap::default(),
            labels: FxHashMap::default(),
            label: 0,
        }
    }

    fn function<'i>(&mut self, instructions: &[Instruction<'i>], params: &[Type]) -> Located<'i, ()> {
        let mut chunks = instructions.chunk_by(|_, next| !next.is(Spv::Label));
        let head = chunks.next().unwrap_or(instructions);
        for &param in head.iter().filter(|instruction| instruction.is(Spv::FunctionParameter)) {
            at(param, self.parameter(param))?;
        }
        if !self.b[Function::ENTRY].params.iter().map(|&param| self.b[param].ty).eq(params.iter().copied()) {
            return Err((head[0], Problem::Types));
        }

        let mut blocks = FxHashMap::default();
        let mut pending = Vec::new();
        for block in chunks {
            let label = at(block[0], block[0].word(0))?;
            let new = self.b.add_block();
            let phis = block.iter().filter(|i| i.is(Spv::Phi)).map(|&phi| at(phi, self.phi(new, phi)));
            let phis = phis.collect::<Located<_>>()?;
            if self.labels.insert(label, (new, phis)).is_some() {
                return Err((block[0], Problem::Invalid("its id is already defined")));
            }
            if blocks.is_empty() {
                self.b.jump(new, &[]);
                pending.push(label);
            }
            blocks.insert(label, block);
        }

        // Any search from the entry meets a block's dominators before it, whatever order the module has them in.
        let mut seen: FxHashSet<_> = pending.iter().copied().collect();
        while let Some(label) = pending.pop() {
            (self.label, self.b.block) = (label, self.labels[&label].0);
            let block = blocks[&label];
            let module = self.module;
            let is_code =
                |i: &&Instruction| !(i.is(Spv::Line) || i.is(Spv::NoLine) || i.is(Spv::Phi) || module.is_remark(**i));
            let mut code = block[1..].iter().filter(is_code).copied();
            let last = code.next_back().ok_or((block[0], Problem::Invalid("the block has no terminator")))?;
            code.try_for_each(|instruction| {
                at(instruction, self.instruction(instruction).and_then(|()| self.check_size()))
            })?;
            let targets = at(last, self.terminator(last))?;
            pending.extend(targets.into_iter().filter(|&target| seen.insert(target)));
        }
        Ok(())
    }

    fn parameter(&mut self, instruction: Instruction) -> Result<()> {
        let (ty, id) = (instruction.word(0)?, instruction.word(1)?);
        let mut components = self.add_params(Function::ENTRY, ty)?;
        if self.module.decorations(id).by_value {
            let (space, pointee) = self.module.pointer(ty)?;
            let info = self.module.ty(pointee)?;
            let copy = self.temporary(id, pointee)?;
            let size = self.b.i64(info.size);
            let [to, from] = [Space::Private, space].map(|space| Access::new(space, info.align));
            self.b.push(Op::Copy(to, from), Type::Tuple, &[copy, components[0], size]);
            components[0] = copy;
        }
        self.remember(id, Typed { ty, components })
    }

    fn phi(&mut self, block: Block, phi: Instruction) -> Result<FxHashMap<Id, Id>> {
        let ty = phi.word(0)?;
        let components = self.add_params(block, ty)?;
        self.remember(phi.word(1)?, Typed { ty, components })?;
        Ok(phi.rest(2).chunks_exact(2).map(|pair| (pair[1], pair[0])).collect())
    }

    /// One instruction may stand for thousands, so this is where a function's size is bounded.
    fn remember(&mut self, id: Id, value: Typed) -> Result<()> {
        self.components_defined += value.components.len();
        self.values.insert(id, value);
        self.check_size()
    }

    fn check_size(&self) -> Result<()> {
        if self.components_defined.max(self.b.nodes.len()) > MAX_INSTRUCTIONS { Err(Problem::TooMany) } else { Ok(()) }
    }

    fn add_params(&mut self, block: Block, ty: Id) -> Result<Values> {
        Ok(self.module.component_types(ty)?.into_iter().map(|ty| self.b.add_param(block, ty)).collect())
    }

    /// Ends the block, and gives the labels that it may go to.
    fn terminator(&mut self, instruction: Instruction) -> Result<Vec<Id>> {
        let word = |index| instruction.word(index);
        let (terminator, targets) = match instruction.op()? {
            Spv::Branch => (Terminator::Jump(self.edge(word(0)?)?), vec![word(0)?]),
            Spv::BranchConditional => {
                let edges = [self.edge(word(1)?)?, self.edge(word(2)?)?];
                (Terminator::Branch(self.scalar(word(0)?)?, edges), vec![word(1)?, word(2)?])
            }
            Spv::Switch => return self.switch(instruction),
            Spv::Return => (Terminator::Return(Values::new()), Vec::new()),
            Spv::ReturnValue => (Terminator::Return(self.components(word(0)?)?), Vec::new()),
            Spv::Unreachable => (Terminator::Unreachable, Vec::new()),
            _ => return Err(Problem::Invalid("the block does not end with a terminator")),
        };
        self.end(terminator)?;
        Ok(targets)
    }

    fn end(&mut self, terminator: Terminator) -> Result<()> {
        if !terminator_fits(&self.b, &terminator) {
            return Err(Problem::Types);
        }
        self.b.end(terminator);
        Ok(())
    }

    fn edge(&mut self, label: Id) -> Result<Edge> {
        let (to, phis) = self.labels.get(&label).ok_or(Problem::Expected { id: label, expected: "a label" })?;
        let to = *to;
        let incoming = phis.iter().map(|phi| phi.get(&self.label).copied()).collect::<Option<Vec<_>>>();
        let incoming = incoming.ok_or(Problem::Invalid("a phi in its target has no value for this block"))?;
        Ok(Edge { to, args: self.all_components(&incoming)? })
    }

    /// Builds a switch as a binary search, which keeps the nesting shallow.
    fn switch(&mut self, instruction: Instruction) -> Result<Vec<Id>> {
        let number = self.number(instruction.word(0)?)?;
        let (&[selector], bits) = (&number.limbs[..], number.bits) else {
            return Err(Problem::Unsupported("a switch on more than 64 bits".into()));
        };
        let stride = if bits > 32 { 3 } else { 2 };
        let mut targets = vec![instruction.word(1)?];
        let default = self.edge(targets[0])?;
        let mut cases = Vec::new();
        for at in (2..instruction.operands.len()).step_by(stride) {
            let label = instruction.word(at + stride - 1)?;
            cases.push((instruction.literal(at, bits)? & u64::MAX >> (64 - bits), self.edge(label)?));
            targets.push(label);
        }
        cases.sort_by_key(|(value, _)| *value);

        let mut pending = vec![(self.b.block, &cases[..])];
        while let Some((block, cases)) = pending.pop() {
            self.b.block = block;
            let mut search = |b: &mut Builder, cases| {
                let block = b.add_block();
                pending.push((block, cases));
                Edge::new(block, &[])
            };
            let terminator = match cases {
                [] => Terminator::Jump(default.clone()),
                [(value, edge), rest @ ..] if rest.len() < 3 => {
                    let edges = [edge.clone(), search(&mut self.b, rest)];
                    Terminator::Branch(self.b.alu_imm(Alu::IEq, selector, *value), edges)
                }
                _ => {
                    let (low, high) = cases.split_at(cases.len() / 2);
                    let edges = [low, high].map(|half| search(&mut self.b, half));
                    Terminator::Branch(self.b.alu_imm(Alu::ULt, selector, high[0].0), edges)
                }
            };
            self.end(terminator)?;
        }
        Ok(targets)
    }

    /// Translates an instruction that is neither a phi nor a terminator.
    pub fn instruction(&mut self, instruction: Instruction) -> Result<()> {
        let first_new = self.b.nodes.len();
        let op = instruction.op()?;
        let families = [
            Self::wide,
            Self::arithmetic,
            Self::memory,
            Self::composite,
            Self::call,
            Self::synchronization,
            Self::group,
            Self::reduction,
            Self::subgroup,
            Self::intel,
            Self::bits,
            Self::pipe,
            Self::image,
            Self::enqueue,
        ];
        let mut outcomes = families.iter().map(|family| family(self, op, instruction));
        let outcome = outcomes.find(|outcome| !matches!(outcome, Ok(Outcome::Other))).ok_or(Problem::Opcode)??;
        if !self.b.nodes.keys().skip(first_new).all(|value| is_well_typed(&self.b, value)) {
            return Err(Problem::Types);
        }
        if let Outcome::Result(components) = outcome {
            let ty = instruction.word(0)?;
            if !components.iter().map(|&component| self.b[component].ty).eq(self.module.component_types(ty)?) {
                return Err(Problem::Types);
            }
            self.remember(instruction.word(1)?, Typed { ty, components })?;
        }
        self.mark(instruction, first_new)
    }

    fn call(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        match op {
            Spv::FunctionCall => {
                let index = self.module.function_index(instruction.word(2)?)?;
                let callee = &self.module.functions[index as usize];
                if let Some(components) = self.named(callee, instruction.rest(3))? {
                    return Ok(Outcome::Result(components));
                }
                let args = self.all_components(instruction.rest(3))?;
                if matches!(self.module.origin, ModuleKind::Library) && !callee.has_body {
                    return self.intrinsic(&callee.name, &args, &callee.returns).map(Outcome::Result);
                }
                self.expect_types(&args, &callee.params)?;
                Ok(Outcome::Result(self.b.call(self.module.symbol(index), &args, &callee.returns)))
            }
            Spv::ExtInst => match self.module.definitions.get(&instruction.word(2)?) {
                Some(Definition::Standard) => self.extended(instruction).map(Outcome::Result),
                _ => Err(self.module.unexpected(instruction.word(2)?, "an instruction set")),
            },
            Spv::LoopMerge if let Some(&(header, _)) = self.labels.get(&self.label) => {
                self.b[header].unroll = unroll_hint(instruction.rest(2));
                Ok(Outcome::Done)
            }
            Spv::Nop | Spv::SelectionMerge | Spv::AssumeTrueKHR | Spv::LoopControlINTEL => Ok(Outcome::Done),
            op if is_alias_scope(op) => Ok(Outcome::Done),
            _ => Ok(Outcome::Other),
        }
    }

    /// Calls the builtin library's function `__{name}`.
    pub fn builtin(&mut self, name: &str, args: &[Value]) -> Result<Values> {
        let (symbol, callee) =
            self.module.builtin(name).ok_or_else(|| Problem::Unsupported(format!("the builtin {name}")))?;
        self.expect_types(args, &callee.params)?;
        Ok(self.b.call(symbol, args, &callee.returns))
    }

    /// Calls a function of the builtin library that gives a scalar.
    pub fn scalar_builtin(&mut self, name: &str, args: &[Value]) -> Result<Value> {
        if let [result] = self.builtin(name, args)?[..] { Ok(result) } else { Err(Problem::Types) }
    }

    pub fn expect_types(&self, args: &[Value], types: &[Type]) -> Result<()> {
        if args.iter().map(|&arg| self.b[arg].ty).eq(types.iter().copied()) { Ok(()) } else { Err(Problem::Types) }
    }

    pub fn type_of(&self, id: Id) -> Option<Id> {
        self.values.get(&id).map(|value| value.ty).or_else(|| Some(self.module.constant(id).ok()?.0))
    }

    pub fn value(&mut self, id: Id) -> Result<Typed> {
        if let Some(value) = self.values.get(&id) {
            return Ok(value.clone());
        }
        let (ty, _) =
            self.module.constant(id).map_err(|_| self.module.unexpected(id, "a value that is defined here"))?;
        let mut components = Values::new();
        self.constant_components(id, &mut components)?;
        Ok(Typed { ty, components })
    }

    fn constant_components(&mut self, id: Id, components: &mut Values) -> Result<()> {
        let (ty, constant) = self.module.constant(id)?;
        let types = self.module.component_types(ty)?;
        match constant {
            _ if types.is_empty() => {}
            Constant::Zero => components.extend(types.into_iter().map(|ty| self.b.constant(ty, 0))),
            Constant::Undef => components.extend(types.into_iter().map(|ty| self.b.leaf(Op::Undef, ty))),
            Constant::Composite(parts) => {
                parts.iter().try_for_each(|&part| self.constant_components(part, components))?
            }
            Constant::Components(scalars) => {
                components.extend(scalars.iter().zip(types).map(|(&scalar, ty)| match scalar {
                    Scalar::Bits(bits) => self.b.constant(ty, bits),
                    Scalar::Address(variable, offset) => {
                        let base = self.variable(variable);
                        self.b.offset(base, offset)
                    }
                }))
            }
        }
        Ok(())
    }

    pub fn is_constant_expression(&self) -> bool {
        self.labels.is_empty()
    }

    fn variable(&mut self, index: u32) -> Value {
        let address = self.b.leaf(Op::Variable(self.module.symbol(index)), Type::I64);
        // A constant expression names the variable itself.
        if self.is_constant_expression() || self.module.private_variables.binary_search(&index).is_err() {
            return address;
        }
        *self.private_copies.entry(index).or_insert_with(|| {
            let variable = &self.module.variables[index as usize];
            let mut b = Builder::new(&mut self.b, Function::ENTRY);
            let args = [b.temporary(variable.size, variable.align), address, b.i64(variable.size)];
            let [to, from] = [Space::Private, Space::Global].map(|space| Access::new(space, variable.align));
            b.push(Op::Copy(to, from), Type::Tuple, &args);
            args[0]
        })
    }

    pub fn components(&mut self, id: Id) -> Result<Values> {
        if let Some(pointer) = self.built_in_pointer(id)? {
            return Ok(Values::from_slice(&[pointer.address]));
        }
        Ok(self.value(id)?.components)
    }

    /// The components of several values, one after another.
    pub fn all_components(&mut self, ids: &[Id]) -> Result<Values> {
        let mut components = Values::new();
        for &id in ids {
            components.extend(self.components(id)?);
        }
        Ok(components)
    }

    pub fn scalar(&mut self, id: Id) -> Result<Value> {
        if let [component] = self.components(id)?[..] {
            Ok(component)
        } else {
            Err(Problem::Expected { id, expected: "a scalar" })
        }
    }

    pub fn integer(&mut self, id: Id) -> Result<Value> {
        // This refuses the widths that the IR lacks, of which the narrowest would pass for bytes.
        self.type_of(id).map(|ty| self.module.shape(ty)).transpose()?;
        let value = self.scalar(id)?;
        if self.b[value].ty.is_int() { Ok(value) } else { Err(Problem::Expected { id, expected: "an integer" }) }
    }

    /// An unsigned integer of any width, as one of type `ty`.
    pub fn unsigned(&mut self, id: Id, ty: Type) -> Result<Value> {
        let value = self.integer(id)?;
        Ok(self.b.unsigned(value, ty))
    }

    /// The operands for each of `count` components. A scalar operand serves them all.
    pub fn by_component(&mut self, ids: &[Id], count: usize) -> Result<Vec<Values>> {
        let mut components = vec![Values::new(); count];
        for &id in ids {
            let operand = self.components(id)?;
            if operand.len() != count && operand.len() != 1 {
                return Err(Problem::Types);
            }
            components.iter_mut().zip(operand.iter().cycle()).for_each(|(args, &component)| args.push(component));
        }
        Ok(components)
    }

    /// Computes each of `count` components from that component of the first `N` of `ids`.
    pub fn map<const N: usize>(
        &mut self,
        ids: &[Id],
        count: usize,
        mut component: impl FnMut(&mut Self, [Value; N]) -> Result<Value>,
    ) -> Result<Values> {
        let components = self.by_component(ids.get(..N).ok_or(Problem::MissingOperand)?, count)?;
        components.iter().map(|args| component(self, std::array::from_fn(|index| args[index]))).collect()
    }
}

/// The iterations that a loop's control, with its operands, asks to have unrolled.
fn unroll_hint(words: &[u32]) -> Option<u32> {
    let control = LoopControl::from_bits_retain(*words.first()?);
    if control.contains(LoopControl::DONT_UNROLL) {
        Some(1)
    } else if control.contains(LoopControl::PARTIAL_COUNT) {
        // Each flag from this one up has an operand.
        let earlier = control.bits() & (LoopControl::PARTIAL_COUNT.bits() - LoopControl::DEPENDENCY_LENGTH.bits());
        words.get(1 + earlier.count_ones() as usize).map(|&count| count.max(1))
    } else {
        control.contains(LoopControl::UNROLL).then_some(u32::MAX)
    }
}

/// What one family of instructions made of an instruction.
pub enum Outcome {
    /// It belongs to another family.
    Other,
    /// It is translated and has no result.
    Done,
    Result(Values),
}

impl From<Value> for Outcome {
    fn from(value: Value) -> Self {
        Self::Result(Values::from_slice(&[value]))
    }
}
