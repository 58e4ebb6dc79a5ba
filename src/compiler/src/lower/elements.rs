//! Turns accesses by address into accesses to the elements of an array, for `lower_memory`.

use crate::ir::{Access, Alu, Array, ArrayData, Atomic, Builder, Node, Op, Ordering, Place, Scope, Space, Type, Value};

pub struct Elements {
    pub array: Array,
    /// The offset of its first element in its space's aperture.
    pub start: u64,
    pub data: ArrayData,
}

impl Elements {
    /// Does what the load, store or atomic `node` does, and gives its result.
    pub fn access(&self, b: &mut Builder, node: &Node) -> Option<Value> {
        let volatile = node.op.access().is_some_and(|access| access.volatile);
        let access = Access { volatile, ..Access::at(Place::Element(self.array), 1) };
        let address = node.args[0];
        let operands = &node.args[1..];
        let ty = operands.first().map_or(node.ty, |&operand| b[operand].ty);
        let unit = self.data.element.bytes();
        let index = scaled(b, address, unit.ilog2(), 8);
        let index = b.alu_imm(Alu::ISub, index, self.start / unit);
        let is_shared = self.data.space == Space::Local;

        if ty.bytes() < unit {
            return Field::new(b, address, ty, self.data.element).access(b, node, access, index, is_shared);
        }
        match node.op {
            Op::Load(_) => {
                let whole = self.load(b, access, index, ty.bytes());
                Some(b.bitcast(whole, ty))
            }
            // The elements are integers.
            Op::Atomic(atomic, _, ordering) if is_shared && atomic.is_float() => {
                let guess = b.push(Op::Atomic(Atomic::Load, access, Ordering::relaxed(Scope::Group)), ty, &[index]);
                Some(b.swap_until_done((access, ordering), index, guess, |b, old| b.updated(atomic, old, operands)))
            }
            Op::Atomic(..) if is_shared => {
                Some(b.push(node.op.with_access(access), node.ty, &[&[index], operands].concat()))
            }
            Op::Atomic(atomic, ..) => {
                let old = self.load(b, access, index, ty.bytes());
                let new = b.updated(atomic, old, operands);
                self.store(b, access, index, new);
                (atomic != Atomic::Store).then_some(old)
            }
            _ => {
                self.store(b, access, index, operands[0]);
                None
            }
        }
    }

    fn load(&self, b: &mut Builder, access: Access, index: Value, size: u64) -> Value {
        let count = size / self.data.element.bytes();
        if count == 1 {
            return b.load(access, self.data.element, index);
        }
        let [low, high] = [0, count / 2].map(|skip| {
            let index = b.alu_imm(Alu::IAdd, index, skip);
            let half = self.load(b, access, index, size / 2);
            b.as_int(half)
        });
        b.concat(low, high)
    }

    fn store(&self, b: &mut Builder, access: Access, index: Value, value: Value) {
        let count = b[value].ty.bytes() / self.data.element.bytes();
        if count == 1 {
            let element = b.bitcast(value, self.data.element);
            return b.store(access, index, element);
        }
        for (half, skip) in b.halves(value).into_iter().zip([0, count / 2]) {
            let index = b.alu_imm(Alu::IAdd, index, skip);
            self.store(b, access, index, half);
        }
    }
}

/// The lower half of an address, with as little 64-bit arithmetic as will do.
pub fn low_word(b: &mut Builder, address: Value) -> Value {
    scaled(b, address, 0, 8)
}

