//! The text form of a function.
//!
//! An operation is its name and attributes joined by dots. Leaves are written where they are used, with their type.

use std::fmt::{self, Display, Formatter};

use crate::abi::{Input, Object};
use crate::ir::{Access, Collective, Edge, Function, ImageOp, Op, Ordering, Place, Symbol, Terminator, Type, Value};
use crate::library;

impl Display for Function {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "function {}", self.name)?;
        self.returns.iter().try_for_each(|ty| write!(out, " {ty}"))?;
        writeln!(out)?;
        for (slot, data) in &self.slots {
            writeln!(out, "    {slot} = {} {} {}", data.space, data.size, data.align)?;
        }
        for (array, data) in &self.arrays {
            writeln!(out, "    {array} = {} {} {}", data.space, data.element, data.length)?;
        }
        for (block, data) in &self.blocks {
            let params: Vec<_> = data.params.iter().map(|&param| format!("{param}:{}", self[param].ty)).collect();
            writeln!(out, "{block}{}:", parenthesised(&params.join(", ")))?;
            if let Some(iterations) = data.unroll {
                writeln!(out, "    unroll {iterations}")?;
            }
            for &value in &data.body {
                let node = &self[value];
                let named = node.ty != Type::Tuple
                    || matches!(node.op, Op::Call(_) | Op::LoadVector(..) | Op::Image(..) | Op::Texture(_));
                let result = if named { format!("{value}:{} = ", node.ty) } else { String::new() };
                writeln!(out, "    {}", format!("{result}{} {}", node.op, self.list(&node.args)).trim_end())?;
            }
            let edge = |edge: &Edge| format!("{}{}", edge.to, parenthesised(&self.list(&edge.args)));
            let terminator = match &data.terminator {
                Terminator::Jump(to) => format!("jump {}", edge(to)),
                Terminator::Branch(condition, [then, otherwise]) => {
                    format!("branch {}, {}, {}", self.list(&[*condition]), edge(then), edge(otherwise))
                }
                Terminator::Return(values) => format!("return {}", self.list(values)),
                Terminator::Unreachable => "unreachable".to_owned(),
            };
            writeln!(out, "    {}", terminator.trim_end())?;
        }
        Ok(())
    }
}

impl Function {
    fn list(&self, values: &[Value]) -> String {
        let operand = |&value: &Value| match (self[value].op, self[value].ty) {
            (Op::Const(bits), ty) if ty.is_float() || ty.signed(bits).unsigned_abs() > 0xffff => {
                format!("{bits:#x}:{ty}")
            }
            (Op::Const(bits), ty) if ty.is_int() => format!("{}:{ty}", ty.signed(bits)),
            (op, ty) if op.is_leaf() => format!("{op}:{ty}"),
            _ => value.to_string(),
        };
        values.iter().map(operand).collect::<Vec<_>>().join(", ")
    }
}

fn parenthesised(list: &str) -> String {
    if list.is_empty() { String::new() } else { format!("({list})") }
}

