//! Images on the host, after the OpenCL C specification's "Image Addressing and Filtering" and "Conversion Rules".

use half::f16;
use scoria_conformance::{Format, Random, Shape, cl3::memory::*};

pub type Colour = [f64; 4];

/// What a channel's bits mean.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    Unorm,
    Snorm,
    Float,
    Unsigned,
    Signed,
}

/// How a pixel is stored.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// A letter for each channel, in memory's order: `r`, `g`, `b`, `a`, or `i`ntensity, `l`uminance and `d`epth.
    pub channels: &'static str,
    pub number: Number,
    /// Of one channel, or of the word that all share.
    pub bytes: usize,
    /// If they share one: the bits of each, the first in the most significant.
    pub packing: Option<&'static [u32]>,
    pub srgb: bool,
}

impl Layout {
    #[expect(non_upper_case_globals, reason = "the names are OpenCL's")]
    pub fn of(Format(order, channel): Format) -> Self {
        let channels = match order {
            CL_R => "r",
            CL_A => "a",
            CL_RG => "rg",
            CL_RGB => "rgb",
            CL_RA => "ra",
            CL_RGBA | CL_sRGBA => "rgba",
            CL_BGRA | CL_sBGRA => "bgra",
            CL_ARGB => "argb",
            CL_ABGR => "abgr",
            CL_INTENSITY => "i",
            CL_LUMINANCE => "l",
            CL_DEPTH => "d",
            _ => panic!("the model lacks the channel order {order:#x}"),
        };
        let (number, bytes) = match channel {
            CL_UNORM_INT8 => (Number::Unorm, 1),
            CL_UNORM_INT16 | CL_UNORM_SHORT_565 | CL_UNORM_SHORT_555 => (Number::Unorm, 2),
            CL_UNORM_INT_101010 | CL_UNORM_INT_101010_2 => (Number::Unorm, 4),
            CL_SNORM_INT8 => (Number::Snorm, 1),
            CL_SNORM_INT16 => (Number::Snorm, 2),
            CL_HALF_FLOAT => (Number::Float, 2),
            CL_FLOAT => (Number::Float, 4),
            CL_UNSIGNED_INT8 => (Number::Unsigned, 1),
            CL_UNSIGNED_INT16 => (Number::Unsigned, 2),
            CL_UNSIGNED_INT32 => (Number::Unsigned, 4),
            CL_SIGNED_INT8 => (Number::Signed, 1),
            CL_SIGNED_INT16 => (Number::Signed, 2),
            CL_SIGNED_INT32 => (Number::Signed, 4),
            _ => panic!("the model lacks the channel type {channel:#x}"),
        };
        let packing: Option<&[u32]> = match channel {
            CL_UNORM_SHORT_565 => Some(&[5, 6, 5]),
            CL_UNORM_SHORT_555 => Some(&[5, 5, 5]),
            CL_UNORM_INT_101010 => Some(&[10, 10, 10]),
            CL_UNORM_INT_101010_2 => Some(&[10, 10, 10, 2]),
            _ => None,
        };
        Self { channels, number, bytes, packing, srgb: matches!(order, CL_sRGBA | CL_sBGRA) }
    }

    pub fn is_integer(self) -> bool {
        matches!(self.number, Number::Unsigned | Number::Signed)
    }

    /// How many times its `bytes` a pixel has.
    fn words(self) -> usize {
        if self.packing.is_some() { 1 } else { self.channels.len() }
    }

    /// The least and the greatest integer that a channel holds.
    pub fn limits(self, channel: char) -> (f64, f64) {
        let bits = self.packing.map_or(8 * self.bytes as u32, |bits| bits["rgba".find(channel).unwrap()]);
        let count = (1u64 << bits) as f64;
        match self.number {
            Number::Snorm | Number::Signed => (-count / 2.0, count / 2.0 - 1.0),
            _ => (0.0, count - 1.0),
        }
    }

