//! Structures of the Vulkan extensions that are newer than `ash`. The test layer includes this file too.

use std::ffi::{CStr, c_char, c_void};

use ash::vk;

pub const MAINTENANCE_7: &CStr = c"VK_KHR_maintenance7";
pub const SHADER_FMA: &CStr = c"VK_KHR_shader_fma";

/// `VkPhysicalDeviceLayeredApiPropertiesListKHR`.
#[repr(C)]
pub struct LayeredApis {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub count: u32,
    pub apis: *mut LayeredApi,
}

/// `VkPhysicalDeviceLayeredApiPropertiesKHR`.
#[repr(C)]
pub struct LayeredApi {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub vendor_id: u32,
    pub device_id: u32,
    pub api: i32,
    pub device_name: [c_char; vk::MAX_PHYSICAL_DEVICE_NAME_SIZE],
}

/// `VkPhysicalDeviceLayeredApiVulkanPropertiesKHR`.
#[repr(C)]
pub struct LayeredVulkan<'a> {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    pub properties: vk::PhysicalDeviceProperties2<'a>,
}

/// `VkPhysicalDeviceShaderFmaFeaturesKHR`.
#[repr(C)]
pub struct ShaderFmaFeatures {
    pub s_type: vk::StructureType,
    pub p_next: *mut c_void,
    /// For 16, 32 and 64 bits.
    pub widths: [vk::Bool32; 3],
}

impl LayeredApis {
    pub const TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_562_002);
}

impl LayeredApi {
    pub const TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_562_003);
    pub const VULKAN: i32 = 0;
}

impl LayeredVulkan<'_> {
    pub const TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_562_004);
}

impl ShaderFmaFeatures {
    pub const TYPE: vk::StructureType = vk::StructureType::from_raw(1_000_579_000);
}
