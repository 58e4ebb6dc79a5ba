//! The Vulkan drivers that bugs and tuning tell apart.

use std::ops::RangeBounds;

/// A Vulkan driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Driver {
    /// Mesa's driver for the host's CPU, with its major version.
    Lavapipe(u32),
    /// NVIDIA's own driver, with its major and minor version.
    Nvidia([u32; 2]),
    /// Mesa's driver for Qualcomm's Adreno.
    Turnip,
    /// Mesa's driver for NVIDIA's GPUs.
    Nvk {
        /// Whether the GPU is a Pascal or older.
        is_before_volta: bool,
    },
    /// Mesa's driver for Apple's GPUs.
    Honeykrisp,
    /// Mesa's driver for AMD's or Intel's GPUs.
    OtherMesa,
    /// Google's driver for the host's CPU, which has no versions.
    SwiftShader,
    /// Any other.
    Other,
}

impl Driver {
    /// Whether it is lavapipe, of one of these major versions.
    pub fn is_lavapipe(self, versions: impl RangeBounds<u32>) -> bool {
        matches!(self, Self::Lavapipe(version) if versions.contains(&version))
    }

    /// Whether its compiler is Mesa's NIR.
    pub(crate) fn is_mesa(self) -> bool {
        !matches!(self, Self::Nvidia(_) | Self::SwiftShader | Self::Other)
    }

    /// Whether Scoria's results on it have been checked. To have compiled shaders for it does not count.
    pub(crate) fn has_been_run(self) -> bool {
        matches!(self, Self::Lavapipe(_) | Self::Nvidia(_) | Self::SwiftShader)
    }
}
