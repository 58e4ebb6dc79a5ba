//! Makes sequentially consistent atomics of the acquiring and releasing ones that Vulkan has.
//!
//! Before each, the work-item exchanges one word that the whole device shares. Those exchanges have a single order and
//! each synchronises with the one before, which gives the atomics a single order too.

use crate::abi::Input;
use crate::ir::{Access, Atomic, Function, Op, Ordering, Rewrite, Scope, Space, Type};

pub fn sequence_atomics(f: &mut Function) {
    // Operations that both read and write already synchronise with all earlier ones on their object, unless a store
    // comes between. So a kernel that only counts pays nothing.
    let needs_turns = f.instructions().any(|value| match f[value].op {
        Op::Atomic(Atomic::Store, ..) => true,
        Op::Atomic(Atomic::Load | Atomic::CompareExchange, _, ordering) | Op::Fence(ordering) => ordering.sequential,
        _ => false,
    });
    if !needs_turns {
        return;
    }
    f.rewrite(|b, value| {
        if let Op::Atomic(.., ordering) | Op::Fence(ordering) = b[value].op
            && ordering.sequential
        {
            let ordering = Ordering { global: true, ..Ordering::local(Scope::Device) };
            let args = [b.input(Input::Order), b.i32(0)];
            b.push(Op::Atomic(Atomic::Exchange, Access::new(Space::Global, 4), ordering), Type::I32, &args);
        }
        Rewrite::Keep
    });
}
