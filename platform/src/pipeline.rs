//! Compute pipelines.
//!
//! They are made with raw calls because vulkano would parse and reflect each module, which every build would pay for.

use std::ptr;
use std::sync::Arc;

use ash::vk;
use vulkano::VulkanObject;
use vulkano::pipeline::PipelineLayout;
use vulkano::pipeline::cache::{PipelineCache, PipelineCacheCreateInfo};

use crate::adapter::subgroup_size_varies;
use crate::{BindingKind, Device, Error, Result, descriptors};

/// What a pipeline is made from.
#[derive(Clone, Debug, Default)]
pub struct PipelineSource<'a> {
    /// A valid SPIR-V module whose compute entry point is `main`.
    pub spirv: &'a [u32],
    /// What it has at each binding of set 0.
    pub bindings: Vec<BindingKind>,
    /// The size of sub-groups that the shader relies on, if it does, and that of its work-group.
    pub subgroup_and_group_size: Option<(u32, u32)>,
    /// What [`Pipeline::new`] returned for the same shader before, or nothing.
    pub cache_data: &'a [u8],
}

/// A shader compiled for a device.
pub struct Pipeline {
    device: Arc<Device>,
    pub(crate) handle: vk::Pipeline,
    pub(crate) layout: Arc<PipelineLayout>,
}

impl Pipeline {
    /// Compiles a shader. Also returns data with which the driver can do so faster next time.
    pub fn new(device: &Arc<Device>, source: PipelineSource<'_>) -> Result<(Self, Vec<u8>)> {
        Self::with_flags(device, source, vk::PipelineCreateFlags::empty())
    }

    /// Compiles a shader, and gives the driver's numbers about its code, each under the driver's own name.
    pub fn statistics(device: &Arc<Device>, source: PipelineSource<'_>) -> Result<Vec<(String, f64)>> {
        if !device.raw.enabled_features().pipeline_executable_info {
            return Err(Error::Other("the driver lacks VK_KHR_pipeline_executable_properties".into()));
        }
        let (pipeline, _) = Self::with_flags(device, source, vk::PipelineCreateFlags::CAPTURE_STATISTICS_KHR)?;
        let get = device.raw.fns().khr_pipeline_executable_properties.get_pipeline_executable_statistics_khr;
        let info = vk::PipelineExecutableInfoKHR::default().pipeline(pipeline.handle);
        let mut count = 0;
        // SAFETY: the feature is enabled, a compute pipeline has one executable, and the list has the room asked for.
        let statistics = unsafe {
            get(device.raw.handle(), &info, &mut count, ptr::null_mut()).result()?;
            let mut statistics = vec![vk::PipelineExecutableStatisticKHR::default(); count as usize];
            get(device.raw.handle(), &info, &mut count, statistics.as_mut_ptr()).result()?;
            statistics
        };
        let read = |statistic: &vk::PipelineExecutableStatisticKHR<'_>| {
            use vk::PipelineExecutableStatisticFormatKHR as Format;
            // SAFETY: the format names the member.
            let value = unsafe {
                match statistic.format {
                    Format::BOOL32 => statistic.value.b32.into(),
                    Format::INT64 => statistic.value.i64 as f64,
                    Format::UINT64 => statistic.value.u64 as f64,
                    _ => statistic.value.f64,
                }
            };
            (statistic.name_as_c_str().unwrap_or_default().to_string_lossy().into_owned(), value)
        };
        Ok(statistics.iter().map(read).collect())
    }

    fn with_flags(
        device: &Arc<Device>,
        source: PipelineSource<'_>,
        flags: vk::PipelineCreateFlags,
    ) -> Result<(Self, Vec<u8>)> {
        let fns = &device.raw.fns().v1_0;
        let raw = device.raw.handle();
        let layout = descriptors::layout(device, &source.bindings)?;
        let info = PipelineCacheCreateInfo { initial_data: source.cache_data.to_vec(), ..Default::default() };
        // SAFETY: the data came from a pipeline cache, and a driver ignores that of another.
        let cache = unsafe { PipelineCache::new(device.raw.clone(), info) }?;

        let mut module = vk::ShaderModule::null();
        let info = vk::ShaderModuleCreateInfo::default().code(source.spirv);
        // SAFETY: the caller answers for the module's validity.
        unsafe { (fns.create_shader_module)(raw, &info, ptr::null(), &mut module) }.result()?;

        let mut stage = vk::PipelineShaderStageCreateInfo::default()
            .stage(vk::ShaderStageFlags::COMPUTE)
            .module(module)
            .name(c"main");
        let mut required = vk::PipelineShaderStageRequiredSubgroupSizeCreateInfo::default();
        if let Some((subgroup, group)) = source.subgroup_and_group_size {
            if device.raw.enabled_features().compute_full_subgroups && group.is_multiple_of(subgroup) {
                stage = stage.flags(vk::PipelineShaderStageCreateFlags::REQUIRE_FULL_SUBGROUPS);
            }
            if subgroup_size_varies(&device.adapter.physical) {
                required.required_subgroup_size = subgroup;
                stage = stage.push_next(&mut required);
            }
        }
        let flags = flags | vk::PipelineCreateFlags::DISPATCH_BASE;
        let info = vk::ComputePipelineCreateInfo::default().flags(flags).stage(stage).layout(layout.handle());
        let mut handle = vk::Pipeline::null();
        // SAFETY: all handles are this device's, and a pipeline does not need its module once it exists.
        unsafe {
            let result = (fns.create_compute_pipelines)(raw, cache.handle(), 1, &info, ptr::null(), &mut handle);
            (fns.destroy_shader_module)(raw, module, ptr::null());
            result.result()?;
        }
        Ok((Self { device: device.clone(), handle, layout }, cache.get_data().unwrap_or_default()))
    }
}

impl Drop for Pipeline {
    fn drop(&mut self) {
        let raw = &self.device.raw;
        // SAFETY: whoever submits a pipeline keeps it until that work has finished.
        unsafe { (raw.fns().v1_0.destroy_pipeline)(raw.handle(), self.handle, ptr::null()) }
    }
}
