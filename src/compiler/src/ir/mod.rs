//! The compiler's SSA form.
//!
//! Every value is a scalar: the reader spreads vectors and aggregates over components, and pointers and opaque handles
//! are 64-bit integers. Blocks take parameters in place of phis. [`verify`](crate::verify) lists the invariants.

mod atomics;
mod builder;
mod copy;
mod dispatch;
mod evaluate;
mod op;
mod opaque;
mod variable;

use std::ops::{Index, IndexMut};

use cranelift_entity::{PrimaryMap, SecondaryMap, entity_impl};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub use builder::{Builder, Rewrite};
pub use copy::{Copier, reverse_postorder};
pub use dispatch::Dispatch;
pub use evaluate::evaluate;
pub use op::*;
pub use variable::{Initializer, Linkage, Variable};

use crate::abi::check::Site;
use crate::abi::{ArgumentWord, Input};

/// The result of a [`Node`].
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);
entity_impl!(Value, "v");

/// A basic block.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Block(u32);
entity_impl!(Block, "b");

/// An object in `private` or `local` memory.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(u32);
entity_impl!(Slot, "slot");

/// A Vulkan variable that holds slots, once memory is lowered.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Array(u32);
entity_impl!(Array, "array");

/// A short list of values.
pub type Values = SmallVec<[Value; 4]>;

/// An operation with its operands.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Type,
    pub args: Values,
}

/// A transfer of control, with a value for each of the target's parameters.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edge {
    pub to: Block,
    pub args: Values,
}

impl Edge {
    pub fn new(to: Block, args: &[Value]) -> Self {
        Self { to, args: args.into() }
    }
}

/// How a block ends.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Terminator {
    Jump(Edge),
    /// Takes the first edge if the condition holds, else the second.
    Branch(Value, [Edge; 2]),
    Return(Values),
    #[default]
    Unreachable,
}

