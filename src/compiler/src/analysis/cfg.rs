//! Block order, predecessors and dominance.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use crate::ir::{Block, Function, Value, reverse_postorder};

/// The shape of a function's reachable blocks when it was computed.
pub struct Cfg {
    /// The reachable blocks in reverse postorder.
    pub order: Vec<Block>,
    blocks: SecondaryMap<Block, Info>,
}

#[derive(Clone, Default)]
struct Info {
    rank: Option<u32>,
    /// One entry for each incoming edge.
    predecessors: SmallVec<[Block; 2]>,
    dominator: Option<Block>,
    /// The block's place in a preorder walk of the dominator tree, and the size of its subtree.
    preorder: u32,
    subtree: u32,
}

impl Cfg {
    pub fn new(f: &Function) -> Self {
        let mut cfg = Self { order: reverse_postorder(f), blocks: SecondaryMap::with_capacity(f.blocks.len()) };
        for (rank, &block) in (0..).zip(&cfg.order) {
            cfg.blocks[block].rank = Some(rank);
            for edge in f[block].terminator.edges() {
                cfg.blocks[edge.to].predecessors.push(block);
            }
        }
        cfg.find_dominators();
        cfg.number_dominator_tree();
        cfg
    }

    /// The iterative algorithm of Cooper, Harvey and Kennedy.
    fn find_dominators(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &block in &self.order[1..] {
                let known = |&p: &Block| p == Function::ENTRY || self.blocks[p].dominator.is_some();
                // Latest first: the common ancestor then only climbs, however many predecessors there are.
                let predecessors = self.predecessors(block).iter().rev().copied();
                let dominator = predecessors.filter(known).reduce(|a, b| self.common_dominator(a, b));
                changed |= self.blocks[block].dominator != dominator;
                self.blocks[block].dominator = dominator;
            }
        }
    }

    fn common_dominator(&self, mut a: Block, mut b: Block) -> Block {
        while a != b {
            let later = if self.rank(a) > self.rank(b) { &mut a } else { &mut b };
            *later = self.dominator(*later).unwrap_or(Function::ENTRY);
        }
        a
    }

    fn number_dominator_tree(&mut self) {
        for &block in self.order.iter().rev() {
            self.blocks[block].subtree += 1;
            if let Some(parent) = self.dominator(block) {
                self.blocks[parent].subtree += self.blocks[block].subtree;
            }
        }
        let mut used = SecondaryMap::<Block, u32>::new();
        for &block in &self.order {
            if let Some(parent) = self.dominator(block) {
                self.blocks[block].preorder = self.blocks[parent].preorder + 1 + used[parent];
                used[parent] += self.blocks[block].subtree;
            }
        }
    }

    /// The block's index in [`Self::order`].
    pub fn rank(&self, block: Block) -> u32 {
        self.blocks[block].rank.unwrap_or(u32::MAX)
    }

    /// The source of each edge into `block`, in reverse postorder.
    pub fn predecessors(&self, block: Block) -> &[Block] {
        &self.blocks[block].predecessors
    }

    /// The immediate dominator.
    pub fn dominator(&self, block: Block) -> Option<Block> {
        self.blocks[block].dominator
    }

    /// Whether every path to `b` passes through `a`. Both must be reachable.
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        self.blocks[b].preorder.wrapping_sub(self.blocks[a].preorder) < self.blocks[a].subtree
    }

    /// Whether every edge that leads back to `block` comes from a block that it dominates.
    pub fn is_entered_naturally(&self, block: Block) -> bool {
        let is_natural = |&source: &Block| self.rank(source) < self.rank(block) || self.dominates(block, source);
        self.predecessors(block).iter().all(is_natural)
    }

    /// The blocks in a preorder of the dominator tree, siblings in reverse postorder.
    pub fn dominator_order(&self) -> Vec<Block> {
        let mut order = self.order.clone();
        order.sort_unstable_by_key(|&block| self.blocks[block].preorder);
        order
    }

    /// The block that defines each parameter and instruction.
    pub fn homes(&self, f: &Function) -> SecondaryMap<Value, Option<Block>> {
        let mut homes = SecondaryMap::with_capacity(f.nodes.len());
        for &block in &self.order {
            f[block].params.iter().chain(&f[block].body).for_each(|&value| homes[value] = Some(block));
        }
        homes
    }
}

/// The `starts`, and the blocks that any number of steps to a `next` one lead to.
pub fn reachable<I: IntoIterator<Item = Block>>(
    starts: impl IntoIterator<Item = Block>,
    mut next: impl FnMut(Block) -> I,
) -> FxHashSet<Block> {
    let mut reached = FxHashSet::default();
    let mut pending: Vec<_> = starts.into_iter().collect();
    while let Some(block) = pending.pop() {
        if reached.insert(block) {
            pending.extend(next(block));
        }
    }
    reached
}
