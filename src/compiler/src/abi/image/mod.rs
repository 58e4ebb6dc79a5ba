//! Images and samplers, as the compiler and the runtime both see them.
//!
//! An image is a texture, or linear memory that is aligned to its pixels. It has fewer than 2³² of those.
//! `library/images.cl` does whatever addressing, filtering and conversion the launch's [`Path`] leaves to arithmetic.

mod format;
mod sampler;
mod texture;

pub use format::{Channel, Encoding, Format, Order};
pub use sampler::{Addressing, Sampler};
use serde::{Deserialize, Serialize};
pub use texture::{Descriptor, ImageKey, Path, SamplerSource, SamplerUse, TextureUse};

/// The shape of an image. Layers count as the dimension after the last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Dimensions {
    /// `image1d_t`.
    One,
    /// `image1d_buffer_t`.
    Buffer,
    /// `image1d_array_t`.
    OneArray,
    /// `image2d_t` and `image2d_depth_t`.
    Two,
    /// `image2d_array_t` and `image2d_array_depth_t`.
    TwoArray,
    /// `image3d_t`.
    Three,
}

impl Dimensions {
    /// All of them.
    pub const ALL: [Self; 6] = [Self::One, Self::Buffer, Self::OneArray, Self::Two, Self::TwoArray, Self::Three];

    /// The number of coordinates, with the layer.
    pub fn coordinates(self) -> usize {
        match self {
            Self::One | Self::Buffer => 1,
            Self::OneArray | Self::Two => 2,
            Self::TwoArray | Self::Three => 3,
        }
    }

    /// The number of coordinates, without the layer.
    pub fn rank(self) -> usize {
        self.coordinates() - usize::from(self.is_array())
    }

    /// Whether the last coordinate is a layer.
    pub fn is_array(self) -> bool {
        matches!(self, Self::OneArray | Self::TwoArray)
    }
}

/// A number that describes an image. Sizes are in pixels, and those of the first level of detail.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Field {
    /// The width.
    Width,
    /// The height, or the layers of a 1D array.
    Height,
    /// The depth, or the layers of a 2D array.
    Depth,
    /// The distance between rows, or between the layers of a 1D array.
    RowPitch,
    /// The distance between slices, or between the layers of a 2D array.
    SlicePitch,
    /// The number of levels of detail. In linear memory they follow one another, and have no gaps.
    Levels,
    /// [`Order::index`].
    Order,
    /// [`Channel::index`].
    Channel,
}

impl Field {
    /// All of them, in the order of their numbers.
    pub const ALL: [Self; 8] = {
        use Field::*;
        [Width, Height, Depth, RowPitch, SlicePitch, Levels, Order, Channel]
    };
    /// The size along each coordinate.
    pub(crate) const SIZES: [Self; 3] = [Self::Width, Self::Height, Self::Depth];
}
