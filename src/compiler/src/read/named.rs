//! The functions that the reader knows by name, and computes in place of calling them.
//!
//! These are LLVM's intrinsics, which llvm-spirv leaves as imports. It also has bodies of its own for some, and the one
//! for a product's overflow is wrong.

use super::Prototype;
use super::decode::{Id, Result};
use super::function::Translator;
use super::limbs::Number;
use super::marks::REINTERPRET;
use super::wide::into_components;
use crate::Problem;
use crate::ir::{Alu, Builder, Value, Values};

impl Translator<'_> {
    /// The result of a call, if the callee is known.
    pub(super) fn named(&mut self, callee: &Prototype, ids: &[Id]) -> Result<Option<Values>> {
        if callee.name.starts_with(REINTERPRET) {
            return self.components(*ids.first().ok_or(Problem::MissingOperand)?).map(Some);
        }
        // Like `llvm.umul.with.overflow.i32` and `spirv.llvm_umul_with_overflow_i32`. No name in C has a dot.
        let own = callee.name.strip_prefix("spirv.llvm_").filter(|name| name.contains("_with_overflow_"));
        let Some(name) = callee.name.strip_prefix("llvm.").or(own) else {
            return if callee.has_body { Ok(None) } else { self.mangled(callee, ids) };
        };
        let words: Vec<_> = name.split(['.', '_']).collect();
        let operands = match words[..] {
            ["abs" | "bitreverse" | "bswap" | "ctlz" | "ctpop" | "cttz", _] => 1,
            ["smax" | "smin" | "umax" | "umin", _] | ["sadd" | "ssub" | "uadd" | "usub", "sat", _] => 2,
            ["sadd" | "smul" | "ssub" | "uadd" | "umul" | "usub", "with", "overflow", _] => 2,
            ["fshl" | "fshr", _] => 3,
            ["scmp" | "ucmp", ..] => return self.three_way(words[0] == "scmp", callee, ids).map(Some),
            ["is", "fpclass", _] => return self.classify(callee, ids).map(Some),
            ["expect", ..] => return self.components(*ids.first().ok_or(Problem::MissingOperand)?).map(Some),
            _ => return Ok(None),
        };
        let ids = ids.get(..operands).ok_or(Problem::MissingOperand)?;
        let vectors = ids.iter().map(|&id| self.numbers(id)).collect::<Result<Vec<_>>>()?;
        if vectors.iter().any(|other| (other.len(), other[0].bits) != (vectors[0].len(), vectors[0][0].bits)) {
            return Err(Problem::Types);
        }
        let mut components = Values::new();
        let mut flags = Values::new();
        for component in 0..vectors[0].len() {
            let name = words[0];
            let args = vectors.iter().map(|vector| &vector[component]).collect::<Vec<_>>();
            let result = match (words[1], &args[..]) {
                ("with", [x, y]) => {
                    let (result, overflows) = self.checked(name, x, y)?;
                    flags.push(overflows);
                    result
                }
                ("sat", [x, y]) => self.saturated(name, x, y)?,
                (_, [x, y]) => {
                    let is_less = x.is_less(&mut self.b, y, name.starts_with('s'));
                    let [then, otherwise] = if name.ends_with("min") { [x, y] } else { [y, x] };
                    Number::select(&mut self.b, is_less, then, otherwise)
                }
                (_, [high, low, count]) => funnel_shift(&mut self.b, name == "fshl", [high, low], count),
                _ => self.unary(name, args[0])?,
            };
            components.extend(into_components(&mut self.b, &result));
        }
        components.extend(flags);
        Ok(Some(components))
    }

    /// The wrapped result of an operation such as `smul`, and whether the true one is another.
    fn checked(&mut self, name: &str, x: &Number, y: &Number) -> Result<(Number, Value)> {
        let signed = name.starts_with('s');
        let b = &mut self.b;
        if name.ends_with("mul") {
            let [first, second] = [x, y].map(|factor| factor.resize(b, 2 * x.bits, signed));
            let product = first.multiply(self, &second)?;
            let b = &mut self.b;
            let result = product.resize(b, x.bits, signed);
            let fits = result.resize(b, product.bits, signed).equals(b, &product);
            return Ok((result, b.not(fits)));
        }
        let result = x.add(b, if name.ends_with("add") { Alu::IAdd } else { Alu::ISub }, y);
        // A difference overflows just when adding it back does.
        let (sum, term) = if name.ends_with("add") { (&result, x) } else { (x, &result) };
        let overflows = if signed {
            let [first, second] = [term, y].map(|term| sum.bitwise(b, Alu::Xor, term));
            first.bitwise(b, Alu::And, &second).is_negative(b)
        } else {
            sum.is_less(b, y, false)
        };
        Ok((result, overflows))
    }

    fn saturated(&mut self, name: &str, x: &Number, y: &Number) -> Result<Number> {
        let ((result, overflows), b) = (self.checked(name, x, y)?, &mut self.b);
        let zero = Number::small(b, 0, x.bits);
        let limit = match name {
            "uadd" => zero.not(b),
            "usub" => zero,
            _ => {
                let one = b.i32(1);
                let negative = x.is_negative(b);
                let most = zero.not(b).shift(b, Alu::LShr, one);
                let least = most.not(b);
                Number::select(b, negative, &least, &most)
            }
        };
        Ok(Number::select(b, overflows, &limit, &result))
    }

    fn unary(&mut self, name: &str, x: &Number) -> Result<Number> {
        let ty = x.ty();
        let mut each_limb = |name: &str| {
            x.limbs.iter().rev().map(|&limb| self.scalar_builtin(&format!("{name}_{ty}"), &[limb])).collect()
        };
        let limbs: Result<Values> = match name {
            "ctpop" => each_limb("popcount"),
            "bitreverse" => each_limb("reverse_bits"),
            "bswap" => Ok(x.limbs.iter().rev().map(|&limb| swap_bytes(&mut self.b, limb)).collect()),
            "abs" => return Ok(x.magnitude(&mut self.b, true).0),
            _ => return x.zeros(self, name == "ctlz").map(|zeros| Number::new(&mut self.b, &[zeros], x.bits)),
        };
        let limbs = limbs?;
        let b = &mut self.b;
        if name == "ctpop" {
            let sum = limbs.iter().copied().reduce(|sum, limb| b.alu(Alu::IAdd, &[sum, limb]));
            return Ok(Number::new(b, sum.as_slice(), x.bits));
        }
        let spare = b.i32(x.spare_bits());
        Ok(Number { limbs, bits: x.bits + x.spare_bits() }.shift(b, Alu::LShr, spare).resize(b, x.bits, false))
    }

    /// Minus one, zero or one, as the first operand is less than the second, equal or greater.
    fn three_way(&mut self, signed: bool, callee: &Prototype, ids: &[Id]) -> Result<Values> {
        let (&ty, less) = (callee.returns.first().ok_or(Problem::Types)?, if signed { Alu::SLt } else { Alu::ULt });
        ids.iter().try_for_each(|&id| self.type_of(id).map_or(Ok(()), |ty| self.module.shape(ty).map(drop)))?;
        self.map(ids, callee.returns.len(), |t, [x, y]| {
            let [is_less, is_greater] = [[x, y], [y, x]].map(|args| t.b.alu(less, &args));
            let [minus_one, zero, one] = [u64::MAX, 0, 1].map(|bits| t.b.constant(ty, bits));
            let otherwise = t.b.select(is_greater, one, zero);
            Ok(t.b.select(is_less, minus_one, otherwise))
        })
    }

    /// Whether a number is in one of the classes that a mask names. Its bits stand for the two kinds of NaN, and then
    /// for the classes from negative infinity up to positive.
    fn classify(&mut self, callee: &Prototype, ids: &[Id]) -> Result<Values> {
        self.map(ids, callee.returns.len(), |t, [x, mask]| {
            let ((smallest, infinity), b) = (t.b[x].ty.normal_range(), &mut t.b);
            let (bits, magnitude) = (b.as_int(x), b.magnitude(x));
            let is_negative = b.alu_imm(Alu::SLt, bits, 0);
            let mut class = b.i32(1 << 1);
            for (end, [negative, positive]) in [
                (infinity + smallest / 2, [0, 0]),
                (infinity + 1, [2, 9]),
                (infinity, [3, 8]),
                (smallest, [4, 7]),
                (1, [5, 6]),
            ] {
                let (is_below, [negative, positive]) =
                    (b.alu_imm(Alu::ULt, magnitude, end), [negative, positive].map(|bit| b.i32(1 << bit)));
                let own = b.select(is_negative, negative, positive);
                class = b.select(is_below, own, class);
            }
            let common = b.alu(Alu::And, &[class, mask]);
            Ok(b.alu_imm(Alu::INe, common, 0))
        })
    }
}

