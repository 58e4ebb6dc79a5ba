//! Reads the text that [`Function`]'s `Display` writes, for tests. It panics on anything else.

use std::fmt::Debug;
use std::iter::{Peekable, repeat_n};
use std::str::{FromStr, Split};

use cranelift_entity::EntityRef;
use rustc_hash::FxHashMap;

use crate::abi::Input;
use crate::abi::check::{Action, Site};
use crate::abi::image::Dimensions;
use crate::ir::{
    Access, Block, Builder, Check, Collective, Edge, Function, ImageOp, Op, Ordering, Place, Slot, SlotData, Symbol,
    Terminator, Type, Value, Values,
};

type Attributes<'t> = Peekable<Split<'t, char>>;

/// Parses functions. Text from a `;` to the end of its line is a comment. Definitions must come before their uses,
/// and a name means its latest. A line whose comment is `repeat N` stands for that many.
pub fn parse(text: &str) -> Vec<Function> {
    let expand = |line| {
        let (code, comment) = str::split_once(line, ';').unwrap_or((line, ""));
        repeat_n(code.trim(), comment.strip_prefix(" repeat ").map_or(1, word))
    };
    let lines: Vec<_> = text.lines().flat_map(expand).filter(|line| !line.is_empty()).collect();
    lines.chunk_by(|_, next| !next.starts_with("function ")).map(function).collect()
}

fn function(lines: &[&str]) -> Function {
    let mut head = lines[0].split(' ').skip(1);
    let mut f = Function::new(next::<String>(&mut head), head.map(word).collect());
    let mut parser = Parser { b: Builder::new(&mut f, Function::ENTRY), values: FxHashMap::default() };
    lines[1..].iter().for_each(|line| parser.line(line));
    f
}

fn word<T: FromStr<Err: Debug>>(text: &str) -> T {
    text.parse().unwrap_or_else(|error| panic!("`{text}`: {error:?}"))
}

fn next<'t, T: FromStr<Err: Debug>>(words: &mut impl Iterator<Item = &'t str>) -> T {
    word(words.next().expect("a word is missing"))
}

fn list(text: &str) -> impl Iterator<Item = &str> {
    text.split([',', ' ', '(', ')']).filter(|item| !item.is_empty())
}

struct Parser<'f, 't> {
    b: Builder<'f>,
    values: FxHashMap<&'t str, Value>,
}

impl<'t> Parser<'_, 't> {
    fn line(&mut self, line: &'t str) {
        if let Some(label) = line.strip_suffix(':') {
            let mut items = list(label);
            let block = self.block(items.next().unwrap());
            self.b.block = block;
            for (name, ty) in items.map(|param| param.split_once(':').unwrap()) {
                self.values.insert(name, self.b.add_param(block, word(ty)));
            }
            return;
        }
        if let Some(iterations) = line.strip_prefix("unroll ") {
            let header = self.b.block;
            self.b[header].unroll = Some(word(iterations));
            return;
        }
        let (result, rest) = line.split_once(" = ").unwrap_or((":tuple", line));
        let mut items = list(rest);
        let Some((name, ty)) = result.split_once(':') else {
            self.b.slots.push(SlotData::new(next(&mut items), next(&mut items), next(&mut items)));
            return;
        };
        let operation = items.next().unwrap();
        let mut operands = Values::new();
        let mut edges = Vec::<Edge>::new();
        for item in items {
            if item.strip_prefix('b').is_some_and(|number| number.parse::<u32>().is_ok()) {
                edges.push(Edge::new(self.block(item), &[]));
            } else {
                let value = self.operand(item);
                edges.last_mut().map_or(&mut operands, |edge| &mut edge.args).push(value);
            }
        }
        match operation {
            "jump" => self.b.end(Terminator::Jump(edges.remove(0))),
            "branch" => self.b.end(Terminator::Branch(operands[0], edges.try_into().unwrap())),
            "return" => self.b.end(Terminator::Return(operands)),
            "unreachable" => {}
            _ => _ = self.values.insert(name, self.b.push(op(operation), word(ty), &operands)),
        }
    }

    fn block(&mut self, name: &str) -> Block {
        let block = Block::new(word(&name[1..]));
        while !self.b.blocks.is_valid(block) {
            self.b.add_block();
        }
        block
    }

    fn operand(&mut self, text: &str) -> Value {
        let Some((leaf, ty)) = text.split_once(':') else { return self.values[text] };
        let ty: Type = word(ty);
        match (leaf.strip_prefix("0x"), leaf.parse::<i64>()) {
            (Some(digits), _) => self.b.constant(ty, u64::from_str_radix(digits, 16).unwrap()),
            (_, Ok(number)) => self.b.constant(ty, number as u64),
            _ => self.b.leaf(op(leaf), ty),
        }
    }
}

