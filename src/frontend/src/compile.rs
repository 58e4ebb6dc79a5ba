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
    Device, Error, Options, Standard, Toolchain, Warnings,
    dependencies::Scan,
    extensions,
    includes::{self, Overlay},
    leniency, lines,
    overloads::{self, Overloads},
    process::{self, End, Ended, Output, Running},
    ptx,
    repair::{Tools, repair},
    texts::Texts,
};

const PRELUDE: &str = include_str!("../include/prelude.h");

const CLANG_ARGUMENTS: &str = "-target spir64 -fno-color-diagnostics -fno-crash-diagnostics";

const SOURCE_ARGUMENTS: &str = "-x cl -cl-kernel-arg-info -nostdlibinc -U__OPTIMIZE__";

/// Unoptimised code is the only kind that llvm-spirv translates reliably. But at `-O0` clang leaves out the body of an
/// `extern inline` function, so this asks for the optimiser's input, without its hints.
const GENERATOR_ARGUMENTS: &str = "-S -emit-llvm -O2 -Xclang -disable-llvm-passes -Xclang -disable-lifetime-markers \
    -fno-strict-aliasing";

/// What follows clang's header in a program that asks for no version and is compiled as OpenCL C 2.0, so that it takes
/// the same paths as before.
const AS_OPENCL_1_2: &str = "#undef __OPENCL_C_VERSION__\n#define __OPENCL_C_VERSION__ 120\n";
const AS_OPENCL_2_NOTE: &str =
    "note: the program breaks OpenCL C 1.2's rules for address spaces and has no -cl-std, so it gets those of 2.0\n";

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
    /// The version that clang is asked for.
    standard: Standard,
    texts: Texts<'a>,
    /// What has been added to the prelude.
    additions: Vec<&'static str>,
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
    translations: PathBuf,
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
        let source = folder.join("source.cl");
        let prelude = folder.join("scoria.h");
        let texts = Texts::new(request);
        let additions = Vec::from_iter(request.device.takes_ptx.then_some(leniency::ASM_KEYWORD));
        fs::write(
            &prelude,
            [PRELUDE, &request.device.corrections(request.options.standard), &additions.concat()].concat(),
        )?;
        Ok(Self {
            toolchain,
            request,
            is_object,
            search_path: includes::search_path(&request.options.include_directories),
            standard: request.options.standard,
            overlay: texts.write(&source)?,
            texts,
            additions,
            deadline: Instant::now() + toolchain.time_limit,
            source,
            prelude,
            rule: folder.join("includes.d"),
            assembly: folder.join("module.ll"),
            tree: folder.join("tree.json"),
            header: folder.join("header.cl"),
            spirv: folder.join("module.spv"),
            translations: folder.join("ptx.cl"),
            _directory: directory,
        })
    }

    fn run(mut self) -> Result<Compiled, Error> {
        // Most of a small build is the tools loading LLVM, so they all start together.
        let generator = self.start_on_source(self.generator(), &self.assembly)?;
        let translation = self.start_translation()?;
        let mut generated = self.finish_generator(generator)?;
        while let Err(log) = &generated
            && self.remedy(log).map_err(Error::io("write temporary files"))?
        {
            generated = self.generate()?;
        }
        if generated.is_ok()
            && self.request.device.has("cl_amd_media_ops")
            && let Some(header) = extensions::missed_in_assembly(&self.read_assembly()?)
        {
            self.extend_prelude(header).map_err(Error::io("write temporary files"))?;
            generated = self.generate()?;
        }
        let read = self.included().map_err(Error::io("read the list of included files"))?;
        let scan = self.scan(&read).map_err(Error::io("read an included file"))?;
        let mut overloads = Overloads::default();
        if scan.has_overloads || self.standard.is_cpp() {
            let builtins;
            (overloads, builtins) = self.find_overloads()?;
            if let Some(builtins) = builtins {
                self.extend_prelude(&builtins).map_err(Error::io("write temporary files"))?;
                generated = self.generate()?;
            }
        }
        let note = if self.standard == self.request.options.standard { "" } else { AS_OPENCL_2_NOTE };
        let log = generated.map_err(|log| Error::Rejected { log: log + note })?;
        let log = if self.request.options.warnings == Warnings::Ignore { log } else { log + note };

        let repaired = repair(&self.read_assembly()?, &overloads.own, &self)?;
        let mut translated = self.translate(translation, &repaired.module.to_string(), &log);
        if let Err(Error::Crashed { log, .. }) = &mut translated {
            let fails =
                |assembly: &str| self.start_translation().and_then(|it| self.translate(it, assembly, "")).is_err();
            log.extend(repaired.blame(&self, fails));
        }
        let spirv = translated?;
        let spirv = if self.request.options.lines { lines::with_text(&spirv, self.request) } else { spirv };
        Ok(Compiled { spirv, log, dependencies: scan.paths(&read, &self.search_path) })
    }

    fn generate(&self) -> Result<Result<String, String>, Error> {
        self.finish_generator(self.start_on_source(self.generator(), &self.assembly)?)
    }

    /// Gives clang's warnings, or else errors that may have a remedy.
    fn finish_generator(&self, generator: Running) -> Result<Result<String, String>, Error> {
        match self.finish_on_source(generator) {
            // After a missing header clang lists no files, and nothing would help.
            Err(Error::Rejected { log }) if self.rule.exists() => Ok(Err(log)),
            ended => ended.map(Ok),
        }
    }

    /// Applies what has not been tried for the errors in `log`, and tells whether there was anything.
    fn remedy(&mut self, log: &str) -> io::Result<bool> {
        let mut additions: Vec<_> = extensions::missed(log).collect();
        additions.extend(leniency::misses_asm(log).then_some(leniency::ASM_KEYWORD));
        if !self.request.options.has_standard && leniency::needs_opencl_2(log) {
            self.standard = Standard::Cl20;
            additions.push(AS_OPENCL_1_2);
        }
        additions.retain(|addition| !self.additions.contains(addition));
        self.extend_prelude(&additions.concat())?;
        self.additions.extend(&additions);

        let included = self.included()?;
        let mut is_edited = false;
        let parameters = leniency::parameters_with_pointers(log);
        if self.standard >= Standard::Cl20 && additions.is_empty() && !parameters.is_empty() {
            self.extend_prelude(leniency::ALLOW_STRUCTS_IN_PARAMETERS)?;
            is_edited = self.texts.edit(&included, |name, text| {
                let own = parameters.iter().filter(|(file, ..)| includes::is_same(file.as_ref(), name));
                leniency::hide_pointers_of_parameters(
                    text,
                    &own.map(|&(_, line, column)| (line, column)).collect::<Vec<_>>(),
                )
            });
        }
        for edit in leniency::edits(log) {
            is_edited |= self.texts.edit(&included, |_, text| edit(text));
        }
        if is_edited {
            self.overlay = self.texts.write(&self.source)?;
        }
        Ok(is_edited || !additions.is_empty())
    }

    fn extend_prelude(&self, text: &str) -> io::Result<()> {
        File::options().append(true).open(&self.prelude)?.write_all(text.as_bytes())
    }

    fn read_assembly(&self) -> Result<String, Error> {
        fs::read_to_string(&self.assembly).map_err(Error::io("read clang's output"))
    }

    fn assembly_from(&self, clang: Command) -> Result<String, Error> {
        self.finish_on_source(self.start_on_source(clang, &self.assembly)?)?;
        self.read_assembly()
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
        let mut command = self.clang();
        let standard = self.standard;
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
        if !options.warning_switches().is_empty() {
            // The names may be another compiler's.
            command.args(options.warning_switches()).arg("-Wno-unknown-warning-option");
        }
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
        command.args(lines::ARGUMENTS.split(' ').filter(|_| self.request.options.lines));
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
        let embedded = |file: &Path| self.texts.is_embedded(file);
        files.retain(|file| *file != self.prelude && !file.ends_with("include/opencl-c-base.h") && !embedded(file));
        Ok(files)
    }

    /// Scans all the text that clang saw, given the files that it `read`.
    fn scan(&self, read: &[PathBuf]) -> io::Result<Scan> {
        let Request { source, headers, options, .. } = self.request;
        let mut scan = Scan::default();
        let here = Path::new("");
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

impl Tools for Job<'_> {
    fn takes_ptx(&self) -> bool {
        self.request.device.takes_ptx
    }

    fn compile_ptx_translations(&self, source: &str) -> Result<String, Error> {
        fs::write(&self.translations, [ptx::SUPPORT, source].concat()).map_err(Error::io("write temporary files"))?;
        let mut clang = self.clang();
        clang.args(SOURCE_ARGUMENTS.split(' ')).args(GENERATOR_ARGUMENTS.split(' '));
        clang.args(Device::for_ptx().arguments(Standard::Cl20)).args(["-cl-std=CL2.0", "-fwrapv", "-w", "-o", "-"]);
        clang.arg(format!("-DSUB_GROUP_SIZE={}", self.request.device.subgroup_size.unwrap_or(0)));
        clang.arg(&self.translations);
        self.assembly_from(clang)
    }

    fn assembly_with_lines(&self) -> Result<String, Error> {
        let mut clang = self.generator();
        // In that directory, no path is shortened.
        clang.args(["-gline-tables-only", "-fdebug-compilation-dir=/"]);
        self.assembly_from(clang)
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
