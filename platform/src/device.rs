//! An open device: its queue, and the timeline that counts finished submissions.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use ash::vk;
use parking_lot::Mutex;
use scoria_device::{Description, Reconvergence};
use vulkano::device::{DeviceCreateInfo, DeviceExtensions, DeviceFeatures, Queue, QueueCreateInfo};
use vulkano::pipeline::layout::{PipelineLayout, PipelineLayoutCreateInfo, PushConstantRange};
use vulkano::shader::ShaderStages;
use vulkano::sync::semaphore::{Semaphore, SemaphoreCreateInfo, SemaphoreType};
use vulkano::{Version, VulkanObject};

use crate::adapter::REQUIRED_FEATURES;
use crate::memory::Heaps;
use crate::{Adapter, Error, Result, View};

/// Features that are enabled where the device has them.
const OPTIONAL_FEATURES: DeviceFeatures = DeviceFeatures {
    shader_buffer_int64_atomics: true,
    shader_shared_int64_atomics: true,
    shader_subgroup_extended_types: true,
    subgroup_broadcast_dynamic_id: true,
    subgroup_size_control: true,
    compute_full_subgroups: true,
    scalar_block_layout: true,
    pipeline_executable_info: true,
    ..DeviceFeatures::empty()
};

/// The position of a submission in its device's order. Submissions finish in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Serial(u64);

/// An open Vulkan device with one compute queue.
pub struct Device {
    pub(crate) adapter: Adapter,
    pub(crate) raw: Arc<vulkano::device::Device>,
    pub(crate) layout: Arc<PipelineLayout>,
    pub(crate) heaps: Heaps,
    queue: Arc<Queue>,
    timeline: Semaphore,
    /// The last submission. Its lock is also the one that Vulkan requires around the queue.
    submitted: Mutex<Serial>,
    is_lost: AtomicBool,
}

impl Device {
    /// Opens the device that `adapter` describes.
    pub fn open(adapter: &Adapter) -> Result<Arc<Self>> {
        let (physical, Description { limits, has, tuning, .. }) = (&adapter.physical, &adapter.description);
        let extensions = DeviceExtensions {
            ext_external_memory_host: has.host_import,
            ext_calibrated_timestamps: true,
            khr_pipeline_executable_properties: true,
            khr_push_descriptor: tuning.fetch_texels,
            khr_shader_float_controls2: has.contraction,
            khr_shader_maximal_reconvergence: has.reconvergence == Reconvergence::Maximal,
            khr_shader_subgroup_uniform_control_flow: has.reconvergence == Reconvergence::OfSubgroups,
            ext_subgroup_size_control: physical.api_version() < Version::V1_3,
            ..DeviceExtensions::empty()
        };
        // A capability that was cleared stays off, so that the validation layers would catch a shader that uses it.
        let used = DeviceFeatures {
            shader_int8: has.int8,
            storage_buffer8_bit_access: has.int8,
            shader_int16: has.int16,
            storage_buffer16_bit_access: has.int16,
            shader_float16: has.fp16.is_some(),
            shader_float64: has.fp64.is_some(),
            shader_float_controls2: extensions.khr_shader_float_controls2,
            shader_maximal_reconvergence: extensions.khr_shader_maximal_reconvergence,
            shader_subgroup_uniform_control_flow: extensions.khr_shader_subgroup_uniform_control_flow,
            ..REQUIRED_FEATURES
        };
        let info = DeviceCreateInfo {
            queue_create_infos: vec![QueueCreateInfo {
                queue_family_index: adapter.queue_family,
                ..Default::default()
            }],
            enabled_extensions: extensions.intersection(physical.supported_extensions()),
            enabled_features: OPTIONAL_FEATURES.intersection(physical.supported_features()).union(&used),
            ..Default::default()
        };
        let (raw, mut queues) = vulkano::device::Device::new(physical.clone(), info)?;
        let queue = queues.next().ok_or_else(|| Error::Other("the device came without its queue".into()))?;
        let timeline = SemaphoreCreateInfo { semaphore_type: SemaphoreType::Timeline, ..Default::default() };
        let push = PushConstantRange { stages: ShaderStages::COMPUTE, offset: 0, size: limits.push_constant_bytes };
        let set_layouts = tuning.fetch_texels.then(|| View::layout(&raw)).into_iter().collect::<Result<_>>()?;
        let layout = PipelineLayoutCreateInfo { set_layouts, push_constant_ranges: vec![push], ..Default::default() };
        Ok(Arc::new(Self {
            adapter: adapter.clone(),
            layout: PipelineLayout::new(raw.clone(), layout)?,
            heaps: Heaps::default(),
            queue,
            timeline: Semaphore::new(raw.clone(), timeline)?,
            submitted: Mutex::default(),
            is_lost: AtomicBool::new(false),
            raw,
        }))
    }

    /// The description that the device was opened with.
    pub fn description(&self) -> &Description {
        &self.adapter.description
    }

    /// Fails once a submission or a wait has found the device lost.
    pub fn check_alive(&self) -> Result<()> {
        if self.is_lost.load(Relaxed) { Err(Error::DeviceLost) } else { Ok(()) }
    }

    pub(crate) fn submit(&self, commands: vk::CommandBuffer) -> Result<Serial> {
        self.check_alive()?;
        let mut submitted = self.submitted.lock();
        let (commands, semaphores, values) = ([commands], [self.timeline.handle()], [submitted.0 + 1]);
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut timeline);
        // SAFETY: the lock gives us the queue alone, and `Commands` passes only buffers that it has ended.
        let result = unsafe { (self.raw.fns().v1_0.queue_submit)(self.queue.handle(), 1, &info, vk::Fence::null()) };
        if result == vk::Result::ERROR_DEVICE_LOST {
            self.is_lost.store(true, Relaxed);
        }
        result.result()?;
        submitted.0 += 1;
        Ok(*submitted)
    }

    /// Blocks until a submission has finished.
    pub fn wait(&self, serial: Serial) -> Result<()> {
        let (semaphores, values) = ([self.timeline.handle()], [serial.0]);
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        // SAFETY: the semaphore is this device's timeline.
        let result = unsafe { (self.raw.fns().v1_2.wait_semaphores)(self.raw.handle(), &info, u64::MAX) };
        // Whatever the cause, nobody can tell any more what the device has done.
        result.result().inspect_err(|_| self.is_lost.store(true, Relaxed))?;
        crate::exit::note_wait();
        // Some drivers report the loss only once, and after it signal everything.
        self.check_alive()
    }

    /// Blocks until everything submitted so far has finished.
    pub fn wait_idle(&self) -> Result<()> {
        let last = *self.submitted.lock();
        self.wait(last)
    }

    /// The last submission that has finished.
    pub fn finished(&self) -> Result<Serial> {
        Ok(Serial(self.timeline.counter_value()?))
    }

    /// The device's timestamp counter at this moment, where the driver can tell.
    pub(crate) fn ticks_now(&self) -> Option<u64> {
        if !self.raw.enabled_extensions().ext_calibrated_timestamps {
            return None;
        }
        let info = vk::CalibratedTimestampInfoKHR::default().time_domain(vk::TimeDomainKHR::DEVICE);
        let (mut ticks, mut deviation) = (0, 0);
        let get = self.raw.fns().ext_calibrated_timestamps.get_calibrated_timestamps_ext;
        // SAFETY: the extension is enabled, and there is one output for the one domain.
        unsafe { get(self.raw.handle(), 1, &info, &mut ticks, &mut deviation) }.result().ok()?;
        Some(ticks)
    }
}
