//! `scoria translate`: compiles one kernel as the driver would for a device, and writes the shader or its IR.

mod launch;

use std::cell::RefCell;
use std::fmt::Display;
use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use clap::{Arg, ArgAction, ArgMatches, Command, value_parser};
use scoria_compiler::abi::Shader;
use scoria_compiler::{Module, Program, target, watch_passes};
use scoria_frontend::{Options, Request, Stage, Toolchain};
use scoria_runtime::Device;

use crate::{Result, value};

const SPIRV_MAGIC: u32 = 0x0723_0203;

fn option(name: &'static str, value: &'static str, help: &'static str) -> Arg {
    Arg::new(name).long(name).value_name(value).help(help)
}

pub fn command() -> Command {
    let file = Arg::new("file").value_name("FILE").help("OpenCL C or OpenCL SPIR-V").required(true);
    let list = Arg::new("list-passes").long("list-passes").help("Write the names of the passes that run");
    let front = Arg::new("front-end-only").long("front-end-only").help("Write the OpenCL SPIR-V of the whole source");
    Command::new("translate")
        .about("Translate a kernel to Vulkan SPIR-V, or show its IR after a pass")
        .args([
            file.value_parser(value_parser!(PathBuf)),
            option("output", "FILE", "Write here, not to standard output")
                .short('o')
                .value_parser(value_parser!(PathBuf)),
            option("kernel", "NAME", "The kernel, if there are several").short('k'),
            option("options", "TEXT", "OpenCL's build options").allow_hyphen_values(true),
            crate::device_option(),
            option("after", "PASS", "Write the kernel's IR after the last run of this pass"),
            list.action(ArgAction::SetTrue).conflicts_with("after"),
            front.action(ArgAction::SetTrue).conflicts_with_all(["after", "list-passes"]),
        ])
        .next_help_heading("The launch, which is compiled into the shader")
        .args(launch::options())
}

/// What the passes over the kernel left.
#[derive(Default)]
struct Seen {
    passes: Vec<&'static str>,
    ir: Option<String>,
}

pub fn main(arguments: &ArgMatches) -> Result<()> {
    let after = arguments.get_one::<String>("after").cloned();
    let list = arguments.get_flag("list-passes");
    let output = arguments.get_one::<PathBuf>("output");
    if after.is_none() && !list && output.is_none() && io::stdout().is_terminal() {
        return Err("SPIR-V is not text: give --output, or pipe it to spirv-dis".into());
    }
    let options = Options::parse(arguments.get_one("options").map_or("", String::as_str), Stage::Build)?;
    let device = crate::device(arguments)?;
    let il = read(value::<PathBuf>(arguments, "file"), &options, device)?;
    if arguments.get_flag("front-end-only") {
        return write(output, &il);
    }
    let program = link(&il, &options, device)?;
    let index = choose_kernel(&program, arguments.get_one("kernel"))?;

    let seen = Rc::new(RefCell::new(Seen::default()));
    let record = seen.clone();
    let wanted = after.clone();
    let kernel = program.signatures()[index].name.clone();
    let watcher = move |pass, function: &str, ir: &dyn Display| {
        let mut record = record.borrow_mut();
        if function == kernel && !record.passes.contains(&pass) {
            record.passes.push(pass);
        }
        if function == kernel && wanted.as_deref() == Some(pass) {
            record.ir = Some(ir.to_string());
        }
    };
    let shader = watch_passes(watcher, || compile(&program, index, arguments));
    let Seen { passes, ir } = seen.take();

    let bytes = match (after, ir, shader) {
        // The IR from before a failure is what explains it.
        (_, Some(ir), shader) => {
            shader.err().inspect(|error| eprintln!("scoria: a later step failed: {error}"));
            ir.into_bytes()
        }
        (_, None, Err(error)) => return Err(error),
        (Some(pass), None, _) => return Err(format!("no pass `{pass}` ran; these did: {}", passes.join(", ")).into()),
        _ if list => passes.iter().flat_map(|pass| [pass, "\n"]).collect::<String>().into_bytes(),
        (None, None, Ok(shader)) => shader.spirv.iter().flat_map(|word| word.to_le_bytes()).collect(),
    };
    write(output, &bytes)
}

fn write(output: Option<&PathBuf>, bytes: &[u8]) -> Result<()> {
    match output {
        Some(path) => Ok(fs::write(path, bytes).map_err(|error| format!("{}: {error}", path.display()))?),
        None => Ok(io::stdout().write_all(bytes)?),
    }
}

/// The OpenCL SPIR-V that a file holds, or that its source becomes.
fn read(path: &Path, options: &Options, device: &Device) -> Result<Vec<u8>> {
    let input = fs::read(path).map_err(|error| format!("{}: {error}", path.display()))?;
    let is_spirv = [SPIRV_MAGIC.to_le_bytes(), SPIRV_MAGIC.to_be_bytes()].iter().any(|magic| input.starts_with(magic));
    if is_spirv { Ok(input) } else { compile_source(path, &input, options, device) }
}

fn link(il: &[u8], options: &Options, device: &Device) -> Result<Program> {
    let module = Module::read(il, &[])?;
    module.warnings().iter().for_each(|warning| eprintln!("warning: {warning}"));
    let liberties = target::Options {
        denorms_are_zero: options.math.denorms_are_zero,
        mad_enable: options.math.mad_enable,
        fast_relaxed_math: options.math.fast_relaxed,
        correctly_rounded: options.math.correctly_rounded_divide_sqrt,
        verifies_passes: true,
        ..Default::default()
    };
    let program = Program::link(vec![module], device.target().map_err(|error| error.to_string())?, &liberties)?;
    program.warning().inspect(|warning| eprintln!("warning: {warning}"));
    Ok(program)
}

fn compile_source(path: &Path, source: &[u8], options: &Options, device: &Device) -> Result<Vec<u8>> {
    // A file's headers often lie beside it, where the API, which sees only text, would not look.
    let mut options = options.clone();
    options.include_directories.extend(std::path::absolute(path)?.parent().map(Path::to_owned));
    let request = Request { source, headers: &[], options: &options, device: &device.front_end() };
    let compiled = Toolchain::find().and_then(|toolchain| toolchain.compile(&request));
    let compiled =
        compiled.map_err(|log| format!("{} did not compile\n{}", path.display(), log.to_string().trim_end()))?;
    eprint!("{}", compiled.log);
    Ok(compiled.spirv)
}

fn choose_kernel(program: &Program, wanted: Option<&String>) -> Result<usize> {
    let names: Vec<_> = program.signatures().iter().map(|signature| signature.name.as_str()).collect();
    if let Some((_, cause)) = program.refused().iter().find(|(name, _)| Some(name) == wanted) {
        return Err(cause.clone().into());
    }
    match (wanted, names.len()) {
        (_, 0) => Err("the program has no kernel".into()),
        (None, 1) => Ok(0),
        _ => (names.iter().position(|name| Some(*name) == wanted.map(String::as_str)))
            .ok_or_else(|| format!("--kernel must name one of: {}", names.join(", ")).into()),
    }
}

fn compile(program: &Program, index: usize, arguments: &ArgMatches) -> Result<Shader> {
    let kernel = program.kernel(index)?;
    Ok(kernel.compile(&launch::key(arguments, &program.signatures()[index], kernel.usage())?)?)
}
