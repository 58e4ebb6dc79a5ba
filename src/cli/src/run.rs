//! `scoria run`: starts a program with Scoria as its only OpenCL platform.

use std::ffi::OsString;
use std::fmt::Display;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::{env, io};

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::Result;

/// Where the driver lies from this program: beside it in a build directory, or in an installation.
const DRIVER_PLACES: [&str; 2] = ["libscoria.so", "../lib/scoria/libscoria.so"];

/// Why a program did not run, with the status that `env` would give.
pub struct NotRun {
    message: String,
    status: u8,
}

impl NotRun {
    /// A failure of this command's own.
    pub fn own(cause: impl Display) -> Self {
        Self { message: cause.to_string(), status: 125 }
    }

    pub fn of(program: &process::Command, error: &io::Error) -> Self {
        let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
        Self { message: format!("cannot run {}: {error}", program.get_program().display()), status }
    }

    pub fn report(self) -> ExitCode {
        eprintln!("scoria: {}", self.message);
        ExitCode::from(self.status)
    }
}

pub fn command() -> Command {
    Command::new("run").about("Run a program with Scoria as its only OpenCL platform").arg(program_argument())
}

/// Returns only if the program did not start.
pub fn main(arguments: &ArgMatches) -> ExitCode {
    let replace = |mut program: process::Command| {
        let error = program.exec();
        NotRun::of(&program, &error)
    };
    program(arguments).map_or_else(NotRun::report, |program| replace(program).report())
}

pub fn program_argument() -> Arg {
    let words = Arg::new("command").value_name("COMMAND").help("The program and its arguments");
    words.required(true).num_args(1..).trailing_var_arg(true).value_parser(value_parser!(OsString))
}

/// What [`program_argument`] names, ready to run on Scoria.
pub fn program(arguments: &ArgMatches) -> Result<process::Command, NotRun> {
    let words: Vec<&OsString> = arguments.get_many("command").into_iter().flatten().collect();
    let mut program = process::Command::new(words[0]);
    program.args(&words[1..]).envs(loader_settings(&driver().map_err(NotRun::own)?));
    Ok(program)
}

/// The `libscoria.so` that came with this program.
pub fn driver() -> Result<PathBuf> {
    let program = env::current_exe()?;
    let found = DRIVER_PLACES.iter().find_map(|place| program.with_file_name(place).canonicalize().ok());
    Ok(found.ok_or_else(|| format!("libscoria.so is neither beside {} nor in ../lib/scoria", program.display()))?)
}

/// The variables that make either loader open `driver` and no other, with no vendor file.
///
/// ocl-icd takes the first for a library. Khronos's loader finds no directory there, and opens the second.
pub fn loader_settings(driver: &Path) -> Vec<(&'static str, OsString)> {
    let mut settings = vec![("OCL_ICD_VENDORS", driver.into()), ("OCL_ICD_FILENAMES", driver.into())];
    // The wheel and the tarball carry a loader, for a machine that has none.
    let carried = driver.with_file_name("loader");
    if carried.is_dir() && cl3::load_library().is_err() {
        let mut path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        path.push(if path.is_empty() { "" } else { ":" });
        path.push(carried);
        settings.push(("LD_LIBRARY_PATH", path));
    }
    settings
}
