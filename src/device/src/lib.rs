//! A device, described once for the compiler, the runtime and the Vulkan layer.
//!
//! Four kinds of fact are kept apart, because each has a source of its own:
//!
//! | Kind | Says | Comes from |
//! |---|---|---|
//! | [`Capabilities`] | what it has | Vulkan's features and extensions |
//! | [`ProbedProperties`] | what it does where Vulkan leaves the choice open | a probe shader |
//! | [`DriverBugs`] | what its driver gets wrong | the driver and its version |
//! | [`Tuning`] | what makes it faster, with the same results | its [`Class`] |
//!
//! Every entry has a name, by which users see and switch it. `docs/device-description.md` lists them.

#![forbid(unsafe_code)]

mod bugs;
mod capabilities;
mod driver;
mod probed;
mod properties;
mod switches;
mod tuning;

pub use bugs::DriverBugs;
pub use capabilities::{Capabilities, Clock, FloatAtomics, FloatModes, Limits, Reconvergence, SmallerSubgroups};
pub use driver::Driver;
pub use probed::ProbedProperties;
pub use properties::{ReportedProperties, ReportedProperty, Source};
use serde::{Deserialize, Serialize};
pub use tuning::Tuning;

/// A Vulkan 1.2 device with buffer device addresses, the Vulkan memory model and 64-bit integers.
///
/// The default is the least such GPU, on a driver without bugs.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Description {
    /// Its broad kind.
    pub class: Class,
    /// How much it can take.
    pub limits: Limits,
    /// Its optional abilities.
    pub has: Capabilities,
    /// What it was seen to do.
    pub probed: ProbedProperties,
    /// The bugs that are worked around.
    pub bugs: DriverBugs,
    /// The tuning that is applied.
    pub tuning: Tuning,
}

/// The broad kind of a device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Class {
    /// Anything but the host's CPU.
    #[default]
    Gpu,
    /// Shaders run as SIMD code on the host's CPU.
    Cpu,
}

impl Description {
    /// A device whose properties have not yet been probed.
    pub fn new(class: Class, driver: Driver, limits: Limits, has: Capabilities) -> Self {
        let bugs = DriverBugs::of(driver);
        let tuning = Tuning::of(class, driver);
        let limits = Limits { block_padding: if class == Class::Cpu { Tuning::LOAD_MARGIN } else { 0 }, ..limits };
        Self { class, limits, has, probed: ProbedProperties::default(), bugs, tuning }
    }

    /// Also works around the bugs of the driver that the device's own is layered on.
    pub fn layer_on(&mut self, beneath: Driver) {
        self.bugs = self.bugs.union(DriverBugs::of(beneath));
    }

    /// The same device with every workaround of arithmetic and no tuning, for a shader that its driver has refused.
    #[must_use]
    pub fn cautious(&self) -> Self {
        let has = Capabilities { contraction: false, ..self.has };
        Self { has, bugs: self.bugs.union(DriverBugs::LAST_RESORT), tuning: Tuning::NONE, ..self.clone() }
    }

    /// Goes without a capability, a workaround or a piece of tuning. The error says why it cannot.
    pub fn disable(&mut self, name: &str) -> Result<(), String> {
        let is_known = self.has.remove(name) || self.bugs.set(name, false) || self.tuning.set(name, false);
        is_known.then_some(()).ok_or_else(|| format!("there is no capability, workaround or tuning called `{name}`"))
    }

    /// Applies a workaround or a piece of tuning. The error says why it cannot.
    pub fn enable(&mut self, name: &str) -> Result<(), String> {
        let mut tuning = self.tuning;
        if !tuning.set(name, true) {
            let is_known = self.bugs.set(name, true);
            return is_known.then_some(()).ok_or_else(|| format!("there is no workaround or tuning called `{name}`"));
        }
        // A CPU's relies on how it runs a sub-group, so a GPU would give wrong results with that.
        if Tuning::suits_gpu(name) != (self.class == Class::Gpu) {
            let [other, own] = if self.class == Class::Gpu { ["CPU", "GPU"] } else { ["GPU", "CPU"] };
            return Err(format!("`{name}` is tuning for a {other}, and the device is a {own}"));
        }
        self.tuning = tuning;
        Ok(())
    }

    /// Whether double precision keeps its denormals, as it does when it is emulated.
    pub fn keeps_double_denormals(&self) -> bool {
        self.probed.denormals64 || self.has.fp64.is_none()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn lavapipe(class: Class, version: u32) -> Description {
        Description::new(class, Driver::Lavapipe(version), Limits::default(), Capabilities::default())
    }

    #[test]
    fn bugs_follow_the_driver_and_tuning_the_class() {
        for version in [22, 25, 26] {
            let (cpu, gpu) = (lavapipe(Class::Cpu, version), lavapipe(Class::Gpu, version));
            assert_eq!((gpu.bugs, gpu.tuning), (cpu.bugs, Tuning::of(Class::Gpu, Driver::Other)));
            assert!(gpu.bugs.widens_subgroup_barriers && cpu.tuning.local_in_buffers);
        }
    }

    #[test]
    fn a_driver_that_has_never_been_run_gets_the_workarounds_that_others_needed() {
        for driver in [
            Driver::Other,
            Driver::OtherMesa,
            Driver::Turnip,
            Driver::Honeykrisp,
            Driver::Nvk { is_before_volta: false },
        ] {
            let bugs = DriverBugs::of(driver);
            assert!(bugs.drops_half_rounding && bugs.folds_float_zero);
            assert_eq!(bugs.miscompiles_narrow_integers, driver == Driver::Other);
            assert!(!bugs.fences_are_barriers && !bugs.lacks_long_division, "{driver:?}");
        }
        assert!(!DriverBugs::of(Driver::Lavapipe(26)).miscompiles_narrow_integers);
    }

    #[test]
    fn nvidias_unsigned_conversions_are_trusted_from_the_version_that_was_seen_to_be_right() {
        let is_avoided = |version| DriverBugs::of(Driver::Nvidia(version)).converts_unsigned_as_signed;
        assert_eq!([[575, 200], [580, 65], [580, 178], [590, 0]].map(is_avoided), [true, true, false, false]);
    }

    #[test]
    fn a_gpu_refuses_a_cpus_tuning() {
        let mut gpu = lavapipe(Class::Gpu, 26);
        assert!(gpu.enable("load-windows").unwrap_err().contains("for a CPU"));
        assert!(!gpu.tuning.load_windows);
    }

    #[test]
    fn every_name_switches_its_own_entry_and_is_documented() {
        let manual =
            [include_str!("../../../docs/device-description.md"), include_str!("../../../docs/workarounds.md")];
        let manual = manual.concat().replace(" †", "");
        let mut device = Description::default();
        let entries = |device: &Description| device.bugs.entries().chain(device.tuning.entries()).collect::<Vec<_>>();
        for (name, _) in entries(&device) {
            let mut enable_on = |class| {
                device.class = class;
                device.enable(&name).is_ok()
            };
            assert!(enable_on(Class::Gpu) || enable_on(Class::Cpu), "{name}");
            assert!(entries(&device).iter().all(|(other, is_on)| *is_on == (*other == name)), "{name}");
            device.disable(&name).unwrap();
        }
        for (name, _) in entries(&device).into_iter().chain(device.has.entries()).chain(device.probed.entries()) {
            assert!(manual.contains(&format!("| `{name}` |")), "{name}");
        }
        assert!(ReportedProperty::ALL.iter().all(|property| manual.contains(&format!("| `{}` |", property.name()))));
    }
}
