//! Arithmetic on integers of any width, as sequences of the IR's integers.

use super::decode::Result;
use super::function::Translator;
use crate::ir::{Alu, Builder, Type, Value, Values};

/// An integer of `bits` bits. Where the IR has that width it is one limb; otherwise its limbs are 64 bits wide.
#[derive(Clone)]
pub struct Number {
    /// The lowest first. Whatever lies beyond `bits` is zero.
    pub limbs: Values,
    pub bits: u32,
}

impl Number {
    pub fn limb_type(bits: u32) -> Type {
        if matches!(bits, 8 | 16 | 32) { Type::int_within((bits / 8).into()) } else { Type::I64 }
    }

    /// The low `bits` bits of `limbs`, which may be too many or too few.
    pub fn new(b: &mut Builder, limbs: &[Value], bits: u32) -> Self {
        let ty = Self::limb_type(bits);
        let count = bits.div_ceil(64) as usize;
        let mut limbs: Values = limbs.iter().take(count).map(|&limb| b.unsigned(limb, ty)).collect();
        if limbs.len() == count && !bits.is_multiple_of(ty.bits()) {
            limbs[count - 1] = b.alu_imm(Alu::And, limbs[count - 1], (1 << (bits % 64)) - 1);
        }
        limbs.resize(count, b.constant(ty, 0));
        Self { limbs, bits }
    }

    pub fn small(b: &mut Builder, value: u64, bits: u32) -> Self {
        let limb = b.i64(value);
        Self::new(b, &[limb], bits)
    }

    pub fn ty(&self) -> Type {
        Self::limb_type(self.bits)
    }

    /// The bits of its limbs that it does not use.
    pub fn spare_bits(&self) -> u32 {
        self.limbs.len() as u32 * self.ty().bits() - self.bits
    }

    pub fn is_negative(&self, b: &mut Builder) -> Value {
        let top = self.limbs[self.limbs.len() - 1];
        let sign = b.constant(self.ty(), 1 << ((self.bits - 1) % 64));
        b.alu(Alu::ULe, &[sign, top])
    }

    pub fn resize(&self, b: &mut Builder, bits: u32, signed: bool) -> Self {
        let resized = Self::new(b, &self.limbs, bits);
        if !signed || bits <= self.bits {
            return resized;
        }
        let negative = self.is_negative(b);
        let zero = Self::small(b, 0, self.bits);
        let upper = zero.not(b).resize(b, bits, false).not(b);
        let filled = resized.bitwise(b, Alu::Or, &upper);
        Self::select(b, negative, &filled, &resized)
    }

    pub fn select(b: &mut Builder, condition: Value, then: &Self, otherwise: &Self) -> Self {
        let limbs = then.limbs.iter().zip(&otherwise.limbs).map(|(&x, &y)| b.select(condition, x, y)).collect();
        Self { limbs, bits: then.bits }
    }

    pub fn bitwise(&self, b: &mut Builder, alu: Alu, other: &Self) -> Self {
        Self { limbs: self.limbs.iter().zip(&other.limbs).map(|(&x, &y)| b.alu(alu, &[x, y])).collect(), ..*self }
    }

    pub fn not(&self, b: &mut Builder) -> Self {
        let limbs: Values = self.limbs.iter().map(|&limb| b.not(limb)).collect();
        Self::new(b, &limbs, self.bits)
    }

    pub fn equals(&self, b: &mut Builder, other: &Self) -> Value {
        let start = b.constant(Type::Bool, 1);
        self.bitwise(b, Alu::IEq, other).limbs.iter().fold(start, |all, &one| b.alu(Alu::And, &[all, one]))
    }

    pub fn is_zero(&self, b: &mut Builder) -> Value {
        Self::small(b, 0, self.bits).equals(b, self)
    }

    pub fn is_less(&self, b: &mut Builder, other: &Self, signed: bool) -> Value {
        let mut less = b.alu(Alu::ULt, &[self.limbs[0], other.limbs[0]]);
        for (&x, &y) in self.limbs.iter().zip(&other.limbs).skip(1) {
            let [same, here] = [Alu::IEq, Alu::ULt].map(|alu| b.alu(alu, &[x, y]));
            less = b.select(same, less, here);
        }
        if signed {
            let signs_differ = self.bitwise(b, Alu::Xor, other).is_negative(b);
            less = b.alu(Alu::Xor, &[less, signs_differ]);
        }
        less
    }

