//! Shared virtual memory.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use scoria_runtime::{Argument, Context, Indirect, Kernel, MemFlags, Queue, Result, SharedKind, ensure, error, fail};

use crate::args::{Host, In, Opaque};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::queue::{EventOut, WaitList, deliver, request};

type FreeCallback = extern "C" fn(Handle<Queue>, cl_uint, *mut Opaque, Opaque);

fn sharing(queue: Handle<Queue>) -> Result<Arc<Queue>> {
    let queue = queue.get()?;
    queue.check_shares_memory().map(|()| queue)
}

pub(crate) fn pointer_to(address: u64) -> *mut c_void {
    std::ptr::with_exposed_provenance_mut(address as usize)
}

pub(crate) fn free(context: Handle<Context>, pointer: Opaque, waits: bool) -> Result<()> {
    let context = context.get()?;
    if pointer.addr() == 0 { Ok(()) } else { context.free_shared(pointer.addr() as u64, waits) }
}

fn addresses(pointers: &[Opaque]) -> Vec<u64> {
    pointers.iter().map(|pointer| pointer.addr() as u64).collect()
}

/// What a kernel's execution property declares, unless it changes nothing.
pub(crate) fn declaration(kernel: &Kernel, name: cl_uint, size: usize, value: In<u8>) -> Result<Option<Indirect>> {
    let bytes = || value.slice(size).or((size == 0).then_some(&[][..]));
    let bytes = || bytes().ok_or_else(|| error!(CL_INVALID_VALUE, "the value is null"));
    let list = || {
        let (pointers, rest) = bytes()?.as_chunks();
        ensure!(rest.is_empty(), CL_INVALID_VALUE, "{size} bytes are not a list of pointers");
        Ok(pointers.iter().map(|&pointer| u64::from_ne_bytes(pointer)).collect())
    };
    let flag = || {
        ensure!(size == size_of::<cl_bool>(), CL_INVALID_VALUE, "{size} bytes are not a cl_bool");
        Ok(bytes()? != [0; 4])
    };
    let all = |kind| kernel.context().check_shares(kind).and_then(|()| Ok(Indirect::All(kind, flag()?)));
    Ok(Some(match name {
        CL_KERNEL_EXEC_INFO_SVM_PTRS => {
            kernel.context().check_shares(SharedKind::Virtual)?;
            Indirect::Virtual(list()?)
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            ensure!(!flag()?, CL_INVALID_OPERATION, "no device shares all of the system's memory");
            return Ok(None);
        }
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => Indirect::Unified(list()?),
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => Indirect::Buffers(list()?),
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => all(SharedKind::Host)?,
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => all(SharedKind::Device)?,
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => all(SharedKind::Shared)?,
        _ => fail!(CL_INVALID_VALUE, "there is no execution property {name:#x}"),
    }))
}

entry_points! {
    fn clSVMAlloc(context: Handle<Context>, flags: cl_svm_mem_flags, size: usize, alignment: cl_uint) -> Pointer {
        let context = context.get()?;
        let mut sharers = context.devices().iter().filter(|device| device.shares_virtual_memory());
        sharers.try_for_each(|device| MemFlags::for_shared(flags, device).map(drop))?;
        context.allocate_shared(SharedKind::Virtual, None, size as u64, alignment.into(), 0).map(pointer_to)
    }

    fn clSVMFree(context: Handle<Context>, pointer: Opaque) -> Nothing {
        free(context, pointer, false)
    }

    fn clEnqueueSVMFree(
        handle: Handle<Queue>, count: cl_uint, pointers: In<Opaque>, callback: Option<FreeCallback>, data: Opaque,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = sharing(handle)?;
        let mut pointers = pointers.optional(count as usize, "svm_pointers")?.to_vec();
        let request = request(CL_COMMAND_SVM_FREE, CL_FALSE, waits, wait_list, event)?;
        deliver(event, match callback {
            Some(callback) => queue.call(request, Vec::new(), move || callback(handle, count, pointers.as_mut_ptr(), data))?,
            None => queue.free_shared(request, addresses(&pointers))?,
        })
    }

    fn clEnqueueSVMMemcpy(
        queue: Handle<Queue>, blocking: cl_bool, to: Host, from: Host, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = sharing(queue)?;
        let request = request(CL_COMMAND_SVM_MEMCPY, blocking, waits, wait_list, event)?;
        let task = queue.copy_shared(&request, from.required()?, to.required()?, size as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueSVMMemFill(
        queue: Handle<Queue>, to: Host, pattern: In<u8>, pattern_size: usize, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = sharing(queue)?;
        let request = request(CL_COMMAND_SVM_MEMFILL, CL_FALSE, waits, wait_list, event)?;
        let task = queue.fill_shared(to.required()?, pattern.required(pattern_size, "pattern")?, size as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueSVMMap(
        queue: Handle<Queue>, blocking: cl_bool, flags: cl_map_flags, pointer: Host, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = sharing(queue)?;
        let request = request(CL_COMMAND_SVM_MAP, blocking, waits, wait_list, event)?;
        deliver(event, queue.map_shared(request, pointer.required()?, flags, size as u64)?)
    }

    fn clEnqueueSVMUnmap(queue: Handle<Queue>, pointer: Host, waits: cl_uint, wait_list: WaitList, event: EventOut) -> Status {
        let queue = sharing(queue)?;
        let request = request(CL_COMMAND_SVM_UNMAP, CL_FALSE, waits, wait_list, event)?;
        // The host wrote to the memory itself, so there is only the order to keep.
        pointer.required()?;
        deliver(event, queue.synchronize(request)?)
    }

    fn clEnqueueSVMMigrateMem(
        queue: Handle<Queue>, count: cl_uint, pointers: In<Opaque>, sizes: In<usize>, flags: cl_mem_migration_flags,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = sharing(queue)?;
        let pointers = pointers.required(count as usize, "svm_pointers")?;
        let sizes = sizes.slice(pointers.len()).into_iter().flatten().map(|&size| size as u64);
        let ranges: Vec<_> = addresses(pointers).into_iter().zip(sizes.chain(std::iter::repeat(0))).collect();
        let request = request(CL_COMMAND_SVM_MIGRATE_MEM, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.migrate_shared(request, &ranges, flags)?)
    }

    fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: cl_uint, pointer: Opaque) -> Status {
        let kernel = kernel.get()?;
        kernel.context().check_shares(SharedKind::Virtual)?;
        kernel.set_argument(index as usize, Argument::Shared(pointer.addr() as u64))
    }

    fn clSetKernelExecInfo(kernel: Handle<Kernel>, name: cl_uint, size: usize, value: In<u8>) -> Status {
        let kernel = kernel.get()?;
        declaration(&kernel, name, size, value)?.map_or(Ok(()), |declared| kernel.set_indirect(declared))
    }
}
