//! The dispatch table, through which the loader reaches every entry point.

use opencl_sys::cl_icd::cl_icd_dispatch;

/// Fills each slot with the function of its name, or the one after `=`, from a module. None can be left out.
macro_rules! table {
    ($($module:ident { $($slot:ident $(= $function:ident)?),* })*) => {
        cl_icd_dispatch { $($($slot: table!(@slot $module $($function)? $slot),)*)* }
    };
    (@slot $module:ident $function:ident $($unused:ident)?) => {
        // SAFETY: an entry point takes the parameters of its slot, each as itself or in a transparent wrapper.
        unsafe { std::mem::transmute(crate::$module::$function as *const ()) }
    };
}

#[allow(clippy::missing_transmute_annotations, reason = "each slot has a type of its own")]
pub(crate) static DISPATCH: cl_icd_dispatch = table! {
    buffer {
        clCreateBuffer, clCreateBufferWithProperties, clCreatePipe, clCreateSubBuffer, clGetMemObjectInfo,
        clGetPipeInfo, clReleaseMemObject, clRetainMemObject, clSetMemObjectDestructorCallback
    }
    context {
        clCreateContext, clCreateContextFromType, clGetContextInfo, clReleaseContext, clRetainContext,
        clSetContextDestructorCallback
    }
    device {
        clGetDeviceAndHostTimer, clGetDeviceIDs, clGetDeviceInfo, clGetHostTimer, clReleaseDevice,
        clReleaseDeviceEXT = clReleaseDevice, clRetainDevice, clRetainDeviceEXT = clRetainDevice
    }
    event {
        clCreateUserEvent, clGetEventInfo, clGetEventProfilingInfo, clReleaseEvent, clRetainEvent, clSetEventCallback,
        clSetUserEventStatus, clWaitForEvents
    }
    image {
        clCreateImage, clCreateImage2D, clCreateImage3D, clCreateImageWithProperties, clGetImageInfo,
        clGetSupportedImageFormats
    }
    image_transfer {
        clEnqueueCopyBufferToImage, clEnqueueCopyImage, clEnqueueCopyImageToBuffer, clEnqueueFillImage,
        clEnqueueMapImage, clEnqueueReadImage, clEnqueueWriteImage
    }
    kernel {
        clCloneKernel, clCreateKernel, clCreateKernelsInProgram, clEnqueueNDRangeKernel, clEnqueueTask,
        clGetKernelArgInfo, clGetKernelInfo, clGetKernelSubGroupInfo,
        clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo, clGetKernelSuggestedLocalWorkSize,
        clGetKernelWorkGroupInfo, clReleaseKernel, clRetainKernel, clSetKernelArg
    }
    native {
        clEnqueueNativeKernel
    }
    lookup { clGetExtensionFunctionAddress, clGetExtensionFunctionAddressForPlatform }
    platform { clGetPlatformIDs, clGetPlatformInfo, clUnloadCompiler, clUnloadPlatformCompiler }
    program {
        clBuildProgram, clCompileProgram, clCreateProgramWithBinary, clCreateProgramWithIL, clCreateProgramWithSource,
        clGetProgramBuildInfo, clGetProgramInfo, clLinkProgram, clReleaseProgram, clRetainProgram,
        clSetProgramSpecializationConstant
    }
    queue {
        clCreateCommandQueue, clCreateCommandQueueWithProperties, clEnqueueBarrier, clEnqueueBarrierWithWaitList,
        clEnqueueMarker, clEnqueueMarkerWithWaitList, clEnqueueWaitForEvents, clFinish, clFlush,
        clGetCommandQueueInfo, clReleaseCommandQueue, clRetainCommandQueue, clSetCommandQueueProperty,
        clSetDefaultDeviceCommandQueue
    }
    sampler {
        clCreateSampler, clCreateSamplerWithProperties, clGetSamplerInfo, clReleaseSampler, clRetainSampler
    }
    svm {
        clEnqueueSVMFree, clEnqueueSVMMap, clEnqueueSVMMemFill, clEnqueueSVMMemcpy, clEnqueueSVMMigrateMem,
        clEnqueueSVMUnmap, clSVMAlloc, clSVMFree, clSetKernelArgSVMPointer, clSetKernelExecInfo
    }
    transfer {
        clEnqueueCopyBuffer, clEnqueueCopyBufferRect, clEnqueueFillBuffer, clEnqueueMapBuffer,
        clEnqueueMigrateMemObjects, clEnqueueReadBuffer, clEnqueueReadBufferRect, clEnqueueUnmapMemObject,
        clEnqueueWriteBuffer, clEnqueueWriteBufferRect
    }
    unsupported {
        clCreateEventFromEGLSyncKHR, clCreateEventFromGLsyncKHR, clCreateFromD3D10BufferKHR,
        clCreateFromD3D10Texture2DKHR, clCreateFromD3D10Texture3DKHR, clCreateFromD3D11BufferKHR,
        clCreateFromD3D11Texture2DKHR, clCreateFromD3D11Texture3DKHR, clCreateFromDX9MediaSurfaceKHR,
        clCreateFromEGLImageKHR, clCreateFromGLBuffer, clCreateFromGLRenderbuffer, clCreateFromGLTexture,
        clCreateFromGLTexture2D, clCreateFromGLTexture3D, clCreateProgramWithBuiltInKernels, clCreateSubDevices,
        clCreateSubDevicesEXT = clCreateSubDevices, clEnqueueAcquireD3D10ObjectsKHR, clEnqueueAcquireD3D11ObjectsKHR,
        clEnqueueAcquireDX9MediaSurfacesKHR, clEnqueueAcquireEGLObjectsKHR, clEnqueueAcquireGLObjects,
        clEnqueueReleaseD3D10ObjectsKHR, clEnqueueReleaseD3D11ObjectsKHR, clEnqueueReleaseDX9MediaSurfacesKHR,
        clEnqueueReleaseEGLObjectsKHR, clEnqueueReleaseGLObjects, clGetDeviceIDsFromD3D10KHR,
        clGetDeviceIDsFromD3D11KHR, clGetDeviceIDsFromDX9MediaAdapterKHR, clGetGLContextInfoKHR, clGetGLObjectInfo,
        clGetGLTextureInfo, clSetProgramReleaseCallback
    }
};