    /// A stored number as a kernel sees it.
    fn to_component(self, channel: char, stored: f64) -> f64 {
        let value = match self.number {
            Number::Unorm | Number::Snorm => (stored / self.limits(channel).1).max(-1.0),
            _ => stored,
        };
        match self.srgb && channel != 'a' {
            true if value <= 0.04045 => value / 12.92,
            true => ((value + 0.055) / 1.055).powf(2.4),
            false => value,
        }
    }

    /// The numbers that writing `colour` should store, before any rounding.
    pub fn to_stored(self, colour: Colour) -> impl Iterator<Item = f64> {
        self.channels.chars().map(move |channel| {
            let (least, greatest) = self.limits(channel);
            let value = match colour["rgba".find(channel).unwrap_or(0)] {
                linear if !self.srgb || channel == 'a' => linear,
                linear if linear < 0.003_130_8 => 12.92 * linear,
                linear => 1.055 * linear.powf(1.0 / 2.4) - 0.055,
            };
            match self.number {
                Number::Float => value,
                Number::Unorm | Number::Snorm if value.is_nan() => 0.0,
                Number::Unorm | Number::Snorm => (value * greatest).clamp(least, greatest),
                Number::Unsigned | Number::Signed => value.clamp(least, greatest),
            }
        })
    }
}

/// cl3 lacks this one.
#[expect(non_upper_case_globals, reason = "the name is OpenCL's")]
const CL_sBGRA: u32 = 0x10c2;

/// A sampler's settings.
#[derive(Clone, Copy, Debug)]
pub struct Sampling {
    pub normalized: bool,
    pub addressing: u32,
    pub filter: u32,
}

impl Sampling {
    /// Every valid sampler.
    pub fn all() -> Vec<Self> {
        let modes = CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT;
        let pairs = modes.flat_map(|addressing| [(false, addressing), (true, addressing)]);
        let valid = pairs.filter(|&(normalized, addressing)| normalized || addressing < CL_ADDRESS_REPEAT);
        let filters = [CL_FILTER_NEAREST, CL_FILTER_LINEAR];
        valid
            .flat_map(|(normalized, addressing)| filters.map(|filter| Self { normalized, addressing, filter }))
            .collect()
    }

    /// Unnormalised coordinates and no filtering, as integer coordinates require.
    pub fn nearest(addressing: u32) -> Self {
        Self { normalized: false, addressing, filter: CL_FILTER_NEAREST }
    }

    /// The pixels that one coordinate selects along an axis of `size`, and their weights.
    fn taps(self, coordinate: f64, size: usize) -> Vec<(i64, f64)> {
        let unit = match self.addressing {
            CL_ADDRESS_REPEAT => coordinate - coordinate.floor(),
            CL_ADDRESS_MIRRORED_REPEAT => (coordinate - 2.0 * (0.5 * coordinate).round_ties_even()).abs(),
            _ => coordinate,
        };
        let place = if self.normalized { unit * size as f64 } else { unit };
        let address = |index: f64| match self.addressing {
            CL_ADDRESS_REPEAT => (index as i64).rem_euclid(size as i64),
            CL_ADDRESS_CLAMP_TO_EDGE | CL_ADDRESS_MIRRORED_REPEAT => (index as i64).clamp(0, size as i64 - 1),
            _ => index as i64,
        };
        if self.filter == CL_FILTER_NEAREST {
            return vec![(address(place.floor()), 1.0)];
        }
        let first = (place - 0.5).floor();
        let weight = place - 0.5 - first;
        vec![(address(first), 1.0 - weight), (address(first + 1.0), weight)]
    }
}

/// An image's contents.
#[derive(Clone)]
pub struct Picture {
    pub format: Format,
    pub layout: Layout,
    pub shape: Shape,
    pub bytes: Vec<u8>,
}

