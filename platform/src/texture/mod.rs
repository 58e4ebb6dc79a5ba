//! Textures: optimally tiled images, each behind an [`Allocation`] that stands for its pixels in linear order.
//!
//! Such an allocation has addresses that no memory has, by which commands can tell what they share, and a copy takes
//! offsets into it as into any other. So only shaders need know the difference. A texture is in the general layout
//! except during a copy, and belongs to the queue for kernels.

mod regions;
mod sampler;
mod texel;

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
pub(crate) use regions::Layout;
pub use regions::MipLevel;
pub(crate) use sampler::Samplers;
pub use sampler::{SamplerSettings, Wrap};
pub use texel::{Abilities, Number, Texel};
use vulkano::VulkanObject;
use vulkano::image::sampler::{ComponentMapping, ComponentSwizzle};
use vulkano::image::sys::RawImage;
use vulkano::image::view::{ImageView, ImageViewCreateInfo, ImageViewType};
use vulkano::image::{Image, ImageCreateFlags, ImageCreateInfo, ImageType, ImageUsage};
use vulkano::memory::MemoryPropertyFlags;

use crate::memory::{Pool, Reach, kinds};
use crate::{Allocation, Device, Error, Result};

/// What a texture is to be.
#[derive(Clone, Debug)]
pub struct TextureShape {
    /// The number of its coordinates, apart from a layer.
    pub rank: usize,
    /// Whether a layer follows them.
    pub is_array: bool,
    /// Its levels of detail, the finest first.
    pub levels: Vec<MipLevel>,
    /// The bytes of linear memory that it stands for.
    pub bytes: u64,
    /// The formats that it is seen in, all of one size. The first must serve for both sampling and storage.
    pub texels: Vec<Texel>,
}

/// How a shader sees a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    /// All levels as a sampled image. Each component is the channel with that index, or with 4 zero and with 5 one.
    Sampled(Texel, [u8; 4]),
    /// One level as a storage image.
    Storage(Texel, u32),
}

pub(crate) struct Texture {
    pub image: Arc<Image>,
    pub layout: Layout,
    views: Mutex<Vec<(Aspect, Arc<ImageView>)>>,
    /// Its memory, which must go after the image and its views.
    _backing: Allocation,
}

impl Device {
    /// A texture, which [`Commands::initialize`](crate::Commands::initialize) must see before any other command.
    pub fn texture(self: &Arc<Self>, shape: &TextureShape) -> Result<Allocation> {
        let layout = Layout::new(shape);
        let (extent, array_layers) = layout.split(shape.levels[0].extent, 1);
        let has_aliases = shape.texels.len() > 1;
        let info = ImageCreateInfo {
            // With the list of its formats, a driver can still compress it.
            flags: if has_aliases { ImageCreateFlags::MUTABLE_FORMAT } else { ImageCreateFlags::empty() },
            view_formats: shape.texels.iter().filter(|_| has_aliases).map(|texel| texel.0).collect(),
            image_type: [ImageType::Dim1d, ImageType::Dim2d, ImageType::Dim3d][shape.rank - 1],
            format: shape.texels[0].0,
            extent,
            array_layers,
            mip_levels: shape.levels.len() as u32,
            usage: ImageUsage::SAMPLED | ImageUsage::STORAGE | ImageUsage::TRANSFER_SRC | ImageUsage::TRANSFER_DST,
            ..Default::default()
        };
        let raw = RawImage::new(self.raw.clone(), info)?;
        let needs = raw.memory_requirements()[0];
        let offered = self.adapter.physical.memory_properties();
        let kind = kinds::first(
            offered,
            needs.memory_type_bits,
            MemoryPropertyFlags::DEVICE_LOCAL,
            MemoryPropertyFlags::empty(),
        );
        let pool = Pool::Textures(kind.ok_or(Error::DeviceMemory)?);
        let bytes = needs.layout.size();
        let backing = self.carve(pool, bytes, bytes, needs.layout.alignment().as_devicesize(), Reach::Driver)?;
        let (memory, offset) = backing.memory();
        // SAFETY: the memory meets the image's requirements, and the texture keeps it for longer than the image.
        let image = unsafe {
            (self.raw.fns().v1_0.bind_image_memory)(self.raw.handle(), raw.handle(), memory, offset).result()?;
            Arc::new(raw.assume_bound())
        };
        Ok(Allocation::of_texture(
            self,
            Texture { image, layout, views: Mutex::default(), _backing: backing },
            shape.bytes,
        ))
    }
}

impl Texture {
    /// A view that lasts as long as the texture.
    pub fn view(&self, aspect: Aspect) -> Result<vk::ImageView> {
        use ComponentSwizzle::*;
        let mut views = self.views.lock();
        if let Some((_, view)) = views.iter().find(|(known, _)| *known == aspect) {
            return Ok(view.handle());
        }
        let mut info = ImageViewCreateInfo::from_image(&self.image);
        info.view_type = match (self.layout.rank, self.layout.is_array) {
            (1, false) => ImageViewType::Dim1d,
            (1, true) => ImageViewType::Dim1dArray,
            (2, false) => ImageViewType::Dim2d,
            (2, true) => ImageViewType::Dim2dArray,
            _ => ImageViewType::Dim3d,
        };
        match aspect {
            Aspect::Sampled(texel, sources) => {
                let [r, g, b, a] = sources.map(|source| [Red, Green, Blue, Alpha, Zero, One][usize::from(source)]);
                (info.format, info.usage) = (texel.0, ImageUsage::SAMPLED);
                info.component_mapping = ComponentMapping { r, g, b, a };
            }
            Aspect::Storage(texel, level) => {
                (info.format, info.usage) = (texel.0, ImageUsage::STORAGE);
                info.subresource_range.mip_levels = level..level + 1;
            }
        }
        let view = ImageView::new(self.image.clone(), info)?;
        Ok(views.push_mut((aspect, view)).1.handle())
    }
}
