//! `VK_KHR_shader_fma`, which is newer than vulkano.
//!
//! Vulkano makes the device and takes no structures that it does not know. So it is given a loader whose
//! `vkCreateDevice` adds the extension and its features to what was asked for.

use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use std::{cell::Cell, mem, ptr, slice};

use ash::vk;
use vulkano::VulkanObject;
use vulkano::device::physical::PhysicalDevice;
use vulkano::library::{DynamicLibraryLoader, Loader};

use crate::drivers::has_extension;
use crate::recent::{SHADER_FMA, ShaderFmaFeatures};

static CREATE_DEVICE: OnceLock<vk::PFN_vkCreateDevice> = OnceLock::new();

thread_local!(static WANTED: Cell<[bool; 3]> = const { Cell::new([false; 3]) });

/// Whether the device has `OpFmaKHR` for 16, 32 and 64 bits.
pub(crate) fn widths(physical: &PhysicalDevice) -> [bool; 3] {
    let mut fma = ShaderFmaFeatures { s_type: ShaderFmaFeatures::TYPE, p_next: ptr::null_mut(), widths: [0; 3] };
    if has_extension(physical, SHADER_FMA) {
        let mut all = vk::PhysicalDeviceFeatures2 { p_next: ptr::from_mut(&mut fma).cast(), ..Default::default() };
        // SAFETY: the device has Vulkan 1.1 and the extension.
        unsafe { (physical.instance().fns().v1_1.get_physical_device_features2)(physical.handle(), &mut all) };
    }
    fma.widths.map(|width| width == vk::TRUE)
}

/// Enables those widths for the device that `create` makes on this thread.
pub(crate) fn enable<T>(widths: [bool; 3], create: impl FnOnce() -> T) -> T {
    WANTED.set(widths);
    create()
}

pub(crate) struct ExtendingLoader(pub DynamicLibraryLoader);

// SAFETY: it gives the system's functions, or one that does the same.
unsafe impl Loader for ExtendingLoader {
    unsafe fn get_instance_proc_addr(&self, instance: vk::Instance, name: *const c_char) -> vk::PFN_vkVoidFunction {
        type Untyped = unsafe extern "system" fn();
        // SAFETY: the caller passes a string, and both functions have the type that this name says.
        unsafe {
            let function = self.0.get_instance_proc_addr(instance, name)?;
            if CStr::from_ptr(name) != c"vkCreateDevice" {
                return Some(function);
            }
            CREATE_DEVICE.get_or_init(|| mem::transmute::<Untyped, vk::PFN_vkCreateDevice>(function));
            Some(mem::transmute::<vk::PFN_vkCreateDevice, Untyped>(create_device))
        }
    }
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    let Some(create) = CREATE_DEVICE.get() else { return vk::Result::ERROR_INITIALIZATION_FAILED };
    let wanted = WANTED.take();
    // SAFETY: the arguments are vulkano's, whose list of names is never null, and the additions outlive the call.
    unsafe {
        if !wanted.contains(&true) {
            return create(physical, info, callbacks, device);
        }
        let asked = slice::from_raw_parts((*info).pp_enabled_extension_names, (*info).enabled_extension_count as usize);
        let names = [asked, &[SHADER_FMA.as_ptr()]].concat();
        let p_next = (*info).p_next.cast_mut();
        let fma = ShaderFmaFeatures { s_type: ShaderFmaFeatures::TYPE, p_next, widths: wanted.map(Into::into) };
        let extended =
            vk::DeviceCreateInfo { p_next: ptr::from_ref(&fma).cast(), ..(*info).enabled_extension_names(&names) };
        create(physical, &extended, callbacks, device)
    }
}
