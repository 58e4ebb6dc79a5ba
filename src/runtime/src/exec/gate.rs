//! Brings the driver's threads to rest when the process exits with work in flight.
//!
//! Exit destroys the Vulkan driver's statics under whatever still uses them. So the gate closes first: submitted work
//! finishes, and nothing more starts. An application's own exit handlers may still wait for commands, which reopens it.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use scoria_platform::ExitHooks;

use crate::Device;

/// How long exit waits for background threads, one of which may be the thread that is exiting.
const PATIENCE: Duration = Duration::from_secs(1);

static CLOSED: AtomicBool = AtomicBool::new(false);
/// The number of background threads past the gate.
static INSIDE: Mutex<usize> = Mutex::new(0);
static CHANGED: Condvar = Condvar::new();

/// Makes the gate close at exit. Call it from each thread that sets up work.
pub(crate) fn guard_exit() {
    scoria_platform::before_exit(ExitHooks { close, drain });
}

fn drain() {
    Device::running_engines().for_each(|engine| engine.drain());
}

fn close() {
    CLOSED.store(true, SeqCst);
    drain();
    CHANGED.wait_while_for(&mut INSIDE.lock(), |inside| *inside > 0, PATIENCE);
}

pub(super) fn is_closed() -> bool {
    CLOSED.load(SeqCst)
}

/// Reopens the gate, because the application is about to wait.
pub(super) fn resume() {
    if is_closed() {
        let _inside = INSIDE.lock();
        CLOSED.store(false, SeqCst);
        CHANGED.notify_all();
    }
}

/// Runs one step of a background thread, as soon as the gate is open. A panic ends only that step.
pub(super) fn pass(step: impl FnOnce()) {
    let mut inside = INSIDE.lock();
    CHANGED.wait_while(&mut inside, |_| is_closed());
    *inside += 1;
    drop(inside);
    // The panic hook has already logged it.
    let _ = std::panic::catch_unwind(std::panic::AssertUnwindSafe(step));
    *INSIDE.lock() -= 1;
    CHANGED.notify_all();
}
