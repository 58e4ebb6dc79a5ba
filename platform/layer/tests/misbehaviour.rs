//! The layer misbehaves as a GPU does, so that the tests that run on it can fail.

#![allow(unsafe_code, reason = "a client of Vulkan")]

use std::env;
use std::sync::{Arc, LazyLock};

use ash::vk;
use vulkano::buffer::{BufferCreateInfo, BufferUsage, RawBuffer};
use vulkano::device::{Device, DeviceCreateInfo, Queue, QueueCreateInfo};
use vulkano::instance::{Instance, InstanceCreateInfo};
use vulkano::memory::{DeviceMemory, MappedMemoryRange, MemoryAllocateInfo, MemoryMapInfo, MemoryPropertyFlags};
use vulkano::{VulkanLibrary, VulkanObject};

const BYTES: u64 = 4096;

static GPU: LazyLock<Arc<Queue>> = LazyLock::new(integrated_gpu);

fn integrated_gpu() -> Arc<Queue> {
    let library = env::current_exe().unwrap().with_file_name("../libscoria_test_layer.so");
    let manifest = include_str!("../vulkan/explicit_layer.d/scoria_gpu.json")
        .replace("libscoria_test_layer.so", library.to_str().unwrap());
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/scoria_gpu.json"), manifest).unwrap();
    // SAFETY: every test waits here first, so no C library has started.
    unsafe {
        env::set_var("VK_ADD_LAYER_PATH", env!("CARGO_TARGET_TMPDIR"));
        env::set_var("CONFORMANCE_PROFILE", "integrated,reorder");
    }
    let info = InstanceCreateInfo { enabled_layers: vec!["VK_LAYER_SCORIA_gpu".into()], ..Default::default() };
    let instance = Instance::new(VulkanLibrary::new().unwrap(), info).unwrap();
    let mut devices = instance.enumerate_physical_devices().unwrap();
    let lavapipe = devices.find(|device| device.properties().device_name.starts_with("llvmpipe")).unwrap();
    let info = DeviceCreateInfo { queue_create_infos: vec![QueueCreateInfo::default()], ..Default::default() };
    Device::new(lavapipe, info).unwrap().1.next().unwrap()
}

fn allocate(device: &Arc<Device>, is_wanted: impl Fn(MemoryPropertyFlags) -> bool) -> DeviceMemory {
    let types = &device.physical_device().memory_properties().memory_types;
    let memory_type_index = types.iter().position(|kind| is_wanted(kind.property_flags)).unwrap() as u32;
    let info = MemoryAllocateInfo { allocation_size: BYTES, memory_type_index, ..Default::default() };
    DeviceMemory::allocate(device.clone(), info).unwrap()
}

#[test]
fn device_memory_cannot_be_mapped_and_cached_memory_keeps_only_what_was_flushed() {
    let device = GPU.device().clone();
    let hidden = allocate(&device, |flags| !flags.intersects(MemoryPropertyFlags::HOST_VISIBLE));
    let map = device.fns().v1_0.map_memory;
    let mut start = std::ptr::null_mut();
    // SAFETY: the layer answers this call itself.
    let result = unsafe { map(device.handle(), hidden.handle(), 0, BYTES, Default::default(), &mut start) };
    assert_eq!(result, vk::Result::ERROR_MEMORY_MAP_FAILED);

    let mut cached = allocate(&device, |flags| flags.intersects(MemoryPropertyFlags::HOST_CACHED));
    cached.map(MemoryMapInfo { size: BYTES, ..Default::default() }).unwrap();
    let start = cached.mapping_state().unwrap().ptr().cast::<u8>();
    let range = |size| MappedMemoryRange { size, ..Default::default() };
    // SAFETY: all of the memory is mapped, and the device does not use it.
    let seen = unsafe {
        start.write_bytes(7, BYTES as usize);
        cached.flush_range(range(BYTES / 2)).unwrap();
        start.write_bytes(9, BYTES as usize);
        cached.invalidate_range(range(BYTES)).unwrap();
        [start.read(), start.add(BYTES as usize - 1).read()]
    };
    assert_eq!(seen, [7, 0xa5]);
}

/// What a word holds after two fills, with 1 and then with 2.
fn after_two_fills(has_barrier: bool) -> u32 {
    let info = BufferCreateInfo { size: 4, usage: BufferUsage::TRANSFER_DST, ..Default::default() };
    let owner = RawBuffer::new(GPU.device().clone(), info).unwrap();
    let mut memory = allocate(GPU.device(), |flags| flags.intersects(MemoryPropertyFlags::HOST_COHERENT));
    memory.map(MemoryMapInfo { size: BYTES, ..Default::default() }).unwrap();
    let buffer = owner.handle();
    // SAFETY: each object is valid and unused by others, and the host reads only once the queue is idle.
    unsafe {
        let fns = GPU.device().fns();
        let device = ash::Device::from_parts_1_3(
            GPU.device().handle(),
            fns.v1_0.clone(),
            fns.v1_1.clone(),
            fns.v1_2.clone(),
            fns.v1_3.clone(),
        );
        device.bind_buffer_memory(buffer, memory.handle(), 0).unwrap();
        let pool = device.create_command_pool(&Default::default(), None).unwrap();
        let info = vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
        let commands = device.allocate_command_buffers(&info).unwrap();
        device.begin_command_buffer(commands[0], &Default::default()).unwrap();
        device.cmd_fill_buffer(commands[0], buffer, 0, 4, 1);
        if has_barrier {
            let stage = vk::PipelineStageFlags::TRANSFER;
            device.cmd_pipeline_barrier(commands[0], stage, stage, Default::default(), &[], &[], &[]);
        }
        device.cmd_fill_buffer(commands[0], buffer, 0, 4, 2);
        device.end_command_buffer(commands[0]).unwrap();
        let submission = vk::SubmitInfo::default().command_buffers(&commands);
        device.queue_submit(GPU.handle(), &[submission], vk::Fence::null()).unwrap();
        device.queue_wait_idle(GPU.handle()).unwrap();
        device.destroy_command_pool(pool, None);
        memory.mapping_state().unwrap().ptr().cast::<u32>().read()
    }
}

#[test]
fn a_missing_barrier_changes_the_result() {
    assert_eq!([true, false].map(after_two_fills), [2, 1]);
}
