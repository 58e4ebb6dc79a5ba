//! Contexts.

use std::ffi::{c_char, c_void};
use std::ptr;
use std::sync::Arc;

use opencl_sys::*;
use scoria_runtime::{Clearing, Context, Device, Notify, Result, ensure, error, fail};

use crate::args::{In, Opaque, Out, properties, required_callback};
use crate::entry::entry_points;
use crate::handle::{Handle, Kind, give, required_list};
use crate::info::Reply;
use crate::{device, platform};

type ErrorCallback = extern "C" fn(*const c_char, *const c_void, usize, Opaque);
/// A callback that is told only which object it concerns.
pub(crate) type ObjectCallback<T> = extern "C" fn(Handle<T>, Opaque);

fn create(
    list: In<isize>,
    callback: Option<ErrorCallback>,
    data: Opaque,
    devices: impl FnOnce() -> Result<Vec<Arc<Device>>>,
) -> Result<*mut c_void> {
    let list = list.property_list();
    let mut clearing = Clearing::default();
    for &[name, value] in properties(&list).ok_or_else(|| error!(CL_INVALID_PROPERTY, "a property is repeated"))? {
        match name {
            CL_CONTEXT_PLATFORM => platform::check(value as usize)?,
            CL_CONTEXT_INTEROP_USER_SYNC => {
                ensure!(matches!(value, 0 | 1), CL_INVALID_PROPERTY, "{value} is no boolean")
            }
            _ if name == CL_CONTEXT_MEMORY_INITIALIZE_KHR as isize => {
                let bits = value as u64;
                let local = CL_CONTEXT_MEMORY_INITIALIZE_LOCAL_KHR;
                let private = CL_CONTEXT_MEMORY_INITIALIZE_PRIVATE_KHR;
                ensure!(bits & !(local | private) == 0, CL_INVALID_PROPERTY, "{bits:#x} are not kinds of memory");
                clearing = Clearing { local: bits & local != 0, private: bits & private != 0 };
            }
            _ => fail!(CL_INVALID_PROPERTY, "there is no context property {name:#x}"),
        }
    }
    data.check_goes_with(&callback)?;
    let notify = callback.map(|callback| -> Notify {
        Box::new(move |message| callback(format!("{message}\0").as_ptr().cast(), ptr::null(), 0, data))
    });
    give(Context::new(&devices()?, clearing, list, notify)?)
}

/// Has `callback` called when the object ends.
pub(crate) fn on_end<T: Kind>(handle: Handle<T>, callback: Option<ObjectCallback<T>>, data: Opaque) -> Result<()> {
    let object = handle.get()?;
    let callback = required_callback(callback)?;
    object.lifetime().on_end(move || callback(handle, data));
    Ok(())
}

entry_points! {
    fn clCreateContext(
        list: In<isize>,
        count: cl_uint,
        devices: In<Handle<Device>>,
        callback: Option<ErrorCallback>,
        data: Opaque,
    ) -> Object {
        create(list, callback, data, || required_list(devices, count, "devices"))
    }

    fn clCreateContextFromType(
        list: In<isize>,
        types: cl_device_type,
        callback: Option<ErrorCallback>,
        data: Opaque,
    ) -> Object {
        create(list, callback, data, || device::of_type(types))
    }

    fn clRetainContext(context: Handle<Context>) -> Status {
        context.retain()
    }

    fn clReleaseContext(context: Handle<Context>) -> Status {
        context.release()
    }

    fn clSetContextDestructorCallback(
        context: Handle<Context>,
        callback: Option<ObjectCallback<Context>>,
        data: Opaque,
    ) -> Status {
        on_end(context, callback, data)
    }

    fn clGetContextInfo(handle: Handle<Context>, name: cl_uint, room: usize, value: Out<u8>, size_ret: Out<usize>) -> Status {
        let context = handle.get()?;
        let reply = Reply { room, value, size_ret };
        match name {
            CL_CONTEXT_REFERENCE_COUNT => reply.one::<cl_uint>(handle.references()?),
            CL_CONTEXT_NUM_DEVICES => reply.one(context.devices().len() as cl_uint),
            CL_CONTEXT_DEVICES => reply.array(&device::handles(context.devices())),
            CL_CONTEXT_PROPERTIES => reply.array(context.properties()),
            _ => reply.unknown(name),
        }
    }
}
