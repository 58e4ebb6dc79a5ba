//! The memory through which kernels enqueue others. `library/enqueue.cl` is its other half.
//!
//! A kernel and all its descendants share one queue buffer: a [`Header`], the handles of free events, the [`Event`]s,
//! and for each device queue a run of records. The host takes the records out between one wave of launches and the
//! next.

use bytemuck::{Pod, Zeroable};

/// The most device queues.
pub const QUEUES: usize = 4;
/// The most events in use at once. Their handles start at 1.
pub const EVENTS: u32 = 8192;
/// The offset in bytes of the list of free events, each a 32-bit handle.
pub const FREE_AT: u64 = 128;
/// That of the events.
pub const EVENTS_AT: u64 = FREE_AT + 4 * EVENTS as u64;
/// That of the first queue's records.
pub const RECORDS_AT: u64 = EVENTS_AT + size_of::<Event>() as u64 * EVENTS as u64;

/// What starts the queue buffer.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Header {
    /// The handle of the default queue, or zero.
    pub default_queue: u32,
    /// Whether a failure to enqueue gives its cause, as it does under `-g`.
    pub gives_causes: u32,
    /// The length of the list of free events.
    pub free_events: u32,
    /// How many of those have been asked for, from its start.
    pub taken_events: u32,
    /// By their handles, which start at 1.
    pub queues: [Queue; QUEUES],
}

/// A queue's room, in 64-bit words.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Queue {
    /// Where its records start in the queue buffer, or zero if there is no such queue.
    pub start: u32,
    /// How many it may hold.
    pub capacity: u32,
    /// How many have been asked for. After one record that does not fit, no other will.
    pub claimed: u32,
    /// How many hold records.
    pub filled: u32,
}

/// A `clk_event_t`.
#[derive(Clone, Copy, Debug, Default, Pod, Zeroable)]
#[repr(C)]
pub struct Event {
    /// Zero once it is free.
    pub references: u32,
    /// Positive until it has ended.
    pub status: i32,
    /// Where the host is to put its `times` when it ends, or zero.
    pub report_to: u64,
    /// The nanoseconds from its start to its end, and to the end of its descendants.
    pub times: [u64; 2],
}

/// The start of a command. Words follow: a handle for each wait, a size for each `local` argument, and the block's
/// literal.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Record {
    /// The length of it all.
    pub words: u32,
    /// The [ordinal](BlockInfo::ordinal) of its block, or [`Self::MARKER`].
    pub block: u32,
    /// The [`Input::Enqueuer`](super::Input::Enqueuer) of the launch that it came from.
    pub parent: u32,
    /// The handle of its event, or zero.
    pub event: u32,
    /// The length of its wait list.
    pub waits: u32,
    /// Those of its range.
    pub dimensions: u32,
    /// The global offset.
    pub offset: [u64; 3],
    /// The global size.
    pub global: [u64; 3],
    /// The local size, whose first side is zero if it is left to the driver.
    pub local: [u64; 3],
}

impl Record {
    /// Stands for no block.
    pub const MARKER: u32 = 0xffff;
}

/// What a kernel must know of a block to enqueue it.
#[derive(Clone, Copy, Debug)]
pub struct BlockInfo {
    /// Its place among the [blocks of the root kernel](crate::signature::Signature::blocks).
    pub ordinal: u16,
    /// As in its [`Usage`](super::Usage).
    pub largest_group: u32,
    /// The bytes of `local` memory that are left for its arguments.
    pub local_room: u32,
    /// Whether its local size must divide its global size.
    pub needs_uniform_groups: bool,
    /// The device's [SIMD width](scoria_device::Limits::simd_width).
    pub simd_width: u32,
}

impl BlockInfo {
    /// The value of [`Input::Block`](super::Input::Block).
    pub fn code(self) -> u64 {
        u64::from(self.ordinal)
            | u64::from(self.largest_group.min(0xffff)) << 16
            | u64::from(self.local_room.min(0x7f_ffff)) << 32
            | u64::from(self.needs_uniform_groups) << 55
            | u64::from(self.simd_width.min(0xff)) << 56
    }
}
