//! Translates inline PTX, NVIDIA's assembly language, to OpenCL C.
//!
//! Each `asm` statement becomes one function. Its registers are unsigned integers, which each instruction reads as its
//! own type:
//!
//! ```text
//! mul.wide.u32 $0, $1, $2;     ->     void NAME(private ulong *out0, uint r1, uint r2) {
//!                                         ulong r0 = 0;
//!                                         { uint a = r1; uint b = r2; r0 = (ulong)a * b; }
//!                                         *out0 = r0;
//!                                     }
//! ```
//!
//! No text of the statement reaches the function: registers and labels are numbered, and numbers are printed anew.

mod arithmetic;
mod conversion;
mod function;
mod memory;
mod parse;
mod types;

pub use function::{Operand, Space};
pub use parse::Statement;

/// What the functions call.
pub(crate) const SUPPORT: &str = include_str!("../../include/ptx.h");

/// Why a statement cannot be translated.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Refusal {
    /// The instruction is unknown, or has a modifier or type that is.
    #[error("the PTX instruction `{0}` is not supported")]
    Instruction(String),
    /// An operand is of the wrong kind for its place, or is an unknown register.
    #[error("the PTX instruction `{instruction}` is not supported with {operand}")]
    Operand {
        /// The instruction's name, with its modifiers.
        instruction: String,
        /// The operand, in words.
        operand: String,
    },
    /// The text is not PTX.
    #[error("the PTX `{0}` cannot be read")]
    Syntax(String),
}
