//! Why a module cannot be read, linked or compiled. The messages go into the build log.

use std::fmt::Display;

use thiserror::Error;

use crate::limits::{MAX_INSTRUCTIONS, MAX_LOOP_NESTING};

/// A failure of the compiler.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Error {
    /// The bytes are not a SPIR-V module that can be split into instructions.
    #[error("not a usable SPIR-V module: {0}")]
    Container(&'static str),
    /// The module's version is outside [`SPIRV_VERSIONS`](crate::SPIRV_VERSIONS).
    #[error("SPIR-V {0}.{1} is not supported")]
    Version(u8, u8),
    /// An instruction is malformed or unsupported.
    #[error("{instruction} at word {word}{}: {problem}", function.as_ref().map_or(String::new(), |name| format!(" in function `{name}`")))]
    Instruction {
        /// The instruction's name.
        instruction: String,
        /// Its offset in the module.
        word: usize,
        /// The function that holds it.
        function: Option<String>,
        /// What is wrong with it.
        problem: Problem,
    },
    /// No module defines a function or variable that is used.
    #[error("undefined symbol `{symbol}`, used by `{user}`")]
    Undefined {
        /// The missing name.
        symbol: String,
        /// The function or variable that uses it.
        user: String,
    },
    /// A kernel reaches something that the front end could not translate, such as inline assembly.
    #[error("{reason}, and `{user}` reaches it")]
    Refused {
        /// What it is and where, in the front end's words.
        reason: String,
        /// The kernel.
        user: String,
    },
    /// Two modules define the same name.
    #[error("`{0}` is defined more than once")]
    Duplicate(String),
    /// An import and its definition disagree.
    #[error("`{0}` is declared and defined with different types")]
    Conflict(String),
    /// A function calls itself, which OpenCL forbids.
    #[error("function `{0}` is recursive")]
    Recursion(String),
    /// A limit of the compiler is exceeded.
    #[error("`{name}` has more than {limit} {what}")]
    TooLarge {
        /// The function or variable.
        name: String,
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: u64,
    },
    /// A limit on a whole module is exceeded.
    #[error("the module has more than {limit} {what}")]
    ModuleTooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that is allowed.
        limit: usize,
    },
    /// A kernel uses something that the device lacks.
    #[error("`{function}` uses {feature}, which the device lacks")]
    Lacking {
        /// The function that uses it.
        function: String,
        /// What is missing.
        feature: &'static str,
    },
    /// A kernel could never end.
    #[error(
        "`{0}` would hang: every work-item takes one lock, and the holder waits for the rest before it releases it"
    )]
    Deadlock(String),
    /// A bug in the compiler itself.
    #[error("internal compiler error in {stage}: {detail}")]
    Internal {
        /// The pass that went wrong.
        stage: &'static str,
        /// The broken invariant.
        detail: String,
        /// The function's IR, which is too long for a message.
        listing: String,
    },
}

/// What is wrong with one instruction.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Problem {
    /// The compiler does not know the opcode, or it is out of place.
    #[error("the instruction is not supported here")]
    Opcode,
    /// It uses a feature that the compiler lacks.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// One of those two, in a module that needs extensions which the compiler lacks.
    #[error("{cause}; it needs {extensions}, which Scoria lacks")]
    Extension {
        /// The problem itself.
        cause: Box<Problem>,
        /// The names of those that may be to blame.
        extensions: String,
    },
    /// It ends before its operands do.
    #[error("an operand is missing")]
    MissingOperand,
    /// An id stands for nothing, or for the wrong kind of thing.
    #[error("%{id} is not {expected}")]
    Expected {
        /// The id.
        id: u32,
        /// What it should have been.
        expected: &'static str,
    },
    /// Its operands or result have types that it cannot take.
    #[error("the types of its operands and result do not fit")]
    Types,
    /// It takes its function past the limit.
    #[error("the function has more than {MAX_INSTRUCTIONS} instructions")]
    TooMany,
    /// It breaks another rule of SPIR-V.
    #[error("{0}")]
    Invalid(&'static str),
}

/// Something in a module that runs, but perhaps not as its author meant.
#[derive(Clone, Debug, Error, PartialEq, Eq)]
pub enum Warning {
    /// A sampler literal is no valid sampler.
    #[error("a constant sampler {0}")]
    Sampler(&'static str),
    /// A function computes with doubles, which the device lacks.
    #[error(
        "`{0}` computes in double precision, which this device does in software, some thirty times slower; \
         a literal such as 0.3 is a double, unless it is written 0.3f or SCORIA_DISABLE=doubles is set"
    )]
    SoftwareDoubles(String),
}

impl Problem {
    /// Whether the module may be valid, and it is the compiler that falls short.
    pub(crate) fn is_lack(&self) -> bool {
        matches!(self, Self::Opcode | Self::Unsupported(_) | Self::Extension { .. })
    }
}

impl Error {
    /// Whether the compiler or the device falls short. That fails only the kernels which need what is lacking.
    pub(crate) fn is_lack(&self) -> bool {
        matches!(self, Self::Lacking { .. }) || matches!(self, Self::Instruction { problem, .. } if problem.is_lack())
    }

    pub(crate) fn internal(stage: &'static str, detail: impl Display, function: impl Display) -> Self {
        Self::Internal { stage, detail: detail.to_string(), listing: function.to_string() }
    }

    /// The IR in which an internal error was found. Any other error has none.
    pub fn listing(&self) -> &str {
        if let Self::Internal { listing, .. } = self { listing } else { "" }
    }

    pub(crate) fn too_deep(function: &str) -> Self {
        Self::TooLarge { name: function.into(), what: "nested loops", limit: MAX_LOOP_NESTING as u64 }
    }
}
