//! Samplers. One is only a value, which is compiled into the kernels that are launched with it.

use std::sync::Arc;

use scoria_compiler::abi::image;

use crate::lifetime::context_object;
use crate::{Context, Lifetime};

/// A `cl_sampler`.
pub struct Sampler {
    lifetime: Lifetime,
    context: Arc<Context>,
    settings: image::Sampler,
    property_list: Vec<u64>,
}

context_object!(Sampler);

impl Sampler {
    /// A sampler. `property_list` is kept only to be given back.
    pub fn new(context: &Arc<Context>, settings: image::Sampler, property_list: Vec<u64>) -> Arc<Self> {
        Arc::new(Self { lifetime: Lifetime::default(), context: context.clone(), settings, property_list })
    }

    /// How it samples.
    pub fn settings(&self) -> image::Sampler {
        self.settings
    }

    /// `CL_SAMPLER_PROPERTIES`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }
}
