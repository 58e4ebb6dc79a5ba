//! The layer's memory misbehaves as a GPU's does, so that the tests that run on it can fail.

#![allow(unsafe_code, reason = "a client of Vulkan")]

use std::env;
use std::sync::Arc;

use vulkano::device::{Device, DeviceCreateInfo, QueueCreateInfo};
use vulkano::instance::{Instance, InstanceCreateInfo};
use vulkano::memory::{DeviceMemory, MappedMemoryRange, MemoryAllocateInfo, MemoryMapInfo, MemoryPropertyFlags};
use vulkano::{VulkanLibrary, VulkanObject};

const BYTES: u64 = 4096;

fn integrated_gpu() -> Arc<Device> {
    let library = env::current_exe().unwrap().with_file_name("../libscoria_test_layer.so");
    let manifest = include_str!("../vulkan/explicit_layer.d/scoria_gpu.json")
        .replace("libscoria_test_layer.so", library.to_str().unwrap());
    std::fs::write(concat!(env!("CARGO_TARGET_TMPDIR"), "/scoria_gpu.json"), manifest).unwrap();
    // SAFETY: this is the process's only test, and no C library has started.
    unsafe {
        env::set_var("VK_ADD_LAYER_PATH", env!("CARGO_TARGET_TMPDIR"));
        env::set_var("CONFORMANCE_PROFILE", "integrated");
    }
    let info = InstanceCreateInfo { enabled_layers: vec!["VK_LAYER_SCORIA_gpu".into()], ..Default::default() };
    let instance = Instance::new(VulkanLibrary::new().unwrap(), info).unwrap();
    let mut devices = instance.enumerate_physical_devices().unwrap();
    let lavapipe = devices.find(|device| device.properties().device_name.starts_with("llvmpipe")).unwrap();
    let info = DeviceCreateInfo { queue_create_infos: vec![QueueCreateInfo::default()], ..Default::default() };
    Device::new(lavapipe, info).unwrap().0
}

fn allocate(device: &Arc<Device>, is_wanted: impl Fn(MemoryPropertyFlags) -> bool) -> DeviceMemory {
    let types = &device.physical_device().memory_properties().memory_types;
    let memory_type_index = types.iter().position(|kind| is_wanted(kind.property_flags)).unwrap() as u32;
    let info = MemoryAllocateInfo { allocation_size: BYTES, memory_type_index, ..Default::default() };
    DeviceMemory::allocate(device.clone(), info).unwrap()
}

#[test]
fn device_memory_cannot_be_mapped_and_cached_memory_keeps_only_what_was_flushed() {
    let device = integrated_gpu();
    let hidden = allocate(&device, |flags| !flags.intersects(MemoryPropertyFlags::HOST_VISIBLE));
    let (map, mut start) = (device.fns().v1_0.map_memory, std::ptr::null_mut());
    // SAFETY: the layer answers this call itself.
    let result = unsafe { map(device.handle(), hidden.handle(), 0, BYTES, Default::default(), &mut start) };
    assert_eq!(result, ash::vk::Result::ERROR_MEMORY_MAP_FAILED);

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
