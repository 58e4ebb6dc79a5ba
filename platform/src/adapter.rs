//! Finds Vulkan devices and describes them in plain values.

use std::sync::Arc;

use scoria_device::{
    Capabilities, Class, Clock, Description, FloatAtomics, FloatModes, Limits, Reconvergence, SmallerSubgroups,
};
use vulkano::device::QueueFlags;
use vulkano::device::physical::{
    PhysicalDevice, PhysicalDeviceType, ShaderFloatControlsIndependence as Independence, SubgroupFeatures,
};
use vulkano::instance::{Instance, InstanceCreateFlags, InstanceCreateInfo};
use vulkano::library::DynamicLibraryLoader;
use vulkano::shader::ShaderStages;
use vulkano::{Version, VulkanLibrary};

use crate::drivers::{driver, driver_beneath};
use crate::external::{MemoryFile, exports_sync_files, imports_host_memory};
use crate::memory::{self, kinds};
use crate::queue::Families;
use crate::shader_fma::{self, ExtendingLoader};
use crate::{Error, Result, requirements};

/// The vendor ids of AMD and NVIDIA, who document that the sub-groups of a work-group all make progress. Intel's own
/// driver denies it of most of its GPUs.
const PROMISE_PROGRESS: [u32; 2] = [0x1002, 0x10de];

/// A usable Vulkan device, not yet opened.
#[derive(Clone, Debug)]
pub struct Adapter {
    pub(crate) physical: Arc<PhysicalDevice>,
    pub(crate) families: Families,
    /// The process whose Vulkan instance it belongs to.
    pub(crate) process: u32,
    /// Who made it.
    pub identity: Identity,
    /// What it is like, but for its probed properties. Change this before opening the device to go without something.
    pub description: Description,
}

/// The names and numbers that tell one device and driver from another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    /// The device's name.
    pub name: String,
    /// What kind of CPU it is.
    pub kind: DeviceKind,
    /// The PCI or Khronos vendor id.
    pub vendor_id: u32,
    /// Its PCI domain, bus, device and function, if the driver tells.
    pub pci_address: Option<[u32; 4]>,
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
    /// The host's CPU.
    Cpu,
}

/// Lists the usable devices, the most capable first, and gives `rejected` the reason for each of the others.
pub fn adapters(mut rejected: impl FnMut(String)) -> Result<Vec<Adapter>> {
    crate::fork::watch();
    // SAFETY: the library is the system's Vulkan loader.
    let loader = unsafe { DynamicLibraryLoader::new("libvulkan.so.1") };
    let library = loader.and_then(|loader| VulkanLibrary::with_loader(ExtendingLoader(loader)));
    let library = library.map_err(|error| Error::Other(format!("no loader: {error}")))?;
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
            Err(lack) => rejected(format!("{} is passed over, as it lacks {lack}", physical.properties().device_name)),
        }
    }
    usable.sort_by_key(|adapter| adapter.identity.kind);
    Ok(usable)
}

impl Adapter {
    /// The same device, in a new Vulkan instance if this process is a forked child.
    pub(crate) fn in_this_process(&self) -> Result<Self> {
        if self.process == std::process::id() {
            return Ok(self.clone());
        }
        let same = adapters(drop)?.into_iter().find(|other| other.identity == self.identity);
        let same = same.ok_or_else(|| Error::Other("the driver no longer offers the device after a fork".into()))?;
        Ok(Self { description: self.description.clone(), ..same })
    }

    fn new(physical: &Arc<PhysicalDevice>) -> Result<Self, String> {
        let lacking = requirements::lacking(
            physical.api_version(),
            physical.supported_extensions(),
            physical.supported_features(),
        );
        if !lacking.is_empty() {
            return Err(lacking.join(", "));
        }
        let offered = physical.queue_family_properties();
        let queues: Vec<_> = offered.iter().map(|family| (family.queue_flags, family.queue_count)).collect();
        let families = Families::choose(&queues).ok_or("a compute queue")?;
        let identity = identity(physical);
        let capabilities = capabilities(physical, identity.kind, families);
        let class = if identity.kind == DeviceKind::Cpu { Class::Cpu } else { Class::Gpu };
        let mut description =
            Description::new(class, driver(physical), limits(physical, families, &capabilities), capabilities);
        if let Some(beneath) = driver_beneath(physical) {
            description.layer_on(beneath);
        }
        Ok(Self { physical: physical.clone(), process: std::process::id(), families, identity, description })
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
        pci_address: (|| Some([p.pci_domain?, p.pci_bus?, p.pci_device?, p.pci_function?]))(),
        driver: format!("{} {}", p.driver_name.as_deref().unwrap_or(""), p.driver_info.as_deref().unwrap_or("")),
        device_uuid: p.device_uuid.unwrap_or_default(),
        driver_uuid: p.driver_uuid.unwrap_or_default(),
        pipeline_cache_uuid: p.pipeline_cache_uuid,
    }
}

