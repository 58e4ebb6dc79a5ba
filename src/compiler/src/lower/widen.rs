//! Keeps 8- and 16-bit integers in 32-bit ones, whose upper bits are zero.
//!
//! That is for the widths that a device lacks, and for both where its driver miscompiles them. There, memory is still
//! loaded and stored at its own width. Each number passes an optimisation barrier on its way in and out, or the driver
//! would narrow the arithmetic again:
//!
//! ```text
//! x:i16 = load p             n:i16 = load p
//! y:i16 = shl x, 8     =>    x:i32 = or (zext n), zero
//! store p, y                 y:i32 = and (shl x, 8), 0xffff
//!                            store p, narrow (or y, zero)
//! ```
//!
//! Needs: memory lowered, with no `local` array of integers that the device lacks.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::elements::Field;
use crate::ir::{
    Access, Alu, Atomic, Builder, Function, Node, Op, Ordering, Rewrite, Scope, Space, Type, Value, Values,
};
use crate::target::Target;

pub fn widen_integers(f: &mut Function, target: &Target) {
    let lacks = |ty: Type| ty.is_missing_from(target);
    let is_widened =
        |ty: Type| matches!(ty, Type::I8 | Type::I16) && (lacks(ty) || target.bugs.miscompiles_narrow_integers);
    access_whole_words(f, lacks);

    // What each instruction took, and what it gave.
    let mut types = SecondaryMap::with_default([Type::Tuple; 2]);
    for (value, node) in &f.nodes {
        let operand = node.args.get(usize::from(matches!(node.op, Op::Store(_))));
        types[value] = [operand.map_or(node.ty, |&operand| f[operand].ty), node.ty];
    }
    f.nodes.values_mut().filter(|node| is_widened(node.ty)).for_each(|node| node.ty = Type::I32);
    f.arrays.values_mut().filter(|array| lacks(array.element)).for_each(|array| array.element = Type::I32);
    f.forget_leaves();

    let mut boundary = Boundary::default();
    f.rewrite(|b, value| {
        let Node { op, ty, mut args } = b[value].clone();
        let [from, to] = types[value];
        let [takes_narrow, gives_narrow] = [from, to].map(|ty| is_widened(ty) && !lacks(ty));
        match op {
            Op::Load(_) | Op::Extract(_) | Op::Alu(Alu::Bitcast) if gives_narrow => {
                let narrow = b.push(op, to, &args);
                Rewrite::Replace(boundary.widen(b, narrow))
            }
            Op::Store(_) | Op::Alu(Alu::Bitcast) if takes_narrow => {
                let first = usize::from(matches!(op, Op::Store(_)));
                args[first..].iter_mut().for_each(|arg| *arg = boundary.narrow(b, *arg, from));
                Rewrite::Replace(b.push(op, ty, &args))
            }
            Op::Alu(alu) if is_widened(from) || is_widened(to) => {
                let result = compute(b, alu, from, ty, &args);
                let needs_mask = is_widened(to) && may_set_upper_bits(alu);
                Rewrite::Replace(if needs_mask { b.alu_imm(Alu::And, result, to.mask()) } else { result })
            }
            _ => Rewrite::Keep,
        }
    });
    f.compact();
}

/// Where numbers pass between memory or halves, which stay narrow, and arithmetic.
#[derive(Default)]
struct Boundary {
    /// What each widened number came from, so that a plain copy needs no conversion.
    sources: FxHashMap<Value, Value>,
}

impl Boundary {
    fn widen(&mut self, b: &mut Builder, narrow: Value) -> Value {
        let word = b.unsigned(narrow, Type::I32);
        let word = b.opaque(word);
        self.sources.insert(word, narrow);
        word
    }

    fn narrow(&self, b: &mut Builder, word: Value, ty: Type) -> Value {
        if let Some(&source) = self.sources.get(&word).filter(|&&source| b[source].ty == ty) {
            return source;
        }
        if let Some(bits) = b.bits(word) {
            return b.constant(ty, bits);
        }
        let unmasked = b.with_constant(Alu::And, word).filter(|&(_, mask)| mask == ty.mask());
        let word = b.opaque(unmasked.map_or(word, |(unmasked, _)| unmasked));
        b.unsigned(word, ty)
    }
}

