//! Semaphores, and their sync files.

use std::ffi::c_int;
use std::os::fd::{IntoRawFd, OwnedFd};

use opencl_sys::*;
use scoria_runtime::{Context, Device, Queue, Result, Semaphore, Sharing, ensure, error, fail};

use crate::args::{File, In, Out, properties_with};
use crate::entry::entry_points;
use crate::handle::{Handle, give, required_list};
use crate::info::Reply;
use crate::queue::{EventOut, WaitList, deliver, request};

const TYPE: u64 = CL_SEMAPHORE_TYPE_KHR as u64;
const BINARY: u64 = CL_SEMAPHORE_TYPE_BINARY_KHR as u64;
const DEVICES: u64 = CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR as u64;
const SYNC_FILE: u64 = CL_SEMAPHORE_HANDLE_SYNC_FD_KHR as u64;
const LISTS: [u64; 2] = [DEVICES, CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR];

/// The types of handle, if there are sync files.
pub(crate) fn handle_types(has_sync_files: bool) -> &'static [cl_uint] {
    if has_sync_files { &[CL_SEMAPHORE_HANDLE_SYNC_FD_KHR] } else { &[] }
}

/// Gives `take` a duplicate of a sync file, or none for -1, and closes the original if that succeeds.
fn with_file<T>(number: c_int, take: impl FnOnce(Option<OwnedFd>) -> Result<T>) -> Result<T> {
    ensure!(number >= -1, CL_INVALID_VALUE, "{number} is no file descriptor");
    let file = File::new(number as u64);
    let own = file.as_ref().map(|file| file.borrow().try_clone_to_owned()).transpose();
    let taken = take(own.map_err(|cause| error!(CL_INVALID_VALUE, "cannot use file descriptor {number}: {cause}"))?)?;
    file.into_iter().for_each(File::close);
    Ok(taken)
}

entry_points! {
    fn clCreateSemaphoreWithPropertiesKHR(context: Handle<Context>, list: In<cl_ulong>) -> Object {
        let context = context.get()?;
        let list = list.property_list_with(&LISTS);
        let mut has_type = false;
        let mut device = None;
        let mut exports = false;
        let mut import = None;
        for property in properties_with(&list, &LISTS).ok_or_else(|| error!(CL_INVALID_PROPERTY, "a property is repeated"))? {
            match property {
                (TYPE, [BINARY]) => has_type = true,
                (DEVICES, &[only]) => device = Some(Handle::<Device>::from_property(only).get()?),
                (DEVICES, _) => fail!(CL_INVALID_DEVICE, "a semaphore is for one device"),
                (CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, types @ ([] | [SYNC_FILE])) => exports = !types.is_empty(),
                (CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR, [_, _, ..]) => fail!(CL_INVALID_VALUE, "a semaphore has one type of handle"),
                (SYNC_FILE, &[number]) => import = Some(number as c_int),
                (name, values) => fail!(CL_INVALID_PROPERTY, "there is no semaphore property {name:#x} with the value {values:x?}"),
            }
        }
        ensure!(has_type, CL_INVALID_VALUE, "the properties lack CL_SEMAPHORE_TYPE_KHR");
        let create = |sharing| Semaphore::new(&context, device.as_ref(), sharing, list);
        give(match (import, exports) {
            (Some(_), true) => fail!(CL_INVALID_OPERATION, "an imported semaphore cannot be exported"),
            (Some(number), false) => with_file(number, |file| create(Sharing::Imported(file))),
            (None, true) => create(Sharing::Exported),
            (None, false) => create(Sharing::Private),
        }?)
    }

    fn clRetainSemaphoreKHR(semaphore: Handle<Semaphore>) -> Status {
        semaphore.retain()
    }

    fn clReleaseSemaphoreKHR(semaphore: Handle<Semaphore>) -> Status {
        semaphore.release()
    }

    fn clEnqueueWaitSemaphoresKHR(
        queue: Handle<Queue>, count: cl_uint, semaphores: In<Handle<Semaphore>>, _payloads: In<cl_ulong>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let semaphores = required_list(semaphores, count, "sema_objects")?;
        deliver(event, queue.wait_for(request(CL_COMMAND_SEMAPHORE_WAIT_KHR, CL_FALSE, waits, wait_list, event)?, &semaphores)?)
    }

    fn clEnqueueSignalSemaphoresKHR(
        queue: Handle<Queue>, count: cl_uint, semaphores: In<Handle<Semaphore>>, _payloads: In<cl_ulong>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let semaphores = required_list(semaphores, count, "sema_objects")?;
        deliver(event, queue.signal(request(CL_COMMAND_SEMAPHORE_SIGNAL_KHR, CL_FALSE, waits, wait_list, event)?, &semaphores)?)
    }

    fn clGetSemaphoreHandleForTypeKHR(
        semaphore: Handle<Semaphore>, device: Handle<Device>, kind: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let semaphore = semaphore.get()?;
        let reply = Reply { room, value, size_ret };
        ensure!(*semaphore.device() == device.get()?, CL_INVALID_DEVICE, "the semaphore is for another device");
        let is_offered = handle_types(semaphore.is_exportable()).contains(&kind);
        ensure!(is_offered, CL_INVALID_VALUE, "the semaphore was not created for handles of type {kind:#x}");
        // An export takes the signal, so asking for the size must not make one.
        reply.reserve(size_of::<c_int>())?;
        if value.is_null() { Ok(()) } else { reply.one::<c_int>(semaphore.export()?.map_or(-1, IntoRawFd::into_raw_fd)) }
    }

    fn clReImportSemaphoreSyncFdKHR(semaphore: Handle<Semaphore>, list: In<cl_ulong>, number: c_int) -> Status {
        let semaphore = semaphore.get()?;
        ensure!(list.first().unwrap_or(0) == 0, CL_INVALID_VALUE, "there are no properties for importing again");
        with_file(number, |file| semaphore.import_again(file))
    }

    fn clGetSemaphoreInfoKHR(handle: Handle<Semaphore>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let semaphore = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_SEMAPHORE_CONTEXT_KHR => reply.one(Handle::of(semaphore.context())),
            CL_SEMAPHORE_REFERENCE_COUNT_KHR => reply.one::<cl_uint>(handle.references()?),
            CL_SEMAPHORE_PROPERTIES_KHR => reply.array(semaphore.property_list()),
            CL_SEMAPHORE_PAYLOAD_KHR => reply.one::<cl_ulong>(semaphore.is_signalled().into()),
            CL_SEMAPHORE_TYPE_KHR => reply.one::<cl_uint>(CL_SEMAPHORE_TYPE_BINARY_KHR),
            CL_SEMAPHORE_DEVICE_HANDLE_LIST_KHR => reply.one(Handle::of(semaphore.device())),
            CL_SEMAPHORE_EXPORTABLE_KHR => reply.boolean(semaphore.is_exportable()),
            _ if u64::from(name) == CL_SEMAPHORE_EXPORT_HANDLE_TYPES_KHR => reply.array(handle_types(semaphore.is_exportable())),
            _ => reply.unknown(name),
        }
    }
}
