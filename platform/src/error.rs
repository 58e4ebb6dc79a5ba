//! What can go wrong in Vulkan.

use ash::vk;
use vulkano::{Validated, VulkanError};

/// The result of a Vulkan operation.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A failed Vulkan operation.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The host has no memory left.
    #[error("the host is out of memory")]
    HostMemory,
    /// The device has no memory left.
    #[error("the device is out of memory")]
    DeviceMemory,
    /// The device crashed or was reset.
    #[error("the Vulkan device was lost")]
    DeviceLost,
    /// Anything else, in the words of Vulkan or vulkano.
    #[error("Vulkan: {0}")]
    Other(String),
}

impl From<VulkanError> for Error {
    fn from(error: VulkanError) -> Self {
        match error {
            VulkanError::OutOfHostMemory => Self::HostMemory,
            VulkanError::OutOfDeviceMemory | VulkanError::TooManyObjects => Self::DeviceMemory,
            VulkanError::DeviceLost => Self::DeviceLost,
            other => Self::Other(other.to_string()),
        }
    }
}

impl From<vk::Result> for Error {
    fn from(result: vk::Result) -> Self {
        VulkanError::from(result).into()
    }
}

impl From<Validated<VulkanError>> for Error {
    fn from(error: Validated<VulkanError>) -> Self {
        match error {
            Validated::Error(error) => error.into(),
            Validated::ValidationError(error) => Self::Other(error.to_string()),
        }
    }
}
