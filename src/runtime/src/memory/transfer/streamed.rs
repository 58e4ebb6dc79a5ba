//! Transfers in submissions of their own, on the device's second queue if it has one and they involve no texture.

use std::ops::Range;
use std::sync::Arc;

use scoria_platform::{Allocation, Commands};
use scoria_scheduler::{Engine, StagingBuffer};

use super::Transfer;
use crate::error::Result;

/// The most that a submission moves where no staging buffer limits it.
const MAX_BYTES: u64 = 64 << 20;
/// The most runs that it has.
const MAX_RUNS: u64 = 1 << 16;

impl Transfer {
    /// Returns when the bytes have arrived. Two buffers take turns, so that the host's copy overlaps the device's.
    pub(super) fn stream(&self, engine: &Engine, allocation: &Allocation) -> Result<()> {
        engine.staging.await_uploads(allocation)?;
        let pinned = self.pinned(engine).filter(|pinned| match self.is_write() {
            true => pinned.can_copy_to(allocation, self.runs.offset_bits([0, self.base])),
            false => allocation.can_copy_to(pinned, self.runs.offset_bits([self.base, 0])),
        });
        let start = |bytes: Range<u64>| {
            let mut buffer = engine.staging.buffer(allocation)?;
            match &pinned {
                Some(pinned) => self.record(bytes, &mut buffer.commands, [allocation, pinned], |piece| piece.host),
                None => self.load(bytes, &mut buffer, allocation)?,
            }
            Ok::<_, crate::error::Error>(buffer.commands.submit().map(|_| buffer)?)
        };
        let finish = |(buffer, bytes): (StagingBuffer, _)| {
            buffer.commands.wait()?;
            if pinned.is_none() && !self.is_write() {
                self.copy_staged(bytes, &buffer.memory, 0)?;
            }
            Ok(engine.staging.give_back(buffer, allocation)?)
        };
        let mut previous = None;
        for bytes in self.loads(if pinned.is_some() { MAX_BYTES } else { StagingBuffer::BYTES }) {
            previous.replace((start(bytes.clone())?, bytes)).map_or(Ok(()), finish)?;
        }
        previous.map_or(Ok(()), finish)
    }

    /// Stages all of a write and submits it to the kernels' queue, where later batches come after it.
    pub(super) fn send_off(&self, engine: &Engine, allocation: &Arc<Allocation>) -> Result<()> {
        for bytes in self.loads(MAX_BYTES) {
            engine.staging.release_uploads();
            let mut buffer =
                StagingBuffer::new(Commands::new(engine.vulkan())?, engine.vulkan(), bytes.end - bytes.start)?;
            self.load(bytes, &mut buffer, allocation)?;
            engine.staging.send(buffer.commands, Some(buffer.memory), allocation.clone())?;
        }
        Ok(())
    }

    fn loads(&self, most: u64) -> impl Iterator<Item = Range<u64>> {
        let (total, most) = (self.runs.bytes(), most.min(self.runs.run_bytes().saturating_mul(MAX_RUNS)).max(1));
        (0..total.div_ceil(most)).map(move |index| index * most..total.min((index + 1) * most))
    }

    fn load(&self, bytes: Range<u64>, buffer: &mut StagingBuffer, allocation: &Allocation) -> Result<()> {
        if self.is_write() {
            self.copy_staged(bytes.clone(), &buffer.memory, 0)?;
        }
        self.record(bytes, &mut buffer.commands, [allocation, &buffer.memory], |piece| piece.staged);
        Ok(())
    }
}
