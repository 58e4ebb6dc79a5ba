//! `scoria doctor --full`: random kernels, features, the builtins' errors and the benchmarks, on the first device.

use std::path::Path;
use std::{env, fs};

use half::f16;
use scoria_conformance::accuracy::cases::{self, Case};
use scoria_conformance::accuracy::{Finding, Real, measure};
use scoria_conformance::{Client, features};
use scoria_frontend::Toolchain;

use super::{Report, ask, random};
use crate::Result;

/// What a benchmark's process reads. The first round only warms up.
pub const ROUNDS: &str = "0\n1\n2\n3\n";
const TYPES: [&str; 3] = [f32::NAME, f64::NAME, f16::NAME];
const FAMILIES: [&str; 4] = ["arithmetic", "exact", "exponential", "trigonometric"];
const ABSENT: &str = "the device lacks it";

pub fn describe_system(report: &mut Report) {
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap_or_default();
    let system = format!("{}, on Linux {} for {}", env!("CARGO_PKG_VERSION"), kernel.trim(), env::consts::ARCH);
    let settings = env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"SCORIA_"));
    let settings: String = settings.map(|(name, value)| format!("\n{}={}", name.display(), value.display())).collect();
    report.ok("Scoria", system + &settings);
}

pub fn examine(report: &mut Report, driver: &Path, random_kernels: usize) {
    if Toolchain::find().is_err() {
        let why = "the full checks are OpenCL C, and there is no clang".to_owned();
        report.require("Full checks", Err::<(), _>(why), |()| String::new(), "Install clang, as said above.");
        return;
    }
    random::examine(report, driver, random_kernels);
    let features = features::ALL.iter().map(|feature| ("Feature", feature.name.to_owned()));
    let accuracy = TYPES.iter().flat_map(|ty| FAMILIES.map(|family| ("Accuracy", format!("{ty} {family}"))));
    let benchmarks = scoria_bench::self_contained().map(|name| ("Benchmark", name.to_owned()));
    let steps: Vec<_> = features.chain(accuracy).chain(benchmarks).collect();
    for (done, (subject, name)) in (1..).zip(&steps) {
        let said = ask(driver, &format!("{} {name}", subject.to_lowercase()));
        let said = if *subject == "Benchmark" { said.map(|times| least_time(&times)) } else { said };
        let title = format!("{done}/{} {name}", steps.len());
        let separator = |said: &str| match said.trim().lines().count() {
            0 => "",
            1 => ": ",
            _ => "\n",
        };
        let titled = |said: String| format!("{title}{}{}", separator(&said), said.trim());
        report.require(subject, said.map(titled).map_err(titled), String::clone, "");
    }
    if report.failures > 0 {
        report.warn("Result", format!("{} checks failed", report.failures), "Attach the report to a bug report.");
    }
}

fn least_time(said: &str) -> String {
    let seconds = said.lines().filter_map(|line| line.parse::<f64>().ok()).skip(1).reduce(f64::min);
    seconds.map_or(ABSENT.into(), |seconds| format!("{:.3} ms", seconds * 1e3))
}

/// Takes one of the steps that [`examine`] asks for, and returns what it found.
pub fn take(step: &str) -> Result<String> {
    match step.split_once(' ').ok_or("a step has a name")? {
        ("benchmark", name) => scoria_bench::serve(name).map(|()| String::new()),
        ("feature", name) => {
            let feature = features::ALL.iter().find(|feature| feature.name == name).ok_or("no such feature")?;
            let cl = Client::open()?;
            let applies = feature.extension.is_empty() || cl.has_extension(feature.extension);
            if applies { feature.check(&cl).map(|()| String::new()) } else { Ok(ABSENT.into()) }
        }
        (_, name) => match name.split_once(' ').ok_or("no such table")? {
            (f32::NAME, family) => accuracy::<f32>("", family, cases::SINGLE_ARITHMETIC),
            (f64::NAME, family) => accuracy::<f64>("cl_khr_fp64", family, cases::DOUBLE_ARITHMETIC),
            (_, family) => accuracy::<f16>("cl_khr_fp16", family, cases::HALF_ARITHMETIC),
        },
    }
}

fn accuracy<T: Real>(extension: &str, family: &str, arithmetic: &[Case]) -> Result<String> {
    let cl = Client::open()?;
    if !extension.is_empty() && !cl.has_extension(extension) {
        return Ok(ABSENT.into());
    }
    let tables = [arithmetic, cases::EXACT, cases::EXPONENTIAL, cases::TRIGONOMETRIC];
    let (_, table) = FAMILIES.into_iter().zip(tables).find(|&(name, _)| name == family).ok_or("no such table")?;
    let findings = measure::<T>(&cl, table);
    let text = findings.iter().map(|finding| format!("{finding}\n")).collect::<String>();
    if findings.iter().all(Finding::is_within_bound) { Ok(text) } else { Err(text.into()) }
}
