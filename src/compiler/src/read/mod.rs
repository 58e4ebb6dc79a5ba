//! Reads OpenCL SPIR-V into the IR.
//!
//! [`Declarations`] holds what stands outside functions; function bodies are translated one at a time, on demand.
//! Nothing here trusts its input, and whatever it gives out passes the verifier.

mod arithmetic;
mod bits;
mod builtins;
mod composites;
mod constants;
mod decode;
mod decorations;
mod enqueue;
mod entry;
mod extended;
mod function;
mod groups;
mod images;
mod intel;
mod intrinsics;
mod limbs;
mod lines;
mod mangled;
mod marks;
mod memory;
mod named;
mod pipes;
mod printf;
mod reductions;
mod refusals;
mod renumbered;
mod sites;
mod subgroups;
mod synchronization;
mod types;
mod wide;
mod work_item;

use std::borrow::Cow;

use rspirv::spirv::{AddressingModel, ExecutionModel, MemoryModel, Op, SourceLanguage, StorageClass};
use rustc_hash::FxHashMap;

pub use builtins::{Rounding, conversion};
use constants::{Constant, Scalar};
use decode::{Id, Instruction, Result};
use decorations::Decorations;
pub use enqueue::BlockFunction;
pub use lines::{Location, locate};
use types::{Kind, TypeInfo};

use crate::abi::check::Site;
use crate::environment::knows_extension;
use crate::ir::{Initializer, Linkage, Space, Symbol, Type, Variable};
use crate::limits::MAX_VARIABLE_BYTES;
use crate::{Error, Problem, Warning};

const CONTINUATIONS: [Op; 3] =
    [Op::ConstantCompositeContinuedINTEL, Op::SpecConstantCompositeContinuedINTEL, Op::TypeStructContinuedINTEL];

/// Whose module this is. The builtin library may use intrinsics, and its symbols are of their own kind.
#[derive(Clone, Copy)]
pub enum ModuleKind {
    /// A program, with the library that it calls.
    Program(&'static Declarations),
    Library,
}

/// A module, but for the bodies of its functions.
pub struct Declarations {
    origin: ModuleKind,
    words: Vec<u32>,
    /// The site of the first word, if the program is to be checked.
    first_site: Option<Site>,
    definitions: FxHashMap<Id, Definition>,
    names: FxHashMap<Id, String>,
    decorations: FxHashMap<Id, Decorations>,
    undecorated: Decorations,
    /// The texts of all `OpString`s.
    strings: Vec<String>,
    /// The function and name of each kernel.
    entry_points: Vec<(Id, String)>,
    /// The variables of storage class `Function`, in which LLVM leaves some initialisers. Each is kept as a constant,
    /// and a function that names it gets a private copy.
    private_variables: Vec<u32>,
    has_wide_integers: bool,
    unknown_extensions: Vec<String>,
    /// Whether it is OpenCL C, and whether it uses Intel's sub-group instructions.
    is_opencl_c: bool,
    has_intel_subgroups: bool,
    /// Empty but for the library.
    exports: FxHashMap<String, u32>,
    pub warnings: Vec<Warning>,
    pub functions: Vec<Prototype>,
    pub variables: Vec<Variable>,
}

enum Definition {
    Type(TypeInfo),
    /// Its type and value. A variable is the constant that is its address.
    Constant(Id, Constant),
    /// The type that the variable holds, and what it stands for.
    BuiltIn(Id, work_item::Meaning),
    Function(u32),
    /// The `OpenCL.std` instruction set.
    Standard,
    /// An instruction set that has no effect on meaning.
    NonSemantic,
    /// Anything that the compiler lacks the means for.
    Refused(Problem),
}

#[derive(Clone, Debug)]
pub struct Prototype {
    pub name: String,
    pub linkage: Linkage,
    pub params: Vec<Type>,
    pub returns: Vec<Type>,
    pub has_body: bool,
    /// Where its `OpFunction` starts.
    at: usize,
}

/// What `clCreateProgramWithIL` needs to know of a module.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Summary {
    /// The id and the size in bytes of each specialization constant. A `bool` has size 1.
    pub spec_constants: Vec<(u32, usize)>,
}

/// Checks that `il` is a well-formed stream of SPIR-V instructions, and lists its specialization constants.
pub fn inspect(il: &[u8]) -> Result<Summary, Error> {
    summarise(&decode::words(il)?)
}

