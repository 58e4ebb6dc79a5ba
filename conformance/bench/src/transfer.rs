//! Moves a large buffer between the host and the device.

#![allow(unsafe_code, reason = "a client of a C API")]

use std::{hint::black_box, ptr};

use scoria_conformance::{
    Buffer, Client, Code, Event, Random,
    cl3::{command_queue, memory, types::CL_TRUE},
};

use crate::{
    Result,
    vulkan::Staged,
    worker::{answer_rounds, time},
};

const WORDS: usize = 64 << 20;

#[derive(Clone, Copy)]
pub enum Transfer {
    Write,
    Read,
    /// Maps all of the buffer, changes one word and unmaps it.
    Map,
}

impl Transfer {
    pub fn serve(self) -> Result<()> {
        let cl = Client::open()?;
        let (mut data, mut other) = (Random(1).words(WORDS), Random(2).words(WORDS));
        let buffer = cl.buffer(if let Self::Write = self { &other } else { &data });
        let samples = answer_rounds(|_| {
            time(|| {
                match self {
                    Self::Write => cl.write(&buffer, &data),
                    Self::Read => cl.read_into(&buffer, &mut other),
                    Self::Map => count_through_mapping(&cl, &buffer)?,
                }
                Ok(())
            })
        })?;
        match self {
            Self::Write => other = cl.read(&buffer),
            Self::Read => {}
            Self::Map => (data[0], other) = (data[0].wrapping_add(samples), cl.read(&buffer)),
        }
        if data == other { Ok(()) } else { Err("the data changed on its way".into()) }
    }

    /// The same write or read through staging memory, in plain Vulkan.
    pub fn serve_staged(self, device: &str) -> Result<()> {
        let (data, mut other) = (Random(1).words(WORDS), Random(2).words(WORDS));
        let is_write = matches!(self, Self::Write);
        let buffer = Staged::new(device, if is_write { &other } else { &data })?;
        answer_rounds(|_| time(|| if is_write { buffer.write(&data) } else { buffer.read(&mut other) }))?;
        if is_write {
            buffer.read(&mut other)?;
        }
        if data == other { Ok(()) } else { Err("the data changed on its way".into()) }
    }
}

/// The baseline: `memcpy` of the same size.
pub fn copy() -> Result<()> {
    let (from, mut to) = (Random(1).words(WORDS), Random(2).words(WORDS));
    let mut copy = || {
        black_box(&mut to).copy_from_slice(black_box(&from));
        Ok(())
    };
    answer_rounds(|_| time(&mut copy)).map(drop)
}

fn count_through_mapping(cl: &Client, buffer: &Buffer<u32>) -> Result<()> {
    let queue = cl.queue().raw();
    let raw = buffer.raw();
    let mut words = ptr::null_mut();
    let flags = memory::CL_MAP_READ | memory::CL_MAP_WRITE;
    // SAFETY: the map blocks and covers the whole buffer, and both events are ours.
    unsafe {
        let mapped =
            command_queue::enqueue_map_buffer(queue, raw, CL_TRUE, flags, 0, 4 * WORDS, &mut words, 0, ptr::null());
        drop(Event::from_raw(mapped.map_err(Code)?));
        let first = words.cast::<u32>();
        *first = (*first).wrapping_add(1);
        let unmapped = command_queue::enqueue_unmap_mem_object(queue, raw, words, 0, ptr::null());
        Ok(Event::from_raw(unmapped.map_err(Code)?).wait()?)
    }
}
