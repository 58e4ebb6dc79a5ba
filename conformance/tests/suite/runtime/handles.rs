//! Handles that are wrong or released, and the reports of errors.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};
use std::sync::Mutex;

use scoria_conformance::cl3::command_queue::CL_QUEUE_CONTEXT;
use scoria_conformance::cl3::context::CL_CONTEXT_NUM_DEVICES;
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::{Arg, Code, Route, testing};

use super::*;

#[test]
fn a_released_handle_is_refused() {
    // Alone, so that no other test's objects can come to reuse the handles.
    testing::isolated(&[], || {
        let cl = testing::client();
        let program = cl.build(Route::Source, ADD);
        let buffer = cl.buffer(&[0]).raw();
        let kernel = program.kernel("add").raw();
        let (queue, event) = (cl.new_queue().raw(), cl.user_event().raw());
        let _successors = (cl.buffer(&[0]), cl.new_queue(), cl.user_event());
        assert_eq!(status!(clRetainMemObject(buffer)), CL_INVALID_MEM_OBJECT);
        assert_eq!(status!(clReleaseKernel(kernel)), CL_INVALID_KERNEL);
        assert_eq!(status!(clFinish(queue)), CL_INVALID_COMMAND_QUEUE);
        assert_eq!(status!(clWaitForEvents(1, &event)), CL_INVALID_EVENT);
        assert_eq!(program.kernel("add").set(0, &Arg::Memory(buffer)), Err(Code(CL_INVALID_MEM_OBJECT)));
    });
}

#[test]
fn a_handle_of_another_type_or_of_nothing_is_refused() {
    let cl = testing::client();
    let queue = cl.queue().raw();
    let buffer = cl.buffer(&[0]);
    assert_eq!(status!(clRetainContext(queue)), CL_INVALID_CONTEXT);
    assert_eq!(status!(clFlush(cl.context())), CL_INVALID_COMMAND_QUEUE);
    assert_eq!(status!(clRetainProgram(buffer.raw())), CL_INVALID_PROGRAM);
    let mut kernel = cl.build(Route::Source, ADD).kernel("add");
    for wrong in [queue, ptr::without_provenance_mut(8), buffer.raw().wrapping_byte_add(8)] {
        assert_eq!(kernel.set(0, &Arg::Memory(wrong)), Err(Code(CL_INVALID_MEM_OBJECT)));
        assert_eq!(status!(clEnqueueMarkerWithWaitList(queue, 1, &wrong, NO_EVENT)), CL_INVALID_EVENT_WAIT_LIST);
    }
}

#[test]
fn objects_of_another_context_are_refused() {
    let (cl, other) = (testing::client(), testing::client());
    let queue = cl.queue().raw();
    let buffer = other.buffer(&[0]);
    let gate = other.user_event();
    assert_eq!(
        status!(clEnqueueMigrateMemObjects(queue, 1, &buffer.raw(), 0, 0, NO_WAITS, NO_EVENT)),
        CL_INVALID_CONTEXT
    );
    assert_eq!(status!(clEnqueueMarkerWithWaitList(queue, 1, &gate.raw(), NO_EVENT)), CL_INVALID_CONTEXT);
}

#[test]
fn a_queue_keeps_its_context_until_the_destructors_run_last_first() {
    extern "C" fn note<const ID: u32>(_: *mut c_void, ended: *mut c_void) {
        shared::<Mutex<Vec<u32>>>(ended).lock().unwrap().push(ID);
    }
    let cl = testing::client();
    let ended = Mutex::new(Vec::<u32>::new());
    let context = create!(clCreateContext(null(), 1, &cl.device(), None, null_mut())).unwrap();
    let queue = create!(clCreateCommandQueue(context, cl.device(), 0)).unwrap();
    call!(clSetContextDestructorCallback(context, Some(note::<1>), data(&ended)));
    call!(clSetContextDestructorCallback(context, Some(note::<2>), data(&ended)));
    call!(clReleaseContext(context));

    let owner: usize = query!(clGetCommandQueueInfo(queue, CL_QUEUE_CONTEXT));
    let devices: u32 = query!(clGetContextInfo(context, CL_CONTEXT_NUM_DEVICES));
    assert_eq!((owner, devices, ended.lock().unwrap().len()), (context.addr(), 1, 0));
    call!(clReleaseCommandQueue(queue));
    assert_eq!(*ended.lock().unwrap(), [2, 1]);
}

#[test]
fn the_cause_of_an_error_reaches_the_log_and_the_contexts_callback() {
    extern "C" fn print(message: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the driver passes a C string.
        println!("told: {}", unsafe { CStr::from_ptr(message) }.to_string_lossy());
    }
    let printed = testing::isolated(&[("SCORIA_LOG", "error")], || {
        let cl = testing::client();
        let context = create!(clCreateContext(null(), 1, &cl.device(), Some(print), null_mut())).unwrap();
        assert_eq!(create!(clCreatePipe(context, 0, 4, 0, null())), Err(CL_INVALID_PIPE_SIZE));
    });
    let message = "clCreatePipe: CL_INVALID_PIPE_SIZE: a pipe must hold at least one packet\n";
    assert!(printed.stdout.contains(&format!("told: {message}")), "{printed:?}");
    assert!(printed.stderr.contains(&format!("scoria: {message}")), "{printed:?}");
}

#[test]
fn a_feature_that_is_not_advertised_gives_its_specified_error() {
    let cl = testing::client();
    assert_eq!(
        status!(clCreateSubDevices(cl.device(), [0x1086, 1, 0].as_ptr(), 0, null_mut(), &mut 0)),
        CL_INVALID_VALUE
    );
}
