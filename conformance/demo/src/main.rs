//! Runs five small OpenCL programs from SPIR-V and checks them against the host.
//!
//! Usage: `scoria-demo [DIRECTORY]`, where the pictures are written.

mod black_scholes;
mod collatz;
mod mandelbrot;
mod picture;
mod pipeline;
mod swirl;

use std::{env, error::Error, path::PathBuf, process::ExitCode};

use scoria_conformance::{Client, cl3::device::CL_DEVICE_NAME};

/// What an example found, in a line.
type Outcome = Result<String, Box<dyn Error>>;

fn main() -> ExitCode {
    let directory = PathBuf::from(env::args_os().nth(1).unwrap_or_else(|| ".".into()));
    let cl = match Client::open() {
        Ok(cl) => cl,
        Err(error) => {
            eprintln!("No OpenCL device ({error}). SCORIA_LOG=info says why.");
            return ExitCode::FAILURE;
        }
    };
    println!("{} on {}", cl.platform_name(), cl.info::<String>(CL_DEVICE_NAME));
    let report = |name, outcome: Outcome| {
        match &outcome {
            Ok(line) => println!("  {name:<14} {line}"),
            Err(error) => println!("  {name:<14} FAILED: {error}"),
        }
        outcome.is_ok()
    };
    let passed = [
        report("Black-Scholes", black_scholes::run(&cl)),
        report("Mandelbrot", mandelbrot::run(&cl, &directory)),
        report("Image filter", swirl::run(&cl, &directory)),
        report("Pipeline", pipeline::run(&cl)),
        report("Collatz", collatz::run(&cl)),
    ];
    if passed.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}
