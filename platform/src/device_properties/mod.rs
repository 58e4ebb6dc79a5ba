//! Gathers a device's [`ReportedProperties`] from Vulkan, the kernel and a table of models.

mod intel;
mod models;
mod sysfs;

use std::path::{Path, PathBuf};
use std::thread;

use ash::vk;
use scoria_device::{ReportedProperties, ReportedProperty, Source};
use vulkano::device::DeviceProperties;
use vulkano::{Version, VulkanObject};

use crate::{Adapter, DeviceKind};

impl Adapter {
    /// The numbers that describe the device to applications. Finding them reads files, so keep the result.
    pub fn device_properties(&self) -> ReportedProperties {
        let p = self.physical.properties();
        let mut device_properties = ReportedProperties::new(defaults(self.identity.kind));
        device_properties.offer(ReportedProperty::ComputeUnits, Source::Table, models::compute_units(&p.device_name));

        let mut from_kernel = |property, value| device_properties.offer(property, Source::Kernel, value);
        if self.identity.kind == DeviceKind::Cpu {
            let core = Path::new("/sys/devices/system/cpu/cpu0");
            let (cache, line) = sysfs::largest_cache(core).unzip();
            from_kernel(
                ReportedProperty::ComputeUnits,
                thread::available_parallelism().ok().map(|cores| cores.get() as u32),
            );
            from_kernel(ReportedProperty::ClockMhz, sysfs::cpu_clock(core, Path::new("/proc/cpuinfo")));
            from_kernel(ReportedProperty::CacheBytes, cache);
            from_kernel(ReportedProperty::CacheLineBytes, line);
        } else if let Some((major, minor)) = p.render_major.zip(p.render_minor).filter(|_| p.has_render == Some(true)) {
            let device = PathBuf::from(format!("/sys/dev/char/{major}:{minor}/device"));
            let node = PathBuf::from(format!("/dev/dri/renderD{minor}"));
            from_kernel(ReportedProperty::ClockMhz, sysfs::gpu_clock(&device));
            from_kernel(
                ReportedProperty::CacheBytes,
                sysfs::amd_cache(Path::new("/sys/class/kfd/kfd/topology/nodes"), minor),
            );
            from_kernel(
                ReportedProperty::ComputeUnits,
                sysfs::driver(&device).and_then(|name| intel::units(&name, &node)),
            );
        }

        let tick = self.description.has.timestamps.then(|| p.timestamp_period.ceil() as u32);
        device_properties.offer(ReportedProperty::ComputeUnits, Source::Vulkan, compute_units(p));
        device_properties.offer(ReportedProperty::TimerNanoseconds, Source::Vulkan, tick);
        device_properties
    }

    /// The PCI device id.
    pub fn model_id(&self) -> u32 {
        self.physical.properties().device_id
    }

    /// The number of SIMD units in a compute unit, which only AMD's extension tells.
    pub fn simds_per_unit(&self) -> Option<u32> {
        self.physical.properties().simd_per_compute_unit
    }

    /// The bytes that this process could still allocate from the largest local heap, if the driver tells.
    pub fn free_bytes(&self) -> Option<u64> {
        let instance = self.physical.instance();
        let is_told = self.physical.supported_extensions().ext_memory_budget && instance.api_version() >= Version::V1_1;
        (is_told && self.process == std::process::id()).then_some(())?;
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        // SAFETY: the instance is this process's and has Vulkan 1.1, and the device has the extension.
        unsafe {
            (instance.fns().v1_1.get_physical_device_memory_properties2)(self.physical.handle(), &mut properties)
        };
        let heaps = properties.memory_properties;
        let local = heaps.memory_heaps_as_slice().iter().zip(0..);
        let local = local.filter(|(heap, _)| heap.flags.contains(vk::MemoryHeapFlags::DEVICE_LOCAL));
        let (_, index): (_, usize) = local.max_by_key(|(heap, _)| heap.size)?;
        Some(budget.heap_budget[index].saturating_sub(budget.heap_usage[index]))
            .filter(|_| budget.heap_budget[index] > 0)
    }
}

/// Modest for their kind: an application that believes them fills a small device, and still runs well on a large one.
fn defaults(kind: DeviceKind) -> [u32; ReportedProperty::ALL.len()] {
    match kind {
        DeviceKind::DiscreteGpu => [32, 1500, 2 << 20, 128, 1],
        DeviceKind::OtherGpu => [8, 1000, 512 << 10, 64, 1],
        DeviceKind::Cpu => [1, 2000, 4 << 20, 64, 1],
    }
}

/// What NVIDIA's, AMD's and Arm's extensions say.
fn compute_units(p: &DeviceProperties) -> Option<u32> {
    let by_arrays =
        || Some(p.shader_engine_count? * p.shader_arrays_per_engine_count? * p.compute_units_per_shader_array?);
    p.shader_sm_count.or(p.active_compute_unit_count).or_else(by_arrays).or(p.shader_core_count)
}
