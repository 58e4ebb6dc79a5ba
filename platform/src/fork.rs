//! What a forked child can do with the Vulkan driver of its parent.
//!
//! A child has none of its parent's threads, the driver's among them. If the parent had only asked about its devices,
//! the child opens them anew. If it had put one to use, the child can use none.

use std::ffi::{c_int, c_void};
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use rustix::time::{ClockId, clock_gettime};

/// How long a child's exit may do nothing.
const EXIT_PATIENCE: Duration = Duration::from_secs(1);

static IS_IN_USE: AtomicBool = AtomicBool::new(false);
static IS_UNUSABLE: AtomicBool = AtomicBool::new(false);

unsafe extern "C" {
    fn on_exit(handler: extern "C" fn(c_int, *mut c_void), argument: *mut c_void) -> c_int;
}

/// Takes in that this process has put a device to use.
pub fn note_use() {
    IS_IN_USE.store(true, Relaxed);
}

/// Whether this process was forked from one that had put a device to use.
pub fn is_unusable_child() -> bool {
    IS_UNUSABLE.load(Relaxed)
}

/// Takes in that the Vulkan driver is about to be loaded.
pub(crate) fn watch() {
    static WATCHED: Once = Once::new();
    // SAFETY: the handler lives as long as this library, which is never unloaded.
    WATCHED.call_once(|| unsafe { _ = libc::pthread_atfork(None, None, Some(in_child)) });
}

extern "C" fn in_child() {
    IS_UNUSABLE.store(IS_IN_USE.load(Relaxed), Relaxed);
    // SAFETY: as in `watch`. Being the newest, it runs before all of the parent's handlers.
    unsafe { on_exit(limit_exit, std::ptr::null_mut()) };
}

/// Ends the process with its status if exit comes to a standstill.
///
/// NVIDIA's and Mesa's exit handlers wait for threads that only the parent has. They cannot be skipped, since the
/// application's own lie among them.
extern "C" fn limit_exit(status: c_int, _: *mut c_void) {
    let cpu_time = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    // Without the thread, exit goes on as it would have.
    let _ = std::thread::Builder::new().spawn(move || {
        let mut is_busy = true;
        while is_busy {
            let before = cpu_time();
            std::thread::sleep(EXIT_PATIENCE);
            is_busy = cpu_time() - before > EXIT_PATIENCE / 200;
        }
        // SAFETY: neither call has a precondition.
        unsafe {
            libc::fflush(std::ptr::null_mut());
            libc::_exit(status)
        }
    });
}
