//! Changes to a queue's properties, and native kernels.

use std::ptr::{null, null_mut};

use scoria_conformance::cl3::command_queue::*;
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::event::CL_PROFILING_COMMAND_END;
use scoria_conformance::{Route, args, testing};

use super::*;

/// `clSetCommandQueueProperty`, which cl3 lacks. Gives the old properties.
fn set_properties(queue: &Queue, bits: u64, enable: bool) -> Result<u64, i32> {
    let mut old = u64::MAX;
    // SAFETY: the loader is open already, and its function has this type.
    let code = unsafe {
        let loader = libloading::Library::new("libOpenCL.so.1").unwrap();
        let set = loader.get::<extern "C" fn(*mut c_void, u64, u32, &mut u64) -> i32>(b"clSetCommandQueueProperty");
        set.unwrap()(queue.raw(), bits, enable.into(), &mut old)
    };
    if code == CL_SUCCESS { Ok(old) } else { Err(code) }
}

#[test]
fn a_queue_put_in_order_waits_for_all_that_was_out_of_it() {
    let cl = testing::client();
    let queue = queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    let gate = cl.user_event();
    let buffer = cl.buffer(&[3]);
    let program = cl.build(Route::Source, &format!("{ADD} kernel void square(global int *x) {{ *x *= *x; }}"));
    queue.launch_after(&program.kernel("add").with(args![&buffer, 1]), 1, &[&gate]).unwrap();
    let old = set_properties(&queue, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, false).unwrap();
    queue.launch(&program.kernel("square").with(args![&buffer]), 1).unwrap();
    gate.set_status(0);
    queue.finish().unwrap();
    assert_eq!((old, cl.read(&buffer)), (CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, vec![16]));
}

#[test]
fn profiling_that_is_turned_on_covers_only_later_commands() {
    let cl = testing::client();
    let queue = cl.new_queue();
    let marker = || event(|out| call!(clEnqueueMarkerWithWaitList(queue.raw(), 0, NO_WAITS, out)));
    let before = marker();
    assert_eq!(set_properties(&queue, CL_QUEUE_PROFILING_ENABLE, true), Ok(0));
    let after = marker();
    queue.finish().unwrap();
    let ask =
        |event: Event| status!(clGetEventProfilingInfo(event.raw(), CL_PROFILING_COMMAND_END, 0, null_mut(), &mut 0));
    assert_eq!([before, after].map(ask), [CL_PROFILING_INFO_NOT_AVAILABLE, CL_SUCCESS]);
    assert_eq!(set_properties(&queue, CL_QUEUE_ON_DEVICE, true), Err(CL_INVALID_VALUE));
}

#[repr(C)]
struct Scaling {
    by: i32,
    numbers: *mut c_void,
}

extern "C" fn scale(arguments: *mut c_void) {
    let &Scaling { by, numbers } = shared(arguments);
    // SAFETY: the driver has put the address of the test's two numbers there.
    unsafe { &mut *numbers.cast::<[i32; 2]>() }.iter_mut().for_each(|number| *number *= by);
}

fn enqueue_scale(cl: &Client, arguments: &Scaling, place: *const c_void) -> i32 {
    let queue = cl.queue().raw();
    let size = size_of::<Scaling>();
    let buffer = &arguments.numbers;
    status!(clEnqueueNativeKernel(queue, Some(scale), data(arguments), size, 1, buffer, &place, 0, NO_WAITS, NO_EVENT))
}

#[test]
fn a_native_kernel_runs_between_device_kernels_on_a_copy_of_its_arguments() {
    let cl = testing::client();
    if !cl.is_cpu() {
        return;
    }
    let buffer = cl.buffer(&[1, 2]);
    let gate = cl.user_event();
    let add = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
    cl.queue().launch_after(&add, 2, &[&gate]).unwrap();
    let mut arguments = Scaling { by: 10, numbers: buffer.raw() };
    assert_eq!(enqueue_scale(&cl, &arguments, data(&arguments.numbers)), CL_SUCCESS);
    arguments.by = 0;
    assert_eq!(enqueue_scale(&cl, &arguments, null()), CL_INVALID_VALUE);
    cl.queue().launch(&add, 2).unwrap();
    gate.set_status(0);
    assert_eq!(cl.read(&buffer), [21, 31]);
}

#[test]
fn a_device_without_unified_memory_refuses_native_kernels() {
    testing::isolated(DISCRETE, || {
        let cl = testing::client();
        let buffer = cl.buffer(&[1, 2]);
        let arguments = Scaling { by: 10, numbers: buffer.raw() };
        assert_eq!(enqueue_scale(&cl, &arguments, data(&arguments.numbers)), CL_INVALID_OPERATION);
    });
}
