//! A reusable command buffer.
//!
//! Recording uses raw calls: it is on the path of every launch, and vulkano cannot track device addresses anyway.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use ash::vk;
use smallvec::{SmallVec, smallvec};
use vulkano::VulkanObject;
use vulkano::command_buffer::pool::{CommandPool, CommandPoolCreateFlags, CommandPoolCreateInfo};
use vulkano::query::{QueryPool, QueryPoolCreateInfo, QueryResultFlags, QueryType};

use crate::descriptors::Pools;
use crate::texture::Texture;
use crate::{Allocation, Binding, Device, Pipeline, Result, Serial, Signal};

/// One run of bytes to copy, by offsets within the two allocations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CopyRegion {
    /// Where it starts in the source.
    pub from: u64,
    /// Where it starts in the destination.
    pub to: u64,
    /// Its length, not zero.
    pub len: u64,
}

/// A list of commands: recorded, submitted and, once it has finished, [restarted](Self::restart).
///
/// Commands may overlap unless a [barrier](Self::barrier) stands between them. Their results are visible to the host
/// and to later submissions. A list [for replay](Self::for_replay) is not submitted itself, but played in others.
pub struct Commands {
    pool: CommandPool,
    handle: vk::CommandBuffer,
    descriptors: Pools,
    queries: Option<Arc<QueryPool>>,
    timestamps: u32,
    bound: vk::Pipeline,
    signals: Vec<Arc<Signal>>,
    submitted: Option<Serial>,
    only_copies: bool,
    is_secondary: bool,
    device: Arc<Device>,
}

impl Commands {
    /// The most timestamps in one submission.
    pub const MAX_TIMESTAMPS: u32 = 512;
    /// The most bytes that a list can [carry](Self::update) in one command.
    pub const MAX_UPDATE_BYTES: usize = 1 << 16;

    /// An empty list, ready for recording.
    pub fn new(device: &Arc<Device>) -> Result<Self> {
        Self::open(device, false, vk::CommandBufferLevel::PRIMARY)
    }

    /// A list that takes only [copies](Self::copy) without textures, and runs on the device's second queue if it has
    /// one. Only waiting on the host then orders it with other lists.
    pub fn for_copies(device: &Arc<Device>) -> Result<Self> {
        Self::open(device, true, vk::CommandBufferLevel::PRIMARY)
    }

    /// A list that, once [ended](Self::end), other lists can [play](Self::play) any number of times, even at once.
    pub fn for_replay(device: &Arc<Device>) -> Result<Self> {
        Self::open(device, false, vk::CommandBufferLevel::SECONDARY)
    }

    fn open(device: &Arc<Device>, only_copies: bool, level: vk::CommandBufferLevel) -> Result<Self> {
        let is_secondary = level == vk::CommandBufferLevel::SECONDARY;
        let only_copies = only_copies && device.description().has.copy_queue;
        let info = CommandPoolCreateInfo {
            flags: if is_secondary { CommandPoolCreateFlags::empty() } else { CommandPoolCreateFlags::TRANSIENT },
            queue_family_index: device.queue(only_copies).family(),
            ..Default::default()
        };
        let pool = CommandPool::new(device.raw.clone(), info)?;
        let info =
            vk::CommandBufferAllocateInfo::default().command_pool(pool.handle()).level(level).command_buffer_count(1);
        let mut handle = vk::CommandBuffer::null();
        // SAFETY: the pool is ours alone, and frees the buffer with itself.
        unsafe { (device.raw.fns().v1_0.allocate_command_buffers)(device.raw.handle(), &info, &mut handle) }
            .result()?;
        let bound = vk::Pipeline::null();
        let device = device.clone();
        let commands = Self {
            pool,
            handle,
            descriptors: Pools::default(),
            queries: None,
            timestamps: 0,
            bound,
            signals: Vec::new(),
            submitted: None,
            only_copies,
            is_secondary,
            device,
        };
        commands.begin()?;
        Ok(commands)
    }

    fn fns(&self) -> &ash::DeviceFnV1_0 {
        &self.device.raw.fns().v1_0
    }

    fn recording(&self) -> vk::CommandBuffer {
        assert!(self.submitted.is_none(), "submitted commands must be restarted before use");
        self.handle
    }

