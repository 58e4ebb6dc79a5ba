//! Gives a lock's holder a copy of the code that it shares, up to the release, with work-items that took no lock.
//!
//! Only a release that the waiting loop dominates can be brought into that loop.
//!
//! ```text
//! if (shared) lock();               if (shared) { lock(); work(); if (shared) unlock(); }
//! work();                     =>    else        {         work(); if (shared) unlock(); }
//! if (shared) unlock();
//! ```

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{
    CriticalSection, accesses_after, is_shared_write, location, only_polls, pass_values_through, split_after, tests,
};
use crate::analysis::{Cfg, Loop, Loops, reachable};
use crate::ir::{Block, Function, Value};

/// Each join between a lock and its release takes a round. This bounds how much a kernel grows.
const MAX_ROUNDS: usize = 16;

pub fn duplicate_shared_releases(f: &mut Function) -> bool {
    if !f.instructions().any(|value| is_shared_write(f, value)) {
        return false;
    }
    (0..MAX_ROUNDS).take_while(|_| duplicate_one(f)).count() > 0
}

fn duplicate_one(f: &mut Function) -> bool {
    let Some((header, release)) = find_shared_release(f) else { return false };
    split_after(f, &FxHashSet::from_iter([release]));
    let cfg = Cfg::new(f);
    let homes = cfg.homes(f);
    let reached = reached_from(f, &cfg, header);
    let Some(region) = homes[release].and_then(|end| last_shared_region(f, &cfg, &reached, end)) else { return false };

    // With one way out, through which all its values pass, the region can be copied without repairing what follows.
    let mut owners = SecondaryMap::new();
    region.blocks.iter().for_each(|&block| owners[block] = Some(0));
    let exit = f.add_block();
    let escaping = pass_values_through(f, &cfg, &homes, &owners, &[exit]);
    let is_defined = |value: Value, at: Block| homes[value].is_some_and(|home| cfg.dominates(home, at));
    region.join_at(f, exit, &escaping[0], is_defined);
    let copies = f.copy_blocks(&region.blocks);
    for &source in cfg.predecessors(region.header).iter().filter(|source| reached.contains(source)) {
        let entries = f[source].terminator.edges_mut().iter_mut().filter(|edge| edge.to == region.header);
        entries.for_each(|edge| edge.to = copies[&region.header]);
    }
    true
}

/// The header of a waiting loop, and a release of its lock that can also be reached without passing it.
fn find_shared_release(f: &Function) -> Option<(Block, Value)> {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let homes = cfg.homes(f);
    let tested: Vec<_> = loops.all.iter().map(|found| tests(f, &loops, found, &cfg, &homes)).collect();
    let all_tests: FxHashSet<_> = tested.iter().flatten().copied().collect();
    let shared_release = |(found, tests): (&Loop, &Vec<Value>)| {
        let is_outside = |value: Value| homes[value].is_none_or(|home| !loops.contains(found.header, home));
        if tests.is_empty() || !only_polls(f, tests, &is_outside) {
            return None;
        }
        let is_lock = |access: Value| tests.iter().any(|&test| location(f, test) == location(f, access));
        let is_release = |access: Value| is_shared_write(f, access) && !all_tests.contains(&access);
        let ends = |access: Value| is_lock(access) && (is_shared_write(f, access) || all_tests.contains(&access));
        // To come to a block that dominates the loop is to go round an outer one.
        let after = accesses_after(f, found, |to| !cfg.dominates(to, found.header), ends);
        let releases: Vec<_> = after.into_iter().filter(|&access| is_lock(access) && is_release(access)).collect();
        let is_own = |&release: &Value| homes[release].is_some_and(|home| cfg.dominates(found.header, home));
        releases.first().filter(|_| !releases.iter().any(is_own)).map(|&release| (found.header, release))
    };
    loops.all.iter().zip(&tested).find_map(shared_release)
}

/// The blocks that follow a loop, short of going round an outer one.
fn reached_from(f: &Function, cfg: &Cfg, header: Block) -> FxHashSet<Block> {
    reachable([header], |block| f.successors(block).filter(|&to| !cfg.dominates(to, header)))
}

/// The last block before `end` at which work-items that took no lock join, with the blocks from there to `end`.
///
/// Once that is copied, the join before it dominates the copy, so the next round can take both.
fn last_shared_region(f: &Function, cfg: &Cfg, reached: &FxHashSet<Block>, end: Block) -> Option<CriticalSection> {
    let is_join = |block: Block| {
        let is_entered = cfg.predecessors(block).iter().any(|source| !reached.contains(source));
        reached.contains(&block) && cfg.dominates(block, end) && is_entered
    };
    let join = cfg.order.iter().copied().rfind(|&block| is_join(block))?;
    let members =
        reachable([join, end], |block| cfg.predecessors(block).iter().copied().filter(move |_| block != join));
    let blocks: Vec<_> = cfg.order.iter().copied().filter(|block| members.contains(block)).collect();
    let is_loop = cfg.predecessors(join).iter().any(|&source| cfg.dominates(join, source));
    let converges = blocks.iter().flat_map(|&block| &f[block].body).any(|&value| f[value].op.is_convergent());
    (!is_loop && !converges).then_some(CriticalSection { header: join, blocks })
}