fn summarise(words: &[u32]) -> Result<Summary, Error> {
    let mut spec_ids = FxHashMap::default();
    let mut sizes = FxHashMap::default();
    let mut summary = Summary::default();
    let mut has_memory_model = false;
    for instruction in decode::instructions(words, decode::HEADER_WORDS) {
        match (instruction.op(), instruction.operands) {
            (Ok(Op::MemoryModel), _) => has_memory_model = true,
            (Ok(Op::Decorate), &[id, decoration, spec_id])
                if decoration == rspirv::spirv::Decoration::SpecId as u32 =>
            {
                spec_ids.insert(id, spec_id);
            }
            (Ok(Op::TypeInt | Op::TypeFloat), &[id, bits, ..]) => _ = sizes.insert(id, bits as usize / 8),
            (Ok(Op::SpecConstant | Op::SpecConstantTrue | Op::SpecConstantFalse), [ty, id, ..]) => {
                let size = sizes.get(ty).copied().unwrap_or(1);
                summary.spec_constants.extend(spec_ids.get(id).map(|&spec_id| (spec_id, size)));
            }
            (Ok(Op::Function), _) => break,
            _ => {}
        }
    }
    if has_memory_model { Ok(summary) } else { Err(Error::Container("it has no OpMemoryModel")) }
}

impl Declarations {
    pub fn read(
        il: &[u8],
        origin: ModuleKind,
        specializations: &[(u32, u64)],
        first_site: Option<Site>,
    ) -> Result<Self, Error> {
        let words = decode::words(il)?;
        summarise(&words)?;
        let mut module = Self {
            origin,
            words: Vec::new(),
            first_site,
            definitions: FxHashMap::default(),
            names: FxHashMap::default(),
            decorations: FxHashMap::default(),
            undecorated: Decorations::default(),
            strings: Vec::new(),
            entry_points: Vec::new(),
            private_variables: Vec::new(),
            has_wide_integers: false,
            unknown_extensions: Vec::new(),
            is_opencl_c: false,
            has_intel_subgroups: false,
            exports: FxHashMap::default(),
            warnings: Vec::new(),
            functions: Vec::new(),
            variables: Vec::new(),
        };
        let mut instructions = decode::instructions(&words, decode::HEADER_WORDS).peekable();
        // llvm-spirv puts constant integers first, even those made of a variable's address. Each waits for its operand.
        let mut waiting = FxHashMap::<Id, Vec<Instruction>>::default();
        let mut ready = Vec::new();
        while let Some(instruction) = ready.pop().or_else(|| instructions.next()) {
            let result = if instruction.is(Op::Function) {
                module.declare_function(instruction, &mut instructions)
            } else {
                // A table of more than 65,535 words goes on in further instructions.
                let mut operands = Cow::from(instruction.operands);
                while let Some(more) = instructions.next_if(|next| CONTINUATIONS.iter().any(|&op| next.is(op))) {
                    operands.to_mut().extend(more.operands);
                }
                module.declare(Instruction { operands: &operands, ..instruction }, specializations)
            };
            match result {
                Err(Problem::Expected { id, .. })
                    if instruction.is(Op::SpecConstantOp) && !module.definitions.contains_key(&id) =>
                {
                    waiting.entry(id).or_default().push(instruction);
                }
                result => (result.or_else(|problem| module.postpone(instruction, problem)))
                    .map_err(|problem| module.error(instruction, None, problem))?,
            }
            // Its result is its first operand or its second.
            let defined = instruction.operands.iter().take(2).filter(|id| module.definitions.contains_key(id));
            ready.extend(defined.filter_map(|id| waiting.remove(id)).flatten());
        }
        if let Some((&id, users)) = waiting.iter().min_by_key(|(_, users)| users[0].at) {
            return Err(users[0].error(None, Problem::Expected { id, expected: "a constant" }));
        }
        drop(instructions);
        renumbered::restore_decorations(&words, &mut module.decorations)?;
        module.follow_forward_references();
        if let ModuleKind::Library = origin {
            module.exports = builtins::exports(&module.functions);
        }
        Ok(Self { words, ..module })
    }

    /// Leads the pointers to each stand-in, by which an initialiser names a later variable, to that variable.
    fn follow_forward_references(&mut self) {
        let named: FxHashMap<_, _> = self.variables.iter().map(|variable| variable.name.as_str()).zip(0..).collect();
        let real = |(variable, index): (&Variable, u32)| {
            marks::forwarded(&variable.linkage).and_then(|name| named.get(name).copied()).unwrap_or(index)
        };
        let real: Vec<_> = self.variables.iter().zip(0..).map(real).collect();
        for (_, target) in self.variables.iter_mut().flat_map(|variable| &mut variable.initializer.pointers) {
            *target = real[*target as usize];
        }
    }

