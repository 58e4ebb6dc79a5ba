//! Samplers. One is only a value, which a launch compiles in or finds a Vulkan sampler for.

use std::sync::Arc;

use scoria_compiler::abi::image;

use crate::context::{Context, context_object};
use crate::lifetime::Lifetime;

/// A `cl_sampler`.
pub struct Sampler {
    lifetime: Lifetime,
    context: Arc<Context>,
    settings: image::Sampler,
    level_range: [f32; 2],
    property_list: Vec<u64>,
}

context_object!(Sampler);

impl Sampler {
    /// A sampler. `property_list` is kept only to be given back.
    pub fn new(
        context: &Arc<Context>,
        settings: image::Sampler,
        level_range: [f32; 2],
        property_list: Vec<u64>,
    ) -> Arc<Self> {
        Arc::new(Self { lifetime: Lifetime::default(), context: context.clone(), settings, level_range, property_list })
    }

    /// How it samples.
    pub fn settings(&self) -> image::Sampler {
        self.settings
    }

    /// The least and the greatest level of detail that it reads.
    pub fn level_range(&self) -> [f32; 2] {
        self.level_range
    }

    /// `CL_SAMPLER_PROPERTIES`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }
}
