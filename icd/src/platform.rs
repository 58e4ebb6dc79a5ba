//! The platform.

use std::ptr;

use opencl_sys::*;
use scoria_runtime::{Device, Result, ensure};

use crate::args::{Opaque, Out};
use crate::entry::entry_points;
use crate::handle::dispatch;
use crate::info::Reply;
use crate::{external, semaphore};

pub(crate) fn profile(is_embedded: bool) -> &'static str {
    if is_embedded { "EMBEDDED_PROFILE" } else { "FULL_PROFILE" }
}

/// A version string, given the minor number of OpenCL 3.
pub(crate) fn version(minor: u32) -> String {
    format!("OpenCL 3.{minor} Scoria {}", env!("CARGO_PKG_VERSION"))
}

fn minor_version() -> u32 {
    Device::all().iter().map(|device| device.minor_version()).max().unwrap_or(0)
}

pub(crate) fn handle() -> cl_platform_id {
    ptr::from_ref(dispatch()).cast_mut().cast()
}

pub(crate) fn check(platform: usize) -> Result<()> {
    ensure!(platform == handle().addr(), CL_INVALID_PLATFORM, "{platform:#x} is not Scoria's platform");
    Ok(())
}

/// Some queries let null stand for the default platform.
pub(crate) fn check_or_default(platform: Opaque) -> Result<()> {
    if platform.addr() == 0 { Ok(()) } else { check(platform.addr()) }
}

/// Answers a call that lists platforms or devices.
pub(crate) fn list<T: Copy>(items: &[T], room: cl_uint, out: Out<T>, count: Out<cl_uint>) -> Result<()> {
    ensure!(out.is_null() || room > 0, CL_INVALID_VALUE, "the list has room for no entry");
    ensure!(!out.is_null() || !count.is_null(), CL_INVALID_VALUE, "both the list and the count are null");
    out.set_all(&items[..items.len().min(room as usize)]);
    count.set(items.len() as cl_uint);
    Ok(())
}

entry_points! {
    fn clGetPlatformIDs(room: cl_uint, platforms: Out<cl_platform_id>, count: Out<cl_uint>) -> Status {
        list(&[handle()], room, platforms, count)
    }

    fn clGetPlatformInfo(platform: Opaque, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        check_or_default(platform)?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_PLATFORM_PROFILE => {
                let devices = Device::all();
                reply.string(profile(!devices.is_empty() && devices.iter().all(|device| device.has_embedded_profile())))
            }
            CL_PLATFORM_VERSION => reply.string(version(minor_version())),
            CL_PLATFORM_NUMERIC_VERSION => reply.one::<cl_version>(make_version(3, minor_version(), 0)),
            CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => reply.string("Scoria"),
            CL_PLATFORM_EXTENSIONS => reply.names(&Device::PLATFORM_EXTENSIONS),
            CL_PLATFORM_EXTENSIONS_WITH_VERSION => reply.versions(&Device::PLATFORM_EXTENSIONS),
            CL_PLATFORM_HOST_TIMER_RESOLUTION => reply.one::<cl_ulong>(1),
            CL_PLATFORM_ICD_SUFFIX_KHR => reply.string("SCORIA"),
            CL_PLATFORM_SEMAPHORE_TYPES_KHR => reply.one::<cl_uint>(CL_SEMAPHORE_TYPE_BINARY_KHR),
            CL_PLATFORM_SEMAPHORE_IMPORT_HANDLE_TYPES_KHR | CL_PLATFORM_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => {
                reply.array(semaphore::handle_types(Device::all().iter().all(|device| device.capabilities().sync_files)))
            }
            CL_PLATFORM_EXTERNAL_MEMORY_IMPORT_HANDLE_TYPES_KHR => {
                reply.array(&external::handle_types(Device::all().iter().map(|device| &**device)))
            }
            _ => reply.unknown(name),
        }
    }

    fn clUnloadCompiler() -> Status {
        Ok(())
    }

    fn clUnloadPlatformCompiler(platform: Opaque) -> Status {
        check(platform.addr())
    }
}
