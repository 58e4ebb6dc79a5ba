//! Images and samplers. Both are plain values, so they pass through calls, choices and variables like any other.

use rspirv::spirv::{Dim, ImageOperands, Op as Spv};

use super::decode::{Id, Instruction, Result, unsupported};
use super::function::{Outcome, Translator};
use super::types::Kind;
use crate::Problem;
use crate::abi::image::{Addressing, Dimensions, Field, Sampler};
use crate::ir::{Alu, ImageOp, Op, Type, Value, Values};

/// What the image operands of an instruction say of the level of detail.
enum Detail {
    Finest,
    Level(Id),
    /// How the coordinates change from one pixel of the result to the next, across and down.
    Gradients(Id, Id),
}

/// The shape that an `OpTypeImage` declares.
pub fn dimensions(declaration: Instruction) -> Result<Dimensions> {
    let word = |index| declaration.word(index);
    Ok(match (Dim::from_u32(word(2)?), word(4)? != 0) {
        _ if word(5)? != 0 => return Err(Problem::Unsupported("a multisampled image".into())),
        (Some(Dim::Dim1D), false) => Dimensions::One,
        (Some(Dim::Dim1D), true) => Dimensions::OneArray,
        (Some(Dim::DimBuffer), false) => Dimensions::Buffer,
        (Some(Dim::Dim2D), false) => Dimensions::Two,
        (Some(Dim::Dim2D), true) => Dimensions::TwoArray,
        (Some(Dim::Dim3D), false) => Dimensions::Three,
        (other, _) => return Err(unsupported("an image or array of dimensionality", other, word(2)?)),
    })
}

/// The sampler that an `OpConstantSampler` declares, and what is wrong with it if anything is.
///
/// Other drivers run programs with such literals, so they get the nearest sampler that has a meaning.
pub fn literal(declaration: Instruction) -> Result<(Sampler, Option<&'static str>)> {
    use Addressing::*;
    let normalized = declaration.word(3)? != 0;
    let filter = declaration.word(4)?;
    let sampler = |addressing| Sampler { normalized, addressing, linear: filter == 1, blends_levels: false };
    Ok(match Addressing::ALL.get(declaration.word(2)? as usize) {
        Option::None => (sampler(ClampToEdge), Some("has no valid addressing mode; it will clamp to the edge")),
        Some(Repeat | MirroredRepeat) if !normalized => {
            (sampler(ClampToEdge), Some("repeats, which needs normalized coordinates; it will clamp to the edge"))
        }
        Some(&addressing) => {
            (sampler(addressing), (filter > 1).then_some("has no valid filter mode; it will take the nearest pixel"))
        }
    })
}

