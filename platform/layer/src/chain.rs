//! The layer's place in the loader's chain: how it finds the functions of whatever lies below it.

use std::collections::BTreeMap;
use std::ffi::{CStr, c_void};
use std::{iter, mem, ptr, slice};

use ash::vk::{self, Handle};
use parking_lot::RwLock;

use crate::{extensions, profile};

// Entries are never freed, since a test makes few; a new object with the same key replaces the old one's.
static INSTANCES: RwLock<BTreeMap<usize, &Instance>> = RwLock::new(BTreeMap::new());
static DEVICES: RwLock<BTreeMap<usize, &Device>> = RwLock::new(BTreeMap::new());

pub struct Instance {
    pub function: vk::PFN_vkGetInstanceProcAddr,
    pub next: ash::Instance,
}

pub struct Device {
    pub function: vk::PFN_vkGetDeviceProcAddr,
    pub next: ash::Device,
    /// The functions beneath [the watched ones](crate::calls): the profile's where it has any, else those of `next`.
    pub unwatched: ash::Device,
}

/// `VkLayerInstanceCreateInfo` and `VkLayerDeviceCreateInfo`, as they are when `function` is `VK_LAYER_LINK_INFO`.
#[repr(C)]
struct LoaderInfo {
    kind: vk::StructureType,
    next: *mut LoaderInfo,
    function: u32,
    link: *mut Link,
}

/// `VkLayerDeviceLink`. `VkLayerInstanceLink` differs in its last member, which is then not read.
#[repr(C)]
struct Link {
    next: *mut Link,
    instance_function: vk::PFN_vkGetInstanceProcAddr,
    device_function: Option<vk::PFN_vkGetDeviceProcAddr>,
}

/// The address of the loader's table, which an instance shares with its physical devices.
pub unsafe fn key(object: impl Handle) -> usize {
    // SAFETY: the caller passes a live dispatchable object, and every such object starts with that address.
    unsafe { *(object.as_raw() as *const usize) }
}

/// The instance of a live instance or physical device.
pub unsafe fn instance(object: impl Handle) -> &'static Instance {
    // SAFETY: the object is live.
    INSTANCES.read()[&unsafe { key(object) }]
}

/// The device of a live device, queue or command buffer.
pub unsafe fn device(object: impl Handle) -> &'static Device {
    // SAFETY: the object is live.
    DEVICES.read()[&unsafe { key(object) }]
}

/// The `count` items at `first`, which may be null if there are none.
pub unsafe fn items<'a, T>(first: *const T, count: u32) -> &'a [T] {
    // SAFETY: the caller answers for the list.
    if count == 0 { &[] } else { unsafe { slice::from_raw_parts(first, count as usize) } }
}

/// The structures of a valid chain that starts at `first`.
pub unsafe fn links<'a>(first: *const c_void) -> impl Iterator<Item = *mut vk::BaseOutStructure<'a>> {
    let present = |link: *mut vk::BaseOutStructure<'a>| (!link.is_null()).then_some(link);
    // SAFETY: the caller answers for the chain.
    iter::successors(present(first.cast_mut().cast()), move |&link| present(unsafe { (*link).p_next }))
}

/// Answers in Vulkan's way of listing: with the count alone, or with as many entries as `out` has room for.
pub unsafe fn answer_with_list<T, U>(
    list: Vec<T>,
    count: *mut u32,
    out: *mut U,
    field: fn(&mut U) -> &mut T,
) -> vk::Result {
    let length = list.len() as u32;
    // SAFETY: unless `out` is null it has room for `count` entries.
    unsafe {
        *count = if out.is_null() { length } else { length.min(*count) };
        if !out.is_null() {
            let entries = slice::from_raw_parts_mut(out, *count as usize);
            entries.iter_mut().zip(list).for_each(|(entry, item)| *field(entry) = item);
        }
        if *count < length { vk::Result::INCOMPLETE } else { vk::Result::SUCCESS }
    }
}

/// Takes this layer's link from the loader's part of a create info's chain, leaving the next layer's in its place.
unsafe fn take_link<'a>(chain: *const c_void, kind: vk::StructureType) -> &'a Link {
    let mut info = chain.cast_mut().cast::<LoaderInfo>();
    // SAFETY: the loader always adds such a structure, and expects each layer to advance it.
    unsafe {
        while (*info).kind != kind || (*info).function != 0 {
            info = (*info).next;
        }
        let link = &*(*info).link;
        (*info).link = link.next;
        link
    }
}

pub unsafe extern "system" fn create_instance(
    info: *const vk::InstanceCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    instance: *mut vk::Instance,
) -> vk::Result {
    if let Some(complaint) = profile::complaint() {
        eprintln!("{complaint}");
        return vk::Result::ERROR_INITIALIZATION_FAILED;
    }
    if profile::profile().vendor == Some(profile::Vendor::Nvidia) {
        crate::fork::hang_at_exit_of_children();
    }
    // SAFETY: the arguments are the loader's, and the function has the type that its name says.
    unsafe {
        let function = take_link((*info).p_next, vk::StructureType::LOADER_INSTANCE_CREATE_INFO).instance_function;
        let Some(create) = function(vk::Instance::null(), c"vkCreateInstance".as_ptr()) else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let result =
            mem::transmute::<unsafe extern "system" fn(), vk::PFN_vkCreateInstance>(create)(info, callbacks, instance);
        if result == vk::Result::SUCCESS {
            let next = ash::Instance::load_with(|name| address(function(*instance, name.as_ptr())), *instance);
            INSTANCES.write().insert(key(*instance), Box::leak(Box::new(Instance { function, next })));
        }
        result
    }
}

pub unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    // SAFETY: the arguments are the loader's.
    unsafe {
        let link = take_link((*info).p_next, vk::StructureType::LOADER_DEVICE_CREATE_INFO);
        let Some(function) = link.device_function else { return vk::Result::ERROR_INITIALIZATION_FAILED };
        // Whichever queues were asked for, they are all this one.
        let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
        let extensions = extensions::enabled_in_lavapipe(&*info);
        let disguised = (*info).queue_create_infos(&queues).enabled_extension_names(&extensions);
        let info = if profile::is_chosen() { &disguised } else { &*info };
        let result = (instance(physical).next.fp_v1_0().create_device)(physical, info, callbacks, device);
        if result == vk::Result::SUCCESS {
            let next = ash::Device::load_with(|name| address(function(*device, name.as_ptr())), *device);
            let beneath = |name: &CStr| crate::disguising(name.to_bytes()).or_else(|| function(*device, name.as_ptr()));
            let unwatched = ash::Device::load_with(|name| address(beneath(name)), *device);
            DEVICES.write().insert(key(*device), Box::leak(Box::new(Device { function, next, unwatched })));
        }
        result
    }
}

fn address(function: vk::PFN_vkVoidFunction) -> *const c_void {
    function.map_or(ptr::null(), |function| function as *const c_void)
}
