//! Writes a lowered kernel as Vulkan SPIR-V.
//!
//! Block parameters, and values that are used outside the construct that defines them, go through function variables.
//! Every driver makes SSA of those first thing, and it spares the structurer any repair of SSA form.

mod arithmetic;
mod lifetimes;
mod memory;
mod modes;
mod textures;
mod writer;

use cranelift_entity::{PrimaryMap, SecondaryMap};
use rspirv::spirv::{BuiltIn, Capability, Decoration, LoopControl, Op as Spv, StorageClass, Word};
use rustc_hash::FxHashMap;

use crate::analysis::structure::{Condition, END, Statement, Structured, structure};
use writer::Writer;

use crate::Error;
use crate::abi::{Input, InputBlock, KernelAbi};
use crate::ir::{Array, Block, Edge, Function, Op, Space, System, Type, Value};
use crate::target::{Options, Target};

struct Emitter<'f> {
    f: &'f Function,
    target: &'f Target,
    structured: &'f Structured<'f>,
    w: Writer,
    ids: SecondaryMap<Value, Word>,
    /// For each value that a later construct uses: the variable that carries it there.
    variables_of_values: SecondaryMap<Value, Option<Word>>,
    /// For each parameter: the variable that its arguments are put in.
    inboxes: SecondaryMap<Value, Word>,
    dead: SecondaryMap<Block, lifetimes::Dead>,
    homes: SecondaryMap<Value, Option<Block>>,
    /// For each block: the numbers of the first and last blocks in the rest of its statement list.
    scopes: SecondaryMap<Block, (u32, u32)>,
    arrays: PrimaryMap<Array, Word>,
    abi: &'f KernelAbi,
    /// The variable of each binding.
    bindings: FxHashMap<u32, Word>,
    selector: Word,
    /// Whether the kernel orders memory between work-items, so that its accesses cannot be private.
    synchronizes: bool,
    /// Whether it orders global memory among that.
    synchronizes_buffers: bool,
    /// Whether a loop may be left by [`Op::Break`], which gives the variables no values.
    has_breaks: bool,
}

pub fn emit(f: &Function, target: &Target, options: &Options, abi: &KernelAbi) -> Result<Vec<Word>, Error> {
    let structured = structure(f).ok_or_else(|| Error::too_deep(&f.name))?;
    let mut w = Writer::new(&target.has);
    let arrays = f.arrays.values().map(|array| {
        let ty = w.array(array.element, array.length);
        w.variable(storage_class(array.space), ty)
    });
    let arrays = arrays.collect();
    let uint = w.scalar(Type::I32);
    let orderings = || {
        f.nodes.values().filter_map(|node| match node.op {
            Op::Barrier(_, ordering) | Op::Fence(ordering) | Op::Atomic(.., ordering) if !ordering.is_relaxed() => {
                Some(ordering)
            }
            _ => None,
        })
    };
    let mut emitter = Emitter {
        f,
        target,
        structured: &structured,
        selector: w.variable(StorageClass::Function, uint),
        w,
        ids: SecondaryMap::new(),
        variables_of_values: SecondaryMap::new(),
        inboxes: SecondaryMap::new(),
        dead: SecondaryMap::new(),
        homes: structured.cfg.homes(f),
        scopes: SecondaryMap::new(),
        arrays,
        abi,
        bindings: FxHashMap::default(),
        synchronizes: orderings().next().is_some(),
        synchronizes_buffers: orderings().any(|ordering| ordering.global),
        has_breaks: f.instructions().any(|value| f[value].op == Op::Break),
    };
    emitter.number_scopes(&structured.body, &mut 0);
    emitter.declare_variables();
    emitter.find_dead_variables();
    emitter.leaves(&abi.push)?;
    emitter.statements(&structured.body, Function::ENTRY, 0)?;
    emitter.w.effect(Spv::Return, &[]);
    let modes = emitter.execution_modes(options);
    Ok(emitter.w.finish(&modes))
}

fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Private => StorageClass::Function,
        Space::Local => StorageClass::Workgroup,
        Space::Global | Space::Generic => StorageClass::PhysicalStorageBuffer,
    }
}

