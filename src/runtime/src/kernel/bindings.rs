//! The texture or the sampler that a launch's arguments give each of a shader's descriptors.

use scoria_compiler::abi::image::{Addressing, Descriptor, Sampler, SamplerSource, TextureUse};
use scoria_platform::{Binding, SamplerSettings, Wrap};

use super::arguments::Bound;
use crate::memory::texture;

pub(super) fn binding(arguments: &Bound, descriptor: Descriptor) -> Binding<'_> {
    match descriptor {
        Descriptor::Texture(TextureUse { argument, access, level, key, .. }) => {
            let image = arguments.span(argument).and_then(|span| Some((span.allocation(), span.format()?)));
            let (allocation, format) = image.expect("the argument is an image");
            Binding::Texture(allocation, texture::aspect(format, key.path, access, level.into()))
        }
        Descriptor::Sampler(used) => {
            let Sampler { normalized, addressing, linear, blends_levels } = used.adapt(match used.source {
                SamplerSource::Literal(sampler) => sampler,
                SamplerSource::Argument(index) => arguments.sampler(index),
            });
            let wrap = match addressing {
                Addressing::None | Addressing::ClampToEdge => Wrap::Edge,
                Addressing::Clamp => Wrap::Border { has_integers: used.has_integers },
                Addressing::Repeat => Wrap::Repeat,
                Addressing::MirroredRepeat => Wrap::Mirror,
            };
            Binding::Sampler(SamplerSettings { normalized, wrap, linear, blends_levels })
        }
    }
}
