//! Samplers.

use serde::{Deserialize, Serialize};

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
    /// Whether neighbouring levels of detail are.
    pub blends_levels: bool,
}

const LINEAR: u32 = 0x20;
const BLENDS_LEVELS: u32 = 0x40;

impl Addressing {
    pub(crate) const ALL: [Self; 5] = [Self::None, Self::ClampToEdge, Self::Clamp, Self::Repeat, Self::MirroredRepeat];
}

impl Sampler {
    /// What a read without a sampler behaves as.
    pub const NONE: Self =
        Self { normalized: false, addressing: Addressing::None, linear: false, blends_levels: false };
    /// The levels of detail that a sampler keeps within, unless it says otherwise.
    pub const ANY_LEVEL: [f32; 2] = [0.0, f32::MAX];

    /// The sampler as a kernel holds it, which is as OpenCL C spells it.
    pub fn code(self) -> u32 {
        let filters =
            if self.linear { LINEAR } else { LINEAR >> 1 } | if self.blends_levels { BLENDS_LEVELS } else { 0 };
        u32::from(self.normalized) | (self.addressing as u32) << 1 | filters
    }

    /// The sampler with this [code](Self::code).
    pub fn from_code(code: u32) -> Option<Self> {
        let addressing = *Addressing::ALL.get(code as usize >> 1 & 7)?;
        let [normalized, linear, blends_levels] = [1, LINEAR, BLENDS_LEVELS].map(|bit| code & bit != 0);
        Some(Self { normalized, addressing, linear, blends_levels }).filter(|sampler| sampler.code() == code)
    }

    /// Those that a program can declare.
    pub(crate) fn literals() -> impl Iterator<Item = Self> {
        (0..BLENDS_LEVELS).filter_map(Self::from_code).filter(|sampler| sampler.normalized || !sampler.repeats())
    }

    pub(crate) fn repeats(self) -> bool {
        matches!(self.addressing, Addressing::Repeat | Addressing::MirroredRepeat)
    }
}