    fn begin(&self) -> Result<()> {
        use vk::CommandBufferUsageFlags as Usage;
        let info = vk::CommandBufferBeginInfo::default();
        let inheritance = vk::CommandBufferInheritanceInfo::default();
        let info = match self.is_secondary {
            true => info.flags(Usage::SIMULTANEOUS_USE).inheritance_info(&inheritance),
            false => info.flags(Usage::ONE_TIME_SUBMIT),
        };
        // SAFETY: the buffer is new or was just reset.
        Ok(unsafe { (self.fns().begin_command_buffer)(self.handle, &info) }.result()?)
    }

    /// Waits for the list's submission, if any, and empties it.
    pub fn restart(&mut self) -> Result<()> {
        self.wait()?;
        let flags = vk::CommandPoolResetFlags::empty();
        // SAFETY: the pool's one buffer is not pending.
        unsafe { (self.fns().reset_command_pool)(self.device.raw.handle(), self.pool.handle(), flags) }.result()?;
        // SAFETY: only that buffer used the sets.
        unsafe { self.descriptors.reset() }?;
        self.signals.clear();
        self.reset_queries(self.timestamps);
        (self.submitted, self.timestamps, self.bound) = (None, 0, vk::Pipeline::null());
        self.begin()
    }

    /// Waits for the list's submission, if any.
    pub fn wait(&self) -> Result<()> {
        let Some(serial) = self.submitted else { return Ok(()) };
        self.device.wait_on(self.device.queue(self.only_copies), serial, self.device.polling_deadline())
    }

    /// Whether it can take dispatches.
    pub fn can_dispatch(&self) -> bool {
        !self.only_copies
    }

    /// Hands the list to the device.
    pub fn submit(&mut self) -> Result<Serial> {
        assert!(!self.is_secondary);
        self.barrier_before(vk::PipelineStageFlags::HOST, vk::AccessFlags::HOST_READ | vk::AccessFlags::HOST_WRITE);
        self.end()?;
        Ok(*self.submitted.insert(self.device.submit(
            self.device.queue(self.only_copies),
            self.handle,
            &self.signals,
        )?))
    }

    /// Takes no more commands.
    pub fn end(&mut self) -> Result<()> {
        // SAFETY: the buffer is being recorded.
        unsafe { (self.fns().end_command_buffer)(self.recording()) }.result()?;
        // Serial zero has always finished, so a failed submission leaves a list that can only be restarted.
        self.submitted = Some(Serial::default());
        Ok(())
    }

    /// Runs the commands of an ended list for replay, which must last until this one has finished.
    pub fn play(&mut self, other: &Self) {
        assert!(other.is_secondary && other.submitted.is_some() && !self.is_secondary && !self.only_copies);
        crate::exit::note_dispatch();
        self.bound = vk::Pipeline::null();
        // SAFETY: this buffer is being recorded, and the other is executable, for the same family and simultaneous use.
        unsafe { (self.fns().cmd_execute_commands)(self.recording(), 1, &other.handle) }
    }

    /// Makes later commands wait for earlier ones and see their results.
    pub fn barrier(&mut self) {
        self.barrier_before(vk::PipelineStageFlags::empty(), vk::AccessFlags::empty());
    }

    fn barrier_before(&mut self, more_stages: vk::PipelineStageFlags, more_access: vk::AccessFlags) {
        use vk::{AccessFlags as Access, PipelineStageFlags as Stage};
        let mut stages = Stage::TRANSFER;
        let mut writes = Access::TRANSFER_WRITE;
        let mut reads = Access::TRANSFER_READ;
        if !self.only_copies {
            stages |= Stage::COMPUTE_SHADER;
            (writes, reads) = (writes | Access::SHADER_WRITE, reads | Access::SHADER_READ);
        }
        let barrier =
            vk::MemoryBarrier::default().src_access_mask(writes).dst_access_mask(reads | writes | more_access);
        let commands = self.recording();
        let later = stages | more_stages;
        let flags = vk::DependencyFlags::empty();
        let record = self.fns().cmd_pipeline_barrier;
        // SAFETY: the buffer is being recorded, and each access belongs to one of the stages.
        unsafe { record(commands, stages, later, flags, 1, &barrier, 0, ptr::null(), 0, ptr::null()) }
    }

