//! The choice among the memory types that a device offers.
//!
//! | Device | Offers |
//! |---|---|
//! | A CPU, Apple, Adreno, most of Intel's integrated GPUs | One type that is local, cached and coherent |
//! | AMD's integrated GPUs | Local memory that is not cached, and cached memory that is not local |
//! | Intel's Meteor Lake, some Malis | Coherent memory that is not cached, and cached memory that is not coherent |
//! | A discrete GPU | Local memory, all of which the host can write if the BAR is resizable; and the host's own |

use scoria_device::Capabilities;
use vulkano::memory::{MemoryHeapFlags, MemoryProperties, MemoryPropertyFlags as Flags};

const ANY: Flags = Flags::empty();
const LOCAL: Flags = Flags::DEVICE_LOCAL;
pub(super) const COHERENT: Flags = Flags::HOST_VISIBLE.union(Flags::HOST_COHERENT);
const CACHED: Flags = Flags::HOST_VISIBLE.union(Flags::HOST_CACHED);
const BOTH: Flags = COHERENT.union(CACHED);
const UNIFIED: Flags = BOTH.union(LOCAL);
const BAR: Flags = COHERENT.union(LOCAL);

/// Whose accesses an allocation favours.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Placement {
    /// The device's, unless its memory is full. The host can write it on a device with a resizable BAR, and with
    /// unified memory use it as it does [`Cached`](Self::Cached).
    Device,
    /// Always mapped, and coherent. The host's reads may be slow.
    Coherent,
    /// Always mapped, and fast for the host. It may need to be flushed and invalidated.
    Cached,
    /// Like [`Device`](Self::Device), at an address that nothing else in the process has.
    Addressed,
    /// Like [`Coherent`](Self::Coherent), with one [pointer](crate::Allocation::pointer) for the host and shaders, if
    /// that [can be](crate::Device::shares_addresses).
    Shared,
}

/// What the host can do with some memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum HostAccess {
    None,
    /// Reading would cross the bus a word at a time.
    Writes,
    Coherent,
    /// Anything, with flushes and invalidations.
    Incoherent,
}

/// One type of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Kind {
    pub index: u32,
    pub access: HostAccess,
    pub heap_bytes: u64,
    pub is_local: bool,
}

fn offers(properties: &MemoryProperties, wanted: Flags) -> bool {
    properties.memory_types.iter().any(|kind| kind.property_flags.contains(wanted))
}

pub(crate) fn has_cached_type(properties: &MemoryProperties) -> bool {
    offers(properties, CACHED)
}

/// Without resizing, the host sees 256 MiB of local memory, as a heap of its own.
pub(crate) fn has_resizable_bar(properties: &MemoryProperties) -> bool {
    let mut visible = properties.memory_types.iter().filter(|kind| kind.property_flags.contains(BAR));
    visible.any(|kind| properties.memory_heaps[kind.heap_index as usize].size == local_bytes(properties))
}

/// The size of the largest local heap.
pub(crate) fn local_bytes(properties: &MemoryProperties) -> u64 {
    let local = properties.memory_heaps.iter().filter(|heap| heap.flags.contains(MemoryHeapFlags::DEVICE_LOCAL));
    local.map(|heap| heap.size).max().unwrap_or(0)
}

impl Placement {
    /// For what the host writes and shaders read, such as arguments.
    pub fn for_uploads(has: &Capabilities) -> Self {
        if has.resizable_bar { Self::Device } else { Self::Coherent }
    }

    /// The placement that takes the same memory, at any address.
    pub(super) fn unclaimed(self) -> Self {
        match self {
            Self::Addressed => Self::Device,
            Self::Shared => Self::Coherent,
            other => other,
        }
    }

    pub(super) fn is_claimed(self) -> bool {
        self != self.unclaimed()
    }

    /// The placement that stands for all that would take the same memory, so that they share their blocks.
    pub(super) fn canonical(self, properties: &MemoryProperties) -> Self {
        if self == Self::Cached && offers(properties, BOTH) { Self::Coherent } else { self }
    }

    /// The `allowed` types to try, in order. The later ones take what the earlier have no room for.
    pub(super) fn kinds(self, properties: &MemoryProperties, has: &Capabilities, allowed: u32) -> Vec<Kind> {
        // Each choice is the flags to have and those to lack.
        let (choices, access): (&[(Flags, Flags)], _) = match self {
            Self::Device | Self::Addressed if has.unified_memory => {
                (&[(UNIFIED, ANY), (BOTH, ANY), (CACHED, ANY), (BAR, ANY)], None)
            }
            Self::Device | Self::Addressed if has.resizable_bar => {
                (&[(BAR, ANY), (COHERENT, LOCAL)], Some(HostAccess::Writes))
            }
            Self::Device | Self::Addressed => (&[(LOCAL, ANY), (ANY, LOCAL)], Some(HostAccess::None)),
            Self::Coherent | Self::Shared => (&[(BOTH, ANY), (COHERENT, LOCAL), (COHERENT, ANY)], None),
            Self::Cached => (&[(BOTH, ANY), (CACHED, ANY), (COHERENT, ANY)], None),
        };
        let mut kinds = Vec::new();
        for index in choices.iter().filter_map(|&(wanted, unwanted)| first(properties, allowed, wanted, unwanted)) {
            let offered = &properties.memory_types[index as usize];
            let is_coherent = offered.property_flags.contains(COHERENT);
            let access = access.unwrap_or(if is_coherent { HostAccess::Coherent } else { HostAccess::Incoherent });
            let heap_bytes = properties.memory_heaps[offered.heap_index as usize].size;
            let kind = Kind { index, access, heap_bytes, is_local: offered.property_flags.contains(LOCAL) };
            if !kinds.contains(&kind) {
                kinds.push(kind);
            }
        }
        kinds
    }
}

/// The first allowed type that fits. Vulkan lists plainer and faster types first.
pub(crate) fn first(properties: &MemoryProperties, allowed: u32, wanted: Flags, unwanted: Flags) -> Option<u32> {
    let fits = |flags: Flags| flags.contains(wanted) && !flags.intersects(unwanted);
    let mut types = (0..).zip(&properties.memory_types);
    types.find(|&(index, kind)| allowed >> index & 1 == 1 && fits(kind.property_flags)).map(|(index, _)| index)
}
