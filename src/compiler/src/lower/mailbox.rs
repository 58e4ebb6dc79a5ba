//! Keeps one group function's mailbox from the next, with a barrier only where there can be a next.

use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{Block, Function, Op, Ordering, Scope, Value};

pub fn release_mailbox(f: &mut Function) {
    let releases = |f: &Function, value: Value| f[value].op == Op::ReleaseMailbox;
    let cfg = Cfg::new(f);
    let users: Vec<_> =
        cfg.order.iter().copied().filter(|&block| f[block].body.iter().any(|&value| releases(f, value))).collect();
    let mut leads_to_use = SecondaryMap::<Block, bool>::new();
    let mut pending = users.clone();
    while let Some(block) = pending.pop() {
        pending.extend(
            cfg.predecessors(block).iter().filter(|&&source| !std::mem::replace(&mut leads_to_use[source], true)),
        );
    }

    for block in users {
        if let Some(last) = f[block].body.iter().rposition(|&value| releases(f, value)).filter(|_| !leads_to_use[block])
        {
            f[block].body.remove(last);
        }
        for value in f[block].body.clone() {
            if releases(f, value) {
                f[value].op = Op::Barrier(Scope::Group, Ordering::local(Scope::Group));
            }
        }
    }
}
