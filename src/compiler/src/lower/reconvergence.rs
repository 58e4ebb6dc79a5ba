//! Where a loop can go round both with and without a barrier, gives the ways with one an outer loop of their own.
//! Work-items then finish their iterations without a barrier, however many each needs, before any goes on to it.

use cranelift_entity::SecondaryMap;

use crate::analysis::{Cfg, Loops};
use crate::ir::{Block, Edge, Function, Terminator};

pub fn reconverge_before_barriers(f: &mut Function) -> bool {
    let is_barrier = |f: &Function, block: Block| f[block].body.iter().any(|&value| f[value].op.is_convergent());
    let cfg = Cfg::new(f);
    let mut changed = false;
    for found in Loops::new(&cfg).all {
        let header = found.header;
        let mut avoids = SecondaryMap::<Block, bool>::new();
        for &block in &found.blocks {
            avoids[block] = !is_barrier(f, block)
                && (block == header || cfg.predecessors(block).iter().any(|&source| avoids[source]));
        }
        let (inner, outer): (Vec<Block>, Vec<Block>) =
            cfg.predecessors(header).iter().partition(|&&source| avoids[source]);
        if inner.is_empty() || !outer.iter().any(|&source| cfg.dominates(header, source)) {
            continue;
        }
        let (around, args) = f.add_block_like(&f[header].params.clone());
        f[around].terminator = Terminator::Jump(Edge { to: header, args });
        for source in outer {
            f[source]
                .terminator
                .edges_mut()
                .iter_mut()
                .filter(|edge| edge.to == header)
                .for_each(|edge| edge.to = around);
        }
        changed = true;
    }
    changed
}