    /// Makes the end of the list's submission the moment of a new signal.
    pub fn signal(&mut self, signal: &Arc<Signal>) {
        self.signals.push(signal.clone());
    }

    /// Takes memory that [came from a file](Device::import_file) over from its other users, or hands it back to them.
    pub fn transfer_ownership(&mut self, allocation: &Allocation, acquires: bool) {
        let own = match self.device.raw.active_queue_family_indices() {
            [only] => *only,
            _ => vk::QUEUE_FAMILY_IGNORED,
        };
        let any = vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE;
        let none = vk::AccessFlags::empty();
        let mut sides = [(own, any), (allocation.outside_family(), none)];
        sides.rotate_left(acquires.into());
        let barrier = vk::BufferMemoryBarrier::default().buffer(allocation.locate(0, 0).0).size(vk::WHOLE_SIZE);
        let barrier = barrier.src_queue_family_index(sides[0].0).src_access_mask(sides[0].1);
        let barrier = barrier.dst_queue_family_index(sides[1].0).dst_access_mask(sides[1].1);
        let record = self.fns().cmd_pipeline_barrier;
        let stages = vk::PipelineStageFlags::ALL_COMMANDS;
        // SAFETY: the command buffer is being recorded, and the buffer was made for external memory.
        unsafe {
            record(self.recording(), stages, stages, Default::default(), 0, ptr::null(), 1, &barrier, 0, ptr::null())
        }
    }

