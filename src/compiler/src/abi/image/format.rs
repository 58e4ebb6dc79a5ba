//! How pixels are stored.

use rustc_apfloat::ieee::{Half, Single};
use rustc_apfloat::{Float, FloatConvert};
use serde::{Deserialize, Serialize};

/// A `cl_channel_order`, with its number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Order {
    R = 0x10b0,
    A = 0x10b1,
    Rg = 0x10b2,
    Rgb = 0x10b4,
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
    /// Its number in SPIR-V.
    pub fn index(self) -> u32 {
        self as u32 - Self::R as u32
    }

    /// The component of a colour that each channel stores.
    pub fn stored(self) -> &'static [u8] {
        match self {
            Self::R | Self::Intensity | Self::Luminance | Self::Depth => &[0],
            Self::A => &[3],
            Self::Rg => &[0, 1],
            Self::Rgb => &[0, 1, 2],
            Self::Rgba | Self::Srgba => &[0, 1, 2, 3],
            Self::Bgra | Self::Sbgra => &[2, 1, 0, 3],
            Self::Argb => &[3, 0, 1, 2],
            Self::Abgr => &[3, 2, 1, 0],
        }
    }

    /// The channel that each component of a colour is read from, or else 4 for zero and 5 for one.
    pub fn sources(self) -> [u8; 4] {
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

    /// The order that stores the same channels with no special meaning.
    pub fn plain(self) -> Self {
        match self {
            Self::Srgba => Self::Rgba,
            Self::Sbgra => Self::Bgra,
            Self::Depth => Self::R,
            other => other,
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
    Unorm565 = 0x10d4,
    Unorm555 = 0x10d5,
    Unorm101010 = 0x10d6,
    Signed8 = 0x10d7,
    Signed16 = 0x10d8,
    Signed32 = 0x10d9,
    Unsigned8 = 0x10da,
    Unsigned16 = 0x10db,
    Unsigned32 = 0x10dc,
    Half = 0x10dd,
    Float = 0x10de,
    Unorm1010102 = 0x10e0,
}

/// What a channel's bits mean. The library numbers these alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Encoding {
    Unorm,
    Snorm,
    Float,
    Unsigned,
    Signed,
}

impl Channel {
    /// Its number in SPIR-V.
    pub fn index(self) -> u32 {
        self as u32 - Self::Snorm8 as u32
    }

    /// The size of a channel, or of a word in which they are packed.
    pub fn bytes(self) -> usize {
        match self {
            Self::Snorm8 | Self::Unorm8 | Self::Signed8 | Self::Unsigned8 => 1,
            Self::Snorm16 | Self::Unorm16 | Self::Signed16 | Self::Unsigned16 | Self::Half => 2,
            Self::Unorm565 | Self::Unorm555 => 2,
            Self::Signed32 | Self::Unsigned32 | Self::Float | Self::Unorm101010 | Self::Unorm1010102 => 4,
        }
    }

    /// If the channels share one word: the bits of each, from the most significant on.
    pub fn packing(self) -> Option<[u8; 4]> {
        match self {
            Self::Unorm565 => Some([5, 6, 5, 0]),
            Self::Unorm555 => Some([5, 5, 5, 0]),
            Self::Unorm101010 => Some([10, 10, 10, 0]),
            Self::Unorm1010102 => Some([10, 10, 10, 2]),
            _ => None,
        }
    }

    /// What its bits mean.
    pub fn encoding(self) -> Encoding {
        match self {
            Self::Unorm8 | Self::Unorm16 => Encoding::Unorm,
            Self::Unorm565 | Self::Unorm555 | Self::Unorm101010 | Self::Unorm1010102 => Encoding::Unorm,
            Self::Snorm8 | Self::Snorm16 => Encoding::Snorm,
            Self::Half | Self::Float => Encoding::Float,
            Self::Unsigned8 | Self::Unsigned16 | Self::Unsigned32 => Encoding::Unsigned,
            Self::Signed8 | Self::Signed16 | Self::Signed32 => Encoding::Signed,
        }
    }

    /// Whether kernels see it as an integer.
    pub fn is_integer(self) -> bool {
        matches!(self.encoding(), Encoding::Unsigned | Encoding::Signed)
    }

    /// A channel of so many `bits`, for a component that is the bits of a `float`, an `int` or a `uint`.
    fn encode(self, component: u32, bits: u32) -> u32 {
        let largest = u32::MAX.unbounded_shr(32 - bits);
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
            (Order::Rgb, &[Unorm565, Unorm555, Unorm101010]),
            (Order::Rgba, &[Unorm1010102]),
        ];
        table.into_iter().flat_map(|(order, channels)| channels.iter().map(move |&channel| Self { order, channel }))
    }

    /// Whether an image of this format can be seen as one of the `other`.
    pub fn is_alike(self, other: Self) -> bool {
        self.channel == other.channel && self.order.plain() == other.order.plain()
    }

    /// The size of a pixel, a power of two.
    pub fn pixel_bytes(self) -> usize {
        self.words() * self.channel.bytes()
    }

    /// The format of unsigned integers that has pixels of the same size.
    pub(crate) fn as_bits(self) -> Self {
        let (order, channel) = match self.pixel_bytes() {
            1 => (Order::R, Channel::Unsigned8),
            2 => (Order::R, Channel::Unsigned16),
            4 => (Order::R, Channel::Unsigned32),
            8 => (Order::Rg, Channel::Unsigned32),
            _ => (Order::Rgba, Channel::Unsigned32),
        };
        Self { order, channel }
    }

    /// The number of channels, unless they are packed into one word.
    fn words(self) -> usize {
        if self.channel.packing().is_some() { 1 } else { self.order.stored().len() }
    }

    /// The pixel for a colour whose components are the bits of `float`s, `int`s or `uint`s, as the format asks.
    pub fn pack(self, mut colour: [u32; 4]) -> Vec<u8> {
        if self.order.is_srgb() {
            colour[..3].iter_mut().for_each(|component| *component = to_srgb(f32::from_bits(*component)).to_bits());
        }
        let channel = self.channel;
        let bytes = self.channel.bytes();
        let bytes_of = |word: u32| word.to_le_bytes().into_iter().take(bytes);
        if let Some(widths) = channel.packing() {
            let append = |word: u32, (component, bits): (_, u8)| word << bits | channel.encode(component, bits.into());
            return bytes_of(colour.into_iter().zip(widths).fold(0, append)).collect();
        }
        let encode = |&component: &u8| channel.encode(colour[usize::from(component)], 8 * bytes as u32);
        self.order.stored().iter().map(encode).flat_map(bytes_of).collect()
    }

    /// The format as the library's `images.cl` takes it apart: a list of thirteen 4-bit numbers.
    pub(super) fn code(self) -> u64 {
        let Self { order, channel } = self;
        let stored = std::array::from_fn(|channel| order.stored().get(channel).copied().unwrap_or(0));
        let kind = [channel.encoding() as u8, channel.bytes() as u8, self.words() as u8, order.is_srgb().into()];
        let digits = [kind, order.sources(), channel.packing().unwrap_or(stored)];
        let is_packed = u64::from(channel.packing().is_some());
        digits.as_flattened().iter().rev().fold(is_packed, |code, &digit| code << 4 | u64::from(digit))
    }
}

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 { 12.92 * linear } else { 1.055 * linear.powf(1.0 / 2.4) - 0.055 }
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
        assert_eq!(pack(Order::Rgb, Channel::Unorm565, [1.0, 0.0, 0.5, 1.0]), [0x10, 0xf8]);
        assert_eq!(pack(Order::Rgba, Channel::Unorm1010102, [0.0, 1.0, 0.0, 0.7]), [0x02, 0xf0, 0x3f, 0x00]);
        let integers = [-40_000i32 as u32, 7, 0, 0];
        assert_eq!(Format { order: Order::Rg, channel: Channel::Signed16 }.pack(integers), [0, 0x80, 7, 0]);
        assert_eq!(Format { order: Order::Rg, channel: Channel::Unsigned8 }.pack(integers), [255, 7]);
    }
}
