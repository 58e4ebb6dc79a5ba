//! What reaches Vulkan: barriers exactly between commands that share memory, and few pipelines.
//!
//! Lavapipe runs commands one by one, and the validation layers cannot follow addresses, so results would show neither.

use scoria_conformance::cl3::kernel::CL_KERNEL_EXEC_INFO_SVM_PTRS;
use scoria_conformance::cl3::memory::{CL_R, CL_SIGNED_INT32};
use scoria_conformance::{Format, Kernel, Route, Shape, args, testing};

use super::watching::calls;
use super::*;

/// Whether two launches that share a submission have a barrier between them.
fn are_kept_apart(cl: &Client, first: &Kernel, second: &Kernel) -> bool {
    let queue = cl.new_queue();
    // A first launch may bring barriers of its own.
    [first, second].into_iter().for_each(|kernel| queue.launch(kernel, 1).unwrap().wait().unwrap());
    loop {
        let [barriers, submissions] = calls(["vkCmdPipelineBarrier", "vkQueueSubmit"], || {
            let gate = cl.user_event();
            queue.launch_after(first, 1, &[&gate]).unwrap();
            queue.launch(second, 1).unwrap();
            gate.set_status(0);
            queue.finish().unwrap();
        });
        // The driver's timer may have submitted the first alone. Each submission ends with a barrier of its own.
        if submissions == 1 {
            return barriers > 1;
        }
    }
}

#[test]
fn launches_are_kept_apart_when_one_writes_an_image_that_the_other_uses() {
    let source = "kernel void get(read_only image1d_t image, global int *x) { *x = read_imagei(image, 0).x; }
        kernel void put(write_only image1d_t image) { write_imagei(image, 0, 1); }";
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let (program, results) = (cl.build(Route::Source, source), [(); 2].map(|()| cl.buffer(&[0])));
        let images = [(); 2].map(|()| cl.image(Format(CL_R, CL_SIGNED_INT32), Shape::D1(1), &[0]));
        let [get, get_too] = results.each_ref().map(|result| program.kernel("get").with(args![&images[0], result]));
        let [put, put_other] = images.each_ref().map(|image| program.kernel("put").with(args![image]));
        let pairs = [(&get, &get_too), (&put_other, &get), (&put, &get), (&get, &put)];
        assert_eq!(pairs.map(|(first, second)| are_kept_apart(&cl, first, second)), [false, false, true, true]);
    });
}

#[test]
fn launches_are_kept_apart_when_they_reach_the_same_shared_allocation() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        if !cl.shares_memory() {
            return;
        }
        let program = cl.build(Route::Source, "kernel void set(global int *x) { *x = 1; }");
        let [one, two] = [(); 2].map(|()| status!(clSVMAlloc(cl.context(), 0, 4096, 0)));
        let kernel = |argument: *mut c_void, indirect: &[*mut c_void]| {
            let (kernel, size, list) = (program.kernel("set"), size_of_val(indirect), indirect.as_ptr().cast());
            call!(clSetKernelArgSVMPointer(kernel.raw(), 0, argument));
            call!(clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, size, list));
            kernel
        };
        let inside = one.wrapping_byte_add(2048);
        let seconds = [kernel(two, &[]), kernel(inside, &[]), kernel(two, &[inside])];
        assert_eq!(seconds.map(|second| are_kept_apart(&cl, &kernel(one, &[]), &second)), [false, true, true]);
    });
}

#[test]
fn small_ranges_of_any_size_share_one_pipeline_and_allocate_no_device_memory() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let (buffer, queue) = (cl.buffer(&[0; 100]), cl.new_queue());
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        queue.launch(&kernel, 100).unwrap().wait().unwrap();
        let counts = calls(["vkCreateComputePipelines", "vkAllocateMemory"], || {
            (1..100).for_each(|size| queue.launch_unobserved(&kernel, size).unwrap());
            queue.finish().unwrap();
        });
        assert_eq!((counts, cl.read(&buffer)), ([0, 0], (1..=100).rev().collect()));
    });
}
