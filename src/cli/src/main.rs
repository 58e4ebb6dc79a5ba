//! The `scoria` command. `docs/install.md` describes it.

mod cache;
mod doctor;
mod profile;
mod run;
mod statistics;
mod translate;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::{Arg, ArgMatches, Command, value_parser};
use clap_complete::Shell;
use scoria_runtime::Device;

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

fn command() -> Command {
    let shell = Arg::new("shell").value_name("SHELL").required(true).value_parser(value_parser!(Shell));
    let completions = Command::new("completions").about("Print a shell's completions for this command").arg(shell);
    Command::new("scoria")
        .about("Tools for Scoria, an OpenCL driver that runs on Vulkan")
        .version(env!("CARGO_PKG_VERSION"))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands([
            doctor::command(),
            run::command(),
            profile::command(),
            translate::command(),
            statistics::command(),
            cache::command(),
            completions,
        ])
}

fn main() -> ExitCode {
    let result = match command().get_matches().subcommand() {
        Some(("doctor", arguments)) => doctor::main(arguments),
        Some(("run", arguments)) => return run::main(arguments),
        Some(("profile", arguments)) => return profile::main(arguments),
        Some(("translate", arguments)) => translate::main(arguments),
        Some(("statistics", arguments)) => statistics::main(arguments),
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

fn device_option() -> Arg {
    let option = Arg::new("device").long("device").value_name("INDEX").value_parser(value_parser!(usize));
    option.help("The device, as `scoria doctor` numbers them").default_value("0")
}

/// The device that [`device_option`] chose.
fn device(arguments: &ArgMatches) -> Result<&'static Device> {
    let index: usize = *value(arguments, "device");
    Ok(Device::all().get(index).ok_or_else(|| format!("there is no device {index}; try `scoria doctor`"))?)
}

/// An argument that is required or has a default.
fn value<'a, T: Clone + Send + Sync + 'static>(arguments: &'a ArgMatches, name: &str) -> &'a T {
    arguments.get_one(name).expect("clap supplies the argument")
}
