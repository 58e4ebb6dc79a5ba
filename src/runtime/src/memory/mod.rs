//! Memory objects: buffers, sub-buffers, images and pipes; and shared virtual memory.

mod copy;
mod external;
mod flags;
mod heap;
mod host;
mod image;
mod lifetime;
mod mapping;
mod parallel;
mod prerequisites;
mod rect;
mod relocation;
mod residency;
mod reuse;
mod shared;
mod span;
mod storage;
mod transfer;
mod usage;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use scoria_compiler::abi::pipe;

pub(crate) use copy::{DeviceCopy, Fill};
pub use external::ExternalMemory;
pub(crate) use external::Handover;
pub use flags::MemFlags;
pub(crate) use heap::SharedHeap;
pub use host::HostPtr;
pub use image::{Image, ImageDescription, PixelBox};
pub(crate) use lifetime::Turn;
pub(crate) use mapping::{Mapping, Mappings};
pub(crate) use prerequisites::Prerequisite;
pub(crate) use rect::Runs;
pub use rect::{Frame, Rect};
pub(crate) use reuse::Released;
pub use shared::{SharedInfo, SharedKind};
pub(crate) use shared::{copy_on_host, fill_host};
pub(crate) use span::Span;
pub(crate) use storage::Storage;
pub(crate) use transfer::{Direction, Position, host_transfer, upload};
pub(crate) use usage::{Footprint, Manner, Use};

use crate::context::{Context, context_object};
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::lifetime::Lifetime;

/// A `cl_mem`.
pub struct Memory {
    storage: Arc<Storage>,
    mappings: Mutex<Mappings>,
    lifetime: Lifetime,
    kind: MemoryKind,
    context: Arc<Context>,
    flags: MemFlags,
    /// Where it starts in its storage.
    start: u64,
    size: u64,
    /// The application's memory, under `CL_MEM_USE_HOST_PTR`.
    host: Option<HostPtr>,
    /// Whether that is shared virtual memory.
    is_shared: bool,
    property_list: Vec<u64>,
}

context_object!(Memory);

/// What a memory object is.
pub enum MemoryKind {
    /// A buffer that is no part of another.
    Buffer,
    /// Part of a buffer.
    SubBuffer {
        /// That buffer.
        parent: Arc<Memory>,
        /// Where the part starts.
        offset: u64,
    },
    /// Rows of pixels.
    Image(Image),
    /// A ring of packets that only kernels can reach.
    Pipe {
        /// The bytes in a slot.
        packet_size: u32,
        /// The number of slots.
        max_packets: u32,
    },
}

impl Memory {
    /// A buffer of `size` bytes. `property_list` is kept only to be given back.
    pub fn buffer(
        context: &Arc<Context>,
        flags: MemFlags,
        size: u64,
        host: Option<HostPtr>,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let limit = allocation_limit(context);
        ensure!((1..=limit).contains(&size), CL_INVALID_BUFFER_SIZE, "a buffer takes 1 to {limit} bytes, not {size}");
        flags.check_host_ptr(host)?;
        ensure!(host.is_some() || !flags.is_immutable(), CL_INVALID_VALUE, "an immutable buffer needs contents");
        let used = host.filter(|_| flags.uses_host_ptr());
        if let Some((address, shared)) =
            used.and_then(|host| Some(host.address()).zip(context.shared().find(host.address())))
        {
            let room = shared.bytes_from(address);
            ensure!(size <= room, CL_INVALID_BUFFER_SIZE, "the shared allocation has {room} bytes left, not {size}");
            return Ok(Arc::new(Self { property_list, flags, size, ..shared.buffer_at(context, address) }));
        }
        let storage = Arc::new(Storage::for_object(context, flags, size, host, Runs::whole(size), None)?);
        Ok(Arc::new(Self { host: used, property_list, ..Self::new(context, storage, MemoryKind::Buffer, flags, size) }))
    }

