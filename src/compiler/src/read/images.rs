//! Images and samplers. Both are plain values, so they pass through calls, choices and variables like any other.

use rspirv::spirv::{Dim, ImageOperands, Op as Spv};

use super::decode::{Id, Instruction, Result, unsupported};
use super::function::{Outcome, Translator};
use super::types::Kind;
use crate::Problem;
use crate::abi::Input;
use crate::abi::image::{Addressing, Dimensions, Field, Sampler};
use crate::ir::{Alu, Builder, Op, Type, Value, Values};

/// The lanes of a sampled image: an address, three sizes, two pitches, a format and a sampler. An image lacks the last.
pub const LANES: [Type; 8] = [Type::I64, Type::I32, Type::I32, Type::I32, Type::I32, Type::I32, Type::I64, Type::I64];
const SIZE: usize = 1;
const FORMAT: usize = 6;
const SAMPLER: usize = 7;

/// What a read without a sampler behaves as.
const NO_SAMPLER: Sampler = Sampler { normalized: false, addressing: Addressing::None, linear: false };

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

/// The lanes of the argument `index`, which is the kernel's image number `position`.
pub fn argument(b: &mut Builder, dimensions: Dimensions, index: u32, position: u16) -> Values {
    let fields =
        [(Field::Width, 1), (Field::Height, 2), (Field::Depth, 3), (Field::RowPitch, 2), (Field::SlicePitch, 3)];
    let mut lanes = Values::from_slice(&[b.input(Input::Argument(index))]);
    lanes.extend(fields.map(|(field, least)| {
        if dimensions.coordinates() >= least { b.input_word(Input::Image(index, field), 0) } else { b.i32(1) }
    }));
    lanes.push(b.leaf(Op::Format(position), Type::I64));
    lanes
}

/// The sampler that an `OpConstantSampler` declares, and what is wrong with it if anything is.
///
/// Other drivers run programs with such literals, so they get the nearest sampler that has a meaning.
pub fn literal(declaration: Instruction) -> Result<(Sampler, Option<&'static str>)> {
    use Addressing::*;
    let (normalized, filter) = (declaration.word(3)? != 0, declaration.word(4)?);
    let sampler = |addressing| Sampler { normalized, addressing, linear: filter == 1 };
    Ok(match [None, ClampToEdge, Clamp, Repeat, MirroredRepeat].get(declaration.word(2)? as usize) {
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
            Spv::SampledImage => self.all_lanes(&[word(2)?, word(3)?])?,
            Spv::Image => self.image_operand(word(2)?)?.1[..SAMPLER].into(),
            Spv::ImageSampleExplicitLod | Spv::ImageRead | Spv::ImageFetch => self.read_image(instruction)?,
            Spv::ImageWrite => return self.write_image(instruction).map(|()| Outcome::Done),
            Spv::ImageQuerySize | Spv::ImageQuerySizeLod => {
                let (dimensions, image) = self.image_operand(word(2)?)?;
                self.sizes_as(word(0)?, &image[SIZE..][..dimensions.coordinates()])?
            }
            Spv::ImageQueryFormat | Spv::ImageQueryOrder => {
                let format = self.image_operand(word(2)?)?.1[FORMAT];
                let name = if op == Spv::ImageQueryOrder { "format_order" } else { "format_channel" };
                let number = self.scalar_builtin(name, &[format])?;
                self.sizes_as(word(0)?, &[number])?
            }
            _ => return Ok(Outcome::Other),
        };
        Ok(Outcome::Result(result))
    }

    fn image_operand(&mut self, id: Id) -> Result<(Dimensions, Values)> {
        let image = self.value(id)?;
        match self.module.ty(image.ty)?.kind {
            Kind::Image(dimensions, _) | Kind::SampledImage(dimensions) => Ok((dimensions, image.lanes)),
            _ => Err(Problem::Expected { id, expected: "an image" }),
        }
    }

    fn sizes_as(&mut self, ty: Id, sizes: &[Value]) -> Result<Values> {
        let (ty, _) = self.module.shape(ty)?;
        Ok(sizes.iter().map(|&size| self.b.unsigned(size, ty)).collect())
    }

    /// Three coordinates of one 32-bit type. Those that the image lacks are zero.
    fn coordinates(&mut self, id: Id, dimensions: Dimensions) -> Result<Values> {
        let given = self.lanes(id)?;
        let given = given.get(..dimensions.coordinates()).ok_or(Problem::Types)?;
        let mut lanes: Values = given.iter().map(|&lane| self.in_32_bits(lane)).collect();
        let ty = self.b[lanes[0]].ty;
        lanes.resize(3, self.b.constant(ty, 0));
        Ok(lanes)
    }

    fn in_32_bits(&mut self, value: Value) -> Value {
        match self.b[value].ty {
            Type::F32 => value,
            Type::F16 | Type::F64 => self.b.push(Op::Alu(Alu::FResize), Type::F32, &[value]),
            _ => self.b.resize(Alu::SExt, value, Type::I32),
        }
    }

    fn read_image(&mut self, instruction: Instruction) -> Result<Values> {
        check_operands(instruction.rest(4))?;
        let (dimensions, mut args) = self.image_operand(instruction.word(2)?)?;
        let at = self.coordinates(instruction.word(3)?, dimensions)?;
        let sampler = args.drain(SAMPLER..).next().unwrap_or_else(|| self.b.i64(NO_SAMPLER.code()));
        let rank = dimensions.coordinates() - usize::from(dimensions.is_array());
        args.extend([self.b.unsigned(sampler, Type::I32), self.b.i32(rank as u32)]);
        args.extend_from_slice(&at);
        let colour = self.builtin(if self.b[at[0]].ty.is_float() { "image_sample" } else { "image_read" }, &args)?;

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
        check_operands(instruction.rest(3))?;
        let (dimensions, mut args) = self.image_operand(instruction.word(0)?)?;
        args.extend(self.coordinates(instruction.word(1)?, dimensions)?);
        let mut colour = self.lanes(instruction.word(2)?)?;
        colour.resize(4, self.b.i32(0));
        for component in colour {
            let component = self.in_32_bits(component);
            args.push(self.b.as_int(component));
        }
        self.builtin("image_write", &args).map(drop)
    }
}

/// Images have one level of detail, and their format says whether their integers are signed.
fn check_operands(words: &[u32]) -> Result<()> {
    use ImageOperands as I;
    let harmless = I::LOD | I::SIGN_EXTEND | I::ZERO_EXTEND | I::NONTEMPORAL;
    match words.first().map_or(I::empty(), |&mask| I::from_bits_retain(mask) - harmless) {
        others if others.is_empty() => Ok(()),
        others => Err(Problem::Unsupported(format!("the image operand {others:?}"))),
    }
}
