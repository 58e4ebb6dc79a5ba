//! The texture or the sampler that a launch's arguments give each of a shader's descriptors.

use scoria_compiler::abi::image::{Addressing, Descriptor, Format, Sampler, SamplerSource, TextureUse};
use scoria_platform::{Allocation, Binding, SamplerSettings, Wrap};

use super::texture;

/// `image` and `sampler` give the argument with an index.
pub(crate) fn binding<'a>(
    descriptor: Descriptor,
    image: impl FnOnce(u32) -> (&'a Allocation, Format),
    sampler: impl FnOnce(u32) -> Sampler,
) -> Binding<'a> {
    match descriptor {
        Descriptor::Texture(TextureUse { argument, access, level, key, .. }) => {
            let (allocation, format) = image(argument);
            Binding::Texture(allocation, texture::aspect(format, key.path, access, level.into()))
        }
        Descriptor::Sampler(used) => {
            let Sampler { normalized, addressing, linear, blends_levels } = used.adapt(match used.source {
                SamplerSource::Literal(literal) => literal,
                SamplerSource::Argument(index) => sampler(index),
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
