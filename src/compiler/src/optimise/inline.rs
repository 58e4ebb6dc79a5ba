//! Replaces calls by the callee's code.
//!
//! Leaves: the calls for which `callee` gives no function, and those that the callees make.

use rustc_hash::FxHashMap;

use crate::ir::{Copier, Edge, Function, Node, Op, Rewrite, Symbol, Terminator, Values};

pub fn inline_calls<'c>(f: &mut Function, callee: impl Fn(Symbol) -> Option<&'c Function>) -> bool {
    let mut results = FxHashMap::default();
    f.rewrite(|b, value| match b[value].clone() {
        Node { op: Op::Call(symbol), args, .. } if let Some(callee) = callee(symbol) => {
            let entry = b.block;
            let after = b.add_block();
            results.insert(value, callee.returns.iter().map(|&ty| b.add_param(after, ty)).collect::<Values>());
            for block in Copier::copy(callee, b, entry, &args) {
                if let Terminator::Return(args) = b[block].terminator.clone() {
                    b[block].terminator = Terminator::Jump(Edge { to: after, args });
                }
            }
            b.block = after;
            Rewrite::Remove
        }
        Node { op: Op::Extract(index), args, .. } if let Some(results) = results.get(&args[0]) => {
            Rewrite::Replace(results[index as usize])
        }
        _ => Rewrite::Keep,
    })
}
