//! Counts of the Vulkan calls that a GPU's driver is slow at. An H100 takes 1.7 ms to allocate 64 MiB, 27 µs to wake a
//! thread that waits, and 1.5 µs for each region of a copy.

use std::ptr::null_mut;

use scoria_conformance::cl3::memory::{CL_RGBA, CL_UNORM_INT8};
use scoria_conformance::{Format, Route, Shape, args, testing};

use super::watching::{calls, copy_regions, held_mib};
use super::*;

/// Runs a test that only a GPU has to pass. Validation would keep the host too busy for the device ever to be behind.
fn on_a_gpu(body: impl FnOnce(&Client)) {
    testing::isolated(&testing::WATCHED, || {
        let cl = unvalidated_client();
        if !cl.is_cpu() {
            body(&cl);
        }
    });
}

fn uninitialised(cl: &Client, bytes: usize) -> Memory {
    memory(create!(clCreateBuffer(cl.context(), 0, bytes, null_mut())).unwrap())
}

#[test]
fn temporary_buffers_of_any_size_reuse_their_memory_and_give_it_back_in_the_end() {
    on_a_gpu(|cl| {
        let program =
            cl.build(Route::Source, "kernel void k(global int *t, global int *sum) { t[9] = 1; *sum += t[9]; }");
        let kernel = program.kernel("k");
        let sum = cl.buffer(&[0]);
        let queue = cl.new_queue();
        call!(clSetKernelArg(kernel.raw(), 1, size_of::<usize>(), data(&sum.raw())));
        let round = |bytes| {
            let temporary = uninitialised(cl, bytes);
            call!(clSetKernelArg(kernel.raw(), 0, size_of::<usize>(), data(&temporary.raw())));
            queue.launch_unobserved(&kernel, 1).unwrap();
        };
        round(64);
        queue.finish().unwrap();
        for mebibytes in [1, 64, 400] {
            let [allocations] = calls(["vkAllocateMemory"], || {
                (0..1000).for_each(|_| round(mebibytes << 20));
                queue.finish().unwrap();
            });
            assert!(allocations <= 3, "{allocations} allocations for {mebibytes} MiB");
        }
        assert_eq!(cl.read(&sum), [3001]);
        assert!(held_mib() >= 400);
        eventually(|| held_mib() < 128);
    });
}

#[test]
fn small_images_share_allocations() {
    on_a_gpu(|cl| {
        let format = Format(CL_RGBA, CL_UNORM_INT8).raw();
        let shape = Shape::D2(8, 8).raw();
        let image = |_| memory(create!(clCreateImage(cl.context(), 0, &format, &shape, null_mut())).unwrap());
        let [allocations] = calls(["vkAllocateMemory"], || drop(Vec::from_iter((0..70_000).map(image))));
        assert!(allocations < 100, "{allocations} allocations");
    });
}

#[test]
fn a_launch_on_an_idle_device_is_submitted_by_its_own_call_and_awaited_without_sleeping() {
    on_a_gpu(|cl| {
        let buffer = cl.buffer(&[0]);
        let queue = cl.new_queue();
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        queue.launch(&kernel, 1).unwrap().wait().unwrap();
        let round = |_| {
            assert_eq!(calls(["vkQueueSubmit"], || queue.launch_unobserved(&kernel, 1).unwrap()), [1]);
            queue.finish().unwrap();
        };
        // Other processes can keep lavapipe's threads waiting for longer than a wait polls.
        eventually(|| calls(["vkWaitSemaphores"], || (0..1000).for_each(round))[0] < 100);
    });
}

#[test]
fn a_tall_rectangle_and_a_fill_with_a_double_need_no_copy_regions() {
    on_a_gpu(|cl| {
        const ROWS: usize = 8192;
        let bytes = ramp(ROWS * 64);
        let queue = cl.queue().raw();
        let from = cl.buffer(&bytes);
        let to = cl.buffer(&vec![0u8; ROWS * 16]);
        let large = uninitialised(cl, 256 << 20);
        cl.queue().finish().unwrap();
        let [zero, region] = [&[0; 3], &[16, ROWS, 1]].map(|sizes| sizes.as_ptr());
        let regions = copy_regions(|| {
            let (from, to) = (from.raw(), to.raw());
            call!(clEnqueueCopyBufferRect(queue, from, to, zero, zero, region, 64, 0, 16, 0, 0, NO_WAITS, NO_EVENT));
            call!(clEnqueueFillBuffer(queue, large.raw(), data(&1.5f64), 8, 0, 256 << 20, 0, NO_WAITS, NO_EVENT));
            cl.queue().finish().unwrap();
        });
        assert!(regions <= 2, "{regions} regions");
        assert!(cl.read(&to).chunks(16).eq(bytes.chunks(16).step_by(4)));
        let mut last = 0f64;
        let to = (&raw mut last).cast();
        call!(clEnqueueReadBuffer(queue, large.raw(), 1, (256 << 20) - 8, 8, to, 0, NO_WAITS, NO_EVENT));
        assert_eq!(last, 1.5);
    });
}
