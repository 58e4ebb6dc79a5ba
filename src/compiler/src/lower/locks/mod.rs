//! Lets a work-item that has left a waiting loop go on to release those that are still in it.
//!
//! The lanes of a sub-group leave a loop together, so one that has taken a lock would wait for its neighbours, which
//! wait for the lock. This brings the code up to the release into the loop:
//!
//! ```text
//! while (!take(lock));                do { taken = take(lock);
//! work();                     ->           if (taken) { work(); release(lock); }
//! release(lock);                      } while (!taken);
//! ```
//!
//! A `break` after the release is the same flow as on the left. A release stays where it is if a barrier comes before
//! it.

mod deadlocks;
mod shared_releases;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::{Cfg, Loop, Loops};
use crate::ir::{Atomic, Block, Dispatch, Edge, Function, Op, Place, Rewrite, Space, Type, Value};

pub use deadlocks::refuse_deadlocks;
pub use shared_releases::duplicate_shared_releases;

pub fn release_locks_in_their_loops(f: &mut Function) -> bool {
    if !f.instructions().any(|value| is_shared_write(f, value)) {
        return false;
    }
    let mut waits = find_waits(f);
    let changed = !waits.is_empty();
    split_after(f, &waits.iter().flat_map(|wait| wait.releases.iter().copied()).collect());
    // Each round takes regions that do not overlap, so there are as many rounds as locks are held at once.
    while !waits.is_empty() {
        let cfg = Cfg::new(f);
        let homes = cfg.homes(f);
        let mut owners = SecondaryMap::<Block, Option<usize>>::new();
        let mut regions = Vec::new();
        waits.retain(|wait| {
            let Some(region) = CriticalSection::find(f, &cfg, &homes, wait) else { return false };
            let overlaps = region.blocks.iter().any(|&block| owners[block].is_some());
            if !overlaps {
                region.blocks.iter().for_each(|&block| owners[block] = Some(regions.len()));
                regions.push(region);
            }
            overlaps
        });
        let latches: Vec<_> = regions.iter().map(|_| f.add_block()).collect();
        let escaping = pass_values_through(f, &cfg, &homes, &owners, &latches);
        for ((region, latch), escaping) in regions.iter().zip(latches).zip(escaping) {
            let is_defined = |value: Value, at: Block| homes[value].is_some_and(|home| cfg.dominates(home, at));
            region.join_at(f, latch, &escaping, is_defined);
        }
    }
    changed
}

/// A loop that may wait for other work-items, and the later writes that they may be waiting for.
struct Wait {
    header: Block,
    releases: Vec<Value>,
}

/// Whether an access is of the kind through which work-items signal to one another.
fn is_shared(f: &Function, value: Value) -> bool {
    let op = f[value].op;
    op.access().is_some_and(|access| {
        let space = match access.place {
            Place::Memory(space) => space,
            Place::Element(array) => f[array].space,
        };
        space != Space::Private && (access.volatile || matches!(op, Op::Atomic(..)))
    })
}

fn is_shared_write(f: &Function, value: Value) -> bool {
    is_shared(f, value) && !matches!(f[value].op, Op::Load(_) | Op::Atomic(Atomic::Load, ..))
}

fn location(f: &Function, access: Value) -> (Option<Place>, Vec<Term>) {
    // Branches that do not dominate each other each compute the address anew, so it is compared as an expression.
    let mut terms = Vec::new();
    let mut pending = vec![f[access].args[0]];
    while let Some(value) = pending.pop() {
        if matches!(f[value].op, Op::Alu(_)) && terms.len() < MAX_TERMS {
            terms.push(Term::Operation(f[value].op, f[value].ty));
            pending.extend(&f[value].args);
        } else {
            terms.push(Term::Value(value));
        }
    }
    (f[access].op.access().map(|access| access.place), terms)
}

/// A node of an expression, in prefix order.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Term {
    Operation(Op, Type),
    Value(Value),
}

/// How much of an address's expression is compared.
const MAX_TERMS: usize = 16;

