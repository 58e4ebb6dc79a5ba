//! Kernels: their signatures, and the function that fetches their arguments and calls them.

use rspirv::spirv::{ExecutionMode, Op as Spv, StorageClass};
use rustc_hash::FxHashMap;

use super::decode::{self, Id, Instruction, Result};
use super::types::{Kind, space};
use super::{Declarations, marks};
use crate::abi::Input;
use crate::ir::{Access, Alu, Builder, Function, Op, Space, Terminator, Type, Value, Values};
use crate::signature::{Parameter, ParameterKind, Qualifiers, Signature};
use crate::{Error, Problem};

/// The largest by-value argument, in bytes.
pub const MAX_VALUE_BYTES: u64 = 1 << 16;

/// A kernel's signature and a function without parameters that runs it, unless it cannot be read.
type Launcher = Result<(Signature, Function), Error>;

impl Declarations {
    /// Each kernel, with its name.
    pub fn kernels(&self) -> Vec<(String, Launcher)> {
        let preamble = decode::instructions(&self.words, decode::HEADER_WORDS).take_while(|i| !i.is(Spv::Function));
        let (entry_points, modes): (Vec<_>, Vec<_>) = preamble
            .filter(|i| i.is(Spv::EntryPoint) || i.is(Spv::ExecutionMode) || i.is(Spv::ExecutionModeId))
            .partition(|i| i.is(Spv::EntryPoint));
        let by_name: FxHashMap<_, _> = self
            .decorations
            .values()
            .filter_map(|decorations| Some((decorations.linkage.name()?, decorations)))
            .collect();
        let kernel = |(entry_point, (id, name)): (&Instruction, &(Id, String))| {
            let mut signature = Signature { name: name.clone(), ..Signature::default() };
            signature.assumes_intel_subgroups = self.is_opencl_c && self.has_intel_subgroups;
            for &mode in modes.iter().filter(|mode| mode.word(0) == Ok(*id)) {
                self.execution_mode(mode, &mut signature).map_err(|problem| self.error(mode, Some(name), problem))?;
            }
            if let Some(hint) = &mut signature.vector_type_hint {
                // Binaries from earlier releases spell the type out, on the function that the entry point wraps.
                let wrapped = by_name.get(name.as_str()).copied();
                if let Some(spelled) = &wrapped.unwrap_or(self.decorations(*id)).type_hint {
                    hint.clone_from(spelled);
                } else if by_name.contains_key(format!("{}{name}", marks::UNSIGNED_HINT).as_str()) {
                    hint.insert(0, 'u');
                }
            }
            let launcher =
                self.launcher(*id, &mut signature).map_err(|problem| self.error(*entry_point, Some(name), problem))?;
            Ok((signature, launcher))
        };
        let kernels = entry_points.iter().zip(&self.entry_points).filter(|(_, (id, _))| !self.wraps_a_block(*id));
        kernels.map(|both @ (_, (_, name))| (name.clone(), kernel(both))).collect()
    }

    /// Clang makes an entry point of each block that is enqueued. No other takes a generic pointer.
    fn wraps_a_block(&self, entry_point: Id) -> bool {
        let first = self.function_index(entry_point).ok().and_then(|index| self.parameter_types(index).ok()?.first());
        first.is_some_and(|&ty| matches!(self.pointer(ty), Ok((Space::Generic, _))))
    }

    fn execution_mode(&self, mode: Instruction, signature: &mut Signature) -> Result<()> {
        let size = |index| {
            let operand = mode.word(index)?;
            Ok(if mode.is(Spv::ExecutionModeId) { self.integer(operand)? as u32 } else { operand })
        };
        let sizes = || Ok(Some([size(2)?, size(3)?, size(4)?]));
        match ExecutionMode::from_u32(mode.word(1)?) {
            Some(ExecutionMode::LocalSize | ExecutionMode::LocalSizeId) => signature.required_group_size = sizes()?,
            Some(ExecutionMode::LocalSizeHint | ExecutionMode::LocalSizeHintId) => signature.group_size_hint = sizes()?,
            Some(ExecutionMode::SubgroupSize) => signature.required_subgroup_size = Some(size(2)?),
            Some(ExecutionMode::SubgroupsPerWorkgroup | ExecutionMode::SubgroupsPerWorkgroupId) => {
                signature.required_subgroup_count = Some(size(2)?);
            }
            Some(ExecutionMode::VecTypeHint) => {
                let hint = mode.word(2)?;
                let names = ["char", "short", "int", "long", "half", "float", "double"];
                let components = if hint >> 16 > 1 { (hint >> 16).to_string() } else { String::new() };
                signature.vector_type_hint =
                    names.get(hint as usize & 0xffff).map(|name| format!("{name}{components}"));
            }
            // Nothing is contracted unless the module or the build options ask for it.
            Some(ExecutionMode::ContractionOff) => {}
            // Leaving such a kernel out would give the others wrong results.
            Some(ExecutionMode::Initializer | ExecutionMode::Finalizer) => {
                return Err(Problem::Invalid(
                    "constructors and destructors of program-scope objects are not supported",
                ));
            }
            // These ask for what every kernel gets.
            Some(ExecutionMode::SignedZeroInfNanPreserve | ExecutionMode::RoundingModeRTE) => {}
            None if mode.word(1)? == decode::ARITHMETIC_POISON => {}
            // These allow or promise something.
            Some(
                ExecutionMode::FPFastMathDefault
                | ExecutionMode::MaxWorkgroupSizeINTEL
                | ExecutionMode::MaxWorkDimINTEL
                | ExecutionMode::NoGlobalOffsetINTEL
                | ExecutionMode::NumSIMDWorkitemsINTEL
                | ExecutionMode::MaximumRegistersINTEL
                | ExecutionMode::MaximumRegistersIdINTEL
                | ExecutionMode::NamedMaximumRegistersINTEL,
            ) => {}
            other => return Err(decode::unsupported("the execution mode", other, mode.word(1)?)),
        }
        Ok(())
    }