    /// The `size` bytes of this buffer at `offset`.
    pub fn sub_buffer(self: &Arc<Self>, flags: u64, offset: u64, size: u64) -> Result<Arc<Self>> {
        ensure!(matches!(self.kind, MemoryKind::Buffer), CL_INVALID_MEM_OBJECT, "only a buffer can have sub-buffers");
        let flags = self.flags.for_view(flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        storage::check_range(offset, size, self.size)?;
        let alignment = Device::BUFFER_ALIGNMENT;
        let aligned = offset.is_multiple_of(alignment);
        ensure!(aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "offset {offset} is not a multiple of {alignment}");
        let kind = MemoryKind::SubBuffer { parent: self.clone(), offset };
        Ok(Arc::new(self.view(kind, flags, offset, size)))
    }

    /// An empty pipe.
    pub fn pipe(context: &Arc<Context>, flags: MemFlags, packet_size: u32, max_packets: u32) -> Result<Arc<Self>> {
        let largest = Device::MAX_PACKET_BYTES;
        let most = pipe::MAX_PACKETS;
        let valid = (1..=largest).contains(&packet_size);
        ensure!(valid, CL_INVALID_PIPE_SIZE, "a packet takes 1 to {largest} bytes, not {packet_size}");
        ensure!(max_packets > 0, CL_INVALID_PIPE_SIZE, "a pipe must hold at least one packet");
        let size = pipe::storage_bytes(packet_size, max_packets);
        let fits = max_packets <= most && size <= allocation_limit(context);
        ensure!(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "{max_packets} packets of {packet_size} bytes do not fit");
        let header = pipe::header(packet_size, max_packets);
        let contents = Some((HostPtr::to_bytes(&header), Runs::whole(header.len() as u64)));
        let storage = Storage::new(context, size, pipe::HEADER_BYTES as u64, flags.placement(), contents)?;
        let kind = MemoryKind::Pipe { packet_size, max_packets };
        Ok(Arc::new(Self::new(context, Arc::new(storage), kind, flags, size)))
    }

    fn new(context: &Arc<Context>, storage: Arc<Storage>, kind: MemoryKind, flags: MemFlags, size: u64) -> Self {
        Self {
            storage,
            mappings: Mutex::default(),
            lifetime: Lifetime::default(),
            kind,
            context: context.clone(),
            flags,
            start: 0,
            size,
            host: None,
            is_shared: false,
            property_list: Vec::new(),
        }
    }

    /// An object whose bytes are those of this one from `offset`.
    fn view(&self, kind: MemoryKind, flags: MemFlags, offset: u64, size: u64) -> Self {
        self.storage.reuse.iter().for_each(reuse::Reuse::keep);
        Self {
            start: self.start + offset,
            host: self.host.map(|host| host.at(offset)),
            is_shared: self.is_shared,
            ..Self::new(&self.context, self.storage.clone(), kind, flags, size)
        }
    }

    /// What it is.
    pub fn kind(&self) -> &MemoryKind {
        &self.kind
    }

    /// Its flags, with those that it inherited.
    pub fn flags(&self) -> MemFlags {
        self.flags
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// Where a sub-buffer starts in its parent; otherwise zero.
    pub fn offset(&self) -> u64 {
        match self.kind {
            MemoryKind::SubBuffer { offset, .. } => offset,
            _ => 0,
        }
    }

    /// The object that it was made from.
    pub fn parent(&self) -> Option<&Arc<Self>> {
        match &self.kind {
            MemoryKind::SubBuffer { parent, .. } => Some(parent),
            MemoryKind::Image(image) => image.parent(),
            MemoryKind::Buffer | MemoryKind::Pipe { .. } => None,
        }
    }

    /// `CL_MEM_HOST_PTR`.
    pub fn host_ptr(&self) -> Option<HostPtr> {
        self.host
    }

    /// `CL_MEM_USES_SVM_POINTER`.
    pub fn uses_shared_pointer(&self) -> bool {
        self.is_shared && self.is_buffer()
    }

    /// `CL_MEM_PROPERTIES`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }

    /// `CL_MEM_MAP_COUNT`.
    pub fn map_count(&self) -> usize {
        self.mappings().len()
    }

    /// Whether it is a buffer or a sub-buffer.
    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, MemoryKind::Buffer | MemoryKind::SubBuffer { .. })
    }

    pub(crate) fn is_pipe(&self) -> bool {
        matches!(self.kind, MemoryKind::Pipe { .. })
    }

    pub(crate) fn mappings(&self) -> MutexGuard<'_, Mappings> {
        self.mappings.lock()
    }

    /// Whether a copy from this object to `other` would write a byte that it reads.
    pub(crate) fn overlaps(&self, other: &Self, runs: &Runs) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage) && runs.overlap(self.start, other.start)
    }

    /// Its bytes on the device at `slot` of the context.
    pub(crate) fn span(self: &Arc<Self>, slot: usize) -> Result<Span> {
        let allocation = self.storage.replica(&self.context, slot)?.clone();
        Ok(Span { allocation, offset: self.start, len: self.size, owner: Some(self.clone()) })
    }
}

fn allocation_limit(context: &Context) -> u64 {
    context.devices().iter().map(|device| device.limits().buffer_bytes).max().unwrap_or(0)
}
