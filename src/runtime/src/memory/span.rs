//! The bytes that a command works on.

use std::ops::Range;
use std::sync::Arc;

use scoria_platform::{Allocation, Commands, CopyRegion};
use scoria_scheduler::BufferAccess;

use super::copy::Side;
use super::storage::check_range;
use super::{HostPtr, Image, MemFlags, Memory, MemoryKind};
use crate::error::Result;

/// Bytes of an allocation, kept alive for a command.
#[derive(Clone)]
pub(crate) struct Span {
    pub(super) allocation: Arc<Allocation>,
    pub(super) offset: u64,
    pub(super) len: u64,
    /// Holds back the object's destructor callbacks, after which its host memory may be gone.
    pub(super) owner: Option<Arc<Memory>>,
}

impl Span {
    pub fn whole(allocation: Arc<Allocation>) -> Self {
        Self { offset: 0, len: allocation.size(), allocation, owner: None }
    }

    pub fn part(self, offset: u64, len: u64) -> Result<Self> {
        check_range(offset, len, self.len)?;
        Ok(Self { offset: self.offset + offset, len, ..self })
    }

    /// All of the allocation that it is part of.
    pub fn widened(self) -> Self {
        Self { offset: 0, len: self.allocation.size(), ..self }
    }

    pub fn allocation(&self) -> &Allocation {
        &self.allocation
    }

    /// The image that it is.
    pub fn image(&self) -> Option<&Image> {
        if let MemoryKind::Image(image) = self.owner.as_ref()?.kind() { Some(image) } else { None }
    }

    /// The size of a slot of the pipe that it is.
    pub fn packet_size(&self) -> Option<u32> {
        if let MemoryKind::Pipe { packet_size, .. } = self.owner.as_ref()?.kind() { Some(*packet_size) } else { None }
    }

    pub fn len(&self) -> u64 {
        self.len
    }

    /// Those of its object, if it has one.
    pub fn flags(&self) -> Option<MemFlags> {
        self.owner.as_ref().map(|owner| owner.flags())
    }

    pub fn addresses(&self) -> Range<u64> {
        self.address()..self.address() + self.len
    }

    /// Where the host finds it, if it is mapped.
    pub fn host(&self) -> Option<HostPtr> {
        HostPtr::of(&self.allocation).map(|start| start.at(self.offset))
    }

    /// Lets the host see what the device has written, where [`host`](Self::host) alone does not.
    pub fn invalidate(&self) -> Result<()> {
        Ok(self.allocation.invalidate(self.offset..self.offset + self.len)?)
    }

    /// Lets the device see what the host has written.
    pub fn flush(&self) -> Result<()> {
        Ok(self.allocation.flush(self.offset..self.offset + self.len)?)
    }

    pub fn address(&self) -> u64 {
        self.allocation.address() + self.offset
    }

    /// The address by which the application and its kernels know it.
    pub fn pointer(&self) -> u64 {
        self.allocation.pointer() + self.offset
    }

    /// What a kernel that is given the span touches.
    pub fn access(&self, writes: bool) -> BufferAccess {
        self.access_to(0..self.len, writes).in_words()
    }

    /// Records a copy of one word within it.
    pub fn copy_word(&self, commands: &mut Commands, [from, to]: [u64; 2]) {
        let region = CopyRegion { from: self.offset + from, to: self.offset + to, len: size_of::<u32>() as u64 };
        commands.copy(&self.allocation, &self.allocation, [region]);
    }

    pub(super) fn side(&self) -> Side<'_> {
        Side { allocation: &self.allocation, base: self.offset }
    }

    pub(super) fn access_to(&self, bytes: Range<u64>, writes: bool) -> BufferAccess {
        BufferAccess::new(&self.allocation, self.offset + bytes.start..self.offset + bytes.end, writes)
    }
}
