//! The settings in the environment, read once. `docs/configuration.md` describes them.

use std::cell::RefCell;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::{LazyLock, Once, OnceLock};
use std::time::Duration;

use scoria_compiler::abi::check::Checks;
use scoria_device::{Class, Description, ProbedProperties, ReportedProperties};
use scoria_frontend::Toolchain;
use scoria_platform::{Adapter, DeviceKind};

use crate::log::{self, complain};

/// Far below any watchdog's limit, and far above the cost of a submission.
const SUBMISSION_TIME: Duration = Duration::from_millis(100);

pub(crate) static CONFIG: LazyLock<Config> = LazyLock::new(Config::from_environment);

pub(crate) struct Config {
    /// The disk cache's directory, unless it is off.
    pub cache: Option<PathBuf>,
    /// The directory that receives every Vulkan module.
    pub dump: Option<PathBuf>,
    pub capture: Option<PathBuf>,
    /// The file that receives the timeline.
    pub trace: Option<PathBuf>,
    /// The options that follow the application's own in every build and compilation.
    pub build_options: String,
    /// What kernels test as they run.
    pub checks: Checks,
    /// Whether the compiler verifies its work after every pass.
    pub checks_passes: bool,
    /// The probed properties that stand in for the probe's.
    pub assumed: Option<ProbedProperties>,
    /// The class that every device says it is of.
    pub presented_class: Option<Class>,
    /// What every device says of itself, in place of the truth.
    pub vendor: Option<String>,
    pub vendor_id: Option<u32>,
    pub device_name: Option<String>,
    submission_time: Option<Duration>,
    device: String,
    reported: String,
    disabled: String,
    enabled: String,
}

/// Where the disk cache is, unless it is off or the user has no home.
pub fn cache_directory() -> Option<PathBuf> {
    CONFIG.cache.clone()
}

/// The front end's tools. A failed search is repeated, since the user may have installed clang meanwhile.
pub(crate) fn toolchain() -> Result<&'static Toolchain, scoria_frontend::Error> {
    static FOUND: OnceLock<Toolchain> = OnceLock::new();
    static REPORTED: Once = Once::new();
    let found = FOUND.get().map_or_else(|| Toolchain::find().map(|found| FOUND.get_or_init(|| found)), Ok);
    found.inspect_err(|cause| REPORTED.call_once(|| complain!("devices have no compiler: {cause}")))
}

/// `CL_DRIVER_VERSION`. Applications key their caches of binaries on it, and those made without checks have no lines.
pub fn driver_version() -> &'static str {
    if CONFIG.checks.any() { concat!(env!("CARGO_PKG_VERSION"), "+checks") } else { env!("CARGO_PKG_VERSION") }
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

/// Reads variables, and knows afterwards which were not asked for.
#[derive(Default)]
struct Environment {
    asked: RefCell<Vec<&'static str>>,
}

impl Environment {
    /// Its value, unless that is empty.
    fn get(&self, variable: &'static str) -> Option<OsString> {
        self.asked.borrow_mut().push(variable);
        env::var_os(variable).filter(|value| !value.is_empty())
    }

    fn report_unknown_variables(self) {
        // The log and the front end read their own.
        let known = [self.asked.take(), vec!["SCORIA_LOG", "SCORIA_CLANG"]].concat();
        for (name, _) in env::vars_os() {
            let name = name.to_string_lossy();
            if name.starts_with("SCORIA_") && !known.contains(&&*name) {
                log::say(format_args!("there is no variable called {name}"));
            }
        }
    }
}

fn assumed(list: &str) -> Option<ProbedProperties> {
    let mut probed = ProbedProperties::default();
    for name in names(list).filter(|&name| name != "none") {
        if !probed.assume(name) {
            log::say(format_args!("SCORIA_ASSUME: there is no probed property called `{name}`"));
        }
    }
    names(list).next().map(|_| probed)
}

fn presented_class(name: &str) -> Option<Class> {
    match name {
        "" => None,
        "cpu" => Some(Class::Cpu),
        "gpu" => Some(Class::Gpu),
        _ => {
            log::say(format_args!("SCORIA_DEVICE_TYPE: `{name}` is neither `cpu` nor `gpu`"));
            None
        }
    }
}

fn vendor_id(text: &str) -> Option<u32> {
    let id = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u32::from_str_radix(digits, 16)).ok();
    if id.is_none() && !text.is_empty() {
        log::say(format_args!("SCORIA_VENDOR_ID: `{text}` is not a number such as 0x8086"));
    }
    id
}

fn is_extension(name: &str) -> bool {
    name.starts_with("cl_") || name.starts_with("cles_")
}

fn submission_time(milliseconds: &str) -> Option<Duration> {
    let time = milliseconds.parse().ok().and_then(|number: f64| Duration::try_from_secs_f64(number / 1e3).ok());
    if time.is_none() && !milliseconds.is_empty() {
        log::say(format_args!("SCORIA_SUBMISSION_MS: `{milliseconds}` is not a number of milliseconds"));
    }
    time
}