impl Translator<'_> {
    pub(super) fn image(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        let result = match op {
            Spv::SampledImage => self.all_components(&[word(2)?, word(3)?])?,
            Spv::Image => self.image_operand(word(2)?)?.1[..1].into(),
            Spv::ImageSampleExplicitLod | Spv::ImageRead | Spv::ImageFetch => self.read_image(instruction)?,
            Spv::ImageWrite => return self.write_image(instruction).map(|()| Outcome::Done),
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
                let (dimensions, image) = self.image_operand(word(2)?)?;
                let mut sizes = self.fields(dimensions, image[0], &Field::SIZES[..dimensions.coordinates()]);
                if op == Spv::ImageQuerySizeLod {
                    let level = self.level(word(3)?, Type::I32)?;
                    for size in sizes.iter_mut().take(if self.b.bits(level) == Some(0) { 0 } else { dimensions.rank() })
                    {
                        *size = self.scalar_builtin("size_at_level", &[*size, level])?;
                    }
                }
                self.sizes_as(word(0)?, &sizes)?
            }
            Spv::ImageQueryFormat | Spv::ImageQueryOrder | Spv::ImageQueryLevels => {
                let field = match op {
                    Spv::ImageQueryFormat => Field::Channel,
                    Spv::ImageQueryOrder => Field::Order,
                    _ => Field::Levels,
                };
                let (dimensions, image) = self.image_operand(word(2)?)?;
                let number = self.fields(dimensions, image[0], &[field]);
                self.sizes_as(word(0)?, &number)?
            }
            _ => return Ok(Outcome::Other),
        };
        Ok(Outcome::Result(result))
    }

    /// An image, which a sampler follows if it is a sampled one.
    pub(super) fn image_operand(&mut self, id: Id) -> Result<(Dimensions, Values)> {
        let image = self.value(id)?;
        match self.module.ty(image.ty)?.kind {
            Kind::Image(dimensions, _) | Kind::SampledImage(dimensions) => Ok((dimensions, image.components)),
            _ => Err(Problem::Expected { id, expected: "an image" }),
        }
    }

    pub(super) fn fields(&mut self, dimensions: Dimensions, image: Value, fields: &[Field]) -> Values {
        let ask = |&field: &Field| self.b.push(Op::Image(ImageOp::Field(field), dimensions), Type::I32, &[image]);
        fields.iter().map(ask).collect()
    }

    fn sizes_as(&mut self, ty: Id, sizes: &[Value]) -> Result<Values> {
        let (ty, _) = self.module.shape(ty)?;
        Ok(sizes.iter().map(|&size| self.b.unsigned(size, ty)).collect())
    }

    /// The first `count` coordinates in one 32-bit type, and then zeros up to three.
    fn coordinates(&mut self, id: Id, count: usize) -> Result<Values> {
        let given = self.components(id)?;
        let mut components: Values =
            given.get(..count).ok_or(Problem::Types)?.iter().map(|&component| self.in_32_bits(component)).collect();
        let ty = self.b[components[0]].ty;
        components.resize(3, self.b.constant(ty, 0));
        Ok(components)
    }

    /// A level of detail as a 32-bit integer or float. Producers give whichever they like, whatever the coordinates
    /// are.
    fn level(&mut self, id: Id, ty: Type) -> Result<Value> {
        let level = self.coordinates(id, 1)?[0];
        Ok(match (self.b[level].ty, ty) {
            (own, _) if own == ty => level,
            _ if self.b.bits(level) == Some(0) => self.b.constant(ty, 0),
            (_, Type::F32) => self.b.push(Op::Alu(Alu::SToF), ty, &[level]),
            _ => self.b.push(Op::Alu(Alu::FToS), ty, &[level]),
        })
    }

    /// A position and its level of detail, in one type.
    fn place(&mut self, dimensions: Dimensions, image: Value, at: Id, operands: &[u32]) -> Result<Values> {
        let mut place = self.coordinates(at, dimensions.coordinates())?;
        let ty = self.b[place[0]].ty;
        place.push(match detail(operands)? {
            Detail::Finest => self.b.constant(ty, 0),
            Detail::Level(level) => self.level(level, ty)?,
            Detail::Gradients(across, down) => {
                let mut args = self.fields(dimensions, image, &Field::SIZES);
                for gradient in [across, down] {
                    args.extend(self.coordinates(gradient, dimensions.rank())?);
                }
                self.scalar_builtin("level_of_gradients", &args)?
            }
        });
        Ok(place)
    }

    fn in_32_bits(&mut self, value: Value) -> Value {
        match self.b[value].ty {
            Type::F32 => value,
            Type::F16 | Type::F64 => self.b.push(Op::Alu(Alu::FResize), Type::F32, &[value]),
            _ => self.b.resize(Alu::SExt, value, Type::I32),
        }
    }

    fn read_image(&mut self, instruction: Instruction) -> Result<Values> {
        let (dimensions, mut args) = self.image_operand(instruction.word(2)?)?;
        let place = self.place(dimensions, args[0], instruction.word(3)?, instruction.rest(4))?;
        args.resize(2, self.b.i64(Sampler::NONE.code().into()));
        args.extend_from_slice(&place);
        let op = if self.b[place[0]].ty.is_float() { ImageOp::Sample } else { ImageOp::Read };
        let colour = self.b.push(Op::Image(op, dimensions), Type::Tuple, &args);
        let colour = [0, 1, 2, 3].map(|component| self.b.push(Op::Extract(component), Type::I32, &[colour]));

        let (ty, count) = self.module.shape(instruction.word(0)?)?;
        let component = |bits: Value| match ty {
            Type::F16 => {
                let single = self.b.bitcast(bits, Type::F32);
                self.b.push(Op::Alu(Alu::FResize), ty, &[single])
            }
            _ => self.b.bitcast(bits, ty),
        };
        Ok(colour.into_iter().take(count).map(component).collect())
    }

    fn write_image(&mut self, instruction: Instruction) -> Result<()> {
        let (dimensions, mut args) = self.image_operand(instruction.word(0)?)?;
        args.extend(self.place(dimensions, args[0], instruction.word(1)?, instruction.rest(3))?);
        let mut colour = self.components(instruction.word(2)?)?;
        colour.resize(4, self.b.i32(0));
        for component in colour {
            let component = self.in_32_bits(component);
            args.push(self.b.as_int(component));
        }
        self.b.push(Op::Image(ImageOp::Write, dimensions), Type::Tuple, &args);
        Ok(())
    }
}

/// An image's format says whether its integers are signed, so those operands mean nothing here.
fn detail(words: &[u32]) -> Result<Detail> {
    use ImageOperands as I;
    let harmless = I::SIGN_EXTEND | I::ZERO_EXTEND | I::NONTEMPORAL;
    let Some((&mask, operands)) = words.split_first() else { return Ok(Detail::Finest) };
    match (I::from_bits_retain(mask) - harmless, operands) {
        (rest, _) if rest.is_empty() => Ok(Detail::Finest),
        (I::LOD, &[level]) => Ok(Detail::Level(level)),
        (I::GRAD, &[across, down]) => Ok(Detail::Gradients(across, down)),
        (others, _) => Err(Problem::Unsupported(format!("the image operand {others:?}"))),
    }
}
