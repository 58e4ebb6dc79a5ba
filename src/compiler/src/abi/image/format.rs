//! Images and samplers, as the compiler and the runtime both see them.
//!
//! An image is linear memory, aligned to its pixels, of which it has fewer than 2³². `library/images.cl` addresses,
//! filters and converts them, once the launch has said which format and sampler it is for.

use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use serde::{Deserialize, Serialize};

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
    /// The number of coordinates, with the layer.
    pub fn coordinates(self) -> usize {
        match self {
            Self::One | Self::Buffer => 1,
            Self::OneArray | Self::Two => 2,
            Self::TwoArray | Self::Three => 3,
        }
    }

    /// Whether the last coordinate is a layer.
    pub fn is_array(self) -> bool {
        matches!(self, Self::OneArray | Self::TwoArray)
    }
}

/// A number that describes an image, in pixels.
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
}

/// A `cl_channel_order`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Order {
    R = 0x10b0,
    A = 0x10b1,
    Rg = 0x10b2,
    Rgba = 0x10b5,
    Bgra = 0x10b6,
    Argb = 0x10b7,
    Intensity = 0x10b8,
    Luminance = 0x10b9,
    Depth = 0x10bd,
    Srgba = 0x10c1,
    Sbgra = 0x10c2,
    Abgr = 0x10c3,
}

/// Sources of a colour's component that are not channels.
const ZERO: u8 = 4;
const ONE: u8 = 5;

impl Order {
    /// The component of a colour that each channel stores.
    fn stored(self) -> &'static [u8] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }

    /// The channel that each component of a colour is read from.
    fn sources(self) -> [u8; 4] {
        match self {
            Self::Intensity => [0; 4],
            Self::Luminance => [0, 0, 0, ONE],
            _ => {
                let mut sources = [ZERO, ZERO, ZERO, ONE];
                (0..).zip(self.stored()).for_each(|(channel, &component)| sources[usize::from(component)] = channel);
                sources
            }
        }
    }

    /// Whether red, green and blue are stored with the sRGB curve.
    pub fn is_srgb(self) -> bool {
        matches!(self, Self::Srgba | Self::Sbgra)
    }
}

/// A `cl_channel_type`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Channel {
    Snorm8 = 0x10d0,
    Snorm16 = 0x10d1,
    Unorm8 = 0x10d2,
    Unorm16 = 0x10d3,
    Signed8 = 0x10d7,
    Signed16 = 0x10d8,
    Signed32 = 0x10d9,
    Unsigned8 = 0x10da,
    Unsigned16 = 0x10db,
    Unsigned32 = 0x10dc,
    Half = 0x10dd,
    Float = 0x10de,
}

/// What a channel's bits mean. The library numbers these alike.
#[derive(Clone, Copy)]
enum Encoding {
    Unorm,
    Snorm,
    Float,
    Unsigned,
    Signed,
}

impl Channel {
    fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Signed8 | Self::Unsigned8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Signed16 | Self::Unsigned16 | Self::Half => 2,
            Self::Signed32 | Self::Unsigned32 | Self::Float => 4,
        }
    }

    fn encoding(self) -> Encoding {
        match self {
            Self::Unorm8 | Self::Unorm16 => Encoding::Unorm,
            Self::Snorm8 | Self::Snorm16 => Encoding::Snorm,
            Self::Half | Self::Float => Encoding::Float,
            Self::Unsigned8 | Self::Unsigned16 | Self::Unsigned32 => Encoding::Unsigned,
            Self::Signed8 | Self::Signed16 | Self::Signed32 => Encoding::Signed,
        }
    }

    /// The channel, in the low bits, for a component that is the bits of a `float`, an `int` or a `uint`.
    fn encode(self, component: u32) -> u32 {
        let largest = u32::MAX >> (32 - 8 * self.bytes());
        let signed = |value: i32| value.clamp(!(largest / 2) as i32, (largest / 2) as i32) as u32;
        let scaled = |by: u32| (f32::from_bits(component) * by as f32).round_ties_even();
        match self.encoding() {
            Encoding::Unorm => (scaled(largest) as u32).min(largest),
            Encoding::Snorm => signed(scaled(largest / 2) as i32),
            Encoding::Float if self == Self::Half => {
                let half: Half = Single::from_bits(component.into()).convert(&mut false).value;
                half.to_bits() as u32
            }
            Encoding::Float => component,
            Encoding::Unsigned => component.min(largest),
            Encoding::Signed => signed(component as i32),
        }
    }
}

/// How a pixel is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format {
    /// Which channels it has.
    pub order: Order,
    /// The type of each.
    pub channel: Channel,
}

