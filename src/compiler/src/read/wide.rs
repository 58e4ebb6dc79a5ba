//! Instructions on integers of widths that the IR lacks: clang's 128-bit `long long`, and the 33 or 65 bits in which it
//! checks arithmetic of mixed signs.
//!
//! Such a value's components are the pieces in which it is stored, so loads, stores, phis and calls need nothing
//! special.

use rspirv::spirv::Op as Spv;

use super::arithmetic::conversion_signs;
use super::decode::{Id, Instruction, Result};
use super::function::{Outcome, Translator};
use super::limbs::Number;
use super::types::{Kind, pieces};
use crate::Problem;
use crate::ir::{Alu, Builder, Op, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn wide(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        use Spv::*;
        if op == Bitcast
            && let Some(components) = self.bitcast_flags(instruction.word(2)?, instruction.word(0)?)?
        {
            return Ok(Outcome::Result(components));
        }
        if !self.module.has_wide_integers {
            return Ok(Outcome::Other);
        }
        let word = |index| instruction.word(index);
        let is_wide = |ty: Option<Id>| ty.is_some_and(|ty| self.module.ty(ty).is_ok_and(|info| info.is_wide()));
        let operand = |index| self.type_of(word(index).ok()?);
        let [result, first, second] = [word(0).ok(), operand(2), operand(3)].map(is_wide);
        if let Some(signs) = conversion_signs(op).filter(|_| result || first) {
            return self.convert_wide(instruction, signs.0).map(Outcome::Result);
        }
        let number = match op {
            _ if !(result || first || second) => return Ok(Outcome::Other),
            Not => self.number(word(2)?)?.not(&mut self.b),
            SNegate => {
                let always = self.b.constant(Type::Bool, 1);
                self.number(word(2)?)?.negate_if(&mut self.b, always)
            }
            ShiftLeftLogical | ShiftRightLogical | ShiftRightArithmetic => {
                let alu = match op {
                    ShiftLeftLogical => Alu::Shl,
                    ShiftRightLogical => Alu::LShr,
                    _ => Alu::AShr,
                };
                let count = self.number(word(3)?)?.limbs[0];
                self.number(word(2)?)?.shift(&mut self.b, alu, count)
            }
            Bitcast => return self.bitcast_wide(word(2)?, word(0)?).map(Outcome::Result),
            IAdd | ISub | IMul | UDiv | SDiv | UMod | SRem | BitwiseAnd | BitwiseOr | BitwiseXor => {
                let ([x, y], b) = (self.pair(instruction)?, &mut self.b);
                match op {
                    IAdd => x.add(b, Alu::IAdd, &y),
                    ISub => x.add(b, Alu::ISub, &y),
                    IMul => x.multiply(self, &y)?,
                    BitwiseAnd => x.bitwise(b, Alu::And, &y),
                    BitwiseOr => x.bitwise(b, Alu::Or, &y),
                    BitwiseXor => x.bitwise(b, Alu::Xor, &y),
                    _ => x.divide(b, &y, matches!(op, SDiv | SRem))[usize::from(matches!(op, UMod | SRem))].clone(),
                }
            }
            _ if (IEqual as u32..=SLessThanEqual as u32).contains(&(op as u32)) => {
                let ([x, y], b) = (self.pair(instruction)?, &mut self.b);
                let signed = matches!(op, SLessThan | SLessThanEqual | SGreaterThan | SGreaterThanEqual);
                let holds = match op {
                    IEqual | INotEqual => x.equals(b, &y),
                    ULessThan | SLessThan | UGreaterThanEqual | SGreaterThanEqual => x.is_less(b, &y, signed),
                    _ => y.is_less(b, &x, signed),
                };
                let is_strict = matches!(op, IEqual | ULessThan | SLessThan | UGreaterThan | SGreaterThan);
                return Ok(if is_strict { holds } else { b.not(holds) }.into());
            }
            _ => return Ok(Outcome::Other),
        };
        Ok(Outcome::Result(into_components(&mut self.b, &number)))
    }

    /// A cast between a vector of booleans and an integer with a bit for each, if it is one. LLVM's `any` and `all`
    /// are.
    fn bitcast_flags(&mut self, from: Id, to: Id) -> Result<Option<Values>> {
        let flags = |ty: Option<Id>| match self.module.shape(ty?) {
            Ok((Type::Bool, count @ 2..=64)) => Some(count as u64),
            _ => None,
        };
        Ok(Some(match (flags(self.type_of(from)), flags(Some(to))) {
            (Some(count), None) if u64::from(self.module.bits(to)?) == count => {
                let components = self.components(from)?;
                let b = &mut self.b;
                let bits = (0..count).zip(components).fold(b.i64(0), |bits, (place, flag)| {
                    let with = b.alu_imm(Alu::Or, bits, 1 << place);
                    b.select(flag, with, bits)
                });
                let number = Number::new(b, &[bits], count as u32);
                into_components(b, &number)
            }
            (None, Some(count)) => {
                let bits = self.number(from)?.limbs[0];
                let b = &mut self.b;
                let flag = |place: u64| {
                    let bit = b.alu_imm(Alu::And, bits, 1 << place);
                    b.alu_imm(Alu::INe, bit, 0)
                };
                (0..count).map(flag).collect()
            }
            _ => return Ok(None),
        }))
    }

    /// A scalar integer of any width.
    pub(super) fn number(&mut self, id: Id) -> Result<Number> {
        if let [number] = &self.numbers(id)?[..] { Ok(number.clone()) } else { Err(Problem::Types) }
    }

    /// An integer of any width, or the components of a vector of integers.
    pub(super) fn numbers(&mut self, id: Id) -> Result<Vec<Number>> {
        let value = self.value(id)?;
        if let Kind::Wide(bits) = self.module.ty(value.ty)?.kind {
            return Ok(vec![from_components(&mut self.b, &value.components, bits)]);
        }
        let (ty, _) = self.module.shape(value.ty)?;
        let component = |&component| Number { limbs: Values::from_slice(&[component]), bits: ty.bits() };
        ty.is_int().then(|| value.components.iter().map(component).collect()).ok_or(Problem::Types)
    }

    fn pair(&mut self, instruction: Instruction) -> Result<[Number; 2]> {
        let [x, y] = [self.number(instruction.word(2)?)?, self.number(instruction.word(3)?)?];
        if x.bits == y.bits { Ok([x, y]) } else { Err(Problem::Types) }
    }

    fn convert_wide(&mut self, instruction: Instruction, signed: bool) -> Result<Values> {
        let op = instruction.op()?;
        let to = instruction.word(0)?;
        let operand = instruction.word(2)?;
        let decorations = self.module.decorations(instruction.word(1)?);
        if decorations.saturated
            || decorations.rounding.is_some()
            || matches!(op, Spv::SatConvertSToU | Spv::SatConvertUToS)
        {
            return Err(Problem::Unsupported("saturating or rounding an integer of this width".into()));
        }
        let bits = self.module.bits(to)?;
        let number = match op {
            Spv::ConvertSToF | Spv::ConvertUToF => {
                let (number, (ty, _)) = (self.number(operand)?, self.module.shape(to)?);
                return Ok(Values::from_slice(&[self.float_of(&number, signed, ty)?]));
            }
            Spv::ConvertFToS | Spv::ConvertFToU => {
                let float = self.scalar(operand)?;
                truncate(&mut self.b, float, bits).ok_or(Problem::Types)?
            }
            _ => self.number(operand)?.resize(&mut self.b, bits, signed),
        };
        Ok(into_components(&mut self.b, &number))
    }

    /// Rounds the top 64 significant bits, of which the last also stands for all below it, and scales the result.
    fn float_of(&mut self, number: &Number, signed: bool, ty: Type) -> Result<Value> {
        let (magnitude, negative) =
            number.resize(&mut self.b, number.bits.max(64), signed).magnitude(&mut self.b, signed);
        let zeros = magnitude.zeros(self, true)?;
        let b = &mut self.b;
        let surplus = b.i64((magnitude.bits - 64).into());
        let zeros = b.alu(Alu::UMin, &[zeros, surplus]);
        let dropped = b.alu(Alu::ISub, &[surplus, zeros]);
        let top = magnitude.shift(b, Alu::LShr, dropped);
        let is_exact = top.shift(b, Alu::Shl, dropped).equals(b, &magnitude);
        let is_inexact = b.not(is_exact);
        let top = top.with_low_bit_if(b, is_inexact).limbs[0];
        let args = [b.push(Op::Alu(Alu::UToF), ty, &[top]), b.unsigned(dropped, Type::I32)];
        let float = self.scalar_builtin(&format!("ldexp_{ty}"), &args)?;
        let opposite = self.b.alu(Alu::FNeg, &[float]);
        Ok(self.b.select(negative, opposite, float))
    }

    fn bitcast_wide(&mut self, operand: Id, to: Id) -> Result<Values> {
        let value = self.value(operand)?;
        let bits = self.module.bits(to)?;
        if bits != self.module.bits(value.ty)? || !bits.is_multiple_of(8) {
            return Err(Problem::Types);
        }
        let bytes: Values = value
            .components
            .iter()
            .flat_map(|&component| self.b.reinterpret([component][..].into(), Type::I8))
            .collect();
        let component = |(ty, at): (Type, u64)| {
            let bytes = bytes.get(at as usize..(at + ty.bytes()) as usize).filter(|_| ty != Type::Bool)?;
            Some(self.b.reinterpret(bytes.into(), ty)[0])
        };
        self.module.components(to)?.into_iter().map(component).collect::<Option<_>>().ok_or(Problem::Types)
    }
}