/// The shared reads on which the branches of a loop depend, leaving out those of the loops within it.
fn tests(
    f: &Function,
    loops: &Loops,
    found: &Loop,
    cfg: &Cfg,
    homes: &SecondaryMap<Value, Option<Block>>,
) -> Vec<Value> {
    let mut pending: Vec<_> = found.blocks.iter().flat_map(|&block| f[block].terminator.operands()).copied().collect();
    let mut seen = FxHashSet::default();
    let mut tests = Vec::new();
    while let Some(value) = pending.pop() {
        let Some(home) = homes[value].filter(|&home| loops.contains(found.header, home) && seen.insert(value)) else {
            continue;
        };
        if is_shared(f, value) {
            tests.extend((loops.around(home).next() == Some(found.header)).then_some(value));
        } else if f[value].op != Op::Param {
            pending.extend(&f[value].args);
        } else if let Some(index) = f[home].params.iter().position(|&param| param == value) {
            let edges = cfg.predecessors(home).iter().flat_map(|&source| f[source].terminator.edges());
            pending.extend(edges.filter(|edge| edge.to == home).map(|edge| edge.args[index]));
        }
    }
    tests
}

/// The waiting loops that have a release after them, the later ones first.
fn find_waits(f: &Function) -> Vec<Wait> {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let homes = cfg.homes(f);
    let tested: Vec<_> = loops.all.iter().map(|found| tests(f, &loops, found, &cfg, &homes)).collect();
    let all_tests: FxHashSet<_> = tested.iter().flatten().copied().collect();
    let is_release = |value: Value| is_shared_write(f, value) && !all_tests.contains(&value);
    let released: FxHashSet<_> =
        f.instructions().filter(|&value| is_release(value)).map(|value| location(f, value)).collect();

    let wait = |(found, tests): (&Loop, &Vec<Value>)| {
        let is_inside = |block: Block| loops.contains(found.header, block);
        let search = |is_wanted: &dyn Fn(Value) -> bool, ends: &dyn Fn(Value) -> bool| {
            let mut releases = accesses_after(f, found, |to| cfg.dominates(found.header, to), ends);
            releases.retain(|&value| is_release(value) && is_wanted(value));
            releases
        };

        let locks: FxHashSet<_> = tests.iter().map(|&test| location(f, test)).collect();
        let mut releases = Vec::new();
        if locks.iter().any(|lock| released.contains(lock)) {
            let is_lock = |value| locks.contains(&location(f, value));
            releases = search(&is_lock, &|value| is_lock(value) && (is_release(value) || all_tests.contains(&value)));
        }
        // The address may have been computed twice, or the signal be passed on at another. Then any write may be the
        // one.
        let is_outside = |value: Value| homes[value].is_none_or(|home| !is_inside(home));
        if releases.is_empty() && only_polls(f, tests, &is_outside) {
            releases = search(&|_| true, &|value| all_tests.contains(&value));
        }
        (!releases.is_empty()).then_some(Wait { header: found.header, releases })
    };
    loops.all.iter().zip(&tested).filter(|(_, tests)| !tests.is_empty()).filter_map(wait).collect()
}

/// The shared accesses on the ways out of a loop, in the blocks that `may_enter` accepts. Each way stops where
/// work-items meet, or after the first access for which `ends` holds.
fn accesses_after(
    f: &Function,
    found: &Loop,
    may_enter: impl Fn(Block) -> bool,
    ends: impl Fn(Value) -> bool,
) -> Vec<Value> {
    let mut seen: FxHashSet<_> = found.blocks.iter().copied().collect();
    let mut onward = |block: Block| {
        let targets = f[block].terminator.edges().iter().map(|edge| edge.to);
        Vec::from_iter(targets.filter(|&to| may_enter(to) && seen.insert(to)))
    };
    let mut pending: Vec<_> = found.blocks.iter().flat_map(|&block| onward(block)).collect();
    let mut accesses = Vec::new();
    'blocks: while let Some(block) = pending.pop() {
        for &value in &f[block].body {
            accesses.extend(is_shared(f, value).then_some(value));
            if f[value].op.is_convergent() || (is_shared(f, value) && ends(value)) {
                continue 'blocks;
            }
        }
        pending.extend(onward(block));
    }
    accesses
}

/// Whether every iteration asks the same of memory, unlike a loop that counts, or retries an update with a fresher
/// value.
fn only_polls(f: &Function, tests: &[Value], is_outside: &dyn Fn(Value) -> bool) -> bool {
    let counts =
        |&test: &Value| matches!(f[test].op, Op::Atomic(Atomic::Add, ..)) && f.bits(f[test].args[1]) != Some(0);
    let mut pending: Vec<_> = tests.iter().flat_map(|&test| f[test].args.clone()).collect();
    let mut seen = FxHashSet::default();
    while let Some(value) = pending.pop() {
        if !is_outside(value) && seen.insert(value) {
            // An index may be loaded anew in each iteration.
            if !f[value].op.is_pure() && !matches!(f[value].op, Op::Load(access) if !access.volatile) {
                return false;
            }
            pending.extend(&f[value].args);
        }
    }
    !tests.iter().any(counts)
}

