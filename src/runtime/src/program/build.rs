//! Building, compiling and linking. Only a build can go on in the background.

use std::sync::Arc;

use scoria_frontend::{Header, Options, Request, Stage};
use scoria_scheduler::{CALLBACKS, Workers, contain, exit};

use super::binary::{Binary, BinaryKind, Unit};
use super::{Build, BuildStatus, Executable, Program, ProgramInput, source};
use crate::config::{CONFIG, toolchain};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Result, ensure, error, fail};
use crate::log::complain;
use crate::stack::with_room;
use crate::trace;

/// What a build leaves for one device, or else the text that ends its log.
type Outcome = Result<(Binary, Option<Executable>), String>;

static BUILDERS: Workers = Workers::for_all_cores("scoria-build");

/// A build, compilation or link that has begun, with what the application may change meanwhile.
struct Job {
    slots: Vec<usize>,
    text: String,
    specializations: Vec<(u32, u64)>,
}

impl Program {
    /// Makes executables for `devices`, or for all of the program's if there are none.
    pub fn build(&self, devices: &[Arc<Device>], text: &str) -> Result<()> {
        let (job, options) = self.begin_build(devices, text)?;
        self.finish_build(&job, &options)
    }

    /// Starts the same on another thread. The callback thread runs `callback` when it has succeeded or failed.
    pub fn build_in_background(
        self: &Arc<Self>,
        devices: &[Arc<Device>],
        text: &str,
        callback: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        let (program, (job, options)) = (self.clone(), self.begin_build(devices, text)?);
        self.state.lock().background_builds += 1;
        exit::resume();
        BUILDERS.post(move || {
            let result = contain(|| program.finish_build(&job, &options));
            program.state.lock().background_builds -= 1;
            program.build_ended.notify_all();
            CALLBACKS.post(move || {
                if let Err(error) = result {
                    complain!("a build failed: {error}");
                    program.context.notify(&format!("a build failed: {error}"));
                }
                callback();
            });
        });
        Ok(())
    }

    fn begin_build(&self, devices: &[Arc<Device>], text: &str) -> Result<(Job, Options)> {
        let slots = self.slots(devices)?;
        ensure!(
            !matches!(self.origin, ProgramInput::Link),
            CL_INVALID_OPERATION,
            "a linked program cannot be built again"
        );
        let job = self.begin(slots, text)?;
        self.expect_compiler(&job)?;
        self.parse(&job, Stage::Build).map(|options| (job, options))
    }

    fn finish_build(&self, job: &Job, options: &Options) -> Result<()> {
        let built = self.run(job, |slot, log| {
            let units = match &self.origin {
                ProgramInput::Binary => {
                    self.state.lock().builds[slot].binary.iter().flat_map(|b| b.units.clone()).collect()
                }
                _ => vec![self.compile_unit(job, slot, Stage::Build, options, &[], log)?],
            };
            executable(&self.context, &self.devices[slot], units, log)
        });
        built.map_err(|log| error!(CL_BUILD_PROGRAM_FAILURE, "{log}"))
    }

    /// Makes objects for `devices`, or for all of the program's if there are none. `headers` are named sources.
    pub fn compile(&self, devices: &[Arc<Device>], text: &str, headers: &[(String, Arc<Self>)]) -> Result<()> {
        let slots = self.slots(devices)?;
        let compilable = matches!(self.origin, ProgramInput::Source(_) | ProgramInput::Il(..));
        ensure!(compilable, CL_INVALID_OPERATION, "the program has neither source nor SPIR-V to compile");
        let job = self.begin(slots, text)?;
        self.expect_compiler(&job)?;
        let options = self.parse(&job, Stage::Compile)?;
        let headers: Vec<_> = headers.iter().map(|(name, header)| Header { name, source: header.source() }).collect();
        let compiled = self.run(&job, |slot, log| {
            let unit = self.compile_unit(&job, slot, Stage::Compile, &options, &headers, log)?;
            unit.read(log)?;
            Ok((Binary { kind: BinaryKind::Object, units: vec![unit] }, None))
        });
        compiled.map_err(|log| error!(CL_COMPILE_PROGRAM_FAILURE, "{log}"))
    }

    /// Links objects and libraries for `devices`, or for all of the context's if there are none.
    ///
    /// Once linking can begin there is a program, which holds the log, whatever the inner result.
    pub fn link(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        text: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        let devices = if devices.is_empty() { context.devices() } else { devices };
        devices.iter().try_for_each(|device| context.slot_of(device).map(drop))?;
        let options =
            Options::parse(text, Stage::Link).map_err(|cause| error!(CL_INVALID_LINKER_OPTIONS, "{cause}"))?;
        let units = devices.iter().map(|device| gather(device, inputs)).collect::<Result<Vec<_>>>()?;
        let slots: Vec<_> = (0..devices.len()).filter(|&slot| !units[slot].is_empty()).collect();
        ensure!(!slots.is_empty(), CL_INVALID_OPERATION, "no input is a compiled object or a library");

        let program = Arc::new(Self::new(context, devices.to_vec(), ProgramInput::Link));
        let linked = program.run(&program.begin(slots, text)?, |slot, log| {
            *log += &options.log();
            match units[slot].clone() {
                units if options.create_library => Ok((Binary { kind: BinaryKind::Library, units }, None)),
                units => executable(context, &devices[slot], units, log),
            }
        });
        Ok((program, linked.map_err(|log| error!(CL_LINK_PROGRAM_FAILURE, "{log}"))))
    }

    fn slots(&self, devices: &[Arc<Device>]) -> Result<Vec<usize>> {
        let devices = if devices.is_empty() { &self.devices } else { devices };
        devices.iter().map(|device| self.slot_of(device)).collect()
    }

