//! Escaped pointers: memory whose address on the device the application may know.
//!
//! C lets no offset lead from one object to another. But an application that knows two addresses may pass their
//! distance, and then a pointer's origin no longer tells which object it reaches. An address escapes when it is that of
//! a shared allocation or of the application's own memory, when it is published or mapped in place, or when a kernel
//! may store it.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use scoria_compiler::abi::{Effects, Usage};
use scoria_device::Tuning;

use super::Bound;
use super::pointers::Pointers;
use crate::memory::{Footprint, Storage};

/// Which numbers of a launch may be the distance from one object to another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Distances {
    None,
    /// Those that the kernel loads from memory. Its by-value arguments have been seen to stay within their objects.
    Loaded,
    Any,
}

pub(super) fn distances(bound: &Bound, pointers: &Pointers, usage: &Usage, tuning: &Tuning) -> Distances {
    // What this launch lets escape counts already, or the kernel's next launch would need a second pipeline.
    let mut escaped = bound.memory.iter().filter(|reached| reached.has_escaped || usage.effects.stores_addresses);
    let stay_within = |terms: &Vec<_>| !terms.iter().any(|term| pointers.is_left_by(term, bound));
    if !(tuning.follows_origins() && (bound.is_indirect || escaped.nth(1).is_some())) {
        Distances::None
    } else if pointers.are_resolved() && usage.displacements.as_ref().is_some_and(stay_within) {
        Distances::Loaded
    } else {
        Distances::Any
    }
}

/// Takes in what a launch may tell later ones.
pub(super) fn note_launch(footprint: &Footprint, effects: &Effects) {
    if effects.stores_addresses {
        footprint.uses.iter().for_each(|used| used.storage().escape());
    }
}

/// The memory that recorded launches took not to have escaped.
#[derive(Clone)]
pub(crate) struct Unescaped(Vec<Arc<Storage>>);

impl Unescaped {
    pub fn among(footprints: &[Footprint]) -> Self {
        let mut seen = FxHashSet::default();
        let all = footprints.iter().flat_map(|footprint| &footprint.uses).map(|used| used.storage());
        Self(all.filter(|storage| !storage.has_escaped() && seen.insert(Arc::as_ptr(storage))).cloned().collect())
    }

    /// Whether the launches are still right.
    pub fn holds(&self) -> bool {
        !self.0.iter().any(|storage| storage.has_escaped())
    }
}
