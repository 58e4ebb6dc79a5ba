//! What every entry point has in common: the panic guard, the error code, and the report of an error's cause.

use std::collections::BTreeSet;
use std::ffi::c_void;
use std::panic::{self, AssertUnwindSafe};
use std::sync::Once;

use opencl_sys::{CL_SUCCESS, cl_int};
use parking_lot::Mutex;
use scoria_runtime::log::{self, LogLevel};
use scoria_runtime::{Error, Result, error, fork};

use crate::args::Out;
use crate::handle;

/// Makes C entry points from bodies that return a [`Result`].
///
/// `-> Status` returns the error code. `-> Object` returns a pointer, and gains a last parameter, `errcode_ret`.
/// `-> Pointer` returns a pointer alone, and `-> Nothing` not even that.
/// Parameters may be any of the transparent wrappers in [`crate::args`].
macro_rules! entry_points {
    ($(fn $name:ident($($parameter:ident: $type:ty),* $(,)?) -> $kind:ident $body:block)*) => {
        $($crate::entry::entry_points!(@$kind $name($($parameter: $type),*) $body);)*
    };
    (@Status $name:ident($($parameter:ident: $type:ty),*) $body:block) => {
        #[allow(non_snake_case)]
        pub(crate) unsafe extern "C" fn $name($($parameter: $type),*) -> opencl_sys::cl_int {
            let subject = $crate::entry::entry_points!(@subject $($parameter)*);
            $crate::entry::call::<()>(stringify!($name), subject, || $body).err().unwrap_or(opencl_sys::CL_SUCCESS)
        }
    };
    (@Object $name:ident($($parameter:ident: $type:ty),*) $body:block) => {
        #[allow(non_snake_case)]
        pub(crate) unsafe extern "C" fn $name(
            $($parameter: $type,)*
            errcode_ret: $crate::args::Out<opencl_sys::cl_int>,
        ) -> *mut std::ffi::c_void {
            let subject = $crate::entry::entry_points!(@subject $($parameter)*);
            $crate::entry::create(stringify!($name), subject, errcode_ret, || $body)
        }
    };
    (@Pointer $name:ident($($parameter:ident: $type:ty),*) $body:block) => {
        #[allow(non_snake_case)]
        pub(crate) unsafe extern "C" fn $name($($parameter: $type),*) -> *mut std::ffi::c_void {
            let subject = $crate::entry::entry_points!(@subject $($parameter)*);
            $crate::entry::call(stringify!($name), subject, || $body).unwrap_or(std::ptr::null_mut())
        }
    };
    (@Nothing $name:ident($($parameter:ident: $type:ty),*) $body:block) => {
        #[allow(non_snake_case)]
        pub(crate) unsafe extern "C" fn $name($($parameter: $type),*) {
            let subject = $crate::entry::entry_points!(@subject $($parameter)*);
            $crate::entry::call(stringify!($name), subject, || $body).unwrap_or(())
        }
    };
    (@subject) => { 0 };
    (@subject $first:ident $($rest:ident)*) => { $crate::args::Subject::address(&$first) };
}

pub(crate) use entry_points;

/// Runs the body of an entry point, and reports its error or panic.
pub(crate) fn call<T>(name: &str, subject: usize, body: impl FnOnce() -> Result<T>) -> Result<T, cl_int> {
    static QUIET_PANICS: Once = Once::new();
    // This library has its own copy of the standard library, so the application's hook is untouched.
    QUIET_PANICS.call_once(|| panic::set_hook(Box::new(|panic| log::write(LogLevel::Error, format_args!("{panic}")))));
    let body = || if fork::is_unusable_child() && !needs_no_device(name) { Err(forked(name)) } else { body() };
    let result = panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)));
    result.map_err(|error| report(name, subject, &error))
}

/// Whether a call still works in a child that was forked from a process with a context.
fn needs_no_device(name: &str) -> bool {
    ["clGetPlatform", "clGetDeviceI", "clGetExtension", "clIcd", "clRetain", "clRelease"]
        .iter()
        .any(|it| name.starts_with(it))
}

#[cold]
fn forked(name: &str) -> Error {
    const CAUSE: &str = "OpenCL cannot be used after a fork from a process that has had a context; \
        make the first context after the fork, or start the process anew";
    // Applications rarely expect this, and their own messages would only give the code.
    static SAID: Once = Once::new();
    SAID.call_once(|| log::say(format_args!("{CAUSE}")));
    match name {
        "clCreateContext" | "clCreateContextFromType" => error!(CL_DEVICE_NOT_AVAILABLE, "{CAUSE}"),
        _ => error!(CL_OUT_OF_RESOURCES, "{CAUSE}"),
    }
}

/// What an entry point that makes an object can return.
pub(crate) struct Created {
    pub object: *mut c_void,
    /// A failed link still has a program, for the sake of its log.
    pub result: Result<()>,
}

impl From<*mut c_void> for Created {
    fn from(object: *mut c_void) -> Self {
        Self { object, result: Ok(()) }
    }
}

/// Like [`call`], for an entry point that has `errcode_ret`.
pub(crate) fn create<T: Into<Created>>(
    name: &str,
    subject: usize,
    errcode_ret: Out<cl_int>,
    body: impl FnOnce() -> Result<T>,
) -> *mut c_void {
    let mut object = std::ptr::null_mut();
    let result = call(name, subject, || {
        let created = body()?.into();
        object = created.object;
        created.result
    });
    errcode_ret.set(result.err().unwrap_or(CL_SUCCESS));
    object
}

#[cold]
fn report(name: &str, subject: usize, error: &Error) -> cl_int {
    if fork::is_unusable_child() {
        // Another thread of the parent may have held the locks below.
        return error.code();
    }
    let message = format!("{name}: {error}");
    if !(name.ends_with("Info") && was_said(&message)) {
        log::write(LogLevel::Error, format_args!("{message}"));
    }
    if let Some(context) = handle::context_of(subject) {
        context.notify(&message);
    }
    error.code()
}

/// Remembers a refused query, as applications ask for other vendors' extensions again and again.
fn was_said(message: &str) -> bool {
    const MOST_REMEMBERED: usize = 1024;
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    let mut said = SAID.lock();
    if said.len() < MOST_REMEMBERED { !said.insert(message.into()) } else { said.contains(message) }
}