fn may_set_upper_bits(alu: Alu) -> bool {
    use Alu::*;
    !matches!(alu, UDiv | URem | And | Or | Xor | LShr | UMin | UMax | ZExt | High | Concat | Select)
}

/// An operation on operands that were of type `from`, with a result that is now of type `ty`.
fn compute(b: &mut Builder, alu: Alu, from: Type, ty: Type, args: &[Value]) -> Value {
    use Alu::*;
    match alu {
        ZExt | Narrow => b.unsigned(args[0], ty),
        SExt => {
            let extended = sign_extended(b, args[0], from);
            b.resize(SExt, extended, ty)
        }
        High => {
            let high = b.alu_imm(LShr, args[0], (from.bits() / 2).into());
            b.unsigned(high, ty)
        }
        Concat => {
            let [low, high] = [args[0], args[1]].map(|half| b.unsigned(half, ty));
            let high = b.alu_imm(Shl, high, from.bits().into());
            b.alu(Or, &[low, high])
        }
        SDiv | SRem | AShr | SMin | SMax | SLt | SLe | SToF => {
            let args: Values = args.iter().map(|&arg| sign_extended(b, arg, from)).collect();
            b.push(Op::Alu(alu), ty, &args)
        }
        _ => b.push(Op::Alu(alu), ty, args),
    }
}

fn sign_extended(b: &mut Builder, value: Value, from: Type) -> Value {
    let wide = b.unsigned(value, Type::I32);
    let flipped = b.alu_imm(Alu::Xor, wide, from.sign_bit());
    b.alu_imm(Alu::ISub, flipped, from.sign_bit())
}

/// Reaches narrow integers in global memory through the words that hold them. Other work-items may be storing to a
/// word's other bytes, so stores are atomic, and then loads must be too.
fn access_whole_words(f: &mut Function, lacks: impl Fn(Type) -> bool) {
    let is_narrow = |f: &Function, value: Value| match f[value].op {
        Op::LoadVector(_, ty, _) => lacks(ty),
        op => op.access().is_some_and(|access| access.is_in(Space::Global)) && lacks(f.accessed_type(value)),
    };
    let stores = f.instructions().any(|value| matches!(f[value].op, Op::Store(_)) && is_narrow(f, value));
    let atomic = |atomic| Op::Atomic(atomic, Access::new(Space::Global, 4), Ordering::relaxed(Scope::Device));
    let locate = |b: &mut Builder, first: Value, ty: Type, component: u64| {
        let address = b.offset(first, component * ty.bytes());
        (b.alu_imm(Alu::And, address, !3), Field::new(b, address, ty, Type::I32))
    };
    let load = |b: &mut Builder, access: Access, first: Value, ty: Type, component: u64| {
        let (word, field) = locate(b, first, ty, component);
        let op = if stores { atomic(Atomic::Load) } else { Op::Load(Access { align: 4, ..access }) };
        let whole = b.push(op, Type::I32, &[word]);
        field.extract(b, whole)
    };

    let mut vectors = FxHashMap::<Value, Values>::default();
    f.rewrite(|b, value| {
        let Node { op, ty, args } = b[value].clone();
        match op {
            Op::Extract(component) if let Some(components) = vectors.get(&args[0]) => {
                Rewrite::Replace(components[component as usize])
            }
            _ if !is_narrow(b, value) => Rewrite::Keep,
            Op::Load(access) => Rewrite::Replace(load(b, access, args[0], ty, 0)),
            Op::LoadVector(access, ty, components) => {
                vectors.insert(
                    value,
                    (0..components.into()).map(|component| load(b, access, args[0], ty, component)).collect(),
                );
                Rewrite::Remove
            }
            _ => {
                for (component, &stored) in (0..).zip(&args[1..]) {
                    let ty = b[stored].ty;
                    let (word, field) = locate(b, args[0], ty, component);
                    for (kind, operand) in field.atomic_store(b, stored) {
                        b.push(atomic(kind), Type::I32, &[word, operand]);
                    }
                }
                Rewrite::Remove
            }
        }
    });
}
