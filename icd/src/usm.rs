//! `cl_intel_unified_shared_memory`, and the pointer arguments of `cl_ext_buffer_device_address`.

use std::ffi::c_void;
use std::sync::Arc;

use opencl_sys::*;
use scoria_runtime::signature::ParameterKind;
use scoria_runtime::{Argument, Context, Device, Kernel, Queue, Result, SharedKind, ensure, error};

use crate::args::{Host, In, Opaque, Out, properties};
use crate::entry::entry_points;
use crate::handle::Handle;
use crate::info::Reply;
use crate::queue::{EventOut, WaitList, deliver, request};
use crate::svm::{free, pointer_to};

/// What a device can do with a kind of allocation.
pub(crate) fn capabilities(device: &Device, kind: SharedKind) -> cl_bitfield {
    let is_seen_by_host = kind != SharedKind::Device;
    let bits = [
        (true, CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL),
        (is_seen_by_host && device.shares_finely(), CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL),
        (is_seen_by_host && device.shares_atomics(), CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL),
    ];
    bits.into_iter().filter(|&(has, _)| has && kind.is_on(device)).map(|(_, bits)| bits).sum()
}

/// The value of `CL_MEM_ALLOC_FLAGS_INTEL`, the only property.
fn hints(kind: SharedKind, list: &[cl_ulong]) -> Result<u64> {
    let placements = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    let allowed = CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if kind == SharedKind::Shared { placements } else { 0 };
    match properties(list) {
        Some([]) => Ok(0),
        Some(&[[CL_MEM_ALLOC_FLAGS_INTEL, bits]]) => {
            let is_valid = bits & !allowed == 0 && bits & placements != placements;
            ensure!(is_valid, CL_INVALID_PROPERTY, "{bits:#x} are not flags of such an allocation");
            Ok(bits)
        }
        _ => Err(error!(CL_INVALID_PROPERTY, "an allocation's one property is CL_MEM_ALLOC_FLAGS_INTEL")),
    }
}

fn allocate(
    context: &Context,
    kind: SharedKind,
    device: Option<Arc<Device>>,
    list: In<cl_ulong>,
    size: usize,
    alignment: cl_uint,
) -> Result<*mut c_void> {
    let hints = hints(kind, &list.property_list())?;
    context.allocate_shared(kind, device, size as u64, alignment.into(), hints).map(pointer_to)
}

entry_points! {
    fn clHostMemAllocINTEL(context: Handle<Context>, list: In<cl_ulong>, size: usize, alignment: cl_uint) -> Object {
        allocate(&*context.get()?, SharedKind::Host, None, list, size, alignment)
    }

    fn clDeviceMemAllocINTEL(
        context: Handle<Context>, device: Handle<Device>, list: In<cl_ulong>, size: usize, alignment: cl_uint,
    ) -> Object {
        allocate(&*context.get()?, SharedKind::Device, Some(device.get()?), list, size, alignment)
    }

    fn clSharedMemAllocINTEL(
        context: Handle<Context>, device: Handle<Device>, list: In<cl_ulong>, size: usize, alignment: cl_uint,
    ) -> Object {
        allocate(&*context.get()?, SharedKind::Shared, device.get_optional()?, list, size, alignment)
    }

    fn clMemFreeINTEL(context: Handle<Context>, pointer: Opaque) -> Status {
        free(context, pointer, false)
    }

    fn clMemBlockingFreeINTEL(context: Handle<Context>, pointer: Opaque) -> Status {
        free(context, pointer, true)
    }

    fn clGetMemAllocInfoINTEL(
        context: Handle<Context>, pointer: Opaque, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let info = context.get()?.shared_info(pointer.addr() as u64).filter(|info| info.kind != SharedKind::Virtual);
        let info = info.as_ref();
        let reply = Reply { room, value, size_ret };
        match name {
            CL_MEM_ALLOC_TYPE_INTEL => reply.one::<cl_uint>(match info.map(|info| info.kind) {
                Some(SharedKind::Host) => CL_MEM_TYPE_HOST_INTEL,
                Some(SharedKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
                Some(SharedKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
                Some(SharedKind::Virtual) | None => CL_MEM_TYPE_UNKNOWN_INTEL,
            }),
            CL_MEM_ALLOC_BASE_PTR_INTEL => reply.one(pointer_to(info.map_or(0, |info| info.start))),
            CL_MEM_ALLOC_SIZE_INTEL => reply.one(info.map_or(0, |info| info.size as usize)),
            CL_MEM_ALLOC_DEVICE_INTEL => reply.one(info.and_then(|info| info.device.as_ref()).map_or(Handle::NULL, Handle::of)),
            _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => reply.one::<cl_bitfield>(info.map_or(0, |info| info.hints)),
            _ => reply.unknown(name),
        }
    }

    fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: cl_uint, pointer: Opaque) -> Status {
        kernel.get()?.set_argument(index as usize, Argument::Pointer(pointer.addr() as u64))
    }

    fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: cl_uint, address: cl_ulong) -> Status {
        let kernel = kernel.get()?;
        let index = index as usize;
        let is_pointer = matches!(kernel.parameter(index)?.kind, ParameterKind::Global | ParameterKind::Constant);
        ensure!(is_pointer, CL_INVALID_ARG_INDEX, "argument {index} is no pointer to global memory");
        kernel.set_argument(index, Argument::Pointer(address))
    }

    fn clEnqueueMemFillINTEL(
        queue: Handle<Queue>, to: Host, pattern: In<u8>, pattern_size: usize, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let request = request(CL_COMMAND_MEMFILL_INTEL, CL_FALSE, waits, wait_list, event)?;
        let task = queue.fill_shared(to.required()?, pattern.required(pattern_size, "pattern")?, size as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    // Earlier revisions had this in place of the fill.
    fn clEnqueueMemsetINTEL(
        queue: Handle<Queue>, to: Host, value: cl_int, size: usize, waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let request = request(CL_COMMAND_MEMFILL_INTEL, CL_FALSE, waits, wait_list, event)?;
        let task = queue.fill_shared(to.required()?, &[value as u8], size as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueMemcpyINTEL(
        queue: Handle<Queue>, blocking: cl_bool, to: Host, from: Host, size: usize,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let request = request(CL_COMMAND_MEMCPY_INTEL, blocking, waits, wait_list, event)?;
        let task = queue.copy_shared(&request, from.required()?, to.required()?, size as u64)?;
        deliver(event, queue.enqueue(request, task)?)
    }

    fn clEnqueueMigrateMemINTEL(
        queue: Handle<Queue>, pointer: Host, size: usize, flags: cl_mem_migration_flags,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let request = request(CL_COMMAND_MIGRATEMEM_INTEL, CL_FALSE, waits, wait_list, event)?;
        deliver(event, queue.hint_shared(request, pointer.required()?, size as u64, flags)?)
    }

    fn clEnqueueMemAdviseINTEL(
        queue: Handle<Queue>, pointer: Host, size: usize, advice: cl_uint,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let queue = queue.get()?;
        let request = request(CL_COMMAND_MEMADVISE_INTEL, CL_FALSE, waits, wait_list, event)?;
        ensure!(advice == 0, CL_INVALID_VALUE, "there is no advice {advice:#x}");
        deliver(event, queue.hint_shared(request, pointer.required()?, size as u64, 0)?)
    }
}