/// Shifts two numbers as one, by a count taken modulo their width, and gives the one on the side that it moves to.
fn funnel_shift(b: &mut Builder, left: bool, [high, low]: [&Number; 2], count: &Number) -> Number {
    let width = Number::small(b, high.bits.into(), high.bits);
    let count = if high.bits.is_power_of_two() {
        b.alu_imm(Alu::And, count.limbs[0], (high.bits - 1).into())
    } else {
        count.divide(b, &width, false)[1].limbs[0]
    };
    let rest = b.alu(Alu::ISub, &[width.limbs[0], count]);
    let [up, down] = if left { [count, rest] } else { [rest, count] };
    let [upper, lower] = [high.shift(b, Alu::Shl, up), low.shift(b, Alu::LShr, down)];
    let both = upper.bitwise(b, Alu::Or, &lower);
    let stays = b.alu_imm(Alu::IEq, count, 0);
    Number::select(b, stays, if left { high } else { low }, &both)
}

fn swap_bytes(b: &mut Builder, mut limb: Value) -> Value {
    for power in 3..b[limb].ty.bits().ilog2() {
        // The lower half of every field of twice this many bits.
        let half = 1 << power;
        let mask = u64::MAX / ((1 << half) + 1);
        let lower = b.alu_imm(Alu::And, limb, mask);
        let moved = b.alu_imm(Alu::LShr, limb, half);
        let halves = [b.alu_imm(Alu::Shl, lower, half), b.alu_imm(Alu::And, moved, mask)];
        limb = b.alu(Alu::Or, &halves);
    }
    limb
}
