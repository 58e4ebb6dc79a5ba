//! A program linked for one device. Its kernels are translated on background threads when first needed, behind the disk
//! cache.

use std::fmt::Write;
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use scoria_compiler::abi::check::Site;
use scoria_compiler::abi::{Constants, Effects, Input, LaunchKey, Shader, Usage};
use scoria_compiler::signature::Signature;
use scoria_compiler::target::{Options, Target};
use scoria_compiler::{Kernel, Module, Program};
use scoria_frontend::{Stage, Warnings};
use scoria_platform::{Allocation, Placement};
use scoria_scheduler::{BufferAccess, CostModel, Event, Workers, contain, exit};

use super::binary::{Binary, Unit};
use super::capture::{self, Captured};
use super::pipelines::Pipelines;
use super::sites::{Sites, first_sites};
use super::specialisation::History;
use crate::cache::{self, Key};
use crate::config::CONFIG;
use crate::context::Clearing;
use crate::device::Device;
use crate::error::{Error, Result, error};
use crate::log::info;
use crate::memory::{Manner, Span, Storage, Use, upload};
use crate::shader::{Compilation, Variant};
use crate::stack::with_room;
use crate::trace;

/// These work ahead on kernels that may never be launched, so they must not hold up the compilers.
static OPTIMISERS: Workers = Workers::for_half_the_cores("scoria-optimise");

pub(crate) struct Executable {
    device: Arc<Device>,
    program: Program,
    /// Stands for all that the program's code depends on.
    key: Key,
    data: Option<Arc<Allocation>>,
    /// The command that fills `data`, unless the host has.
    loading: Option<Arc<Event>>,
    data_image: OnceLock<Vec<u8>>,
    kernels: Vec<Translations>,
    needs_uniform_groups: bool,
    from_source: bool,
    /// Whether any unit was compiled with `-g`.
    is_for_debugging: bool,
    /// Failures that came to light after the build had returned.
    late_log: Mutex<String>,
    captured: Option<Captured>,
    pub sites: Sites,
    /// Each kernel's index.
    names: FxHashMap<String, usize>,
    /// Stands for the variables among a command's uses.
    variables: Arc<Storage>,
    order_word: Arc<Allocation>,
}

/// What has been made of one kernel so far.
#[derive(Default)]
struct Translations {
    kernel: OnceLock<Result<Kernel>>,
    usage: OnceLock<Result<Usage>>,
    pipelines: Pipelines,
    history: OnceLock<Mutex<History>>,
}

