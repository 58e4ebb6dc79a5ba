//! Lays out a shader's inputs as its ABI says.

use scoria_compiler::abi::{Input, InputBlock};
use smallvec::{SmallVec, smallvec};

pub(crate) enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
}

impl From<u64> for Value<'_> {
    fn from(number: u64) -> Self {
        Self::Number(number)
    }
}

pub(crate) fn pack<'a>(block: &InputBlock, value_of: impl Fn(Input) -> Value<'a>) -> SmallVec<[u8; 256]> {
    let mut bytes = smallvec![0; block.size as usize];
    for &(input, offset) in &block.fields {
        let mut put = |value: &[u8]| bytes[offset as usize..][..value.len()].copy_from_slice(value);
        match value_of(input) {
            Value::Number(number) => put(&number.to_le_bytes()),
            Value::Bytes(value) => put(value),
        }
    }
    bytes
}
