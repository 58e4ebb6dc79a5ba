//! A device's samplers, of which there are so few kinds that each is kept for good.

use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;
use vulkano::VulkanObject;
use vulkano::image::sampler::{
    BorderColor, Filter, LOD_CLAMP_NONE, Sampler, SamplerAddressMode, SamplerCreateInfo, SamplerMipmapMode,
};

use crate::{Device, Result};

/// What lies outside a texture.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wrap {
    /// The nearest texel.
    Edge,
    /// A texel of zeros.
    Border {
        /// Whether the texture's are integers.
        has_integers: bool,
    },
    /// Copies of it.
    Repeat,
    /// Copies of it, every other one mirrored.
    Mirror,
}

/// What a sampler does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SamplerSettings {
    /// Whether coordinates run from 0 to 1. Otherwise it cannot repeat or blend levels.
    pub normalized: bool,
    /// What lies outside.
    pub wrap: Wrap,
    /// Whether it blends neighbouring texels.
    pub linear: bool,
    /// Whether it blends neighbouring levels.
    pub blends_levels: bool,
}

#[derive(Default)]
pub(crate) struct Samplers(Mutex<Vec<(SamplerSettings, Arc<Sampler>)>>);

impl Device {
    pub(crate) fn sampler(&self, settings: SamplerSettings) -> Result<vk::Sampler> {
        let mut samplers = self.samplers.0.lock();
        if let Some((_, sampler)) = samplers.iter().find(|(known, _)| *known == settings) {
            return Ok(sampler.handle());
        }
        let SamplerSettings { normalized, wrap, linear, blends_levels } = settings;
        let filter = if linear { Filter::Linear } else { Filter::Nearest };
        let mode = match wrap {
            Wrap::Edge => SamplerAddressMode::ClampToEdge,
            Wrap::Border { .. } => SamplerAddressMode::ClampToBorder,
            Wrap::Repeat => SamplerAddressMode::Repeat,
            Wrap::Mirror => SamplerAddressMode::MirroredRepeat,
        };
        let info = SamplerCreateInfo {
            mag_filter: filter,
            min_filter: filter,
            mipmap_mode: if blends_levels { SamplerMipmapMode::Linear } else { SamplerMipmapMode::Nearest },
            address_mode: [mode; 3],
            lod: 0.0..=if normalized { LOD_CLAMP_NONE } else { 0.0 },
            border_color: match wrap {
                Wrap::Border { has_integers: true } => BorderColor::IntTransparentBlack,
                _ => BorderColor::FloatTransparentBlack,
            },
            unnormalized_coordinates: !normalized,
            ..Default::default()
        };
        Ok(samplers.push_mut((settings, Sampler::new(self.raw.clone(), info)?)).1.handle())
    }
}
