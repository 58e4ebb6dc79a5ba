//! The pipelines that kernels have or are getting, of which only so many are kept.

use std::num::NonZero;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};

use lru::LruCache;
use parking_lot::Mutex;
use rustc_hash::FxBuildHasher;
use scoria_compiler::abi::LaunchKey;

use crate::shader::Compilation;

/// The most that the process keeps. One that is dropped comes back from the disk cache.
const MAX_KEPT: NonZero<usize> = NonZero::new(2048).unwrap();

/// Each by its kernel's number and its key.
type Cache = LruCache<(u64, LaunchKey), Arc<Compilation>, FxBuildHasher>;

static KEPT: LazyLock<Mutex<Cache>> = LazyLock::new(|| Mutex::new(Cache::with_hasher(MAX_KEPT, FxBuildHasher)));

/// One kernel's claim on those that are kept.
pub(super) struct Pipelines {
    kernel: u64,
    has_any: AtomicBool,
}

impl Default for Pipelines {
    fn default() -> Self {
        static KERNELS: AtomicU64 = AtomicU64::new(0);
        Self { kernel: KERNELS.fetch_add(1, Relaxed), has_any: false.into() }
    }
}

impl Pipelines {
    /// The one for `key`. If it is new, it comes with the key, and the caller must start it. A failure is tried again,
    /// unless it is of a specialised one, which no launch needs.
    pub fn find(&self, key: LaunchKey) -> (Arc<Compilation>, Option<LaunchKey>) {
        let key = (self.kernel, key);
        let mut kept = KEPT.lock();
        let is_general = key.1.constants.is_empty();
        if let Some(found) = kept.get(&key).filter(|found| !(is_general && matches!(found.outcome(), Some(Err(_))))) {
            return (found.clone(), None);
        }
        let new = Compilation::new();
        let evicted = kept.push(key.clone(), new.clone());
        self.has_any.store(true, Relaxed);
        // Destroying a pipeline takes long enough that no other launch should wait for it.
        drop(kept);
        drop(evicted);
        (new, Some(key.1))
    }
}

impl Drop for Pipelines {
    fn drop(&mut self) {
        if !*self.has_any.get_mut() {
            return;
        }
        let mut kept = KEPT.lock();
        let keys: Vec<_> = kept.iter().map(|(key, _)| key).filter(|key| key.0 == self.kernel).cloned().collect();
        let _evicted: Vec<_> = keys.iter().map(|key| kept.pop(key)).collect();
        drop(kept);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_least_recently_used_go_when_there_are_too_many_and_all_go_with_their_kernel() {
        let kernel = Pipelines::default();
        let is_new =
            |side: usize| kernel.find(LaunchKey { group_size: [side as u32; 3], ..Default::default() }).1.is_some();
        for side in 0..=MAX_KEPT.get() {
            is_new(side);
            is_new(0);
        }
        assert_eq!([0, 2, 1].map(is_new), [false, false, true]);
        drop(kernel);
        assert!(KEPT.lock().is_empty());
    }
}
