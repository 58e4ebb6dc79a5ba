//! What Scoria cannot do without, and where Vulkan 1.1 has it.

use vulkano::Version;
use vulkano::device::{DeviceExtensions, DeviceFeatures};

pub(crate) const FEATURES: DeviceFeatures =
    DeviceFeatures { buffer_device_address: true, timeline_semaphore: true, ..DeviceFeatures::empty() };

/// The parts of Vulkan 1.2 that Scoria uses. An earlier device gets each one that it has.
pub(crate) const PARTS_OF_1_2: DeviceExtensions = DeviceExtensions {
    khr_buffer_device_address: true,
    khr_timeline_semaphore: true,
    khr_spirv_1_4: true,
    khr_shader_float_controls: true,
    khr_vulkan_memory_model: true,
    khr_8bit_storage: true,
    khr_shader_float16_int8: true,
    khr_shader_atomic_int64: true,
    khr_shader_subgroup_extended_types: true,
    khr_image_format_list: true,
    ext_scalar_block_layout: true,
    ..DeviceExtensions::empty()
};

/// What a device would need for Scoria to use it, in words.
pub(crate) fn lacking(version: Version, extensions: &DeviceExtensions, features: &DeviceFeatures) -> Vec<&'static str> {
    if version < Version::V1_1 {
        return vec!["Vulkan 1.1"];
    }
    let has_1_2 = version >= Version::V1_2;
    let needs = [
        (
            "buffer device addresses (VK_KHR_buffer_device_address)",
            features.buffer_device_address && (has_1_2 || extensions.khr_buffer_device_address),
        ),
        ("timeline semaphores (VK_KHR_timeline_semaphore)", features.timeline_semaphore),
        ("SPIR-V 1.4 (VK_KHR_spirv_1_4)", has_1_2 || extensions.khr_spirv_1_4),
    ];
    needs.into_iter().filter(|&(_, is_met)| !is_met).map(|(need, _)| need).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_lack_is_named() {
        let (no_extensions, no_features) = (DeviceExtensions::empty(), DeviceFeatures::empty());
        assert!(lacking(Version::V1_2, &no_extensions, &FEATURES).is_empty());
        assert!(lacking(Version::V1_1, &PARTS_OF_1_2, &FEATURES).is_empty());
        assert_eq!(lacking(Version::V1_0, &PARTS_OF_1_2, &FEATURES), ["Vulkan 1.1"]);
        assert_eq!(lacking(Version::V1_1, &no_extensions, &no_features).len(), 3);
        // The earlier extension has a feature of the same name, but other functions.
        let earlier =
            DeviceExtensions { khr_buffer_device_address: false, ext_buffer_device_address: true, ..PARTS_OF_1_2 };
        assert_eq!(
            lacking(Version::V1_1, &earlier, &FEATURES),
            ["buffer device addresses (VK_KHR_buffer_device_address)"]
        );
    }
}
