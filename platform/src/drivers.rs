//! Tells which driver a device has, and which lies beneath it.

use std::ffi::{CStr, c_void};
use std::ptr;

use ash::vk::{self, DriverId};
use scoria_device::Driver;
use vulkano::VulkanObject;
use vulkano::device::physical::PhysicalDevice;

use crate::recent::{LayeredApi, LayeredApis, LayeredVulkan, MAINTENANCE_7};

const MESA_HONEYKRISP: DriverId = DriverId::from_raw(26);
/// NVIDIA's device ids grow with the generations, and Volta's start here.
const FIRST_VOLTA: u32 = 0x1d80;

/// The driver that Scoria calls.
pub(crate) fn driver(physical: &PhysicalDevice) -> Driver {
    let mut about = vk::PhysicalDeviceDriverProperties::default();
    let general = query(physical, ptr::from_mut(&mut about).cast());
    identify(&about, general.driver_version, general.device_id)
}

/// The Vulkan driver to which that one passes its calls, as in a virtual machine, if it tells.
pub(crate) fn driver_beneath(physical: &PhysicalDevice) -> Option<Driver> {
    if !has_extension(physical, MAINTENANCE_7) {
        return None;
    }
    let mut about = vk::PhysicalDeviceDriverProperties::default();
    let properties = vk::PhysicalDeviceProperties2::default().push_next(&mut about);
    let mut vulkan = LayeredVulkan { s_type: LayeredVulkan::TYPE, p_next: ptr::null_mut(), properties };
    let mut api = LayeredApi {
        s_type: LayeredApi::TYPE,
        p_next: ptr::from_mut(&mut vulkan).cast(),
        vendor_id: 0,
        device_id: 0,
        api: -1,
        device_name: [0; _],
    };
    let mut list = LayeredApis { s_type: LayeredApis::TYPE, p_next: ptr::null_mut(), count: 1, apis: &mut api };
    let _ = query(physical, ptr::from_mut(&mut list).cast());
    let version = vulkan.properties.properties.driver_version;
    (list.count > 0 && api.api == LayeredApi::VULKAN).then(|| identify(&about, version, api.device_id))
}

/// Also finds the extensions that vulkano does not know.
pub(crate) fn has_extension(physical: &PhysicalDevice, name: &CStr) -> bool {
    physical.extension_properties().iter().any(|extension| extension.extension_name.as_bytes() == name.to_bytes())
}

/// Fills a chain of properties, and gives the general ones.
fn query(physical: &PhysicalDevice, p_next: *mut c_void) -> vk::PhysicalDeviceProperties {
    let mut properties = vk::PhysicalDeviceProperties2 { p_next, ..Default::default() };
    // SAFETY: the device has Vulkan 1.1, and passes over any structure of the chain that it does not know.
    unsafe { (physical.instance().fns().v1_1.get_physical_device_properties2)(physical.handle(), &mut properties) };
    properties.properties
}

fn identify(about: &vk::PhysicalDeviceDriverProperties<'_>, version: u32, device_id: u32) -> Driver {
    match about.driver_id {
        DriverId::MESA_LLVMPIPE => {
            Driver::Lavapipe(mesa_version(about.driver_info_as_c_str().unwrap_or_default(), version))
        }
        DriverId::NVIDIA_PROPRIETARY => Driver::Nvidia([version >> 22, version >> 14 & 0xff]),
        DriverId::MESA_TURNIP => Driver::Turnip,
        DriverId::MESA_NVK => Driver::Nvk { is_before_volta: device_id < FIRST_VOLTA },
        MESA_HONEYKRISP => Driver::Honeykrisp,
        DriverId::MESA_RADV | DriverId::INTEL_OPEN_SOURCE_MESA => Driver::OtherMesa,
        DriverId::GOOGLE_SWIFTSHADER => Driver::SwiftShader,
        _ => Driver::Other,
    }
}

/// Older lavapipes report version 0.0.1, so Mesa's own text comes first.
fn mesa_version(driver_info: &CStr, driver_version: u32) -> u32 {
    let from_text = || driver_info.to_str().ok()?.strip_prefix("Mesa ")?.split('.').next()?.parse().ok();
    from_text().unwrap_or(vk::api_version_major(driver_version))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mesa_text_outranks_the_version_number() {
        assert_eq!(mesa_version(c"Mesa 22.3.6 (LLVM 15.0.6)", 1), 22);
        assert_eq!(mesa_version(c"another vendor", 3 << 22), 3);
    }

    #[test]
    fn nvidias_version_and_generation_are_read_from_its_numbers() {
        let of = |id, version, device| {
            identify(&vk::PhysicalDeviceDriverProperties::default().driver_id(id), version, device)
        };
        assert_eq!(of(DriverId::NVIDIA_PROPRIETARY, 2_435_612_928, 0x2330), Driver::Nvidia([580, 178]));
        let [gtx_1080, titan_v] = [0x1b80, 0x1d81].map(|device| of(DriverId::MESA_NVK, 0, device));
        assert_eq!([gtx_1080, titan_v], [true, false].map(|is_before_volta| Driver::Nvk { is_before_volta }));
    }
}
