//! Compiles the doctor's test kernel to `$OUT_DIR/squares.spv`, so that it also runs where clang is missing.

use std::{env, error::Error, fs, path::Path};

use scoria_frontend::{Device, Options, Request, Stage, Toolchain};

const SOURCE: &str = "src/doctor/squares.cl";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCE}");
    let source = fs::read(SOURCE)?;
    let options = Options::parse("", Stage::Build)?;
    let request = Request { source: &source, headers: &[], options: &options, device: &Device::default() };
    let spirv = Toolchain::find()?.compile(&request)?.spirv;
    Ok(fs::write(Path::new(&env::var("OUT_DIR")?).join("squares.spv"), spirv)?)
}
