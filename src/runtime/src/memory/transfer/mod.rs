//! Moves bytes between the host and a device, by the best way that the memory allows.
//!
//! | Way | When |
//! |---|---|
//! | The host copies, in place | It can reach the device's memory, and waiting for the device costs nothing much |
//! | The device copies, in a batch | The transfer is small. It passes through the batch's staging memory |
//! | The device copies, beside its batches | The transfer is large. It streams through staging buffers |
//!
//! Nothing is staged if the host's side is itself memory that the device has mapped.

mod batched;
mod first;
mod streamed;

use std::ops::Range;
use std::sync::Arc;

use scoria_device::Class;
use scoria_platform::{Allocation, Commands, CopyRegion};
use scoria_scheduler::{Engine, Transient, Work};

pub(super) use first::prepare;
pub(crate) use first::upload;

use super::copy::{Method, Side};
use super::rect::Runs;
use super::{DeviceCopy, HostPtr, Span};
use crate::device::Device;
use crate::error::Result;

/// Copying this much takes about as long as waking a thread.
pub(super) const BRIEF_BYTES: u64 = 64 << 10;
/// From this size, the device moves pinned memory sooner than the host writes across the bus.
const LARGE_PINNED_BYTES: u64 = 128 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(clippy::enum_variant_names, reason = "without the prefix, a name could be either end")]
pub(crate) enum Direction {
    ToHost,
    /// To memory that held the same contents earlier, and may be read-only unless they have changed.
    ToShadow,
    ToDevice,
}

/// Where a command stands when it is enqueued.
#[derive(Clone, Copy)]
pub(crate) struct Position<'a> {
    pub device: &'a Arc<Device>,
    pub engine: &'static Engine,
    /// Whether earlier commands are under way, and the application has not asked to wait for them.
    pub is_behind: bool,
}

/// `runs` between the host and the bytes of an allocation from `base`.
#[derive(Clone, Copy)]
pub(super) struct Transfer {
    pub direction: Direction,
    pub base: u64,
    pub host: HostPtr,
    pub runs: Runs,
}

/// One run, by its offsets in the allocation, on the host, and among the bytes that are staged together.
#[derive(Clone, Copy)]
struct Piece {
    device: u64,
    host: u64,
    staged: u64,
    len: u64,
}

/// The work of a read or a write.
pub(crate) fn host_transfer(position: Position, direction: Direction, span: Span, host: HostPtr, runs: Runs) -> Work {
    let Position { device, engine, is_behind } = position;
    let transfer = Transfer { direction, base: span.offset, host, runs };
    let in_place = transfer.in_place(engine, &span.allocation).is_some();
    // Waiting for a GPU to finish, copying, and starting it again would leave it idle for far longer than a copy takes.
    let would_drain = is_behind && device.class() == Class::Gpu && !span.allocation.is_imported();
    if (1..=Transient::MAX_TRANSFER_BYTES).contains(&runs.bytes()) && (would_drain || !in_place) {
        if !engine.vulkan().reaches(transfer.host_addresses()) {
            let method = transfer.method(device, &span.allocation, None);
            return Work::device(batched::Staged { span, transfer, method, lease: None });
        }
        // If the device's side is mapped too the two may overlap, which only the host's copy allows.
        let may_overlap = in_place && span.allocation.mapping().is_some();
        if let Some(pinned) = transfer.pinned(engine).filter(|_| !may_overlap) {
            let pinned = Span::whole(Arc::new(pinned));
            let (from, to) = if transfer.is_write() { (pinned, span) } else { (span, pinned) };
            return Work::device(DeviceCopy::new(device, from, to, runs));
        }
    }
    let device = device.clone();
    Work::host(runs.bytes() <= BRIEF_BYTES && in_place, move || {
        // Captures all of the span, and with it the memory object.
        let span = span;
        Ok(transfer.run(&device, &span.allocation)?)
    })
}

impl Transfer {
    /// Returns when the bytes have arrived. No command may be using them.
    pub fn run(self, device: &Arc<Device>, allocation: &Allocation) -> Result<()> {
        match self.in_place(device.engine()?, allocation) {
            Some(mapped) => self.copy_in_place(allocation, mapped),
            None => self.stream(device, allocation),
        }
    }

    fn is_write(&self) -> bool {
        self.direction == Direction::ToDevice
    }

    /// From the first byte to the last: in the allocation, and from the host's pointer.
    fn extents(&self) -> (Range<u64>, Range<u64>) {
        let (source, destination) = (self.runs.source(), self.runs.destination());
        let (device, host) = if self.is_write() { (destination, source) } else { (source, destination) };
        (self.base + device.start..self.base + device.end, host)
    }

