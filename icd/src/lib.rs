//! `libscoria.so`: the OpenCL API as an installable client driver.
//!
//! This crate turns C arguments into the runtime's types, and results into error codes. It holds no other logic.
//!
//! Every entry point has the one contract that the OpenCL specification gives
//! for it: each pointer that is not null is valid for what the call does with it. Handles need no such promise.

#![allow(unsafe_code)]
// The specification sets the signatures.
#![allow(clippy::too_many_arguments)]

mod args;
mod buffer;
mod command_buffer;
mod context;
mod device;
mod dispatch;
mod entry;
mod event;
mod external;
mod handle;
mod image;
mod image_requirements;
mod image_transfer;
mod info;
mod kernel;
mod lookup;
mod native;
mod platform;
mod program;
mod queue;
mod sampler;
mod semaphore;
mod svm;
mod transfer;
mod unsupported;
mod usm;

use std::ffi::c_void;

use opencl_sys::{cl_int, cl_platform_id, cl_uint};

use args::{In, Opaque, Out};

// A loader looks up these three by name. The dispatch table holds private functions instead, because a reference to an
// exported `cl*` symbol binds to the loader's function of that name, which would dispatch to itself.

#[unsafe(no_mangle)]
unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    platforms: Out<cl_platform_id>,
    count: Out<cl_uint>,
) -> cl_int {
    handle::adopt(&dispatch::DISPATCH);
    // SAFETY: the caller's promise.
    unsafe { platform::clGetPlatformIDs(room, platforms, count) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetPlatformInfo(
    platform: Opaque,
    name: cl_uint,
    size: usize,
    value: Out<u8>,
    size_ret: Out<usize>,
) -> cl_int {
    handle::adopt(&dispatch::DISPATCH);
    // SAFETY: the caller's promise.
    unsafe { platform::clGetPlatformInfo(platform, name, size, value, size_ret) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn clGetExtensionFunctionAddress(name: In<u8>) -> *mut c_void {
    handle::adopt(&dispatch::DISPATCH);
    // SAFETY: the caller's promise.
    unsafe { lookup::clGetExtensionFunctionAddress(name) }
}
