//! Command buffers: the objects, and their runs.

pub(crate) mod commands;
pub(crate) mod mutable;

use opencl_sys::*;
use scoria_runtime::{CommandBuffer, Queue, Result, ensure, error, fail};

use crate::args::{In, Out, properties};
use crate::entry::entry_points;
use crate::handle::{Handle, give, optional_list};
use crate::info::Reply;
use crate::queue::{EventOut, WaitList, deliver, request};

/// `opencl-sys` has another number for this.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_command_buffer_properties_khr = 0x12B7;

fn pairs(list: &[cl_ulong]) -> Result<&[[cl_ulong; 2]]> {
    properties(list).ok_or_else(|| error!(CL_INVALID_VALUE, "a property is repeated"))
}

/// Whether some assertions promise that no work-groups will be added.
fn keeps_groups(asserts: cl_mutable_dispatch_asserts_khr) -> Result<bool> {
    let is_known = asserts & !CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR == 0;
    ensure!(is_known, CL_INVALID_VALUE, "{asserts:#x} is not a valid set of assertions");
    Ok(asserts != 0)
}

entry_points! {
    fn clCreateCommandBufferKHR(count: cl_uint, queues: In<Handle<Queue>>, list: In<cl_ulong>) -> Object {
        ensure!(count == 1, CL_INVALID_VALUE, "a command buffer has one queue, not {count}");
        let queue = queues.required(1, "queues")?[0].get()?;
        let list = list.property_list();
        let mut flags = 0;
        let mut asserts = 0;
        for &[name, value] in pairs(&list)? {
            match name {
                CL_COMMAND_BUFFER_FLAGS_KHR => flags = value,
                CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR => asserts = value,
                _ => fail!(CL_INVALID_VALUE, "there is no command buffer property {name:#x}"),
            }
        }
        give(CommandBuffer::new(queue, flags, keeps_groups(asserts)?, list)?)
    }

    fn clRetainCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Status {
        buffer.retain()
    }

    fn clReleaseCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Status {
        buffer.release()
    }

    fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> Status {
        buffer.get()?.finalize()
    }

    fn clEnqueueCommandBufferKHR(
        count: cl_uint, queues: In<Handle<Queue>>, buffer: Handle<CommandBuffer>,
        waits: cl_uint, wait_list: WaitList, event: EventOut,
    ) -> Status {
        let buffer = buffer.get()?;
        ensure!(count <= 1, CL_INVALID_VALUE, "a command buffer runs on one queue, not {count}");
        let queues = optional_list(queues, count, "queues")?;
        let request = request(CL_COMMAND_COMMAND_BUFFER_KHR, CL_FALSE, waits, wait_list, event)?;
        deliver(event, buffer.enqueue(queues.first(), request)?)
    }

    fn clGetCommandBufferInfoKHR(
        handle: Handle<CommandBuffer>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>,
    ) -> Status {
        let buffer = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_COMMAND_BUFFER_NUM_QUEUES_KHR => reply.one::<cl_uint>(1),
            CL_COMMAND_BUFFER_QUEUES_KHR => reply.one(Handle::of(buffer.queue())),
            CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => reply.one::<cl_uint>(handle.references()?),
            CL_COMMAND_BUFFER_STATE_KHR => reply.one::<cl_uint>(buffer.state()),
            CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => reply.array(buffer.property_list()),
            CL_COMMAND_BUFFER_CONTEXT_KHR => reply.one(Handle::of(buffer.context())),
            _ => reply.unknown(name),
        }
    }
}