    /// The start of the allocation, if the host can copy there without touching any other bytes, and should.
    fn in_place(&self, engine: &Engine, allocation: &Allocation) -> Option<HostPtr> {
        let (bytes, _) = self.extents();
        let has_gaps = bytes.end - bytes.start != self.runs.bytes();
        let crosses_bus = allocation.mapping().is_none();
        match self.is_write() {
            _ if has_gaps && allocation.is_incoherent() => None,
            _ if crosses_bus && self.runs.bytes() > LARGE_PINNED_BYTES && self.pinned(engine).is_some() => None,
            true => HostPtr::for_writes(allocation).filter(|_| allocation.flushes_exactly(bytes)),
            false => HostPtr::of(allocation),
        }
    }

    fn host_addresses(&self) -> Range<u64> {
        let (_, bytes) = self.extents();
        self.host.address() + bytes.start..self.host.address() + bytes.end
    }

    /// The host's side, if the device can copy to and from it as it is.
    fn pinned(&self, engine: &Engine) -> Option<Allocation> {
        engine.vulkan().allocation_at(self.host.address(), self.extents().1.end)
    }

    fn copy_in_place(&self, allocation: &Allocation, mapped: HostPtr) -> Result<()> {
        let copy = || self.pieces(0..self.runs.bytes()).for_each(|piece| self.copy(piece, mapped.at(piece.device)));
        self.synchronized(allocation, self.extents().0, copy)
    }

    /// The host's share of moving some of the bytes through `staging`, from `offset` on.
    fn copy_staged(&self, bytes: Range<u64>, staging: &Allocation, offset: u64) -> Result<()> {
        let mapped = HostPtr::of(staging).expect("staging memory is mapped").at(offset);
        let used = offset..offset + bytes.end - bytes.start;
        self.synchronized(staging, used, || {
            self.pieces(bytes).for_each(|piece| self.copy(piece, mapped.at(piece.staged)))
        })
    }

    /// The runs of the device's share, between the allocation and staging memory.
    fn staged_runs(&self) -> Runs {
        if self.is_write() { self.runs.with_packed_source() } else { self.runs.with_packed_destination() }
    }

    /// The source and the destination of the device's share.
    fn sides<'a>(&self, allocation: &'a Allocation, other: Side<'a>) -> [Side<'a>; 2] {
        self.in_order(Side { allocation, base: self.base }, other)
    }

    fn in_order<T>(&self, device: T, host: T) -> [T; 2] {
        if self.is_write() { [host, device] } else { [device, host] }
    }

    /// How the device is to do its share, which is staged unless the host's side is `pinned`.
    fn method(&self, device: &Arc<Device>, allocation: &Allocation, pinned: Option<&Allocation>) -> Method {
        let runs = if pinned.is_some() { self.runs } else { self.staged_runs() };
        let other = pinned.map(|allocation| Side { allocation, base: 0 });
        Method::for_copy(device, self.in_order(Some(Side { allocation, base: self.base }), other), &runs)
    }

    /// Records the device's share of moving some of the bytes through staging memory, from an offset on.
    fn record_staged(
        &self,
        commands: &mut Commands,
        method: &Method,
        allocation: &Allocation,
        bytes: Range<u64>,
        (staging, offset): (&Allocation, u64),
    ) {
        let staging = Side { allocation: staging, base: offset.wrapping_sub(bytes.start) };
        method.copy(commands, self.sides(allocation, staging), &self.staged_runs(), bytes);
    }

    fn synchronized(&self, mapped: &Allocation, bytes: Range<u64>, copy: impl FnOnce()) -> Result<()> {
        if self.is_write() {
            copy();
            Ok(mapped.flush(bytes)?)
        } else {
            Ok(mapped.invalidate(bytes).map(|()| copy())?)
        }
    }

    fn copy(&self, piece: Piece, mapped: HostPtr) {
        let host = self.host.at(piece.host);
        match self.direction {
            Direction::ToHost => mapped.copy_to(host, piece.len),
            Direction::ToShadow => mapped.update(host, piece.len),
            Direction::ToDevice => host.copy_to(mapped, piece.len),
        }
    }

    /// The runs that hold some of the bytes, as counted in their order.
    fn pieces(&self, bytes: Range<u64>) -> impl Iterator<Item = Piece> {
        self.runs.between(bytes).scan(0, |staged, CopyRegion { from, to, len }| {
            let (device, host) = if self.is_write() { (to, from) } else { (from, to) };
            Some(Piece { device: self.base + device, host, staged: std::mem::replace(staged, *staged + len), len })
        })
    }
}
