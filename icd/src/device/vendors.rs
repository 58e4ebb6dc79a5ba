//! The queries of NVIDIA's, AMD's and Intel's `device_attribute_query` extensions.

use opencl_sys::*;
use scoria_runtime::{Device, ReportedProperty, Result};

use crate::info::Reply;

// opencl-sys lacks these two.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: cl_uint = 0x4007;
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_uint = 0x400a;

const CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD: cl_uint = 1;

/// The work-items that run in step.
fn lanes(device: &Device) -> cl_uint {
    device.capabilities().subgroup_size.unwrap_or(device.limits().simd_width)
}

pub(super) fn nvidia(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let [domain, bus, slot, function] = device.identity().pci_address.unwrap_or_default();
    let answer: cl_uint = match name {
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => device.compute_capability()[0],
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => device.compute_capability()[1],
        // Every one of NVIDIA's discrete GPUs that has Vulkan has so many.
        CL_DEVICE_REGISTERS_PER_BLOCK_NV => 1 << 16,
        CL_DEVICE_WARP_SIZE_NV => lanes(device),
        CL_DEVICE_GPU_OVERLAP_NV | CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => device.capabilities().copy_queue.into(),
        // A long launch is cut into slices, so the watchdog does not limit its time.
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => CL_FALSE,
        CL_DEVICE_INTEGRATED_MEMORY_NV => (!device.is_discrete()).into(),
        CL_DEVICE_PCI_BUS_ID_NV => bus,
        CL_DEVICE_PCI_SLOT_ID_NV => slot << 3 | function,
        CL_DEVICE_PCI_DOMAIN_ID_NV => domain,
        _ => return None,
    };
    device.has_extension("cl_nv_device_attribute_query").then(|| reply.one(answer))
}

pub(super) fn amd(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let is_amds = (CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD..=CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD).contains(&name);
    (is_amds && device.has_extension("cl_amd_device_attribute_query")).then_some(())?;
    let limits = device.limits();
    // From version 10 a compute unit has two SIMD units of 32 lanes, where it had four of 16.
    let simds = device.simds_per_unit().unwrap_or(if device.graphics_version()[0] >= 10 { 2 } else { 4 }).max(1);
    Some(match name {
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_AMD => reply.one(limits.group_size.min(256) as usize),
        CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD => reply.one(limits.group_size as usize),
        // The size of the cache through which the hardware reads constants.
        CL_DEVICE_PREFERRED_CONSTANT_BUFFER_SIZE_AMD => reply.one(16usize << 10),
        CL_DEVICE_PCIE_ID_AMD => reply.one::<cl_uint>(device.model_id()),
        CL_DEVICE_PROFILING_TIMER_OFFSET_AMD => {
            let since_epoch = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as cl_ulong;
            reply.one(since_epoch.saturating_sub(scoria_runtime::now()))
        }
        CL_DEVICE_TOPOLOGY_AMD => {
            let [_, bus, slot, function] = device.identity().pci_address.unwrap_or_default().map(|part| part as u8);
            let address = cl_uint::from_ne_bytes([0, bus, slot, function]);
            reply.array(&[CL_DEVICE_TOPOLOGY_TYPE_PCIE_AMD, 0, 0, 0, 0, address])
        }
        CL_DEVICE_BOARD_NAME_AMD => reply.string(device.name()),
        // In kilobytes: all of it, and the largest block.
        CL_DEVICE_GLOBAL_FREE_MEMORY_AMD => {
            let free = device.free_bytes();
            reply.array(&[free, free.min(limits.buffer_bytes)].map(|bytes| (bytes >> 10) as usize))
        }
        CL_DEVICE_SIMD_PER_COMPUTE_UNIT_AMD => reply.one::<cl_uint>(simds),
        CL_DEVICE_SIMD_WIDTH_AMD => reply.one::<cl_uint>(64 / simds),
        CL_DEVICE_SIMD_INSTRUCTION_WIDTH_AMD => reply.one::<cl_uint>(1),
        CL_DEVICE_WAVEFRONT_WIDTH_AMD => reply.one(lanes(device)),
        CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD => reply.one::<cl_uint>(limits.shared_bytes),
        CL_DEVICE_LOCAL_MEM_BANKS_AMD => reply.one::<cl_uint>(32),
        CL_DEVICE_GFXIP_MAJOR_AMD => reply.one::<cl_uint>(device.graphics_version()[0]),
        CL_DEVICE_GFXIP_MINOR_AMD => reply.one::<cl_uint>(device.graphics_version()[1]),
        CL_DEVICE_AVAILABLE_ASYNC_QUEUES_AMD => reply.one::<cl_uint>(1),
        CL_DEVICE_THREAD_TRACE_SUPPORTED_AMD => reply.boolean(false),
        // Vulkan does not tell how the memory is organised.
        CL_DEVICE_GLOBAL_MEM_CHANNELS_AMD..=CL_DEVICE_GLOBAL_MEM_CHANNEL_BANK_WIDTH_AMD => reply.one::<cl_uint>(0),
        _ => return None,
    })
}

/// SYCL programs ask any of Intel's GPUs for its id, and fail if it has none.
pub(super) fn intel(device: &Device, name: cl_uint, reply: Reply) -> Option<Result<()>> {
    let is_intels = (CL_DEVICE_IP_VERSION_INTEL..=CL_DEVICE_FEATURE_CAPABILITIES_INTEL).contains(&name);
    (is_intels && device.has_extension("cl_intel_device_attribute_query")).then_some(())?;
    // Vulkan does not tell how the execution units are grouped, so only the product of the three counts is right.
    let units = device.device_properties().get(ReportedProperty::ComputeUnits);
    let per_sub_slice = 1 << units.trailing_zeros().min(3);
    Some(match name {
        CL_DEVICE_ID_INTEL => reply.one::<cl_uint>(device.model_id()),
        CL_DEVICE_NUM_SLICES_INTEL => reply.one::<cl_uint>(1),
        CL_DEVICE_NUM_SUB_SLICES_PER_SLICE_INTEL => reply.one::<cl_uint>(units / per_sub_slice),
        CL_DEVICE_NUM_EUS_PER_SUB_SLICE_INTEL => reply.one::<cl_uint>(per_sub_slice),
        // The least of any generation that has Vulkan.
        CL_DEVICE_NUM_THREADS_PER_EU_INTEL => reply.one::<cl_uint>(6),
        // With a version or a feature, libraries would bring machine code for that chip.
        CL_DEVICE_IP_VERSION_INTEL => reply.one::<cl_version>(0),
        _ => reply.one::<cl_bitfield>(0),
    })
}
