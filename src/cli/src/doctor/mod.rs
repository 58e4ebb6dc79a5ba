//! `scoria doctor`: checks each link from the OpenCL loader to a running kernel, and says how to mend what is broken.

mod client;
mod description;
mod full;
mod random;
mod report;
mod vendors;

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{self, Stdio};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, fs, thread};

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use scoria_frontend::Toolchain;

use self::report::Report;
use crate::{Result, run, value};

/// Names the step of [`client`] that this process is to take, in place of being the doctor.
const STEP: &str = "_SCORIA_DOCTOR_STEP";
const TIME_LIMIT: Duration = Duration::from_secs(300);

pub fn command() -> Command {
    let full = Arg::new("full").long("full").action(ArgAction::SetTrue);
    let report = Arg::new("report").long("report").value_name("FILE").value_parser(value_parser!(PathBuf));
    let kernels = Arg::new("kernels").long("kernels").value_name("COUNT").value_parser(value_parser!(usize));
    Command::new("doctor")
        .about("Check the loader, vendor files, Vulkan devices and clang, and run a test kernel")
        .args([
            full.help(
                "Also check features, random kernels and the builtins' errors, time benchmarks, and write a report",
            ),
            report.help("Where the report goes").default_value("scoria-report.txt").requires("full"),
            kernels.help("How many of the stored random kernels to run").default_value("300").requires("full"),
        ])
}

pub fn main(arguments: &ArgMatches) -> Result<()> {
    if let Ok(step) = env::var(STEP) {
        return Ok(writeln!(io::stdout(), "{}", client::take(&step)?)?);
    }
    let mut report = Report::default();
    if arguments.get_flag("full") {
        let path: &PathBuf = value(arguments, "report");
        let save = |text: &str| fs::write(path, text).map_err(|error| format!("{}: {error}", path.display()));
        // A place that cannot be written is better found now than after minutes of work.
        save("")?;
        full::describe_system(&mut report);
        if let Some(driver) = examine(&mut report) {
            full::examine(&mut report, &driver, *value(arguments, "kernels"));
        }
        save(&report.text)?;
        writeln!(io::stdout(), "The report is in {}", path.display())?;
    } else {
        examine(&mut report);
    }
    match report.failures {
        0 => Ok(()),
        _ => Err("Scoria cannot work until what failed is mended".into()),
    }
}

/// Gives the driver's path, unless it stopped where the later checks could only repeat a failure.
fn examine(report: &mut Report) -> Option<PathBuf> {
    let found = run::driver().map_err(|error| error.to_string());
    let driver = report.require("Driver", found, |path| path.display().to_string(), "Install Scoria again.")?;
    let remedy = "Install an OpenCL loader. On Debian and Ubuntu: apt install ocl-icd-libopencl1";
    let loader = report.require("Loader", ask(&driver, "loader"), String::clone, remedy);
    vendors::examine(report, &driver);
    let toolchain = Toolchain::find();
    match &toolchain {
        Ok(found) => {
            report.ok("Clang", format_args!("{}, with {}", found.clang().display(), found.translator().display()))
        }
        Err(error) => {
            let text = error.to_string();
            let (reason, remedy) = text.trim_start_matches("error: ").split_once('\n').unwrap_or((&text, ""));
            report.warn("Clang", reason, remedy);
        }
    }
    loader?;

    let remedy = "Install a Vulkan loader and your GPU's Vulkan driver; `vulkaninfo --summary` should list the GPU.\n\
                  On Debian and Ubuntu: apt install libvulkan1 mesa-vulkan-drivers";
    let devices = report.require("Devices", ask(&driver, "devices"), String::clone, remedy)?;
    let routes = if toolchain.is_ok() { &["SPIR-V", "source"][..] } else { &["SPIR-V"] };
    for index in 0..devices.lines().filter(|line| line.starts_with(char::is_numeric)).count() {
        let remedy = "Update the device's Vulkan driver, or set SCORIA_ASSUME to go without the probe.";
        report.require(
            &format!("Device {index}"),
            ask(&driver, &format!("description {index}")),
            String::clone,
            remedy,
        );
        if ask(&driver, &format!("caps-loops {index}")).is_ok_and(|answer| answer.trim() == "true") {
            let finding =
                format!("device {index} stops loops after 65,535 iterations, and a kernel that needs more fails");
            let remedy = "Update Mesa to version 25 or newer.\nOn Debian 12: apt install -t bookworm-backports mesa-vulkan-drivers";
            report.warn("Long loops", finding, remedy);
        }
        for route in routes {
            let what = format!("from {route}, on device {index}");
            let outcome = ask(&driver, &format!("kernel {index} {route}")).map_err(|why| format!("{what}\n{why}"));
            let remedy = match *route {
                "source" => "If the kernel ran from SPIR-V, name another clang in SCORIA_CLANG.",
                _ => "Update the device's Vulkan driver. If that does not help, report this output as a bug in Scoria.",
            };
            report.require("Test kernel", outcome, |_| what, remedy);
        }
    }
    Some(driver)
}

/// Takes a step in a child process, since a broken Vulkan driver may crash or hang. Returns all that the child said.
fn ask(driver: &Path, step: &str) -> Result<String, String> {
    ask_with(driver, step, &[])
}

/// The same with more variables set.
fn ask_with(driver: &Path, step: &str, variables: &[(&str, String)]) -> Result<String, String> {
    let attempt = || -> io::Result<Result<String, String>> {
        let (mut reader, writer) = io::pipe()?;
        let mut child = process::Command::new(env::current_exe()?)
            .arg("doctor")
            .envs([(STEP, step), ("SCORIA_LOG", "error"), ("SCORIA_CACHE", "0"), ("RUST_BACKTRACE", "0")])
            .envs(run::loader_settings(driver))
            .envs(variables.iter().cloned())
            .stdin(Stdio::piped())
            .stdout(writer.try_clone()?)
            .stderr(writer)
            .spawn()?;
        // A step that takes no input may already have ended.
        let _ = child.stdin.take().map(|mut input| input.write_all(full::ROUNDS.as_bytes()));
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            let mut said = Vec::new();
            sender.send(reader.read_to_end(&mut said).map(|_| said))
        });
        let Ok(said) = receiver.recv_timeout(TIME_LIMIT) else {
            child.kill()?;
            return Ok(Err(format!("no answer in {TIME_LIMIT:?}")));
        };
        let said = String::from_utf8_lossy(&said?).replace("scoria: ", "");
        let status = child.wait()?;
        Ok(match status.code() {
            Some(0) => Ok(said),
            Some(_) => Err(said),
            None => Err(format!("{said}it crashed ({status})")),
        })
    };
    attempt().unwrap_or_else(|error| Err(format!("cannot start the check: {error}")))
}