    /// Builds the function that launches the kernel `id`, and fills in the signature's parameters.
    fn launcher(&self, id: Id, signature: &mut Signature) -> Result<Function> {
        let index = self.function_index(id)?;
        let prototype = &self.functions[index as usize];
        let mut f = Function::new(&signature.name, Vec::new());
        let mut b = Builder::new(&mut f, Function::ENTRY);
        let mut type_names = self.metadata("kernel_arg_type", &signature.name).into_iter();
        let mut qualifiers = self.metadata("kernel_arg_type_qual", &signature.name).into_iter();
        let mut args = Values::new();
        for param in self.instructions_of(index).into_iter().filter(|i| i.is(Spv::FunctionParameter)) {
            let (ty, id) = (param.word(0)?, param.word(1)?);
            let kind = self.fetch(&mut b, ty, &signature.parameters, &mut args)?;
            signature.parameters.push(Parameter {
                kind,
                name: self.names.get(&id).cloned(),
                type_name: type_names.next().map(str::to_owned),
                qualifiers: qualifiers.next().map_or(self.decorations(id).qualifiers, |list| Qualifiers {
                    constant: list.contains("const"),
                    restrict: list.contains("restrict"),
                    volatile: list.contains("volatile"),
                }),
            });
        }
        if !args.iter().map(|&arg| b[arg].ty).eq(prototype.params.iter().copied()) {
            return Err(Problem::Types);
        }
        b.call(self.symbol(index), &args, &[]);
        b.end(Terminator::Return(Values::new()));
        Ok(f)
    }

    /// LLVM's translator keeps argument metadata in strings of the form `{what}.{kernel}.{first},{second},`.
    fn metadata(&self, what: &str, kernel: &str) -> Vec<&str> {
        let prefix = format!("{what}.{kernel}.");
        let list = self.strings.iter().find_map(|string| string.strip_prefix(&prefix));
        list.map_or_else(Vec::new, |list| list.split_terminator(',').collect())
    }

    /// Appends the components of the argument that follows `earlier` to `args`.
    fn fetch(&self, b: &mut Builder, ty: Id, earlier: &[Parameter], args: &mut Values) -> Result<ParameterKind> {
        let input = Input::Argument(earlier.len() as u32);
        let count =
            |is_like: fn(ParameterKind) -> bool| earlier.iter().filter(|other| is_like(other.kind)).count() as u16;
        let (kind, value) = match self.ty(ty)?.kind {
            Kind::Pointer(StorageClass::UniformConstant, _) => (ParameterKind::Constant, b.input(input)),
            Kind::Pointer(class, _) if space(class) == Ok(Space::Global) => (ParameterKind::Global, b.input(input)),
            Kind::Pipe(access) => (ParameterKind::Pipe(access), b.input(input)),
            Kind::Queue => (ParameterKind::Queue, b.input(input)),
            Kind::Pointer(StorageClass::Workgroup, _) => {
                (ParameterKind::Local, b.leaf(Op::LocalArgument(count(|kind| kind == ParameterKind::Local)), Type::I64))
            }
            Kind::Sampler => (
                ParameterKind::Sampler,
                b.leaf(Op::SamplerArgument(count(|kind| kind == ParameterKind::Sampler)), Type::I64),
            ),
            Kind::Image(dimensions, access) => {
                let position = count(|kind| matches!(kind, ParameterKind::Image(..)));
                (ParameterKind::Image(dimensions, access), b.leaf(Op::ImageArgument(position), Type::I64))
            }
            Kind::Pointer(StorageClass::Function, pointee) => self.by_value(b, input, pointee)?,
            Kind::Scalar(_) | Kind::Wide(_) | Kind::Vector(..) | Kind::Array(..) | Kind::Struct(_) => {
                let (kind, copy) = self.by_value(b, input, ty)?;
                for (ty, offset) in self.components(ty)? {
                    let address = b.offset(copy, offset);
                    let stored = if ty == Type::Bool { Type::I8 } else { ty };
                    let component = b.load(Access::new(Space::Private, 8).after(offset), stored, address);
                    args.push(if ty == Type::Bool { b.alu_imm(Alu::INe, component, 0) } else { component });
                }
                return Ok(kind);
            }
            _ => return Err(Problem::Expected { id: ty, expected: "a type that a kernel can take" }),
        };
        args.push(value);
        Ok(kind)
    }

    /// Puts an argument's bytes in private memory.
    fn by_value(&self, b: &mut Builder, input: Input, ty: Id) -> Result<(ParameterKind, Value)> {
        let info = self.ty(ty)?;
        if info.size > MAX_VALUE_BYTES {
            return Err(Problem::Unsupported(format!("an argument of more than {MAX_VALUE_BYTES} bytes")));
        }
        let copy = b.copy_of_input(input, info.size, info.align);
        Ok((ParameterKind::Value { size: info.size as u32 }, copy))
    }
}
