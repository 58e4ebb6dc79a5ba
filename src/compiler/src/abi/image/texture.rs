//! What a shader leaves to a GPU's texture units, and the descriptors that it needs for that.

use serde::{Deserialize, Serialize};

use super::{Addressing, Channel, Dimensions, Encoding, Format, Order, Sampler};
use crate::signature::AccessMode;

/// How a shader reaches an image argument's pixels. The library numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Path {
    /// By their addresses in linear memory.
    Linear,
    /// As unsigned texels of the same size, which it converts itself.
    Raw,
    /// As texels that the device converts. The shader blends them, and for a written image minds the sRGB curve.
    Converted,
    /// The device does all that a sampler asks for.
    Filtered,
}

/// What is compiled in of an image argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ImageKey {
    /// How it is reached.
    pub path: Path,
    /// Its format, or one that stands for all that get the same code.
    pub format: Format,
    /// Its levels of detail. Unless each has a descriptor of its own, 2 stands for any more than one.
    pub levels: u8,
}

impl ImageKey {
    /// Leaves out whatever the hardware takes as data.
    pub fn new(path: Path, format: Format, levels: u8, access: AccessMode) -> Self {
        let in_rgba = |channel| Format { order: Order::Rgba, channel };
        let format = match (path, access, format.channel.encoding()) {
            (Path::Linear | Path::Raw, ..) | (_, AccessMode::ReadWrite, _) => format,
            (_, AccessMode::Write, _) if format.order.is_srgb() => Format { order: Order::Srgba, ..format },
            // OpenCL saturates the integers that it stores, and rounds all halves one way. Vulkan need not.
            (_, AccessMode::Write, _) if format.channel == Channel::Half => in_rgba(Channel::Half),
            (_, AccessMode::Write, Encoding::Unsigned | Encoding::Signed) => in_rgba(format.channel),
            (.., Encoding::Unsigned) => in_rgba(Channel::Unsigned32),
            (.., Encoding::Signed) => in_rgba(Channel::Signed32),
            _ => in_rgba(Channel::Float),
        };
        let is_stored = path != Path::Linear && access != AccessMode::Read;
        Self { path, format, levels: if is_stored { levels } else { levels.min(2) } }
    }

    /// Whether a sampler that is used on it may be left out of the launch's key.
    pub fn takes_any_sampler(self, dimensions: Dimensions, access: AccessMode) -> bool {
        (self.path == Path::Filtered && !dimensions.is_array() && dimensions.rank() < 3) || access != AccessMode::Read
    }

    /// Whether Vulkan lets a sampler take coordinates in pixels.
    pub(crate) fn is_flat(self, dimensions: Dimensions) -> bool {
        self.levels == 1 && matches!(dimensions, Dimensions::One | Dimensions::Two)
    }

    /// The image as the library's `images.cl` takes it apart: three more digits after [the format's](Format::code).
    pub(crate) fn code(self, dimensions: Dimensions, access: AccessMode) -> u64 {
        let path = self.path as u64 | u64::from(access != AccessMode::Read) << 2;
        let shape = dimensions.rank() as u64 | u64::from(dimensions.is_array()) << 2;
        let levels = u64::from(self.levels > 1) | u64::from(self.is_flat(dimensions)) << 1;
        self.format.code() | path << 52 | shape << 56 | levels << 60
    }
}

/// What a shader finds at a binding of descriptor set 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Descriptor {
    /// A view of an image argument.
    Texture(TextureUse),
    /// A sampler.
    Sampler(SamplerUse),
}

/// An image argument that is a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TextureUse {
    /// The parameter's index.
    pub argument: u32,
    /// The shape that it declares.
    pub dimensions: Dimensions,
    /// One that is only read is a sampled image of all levels. Any other is a storage image of one.
    pub access: AccessMode,
    /// That level.
    pub level: u8,
    /// What the launch said of it.
    pub key: ImageKey,
}

/// Where a sampler comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SamplerSource {
    /// The program.
    Literal(Sampler),
    /// The argument with this index.
    Argument(u32),
}

/// One of the application's samplers, as Vulkan allows it on some image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SamplerUse {
    /// Which one.
    pub source: SamplerSource,
    /// Whether the shader asks for whole pixels, so that only the border is left of it.
    pub at_pixels: bool,
    /// Whether the shader normalises the coordinates, if they are not already.
    pub normalizes: bool,
    /// Whether the device can blend the texels.
    pub may_blend: bool,
    /// Whether they are integers.
    pub has_integers: bool,
}

impl SamplerUse {
    /// The sampler to bind, given the one that the source stands for.
    pub fn adapt(self, given: Sampler) -> Sampler {
        let is_normalized = given.normalized && !self.at_pixels;
        let keeps_addressing = given.addressing == Addressing::Clamp || (given.repeats() && is_normalized);
        let normalized = is_normalized || self.normalizes;
        let may_blend = self.may_blend && !self.at_pixels;
        Sampler {
            normalized,
            addressing: if keeps_addressing { given.addressing } else { Addressing::ClampToEdge },
            linear: given.linear && may_blend,
            blends_levels: given.blends_levels && may_blend && normalized,
        }
    }
}
