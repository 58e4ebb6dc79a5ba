//! Brings the driver's threads to rest when the process exits with work in flight.
//!
//! Exit destroys the Vulkan driver's statics under whatever still uses them. So a gate closes first: submitted work
//! finishes, and nothing more starts. An application's own exit handlers may still wait for commands, which reopens it.

use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use parking_lot::{Condvar, Mutex, MutexGuard};
use scoria_platform::ExitHooks;

use crate::engine::Engine;
use crate::error::{Error, contain};

/// How long exit and other threads wait for each other, since either may be what the other is waiting for.
const PATIENCE: Duration = Duration::from_secs(1);

static ENGINES: Mutex<Vec<&'static Engine>> = Mutex::new(Vec::new());
static CLOSED: AtomicBool = AtomicBool::new(false);
static INSIDE: Mutex<Inside> = Mutex::new(Inside { steps: 0, compilations: 0 });
static CHANGED: Condvar = Condvar::new();

thread_local! {
    /// A Vulkan driver may call `exit` from its compiler, and that thread must not then wait for itself.
    static IS_COMPILING: Cell<bool> = const { Cell::new(false) };
    static HAS_CLOSED: Cell<bool> = const { Cell::new(false) };
}

/// What background threads are doing past the gate.
struct Inside {
    steps: usize,
    /// These never call the application, so exit can wait for them however long they take.
    compilations: usize,
}

/// Makes the gate close at exit. Call it from each thread that sets up work.
pub fn guard() {
    scoria_platform::before_exit(ExitHooks { close, drain });
}

pub(crate) fn drain_at_exit(engine: &'static Engine) {
    ENGINES.lock().push(engine);
    guard();
}

fn drain() {
    let engines = ENGINES.lock().clone();
    engines.into_iter().for_each(Engine::drain);
}

fn close() {
    HAS_CLOSED.set(true);
    CLOSED.store(true, SeqCst);
    drain();
    let mut inside = INSIDE.lock();
    CHANGED.wait_while(&mut inside, |inside| inside.compilations > IS_COMPILING.get().into());
    CHANGED.wait_while_for(&mut inside, |inside| inside.steps > 0, PATIENCE);
}

pub(crate) fn is_exiting() -> bool {
    CLOSED.load(SeqCst)
}

/// Reopens the gate, because the application is about to wait.
///
/// Another thread than the exiting one first gives the process time to end. If it does not, an exit handler is probably
/// waiting for that thread.
pub fn resume() {
    if !is_exiting() {
        return;
    }
    if !HAS_CLOSED.get() {
        drain();
        CHANGED.wait_while_for(&mut INSIDE.lock(), |_| is_exiting(), PATIENCE);
    }
    let _inside = INSIDE.lock();
    CLOSED.store(false, SeqCst);
    CHANGED.notify_all();
}

/// Runs one step of a background thread, as soon as the gate is open. A panic ends only that step.
pub fn pass(step: impl FnOnce()) {
    // The panic hook has already logged it.
    let _ = enter(|inside| &mut inside.steps, || catch_unwind(AssertUnwindSafe(step)));
}

/// The same for a call of the Vulkan driver's compiler.
pub fn pass_to_compile<T, E: From<Error>>(compile: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    enter(
        |inside| &mut inside.compilations,
        || {
            IS_COMPILING.set(true);
            let result = contain(compile);
            IS_COMPILING.set(false);
            result
        },
    )
}

/// `work` must not panic.
fn enter<T>(count: fn(&mut Inside) -> &mut usize, work: impl FnOnce() -> T) -> T {
    let mut inside = INSIDE.lock();
    CHANGED.wait_while(&mut inside, |_| is_exiting());
    *count(&mut inside) += 1;
    let result = MutexGuard::unlocked(&mut inside, work);
    *count(&mut inside) -= 1;
    CHANGED.notify_all();
    result
}
