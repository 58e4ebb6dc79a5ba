//! Instructions that work component by component: arithmetic, comparisons and conversions.

use rspirv::spirv::Op as Spv;

use super::decode::{Instruction, Result};
use super::function::{Outcome, Translator};
use super::{Rounding, conversion};
use crate::ir::{Alu, Builder, Op, Type, Value, Values};
use crate::{Problem, ir};

impl Translator<'_> {
    pub(super) fn arithmetic(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let ids = instruction.rest(2);
        let shape = || self.module.shape(instruction.word(0)?);
        let components = if let Some(binary) = binary(op) {
            let components = self.map(ids, shape()?.1, |t, [a, b]| Ok(binary(&mut t.b, a, b)))?;
            if matches!(op, Spv::IAdd | Spv::ISub) && self.module.decorations(instruction.word(1)?).no_signed_wrap {
                self.exact_sums.extend(&components);
            }
            components
        } else if let Some(unary) = unary(op) {
            self.map(ids, shape()?.1, |t, [a]| Ok(unary(&mut t.b, a)))?
        } else if let Some(signs) = conversion_signs(op) {
            let (ty, count) = shape()?;
            let decorations = self.module.decorations(instruction.word(1)?);
            let saturate = decorations.saturated || matches!(op, Spv::SatConvertSToU | Spv::SatConvertUToS);
            self.map(ids, count, |t, [a]| t.convert(a, ty, signs, decorations.rounding, saturate))?
        } else {
            match op {
                Spv::FRem | Spv::FMod => self.map(ids, shape()?.1, |t, [a, b]| t.remainder(a, b, op == Spv::FMod))?,
                Spv::Select => {
                    let count = self.module.components(instruction.word(0)?)?.len();
                    self.map(ids, count, |t, [condition, a, b]| Ok(t.b.select(condition, a, b)))?
                }
                Spv::Any | Spv::All => {
                    let alu = if op == Spv::Any { Alu::Or } else { Alu::And };
                    let components = self.components(instruction.word(2)?)?;
                    components.into_iter().reduce(|a, b| self.b.alu(alu, &[a, b])).into_iter().collect()
                }
                Spv::FmaKHR => {
                    let (ty, count) = shape()?;
                    self.map(ids, count, |t, args: [Value; 3]| t.scalar_builtin(&format!("fma_{ty}"), &args))?
                }
                Spv::Dot => self.geometric("dot", ids)?,
                Spv::BitCount => {
                    let (ty, count) = shape()?;
                    self.map(ids, count, |t, [a]| {
                        let ones = t.scalar_builtin(&format!("popcount_{}", t.b[a].ty), &[a])?;
                        Ok(t.b.unsigned(ones, ty))
                    })?
                }
                Spv::IAddCarry | Spv::ISubBorrow | Spv::UMulExtended | Spv::SMulExtended => {
                    let count = self.components(instruction.word(2)?)?.len();
                    self.with_overflow(op, ids, count)?
                }
                Spv::Bitcast => {
                    let (ty, _) = shape()?;
                    let components = self.components(instruction.word(2)?)?;
                    self.bitcast(components, ty)?
                }
                _ => return Ok(Outcome::Other),
            }
        };
        Ok(Outcome::Result(components))
    }

    pub(super) fn convert(
        &mut self,
        value: Value,
        to: Type,
        signs: (bool, bool),
        rounding: Option<u32>,
        saturate: bool,
    ) -> Result<Value> {
        let from = self.b[value].ty;
        if saturate || (rounding.is_some() && (from.is_float() || to.is_float())) {
            let default = if to.is_float() { Rounding::NearestEven } else { Rounding::TowardZero };
            let modes = [rounding.unwrap_or(default as u32), saturate.into()].map(|mode| self.b.i32(mode));
            return self.scalar_builtin(&conversion((from, signs.0), (to, signs.1)), &[value, modes[0], modes[1]]);
        }
        let alu = match (from.is_float(), to.is_float()) {
            _ if from == to => return Ok(value),
            (false, false) => return Ok(self.b.resize(if signs.0 { Alu::SExt } else { Alu::ZExt }, value, to)),
            (false, true) if signs.0 => Alu::SToF,
            (false, true) => Alu::UToF,
            (true, false) if signs.1 => Alu::FToS,
            (true, false) => Alu::FToU,
            (true, true) => Alu::FResize,
        };
        Ok(self.b.push(Op::Alu(alu), to, &[value]))
    }

    /// An index, as a sum in 64 bits if it is one that cannot have overflowed before it was extended.
    pub(super) fn without_wrapping(&mut self, index: Value) -> Value {
        let sum = self.b.operands_of(Alu::SExt, index).map_or(index, |[narrow]| narrow);
        if self.b[sum].ty != Type::I32 || !self.exact_sums.contains(&sum) {
            return index;
        }
        let terms = match self.b.with_constant(Alu::ISub, sum) {
            Some((x, c)) if c != Type::I32.sign_bit() => Some([x, self.b.constant(Type::I32, c.wrapping_neg())]),
            _ => self.b.operands_of(Alu::IAdd, sum),
        };
        terms.map_or(index, |terms| self.b.push(Op::Alu(Alu::WideSum), Type::I64, &terms))
    }

    /// A remainder with the sign of `a`, or with that of `b`.
    fn remainder(&mut self, a: Value, b: Value, sign_of_divisor: bool) -> Result<Value> {
        let ty = self.b[a].ty;
        let remainder = self.scalar_builtin(&format!("fmod_{ty}"), &[a, b])?;
        if !sign_of_divisor {
            return Ok(remainder);
        }
        let (remainder_bits, divisor_bits) = (self.b.as_int(remainder), self.b.as_int(b));
        let signs = self.b.alu(Alu::Xor, &[remainder_bits, divisor_bits]);
        let differ = self.b.alu_imm(Alu::SLt, signs, 0);
        let nonzero = self.b.alu_imm(Alu::FNe, remainder, 0);
        let adjust = self.b.alu(Alu::And, &[differ, nonzero]);
        let adjusted = self.b.alu(Alu::FAdd, &[remainder, b]);
        Ok(self.b.select(adjust, adjusted, remainder))
    }

    /// The components of a struct of a result and what did not fit in it.
    fn with_overflow(&mut self, op: Spv, ids: &[u32], count: usize) -> Result<Values> {
        let low = match op {
            Spv::IAddCarry => Alu::IAdd,
            Spv::ISubBorrow => Alu::ISub,
            _ => Alu::IMul,
        };
        let mut components = self.map(ids, count, |t, args: [Value; 2]| Ok(t.b.alu(low, &args)))?;
        components.extend(self.map(ids, count, |t, [a, b]| {
            let ty = t.b[a].ty;
            let wrapped = match op {
                Spv::IAddCarry => [t.b.alu(Alu::IAdd, &[a, b]), a],
                Spv::ISubBorrow => [a, b],
                Spv::UMulExtended => return t.scalar_builtin(&format!("u_mul_hi_{ty}"), &[a, b]),
                _ => return t.scalar_builtin(&format!("s_mul_hi_{ty}"), &[a, b]),
            };
            let wrapped = t.b.alu(Alu::ULt, &wrapped);
            let [one, zero] = [1, 0].map(|bits| t.b.constant(ty, bits));
            Ok(t.b.select(wrapped, one, zero))
        })?);
        Ok(components)
    }

    fn bitcast(&mut self, components: Values, to: Type) -> Result<Values> {
        let from = components.first().map_or(to, |&component| self.b[component].ty);
        let is_whole = (components.len() as u32 * from.bits()).is_multiple_of(to.bits());
        let is_uniform = components.iter().all(|&component| self.b[component].ty == from);
        if is_whole && is_uniform && (from == Type::Bool) == (to == Type::Bool) {
            Ok(self.b.reinterpret(components, to))
        } else {
            Err(Problem::Types)
        }
    }
}

