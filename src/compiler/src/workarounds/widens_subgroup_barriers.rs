//! Lavapipe, in every version, counts a sub-group's barrier as one of the work-group, so that real ones let work-items
//! through early. Its sub-groups run in step without one.

use crate::ir::{Function, Op, Scope};

/// Leaves only the ordering of memory where a sub-group's barrier was.
pub fn weaken_subgroup_barriers(f: &mut Function) {
    for node in f.nodes.values_mut() {
        if let Op::Barrier(Scope::Subgroup, ordering) = node.op {
            node.op = Op::Fence(ordering);
        }
    }
}