impl Picture {
    /// Random pixels. Integer channels often hold the ends of their range, and floating ones lie within 2 of zero.
    pub fn random(format: Format, shape: Shape, random: &mut Random) -> Self {
        let layout = Layout::of(format);
        let top = 1u32 << (8 * layout.bytes - 1);
        let mut channel = || match (layout.number, layout.bytes, random.floats(1, -2.0..2.0)[0]) {
            (Number::Float, 2, value) => f16::from_f32(value).to_bits().into(),
            (Number::Float, _, value) => value.to_bits(),
            _ if random.below(4) == 0 => random.pick(&[0, 1, top - 1, top, top + 1, u32::MAX]),
            _ => random.bits() as u32,
        };
        let count = shape.pixels() * layout.words();
        let bytes = (0..count).flat_map(|_| channel().to_le_bytes().into_iter().take(layout.bytes)).collect();
        Self { format, layout, shape, bytes }
    }

    /// The number of coordinates, with the layer.
    pub fn axes(&self) -> usize {
        match self.shape {
            Shape::D1(_) | Shape::D1Buffer(_) => 1,
            Shape::D1Array(..) | Shape::D2(..) => 2,
            Shape::D2Array(..) | Shape::D3(..) => 3,
        }
    }

    /// Whether `axis` chooses among an array's layers.
    pub fn is_layer(&self, axis: usize) -> bool {
        matches!((self.shape, axis), (Shape::D1Array(..), 1) | (Shape::D2Array(..), 2))
    }

    /// The index of the pixel at `place`, if that is inside.
    pub fn index(&self, place: [i64; 3]) -> Option<usize> {
        place
            .into_iter()
            .zip(self.shape.region())
            .rev()
            .try_fold(0, |index, (at, size)| Some(index * size + usize::try_from(at).ok().filter(|&at| at < size)?))
    }

    /// The numbers in a pixel's channels.
    pub fn stored(&self, index: usize) -> impl Iterator<Item = f64> {
        let layout @ Layout { channels, number, bytes, packing, .. } = self.layout;
        let pixel = &self.bytes[index * layout.words() * bytes..];
        (0..channels.len()).map(move |channel| {
            let word =
                |at: usize| pixel[at..at + bytes].iter().rev().fold(0, |bits, &byte| bits << 8 | u32::from(byte));
            let bits = match packing {
                Some(bits) => word(0) >> bits[channel + 1..].iter().sum::<u32>() & ((1 << bits[channel]) - 1),
                None => word(channel * bytes),
            };
            let spare = 32 - 8 * bytes;
            match number {
                Number::Float if bytes == 2 => f16::from_bits(bits as u16).into(),
                Number::Float => f32::from_bits(bits).into(),
                Number::Snorm | Number::Signed => ((bits << spare) as i32 >> spare).into(),
                Number::Unorm | Number::Unsigned => bits.into(),
            }
        })
    }

    /// The pixel at `place`, or the border colour, which is that of a pixel of zeros.
    pub fn colour(&self, place: [i64; 3]) -> Colour {
        let stored: Vec<_> = self.index(place).map_or(vec![0.0; 4], |index| self.stored(index).collect());
        let mut colour = [0.0, 0.0, 0.0, 1.0];
        for (channel, stored) in self.layout.channels.chars().zip(stored) {
            let components = match (channel, "rgba".find(channel)) {
                (_, Some(component)) => component..component + 1,
                ('l', _) => 0..3,
                _ => 0..4,
            };
            colour[components].fill(self.layout.to_component(channel, stored));
        }
        colour
    }

    /// What `read_image` returns.
    pub fn sample(&self, sampling: Sampling, coordinates: [f32; 4]) -> Colour {
        let [columns, rows, slices] = [0, 1, 2].map(|axis| {
            let coordinate = f64::from(coordinates[axis]);
            let size = self.shape.region()[axis];
            match axis < self.axes() && !self.is_layer(axis) {
                true => sampling.taps(coordinate, size),
                false => vec![((coordinate.round_ties_even() as i64).clamp(0, size as i64 - 1), 1.0)],
            }
        });
        let mut sum = [0.0; 4];
        for (z, deep) in slices {
            for &(y, down) in &rows {
                for &(x, across) in &columns {
                    let colour = self.colour([x, y, z]);
                    sum = std::array::from_fn(|component| sum[component] + across * down * deep * colour[component]);
                }
            }
        }
        sum
    }
}