impl Executable {
    /// Links a binary's modules. The error is text for the build log.
    pub fn link(device: &Arc<Device>, clearing: Clearing, binary: &Binary, log: &mut String) -> Result<Self, String> {
        let failed = |cause: Error| format!("error: {}", cause.message());
        let target = device.target().map_err(failed)?;
        let (options, needs_uniform_groups) = common_options(&binary.units, clearing)?;
        let program = link(binary, target, clearing, log)?;
        let code: Vec<_> = binary.units.iter().map(|unit| (&unit.spirv, &unit.specializations)).collect();
        let (data, loading) = load_data(device, &program).map_err(failed)?.unzip();
        let loading = loading.flatten();
        Ok(Self {
            device: device.clone(),
            key: Key::of(&(code, options, target, device.fingerprint())),
            data,
            loading,
            data_image: OnceLock::new(),
            kernels: program.signatures().iter().map(|_| Translations::default()).collect(),
            names: program.signatures().iter().map(|signature| signature.name.clone()).zip(0..).collect(),
            variables: Storage::placeholder().into(),
            order_word: device.order_word().map_err(failed)?,
            program,
            needs_uniform_groups,
            from_source: binary.units.iter().all(|unit| unit.from_source),
            is_for_debugging: binary.units.iter().any(|unit| unit.parsed_options().is_ok_and(|options| options.debug)),
            late_log: Mutex::default(),
            captured: capture::program(binary),
            sites: Sites::new(&binary.units),
        })
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    pub fn signatures(&self) -> &[Signature] {
        self.program.signatures()
    }

    pub fn index_of(&self, kernel: &str) -> Option<usize> {
        self.names.get(kernel).copied()
    }

    /// Why a kernel of the module is not among the [`signatures`](Self::signatures).
    pub fn refusal_of(&self, kernel: &str) -> Option<&scoria_compiler::Error> {
        self.program.refused().iter().find(|(name, _)| name == kernel).map(|(_, cause)| cause)
    }

    /// Whether a kernel with these effects writes the program's variables, unless it leaves them alone.
    fn writes_variables(&self, effects: &Effects) -> Option<bool> {
        let may_use = self.variable_bytes() > 0 && (effects.uses_program_data || effects.follows_pointers);
        may_use.then(|| effects.writes_anywhere || effects.written.contains(&Input::ProgramData))
    }

    pub fn use_of_variables(&self, effects: &Effects) -> Option<Use> {
        let manner = Manner::of_kernel(self.writes_variables(effects)?);
        Some(Use::of_storage(self.variables.clone(), self.variable_bytes(), manner))
    }

    pub fn access_to_variables(&self, effects: &Effects) -> Option<BufferAccess> {
        Some(BufferAccess::whole(self.data()?, self.writes_variables(effects)?))
    }

    /// [That of its device](Device::order_word).
    pub fn order_word(&self) -> &Allocation {
        &self.order_word
    }

    pub fn needs_uniform_groups(&self) -> bool {
        self.needs_uniform_groups
    }

    pub fn is_from_source(&self) -> bool {
        self.from_source
    }

    pub fn is_for_debugging(&self) -> bool {
        self.is_for_debugging
    }

    pub fn late_log(&self) -> String {
        self.late_log.lock().clone()
    }

    /// The program's variables and constants.
    pub fn data(&self) -> Option<&Allocation> {
        self.data.as_deref()
    }

    /// The command that gives the [`data`](Self::data) its contents, if that has yet to end. Fails if it has failed.
    pub fn loading(&self) -> Result<Option<Arc<Event>>> {
        match &self.loading {
            Some(event) if event.has_ended() => event.error().map_or(Ok(None), |cause| Err(cause.into())),
            loading => Ok(loading.clone()),
        }
    }

    pub fn data_span(&self) -> Option<Span> {
        self.data.clone().map(Span::whole)
    }

    pub fn variable_bytes(&self) -> u64 {
        self.program.data().variable_bytes()
    }

    /// The string constant at a device address.
    pub fn string_at(&self, address: u64) -> Option<&[u8]> {
        let base = self.data.as_ref()?.address();
        let image = self.data_image.get_or_init(|| self.program.data().image(base));
        image.get(usize::try_from(address.checked_sub(base)?).ok()?..)?.split(|&byte| byte == 0).next()
    }

    pub fn usage(&self, index: usize) -> Result<&Usage> {
        let find = || cache::remember(Key::of(&("usage", self.key, index)), || Ok(self.kernel(index)?.usage().clone()));
        self.kernels[index].usage.get_or_init(find).as_ref().map_err(Clone::clone)
    }

    /// Starts on a kernel's [`usage`](Self::usage), without which no launch of it can be checked.
    pub fn look_ahead(self: &Arc<Self>, index: usize, is_wanted: impl FnOnce() -> bool + Send + 'static) {
        if self.kernels[index].usage.get().is_some() {
            return;
        }
        let executable = Arc::downgrade(self);
        OPTIMISERS.post_ungated(move || {
            if let Some(executable) = is_wanted().then(|| executable.upgrade()).flatten() {
                // A failure is kept for whoever asks.
                let _ = executable.usage(index);
                exit::pass(|| drop(executable));
            }
        });
    }

    /// Takes in a launch with these values of the kernel's [specialisable](Usage::specialisable) words. Gives those for
    /// which it should be specialised.
    pub fn constants(&self, index: usize, words: &[u32], work_items: u64) -> Result<Constants> {
        let usage = self.usage(index)?;
        let chosen = match words {
            [] => None,
            _ if self.device.tuning().specialise_at_once => Some(u64::MAX),
            _ => self.history(index).lock().note(words, work_items, !usage.branch_inputs.is_empty()),
        };
        Ok(chosen.map_or_else(Constants::new, |chosen| usage.constants(words, chosen)))
    }

    fn history(&self, index: usize) -> &Mutex<History> {
        let load = || History::new(cache::load(self.choice_key(index)).unwrap_or_default()).into();
        self.kernels[index].history.get_or_init(load)
    }

    fn choice_key(&self, index: usize) -> Key {
        Key::of(&("specialisation", self.key, index))
    }

    /// The kernel's variant for a launch, which is started unless it is there or under way.
    ///
    /// One that is specialised for the `constants` is made in the background, and is given only once it is ready.
    pub fn variant(self: &Arc<Self>, index: usize, launch: LaunchKey, constants: &Constants) -> Arc<Compilation> {
        if constants.is_empty() {
            return self.needed_variant(index, launch);
        }
        let specialised_key = LaunchKey { constants: constants.clone(), ..launch.clone() };
        if self.device.tuning().specialise_at_once {
            return self.needed_variant(index, specialised_key);
        }
        let (specialised, new_key) = self.kernels[index].pipelines.find(specialised_key);
        if specialised.variant().is_some() {
            return specialised;
        }
        let general = self.needed_variant(index, launch);
        if let Some(launch) = new_key {
            let executable = self.clone();
            let cost = general.variant().map(|general| general.cost.clone());
            specialised.start_on(&OPTIMISERS, move || executable.make_specialised(index, &launch, cost.clone()));
        }
        general
    }

    fn needed_variant(self: &Arc<Self>, index: usize, launch: LaunchKey) -> Arc<Compilation> {
        let (compilation, new_key) = self.kernels[index].pipelines.find(launch);
        if let Some(launch) = new_key {
            let executable = self.clone();
            compilation.start(move || executable.make_variant(index, &launch));
        }
        compilation
    }

    /// It shares the general variant's `cost`, so that time slicing need not calibrate it anew.
    fn make_specialised(&self, index: usize, launch: &LaunchKey, cost: Option<Arc<CostModel>>) -> Result<Variant> {
        let variant = self.make_variant(index, launch)?;
        let choice = self.history(index).lock().choice();
        cache::store(self.choice_key(index), &choice);
        Ok(Variant { cost: cost.unwrap_or(variant.cost), ..variant })
    }

    /// Keeps a launch for `SCORIA_CAPTURE`, with the values of its specialisable words.
    pub fn capture(&self, index: usize, launch: &LaunchKey, words: &[u32]) {
        if let (Some(captured), Ok(usage)) = (&self.captured, self.usage(index)) {
            captured.launch(&self.signatures()[index].name, launch, usage.constants(words, u64::MAX));
        }
    }

    fn make_variant(&self, index: usize, launch: &LaunchKey) -> Result<Variant> {
        let name = &self.signatures()[index].name;
        let started = Instant::now();
        let key = Key::of(&("shader", self.key, index, launch));
        let cached: Option<(Shader, Vec<u8>)> = cache::load(key);
        let mut is_new = cached.is_none();
        let translate = |compile: fn(&Kernel, &LaunchKey) -> Result<Shader, scoria_compiler::Error>| {
            let kernel = self.kernel(index)?;
            trace::build_stage("translate", Some(name), || compile(kernel, launch))
                .map_err(|cause| self.untranslatable(index, &cause))
        };
        let (mut shader, pipeline_data) = match cached {
            Some(entry) => entry,
            None => (translate(Kernel::compile)?, Vec::new()),
        };
        let translated = started.elapsed();
        let vulkan = self.device.engine()?.vulkan();
        let items = launch.group_size.iter().product();
        let make = |shader: &Shader, data: &[u8]| {
            exit::pass_to_compile(|| Ok::<_, Error>(Variant::new(vulkan, name, shader, items, data)))
        };
        let mut made = make(&shader, &pipeline_data)?;
        if let Err(refusal @ scoria_platform::Error::Other(_)) = &made {
            info!("kernel {name}: {refusal}; trying again with the cautious choices");
            shader = translate(Kernel::compile_cautiously)?;
            made = make(&shader, &[])?;
            is_new = true;
        }
        let (variant, pipeline_data) = made.map_err(|cause| self.refused(index, cause))?;
        let how = if is_new { "translated" } else { "found in the cache" };
        let pipeline = started.elapsed() - translated;
        info!(
            "kernel {name}, groups of {:?}{}: {how} in {translated:.1?}, pipeline in {pipeline:.1?}",
            launch.group_size,
            if launch.constants.is_empty() { "" } else { ", specialised" }
        );
        if is_new {
            cache::store(key, &(shader, pipeline_data));
        }
        Ok(variant)
    }

    pub fn kernel(&self, index: usize) -> Result<&Kernel> {
        let optimise = || contain(|| self.program.kernel(index).map_err(|cause| self.untranslatable(index, &cause)));
        let optimise = || trace::build_stage("optimise", Some(&self.signatures()[index].name), optimise);
        self.kernels[index].kernel.get_or_init(|| with_room(optimise)).as_ref().map_err(Clone::clone)
    }

    fn untranslatable(&self, index: usize, cause: &scoria_compiler::Error) -> Error {
        if !cause.listing().is_empty() {
            info!("{cause}\n{}", cause.listing());
        }
        self.logged(error!(CL_OUT_OF_RESOURCES, "cannot translate kernel `{}`: {cause}", self.signatures()[index].name))
    }

    fn refused(&self, index: usize, cause: scoria_platform::Error) -> Error {
        let scoria_platform::Error::Other(cause) = cause else { return cause.into() };
        let kernel = &self.signatures()[index].name;
        let driver = &self.device.identity().driver;
        self.logged(error!(CL_OUT_OF_RESOURCES, "the Vulkan driver, {driver}, refuses kernel `{kernel}`: {cause}"))
    }

    /// Adds a failure to the build log.
    fn logged(&self, failure: Error) -> Error {
        let _ = writeln!(self.late_log.lock(), "error: {}", failure.message());
        failure
    }
}

impl Unit {
    fn parsed_options(&self) -> Result<scoria_frontend::Options, String> {
        scoria_frontend::Options::parse(&self.options, Stage::Build).map_err(|cause| format!("error: {cause}"))
    }