/// Whether a conversion reads its operand, and writes its result, as signed.
pub(super) fn conversion_signs(op: Spv) -> Option<(bool, bool)> {
    Some(match op {
        Spv::UConvert | Spv::ConvertUToF | Spv::ConvertFToU | Spv::FConvert => (false, false),
        Spv::ConvertPtrToU | Spv::ConvertUToPtr => (false, false),
        Spv::SConvert | Spv::ConvertSToF | Spv::ConvertFToS => (true, true),
        Spv::SatConvertSToU => (true, false),
        Spv::SatConvertUToS => (false, true),
        _ => return None,
    })
}

fn unary(op: Spv) -> Option<fn(&mut Builder, Value) -> Value> {
    Some(match op {
        Spv::Not | Spv::LogicalNot => |b, x| b.not(x),
        Spv::FNegate => |b, x| b.alu(Alu::FNeg, &[x]),
        Spv::SNegate => |b, x| {
            let ty = b[x].ty;
            let zero = b.constant(ty, 0);
            b.alu(Alu::ISub, &[zero, x])
        },
        // These look at the bits, which no flushing or assumption about NaN can change.
        Spv::IsNan => is_nan,
        Spv::IsInf => |b, x| compare_with_infinity(b, Alu::IEq, x),
        Spv::IsFinite => |b, x| compare_with_infinity(b, Alu::ULt, x),
        Spv::IsNormal => |b, x| {
            let (smallest, infinity) = b[x].ty.normal_range();
            let magnitude = b.magnitude(x);
            let above = b.alu_imm(Alu::ISub, magnitude, smallest);
            b.alu_imm(Alu::ULt, above, infinity.wrapping_sub(smallest))
        },
        Spv::SignBitSet => |b, x| {
            let bits = b.as_int(x);
            b.alu_imm(Alu::SLt, bits, 0)
        },
        _ => return None,
    })
}