    /// The sum for `IAdd`, the difference for `ISub`.
    pub fn add(&self, b: &mut Builder, alu: Alu, other: &Self) -> Self {
        let [zero, one] = [0, 1].map(|bits| b.constant(self.ty(), bits));
        let wraps = |b: &mut Builder, before, after| {
            b.alu(Alu::ULt, &if alu == Alu::IAdd { [after, before] } else { [before, after] })
        };
        let mut limbs = Values::new();
        let mut carry = zero;
        for (&x, &y) in self.limbs.iter().zip(&other.limbs) {
            let partial = b.alu(alu, &[x, y]);
            let limb = b.alu(alu, &[partial, carry]);
            let either = [wraps(b, x, partial), wraps(b, partial, limb)];
            let wrapped = b.alu(Alu::Or, &either);
            carry = b.select(wrapped, one, zero);
            limbs.push(limb);
        }
        Self::new(b, &limbs, self.bits)
    }

    pub fn negate_if(&self, b: &mut Builder, condition: Value) -> Self {
        let opposite = Self::small(b, 0, self.bits).add(b, Alu::ISub, self);
        Self::select(b, condition, &opposite, self)
    }

    /// Its absolute value, and whether it is negative.
    pub fn magnitude(&self, b: &mut Builder, signed: bool) -> (Self, Value) {
        let negative = if signed { self.is_negative(b) } else { b.constant(Type::Bool, 0) };
        (self.negate_if(b, negative), negative)
    }

    pub fn multiply(&self, t: &mut Translator, other: &Self) -> Result<Self> {
        let count = self.limbs.len();
        let zero = t.b.constant(self.ty(), 0);
        let mut product = Self::small(&mut t.b, 0, self.bits);
        for (place, &x) in self.limbs.iter().enumerate() {
            let mut lows = vec![zero; place];
            let mut highs = vec![zero; place + 1];
            for &y in &other.limbs[..count - place] {
                lows.push(t.b.alu(Alu::IMul, &[x, y]));
                if highs.len() < count {
                    highs.push(t.scalar_builtin("u_mul_hi_i64", &[x, y])?);
                }
            }
            for row in [lows, highs] {
                let row = Self::new(&mut t.b, &row, self.bits);
                product = product.add(&mut t.b, Alu::IAdd, &row);
            }
        }
        Ok(product)
    }

    /// The quotient, rounded toward zero, and the remainder.
    pub fn divide(&self, b: &mut Builder, other: &Self, signed: bool) -> [Self; 2] {
        let [(x, x_negative), (y, y_negative)] = [self, other].map(|number| number.magnitude(b, signed));
        let operands = x.bitwise(b, Alu::Or, &y);
        let upper = Self::new(b, &operands.limbs[1..], self.bits);
        let are_short = upper.is_zero(b);
        let results = b.if_else(are_short, |b, are_short| {
            let short = |alu| {
                let limb = b.alu(alu, &[x.limbs[0], y.limbs[0]]);
                Self::new(b, &[limb], self.bits).limbs
            };
            if are_short {
                [Alu::UDiv, Alu::URem].into_iter().flat_map(short).collect()
            } else {
                x.long_division(b, &y)
            }
        });
        let (quotient, remainder) = results.split_at(self.limbs.len());
        let signs_differ = b.alu(Alu::Xor, &[x_negative, y_negative]);
        [(quotient, signs_differ), (remainder, x_negative)]
            .map(|(limbs, negative)| Self { limbs: limbs.into(), ..*self }.negate_if(b, negative))
    }

