//! Room for work that recurses, on an application's thread that may have very little.

/// Vulkan drivers' compilers take the most. Only the pages that are touched cost memory.
const STACK_BYTES: usize = 8 << 20;

/// Runs `work` on this thread, on a new stack unless half of that much is left of its own.
pub(crate) fn with_room<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(STACK_BYTES / 2, STACK_BYTES, work)
}
