//! Escaped pointers: memory whose address on the device the application may know.
//!
//! C lets no offset lead from one object to another. But an application that knows two addresses may pass their distance,
//! and then a pointer's origin no longer tells which object it reaches. An address escapes when it is that of a shared
//! allocation or of the application's own memory, when it is published or mapped in place, or when a kernel may store it.

use std::sync::Arc;

use rustc_hash::FxHashSet;
use scoria_compiler::abi::Effects;
use scoria_device::Tuning;

use super::Bound;
use crate::memory::{Footprint, Storage};

/// [`LaunchKey::knows_distances`](scoria_compiler::abi::LaunchKey::knows_distances).
pub(super) fn knows_distances(bound: &Bound, tuning: &Tuning) -> bool {
    let mut escaped = bound.memory.iter().filter(|reached| reached.has_escaped);
    tuning.follows_origins() && (bound.is_indirect || escaped.nth(1).is_some())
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
