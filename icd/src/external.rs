//! Memory that other APIs have exported.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use scoria_runtime::{Device, ExternalMemory, Memory, MemoryFile, Queue, Result, ensure, error, fail};

use crate::args::{File, Host, In, properties_with};
use crate::entry::entry_points;
use crate::handle::{Handle, give, optional_list};
use crate::queue::{EventOut, WaitList, deliver, request};

const KINDS: [(cl_uint, MemoryFile); 2] = [
    (CL_EXTERNAL_MEMORY_HANDLE_OPAQUE_FD_KHR, MemoryFile::Opaque),
    (CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, MemoryFile::DmaBuf),
];

/// The types of handle that all of some devices can import.
pub(crate) fn handle_types<'a>(devices: impl Iterator<Item = &'a Device> + Clone) -> Vec<cl_uint> {
    KINDS
        .into_iter()
        .filter(|&(_, kind)| devices.clone().all(|device| device.imports(kind)))
        .map(|(name, _)| name)
        .collect()
}

/// The properties of a buffer or an image.
#[derive(Default)]
pub(crate) struct MemoryProperties {
    list: Vec<u64>,
    pub wants_address: Option<bool>,
    file: Option<(MemoryFile, File)>,
    devices: Vec<Arc<Device>>,
}

impl MemoryProperties {
    pub fn new(list: In<cl_ulong>) -> Result<Self> {
        Self::of(list.property_list_with(&[CL_MEM_DEVICE_HANDLE_LIST_KHR]))
    }

    pub fn of(list: Vec<u64>) -> Result<Self> {
        let mut wants_address = None;
        let mut file = None;
        let mut devices = None;
        let named = properties_with(&list, &[CL_MEM_DEVICE_HANDLE_LIST_KHR]);
        for (name, values) in named.ok_or_else(|| error!(CL_INVALID_PROPERTY, "a property is repeated"))? {
            match (name, values) {
                (CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, &[value @ (0 | 1)]) => wants_address = Some(value == 1),
                (CL_MEM_DEVICE_HANDLE_LIST_KHR, _) => {
                    devices =
                        Some(values.iter().map(|&value| Handle::from_property(value).get()).collect::<Result<_>>()?);
                }
                (_, &[value])
                    if let Some((_, kind)) = KINDS.into_iter().find(|(known, _)| u64::from(*known) == name) =>
                {
                    let own = File::new(value)
                        .ok_or_else(|| error!(CL_INVALID_PROPERTY, "the file descriptor is negative"))?;
                    ensure!(file.replace((kind, own)).is_none(), CL_INVALID_PROPERTY, "there are two external handles");
                }
                _ => fail!(CL_INVALID_PROPERTY, "there is no memory property {name:#x} with the value {values:x?}"),
            }
        }
        ensure!(file.is_some() || devices.is_none(), CL_INVALID_PROPERTY, "only external memory has a list of devices");
        Ok(Self { list, wants_address, file, devices: devices.unwrap_or_default() })
    }

    /// Has `make` make the object, given its external memory if it has any, and its list of properties.
    pub fn create(
        self,
        host: Host,
        make: impl FnOnce(Option<&ExternalMemory>, Vec<u64>) -> Result<Arc<Memory>>,
    ) -> Result<*mut c_void> {
        let Self { list, file, devices, .. } = self;
        let Some((kind, file)) = file else { return give(make(None, list)?) };
        ensure!(host.get().is_none(), CL_INVALID_HOST_PTR, "external memory takes no host pointer");
        let memory = make(Some(&ExternalMemory { kind, file: file.borrow(), devices }), list)?;
        file.close();
        give(memory)
    }
}

entry_points! {
    fn clEnqueueAcquireExternalMemObjectsKHR(
        queue: Handle<Queue>, count: cl_uint, memories: In<Handle<Memory>>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let memories = optional_list(memories, count, "mem_objects")?;
        let request = request(CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.hand_over(request, &memories, true)?)
    }

    fn clEnqueueReleaseExternalMemObjectsKHR(
        queue: Handle<Queue>, count: cl_uint, memories: In<Handle<Memory>>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let memories = optional_list(memories, count, "mem_objects")?;
        let request = request(CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.hand_over(request, &memories, false)?)
    }
}
