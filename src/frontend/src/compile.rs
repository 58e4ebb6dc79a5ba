//! Runs one program through clang and llvm-spirv.

use std::{
    fs::{self, File},
    io,
    path::{self, Path, PathBuf},
    process::Command,
    time::Instant,
};

use crate::{
    Device, Error, Options, Toolchain, Warnings,
    includes::{self, Overlay},
    process::{self, End, Ended, Output, Running},
};

const PRELUDE: &str = include_str!("../include/prelude.h");
const FALLBACK: &str = include_str!("../include/fallback.h");

/// Unoptimised code is the only kind that llvm-spirv translates reliably.
const CLANG_ARGUMENTS: &str = "-target spir64 -x cl -c -emit-llvm -O0 -Xclang -disable-O0-optnone -fgnu89-inline \
    -cl-kernel-arg-info -nostdlibinc -fno-color-diagnostics -fno-crash-diagnostics";

const TRANSLATOR_ARGUMENTS: &str =
    "--spirv-mem2reg --spirv-max-version=1.4 --preserve-ocl-kernel-arg-type-metadata-through-string -o - -";

const EXTENSIONS: &str = "+SPV_KHR_no_integer_wrap_decoration,+SPV_KHR_linkonce_odr,+SPV_KHR_expect_assume,\
    +SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_subgroup_rotate";

/// One translation unit and all that its SPIR-V depends on, but for the toolchain and included files.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Request<'a> {
    /// The program's text, which need not be UTF-8.
    pub source: &'a [u8],
    /// The embedded headers. They hide files of the same name, and of two with one name the first counts.
    pub headers: &'a [Header<'a>],
    /// The options of the build.
    pub options: &'a Options,
    /// The device that it is for.
    pub device: &'a Device,
}

/// A header given to `clCompileProgram`.
#[derive(Clone, Copy, Debug, Hash)]
pub struct Header<'a> {
    /// The name by which it is included.
    pub name: &'a str,
    /// Its text.
    pub source: &'a [u8],
}

/// A translation unit as SPIR-V.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Compiled {
    /// A module for the OpenCL environment, of version 1.4 at most.
    pub spirv: Vec<u8>,
    /// The warnings, for the build log.
    pub log: String,
    /// The files that were included. A relative path was found from the working directory, so a cache that reads it
    /// again as it stands also notices a change of directory.
    pub includes: Vec<PathBuf>,
    /// Paths with no file, earlier on the search path than one of `includes`. A cached result is stale once one exists.
    pub absent: Vec<PathBuf>,
}

impl Toolchain {
    /// Compiles one translation unit.
    pub fn compile(&self, request: &Request) -> Result<Compiled, Error> {
        let scratch = tempfile::Builder::new().prefix("scoria-").tempdir();
        let scratch = scratch.map_err(Error::io("make a temporary directory"))?;
        let job = Job::prepare(self, request, scratch.path()).map_err(Error::io("write temporary files"))?;
        match job.attempt("") {
            // The first failure describes the source as it was written.
            Err(Error::Crashed { tool, how, log }) if tool == self.translator => {
                job.attempt(FALLBACK).map_err(|_| Error::Crashed { tool, how, log })
            }
            result => result,
        }
    }
}

/// A request with its files in place.
struct Job<'a> {
    toolchain: &'a Toolchain,
    request: &'a Request<'a>,
    search_path: Vec<PathBuf>,
    overlay: Option<Overlay>,
    deadline: Instant,
    source: PathBuf,
    prelude: PathBuf,
    rule: PathBuf,
    spirv: PathBuf,
}

impl<'a> Job<'a> {
    fn prepare(toolchain: &'a Toolchain, request: &'a Request, scratch: &Path) -> io::Result<Self> {
        let scratch = path::absolute(scratch)?;
        let source = scratch.join("source.cl");
        fs::write(&source, includes::without_terminator(request.source))?;
        Ok(Self {
            toolchain,
            request,
            search_path: includes::search_path(&request.options.include_directories),
            overlay: (!request.headers.is_empty()).then(|| Overlay::write(request.headers, &scratch)).transpose()?,
            deadline: Instant::now() + toolchain.time_limit,
            source,
            prelude: scratch.join("scoria.h"),
            rule: scratch.join("includes.d"),
            spirv: scratch.join("module.spv"),
        })
    }

