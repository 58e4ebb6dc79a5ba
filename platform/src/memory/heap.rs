//! Keeps blocks, so that allocating and freeing seldom reach the driver, which may take a millisecond or more for
//! either.
//!
//! Small allocations share blocks, and a large one has a block to itself. A block that is not in use is a spare. Spares
//! go back to the driver when they have lain unused for a while, when they grow too many, or when memory is short.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex, MutexGuard};

use super::block::MemoryBlock;
use super::gaps::Gaps;
use super::{ALIGNMENT_RESERVE, Allocation, GRANULE, Placement};
use crate::{Device, Error, Result};

const BLOCK_BYTES: u64 = 32 << 20;
/// Larger allocations get a block to themselves.
const SHARED_LIMIT: u64 = BLOCK_BYTES / 4;

/// Blocks that can stand in for one another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Pool {
    Buffers(Placement),
    /// Those of this memory type. They hold no buffer, so `bufferImageGranularity` does not matter.
    Textures(u32),
}

/// A device's blocks, but for the large ones in use.
#[derive(Default)]
pub(crate) struct Heaps {
    state: Mutex<State>,
    has_spares: Condvar,
}

#[derive(Default)]
struct State {
    heaps: BTreeMap<Pool, Heap>,
    /// Oldest first.
    spares: VecDeque<Spare>,
}

/// Shared blocks laid out on one line, far enough apart that no gap joins two.
#[derive(Default)]
struct Heap {
    /// Each by the place of its first byte.
    blocks: BTreeMap<u64, Arc<MemoryBlock>>,
    gaps: Gaps,
}

struct Spare {
    pool: Pool,
    block: Arc<MemoryBlock>,
    since: Instant,
}

/// What an allocation gives back when it ends.
pub(super) struct Share {
    pool: Pool,
    /// Its part of a heap's line, unless it has the whole block.
    range: Option<Range<u64>>,
}

impl Device {
    /// Carves `size` bytes from a block, with `room` for them at an address that is a multiple of `alignment`.
    pub(crate) fn carve(
        self: &Arc<Self>,
        pool: Pool,
        size: u64,
        room: u64,
        alignment: u64,
        reach: Reach,
    ) -> Result<Allocation> {
        let padding = self.description().limits.block_padding;
        let padded = room.saturating_add(alignment + 2 * padding);
        let alone = || {
            let block = self.large_block(pool, padded, reach)?;
            let offset = (block.address + padding).next_multiple_of(alignment) - block.address;
            Ok(Allocation::new(self, block, offset, size, Some(Share { pool, range: None })))
        };
        if padded > SHARED_LIMIT {
            return alone();
        }
        let length = room.next_multiple_of(GRANULE) + alignment.saturating_sub(GRANULE);
        let mut state = self.heaps.state.lock();
        let range = loop {
            if let Some(range) = state.heaps.entry(pool).or_default().gaps.take(length) {
                break range;
            }
            let block = match state.take_spare(pool, BLOCK_BYTES..BLOCK_BYTES + 1) {
                Some(block) => block,
                None => match MutexGuard::unlocked(&mut state, || self.grow(pool, BLOCK_BYTES, reach)) {
                    // A texture cannot go to the host's memory, and may fit where a whole block does not.
                    Err(Error::DeviceMemory) if matches!(pool, Pool::Textures(_)) => {
                        drop(state);
                        return alone();
                    }
                    grown => grown?,
                },
            };
            let Heap { blocks, gaps } = state.heaps.entry(pool).or_default();
            let origin = blocks.last_key_value().map_or(0, |(last, _)| last + BLOCK_BYTES);
            let start = origin + (block.address + padding).next_multiple_of(GRANULE) - block.address;
            gaps.give(start..start + self.usable_bytes());
            blocks.insert(origin, block);
        };
        let in_block = range.start % BLOCK_BYTES;
        let block = state.heaps[&pool].blocks[&(range.start - in_block)].clone();
        let offset = (block.address + in_block).next_multiple_of(alignment) - block.address;
        Ok(Allocation::new(self, block, offset, size, Some(Share { pool, range: Some(range) })))
    }

