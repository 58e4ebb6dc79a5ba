//! Buffers and pipes.

use std::{ffi::c_void, marker::PhantomData, ptr};

use bytemuck::Pod;
use cl3::{command_queue, memory, types::*};

use crate::{Client, Event, Result, must, object};

object!(
    /// A memory object of any kind.
    Memory,
    memory::release_mem_object
);
object!(
    /// A pipe.
    Pipe,
    memory::release_mem_object
);

/// A buffer of `T`.
#[derive(Debug)]
pub struct Buffer<T> {
    memory: Memory,
    length: usize,
    element: PhantomData<T>,
}

impl<T> Buffer<T> {
    /// The handle, valid while `self` lives.
    pub fn raw(&self) -> cl_mem {
        self.memory.raw()
    }
}

impl Client {
    /// A buffer that starts as a copy of `data`.
    #[track_caller]
    pub fn buffer<T: Pod>(&self, data: &[T]) -> Buffer<T> {
        // SAFETY: the driver only reads `data`, during the call.
        unsafe { self.buffer_at(memory::CL_MEM_COPY_HOST_PTR, data.as_ptr().cast_mut(), data.len()) }
    }

    /// A buffer made with a host pointer.
    ///
    /// # Safety
    /// `data` points to `length` elements for as long as `flags` let the driver use them.
    #[track_caller]
    pub unsafe fn buffer_at<T: Pod>(&self, flags: cl_mem_flags, data: *mut T, length: usize) -> Buffer<T> {
        // SAFETY: the caller vouches for `data`.
        let raw = must(unsafe { memory::create_buffer(self.context(), flags, length * size_of::<T>(), data.cast()) });
        Buffer { memory: Memory(raw), length, element: PhantomData }
    }

    /// A buffer's contents once the client's queue has finished its work.
    #[track_caller]
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>) -> Vec<T> {
        let mut data = vec![T::zeroed(); buffer.length];
        self.read_into(buffer, &mut data);
        data
    }

    /// Reads the start of a buffer.
    #[track_caller]
    pub fn read_into<T: Pod>(&self, buffer: &Buffer<T>, data: &mut [T]) {
        let queue = self.queue().raw();
        let size = size_of_val(data);
        let to = data.as_mut_ptr().cast::<c_void>();
        // SAFETY: the read blocks, `data` has `size` bytes, and the event is ours.
        drop(unsafe {
            let event = command_queue::enqueue_read_buffer(queue, buffer.raw(), CL_TRUE, 0, size, to, 0, ptr::null());
            Event::from_raw(must(event))
        });
    }

    /// Overwrites the start of a buffer.
    #[track_caller]
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, data: &[T]) {
        let queue = self.queue().raw();
        let size = size_of_val(data);
        let from = data.as_ptr().cast::<c_void>();
        // SAFETY: the write blocks, `data` has `size` bytes, and the event is ours.
        drop(unsafe {
            let event =
                command_queue::enqueue_write_buffer(queue, buffer.raw(), CL_TRUE, 0, size, from, 0, ptr::null());
            Event::from_raw(must(event))
        });
    }

    /// A pipe with the default flags.
    pub fn pipe(&self, packet_size: u32, max_packets: u32) -> Result<Pipe> {
        // SAFETY: the context is live.
        Ok(Pipe(unsafe { memory::create_pipe(self.context(), 0, packet_size, max_packets) }?))
    }
}
