//! The kernel that copies and fills boxes of bytes, one unit for each work-item. `library/transfer.cl` is its code.

use crate::Error;
use crate::abi::{Input, Shader};
use crate::internal::{Interface, compile_call};
use crate::ir::{Op, Query, Type};
use crate::signature::ParameterKind;
use crate::target::Target;

/// The work-items in a group, which every device allows.
pub const GROUP_SIZE: u32 = 128;
/// The widest unit.
pub const MAX_UNIT: u64 = 16;

const LONGS: u16 = 9;
const WORDS: u16 = 6;
const BYTES: usize = 8 * LONGS as usize + 4 * WORDS as usize;

/// The kernel's one argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Parameters {
    /// The address of the first row of the first slice that is written.
    pub to: u64,
    /// The same for what is read, or zero to write the [`pattern`](Self::pattern).
    pub from: u64,
    /// The bytes from one row of the destination to the next, and from one slice to the next.
    pub to_pitches: [u64; 2],
    /// The same for the source.
    pub from_pitches: [u64; 2],
    /// The bits of an offset within a row that count for the source, so that a few bytes can repeat along the row.
    pub from_mask: u64,
    /// Each unit of a fill gets the first bytes of this.
    pub pattern: u128,
    /// The number of units.
    pub count: u32,
    /// Their size: a power of two, to which all addresses and pitches are aligned.
    pub unit: u32,
    /// The units in a row, or zero if there is only one.
    pub width: u32,
    /// The rows in a slice.
    pub rows: u32,
    /// The column and the row of the first unit.
    pub first: [u32; 2],
}

impl Parameters {
    /// The value of argument 0.
    pub fn bytes(&self) -> [u8; BYTES] {
        let Self { to_pitches: [to_row, to_slice], from_pitches: [from_row, from_slice], first: [x, y], .. } = *self;
        let [low, high] = [self.pattern as u64, (self.pattern >> 64) as u64];
        let longs = [self.to, self.from, to_row, to_slice, from_row, from_slice, self.from_mask, low, high];
        let words = [self.count, self.unit, self.width, self.rows, x, y];
        let mut bytes = [0; BYTES];
        let (first, rest) = bytes.split_at_mut(size_of_val(&longs));
        first.copy_from_slice(longs.map(u64::to_le_bytes).as_flattened());
        rest.copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        bytes
    }
}

/// The kernel's shader. It does no arithmetic that the probe has a say in.
pub fn shader(target: &Target) -> Result<Shader, Error> {
    let parameters = &[ParameterKind::Value { size: BYTES as u32 }];
    compile_call(target, &Interface { parameters, images: &[], group_size: GROUP_SIZE }, "transfer", |b| {
        let words: Vec<_> = (0..2 * LONGS + WORDS).map(|word| b.input_word(Input::Argument(0), word)).collect();
        let (halves, words) = words.split_at(2 * usize::from(LONGS));
        let mut arguments: Vec<_> = halves.chunks(2).map(|pair| b.concat(pair[0], pair[1])).collect();
        arguments.push(b.leaf(Op::Query(Query::GlobalId, 0), Type::I64));
        arguments.extend(words);
        arguments
    })
}
