//! Compiles the builtin library to `$OUT_DIR/library.spv`.

use std::{env, error::Error, fs, path::PathBuf, process::ExitCode};

use scoria_frontend::{Device, Options, Request, Stage, Toolchain};

const EXTENSIONS: [&str; 7] = [
    "cl_khr_fp16",
    "cl_khr_fp64",
    "cl_khr_int64_base_atomics",
    "cl_khr_int64_extended_atomics",
    "cl_khr_subgroups",
    "cl_khr_subgroup_ballot",
    "cl_khr_subgroup_shuffle",
];

fn main() -> ExitCode {
    println!("cargo::rerun-if-changed=library");
    println!("cargo::rerun-if-env-changed=SCORIA_CLANG");
    match build() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("cannot compile the builtin library:\n{error}");
            ExitCode::FAILURE
        }
    }
}

fn build() -> Result<(), Box<dyn Error>> {
    let options = Options::parse("-cl-std=CL2.0 -I library", Stage::Compile)?;
    let device = Device {
        extensions: EXTENSIONS.map(String::from).to_vec(),
        features: vec!["__opencl_c_generic_address_space".into()],
        ..Device::default()
    };
    let request = Request { source: b"#include <library.cl>\n", headers: &[], options: &options, device: &device };
    let compiled = Toolchain::find()?.compile(&request)?;
    for line in compiled.log.lines() {
        println!("cargo::warning={line}");
    }
    let directory = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    Ok(fs::write(directory.join("library.spv"), compiled.spirv)?)
}
