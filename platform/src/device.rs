//! An open device: its features, its queues, and whether it has been lost.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ash::vk;
use parking_lot::Mutex;
use scoria_device::{Clock, Description, FloatAtomics, Reconvergence};
use vulkano::device::{DeviceCreateInfo, DeviceExtensions, DeviceFeatures, QueueCreateInfo};
use vulkano::pipeline::layout::{PipelineLayout, PipelineLayoutCreateInfo, PushConstantRange};
use vulkano::shader::ShaderStages;
use vulkano::{Version, VulkanObject};

use crate::memory::{Addressing, Directory, Heaps, Reachable};
use crate::queue::{Families, Queue};
use crate::texture::Samplers;
use crate::{Adapter, Error, Result, Serial, Signal, requirements, shader_fma};

/// After this long, the cost of sleeping is a small part of the wait.
const POLLING_TIME: Duration = Duration::from_millis(1);
/// The clocks of the host and the device drift apart by less than a microsecond in this time.
const CALIBRATION_TIME: Duration = Duration::from_millis(10);

/// Features that are enabled where the device has them.
const OPTIONAL_FEATURES: DeviceFeatures = DeviceFeatures {
    shader_buffer_int64_atomics: true,
    shader_shared_int64_atomics: true,
    shader_subgroup_extended_types: true,
    subgroup_size_control: true,
    compute_full_subgroups: true,
    scalar_block_layout: true,
    host_query_reset: true,
    pipeline_executable_info: true,
    image_view_format_swizzle: true,
    image_view_format_reinterpretation: true,
    shader_storage_image_read_without_format: true,
    shader_storage_image_write_without_format: true,
    ..DeviceFeatures::empty()
};

/// An open Vulkan device.
pub struct Device {
    pub(crate) adapter: Adapter,
    pub(crate) raw: Arc<vulkano::device::Device>,
    pub(crate) layout: Arc<PipelineLayout>,
    pub(crate) heaps: Heaps,
    pub(crate) directory: Arc<Directory>,
    pub(crate) reachable: Arc<Reachable>,
    pub(crate) samplers: Samplers,
    pub(crate) addressing: OnceLock<Addressing>,
    /// The bits that every block's address has had.
    pub(crate) common_address_bits: AtomicU64,
    /// The one for kernels, and perhaps one for copies.
    queues: Vec<Queue>,
    is_lost: AtomicBool,
    /// The last reading of the timestamp counter, which is a system call.
    calibration: Mutex<Option<(Instant, u64)>>,
}

impl Device {
    /// Opens the device that `adapter` describes.
    pub fn open(adapter: &Adapter) -> Result<Arc<Self>> {
        let adapter = &adapter.in_this_process()?;
        let (physical, Description { limits, has, .. }) = (&adapter.physical, &adapter.description);
        let FloatAtomics { add32, add64, min_max32, min_max64 } = has.float_atomics;
        let places_maps = has.shared_addresses && physical.supported_features().memory_map_placed;
        let extensions = DeviceExtensions {
            ext_map_memory_placed: places_maps,
            khr_map_memory2: places_maps,
            ext_shader_atomic_float: has.float_atomics != FloatAtomics::default(),
            ext_shader_atomic_float2: min_max32 || min_max64,
            khr_shader_clock: has.clock.is_some(),
            ext_external_memory_host: has.host_import,
            khr_external_memory_fd: has.opaque_memory || has.dma_buf,
            ext_external_memory_dma_buf: has.dma_buf,
            ext_queue_family_foreign: has.dma_buf,
            khr_external_semaphore_fd: has.sync_files,
            ext_calibrated_timestamps: true,
            ext_host_query_reset: physical.api_version() < Version::V1_2,
            khr_pipeline_executable_properties: true,
            khr_shader_integer_dot_product: has.dot_products && physical.api_version() < Version::V1_3,
            khr_shader_float_controls2: has.contraction,
            khr_shader_maximal_reconvergence: has.reconvergence == Reconvergence::Maximal,
            khr_shader_subgroup_uniform_control_flow: has.reconvergence == Reconvergence::OfSubgroups,
            ext_image_robustness: has.texture_units && physical.api_version() < Version::V1_3,
            ext_subgroup_size_control: physical.api_version() < Version::V1_3,
            ..if physical.api_version() < Version::V1_2 {
                requirements::PARTS_OF_1_2
            } else {
                DeviceExtensions::empty()
            }
        };
        // A capability that was cleared stays off, so that the validation layers would catch a shader that uses it.
        let used = DeviceFeatures {
            shader_int8: has.int8,
            storage_buffer8_bit_access: has.int8,
            shader_int16: has.int16,
            storage_buffer16_bit_access: has.int16,
            shader_int64: has.int64,
            shader_float16: has.fp16.is_some(),
            shader_float64: has.fp64.is_some(),
            shader_buffer_float32_atomic_add: add32,
            shader_buffer_float64_atomic_add: add64,
            shader_buffer_float32_atomic_min_max: min_max32,
            shader_buffer_float64_atomic_min_max: min_max64,
            shader_subgroup_clock: has.clock.is_some(),
            shader_device_clock: has.clock == Some(Clock::OfDevice),
            memory_map_placed: places_maps,
            robust_image_access: has.texture_units,
            shader_storage_image_extended_formats: has.texture_units,
            shader_float_controls2: extensions.khr_shader_float_controls2,
            shader_maximal_reconvergence: extensions.khr_shader_maximal_reconvergence,
            shader_subgroup_uniform_control_flow: extensions.khr_shader_subgroup_uniform_control_flow,
            shader_integer_dot_product: has.dot_products,
            sparse_binding: limits.buffer_bytes > limits.allocation_bytes,
            vulkan_memory_model: has.memory_model,
            ..requirements::FEATURES
        };
        let Families { compute, copy } = adapter.families;
        let family = |index, count| QueueCreateInfo {
            queue_family_index: index,
            queues: vec![0.5; count],
            ..Default::default()
        };
        let info = DeviceCreateInfo {
            queue_create_infos: match copy.filter(|_| has.copy_queue) {
                None => vec![family(compute, 1)],
                Some(copy) if copy == compute => vec![family(compute, 2)],
                Some(copy) => vec![family(compute, 1), family(copy, 1)],
            },
            enabled_extensions: extensions.intersection(physical.supported_extensions()),
            enabled_features: OPTIONAL_FEATURES.intersection(physical.supported_features()).union(&used),
            ..Default::default()
        };
        let (raw, queues) =
            shader_fma::enable(has.fma_instruction, || vulkano::device::Device::new(physical.clone(), info))?;
        let push = PushConstantRange { stages: ShaderStages::COMPUTE, offset: 0, size: limits.push_constant_bytes };
        let layout = PipelineLayoutCreateInfo { push_constant_ranges: vec![push], ..Default::default() };
        Ok(Arc::new(Self {
            adapter: adapter.clone(),
            layout: PipelineLayout::new(raw.clone(), layout)?,
            heaps: Heaps::default(),
            directory: Arc::default(),
            reachable: Arc::default(),
            samplers: Samplers::default(),
            addressing: OnceLock::new(),
            common_address_bits: AtomicU64::new(u64::MAX),
            queues: queues.map(Queue::new).collect::<Result<_>>()?,
            is_lost: AtomicBool::new(false),
            calibration: Mutex::default(),
            raw,
        }))
    }

