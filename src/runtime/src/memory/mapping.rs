//! Mapped parts of a buffer or an image.

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::{CL_MAP_READ, CL_MAP_WRITE_INVALIDATE_REGION};
use rangemap::RangeSet;
use rustc_hash::FxHashMap;
use scoria_platform::{Allocation, Placement};
use scoria_scheduler::{Engine, Work};

use super::host::HostBlock;
use super::rect::Runs;
use super::transfer::{BRIEF_BYTES, Transfer};
use super::{DeviceCopy, Direction, HostPtr, Manner, Memory, Position, Span, host_transfer};
use crate::device::Device;
use crate::error::{Result, ensure, error};

pub(crate) struct Mapping {
    pointer: HostPtr,
    /// Where its first byte lies in the object.
    offset: u64,
    /// Its bytes from there. They have the same pitches in the object and on the host.
    runs: Runs,
    writes: bool,
    /// Whether the application promised to write all of it.
    invalidates: bool,
    backing: Backing,
}

/// What the application's pointer points at.
#[derive(Clone)]
enum Backing {
    /// The buffer's own storage, so nothing is ever copied.
    Direct,
    /// The same, but the host's cache must be invalidated at the start and flushed at the end.
    Cached,
    /// The memory given with `CL_MEM_USE_HOST_PTR`, or that a buffer has [moved](super::relocation) from. The device
    /// has a copy.
    Shadowed,
    /// Host memory that lasts as long as the mapping.
    Staged(Arc<Allocation>),
    /// The same where the device can reach no such memory, as for more than its largest allocation.
    Pageable(#[expect(dead_code, reason = "it is only kept")] Arc<HostBlock>),
}

/// The live mappings of a memory object.
#[derive(Default)]
pub(crate) struct Mappings {
    /// Those at each address, the latest last.
    by_address: FxHashMap<u64, Vec<Mapping>>,
    len: usize,
    held_for_writing: RangeSet<u64>,
}

fn parts(offset: u64, runs: Runs) -> impl Iterator<Item = Range<u64>> {
    runs.iter().map(move |run| offset + run.from..offset + run.from + run.len)
}

impl Mappings {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn add(&mut self, mapping: Mapping) {
        self.held_for_writing.extend(mapping.held_for_writing());
        self.by_address.entry(mapping.pointer.address()).or_default().push(mapping);
        self.len += 1;
    }

    /// Takes out the latest mapping at `address`.
    pub fn remove(&mut self, address: u64) -> Option<Mapping> {
        let here = self.by_address.get_mut(&address)?;
        let mapping = here.pop()?;
        if here.is_empty() {
            self.by_address.remove(&address);
        }
        mapping.held_for_writing().for_each(|part| self.held_for_writing.remove(part));
        self.len -= 1;
        Some(mapping)
    }

    fn is_held_for_writing(&self, offset: u64, runs: Runs) -> bool {
        parts(offset, runs).any(|part| self.held_for_writing.overlaps(&part))
    }
}

impl Backing {
    fn temporary(engine: &Engine, len: u64) -> Result<(HostPtr, Self)> {
        if let Ok(staging) = engine.vulkan().allocate(len, Device::BUFFER_ALIGNMENT, Placement::Coherent) {
            return Ok((HostPtr::of(&staging).expect("coherent memory is mapped"), Self::Staged(staging.into())));
        }
        let block =
            HostBlock::new(len).ok_or_else(|| error!(CL_MAP_FAILURE, "no memory for a mapping of {len} bytes"))?;
        Ok((block.start(), Self::Pageable(block.into())))
    }
}

impl Memory {
    /// The host's memory in which its mappings appear, if it has some.
    fn shadow(&self) -> Option<HostPtr> {
        let left = self.storage.relocation.as_ref().filter(|it| it.has_moved()).and(self.storage.home());
        self.host.or_else(|| Some(HostPtr::of(left?)?.at(self.start)))
    }

