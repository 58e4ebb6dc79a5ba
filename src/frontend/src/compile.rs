//! Runs one program through clang, the [repairs](crate::repair) and llvm-spirv.

use std::{
    fs::{self, File},
    io::{self, Write},
    net::Shutdown,
    os::{fd::OwnedFd, unix::net::UnixStream},
    path::{self, Path, PathBuf},
    process::Command,
    time::Instant,
};

use crate::{
    Device, Error, Options, Toolchain, Warnings,
    dependencies::Scan,
    extensions,
    includes::{self, Overlay},
    overloads::{self, Overloads},
    process::{self, End, Ended, Output, Running},
    repair::repair,
};

const PRELUDE: &str = include_str!("../include/prelude.h");

const CLANG_ARGUMENTS: &str = "-target spir64 -fno-color-diagnostics -fno-crash-diagnostics";

const SOURCE_ARGUMENTS: &str = "-x cl -cl-kernel-arg-info -nostdlibinc -U__OPTIMIZE__";

/// Unoptimised code is the only kind that llvm-spirv translates reliably. But at `-O0` clang leaves out the body of an
/// `extern inline` function, so this asks for the optimiser's input, without its hints.
const GENERATOR_ARGUMENTS: &str = "-S -emit-llvm -O2 -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers \
    -fno-strict-aliasing";

/// Before version 22, llvm-spirv reads only bitcode.
const ASSEMBLER_ARGUMENTS: &str = "-x ir -c -emit-llvm -w -Xclang -disable-llvm-passes -o - -";

const TRANSLATOR_ARGUMENTS: &str =
    "--spirv-mem2reg --spirv-max-version=1.4 --preserve-ocl-kernel-arg-type-metadata-through-string -o - -";

const EXTENSIONS: &str = "+SPV_KHR_no_integer_wrap_decoration,+SPV_KHR_linkonce_odr,+SPV_KHR_expect_assume,\
    +SPV_KHR_bit_instructions,+SPV_KHR_integer_dot_product,+SPV_KHR_subgroup_rotate,\
    +SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,\
    +SPV_INTEL_subgroups,+SPV_INTEL_arbitrary_precision_integers";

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
    /// The paths, with a file or without, on which the result depends. A relative one is from the working directory.
    ///
    /// There is no list if the result must not be cached, as when the source uses `__TIME__`.
    pub dependencies: Option<Vec<PathBuf>>,
}

impl Toolchain {
    /// Compiles a translation unit that is a whole program.
    pub fn compile(&self, request: &Request) -> Result<Compiled, Error> {
        Job::prepare(self, request, false).map_err(Error::io("write temporary files"))?.run()
    }

    /// Compiles a translation unit that will be linked with others.
    pub fn compile_object(&self, request: &Request) -> Result<Compiled, Error> {
        Job::prepare(self, request, true).map_err(Error::io("write temporary files"))?.run()
    }
}

/// A request with its files in place.
struct Job<'a> {
    toolchain: &'a Toolchain,
    request: &'a Request<'a>,
    is_object: bool,
    search_path: Vec<PathBuf>,
    overlay: Option<Overlay>,
    deadline: Instant,
    source: PathBuf,
    prelude: PathBuf,
    rule: PathBuf,
    assembly: PathBuf,
    tree: PathBuf,
    header: PathBuf,
    spirv: PathBuf,
    _directory: tempfile::TempDir,
}

/// The tools that make SPIR-V of LLVM assembly, waiting for it.
struct Translation {
    input: UnixStream,
    assembler: Running,
    translator: Running,
}

impl<'a> Job<'a> {
    fn prepare(toolchain: &'a Toolchain, request: &'a Request, is_object: bool) -> io::Result<Self> {
        let directory = tempfile::Builder::new().prefix("scoria-").tempdir()?;
        let folder = path::absolute(directory.path())?;
        let (source, prelude) = (folder.join("source.cl"), folder.join("scoria.h"));
        fs::write(&source, includes::without_terminator(request.source))?;
        fs::write(&prelude, [PRELUDE, &request.device.corrections(request.options.standard)].concat())?;
        Ok(Self {
            toolchain,
            request,
            is_object,
            search_path: includes::search_path(&request.options.include_directories),
            overlay: (!request.headers.is_empty()).then(|| Overlay::write(request.headers, &folder)).transpose()?,
            deadline: Instant::now() + toolchain.time_limit,
            source,
            prelude,
            rule: folder.join("includes.d"),
            assembly: folder.join("module.ll"),
            tree: folder.join("tree.json"),
            header: folder.join("header.cl"),
            spirv: folder.join("module.spv"),
            _directory: directory,
        })
    }