    fn declare(&mut self, instruction: Instruction, specializations: &[(u32, u64)]) -> Result<()> {
        let word = |index| instruction.word(index);
        match instruction.op()? {
            // Capabilities and extensions only permit instructions, and each of those is checked where it stands.
            Op::Capability => {}
            Op::Extension => {
                let name = instruction.string(0)?.0;
                self.has_intel_subgroups |= name == "SPV_INTEL_subgroups";
                self.unknown_extensions.extend((!knows_extension(&name)).then_some(name));
            }
            Op::Source => self.is_opencl_c = word(0)? == SourceLanguage::OpenCL_C as u32,
            op if is_alias_scope(op) => {}
            Op::Nop | Op::SourceContinued | Op::SourceExtension | Op::ModuleProcessed => {}
            Op::Line | Op::NoLine | Op::MemberName | Op::DecorationGroup => {}
            Op::MemberDecorate | Op::GroupMemberDecorate | Op::DecorateString | Op::MemberDecorateString => {}
            Op::DecorateId => {}
            Op::MemoryModel if word(0)? != AddressingModel::Physical64 as u32 => {
                return Err(decode::unsupported("addressing model", AddressingModel::from_u32(word(0)?), word(0)?));
            }
            Op::MemoryModel if word(1)? != MemoryModel::OpenCL as u32 => {
                return Err(decode::unsupported("memory model", MemoryModel::from_u32(word(1)?), word(1)?));
            }
            Op::MemoryModel => {}
            Op::ExtInstImport => {
                let set = match instruction.string(1)?.0.as_str() {
                    "OpenCL.std" => Definition::Standard,
                    "DebugInfo" | "OpenCL.DebugInfo.100" | "SPIRV.debug" => Definition::NonSemantic,
                    name if name.starts_with("NonSemantic.") => Definition::NonSemantic,
                    name => return Err(Problem::Unsupported(format!("the instruction set {name}"))),
                };
                self.define(word(0)?, set)?;
            }
            _ if self.is_remark(instruction) => {}
            Op::String => self.strings.push(instruction.string(1)?.0),
            Op::Name => _ = self.names.insert(word(0)?, marks::plain(&instruction.string(1)?.0).into()),
            Op::Decorate => self.decorations.entry(word(0)?).or_default().add(instruction)?,
            Op::GroupDecorate => {
                for &target in instruction.rest(1) {
                    let group = self.decorations(word(0)?).clone();
                    self.decorations.entry(target).or_default().merge(group);
                }
            }
            Op::EntryPoint if word(0)? != ExecutionModel::Kernel as u32 => {
                return Err(decode::unsupported("execution model", ExecutionModel::from_u32(word(0)?), word(0)?));
            }
            Op::EntryPoint => self.entry_points.push((word(1)?, instruction.string(2)?.0)),
            // Their operands may be constants that are declared later, so `kernels` reads them.
            Op::ExecutionMode | Op::ExecutionModeId => {}
            Op::Variable => self.declare_variable(instruction)?,
            Op::ConstantSampler if !matches!(self.ty(word(0)?)?.kind, Kind::Sampler) => return Err(Problem::Types),
            Op::ConstantSampler => {
                let (sampler, fault) = images::literal(instruction)?;
                self.warnings.extend(fault.map(Warning::Sampler));
                let constant = Constant::Components(vec![Scalar::Bits(sampler.code().into())]);
                self.define(word(1)?, Definition::Constant(word(0)?, constant))?;
            }
            op => {
                if let Some(info) = self.read_type(op, instruction)? {
                    self.has_wide_integers |= info.is_wide();
                    self.define(word(0)?, Definition::Type(info))?;
                } else {
                    let constant = self.read_constant(op, instruction, specializations)?.ok_or(Problem::Opcode)?;
                    self.ty(word(0)?)?;
                    self.define(word(1)?, Definition::Constant(word(0)?, constant))?;
                }
            }
        }
        Ok(())
    }

    /// Whether an instruction is debug information, or of another set that has no effect on meaning.
    fn is_remark(&self, instruction: Instruction) -> bool {
        let set = || self.definitions.get(instruction.operands.get(2)?);
        (instruction.is(Op::ExtInst) || instruction.is(Op::ExtInstWithForwardRefsKHR))
            && matches!(set(), Some(Definition::NonSemantic))
    }

    fn define(&mut self, id: Id, definition: Definition) -> Result<()> {
        let is_pointer = |d: &Definition| matches!(d, Definition::Type(TypeInfo { kind: Kind::Pointer(..), .. }));
        let completes_forward_pointer = is_pointer(&definition);
        match self.definitions.insert(id, definition) {
            Some(old) if !(completes_forward_pointer && is_pointer(&old)) => {
                Err(Problem::Invalid("its id is already defined"))
            }
            _ => Ok(()),
        }
    }

