//! Descriptor sets for textures and samplers: a layout for each pipeline, and pools for each list of commands.

use std::ptr;
use std::sync::Arc;

use ash::vk;
use smallvec::SmallVec;
use vulkano::VulkanObject;
use vulkano::descriptor_set::layout::{
    DescriptorSetLayout, DescriptorSetLayoutBinding, DescriptorSetLayoutCreateInfo, DescriptorType,
};
use vulkano::descriptor_set::pool::{DescriptorPool, DescriptorPoolCreateInfo};
use vulkano::pipeline::layout::{PipelineLayout, PipelineLayoutCreateInfo};
use vulkano::shader::ShaderStages;

use crate::{Allocation, Aspect, Device, Error, Result, SamplerSettings};

const SETS_IN_A_POOL: u32 = 128;
/// Of each kind.
const DESCRIPTORS_IN_A_POOL: u32 = 1024;

/// What a shader has at a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are Vulkan's")]
pub enum BindingKind {
    SampledImage,
    StorageImage,
    Sampler,
}

/// What a dispatch is given at a binding.
#[derive(Clone, Copy)]
pub enum Binding<'a> {
    /// A view of an allocation that is a texture.
    Texture(&'a Allocation, Aspect),
    /// A sampler.
    Sampler(SamplerSettings),
}

/// Pools that are used up in turn, and emptied together.
#[derive(Default)]
pub(crate) struct Pools {
    all: Vec<DescriptorPool>,
    /// How many have been drawn on.
    used: usize,
    /// The sets, and the descriptors of any kind, that the last of those surely has left.
    room: [u32; 2],
}

impl BindingKind {
    fn in_vulkan(self) -> DescriptorType {
        match self {
            Self::SampledImage => DescriptorType::SampledImage,
            Self::StorageImage => DescriptorType::StorageImage,
            Self::Sampler => DescriptorType::Sampler,
        }
    }
}

/// The device's own layout, with a set of these bindings if there are any.
pub(crate) fn layout(device: &Device, kinds: &[BindingKind]) -> Result<Arc<PipelineLayout>> {
    if kinds.is_empty() {
        return Ok(device.layout.clone());
    }
    if kinds.len() > DESCRIPTORS_IN_A_POOL as usize {
        return Err(Error::Other(format!("a shader cannot have {} textures and samplers", kinds.len())));
    }
    let binding = |kind: &BindingKind| DescriptorSetLayoutBinding {
        stages: ShaderStages::COMPUTE,
        ..DescriptorSetLayoutBinding::descriptor_type(kind.in_vulkan())
    };
    let info = DescriptorSetLayoutCreateInfo {
        bindings: (0..).zip(kinds.iter().map(binding)).collect(),
        ..Default::default()
    };
    let info = PipelineLayoutCreateInfo {
        set_layouts: vec![DescriptorSetLayout::new(device.raw.clone(), info)?],
        push_constant_ranges: device.layout.push_constant_ranges().to_vec(),
        ..Default::default()
    };
    Ok(PipelineLayout::new(device.raw.clone(), info)?)
}

impl Pools {
    /// A new set of `layout`, with `bindings` of its kinds in order.
    pub fn set<'a>(
        &mut self,
        device: &Device,
        layout: &DescriptorSetLayout,
        bindings: impl Iterator<Item = Binding<'a>>,
    ) -> Result<vk::DescriptorSet> {
        let describe = |binding| {
            let info = vk::DescriptorImageInfo::default();
            Ok(match binding {
                Binding::Sampler(settings) => (vk::DescriptorType::SAMPLER, info.sampler(device.sampler(settings)?)),
                Binding::Texture(allocation, aspect) => {
                    let view = allocation.texture().expect("only a texture is bound").view(aspect)?;
                    let kind = match aspect {
                        Aspect::Sampled(..) => vk::DescriptorType::SAMPLED_IMAGE,
                        Aspect::Storage(..) => vk::DescriptorType::STORAGE_IMAGE,
                    };
                    (kind, info.image_view(view).image_layout(vk::ImageLayout::GENERAL))
                }
            })
        };
        let described: SmallVec<[_; 32]> = bindings.map(describe).collect::<Result<_>>()?;
        let pool = self.take(device, described.len() as u32)?;
        let layouts = [layout.handle()];
        let info = vk::DescriptorSetAllocateInfo::default().descriptor_pool(pool).set_layouts(&layouts);
        let fns = &device.raw.fns().v1_0;
        let raw = device.raw.handle();
        let mut set = vk::DescriptorSet::null();
        // SAFETY: the pool is ours alone, and there is one set for the one layout.
        unsafe { (fns.allocate_descriptor_sets)(raw, &info, &mut set) }.result()?;
        let blank = vk::WriteDescriptorSet::default().dst_set(set);
        let writes: SmallVec<[_; 32]> = ((0..).zip(&described))
            .map(|(at, (kind, info))| {
                blank.dst_binding(at).descriptor_type(*kind).image_info(std::slice::from_ref(info))
            })
            .collect();
        // SAFETY: the set is new, and the caller answers for the kinds of its bindings.
        unsafe { (fns.update_descriptor_sets)(raw, writes.len() as u32, writes.as_ptr(), 0, ptr::null()) };
        Ok(set)
    }

    /// A pool with room for one set of so many descriptors.
    fn take(&mut self, device: &Device, descriptors: u32) -> Result<vk::DescriptorPool> {
        if self.room[0] == 0 || self.room[1] < descriptors {
            if self.used == self.all.len() {
                let kinds = [BindingKind::SampledImage, BindingKind::StorageImage, BindingKind::Sampler];
                let pool_sizes = kinds.into_iter().map(|kind| (kind.in_vulkan(), DESCRIPTORS_IN_A_POOL)).collect();
                let info = DescriptorPoolCreateInfo { max_sets: SETS_IN_A_POOL, pool_sizes, ..Default::default() };
                self.all.push(DescriptorPool::new(device.raw.clone(), info)?);
            }
            (self.used, self.room) = (self.used + 1, [SETS_IN_A_POOL, DESCRIPTORS_IN_A_POOL]);
        }
        self.room = [self.room[0] - 1, self.room[1] - descriptors];
        Ok(self.all[self.used - 1].handle())
    }

    /// Frees every set.
    ///
    /// # Safety
    ///
    /// The device must have finished with them.
    pub unsafe fn reset(&mut self) -> Result<()> {
        self.room = [0; 2];
        // SAFETY: the caller vouches for it.
        Ok(self.all[..std::mem::take(&mut self.used)].iter().try_for_each(|pool| unsafe { pool.reset() })?)
    }
}
