//! The formats of textures, and what a device can do with each.

use vulkano::format::{Format, FormatFeatures};

use crate::Device;

/// What the bits of a channel mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are Vulkan's")]
pub enum Number {
    Unorm,
    Snorm,
    Srgb,
    Float,
    Uint,
    Sint,
}

/// A format of Vulkan's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Texel(pub(super) Format);

/// What shaders can do with a format. Reading and writing are of a storage image, without naming the format.
#[derive(Clone, Copy, Debug, Default)]
#[expect(missing_docs, reason = "each is its verb")]
pub struct Abilities {
    pub samples: bool,
    pub filters: bool,
    pub reads: bool,
    pub writes: bool,
}

impl Texel {
    /// Bytes of blue, green, red and alpha.
    pub const BGRA: Self = Self(Format::B8G8R8A8_UNORM);
    /// The same with the sRGB curve.
    pub const BGRA_SRGB: Self = Self(Format::B8G8R8A8_SRGB);
    /// So many bits of alpha, red, green and blue, the first in the most significant.
    pub const ARGB_2101010: Self = Self(Format::A2R10G10B10_UNORM_PACK32);

    /// The first 1, 2 or 4 `channels` of red, green, blue and alpha, of so many `bytes` each, if there is such a
    /// format.
    pub fn new(channels: usize, bytes: usize, number: Number) -> Option<Self> {
        use Format::*;
        let formats = match (bytes, number) {
            (1, Number::Unorm) => [R8_UNORM, R8G8_UNORM, R8G8B8A8_UNORM],
            (1, Number::Snorm) => [R8_SNORM, R8G8_SNORM, R8G8B8A8_SNORM],
            (1, Number::Srgb) => [R8_SRGB, R8G8_SRGB, R8G8B8A8_SRGB],
            (1, Number::Uint) => [R8_UINT, R8G8_UINT, R8G8B8A8_UINT],
            (1, Number::Sint) => [R8_SINT, R8G8_SINT, R8G8B8A8_SINT],
            (2, Number::Unorm) => [R16_UNORM, R16G16_UNORM, R16G16B16A16_UNORM],
            (2, Number::Snorm) => [R16_SNORM, R16G16_SNORM, R16G16B16A16_SNORM],
            (2, Number::Float) => [R16_SFLOAT, R16G16_SFLOAT, R16G16B16A16_SFLOAT],
            (2, Number::Uint) => [R16_UINT, R16G16_UINT, R16G16B16A16_UINT],
            (2, Number::Sint) => [R16_SINT, R16G16_SINT, R16G16B16A16_SINT],
            (4, Number::Float) => [R32_SFLOAT, R32G32_SFLOAT, R32G32B32A32_SFLOAT],
            (4, Number::Uint) => [R32_UINT, R32G32_UINT, R32G32B32A32_UINT],
            (4, Number::Sint) => [R32_SINT, R32G32_SINT, R32G32B32A32_SINT],
            _ => return None,
        };
        [1, 2, 4].into_iter().zip(formats).find_map(|(count, format)| (count == channels).then_some(Self(format)))
    }

    /// The bits of any texel of so many `bytes`, as unsigned words. A device with texture units can do anything with
    /// these but filter them, in a shader that names the format.
    pub fn raw(bytes: usize) -> Self {
        Self::new(bytes.div_ceil(4), bytes.min(4), Number::Uint).expect("a texel has a power of two of bytes, up to 16")
    }

    pub(super) fn bytes(self) -> u64 {
        self.0.block_size()
    }
}

impl Device {
    /// What it can do with an optimally tiled texture of a format.
    pub fn abilities(&self, texel: Texel) -> Abilities {
        let offered = self.adapter.physical.format_properties(texel.0).map(|all| all.optimal_tiling_features);
        let has = |wanted| offered.as_ref().is_ok_and(|own| own.contains(wanted));
        let enabled = self.raw.enabled_features();
        let stores = has(FormatFeatures::STORAGE_IMAGE);
        Abilities {
            samples: has(FormatFeatures::SAMPLED_IMAGE),
            filters: has(FormatFeatures::SAMPLED_IMAGE | FormatFeatures::SAMPLED_IMAGE_FILTER_LINEAR),
            reads: stores
                && has(FormatFeatures::STORAGE_READ_WITHOUT_FORMAT)
                && enabled.shader_storage_image_read_without_format,
            writes: stores
                && has(FormatFeatures::STORAGE_WRITE_WITHOUT_FORMAT)
                && enabled.shader_storage_image_write_without_format,
        }
    }
}
