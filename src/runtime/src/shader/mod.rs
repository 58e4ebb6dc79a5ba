//! A compiled shader on a device: its pipeline, and how it takes its inputs.

pub(crate) mod bindings;
mod compilation;
pub(crate) mod inputs;
pub(crate) mod texture;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use scoria_compiler::abi::image::Descriptor;
use scoria_compiler::abi::{Input, KernelAbi, Shader};
use scoria_compiler::signature::AccessMode;
use scoria_platform::{BindingKind, Pipeline, PipelineSource};
use scoria_scheduler::CostModel;

pub(crate) use compilation::Compilation;

use crate::{dump, trace};

/// A kernel compiled for one [`LaunchKey`](scoria_compiler::abi::LaunchKey).
pub(crate) struct Variant {
    pub pipeline: Pipeline,
    pub abi: KernelAbi,
    pub cost: Arc<CostModel>,
    /// Whether the Vulkan driver has been given a dispatch of no groups, to make it compile the pipeline.
    pub is_warm: AtomicBool,
}

impl Variant {
    /// Makes the pipeline of a shader for groups of so many `items`. Also returns the `data` to give next time.
    pub fn new(
        vulkan: &Arc<scoria_platform::Device>,
        name: &str,
        shader: &Shader,
        items: u32,
        data: &[u8],
    ) -> scoria_platform::Result<(Self, Vec<u8>)> {
        dump::shader(name, &shader.spirv);
        let source = PipelineSource { cache_data: data, ..pipeline_source(shader) };
        let (pipeline, data) = trace::build_stage("pipeline", Some(name), || Pipeline::new(vulkan, source))?;
        let cost = CostModel::new(shader.has_loops(), shader.spirv.len(), items);
        Ok((Self { pipeline, abi: shader.abi.clone(), cost, is_warm: AtomicBool::new(false) }, data))
    }

    /// Whether the shader reads an input.
    pub fn takes(&self, input: Input) -> bool {
        self.abi.push.fields.iter().chain(&self.abi.spill.fields).any(|&(field, _)| field == input)
    }
}

/// What the pipeline of a shader is made from.
pub(crate) fn pipeline_source(shader: &Shader) -> PipelineSource<'_> {
    let subgroup_and_group_size = shader.abi.subgroup_size.map(|size| (size, shader.abi.invocations));
    let kind = |descriptor: &Descriptor| match descriptor {
        Descriptor::Texture(texture) if texture.access == AccessMode::Read => BindingKind::SampledImage,
        Descriptor::Texture(_) => BindingKind::StorageImage,
        Descriptor::Sampler(_) => BindingKind::Sampler,
    };
    let bindings = shader.abi.descriptors.iter().map(kind).collect();
    PipelineSource { spirv: &shader.spirv, bindings, subgroup_and_group_size, cache_data: &[] }
}