fn compare_with_infinity(b: &mut Builder, alu: Alu, x: Value) -> Value {
    let (_, infinity) = b[x].ty.normal_range();
    let magnitude = b.magnitude(x);
    b.alu_imm(alu, magnitude, infinity)
}

fn is_nan(b: &mut Builder, x: Value) -> Value {
    let is_number = compare_with_infinity(b, Alu::ULe, x);
    b.not(is_number)
}

fn unordered(b: &mut Builder, x: Value, y: Value) -> Value {
    let nans = [x, y].map(|value| is_nan(b, value));
    b.alu(Alu::Or, &nans)
}

fn less_or_greater(b: &mut Builder, x: Value, y: Value) -> Value {
    let sides = [[x, y], [y, x]].map(|args| b.alu(Alu::FLt, &args));
    b.alu(Alu::Or, &sides)
}

/// SPIR-V lets the count have another width than the value.
fn shift(b: &mut Builder, alu: Alu, x: Value, count: Value) -> Value {
    let ty = b[x].ty;
    let count = b.unsigned(count, ty);
    b.alu(alu, &[x, count])
}

fn signed_modulo(b: &mut Builder, x: Value, y: Value) -> Value {
    let remainder = b.alu(Alu::SRem, &[x, y]);
    let signs = b.alu(Alu::Xor, &[remainder, y]);
    let conditions = [b.alu_imm(Alu::SLt, signs, 0), b.alu_imm(Alu::INe, remainder, 0)];
    let adjust = b.alu(Alu::And, &conditions);
    let adjusted = b.alu(Alu::IAdd, &[remainder, y]);
    b.select(adjust, adjusted, remainder)
}

fn binary(op: Spv) -> Option<fn(&mut Builder, Value, Value) -> Value> {
    macro_rules! with {
        ($alu:ident) => {
            |b, x, y| b.alu(ir::Alu::$alu, &[x, y])
        };
        (swapped $alu:ident) => {
            |b, x, y| b.alu(ir::Alu::$alu, &[y, x])
        };
        (not $function:expr) => {
            |b, x, y| {
                let function: fn(&mut Builder, Value, Value) -> Value = $function;
                let opposite = function(b, x, y);
                b.not(opposite)
            }
        };
    }
    Some(match op {
        Spv::IAdd => with!(IAdd),
        Spv::ISub => with!(ISub),
        Spv::IMul => with!(IMul),
        Spv::UDiv => with!(UDiv),
        Spv::SDiv => with!(SDiv),
        Spv::UMod => with!(URem),
        Spv::SRem => with!(SRem),
        Spv::SMod => signed_modulo,
        Spv::BitwiseAnd | Spv::LogicalAnd => with!(And),
        Spv::BitwiseOr | Spv::LogicalOr => with!(Or),
        Spv::BitwiseXor | Spv::LogicalNotEqual => with!(Xor),
        Spv::LogicalEqual => with!(not with!(Xor)),
        Spv::ShiftLeftLogical => |b, x, count| shift(b, Alu::Shl, x, count),
        Spv::ShiftRightLogical => |b, x, count| shift(b, Alu::LShr, x, count),
        Spv::ShiftRightArithmetic => |b, x, count| shift(b, Alu::AShr, x, count),
        Spv::IEqual | Spv::PtrEqual => with!(IEq),
        Spv::INotEqual | Spv::PtrNotEqual => with!(INe),
        Spv::ULessThan => with!(ULt),
        Spv::ULessThanEqual => with!(ULe),
        Spv::UGreaterThan => with!(swapped ULt),
        Spv::UGreaterThanEqual => with!(swapped ULe),
        Spv::SLessThan => with!(SLt),
        Spv::SLessThanEqual => with!(SLe),
        Spv::SGreaterThan => with!(swapped SLt),
        Spv::SGreaterThanEqual => with!(swapped SLe),
        Spv::FAdd => with!(FAdd),
        Spv::FSub => with!(FSub),
        Spv::FMul | Spv::VectorTimesScalar => with!(FMul),
        Spv::FDiv => with!(FDiv),
        Spv::FOrdEqual => with!(FEq),
        Spv::FUnordNotEqual => with!(FNe),
        Spv::FOrdLessThan => with!(FLt),
        Spv::FOrdLessThanEqual => with!(FLe),
        Spv::FOrdGreaterThan => with!(swapped FLt),
        Spv::FOrdGreaterThanEqual => with!(swapped FLe),
        Spv::FUnordLessThan => with!(not with!(swapped FLe)),
        Spv::FUnordLessThanEqual => with!(not with!(swapped FLt)),
        Spv::FUnordGreaterThan => with!(not with!(FLe)),
        Spv::FUnordGreaterThanEqual => with!(not with!(FLt)),
        Spv::FOrdNotEqual | Spv::LessOrGreater => less_or_greater,
        Spv::FUnordEqual => with!(not less_or_greater),
        Spv::Unordered => unordered,
        Spv::Ordered => with!(not unordered),
        _ => return None,
    })
}
