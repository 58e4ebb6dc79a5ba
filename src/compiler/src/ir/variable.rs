//! Variables at program scope.

use super::Space;
use crate::abi::check::Site;

/// A variable at program scope.
#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub site: Site,
    pub linkage: Linkage,
    pub space: Space,
    pub read_only: bool,
    pub size: u64,
    pub align: u64,
    pub initializer: Initializer,
}

/// How a function or variable is seen from other modules.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Linkage {
    #[default]
    Internal,
    Import(String),
    /// An import whose address is null if nothing defines it.
    Optional(String),
    Export(String),
    /// An export that yields to any other of its name.
    Weak(String),
    /// A definition that its own module always uses, and others use if there is none of another kind.
    Inline(String),
}

impl Linkage {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Internal => None,
            Self::Import(name) | Self::Optional(name) => Some(name),
            Self::Export(name) | Self::Weak(name) | Self::Inline(name) => Some(name),
        }
    }

    pub fn is_import(&self) -> bool {
        matches!(self, Self::Import(_) | Self::Optional(_))
    }
}

/// What a variable holds at first.
#[derive(Clone, Debug, Default)]
pub struct Initializer {
    /// Its leading bytes; the rest are zero.
    pub bytes: Vec<u8>,
    /// The offset of each 64-bit word to which a variable's address is added, and that variable.
    pub pointers: Vec<(usize, u32)>,
}

impl Initializer {
    pub fn is_zero(&self) -> bool {
        self.pointers.is_empty() && self.bytes.iter().all(|&byte| byte == 0)
    }

    /// The number in `size` bytes at `at`, unless they are part of a pointer.
    pub fn bits(&self, at: usize, size: usize) -> Option<u64> {
        let is_plain = self.pointers.iter().all(|&(pointer, _)| pointer + 8 <= at || at + size <= pointer);
        is_plain.then(|| {
            (at..at + size).rev().fold(0, |bits, at| bits << 8 | self.bytes.get(at).map_or(0, |&byte| u64::from(byte)))
        })
    }
}
