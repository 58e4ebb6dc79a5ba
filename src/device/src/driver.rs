//! The Vulkan drivers that faults and tuning tell apart.

use std::ops::RangeBounds;

/// A Vulkan driver, with its major version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Mesa's driver for the host's processor.
    Lavapipe(u32),
    /// Mesa's driver for Qualcomm's Adreno.
    Turnip(u32),
    /// Mesa's driver for NVIDIA's GPUs.
    Nvk(u32),
    /// Mesa's driver for Apple's GPUs.
    Honeykrisp(u32),
    /// Google's driver for the host's processor, which has no versions.
    SwiftShader,
    /// One that needs nothing of its own.
    Other,
}

impl Driver {
    /// Whether it is lavapipe, of one of these major versions.
    pub fn is_lavapipe(self, versions: impl RangeBounds<u32>) -> bool {
        matches!(self, Self::Lavapipe(version) if versions.contains(&version))
    }
}
