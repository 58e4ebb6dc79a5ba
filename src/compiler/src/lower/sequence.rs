//! Gives atomics the order that the program asks for, and no more.
//!
//! Vulkan has no sequentially consistent order. But operations that both read and write, and that acquire and release,
//! have one anyway: each synchronises with all earlier ones on its object. So sequentially consistent loads become
//! updates that change nothing, and stores become exchanges.
//!
//! A fence has no object. It takes its turn on a word that all share, and then every sequentially consistent atomic
//! must do so too.

use crate::abi::Input;
use crate::analysis::{Pointers, may_spin};
use crate::ir::{
    Access, Atomic, Builder, Function, Node, Op, Ordering, Place, Rewrite, Scope, SlotData, Space, Type, Value,
};

/// Keeps the atomics on `local` memory within their group, and has them order only that memory.
pub fn narrow_atomics(f: &mut Function) {
    let atomics: Vec<_> = f.instructions().filter(|&value| matches!(f[value].op, Op::Atomic(..))).collect();
    if atomics.is_empty() {
        return;
    }
    let pointers = Pointers::new(f);
    let (local, others): (Vec<_>, Vec<_>) =
        atomics.into_iter().partition(|&value| match f[value].op.access().map(|access| access.place) {
            Some(Place::Memory(Space::Generic)) => pointers.spaces(f, f[value].args[0]) == [Space::Local],
            place => place == Some(Place::Memory(Space::Local)),
        });
    // Programs count on a lock in `local` memory to guard any memory. And the single order spans both kinds.
    let orders_global = may_spin(f) || others.into_iter().any(|value| is_sequential(f[value].op));
    for value in local {
        if let Op::Atomic(.., ordering) = &mut f[value].op {
            ordering.scope = Scope::Group;
            ordering.global &= orders_global;
        }
    }
}

fn is_sequential(op: Op) -> bool {
    matches!(op, Op::Atomic(.., ordering) | Op::Fence(ordering) if ordering.sequential)
}

/// Orders sequentially consistent fences, by an exchange before each and before each such atomic.
pub fn sequence_fences(f: &mut Function) {
    let orderings = || f.instructions().map(|value| f[value].op).filter(|&op| is_sequential(op));
    if !orderings().any(|op| matches!(op, Op::Fence(_))) {
        return;
    }
    let is_local =
        orderings().all(|op| matches!(op, Op::Atomic(.., ordering) | Op::Fence(ordering) if !ordering.global));
    let slot = is_local.then(|| f.slots.push(SlotData::new(Space::Local, 4, 4)));
    f.rewrite(|b, value| {
        if is_sequential(b[value].op) {
            let (space, word, ordering) = match slot {
                Some(slot) => (Space::Local, b.leaf(Op::Slot(slot), Type::I64), Ordering::local(Scope::Group)),
                None => {
                    (Space::Global, b.input(Input::Order), Ordering { global: true, ..Ordering::local(Scope::Device) })
                }
            };
            let zero = b.i32(0);
            b.push(Op::Atomic(Atomic::Exchange, Access::new(space, 4), ordering), Type::I32, &[word, zero]);
            if let Op::Atomic(.., ordering) = &mut b[value].op {
                ordering.sequential = false;
            }
        }
        Rewrite::Keep
    });
}

/// Makes the sequentially consistent atomics that are left both read and write.
pub fn sequence_atomics(f: &mut Function) -> bool {
    if !f.instructions().any(|value| matches!(f[value].op, Op::Atomic(.., ordering) if ordering.sequential)) {
        return false;
    }
    f.rewrite(|b, value| {
        let Node { op: Op::Atomic(atomic, access, given), args, .. } = b[value].clone() else { return Rewrite::Keep };
        let ty = b.accessed_type(value);
        let ordering = if given.sequential { Ordering { acquire: true, release: true, ..given } } else { given };
        let update_nothing = |b: &mut Builder| -> Value {
            let zero = b.constant(ty, 0);
            b.push(Op::Atomic(Atomic::Or, access, ordering), ty, &[args[0], zero])
        };
        match atomic {
            // Even a weaker store would end the chain in which each operation synchronises with all earlier ones.
            Atomic::Store => {
                b.push(Op::Atomic(Atomic::Exchange, access, ordering), ty, &args);
                Rewrite::Remove
            }
            Atomic::Load if given.sequential => Rewrite::Replace(update_nothing(b)),
            // One that fails only reads.
            Atomic::CompareExchange if given.sequential => {
                update_nothing(b);
                Rewrite::Keep
            }
            _ => Rewrite::Keep,
        }
    })
}
