//! What the device says of itself.

use ash::vk;

use crate::chain;
use crate::memory::kinds;
use crate::profile::{Layout, profile};

const LEAST_ALLOCATION_BYTES: u64 = 1 << 30;

fn disguise(properties: &mut vk::PhysicalDeviceProperties) {
    let profile = profile();
    properties.device_type = match profile.is_integrated() {
        true => vk::PhysicalDeviceType::INTEGRATED_GPU,
        false => vk::PhysicalDeviceType::DISCRETE_GPU,
    };
    // What was cached for one profile, a probe's answers above all, must not serve another.
    properties.pipeline_cache_uuid[0] ^= 1 + profile.arithmetic as u8;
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
