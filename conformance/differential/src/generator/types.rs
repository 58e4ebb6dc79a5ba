//! Integer types, and structs of them.

use std::fmt::{self, Display};

use scoria_conformance::Random;

/// An integer or a vector of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Int {
    pub bytes: usize,
    pub signed: bool,
    pub lanes: usize,
}

impl Int {
    pub const UINT: Self = Self { bytes: 4, signed: false, lanes: 1 };

    pub fn scalar(random: &mut Random) -> Self {
        Self { bytes: random.pick(&[1, 2, 4, 4, 4, 8]), signed: random.below(2) == 0, lanes: 1 }
    }

    pub fn any(random: &mut Random) -> Self {
        let lanes = if random.below(16) == 0 { random.pick(&[8, 16]) } else { random.pick(&[1, 1, 1, 1, 1, 2, 3, 4]) };
        Self::scalar(random).times(lanes)
    }

    pub fn times(self, lanes: usize) -> Self {
        Self { lanes, ..self }
    }

    pub fn with_sign(self, signed: bool) -> Self {
        Self { signed, ..self }
    }

    /// The type in which its arithmetic wraps. C would promote a narrow scalar to a signed `int`.
    pub fn wrapping(self) -> Self {
        Self { bytes: if self.lanes == 1 { self.bytes.max(4) } else { self.bytes }, ..self.with_sign(false) }
    }

    /// What follows the name of the scalar in the name of the vector.
    pub fn suffix(self) -> String {
        if self.lanes == 1 { String::new() } else { self.lanes.to_string() }
    }
}

impl Display for Int {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let name = ["char", "short", "int", "long"][self.bytes.ilog2() as usize];
        write!(out, "{}{name}{}", if self.signed { "" } else { "u" }, self.suffix())
    }
}

#[derive(Clone)]
pub enum Type {
    Int(Int),
    Array(Box<Type>, usize),
    /// Its name, and the types of its fields `f0`, `f1` and so on.
    Struct(String, Vec<Type>),
}

impl Type {
    pub fn declare(&self, name: &str) -> String {
        match self {
            Self::Int(int) => format!("{int} {name}"),
            Self::Array(element, length) => element.declare(&format!("{name}[{length}]")),
            Self::Struct(own, _) => format!("{own} {name}"),
        }
    }

    /// Every integer and vector within the object at `path`.
    pub fn leaves(&self, path: &str) -> Vec<(String, Int)> {
        match self {
            Self::Int(int) => vec![(path.into(), *int)],
            Self::Array(element, length) => {
                (0..*length).flat_map(|i| element.leaves(&format!("{path}[{i}]"))).collect()
            }
            Self::Struct(_, fields) => (0..).zip(fields).flat_map(|(i, f)| f.leaves(&format!("{path}.f{i}"))).collect(),
        }
    }
}