    fn large_block(&self, pool: Pool, bytes: u64, reach: Reach) -> Result<Arc<MemoryBlock>> {
        let limits = &self.description().limits;
        let most = match pool {
            Pool::Buffers(Placement::Device | Placement::Addressed) => limits.buffer_bytes,
            _ => limits.allocation_bytes,
        };
        if bytes > most + ALIGNMENT_RESERVE {
            return Err(Error::DeviceMemory);
        }
        let spare = self.heaps.state.lock().take_spare(pool, bytes..bytes + bytes / 2);
        // A little to spare lets the block serve a size that creeps upwards.
        let rounded = bytes.next_multiple_of(bytes.next_power_of_two() / 32);
        let largest_plain = limits.allocation_bytes + ALIGNMENT_RESERVE;
        spare.map_or_else(|| self.grow(pool, rounded.min(largest_plain).max(bytes), reach), Ok)
    }

    /// A new block from the driver.
    fn grow(&self, pool: Pool, bytes: u64, reach: Reach) -> Result<Arc<MemoryBlock>> {
        if reach == Reach::KeptMemory {
            return Err(Error::DeviceMemory);
        }
        // None of the spares suited, and some drivers would rather swap than refuse.
        let most_kept = self.description().limits.memory_bytes / 8;
        self.release_spares_while(|spares| spares.iter().map(|spare| spare.block.bytes).sum::<u64>() > most_kept);
        match pool {
            Pool::Buffers(placement) => self.block(bytes, placement),
            Pool::Textures(memory_type) => self.texture_block(bytes, memory_type).map(Arc::new),
        }
    }

    /// Calls `allocate`, and once more without the spares if memory is short.
    pub(super) fn making_room<T>(&self, allocate: impl Fn() -> Result<T>) -> Result<T> {
        match allocate() {
            Err(Error::DeviceMemory | Error::HostMemory) if self.release_spares_while(|_| true) => allocate(),
            outcome => outcome,
        }
    }

    /// Blocks until there is a spare block.
    pub fn wait_for_spares(&self) {
        self.heaps.has_spares.wait_while(&mut self.heaps.state.lock(), |state| state.spares.is_empty());
    }

    /// Gives the driver the blocks that have not been used for so long.
    pub fn release_spares(&self, age: Duration) {
        self.release_spares_while(|spares| spares[0].since.elapsed() >= age);
    }

    /// Releases the oldest while `is_due` holds. Returns whether it released any.
    fn release_spares_while(&self, is_due: impl Fn(&VecDeque<Spare>) -> bool) -> bool {
        let take = || {
            let spares = &mut self.heaps.state.lock().spares;
            (!spares.is_empty() && is_due(spares)).then(|| spares.pop_front())?
        };
        std::iter::from_fn(take).count() > 0
    }

    /// The bytes of a shared block that can be handed out.
    fn usable_bytes(&self) -> u64 {
        BLOCK_BYTES - 2 * self.description().limits.block_padding - GRANULE
    }

    /// Takes back an allocation's share of `block`.
    pub(super) fn give_back(&self, Share { pool, range }: Share, block: &Arc<MemoryBlock>) {
        let mut state = self.heaps.state.lock();
        if let Some(range) = range {
            let Heap { blocks, gaps } = state.heaps.entry(pool).or_default();
            let gap = gaps.give(range);
            if gap.end - gap.start < self.usable_bytes() {
                return;
            }
            gaps.remove(gap.start);
            blocks.remove(&(gap.start - gap.start % BLOCK_BYTES));
        }
        // The next allocation should try for the memory that it would rather have.
        if !block.is_fallback {
            state.spares.push_back(Spare { pool, block: block.clone(), since: Instant::now() });
            self.heaps.has_spares.notify_one();
        }
    }
}

/// How far an allocation may go for its memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    KeptMemory,
    Driver,
}

impl State {
    /// The smallest spare of such a size, and of those the newest, so that the others can age.
    fn take_spare(&mut self, pool: Pool, bytes: Range<u64>) -> Option<Arc<MemoryBlock>> {
        let suitable =
            self.spares.iter().enumerate().filter(|(_, it)| it.pool == pool && bytes.contains(&it.block.bytes));
        let (index, _) = suitable.rev().min_by_key(|(_, spare)| spare.block.bytes)?;
        self.spares.remove(index).map(|spare| spare.block)
    }
}
