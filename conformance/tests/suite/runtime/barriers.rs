//! What reaches Vulkan: barriers between commands that may share memory and no others, and few pipelines.
//!
//! Lavapipe runs commands one by one, and the validation layers cannot follow addresses, so results would show neither.

use scoria_conformance::cl3::command_queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use scoria_conformance::cl3::kernel::CL_KERNEL_EXEC_INFO_SVM_PTRS;
use scoria_conformance::cl3::memory::{CL_R, CL_SIGNED_INT32};
use scoria_conformance::{Format, Kernel, Route, Shape, args, testing};

use super::watching::calls;
use super::*;

/// Runs a test in which launches share submissions, as they do on a busy device.
fn isolated_with_batches(body: impl FnOnce()) {
    let disabled = std::env::var("SCORIA_DISABLE").unwrap_or_default() + ",eager-submission";
    testing::isolated(&[testing::WATCHED[0], ("SCORIA_DISABLE", disabled.trim_start_matches(','))], body);
}

/// Whether two launches that share a submission have a barrier between them.
fn are_kept_apart(cl: &Client, properties: u64, first: &Kernel, second: &Kernel) -> bool {
    let queue = queue_with(cl, properties);
    // A first launch may bring barriers of its own.
    [first, second].into_iter().for_each(|kernel| queue.launch(kernel, 1).unwrap().wait().unwrap());
    loop {
        let [barriers, submissions] = calls(["vkCmdPipelineBarrier", "vkQueueSubmit"], || {
            let gate = cl.user_event();
            queue.launch_after(first, 1, &[&gate]).unwrap();
            queue.launch_after(second, 1, &[&gate]).unwrap();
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
    isolated_with_batches(|| {
        let cl = testing::client();
        let program = cl.build(Route::Source, source);
        let results = [(); 2].map(|()| cl.buffer(&[0]));
        let images = [(); 2].map(|()| cl.image(Format(CL_R, CL_SIGNED_INT32), Shape::D1(1), &[0]));
        let [get, get_too] = results.each_ref().map(|result| program.kernel("get").with(args![&images[0], result]));
        let [put, put_other] = images.each_ref().map(|image| program.kernel("put").with(args![image]));
        let pairs = [(&get, &get_too), (&put_other, &get), (&put, &get), (&get, &put)];
        assert_eq!(pairs.map(|(first, second)| are_kept_apart(&cl, 0, first, second)), [false, false, true, true]);
    });
}

#[test]
fn launches_on_shared_allocations_overlap_only_if_they_are_independent_and_name_different_ones() {
    isolated_with_batches(|| {
        let cl = testing::client();
        if !cl.shares_memory() {
            return;
        }
        let program = cl.build(Route::Source, "kernel void set(global int *x) { *x = 1; }");
        let [one, two] = [(); 2].map(|()| status!(clSVMAlloc(cl.context(), 0, 4096, 0)));
        let kernel = |argument: *mut c_void, indirect: &[*mut c_void]| {
            let kernel = program.kernel("set");
            let size = size_of_val(indirect);
            let list = indirect.as_ptr().cast();
            call!(clSetKernelArgSVMPointer(kernel.raw(), 0, argument));
            call!(clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_PTRS, size, list));
            kernel
        };
        let inside = one.wrapping_byte_add(2048);
        let seconds = [kernel(two, &[]), kernel(inside, &[]), kernel(two, &[inside])];
        let on_queue = |bits| seconds.each_ref().map(|second| are_kept_apart(&cl, bits, &kernel(one, &[]), second));
        assert_eq!([CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0].map(on_queue), [[false, true, true], [true; 3]]);
    });
}

#[test]
fn small_ranges_of_any_size_share_one_pipeline_and_allocate_no_device_memory() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let buffer = cl.buffer(&[0; 100]);
        let queue = cl.new_queue();
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        queue.launch(&kernel, 100).unwrap().wait().unwrap();
        let counts = calls(["vkCreateComputePipelines", "vkAllocateMemory"], || {
            (1..100).for_each(|size| queue.launch_unobserved(&kernel, size).unwrap());
            queue.finish().unwrap();
        });
        assert_eq!((counts, cl.read(&buffer)), ([0, 0], (1..=100).rev().collect()));
    });
}
