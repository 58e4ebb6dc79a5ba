//! The functions that the reader knows by name, and computes in place of calling them.
//!
//! These are LLVM's integer intrinsics and the packed dot products, which llvm-spirv leaves as imports. It also has
//! bodies of its own for some intrinsics, and the one for a product's overflow is wrong.

use super::Prototype;
use super::decode::{Id, Result};
use super::function::Translator;
use super::limbs::Number;
use super::wide::into_lanes;
use crate::Problem;
use crate::ir::{Alu, Builder, Type, Value, Values};

impl Translator<'_> {
    /// The result of a call, if the callee is known.
    pub(super) fn named(&mut self, callee: &Prototype, ids: &[Id]) -> Result<Option<Values>> {
        // Like `llvm.umul.with.overflow.i32` and `spirv.llvm_umul_with_overflow_i32`. No name in C has a dot.
        let own = callee.name.strip_prefix("spirv.llvm_").filter(|name| name.contains("_with_overflow_"));
        let Some(name) = callee.name.strip_prefix("llvm.").or(own) else {
            return if callee.has_body { Ok(None) } else { self.packed_dot(&callee.name, ids) };
        };
        let words: Vec<_> = name.split(['.', '_']).collect();
        let operands = match words[..] {
            ["abs" | "bitreverse" | "bswap" | "ctlz" | "ctpop" | "cttz", _] => 1,
            ["smax" | "smin" | "umax" | "umin", _] | ["sadd" | "ssub" | "uadd" | "usub", "sat", _] => 2,
            ["sadd" | "smul" | "ssub" | "uadd" | "umul" | "usub", "with", "overflow", _] => 2,
            ["fshl" | "fshr", _] => 3,
            ["expect", ..] => return self.lanes(*ids.first().ok_or(Problem::MissingOperand)?).map(Some),
            _ => return Ok(None),
        };
        let ids = ids.get(..operands).ok_or(Problem::MissingOperand)?;
        let vectors = ids.iter().map(|&id| self.numbers(id)).collect::<Result<Vec<_>>>()?;
        if vectors.iter().any(|other| (other.len(), other[0].bits) != (vectors[0].len(), vectors[0][0].bits)) {
            return Err(Problem::Types);
        }
        let (mut lanes, mut flags) = (Values::new(), Values::new());
        for lane in 0..vectors[0].len() {
            let (name, args) = (words[0], vectors.iter().map(|vector| &vector[lane]).collect::<Vec<_>>());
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
            lanes.extend(into_lanes(&mut self.b, &result));
        }
        lanes.extend(flags);
        Ok(Some(lanes))
    }

    /// The wrapped result of an operation such as `smul`, and whether the true one is another.
    fn checked(&mut self, name: &str, x: &Number, y: &Number) -> Result<(Number, Value)> {
        let (signed, b) = (name.starts_with('s'), &mut self.b);
        if name.ends_with("mul") {
            let [first, second] = [x, y].map(|factor| factor.resize(b, 2 * x.bits, signed));
            let (product, b) = (first.multiply(self, &second)?, &mut self.b);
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
                let (one, negative) = (b.i32(1), x.is_negative(b));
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
        let (limbs, b) = (limbs?, &mut self.b);
        if name == "ctpop" {
            let sum = limbs.iter().copied().reduce(|sum, limb| b.alu(Alu::IAdd, &[sum, limb]));
            return Ok(Number::new(b, sum.as_slice(), x.bits));
        }
        let spare = b.i32(x.spare_bits());
        Ok(Number { limbs, bits: x.bits + x.spare_bits() }.shift(b, Alu::LShr, spare).resize(b, x.bits, false))
    }

    /// Computes the likes of `dot_acc_sat_4x8packed_us_int`, given its mangled name.
    fn packed_dot(&mut self, name: &str, ids: &[Id]) -> Result<Option<Values>> {
        let name = name.strip_prefix("_Z").map(|rest| rest.trim_start_matches(|c: char| c.is_ascii_digit()));
        let (accumulates, signs) = match name.and_then(|name| name.split_once("_4x8packed_")) {
            Some((kind @ ("dot" | "dot_acc_sat"), signs)) => (kind != "dot", signs),
            _ => return Ok(None),
        };
        let extensions = match signs.trim_end_matches(['i', 'j']) {
            "uu_uint" => [Alu::ZExt, Alu::ZExt],
            "us_int" => [Alu::ZExt, Alu::SExt],
            "su_int" => [Alu::SExt, Alu::ZExt],
            "ss_int" => [Alu::SExt, Alu::SExt],
            _ => return Ok(None),
        };
        Ok(Some(Values::from_slice(&[self.dot(Type::I32, extensions, accumulates, ids)?])))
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
    let (both, stays) = (upper.bitwise(b, Alu::Or, &lower), b.alu_imm(Alu::IEq, count, 0));
    Number::select(b, stays, if left { high } else { low }, &both)
}

fn swap_bytes(b: &mut Builder, mut limb: Value) -> Value {
    for power in 3..b[limb].ty.bits().ilog2() {
        // The lower half of every field of twice this many bits.
        let half = 1 << power;
        let mask = u64::MAX / ((1 << half) + 1);
        let (lower, moved) = (b.alu_imm(Alu::And, limb, mask), b.alu_imm(Alu::LShr, limb, half));
        let halves = [b.alu_imm(Alu::Shl, lower, half), b.alu_imm(Alu::And, moved, mask)];
        limb = b.alu(Alu::Or, &halves);
    }
    limb
}