    /// Reads the unit's module, and adds its warnings to `log`. The error is text for the log too.
    pub(super) fn read(&self, log: &mut String) -> Result<Module, String> {
        self.read_at(Site::NONE, log)
    }

    fn read_at(&self, first: Site, log: &mut String) -> Result<Module, String> {
        let module = Module::read_with_sites(&self.spirv, &self.specializations, CONFIG.checks.any().then_some(first));
        let module = module.map_err(|cause| cause.to_string())?;
        for warning in module.warnings() {
            match self.parsed_options()?.warnings {
                Warnings::Log => *log += &format!("warning: {warning}\n"),
                Warnings::Ignore => {}
                Warnings::Fail => return Err(format!("error: {warning} [-Werror]")),
            }
        }
        Ok(module)
    }
}

/// Reads and links a binary's modules, and adds their warnings to `log`. The error is text for the log too.
pub(crate) fn link(binary: &Binary, target: &Target, clearing: Clearing, log: &mut String) -> Result<Program, String> {
    let modules = binary.units.iter().zip(first_sites(&binary.units));
    let modules = modules.map(|(unit, first)| unit.read_at(first, log)).collect::<Result<_, _>>()?;
    let program = Program::link(modules, target, &common_options(&binary.units, clearing)?.0)
        .map_err(|cause| cause.to_string())?;
    // It is about the device and not the source, so `-Werror` does not make it fatal.
    let is_quiet = |unit: &Arc<Unit>| unit.parsed_options().is_ok_and(|options| options.warnings == Warnings::Ignore);
    if let Some(warning) = program.warning().filter(|_| !binary.units.iter().all(is_quiet)) {
        *log += &format!("warning: {warning}\n");
    }
    for (kernel, cause) in program.refused() {
        *log += &format!("warning: kernel `{kernel}` is left out: {cause}\n");
    }
    Ok(program)
}

/// The liberties that every unit allows, and whether any needs uniform groups.
fn common_options(units: &[Arc<Unit>], clearing: Clearing) -> Result<(Options, bool), String> {
    let mut common = Options { verifies_passes: CONFIG.checks_passes, checks: CONFIG.checks, ..Options::default() };
    (common.denorms_are_zero, common.mad_enable, common.fast_relaxed_math) = (true, true, true);
    (common.clears_local, common.clears_private) = (clearing.local, clearing.private);
    let mut uniform = false;
    for unit in units {
        let options = unit.parsed_options()?;
        common.denorms_are_zero &= options.math.denorms_are_zero;
        common.mad_enable &= options.math.mad_enable;
        common.fast_relaxed_math &= options.math.fast_relaxed;
        common.correctly_rounded |= options.math.correctly_rounded_divide_sqrt;
        uniform |= if unit.from_source { options.needs_uniform_groups() } else { options.uniform_work_group_size };
    }
    Ok((common, uniform))
}

/// The program's variables and constants, and the command that fills them.
type Data = (Arc<Allocation>, Option<Arc<Event>>);

fn load_data(device: &Arc<Device>, program: &Program) -> Result<Option<Data>> {
    let data = program.data();
    if data.size() == 0 {
        return Ok(None);
    }
    let alignment = data.alignment().max(Device::BUFFER_ALIGNMENT);
    let engine = device.engine()?;
    let allocation = Arc::new(engine.vulkan().allocate(data.size(), alignment, Placement::Device)?);
    let loading = upload(device, &allocation, &data.image(allocation.address()))?;
    Ok(Some((allocation, loading)))
}
