//! The Vulkan program's half. It is short-lived, so it destroys nothing.

#![allow(unsafe_code, reason = "a client of a C API")]

use std::error::Error;
use std::os::fd::{FromRawFd, IntoRawFd, OwnedFd};
use std::slice;

use ash::khr::{external_memory_fd, external_semaphore_fd};
use ash::vk::{self, AccessFlags as Access, ImageLayout, MemoryPropertyFlags as Memory, PipelineStageFlags as Stage};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const OPAQUE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
const SYNC: vk::ExternalSemaphoreHandleTypeFlags = vk::ExternalSemaphoreHandleTypeFlags::SYNC_FD;
const COLOUR: vk::ImageAspectFlags = vk::ImageAspectFlags::COLOR;

/// A device with the first queue of its first family.
pub struct Vulkan {
    instance: ash::Instance,
    device: ash::Device,
    types: vk::PhysicalDeviceMemoryProperties,
    has_sync_files: bool,
}

/// A buffer or an image, with the file of its memory.
pub struct Exported<T> {
    pub handle: T,
    pub file: OwnedFd,
    pub row_pitch: usize,
}

impl Vulkan {
    /// Opens the device whose name is part of `name`.
    pub fn open(name: &str, has_sync_files: bool) -> Result<Self> {
        // SAFETY: the loader stays open, and OpenCL's device has these extensions.
        unsafe {
            let loader = Box::leak(Box::new(libloading::Library::new("libvulkan.so.1")?));
            let entry = ash::Entry::from_static_fn(ash::StaticFn {
                get_instance_proc_addr: *loader.get(b"vkGetInstanceProcAddr")?,
            });
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let instance =
                entry.create_instance(&vk::InstanceCreateInfo::default().application_info(&application), None)?;
            let is_named = |&physical: &_| {
                let properties = instance.get_physical_device_properties(physical);
                properties.device_name_as_c_str().is_ok_and(|own| name.contains(&*own.to_string_lossy()))
            };
            let physical = instance.enumerate_physical_devices()?.into_iter().find(is_named).ok_or("no such device")?;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions = [external_memory_fd::NAME.as_ptr(), external_semaphore_fd::NAME.as_ptr()];
            let info = vk::DeviceCreateInfo::default().queue_create_infos(&queues);
            let info = info.enabled_extension_names(&extensions[..1 + usize::from(has_sync_files)]);
            let device = instance.create_device(physical, &info, None)?;
            let types = instance.get_physical_device_memory_properties(physical);
            Ok(Self { instance, device, types, has_sync_files })
        }
    }