impl Emitter<'_> {
    fn number_scopes(&mut self, statements: &[Statement], count: &mut u32) {
        for statement in statements {
            match statement {
                Statement::Code(block) => {
                    *count += 1;
                    self.scopes[*block].0 = *count;
                }
                Statement::If(_, arms) => arms.iter().for_each(|arm| self.number_scopes(arm, count)),
                Statement::Loop(body) => self.number_scopes(body, count),
                Statement::Leave(_) | Statement::Break => {}
            }
        }
        for statement in statements {
            if let Statement::Code(block) = statement {
                self.scopes[*block].1 = *count;
            }
        }
    }

    fn is_in_scope(&self, value: Value, user: Block) -> bool {
        self.homes[value].is_none_or(|home| (self.scopes[home].0..=self.scopes[home].1).contains(&self.scopes[user].0))
    }

    fn function_variable(&mut self, value: Value) -> Word {
        let ty = self.w.scalar(self.f[value].ty);
        let variable = self.w.variable(StorageClass::Function, ty);
        if self.has_breaks {
            // A driver may drop a phi if one of its operands is undefined.
            let zero = self.w.constant(self.f[value].ty, 0);
            self.w.effect(Spv::Store, &[variable, zero]);
        }
        variable
    }

    fn declare_variables(&mut self) {
        let f = self.f;
        for (block, data) in &f.blocks {
            data.params.iter().for_each(|&param| self.inboxes[param] = self.function_variable(param));
            for value in data.body.iter().flat_map(|&value| f[value].args.iter().copied()).chain(data.terminator.uses())
            {
                if self.variables_of_values[value].is_none() && !self.is_in_scope(value, block) {
                    self.variables_of_values[value] = Some(self.function_variable(value));
                }
            }
        }
    }

    fn leaves(&mut self, push: &InputBlock) -> Result<(), Error> {
        let uint = self.w.scalar(Type::I32);
        let constants = (push.size > 0).then(|| {
            let block = self.w.global(Spv::TypeStruct, None, &vec![uint; push.size as usize / 4]);
            self.w.decorate(block, Decoration::Block, &[]);
            (0..push.size / 4)
                .for_each(|member| self.w.decorate_member(block, member, Decoration::Offset, &[4 * member]));
            self.w.variable(StorageClass::PushConstant, block)
        });
        let pushed = |w: &mut Writer, input: Input, word: u16| {
            let (_, offset) = push.fields.iter().find(|field| field.0 == input)?;
            let ty = w.pointer(StorageClass::PushConstant, uint);
            let member = w.u32(offset / 4 + u32::from(word));
            let pointer = w.typed(Spv::AccessChain, ty, &[constants?, member]);
            Some(w.op(Spv::Load, Type::I32, &[pointer]))
        };
        let mut built_ins = FxHashMap::default();
        for leaf in self.f.used_leaves() {
            self.ids[leaf] = match self.f[leaf].op {
                Op::Const(bits) => self.w.constant(self.f[leaf].ty, bits),
                // A driver may let `OpUndef` spoil the defined bits that it is combined with.
                Op::Undef => self.w.constant(self.f[leaf].ty, 0),
                Op::Input(input, word) if let Some(id) = pushed(&mut self.w, input, word) => id,
                Op::System(system, dimension) => {
                    let (whole, components) = *built_ins.entry(system).or_insert_with(|| self.built_in(system));
                    if components == 1 {
                        whole
                    } else {
                        self.w.op(Spv::CompositeExtract, Type::I32, &[whole, dimension.into()])
                    }
                }
                _ => return Err(self.not_lowered(leaf)),
            };
        }
        Ok(())
    }

    /// The value of a built-in variable, and its number of components.
    fn built_in(&mut self, system: System) -> (Word, u32) {
        let (built_in, components) = match system {
            System::LocalIndex if self.abi.shape.is_some() => (BuiltIn::LocalInvocationIndex, 1),
            System::LocalIndex | System::LocalId => (BuiltIn::LocalInvocationId, 3),
            System::GroupId => (BuiltIn::WorkgroupId, 3),
            System::SubgroupId => (BuiltIn::SubgroupId, 1),
            System::Lane => (BuiltIn::SubgroupLocalInvocationId, 1),
        };
        if matches!(system, System::SubgroupId | System::Lane) {
            self.w.require(Capability::GroupNonUniform);
        }
        let ty = self.w.vector(Type::I32, components);
        let variable = self.w.variable(StorageClass::Input, ty);
        self.w.decorate(variable, Decoration::BuiltIn, &[built_in as Word]);
        (self.w.typed(Spv::Load, ty, &[variable]), components)
    }

    fn not_lowered(&self, value: Value) -> Error {
        Error::internal("emit", format_args!("{} is not lowered", self.f[value].op), self.f)
    }

    fn define(&mut self, value: Value, id: Word) {
        self.ids[value] = id;
        if let Some(variable) = self.variables_of_values[value] {
            self.w.effect(Spv::Store, &[variable, id]);
        }
    }

    fn operand(&mut self, value: Value, user: Block) -> Word {
        match self.variables_of_values[value] {
            Some(variable) if !self.is_in_scope(value, user) => self.w.op(Spv::Load, self.f[value].ty, &[variable]),
            _ => self.ids[value],
        }
    }

    /// Emits statements that follow the code of `block`, in a loop that breaks to `exit`. Returns whether they fall
    /// through.
    fn statements(&mut self, statements: &[Statement], mut block: Block, exit: Word) -> Result<bool, Error> {
        for statement in statements {
            match statement {
                Statement::Code(next) => {
                    block = *next;
                    self.code(block, exit)?;
                }
                Statement::Leave(edge) => self.leave(*edge, block),
                Statement::If(condition, arms) => {
                    let condition = self.condition(condition, block);
                    let [then, otherwise, merge] = [(); 3].map(|()| self.w.id());
                    self.w.effect(Spv::SelectionMerge, &[merge, 0]);
                    self.w.effect(Spv::BranchConditional, &[condition, then, otherwise]);
                    for (label, arm) in [then, otherwise].into_iter().zip(arms) {
                        self.w.label(label);
                        if self.statements(arm, block, exit)? {
                            self.w.effect(Spv::Branch, &[merge]);
                        }
                    }
                    self.w.label(merge);
                }
                Statement::Loop(body) => {
                    let [header, first, again, merge] = [(); 4].map(|()| self.w.id());
                    self.jump_to(header);
                    self.w.effect(Spv::LoopMerge, &[merge, again, self.loop_control(body).bits()]);
                    self.jump_to(first);
                    if self.statements(body, block, merge)? {
                        self.w.effect(Spv::Branch, &[again]);
                    }
                    self.w.label(again);
                    self.w.effect(Spv::Branch, &[header]);
                    self.w.label(merge);
                }
                Statement::Break => {
                    self.w.effect(Spv::Branch, &[exit]);
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Passes on the hint of a loop that is still there.
    fn loop_control(&self, body: &[Statement]) -> LoopControl {
        let Some(&Statement::Code(header)) = body.first() else { return LoopControl::NONE };
        match self.f[header].unroll {
            Some(1) => LoopControl::DONT_UNROLL,
            Some(u32::MAX) => LoopControl::UNROLL,
            _ => LoopControl::NONE,
        }
    }

    fn break_if(&mut self, condition: Word, exit: Word) -> Word {
        let [leave, stay] = [(); 2].map(|()| self.w.id());
        self.w.effect(Spv::SelectionMerge, &[stay, 0]);
        self.w.effect(Spv::BranchConditional, &[condition, leave, stay]);
        self.w.label(leave);
        self.w.effect(Spv::Branch, &[exit]);
        self.w.label(stay);
        memory::NO_RESULT
    }

    fn jump_to(&mut self, label: Word) {
        self.w.effect(Spv::Branch, &[label]);
        self.w.label(label);
    }

    fn condition(&mut self, condition: &Condition, block: Block) -> Word {
        match condition {
            Condition::Value(value) => self.operand(*value, block),
            Condition::Selected(targets) => {
                let selected = self.w.op(Spv::Load, Type::I32, &[self.selector]);
                let none = self.w.constant(Type::Bool, 0);
                targets.iter().fold(none, |others, &target| {
                    let target = self.w.u32(target);
                    let this = self.w.op(Spv::IEqual, Type::Bool, &[selected, target]);
                    self.w.op(Spv::LogicalOr, Type::Bool, &[others, this])
                })
            }
        }
    }

    fn leave(&mut self, edge: Option<&Edge>, block: Block) {
        let f = self.f;
        for (&param, &arg) in edge.into_iter().flat_map(|edge| f[edge.to].params.iter().zip(&edge.args)) {
            if f[arg].op != Op::Undef {
                let arg = self.operand(arg, block);
                self.w.effect(Spv::Store, &[self.inboxes[param], arg]);
            }
        }
        let target = edge.map_or(END, |edge| self.structured.cfg.rank(edge.to));
        if self.structured.selected.contains(&target) {
            let target = self.w.u32(target);
            self.w.effect(Spv::Store, &[self.selector, target]);
        }
    }

    fn code(&mut self, block: Block, exit: Word) -> Result<(), Error> {
        let f = self.f;
        self.end_lifetimes(block);
        for &param in &f[block].params {
            let id = self.w.op(Spv::Load, f[param].ty, &[self.inboxes[param]]);
            self.define(param, id);
        }
        for &value in &f[block].body {
            let node = &f[value];
            let args: smallvec::SmallVec<[Word; 5]> = node.args.iter().map(|&arg| self.operand(arg, block)).collect();
            let id = match node.op {
                Op::Alu(alu) => self.alu(alu, f[node.args[0]].ty, node.ty, &args),
                Op::Subgroup(collective) => self.collective(collective, node.ty, &args),
                Op::Break => self.break_if(args[0], exit),
                Op::Clock(scope) => self.clock(scope),
                Op::Extract(component) if node.ty == Type::I64 && self.w.has_pairs => {
                    self.w.op(Spv::VectorShuffle, node.ty, &[args[0], args[0], 2 * component, 2 * component + 1])
                }
                Op::Extract(component) => self.w.op(Spv::CompositeExtract, node.ty, &[args[0], component]),
                Op::Texture(op) => self.texture(op, value, &args).ok_or_else(|| self.not_lowered(value))?,
                _ => self.memory(value, &args).ok_or_else(|| self.not_lowered(value))?,
            };
            self.define(value, id);
        }
        Ok(())
    }
}
