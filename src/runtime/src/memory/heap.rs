//! What each address that an application holds leads to, and which commands may still use it.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, RwLock};

use super::{Memory, SharedInfo, Storage};
use crate::exec::Progress;
use crate::{Result, error};

/// A context's.
#[derive(Default)]
pub(crate) struct SharedHeap {
    allocations: RwLock<BTreeMap<u64, Shared>>,
    /// By a device's slot, and the address there.
    buffers: RwLock<BTreeMap<(usize, u64), Weak<Memory>>>,
    /// Commands that may not have ended, each with the start of an allocation that it uses, unless it may use any.
    users: Mutex<Vec<(Option<u64>, Arc<Progress>)>>,
    /// Freed allocations, each with the commands that it is kept for.
    retired: Mutex<Vec<(Shared, Vec<Arc<Progress>>)>>,
}

#[derive(Clone)]
pub(crate) struct Shared {
    pub(super) storage: Arc<Storage>,
    pub info: SharedInfo,
}

impl SharedHeap {
    pub(super) fn insert(&self, shared: Shared) {
        self.allocations.write().insert(shared.info.start, shared);
    }

    /// The allocation that `address` points into, or just past.
    pub fn find(&self, address: u64) -> Option<Shared> {
        let allocations = self.allocations.read();
        let (start, shared) = allocations.range(..=address).next_back()?;
        (address - start <= shared.info.size).then(|| shared.clone())
    }

    /// The allocations that the device at `slot` finds at their addresses.
    pub fn all_on(&self, slot: usize) -> Vec<Shared> {
        self.allocations.read().values().filter(|shared| shared.is_on(slot)).cloned().collect()
    }

    /// Notes that a command uses the allocation with a `start`, or with none, that it may use any.
    pub fn note_use(&self, start: Option<u64>, user: &Arc<Progress>) {
        let mut users = self.users.lock();
        if users.len() == users.capacity() {
            users.retain(|(_, user)| !user.is_done());
            // However few had ended, as many again come before the next search.
            let left = users.len();
            users.reserve(left);
        }
        users.push((start, user.clone()));
    }

    /// Takes out the allocation that starts at `address`, and gives the commands that may still use it.
    pub(super) fn remove(&self, address: u64) -> Result<Vec<Arc<Progress>>> {
        let removed = self.allocations.write().remove(&address);
        let removed = removed.ok_or_else(|| error!(CL_INVALID_VALUE, "no shared allocation starts at {address:#x}"))?;
        let mut users = self.users.lock();
        users.retain(|(_, user)| !user.is_done());
        let own = users.iter().filter(|(start, _)| start.is_none_or(|start| start == address));
        let own: Vec<_> = own.map(|(_, user)| user.clone()).collect();
        self.retired.lock().push((removed, own.clone()));
        Ok(own)
    }

    /// Lets go of the freed allocations whose users have ended.
    pub(super) fn sweep(&self) {
        self.retired.lock().retain(|(_, users)| !users.iter().rev().all(|user| user.is_done()));
    }

    pub(super) fn list_buffer(&self, slot: usize, address: u64, buffer: &Arc<Memory>) {
        let mut buffers = self.buffers.write();
        // Released buffers stay listed until another takes their place.
        buffers
            .extract_if((slot, address)..(slot, address + buffer.size()), |_, old| old.strong_count() == 0)
            .for_each(drop);
        buffers.insert((slot, address), Arc::downgrade(buffer));
    }

    /// The listed buffer that `address` points into, or just past, on the device at `slot`.
    pub fn find_buffer(&self, slot: usize, address: u64) -> Option<Arc<Memory>> {
        let buffers = self.buffers.read();
        let ((_, start), buffer) = buffers.range((slot, 0)..=(slot, address)).next_back()?;
        let (offset, buffer) = (address - start, buffer.clone());
        // This may turn out to be the last reference, whose end runs the application's callbacks.
        drop(buffers);
        buffer.upgrade().filter(|buffer| offset <= buffer.size())
    }
}
