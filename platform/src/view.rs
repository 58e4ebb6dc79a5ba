//! Allocations as uniform texel buffers, where [fetching is faster than loading](scoria_device::Tuning::fetch_texels).

use std::ptr;
use std::sync::Arc;

use ash::vk;
use vulkano::VulkanObject;
use vulkano::descriptor_set::layout::{
    DescriptorSetLayout, DescriptorSetLayoutBinding, DescriptorSetLayoutCreateFlags, DescriptorSetLayoutCreateInfo,
    DescriptorType,
};
use vulkano::shader::ShaderStages;

use crate::{Allocation, Result};

/// A view of a whole allocation, whose texels are one unsigned word or four.
pub struct View {
    device: Arc<vulkano::device::Device>,
    pub(crate) handle: vk::BufferView,
}

impl View {
    /// How many bindings every pipeline has, in set 0.
    pub const BINDINGS: u32 = 16;
    /// The largest allocation that can have one.
    pub const MAX_BYTES: u64 = 512 << 20;

    /// The allocation must [have margins](Allocation::has_margins), and be aligned as the device wants texel buffers.
    pub(crate) fn new(allocation: &Allocation, is_wide: bool) -> Result<Self> {
        assert!(allocation.has_margins() && allocation.size() <= Self::MAX_BYTES);
        let (format, bytes) = if is_wide { (vk::Format::R32G32B32A32_UINT, 16) } else { (vk::Format::R32_UINT, 4) };
        let ((buffer, offset), range) = (allocation.locate(0, 0), allocation.size().next_multiple_of(bytes));
        let info = vk::BufferViewCreateInfo::default().buffer(buffer).format(format).offset(offset).range(range);
        let (device, mut handle) = (allocation.device().raw.clone(), vk::BufferView::null());
        // SAFETY: the margin keeps the rounded range within the buffer, and every device has these two formats.
        unsafe { (device.fns().v1_0.create_buffer_view)(device.handle(), &info, ptr::null(), &mut handle) }.result()?;
        Ok(Self { device, handle })
    }

    pub(crate) fn layout(device: &Arc<vulkano::device::Device>) -> Result<Arc<DescriptorSetLayout>> {
        let binding = DescriptorSetLayoutBinding {
            stages: ShaderStages::COMPUTE,
            ..DescriptorSetLayoutBinding::descriptor_type(DescriptorType::UniformTexelBuffer)
        };
        let info = DescriptorSetLayoutCreateInfo {
            flags: DescriptorSetLayoutCreateFlags::PUSH_DESCRIPTOR,
            bindings: (0..Self::BINDINGS).map(|index| (index, binding.clone())).collect(),
            ..Default::default()
        };
        Ok(DescriptorSetLayout::new(device.clone(), info)?)
    }
}

impl Drop for View {
    fn drop(&mut self) {
        // SAFETY: whoever submits work keeps its allocations, and so their views, until it has finished.
        unsafe { (self.device.fns().v1_0.destroy_buffer_view)(self.device.handle(), self.handle, ptr::null()) }
    }
}
