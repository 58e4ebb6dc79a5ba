//! Programs, by each of the routes that they can take to a driver.

use std::{ffi::CString, ptr};

use cl3::program;

use crate::{Client, Code, must, object, offline};

object!(
    /// A program.
    Program,
    program::release_program
);

/// How OpenCL C reaches the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// `clCreateProgramWithSource`.
    Source,
    /// `clCreateProgramWithIL`, from stock clang at `-O0`.
    O0,
    /// `clCreateProgramWithIL`, from stock clang at `-O2`.
    O2,
}

impl Route {
    /// Every route.
    pub const ALL: [Self; 3] = [Self::Source, Self::O0, Self::O2];
}

/// Why a program was not created or not built.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{code:?}\n{log}")]
pub struct BuildError {
    /// What the call returned.
    pub code: Code,
    /// The build log, if there was a program to ask.
    pub log: String,
}

impl std::fmt::Debug for BuildError {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        std::fmt::Display::fmt(self, f)
    }
}

impl From<i32> for BuildError {
    fn from(code: i32) -> Self {
        Self { code: Code(code), log: String::new() }
    }
}

impl Client {
    /// Builds OpenCL C 2.0.
    #[track_caller]
    pub fn build(&self, route: Route, source: &str) -> Program {
        self.build_with(route, source, "")
    }

    /// Builds OpenCL C, of version 2.0 unless `options` name another.
    #[track_caller]
    pub fn build_with(&self, route: Route, source: &str, options: &str) -> Program {
        let options = if options.contains("-cl-std=") { options.into() } else { format!("-cl-std=CL2.0 {options}") };
        let built = match route {
            Route::Source => self.try_source(source, &options),
            Route::O0 => self.try_il(&offline::compile(source, &format!("-O0 {options}")), ""),
            Route::O2 => self.try_il(&offline::compile(source, &format!("-O2 {options}")), ""),
        };
        match built {
            Ok(program) => program,
            Err(error) => panic!("the build by route {route:?} failed: {error}"),
        }
    }

    /// Builds SPIR-V assembly.
    #[track_caller]
    pub fn assemble(&self, text: &str) -> Program {
        self.try_il(&offline::assemble(text), "").unwrap()
    }

    /// Builds source with exactly these options.
    pub fn try_source(&self, source: impl AsRef<[u8]>, options: &str) -> Result<Program, BuildError> {
        self.try_build(self.create_source(source), options)
    }

    /// Builds a SPIR-V module.
    pub fn try_il(&self, il: &[u8], options: &str) -> Result<Program, BuildError> {
        self.try_build(Program(program::create_program_with_il(self.context(), il)?), options)
    }

    /// A program that is not yet built. Its source need not be UTF-8.
    pub fn create_source(&self, source: impl AsRef<[u8]>) -> Program {
        let text = source.as_ref().as_ptr().cast();
        let length = source.as_ref().len();
        let mut status = 0;
        let raw = crate::loader().clCreateProgramWithSource(self.context(), 1, &text, &length, &mut status);
        Program(must(raw.filter(|_| status == 0).ok_or(status)))
    }

    /// `clBuildProgram`.
    pub fn try_build(&self, program: Program, options: &str) -> Result<Program, BuildError> {
        let options = CString::new(options).expect("options hold no NUL");
        match program::build_program(program.raw(), &[self.device()], &options, None, ptr::null_mut()) {
            Ok(()) => Ok(program),
            Err(code) => Err(BuildError { code: Code(code), log: self.build_log(&program) }),
        }
    }

    /// `CL_PROGRAM_BUILD_LOG`.
    pub fn build_log(&self, program: &Program) -> String {
        must(program::get_program_build_info(program.raw(), self.device(), program::CL_PROGRAM_BUILD_LOG)).into()
    }
}
