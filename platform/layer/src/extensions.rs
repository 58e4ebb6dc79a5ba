//! The extensions that a profile adds to lavapipe's or takes from them, and the features of those that it adds.

use std::ffi::{CStr, c_char};

use ash::{ext, khr, nv, vk};

use crate::chain::{self, items};
use crate::profile::{Vendor, profile};
use crate::recent::{MAINTENANCE_7, SHADER_FMA, ShaderFmaFeatures};

/// Lavapipe leaves the features of `VK_KHR_portability_subset` as they came, unset, so the device has none of them.
fn added() -> Vec<&'static CStr> {
    let profile = profile();
    let wanted = [
        (khr::portability_subset::NAME, profile.is_portable),
        (MAINTENANCE_7, profile.vendor.is_some()),
        (nv::shader_sm_builtins::NAME, profile.vendor == Some(Vendor::Nvidia)),
        (SHADER_FMA, profile.has_fma_instruction),
    ];
    wanted.into_iter().filter(|&(_, is_wanted)| is_wanted).map(|(name, _)| name).collect()
}

fn hidden() -> &'static [&'static CStr] {
    match profile().vendor {
        Some(Vendor::Nvidia) => &[ext::shader_atomic_float2::NAME, ext::external_memory_dma_buf::NAME],
        _ => &[],
    }
}

pub unsafe extern "system" fn enumerate(
    physical: vk::PhysicalDevice,
    layer: *const c_char,
    count: *mut u32,
    out: *mut vk::ExtensionProperties,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe {
        let next = &chain::instance(physical).next;
        if !layer.is_null() {
            return (next.fp_v1_0().enumerate_device_extension_properties)(physical, layer, count, out);
        }
        let mut offered = match next.enumerate_device_extension_properties(physical) {
            Ok(offered) => offered,
            Err(result) => return result,
        };
        let replaced = [hidden(), &added()].concat();
        offered.retain(|extension| !extension.extension_name_as_c_str().is_ok_and(|name| replaced.contains(&name)));
        let described = |name| vk::ExtensionProperties::default().spec_version(1).extension_name(name).ok();
        offered.extend(added().into_iter().filter_map(described));
        chain::answer_with_list(offered, count, out, |entry| entry)
    }
}

pub unsafe extern "system" fn features2(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceFeatures2<'_>) {
    // SAFETY: the arguments are valid for this call, and each structure of the chain has the type that it names.
    unsafe {
        chain::instance(physical).next.get_physical_device_features2(physical, &mut *out);
        for link in chain::links((*out).p_next).filter(|&link| (*link).s_type == ShaderFmaFeatures::TYPE) {
            (*link.cast::<ShaderFmaFeatures>()).widths = [profile().has_fma_instruction.into(); 3];
        }
    }
}

/// The extensions that a valid `info` enables, without those that the layer provides.
pub unsafe fn enabled_in_lavapipe(info: &vk::DeviceCreateInfo<'_>) -> Vec<*const c_char> {
    let added = added();
    // SAFETY: it lists that many strings.
    unsafe {
        let names = items(info.pp_enabled_extension_names, info.enabled_extension_count);
        names.iter().copied().filter(|&name| !added.contains(&CStr::from_ptr(name))).collect()
    }
}
