//! What a command does to memory, and the damage that it leaves there if it fails.
//!
//! An application may miss a failure, or retry the call that reported it. So whatever a failed command may have written
//! stays failed: every command that reads it fails too, until a write, a fill or a copy has replaced it.
//! If nothing of the command ran, as when memory was short, a kernel that writes there counts as the retry.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use parking_lot::Mutex;
use rangemap::RangeMap;

use super::{Memory, Runs, Storage};
use crate::{Context, Error, Result};

/// A command's use of some storage.
#[derive(Clone)]
pub(crate) struct Use {
    storage: Arc<Storage>,
    /// Those of the whole memory object.
    bytes: Range<u64>,
    manner: Manner,
    pub is_pipe: bool,
}

/// Runs count from the start of the memory object.
#[derive(Clone, Copy)]
pub(crate) enum Manner {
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

/// The bytes that failed commands may have written, each with the cause.
#[derive(Default)]
pub(super) struct Poison(Mutex<RangeMap<u64, Error>>);

impl Use {
    pub fn new(memory: &Memory, manner: Manner) -> Self {
        let bytes = memory.start..memory.start + memory.size;
        Self { storage: memory.storage.clone(), bytes, manner, is_pipe: memory.is_pipe() }
    }

    pub(super) fn of_storage(storage: Arc<Storage>, size: u64, manner: Manner) -> Self {
        Self { storage, bytes: 0..size, manner, is_pipe: false }
    }

    /// Says whether a kernel's use may write.
    pub fn set_writes(&mut self, writes: bool) {
        self.manner = if writes { Manner::Changes } else { Manner::Reads };
    }

    /// Whether the application may know where the storage lies on a device.
    pub fn address_is_known(&self) -> &AtomicBool {
        &self.storage.address_is_known
    }

    fn writes(&self) -> bool {
        matches!(self.manner, Manner::Changes | Manner::ReplacesDestination(_) | Manner::RestoresDestination(_))
    }

    /// Brings the contents up to date on the device at `slot`, and after a write only there.
    pub fn bring_to(&self, context: &Context, slot: usize) -> Result<()> {
        self.storage.bring_to(context, slot, self.bytes.clone(), self.writes())
    }

    /// The bytes that it reads or writes.
    fn parts(&self) -> impl Iterator<Item = Range<u64>> {
        let (runs, is_destination) = match self.manner {
            Manner::Moves => (Runs::whole(0), false),
            Manner::Reads | Manner::Changes => (Runs::whole(self.bytes.end - self.bytes.start), false),
            Manner::ReadsSource(runs) => (runs, false),
            Manner::ReplacesDestination(runs) | Manner::RestoresDestination(runs) => (runs, true),
        };
        runs.iter().map(move |run| {
            let start = self.bytes.start + if is_destination { run.to } else { run.from };
            start..start + run.len
        })
    }

    /// Fails if it reads what a failed command may have written.
    fn check(&self) -> Result<()> {
        let damage = self.storage.damage.0.lock();
        if damage.is_empty() || !matches!(self.manner, Manner::Reads | Manner::Changes | Manner::ReadsSource(_)) {
            return Ok(());
        }
        let counts = |cause: &&Error| !(cause.is_omission() && matches!(self.manner, Manner::Changes));
        let cause = self.parts().find_map(|part| damage.overlapping(part).map(|(_, cause)| cause).find(counts));
        cause.cloned().map_or(Ok(()), Err)
    }

    fn record(&self, result: &Result<()>) {
        match (result, self.manner) {
            (Err(cause), _) if self.writes() && !cause.is_cancellation() => {
                let mut damage = self.storage.damage.0.lock();
                self.parts().for_each(|part| damage.insert(part, cause.as_damage()));
            }
            (Ok(()), Manner::ReplacesDestination(_) | Manner::Changes) => {
                let mut damage = self.storage.damage.0.lock();
                if !damage.is_empty() {
                    self.parts().for_each(|part| damage.remove(part));
                }
            }
            _ => {}
        }
    }
}

/// The result of a command that has ended, given its own. Commands must come here in the order that they ran in.
pub(crate) fn settle(uses: &[Use], own: Result<()>) -> Result<()> {
    let result = own.and_then(|()| uses.iter().try_for_each(Use::check));
    uses.iter().for_each(|used| used.record(&result));
    result
}