/// The whole part of a floating-point number, if `float` is one.
fn truncate(b: &mut Builder, float: Value, bits: u32) -> Option<Number> {
    let (fraction_bits, bias) = match b[float].ty {
        Type::F16 => (10, 15),
        Type::F32 => (23, 127),
        Type::F64 => (52, 1023),
        _ => return None,
    };
    let (raw, magnitude) = (b.as_int(float), b.magnitude(float));
    let negative = b.alu_imm(Alu::SLt, raw, 0);
    let magnitude = b.unsigned(magnitude, Type::I64);
    let exponent = b.alu_imm(Alu::LShr, magnitude, fraction_bits);
    let fraction = b.alu_imm(Alu::And, magnitude, (1 << fraction_bits) - 1);
    let significand = b.alu_imm(Alu::Or, fraction, 1 << fraction_bits);
    // In a number with room for the fraction below its units.
    let scaled = Number::new(b, &[significand], bits + 64);
    let up = b.alu_imm(Alu::ISub, exponent, bias);
    let down = b.i64(fraction_bits);
    let whole = scaled.shift(b, Alu::Shl, up).shift(b, Alu::LShr, down).resize(b, bits, false).negate_if(b, negative);
    let is_under_one = b.alu_imm(Alu::ULt, exponent, bias);
    let zero = Number::small(b, 0, bits);
    Some(Number::select(b, is_under_one, &zero, &whole))
}

fn from_components(b: &mut Builder, components: &[Value], bits: u32) -> Number {
    let mut limbs = Number::small(b, 0, bits.next_multiple_of(64)).limbs;
    for (&component, (_, at)) in components.iter().zip(pieces(bits)) {
        let piece = b.unsigned(component, Type::I64);
        let placed = b.alu_imm(Alu::Shl, piece, at % 8 * 8);
        limbs[at as usize / 8] = b.alu(Alu::Or, &[limbs[at as usize / 8], placed]);
    }
    Number::new(b, &limbs, bits)
}

pub(super) fn into_components(b: &mut Builder, number: &Number) -> Values {
    let component = |(ty, at): (Type, u64)| {
        let piece = b.alu_imm(Alu::LShr, number.limbs[at as usize / 8], at % 8 * 8);
        b.unsigned(piece, ty)
    };
    pieces(number.bits).map(component).collect()
}
