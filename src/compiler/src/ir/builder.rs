//! Appending instructions, and rewriting a function's instructions in place.

use std::cmp::Ordering::{Equal, Greater, Less};
use std::mem::take;
use std::ops::{Deref, DerefMut};

use super::{Access, Alu, Block, Edge, Function, Node, Op, SlotData, Space, Symbol, Terminator, Type, Value, Values};
use crate::abi::Input;

/// Appends to one block of a function. It checks and folds nothing.
pub struct Builder<'f> {
    function: &'f mut Function,
    pub block: Block,
}

/// What becomes of an instruction, after whatever was appended before it.
pub enum Rewrite {
    Keep,
    Remove,
    Replace(Value),
}

impl From<Option<Value>> for Rewrite {
    /// The result of code that takes the instruction's place, if it has one.
    fn from(result: Option<Value>) -> Self {
        result.map_or(Self::Remove, Self::Replace)
    }
}

impl Function {
    /// Offers each instruction to `visit`, which may put code, with control flow, in its place. New code is not
    /// visited. Returns whether an instruction was removed or replaced.
    pub fn rewrite(&mut self, mut visit: impl FnMut(&mut Builder, Value) -> Rewrite) -> bool {
        let mut changed = false;
        for block in self.blocks.keys() {
            let (body, terminator) = (take(&mut self[block].body), take(&mut self[block].terminator));
            let mut b = Builder::new(self, block);
            for value in body {
                b.resolve_args(value);
                match visit(&mut b, value) {
                    Rewrite::Keep => b.place(value),
                    Rewrite::Remove => changed = true,
                    Rewrite::Replace(new) => {
                        b.replace(value, new);
                        changed = true;
                    }
                }
            }
            b.end(terminator);
        }
        if changed {
            self.resolve_aliases();
        }
        changed
    }

    /// Replaces each leaf for which `lower` gives a value, computed at the function's start.
    pub fn lower_leaves(&mut self, mut lower: impl FnMut(&mut Builder, Op) -> Option<Value>) {
        let leaves = self.used_leaves();
        let body = take(&mut self[Self::ENTRY].body);
        let mut b = Builder::new(self, Self::ENTRY);
        for leaf in leaves {
            let op = b[leaf].op;
            if let Some(value) = lower(&mut b, op) {
                b.replace(leaf, value);
            }
        }
        self[Self::ENTRY].body.extend(body);
        self.resolve_aliases();
    }

    /// A 64-bit input, put together at the function's start.
    pub fn input_at_entry(&mut self, input: Input) -> Value {
        let value = Builder::new(self, Self::ENTRY).input(input);
        self[Self::ENTRY].body.rotate_right(1);
        value
    }

    /// The type of the value that a load, store or atomic moves.
    pub fn accessed_type(&self, value: Value) -> Type {
        let node = &self[value];
        node.args.get(1).map_or(node.ty, |&operand| self[operand].ty)
    }

    /// Adds a `private` slot and gives its address.
    pub fn temporary(&mut self, size: u64, align: u64) -> Value {
        let slot = self.slots.push(SlotData::new(Space::Private, size, align));
        self.leaf(Op::Slot(slot), Type::I64)
    }
}

impl<'f> Builder<'f> {
    pub fn new(function: &'f mut Function, block: Block) -> Self {
        Self { function, block }
    }

    /// Appends an existing node.
    pub fn place(&mut self, value: Value) {
        self.function[self.block].body.push(value);
    }

    pub fn push(&mut self, op: Op, ty: Type, args: &[Value]) -> Value {
        let value = self.nodes.push(Node { op, ty, args: args.into() });
        self.place(value);
        value
    }

    pub fn end(&mut self, terminator: Terminator) {
        self.function[self.block].terminator = terminator;
    }

    pub fn jump(&mut self, to: Block, args: &[Value]) {
        self.end(Terminator::Jump(Edge::new(to, args)));
    }

    pub fn i32(&mut self, bits: u32) -> Value {
        self.constant(Type::I32, bits.into())
    }

    pub fn i64(&mut self, bits: u64) -> Value {
        self.constant(Type::I64, bits)
    }

    /// A float or a double.
    pub fn power_of_two(&mut self, ty: Type, exponent: i32) -> Value {
        let number = 2f64.powi(exponent);
        self.constant(ty, if ty == Type::F64 { number.to_bits() } else { (number as f32).to_bits().into() })
    }

    /// An operation whose result has the type of its last operand, or a comparison.
    pub fn alu(&mut self, alu: Alu, args: &[Value]) -> Value {
        let ty = match args.last() {
            Some(&last) if !alu.is_comparison() => self[last].ty,
            _ => Type::Bool,
        };
        self.push(Op::Alu(alu), ty, args)
    }

    /// An operation whose second operand is a constant.
    pub fn alu_imm(&mut self, alu: Alu, left: Value, bits: u64) -> Value {
        let ty = self[left].ty;
        let right = self.constant(ty, bits);
        self.alu(alu, &[left, right])
    }

