//! A small, safe OpenCL client that reaches a driver through the system's ICD loader.
//!
//! ```
//! use scoria_conformance::{Route, args, testing};
//!
//! let cl = testing::client();
//! for route in Route::ALL {
//!     let program = cl.build(route, "kernel void scale(global int *x, int by) { x[get_global_id(0)] *= by; }");
//!     let mut data = [1, 2, 3];
//!     cl.run(&program, "scale", 3, args![&mut data, 10]);
//!     assert_eq!(data, [10, 20, 30]);
//! }
//! ```
//!
//! Methods panic on an OpenCL error unless they return a `Result`. Every object has a `raw` handle for calls that the
//! client lacks, to be made through [`cl3`].

#![allow(unsafe_code, reason = "a client of a C API")]

pub mod accuracy;
mod client;
mod command_buffer;
mod extension;
pub mod features;
mod image;
mod kernel;
mod memory;
pub mod offline;
mod program;
mod random;
mod sharing;
pub mod testing;
pub mod vendors;

pub use cl3;
pub use client::{Client, Context, Event, Queue};
pub use command_buffer::{CommandBuffer, Launch};
pub use image::{Format, Image, Sampler, Shape};
pub use kernel::{Arg, Kernel, Range};
pub use memory::{Buffer, Memory, Pipe};
pub use program::{BuildError, Program, Route};
pub use random::Random;
pub use sharing::{MemoryFile, Semaphore};

/// An OpenCL error code.
#[derive(Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[error("{}", cl3::error_codes::error_text(self.0))]
pub struct Code(pub i32);

impl std::fmt::Debug for Code {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{self} ({})", self.0)
    }
}

impl From<i32> for Code {
    fn from(code: i32) -> Self {
        Self(code)
    }
}

/// The result of an OpenCL call.
pub type Result<T, E = Code> = std::result::Result<T, E>;

/// The loader's own entry points, for what cl3's wrappers cannot express.
fn loader() -> &'static cl3::OpenClRuntime {
    cl3::load_library().as_ref().expect("a client has opened the loader")
}

#[track_caller]
fn must<T>(result: Result<T, i32>) -> T {
    result.map_err(Code).expect("an OpenCL call failed")
}

/// Defines a type that owns one reference to an OpenCL object.
macro_rules! object {
    ($(#[$doc:meta])* $name:ident, $release:path) => {
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name(*mut std::ffi::c_void);

        impl $name {
            /// Takes over a reference.
            ///
            /// # Safety
            /// `raw` is a live object of this type, and the caller gives up one reference to it.
            pub unsafe fn from_raw(raw: *mut std::ffi::c_void) -> Self {
                Self(raw)
            }

            /// The handle, valid while `self` lives.
            pub fn raw(&self) -> *mut std::ffi::c_void {
                self.0
            }
        }

        // SAFETY: OpenCL objects belong to no thread.
        unsafe impl Send for $name {}
        // SAFETY: every OpenCL call is thread-safe but those that set a kernel's arguments, which take `&mut self`.
        unsafe impl Sync for $name {}

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: we own this reference.
                let released = unsafe { $release(self.0) };
                assert!(released.is_ok() || std::thread::panicking(), "release failed: {released:?}");
            }
        }
    };
}
use object;
