//! Memory objects: buffers, sub-buffers and pipes.

mod copy;
mod flags;
mod host;
mod mapping;
mod rect;
mod residency;
mod storage;
mod transfer;

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use scoria_compiler::pipe;

pub(crate) use copy::{DeviceCopy, Fill};
pub use flags::MemFlags;
pub use host::HostPtr;
pub(crate) use mapping::Mapping;
pub use rect::{Rect, Window};
pub(crate) use storage::Span;
use storage::Storage;
pub(crate) use transfer::{Direction, host_transfer, upload};

use crate::lifetime::context_object;
use crate::{Context, Device, Lifetime, Result, ensure};

/// A `cl_mem`.
pub struct Memory {
    storage: Arc<Storage>,
    mappings: Mutex<Vec<Mapping>>,
    lifetime: Lifetime,
    kind: MemoryKind,
    context: Arc<Context>,
    flags: MemFlags,
    size: u64,
    /// The application's memory, under `CL_MEM_USE_HOST_PTR`.
    host: Option<HostPtr>,
    property_list: Vec<u64>,
}

context_object!(Memory);

/// What a memory object is.
pub enum MemoryKind {
    /// A buffer with storage of its own.
    Buffer,
    /// Part of a buffer.
    SubBuffer {
        /// That buffer.
        parent: Arc<Memory>,
        /// Where the part starts.
        offset: u64,
    },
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
        let expected = flags.uses_host_ptr() || flags.copies_host_ptr();
        ensure!(host.is_some() == expected, CL_INVALID_HOST_PTR, "the host pointer does not go with the flags");
        let storage = match host.filter(|_| flags.uses_host_ptr()).and_then(|host| Storage::import(context, host, size))
        {
            Some(imported) => imported,
            None => {
                let storage = Storage::new(context, size, Device::BUFFER_ALIGNMENT, flags.placement())?;
                host.map_or(Ok(()), |host| storage.initialize(host, size))?;
                storage
            }
        };
        let host = host.filter(|_| flags.uses_host_ptr());
        Ok(Arc::new(Self {
            host,
            property_list,
            ..Self::new(context, Arc::new(storage), MemoryKind::Buffer, flags, size)
        }))
    }

    /// The `size` bytes of this buffer at `offset`.
    pub fn sub_buffer(self: &Arc<Self>, flags: u64, offset: u64, size: u64) -> Result<Arc<Self>> {
        ensure!(matches!(self.kind, MemoryKind::Buffer), CL_INVALID_MEM_OBJECT, "only a buffer can have sub-buffers");
        let flags = self.flags.for_sub_buffer(flags)?;
        ensure!(size > 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        storage::check_range(offset, size, self.size)?;
        let alignment = Device::BUFFER_ALIGNMENT;
        let aligned = offset.is_multiple_of(alignment);
        ensure!(aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "offset {offset} is not a multiple of {alignment}");
        let kind = MemoryKind::SubBuffer { parent: self.clone(), offset };
        let host = self.host.map(|host| host.at(offset));
        Ok(Arc::new(Self { host, ..Self::new(&self.context, self.storage.clone(), kind, flags, size) }))
    }

    /// An empty pipe.
    pub fn pipe(context: &Arc<Context>, flags: MemFlags, packet_size: u32, max_packets: u32) -> Result<Arc<Self>> {
        let (largest, most) = (Device::MAX_PACKET_BYTES, pipe::MAX_PACKETS);
        let valid = (1..=largest).contains(&packet_size);
        ensure!(valid, CL_INVALID_PIPE_SIZE, "a packet takes 1 to {largest} bytes, not {packet_size}");
        ensure!(max_packets > 0, CL_INVALID_PIPE_SIZE, "a pipe must hold at least one packet");
        let size = pipe::storage_bytes(packet_size, max_packets);
        let fits = max_packets <= most && size <= allocation_limit(context);
        ensure!(fits, CL_MEM_OBJECT_ALLOCATION_FAILURE, "{max_packets} packets of {packet_size} bytes do not fit");
        let storage = Storage::new(context, size, pipe::HEADER_BYTES as u64, flags.placement())?;
        upload(storage.first(), &pipe::header(packet_size, max_packets))?;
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
            size,
            host: None,
            property_list: Vec::new(),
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

    /// `CL_MEM_HOST_PTR`.
    pub fn host_ptr(&self) -> Option<HostPtr> {
        self.host
    }

    /// `CL_MEM_PROPERTIES`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }

    /// `CL_MEM_MAP_COUNT`.
    pub fn map_count(&self) -> usize {
        self.mappings().len()
    }

    pub(crate) fn is_pipe(&self) -> bool {
        matches!(self.kind, MemoryKind::Pipe { .. })
    }

    pub(crate) fn mappings(&self) -> MutexGuard<'_, Vec<Mapping>> {
        self.mappings.lock()
    }

    pub(crate) fn shares_storage_with(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.storage, &other.storage)
    }

    /// Its bytes on the device at `slot` of the context.
    pub(crate) fn span(self: &Arc<Self>, slot: usize) -> Result<Span> {
        let allocation = self.storage.replica(&self.context, slot)?.clone();
        Ok(Span { allocation, offset: self.offset(), len: self.size, _owner: Some(self.clone()) })
    }
}

fn allocation_limit(context: &Context) -> u64 {
    context.devices().iter().map(|device| device.limits().allocation_bytes).max().unwrap_or(0)
}

/// A command's use of a memory object.
#[derive(Clone)]
pub(crate) struct Use {
    pub memory: Arc<Memory>,
    pub writes: bool,
}

impl Use {
    pub fn read(memory: &Arc<Memory>) -> Self {
        Self { memory: memory.clone(), writes: false }
    }

    pub fn write(memory: &Arc<Memory>) -> Self {
        Self { memory: memory.clone(), writes: true }
    }

    /// Brings the object's contents up to date on the device at `slot`, and after a write only there.
    pub fn bring_to(&self, slot: usize) -> Result<()> {
        let Memory { storage, context, size, .. } = &*self.memory;
        let start = self.memory.offset();
        storage.bring_to(context, slot, start..start + size, self.writes)
    }
}
