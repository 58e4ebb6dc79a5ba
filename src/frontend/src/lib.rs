//! Compiles OpenCL C to OpenCL SPIR-V by running clang and llvm-spirv in child processes.
//!
//! ```no_run
//! use scoria_frontend::{Device, Options, Request, Stage, Toolchain};
//!
//! let device = Device { extensions: vec!["cl_khr_fp64".into()], ..Device::default() };
//! let options = Options::parse("-D SCALE=2 -cl-std=CL1.2", Stage::Build)?;
//! let source = b"kernel void scale(global double *x) { x[get_global_id(0)] *= SCALE; }";
//! let compiled = Toolchain::find()?.compile(&Request { source, headers: &[], options: &options, device: &device })?;
//! std::fs::write("scale.spv", compiled.spirv)?;
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod compile;
mod dependencies;
mod device;
mod extensions;
mod includes;
mod leniency;
mod lines;
mod options;
mod overloads;
mod process;
pub mod ptx;
mod repair;
mod texts;
mod toolchain;
mod words;

pub use compile::{Compiled, Header, Request};
pub use device::Device;
pub use options::{Math, OptionError, Options, Stage, Standard, Warnings};
pub use toolchain::Toolchain;

use std::{io, path::PathBuf, time::Duration};

/// Why source did not become SPIR-V. Its `Display` is the text for the build log.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// There is no clang with a matching llvm-spirv.
    #[error(
        "error: {reason}\nBuilding OpenCL C needs clang {}+ and llvm-spirv of the same version (on Debian and Ubuntu: \
         apt install clang-15 llvm-spirv-15), on PATH or named by SCORIA_CLANG. SPIR-V programs run without them.",
        toolchain::OLDEST
    )]
    NoToolchain {
        /// What was missing.
        reason: String,
    },
    /// The source has errors.
    #[error("{log}")]
    Rejected {
        /// Clang's diagnostics.
        log: String,
    },
    /// A tool crashed, or gave up on source that may well be valid.
    #[error("{log}error: {} failed ({how})", tool.display())]
    Crashed {
        /// The program.
        tool: PathBuf,
        /// Its exit status, in words.
        how: String,
        /// What the tools printed.
        log: String,
    },
    /// A tool ran past the time limit and was stopped.
    #[error("{log}error: {} was stopped after {limit:?}", tool.display())]
    TimedOut {
        /// The program.
        tool: PathBuf,
        /// The time limit.
        limit: Duration,
        /// What the tools printed.
        log: String,
    },
    /// A process or a temporary file could not be made.
    #[error("error: cannot {action}: {source}")]
    Io {
        /// What was being done.
        action: String,
        /// The system's answer.
        source: io::Error,
    },
}

impl Error {
    fn io(action: impl Into<String>) -> impl FnOnce(io::Error) -> Self {
        |source| Self::Io { action: action.into(), source }
    }
}
