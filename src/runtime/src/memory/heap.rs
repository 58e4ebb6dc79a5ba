//! What each address that an application holds leads to.

use std::collections::BTreeMap;
use std::sync::{Arc, Weak};

use parking_lot::RwLock;

use super::lifetime::IndirectUsers;
use super::{Memory, SharedInfo, Storage};
use crate::error::{Result, error};

/// A context's.
#[derive(Default)]
pub(crate) struct SharedHeap {
    allocations: RwLock<BTreeMap<u64, Shared>>,
    /// By a device's slot, and the address there.
    buffers: RwLock<BTreeMap<(usize, u64), Weak<Memory>>>,
    pub users: IndirectUsers,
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

    /// Whether the application holds no address.
    pub fn is_empty(&self) -> bool {
        self.allocations.read().is_empty() && self.buffers.read().is_empty()
    }

    /// Takes out the allocation that starts at `address`.
    pub(super) fn remove(&self, address: u64) -> Result<Shared> {
        let removed = self.allocations.write().remove(&address);
        removed.ok_or_else(|| error!(CL_INVALID_VALUE, "no shared allocation starts at {address:#x}"))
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
        let offset = address - start;
        let buffer = buffer.clone();
        // This may turn out to be the last reference, whose end runs the application's callbacks.
        drop(buffers);
        buffer.upgrade().filter(|buffer| offset <= buffer.size())
    }
}
