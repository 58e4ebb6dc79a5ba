//! The memory that a kernel reaches through pointers in memory, as the application has declared it.

use crate::memory::SharedKind;

/// The kinds of declaration. Each replaces the last of its kind.
pub enum Indirect {
    /// An address in each allocation of shared virtual memory.
    Virtual(Vec<u64>),
    /// The same for unified shared memory.
    Unified(Vec<u64>),
    /// The same for buffers with device addresses.
    Buffers(Vec<u64>),
    /// Whether it may reach every allocation of a kind.
    All(SharedKind, bool),
}

#[derive(Clone, Default)]
pub(crate) struct IndirectAccess {
    lists: [Vec<u64>; 3],
    /// By kind.
    takes_all: [bool; 4],
}

impl IndirectAccess {
    pub fn declare(&mut self, declared: Indirect) {
        match declared {
            Indirect::Virtual(addresses) => self.lists[0] = addresses,
            Indirect::Unified(addresses) => self.lists[1] = addresses,
            Indirect::Buffers(addresses) => self.lists[2] = addresses,
            Indirect::All(kind, is_reached) => self.takes_all[kind as usize] = is_reached,
        }
    }

    pub fn addresses(&self) -> impl Iterator<Item = u64> {
        self.lists.iter().flatten().copied()
    }

    /// Whether it may go to allocations that nothing names. SYCL says so of every kernel.
    pub fn is_open(&self) -> bool {
        self.takes_all.contains(&true)
    }
}
