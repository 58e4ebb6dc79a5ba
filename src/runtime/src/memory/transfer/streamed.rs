//! Transfers in submissions of their own, on the device's second queue if it has one and that can run them.

use std::ops::Range;
use std::sync::Arc;

use parking_lot::Mutex;
use scoria_platform::{Allocation, Commands, Placement};
use scoria_scheduler::Engine;

use super::Transfer;
use crate::device::Device;
use crate::error::Result;
use crate::memory::copy::{Method, Side, chunks};
use crate::memory::parallel;

/// The most that a submission moves where nothing is staged.
const MAX_PINNED_BYTES: u64 = 64 << 20;
/// The sizes of a staged chunk: enough to hide the cost of a submission, and small enough to stay in a cache.
const CHUNK_BYTES: Range<u64> = 256 << 10..2 << 20;
/// The most regions in a submission.
const MAX_REGIONS: u64 = 1 << 16;
/// A thread is worth starting for so many bytes. One copies at a fifth of the speed of the bus.
const BYTES_PER_THREAD: u64 = 4 << 20;
const MAX_THREADS: u64 = 6;

/// What the threads of one transfer share.
struct Stream<'a> {
    transfer: &'a Transfer,
    engine: &'a Engine,
    allocation: &'a Allocation,
    pinned: Option<Allocation>,
    method: Method,
}

/// Some of the bytes, on their way.
struct Chunk {
    /// It comes first, since dropping it waits for the device.
    commands: Commands,
    staging: Option<Allocation>,
    bytes: Range<u64>,
}

impl Transfer {
    /// Returns when the bytes have arrived.
    pub(super) fn stream(&self, device: &Arc<Device>, allocation: &Allocation) -> Result<()> {
        let engine = device.engine()?;
        let pinned = self.pinned(engine).filter(|pinned| match self.is_write() {
            true => pinned.can_copy_to(allocation, self.runs.offset_bits([0, self.base])),
            false => allocation.can_copy_to(pinned, self.runs.offset_bits([self.base, 0])),
        });
        let total = self.runs.bytes();
        let (runs, size, threads) = match pinned {
            Some(_) => (self.runs, MAX_PINNED_BYTES, 1),
            None => {
                let size = (total / 8).next_power_of_two().clamp(CHUNK_BYTES.start, CHUNK_BYTES.end);
                (self.staged_runs(), size, (total / BYTES_PER_THREAD).min(MAX_THREADS))
            }
        };
        let method = self.method(device, allocation, pinned.as_ref());
        // It never fails.
        method.compilations().iter().for_each(|compilation| drop(compilation.wait()));
        let chunks = Mutex::new(chunks(0..total, size.min(runs.run_bytes().saturating_mul(MAX_REGIONS)).max(1)));
        let stream = Stream { transfer: self, engine, allocation, pinned, method };
        parallel::run(threads, || stream.pump(|| chunks.lock().next())).into_iter().collect()
    }
}

impl Stream<'_> {
    /// Moves chunks until there are no more. Two are under way, so that the host's copy overlaps the device's.
    fn pump(&self, next: impl Fn() -> Option<Range<u64>>) -> Result<()> {
        let mut previous = None;
        while let Some(bytes) = next() {
            previous.replace(self.start(bytes)?).map_or(Ok(()), |chunk| self.finish(chunk))?;
        }
        previous.map_or(Ok(()), |chunk| self.finish(chunk))
    }

    fn start(&self, bytes: Range<u64>) -> Result<Chunk> {
        let Self { transfer, engine, allocation, pinned, method } = self;
        let mut commands = engine.lists.take(allocation.is_texture() || method.kernel().is_some())?;
        let mut staging = None;
        if let Some(pinned) = pinned {
            let sides = transfer.sides(allocation, Side { allocation: pinned, base: 0 });
            method.copy(&mut commands, sides, &transfer.runs, bytes.clone());
        } else {
            let memory =
                engine.vulkan().allocate(bytes.end - bytes.start, Device::BUFFER_ALIGNMENT, Placement::Cached)?;
            if transfer.is_write() {
                transfer.copy_staged(bytes.clone(), &memory, 0)?;
            }
            transfer.record_staged(&mut commands, method, allocation, bytes.clone(), (&memory, 0));
            staging = Some(memory);
        }
        commands.submit()?;
        Ok(Chunk { commands, staging, bytes })
    }

    fn finish(&self, chunk: Chunk) -> Result<()> {
        chunk.commands.wait()?;
        if let Some(staging) = chunk.staging.as_ref().filter(|_| !self.transfer.is_write()) {
            self.transfer.copy_staged(chunk.bytes, staging, 0)?;
        }
        Ok(self.engine.lists.give_back(chunk.commands)?)
    }
}