    /// The limbs of the quotient and of the remainder. The dividend's bits move up into the remainder, one in each
    /// iteration, and the quotient's follow them.
    fn long_division(&self, b: &mut Builder, divisor: &Self) -> Values {
        let start: Values = self.limbs.iter().copied().chain(Self::small(b, 0, self.bits).limbs).collect();
        let range = [0, self.bits, 1].map(|bits| b.i32(bits));
        b.count(range, &start, |b, _, state| {
            let (quotient, remainder) = state.split_at(self.limbs.len());
            let [quotient, remainder] = [quotient, remainder].map(|limbs| Self { limbs: limbs.into(), ..*self });
            let (next, spills) = (quotient.is_negative(b), remainder.is_negative(b));
            let remainder = remainder.append_bit(b, next);
            let is_less = remainder.is_less(b, divisor, false);
            let either = [spills, b.not(is_less)];
            let fits = b.alu(Alu::Or, &either);
            let reduced = remainder.add(b, Alu::ISub, divisor);
            quotient
                .append_bit(b, fits)
                .limbs
                .into_iter()
                .chain(Self::select(b, fits, &reduced, &remainder).limbs)
                .collect()
        })
    }

    fn append_bit(&self, b: &mut Builder, bit: Value) -> Self {
        let count = b.i32(1);
        self.shift(b, Alu::Shl, count).with_low_bit_if(b, bit)
    }

    pub fn with_low_bit_if(mut self, b: &mut Builder, condition: Value) -> Self {
        let odd = b.alu_imm(Alu::Or, self.limbs[0], 1);
        self.limbs[0] = b.select(condition, odd, self.limbs[0]);
        self
    }

    /// Shifts by `count`, an integer of any of the IR's types. The result is arbitrary unless that is under the width.
    pub fn shift(&self, b: &mut Builder, alu: Alu, count: Value) -> Self {
        if alu == Alu::AShr {
            let negative = self.is_negative(b);
            let flip = |b: &mut Builder, number: &Self| {
                let flipped = number.not(b);
                Self::select(b, negative, &flipped, number)
            };
            let shifted = flip(b, self).shift(b, Alu::LShr, count);
            return flip(b, &shifted);
        }
        let count = b.unsigned(count, self.ty());
        let zero = b.constant(self.ty(), 0);
        let width = u64::from(self.ty().bits());
        // In this order, bits move toward the end.
        let mut limbs = self.limbs.clone();
        let back = if alu == Alu::Shl { Alu::LShr } else { Alu::Shl };
        if alu == Alu::LShr {
            limbs.reverse();
        }
        for step in (0..).map(|power| 1 << power).take_while(|&step| step < self.limbs.len()) {
            let bit = b.alu_imm(Alu::And, count, step as u64 * width);
            let moves = b.alu_imm(Alu::INe, bit, 0);
            for to in (0..limbs.len()).rev() {
                limbs[to] = b.select(moves, to.checked_sub(step).map_or(zero, |from| limbs[from]), limbs[to]);
            }
        }
        let within = b.alu_imm(Alu::And, count, width - 1);
        let rest = b.alu_imm(Alu::Xor, within, width - 1);
        for to in (0..limbs.len()).rev() {
            limbs[to] = b.alu(alu, &[limbs[to], within]);
            if to > 0 {
                // In two steps, since no one shift can be by the whole width.
                let first = b.alu_imm(back, limbs[to - 1], 1);
                let carried = b.alu(back, &[first, rest]);
                limbs[to] = b.alu(Alu::Or, &[limbs[to], carried]);
            }
        }
        if alu == Alu::LShr {
            limbs.reverse();
        }
        Self::new(b, &limbs, self.bits)
    }

    /// The zeros before the first one, from the top or from the bottom, as a limb.
    pub fn zeros(&self, t: &mut Translator, leading: bool) -> Result<Value> {
        let ty = self.ty();
        let last = self.limbs.len() - 1;
        let (name, spare) = if leading { ("clz", self.spare_bits()) } else { ("ctz", 0) };
        let mut zeros = t.b.constant(ty, self.bits.into());
        for passed in (0..=last).rev() {
            let limb = self.limbs[if leading { last - passed } else { passed }];
            let own = t.scalar_builtin(&format!("{name}_{ty}"), &[limb])?;
            let here = t.b.alu_imm(Alu::IAdd, own, (64 * passed as u64).wrapping_sub(spare.into()));
            let is_empty = t.b.alu_imm(Alu::IEq, limb, 0);
            zeros = t.b.select(is_empty, zeros, here);
        }
        Ok(zeros)
    }
}