    fn attempt(&self, workarounds: &str) -> Result<Compiled, Error> {
        let open = || {
            fs::write(&self.prelude, [PRELUDE, &self.request.device.corrections(), workarounds].concat())?;
            Ok((File::open(&self.source)?, io::pipe()?, File::create(&self.spirv)?))
        };
        let (source, (bitcode_in, bitcode_out), spirv) = open().map_err(Error::io("write temporary files"))?;

        // Most of a small build is the two tools loading LLVM, so they start together.
        let clang = Running::start(self.clang(), source, Output::To(bitcode_out.into()))?;
        let translator = Running::start(self.translator(), bitcode_in, Output::To(spirv.into()))?;

        let Ended { tool, end, log } = clang.finish(self.deadline);
        match end {
            End::Status(status) if status.success() => {}
            End::Status(_) | End::Unknown if has_errors(&log) => return Err(Error::Rejected { log }),
            // Without a status, a crash shows as the translator finding no bitcode.
            End::Unknown => {}
            End::Status(_) | End::TimedOut => return Err(self.failure(tool, end, log)),
        }

        let translated = translator.finish(self.deadline);
        let spirv = fs::read(&self.spirv).map_err(Error::io("read llvm-spirv's output"))?;
        let succeeded = match translated.end {
            End::Status(status) => status.success(),
            End::Unknown => translated.log.is_empty(),
            End::TimedOut => false,
        };
        if !succeeded || !is_whole(&spirv) {
            return Err(self.failure(translated.tool, translated.end, log + without_backtrace(&translated.log)));
        }
        let includes = self.included().map_err(Error::io("read the list of included files"))?;
        Ok(Compiled { spirv, log, absent: includes::shadows(&includes, &self.search_path), includes })
    }

    fn clang(&self) -> Command {
        let Request { options, device, .. } = self.request;
        let math = options.math;
        let switches = [
            (math.single_precision_constant, "-cl-single-precision-constant"),
            (math.correctly_rounded_divide_sqrt, "-cl-fp32-correctly-rounded-divide-sqrt"),
            (math.mad_enable, "-cl-mad-enable"),
            (math.no_signed_zeros, "-cl-no-signed-zeros"),
            (math.unsafe_optimizations, "-cl-unsafe-math-optimizations"),
            (math.finite_only, "-cl-finite-math-only"),
            (math.fast_relaxed, "-cl-fast-relaxed-math"),
            (options.warnings == Warnings::Ignore, "-w"),
            (options.warnings == Warnings::Fail, "-Werror"),
        ];
        let mut command = process::command(&self.toolchain.clang);
        command.args(CLANG_ARGUMENTS.split(' ')).arg(format!("-cl-std={}", options.standard.name()));
        if self.toolchain.version < 17 {
            command.args(["-Xclang", "-no-opaque-pointers"]);
        }
        command.args(switches.iter().filter(|(on, _)| *on).map(|(_, switch)| switch));
        command.args(device.arguments(options.standard));
        command.args(options.defines().iter().flat_map(|define| ["-D", define]));
        for directory in &self.search_path {
            command.arg("-I").arg(directory);
        }
        if let Some(overlay) = &self.overlay {
            command.arg("-ivfsoverlay").arg(&overlay.file);
        }
        command.arg("-include").arg(&self.prelude).args(["-MD", "-MT", "module", "-MF"]).arg(&self.rule);
        command.args(["-o", "-", "-"]);
        command
    }

    fn translator(&self) -> Command {
        let mut command = process::command(&self.toolchain.translator);
        // Without this a table has at most 65,532 elements. Later versions rename it, and refuse an unknown name.
        let long_tables = if self.toolchain.version < 17 { ",+SPV_INTEL_long_constant_composite" } else { "" };
        command.arg(format!("--spirv-ext={EXTENSIONS}{long_tables}"));
        command.args(TRANSLATOR_ARGUMENTS.split(' ')).env("LLVM_DISABLE_SYMBOLIZATION", "1");
        command
    }

    fn failure(&self, tool: PathBuf, end: End, log: String) -> Error {
        match end {
            End::TimedOut => Error::TimedOut { tool, limit: self.toolchain.time_limit, log },
            End::Status(status) if !status.success() => Error::Crashed { tool, how: status.to_string(), log },
            End::Status(_) | End::Unknown => Error::Crashed { tool, how: "it made no module".into(), log },
        }
    }

    /// The user's files among those that clang read.
    fn included(&self) -> io::Result<Vec<PathBuf>> {
        let mut files = includes::prerequisites(&fs::read(&self.rule)?);
        let embedded = |file: &Path| self.overlay.as_ref().is_some_and(|overlay| overlay.holds(file));
        files.retain(|file| *file != self.prelude && !file.ends_with("include/opencl-c-base.h") && !embedded(file));
        Ok(files)
    }
}

/// Whether clang's log ends with a count of errors, like `1 warning and 2 errors generated.`
fn has_errors(log: &str) -> bool {
    log.ends_with(" error generated.\n") || log.ends_with(" errors generated.\n")
}

fn without_backtrace(log: &str) -> &str {
    log.split_once("PLEASE submit a bug report").map_or(log, |(message, _)| message)
}

/// Whether `spirv` is a header and whole instructions, as it would not be if its writer had been cut short.
fn is_whole(spirv: &[u8]) -> bool {
    const MAGIC: u32 = 0x0723_0203;
    const HEADER_WORDS: usize = 5;
    let (words, rest) = spirv.as_chunks::<4>();
    let word = |at: usize| words.get(at).map(|&bytes| u32::from_ne_bytes(bytes));
    let mut at = HEADER_WORDS;
    while let Some(length @ 1..) = word(at).map(|first| first >> 16) {
        at += length as usize;
    }
    rest.is_empty() && word(0) == Some(MAGIC) && at == words.len()
}
