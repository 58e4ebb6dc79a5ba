//! A Vulkan layer for tests, which makes lavapipe act as a GPU. `CONFORMANCE_PROFILE` says which kind.
//!
//! The driver's id stays lavapipe's, so its faults are still worked around; the device's type does not, so none of a
//! processor's tuning applies. The validation layers belong above this one, where they see what Scoria sees.

#![allow(unsafe_code, reason = "a Vulkan layer")]

mod chain;
mod inexact;
mod memory;
mod pages;
mod portability;
mod profile;
mod properties;
mod queues;

use std::ffi::{CStr, c_char};
use std::{mem, slice};

use ash::vk;

use crate::profile::{Arithmetic, profile};

/// The layer's own function for a name, among those listed. A name's `KHR` alias is the same function.
macro_rules! own_function {
    ($name:expr, $($vulkan:literal => $function:path as $type:ident,)*) => {
        match $name.strip_suffix(b"KHR").unwrap_or($name) {
            // SAFETY: the loader calls it through the type that it has here.
            $($vulkan => Some(unsafe { mem::transmute::<vk::$type, unsafe extern "system" fn()>($function) }),)*
            _ => None,
        }
    };
}

/// The layer's `vkGetInstanceProcAddr`.
///
/// # Safety
/// As for that function.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn scoria_layer_instance_function(
    instance: vk::Instance,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller passes a string.
    let text = unsafe { CStr::from_ptr(name) }.to_bytes();
    let own = own_function! { text,
        b"vkGetInstanceProcAddr" => scoria_layer_instance_function as PFN_vkGetInstanceProcAddr,
        b"vkGetDeviceProcAddr" => scoria_layer_device_function as PFN_vkGetDeviceProcAddr,
        b"vkCreateInstance" => chain::create_instance as PFN_vkCreateInstance,
        b"vkCreateDevice" => chain::create_device as PFN_vkCreateDevice,
        b"vkEnumerateDeviceExtensionProperties" => portability::extensions as PFN_vkEnumerateDeviceExtensionProperties,
        b"vkGetPhysicalDeviceProperties" => properties::general as PFN_vkGetPhysicalDeviceProperties,
        b"vkGetPhysicalDeviceProperties2" => properties::general2 as PFN_vkGetPhysicalDeviceProperties2,
        b"vkGetPhysicalDeviceMemoryProperties" => properties::memory as PFN_vkGetPhysicalDeviceMemoryProperties,
        b"vkGetPhysicalDeviceMemoryProperties2" => properties::memory2 as PFN_vkGetPhysicalDeviceMemoryProperties2,
        b"vkGetPhysicalDeviceQueueFamilyProperties" => queues::properties as PFN_vkGetPhysicalDeviceQueueFamilyProperties,
        b"vkGetPhysicalDeviceFormatProperties2" => properties::format2 as PFN_vkGetPhysicalDeviceFormatProperties2,
        b"vkGetPhysicalDeviceQueueFamilyProperties2" => queues::properties2 as PFN_vkGetPhysicalDeviceQueueFamilyProperties2,
    };
    if own.is_some() || instance == vk::Instance::null() {
        return own;
    }
    // SAFETY: the instance is live, and the call passes on unchanged.
    unsafe { (chain::instance(instance).function)(instance, name) }
}

/// The layer's `vkGetDeviceProcAddr`.
///
/// # Safety
/// As for that function.
#[unsafe(no_mangle)]
pub unsafe extern "system" fn scoria_layer_device_function(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    // SAFETY: the caller passes a live device and a string.
    let (next, text) = unsafe { ((chain::device(device).function)(device, name)?, CStr::from_ptr(name).to_bytes()) };
    let own = own_function! { text,
        b"vkGetDeviceProcAddr" => scoria_layer_device_function as PFN_vkGetDeviceProcAddr,
        b"vkCreateShaderModule" => create_shader_module as PFN_vkCreateShaderModule,
        b"vkGetBufferMemoryRequirements" => memory::buffer_needs as PFN_vkGetBufferMemoryRequirements,
        b"vkGetBufferMemoryRequirements2" => memory::buffer_needs2 as PFN_vkGetBufferMemoryRequirements2,
        b"vkGetImageMemoryRequirements" => memory::image_needs as PFN_vkGetImageMemoryRequirements,
        b"vkGetImageMemoryRequirements2" => memory::image_needs2 as PFN_vkGetImageMemoryRequirements2,
        b"vkGetMemoryHostPointerPropertiesEXT" => memory::import_needs as PFN_vkGetMemoryHostPointerPropertiesEXT,
        b"vkAllocateMemory" => memory::allocate as PFN_vkAllocateMemory,
        b"vkFreeMemory" => memory::free as PFN_vkFreeMemory,
        b"vkMapMemory" => memory::map as PFN_vkMapMemory,
        b"vkMapMemory2" => memory::map2 as PFN_vkMapMemory2KHR,
        b"vkUnmapMemory" => memory::unmap as PFN_vkUnmapMemory,
        b"vkUnmapMemory2" => memory::unmap2 as PFN_vkUnmapMemory2KHR,
        b"vkFlushMappedMemoryRanges" => memory::flush as PFN_vkFlushMappedMemoryRanges,
        b"vkInvalidateMappedMemoryRanges" => memory::invalidate as PFN_vkInvalidateMappedMemoryRanges,
        b"vkGetDeviceQueue" => queues::get as PFN_vkGetDeviceQueue,
        b"vkGetDeviceQueue2" => queues::get2 as PFN_vkGetDeviceQueue2,
        b"vkQueueSubmit" => queues::submit as PFN_vkQueueSubmit,
        b"vkQueueWaitIdle" => queues::wait_idle as PFN_vkQueueWaitIdle,
        b"vkCreateCommandPool" => queues::create_pool as PFN_vkCreateCommandPool,
        b"vkCreateBuffer" => queues::create_buffer as PFN_vkCreateBuffer,
    };
    own.or(Some(next))
}

unsafe extern "system" fn create_shader_module(
    device: vk::Device,
    info: *const vk::ShaderModuleCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    module: *mut vk::ShaderModule,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call, and the new code outlives it.
    unsafe {
        let create = chain::device(device).next.fp_v1_0().create_shader_module;
        let arithmetic = profile().arithmetic;
        if arithmetic == Arithmetic::Unchanged {
            return create(device, info, callbacks, module);
        }
        match inexact::rewrite(slice::from_raw_parts((*info).p_code, (*info).code_size / 4), arithmetic) {
            Some(code) => create(device, &(*info).code(&code), callbacks, module),
            None => vk::Result::ERROR_INVALID_SHADER_NV,
        }
    }
}
