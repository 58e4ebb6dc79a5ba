//! The one clock of profiling and of the host and device timers.

use std::sync::LazyLock;
use std::time::Instant;

static EPOCH: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Monotonic nanoseconds. Never zero, which applications take for a missing time.
pub fn now() -> u64 {
    EPOCH.elapsed().as_nanos() as u64 + 1
}
