//! The entry points of features that no device advertises. Each gives the answer specified for that case.

use std::ffi::c_void;

use opencl_sys::*;
use scoria_runtime::{Context, Device, Kernel, MemFlags, Memory, Program, Queue, Result, ensure, fail};

use crate::args::{In, Opaque, Out};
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
    "changes to a queue's properties" {
        clSetCommandQueueProperty(Handle<Queue>, properties, enable, old_properties) -> Status;
    }
    "native kernels" {
        clEnqueueNativeKernel(Handle<Queue>, user_func, args, cb_args, num_mem_objects, mem_list, args_mem_loc, waits,
            wait_list, event) -> Status;
    }
    "device-side queues" {
        clSetDefaultDeviceCommandQueue(Handle<Context>, device, command_queue) -> Status;
    }
    "program-scope destructors" {
        clSetProgramReleaseCallback(Handle<Program>, pfn_notify, user_data) -> Status;
    }
    "shared virtual memory" {
        clEnqueueSVMFree(Handle<Queue>, num_svm_pointers, svm_pointers, pfn_free_func, user_data, waits, wait_list,
            event) -> Status;
        clEnqueueSVMMemcpy(Handle<Queue>, blocking_copy, dst_ptr, src_ptr, size, waits, wait_list, event) -> Status;
        clEnqueueSVMMemFill(Handle<Queue>, svm_ptr, pattern, pattern_size, size, waits, wait_list, event) -> Status;
        clEnqueueSVMMap(Handle<Queue>, blocking_map, flags, svm_ptr, size, waits, wait_list, event) -> Status;
        clEnqueueSVMUnmap(Handle<Queue>, svm_ptr, waits, wait_list, event) -> Status;
        clSetKernelArgSVMPointer(Handle<Kernel>, arg_index, arg_value) -> Status;
        clSetKernelExecInfo(Handle<Kernel>, name, room, value) -> Status;
        clEnqueueSVMMigrateMem(Handle<Queue>, num_svm_pointers, svm_pointers, sizes, flags, waits, wait_list, event) ->
            Status;
    }
    "images and samplers" {
        clCreateImage2D(Handle<Context>, flags, format, width, height, row_pitch, host_ptr) -> Object;
        clCreateImage3D(Handle<Context>, flags, format, width, height, depth, row_pitch, slice_pitch, host_ptr) ->
            Object;
        clCreateSampler(Handle<Context>, normalized_coords, addressing_mode, filter_mode) -> Object;
        clEnqueueReadImage(Handle<Queue>, image, blocking_read, origin, region, row_pitch, slice_pitch, ptr, waits,
            wait_list, event) -> Status;
        clEnqueueWriteImage(Handle<Queue>, image, blocking_write, origin, region, input_row_pitch, input_slice_pitch,
            ptr, waits, wait_list, event) -> Status;
        clEnqueueCopyImage(Handle<Queue>, src_image, dst_image, src_origin, dst_origin, region, waits, wait_list, event)
            -> Status;
        clEnqueueCopyImageToBuffer(Handle<Queue>, src_image, dst_buffer, src_origin, region, dst_offset, waits,
            wait_list, event) -> Status;
        clEnqueueCopyBufferToImage(Handle<Queue>, src_buffer, dst_image, src_offset, dst_origin, region, waits,
            wait_list, event) -> Status;
        clEnqueueMapImage(Handle<Queue>, image, blocking_map, map_flags, origin, region, row_pitch, slice_pitch, waits,
            wait_list, event) -> Object;
        clCreateImage(Handle<Context>, flags, format, desc, host_ptr) -> Object;
        clEnqueueFillImage(Handle<Queue>, image, fill_color, origin, region, waits, wait_list, event) -> Status;
        clCreateSamplerWithProperties(Handle<Context>, sampler_properties) -> Object;
        clCreateImageWithProperties(Handle<Context>, properties, flags, format, desc, host_ptr) -> Object;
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

fn no_sampler() -> Result<()> {
    fail!(CL_INVALID_SAMPLER, "without image support there are no samplers")
}

entry_points! {
    fn clGetSupportedImageFormats(
        context: Handle<Context>, flags: cl_mem_flags, kind: cl_uint, room: cl_uint, formats: Out<u8>,
        count: Out<cl_uint>,
    ) -> Status {
        context.get()?;
        MemFlags::for_buffer(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?;
        let known = (CL_MEM_OBJECT_IMAGE2D..=CL_MEM_OBJECT_IMAGE1D_BUFFER).contains(&kind);
        ensure!(known, CL_INVALID_VALUE, "there is no image type {kind:#x}");
        ensure!(room > 0 || formats.is_null(), CL_INVALID_VALUE, "the list has room for no entry");
        count.set(0);
        Ok(())
    }

    fn clGetImageInfo(_image: Handle<Memory>, _name: cl_uint, _room: usize, _value: Opaque, _size: Opaque) -> Status {
        fail!(CL_INVALID_MEM_OBJECT, "the handle is not an image")
    }

    fn clRetainSampler(_sampler: Opaque) -> Status {
        no_sampler()
    }

    fn clReleaseSampler(_sampler: Opaque) -> Status {
        no_sampler()
    }

    fn clGetSamplerInfo(_sampler: Opaque, _name: cl_uint, _room: usize, _value: Opaque, _size: Opaque) -> Status {
        no_sampler()
    }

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

    fn clSVMAlloc(context: Handle<Context>, _flags: cl_bitfield, _size: usize, _alignment: cl_uint) -> Pointer {
        refuse(context, "shared virtual memory")
    }
}

/// Nothing can have been allocated.
#[allow(non_snake_case)]
pub(crate) extern "C" fn clSVMFree(_context: Handle<Context>, _pointer: Opaque) {}
