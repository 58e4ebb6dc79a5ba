//! Memory that applications hold by its address: shared virtual memory, the three kinds of unified shared memory, and
//! buffers with device addresses.
//!
//! An allocation never moves. All but device allocations lie in host memory that the devices find at the same address.

use std::sync::Arc;

use scoria_device::Limits;
use scoria_scheduler::Work;

use super::heap::Shared;
use super::{HostPtr, Manner, MemFlags, Memory, MemoryKind, Span, Storage, Use};
use crate::context::Context;
use crate::device::Device;
use crate::error::{Error, Result, ensure, error};

/// The largest alignment that shared virtual memory can ask for.
const MAX_ALIGNMENT: u64 = 4096;

/// What an allocation was made as.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SharedKind {
    /// Shared virtual memory.
    Virtual,
    /// Unified memory of the host.
    Host,
    /// That of one device, which the host cannot touch.
    Device,
    /// That of both.
    Shared,
}

/// All that is known of an allocation.
#[derive(Clone)]
pub struct SharedInfo {
    /// Its kind.
    pub kind: SharedKind,
    /// Its address.
    pub start: u64,
    /// Its bytes.
    pub size: u64,
    /// The device that it was made for, if any.
    pub device: Option<Arc<Device>>,
    /// The hints that it was made with, which are kept only to be given back.
    pub hints: u64,
}

impl SharedKind {
    /// Whether a device has this kind.
    pub fn is_on(self, device: &Device) -> bool {
        match self {
            Self::Virtual => device.shares_virtual_memory(),
            Self::Host | Self::Shared => device.shares_addresses(),
            Self::Device => true,
        }
    }

    pub(super) fn absence(self) -> Error {
        let name = if self == Self::Virtual { "virtual memory" } else { "addresses with the host" };
        error!(CL_INVALID_OPERATION, "the device, or each of the context's, shares no {name}")
    }
}

impl Shared {
    /// All of it on the device at `slot`, for a kernel, which may follow pointers to any part.
    pub fn for_kernel(self, context: &Context, slot: usize, manner: Manner) -> Result<(Span, Use)> {
        let span = Span::whole(self.storage.replica(context, slot)?.clone());
        Ok((span, self.used(manner)))
    }

    pub fn used(self, manner: Manner) -> Use {
        Use::of_storage(self.storage, self.info.size, manner)
    }

    /// Whether the device at `slot` finds it at its address.
    pub fn is_on(&self, slot: usize) -> bool {
        self.storage.is_at_home_on(slot)
    }

    /// The bytes from `address` to its end.
    pub fn bytes_from(&self, address: u64) -> u64 {
        self.info.start + self.info.size - address
    }

    /// A buffer of all its bytes from `address` on.
    pub fn buffer_at(self, context: &Arc<Context>, address: u64) -> Memory {
        let start = address - self.info.start;
        let size = self.bytes_from(address);
        let home = self.storage.home().filter(|_| self.info.kind != SharedKind::Device);
        let host = home.and_then(|home| HostPtr::of(home)).map(|host| host.at(start));
        let plain = Memory::new(context, self.storage, MemoryKind::Buffer, MemFlags::default(), size);
        Memory { start, host, is_shared: true, ..plain }
    }
}

impl Context {
    /// Fails unless a device of the context has a `kind` of memory.
    pub fn check_shares(&self, kind: SharedKind) -> Result<()> {
        self.devices().iter().any(|device| kind.is_on(device)).then_some(()).ok_or_else(|| kind.absence())
    }

    /// Allocates memory of a `kind`, perhaps for one `device`, and gives its address. An `alignment` of zero suits
    /// every type.
    pub fn allocate_shared(
        &self,
        kind: SharedKind,
        device: Option<Arc<Device>>,
        size: u64,
        alignment: u64,
        hints: u64,
    ) -> Result<u64> {
        let home = match &device {
            Some(device) => Some(self.slot_of(device)?).filter(|_| kind.is_on(device)),
            None => self.devices().iter().position(|device| kind.is_on(device)),
        };
        let home = home.ok_or_else(|| kind.absence())?;
        let users = device.as_ref().map_or(self.devices(), std::slice::from_ref);
        let limit_of =
            |limits: &Limits| if kind == SharedKind::Device { limits.buffer_bytes } else { limits.allocation_bytes };
        let limit = users.iter().map(|device| limit_of(device.limits())).min().unwrap_or(0);
        ensure!(
            (1..=limit).contains(&size),
            CL_INVALID_BUFFER_SIZE,
            "an allocation takes 1 to {limit} bytes, not {size}"
        );
        let most = if kind == SharedKind::Virtual { MAX_ALIGNMENT } else { Device::BUFFER_ALIGNMENT };
        let possible = alignment == 0 || (alignment.is_power_of_two() && alignment <= most);
        ensure!(possible, CL_INVALID_VALUE, "the alignment {alignment} is no power of two up to {most}");
        // The spare byte keeps a pointer just past the end from being one to the next allocation.
        let storage = Storage::shared(self, kind, home, size + 1, alignment.max(Device::BUFFER_ALIGNMENT))?;
        let start = storage.home().expect("shared memory has a home").pointer();
        self.shared()
            .insert(Shared { storage: Arc::new(storage), info: SharedInfo { kind, start, size, device, hints } });
        Ok(start)
    }

    /// The allocation that `address` points into.
    pub fn shared_info(&self, address: u64) -> Option<SharedInfo> {
        self.shared().find(address).filter(|shared| shared.bytes_from(address) > 0).map(|shared| shared.info)
    }

    /// Frees an allocation, and if it `waits`, blocks until the commands that may use it have ended. Those commands,
    /// and buffers made on it, keep its memory until they have gone.
    pub fn free_shared(&self, address: u64, waits: bool) -> Result<()> {
        self.shared().users.retire(self.shared().remove(address)?.storage, waits);
        Ok(())
    }
}

impl Memory {
    /// Gives a buffer an address on each device, by which kernels can be pointed to it.
    pub fn publish_addresses(self: &Arc<Self>) -> Result<()> {
        self.storage.escape();
        for (slot, address) in self.addresses()?.into_iter().enumerate() {
            self.context.shared().list_buffer(slot, address, self);
        }
        Ok(())
    }

    /// Its address on each device of the context.
    pub fn addresses(self: &Arc<Self>) -> Result<Vec<u64>> {
        (0..self.context.devices().len()).map(|slot| Ok(self.span(slot)?.pointer())).collect()
    }
}

/// The work of copying between two pieces of the application's own memory.
pub(crate) fn copy_on_host(from: HostPtr, to: HostPtr, size: u64) -> Work {
    Work::host(false, move || {
        from.copy_to(to, size);
        Ok(())
    })
}

/// The work of filling the application's own memory with whole patterns.
pub(crate) fn fill_host(to: HostPtr, size: u64, pattern: &[u8]) -> Work {
    let pattern = pattern.to_vec();
    Work::host(false, move || {
        let from = HostPtr::to_bytes(&pattern);
        let unit = pattern.len() as u64;
        (0..size).step_by(pattern.len()).for_each(|offset| from.copy_to(to.at(offset), unit));
        Ok(())
    })
}
