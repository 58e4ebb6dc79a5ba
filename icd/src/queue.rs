//! Command queues, markers and barriers, and what all enqueue calls share.

use std::sync::Arc;

use opencl_sys::*;
use scoria_runtime::{Context, Device, Enqueue, Event, Hint, Queue, QueueProperties, Result, ensure, error, fail};

use crate::args::{In, Out, properties};
use crate::entry::entry_points;
use crate::handle::{Handle, give, required_list};
use crate::info::Reply;

pub(crate) type WaitList = In<Handle<Event>>;
pub(crate) type EventOut = Out<Handle<Event>>;

/// Checks the wait list of an enqueue call.
pub(crate) fn request(
    command_type: cl_uint,
    blocking: cl_bool,
    waits: cl_uint,
    list: WaitList,
    event: EventOut,
) -> Result<Enqueue> {
    let handles = list.optional(waits as usize, "event_wait_list");
    let wait_list = handles.and_then(|handles| handles.iter().map(|handle| handle.get()).collect());
    let wait_list = wait_list.map_err(|cause| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", cause.message()))?;
    Ok(Enqueue { command_type, wait_list, blocking: blocking != CL_FALSE, is_anonymous: event.is_null() })
}

/// Gives the application a command's event, if it asked for it.
pub(crate) fn deliver(out: EventOut, event: Event) -> Result<()> {
    if !out.is_null() {
        out.set(Handle::give(Arc::new(event)));
    }
    Ok(())
}

fn synchronize(queue: &Arc<Queue>, command_type: cl_uint, wait_list: Vec<Arc<Event>>) -> Result<Event> {
    queue.synchronize(Enqueue { command_type, wait_list: wait_list.into(), ..Enqueue::default() })
}

/// A priority, or a throttle, which has the same numbers.
fn level(value: cl_ulong) -> Result<Hint> {
    match cl_uint::try_from(value) {
        Ok(CL_QUEUE_PRIORITY_HIGH_KHR) => Ok(Hint::High),
        Ok(CL_QUEUE_PRIORITY_MED_KHR) => Ok(Hint::Medium),
        Ok(CL_QUEUE_PRIORITY_LOW_KHR) => Ok(Hint::Low),
        _ => fail!(CL_INVALID_VALUE, "{value:#x} is no priority and no throttle"),
    }
}

entry_points! {
    fn clCreateCommandQueue(context: Handle<Context>, device: Handle<Device>, bits: cl_bitfield) -> Object {
        give(Queue::new(&context.get()?, &*device.get()?, QueueProperties { bits, ..Default::default() })?)
    }

    fn clCreateCommandQueueWithProperties(context: Handle<Context>, device: Handle<Device>, list: In<cl_ulong>) -> Object {
        let context = context.get()?;
        let device = device.get()?;
        let list = list.property_list();
        let mut asked = QueueProperties::default();
        for &[name, value] in properties(&list).ok_or_else(|| error!(CL_INVALID_VALUE, "a property is repeated"))? {
            match cl_uint::try_from(name) {
                Ok(CL_QUEUE_PROPERTIES) => asked.bits = value,
                Ok(CL_QUEUE_SIZE) => asked.size = Some(value),
                _ if name == CL_QUEUE_PRIORITY_KHR => asked.priority = Some(level(value)?),
                _ if name == CL_QUEUE_THROTTLE_KHR => asked.throttle = Some(level(value)?),
                _ => fail!(CL_INVALID_VALUE, "there is no queue property {name:#x}"),
            }
        }
        give(Queue::new(&context, &device, QueueProperties { list, ..asked })?)
    }

    fn clSetDefaultDeviceCommandQueue(context: Handle<Context>, device: Handle<Device>, queue: Handle<Queue>) -> Status {
        let (context, device) = (context.get()?, device.get()?);
        queue.get()?.make_default(&context, &device)
    }

    fn clRetainCommandQueue(queue: Handle<Queue>) -> Status {
        queue.retain()
    }

    fn clReleaseCommandQueue(queue: Handle<Queue>) -> Status {
        if !scoria_runtime::fork::is_unusable_child() {
            queue.get()?.flush();
        }
        queue.release()
    }

    fn clSetCommandQueueProperty(queue: Handle<Queue>, bits: cl_bitfield, enable: cl_bool, old: Out<cl_bitfield>) -> Status {
        queue.get()?.set_properties(bits, enable != CL_FALSE).map(|bits| old.set(bits))
    }

    fn clGetCommandQueueInfo(handle: Handle<Queue>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let queue = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_QUEUE_CONTEXT => reply.one(Handle::of(queue.context())),
            CL_QUEUE_DEVICE => reply.one(Handle::of(queue.device())),
            CL_QUEUE_REFERENCE_COUNT => reply.one::<cl_uint>(handle.references()?),
            CL_QUEUE_PROPERTIES => reply.one::<cl_bitfield>(queue.properties()),
            CL_QUEUE_PROPERTIES_ARRAY => reply.array(queue.property_list()),
            CL_QUEUE_DEVICE_DEFAULT => reply.one(queue.device_default().as_ref().map_or(Handle::NULL, Handle::of)),
            CL_QUEUE_SIZE => reply.one::<cl_uint>(queue.size()?),
            _ => reply.unknown(name),
        }
    }

    fn clFlush(queue: Handle<Queue>) -> Status {
        let queue = queue.get()?;
        queue.check_on_host().map(|()| queue.flush())
    }

    fn clFinish(queue: Handle<Queue>) -> Status {
        queue.get()?.finish()
    }

    fn clEnqueueMarkerWithWaitList(queue: Handle<Queue>, waits: cl_uint, wait_list: WaitList, event: EventOut) -> Status {
        deliver(event, queue.get()?.synchronize(request(CL_COMMAND_MARKER, CL_FALSE, waits, wait_list, event)?)?)
    }

    fn clEnqueueBarrierWithWaitList(queue: Handle<Queue>, waits: cl_uint, wait_list: WaitList, event: EventOut) -> Status {
        deliver(event, queue.get()?.synchronize(request(CL_COMMAND_BARRIER, CL_FALSE, waits, wait_list, event)?)?)
    }

    fn clEnqueueMarker(queue: Handle<Queue>, event: EventOut) -> Status {
        let queue = queue.get()?;
        ensure!(!event.is_null(), CL_INVALID_VALUE, "`event` is null");
        deliver(event, synchronize(&queue, CL_COMMAND_MARKER, Vec::new())?)
    }

    fn clEnqueueBarrier(queue: Handle<Queue>) -> Status {
        synchronize(&queue.get()?, CL_COMMAND_BARRIER, Vec::new()).map(drop)
    }

    fn clEnqueueWaitForEvents(queue: Handle<Queue>, count: cl_uint, events: WaitList) -> Status {
        synchronize(&queue.get()?, CL_COMMAND_BARRIER, required_list(events, count, "event_list")?).map(drop)
    }
}
