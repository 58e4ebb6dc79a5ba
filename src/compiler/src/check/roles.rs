//! Which accesses can take part in a data race that shadow memory is able to judge.
//!
//! Shadow memory knows of barriers, and not of the order that atomics give. So whatever may follow an acquiring atomic
//! is left out, rather than reported wrongly.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::Setting;
use crate::abi::check::{Checks, Site};
use crate::analysis::{Aliasing, may_spin};
use crate::ir::{Atomic, Block, Function, Op, Space, Value};

/// What shadow memory makes of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    None,
    /// It counts only towards whether the memory has been written.
    Ordered,
    MayRace,
}

pub struct Roles {
    pub checks: Checks,
    aliasing: Aliasing,
    /// The instructions that may run after the work-item has synchronised with another through memory.
    synchronised: SecondaryMap<Value, bool>,
    written_back: FxHashSet<Value>,
}

impl Roles {
    pub fn new(f: &Function, setting: &Setting) -> Self {
        let uses = f.use_counts();
        let spins = may_spin(f);
        Self {
            // The atomics on a lock's own cell would pass for the lock, and keep its release out of its loop.
            checks: Checks { uninitialised: setting.checks.uninitialised && !spins, ..setting.checks },
            aliasing: Aliasing::new(f, setting.signature, setting.key),
            synchronised: synchronised(f, &uses, spins),
            written_back: written_back(f, &uses),
        }
    }

    pub fn of(&self, f: &Function, value: Value, space: Space) -> Role {
        // Lock-free updates start from a plain load, and locks are taken and released with these.
        let is_lock_free = matches!(
            f[value].op,
            Op::Atomic(Atomic::Load | Atomic::Store | Atomic::Exchange | Atomic::CompareExchange, ..)
        );
        let may_race = self.checks.races && !is_lock_free && !self.synchronised[value];
        match space {
            _ if self.written_back.contains(&value) => Role::None,
            Space::Global if may_race && !self.aliasing.is_unchanged(f[value].args[0]) => Role::MayRace,
            Space::Local if may_race => Role::MayRace,
            Space::Local if self.checks.uninitialised => Role::Ordered,
            _ => Role::None,
        }
    }
}

fn synchronised(f: &Function, uses: &SecondaryMap<Value, usize>, spins: bool) -> SecondaryMap<Value, bool> {
    // OpenCL 1.x has only relaxed atomics, so its programs order them with fences, or with nothing around a lock.
    let has_fence = f.instructions().any(|value| matches!(f[value].op, Op::Fence(_)));
    let acquires = |value: Value| match f[value].op {
        Op::Atomic(_, access, ordering) if access.site != Site::NONE && uses[value] > 0 => {
            ordering.acquire || has_fence || spins
        }
        Op::Load(access) => access.volatile && spins,
        _ => false,
    };
    let mut found = SecondaryMap::new();
    let mut is_reached = SecondaryMap::<Block, bool>::new();
    let first = |block: Block| Some((block, f[block].body.iter().position(|&value| acquires(value))?));
    let mut pending: Vec<_> = f.blocks.keys().filter_map(first).collect();
    while let Some((block, start)) = pending.pop() {
        f[block].body[start..].iter().for_each(|&value| found[value] = true);
        let targets = f[block].terminator.edges().iter().map(|edge| edge.to);
        pending.extend(targets.filter(|&to| !std::mem::replace(&mut is_reached[to], true)).map(|to| (to, 0)));
    }
    found
}

/// The loads whose values only go back where they came from, and those stores.
///
/// Clang assigns to one component of a vector by loading and storing them all.
fn written_back(f: &Function, uses: &SecondaryMap<Value, usize>) -> FxHashSet<Value> {
    let pair = |store: Value| match (f[store].op, &f[store].args[..]) {
        (Op::Store(_), &[address, load]) if matches!(f[load].op, Op::Load(_)) && uses[load] == 1 => {
            (f.base_and_offset(f[load].args[0]) == f.base_and_offset(address)).then_some([load, store])
        }
        _ => None,
    };
    f.instructions().filter_map(pair).flatten().collect()
}
