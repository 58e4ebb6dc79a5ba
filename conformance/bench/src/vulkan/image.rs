//! Optimally tiled images, and hardware samplers.

use ash::vk::{self, ImageLayout as Layout};

use super::Gpu;
use crate::{
    Result,
    workload::{Channel, Image, Sampling},
};

const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;
const WHOLE: vk::ImageSubresourceRange = vk::ImageSubresourceRange {
    aspect_mask: COLOUR,
    base_mip_level: 0,
    level_count: 1,
    base_array_layer: 0,
    layer_count: 1,
};

/// A sampled image or a storage image.
#[derive(Clone, Copy)]
pub struct Texture {
    image: vk::Image,
    region: vk::BufferImageCopy,
    pub kind: vk::DescriptorType,
    pub descriptor: vk::DescriptorImageInfo,
}

impl Gpu {
    /// An image that starts as a copy of `pixels`.
    pub(super) fn texture(&self, shape: Image, pixels: vk::Buffer) -> Result<Texture> {
        use vk::{DescriptorType as Kind, ImageUsageFlags as Usage};
        let format = match shape.channel {
            Channel::Unorm8 => vk::Format::R8G8B8A8_UNORM,
            Channel::Float => vk::Format::R32G32B32A32_SFLOAT,
        };
        let (kind, usage, image_layout) = match shape.sampling {
            Some(_) => (Kind::COMBINED_IMAGE_SAMPLER, Usage::SAMPLED, Layout::SHADER_READ_ONLY_OPTIMAL),
            None => (Kind::STORAGE_IMAGE, Usage::STORAGE | Usage::TRANSFER_SRC, Layout::GENERAL),
        };
        let extent = vk::Extent3D { width: shape.side as u32, height: shape.side as u32, depth: 1 };
        let layers = vk::ImageSubresourceLayers::default().aspect_mask(COLOUR).layer_count(1);
        let region = vk::BufferImageCopy::default().image_subresource(layers).image_extent(extent);
        let sampler = shape.sampling.map(|sampling| self.sampler(sampling)).transpose()?.unwrap_or_default();
        let info = vk::ImageCreateInfo::default()
            .image_type(vk::ImageType::TYPE_2D)
            .format(format)
            .extent(extent)
            .mip_levels(1)
            .array_layers(1)
            .samples(vk::SampleCountFlags::TYPE_1)
            .usage(usage | Usage::TRANSFER_DST);
        // SAFETY: the memory is what the image asks for, and `pixels` covers the image.
        unsafe {
            let image = self.device.create_image(&info, None)?;
            let needs = self.device.get_image_memory_requirements(image);
            self.device.bind_image_memory(image, self.allocate(needs, vk::MemoryPropertyFlags::DEVICE_LOCAL)?, 0)?;
            self.submit(|| {
                self.transition(image, Layout::UNDEFINED, Layout::TRANSFER_DST_OPTIMAL);
                let layout = Layout::TRANSFER_DST_OPTIMAL;
                self.device.cmd_copy_buffer_to_image(self.commands, pixels, image, layout, &[region]);
                self.transition(image, layout, image_layout);
            })?;
            let info = vk::ImageViewCreateInfo::default().image(image).view_type(vk::ImageViewType::TYPE_2D);
            let image_view = self.device.create_image_view(&info.format(format).subresource_range(WHOLE), None)?;
            let descriptor = vk::DescriptorImageInfo { sampler, image_view, image_layout };
            Ok(Texture { image, region, kind, descriptor })
        }
    }

    /// Copies a storage image to a buffer that has room for it.
    pub(super) fn download(&self, from: &Texture, to: vk::Buffer) -> Result<()> {
        // SAFETY: a storage image stays in the general layout, and may be the source of a transfer.
        self.submit(|| unsafe {
            self.device.cmd_copy_image_to_buffer(self.commands, from.image, Layout::GENERAL, to, &[from.region]);
            self.barrier(self.commands);
        })
    }

    fn sampler(&self, sampling: Sampling) -> Result<vk::Sampler> {
        let (filter, unnormalized) = match sampling {
            Sampling::NormalizedLinear => (vk::Filter::LINEAR, false),
            Sampling::Nearest => (vk::Filter::NEAREST, true),
        };
        let edge = vk::SamplerAddressMode::CLAMP_TO_EDGE;
        let info = vk::SamplerCreateInfo::default().mag_filter(filter).min_filter(filter);
        let info = info.address_mode_u(edge).address_mode_v(edge).unnormalized_coordinates(unnormalized);
        // SAFETY: the sampler has one filter, no mipmaps and clamped edges, as unnormalised coordinates require.
        Ok(unsafe { self.device.create_sampler(&info, None) }?)
    }

    /// # Safety
    /// The command buffer is being recorded, and the image is in the layout `old`.
    unsafe fn transition(&self, image: vk::Image, old: Layout, new: Layout) {
        use vk::AccessFlags as Access;
        let barrier = vk::ImageMemoryBarrier::default()
            .image(image)
            .subresource_range(WHOLE)
            .old_layout(old)
            .new_layout(new)
            .src_access_mask(Access::MEMORY_WRITE)
            .dst_access_mask(Access::MEMORY_READ | Access::MEMORY_WRITE);
        let all = vk::PipelineStageFlags::ALL_COMMANDS;
        let flags = vk::DependencyFlags::empty();
        // SAFETY: the caller vouches for the layout.
        unsafe { self.device.cmd_pipeline_barrier(self.commands, all, all, flags, &[], &[], &[barrier]) };
    }
}
