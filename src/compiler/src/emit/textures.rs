//! Descriptors, and the instructions on textures.

use rspirv::spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, StorageClass, Word};

use super::Emitter;
use super::memory::NO_RESULT;
use crate::abi::image::{Descriptor, Encoding, Path, TextureUse};
use crate::ir::{TextureOp, Type, Value};
use crate::signature::AccessMode;

impl Emitter<'_> {
    /// Loads what is at a binding of set 0, which has the type `ty`.
    pub(super) fn load_binding(&mut self, binding: u32, ty: Word, decorations: &[Decoration]) -> Word {
        let variable = *self.bindings.entry(binding).or_insert_with(|| {
            let variable = self.w.variable(StorageClass::UniformConstant, ty);
            self.w.decorate(variable, Decoration::DescriptorSet, &[0]);
            self.w.decorate(variable, Decoration::Binding, &[binding]);
            decorations.iter().for_each(|&decoration| self.w.decorate(variable, decoration, &[]));
            variable
        });
        self.w.typed(Spv::Load, ty, &[variable])
    }

    pub(super) fn reads_storage_images(&self) -> bool {
        self.abi
            .descriptors
            .iter()
            .any(|own| matches!(own, Descriptor::Texture(own) if own.access == AccessMode::ReadWrite))
    }

    /// Emits an instruction, or gives nothing unless its descriptors have been placed.
    pub(super) fn texture(&mut self, op: TextureOp, value: Value, args: &[Word]) -> Option<Word> {
        let binding = |operand: usize| self.f.bits(self.f[value].args[operand]).map(|bits| bits as u32);
        let own = binding(0)?;
        let sampler = binding(1);
        let &Descriptor::Texture(texture) = self.abi.descriptors.get(own as usize)? else { return None };
        let component = self.component_type(texture);
        let count = texture.dimensions.coordinates();
        let ty = self.image_type(texture, component);
        let texel = self.w.intern(Spv::TypeVector, None, &[component, 4]);
        let decorations: &[_] = match texture.access {
            AccessMode::Read => &[],
            AccessMode::Write => &[Decoration::NonReadable],
            // One image may be several arguments.
            AccessMode::ReadWrite if self.target.has.memory_model => &[Decoration::Aliased],
            AccessMode::ReadWrite => &[Decoration::Aliased, Decoration::Coherent],
        };
        let image = self.load_binding(own, ty, decorations);
        let words = self.w.vector(Type::I32, 4);
        let is_shared = self.synchronizes && self.reads_storage_images() && self.target.has.memory_model;
        let manner = if is_shared { ImageOperands::NON_PRIVATE_TEXEL } else { ImageOperands::empty() }.bits();
        let found = match op {
            TextureOp::Sample => {
                let sampler_type = self.w.intern(Spv::TypeSampler, None, &[]);
                let sampler = self.load_binding(sampler?, sampler_type, &[]);
                let pair = self.w.intern(Spv::TypeSampledImage, None, &[ty]);
                let pair = self.w.typed(Spv::SampledImage, pair, &[image, sampler]);
                let at = self.gather(Type::F32, &args[2..][..count]);
                self.w.typed(Spv::ImageSampleExplicitLod, texel, &[pair, at, ImageOperands::LOD.bits(), args[5]])
            }
            TextureOp::Read => {
                let at = self.gather(Type::I32, &args[1..][..count]);
                self.w.typed(Spv::ImageRead, texel, &[image, at, manner])
            }
            TextureOp::Write => {
                let at = self.gather(Type::I32, &args[1..][..count]);
                let bits = self.gather(Type::I32, &args[4..]);
                let stored = if texel == words { bits } else { self.w.typed(Spv::Bitcast, texel, &[bits]) };
                self.w.effect(Spv::ImageWrite, &[image, at, stored, manner]);
                return Some(NO_RESULT);
            }
        };
        Some(if texel == words { found } else { self.w.typed(Spv::Bitcast, words, &[found]) })
    }

    fn gather(&mut self, ty: Type, components: &[Word]) -> Word {
        let whole = self.w.vector(ty, components.len() as u32);
        if let &[only] = components { only } else { self.w.typed(Spv::CompositeConstruct, whole, components) }
    }

    fn component_type(&mut self, TextureUse { key, .. }: TextureUse) -> Word {
        match (key.path, key.format.channel.encoding()) {
            (Path::Raw, _) | (_, Encoding::Unsigned) => self.w.scalar(Type::I32),
            (_, Encoding::Signed) => self.w.intern(Spv::TypeInt, None, &[32, 1]),
            _ => self.w.scalar(Type::F32),
        }
    }

    fn image_type(&mut self, TextureUse { dimensions, access, key, .. }: TextureUse, component: Word) -> Word {
        use Capability::*;
        let (format, needs): (_, &[_]) = match (access, key.path, key.format.pixel_bytes()) {
            (AccessMode::Read, ..) => (ImageFormat::Unknown, &[]),
            (_, Path::Raw, 1) => (ImageFormat::R8ui, &[StorageImageExtendedFormats]),
            (_, Path::Raw, 2) => (ImageFormat::R16ui, &[StorageImageExtendedFormats]),
            (_, Path::Raw, 4) => (ImageFormat::R32ui, &[]),
            (_, Path::Raw, 8) => (ImageFormat::Rg32ui, &[StorageImageExtendedFormats]),
            (_, Path::Raw, _) => (ImageFormat::Rgba32ui, &[]),
            (AccessMode::Write, ..) => (ImageFormat::Unknown, &[StorageImageWriteWithoutFormat]),
            _ => (ImageFormat::Unknown, &[StorageImageWriteWithoutFormat, StorageImageReadWithoutFormat]),
        };
        needs.iter().for_each(|&capability| self.w.require(capability));
        let dim = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D][dimensions.rank() - 1];
        let is_stored = access != AccessMode::Read;
        if dim == Dim::Dim1D {
            self.w.require(if is_stored { Image1D } else { Sampled1D });
        }
        let [is_array, usage] = [dimensions.is_array().into(), 1 + Word::from(is_stored)];
        self.w.intern(Spv::TypeImage, None, &[component, dim as Word, 0, is_array, 0, usage, format as Word])
    }
}
