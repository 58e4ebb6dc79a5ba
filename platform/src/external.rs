//! What a device shares with other programs through file descriptors: memory, and the ends of its submissions.

use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::Arc;

use ash::vk;
use vulkano::VulkanObject;
use vulkano::buffer::{BufferUsage, ExternalBufferInfo};
use vulkano::device::DeviceOwned;
use vulkano::device::physical::PhysicalDevice;
use vulkano::memory::ExternalMemoryHandleType;
use vulkano::sync::semaphore::{
    ExternalSemaphoreHandleType, ExternalSemaphoreHandleTypes, ExternalSemaphoreInfo, Semaphore, SemaphoreCreateInfo,
};

use crate::{Device, Result};

/// A kind of file descriptor that stands for memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryFile {
    /// One that the same device and driver exported.
    Opaque,
    /// A Linux dma-buf.
    DmaBuf,
}

impl MemoryFile {
    pub(crate) fn in_vulkan(self) -> ExternalMemoryHandleType {
        match self {
            Self::Opaque => ExternalMemoryHandleType::OpaqueFd,
            Self::DmaBuf => ExternalMemoryHandleType::DmaBuf,
        }
    }

    pub(crate) fn is_importable_on(self, physical: &PhysicalDevice) -> bool {
        let extensions = physical.supported_extensions();
        extensions.khr_external_memory_fd
            && (self == Self::Opaque || extensions.ext_external_memory_dma_buf)
            && backs_buffers(physical, self.in_vulkan())
    }
}

/// SwiftShader has the extension, but not for buffers.
pub(crate) fn imports_host_memory(physical: &PhysicalDevice) -> bool {
    physical.supported_extensions().ext_external_memory_host
        && backs_buffers(physical, ExternalMemoryHandleType::HostAllocation)
}

/// Whether memory of this kind can be imported and bound to any buffer.
fn backs_buffers(physical: &PhysicalDevice, kind: ExternalMemoryHandleType) -> bool {
    let usage = BufferUsage::STORAGE_BUFFER | BufferUsage::SHADER_DEVICE_ADDRESS;
    let info = ExternalBufferInfo { usage, ..ExternalBufferInfo::handle_type(kind) };
    physical.external_buffer_properties(info).is_ok_and(|offered| {
        offered.external_memory_properties.importable && !offered.external_memory_properties.dedicated_only
    })
}

pub(crate) fn exports_sync_files(physical: &PhysicalDevice) -> bool {
    let info = ExternalSemaphoreInfo::handle_type(ExternalSemaphoreHandleType::SyncFd);
    physical.supported_extensions().khr_external_semaphore_fd
        && physical.external_semaphore_properties(info).is_ok_and(|offered| offered.exportable)
}

/// The end of one submission, which can become a sync file.
pub struct Signal(pub(crate) Semaphore);

impl Signal {
    /// One that a list has yet to be [given](crate::Commands::signal).
    pub fn new(device: &Device) -> Result<Arc<Self>> {
        let info =
            SemaphoreCreateInfo { export_handle_types: ExternalSemaphoreHandleTypes::SYNC_FD, ..Default::default() };
        Ok(Arc::new(Self(Semaphore::new(device.raw.clone(), info)?)))
    }

    /// Its sync file, or none if it has happened already. Its list must have been submitted, and this is for once.
    pub fn export(&self) -> Result<Option<OwnedFd>> {
        let device = self.0.device();
        let mut file = -1;
        let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(self.0.handle());
        let info = info.handle_type(vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD);
        // SAFETY: the semaphore was made for this, and a descriptor that Vulkan gives is the caller's.
        unsafe {
            (device.fns().khr_external_semaphore_fd.get_semaphore_fd_khr)(device.handle(), &info, &mut file)
                .result()?;
            Ok((file >= 0).then(|| OwnedFd::from_raw_fd(file)))
        }
    }
}
