//! Chooses the values of a region to test, so that if none is tiny, no operand or result is denormal.
//!
//! A value's *floor* is a power of two that it reaches unless it is zero. A product's is the product of its factors'.
//! Terms can cancel only if they are of like size, and then leave a multiple of their last bits. A quotient has a floor
//! only if its divisor is tested not to be huge.

use rustc_hash::FxHashMap;

use super::{Kind, Step};
use crate::ir::{Alu, Builder, Function, Op, Type, Value};

/// The floors that a test may ask for. A lower one fails less often, and a higher one lasts for more operations.
const THRESHOLDS: [i32; 3] = [-900, -450, -200];
const HIGHEST: i32 = THRESHOLDS[THRESHOLDS.len() - 1];

const LEAST_NORMAL: i32 = f64::MIN_EXP - 1;
const BIAS: i32 = f64::MAX_EXP - 1;
/// How far below the greater term a sum may lie, if that is an exact product.
const CANCELLED_BITS: i32 = 2 * f64::MANTISSA_DIGITS as i32 + 1;

pub struct Margins {
    threshold: i32,
    tested: Vec<Value>,
    /// These must also lie below the threshold's reciprocal.
    divisors: Vec<Value>,
}

/// Whether a constant operand would fail any test.
pub fn is_hopeless(f: &Function, step: &Step) -> bool {
    let floor = |position: usize| constant_floor(f, step.operands[position]);
    (0..step.operands.len()).filter_map(floor).any(|floor| floor < HIGHEST)
        || (step.kind == Kind::Quotient && floor(1).is_some_and(|floor| floor >= -HIGHEST))
}

fn constant_floor(f: &Function, value: Value) -> Option<i32> {
    let magnitude = f.bits(value)? << 1;
    Some(if magnitude == 0 { BIAS } else { (magnitude >> f64::MANTISSA_DIGITS) as i32 - BIAS })
}

impl Margins {
    /// No step may be [hopeless](is_hopeless).
    pub fn of(f: &Function, steps: &[Step]) -> Self {
        let possible = THRESHOLDS.into_iter().filter_map(|threshold| Self::with(f, steps, threshold));
        possible.min_by_key(|margins| margins.tested.len()).expect("the highest threshold covers any one operation")
    }

    fn with(f: &Function, steps: &[Step], threshold: i32) -> Option<Self> {
        let mut floors = FxHashMap::<Value, i32>::default();
        let mut tested = Vec::new();
        let mut divisors = Vec::new();
        for step in steps {
            let divisor = step.operands.last().filter(|_| step.kind == Kind::Quotient).copied();
            let ceiling = divisor.and_then(|divisor| constant_floor(f, divisor)).map_or(-threshold, |floor| floor + 1);
            divisors.extend(divisor.filter(|&divisor| f.bits(divisor).is_none()));
            // Each operand is tested if nothing is known of it, or if its floor is below `least`.
            let mut floor_with = |least: i32| {
                let floor_of = |&operand: &Value| {
                    let known = constant_floor(f, operand).or(floors.get(&operand).copied().filter(|&n| n >= least));
                    known.unwrap_or_else(|| {
                        tested.push(operand);
                        floors.insert(operand, threshold);
                        threshold
                    })
                };
                let floor = match step.operands.iter().map(floor_of).collect::<Vec<_>>()[..] {
                    [a, b, c] => (a + b).min(c).min((a + b).max(c) - CANCELLED_BITS),
                    [dividend, _] => dividend - ceiling,
                    ref radicand => radicand[0] >> 1,
                };
                Some(floor.min(BIAS)).filter(|&floor| floor >= LEAST_NORMAL)
            };
            let floor = floor_with(LEAST_NORMAL).or_else(|| floor_with(threshold))?;
            floors.insert(step.result, floor);
        }
        Some(Self { threshold, tested, divisors })
    }

    /// Whether a value, as the device `computed` it, fails its test.
    pub fn test(&self, b: &mut Builder, computed: impl Fn(Value) -> Value) -> Value {
        // Doubling drops the sign, and taking one off then sends zero to the top.
        let rank = |b: &mut Builder, value: Value| {
            let bits = b.as_int(computed(value));
            let doubled = b.alu_imm(Alu::Shl, bits, 1);
            let below = b.alu_imm(Alu::IAdd, doubled, u64::MAX);
            b.push(Op::Alu(Alu::High), Type::I32, &[below])
        };
        let rank_of = |exponent: i32| ((exponent + BIAS) as u64) << (f64::MANTISSA_DIGITS - u32::BITS);
        let extreme = |b: &mut Builder, alu: Alu, start: u32, values: &[Value]| {
            values.iter().fold(b.i32(start), |so_far, &value| {
                let own = rank(b, value);
                b.alu(alu, &[so_far, own])
            })
        };
        let least = extreme(b, Alu::UMin, u32::MAX, &self.tested);
        let greatest = extreme(b, Alu::UMax, 0, &self.divisors);
        let is_moderate = b.alu_imm(Alu::ULt, greatest, rank_of(-self.threshold));
        let failures = [b.alu_imm(Alu::ULt, least, rank_of(self.threshold)), b.not(is_moderate)];
        b.alu(Alu::Or, &failures)
    }
}
