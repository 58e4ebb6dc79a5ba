//! Lays out a shader's inputs as its ABI says.

use scoria_compiler::abi::{Input, InputBlock};
use smallvec::{SmallVec, smallvec};

pub(crate) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl Value<'_> {
    /// One of its words. Bytes that it lacks are zero.
    pub fn word(&self, index: u16) -> u32 {
        let of = |bytes: &[u8]| {
            bytes.iter().skip(4 * usize::from(index)).take(4).rev().fold(0, |word, &byte| word << 8 | u32::from(byte))
        };
        match self {
            Self::Number(number) => of(&number.to_le_bytes()),
            Self::Bytes(bytes) => of(bytes),
        }
    }
}

impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

/// Gives `put` the offset and the bytes of each input.
pub(crate) fn lay_out<'a>(block: &InputBlock, value_of: impl Fn(Input) -> Value<'a>, mut put: impl FnMut(u32, &[u8])) {
    for &(input, offset) in &block.fields {
        match value_of(input) {
            Value::Number(number) => put(offset, &number.to_le_bytes()),
            Value::Bytes(value) => put(offset, value),
        }
    }
}

/// The bytes of push constants.
pub(crate) fn pack<'a>(block: &InputBlock, value_of: impl Fn(Input) -> Value<'a>) -> SmallVec<[u8; 256]> {
    let mut bytes = smallvec![0; block.size as usize];
    lay_out(block, value_of, |offset, value| bytes[offset as usize..][..value.len()].copy_from_slice(value));
    bytes
}
