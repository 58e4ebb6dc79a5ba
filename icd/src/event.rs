//! Events.

use opencl_sys::*;
use scoria_runtime::{Context, Event};

use crate::args::{Opaque, Out, required_callback};
use crate::entry::entry_points;
use crate::handle::{Handle, give, required_list};
use crate::info::Reply;
use crate::queue::WaitList;

type EventCallback = extern "C" fn(Handle<Event>, cl_int, Opaque);

entry_points! {
    fn clCreateUserEvent(context: Handle<Context>) -> Object {
        give(Event::user(&context.get()?))
    }

    fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> Status {
        event.get()?.set_user_status(status)
    }

    fn clRetainEvent(event: Handle<Event>) -> Status {
        event.retain()
    }

    fn clReleaseEvent(event: Handle<Event>) -> Status {
        event.release()
    }

    fn clWaitForEvents(count: cl_uint, events: WaitList) -> Status {
        Event::wait_for_all(&required_list(events, count, "event_list")?)
    }

    fn clSetEventCallback(handle: Handle<Event>, status: cl_int, callback: Option<EventCallback>, data: Opaque) -> Status {
        let event = handle.get()?;
        let callback = required_callback(callback)?;
        // The callback's own reference keeps the handle valid until it has run.
        let kept = event.clone();
        event.on_status(status, move |status| callback(Handle::of(&kept), status, data))
    }

    fn clGetEventInfo(handle: Handle<Event>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let event = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_EVENT_COMMAND_QUEUE => reply.one(event.queue().map_or(Handle::NULL, Handle::of)),
            CL_EVENT_CONTEXT => reply.one(Handle::of(event.context())),
            CL_EVENT_COMMAND_TYPE => reply.one::<cl_uint>(event.command_type()),
            CL_EVENT_COMMAND_EXECUTION_STATUS => reply.one::<cl_int>(event.status()),
            CL_EVENT_REFERENCE_COUNT => reply.one::<cl_uint>(handle.references()?),
            _ => reply.unknown(name),
        }
    }

    fn clGetEventProfilingInfo(event: Handle<Event>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let times = event.get()?.times()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_PROFILING_COMMAND_QUEUED => reply.one::<cl_ulong>(times.queued),
            CL_PROFILING_COMMAND_SUBMIT => reply.one::<cl_ulong>(times.submitted),
            CL_PROFILING_COMMAND_START => reply.one::<cl_ulong>(times.started),
            CL_PROFILING_COMMAND_END => reply.one::<cl_ulong>(times.ended),
            CL_PROFILING_COMMAND_COMPLETE => reply.one::<cl_ulong>(times.completed),
            _ => reply.unknown(name),
        }
    }
}
