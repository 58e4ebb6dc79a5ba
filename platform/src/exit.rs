//! Running code at process exit, while the Vulkan driver is still whole.
//!
//! Exit handlers run newest first, and a driver registers destructors as late as the first shaders that it runs. So
//! the hook is registered again after those. The exiting thread's own destructors precede all handlers, and cover the
//! time until then.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

/// What to do when the process may be ending.
#[derive(Clone, Copy)]
pub struct ExitHooks {
    /// Waits for submitted work, and lets nothing more start. It may run several times.
    pub close: fn(),
    /// Only waits for submitted work.
    pub drain: fn(),
}

/// The hooks, and the process that set them: a forked child has none of its parent's device threads.
static HOOKS: OnceLock<(ExitHooks, u32)> = OnceLock::new();
static HAS_DISPATCHED: AtomicBool = AtomicBool::new(false);
/// More than one, since a wait that follows a dispatch may be for earlier work.
static RENEWALS_LEFT: AtomicU32 = AtomicU32::new(4);

fn run(choose: fn(ExitHooks) -> fn()) {
    if let Some(&(hooks, process)) = HOOKS.get()
        && process == std::process::id()
    {
        // A panic must not unwind into the C library, and there is nobody left to tell.
        let _ = std::panic::catch_unwind(choose(hooks));
    }
}

fn register() {
    extern "C" fn close() {
        run(|hooks| hooks.close);
    }
    // SAFETY: the handler lives as long as this library, whose unloading runs it.
    unsafe { libc::atexit(close) };
}

struct ThreadGuard {
    is_main: Cell<bool>,
}

impl Drop for ThreadGuard {
    fn drop(&mut self) {
        if self.is_main.get() {
            run(|hooks| hooks.close);
        } else if RENEWALS_LEFT.load(Relaxed) > 0 {
            // This thread may be in `exit`, or merely ending. The wait renews the handler, and harms neither.
            run(|hooks| hooks.drain);
        }
    }
}

thread_local!(static GUARD: ThreadGuard = const { ThreadGuard { is_main: Cell::new(false) } });

/// Arranges for the hooks to run at exit. Only the first ones given count. Call it from every thread that sets up work.
pub fn before_exit(hooks: ExitHooks) {
    HOOKS.get_or_init(|| {
        register();
        (hooks, std::process::id())
    });
    // SAFETY: neither call has a precondition.
    let is_main = unsafe { libc::gettid() == libc::getpid() };
    // This fails only when the thread is already exiting.
    let _ = GUARD.try_with(|guard| guard.is_main.set(is_main));
}

pub(crate) fn note_dispatch() {
    HAS_DISPATCHED.store(true, Relaxed);
}

pub(crate) fn note_wait() {
    if HAS_DISPATCHED.swap(false, Relaxed)
        && RENEWALS_LEFT.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1)).is_ok()
    {
        register();
    }
}
