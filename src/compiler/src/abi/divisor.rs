//! Divisors that are the same for a whole dispatch, whose reciprocals the launcher computes.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::Input;
use crate::ir::{Alu, Type, evaluate};

/// How a 32-bit divisor follows from a shader's inputs.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Divisor {
    /// In postfix order.
    pub(crate) steps: Vec<Step>,
    /// Whether it is signed, so that only its magnitude counts.
    pub(crate) is_signed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Step {
    Constant(u64),
    Input(Input, u16),
    Alu { alu: Alu, operands: u8, from: Type, to: Type },
}

impl Divisor {
    /// The value of its [`Input::Reciprocal`], given each word of the other inputs. Zero is taken for one.
    ///
    /// That is a multiplier `m` in the low word and a shift `s` in the high one. For any 32-bit `n`, the quotient is
    /// `(mul_hi(n, m) + n) >> s`, as Granlund and Montgomery showed.
    pub fn reciprocal(&self, word_of: impl Fn(Input, u16) -> u32) -> u64 {
        let bits = self.evaluate(word_of) as u32;
        let magnitude = if self.is_signed { bits.cast_signed().unsigned_abs() } else { bits };
        let divisor = u64::from(magnitude.max(1));
        let power = divisor.next_power_of_two();
        let multiplier = ((power - divisor) << 32) / divisor + 1;
        u64::from(power.ilog2()) << 32 | multiplier
    }

    fn evaluate(&self, word_of: impl Fn(Input, u16) -> u32) -> u64 {
        let mut stack = SmallVec::<[u64; 8]>::new();
        for &step in &self.steps {
            let result = match step {
                Step::Constant(bits) => bits,
                Step::Input(input, word) => word_of(input, word).into(),
                Step::Alu { alu, operands, from, to } => {
                    let first = stack.len() - usize::from(operands);
                    let result = evaluate(alu, from, to, &stack[first..]);
                    stack.truncate(first);
                    result.unwrap_or(0)
                }
            };
            stack.push(result);
        }
        stack[0]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reciprocal_gives_every_quotient_exactly() {
        let edges = || (0..32).flat_map(|power| [-1, 0, 1].map(|step| (1u32 << power).wrapping_add_signed(step)));
        let numbers: Vec<u32> = edges().chain([7, 641, 1_000_003, u32::MAX - 1, u32::MAX]).collect();
        for &divisor in numbers.iter().filter(|&&divisor| divisor > 0) {
            let reciprocal =
                Divisor { steps: vec![Step::Constant(divisor.into())], is_signed: false }.reciprocal(|_, _| 0);
            let last_multiple = u32::MAX / divisor * divisor;
            for dividend in numbers.iter().copied().chain([last_multiple - 1, last_multiple]).map(u64::from) {
                let high = (dividend * (reciprocal & 0xffff_ffff)) >> 32;
                assert_eq!((high + dividend) >> (reciprocal >> 32), dividend / u64::from(divisor));
            }
        }
    }
}
