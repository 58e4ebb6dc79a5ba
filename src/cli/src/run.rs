//! `scoria run`: starts a program with Scoria as its only OpenCL platform.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{self, ExitCode};
use std::{env, io};

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::Result;

/// Where the driver lies from this program: beside it in a build directory, or in an installation.
const DRIVER_PLACES: [&str; 2] = ["libscoria.so", "../lib/scoria/libscoria.so"];

pub fn command() -> Command {
    let words = Arg::new("command").value_name("COMMAND").help("The program and its arguments");
    Command::new("run")
        .about("Run a program with Scoria as its only OpenCL platform")
        .arg(words.required(true).num_args(1..).trailing_var_arg(true).value_parser(value_parser!(OsString)))
}

/// Returns only if the program did not start, with the status that `env` would give.
pub fn main(arguments: &ArgMatches) -> ExitCode {
    let words: Vec<&OsString> = arguments.get_many("command").into_iter().flatten().collect();
    let (message, status) = match driver() {
        Ok(driver) => {
            let error = process::Command::new(words[0]).args(&words[1..]).envs(loader_settings(&driver)).exec();
            let status = if error.kind() == io::ErrorKind::NotFound { 127 } else { 126 };
            (format!("cannot run {}: {error}", words[0].display()), status)
        }
        Err(error) => (error.to_string(), 125),
    };
    eprintln!("scoria: {message}");
    ExitCode::from(status)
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
pub fn loader_settings(driver: &Path) -> [(&'static str, &Path); 2] {
    [("OCL_ICD_VENDORS", driver), ("OCL_ICD_FILENAMES", driver)]
}
