//! `scoria statistics`: what a device's own compiler makes of captured kernels.

use std::io::{self, Write};
use std::path::PathBuf;

use clap::{Arg, ArgMatches, Command, value_parser};

use crate::Result;

pub fn command() -> Command {
    let captures = Arg::new("captures").value_name("FILE").help("A .json file that SCORIA_CAPTURE wrote");
    Command::new("statistics")
        .about("Compile captured kernels for a device, and print its driver's counts of instructions and registers")
        .args([captures.required(true).num_args(1..).value_parser(value_parser!(PathBuf)), crate::device_option()])
}

pub fn main(arguments: &ArgMatches) -> Result<()> {
    let device = crate::device(arguments)?;
    for path in arguments.get_many::<PathBuf>("captures").into_iter().flatten() {
        let statistics = device.statistics(path).map_err(|error| format!("{}: {error}", path.display()))?;
        let lines: String = statistics.iter().map(|(name, value)| format!("  {name}: {value}\n")).collect();
        io::stdout().write_all(format!("{}\n{lines}", path.display()).as_bytes())?;
    }
    Ok(())
}
