//! Finds Vulkan devices and describes them in plain values.

use std::sync::Arc;

use vulkano::device::physical::{
    PhysicalDevice, PhysicalDeviceType, ShaderFloatControlsIndependence as Independence, SubgroupFeatures,
};
use vulkano::device::{DeviceFeatures, QueueFlags};
use vulkano::instance::{Instance, InstanceCreateFlags, InstanceCreateInfo};
use vulkano::memory::MemoryHeapFlags;
use vulkano::shader::ShaderStages;
use vulkano::{Version, VulkanLibrary};

use crate::{Error, Quirks, Result, memory};

/// What Scoria cannot do without.
pub(crate) const REQUIRED_FEATURES: DeviceFeatures = DeviceFeatures {
    buffer_device_address: true,
    timeline_semaphore: true,
    vulkan_memory_model: true,
    vulkan_memory_model_device_scope: true,
    shader_int64: true,
    ..DeviceFeatures::empty()
};

/// A usable Vulkan device, not yet opened.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(crate) physical: Arc<PhysicalDevice>,
    pub(crate) queue_family: u32,
    /// Who made it.
    pub identity: Identity,
    /// How much it can take.
    pub limits: Limits,
    /// What it can do. Clear a capability before opening the device to go without it.
    pub capabilities: Capabilities,
    /// What its driver gets wrong.
    pub quirks: Quirks,
}

/// The names and numbers that tell one device and driver from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The device's name.
    pub name: String,
    /// What kind of processor it is.
    pub kind: DeviceKind,
    /// The PCI or Khronos vendor id.
    pub vendor_id: u32,
    /// The driver's name and version, as text.
    pub driver: String,
    /// `deviceUUID`.
    pub device_uuid: [u8; 16],
    /// `driverUUID`.
    pub driver_uuid: [u8; 16],
    /// `pipelineCacheUUID`.
    pub pipeline_cache_uuid: [u8; 16],
}

/// Kinds of device, the most capable first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum DeviceKind {
    /// A GPU with memory of its own.
    DiscreteGpu,
    /// Any other GPU.
    OtherGpu,
    /// The host's processor.
    Cpu,
}

/// The limits of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// The most invocations in a one-dimensional work-group.
    pub group_size: u32,
    /// The most work-groups in each dimension of a dispatch.
    pub group_count: [u32; 3],
    /// The bytes of work-group memory.
    pub shared_bytes: u32,
    /// The bytes of push constants that every pipeline has.
    pub push_constant_bytes: u32,
    /// The bytes of device memory.
    pub memory_bytes: u64,
    /// The bytes in the largest allocation.
    pub allocation_bytes: u64,
    /// The number of invocations that usually run in step.
    pub simd_width: u32,
    /// The number of cores, where the driver tells.
    pub compute_units: Option<u32>,
}

/// The optional abilities of a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// The host can map device memory and use it at full speed.
    pub unified_memory: bool,
    /// The device can use the application's memory in place.
    pub host_import: bool,
    /// Commands can be timed on the device.
    pub timestamps: bool,
    /// The size that sub-groups have or can be given, if they have basic, vote, ballot, arithmetic and shuffle
    /// operations for all types.
    pub subgroup_size: Option<u32>,
    /// 8-bit integers, in arithmetic and in buffers.
    pub int8: bool,
    /// 16-bit integers, in arithmetic and in buffers.
    pub int16: bool,
    /// 64-bit integer atomics, in buffers and in work-group memory.
    pub atomics64: bool,
    /// Half precision. It needs `int16`.
    pub fp16: Option<FloatModes>,
    /// Single precision.
    pub fp32: FloatModes,
    /// Double precision.
    pub fp64: Option<FloatModes>,
}

/// The execution modes that a shader may declare for one floating-point width.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FloatModes {
    /// `SignedZeroInfNanPreserve`.
    pub preserve_specials: bool,
    /// `DenormPreserve`.
    pub preserve_denormals: bool,
    /// `RoundingModeRTE`.
    pub round_to_even: bool,
}

/// Lists the usable devices, the most capable first, and gives `rejected` the reason for each of the others.
pub fn adapters(mut rejected: impl FnMut(String)) -> Result<Vec<Adapter>> {
    let library = VulkanLibrary::new().map_err(|error| Error::Other(format!("no loader: {error}")))?;
    let info = InstanceCreateInfo {
        flags: InstanceCreateFlags::ENUMERATE_PORTABILITY,
        engine_name: Some("Scoria".into()),
        max_api_version: Some(Version::V1_3),
        ..Default::default()
    };
    let mut usable = Vec::new();
    for physical in Instance::new(library, info)?.enumerate_physical_devices()? {
        match Adapter::new(&physical) {
            Ok(adapter) => usable.push(adapter),
            Err(lack) => rejected(format!("{} lacks {lack}", physical.properties().device_name)),
        }
    }
    usable.sort_by_key(|adapter| adapter.identity.kind);
    Ok(usable)
}

impl Adapter {
    fn new(physical: &Arc<PhysicalDevice>) -> Result<Self, String> {
        if physical.api_version() < Version::V1_2 {
            return Err("Vulkan 1.2".into());
        }
        if !physical.supported_features().contains(&REQUIRED_FEATURES) {
            return Err(format!("{:?}", REQUIRED_FEATURES.difference(physical.supported_features())));
        }
        let families = physical.queue_family_properties();
        let family = families.iter().position(|family| family.queue_flags.contains(QueueFlags::COMPUTE));
        let family = family.ok_or("a compute queue")?;
        let identity = identity(physical);
        let capabilities = capabilities(physical, identity.kind, families[family].timestamp_valid_bits.is_some());
        Ok(Self {
            physical: physical.clone(),
            queue_family: family as u32,
            identity,
            limits: limits(physical),
            capabilities,
            quirks: Quirks::of(physical.properties()),
        })
    }
}

