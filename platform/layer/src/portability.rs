//! `VK_KHR_portability_subset`, for a device that has none of its features. Lavapipe leaves them as they came, unset.

use std::ffi::{CStr, c_char};
use std::slice;

use ash::khr::portability_subset::{NAME, SPEC_VERSION};
use ash::vk;

use crate::chain;
use crate::profile::profile;

pub unsafe extern "system" fn extensions(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call, and `out` is null or has room for `count` entries.
    unsafe {
        let (room, next) = (*count, &chain::instance(physical).next);
        let result = (next.fp_v1_0().enumerate_device_extension_properties)(physical, layer, count, out);
        if result != vk::Result::SUCCESS || !layer.is_null() || !profile().is_portable {
            return result;
        }
        if !out.is_null() {
            if *count == room {
                return vk::Result::INCOMPLETE;
            }
            let own = vk::ExtensionProperties::default().spec_version(SPEC_VERSION).extension_name(NAME);
            *out.add(*count as usize) = own.expect("the name is short");
        }
        *count += 1;
        result
    }
}

/// The extensions that a valid `info` enables, without this one.
pub unsafe fn real_extensions(info: &vk::DeviceCreateInfo<'_>) -> Vec<*const c_char> {
    if info.enabled_extension_count == 0 {
        return Vec::new();
    }
    // SAFETY: it lists that many strings.
    unsafe {
        let names = slice::from_raw_parts(info.pp_enabled_extension_names, info.enabled_extension_count as usize);
        names.iter().copied().filter(|&name| CStr::from_ptr(name) != NAME).collect()
    }
}
