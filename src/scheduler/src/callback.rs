//! Calls into the application, which may call the driver and so be called again, without end.

use std::cell::Cell;

use crate::workers::Workers;

/// The thread that calls the application back, so that a callback can neither stall commands nor meet a lock that its
/// own thread holds.
pub static CALLBACKS: Workers = Workers::one("scoria-callback");

/// Enough that a callback which sets another and waits for it still works.
const MAX_DEPTH: u32 = 4;

thread_local! {
    /// The callbacks that this thread is inside.
    static DEPTH: Cell<u32> = const { Cell::new(0) };
}

/// Runs `callback` now, unless it would lie deep within others. Then the callback thread runs it, on an empty stack.
pub fn call_back(callback: impl FnOnce() + Send + 'static) {
    if DEPTH.get() < MAX_DEPTH { nested(callback) } else { CALLBACKS.post(move || nested(callback)) }
}

/// Runs `callback` unless it would lie deep within others. It is for messages, of which each might cause the next.
pub fn call_unless_deep(callback: impl FnOnce()) {
    if DEPTH.get() < MAX_DEPTH {
        nested(callback);
    }
}

fn nested(callback: impl FnOnce()) {
    DEPTH.set(DEPTH.get() + 1);
    callback();
    DEPTH.set(DEPTH.get() - 1);
}