    fn allocation(&self, needs: vk::MemoryRequirements, wanted: Memory) -> Result<vk::MemoryAllocateInfo<'static>> {
        let fits = |&(index, kind): &(u32, &vk::MemoryType)| {
            needs.memory_type_bits >> index & 1 == 1 && kind.property_flags.contains(wanted)
        };
        let (index, _) = (0..).zip(self.types.memory_types_as_slice()).find(fits).ok_or("no memory fits")?;
        Ok(vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(index))
    }

    fn export(&self, needs: vk::MemoryRequirements) -> Result<(vk::DeviceMemory, OwnedFd)> {
        let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(OPAQUE);
        // SAFETY: the memory is made for export, and the descriptor is new.
        unsafe {
            let memory = self
                .device
                .allocate_memory(&self.allocation(needs, Memory::DEVICE_LOCAL)?.push_next(&mut export), None)?;
            let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(OPAQUE);
            Ok((
                memory,
                OwnedFd::from_raw_fd(
                    external_memory_fd::Device::new(&self.instance, &self.device).get_memory_fd(&info)?,
                ),
            ))
        }
    }

    pub fn buffer(&self, size: u64) -> Result<Exported<vk::Buffer>> {
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(OPAQUE);
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        // SAFETY: the memory is what the buffer asks for.
        unsafe {
            let handle = self.device.create_buffer(
                &vk::BufferCreateInfo::default().size(size).usage(usage).push_next(&mut external),
                None,
            )?;
            let (memory, file) = self.export(self.device.get_buffer_memory_requirements(handle))?;
            self.device.bind_buffer_memory(handle, memory, 0)?;
            Ok(Exported { handle, file, row_pitch: 0 })
        }
    }

    /// A square one. It is linear, which is how OpenCL takes it.
    pub fn image(&self, side: u32) -> Result<Exported<vk::Image>> {
        let mut external = vk::ExternalMemoryImageCreateInfo::default().handle_types(OPAQUE);
        let info = vk::ImageCreateInfo::default().image_type(vk::ImageType::TYPE_2D).format(vk::Format::R8G8B8A8_UINT);
        let info = info.extent(vk::Extent3D { width: side, height: side, depth: 1 }).mip_levels(1).array_layers(1);
        let info = info
            .samples(vk::SampleCountFlags::TYPE_1)
            .tiling(vk::ImageTiling::LINEAR)
            .usage(vk::ImageUsageFlags::TRANSFER_DST);
        // SAFETY: the memory is what the image asks for.
        unsafe {
            let handle = self.device.create_image(&info.push_next(&mut external), None)?;
            let (memory, file) = self.export(self.device.get_image_memory_requirements(handle))?;
            self.device.bind_image_memory(handle, memory, 0)?;
            let layout =
                self.device.get_image_subresource_layout(handle, vk::ImageSubresource::default().aspect_mask(COLOUR));
            Ok(Exported { handle, file, row_pitch: layout.row_pitch as usize })
        }
    }

    /// Fills an image and a buffer, and hands them to OpenCL. Gives a sync file, unless that has happened already.
    pub fn paint(&self, image: vk::Image, colour: [u32; 4], buffer: vk::Buffer, word: u32) -> Result<Option<OwnedFd>> {
        let device = &self.device;
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(SYNC);
        let whole = vk::ImageSubresourceRange::default().aspect_mask(COLOUR).level_count(1).layer_count(1);
        let layout =
            vk::ImageMemoryBarrier::default().image(image).subresource_range(whole).new_layout(ImageLayout::GENERAL);
        let image_goes = layout.old_layout(ImageLayout::GENERAL).src_access_mask(Access::TRANSFER_WRITE);
        let buffer_goes = vk::BufferMemoryBarrier::default()
            .buffer(buffer)
            .size(vk::WHOLE_SIZE)
            .src_access_mask(Access::TRANSFER_WRITE);
        // SAFETY: every handle is this device's, and the descriptor is new.
        unsafe {
            let record = |commands| {
                self.barrier(commands, &[], &[layout.dst_access_mask(Access::TRANSFER_WRITE)]);
                device.cmd_clear_color_image(
                    commands,
                    image,
                    ImageLayout::GENERAL,
                    &vk::ClearColorValue { uint32: colour },
                    &[whole],
                );
                device.cmd_fill_buffer(commands, buffer, 0, vk::WHOLE_SIZE, word);
                let outside = vk::QUEUE_FAMILY_EXTERNAL;
                self.barrier(
                    commands,
                    &[buffer_goes.dst_queue_family_index(outside)],
                    &[image_goes.dst_queue_family_index(outside)],
                );
            };
            if !self.has_sync_files {
                self.submit(Default::default(), record)?;
                return Ok(device.device_wait_idle().map(|()| None)?);
            }
            let done = device.create_semaphore(&vk::SemaphoreCreateInfo::default().push_next(&mut export), None)?;
            self.submit(vk::SubmitInfo::default().signal_semaphores(&[done]), record)?;
            let info = vk::SemaphoreGetFdInfoKHR::default().semaphore(done).handle_type(SYNC);
            let file = external_semaphore_fd::Device::new(&self.instance, device).get_semaphore_fd(&info)?;
            Ok((file >= 0).then(|| OwnedFd::from_raw_fd(file)))
        }
    }

    /// Takes a buffer back once a sync file is signalled, and reads so many words of it.
    pub fn take(&self, buffer: vk::Buffer, words: usize, after: Option<OwnedFd>) -> Result<Vec<u32>> {
        let device = &self.device;
        let size = 4 * words as u64;
        let mut waits = Vec::new();
        // SAFETY: every handle is this device's, and the mapping is read once the device is idle.
        unsafe {
            if let Some(file) = after {
                let semaphore = *waits.push_mut(device.create_semaphore(&Default::default(), None)?);
                let info = vk::ImportSemaphoreFdInfoKHR::default().semaphore(semaphore).handle_type(SYNC);
                let info = info.flags(vk::SemaphoreImportFlags::TEMPORARY).fd(file.into_raw_fd());
                external_semaphore_fd::Device::new(&self.instance, device).import_semaphore_fd(&info)?;
            }
            let readable = device.create_buffer(
                &vk::BufferCreateInfo::default().size(size).usage(vk::BufferUsageFlags::TRANSFER_DST),
                None,
            )?;
            let info = self.allocation(
                device.get_buffer_memory_requirements(readable),
                Memory::HOST_VISIBLE | Memory::HOST_COHERENT,
            )?;
            let memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(readable, memory, 0)?;
            let whole = |buffer| vk::BufferMemoryBarrier::default().buffer(buffer).size(vk::WHOLE_SIZE);
            let comes =
                whole(buffer).src_queue_family_index(vk::QUEUE_FAMILY_EXTERNAL).dst_access_mask(Access::TRANSFER_READ);
            let stages = [Stage::ALL_COMMANDS];
            self.submit(vk::SubmitInfo::default().wait_dst_stage_mask(&stages).wait_semaphores(&waits), |commands| {
                self.barrier(commands, &[comes], &[]);
                device.cmd_copy_buffer(commands, buffer, readable, &[vk::BufferCopy::default().size(size)]);
                self.barrier(
                    commands,
                    &[whole(readable).src_access_mask(Access::TRANSFER_WRITE).dst_access_mask(Access::HOST_READ)],
                    &[],
                );
            })?;
            device.device_wait_idle()?;
            Ok(slice::from_raw_parts(device.map_memory(memory, 0, size, Default::default())?.cast(), words).to_vec())
        }
    }

    /// # Safety
    /// The command buffer is being recorded.
    unsafe fn barrier(
        &self,
        commands: vk::CommandBuffer,
        buffers: &[vk::BufferMemoryBarrier],
        images: &[vk::ImageMemoryBarrier],
    ) {
        let all = Stage::ALL_COMMANDS;
        let none = vk::DependencyFlags::empty();
        // SAFETY: the caller vouches for it.
        unsafe { self.device.cmd_pipeline_barrier(commands, all, all | Stage::HOST, none, &[], buffers, images) }
    }

    fn submit(&self, info: vk::SubmitInfo, record: impl FnOnce(vk::CommandBuffer)) -> Result<()> {
        // SAFETY: the command buffer is new, and only this thread uses the queue.
        unsafe {
            let pool = self.device.create_command_pool(&Default::default(), None)?;
            let commands = self.device.allocate_command_buffers(
                &vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1),
            )?;
            self.device.begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            self.device.end_command_buffer(commands[0])?;
            Ok(self.device.queue_submit(
                self.device.get_device_queue(0, 0),
                &[info.command_buffers(&commands)],
                vk::Fence::null(),
            )?)
        }
    }
}
