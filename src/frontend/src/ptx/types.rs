//! PTX's types, and the OpenCL C that reads and writes them in a register.

/// A type such as `.u32`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Type {
    pub kind: Kind,
    pub bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Bits,
    Unsigned,
    Signed,
    Float,
    Predicate,
}

impl Type {
    pub const PREDICATE: Self = Self { kind: Kind::Predicate, bits: 32 };
    pub const U32: Self = Self::unsigned(32);
    pub const U64: Self = Self::unsigned(64);

    pub const fn unsigned(bits: u32) -> Self {
        Self { kind: Kind::Unsigned, bits }
    }

    pub fn parse(name: &str) -> Option<Self> {
        let (letter, bits) = name.split_at_checked(1)?;
        let kind = match (letter, bits) {
            ("p", "red") => return Some(Self::PREDICATE),
            ("f", "16" | "32" | "64") => Kind::Float,
            ("b", "8" | "16" | "32" | "64") => Kind::Bits,
            ("u", "8" | "16" | "32" | "64") => Kind::Unsigned,
            ("s", "8" | "16" | "32" | "64") => Kind::Signed,
            _ => return None,
        };
        Some(Self { kind, bits: bits.parse().ok()? })
    }

    pub fn is_float(self) -> bool {
        self.kind == Kind::Float
    }

    pub fn is_half(self) -> bool {
        self.is_float() && self.bits == 16
    }

    /// The unsigned integer of the same width.
    pub fn as_unsigned(self) -> Self {
        Self::unsigned(self.bits)
    }

    /// The OpenCL C type of its values. A half's value is held in a float, since the device may lack halves.
    pub fn c_name(self) -> &'static str {
        match (self.kind, self.bits) {
            (Kind::Float, 64) => "double",
            (Kind::Float, _) => "float",
            (Kind::Signed, 8) => "char",
            (Kind::Signed, 16) => "short",
            (Kind::Signed, 32) => "int",
            (Kind::Signed, _) => "long",
            (_, 8) => "uchar",
            (_, 16) => "ushort",
            (_, 32) => "uint",
            _ => "ulong",
        }
    }

    /// The value that has the low bits of an integer.
    pub fn value_of(self, bits: &str) -> String {
        match self.kind {
            Kind::Float if self.is_half() => format!("from_half({bits})"),
            Kind::Float => format!("as_{}(({}){bits})", self.c_name(), self.as_unsigned().c_name()),
            _ => format!("(({}){bits})", self.c_name()),
        }
    }

    /// An integer with the bits of a value. A signed one stays signed, and so fills a wider register with its sign.
    pub fn bits_of(self, value: &str) -> String {
        match self.kind {
            Kind::Float if self.is_half() => format!("to_half({value})"),
            Kind::Float => format!("as_{}(({})({value}))", self.as_unsigned().c_name(), self.c_name()),
            Kind::Predicate => format!("(({value}) != 0)"),
            _ => format!("({})({value})", self.c_name()),
        }
    }
}
