//! Coarse-grained shared virtual memory: allocations that the host and devices find at one address.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::RwLock;

use super::{HostPtr, Manner, MemFlags, Memory, MemoryKind, Span, Storage, Use};
use crate::exec::Work;
use crate::{Context, Device, Error, Result, ensure, error};

/// The largest alignment that an allocation can ask for.
const MAX_ALIGNMENT: u64 = 4096;

/// The shared allocations of a context, by address.
#[derive(Default)]
pub(crate) struct SharedHeap(RwLock<BTreeMap<u64, Shared>>);

#[derive(Clone)]
pub(crate) struct Shared {
    storage: Arc<Storage>,
    start: HostPtr,
    size: u64,
}

pub(super) fn no_shared_memory() -> Error {
    error!(CL_INVALID_OPERATION, "no device of the context shares virtual memory")
}

impl SharedHeap {
    /// The allocation that `address` points into, or just past.
    pub fn find(&self, address: u64) -> Option<Shared> {
        let allocations = self.0.read();
        let (start, shared) = allocations.range(..=address).next_back()?;
        (address - start <= shared.size).then(|| shared.clone())
    }

    /// Takes out the allocation that starts at `address`. Its memory goes once nothing else holds it.
    pub fn remove(&self, address: u64) -> Result<()> {
        let removed = self.0.write().remove(&address);
        removed.map(drop).ok_or_else(|| error!(CL_INVALID_VALUE, "no shared allocation starts at {address:#x}"))
    }
}

impl Shared {
    /// All of it on the device at `slot`, for a kernel, which may follow pointers to any part.
    pub fn for_kernel(self, context: &Context, slot: usize, manner: Manner) -> Result<(Span, Use)> {
        let span = Span::whole(self.storage.replica(context, slot)?.clone());
        Ok((span, Use::of_storage(self.storage, self.size, manner)))
    }

    /// The bytes from `address` to its end.
    pub fn bytes_from(&self, address: u64) -> u64 {
        self.start.address() + self.size - address
    }
}

impl Context {
    /// Fails unless a device of the context shares virtual memory.
    pub fn check_shares_memory(&self) -> Result<()> {
        self.devices().iter().any(|device| device.shares_virtual_memory()).then_some(()).ok_or_else(no_shared_memory)
    }

    /// Allocates shared virtual memory. An `alignment` of zero suits every type.
    pub fn allocate_shared(&self, size: u64, alignment: u64) -> Result<HostPtr> {
        let limit = self.devices().iter().map(|device| device.limits().allocation_bytes).min().unwrap_or(0);
        ensure!(
            (1..=limit).contains(&size),
            CL_INVALID_BUFFER_SIZE,
            "an allocation takes 1 to {limit} bytes, not {size}"
        );
        let possible = alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGNMENT);
        ensure!(possible, CL_INVALID_VALUE, "the alignment {alignment} is no power of two up to {MAX_ALIGNMENT}");
        // The spare byte keeps a pointer just past the end from being one to the next allocation.
        let storage = Storage::shared(self, size + 1, alignment.max(Device::BUFFER_ALIGNMENT))?;
        let start = storage.home().and_then(|home| HostPtr::of(home)).expect("shared memory is mapped");
        self.shared().0.write().insert(start.address(), Shared { storage: Arc::new(storage), start, size });
        Ok(start)
    }

    /// Frees shared virtual memory. Commands that use it, and buffers made on it, keep it until they have gone.
    pub fn free_shared(&self, address: u64) -> Result<()> {
        self.shared().remove(address)
    }
}

impl Memory {
    /// A buffer of the whole shared allocation that `pointer` is in, if any, and the pointer's offset there.
    pub(crate) fn around_shared(context: &Arc<Context>, pointer: HostPtr) -> Option<(Arc<Self>, u64)> {
        let Shared { storage, start, size } = context.shared().find(pointer.address())?;
        let plain = Self::new(context, storage, MemoryKind::Buffer, MemFlags::default(), size);
        Some((Arc::new(Self { host: Some(start), is_shared: true, ..plain }), pointer.address() - start.address()))
    }
}

/// The work of copying between two pieces of the application's own memory.
pub(crate) fn copy_on_host(from: HostPtr, to: HostPtr, size: u64) -> Work {
    Work::transfer(false, size, move || {
        from.copy_to(to, size);
        Ok(())
    })
}

/// The work of filling the application's own memory with whole patterns.
pub(crate) fn fill_host(to: HostPtr, size: u64, pattern: &[u8]) -> Work {
    let pattern = pattern.to_vec();
    Work::transfer(false, size, move || {
        let (from, unit) = (HostPtr::to_bytes(&pattern), pattern.len() as u64);
        (0..size).step_by(pattern.len()).for_each(|offset| from.copy_to(to.at(offset), unit));
        Ok(())
    })
}