    pub fn not(&mut self, value: Value) -> Value {
        self.alu_imm(Alu::Xor, value, u64::MAX)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.alu(Alu::Select, &[condition, then, otherwise])
    }

    pub fn offset(&mut self, address: Value, bytes: u64) -> Value {
        if bytes == 0 { address } else { self.alu_imm(Alu::Offset, address, bytes) }
    }

    /// The address of element `index`, a signed integer of any width.
    pub fn element(&mut self, address: Value, index: Value, stride: u64) -> Value {
        if let Some(bits) = self.bits(index) {
            return self.offset(address, (self[index].ty.signed(bits) as u64).wrapping_mul(stride));
        }
        let index = self.resize(Alu::SExt, index, Type::I64);
        let bytes = self.alu_imm(Alu::IMul, index, stride);
        self.alu(Alu::Offset, &[address, bytes])
    }

    pub fn bitcast(&mut self, value: Value, ty: Type) -> Value {
        if self[value].ty == ty { value } else { self.push(Op::Alu(Alu::Bitcast), ty, &[value]) }
    }

    /// The bits of a number, as an integer.
    pub fn as_int(&mut self, value: Value) -> Value {
        self.bitcast(value, self[value].ty.as_int())
    }

    /// The bits of a floating-point number without its sign.
    pub fn magnitude(&mut self, value: Value) -> Value {
        let bits = self.as_int(value);
        self.alu_imm(Alu::And, bits, !self[bits].ty.sign_bit())
    }

    /// Whether a generic pointer points into `space`.
    pub fn is_in_space(&mut self, address: Value, space: Space) -> Value {
        let high = self.push(Op::Alu(Alu::High), Type::I32, &[address]);
        if let Some(aperture) = space.aperture() {
            return self.alu_imm(Alu::IEq, high, aperture);
        }
        let apertures = [Space::Private, Space::Local].map(|other| self.is_in_space(address, other));
        let in_either = self.alu(Alu::Or, &apertures);
        self.not(in_either)
    }

    /// Narrows an integer, or widens it with `extend`.
    pub fn resize(&mut self, extend: Alu, value: Value, ty: Type) -> Value {
        match self[value].ty.bits().cmp(&ty.bits()) {
            Less => self.push(Op::Alu(extend), ty, &[value]),
            Equal => value,
            Greater => self.push(Op::Alu(Alu::Narrow), ty, &[value]),
        }
    }

    /// Narrows an integer, or widens it with zeros.
    pub fn unsigned(&mut self, value: Value, ty: Type) -> Value {
        self.resize(Alu::ZExt, value, ty)
    }

    /// The lower and upper halves of a number, as integers.
    pub fn halves(&mut self, value: Value) -> [Value; 2] {
        let whole = self.as_int(value);
        let half = Type::int_within(self[whole].ty.bytes() / 2);
        [Alu::Narrow, Alu::High].map(|alu| self.push(Op::Alu(alu), half, &[whole]))
    }

    pub fn concat(&mut self, low: Value, high: Value) -> Value {
        self.push(Op::Alu(Alu::Concat), Type::int_within(2 * self[low].ty.bytes()), &[low, high])
    }

    /// The bits of components of one type as components of type `to`. They must fill a whole number of those.
    pub fn reinterpret(&mut self, mut components: Values, to: Type) -> Values {
        let from = components.first().map_or(to, |&component| self[component].ty);
        for _ in to.bits().ilog2()..from.bits().ilog2() {
            components = components.iter().flat_map(|&component| self.halves(component)).collect();
        }
        for _ in from.bits().ilog2()..to.bits().ilog2() {
            let join = |pair: &[Value; 2]| {
                let [low, high] = pair.map(|half| self.as_int(half));
                self.concat(low, high)
            };
            components = components.as_chunks().0.iter().map(join).collect();
        }
        components.iter().map(|&component| self.bitcast(component, to)).collect()
    }

    /// The sum of the products of integer components, each side's extended to `ty` in its own way.
    pub fn dot_product(&mut self, ty: Type, extensions: [Alu; 2], [left, right]: &[Values; 2]) -> Value {
        left.iter().zip(right).fold(self.constant(ty, 0), |sum, (&left, &right)| {
            let factors = [self.resize(extensions[0], left, ty), self.resize(extensions[1], right, ty)];
            let product = self.alu(Alu::IMul, &factors);
            self.alu(Alu::IAdd, &[sum, product])
        })
    }

    /// One 32-bit word of an input.
    pub fn input_word(&mut self, input: Input, word: u16) -> Value {
        self.leaf(Op::Input(input, word), Type::I32)
    }

    /// A 64-bit input.
    pub fn input(&mut self, input: Input) -> Value {
        let [low, high] = [0, 1].map(|word| self.input_word(input, word));
        self.concat(low, high)
    }

    /// The address of a private copy of an input's bytes.
    pub fn copy_of_input(&mut self, input: Input, size: u64, align: u64) -> Value {
        let copy = self.temporary(size.next_multiple_of(4), align.max(8));
        for word in 0..size.div_ceil(4) {
            let address = self.offset(copy, 4 * word);
            let value = self.input_word(input, word as u16);
            self.store(Access::new(Space::Private, 4), address, value);
        }
        copy
    }

