//! Splits a binary into instructions.

use rspirv::spirv::{MAGIC_NUMBER, Op};

use crate::limits::MAX_MODULE_BYTES;
use crate::{Error, Problem, SPIRV_VERSIONS};

pub type Id = u32;
pub type Result<T, E = Problem> = std::result::Result<T, E>;

pub const HEADER_WORDS: usize = 5;

// The numbers of `SPV_KHR_poison_freeze`, which is newer than rspirv.
pub const ARITHMETIC_POISON: u32 = 5157;
const POISON: u32 = 5158;
pub const FREEZE: u32 = 5159;

/// The words of a module of either byte order whose instructions all end within it.
pub fn words(bytes: &[u8]) -> Result<Vec<u32>, Error> {
    if bytes.len() > MAX_MODULE_BYTES {
        return Err(Error::ModuleTooLarge { what: "bytes", limit: MAX_MODULE_BYTES });
    }
    let (chunks, rest) = bytes.as_chunks::<4>();
    let from_bytes = match chunks.first() {
        Some(&magic) if u32::from_le_bytes(magic) == MAGIC_NUMBER => u32::from_le_bytes,
        Some(&magic) if u32::from_be_bytes(magic) == MAGIC_NUMBER => u32::from_be_bytes,
        _ => return Err(Error::Container("it does not start with the magic number")),
    };
    if !rest.is_empty() || chunks.len() < HEADER_WORDS {
        return Err(Error::Container("it is cut short"));
    }
    let words: Vec<_> = chunks.iter().copied().map(from_bytes).collect();
    let [_, major, minor, _] = words[1].to_be_bytes();
    if !SPIRV_VERSIONS.contains(&(major, minor)) {
        return Err(Error::Version(major, minor));
    }
    let mut at = HEADER_WORDS;
    while let Some(first) = words.get(at) {
        match first >> 16 {
            0 => return Err(Error::Container("an instruction has a length of zero")),
            length => at += length as usize,
        }
    }
    if at > words.len() { Err(Error::Container("its last instruction is cut short")) } else { Ok(words) }
}

/// The instructions from word `at` on, of a module that [`words`] accepted.
pub fn instructions(words: &[u32], mut at: usize) -> impl Iterator<Item = Instruction<'_>> {
    std::iter::from_fn(move || {
        let first = *words.get(at)?;
        let end = at + (first >> 16) as usize;
        let instruction = Instruction { opcode: first & 0xffff, operands: &words[at + 1..end], at };
        at = end;
        Some(instruction)
    })
}

#[derive(Clone, Copy)]
pub struct Instruction<'a> {
    pub opcode: u32,
    /// The words after the first, with the result's type and id if it has them.
    pub operands: &'a [u32],
    /// Its offset in the module, in words.
    pub at: usize,
}

impl<'a> Instruction<'a> {
    pub fn op(self) -> Result<Op> {
        match self.opcode {
            POISON => Ok(Op::Undef),
            FREEZE => Ok(Op::CopyObject),
            opcode => Op::from_u32(opcode).ok_or(Problem::Opcode),
        }
    }

    pub fn is(self, op: Op) -> bool {
        self.opcode == op as u32
    }

    pub fn word(self, index: usize) -> Result<u32> {
        self.operands.get(index).copied().ok_or(Problem::MissingOperand)
    }

    /// The operands from `index` on.
    pub fn rest(self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// A literal number of one or two words.
    pub fn literal(self, index: usize, bits: u32) -> Result<u64> {
        let high = if bits > 32 { self.word(index + 1)? } else { 0 };
        Ok(u64::from(self.word(index)?) | u64::from(high) << 32)
    }

    /// A literal string and the index of the operand after it.
    pub fn string(self, index: usize) -> Result<(String, usize)> {
        let bytes: Vec<_> =
            self.rest(index).iter().flat_map(|word| word.to_le_bytes()).take_while(|&b| b != 0).collect();
        let next = index + bytes.len() / 4 + 1;
        if next > self.operands.len() {
            return Err(Problem::Invalid("a string has no end"));
        }
        Ok((String::from_utf8_lossy(&bytes).into_owned(), next))
    }

    pub fn error(self, function: Option<&str>, problem: Problem) -> Error {
        let instruction = self.op().map_or_else(|_| format!("opcode {}", self.opcode), |op| format!("Op{op:?}"));
        Error::Instruction { instruction, word: self.at, function: function.map(str::to_owned), problem }
    }
}

/// The error for a value of a SPIR-V enumeration that the compiler does not handle.
pub fn unsupported(what: &str, known: Option<impl std::fmt::Debug>, value: u32) -> Problem {
    Problem::Unsupported(known.map_or_else(|| format!("{what} {value}"), |name| format!("{what} {name:?}")))
}
