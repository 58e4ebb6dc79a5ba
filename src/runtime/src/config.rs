//! The settings in the environment, read once. `docs/configuration.md` describes them.

use std::env;
use std::path::PathBuf;
use std::sync::LazyLock;

use scoria_platform::{Adapter, Capabilities, DeviceKind};

use crate::log::{self, complain};

pub(crate) static CONFIG: LazyLock<Config> = LazyLock::new(Config::from_environment);

pub(crate) struct Config {
    /// The disk cache's directory, unless it is off.
    pub cache: Option<PathBuf>,
    /// The directory that receives every Vulkan module.
    pub dump: Option<PathBuf>,
    /// The file that receives the timeline.
    pub trace: Option<PathBuf>,
    /// Whether kernels test their global accesses.
    pub checks_bounds: bool,
    device: String,
    disabled: String,
}

/// Where the disk cache is, unless it is off or the user has no home.
pub fn cache_directory() -> Option<PathBuf> {
    CONFIG.cache.clone()
}

fn names(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|name| !name.is_empty())
}

impl Config {
    fn from_environment() -> Self {
        let path = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let absolute = |name| path(name).filter(|path| path.is_absolute());
        let cache_home = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
        let cache_off = env::var_os("SCORIA_CACHE").is_some_and(|value| value == "0");
        let checks = env::var("SCORIA_CHECK").unwrap_or_default();
        // A misspelt check would pass for a clean run, so this is said whatever the log's level.
        for name in names(&checks).filter(|&name| name != "bounds") {
            log::say(format_args!("SCORIA_CHECK: there is no check called `{name}`"));
        }
        Self {
            checks_bounds: names(&checks).any(|name| name == "bounds"),
            cache: cache_home.filter(|_| !cache_off).map(|home| home.join("scoria")),
            dump: path("SCORIA_DUMP"),
            trace: path("SCORIA_TRACE"),
            device: env::var("SCORIA_DEVICE").unwrap_or_default().trim().to_lowercase(),
            disabled: env::var("SCORIA_DISABLE").unwrap_or_default(),
        }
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

    /// Clears the capabilities that `SCORIA_DISABLE` names.
    pub fn mask(&self, capabilities: &mut Capabilities) {
        for name in names(&self.disabled) {
            match name {
                "fp16" => capabilities.fp16 = None,
                "fp64" => capabilities.fp64 = None,
                "host-import" => capabilities.host_import = false,
                "int8" => capabilities.int8 = false,
                "int16" => (capabilities.int16, capabilities.fp16) = (false, None),
                "int64-atomics" => capabilities.atomics64 = false,
                "subgroups" => capabilities.subgroup_size = None,
                "timestamps" => capabilities.timestamps = false,
                "unified-memory" => capabilities.unified_memory = false,
                _ => complain!("SCORIA_DISABLE: there is no capability called `{name}`"),
            }
        }
    }
}