impl Terminator {
    pub fn edges(&self) -> &[Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_ref(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn edges_mut(&mut self) -> &mut [Edge] {
        match self {
            Self::Jump(edge) => std::slice::from_mut(edge),
            Self::Branch(_, edges) => edges,
            Self::Return(_) | Self::Unreachable => &mut [],
        }
    }

    /// The condition or the returned values.
    pub fn operands(&self) -> &[Value] {
        match self {
            Self::Branch(condition, _) => std::slice::from_ref(condition),
            Self::Return(values) => values,
            Self::Jump(_) | Self::Unreachable => &[],
        }
    }

    /// The operands and the arguments of the edges.
    pub fn uses(&self) -> impl Iterator<Item = Value> {
        self.operands().iter().chain(self.edges().iter().flat_map(|edge| &edge.args)).copied()
    }

    pub fn map_uses(&mut self, mut map: impl FnMut(Value) -> Value) {
        match self {
            Self::Branch(condition, _) => *condition = map(*condition),
            Self::Return(values) => values.iter_mut().for_each(|value| *value = map(*value)),
            Self::Jump(_) | Self::Unreachable => {}
        }
        self.edges_mut().iter_mut().flat_map(|edge| &mut edge.args).for_each(|arg| *arg = map(*arg));
    }
}

#[derive(Clone, Debug, Default)]
pub struct BlockData {
    pub params: Vec<Value>,
    pub body: Vec<Value>,
    pub terminator: Terminator,
    /// If it heads a loop: how many iterations the source asks to have unrolled. That is 1 for none, and `u32::MAX` for
    /// all.
    pub unroll: Option<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SlotData {
    pub space: Space,
    pub size: u64,
    pub align: u64,
    pub label: Label,
}

impl SlotData {
    pub fn new(space: Space, size: u64, align: u64) -> Self {
        Self { space, size, align, label: Label::None }
    }
}

/// What a slot is to the program, for [the sanitiser](crate::check) to name it by.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Label {
    None,
    Variable(Site),
    /// The kernel's nth `local` argument.
    LocalArgument(u16),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArrayData {
    pub space: Space,
    pub element: Type,
    pub length: u32,
}

/// A function. Its parameters are those of [`Function::ENTRY`].
#[derive(Clone, Debug)]
pub struct Function {
    pub name: String,
    pub returns: Vec<Type>,
    pub nodes: PrimaryMap<Value, Node>,
    pub blocks: PrimaryMap<Block, BlockData>,
    pub slots: PrimaryMap<Slot, SlotData>,
    pub arrays: PrimaryMap<Array, ArrayData>,
    leaves: FxHashMap<(Op, Type), Value>,
}

impl Function {
    pub const ENTRY: Block = Block(0);

    pub fn new(name: impl Into<String>, returns: Vec<Type>) -> Self {
        Self {
            name: name.into(),
            returns,
            nodes: PrimaryMap::new(),
            blocks: [BlockData::default()].into_iter().collect(),
            slots: PrimaryMap::new(),
            arrays: PrimaryMap::new(),
            leaves: FxHashMap::default(),
        }
    }

    pub fn add_block(&mut self) -> Block {
        self.blocks.push(BlockData::default())
    }

    pub fn add_param(&mut self, block: Block, ty: Type) -> Value {
        let param = self.nodes.push(Node { op: Op::Param, ty, args: Values::new() });
        self[block].params.push(param);
        param
    }

    /// Adds a block whose parameters have the types of `like`.
    pub fn add_block_like(&mut self, like: &[Value]) -> (Block, Values) {
        let block = self.add_block();
        (block, like.iter().map(|&value| self.add_param(block, self[value].ty)).collect())
    }

    /// The target of each of a block's edges.
    pub fn successors(&self, block: Block) -> impl Iterator<Item = Block> {
        self[block].terminator.edges().iter().map(|edge| edge.to)
    }

    /// Leads every way out of a kernel to one new block, which the caller ends.
    pub fn join_returns(&mut self) -> Block {
        let end = self.blocks.next_key();
        for block in self.blocks.values_mut().filter(|block| block.terminator.edges().is_empty()) {
            block.terminator = Terminator::Jump(Edge::new(end, &[]));
        }
        self.add_block()
    }

    /// Keeps the parameters of `block` whose positions `keep` accepts, and their arguments in the distinct `sources`.
    pub fn retain_params(&mut self, block: Block, sources: &[Block], keep: impl Fn(usize) -> bool) {
        let kept = |values: &[Value]| {
            values.iter().enumerate().filter(|&(index, _)| keep(index)).map(|(_, &value)| value).collect::<Values>()
        };
        self[block].params = kept(&self[block].params).to_vec();
        for &source in sources {
            for edge in self[source].terminator.edges_mut().iter_mut().filter(|edge| edge.to == block) {
                edge.args = kept(&edge.args);
            }
        }
    }

    /// The one value for an operation that [is a leaf](Op::is_leaf).
    pub fn leaf(&mut self, op: Op, ty: Type) -> Value {
        let value =
            *self.leaves.entry((op, ty)).or_insert_with(|| self.nodes.push(Node { op, ty, args: Values::new() }));
        self.resolve(value)
    }

    /// Makes later leaves anew, for a pass that has changed the types of the present ones.
    pub fn forget_leaves(&mut self) {
        self.leaves.clear();
    }

    /// The constant with the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Op::Const(bits & ty.mask()), ty)
    }

    /// The bits of `value`, if it is a constant.
    pub fn bits(&self, value: Value) -> Option<u64> {
        match self[value].op {
            Op::Const(bits) => Some(bits),
            _ => None,
        }
    }

    /// The operands of `value`, if `alu` computes it.
    pub fn operands_of<const N: usize>(&self, alu: Alu, value: Value) -> Option<[Value; N]> {
        let node = &self[value];
        if node.op == Op::Alu(alu) { node.args[..].try_into().ok() } else { None }
    }

    /// The first operand and the constant second operand of `value`, if `alu` computes it.
    pub fn with_constant(&self, alu: Alu, value: Value) -> Option<(Value, u64)> {
        let [left, right] = self.operands_of(alu, value)?;
        Some((left, self.bits(right)?))
    }

    /// Splits an address into a base and a constant number of bytes.
    pub fn base_and_offset(&self, mut address: Value) -> (Value, u64) {
        let mut total = 0u64;
        while let Some((base, offset)) = self.with_constant(Alu::Offset, address) {
            (address, total) = (base, total.wrapping_add(offset));
        }
        (address, total)
    }

    /// The 64-bit input that `value` is.
    pub fn as_input(&self, value: Value) -> Option<Input> {
        match self.operands_of(Alu::Concat, value)?.map(|half| self[half].op) {
            [Op::Input(input, 0), high] if high == Op::Input(input, 1) => Some(input),
            _ => None,
        }
    }

    /// The index of the 64-bit kernel argument that `value` is.
    pub fn argument(&self, value: Value) -> Option<u32> {
        if let Input::Argument(index) = self.as_input(value)? { Some(index) } else { None }
    }

    /// The word of a kernel argument that `value` is.
    pub fn argument_word(&self, value: Value) -> Option<ArgumentWord> {
        let Op::Input(Input::Argument(argument), word) = self[value].op else { return None };
        Some(ArgumentWord { argument, word })
    }

    /// The first of the two neighbouring words of a kernel argument that `value` is.
    pub fn argument_pair(&self, value: Value) -> Option<ArgumentWord> {
        let [low, high] = self.operands_of(Alu::Concat, value)?.map(|half| self.argument_word(half));
        low.filter(|&first| high == Some(ArgumentWord { word: first.word + 1, ..first }))
    }

    /// What an address is an offset from.
    pub fn root(&self, mut address: Value) -> Value {
        while let Some([base, _]) = self.operands_of(Alu::Offset, address) {
            address = base;
        }
        address
    }

    /// Makes `old` stand for `new`. The caller takes `old` out of its block, and ends with [`Self::resolve_aliases`].
    pub fn replace(&mut self, old: Value, new: Value) {
        let new = self.resolve(new);
        if old != new {
            self[old].op = Op::Alias;
            self[old].args = Values::from_slice(&[new]);
        }
    }

    pub fn resolve(&self, mut value: Value) -> Value {
        while self[value].op == Op::Alias {
            value = self[value].args[0];
        }
        value
    }

    pub fn resolve_args(&mut self, value: Value) {
        for index in 0..self[value].args.len() {
            self[value].args[index] = self.resolve(self[value].args[index]);
        }
    }

    pub fn resolve_terminator(&mut self, block: Block) {
        let mut terminator = std::mem::take(&mut self[block].terminator);
        terminator.map_uses(|value| self.resolve(value));
        self[block].terminator = terminator;
    }

    /// Rewrites every use of a replaced value.
    pub fn resolve_aliases(&mut self) {
        self.nodes.keys().for_each(|value| self.resolve_args(value));
        self.blocks.keys().for_each(|block| self.resolve_terminator(block));
    }

    /// The nodes in the bodies of all blocks.
    pub fn instructions(&self) -> impl Iterator<Item = Value> {
        self.blocks.values().flat_map(|block| &block.body).copied()
    }

    /// How many times each value is used.
    pub fn use_counts(&self) -> SecondaryMap<Value, usize> {
        let mut counts = SecondaryMap::new();
        self.uses().for_each(|value| counts[value] += 1);
        counts
    }

    fn uses(&self) -> impl Iterator<Item = Value> {
        let operands = self.instructions().flat_map(|value| self[value].args.iter().copied());
        operands.chain(self.blocks.values().flat_map(|block| block.terminator.uses()))
    }

    /// The leaves that something uses, in a fixed order.
    pub fn used_leaves(&self) -> Vec<Value> {
        let mut leaves: Vec<_> = self.uses().filter(|&value| self[value].op.is_leaf()).collect();
        leaves.sort_unstable();
        leaves.dedup();
        leaves
    }
}

macro_rules! index_by {
    ($($key:ty => $field:ident: $data:ty),*) => {$(
        impl Index<$key> for Function {
            type Output = $data;
            fn index(&self, key: $key) -> &$data {
                &self.$field[key]
            }
        }

        impl IndexMut<$key> for Function {
            fn index_mut(&mut self, key: $key) -> &mut $data {
                &mut self.$field[key]
            }
        }
    )*};
}

index_by!(Value => nodes: Node, Block => blocks: BlockData, Slot => slots: SlotData, Array => arrays: ArrayData);
