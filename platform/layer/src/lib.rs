//! A Vulkan layer for tests, which makes lavapipe act as a GPU. `CONFORMANCE_PROFILE` says which kind. Without
//! that variable it changes nothing, and only [watches calls](calls).
//!
//! The device's type is a GPU's, so none of a CPU's tuning applies. Scoria still works around lavapipe's bugs: either
//! the driver's id stays lavapipe's, or a vendor's profile names lavapipe as the driver that it is layered on. The
//! validation layers belong above this one, where they see what Scoria sees.

#![allow(unsafe_code, reason = "a Vulkan layer")]

mod calls;
mod chain;
mod counts;
mod extensions;
mod fork;
mod identity;
mod inexact;
mod memory;
mod miscompiled;
mod pages;
mod profile;
mod properties;
mod queues;
#[path = "../../src/recent.rs"]
mod recent;
mod reorder;
mod shaders;

use std::ffi::{CStr, c_char};
use std::mem;

use ash::vk;

use crate::profile::profile;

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
    };
    let disguising = own_function! { text,
        b"vkEnumerateDeviceExtensionProperties" => extensions::enumerate as PFN_vkEnumerateDeviceExtensionProperties,
        b"vkGetPhysicalDeviceFeatures2" => extensions::features2 as PFN_vkGetPhysicalDeviceFeatures2,
        b"vkGetPhysicalDeviceProperties" => properties::general as PFN_vkGetPhysicalDeviceProperties,
        b"vkGetPhysicalDeviceProperties2" => properties::general2 as PFN_vkGetPhysicalDeviceProperties2,
        b"vkGetPhysicalDeviceMemoryProperties" => properties::memory as PFN_vkGetPhysicalDeviceMemoryProperties,
        b"vkGetPhysicalDeviceMemoryProperties2" => properties::memory2 as PFN_vkGetPhysicalDeviceMemoryProperties2,
        b"vkGetPhysicalDeviceQueueFamilyProperties" => queues::properties as PFN_vkGetPhysicalDeviceQueueFamilyProperties,
        b"vkGetPhysicalDeviceFormatProperties2" => properties::format2 as PFN_vkGetPhysicalDeviceFormatProperties2,
        b"vkGetPhysicalDeviceQueueFamilyProperties2" => queues::properties2 as PFN_vkGetPhysicalDeviceQueueFamilyProperties2,
    };
    let own = own.or(disguising.filter(|_| profile::is_chosen()));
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
    };
    own.or(calls::function(text)).or(disguising(text)).or(Some(next))
}

/// The function with which the profile replaces a device's, if it does.
fn disguising(text: &[u8]) -> vk::PFN_vkVoidFunction {
    let own = own_function! { text,
        b"vkCreateShaderModule" => shaders::create_module as PFN_vkCreateShaderModule,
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
        b"vkQueueBindSparse" => queues::bind_sparse as PFN_vkQueueBindSparse,
        b"vkQueueWaitIdle" => queues::wait_idle as PFN_vkQueueWaitIdle,
        b"vkCreateCommandPool" => queues::create_pool as PFN_vkCreateCommandPool,
        b"vkCreateBuffer" => queues::create_buffer as PFN_vkCreateBuffer,
    };
    let reordering = own_function! { text,
        b"vkAllocateCommandBuffers" => reorder::allocate as PFN_vkAllocateCommandBuffers,
        b"vkBeginCommandBuffer" => reorder::begin as PFN_vkBeginCommandBuffer,
        b"vkEndCommandBuffer" => reorder::end as PFN_vkEndCommandBuffer,
        b"vkCmdExecuteCommands" => reorder::execute as PFN_vkCmdExecuteCommands,
        b"vkCmdBindPipeline" => reorder::bind_pipeline as PFN_vkCmdBindPipeline,
        b"vkCmdBindDescriptorSets" => reorder::bind_descriptors as PFN_vkCmdBindDescriptorSets,
        b"vkCmdPushConstants" => reorder::push_constants as PFN_vkCmdPushConstants,
        b"vkCmdDispatch" => reorder::dispatch as PFN_vkCmdDispatch,
        b"vkCmdDispatchBase" => reorder::dispatch_base as PFN_vkCmdDispatchBase,
        b"vkCmdCopyBuffer" => reorder::copy_buffer as PFN_vkCmdCopyBuffer,
        b"vkCmdCopyBufferToImage" => reorder::copy_to_image as PFN_vkCmdCopyBufferToImage,
        b"vkCmdCopyImageToBuffer" => reorder::copy_from_image as PFN_vkCmdCopyImageToBuffer,
        b"vkCmdCopyImage" => reorder::copy_image as PFN_vkCmdCopyImage,
        b"vkCmdFillBuffer" => reorder::fill as PFN_vkCmdFillBuffer,
        b"vkCmdUpdateBuffer" => reorder::update as PFN_vkCmdUpdateBuffer,
        b"vkCmdWriteTimestamp" => reorder::timestamp as PFN_vkCmdWriteTimestamp,
        b"vkCmdPipelineBarrier" => reorder::barrier as PFN_vkCmdPipelineBarrier,
    };
    own.filter(|_| profile::is_chosen()).or(reordering.filter(|_| profile().reorders))
}
