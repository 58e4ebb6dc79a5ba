//! Statements on floats, halves, mixed precisions and arguments by value.
//!
//! They draw on a random stream of their own and stand between the others, so a change here leaves the rest of each
//! kernel as it is, and a kernel's number goes on naming what a driver once got wrong.

use std::mem;

use super::Generator;
use super::types::Int;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Precision {
    Single,
    Double,
}

impl Generator {
    /// A statement, or more often nothing.
    pub(super) fn float_statement(&mut self) -> String {
        mem::swap(&mut self.random, &mut self.float_random);
        let is_kernel = self.scope.result.is_none();
        let value = match self.random.below(if self.has_floats { 16 } else { 1 }) {
            1 | 2 => Some(format!("digest_single({})", self.float(Precision::Single, 3))),
            3 => Some(format!("digest({})", self.float(Precision::Double, 2))),
            4 if is_kernel => Some(self.by_value()),
            5 if is_kernel => Some(format!("digest_single(kept = tamed({}))", self.float(Precision::Single, 2))),
            _ => None,
        };
        let statement = value.map(|value| {
            let (place, ty) = self.place();
            format!("{place} ^= ({ty})({}){value};\n", ty.times(1))
        });
        mem::swap(&mut self.random, &mut self.float_random);
        statement.unwrap_or_default()
    }

    fn by_value(&mut self) -> String {
        match self.random.below(5) {
            0 => format!("terms.one[(int)({}) % 1]", self.index(64)),
            1 => format!("terms.three[{}]", self.index(3)),
            2 => format!("(terms.wide >> {})", self.index(64)),
            _ => self.random.pick(&["byte", "word"]).into(),
        }
    }

    /// A value of exactly that precision.
    fn float(&mut self, precision: Precision, depth: usize) -> String {
        let ty = if precision == Precision::Single { "float" } else { "double" };
        let Some(depth) = depth.checked_sub(1) else { return format!("({ty}){}", self.float_leaf()) };
        let operator = self.random.pick(&["+", "-", "*"]);
        let zero = format!("({ty}){}", self.random.pick(&["0", "0", "-0.0f"]));
        let kind = self.random.below(16);
        let mut of = |precision| self.float(precision, depth);
        let text = match kind {
            0..3 => format!("{} {operator} {}", of(precision), of(precision)),
            3 => format!("-{}", of(precision)),
            4 => format!("{1}({0})", of(precision), self.random.pick(&["fabs", "floor", "rint", "trunc", "ceil"])),
            5 => format!("fma({}, {}, {})", of(precision), of(precision), of(precision)),
            6 => format!("{} < {} ? {} : {}", of(precision), of(precision), of(precision), of(precision)),
            // A quotient with a zero is exact, whatever the error of others.
            7 => format!("{0} {1} {zero}", of(precision), self.random.pick(&["+", "-", "*", "/", "/"])),
            8 => format!("{zero} {1} {0}", of(precision), self.random.pick(&["+", "-", "*", "/", "/"])),
            // A literal without a suffix makes the operation one on doubles.
            9 | 10 => {
                format!("{1} {operator} {0}", of(precision), self.random.pick(&["0.7", "0.5", "3.0", "M_SQRT1_2"]))
            }
            11 => of(if precision == Precision::Single { Precision::Double } else { Precision::Single }),
            12 => format!("HALF({})", of(Precision::Single)),
            13 => format!("ROUNDED(HALF({}) {operator} HALF({}))", of(Precision::Single), of(Precision::Single)),
            _ => self.float_leaf(),
        };
        format!("(({ty})({text}))")
    }

    fn float_leaf(&mut self) -> String {
        match self.random.below(8) {
            0 | 1 if self.scope.result.is_none() => self.random.pick(&["single", "wide", "kept"]).into(),
            2 => {
                let ty = Int::scalar(&mut self.random);
                format!("((float){} * 0x1p-{}f)", self.expression(ty, 0), 4 * ty.bytes)
            }
            3 => self.random.pick(&["1.0f", "0.1f", "0.0f", "3.0f"]).into(),
            _ => format!("single_from({})", self.expression(Int::UINT, 0)),
        }
    }
}