fn op(text: &str) -> Op {
    let attributes = &mut text.split('.').peekable();
    match attributes.next().unwrap() {
        "undef" => Op::Undef,
        "variable" => Op::Variable(Symbol::Program(next(attributes))),
        "local_argument" => Op::LocalArgument(next(attributes)),
        "argument" => Op::Input(Input::Argument(next(attributes)), next(attributes)),
        "query" => Op::Query(next(attributes), next(attributes)),
        "system" => Op::System(next(attributes), next(attributes)),
        "fact" => Op::Fact(next(attributes)),
        "image_argument" => Op::ImageArgument(next(attributes)),
        "image" if attributes.eq(["Read", "Two"]) => Op::Image(ImageOp::Read, Dimensions::Two),
        "texture" => Op::Texture(next(attributes)),
        "check" if attributes.next_if_eq(&"Barrier").is_some() => Op::Check(Check::Barrier, Site(next(attributes))),
        "check" if attributes.next_if_eq(&"Reservation").is_some() => {
            Op::Check(Check::Reservation(Action::Write), Site(next(attributes)))
        }
        "keep_denormals" => Op::KeepDenormals(next(attributes)),
        "generic" => Op::Generic(next(attributes)),
        "pipe_stride" => Op::PipeStride(next(attributes)),
        "pipe_claim" => Op::PipeClaim,
        "subgroup" if attributes.next() == Some("first") => Op::Subgroup(Collective::First),
        "extract" => Op::Extract(next(attributes)),
        "load" => Op::Load(access(attributes)),
        "store" => Op::Store(access(attributes)),
        "atomic" => Op::Atomic(next(attributes), access(attributes), ordering(attributes)),
        "copy" => Op::Copy(access(attributes), access(attributes)),
        "barrier" => Op::Barrier(next(attributes), ordering(attributes)),
        "fence" => Op::Fence(ordering(attributes)),
        "release_mailbox" => Op::ReleaseMailbox,
        "load_vector" => Op::LoadVector(access(attributes), next(attributes), next(attributes)),
        "call" => Op::Call(Symbol::Program(next(attributes))),
        name => name.strip_prefix("slot").map_or_else(|| Op::Alu(word(name)), |index| Op::Slot(Slot::new(word(index)))),
    }
}

fn access(attributes: &mut Attributes) -> Access {
    let plain = Access::at(Place::Memory(next(attributes)), next(attributes));
    let [volatile, harmless, read_only] =
        ["volatile", "harmless", "read_only"].map(|flag| attributes.next_if_eq(&flag).is_some());
    let site = attributes.next_if_eq(&"site").map_or(Site::NONE, |_| Site(next(attributes)));
    Access { volatile, harmless, read_only, site, ..plain }
}

fn ordering(attributes: &mut Attributes) -> Ordering {
    let scope = next(attributes);
    let [acquire, release, local, global, sequential] =
        ["acquire", "release", "local", "global", "sequential"].map(|flag| attributes.next_if_eq(&flag).is_some());
    Ordering { scope, acquire, release, local, global, sequential }
}
