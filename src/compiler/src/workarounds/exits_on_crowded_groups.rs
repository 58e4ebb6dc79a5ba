//! The largest group that Turnip can run, where a kernel has a barrier.
//!
//! All waves of such a group must be resident at once, and they share one stack for divergent branches. Turnip (seen in
//! Mesa 26.1) calls `exit` if they do not fit.

use crate::analysis::structure::nesting_depth;
use crate::ir::{Function, Op, Scope};
use crate::lower::{make_reducible, reconverge_before_barriers};

/// The entries of that stack on the smallest Adreno that Turnip drives.
const STACK_ENTRIES: u32 = 256;
/// The most entries that one wave is given.
const MAX_ENTRIES_OF_WAVE: u32 = 64;
/// What later lowering may add to the depth: image functions, generic pointers, narrow stores and tests of bounds.
const LOWERING_DEPTH: u32 = 4;
const MAX_WAVES: u32 = 16;
const WAVE_LANES: u32 = 64;

/// The most work-items in a group, unless only the device's own limit holds.
pub fn resident_work_items(f: &Function) -> Option<u32> {
    f.nodes.values().find(|node| matches!(node.op, Op::Barrier(Scope::Group, _)))?;
    let mut f = f.clone();
    make_reducible(&mut f);
    reconverge_before_barriers(&mut f);
    let entries = (nesting_depth(&f)? + LOWERING_DEPTH).next_multiple_of(2).min(MAX_ENTRIES_OF_WAVE);
    let waves = STACK_ENTRIES / entries;
    (waves < MAX_WAVES).then(|| (1 << waves.ilog2()) * WAVE_LANES)
}
