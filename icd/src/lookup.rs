//! The functions that are found by name.

use std::ffi::c_void;
use std::ptr;

use crate::args::{In, Opaque};
use crate::command_buffer::{self, commands, mutable};
use crate::entry::entry_points;
use crate::{external, image_requirements, kernel, platform, program, queue, semaphore, usm};

fn function_address(name: In<u8>) -> *mut c_void {
    match name.c_bytes().unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => platform::clGetPlatformIDs as *mut c_void,
        b"clCreateCommandQueueWithPropertiesKHR" => queue::clCreateCommandQueueWithProperties as *mut c_void,
        b"clCreateProgramWithILKHR" => program::clCreateProgramWithIL as *mut c_void,
        b"clGetImageRequirementsInfoEXT" => image_requirements::clGetImageRequirementsInfoEXT as *mut c_void,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => kernel::clGetKernelSuggestedLocalWorkSize as *mut c_void,
        b"clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as *mut c_void,
        b"clDeviceMemAllocINTEL" => usm::clDeviceMemAllocINTEL as *mut c_void,
        b"clEnqueueMemAdviseINTEL" => usm::clEnqueueMemAdviseINTEL as *mut c_void,
        b"clEnqueueMemFillINTEL" => usm::clEnqueueMemFillINTEL as *mut c_void,
        b"clEnqueueMemcpyINTEL" => usm::clEnqueueMemcpyINTEL as *mut c_void,
        b"clEnqueueMemsetINTEL" => usm::clEnqueueMemsetINTEL as *mut c_void,
        b"clEnqueueMigrateMemINTEL" => usm::clEnqueueMigrateMemINTEL as *mut c_void,
        b"clGetMemAllocInfoINTEL" => usm::clGetMemAllocInfoINTEL as *mut c_void,
        b"clHostMemAllocINTEL" => usm::clHostMemAllocINTEL as *mut c_void,
        b"clMemBlockingFreeINTEL" => usm::clMemBlockingFreeINTEL as *mut c_void,
        b"clMemFreeINTEL" => usm::clMemFreeINTEL as *mut c_void,
        b"clSetKernelArgDevicePointerEXT" => usm::clSetKernelArgDevicePointerEXT as *mut c_void,
        b"clSetKernelArgMemPointerINTEL" => usm::clSetKernelArgMemPointerINTEL as *mut c_void,
        b"clSharedMemAllocINTEL" => usm::clSharedMemAllocINTEL as *mut c_void,
        b"clCreateCommandBufferKHR" => command_buffer::clCreateCommandBufferKHR as *mut c_void,
        b"clRetainCommandBufferKHR" => command_buffer::clRetainCommandBufferKHR as *mut c_void,
        b"clReleaseCommandBufferKHR" => command_buffer::clReleaseCommandBufferKHR as *mut c_void,
        b"clFinalizeCommandBufferKHR" => command_buffer::clFinalizeCommandBufferKHR as *mut c_void,
        b"clEnqueueCommandBufferKHR" => command_buffer::clEnqueueCommandBufferKHR as *mut c_void,
        b"clGetCommandBufferInfoKHR" => command_buffer::clGetCommandBufferInfoKHR as *mut c_void,
        b"clCommandBarrierWithWaitListKHR" => commands::clCommandBarrierWithWaitListKHR as *mut c_void,
        b"clCommandCopyBufferKHR" => commands::clCommandCopyBufferKHR as *mut c_void,
        b"clCommandCopyBufferRectKHR" => commands::clCommandCopyBufferRectKHR as *mut c_void,
        b"clCommandCopyBufferToImageKHR" => commands::clCommandCopyBufferToImageKHR as *mut c_void,
        b"clCommandCopyImageKHR" => commands::clCommandCopyImageKHR as *mut c_void,
        b"clCommandCopyImageToBufferKHR" => commands::clCommandCopyImageToBufferKHR as *mut c_void,
        b"clCommandFillBufferKHR" => commands::clCommandFillBufferKHR as *mut c_void,
        b"clCommandFillImageKHR" => commands::clCommandFillImageKHR as *mut c_void,
        b"clCommandNDRangeKernelKHR" => commands::clCommandNDRangeKernelKHR as *mut c_void,
        b"clCommandSVMMemcpyKHR" => commands::clCommandSVMMemcpyKHR as *mut c_void,
        b"clCommandSVMMemFillKHR" => commands::clCommandSVMMemFillKHR as *mut c_void,
        b"clGetMutableCommandInfoKHR" => mutable::clGetMutableCommandInfoKHR as *mut c_void,
        b"clUpdateMutableCommandsKHR" => mutable::clUpdateMutableCommandsKHR as *mut c_void,
        b"clEnqueueAcquireExternalMemObjectsKHR" => external::clEnqueueAcquireExternalMemObjectsKHR as *mut c_void,
        b"clEnqueueReleaseExternalMemObjectsKHR" => external::clEnqueueReleaseExternalMemObjectsKHR as *mut c_void,
        b"clCreateSemaphoreWithPropertiesKHR" => semaphore::clCreateSemaphoreWithPropertiesKHR as *mut c_void,
        b"clEnqueueSignalSemaphoresKHR" => semaphore::clEnqueueSignalSemaphoresKHR as *mut c_void,
        b"clEnqueueWaitSemaphoresKHR" => semaphore::clEnqueueWaitSemaphoresKHR as *mut c_void,
        b"clGetSemaphoreHandleForTypeKHR" => semaphore::clGetSemaphoreHandleForTypeKHR as *mut c_void,
        b"clGetSemaphoreInfoKHR" => semaphore::clGetSemaphoreInfoKHR as *mut c_void,
        b"clReImportSemaphoreSyncFdKHR" => semaphore::clReImportSemaphoreSyncFdKHR as *mut c_void,
        b"clReleaseSemaphoreKHR" => semaphore::clReleaseSemaphoreKHR as *mut c_void,
        b"clRetainSemaphoreKHR" => semaphore::clRetainSemaphoreKHR as *mut c_void,
        _ => ptr::null_mut(),
    }
}

entry_points! {
    fn clGetExtensionFunctionAddress(name: In<u8>) -> Pointer {
        Ok(function_address(name))
    }

    fn clGetExtensionFunctionAddressForPlatform(platform: Opaque, name: In<u8>) -> Pointer {
        platform::check(platform.addr()).map(|()| function_address(name))
    }
}
