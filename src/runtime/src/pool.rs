//! Objects that are used again, so that a steady stream of commands allocates nothing.

use parking_lot::Mutex;

/// As many as the batches that an engine keeps can hold.
const MAX_SPARES: usize = 2048;

pub(crate) struct Pool<T>(Mutex<Vec<T>>);

impl<T> Pool<T> {
    pub const fn new() -> Self {
        Self(Mutex::new(Vec::new()))
    }

    pub fn take(&self) -> Option<T> {
        self.0.lock().pop()
    }

    /// Keeps an object that holds nothing but its own memory.
    pub fn give(&self, spare: T) {
        let mut spares = self.0.lock();
        if spares.len() < MAX_SPARES {
            spares.push(spare);
        }
    }
}
