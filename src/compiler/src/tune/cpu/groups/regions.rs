//! Divides a kernel into a skeleton, which a group goes through as one, and the regions of code that hang from it.
//!
//! The skeleton has the entry, the exit, the barriers, the branches that choose among blocks of the skeleton, and the
//! blocks where ways from several of those meet. It holds no other code. So a region has one way in and one way on.

use std::mem::take;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::analysis::Cfg;
use crate::ir::{Block, Builder, Edge, Function, Op, Scope, Terminator, Value, Values};

pub struct Skeleton {
    blocks: Vec<Block>,
    pub regions: Vec<ParallelRegion>,
}

pub struct ParallelRegion {
    /// The blocks of the skeleton that it comes from and leads to.
    pub source: Block,
    pub target: Block,
    /// In reverse postorder. Only the last leads to the target.
    pub blocks: Vec<Block>,
}

impl ParallelRegion {
    pub fn entry(&self) -> Block {
        self.blocks[0]
    }

    pub fn exit(&self) -> Block {
        self.blocks[self.blocks.len() - 1]
    }

    pub fn instructions(&self, f: &Function) -> impl Iterator<Item = Value> {
        self.blocks.iter().flat_map(|&block| &f[block].body).copied()
    }
}

pub fn is_barrier(f: &Function, value: Value) -> bool {
    matches!(f[value].op, Op::Barrier(scope, _) if scope != Scope::Subgroup)
}

type Marks = SecondaryMap<Block, bool>;
/// For each block outside the skeleton, the place that a flood reached it from.
type Labels = SecondaryMap<Block, Option<Block>>;

impl Skeleton {
    /// Gives nothing if some code leads neither to a barrier nor to the exit.
    pub fn divide(f: &mut Function) -> Option<Self> {
        let mut marks = split_blocks(f);
        let cfg = Cfg::new(f);
        let successors = |block: Block| f[block].terminator.edges().iter().map(|edge| edge.to).collect();
        let predecessors = |block: Block| cfg.predecessors(block).into();
        let (entries, targets) = loop {
            let marked = || cfg.order.iter().copied().filter(|&block| marks[block]);
            let firsts = marked().flat_map(successors).map(|entry| (entry, entry));
            let lasts = marked().flat_map(|target| cfg.predecessors(target).iter().map(move |&last| (last, target)));
            let entries = flood(&marks, firsts, successors);
            let targets = flood(&marks, lasts, predecessors);
            let is_contested = |block: Block| {
                let differs = |labels: &Labels, others: Blocks| {
                    others.iter().any(|&other| !marks[other] && labels[other] != labels[block])
                };
                !marks[block] && (differs(&entries, predecessors(block)) || differs(&targets, successors(block)))
            };
            if cfg.order.iter().any(|&block| !marks[block] && targets[block].is_none()) {
                return None;
            }
            let contested: Vec<_> = cfg.order.iter().copied().filter(|&block| is_contested(block)).collect();
            if contested.is_empty() {
                break (entries, targets);
            }
            contested.into_iter().for_each(|block| marks[block] = true);
        };

        let mut regions = Vec::new();
        let mut positions = FxHashMap::default();
        for &block in &cfg.order {
            let Some((entry, target)) = entries[block].zip(targets[block]) else { continue };
            let position = *positions.entry(entry).or_insert_with(|| {
                regions.push(ParallelRegion { source: cfg.predecessors(entry)[0], target, blocks: Vec::new() });
                regions.len() - 1
            });
            regions[position].blocks.push(block);
        }
        regions.iter_mut().for_each(|region| join_exits(f, region));
        Some(Self { blocks: cfg.order.iter().copied().filter(|&block| marks[block]).collect(), regions })
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> {
        self.blocks.iter().copied()
    }
}

/// Gives each block's parameters, each barrier, each branch and each of its edges a block apart from all other code.
/// Marks the entry, the exit and the barriers.
fn split_blocks(f: &mut Function) -> Marks {
    let mut marks = Marks::new();
    let blocks = f.blocks.keys();
    let exit = f.join_returns();
    f[exit].terminator = Terminator::Return(Values::new());
    (marks[Function::ENTRY], marks[exit]) = (true, true);
    let begin_block = |b: &mut Builder| {
        let next = b.add_block();
        b.jump(next, &[]);
        b.block = next;
    };
    for block in blocks {
        let (body, mut terminator) = (take(&mut f[block].body), take(&mut f[block].terminator));
        let b = &mut Builder::new(f, block);
        begin_block(b);
        for value in body {
            if is_barrier(b, value) {
                begin_block(b);
                marks[b.block] = true;
                b.place(value);
                begin_block(b);
            } else {
                b.place(value);
            }
        }
        if let Terminator::Branch(_, edges) = &mut terminator {
            begin_block(b);
            for edge in edges {
                let own = b.add_block();
                b[own].terminator = Terminator::Jump(std::mem::replace(edge, Edge::new(own, &[])));
            }
        }
        b.end(terminator);
    }
    marks
}

type Blocks = SmallVec<[Block; 2]>;

/// Spreads the labels of the `seeds` over unmarked blocks. The first to reach a block stays.
fn flood(marks: &Marks, seeds: impl Iterator<Item = (Block, Block)>, onward: impl Fn(Block) -> Blocks) -> Labels {
    let mut labels = Labels::new();
    let mut pending = seeds.collect::<Vec<_>>();
    while let Some((block, label)) = pending.pop() {
        if !marks[block] && labels[block].is_none() {
            labels[block] = Some(label);
            pending.extend(onward(block).into_iter().map(|next| (next, label)));
        }
    }
    labels
}

/// Ends a region with the one block that leads to its target.
fn join_exits(f: &mut Function, region: &mut ParallelRegion) {
    let is_exit = |&block: &Block| f[block].terminator.edges().iter().any(|edge| edge.to == region.target);
    let exits: Vec<_> = region.blocks.iter().copied().filter(is_exit).collect();
    let passed = match exits[..] {
        [only] => Some(take(&mut f[only].terminator.edges_mut()[0].args)),
        _ => None,
    };
    let (exit, args) = match passed {
        Some(args) => (f.add_block(), args),
        None => f.add_block_like(&f[region.target].params.clone()),
    };
    f[exit].terminator = Terminator::Jump(Edge { to: region.target, args });
    exits.into_iter().for_each(|block| f[block].terminator.edges_mut()[0].to = exit);
    region.blocks.push(exit);
}
