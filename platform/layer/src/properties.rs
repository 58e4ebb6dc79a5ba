//! What the device says of itself.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use ash::vk;

use crate::chain;
use crate::memory::kinds;
use crate::profile::{Layout, Vendor, profile};
use crate::recent::{LayeredApi, LayeredApis, LayeredVulkan};

const LEAST_ALLOCATION_BYTES: u64 = 1 << 30;
const H100_MULTIPROCESSORS: u32 = 132;

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    let profile = profile();
    properties.device_type = match profile.is_integrated() {
        true => vk::PhysicalDeviceType::INTEGRATED_GPU,
        false => vk::PhysicalDeviceType::DISCRETE_GPU,
    };
    // What was cached for one profile, a probe's answers above all, must not serve another.
    let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(profile).to_le_bytes();
    properties.pipeline_cache_uuid.iter_mut().zip(hash).for_each(|(byte, change)| *byte ^= change);
    if let Some(minor) = profile.minor_version {
        properties.api_version = vk::make_api_version(0, 1, minor, 0);
    }
    if let Some(identity) = profile.vendor.map(Vendor::identity) {
        *properties = vk::PhysicalDeviceProperties {
            vendor_id: identity.vendor_id,
            device_id: identity.device_id,
            driver_version: identity.driver_version,
            ..properties.device_name(&identity.device_name()).expect("the name is short")
        };
    }
    if profile.vendor == Some(Vendor::Nvidia) {
        // The others are either lavapipe's too, or more than it can carry.
        properties.limits = vk::PhysicalDeviceLimits {
            max_compute_shared_memory_size: 48 << 10,
            max_compute_work_group_size: [1024, 1024, 64],
            max_compute_work_group_count: [i32::MAX as u32, 65535, 65535],
            max_sampler_allocation_count: 4000,
            buffer_image_granularity: 1024,
            non_coherent_atom_size: 64,
            ..properties.limits
        };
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
        // Lavapipe empties the list of the APIs that it is layered on, so the caller's room for it is read first.
        let layered = chain::links((*properties).p_next).find(|&link| (*link).s_type == LayeredApis::TYPE);
        let layered = layered.map(|link| link.cast::<LayeredApis>()).map(|list| (list, (*list).count));
        chain::instance(physical).next.get_physical_device_properties2(physical, &mut *properties);
        disguise(&mut (*properties).properties);
        chain::links((*properties).p_next).for_each(|link| disguise_link(link));
        if let Some((list, room)) = layered.filter(|_| profile().vendor.is_some()) {
            (*list).count = 1;
            if let Some(api) = (*list).apis.as_mut().filter(|_| room > 0) {
                describe_lavapipe(physical, api);
            }
        }
    }
}

/// `link` is a structure of a chain of properties.
unsafe fn disguise_link(link: *mut vk::BaseOutStructure<'_>) {
    let profile = profile();
    // Vulkan has each of these in two structures.
    macro_rules! allocation_size {
        ($it:ident) => {
            if profile.has_least_limits {
                $it.max_memory_allocation_size = LEAST_ALLOCATION_BYTES;
            }
        };
    }
    macro_rules! driver {
        ($it:ident) => {
            if let Some(identity) = profile.vendor.map(Vendor::identity) {
                $it.driver_id = identity.driver_id;
                [$it.driver_name, $it.driver_info] = identity.driver_texts();
            }
        };
    }
    macro_rules! float_controls {
        ($it:ident) => {
            if profile.vendor == Some(Vendor::Nvidia) {
                $it.denorm_behavior_independence = vk::ShaderFloatControlsIndependence::ALL;
                $it.rounding_mode_independence = vk::ShaderFloatControlsIndependence::ALL;
                $it.shader_denorm_preserve_float16 = vk::TRUE;
            }
        };
    }
    macro_rules! dot_products {
        ($it:ident) => {
            if profile.vendor == Some(Vendor::Nvidia) {
                $it.integer_dot_product4x8_bit_packed_unsigned_accelerated = vk::TRUE;
                $it.integer_dot_product4x8_bit_packed_signed_accelerated = vk::TRUE;
                $it.integer_dot_product4x8_bit_packed_mixed_signedness_accelerated = vk::TRUE;
            }
        };
    }
    // SAFETY: the structure has the type that it names.
    unsafe {
        ash::match_out_struct!(match link {
            it @ vk::PhysicalDeviceVulkan13Properties => {
                dot_products!(it);
            }
            it @ vk::PhysicalDeviceShaderIntegerDotProductProperties => {
                dot_products!(it);
            }
            it @ vk::PhysicalDeviceVulkan11Properties => {
                allocation_size!(it);
            }
            it @ vk::PhysicalDeviceMaintenance3Properties => {
                allocation_size!(it);
            }
            it @ vk::PhysicalDeviceVulkan12Properties => {
                driver!(it);
                float_controls!(it);
            }
            it @ vk::PhysicalDeviceDriverProperties => {
                driver!(it);
            }
            it @ vk::PhysicalDeviceFloatControlsProperties => {
                float_controls!(it);
            }
            it @ vk::PhysicalDeviceShaderSMBuiltinsPropertiesNV => {
                it.shader_sm_count = H100_MULTIPROCESSORS;
                it.shader_warps_per_sm = 64;
            }
            _ => {}
        });
    }
}

/// `api` has a valid chain.
unsafe fn describe_lavapipe(physical: vk::PhysicalDevice, api: &mut LayeredApi) {
    // SAFETY: the physical device is live, and each structure of the chain has the type that it names.
    unsafe {
        let next = &chain::instance(physical).next;
        let real = next.get_physical_device_properties(physical);
        let vk::PhysicalDeviceProperties { vendor_id, device_id, device_name, .. } = real;
        *api =
            LayeredApi { s_type: LayeredApi::TYPE, vendor_id, device_id, api: LayeredApi::VULKAN, device_name, ..*api };
        for link in chain::links(api.p_next).filter(|&link| (*link).s_type == LayeredVulkan::TYPE) {
            next.get_physical_device_properties2(physical, &mut (*link.cast::<LayeredVulkan>()).properties);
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
        for link in chain::links((*out).p_next) {
            ash::match_out_struct!(match link {
                it @ vk::FormatProperties3 => {
                    it.optimal_tiling_features &= !lacking(format);
                }
                _ => {}
            });
        }
    }
}

pub unsafe extern "system" fn memory(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties) {
    // SAFETY: the physical device is live.
    let real = unsafe { chain::instance(physical).next.get_physical_device_memory_properties(physical) };
    let size = real.memory_heaps[0].size;
    let heaps = [vk::MemoryHeapFlags::DEVICE_LOCAL, vk::MemoryHeapFlags::empty()];
    let heaps = heaps.map(|flags| vk::MemoryHeap { size, flags });
    let described = |property_flags| vk::MemoryType {
        property_flags,
        heap_index: (!property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)).into(),
    };
    let types: Vec<_> = kinds().into_iter().map(described).collect();
    let heaps = &heaps[..if profile().memory == Layout::Integrated { 1 } else { 2 }];
    // SAFETY: the caller gives room for the answer.
    unsafe { *out = vk::PhysicalDeviceMemoryProperties::default().memory_types(&types).memory_heaps(heaps) };
}

pub unsafe extern "system" fn memory2(physical: vk::PhysicalDevice, out: *mut vk::PhysicalDeviceMemoryProperties2<'_>) {
    // SAFETY: the arguments are valid for this call.
    unsafe { memory(physical, &raw mut (*out).memory_properties) }
}