    fn run(&self) -> Result<Compiled, Error> {
        // Most of a small build is the tools loading LLVM, so they all start together.
        let generator = self.start_on_source(self.generator(), &self.assembly)?;
        let translation = self.start_translation()?;
        // The cause may be a builtin, unless it is a missing header, after which clang lists no files.
        let finish = |generator| match self.finish_on_source(generator) {
            Err(rejected @ Error::Rejected { .. }) if self.rule.exists() => Ok(Err(rejected)),
            ended => ended.map(Ok),
        };
        let mut generated = finish(generator)?;
        if matches!(&generated, Err(Error::Rejected { log }) if extensions::are_missed(log)) {
            generated = finish(self.start_again_with(extensions::DECLARATIONS)?)?;
        }
        let read = self.included().map_err(Error::io("read the list of included files"))?;
        let scan = self.scan(&read).map_err(Error::io("read an included file"))?;
        let mut overloads = Overloads::default();
        if scan.has_overloads || self.request.options.standard.is_cpp() {
            let builtins;
            (overloads, builtins) = self.find_overloads()?;
            if let Some(builtins) = builtins {
                generated = finish(self.start_again_with(&builtins)?)?;
            }
        }
        let log = generated?;

        let assembly = fs::read_to_string(&self.assembly).map_err(Error::io("read clang's output"))?;
        let spirv = self.translate(translation, &repair(&assembly, &overloads.own), &log)?;
        Ok(Compiled { spirv, log, dependencies: scan.paths(&read, &self.search_path) })
    }

    fn start_again_with(&self, declarations: &str) -> Result<Running, Error> {
        let append = || File::options().append(true).open(&self.prelude)?.write_all(declarations.as_bytes());
        append().map_err(Error::io("write temporary files"))?;
        self.start_on_source(self.generator(), &self.assembly)
    }

    fn start_on_source(&self, clang: Command, output: &Path) -> Result<Running, Error> {
        let open = || Ok((File::open(&self.source)?, File::create(output)?));
        let (source, output) = open().map_err(Error::io("open temporary files"))?;
        Running::start(clang, source, Output::To(output.into()))
    }

    /// Waits for clang, and gives its warnings.
    fn finish_on_source(&self, clang: Running) -> Result<String, Error> {
        let Ended { tool, end, log } = clang.finish(self.deadline);
        match end {
            End::Status(status) if status.success() => Ok(log),
            End::Status(_) | End::Unknown if has_errors(&log) => Err(Error::Rejected { log }),
            End::Unknown if is_whole_assembly(&self.assembly) => Ok(log),
            _ => Err(self.failure(tool, end, log)),
        }
    }

    /// The program's overloads, and the declarations of the builtins that they hide.
    fn find_overloads(&self) -> Result<(Overloads, Option<String>), Error> {
        let (mut tree, mut header) = (self.parser(), self.for_device());
        tree.args(overloads::TREE_ARGUMENTS.split(' '));
        header.arg("-include").arg(&self.prelude).args(overloads::HEADER_ARGUMENTS.split(' '));
        for clang in [self.start_on_source(tree, &self.tree)?, self.start_on_source(header, &self.header)?] {
            // Source with errors has a tree too.
            let ended = clang.finish(self.deadline);
            if !ended.succeeded() && !has_errors(&ended.log) {
                return Err(self.failure(ended.tool, ended.end, ended.log));
            }
        }
        let overloads =
            File::open(&self.tree).and_then(Overloads::find).map_err(Error::io("read clang's syntax tree"))?;
        let builtins =
            overloads.hidden_builtins(&fs::read_to_string(&self.header).map_err(Error::io("read clang's header"))?);
        Ok((overloads, builtins))
    }

    fn start_translation(&self) -> Result<Translation, Error> {
        let open = || {
            let (input, assembly) = UnixStream::pair()?;
            input.set_write_timeout(Some(self.toolchain.time_limit))?;
            Ok((input, OwnedFd::from(assembly), io::pipe()?, File::create(&self.spirv)?))
        };
        let (input, assembly, (bitcode_in, bitcode_out), spirv) = open().map_err(Error::io("connect the tools"))?;
        let mut assembler = self.clang();
        assembler.args(ASSEMBLER_ARGUMENTS.split(' '));
        Ok(Translation {
            input,
            assembler: Running::start(assembler, assembly, Output::To(bitcode_out.into()))?,
            translator: Running::start(self.translator(), bitcode_in, Output::To(spirv.into()))?,
        })
    }

