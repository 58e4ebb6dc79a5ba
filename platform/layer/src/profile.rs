//! The kind of GPU to act as.

use std::env;
use std::sync::LazyLock;

static PROFILE: LazyLock<Option<Result<Profile, String>>> =
    LazyLock::new(|| env::var("CONFORMANCE_PROFILE").ok().map(|words| Profile::parse(&words)));

/// The default is a discrete GPU with lavapipe's limits and arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Profile {
    pub memory: Layout,
    /// Others have taken nearly all of its own memory.
    pub is_cramped: bool,
    /// Its limits are the least that Vulkan allows.
    pub has_least_limits: bool,
    /// Whose identity it has, if not lavapipe's.
    pub vendor: Option<Vendor>,
    /// The commands between two barriers run last to first.
    pub reorders: bool,
    /// It has `VK_KHR_shader_fma`.
    pub has_fma_instruction: bool,
    /// The minor number of its version of Vulkan, if that is not lavapipe's.
    pub minor_version: Option<u32>,
    /// It is layered on another API, and has none of the features of `VK_KHR_portability_subset`.
    pub is_portable: bool,
    pub arithmetic: Arithmetic,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Adreno,
}

/// Whose kinds of memory and queues it has.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Layout {
    /// A discrete card's, whose own memory cannot be mapped.
    #[default]
    Discrete,
    /// A discrete card's with a resizable BAR.
    Rebar,
    /// Those of Intel's Meteor Lake and some Malis, whose cached kind is not coherent.
    Integrated,
    /// Those of AMD's integrated GPUs, whose cached kind is not local.
    Apu,
    /// Those of NVIDIA's H100, which has a resizable BAR.
    H100,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Arithmetic {
    #[default]
    Unchanged,
    /// Roots, `Exp2` and `Log2` err by just under an ulp, as the best hardware does.
    Tight,
    /// Single-precision instructions err as much as NVIDIA's H100 was measured to.
    H100,
    /// Division, roots and transcendental instructions err by all that Vulkan allows.
    Approximate,
    /// They also flush denormals, and `Fma` rounds twice.
    Inexact,
}

impl Profile {
    pub fn is_integrated(self) -> bool {
        matches!(self.memory, Layout::Integrated | Layout::Apu)
    }

    fn parse(words: &str) -> Result<Self, String> {
        let mut profile = Self::default();
        for word in words.split(',') {
            match word {
                "discrete" => profile.memory = Layout::Discrete,
                "rebar" => profile.memory = Layout::Rebar,
                "integrated" => profile.memory = Layout::Integrated,
                "apu" => profile.memory = Layout::Apu,
                "cramped" => profile.is_cramped = true,
                "least" => profile.has_least_limits = true,
                "nvidia" => {
                    let vendor = Some(Vendor::Nvidia);
                    profile = Self { vendor, memory: Layout::H100, arithmetic: Arithmetic::H100, ..profile };
                }
                "amd" => profile.vendor = Some(Vendor::Amd),
                "intel" => profile.vendor = Some(Vendor::Intel),
                "adreno" => profile.vendor = Some(Vendor::Adreno),
                "reorder" => profile.reorders = true,
                "fma" => profile.has_fma_instruction = true,
                "vulkan-1.0" => profile.minor_version = Some(0),
                "vulkan-1.1" => profile.minor_version = Some(1),
                "portable" => profile.is_portable = true,
                "tight" => profile.arithmetic = Arithmetic::Tight,
                "approximate" => profile.arithmetic = Arithmetic::Approximate,
                "inexact" => profile.arithmetic = Arithmetic::Inexact,
                _ => return Err(format!("CONFORMANCE_PROFILE: there is no profile called `{word}`")),
            }
        }
        Ok(profile)
    }
}

/// Why there is no profile, in which case no instance is made.
pub fn complaint() -> Option<&'static String> {
    PROFILE.as_ref()?.as_ref().err()
}

pub fn profile() -> Profile {
    PROFILE.clone().and_then(Result::ok).unwrap_or_default()
}

/// Whether there is a profile at all.
pub fn is_chosen() -> bool {
    PROFILE.is_some()
}