    /// Whether it was opened by a process that this one is forked from, and so must be left alone.
    pub fn is_inherited(&self) -> bool {
        self.adapter.process != std::process::id()
    }

    /// The description that the device was opened with.
    pub fn description(&self) -> &Description {
        &self.adapter.description
    }

    /// Fails once a submission or a wait has found the device lost.
    pub fn check_alive(&self) -> Result<()> {
        if self.is_lost.load(Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    /// The queue for kernels, or the one that copies should take.
    pub(crate) fn queue(&self, for_copies: bool) -> &Queue {
        &self.queues[if for_copies { self.queues.len() - 1 } else { 0 }]
    }

    pub(crate) fn submit(&self, queue: &Queue, commands: vk::CommandBuffer, signals: &[Arc<Signal>]) -> Result<Serial> {
        self.check_alive()?;
        let result = queue.submit(commands, signals);
        self.is_lost.fetch_or(result == Err(vk::Result::ERROR_DEVICE_LOST), Relaxed);
        Ok(result?)
    }

    /// Until when a wait that starts now should poll. A GPU's driver takes some 25 µs to wake a thread that sleeps.
    pub fn polling_deadline(&self) -> Option<Instant> {
        self.description().tuning.poll_waits.then(|| Instant::now() + POLLING_TIME)
    }

    /// Returns when a submission to the queue for kernels has finished. It polls until the `deadline`, and then sleeps.
    pub fn wait(&self, serial: Serial, deadline: Option<Instant>) -> Result<()> {
        self.wait_on(self.queue(false), serial, deadline)
    }

    pub(crate) fn wait_on(&self, queue: &Queue, serial: Serial, deadline: Option<Instant>) -> Result<()> {
        // Whatever the cause, nobody can tell any more what the device has done.
        queue.wait(serial, deadline).inspect_err(|_| self.is_lost.store(true, Relaxed))?;
        crate::exit::note_wait();
        // Some drivers report the loss only once, and after it signal everything.
        self.check_alive()
    }

    /// Blocks until everything submitted so far has finished.
    pub fn wait_idle(&self) -> Result<()> {
        self.queues.iter().try_for_each(|queue| self.wait_on(queue, queue.submitted(), None))
    }

    /// The last submission to the queue for kernels that has finished.
    pub fn finished(&self) -> Result<Serial> {
        self.queue(false).finished().inspect_err(|_| self.is_lost.store(true, Relaxed))
    }

    /// The device's timestamp counter at this moment, where the driver can tell.
    pub(crate) fn ticks_now(&self) -> Option<u64> {
        if !self.raw.enabled_extensions().ext_calibrated_timestamps {
            return None;
        }
        let mut calibration = self.calibration.lock();
        if let Some((then, ticks)) = calibration.filter(|(then, _)| then.elapsed() < CALIBRATION_TIME) {
            let period = f64::from(self.adapter.physical.properties().timestamp_period);
            return Some(ticks.wrapping_add((then.elapsed().as_nanos() as f64 / period) as u64));
        }
        let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        let mut ticks = 0;
        let mut deviation = 0;
        let get = self.raw.fns().ext_calibrated_timestamps.get_calibrated_timestamps_ext;
        // SAFETY: the extension is enabled, and there is one output for the one domain.
        unsafe { get(self.raw.handle(), 1, &info, &mut ticks, &mut deviation) }.result().ok()?;
        *calibration = Some((Instant::now(), ticks));
        Some(ticks)
    }
}
