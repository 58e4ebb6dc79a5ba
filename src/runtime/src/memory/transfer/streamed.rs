//! Transfers in submissions of their own, on the device's second queue if it has one and they involve no texture.

use std::ops::Range;
use std::sync::Arc;

use scoria_platform::{Allocation, Commands};

use super::Transfer;
use crate::Result;
use crate::exec::{Carrier, Engine};

/// The most that a submission moves where no staging buffer limits it.
const MAX_BYTES: u64 = 64 << 20;
/// The most runs that it has.
const MAX_RUNS: u64 = 1 << 16;

impl Transfer {
    /// Returns when the bytes have arrived. Two carriers take turns, so that the host's copy overlaps the device's.
    pub(super) fn stream(&self, engine: &Engine, allocation: &Allocation) -> Result<()> {
        engine.stock.await_arrivals(allocation)?;
        let pinned = self.pinned(engine, allocation);
        let start = |bytes: Range<u64>| {
            let mut carrier = engine.stock.carrier(allocation)?;
            match &pinned {
                Some(pinned) => self.record(bytes, &mut carrier.commands, [allocation, pinned], |piece| piece.host),
                None => self.load(bytes, &mut carrier, allocation)?,
            }
            Ok::<_, crate::Error>(carrier.commands.submit().map(|_| carrier)?)
        };
        let finish = |(carrier, bytes): (Carrier, _)| {
            carrier.commands.wait()?;
            if pinned.is_none() && !self.is_write() {
                self.copy_staged(bytes, &carrier.buffer, 0)?;
            }
            engine.stock.give_back(carrier, allocation)
        };
        let mut previous = None;
        for bytes in self.loads(if pinned.is_some() { MAX_BYTES } else { Carrier::BYTES }) {
            previous.replace((start(bytes.clone())?, bytes)).map_or(Ok(()), finish)?;
        }
        previous.map_or(Ok(()), finish)
    }

    /// Stages all of a write and submits it to the kernels' queue, where later batches come after it.
    pub(super) fn send_off(&self, engine: &Engine, allocation: &Arc<Allocation>) -> Result<()> {
        for bytes in self.loads(MAX_BYTES) {
            engine.stock.drop_arrivals();
            let mut carrier = Carrier::new(Commands::new(engine.vulkan())?, engine.vulkan(), bytes.end - bytes.start)?;
            self.load(bytes, &mut carrier, allocation)?;
            engine.stock.send(carrier.commands, Some(carrier.buffer), allocation.clone())?;
        }
        Ok(())
    }

    fn loads(&self, most: u64) -> impl Iterator<Item = Range<u64>> {
        let (total, most) = (self.runs.bytes(), most.min(self.runs.run_bytes().saturating_mul(MAX_RUNS)).max(1));
        (0..total.div_ceil(most)).map(move |index| index * most..total.min((index + 1) * most))
    }

    fn load(&self, bytes: Range<u64>, carrier: &mut Carrier, allocation: &Allocation) -> Result<()> {
        if self.is_write() {
            self.copy_staged(bytes.clone(), &carrier.buffer, 0)?;
        }
        self.record(bytes, &mut carrier.commands, [allocation, &carrier.buffer], |piece| piece.staged);
        Ok(())
    }
}