    /// Gives later dispatches of a pipeline all the textures and samplers that [it
    /// has](crate::PipelineSource::bindings).
    pub fn bind_all<'a>(&mut self, pipeline: &Pipeline, bindings: impl Iterator<Item = Binding<'a>>) -> Result<()> {
        let set = self.descriptors.set(&self.device, &pipeline.layout.set_layouts()[0], bindings)?;
        let point = vk::PipelineBindPoint::COMPUTE;
        let layout = pipeline.layout.handle();
        // SAFETY: the buffer is being recorded, and the set has that layout.
        unsafe { (self.fns().cmd_bind_descriptor_sets)(self.recording(), point, layout, 0, 1, &set, 0, ptr::null()) };
        Ok(())
    }

    /// Readies a new texture for all later commands and submissions.
    pub fn initialize(&mut self, texture: &Allocation) {
        self.change_layout(texture, vk::ImageLayout::UNDEFINED, vk::ImageLayout::GENERAL);
    }

    /// If it is a texture. That waits for all earlier commands, and all later ones wait for it.
    fn change_layout(&self, allocation: &Allocation, old: vk::ImageLayout, new: vk::ImageLayout) {
        let Some(Texture { image, .. }) = allocation.texture() else { return };
        let whole = vk::ImageSubresourceRange::default().aspect_mask(vk::ImageAspectFlags::COLOR);
        let barrier = vk::ImageMemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE)
            .old_layout(old)
            .new_layout(new)
            .src_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .dst_queue_family_index(vk::QUEUE_FAMILY_IGNORED)
            .image(image.handle())
            .subresource_range(whole.level_count(image.mip_levels()).layer_count(image.array_layers()));
        let stages = vk::PipelineStageFlags::TRANSFER | vk::PipelineStageFlags::COMPUTE_SHADER;
        let record = self.fns().cmd_pipeline_barrier;
        let flags = vk::DependencyFlags::empty();
        assert!(!self.only_copies);
        // SAFETY: the buffer is being recorded, for a queue with those stages.
        unsafe { record(self.recording(), stages, stages, flags, 0, ptr::null(), 0, ptr::null(), 1, &barrier) }
    }

    /// Runs `groups` work-groups of a pipeline, whose ids start at `base`. The length of `push_constants` is a
    /// multiple of 4.
    pub fn dispatch(&mut self, pipeline: &Pipeline, push_constants: &[u8], base: [u32; 3], groups: [u32; 3]) {
        let limits = &self.device.description().limits;
        assert!(push_constants.len() <= limits.push_constant_bytes as usize && push_constants.len().is_multiple_of(4));
        assert!((0..3).all(|d| base[d].checked_add(groups[d]).is_some_and(|end| end <= limits.group_count[d])));
        crate::exit::note_dispatch();
        let rebind = std::mem::replace(&mut self.bound, pipeline.handle) != pipeline.handle;
        let fns = self.fns();
        let commands = self.recording();
        let layout = pipeline.layout.handle();
        // SAFETY: the buffer is being recorded, every layout has the device's push constants, and the limits are
        // checked.
        unsafe {
            if rebind {
                (fns.cmd_bind_pipeline)(commands, vk::PipelineBindPoint::COMPUTE, pipeline.handle);
            }
            if !push_constants.is_empty() {
                let len = push_constants.len() as u32;
                let bytes = push_constants.as_ptr().cast();
                (fns.cmd_push_constants)(commands, layout, vk::ShaderStageFlags::COMPUTE, 0, len, bytes);
            }
            let ([x, y, z], [width, height, depth]) = (base, groups);
            if base == [0; 3] {
                (fns.cmd_dispatch)(commands, width, height, depth);
            } else {
                (self.device.raw.fns().v1_1.cmd_dispatch_base)(commands, x, y, z, width, height, depth);
            }
        }
    }

    /// Copies runs of bytes. No byte that is written may also be read, or written twice. With a texture the runs are
    /// whole texels, and [`Allocation::can_copy_to`] must allow them.
    pub fn copy(&mut self, from: &Allocation, to: &Allocation, regions: impl IntoIterator<Item = CopyRegion>) {
        const SOURCE: vk::ImageLayout = vk::ImageLayout::TRANSFER_SRC_OPTIMAL;
        const DESTINATION: vk::ImageLayout = vk::ImageLayout::TRANSFER_DST_OPTIMAL;
        let locate = |CopyRegion { from: source, to: destination, len }| CopyRegion {
            from: from.locate(source, len).1,
            to: to.locate(destination, len).1,
            len,
        };
        let runs = regions.into_iter().map(locate);
        let fns = self.fns();
        let commands = self.recording();
        let (source, destination) = (from.locate(0, 0).0, to.locate(0, 0).0);
        let sides = [(from, SOURCE), (to, DESTINATION)];
        sides.iter().for_each(|&(side, layout)| self.change_layout(side, vk::ImageLayout::GENERAL, layout));
        // SAFETY: the buffer is being recorded, and the regions lie within their allocations.
        unsafe {
            match (from.texture(), to.texture()) {
                (None, None) => {
                    let copy =
                        |CopyRegion { from, to, len }| vk::BufferCopy { src_offset: from, dst_offset: to, size: len };
                    in_lots(runs.map(copy), |count, lot| {
                        (fns.cmd_copy_buffer)(commands, source, destination, count, lot)
                    });
                }
                (Some(from), None) => in_lots(from.layout.buffer_copies(true, runs), |count, lot| {
                    (fns.cmd_copy_image_to_buffer)(commands, from.image.handle(), SOURCE, destination, count, lot);
                }),
                (None, Some(to)) => in_lots(to.layout.buffer_copies(false, runs), |count, lot| {
                    (fns.cmd_copy_buffer_to_image)(commands, source, to.image.handle(), DESTINATION, count, lot);
                }),
                (Some(from), Some(to)) => in_lots(from.layout.texture_copies(&to.layout, runs), |count, lot| {
                    (fns.cmd_copy_image)(
                        commands,
                        from.image.handle(),
                        SOURCE,
                        to.image.handle(),
                        DESTINATION,
                        count,
                        lot,
                    );
                }),
            }
        }
        sides.iter().for_each(|&(side, layout)| self.change_layout(side, layout, vk::ImageLayout::GENERAL));
    }

    /// Repeats `word` over a range whose address and length are multiples of 4.
    pub fn fill(&mut self, to: &Allocation, offset: u64, len: u64, word: u32) {
        let (buffer, offset) = to.locate(offset, len);
        assert!((offset | len).is_multiple_of(4) && len > 0);
        // SAFETY: the buffer is being recorded, and the range is aligned and lies within its allocation.
        unsafe { (self.fns().cmd_fill_buffer)(self.recording(), buffer, offset, len, word) }
    }

    /// Writes `bytes`, which travel in the list, to a range whose address and length are multiples of 4.
    pub fn update(&mut self, to: &Allocation, offset: u64, bytes: &[u8]) {
        let len = bytes.len() as u64;
        let data = bytes.as_ptr().cast();
        let (buffer, offset) = to.locate(offset, len);
        assert!((offset | len).is_multiple_of(4) && (1..=Self::MAX_UPDATE_BYTES).contains(&bytes.len()));
        // SAFETY: the buffer is being recorded, and the range is aligned, short enough and within its allocation.
        unsafe { (self.fns().cmd_update_buffer)(self.recording(), buffer, offset, len, data) }
    }

    /// Notes the time at which all earlier commands have finished, and returns its index in
    /// [`timestamp_ages`](Self::timestamp_ages). Returns nothing if the device cannot, or the list has too many.
    pub fn timestamp(&mut self) -> Option<usize> {
        if !self.device.description().has.timestamps || self.is_secondary || self.timestamps == Self::MAX_TIMESTAMPS {
            return None;
        }
        if self.queries.is_none() {
            let info = QueryPoolCreateInfo::query_type(QueryType::Timestamp);
            let info = QueryPoolCreateInfo { query_count: Self::MAX_TIMESTAMPS, ..info };
            self.queries = QueryPool::new(self.device.raw.clone(), info).ok();
            self.reset_queries(Self::MAX_TIMESTAMPS);
        }
        let commands = self.recording();
        let queries = self.queries.as_ref()?.handle();
        let index = self.timestamps;
        // SAFETY: the buffer is being recorded, and the query exists and is reset before it is written.
        unsafe {
            if index == 0 && !self.device.raw.enabled_features().host_query_reset {
                (self.fns().cmd_reset_query_pool)(commands, queries, 0, Self::MAX_TIMESTAMPS);
            }
            (self.fns().cmd_write_timestamp)(commands, vk::PipelineStageFlags::BOTTOM_OF_PIPE, queries, index);
        }
        self.timestamps += 1;
        Some(index as usize)
    }

    /// Resets the first so many queries, if the host can. That spares the device a command in each list.
    fn reset_queries(&self, count: u32) {
        if let Some(queries) =
            self.queries.as_ref().filter(|_| count > 0 && self.device.raw.enabled_features().host_query_reset)
        {
            // SAFETY: the feature is enabled, and no pending list uses the pool.
            unsafe { queries.reset_unchecked(0..count) }
        }
    }

    /// Tells, from its index, how long ago a timestamp of a finished list was taken. Where the driver cannot read the
    /// device's clock, the last one counts as now.
    pub fn timestamp_ages(&self) -> Result<impl Fn(usize) -> Option<Duration> + use<>> {
        let mut ticks: SmallVec<[u64; Self::MAX_TIMESTAMPS as usize]> = smallvec![0; self.timestamps as usize];
        let mut now = 0;
        if let Some(queries) = self.queries.as_ref().filter(|_| self.timestamps > 0) {
            // What a finished list has not written will never come, and waiting for it would lose the device.
            match queries.get_results(0..self.timestamps, &mut ticks, QueryResultFlags::empty())? {
                true => now = self.device.ticks_now().unwrap_or(ticks[ticks.len() - 1]),
                false => ticks.clear(),
            }
        }
        let adapter = &self.device.adapter;
        let bits = adapter.physical.queue_family_properties()[adapter.families.compute as usize].timestamp_valid_bits;
        let mask = u64::MAX >> (64 - bits.unwrap_or(64));
        let period = f64::from(adapter.physical.properties().timestamp_period);
        // A reading of the clock that is a little behind must not make the last timestamp seem to be from long ago.
        let now = ticks.last().copied().filter(|&last| now.wrapping_sub(last) & mask > mask / 2).unwrap_or(now);
        let age = move |then: u64| Duration::from_nanos(((now.wrapping_sub(then) & mask) as f64 * period) as u64);
        Ok(move |index: usize| ticks.get(index).map(|&then| age(then)))
    }
}

/// Gives `record` some of the regions at a time, since the validation layers compare every pair in a command.
fn in_lots<T>(mut regions: impl Iterator<Item = T>, record: impl Fn(u32, *const T)) {
    loop {
        let lot: SmallVec<[T; 256]> = regions.by_ref().take(256).collect();
        if lot.is_empty() {
            return;
        }
        record(lot.len() as u32, lot.as_ptr());
    }
}

impl Drop for Commands {
    fn drop(&mut self) {
        // A lost device has stopped using the pool too.
        let _ = self.wait();
    }
}
