//! Gathers a device's [`Figures`] from Vulkan, the kernel and a table of models.

mod intel;
mod models;
mod sysfs;

use std::path::{Path, PathBuf};
use std::thread;

use scoria_device::{Figure, Figures, Source};
use vulkano::device::DeviceProperties;

use crate::{Adapter, DeviceKind};

impl Adapter {
    /// The numbers that describe the device to applications. Finding them reads files, so keep the result.
    pub fn figures(&self) -> Figures {
        let p = self.physical.properties();
        let mut figures = Figures::new(defaults(self.identity.kind));
        figures.offer(Figure::ComputeUnits, Source::Table, models::compute_units(&p.device_name));

        let mut from_kernel = |figure, value| figures.offer(figure, Source::Kernel, value);
        if self.identity.kind == DeviceKind::Cpu {
            let core = Path::new("/sys/devices/system/cpu/cpu0");
            let (cache, line) = sysfs::largest_cache(core).unzip();
            from_kernel(Figure::ComputeUnits, thread::available_parallelism().ok().map(|cores| cores.get() as u32));
            from_kernel(Figure::ClockMhz, sysfs::processor_clock(core, Path::new("/proc/cpuinfo")));
            from_kernel(Figure::CacheBytes, cache);
            from_kernel(Figure::CacheLineBytes, line);
        } else if let Some((major, minor)) = p.render_major.zip(p.render_minor).filter(|_| p.has_render == Some(true)) {
            let device = PathBuf::from(format!("/sys/dev/char/{major}:{minor}/device"));
            let node = PathBuf::from(format!("/dev/dri/renderD{minor}"));
            from_kernel(Figure::ClockMhz, sysfs::gpu_clock(&device));
            from_kernel(Figure::CacheBytes, sysfs::amd_cache(Path::new("/sys/class/kfd/kfd/topology/nodes"), minor));
            from_kernel(Figure::ComputeUnits, sysfs::driver(&device).and_then(|name| intel::units(&name, &node)));
        }

        let tick = self.description.has.timestamps.then(|| p.timestamp_period.ceil() as u32);
        figures.offer(Figure::ComputeUnits, Source::Vulkan, compute_units(p));
        figures.offer(Figure::TimerNanoseconds, Source::Vulkan, tick);
        figures
    }
}

/// Modest for their kind: an application that believes them fills a small device, and still runs well on a large one.
fn defaults(kind: DeviceKind) -> [u32; Figure::ALL.len()] {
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
