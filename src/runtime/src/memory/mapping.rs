//! Mapped parts of a buffer or an image.

use std::sync::Arc;

use scoria_platform::{Allocation, Placement};

use super::rect::Runs;
use super::{DeviceCopy, Direction, HostPtr, Memory, Span, host_transfer};
use crate::exec::Work;
use crate::{Device, Result, ensure, error};

pub(crate) struct Mapping {
    pointer: HostPtr,
    /// Where its first byte lies in the object.
    offset: u64,
    /// Its bytes from there. They have the same pitches in the object and on the host.
    runs: Runs,
    writes: bool,
    backing: Backing,
}

/// What the application's pointer points at.
enum Backing {
    /// The buffer's own storage, so nothing is ever copied.
    Direct,
    /// The memory given with `CL_MEM_USE_HOST_PTR`, of which the device has a copy.
    Shadowed,
    /// Host memory that lasts as long as the mapping.
    Staged(Arc<Allocation>),
}

impl Mapping {
    /// Chooses where the source of `runs` will appear. `span` is the whole object on the queue's device.
    pub fn new(memory: &Memory, span: &Span, runs: Runs, writes: bool) -> Result<Self> {
        let (offset, runs) = (runs.source().start, runs.rebased());
        // With several devices the contents may move to another replica while they are mapped.
        let in_place = span.host().filter(|_| memory.storage.is_stationary()).map(|start| start.at(offset));
        let (pointer, backing) = match (memory.host.map(|host| host.at(offset)), in_place) {
            (Some(host), _) if in_place != Some(host) => (host, Backing::Shadowed),
            (_, Some(pointer)) => (pointer, Backing::Direct),
            _ => {
                // Two stagings of the same bytes would undo each other's writes. In the other cases they coincide.
                let clashes =
                    |other: &Self| other.writes && runs.reads_what_is_written(offset, &other.runs, other.offset);
                let clash = writes && memory.mappings().iter().any(clashes);
                ensure!(!clash, CL_INVALID_OPERATION, "some of the region is already mapped for writing");
                let staging =
                    span.allocation.device().allocate(runs.source().end, Device::BUFFER_ALIGNMENT, Placement::Host);
                let staging = staging.map_err(|cause| error!(CL_MAP_FAILURE, "no memory for the mapping: {cause}"))?;
                (HostPtr::of(&staging).expect("host memory is mapped"), Backing::Staged(Arc::new(staging)))
            }
        };
        Ok(Self { pointer, offset, runs, writes, backing })
    }

    pub fn pointer(&self) -> HostPtr {
        self.pointer
    }

    pub fn writes(&self) -> bool {
        self.writes
    }

    /// The work of unmapping, given the whole object on the queue's device.
    pub fn end(&self, span: Span) -> Work {
        match &self.backing {
            _ if self.writes => self.transfer(Direction::ToDevice, span),
            Backing::Direct | Backing::Shadowed => Work::Nothing,
            Backing::Staged(staging) => {
                // The application may read the mapping until the command runs.
                let staging = staging.clone();
                Work::host(true, move || {
                    drop(staging);
                    Ok(())
                })
            }
        }
    }

    /// The work of copying between the mapping and the object, which is `span` on the queue's device.
    pub fn transfer(&self, direction: Direction, span: Span) -> Work {
        let Self { runs, pointer, offset, .. } = *self;
        let span = Span { offset: span.offset + offset, len: runs.source().end, ..span };
        match &self.backing {
            Backing::Direct => Work::Nothing,
            Backing::Shadowed => host_transfer(direction, span, pointer, runs),
            Backing::Staged(staging) if Arc::ptr_eq(staging.device(), span.allocation.device()) => {
                let staging = Span::whole(staging.clone());
                let (from, to) = if direction == Direction::ToHost { (span, staging) } else { (staging, span) };
                Work::device(DeviceCopy { from, to, runs })
            }
            Backing::Staged(staging) => {
                let staging = staging.clone();
                Work::transfer(false, runs.bytes(), move || {
                    let (span, _staging) = (span, staging);
                    super::transfer::transfer(direction, &span.allocation, span.offset, pointer, runs)
                })
            }
        }
    }
}
