//! `scoria profile`: runs a program as `scoria run` does, and then says where its time went.

mod summary;
mod table;
mod timeline;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use clap::{Arg, ArgMatches, Command, value_parser};
use signal_hook::consts::{SIGINT, SIGQUIT};

use self::summary::Summary;
use crate::run::{self, NotRun};

pub fn command() -> Command {
    let file = |name| Arg::new(name).long(name).value_name("FILE").value_parser(value_parser!(PathBuf));
    Command::new("profile").about("Run a program on Scoria, and print where its time went").args([
        file("output").short('o').help("Write the table there, in place of standard error"),
        file("trace").help("Also write the timeline there, for Perfetto"),
        run::program_argument(),
    ])
}

/// Gives the program's own status, as a shell would.
pub fn main(arguments: &ArgMatches) -> ExitCode {
    profile(arguments).unwrap_or_else(NotRun::report)
}

fn profile(arguments: &ArgMatches) -> Result<ExitCode, NotRun> {
    // A place that cannot be written is better found now than after a long run.
    let create = |name| {
        let open =
            |path: &PathBuf| File::create(path).map_err(|error| NotRun::own(format!("{}: {error}", path.display())));
        arguments.get_one(name).map(open).transpose()
    };
    let mut program = run::program(arguments)?;
    let output = create("output")?;
    let trace = create("trace")?;
    let directory = tempfile::Builder::new().prefix("scoria-profile-").tempdir().map_err(NotRun::own)?;
    // The terminal sends these to the program too, and a program that runs for ever deserves its table.
    for signal in [SIGINT, SIGQUIT] {
        signal_hook::flag::register(signal, Default::default()).map_err(NotRun::own)?;
    }

    let started = Instant::now();
    program.env("SCORIA_TRACE", std::path::absolute(directory.path()).map_err(NotRun::own)?);
    let status = program.status().map_err(|error| NotRun::of(&program, &error))?;
    report(directory.path(), started.elapsed(), output, trace).map_err(NotRun::own)?;
    let code = status.code().or(status.signal().map(|signal| 128 + signal));
    Ok(ExitCode::from(code.unwrap_or(1) as u8))
}

fn report(directory: &Path, elapsed: Duration, output: Option<File>, trace: Option<File>) -> io::Result<()> {
    let mut summary = Summary::default();
    let mut merged = trace.map(BufWriter::new).map(timeline::Writer::new).transpose()?;
    for file in fs::read_dir(directory)? {
        timeline::read(&file?.path(), |text, event| {
            summary.add(event);
            merged.as_mut().map_or(Ok(()), |merged| merged.append(text))
        })?;
    }
    merged.map(timeline::Writer::finish).transpose()?;
    let text = summary.tables(elapsed);
    output.map_or_else(|| io::stderr().write_all(text.as_bytes()), |mut file| file.write_all(text.as_bytes()))
}
