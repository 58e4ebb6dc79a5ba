//! Makes a loop of compare-and-exchange of each atomic operation that the device has no instruction for.
//!
//! Those on 16 bits change the word that they lie in. It runs before arithmetic is fitted to the device, so that a sum
//! in such a loop is as exact as any other.

use super::Field;
use crate::abi::check::Site;
use crate::ir::{Access, Alu, Atomic, Function, Node, Op, Ordering, Rewrite, Type};
use crate::target::{Options, Target};

pub fn emulate_atomics(f: &mut Function, target: &Target, options: &Options) -> bool {
    let has = target.has.float_atomics;
    let keeps_doubles = target.has.fp64.is_some() && (target.probed.denormals64 || options.denorms_are_zero);
    f.rewrite(|b, value| {
        let Node { op: Op::Atomic(atomic, access, ordering), args, .. } = b[value].clone() else {
            return Rewrite::Keep;
        };
        let ty = b.accessed_type(value);
        let address = args[0];
        let operands = &args[1..];
        let is_native = match (ty, atomic) {
            (Type::I16, _) => false,
            (Type::I32, Atomic::FAdd) => has.add32,
            (Type::I32, Atomic::FMin | Atomic::FMax) => has.min_max32,
            (_, Atomic::FAdd) => has.add64 && keeps_doubles,
            (_, Atomic::FMin | Atomic::FMax) => has.min_max64 && keeps_doubles,
            _ => true,
        };
        if is_native {
            return Rewrite::Keep;
        }
        let look = |access| Op::Atomic(Atomic::Load, access, Ordering::relaxed(ordering.scope));
        if ty != Type::I16 {
            let guess = b.push(look(access), ty, &[address]);
            let old = b.swap_until_done((access, ordering), address, guess, |b, old| b.updated(atomic, old, operands));
            return Rewrite::Replace(old);
        }
        let field = Field::new(b, address, ty, Type::I32);
        let access = Access { align: 4, site: Site::NONE, ..access };
        let args = [b.i64(0), b.alu_imm(Alu::And, address, 2)];
        let back = b.alu(Alu::ISub, &args);
        let word = b.alu(Alu::Offset, &[address, back]);
        let whole = if atomic == Atomic::Load {
            b.push(Op::Atomic(atomic, access, ordering), Type::I32, &[word])
        } else {
            let guess = b.push(look(access), Type::I32, &[word]);
            b.swap_until_done((access, ordering), word, guess, |b, whole| {
                let old = field.extract(b, whole);
                let new = b.updated(atomic, old, operands);
                field.insert(b, whole, new)
            })
        };
        (atomic != Atomic::Store).then(|| field.extract(b, whole)).into()
    })
}
