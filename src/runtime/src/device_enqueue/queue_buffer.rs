//! The host's side of the memory through which kernels enqueue others.

use std::sync::Arc;

use bytemuck::{Pod, bytes_of, bytes_of_mut, cast_slice, cast_slice_mut};
use scoria_compiler::abi::device_queues::{self, EVENTS, EVENTS_AT, Event, FREE_AT, Header, RECORDS_AT};
use scoria_platform::{Allocation, Placement};

use crate::device::Device;
use crate::error::Result;
use crate::queue::Queue;

const UNUSED: Event = Event { references: 0, status: opencl_sys::CL_SUBMITTED, report_to: 0, times: [0; 2] };

pub(super) struct QueueBuffer {
    pub memory: Arc<Allocation>,
    /// As it is at the start of a wave.
    header: Header,
    /// The handles of the events that kernels can take, as the queue buffer lists them.
    free: Vec<u32>,
}

/// What a wave of launches has left.
pub(super) struct Contents {
    /// The handles of the events that it took.
    pub events: Vec<u32>,
    /// Its records, one after another.
    pub words: Vec<u64>,
}

/// The header for the queues that are on a queue's device at present, and the bytes of a queue buffer for them.
pub(super) fn lay_out(queue: &Queue, gives_causes: bool) -> (Header, u64) {
    let queues = queue.context().device_queues(queue.slot());
    let default_queue = queues.default_queue().and_then(|queue| queue.on_device()).map_or(0, |own| own.handle);
    let mut header = Header { default_queue, gives_causes: gives_causes.into(), ..Header::default() };
    let mut end = (RECORDS_AT / 8) as u32;
    for own in queues.all().filter_map(|queue| queue.on_device()) {
        let capacity = own.bytes / 8;
        header.queues[own.handle as usize - 1] = device_queues::Queue { start: end, capacity, claimed: 0, filled: 0 };
        end += capacity;
    }
    (header, 8 * u64::from(end))
}

impl QueueBuffer {
    pub fn new(queue: &Queue, (header, bytes): (Header, u64)) -> Result<Self> {
        let memory = queue.engine().vulkan().allocate(bytes, Device::BUFFER_ALIGNMENT, Placement::Coherent)?;
        let free: Vec<_> = (1..=EVENTS).collect();
        memory.write(FREE_AT, cast_slice(&free));
        memory.write(EVENTS_AT, cast_slice(&vec![UNUSED; EVENTS as usize]));
        Ok(Self { memory: memory.into(), header, free })
    }

    /// Empties the queues for a wave. Unless they `have_room`, they are full all the same.
    pub fn open(&self, have_room: bool) {
        let mut header = Header { free_events: self.free.len() as u32, ..self.header };
        header.queues.iter_mut().for_each(|queue| queue.capacity *= u32::from(have_room));
        self.memory.write(0, bytes_of(&header));
    }

    /// Takes out what the last wave has left. No kernel of the tree may be running.
    pub fn drain(&mut self) -> Contents {
        let header: Header = self.read(0);
        let mut words = Vec::new();
        // Only the counts are the kernels' to change, and a kernel that writes out of bounds may have changed anything.
        for (own, queue) in self.header.queues.iter().zip(header.queues) {
            let start = words.len();
            words.resize(start + queue.filled.min(own.capacity) as usize, 0);
            self.memory.read(8 * u64::from(own.start), cast_slice_mut(&mut words[start..]));
        }
        // The last handles of the list take the places of those that are gone.
        let taken = self.free.len().min(header.taken_events as usize);
        let events = (0..taken).rev().map(|place| self.free.swap_remove(place)).collect();
        self.memory.write(FREE_AT, cast_slice(&self.free[..taken.min(self.free.len())]));
        Contents { events, words }
    }

    pub fn event(&self, handle: u32) -> Event {
        self.read(event_offset(handle))
    }

    pub fn set_event(&self, handle: u32, event: Event) {
        self.memory.write(event_offset(handle), bytes_of(&event));
    }

    /// Lets kernels take an event again.
    pub fn free_event(&mut self, handle: u32) {
        self.set_event(handle, UNUSED);
        self.memory.write(FREE_AT + 4 * self.free.len() as u64, bytes_of(&handle));
        self.free.push(handle);
    }

    fn read<T: Pod>(&self, offset: u64) -> T {
        let mut value = T::zeroed();
        self.memory.read(offset, bytes_of_mut(&mut value));
        value
    }
}

fn event_offset(handle: u32) -> u64 {
    EVENTS_AT + size_of::<Event>() as u64 * u64::from(handle - 1)
}
