//! Builds and compilations, which happen on the driver's own threads.

use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use scoria_conformance::cl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::event::CL_QUEUED;
use scoria_conformance::cl3::program::*;
use scoria_conformance::{Route, args, testing};

use super::watching::{calls, holding};
use super::*;

const PIPELINES: &str = "vkCreateComputePipelines";

fn build_status(cl: &Client, program: *mut c_void) -> i32 {
    query!(clGetProgramBuildInfo(program, cl.device(), CL_PROGRAM_BUILD_STATUS))
}

extern "C" fn count(_: *mut c_void, calls: *mut c_void) {
    shared::<AtomicI32>(calls).fetch_add(1, SeqCst);
}

#[test]
fn a_build_with_a_callback_returns_while_it_is_still_going_on() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let program = cl.create_source(ADD);
        let callbacks = AtomicI32::new(0);
        drop(cl.buffer(&[0]));
        // A process's first build waits for the probe's pipelines.
        holding(PIPELINES, || {
            call!(clBuildProgram(program.raw(), 0, null(), null(), Some(count), data(&callbacks)));
            assert_eq!((build_status(&cl, program.raw()), callbacks.load(SeqCst)), (CL_BUILD_IN_PROGRESS, 0));
            assert_eq!(
                status!(clBuildProgram(program.raw(), 0, null(), null(), None, null_mut())),
                CL_INVALID_OPERATION
            );
        });
        let mut numbers = [1, 2];
        cl.run(&program, "add", 2, args![&mut numbers, 10]);
        assert_eq!((numbers, build_status(&cl, program.raw())), ([11, 12], CL_BUILD_SUCCESS));
        eventually(|| callbacks.load(SeqCst) == 1);
    });
}

#[test]
fn a_build_that_fails_in_the_background_calls_back_and_leaves_its_log() {
    let cl = testing::client();
    let program = cl.create_source("kernel void broken() { missing; }");
    let callbacks = AtomicI32::new(0);
    call!(clBuildProgram(program.raw(), 0, null(), null(), Some(count), data(&callbacks)));
    eventually(|| callbacks.load(SeqCst) == 1);
    assert_eq!(build_status(&cl, program.raw()), CL_BUILD_ERROR);
    assert!(cl.build_log(&program).contains("missing"));
    assert_eq!(create!(clCreateKernel(program.raw(), c"broken".as_ptr())), Err(CL_INVALID_PROGRAM_EXECUTABLE));
}

#[test]
fn a_compilation_holds_up_neither_its_enqueue_nor_a_launch_that_is_ready_and_is_no_part_of_a_profile() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let queues = [(); 2].map(|()| queue_with(&cl, CL_QUEUE_PROFILING_ENABLE));
        let buffers = [(); 2].map(|()| cl.buffer(&[0]));
        let [ready, new] =
            buffers.each_ref().map(|buffer| cl.build(Route::Source, ADD).kernel("add").with(args![buffer, 1]));
        queues[0].launch(&ready, 1).unwrap().wait().unwrap();
        let (held_up, overtaker) = holding(PIPELINES, || {
            let held_up = queues[1].launch(&new, 1).unwrap();
            queues[1].flush();
            let overtaker = queues[0].launch(&ready, 1).unwrap();
            overtaker.wait().unwrap();
            assert_eq!(held_up.status(), CL_QUEUED);
            (held_up, overtaker)
        });
        held_up.wait().unwrap();
        assert!(held_up.span().start >= overtaker.span().end);
        assert_eq!(buffers.each_ref().map(|buffer| cl.read(buffer)), [[2], [1]]);
    });
}

#[test]
fn launches_that_wait_for_one_pipeline_share_it() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let buffer = cl.buffer(&[0]);
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        let made = calls([PIPELINES], || {
            holding(PIPELINES, || (0..20).for_each(|_| cl.queue().launch_unobserved(&kernel, 1).unwrap()));
            assert_eq!(cl.read(&buffer), [20]);
        });
        assert_eq!(made, [1]);
    });
}

#[test]
fn a_kernel_that_stores_an_address_is_compiled_once() {
    let source = "kernel void k(global ulong *kept, global int *x, int i) { kept[0] = (ulong)x; x[x[i]] += 1; }";
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let kept = cl.buffer(&[0u64]);
        let x = cl.buffer(&[1, 5]);
        let kernel = cl.build(Route::Source, source).kernel("k").with(args![&kept, &x, 0]);
        let launch = || cl.queue().launch(&kernel, 1).unwrap().wait().unwrap();
        launch();
        assert_eq!(calls([PIPELINES], launch), [0]);
        assert_eq!(cl.read(&x), [1, 7]);
    });
}
