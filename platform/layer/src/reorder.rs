//! Runs the commands between two barriers last to first.
//!
//! A GPU may overlap such commands, and lavapipe runs them in order, so a missing barrier would never show. Reversal
//! swaps every pair. Commands are held back until their buffer ends; those of a secondary buffer then count as the
//! primary's own, since playing one orders nothing. Timestamps keep their places.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::ffi::c_void;
use std::sync::Arc;

use ash::vk;
use parking_lot::Mutex;

use crate::chain::{self, items};

static BUFFERS: Mutex<BTreeMap<vk::CommandBuffer, Recording>> = Mutex::new(BTreeMap::new());

type Record = Arc<dyn Fn(&ash::Device, vk::CommandBuffer) + Send + Sync>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Work,
    Timestamp,
    Barrier,
}

#[derive(Default)]
struct Recording {
    is_secondary: bool,
    commands: Vec<(Kind, Record)>,
    /// The last command that bound a pipeline, descriptors and push constants. Each dispatch repeats them.
    state: [Option<Record>; 3],
}

const PIPELINE: usize = 0;
const DESCRIPTORS: usize = 1;
const CONSTANTS: usize = 2;

fn with<T>(buffer: vk::CommandBuffer, change: impl FnOnce(&mut Recording) -> T) -> T {
    change(BUFFERS.lock().entry(buffer).or_default())
}

fn hold(
    buffer: vk::CommandBuffer,
    kind: Kind,
    record: impl Fn(&ash::Device, vk::CommandBuffer) + Send + Sync + 'static,
) {
    with(buffer, |recording| recording.commands.push((kind, Arc::new(record))));
}

fn bind(
    buffer: vk::CommandBuffer,
    slot: usize,
    record: impl Fn(&ash::Device, vk::CommandBuffer) + Send + Sync + 'static,
) {
    with(buffer, |recording| recording.state[slot] = Some(Arc::new(record)));
}

pub unsafe extern "system" fn allocate(
    device: vk::Device,
    info: *const vk::CommandBufferAllocateInfo<'_>,
    out: *mut vk::CommandBuffer,
) -> vk::Result {
    // SAFETY: the arguments are valid for this call.
    unsafe {
        let result = (chain::device(device).next.fp_v1_0().allocate_command_buffers)(device, info, out);
        for &buffer in items(out, (*info).command_buffer_count).iter().filter(|_| result == vk::Result::SUCCESS) {
            with(buffer, |recording| recording.is_secondary = (*info).level == vk::CommandBufferLevel::SECONDARY);
        }
        result
    }
}

pub unsafe extern "system" fn begin(
    buffer: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    with(buffer, |recording| *recording = Recording { is_secondary: recording.is_secondary, ..Recording::default() });
    // SAFETY: the arguments are valid for this call.
    unsafe { (chain::device(buffer).next.fp_v1_0().begin_command_buffer)(buffer, info) }
}

pub unsafe extern "system" fn end(buffer: vk::CommandBuffer) -> vk::Result {
    // A secondary buffer's commands are kept for the primary buffers that play it.
    let commands = match BUFFERS.lock().entry(buffer) {
        Entry::Occupied(primary) if !primary.get().is_secondary => primary.remove().commands,
        _ => Vec::new(),
    };
    // SAFETY: the buffer is being recorded.
    let next = unsafe { &chain::device(buffer).next };
    for unordered in commands.split_inclusive(|(kind, _)| *kind == Kind::Barrier) {
        let mut work = unordered.iter().filter(|(kind, _)| *kind == Kind::Work);
        for command @ (kind, _) in unordered {
            let (_, record) = if *kind == Kind::Work { work.next_back().unwrap_or(command) } else { command };
            record(next, buffer);
        }
    }
    // SAFETY: as above.
    unsafe { (next.fp_v1_0().end_command_buffer)(buffer) }
}

pub unsafe extern "system" fn execute(buffer: vk::CommandBuffer, count: u32, others: *const vk::CommandBuffer) {
    // SAFETY: the call lists that many.
    for &other in unsafe { items(others, count) } {
        let commands = with(other, |recording| recording.commands.clone());
        with(buffer, |recording| {
            recording.commands.extend(commands);
            recording.state = Default::default();
        });
    }
}

pub unsafe extern "system" fn bind_pipeline(buffer: vk::CommandBuffer, at: vk::PipelineBindPoint, it: vk::Pipeline) {
    // SAFETY: the arguments were valid for this command, and stay so until the buffer has run.
    bind(buffer, PIPELINE, move |next, buffer| unsafe { next.cmd_bind_pipeline(buffer, at, it) });
}

pub unsafe extern "system" fn bind_descriptors(
    buffer: vk::CommandBuffer,
    at: vk::PipelineBindPoint,
    layout: vk::PipelineLayout,
    first: u32,
    count: u32,
    sets: *const vk::DescriptorSet,
    offset_count: u32,
    offsets: *const u32,
) {
    // SAFETY: the arguments are valid for this command, and the copies stay so until the buffer has run.
    unsafe {
        let sets = items(sets, count).to_vec();
        let offsets = items(offsets, offset_count).to_vec();
        bind(buffer, DESCRIPTORS, move |next, buffer| {
            next.cmd_bind_descriptor_sets(buffer, at, layout, first, &sets, &offsets)
        });
    }
}

