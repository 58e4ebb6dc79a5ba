//! Makes every cycle a natural loop, without copying code.
//!
//! A cycle with several entries gets one new header that dispatches to them. That keeps every dominance that held
//! before, so no value needs repair.

use petgraph::algo::kosaraju_scc;
use petgraph::graphmap::DiGraphMap;

use crate::analysis::Cfg;
use crate::ir::{Block, Dispatch, Edge, Function};

pub fn make_reducible(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let irreducible = !cfg.order.iter().all(|&block| cfg.is_entered_naturally(block));
    if irreducible {
        // A set of blocks, and those outside it with edges into it.
        let mut regions = vec![(cfg.order, Vec::new())];
        while let Some((blocks, outside)) = regions.pop() {
            let sources: Vec<_> = blocks.iter().chain(&outside).copied().collect();
            for cycle in cycles(f, &blocks) {
                regions.push(give_one_entry(f, cycle, &sources));
            }
        }
    }
    irreducible
}

fn cycles(f: &Function, blocks: &[Block]) -> Vec<Vec<Block>> {
    let mut graph = DiGraphMap::<Block, (), rustc_hash::FxBuildHasher>::default();
    blocks.iter().for_each(|&block| _ = graph.add_node(block));
    for &block in blocks {
        for edge in f[block].terminator.edges() {
            if graph.contains_node(edge.to) {
                graph.add_edge(block, edge.to, ());
            }
        }
    }
    kosaraju_scc(&graph).into_iter().filter(|component| component.len() > 1).collect()
}

/// Gives the cycle's blocks but for its header, and the blocks that lead from the header to those.
fn give_one_entry(f: &mut Function, mut cycle: Vec<Block>, sources: &[Block]) -> (Vec<Block>, Vec<Block>) {
    cycle.sort_unstable();
    let holds = |block: &Block| cycle.binary_search(block).is_ok();
    let from_outside = sources.iter().filter(|source| !holds(source)).flat_map(|&source| f[source].terminator.edges());
    let mut entries: Vec<_> = from_outside.map(|edge| edge.to).filter(holds).collect();
    entries.sort_unstable();
    entries.dedup();
    if let [header] = entries[..] {
        cycle.retain(|&block| block != header);
        return (cycle, entries);
    }

    let header = f.add_block();
    let dispatch = Dispatch::new(f, header, &entries);
    for &source in sources {
        let mut terminator = std::mem::take(&mut f[source].terminator);
        for edge in terminator.edges_mut() {
            if let Some(args) = dispatch.arguments(f, edge) {
                *edge = Edge { to: header, args };
            }
        }
        f[source].terminator = terminator;
    }
    (cycle, dispatch.blocks)
}