/// The lower half of `bytes`, divided by 2 to the power `shift`. It undoes the scaling of indices where it can.
fn scaled(b: &mut Builder, bytes: Value, shift: u32, depth: u32) -> Value {
    let node = b[bytes].clone();
    let divides = |b: &Builder, value: Value| b.trailing_zeros(value) >= shift;
    match (node.op, &node.args[..]) {
        (Op::Generic(_), &[inner]) if depth > 0 => scaled(b, inner, shift, depth - 1),
        (Op::Alu(Alu::Offset | Alu::IAdd), &[x, y]) if depth > 0 && (divides(b, x) || divides(b, y)) => {
            let terms = [x, y].map(|term| scaled(b, term, shift, depth - 1));
            b.alu(Alu::IAdd, &terms)
        }
        (Op::Alu(alu @ (Alu::Shl | Alu::IMul)), &[x, y])
            if let Some(factor) = b.bits(y).map(|c| if alu == Alu::Shl { 1 << (c % 64) } else { c })
                && factor.trailing_zeros() >= shift =>
        {
            let index = b.unsigned(x, Type::I32);
            b.alu_imm(Alu::IMul, index, factor >> shift)
        }
        _ => {
            let low = b.unsigned(bytes, Type::I32);
            b.alu_imm(Alu::AShr, low, shift.into())
        }
    }
}

/// Some of the bytes of an element.
pub struct Field {
    ty: Type,
    element: Type,
    /// The position of its lowest bit.
    shift: Value,
}

impl Field {
    pub fn new(b: &mut Builder, address: Value, ty: Type, element: Type) -> Self {
        let low = low_word(b, address);
        let byte = b.alu_imm(Alu::And, low, element.bytes() - 1);
        let bit = b.alu_imm(Alu::Shl, byte, 3);
        Self { ty, element, shift: b.unsigned(bit, element.as_int()) }
    }

    pub fn extract(&self, b: &mut Builder, element: Value) -> Value {
        let word = b.as_int(element);
        let lowered = b.alu(Alu::LShr, &[word, self.shift]);
        let bits = b.unsigned(lowered, self.ty.as_int());
        b.bitcast(bits, self.ty)
    }

    /// The mask that clears the field, and `value` in its place.
    fn position(&self, b: &mut Builder, value: Value) -> [Value; 2] {
        let fields = [b.constant(self.ty.as_int(), u64::MAX), b.as_int(value)];
        let [mask, bits] = fields.map(|field| {
            let wide = b.unsigned(field, self.element.as_int());
            b.alu(Alu::Shl, &[wide, self.shift])
        });
        [b.not(mask), bits]
    }

    /// The atomics that store `value` and leave the element's other bytes alone. They touch no bit that is already
    /// right, so work-items that all store the same value never see another.
    pub fn atomic_store(&self, b: &mut Builder, value: Value) -> [(Atomic, Value); 2] {
        let [keep, bits] = self.position(b, value);
        [(Atomic::And, b.alu(Alu::Or, &[keep, bits])), (Atomic::Or, bits)]
    }

    pub fn insert(&self, b: &mut Builder, element: Value, value: Value) -> Value {
        let ([keep, bits], word) = (self.position(b, value), b.as_int(element));
        let cleared = b.alu(Alu::And, &[word, keep]);
        let word = b.alu(Alu::Or, &[cleared, bits]);
        b.bitcast(word, self.element)
    }

    fn access(&self, b: &mut Builder, node: &Node, access: Access, index: Value, is_shared: bool) -> Option<Value> {
        let operands = &node.args[1..];
        let relaxed = Ordering::relaxed(Scope::Group);
        let old = match node.op {
            // Other work-items may be storing to the element's other bytes.
            Op::Store(_) if is_shared => {
                for (atomic, operand) in self.atomic_store(b, operands[0]) {
                    b.push(Op::Atomic(atomic, access, relaxed), self.element, &[index, operand]);
                }
                return None;
            }
            Op::Atomic(atomic, _, ordering) if is_shared => {
                let guess = b.constant(self.element, 0);
                let whole = b.swap_until_done((access, ordering), index, guess, |b, whole| {
                    let old = self.extract(b, whole);
                    let new = b.updated(atomic, old, operands);
                    self.insert(b, whole, new)
                });
                self.extract(b, whole)
            }
            op => {
                let element = b.load(access, self.element, index);
                let old = self.extract(b, element);
                if !operands.is_empty() {
                    let new =
                        if let Op::Atomic(atomic, ..) = op { b.updated(atomic, old, operands) } else { operands[0] };
                    let element = self.insert(b, element, new);
                    b.store(access, index, element);
                }
                old
            }
        };
        (node.ty != Type::Tuple).then_some(old)
    }
}