pub unsafe extern "system" fn push_constants(
    buffer: vk::CommandBuffer,
    layout: vk::PipelineLayout,
    stages: vk::ShaderStageFlags,
    offset: u32,
    size: u32,
    bytes: *const c_void,
) {
    // SAFETY: the arguments are valid for this command, and the copies stay so until the buffer has run.
    unsafe {
        let bytes = items(bytes.cast::<u8>(), size).to_vec();
        bind(buffer, CONSTANTS, move |next, buffer| next.cmd_push_constants(buffer, layout, stages, offset, &bytes));
    }
}

pub unsafe extern "system" fn dispatch(buffer: vk::CommandBuffer, width: u32, height: u32, depth: u32) {
    // SAFETY: a base of zero is always valid.
    unsafe { dispatch_base(buffer, 0, 0, 0, width, height, depth) }
}

pub unsafe extern "system" fn dispatch_base(
    buffer: vk::CommandBuffer,
    x: u32,
    y: u32,
    z: u32,
    width: u32,
    height: u32,
    depth: u32,
) {
    let state = with(buffer, |recording| recording.state.clone());
    hold(buffer, Kind::Work, move |next, buffer| {
        state.iter().flatten().for_each(|record| record(next, buffer));
        // SAFETY: the arguments were valid for this command, with the state that is now bound again.
        unsafe { next.cmd_dispatch_base(buffer, x, y, z, width, height, depth) }
    });
}

/// Defines a command that ends with a count and a list of regions.
macro_rules! copy {
    ($($name:ident = $next:ident($($argument:ident: $type:ty),*; $region:ty);)*) => {$(
        pub unsafe extern "system" fn $name(
            buffer: vk::CommandBuffer,
            $($argument: $type,)*
            count: u32,
            regions: *const $region,
        ) {
            // SAFETY: the arguments are valid for this command, and the copies stay so until the buffer has run.
            unsafe {
                let regions = items(regions, count).to_vec();
                hold(buffer, Kind::Work, move |next, buffer| next.$next(buffer, $($argument,)* &regions));
            }
        }
    )*};
}

copy! {
    copy_buffer = cmd_copy_buffer(from: vk::Buffer, to: vk::Buffer; vk::BufferCopy);
    copy_to_image = cmd_copy_buffer_to_image(from: vk::Buffer, to: vk::Image, layout: vk::ImageLayout; vk::BufferImageCopy);
    copy_from_image = cmd_copy_image_to_buffer(from: vk::Image, layout: vk::ImageLayout, to: vk::Buffer; vk::BufferImageCopy);
    copy_image = cmd_copy_image(from: vk::Image, old: vk::ImageLayout, to: vk::Image, new: vk::ImageLayout; vk::ImageCopy);
}

pub unsafe extern "system" fn fill(buffer: vk::CommandBuffer, to: vk::Buffer, offset: u64, size: u64, word: u32) {
    // SAFETY: the arguments were valid for this command, and stay so until the buffer has run.
    hold(buffer, Kind::Work, move |next, buffer| unsafe { next.cmd_fill_buffer(buffer, to, offset, size, word) });
}

pub unsafe extern "system" fn update(
    buffer: vk::CommandBuffer,
    to: vk::Buffer,
    offset: u64,
    size: u64,
    bytes: *const c_void,
) {
    // SAFETY: the arguments are valid for this command, and the copy stays so until the buffer has run.
    unsafe {
        let bytes = items(bytes.cast::<u8>(), size as u32).to_vec();
        hold(buffer, Kind::Work, move |next, buffer| next.cmd_update_buffer(buffer, to, offset, &bytes));
    }
}

pub unsafe extern "system" fn timestamp(
    buffer: vk::CommandBuffer,
    stage: vk::PipelineStageFlags,
    pool: vk::QueryPool,
    index: u32,
) {
    // SAFETY: the arguments were valid for this command. The reset of its query is not held back, so it comes first.
    hold(buffer, Kind::Timestamp, move |next, buffer| unsafe { next.cmd_write_timestamp(buffer, stage, pool, index) });
}

pub unsafe extern "system" fn barrier(
    buffer: vk::CommandBuffer,
    earlier: vk::PipelineStageFlags,
    later: vk::PipelineStageFlags,
    flags: vk::DependencyFlags,
    memory_count: u32,
    memory: *const vk::MemoryBarrier<'_>,
    buffer_count: u32,
    buffers: *const vk::BufferMemoryBarrier<'_>,
    image_count: u32,
    images: *const vk::ImageMemoryBarrier<'_>,
) {
    // SAFETY: the arguments are valid for this command, and Scoria's barriers have no chains that could dangle.
    unsafe {
        let memory = items(memory.cast::<vk::MemoryBarrier<'static>>(), memory_count).to_vec();
        let buffers = items(buffers.cast::<vk::BufferMemoryBarrier<'static>>(), buffer_count).to_vec();
        let images = items(images.cast::<vk::ImageMemoryBarrier<'static>>(), image_count).to_vec();
        hold(buffer, Kind::Barrier, move |next, buffer| {
            next.cmd_pipeline_barrier(buffer, earlier, later, flags, &memory, &buffers, &images)
        });
    }
}
