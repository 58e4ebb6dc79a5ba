//! Makes SPIR-V as an application's own build would: with stock tools, and none of the driver's workarounds.

use std::{
    ffi::OsStr,
    io::{Seek, Write},
    process::Command,
    sync::LazyLock,
};

use scoria_frontend::Toolchain;

static TOOLCHAIN: LazyLock<Toolchain> = LazyLock::new(|| Toolchain::find().unwrap_or_else(|error| panic!("{error}")));

/// Runs a program as a filter, and returns its output or its complaint.
pub fn filter(program: impl AsRef<OsStr>, arguments: &str, input: &[u8]) -> Result<Vec<u8>, String> {
    let mut command = Command::new(program);
    let mut file = tempfile::tempfile().expect("a temporary file");
    file.write_all(input).and_then(|()| file.rewind()).expect("room for a temporary file");
    match command.args(arguments.split_whitespace()).stdin(file).output() {
        Ok(output) if output.status.success() => Ok(output.stdout),
        Ok(output) => Err(format!("{command:?}: {}\n{}", output.status, String::from_utf8_lossy(&output.stderr))),
        Err(error) => Err(format!("{command:?}: {error}")),
    }
}

#[track_caller]
fn must(result: Result<Vec<u8>, String>) -> Vec<u8> {
    match result {
        Ok(output) => output,
        Err(complaint) => panic!("{complaint}"),
    }
}

/// Compiles OpenCL C with clang's `options`, such as `-O2 -cl-std=CL2.0`.
#[track_caller]
pub fn compile(source: &str, options: &str) -> Vec<u8> {
    let pointers = if TOOLCHAIN.version() < 17 { "-Xclang -no-opaque-pointers" } else { "" };
    let arguments = format!("-target spir64 {pointers} {options} -emit-llvm -c -x cl - -o -");
    let bitcode = must(filter(TOOLCHAIN.clang(), &arguments, source.as_bytes()));
    must(filter(TOOLCHAIN.translator(), "--spirv-max-version=1.4 - -o -", &bitcode))
}

/// Assembles SPIR-V 1.2, and checks that it is valid for OpenCL.
#[track_caller]
pub fn assemble(text: &str) -> Vec<u8> {
    let module = assemble_unchecked(text);
    must(filter("spirv-val", "--target-env opencl2.2 -", &module));
    module
}

/// Assembles SPIR-V 1.2 that may be invalid.
#[track_caller]
pub fn assemble_unchecked(text: &str) -> Vec<u8> {
    must(filter("spirv-as", "--target-env spv1.2 - -o -", text.as_bytes()))
}