fn identity(physical: &PhysicalDevice) -> Identity {
    let p = physical.properties();
    Identity {
        name: p.device_name.clone(),
        kind: match p.device_type {
            PhysicalDeviceType::DiscreteGpu => DeviceKind::DiscreteGpu,
            PhysicalDeviceType::Cpu => DeviceKind::Cpu,
            _ => DeviceKind::OtherGpu,
        },
        vendor_id: p.vendor_id,
        driver: format!("{} {}", p.driver_name.as_deref().unwrap_or(""), p.driver_info.as_deref().unwrap_or("")),
        device_uuid: p.device_uuid.unwrap_or_default(),
        driver_uuid: p.driver_uuid.unwrap_or_default(),
        pipeline_cache_uuid: p.pipeline_cache_uuid,
    }
}

fn limits(physical: &PhysicalDevice) -> Limits {
    let p = physical.properties();
    let heaps = physical.memory_properties().memory_heaps.iter();
    let local_heaps = heaps.filter(|heap| heap.flags.contains(MemoryHeapFlags::DEVICE_LOCAL));
    let memory_bytes = local_heaps.map(|heap| heap.size).max().unwrap_or(0);
    let largest = [p.max_memory_allocation_size, p.max_buffer_size].into_iter().flatten().fold(memory_bytes, u64::min);
    let simd_width = p.subgroup_size.unwrap_or(1);
    let mut group_size = p.max_compute_work_group_invocations.min(p.max_compute_work_group_size[0]);
    if let Some(subgroups) = p.max_compute_workgroup_subgroups
        && subgroup_size_varies(physical)
    {
        group_size = group_size.min(subgroups.saturating_mul(simd_width));
    }
    Limits {
        group_size,
        group_count: p.max_compute_work_group_count,
        shared_bytes: p.max_compute_shared_memory_size,
        push_constant_bytes: p.max_push_constants_size.min(256),
        memory_bytes,
        allocation_bytes: largest.saturating_sub(memory::ALIGNMENT_RESERVE),
        simd_width,
        compute_units: p.shader_sm_count.or(p.active_compute_unit_count).or(p.shader_core_count),
    }
}

/// Whether a pipeline has to ask for the sub-group size that it relies on.
pub(crate) fn subgroup_size_varies(physical: &PhysicalDevice) -> bool {
    physical.properties().min_subgroup_size != physical.properties().max_subgroup_size
}

fn subgroup_size(physical: &PhysicalDevice) -> Option<u32> {
    let (p, features) = (physical.properties(), physical.supported_features());
    let operations = SubgroupFeatures::BASIC
        | SubgroupFeatures::VOTE
        | SubgroupFeatures::BALLOT
        | SubgroupFeatures::ARITHMETIC
        | SubgroupFeatures::SHUFFLE;
    let in_compute = |stages: Option<ShaderStages>| stages.is_some_and(|s| s.contains(ShaderStages::COMPUTE));
    let selectable = features.subgroup_size_control && in_compute(p.required_subgroup_size_stages);
    let usable = p.subgroup_supported_operations?.contains(operations)
        && in_compute(p.subgroup_supported_stages)
        && features.shader_subgroup_extended_types
        && (selectable || !subgroup_size_varies(physical));
    p.subgroup_size.filter(|_| usable)
}

fn capabilities(physical: &PhysicalDevice, kind: DeviceKind, timestamps: bool) -> Capabilities {
    let (p, features) = (physical.properties(), physical.supported_features());
    let denormals =
        [p.shader_denorm_preserve_float16, p.shader_denorm_preserve_float32, p.shader_denorm_preserve_float64];
    let rounding =
        [p.shader_rounding_mode_rte_float16, p.shader_rounding_mode_rte_float32, p.shader_rounding_mode_rte_float64];
    let specials = [
        p.shader_signed_zero_inf_nan_preserve_float16,
        p.shader_signed_zero_inf_nan_preserve_float32,
        p.shader_signed_zero_inf_nan_preserve_float64,
    ];
    let denormals = independent(denormals, p.denorm_behavior_independence);
    let rounding = independent(rounding, p.rounding_mode_independence);
    let [fp16, fp32, fp64] = std::array::from_fn(|width| FloatModes {
        preserve_specials: specials[width] == Some(true),
        preserve_denormals: denormals[width],
        round_to_even: rounding[width],
    });
    let int16 = features.shader_int16 && features.storage_buffer16_bit_access;
    Capabilities {
        unified_memory: kind != DeviceKind::DiscreteGpu && memory::has_unified_type(physical),
        host_import: physical.supported_extensions().ext_external_memory_host,
        timestamps,
        subgroup_size: subgroup_size(physical),
        int8: features.shader_int8 && features.storage_buffer8_bit_access,
        int16,
        atomics64: features.shader_buffer_int64_atomics && features.shader_shared_int64_atomics,
        fp16: (features.shader_float16 && int16).then_some(fp16),
        fp32,
        fp64: features.shader_float64.then_some(fp64),
    }
}

/// Of the 16-, 32- and 64-bit widths that support a mode, those that may declare it whatever the others declare.
fn independent(supported: [Option<bool>; 3], independence: Option<Independence>) -> [bool; 3] {
    let [half, single, double] = supported.map(|width| width == Some(true));
    match independence {
        Some(Independence::All) => [half, single, double],
        Some(Independence::Float32Only) => [false, single, false],
        _ => [false; 3],
    }
}
