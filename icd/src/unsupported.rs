//! The entry points of features that no device advertises. Each gives the answer specified for that case.

use std::ffi::c_void;

use opencl_sys::*;
use scoria_runtime::{Context, Device, Memory, Program, Queue, Result, fail};

use crate::args::{In, Opaque};
use crate::entry::entry_points;
use crate::handle::{Handle, Kind, required_list};

/// A first argument, which is checked before the call is refused.
trait First {
    fn check(self) -> Result<()>;
}

impl<T: Kind> First for Handle<T> {
    fn check(self) -> Result<()> {
        self.get().map(drop)
    }
}

impl First for Opaque {
    fn check(self) -> Result<()> {
        Ok(())
    }
}

fn refuse<T>(first: impl First, feature: &str) -> Result<T> {
    first.check()?;
    fail!(CL_INVALID_OPERATION, "Scoria does not support {feature}")
}

/// Makes entry points that fail with `CL_INVALID_OPERATION`. Each ignored parameter is an integer or a pointer.
macro_rules! refusals {
    ($($feature:literal { $($name:ident($first:ty $(, $ignored:ident)*) -> $kind:ident;)* })*) => {
        entry_points! {$($(
            fn $name(first: $first $(, $ignored: Opaque)*) -> $kind {
                $(let _ = $ignored;)*
                refuse::<refusals!(@returns $kind)>(first, $feature)
            }
        )*)*}
    };
    (@returns Status) => { () };
    (@returns Object) => { *mut c_void };
}

refusals! {
    "program-scope destructors" {
        clSetProgramReleaseCallback(Handle<Program>, pfn_notify, user_data) -> Status;
    }
    "sharing with graphics APIs" {
        clCreateFromGLBuffer(Handle<Context>, flags, bufobj) -> Object;
        clCreateFromGLTexture2D(Handle<Context>, flags, target, miplevel, texture) -> Object;
        clCreateFromGLTexture3D(Handle<Context>, flags, target, miplevel, texture) -> Object;
        clCreateFromGLRenderbuffer(Handle<Context>, flags, renderbuffer) -> Object;
        clGetGLObjectInfo(Handle<Memory>, gl_object_kind, gl_object_name) -> Status;
        clGetGLTextureInfo(Handle<Memory>, name, room, value, size_ret) -> Status;
        clEnqueueAcquireGLObjects(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clEnqueueReleaseGLObjects(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clGetGLContextInfoKHR(Opaque, name, room, value, size_ret) -> Status;
        clGetDeviceIDsFromD3D10KHR(Opaque, d3d_device_source, d3d_object, d3d_device_set, num_entries, devices,
            num_devices) -> Status;
        clCreateFromD3D10BufferKHR(Handle<Context>, flags, resource) -> Object;
        clCreateFromD3D10Texture2DKHR(Handle<Context>, flags, resource, subresource) -> Object;
        clCreateFromD3D10Texture3DKHR(Handle<Context>, flags, resource, subresource) -> Object;
        clEnqueueAcquireD3D10ObjectsKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clEnqueueReleaseD3D10ObjectsKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clCreateEventFromGLsyncKHR(Handle<Context>, sync) -> Object;
        clCreateFromGLTexture(Handle<Context>, flags, target, miplevel, texture) -> Object;
        clGetDeviceIDsFromD3D11KHR(Opaque, d3d_device_source, d3d_object, d3d_device_set, num_entries, devices,
            num_devices) -> Status;
        clCreateFromD3D11BufferKHR(Handle<Context>, flags, resource) -> Object;
        clCreateFromD3D11Texture2DKHR(Handle<Context>, flags, resource, subresource) -> Object;
        clCreateFromD3D11Texture3DKHR(Handle<Context>, flags, resource, subresource) -> Object;
        clCreateFromDX9MediaSurfaceKHR(Handle<Context>, flags, adapter_kind, surface_info, plane) -> Object;
        clEnqueueAcquireD3D11ObjectsKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clEnqueueReleaseD3D11ObjectsKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clGetDeviceIDsFromDX9MediaAdapterKHR(Opaque, num_media_adapters, media_adapter_kind, media_adapters,
            media_adapter_set, num_entries, devices, num_devices) -> Status;
        clEnqueueAcquireDX9MediaSurfacesKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clEnqueueReleaseDX9MediaSurfacesKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clCreateFromEGLImageKHR(Handle<Context>, egldisplay, eglimage, flags, properties) -> Object;
        clEnqueueAcquireEGLObjectsKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clEnqueueReleaseEGLObjectsKHR(Handle<Queue>, num_objects, mem_objects, waits, wait_list, event) -> Status;
        clCreateEventFromEGLSyncKHR(Handle<Context>, sync, display) -> Object;
    }
}

entry_points! {
    fn clCreateSubDevices(device: Handle<Device>, _how: Opaque, _room: cl_uint, _out: Opaque, _count: Opaque) -> Status {
        device.get()?;
        fail!(CL_INVALID_VALUE, "the device cannot be partitioned")
    }

    fn clCreateProgramWithBuiltInKernels(
        context: Handle<Context>, count: cl_uint, devices: In<Handle<Device>>, _names: Opaque,
    ) -> Object {
        context.get()?;
        required_list(devices, count, "device_list")?;
        Err::<*mut c_void, _>(scoria_runtime::error!(CL_INVALID_VALUE, "there are no built-in kernels"))
    }
}
