//! The numbers that applications size their launches by, and that Vulkan mostly does not tell.

use std::fmt;

/// One number about a device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ReportedProperty {
    /// `CL_DEVICE_MAX_COMPUTE_UNITS`, counted as the maker's own OpenCL driver counts them.
    ComputeUnits,
    /// `CL_DEVICE_MAX_CLOCK_FREQUENCY`.
    ClockMhz,
    /// `CL_DEVICE_GLOBAL_MEM_CACHE_SIZE`.
    CacheBytes,
    /// `CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE`.
    CacheLineBytes,
    /// `CL_DEVICE_PROFILING_TIMER_RESOLUTION`.
    TimerNanoseconds,
}

impl ReportedProperty {
    /// All of them.
    pub const ALL: [Self; 5] =
        [Self::ComputeUnits, Self::ClockMhz, Self::CacheBytes, Self::CacheLineBytes, Self::TimerNanoseconds];

    /// The name by which users see and set it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ComputeUnits => "compute-units",
            Self::ClockMhz => "clock-mhz",
            Self::CacheBytes => "cache-bytes",
            Self::CacheLineBytes => "cache-line-bytes",
            Self::TimerNanoseconds => "timer-nanoseconds",
        }
    }
}

/// Where a property comes from, the least trusted first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// A guess that suits the kind of device.
    Default,
    /// A table of models.
    Table,
    /// The operating system.
    Kernel,
    /// Vulkan or one of its extensions.
    Vulkan,
    /// `SCORIA_REPORT`.
    User,
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(match self {
            Self::Default => "a default",
            Self::Table => "from a table",
            Self::Kernel => "from the kernel",
            Self::Vulkan => "from Vulkan",
            Self::User => "from SCORIA_REPORT",
        })
    }
}

/// Every property of a device, each from the best source that has it. None is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReportedProperties([(u32, Source); ReportedProperty::ALL.len()]);

impl ReportedProperties {
    /// Starts from defaults, in the order of [`ReportedProperty::ALL`].
    pub fn new(defaults: [u32; ReportedProperty::ALL.len()]) -> Self {
        Self(defaults.map(|value| (value, Source::Default)))
    }

    /// A property's value.
    pub fn get(&self, property: ReportedProperty) -> u32 {
        self.0[property as usize].0
    }

    /// Where a property's value comes from.
    pub fn source(&self, property: ReportedProperty) -> Source {
        self.0[property as usize].1
    }

    /// Takes a value, unless it is missing or zero, or a better source has spoken.
    pub fn offer(&mut self, property: ReportedProperty, source: Source, value: Option<u32>) {
        if let Some(value) = value.filter(|&value| value > 0 && source >= self.source(property)) {
            self.0[property as usize] = (value, source);
        }
    }

    /// Applies a user's `NAME=VALUE`. The error says why it cannot.
    pub fn set(&mut self, setting: &str) -> Result<(), String> {
        let (name, value) = setting.split_once('=').ok_or_else(|| format!("`{setting}` is not NAME=VALUE"))?;
        let (name, value) = (name.trim(), value.trim());
        let property = ReportedProperty::ALL.into_iter().find(|property| property.name() == name);
        let property = property.ok_or_else(|| format!("there is no property called `{name}`"))?;
        let number = value.parse().ok().filter(|&number| number > 0);
        let number =
            number.ok_or_else(|| format!("`{name}` takes a whole number from 1 to {}, not `{value}`", u32::MAX))?;
        self.offer(property, Source::User, Some(number));
        Ok(())
    }
}