    /// Takes in that a mapping is about to begin, or has ended.
    pub(crate) fn count_mappings(&self, change: isize) {
        self.storage.relocation.iter().for_each(|relocation| relocation.count_mappings(change));
    }
}

impl Mapping {
    /// Chooses where the source of `runs` will appear. `span` is the whole object on the queue's device.
    pub fn new(engine: &Engine, memory: &Memory, span: &Span, runs: Runs, flags: u64) -> Result<Self> {
        let writes = flags != CL_MAP_READ;
        let invalidates = flags == CL_MAP_WRITE_INVALIDATE_REGION;
        let offset = runs.source().start;
        let runs = runs.rebased();
        // With several devices the contents may move to another replica while they are mapped.
        let in_place = span.host().filter(|_| memory.storage.is_stationary()).map(|start| start.at(offset));
        let is_held = || memory.mappings().is_held_for_writing(offset, runs);
        let start = span.offset + offset;
        let len = runs.source().end;
        // Invalidating or flushing bytes of which another has a newer copy would undo its writes.
        let is_alone = || len == runs.bytes() && (!writes || span.allocation.flushes_exactly(start..start + len));
        let (pointer, backing) = match (memory.shadow().map(|host| host.at(offset)), in_place) {
            (Some(host), _) if in_place != Some(host) => (host, Backing::Shadowed),
            (_, Some(pointer)) if !span.allocation.is_incoherent() => {
                if span.allocation().is_at_host_address() {
                    memory.storage.escape();
                }
                (pointer, Backing::Direct)
            }
            (_, Some(pointer)) if is_alone() && !is_held() => (pointer, Backing::Cached),
            _ => {
                // Two copies of the same bytes would undo each other's writes. In the other cases they coincide.
                ensure!(
                    !(writes && is_held()),
                    CL_INVALID_OPERATION,
                    "some of the region is already mapped for writing"
                );
                Backing::temporary(engine, len)?
            }
        };
        Ok(Self { pointer, offset, runs, writes, invalidates, backing })
    }

    pub fn pointer(&self) -> HostPtr {
        self.pointer
    }

    /// What its end does to the object.
    pub fn manner_of_end(&self) -> Manner {
        match self.runs.moved_to(self.offset) {
            runs if self.invalidates => Manner::ReplacesDestination(runs),
            runs if self.writes => Manner::RestoresDestination(runs),
            _ => Manner::Moves,
        }
    }

    /// The bytes of the object that it holds a copy of, to be written back.
    fn held_for_writing(&self) -> impl Iterator<Item = Range<u64>> {
        let is_a_copy = matches!(self.backing, Backing::Cached | Backing::Staged(_) | Backing::Pageable(_));
        parts(self.offset, self.runs).take_while(move |_| self.writes && is_a_copy)
    }

    /// The work of unmapping, given the whole object on the queue's device.
    pub fn end(&self, position: Position, span: Span) -> Work {
        match &self.backing {
            _ if self.writes => self.transfer(position, Direction::ToDevice, span),
            Backing::Direct | Backing::Cached | Backing::Shadowed => Work::Nothing,
            temporary => {
                // The application may read the mapping until the command runs.
                let backing = temporary.clone();
                Work::host(true, move || {
                    drop(backing);
                    Ok(())
                })
            }
        }
    }

    /// The work of copying between the mapping and the object, which is `span` on the queue's device.
    pub fn transfer(&self, position: Position, direction: Direction, span: Span) -> Work {
        let Self { runs, pointer, offset, .. } = *self;
        let span = Span { offset: span.offset + offset, len: runs.source().end, ..span };
        match &self.backing {
            Backing::Direct => Work::Nothing,
            Backing::Cached if direction == Direction::ToHost => {
                Work::host(span.len <= BRIEF_BYTES, move || Ok(span.invalidate()?))
            }
            Backing::Cached => Work::host(span.len <= BRIEF_BYTES, move || Ok(span.flush()?)),
            Backing::Shadowed if direction == Direction::ToHost => {
                host_transfer(position, Direction::ToShadow, span, pointer, runs)
            }
            Backing::Shadowed => host_transfer(position, direction, span, pointer, runs),
            Backing::Staged(staging) if Arc::ptr_eq(staging.device(), span.allocation.device()) => {
                let staging = Span::whole(staging.clone());
                let (from, to) = if direction == Direction::ToHost { (span, staging) } else { (staging, span) };
                Work::device(DeviceCopy::new(position.device, from, to, runs))
            }
            temporary => {
                let backing = temporary.clone();
                let device = position.device.clone();
                Work::host(false, move || {
                    let span = span;
                    let _backing = backing;
                    Ok(Transfer { direction, base: span.offset, host: pointer, runs }.run(&device, &span.allocation)?)
                })
            }
        }
    }
}
