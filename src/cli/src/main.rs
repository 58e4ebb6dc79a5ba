//! The `scoria` command. `docs/install.md` describes it.

mod cache;
mod doctor;
mod run;
mod translate;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

fn command() -> Command {
    let shell = Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell));
    let completions = Command::new("completions").about("Print a shell's completions for this command").arg(shell);
    Command::new("scoria")
        .about("Tools for Scoria, an OpenCL driver that runs on Vulkan")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([doctor::command(), run::command(), translate::command(), cache::command(), completions])
}

fn main() -> ExitCode {
    let result = match command().get_matches().subcommand() {
        Some(("doctor", _)) => doctor::main(),
        Some(("run", arguments)) => return run::main(arguments),
        Some(("translate", arguments)) => translate::main(arguments),
        Some(("cache", arguments)) => cache::main(arguments),
        Some(("completions", arguments)) => completions(arguments),
        _ => unreachable!("clap requires one of the commands"),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        // The reader, such as `head`, has had enough.
        Err(error) if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("scoria: {error}");
            ExitCode::FAILURE
        }
    }
}

fn completions(arguments: &ArgMatches) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(*value::<Shell>(arguments, "shell"), &mut command(), "scoria", &mut script);
    Ok(io::stdout().write_all(&script)?)
}

/// An argument that is required or has a default.
fn value<'a, T: Clone + Send + Sync + 'static>(arguments: &'a ArgMatches, name: &str) -> &'a T {
    arguments.get_one(name).expect("clap supplies the argument")
}
