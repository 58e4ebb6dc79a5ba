//! Moves bytes between the host and a device: directly where memory is mapped, and otherwise through staging buffers.

use scoria_platform::{Allocation, Commands, CopyRegion, Placement};

use super::rect::Runs;
use super::{HostPtr, Span};
use crate::exec::Work;
use crate::{Device, Result};

/// The size of a staging buffer. Two take turns, so that the host's copy overlaps the device's.
const STAGE_BYTES: u64 = 4 << 20;
/// Copying this much takes about as long as waking a thread.
const BRIEF_BYTES: u64 = 64 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "without the prefix, a name could be either end")]
pub(crate) enum Direction {
    ToHost,
    /// To memory that held the same contents earlier, and may be read-only unless they have changed.
    ToShadow,
    ToDevice,
}

/// The work of a read or a write.
pub(crate) fn host_transfer(direction: Direction, span: Span, host: HostPtr, runs: Runs) -> Work {
    let brief = runs.bytes() <= BRIEF_BYTES && span.allocation.mapping().is_some();
    Work::transfer(brief, runs.bytes(), move || {
        // Captures all of the span, and with it the memory object.
        let span = span;
        transfer(direction, &span.allocation, span.offset, host, runs)
    })
}

/// Copies `bytes` to the start of an allocation that no command uses yet.
pub(crate) fn upload(allocation: &Allocation, bytes: &[u8]) -> Result<()> {
    transfer(Direction::ToDevice, allocation, 0, HostPtr::to_bytes(bytes), Runs::whole(bytes.len() as u64))
}

/// Copies `runs` between the host and the bytes of `allocation` from `base`, and returns when they have arrived.
pub(super) fn transfer(
    direction: Direction,
    allocation: &Allocation,
    base: u64,
    host: HostPtr,
    runs: Runs,
) -> Result<()> {
    let mut pieces = runs.iter().map(|CopyRegion { from, to, len }| match direction {
        Direction::ToHost | Direction::ToShadow => Piece { device: base + from, host: host.at(to), len },
        Direction::ToDevice => Piece { device: base + to, host: host.at(from), len },
    });
    if let Some(mapped) = HostPtr::of(allocation) {
        pieces.for_each(|piece| piece.copy(direction, mapped.at(piece.device)));
        return Ok(());
    }

    let (mut remaining, mut rest, mut previous) = (runs.bytes(), None, None);
    while remaining > 0 {
        let bytes = remaining.min(STAGE_BYTES);
        let (mut load, mut filled) = (Vec::new(), 0);
        while filled < bytes {
            let Some(piece) = rest.take().or_else(|| pieces.next()) else { break };
            let len = piece.len.min(bytes - filled);
            rest = (len < piece.len).then(|| piece.after(len));
            load.push((filled, Piece { len, ..piece }));
            filled += len;
        }
        previous.replace(Stage::start(direction, allocation, load, bytes)?).map_or(Ok(()), Stage::finish)?;
        remaining -= bytes;
    }
    previous.map_or(Ok(()), Stage::finish)
}

/// One run, by its offset in the allocation and its address on the host.
#[derive(Clone, Copy)]
struct Piece {
    device: u64,
    host: HostPtr,
    len: u64,
}

impl Piece {
    fn after(self, skipped: u64) -> Self {
        Self { device: self.device + skipped, host: self.host.at(skipped), len: self.len - skipped }
    }

    fn copy(self, direction: Direction, mapped: HostPtr) {
        match direction {
            Direction::ToHost => mapped.copy_to(self.host, self.len),
            Direction::ToShadow => mapped.update(self.host, self.len),
            Direction::ToDevice => self.host.copy_to(mapped, self.len),
        }
    }
}

/// One staging buffer's worth of a transfer, in flight.
struct Stage {
    /// First, since dropping it waits for the device.
    commands: Commands,
    buffer: Allocation,
    direction: Direction,
    /// Each piece with its offset in the buffer.
    load: Vec<(u64, Piece)>,
}

impl Stage {
    fn start(direction: Direction, allocation: &Allocation, load: Vec<(u64, Piece)>, bytes: u64) -> Result<Self> {
        let vulkan = allocation.device();
        let buffer = vulkan.allocate(bytes, Device::BUFFER_ALIGNMENT, Placement::Host)?;
        let mut stage = Self { commands: Commands::new(vulkan)?, buffer, direction, load };
        let load = stage.load.iter();
        match direction {
            Direction::ToHost | Direction::ToShadow => {
                let regions = load.map(|&(to, Piece { device: from, len, .. })| CopyRegion { from, to, len });
                stage.commands.copy(allocation, &stage.buffer, regions);
            }
            Direction::ToDevice => {
                stage.copy_on_host();
                let regions = load.map(|&(from, Piece { device: to, len, .. })| CopyRegion { from, to, len });
                stage.commands.copy(&stage.buffer, allocation, regions);
            }
        }
        stage.commands.submit()?;
        Ok(stage)
    }

    fn finish(self) -> Result<()> {
        self.commands.wait()?;
        if self.direction != Direction::ToDevice {
            self.copy_on_host();
        }
        Ok(())
    }

    fn copy_on_host(&self) {
        let mapped = HostPtr::of(&self.buffer).expect("host memory is mapped");
        self.load.iter().for_each(|&(offset, piece)| piece.copy(self.direction, mapped.at(offset)));
    }
}
