//! Mapped parts of a buffer.

use std::sync::Arc;

use scoria_platform::{Allocation, Placement};

use super::rect::Runs;
use super::{DeviceCopy, Direction, HostPtr, Memory, Span, host_transfer};
use crate::exec::Work;
use crate::{Device, Result, ensure, error};

pub(crate) struct Mapping {
    pointer: HostPtr,
    offset: u64,
    len: u64,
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
    /// Chooses where `span`, at `offset` in `buffer`, will appear.
    pub fn new(buffer: &Memory, span: &Span, offset: u64, writes: bool) -> Result<Self> {
        // With several devices the contents may move to another replica while they are mapped.
        let fixed = buffer.context.devices().len() == 1;
        let in_place = HostPtr::of(&span.allocation).filter(|_| fixed).map(|start| start.at(span.offset));
        let (pointer, backing) = match (buffer.host.map(|host| host.at(offset)), in_place) {
            (Some(host), _) if in_place != Some(host) => (host, Backing::Shadowed),
            (_, Some(pointer)) => (pointer, Backing::Direct),
            _ => {
                // Two stagings of the same bytes would undo each other's writes. In the other cases they coincide.
                let clashes = |other: &Self| {
                    other.writes && other.offset < offset + span.len && offset < other.offset + other.len
                };
                let clash = writes && buffer.mappings().iter().any(clashes);
                ensure!(!clash, CL_INVALID_OPERATION, "some of the region is already mapped for writing");
                let staging = span.allocation.device().allocate(span.len, Device::BUFFER_ALIGNMENT, Placement::Host);
                let staging = staging.map_err(|cause| error!(CL_MAP_FAILURE, "no memory for the mapping: {cause}"))?;
                (HostPtr::of(&staging).expect("host memory is mapped"), Backing::Staged(Arc::new(staging)))
            }
        };
        Ok(Self { pointer, offset, len: span.len, writes, backing })
    }

    pub fn pointer(&self) -> HostPtr {
        self.pointer
    }

    pub fn writes(&self) -> bool {
        self.writes
    }

    /// The work of unmapping, given the whole buffer on the queue's device.
    pub fn end(&self, buffer: Span) -> Result<Work> {
        Ok(match &self.backing {
            _ if self.writes => self.transfer(Direction::ToDevice, buffer.part(self.offset, self.len)?),
            Backing::Direct | Backing::Shadowed => Work::Nothing,
            Backing::Staged(staging) => {
                // The application may read the mapping until the command runs.
                let staging = staging.clone();
                Work::host(true, move || {
                    drop(staging);
                    Ok(())
                })
            }
        })
    }

    /// The work of copying between the mapping and `span`, the bytes that it stands for.
    pub fn transfer(&self, direction: Direction, span: Span) -> Work {
        let (runs, pointer) = (Runs::whole(self.len), self.pointer);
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
                Work::host(false, move || {
                    let (span, _staging) = (span, staging);
                    super::transfer::transfer(direction, &span.allocation, span.offset, pointer, runs)
                })
            }
        }
    }
}
