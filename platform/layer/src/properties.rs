//! What the device says of itself.

use ash::vk;

use crate::chain;
use crate::memory::kinds;
use crate::profile::{Layout, profile};

const LEAST_ALLOCATION_BYTES: u64 = 1 << 30;
const NVIDIA: u32 = 0x10de;

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    let profile = profile();
    properties.device_type = match profile.is_integrated() {
        true => vk::PhysicalDeviceType::INTEGRATED_GPU,
        false => vk::PhysicalDeviceType::DISCRETE_GPU,
    };
    // What was cached for one profile, a probe's answers above all, must not serve another.
    properties.pipeline_cache_uuid[0] ^= 1 + profile.arithmetic as u8;
    if let Some(minor) = profile.minor_version {
        properties.api_version = vk::make_api_version(0, 1, minor, 0);
    }
    if profile.claims_progress {
        properties.vendor_id = NVIDIA;
    }
    if profile.has_least_limits {
        properties.limits = vk::PhysicalDeviceLimits {
            max_push_constants_size: 128,
            max_compute_shared_memory_size: 16 << 10,
            max_compute_work_group_invocations: 128,
            max_compute_work_group_size: [128, 128, 64],
            max_compute_work_group_count: [65535; 3],
            max_memory_allocation_count: 4096,
            max_storage_buffer_range: 1 << 27,
            max_texel_buffer_elements: 1 << 16,
            min_storage_buffer_offset_alignment: 256,
            min_texel_buffer_offset_alignment: 256,
            non_coherent_atom_size: 256,
            ..properties.limits
        };
    }
}

pub unsafe extern "system" fn general(physical: vk::PhysicalDevice, properties: *mut vk::PhysicalDeviceProperties) {
    // SAFETY: the arguments are valid for this call.
    unsafe {
        *properties = chain::instance(physical).next.get_physical_device_properties(physical);
        disguise(&mut *properties);
    }
}

pub unsafe extern "system" fn general2(
    physical: vk::PhysicalDevice,
    properties: *mut vk::PhysicalDeviceProperties2<'_>,
) {
    // SAFETY: the arguments are valid for this call, and each structure of the chain has the type that it names.
    unsafe {
        chain::instance(physical).next.get_physical_device_properties2(physical, &mut *properties);
        disguise(&mut (*properties).properties);
        let mut link = (*properties).p_next.cast::<vk::BaseOutStructure<'_>>();
        while !link.is_null() && profile().has_least_limits {
            ash::match_out_struct!(match link {
                it @ vk::PhysicalDeviceVulkan11Properties => {
                    it.max_memory_allocation_size = LEAST_ALLOCATION_BYTES;
                }
                it @ vk::PhysicalDeviceMaintenance3Properties => {
                    it.max_memory_allocation_size = LEAST_ALLOCATION_BYTES;
                }
                _ => {}
            });
            link = (*link).p_next;
        }
    }
}

/// What the least GPUs cannot do with a format. They read few storage images without naming the format.
fn lacking(format: vk::Format) -> vk::FormatFeatureFlags2 {
    use vk::{Format as F, FormatFeatureFlags2 as Feature};
    let stores = Feature::STORAGE_IMAGE | Feature::STORAGE_WRITE_WITHOUT_FORMAT;
    let own = match format {
        F::R32_SFLOAT | F::R32G32_SFLOAT | F::R32G32B32A32_SFLOAT => Feature::SAMPLED_IMAGE_FILTER_LINEAR,
        F::R16_UNORM | F::R16G16_UNORM | F::R16G16B16A16_UNORM => Feature::SAMPLED_IMAGE_FILTER_LINEAR,
        F::R16_SNORM | F::R16G16_SNORM | F::R16G16B16A16_SNORM => {
            Feature::SAMPLED_IMAGE | Feature::SAMPLED_IMAGE_FILTER_LINEAR
        }
        F::B8G8R8A8_UNORM => stores,
        _ => Feature::empty(),
    };
    let is_raw = [F::R8_UINT, F::R16_UINT, F::R32_UINT, F::R32G32_UINT, F::R32G32B32A32_UINT].contains(&format);
    if is_raw { own } else { own | Feature::STORAGE_READ_WITHOUT_FORMAT }
}

pub unsafe extern "system" fn format2(
    physical: vk::PhysicalDevice,
    format: vk::Format,
    out: *mut vk::FormatProperties2<'_>,
) {
    // SAFETY: the arguments are valid for this call, and each structure of the chain has the type that it names.
    unsafe {
        chain::instance(physical).next.get_physical_device_format_properties2(physical, format, &mut *out);
        if !profile().has_least_limits {
            return;
        }
        (*out).format_properties.optimal_tiling_features &=
            !vk::FormatFeatureFlags::from_raw(lacking(format).as_raw() as u32);
        let mut link = (*out).p_next.cast::<vk::BaseOutStructure<'_>>();
        while !link.is_null() {
            ash::match_out_struct!(match link {
                it @ vk::FormatProperties3 => {
                    it.optimal_tiling_features &= !lacking(format);
                }
                _ => {}
            });
            link = (*link).p_next;
        }
    }
}

pub unsafe extern "system" fn memory(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
    // SAFETY: the physical device is live.
    let real = unsafe { chain::instance(physical).next.get_physical_device_memory_properties(physical) };
    let size = real.memory_heaps[0].size;
    let heaps = [vk::MemoryHeapFlags::DEVICE_LOCAL, vk::MemoryHeapFlags::empty()];
    let heaps = heaps.map(|flags| vk::MemoryHeap { size, flags });
    let types = kinds().map(|property_flags| vk::MemoryType {
        property_flags,
        heap_index: (!property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)).into(),
    });
    let heaps = &heaps[..if profile().memory == Layout::Integrated { 1 } else { 2 }];
    // SAFETY: the caller gives room for the answer.
    unsafe { *out = vk::PhysicalDeviceMemoryProperties::default().memory_types(&types).memory_heaps(heaps) };
}

pub unsafe extern "system" fn memory2(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties2<'_>) {
    // SAFETY: the arguments are valid for this call.
    unsafe { memory(physical, &raw mut (*out).memory_properties) }
}
