//! Simplifies control flow: joins blocks that follow one another, skips empty ones, and turns short branches into
//! selects.

use std::mem::take;

use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{Alu, Block, Builder, Edge, Function, Op, Terminator, Value};

/// The most work that is done for nothing in place of a branch around it.
const MAX_SPECULATED: usize = 12;

struct Flow<'f> {
    f: &'f mut Function,
    incoming: SecondaryMap<Block, usize>,
    is_header: SecondaryMap<Block, bool>,
}

pub fn simplify_flow(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let mut flow = Flow { f, incoming: SecondaryMap::new(), is_header: SecondaryMap::new() };
    for &block in &cfg.order {
        flow.incoming[block] = cfg.predecessors(block).len();
        flow.is_header[block] = cfg.predecessors(block).iter().any(|&source| cfg.rank(source) >= cfg.rank(block));
    }
    let mut changed = false;
    // Inner branches go first, so that a nest collapses in one sweep. Long blocks are joined afterwards, from the
    // front, so that no code is moved twice.
    for &block in cfg.order.iter().rev() {
        while flow.join(block, MAX_SPECULATED) || flow.skip_empty(block) || flow.flatten(block) || flow.chain(block) {
            changed = true;
        }
    }
    for &block in &cfg.order {
        while flow.join(block, usize::MAX) {
            changed = true;
        }
    }
    if changed {
        f.resolve_aliases();
    }
    changed
}

impl Flow<'_> {
    /// Appends the block that only `block` jumps to.
    fn join(&mut self, block: Block, longest: usize) -> bool {
        let Terminator::Jump(edge) = &self.f[block].terminator else { return false };
        if self.incoming[edge.to] != 1 || edge.to == block || self.f[edge.to].body.len() > longest {
            return false;
        }
        let edge = edge.clone();
        self.f[block].terminator = self.absorb(block, &edge);
        true
    }

    /// Moves the code of an edge's target to the end of `block`, and gives its terminator.
    fn absorb(&mut self, block: Block, edge: &Edge) -> Terminator {
        let next = take(&mut self.f[edge.to]);
        next.params.iter().zip(&edge.args).for_each(|(&param, &arg)| self.f.replace(param, arg));
        self.f[block].body.extend(next.body);
        next.terminator
    }

    /// Loop headers keep their edges: merging two loops would change where work-items meet.
    fn skip_empty(&mut self, block: Block) -> bool {
        for index in 0..self.f[block].terminator.edges().len() {
            let via = self.f[block].terminator.edges()[index].to;
            let data = &self.f[via];
            if let (Terminator::Jump(onward), [], []) = (&data.terminator, &data.params[..], &data.body[..])
                && !self.is_header[via]
                && !self.is_header[onward.to]
            {
                let onward = onward.clone();
                self.incoming[via] -= 1;
                if self.incoming[via] == 0 {
                    self.f[via] = Default::default();
                } else {
                    self.incoming[onward.to] += 1;
                }
                self.f[block].terminator.edges_mut()[index] = onward;
                return true;
            }
        }
        false
    }

    /// The terminator of the edge's target, if its code could as well run before the branch.
    fn speculable(&self, edge: &Edge) -> Option<&Terminator> {
        let data = &self.f[edge.to];
        let cost = |&value: &Value| match self.f[value].op {
            Op::Alu(Alu::Bitcast) | Op::Generic(_) => 0,
            Op::Alu(Alu::FDiv | Alu::Sqrt | Alu::Rsqrt | Alu::RoughRecip | Alu::RoughRsqrt) => 4,
            Op::Alu(Alu::Exp2 | Alu::Log2 | Alu::Log | Alu::Sin | Alu::Cos) => MAX_SPECULATED,
            op if op.is_speculable() => 1,
            _ => MAX_SPECULATED + 1,
        };
        let is_short =
            data.body.len() <= 2 * MAX_SPECULATED && data.body.iter().map(cost).sum::<usize>() <= MAX_SPECULATED;
        (self.incoming[edge.to] == 1 && is_short).then_some(&data.terminator)
    }

    /// One edge in place of two to the same block.
    fn merge_edges(&mut self, block: Block, condition: Value, [then, otherwise]: [&Edge; 2]) -> Edge {
        self.incoming[then.to] -= 1;
        let mut b = Builder::new(self.f, block);
        let args =
            then.args.iter().zip(&otherwise.args).map(|(&x, &y)| if x == y { x } else { b.select(condition, x, y) });
        Edge { to: then.to, args: args.collect() }
    }

    /// Replaces a branch whose short arms meet at once by selects.
    fn flatten(&mut self, block: Block) -> bool {
        let Terminator::Branch(condition, edges) = self.f[block].terminator.clone() else { return false };
        let onward = edges.each_ref().map(|edge| match self.speculable(edge) {
            Some(Terminator::Jump(onward)) => Some(onward.clone()),
            _ => None,
        });
        let ends = [0, 1].map(|arm| onward[arm].as_ref().unwrap_or(&edges[arm]));
        if ends[0].to != ends[1].to {
            return false;
        }
        for (edge, _) in edges.iter().zip(&onward).filter(|(_, onward)| onward.is_some()) {
            self.absorb(block, edge);
        }
        self.f[block].terminator = Terminator::Jump(self.merge_edges(block, condition, ends));
        true
    }

    /// Replaces two tests that share a way out, as `&&` and `||` leave them, by one.
    fn chain(&mut self, block: Block) -> bool {
        let Terminator::Branch(first, edges) = self.f[block].terminator.clone() else { return false };
        for on in 0..2 {
            let Some(Terminator::Branch(second, further)) = self.speculable(&edges[on]).cloned() else { continue };
            let out = &edges[1 - on];
            let Some(also_out) = further.iter().position(|edge| edge.to == out.to) else { continue };
            self.absorb(block, &edges[on]);
            let mut b = Builder::new(self.f, block);
            let passes =
                [(first, on), (second, 1 - also_out)].map(|(test, edge)| if edge == 0 { test } else { b.not(test) });
            let both = b.alu(Alu::And, &passes);
            let out = self.merge_edges(block, passes[0], [&further[also_out], out]);
            self.f[block].terminator = Terminator::Branch(both, [further[1 - also_out].clone(), out]);
            return true;
        }
        false
    }
}