    fn translate(&self, translation: Translation, assembly: &str, warnings: &str) -> Result<Vec<u8>, Error> {
        let Translation { mut input, assembler, translator } = translation;
        // A write fails when the assembler has, and that tells the cause.
        let sent = input.write_all(assembly.as_bytes()).and_then(|()| input.shutdown(Shutdown::Write));
        let [assembled, translated] = [assembler, translator].map(|tool| tool.finish(self.deadline));
        let spirv = fs::read(&self.spirv).map_err(Error::io("read llvm-spirv's output"))?;
        // Either tool takes the other with it, so a failure has both logs.
        let log = [warnings, without_backtrace(&assembled.log), without_backtrace(&translated.log)].concat();
        match [(translated, is_whole(&spirv)), (assembled, sent.is_ok())]
            .into_iter()
            .find(|(ended, is_done)| !(ended.succeeded() && *is_done))
        {
            Some((Ended { tool, end, .. }, _)) => Err(self.failure(tool, end, log)),
            None => Ok(spirv),
        }
    }

    fn clang(&self) -> Command {
        let mut command = process::command(&self.toolchain.clang);
        command.args(CLANG_ARGUMENTS.split(' '));
        if self.toolchain.version < 17 {
            command.args(["-Xclang", "-no-opaque-pointers"]);
        }
        command
    }

    /// Clang, for the device and the version of the language.
    fn for_device(&self) -> Command {
        let (mut command, standard) = (self.clang(), self.request.options.standard);
        command.args(SOURCE_ARGUMENTS.split(' ')).arg(format!("-cl-std={}", standard.base().name()));
        // GNU's rules give a plain `inline` function a body that other units can call.
        command.args((!standard.is_cpp()).then_some("-fgnu89-inline"));
        command.args(self.request.device.arguments(standard));
        command
    }

    /// Clang, with all that bears on the meaning of the source.
    fn parser(&self) -> Command {
        let options = self.request.options;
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
        let mut command = self.for_device();
        command.args(switches.iter().filter(|(on, _)| *on).map(|(_, switch)| switch));
        command.args(options.defines().iter().flat_map(|define| ["-D", define]));
        for directory in &self.search_path {
            command.arg("-I").arg(directory);
        }
        if let Some(overlay) = &self.overlay {
            command.arg("-ivfsoverlay").arg(&overlay.file);
        }
        command.arg("-include").arg(&self.prelude);
        command
    }

    fn generator(&self) -> Command {
        let mut command = self.parser();
        command.args(GENERATOR_ARGUMENTS.split(' ')).args(["-MD", "-MT", "module", "-MF"]).arg(&self.rule);
        // Another unit may call an `extern inline` function that this one does not.
        command.args(self.is_object.then_some("-femit-all-decls")).args(["-o", "-", "-"]);
        command
    }

    fn translator(&self) -> Command {
        let mut command = process::command(&self.toolchain.translator);
        // Without this a table has at most 65,532 elements. Version 20 renames it, and an unknown name is refused.
        let long_tables = if self.toolchain.version < 20 { "long_constant_composite" } else { "long_composites" };
        command.arg(format!("--spirv-ext={EXTENSIONS},+SPV_INTEL_{long_tables}"));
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

    /// Scans all the text that clang saw, given the files that it `read`.
    fn scan(&self, read: &[PathBuf]) -> io::Result<Scan> {
        let Request { source, headers, options, .. } = self.request;
        let (mut scan, here) = (Scan::default(), Path::new(""));
        scan.add(here, source);
        for define in options.defines() {
            scan.add(here, define.as_bytes());
        }
        for header in *headers {
            scan.add(Path::new(header.name).parent().unwrap_or(here), header.source);
        }
        for file in read.iter().filter(|file| file.is_file()) {
            scan.add(file.parent().unwrap_or(here), &fs::read(file)?);
        }
        Ok(scan)
    }
}

/// Whether clang's log ends with a count of errors, like `1 warning and 2 errors generated.`
fn has_errors(log: &str) -> bool {
    log.ends_with(" error generated.\n") || log.ends_with(" errors generated.\n")
}

/// Whether clang got as far as the metadata, which it prints last.
fn is_whole_assembly(file: &Path) -> bool {
    fs::read_to_string(file).is_ok_and(|text| text.contains("\n!opencl.ocl.version = "))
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