impl Display for Op {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Op::Const(bits) => write!(out, "{bits}"),
            Op::Undef => write!(out, "undef"),
            Op::Slot(slot) => write!(out, "{slot}"),
            Op::Variable(symbol) => write!(out, "variable.{symbol}"),
            Op::LocalArgument(index) => write!(out, "local_argument.{index}"),
            Op::ImageArgument(index) => write!(out, "image_argument.{index}"),
            Op::SamplerArgument(index) => write!(out, "sampler_argument.{index}"),
            Op::Mailbox(bytes) => write!(out, "mailbox.{bytes}"),
            Op::Input(Input::Argument(index), word) => write!(out, "argument.{index}.{word}"),
            Op::Input(Input::Embedded(first), word) => write!(out, "embedded.{}.{}.{word}", first.argument, first.word),
            Op::Input(Input::Biased(Object::Embedded(first)), word) => {
                write!(out, "biased.{}.{}.{word}", first.argument, first.word)
            }
            Op::Input(input, word) => {
                write!(out, "input.{}.{word}", format!("{input:?}").replace(['(', ')', ',', ' '], ""))
            }
            Op::Query(query, dimension) => write!(out, "query.{query}.{dimension}"),
            Op::System(system, dimension) => write!(out, "system.{system}.{dimension}"),
            Op::Fact(fact) => write!(out, "fact.{fact}"),
            Op::Param => write!(out, "param"),
            Op::Alias => write!(out, "alias"),
            Op::Alu(alu) => write!(out, "{alu}"),
            Op::KeepDenormals(alu) => write!(out, "keep_denormals.{alu}"),
            Op::Generic(space) => write!(out, "generic.{space}"),
            Op::PipeStride(size) => write!(out, "pipe_stride.{size}"),
            Op::PipeClaim => write!(out, "pipe_claim"),
            Op::Extract(index) => write!(out, "extract.{index}"),
            Op::Load(access) => write!(out, "load.{access}"),
            Op::LoadVector(access, ty, components) => write!(out, "load_vector.{access}.{ty}.{components}"),
            Op::Break => write!(out, "break"),
            Op::Store(access) => write!(out, "store.{access}"),
            Op::Atomic(atomic, access, ordering) => write!(out, "atomic.{atomic}.{access}.{ordering}"),
            Op::Copy(to, from) => write!(out, "copy.{to}.{from}"),
            Op::Fence(ordering) => write!(out, "fence.{ordering}"),
            Op::Barrier(scope, ordering) => write!(out, "barrier.{scope}.{ordering}"),
            Op::Clock(scope) => write!(out, "clock.{scope}"),
            Op::ReleaseMailbox => write!(out, "release_mailbox"),
            Op::Subgroup(Collective::Elect) => write!(out, "subgroup.elect"),
            Op::Subgroup(Collective::Count(scan)) => write!(out, "subgroup.count.{scan}"),
            Op::Subgroup(Collective::First) => write!(out, "subgroup.first"),
            Op::Subgroup(Collective::AllEqual) => write!(out, "subgroup.all_equal"),
            Op::Subgroup(Collective::Ballot(word)) => write!(out, "subgroup.ballot.{word}"),
            Op::Subgroup(Collective::Shuffle) => write!(out, "subgroup.shuffle"),
            Op::Subgroup(Collective::Combine(alu, scan)) => write!(out, "subgroup.{scan}.{alu}"),
            Op::Image(ImageOp::Field(field), dimensions) => write!(out, "image.{field:?}.{dimensions:?}"),
            Op::Image(op, dimensions) => write!(out, "image.{op:?}.{dimensions:?}"),
            Op::Texture(op) => write!(out, "texture.{op}"),
            Op::Call(Symbol::Library(index)) => write!(out, "call.__{}", library::name(*index)),
            Op::Call(symbol) => write!(out, "call.{symbol}"),
            Op::Check(check, site) => write!(out, "check.{check:?}.{}", site.0),
        }
    }
}

impl Display for Symbol {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self {
            Symbol::Program(index) => write!(out, "{index}"),
            Symbol::Library(index) => write!(out, "library.{index}"),
        }
    }
}

impl Display for Access {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        match self.place {
            Place::Memory(space) => write!(out, "{space}.{}", self.align)?,
            Place::Element(array) => write!(out, "{array}")?,
        }
        let flags = [(self.volatile, "volatile"), (self.harmless, "harmless"), (self.read_only, "read_only")];
        flags.iter().filter(|(set, _)| *set).try_for_each(|(_, name)| write!(out, ".{name}"))
    }
}

impl Display for Ordering {
    fn fmt(&self, out: &mut Formatter) -> fmt::Result {
        write!(out, "{}", self.scope)?;
        let flags = [
            (self.acquire, "acquire"),
            (self.release, "release"),
            (self.local, "local"),
            (self.global, "global"),
            (self.sequential, "sequential"),
        ];
        flags.iter().filter(|(set, _)| *set).try_for_each(|(_, name)| write!(out, ".{name}"))
    }
}
