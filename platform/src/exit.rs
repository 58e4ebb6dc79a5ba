//! Running code at process exit, while the Vulkan driver is still whole.

use std::cell::Cell;
use std::sync::OnceLock;

/// The hook, and the process that set it: a forked child has none of its parent's device threads.
static HOOK: OnceLock<(fn(), u32)> = OnceLock::new();

extern "C" fn run_hook() {
    if let Some(&(hook, process)) = HOOK.get()
        && process == std::process::id()
    {
        // A panic must not unwind into the C library, and there is nobody left to tell.
        let _ = std::panic::catch_unwind(hook);
    }
}

struct MainThreadGuard(Cell<bool>);

impl Drop for MainThreadGuard {
    fn drop(&mut self) {
        if self.0.get() {
            run_hook();
        }
    }
}

thread_local!(static GUARD: MainThreadGuard = const { MainThreadGuard(Cell::new(false)) });

/// Arranges for `hook` to run, once or twice, when the process exits. Only the first hook given counts.
///
/// Drivers register destructors as late as their first shader compilation, and `atexit` would run those before ours.
/// The exiting thread's own destructors precede them all, so call this from every thread that may be the main one.
pub fn before_exit(hook: fn()) {
    HOOK.get_or_init(|| {
        // SAFETY: the handler lives as long as this library, whose unloading runs it.
        unsafe { libc::atexit(run_hook) };
        (hook, std::process::id())
    });
    // SAFETY: neither call has a precondition.
    if unsafe { libc::gettid() == libc::getpid() } {
        // This fails only when the thread is already exiting.
        let _ = GUARD.try_with(|guard| guard.0.set(true));
    }
}