fn limits(physical: &PhysicalDevice, families: Families, has: &Capabilities) -> Limits {
    let p = physical.properties();
    let memory_bytes = kinds::local_bytes(physical.memory_properties());
    let largest = [p.max_memory_allocation_size, p.max_buffer_size].into_iter().flatten().fold(memory_bytes, u64::min);
    let can_bind =
        physical.queue_family_properties()[families.compute as usize].queue_flags.contains(QueueFlags::SPARSE_BINDING);
    // Unified memory is there to be mapped, which such a buffer cannot be.
    let is_sparse = can_bind && physical.supported_features().sparse_binding && !has.unified_memory;
    let sparse = p
        .max_buffer_size
        .filter(|_| is_sparse)
        .map_or(0, |bytes| bytes.min(p.sparse_address_space_size).min(memory_bytes));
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
        buffer_bytes: largest.max(sparse).saturating_sub(memory::ALIGNMENT_RESERVE),
        simd_width,
        block_padding: 0,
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
    // Vulkan 1.1 has other names for these two.
    let usable = p.subgroup_supported_operations.or(p.supported_operations)?.contains(operations)
        && in_compute(p.subgroup_supported_stages.or(p.supported_stages))
        && features.shader_subgroup_extended_types
        && (selectable || !subgroup_size_varies(physical));
    p.subgroup_size.filter(|_| usable)
}

/// The limits are OpenCL's least numbers of image and sampler arguments, with as many samplers again for literals.
fn suits_textures(physical: &PhysicalDevice) -> bool {
    let (p, features) = (physical.properties(), physical.supported_features());
    let has_all_views = !physical.supported_extensions().khr_portability_subset
        || (features.image_view_format_swizzle && features.image_view_format_reinterpretation);
    has_all_views
        && (physical.api_version() >= Version::V1_2 || physical.supported_extensions().khr_image_format_list)
        && features.shader_storage_image_extended_formats
        && features.robust_image_access
        && p.max_per_stage_descriptor_sampled_images.min(p.max_descriptor_set_sampled_images) >= 128
        && p.max_per_stage_descriptor_storage_images.min(p.max_descriptor_set_storage_images) >= 64
        && p.max_per_stage_descriptor_samplers.min(p.max_descriptor_set_samplers) >= 32
}

fn capabilities(physical: &PhysicalDevice, kind: DeviceKind, families: Families) -> Capabilities {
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
    let flushing = [
        p.shader_denorm_flush_to_zero_float16,
        p.shader_denorm_flush_to_zero_float32,
        p.shader_denorm_flush_to_zero_float64,
    ];
    let flushing = independent(flushing, p.denorm_behavior_independence);
    let denormals = independent(denormals, p.denorm_behavior_independence);
    let rounding = independent(rounding, p.rounding_mode_independence);
    let [fp16, fp32, fp64] = std::array::from_fn(|width| FloatModes {
        preserve_specials: specials[width] == Some(true),
        preserve_denormals: denormals[width],
        flush_denormals: flushing[width],
        round_to_even: rounding[width],
    });
    let int16 = features.shader_int16 && features.storage_buffer16_bit_access;
    // Lavapipe runs in step and gains nothing from these two, which the tools of its usual hosts are too old to
    // validate.
    let wants_newest = !driver(physical).is_lavapipe(..);
    let reconvergence = match features.shader_subgroup_uniform_control_flow {
        _ if features.shader_maximal_reconvergence && wants_newest => Reconvergence::Maximal,
        true => Reconvergence::OfSubgroups,
        false => Reconvergence::OfGroups,
    };
    Capabilities {
        unified_memory: kind != DeviceKind::DiscreteGpu && kinds::has_cached_type(physical.memory_properties()),
        shared_addresses: true,
        resizable_bar: kind == DeviceKind::DiscreteGpu && kinds::has_resizable_bar(physical.memory_properties()),
        copy_queue: families.copy.is_some(),
        host_import: imports_host_memory(physical),
        opaque_memory: MemoryFile::Opaque.is_importable_on(physical),
        dma_buf: MemoryFile::DmaBuf.is_importable_on(physical),
        sync_files: exports_sync_files(physical),
        texture_units: kind != DeviceKind::Cpu && suits_textures(physical),
        timestamps: physical.queue_family_properties()[families.compute as usize].timestamp_valid_bits.is_some(),
        memory_model: features.vulkan_memory_model,
        subgroup_size: subgroup_size(physical),
        smaller_subgroups: (p.min_subgroup_size.zip(p.max_compute_workgroup_subgroups))
            .filter(|&(least, _)| subgroup_size(physical).is_some_and(|default| least < default))
            .map(|(least_size, most_in_group)| SmallerSubgroups { least_size, most_in_group }),
        subgroups_progress: subgroup_size(physical).is_some() && PROMISE_PROGRESS.contains(&p.vendor_id),
        float_atomics: FloatAtomics {
            add32: features.shader_buffer_float32_atomic_add,
            add64: features.shader_buffer_float64_atomic_add,
            min_max32: features.shader_buffer_float32_atomic_min_max,
            min_max64: features.shader_buffer_float64_atomic_min_max,
        },
        clock: (features.shader_subgroup_clock).then_some(if features.shader_device_clock {
            Clock::OfDevice
        } else {
            Clock::OfSubgroup
        }),
        int8: features.shader_int8 && features.storage_buffer8_bit_access,
        int16,
        int64: features.shader_int64,
        atomics64: features.shader_int64
            && features.shader_buffer_int64_atomics
            && features.shader_shared_int64_atomics,
        fp16: (features.shader_float16 && int16).then_some(fp16),
        fp32,
        fp64: features.shader_float64.then_some(fp64),
        hides_doubles: false,
        hides_opencl_3_1: false,
        reconvergence,
        contraction: features.shader_float_controls2 && wants_newest,
        fma_instruction: shader_fma::widths(physical),
        dot_products: features.shader_integer_dot_product
            && p.integer_dot_product4x8_bit_packed_signed_accelerated == Some(true),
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