impl Config {
    fn from_environment() -> Self {
        let environment = Environment::default();
        let path = |name| environment.get(name).map(PathBuf::from);
        let text =
            |name| path(name).map(|text| text.to_string_lossy().trim().to_owned()).filter(|text| !text.is_empty());
        // A variable that holds words, in whatever case.
        let setting = |name| text(name).unwrap_or_default().to_lowercase();
        let absolute = |name| path(name).filter(|path| path.is_absolute());
        let cache_home = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let cache_off = environment.get("SCORIA_CACHE").is_some_and(|value| value == "0");
        let check_names = setting("SCORIA_CHECK");
        let mut checks = Checks::default();
        // A misspelt check would pass for a clean run, so this is said whatever the log's level.
        for name in names(&check_names).filter(|&name| name != "passes" && !checks.enable(name)) {
            log::say(format_args!("SCORIA_CHECK: there is no check called `{name}`"));
        }
        let config = Self {
            checks,
            checks_passes: names(&check_names).any(|name| name == "passes"),
            cache: cache_home.filter(|_| !cache_off).map(|home| home.join("scoria")),
            build_options: environment.get("SCORIA_BUILD_OPTIONS").unwrap_or_default().to_string_lossy().into(),
            dump: path("SCORIA_DUMP"),
            capture: path("SCORIA_CAPTURE"),
            trace: path("SCORIA_TRACE"),
            device: setting("SCORIA_DEVICE"),
            assumed: assumed(&setting("SCORIA_ASSUME")),
            presented_class: presented_class(&setting("SCORIA_DEVICE_TYPE")),
            vendor: text("SCORIA_VENDOR"),
            vendor_id: vendor_id(&setting("SCORIA_VENDOR_ID")),
            device_name: text("SCORIA_DEVICE_NAME"),
            submission_time: submission_time(&setting("SCORIA_SUBMISSION_MS")),
            reported: setting("SCORIA_REPORT"),
            disabled: setting("SCORIA_DISABLE"),
            enabled: setting("SCORIA_ENABLE"),
        };
        environment.report_unknown_variables();
        config
    }

    /// How long one submission to a device of `class` should take at most. A CPU has no watchdog.
    pub fn submission_time(&self, class: Class) -> Option<Duration> {
        self.submission_time.or((class == Class::Gpu).then_some(SUBMISSION_TIME)).filter(|time| !time.is_zero())
    }

    /// Keeps the devices that `SCORIA_DEVICE` names.
    pub fn choose(&self, adapters: Vec<Adapter>) -> Vec<Adapter> {
        let is_chosen = |(index, adapter): &(usize, Adapter)| match (&*self.device, self.device.parse::<usize>()) {
            (_, Ok(number)) => *index == number,
            ("cpu", _) => adapter.identity.kind == DeviceKind::Cpu,
            ("gpu", _) => adapter.identity.kind != DeviceKind::Cpu,
            (text, _) => adapter.identity.name.to_lowercase().contains(text),
        };
        let (chosen, others): (Vec<_>, Vec<_>) = adapters.into_iter().enumerate().partition(is_chosen);
        for (index, adapter) in others.iter().filter(|_| chosen.is_empty()) {
            complain!("SCORIA_DEVICE: `{}` does not name device {index}, {}", self.device, adapter.identity.name);
        }
        chosen.into_iter().map(|(_, adapter)| adapter).collect()
    }

    /// Applies `SCORIA_REPORT`.
    pub fn report(&self, mut device_properties: ReportedProperties) -> ReportedProperties {
        for reason in names(&self.reported).filter_map(|setting| device_properties.set(setting).err()) {
            log::say(format_args!("SCORIA_REPORT: {reason}"));
        }
        device_properties
    }

    /// Applies `SCORIA_ENABLE`, and then `SCORIA_DISABLE`.
    pub fn switch(&self, description: &mut Description) {
        for reason in names(&self.enabled).filter_map(|name| description.enable(name).err()) {
            log::say(format_args!("SCORIA_ENABLE: {reason}"));
        }
        // Queries other than the list of extensions tell of these three.
        let capability = |name| match name {
            "cl_khr_fp16" => Some("fp16"),
            "cl_khr_fp64" => Some("doubles"),
            "cl_khr_subgroups" => Some("subgroup-progress"),
            _ => (!is_extension(name)).then_some(name),
        };
        for reason in names(&self.disabled).filter_map(capability).filter_map(|name| description.disable(name).err()) {
            log::say(format_args!("SCORIA_DISABLE: {reason}"));
        }
    }

    /// Whether `SCORIA_DISABLE` names an extension.
    pub fn hides(&self, extension: &str) -> bool {
        names(&self.disabled).any(|name| name == extension)
    }
}