impl Format {
    /// The formats that kernels can read and write, on every device.
    pub fn supported() -> impl Iterator<Item = Self> {
        use Channel::*;
        const ALL: &[Channel] = &[
            Unorm8, Unorm16, Snorm8, Snorm16, Unsigned8, Unsigned16, Unsigned32, Signed8, Signed16, Signed32, Half,
            Float,
        ];
        const GREY: &[Channel] = &[Unorm8, Unorm16, Half, Float];
        let table: [(Order, &[Channel]); _] = [
            (Order::Rgba, ALL),
            (Order::R, ALL),
            (Order::Rg, ALL),
            (Order::Bgra, &[Unorm8]),
            (Order::Argb, &[Unorm8]),
            (Order::Abgr, &[Unorm8]),
            (Order::Srgba, &[Unorm8]),
            (Order::Sbgra, &[Unorm8]),
            (Order::A, GREY),
            (Order::Intensity, GREY),
            (Order::Luminance, GREY),
            (Order::Depth, &[Unorm16, Float]),
        ];
        table.into_iter().flat_map(|(order, channels)| channels.iter().map(move |&channel| Self { order, channel }))
    }

    /// The size of a pixel, a power of two.
    pub fn pixel_bytes(self) -> usize {
        self.order.stored().len() * self.channel.bytes()
    }

    /// The pixel for a colour whose components are the bits of `float`s, `int`s or `uint`s, as the format asks.
    pub fn pack(self, mut colour: [u32; 4]) -> Vec<u8> {
        if self.order.is_srgb() {
            colour[..3].iter_mut().for_each(|component| *component = to_srgb(f32::from_bits(*component)).to_bits());
        }
        let channels = self.order.stored().iter().map(|&component| self.channel.encode(colour[usize::from(component)]));
        channels.flat_map(|bits| bits.to_le_bytes().into_iter().take(self.channel.bytes())).collect()
    }

    /// The format as the library's `images.cl` takes it apart: a list of 4-bit numbers.
    pub(crate) fn code(self) -> u64 {
        let Self { order, channel } = self;
        let stored = std::array::from_fn(|channel| order.stored().get(channel).copied().unwrap_or(0));
        let kind =
            [channel.encoding() as u8, channel.bytes() as u8, order.stored().len() as u8, order.is_srgb().into()];
        // SPIR-V counts orders and types from zero, and each of these takes two places.
        let [order_index, type_index] = [order as u32 - Order::R as u32, channel as u32 - Channel::Snorm8 as u32];
        let indices = [order_index & 15, order_index >> 4, type_index & 15, type_index >> 4].map(|digit| digit as u8);
        let digits = [kind, order.sources(), stored, indices];
        digits.as_flattened().iter().rev().fold(0, |code, &digit| code << 4 | u64::from(digit))
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
}

/// What a read outside an image gives. The numbers are SPIR-V's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Addressing {
    /// Nothing in particular.
    None,
    /// The nearest pixel.
    ClampToEdge,
    /// The border colour.
    Clamp,
    /// A copy of the image.
    Repeat,
    /// A copy of the image, every other one mirrored.
    MirroredRepeat,
}

/// How coordinates lead to a colour.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1, and not over the pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// Whether neighbouring pixels are blended.
    pub linear: bool,
}

impl Sampler {
    /// The sampler as a kernel holds it, which is as OpenCL C spells it.
    pub(crate) fn code(self) -> u64 {
        u64::from(self.normalized) | (self.addressing as u64) << 1 | 0x10 << u32::from(self.linear)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pack(order: Order, channel: Channel, colour: [f32; 4]) -> Vec<u8> {
        Format { order, channel }.pack(colour.map(f32::to_bits))
    }

    #[test]
    fn a_colour_is_rounded_saturated_and_put_in_order() {
        assert_eq!(pack(Order::Argb, Channel::Unorm8, [0.5, 2.0, f32::NAN, 0.1]), [26, 128, 255, 0]);
        assert_eq!(pack(Order::Rg, Channel::Snorm8, [-1.0, -9.0, 0.0, 0.0]), [0x81, 0x80]);
        assert_eq!(pack(Order::A, Channel::Half, [0.0, 0.0, 0.0, -2.0]), [0x00, 0xc0]);
        assert_eq!(pack(Order::Sbgra, Channel::Unorm8, [1.0, 0.5, 0.0, 0.5]), [0, 188, 255, 128]);
        let integers = [-40_000i32 as u32, 7, 0, 0];
        assert_eq!(Format { order: Order::Rg, channel: Channel::Signed16 }.pack(integers), [0, 0x80, 7, 0]);
        assert_eq!(Format { order: Order::Rg, channel: Channel::Unsigned8 }.pack(integers), [255, 7]);
    }
}
