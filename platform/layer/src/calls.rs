//! Counts some Vulkan calls, and makes them fail or wait at a test's request. It works on any driver.
//!
//! A test reaches the numbers through [`scoria_layer_variable`].

use std::ffi::{CStr, c_char};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::time::Duration;
use std::{mem, ptr, thread};

use ash::vk;

use crate::{chain, counts};

/// As a fault, it makes the call end the process, as some drivers' compilers do.
const EXIT: i32 = i32::MAX;

struct Watch {
    calls: AtomicI32,
    /// The result that the call gives in place of its own, unless zero.
    fault: AtomicI32,
    /// If positive, the number of calls after which the fault ends.
    faults_left: AtomicI32,
    /// While this is set, callers wait.
    hold: AtomicI32,
}

impl Watch {
    const fn new() -> Self {
        Self {
            calls: AtomicI32::new(0),
            fault: AtomicI32::new(0),
            faults_left: AtomicI32::new(0),
            hold: AtomicI32::new(0),
        }
    }

    /// Gives the fault of this call, if it has one.
    fn enter(&self) -> Option<vk::Result> {
        self.calls.fetch_add(1, SeqCst);
        while self.hold.load(SeqCst) != 0 {
            thread::sleep(Duration::from_millis(1));
        }
        match self.fault.load(SeqCst) {
            0 => None,
            // SAFETY: it only ends the process.
            EXIT => unsafe { libc::exit(0) },
            fault => {
                if self.faults_left.fetch_sub(1, SeqCst) == 1 {
                    self.fault.store(0, SeqCst);
                }
                Some(vk::Result::from_raw(fault))
            }
        }
    }
}

/// What a watched function returns.
trait Outcome {
    fn or_fault(fault: Option<vk::Result>, call: impl FnOnce() -> Self) -> Self;
    fn is_success(&self) -> bool;
}

impl Outcome for () {
    fn or_fault(_: Option<vk::Result>, call: impl FnOnce()) {
        call();
    }

    fn is_success(&self) -> bool {
        true
    }
}

impl Outcome for vk::Result {
    fn or_fault(fault: Option<vk::Result>, call: impl FnOnce() -> Self) -> Self {
        fault.unwrap_or_else(call)
    }

    fn is_success(&self) -> bool {
        *self == Self::SUCCESS
    }
}

/// Defines the watched functions. The first parameter of each is a device, a queue or a command buffer. What
/// follows `then` runs after a call that succeeds.
macro_rules! watched {
    ($($name:ident = $table:ident.$next:ident($first:ident: $handle:ty $(, $argument:ident: $type:ty)*) $(-> $result:ty)?
       $(, anyway $anyway:literal)? $(, then $then:expr)?;)*) => {
        #[allow(non_snake_case, reason = "Vulkan's names")]
        struct Watches {
            $($name: Watch,)*
        }

        static WATCHES: Watches = Watches { $($name: Watch::new(),)* };

        fn watch(name: &[u8]) -> Option<&'static Watch> {
            $(if name == stringify!($name).as_bytes() {
                return Some(&WATCHES.$name);
            })*
            None
        }

        /// The function that watches the calls of this name, if they are watched.
        pub fn function(name: &[u8]) -> vk::PFN_vkVoidFunction {
            $(if name == stringify!($name).as_bytes() {
                #[allow(non_snake_case, reason = "Vulkan's name")]
                unsafe extern "system" fn $name($first: $handle $(, $argument: $type)*) $(-> $result)? {
                    // SAFETY: the arguments are valid for this call.
                    let call = || unsafe { (chain::device($first).unwatched.$table().$next)($first $(, $argument)*) };
                    let fault = WATCHES.$name.enter();
                    $(if $anyway && fault.is_some() {
                        let _ = call();
                    })?
                    let outcome = Outcome::or_fault(fault, call);
                    if outcome.is_success() {
                        $(
                            #[allow(unused_unsafe, reason = "only some read the arguments")]
                            // SAFETY: the arguments were valid for the call.
                            unsafe { $then };
                        )?
                    }
                    outcome
                }
                let typed: unsafe extern "system" fn($handle $(, $type)*) $(-> $result)? = $name;
                // SAFETY: the loader calls it through the type that it has here.
                return Some(unsafe { mem::transmute::<*const (), unsafe extern "system" fn()>(typed as *const ()) });
            })*
            None
        }
    };
}

type Callbacks = *const vk::AllocationCallbacks<'static>;

