//! The kind of GPU to act as.

use std::env;
use std::sync::LazyLock;

static PROFILE: LazyLock<Result<Profile, String>> =
    LazyLock::new(|| Profile::parse(&env::var("CONFORMANCE_PROFILE").unwrap_or_default()));

/// The default is a discrete GPU with lavapipe's limits and arithmetic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Profile {
    /// It shares the host's memory, of which the cached kind is not coherent.
    pub is_integrated: bool,
    /// Its limits are the least that Vulkan allows.
    pub has_least_limits: bool,
    pub arithmetic: Arithmetic,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Arithmetic {
    #[default]
    Unchanged,
    /// Roots, `Exp2` and `Log2` err by just under an ulp, as the best hardware does.
    Tight,
    /// Division, roots and transcendental instructions err by all that Vulkan allows.
    Approximate,
    /// They also flush denormals, and `Fma` rounds twice.
    Inexact,
}

impl Profile {
    fn parse(words: &str) -> Result<Self, String> {
        let mut profile = Self::default();
        for word in words.split(',') {
            match word {
                "discrete" => profile.is_integrated = false,
                "integrated" => profile.is_integrated = true,
                "least" => profile.has_least_limits = true,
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
    PROFILE.as_ref().err()
}

pub fn profile() -> Profile {
    PROFILE.clone().unwrap_or_default()
}