    fn declare_variable(&mut self, instruction: Instruction) -> Result<()> {
        let (ty, id) = (instruction.word(0)?, instruction.word(1)?);
        let class = types::storage_class(instruction.word(2)?)?;
        let (space, pointee) = self.pointer(ty)?;
        let decorations = self.decorations(id);
        if let Some(built_in) = decorations.built_in {
            return self.define(id, Definition::BuiltIn(pointee, work_item::meaning(built_in)?));
        }
        if matches!(class, StorageClass::Input | StorageClass::Generic) {
            return Err(decode::unsupported("a program-scope variable of storage class", Some(class), 0));
        }
        let info = self.ty(pointee)?;
        if info.size > MAX_VARIABLE_BYTES {
            return Err(Problem::Unsupported(format!("a variable of more than {MAX_VARIABLE_BYTES} bytes")));
        }
        let initializer = match instruction.rest(3) {
            &[value, ..] if self.ty(self.constant(value)?.0)?.size != info.size => return Err(Problem::Types),
            &[value, ..] => self.initializer(value)?,
            [] => Initializer::default(),
        };
        let variable = Variable {
            name: self.name(id),
            site: self.site(instruction),
            linkage: decorations.linkage.clone(),
            space: if space == Space::Local { space } else { Space::Global },
            read_only: matches!(class, StorageClass::UniformConstant | StorageClass::Function),
            size: info.size,
            align: info.align.max(decorations.alignment.unwrap_or(1).into()),
            initializer,
        };
        let address = Scalar::Address(self.variables.len() as u32, 0);
        self.private_variables.extend((space == Space::Private).then_some(self.variables.len() as u32));
        self.variables.push(variable);
        self.define(id, Definition::Constant(ty, Constant::Components(vec![address])))
    }

    fn declare_function<'a>(
        &mut self,
        head: Instruction,
        mut rest: impl Iterator<Item = Instruction<'a>>,
    ) -> Result<()> {
        let mut has_body = false;
        rest.find(|instruction| {
            has_body |= instruction.is(Op::Label);
            instruction.is(Op::FunctionEnd)
        })
        .ok_or(Problem::Invalid("the function has no OpFunctionEnd"))?;
        let (id, (result, params)) = (head.word(1)?, self.function_type(head)?);
        self.functions.push(Prototype {
            name: self.name(id),
            linkage: self.decorations(id).linkage.clone(),
            params: params.iter().map(|&ty| self.component_types(ty)).collect::<Result<Vec<_>>>()?.concat(),
            returns: self.component_types(result)?,
            has_body,
            at: head.at,
        });
        self.define(id, Definition::Function(self.functions.len() as u32 - 1))
    }

    /// The result and parameter types of an `OpFunction`.
    fn function_type(&self, head: Instruction) -> Result<(Id, &[Id])> {
        let id = head.word(3)?;
        match &self.ty(id)?.kind {
            Kind::Function(result, params) => Ok((*result, params)),
            _ => Err(Problem::Expected { id, expected: "a function type" }),
        }
    }

    fn parameter_types(&self, function: u32) -> Result<&[Id]> {
        let head = decode::instructions(&self.words, self.functions[function as usize].at).next();
        Ok(self.function_type(head.ok_or(Problem::MissingOperand)?)?.1)
    }

    fn function_index(&self, id: Id) -> Result<u32> {
        match self.definitions.get(&id) {
            Some(Definition::Function(index)) => Ok(*index),
            _ => Err(self.unexpected(id, "a function")),
        }
    }

    /// A function's instructions, from its `OpFunction` up to its `OpFunctionEnd`.
    fn instructions_of(&self, index: u32) -> Vec<Instruction<'_>> {
        decode::instructions(&self.words, self.functions[index as usize].at)
            .take_while(|i| !i.is(Op::FunctionEnd))
            .collect()
    }

    fn ty(&self, id: Id) -> Result<&TypeInfo> {
        match self.definitions.get(&id) {
            Some(Definition::Type(info)) => Ok(info),
            _ => Err(self.unexpected(id, "a type")),
        }
    }

    fn decorations(&self, id: Id) -> &Decorations {
        self.decorations.get(&id).unwrap_or(&self.undecorated)
    }

    /// What to call a function or variable in a message.
    fn name(&self, id: Id) -> String {
        let entry_point =
            || self.entry_points.iter().find(|(function, _)| *function == id).map(|(_, name)| name.as_str());
        let name = self.decorations(id).linkage.name().or(self.names.get(&id).map(String::as_str)).or_else(entry_point);
        name.map_or_else(|| format!("%{id}"), str::to_owned)
    }

    fn symbol(&self, index: u32) -> Symbol {
        match self.origin {
            ModuleKind::Program(_) => Symbol::Program(index),
            ModuleKind::Library => Symbol::Library(index),
        }
    }
}

/// Whether it declares LLVM's scopes of accesses that do not alias.
///
/// Those cannot be trusted. A scope holds for one run of the code that was inlined, and llvm-spirv drops the mark that
/// says where such a run starts, so in a loop it would seem to hold from one iteration to the next.
fn is_alias_scope(op: Op) -> bool {
    matches!(op, Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL)
}