/// Ends a block after each of `last`.
fn split_after(f: &mut Function, last: &FxHashSet<Value>) {
    f.rewrite(|b, value| {
        if !last.contains(&value) {
            return Rewrite::Keep;
        }
        let next = b.add_block();
        b.place(value);
        b.jump(next, &[]);
        b.block = next;
        Rewrite::Remove
    });
}

/// A loop with all the blocks that lead from it to its releases. It is entered only at the header.
struct CriticalSection {
    header: Block,
    /// In reverse postorder.
    blocks: Vec<Block>,
}

impl CriticalSection {
    /// Gives nothing if no release can be brought in.
    fn find(f: &Function, cfg: &Cfg, homes: &SecondaryMap<Value, Option<Block>>, wait: &Wait) -> Option<Self> {
        let header = wait.header;
        let mut blocks = FxHashSet::default();
        // Adds all that leads to `ends`, and gives its size, unless work-items must meet somewhere in it.
        let mut extend = |mut ends: Vec<Block>| {
            let mut new = FxHashSet::default();
            while let Some(block) = ends.pop() {
                if !blocks.contains(&block) && new.insert(block) && block != header {
                    ends.extend(cfg.predecessors(block));
                }
            }
            let meets = new.iter().flat_map(|&block| &f[block].body).any(|&value| f[value].op.is_convergent());
            (!meets).then(|| blocks.extend(&new)).map(|()| new.len())
        };
        let is_within = |block: &Block| cfg.dominates(header, *block);
        extend(cfg.predecessors(header).iter().copied().filter(is_within).collect())?;
        let ends = wait.releases.iter().filter_map(|&release| homes[release]).filter(is_within);
        let added: usize = ends.filter_map(|end| extend(vec![end])).sum();
        let mut blocks: Vec<_> = blocks.into_iter().collect();
        blocks.sort_unstable_by_key(|&block| cfg.rank(block));
        (added > 0).then_some(Self { header, blocks })
    }

    /// Leads every way round the loop or out of the region to `latch`, which then goes where that way went.
    ///
    /// The latch has a parameter for each of `escaping`. It gets those of a [`Dispatch`] after them.
    fn join_at(&self, f: &mut Function, latch: Block, escaping: &[Value], is_defined: impl Fn(Value, Block) -> bool) {
        let inside: FxHashSet<_> = self.blocks.iter().copied().filter(|&block| block != self.header).collect();
        let edges = self.blocks.iter().flat_map(|&block| f[block].terminator.edges());
        let mut targets: Vec<_> = edges.map(|edge| edge.to).filter(|to| !inside.contains(to)).collect();
        targets.sort_unstable_by_key(|&to| (to != self.header, to));
        targets.dedup();
        let dispatch = Dispatch::new(f, latch, &targets);

        for &source in &self.blocks {
            let mut terminator = std::mem::take(&mut f[source].terminator);
            for edge in terminator.edges_mut() {
                let Some(onward) = dispatch.arguments(f, edge) else { continue };
                let passed =
                    |&value: &Value| if is_defined(value, source) { value } else { f.leaf(Op::Undef, f[value].ty) };
                *edge = Edge { to: latch, args: escaping.iter().map(passed).chain(onward).collect() };
            }
            f[source].terminator = terminator;
        }
    }
}

/// Makes each use of a region's value from outside it one of a parameter of its latch. Gives those values by region.
fn pass_values_through(
    f: &mut Function,
    cfg: &Cfg,
    homes: &SecondaryMap<Value, Option<Block>>,
    owners: &SecondaryMap<Block, Option<usize>>,
    latches: &[Block],
) -> Vec<Vec<Value>> {
    let mut escaping = vec![Vec::new(); latches.len()];
    let mut params = FxHashMap::default();
    for &block in &cfg.order {
        let mut outside = |f: &mut Function, value: Value| match homes[value].and_then(|home| owners[home]) {
            Some(region) if owners[block] != Some(region) => *params.entry(value).or_insert_with(|| {
                escaping[region].push(value);
                f.add_param(latches[region], f[value].ty)
            }),
            _ => value,
        };
        for value in f[block].body.clone() {
            f[value].args = f[value].args.clone().into_iter().map(|arg| outside(f, arg)).collect();
        }
        let mut terminator = std::mem::take(&mut f[block].terminator);
        terminator.map_uses(|value| outside(f, value));
        f[block].terminator = terminator;
    }
    escaping
}
