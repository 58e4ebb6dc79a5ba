//! What a command does to memory objects, from which follow their migration, their poison and their lifetime.

use std::ops::Range;
use std::sync::Arc;

use scoria_scheduler::{self as scheduler, Event};

use super::relocation::Relocation;
use super::{Memory, Prerequisite, Runs, Storage, Turn};
use crate::context::Context;
use crate::error::Result;
use crate::poison::{self, Effect, Poison};
use crate::pool::Pool;

static LISTS: Pool<Vec<Use>> = Pool::new();

/// All that a command uses.
#[derive(Clone, Default)]
pub(crate) struct Footprint {
    pub uses: Vec<Use>,
    /// Whether it may also use any shared allocation. Listing those would make every launch take time in step with
    /// their number.
    pub is_indirect: bool,
    /// If it stands for many commands: theirs, in order. Its own uses then only keep memory alive, and bring
    /// prerequisites.
    steps: Option<Arc<[Self]>>,
}

/// A command's use of some storage.
#[derive(Clone)]
pub(crate) struct Use {
    pub(super) storage: Arc<Storage>,
    /// Those of the whole memory object.
    bytes: Range<u64>,
    manner: Manner,
    pub is_pipe: bool,
}

/// Runs count from the start of the memory object.
#[derive(Clone, Copy)]
pub(crate) enum Manner {
    /// Only needs it not to be freed.
    Holds,
    /// Only needs it on the command's device.
    Moves,
    Reads,
    /// May read and write any part.
    Changes,
    ReadsSource(Runs),
    ReplacesDestination(Runs),
    /// Writes back bytes that may be the ones that were there.
    RestoresDestination(Runs),
}

impl Manner {
    /// That of a kernel.
    pub fn of_kernel(writes: bool) -> Self {
        if writes { Self::Changes } else { Self::Reads }
    }
}

impl Footprint {
    pub fn new(uses: impl IntoIterator<Item = Use>) -> Self {
        let mut list = LISTS.take().unwrap_or_default();
        list.extend(uses);
        Self { uses: list, ..Self::default() }
    }

    /// That of one command which stands for many.
    pub fn of_steps(steps: Arc<[Self]>) -> Self {
        let mut seen = rustc_hash::FxHashSet::default();
        let matters = |used: &&Use| used.storage.is_shared || !used.storage.prerequisites.unmet().is_empty();
        let distinct = steps
            .iter()
            .flat_map(|step| &step.uses)
            .filter(matters)
            .filter(|used| seen.insert(Arc::as_ptr(&used.storage)));
        Self {
            uses: distinct.map(|used| Use { manner: Manner::Holds, ..used.clone() }).collect(),
            is_indirect: steps.iter().any(|step| step.is_indirect),
            steps: Some(steps),
        }
    }

    /// Adds what its command must follow, and makes that a user of the memory.
    pub fn register(&self, user: &Arc<Event>, turn: Option<Turn>, mut add: impl FnMut(Prerequisite)) {
        for Use { storage, .. } in &self.uses {
            storage.prerequisites.unmet().into_iter().for_each(&mut add);
            storage.users.iter().for_each(|users| users.add(user, turn));
        }
        // Another use may be of the same storage.
        self.uses.iter().filter_map(|used| used.storage.relocation.as_ref()).for_each(Relocation::note_enqueued);
    }

    /// [`Storage::fix`] for all that it uses.
    pub fn fix(&self) {
        self.uses.iter().for_each(|used| used.storage.fix());
    }

    /// What [`poison::propagate`] does, for a command on the device at `slot`.
    pub fn propagate(
        &self,
        context: &Context,
        slot: usize,
        mut result: scheduler::Result<()>,
    ) -> scheduler::Result<()> {
        if !poison::may_propagate(&result) {
            return result;
        }
        if let Some(steps) = &self.steps {
            return steps.iter().fold(result, |result, step| step.propagate(context, slot, result));
        }
        if self.is_indirect {
            // Nothing tells which of these it wrote, so a success clears none.
            let manner = Manner::of_kernel(result.is_err());
            let all: Vec<_> = context.shared().all_on(slot).into_iter().map(|shared| shared.used(manner)).collect();
            result = poison::propagate(&all, result);
        }
        poison::propagate(&self.uses, result)
    }

    /// Lets go of all that it uses.
    pub fn recycle(mut self) {
        self.uses.clear();
        if self.uses.capacity() > 0 {
            LISTS.give(self.uses);
        }
    }
}

impl Use {
    pub fn new(memory: &Memory, manner: Manner) -> Self {
        let bytes = memory.start..memory.start + memory.size;
        Self { storage: memory.storage.clone(), bytes, manner, is_pipe: memory.is_pipe() }
    }

    /// A use of the first `size` bytes.
    pub fn of_storage(storage: Arc<Storage>, size: u64, manner: Manner) -> Self {
        Self { storage, bytes: 0..size, manner, is_pipe: false }
    }

    pub fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    /// Brings the contents up to date on the device at `slot`, and after a write only there.
    pub fn bring_to(&self, context: &Context, slot: usize) -> Result<()> {
        match poison::Subject::effect(self) {
            _ if matches!(self.manner, Manner::Holds) => Ok(()),
            effect => {
                let writes = effect.is_some_and(|effect| effect != Effect::Reads);
                self.storage.bring_to(context, slot, self.bytes.clone(), writes)
            }
        }
    }
}

impl poison::Subject for Use {
    fn poison(&self) -> &Poison {
        &self.storage.poison
    }

    fn effect(&self) -> Option<Effect> {
        match self.manner {
            Manner::Holds | Manner::Moves => None,
            Manner::Reads | Manner::ReadsSource(_) => Some(Effect::Reads),
            Manner::Changes => Some(Effect::Changes),
            Manner::ReplacesDestination(_) => Some(Effect::Replaces),
            Manner::RestoresDestination(_) => Some(Effect::Restores),
        }
    }

    fn ranges(&self) -> impl Iterator<Item = Range<u64>> {
        let (runs, is_destination) = match self.manner {
            Manner::ReadsSource(runs) => (runs, false),
            Manner::ReplacesDestination(runs) | Manner::RestoresDestination(runs) => (runs, true),
            _ => (Runs::whole(self.bytes.end - self.bytes.start), false),
        };
        runs.iter().map(move |run| {
            let start = self.bytes.start + if is_destination { run.to } else { run.from };
            start..start + run.len
        })
    }
}
