//! Counts Vulkan calls and makes them fail or wait, through the test layer. A test needs [`testing::WATCHED`] for that.

use std::ffi::{CString, c_char};
use std::panic;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use scoria_conformance::testing;

/// As a result to [`inject`], it makes the call end the process.
pub const EXIT: i32 = i32::MAX;

fn variable(field: &str, function: &str) -> &'static AtomicI32 {
    let name = CString::new(format!("{field} {function}")).unwrap();
    // SAFETY: the Vulkan loader keeps the library open, and the function has this type.
    unsafe {
        let layer = libloading::Library::new(testing::layer_library()).unwrap();
        let find = layer.get::<extern "C" fn(*const c_char) -> *const AtomicI32>(b"scoria_layer_variable").unwrap();
        find(name.as_ptr()).as_ref().expect("the layer watches that function")
    }
}

/// Makes a Vulkan function return `result` from now on; zero mends it.
pub fn inject(function: &str, result: i32) {
    variable("fault", function).store(result, SeqCst);
}

/// The same for its next call alone.
pub fn inject_once(function: &str, result: i32) {
    variable("faults_left", function).store(1, SeqCst);
    inject(function, result);
}

/// Keeps any thread that calls a Vulkan function waiting there until `work` has ended.
pub fn holding<T>(function: &str, work: impl FnOnce() -> T) -> T {
    let hold = variable("hold", function);
    hold.store(1, SeqCst);
    let outcome = panic::catch_unwind(panic::AssertUnwindSafe(work));
    hold.store(0, SeqCst);
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}

/// How often some Vulkan functions are called during `work`.
pub fn calls<const N: usize>(functions: [&str; N], work: impl FnOnce()) -> [i32; N] {
    let counters = functions.map(|function| variable("calls", function));
    counters.iter().for_each(|counter| counter.store(0, SeqCst));
    work();
    counters.map(|counter| counter.load(SeqCst))
}

/// The regions of all copy commands that are recorded during `work`.
pub fn copy_regions(work: impl FnOnce()) -> i32 {
    let total = variable("total", "copy_regions");
    total.store(0, SeqCst);
    work();
    total.load(SeqCst)
}

/// The Vulkan memory that the process holds.
pub fn held_mib() -> i32 {
    variable("total", "held_kib").load(SeqCst) / 1024
}