watched! {
    vkAllocateMemory = fp_v1_0.allocate_memory(
        device: vk::Device, info: *const vk::MemoryAllocateInfo<'_>, callbacks: Callbacks, out: *mut vk::DeviceMemory
    ) -> vk::Result, then counts::note_allocation(*out, (*info).allocation_size);
    vkFreeMemory = fp_v1_0.free_memory(device: vk::Device, memory: vk::DeviceMemory, callbacks: Callbacks),
        then counts::note_free(memory);
    vkCreateCommandPool = fp_v1_0.create_command_pool(
        device: vk::Device, info: *const vk::CommandPoolCreateInfo<'_>, callbacks: Callbacks, out: *mut vk::CommandPool
    ) -> vk::Result;
    vkCreateComputePipelines = fp_v1_0.create_compute_pipelines(
        device: vk::Device, cache: vk::PipelineCache, count: u32, infos: *const vk::ComputePipelineCreateInfo<'_>,
        callbacks: Callbacks, out: *mut vk::Pipeline
    ) -> vk::Result;
    vkQueueSubmit = fp_v1_0.queue_submit(
        queue: vk::Queue, count: u32, submissions: *const vk::SubmitInfo<'_>, fence: vk::Fence
    ) -> vk::Result, then counts::note_submissions(queue, chain::items(submissions, count));
    // A wait happens even when it is to fail, since the driver does not stop work as a lost device would.
    vkWaitSemaphores = fp_v1_2.wait_semaphores(
        device: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, nanoseconds: u64
    ) -> vk::Result, anyway true;
    vkGetSemaphoreCounterValue = fp_v1_2.get_semaphore_counter_value(
        device: vk::Device, semaphore: vk::Semaphore, value: *mut u64
    ) -> vk::Result;
    vkCmdWriteTimestamp = fp_v1_0.cmd_write_timestamp(
        buffer: vk::CommandBuffer, stage: vk::PipelineStageFlags, pool: vk::QueryPool, query: u32
    );
    vkCmdCopyBuffer = fp_v1_0.cmd_copy_buffer(
        buffer: vk::CommandBuffer, from: vk::Buffer, to: vk::Buffer, count: u32, regions: *const vk::BufferCopy
    ), then counts::note_regions(count);
    vkCmdCopyBufferToImage = fp_v1_0.cmd_copy_buffer_to_image(
        buffer: vk::CommandBuffer, from: vk::Buffer, to: vk::Image, layout: vk::ImageLayout, count: u32,
        regions: *const vk::BufferImageCopy
    ), then counts::note_regions(count);
    vkCmdCopyImageToBuffer = fp_v1_0.cmd_copy_image_to_buffer(
        buffer: vk::CommandBuffer, from: vk::Image, layout: vk::ImageLayout, to: vk::Buffer, count: u32,
        regions: *const vk::BufferImageCopy
    ), then counts::note_regions(count);
    vkCmdCopyImage = fp_v1_0.cmd_copy_image(
        buffer: vk::CommandBuffer, from: vk::Image, from_layout: vk::ImageLayout, to: vk::Image,
        to_layout: vk::ImageLayout, count: u32, regions: *const vk::ImageCopy
    ), then counts::note_regions(count);
    vkCmdPipelineBarrier = fp_v1_0.cmd_pipeline_barrier(
        buffer: vk::CommandBuffer, earlier: vk::PipelineStageFlags, later: vk::PipelineStageFlags,
        flags: vk::DependencyFlags, memory_count: u32, memory: *const vk::MemoryBarrier<'_>, buffer_count: u32,
        buffers: *const vk::BufferMemoryBarrier<'_>, image_count: u32, images: *const vk::ImageMemoryBarrier<'_>
    );
}

/// How often a watched function has been called.
pub fn count(function: &str) -> i32 {
    watch(function.as_bytes()).expect("it is watched").calls.load(SeqCst)
}

/// The address of a variable such as `calls vkQueueSubmit`, or null. The first word names a field of [`Watch`]. There
/// are also `total copy_regions` and `total held_kib`.
///
/// # Safety
/// `name` is a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn scoria_layer_variable(name: *const c_char) -> *const AtomicI32 {
    // SAFETY: the caller passes a string.
    let name = unsafe { CStr::from_ptr(name) }.to_str().unwrap_or_default();
    match name.split_once(' ').and_then(|(field, function)| Some((field, watch(function.as_bytes())?))) {
        Some(("calls", watch)) => &watch.calls,
        Some(("fault", watch)) => &watch.fault,
        Some(("faults_left", watch)) => &watch.faults_left,
        Some(("hold", watch)) => &watch.hold,
        _ if name == "total copy_regions" => &counts::COPY_REGIONS,
        _ if name == "total held_kib" => &counts::HELD_KIB,
        _ => ptr::null(),
    }
}
