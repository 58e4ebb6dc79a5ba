//! A discrete GPU's queue families, all made of lavapipe's one queue.
//!
//! The validation layers above see separate queues, and check each one's commands and the sharing of buffers. Nothing
//! runs at the same time, though.

use ash::vk::{self, Handle, QueueFlags as Flags};
use parking_lot::Mutex;

use crate::profile::{Layout, profile};
use crate::{chain, memory};

/// Vulkan lets only one thread at a time use a queue.
static TURN: Mutex<()> = Mutex::new(());

/// What a queue's handle points to.
#[repr(C)]
struct Queue {
    /// The loader's table, which every dispatchable object starts with.
    table: usize,
    real: vk::Queue,
}

/// The flags of each family, and its number of queues.
fn families(real: Flags) -> Vec<(Flags, u32)> {
    let copies = Flags::TRANSFER | (real & Flags::SPARSE_BINDING);
    match profile().memory {
        Layout::Integrated | Layout::Apu => vec![(real, 1)],
        // The desktop's, one that only computes, and a DMA engine.
        Layout::Discrete | Layout::Rebar => {
            vec![(real, 1), (Flags::COMPUTE | Flags::TRANSFER, 1), (Flags::TRANSFER, 1)]
        }
        Layout::H100 => vec![
            (real, 16),
            (copies, 2),
            (copies | Flags::COMPUTE, 8),
            (copies | Flags::VIDEO_DECODE_KHR, 7),
            (copies | Flags::OPTICAL_FLOW_NV, 1),
        ],
    }
}

unsafe fn list<T>(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut T,
    field: fn(&mut T) -> &mut vk::QueueFamilyProperties,
) {
    // SAFETY: the physical device is live, and unless `out` is null it has room for `count` entries.
    unsafe {
        let real = chain::instance(physical).next.get_physical_device_queue_family_properties(physical)[0];
        let family = |(queue_flags, queue_count)| vk::QueueFamilyProperties { queue_flags, queue_count, ..real };
        let _ =
            chain::answer_with_list(families(real.queue_flags).into_iter().map(family).collect(), count, out, field);
    }
}

pub unsafe extern "system" fn properties(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties,
) {
    // SAFETY: the arguments are valid for this call.
    unsafe { list(physical, count, out, |entry| entry) }
}

pub unsafe extern "system" fn properties2(
    physical: vk::PhysicalDevice,
    count: *mut u32,
    out: *mut vk::QueueFamilyProperties2<'_>,
) {
    // SAFETY: the arguments are valid for this call.
    unsafe { list(physical, count, out, |entry| &mut entry.queue_family_properties) }
}

pub unsafe extern "system" fn get(device: vk::Device, _: u32, _: u32, queue: *mut vk::Queue) {
    // SAFETY: the device is live and was made with one queue, and the caller gives room for the answer.
    unsafe {
        let own = Queue { table: chain::key(device), real: chain::device(device).next.get_device_queue(0, 0) };
        *queue = vk::Queue::from_raw(Box::into_raw(Box::new(own)) as u64);
    }
}

pub unsafe extern "system" fn get2(device: vk::Device, _: *const vk::DeviceQueueInfo2<'_>, queue: *mut vk::Queue) {
    // SAFETY: the arguments are valid for this call.
    unsafe { get(device, 0, 0, queue) }
}

/// Calls `call` with the functions below and the real queue, which it has to itself.
unsafe fn with_real(queue: vk::Queue, call: impl FnOnce(&ash::DeviceFnV1_0, vk::Queue) -> vk::Result) -> vk::Result {
    let _turn = TURN.lock();
    // SAFETY: the handle came from `get`, whose memory is never freed.
    unsafe { call(chain::device(queue).next.fp_v1_0(), (*(queue.as_raw() as *const Queue)).real) }
}

pub unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    submissions: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe { with_real(queue, |next, real| (next.queue_submit)(real, count, submissions, fence)) }
}

pub unsafe extern "system" fn bind_sparse(
    queue: vk::Queue,
    count: u32,
    binds: *const vk::BindSparseInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    memory::IS_FOR_SPARSE_BUFFER.set(false);
    // SAFETY: the arguments are valid for this call.
    unsafe { with_real(queue, |next, real| (next.queue_bind_sparse)(real, count, binds, fence)) }
}

pub unsafe extern "system" fn wait_idle(queue: vk::Queue) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe { with_real(queue, |next, real| (next.queue_wait_idle)(real)) }
}

pub unsafe extern "system" fn create_pool(
    device: vk::Device,
    info: *const vk::CommandPoolCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    pool: *mut vk::CommandPool,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe {
        (chain::device(device).next.fp_v1_0().create_command_pool)(
            device,
            &(*info).queue_family_index(0),
            callbacks,
            pool,
        )
    }
}

pub unsafe extern "system" fn create_buffer(
    device: vk::Device,
    info: *const vk::BufferCreateInfo<'_>,
    callbacks: *const vk::AllocationCallbacks<'_>,
    buffer: *mut vk::Buffer,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe {
        memory::IS_FOR_SPARSE_BUFFER.set((*info).flags.contains(vk::BufferCreateFlags::SPARSE_BINDING));
        let exclusive = (*info).sharing_mode(vk::SharingMode::EXCLUSIVE).queue_family_indices(&[]);
        (chain::device(device).next.fp_v1_0().create_buffer)(device, &exclusive, callbacks, buffer)
    }
}