    /// Ends the job, with a log that says what to install, if the program is source and there is no front end.
    fn expect_compiler(&self, job: &Job) -> Result<()> {
        let Some(Err(cause)) = matches!(self.origin, ProgramInput::Source(_)).then(toolchain) else { return Ok(()) };
        let _failed = self.run(job, |_, _| Err(cause.to_string()));
        fail!(CL_COMPILER_NOT_AVAILABLE, "{cause}")
    }

    /// Parses the options. Applications look for the cause of any failure in the log, so it goes there too.
    fn parse(&self, job: &Job, stage: Stage) -> Result<Options> {
        let text = &job.text;
        // Each must stand alone, or an open quote or a last `-D` in one would take words from the other.
        let parse = |text: &str| Options::parse(text, stage).map_err(|cause| cause.to_string());
        let added = parse(&CONFIG.build_options).map_err(|cause| format!("SCORIA_BUILD_OPTIONS: {cause}"));
        let cause = match parse(text).and(added).and_then(|_| parse(&with_added_options(text))) {
            Ok(mut options) => {
                options.lines = CONFIG.checks.any();
                return Ok(options);
            }
            Err(cause) => cause,
        };
        let _failed = self.run(job, |_, _| Err(format!("error: {cause}")));
        match stage {
            Stage::Build => fail!(CL_INVALID_BUILD_OPTIONS, "{cause}"),
            _ => fail!(CL_INVALID_COMPILER_OPTIONS, "{cause}"),
        }
    }

    /// Marks the builds at `slots` as in progress, until the job is [run](Self::run).
    fn begin(&self, slots: Vec<usize>, text: &str) -> Result<Job> {
        let mut state = self.state.lock();
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "the program still has kernel objects");
        let busy = slots.iter().any(|&slot| state.builds[slot].status == BuildStatus::InProgress);
        ensure!(!busy, CL_INVALID_OPERATION, "the program is being built already");
        for &slot in &slots {
            let build = &mut state.builds[slot];
            let binary = build.binary.take().filter(|_| matches!(self.origin, ProgramInput::Binary));
            *build = Build { status: BuildStatus::InProgress, options: text.into(), binary, ..Build::default() };
        }
        Ok(Job { slots, text: text.into(), specializations: state.specializations.clone().into_iter().collect() })
    }

    /// Runs `work` for each slot with no lock held, and records the outcomes. The error is a failure's log.
    fn run(&self, job: &Job, work: impl Fn(usize, &mut String) -> Outcome) -> Result<(), String> {
        let mut result = Ok(());
        for &slot in &job.slots {
            let mut log = String::new();
            let outcome: Result<_> = contain(|| Ok(with_room(|| work(slot, &mut log))));
            let build = &mut self.state.lock().builds[slot];
            match outcome.unwrap_or_else(|panic| Err(format!("error: {}", panic.message()))) {
                Ok((binary, executable)) => {
                    (build.status, build.binary) = (BuildStatus::Success, Some(binary));
                    build.executable = executable.map(Arc::new);
                }
                Err(cause) => {
                    build.status = BuildStatus::Error;
                    log += cause.trim_end();
                    result = Err(log.clone());
                    log.push('\n');
                }
            }
            build.log = log;
        }
        result
    }

    /// The program's source or SPIR-V as a unit for the device at `slot`.
    fn compile_unit(
        &self,
        job: &Job,
        slot: usize,
        stage: Stage,
        options: &Options,
        headers: &[Header],
        log: &mut String,
    ) -> Result<Arc<Unit>, String> {
        let device = &self.devices[slot];
        *log += &options.log();
        let from_source = matches!(self.origin, ProgramInput::Source(_));
        let spirv = if from_source {
            let request = Request { source: self.source(), headers, options, device: &device.front_end() };
            let compiled = trace::build_stage("compile source", None, || source::compile(&request, stage));
            let (spirv, warnings) = compiled.map_err(|cause| cause.to_string())?;
            *log += &warnings;
            super::capture::source(self.source(), &spirv);
            spirv
        } else {
            self.il().to_vec()
        };
        let options = with_added_options(&job.text);
        let specializations = job.specializations.clone();
        Ok(Arc::new(Unit { from_source, options, specializations, spirv }))
    }
}

/// An application's options and then those of `SCORIA_BUILD_OPTIONS`, on a line that no apostrophe or backslash
/// reaches.
fn with_added_options(text: &str) -> String {
    if CONFIG.build_options.is_empty() { text.into() } else { format!("{text}\n{}", CONFIG.build_options) }
}

fn executable(context: &Context, device: &Arc<Device>, units: Vec<Arc<Unit>>, log: &mut String) -> Outcome {
    let binary = Binary { kind: BinaryKind::Executable, units };
    trace::build_stage("link", None, || Executable::link(device, context.clearing, &binary, log))
        .map(|executable| (binary, Some(executable)))
}

/// The units that `inputs` hold for a device. Either all of them have some, or none has.
fn gather(device: &Device, inputs: &[Arc<Program>]) -> Result<Vec<Arc<Unit>>> {
    let linkable = |input: &Arc<Program>| {
        let binary = input.built().builds[input.slot_of(device).ok()?].binary.clone()?;
        (binary.kind != BinaryKind::Executable).then_some(binary.units)
    };
    let found: Vec<_> = inputs.iter().filter_map(linkable).collect();
    let consistent = found.is_empty() || found.len() == inputs.len();
    ensure!(consistent, CL_INVALID_OPERATION, "only some inputs are compiled objects or libraries for the device");
    Ok(found.concat())
}
