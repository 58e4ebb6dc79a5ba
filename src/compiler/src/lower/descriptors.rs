//! Gives each texture and sampler that is left a binding.
//!
//! Leaves: that number in place of each name that [`lower_images`](super::lower_images) gave.

use super::images::{FIRST_SAMPLER_ARGUMENT, Image, LEVEL_SHIFT, images, sampler_arguments};
use crate::Error;
use crate::abi::image::{Descriptor, Path, Sampler, SamplerSource, SamplerUse, TextureUse};
use crate::abi::{KernelAbi, LaunchKey};
use crate::ir::{Function, Op, TextureOp, Type};
use crate::signature::Signature;

/// What the library adds to a sampler's name for [`SamplerUse::at_pixels`].
const AT_PIXELS: u32 = 1 << 31;

pub fn place_descriptors(
    f: &mut Function,
    key: &LaunchKey,
    signature: &Signature,
    abi: &mut KernelAbi,
) -> Result<(), Error> {
    let images = images(key, signature);
    for value in Vec::from_iter(f.instructions()) {
        let Op::Texture(op) = f[value].op else { continue };
        let name = |operand: usize| f.bits(f[value].args[operand]).map(|bits| bits as u32);
        let describe = || {
            let position = name(0)? as u16;
            let level = (name(0)? >> LEVEL_SHIFT) as u8;
            let image @ Image { argument, dimensions, access, key, .. } = *images.get(usize::from(position))?;
            let sampler = if op == TextureOp::Sample { Some(sampler_use(name(1)?, image, signature)?) } else { None };
            Some((TextureUse { argument, dimensions, access, level, key }, sampler))
        };
        let unnamed = || Error::internal("place_descriptors", format_args!("{value} names no binding"), &*f);
        let (texture, sampler) = describe().ok_or_else(unnamed)?;
        let descriptors = [Descriptor::Texture(texture)].into_iter().chain(sampler.map(Descriptor::Sampler));
        for (operand, descriptor) in descriptors.enumerate() {
            let binding = abi.descriptors.iter().position(|known| *known == descriptor).unwrap_or_else(|| {
                abi.descriptors.push(descriptor);
                abi.descriptors.len() - 1
            });
            f[value].args[operand] = f.constant(Type::I32, binding as u64);
        }
    }
    Ok(())
}

fn sampler_use(name: u32, Image { dimensions, key, .. }: Image, signature: &Signature) -> Option<SamplerUse> {
    let source = match (name & !AT_PIXELS).checked_sub(FIRST_SAMPLER_ARGUMENT) {
        Some(position) => SamplerSource::Argument(sampler_arguments(signature).nth(position as usize)?),
        None => SamplerSource::Literal(Sampler::from_code(name & !AT_PIXELS)?),
    };
    let has_integers = key.path == Path::Raw || key.format.channel.is_integer();
    Some(SamplerUse {
        source,
        at_pixels: name & AT_PIXELS != 0,
        normalizes: !key.is_flat(dimensions),
        may_blend: key.path == Path::Filtered && !has_integers,
        has_integers,
    })
}
