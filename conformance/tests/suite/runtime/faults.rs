//! Failures of the Vulkan driver: each gives an error code or a failed event, and none a crash, a hang or bad data.
//!
//! The validation layers take a refused submission for a pending one, so the tests that refuse one go without them.

use std::ptr::{null, null_mut};

use scoria_conformance::cl3::device::CL_DEVICE_AVAILABLE;
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::{CL_FLOAT, CL_MAP_READ, CL_RGBA};
use scoria_conformance::{Code, Format, Route, Shape, args, testing};

use super::watching::{EXIT, calls, inject, inject_once};
use super::*;

const OUT_OF_HOST_MEMORY: i32 = -1;
const OUT_OF_DEVICE_MEMORY: i32 = -2;
const UNKNOWN: i32 = -13;
const DEVICE_LOST: i32 = -4;

/// Too large to be carved from a block that the driver already has.
const LARGE: usize = 40 << 20;

fn assert_still_works(cl: &Client) {
    let mut x = [1, 2];
    cl.run(&cl.build(Route::Source, ADD), "add", 2, args![&mut x, 10]);
    assert_eq!(x, [11, 12]);
}

#[test]
fn objects_that_cannot_be_allocated_are_refused_until_there_is_memory_again() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let format = Format(CL_RGBA, CL_FLOAT).raw();
        let shape = Shape::D2(2048, 2048).raw();
        let attempts = || {
            let buffer = create!(clCreateBuffer(cl.context(), 0, LARGE, null_mut()));
            let image = create!(clCreateImage(cl.context(), 0, &format, &shape, null_mut()));
            let pipe = create!(clCreatePipe(cl.context(), 0, 64, 1 << 20, null()));
            (
                [buffer, image, pipe].map(|made| made.map(memory).err()),
                status!(clSVMAlloc(cl.context(), 0, LARGE, 0)).is_null(),
            )
        };
        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY);
        assert_eq!(attempts(), ([Some(CL_MEM_OBJECT_ALLOCATION_FAILURE); 3], true));
        inject("vkAllocateMemory", 0);
        assert_eq!(attempts(), ([None; 3], !cl.shares_memory()));
    });
}

#[test]
fn a_mapping_or_transfer_without_staging_memory_fails() {
    testing::isolated(&[&testing::WATCHED, DISCRETE].concat(), || {
        let cl = testing::client();
        let queue = cl.queue().raw();
        let buffer = memory(create!(clCreateBuffer(cl.context(), 0, LARGE, null_mut())).unwrap());
        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY);
        let mapped = create!(clEnqueueMapBuffer(queue, buffer.raw(), 1, CL_MAP_READ, 0, LARGE, 0, NO_WAITS, NO_EVENT));
        assert_eq!(mapped, Err(CL_OUT_OF_RESOURCES));
        let written = status!(clEnqueueWriteBuffer(queue, buffer.raw(), 1, 0, 4, data(&0), 0, NO_WAITS, NO_EVENT));
        assert_eq!(written, CL_OUT_OF_RESOURCES);
        inject("vkAllocateMemory", 0);
        assert_still_works(&cl);
    });
}

#[test]
fn a_launch_without_scratch_memory_fails_with_those_that_wait_for_it() {
    let source = "kernel void big(global int *x) { int a[16384]; a[x[0]] = 1; a[x[1]] = 2; x[2] = a[x[3]]; }";
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let buffer = cl.buffer(&[0, 1, 0, 1]);
        let other = cl.new_queue();
        let kernel = cl.build(Route::Source, source).kernel("big").with(args![&buffer]);
        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY);
        let launch = cl.queue().launch(&kernel, 1024).unwrap();
        let follower = event(|out| call!(clEnqueueMarkerWithWaitList(other.raw(), 1, &launch.raw(), out)));
        assert_eq!(follower.wait(), Err(Code(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)));
        assert_eq!(launch.status(), CL_OUT_OF_RESOURCES);
        inject("vkAllocateMemory", 0);
        cl.queue().launch(&kernel, 1024).unwrap();
        assert_eq!(cl.read(&buffer), [0, 1, 2, 1]);
    });
}

