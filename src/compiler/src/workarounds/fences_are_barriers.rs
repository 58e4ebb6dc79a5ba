//! Lavapipe before Mesa 26 counts a fence, even the one within an atomic, as a barrier of the work-group, so that real
//! ones let work-items through early.

use crate::ir::{Access, Function, Op, Ordering, Rewrite};

/// Takes out every ordering but those of barriers. Volatile accesses keep the driver from moving any access
/// past where one was, and its own atomics order the rest.
pub fn remove_fences(f: &mut Function) {
    let mut had_fence = false;
    f.rewrite(|b, value| match &mut b[value].op {
        Op::Fence(_) => {
            had_fence = true;
            Rewrite::Remove
        }
        Op::Atomic(.., ordering) => {
            had_fence |= !ordering.is_relaxed();
            *ordering = Ordering::relaxed(ordering.scope);
            Rewrite::Keep
        }
        _ => Rewrite::Keep,
    });
    for node in f.nodes.values_mut().filter(|_| had_fence) {
        node.op = node.op.access().map_or(node.op, |access| node.op.with_access(Access { volatile: true, ..access }));
    }
}
