//! NVIDIA's driver hangs at the exit of a forked child.

use std::sync::OnceLock;

static PARENT: OnceLock<u32> = OnceLock::new();

pub fn hang_at_exit_of_children() {
    extern "C" fn at_exit() {
        while PARENT.get() != Some(&std::process::id()) {
            std::thread::sleep(std::time::Duration::MAX);
        }
    }
    PARENT.get_or_init(|| {
        // SAFETY: the C library runs the handler before it unloads this one.
        unsafe { libc::atexit(at_exit) };
        std::process::id()
    });
}
