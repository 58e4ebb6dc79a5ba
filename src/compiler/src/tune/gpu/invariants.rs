//! Loop-invariant code motion.
//!
//! Each value that leaves a loop holds a register throughout it, so only so many leave, and the costliest go first.
//! Division may run where it would not have, which is harmless once divisors are guarded.

use std::cmp::Reverse;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Cfg, Loop, Loops};
use crate::ir::{Alu, Block, Function, Op, Value};

/// The most values that leave one loop.
const MAX_HOISTED: usize = 8;
/// A value is worth its register if it takes at least so many instructions.
const LEAST_COST: u32 = 2;

pub fn hoist_invariants(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let mut changed = false;
    for found in &Loops::new(&cfg).all {
        let hoisted = choose(f, &cfg, found);
        let Some(before) = cfg.dominator(found.header).filter(|_| !hoisted.is_empty()) else { continue };
        for &block in &found.blocks {
            let (leaving, staying): (Vec<_>, _) = f[block].body.iter().partition(|value| hoisted.contains(value));
            f[block].body = staying;
            f[before].body.extend(leaving);
        }
        changed = true;
    }
    changed
}

/// The instructions that are to leave the loop.
fn choose(f: &Function, cfg: &Cfg, found: &Loop) -> FxHashSet<Value> {
    let latches = || cfg.predecessors(found.header).iter().filter(|&&source| cfg.dominates(found.header, source));
    let runs_every_iteration = |block: Block| latches().all(|&latch| cfg.dominates(block, latch));
    let mut varying = FxHashSet::default();
    // For each invariant, the instructions that it takes within the loop.
    let mut costs = FxHashMap::<Value, u32>::default();
    let mut used = Vec::new();
    for &block in &found.blocks {
        varying.extend(&f[block].params);
        let is_frequent = runs_every_iteration(block);
        for &value in &f[block].body {
            let args = &f[value].args;
            match f[value].op {
                Op::Alu(alu) if is_frequent && !args.iter().any(|arg| varying.contains(arg)) => {
                    let of_operands = args.iter().filter_map(|arg| costs.get(arg));
                    costs.insert(value, of_operands.fold(cost(alu), |sum, &more| sum.saturating_add(more)));
                }
                _ => {
                    varying.insert(value);
                    used.extend(args);
                }
            }
        }
        used.extend(f[block].terminator.uses());
    }

    // A constant offset is part of its access, and neighbours share what it is added to.
    let mut pending: Vec<_> = used.into_iter().map(|value| f.base_and_offset(value).0).collect();
    pending.retain(|value| costs.get(value).is_some_and(|&cost| cost >= LEAST_COST));
    pending.sort_unstable_by_key(|value| (Reverse(costs[value]), *value));
    pending.dedup();
    pending.truncate(MAX_HOISTED);
    let mut hoisted = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if costs.contains_key(&value) && hoisted.insert(value) {
            pending.extend(&f[value].args);
        }
    }
    hoisted
}

fn cost(alu: Alu) -> u32 {
    use Alu::*;
    match alu {
        Bitcast | Narrow | High | Concat | ZExt | FNeg | FAbs => 0,
        UDiv | SDiv | URem | SRem => 20,
        FDiv | Sqrt | Rsqrt | RoughRecip | RoughRsqrt | Exp2 | Log2 | Log | Sin | Cos => 4,
        _ => 1,
    }
}