    pub fn load(&mut self, access: Access, ty: Type, address: Value) -> Value {
        self.push(Op::Load(access), ty, &[address])
    }

    pub fn store(&mut self, access: Access, address: Value, value: Value) {
        self.push(Op::Store(access), Type::Tuple, &[address, value]);
    }

    /// Loads a value in pieces, which `is_whole` accepts by their offset and size. It must accept single bytes.
    pub fn load_pieces(
        &mut self,
        access: Access,
        ty: Type,
        address: Value,
        is_whole: &impl Fn(u64, u64) -> bool,
    ) -> Value {
        self.load_from(access, ty, address, 0, is_whole)
    }

    fn load_from(
        &mut self,
        access: Access,
        ty: Type,
        base: Value,
        at: u64,
        is_whole: &impl Fn(u64, u64) -> bool,
    ) -> Value {
        if is_whole(at, ty.bytes()) {
            let address = self.offset(base, at);
            return self.load(access.after(at), ty, address);
        }
        let half = Type::int_within(ty.bytes() / 2);
        let [low, high] = [at, at + half.bytes()].map(|at| self.load_from(access, half, base, at, is_whole));
        let whole = self.concat(low, high);
        self.bitcast(whole, ty)
    }

    /// Stores a value in pieces, as [`Self::load_pieces`] loads one.
    pub fn store_pieces(&mut self, access: Access, address: Value, value: Value, is_whole: &impl Fn(u64, u64) -> bool) {
        let mut pending = vec![(0, value)];
        while let Some((at, piece)) = pending.pop() {
            let size = self[piece].ty.bytes();
            if is_whole(at, size) {
                let address = self.offset(address, at);
                self.store(access.after(at), address, piece);
            } else {
                let [low, high] = self.halves(piece);
                pending.extend([(at + size / 2, high), (at, low)]);
            }
        }
    }

    /// Replaces a load or store by the pieces that `is_whole` accepts.
    pub fn split_access(&mut self, value: Value, is_whole: &impl Fn(u64, u64) -> bool) -> Rewrite {
        let Node { op, ty, args } = self[value].clone();
        match op {
            Op::Load(access) if !is_whole(0, ty.bytes()) => {
                Rewrite::Replace(self.load_pieces(access, ty, args[0], is_whole))
            }
            Op::Store(access) if !is_whole(0, self[args[1]].ty.bytes()) => {
                self.store_pieces(access, args[0], args[1], is_whole);
                Rewrite::Remove
            }
            _ => Rewrite::Keep,
        }
    }

    pub fn call(&mut self, callee: Symbol, args: &[Value], returns: &[Type]) -> Values {
        let call = self.push(Op::Call(callee), Type::Tuple, args);
        (0..).zip(returns).map(|(index, &ty)| self.push(Op::Extract(index), ty, &[call])).collect()
    }

    /// Builds both arms of a branch and gives the results of the one taken.
    pub fn if_else(&mut self, condition: Value, mut arm: impl FnMut(&mut Self, bool) -> Values) -> Values {
        let blocks = [self.add_block(), self.add_block()];
        self.end(Terminator::Branch(condition, blocks.map(|block| Edge::new(block, &[]))));
        let ends = [(blocks[0], true), (blocks[1], false)].map(|(block, taken)| {
            self.block = block;
            let results = arm(self, taken);
            (self.block, results)
        });
        let (join, results) = self.add_block_like(&ends[0].1);
        for (block, args) in ends {
            self[block].terminator = Terminator::Jump(Edge { to: join, args });
        }
        self.block = join;
        results
    }

    pub fn if_then(&mut self, condition: Value, mut then: impl FnMut(&mut Self)) {
        self.if_else(condition, |b, taken| {
            if taken {
                then(b);
            }
            Values::new()
        });
    }

    /// Builds `for (i = start; i < end; i += step)`. The body takes `i` and the state, and gives the next state. Gives
    /// the last state.
    pub fn count(
        &mut self,
        [start, end, step]: [Value; 3],
        state: &[Value],
        body: impl FnOnce(&mut Self, Value, &[Value]) -> Values,
    ) -> Values {
        let first: Values = [start].iter().chain(state).copied().collect();
        let (header, params) = self.add_block_like(&first);
        let blocks = [self.add_block(), self.add_block()];
        self.jump(header, &first);
        self.block = header;
        let more = self.alu(Alu::ULt, &[params[0], end]);
        self.end(Terminator::Branch(more, blocks.map(|block| Edge::new(block, &[]))));
        self.block = blocks[0];
        let mut next = body(self, params[0], &params[1..]);
        next.insert(0, self.alu(Alu::IAdd, &[params[0], step]));
        self.jump(header, &next);
        self.block = blocks[1];
        params[1..].into()
    }
}

impl Deref for Builder<'_> {
    type Target = Function;
    fn deref(&self) -> &Function {
        self.function
    }
}

impl DerefMut for Builder<'_> {
    fn deref_mut(&mut self) -> &mut Function {
        self.function
    }
}