#[test]
fn a_launch_that_the_host_has_no_memory_for_fails_and_the_next_one_works() {
    testing::isolated(&testing::WATCHED, || {
        let cl = unvalidated_client();
        let buffer = cl.buffer(&[0]);
        for function in ["vkCreateCommandPool", "vkCreateComputePipelines", "vkQueueSubmit"] {
            let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
            inject(function, OUT_OF_HOST_MEMORY);
            let outcome = cl.queue().launch_unobserved(&kernel, 1).and_then(|()| cl.queue().finish());
            assert_eq!(outcome, Err(Code(CL_OUT_OF_HOST_MEMORY)), "{function}");
            inject(function, 0);
            cl.queue().launch(&kernel, 1).unwrap().wait().unwrap();
        }
        assert_eq!(cl.read(&buffer), [3]);
    });
}

#[test]
fn a_pipeline_that_the_driver_refuses_is_tried_once_more_in_another_form() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let program = cl.build(Route::Source, ADD);
        let mut x = [1, 2];
        inject_once("vkCreateComputePipelines", UNKNOWN);
        let [attempts] = calls(["vkCreateComputePipelines"], || cl.run(&program, "add", 2, args![&mut x, 10]));
        assert_eq!((attempts, x), (2, [11, 12]));
    });
}

#[test]
fn a_second_refusal_fails_the_launch_and_names_the_kernel_and_the_driver() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let program = cl.build(Route::Source, ADD);
        inject("vkCreateComputePipelines", UNKNOWN);
        assert!(cl.try_run(&program, "add", 2, args![&mut [1, 2], 10]).is_err());
        let log = cl.build_log(&program);
        assert!(
            log.contains("the Vulkan driver, ") && log.contains("refuses kernel `add`") && log.len() < 300,
            "{log}"
        );
    });
}

#[test]
fn a_driver_that_exits_while_it_compiles_ends_the_process() {
    testing::isolated(&testing::WATCHED, || {
        let cl = unvalidated_client();
        let program = cl.build(Route::Source, ADD);
        inject("vkCreateComputePipelines", EXIT);
        cl.run(&program, "add", 2, args![&mut [1, 2], 10]);
        panic!("the process has outlived its exit");
    });
}

fn lose_the_device_in(functions: &[&str]) {
    testing::isolated(&testing::WATCHED, || {
        let cl = unvalidated_client();
        let buffer = cl.buffer(&[0]);
        let gate = cl.user_event();
        let other = cl.new_queue();
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        let held_back = other.launch_after(&kernel, 1, &[&gate]).unwrap();
        functions.iter().for_each(|function| inject(function, DEVICE_LOST));
        let launches: Vec<_> = (0..300).map(|_| cl.queue().launch(&kernel, 1).unwrap()).collect();
        assert_eq!(cl.queue().finish(), Err(Code(CL_OUT_OF_RESOURCES)));
        assert!(launches.iter().all(|launch| launch.status() == CL_OUT_OF_RESOURCES));

        // The loss is for good, even if the Vulkan driver says so only once.
        functions.iter().for_each(|function| inject(function, 0));
        gate.set_status(0);
        assert_eq!(held_back.wait(), Err(Code(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)));
        let queue = cl.queue().raw();
        let mut x = -1;
        let read =
            status!(clEnqueueReadBuffer(queue, buffer.raw(), 1, 0, 4, (&raw mut x).cast(), 0, NO_WAITS, NO_EVENT));
        assert_eq!((read, x), (CL_OUT_OF_RESOURCES, -1));
        assert_eq!(cl.info::<u32>(CL_DEVICE_AVAILABLE), 0);
        assert_eq!(create!(clCreateContext(null(), 1, &cl.device(), None, null_mut())), Err(CL_DEVICE_NOT_AVAILABLE));
    });
}

#[test]
fn a_device_lost_in_a_submission_fails_every_later_command() {
    lose_the_device_in(&["vkQueueSubmit"]);
}

#[test]
fn a_device_lost_in_a_wait_fails_every_later_command() {
    lose_the_device_in(&["vkWaitSemaphores", "vkGetSemaphoreCounterValue"]);
}

#[test]
fn a_buffer_whose_first_contents_did_not_arrive_fails_its_reader_with_the_cause() {
    testing::isolated(&[&testing::WATCHED, DISCRETE].concat(), || {
        let cl = unvalidated_client();
        assert_still_works(&cl);
        inject_once("vkQueueSubmit", OUT_OF_DEVICE_MEMORY);
        let buffer = cl.buffer(&[7]);
        let mut word = 0;
        let into = (&raw mut word).cast();
        let read = status!(clEnqueueReadBuffer(cl.queue().raw(), buffer.raw(), 1, 0, 4, into, 0, NO_WAITS, NO_EVENT));
        assert_eq!((read, word), (CL_OUT_OF_RESOURCES, 0));
    });
}
