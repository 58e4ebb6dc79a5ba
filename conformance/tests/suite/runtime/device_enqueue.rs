//! Kernels that enqueue kernels.

use scoria_conformance::cl3::command_queue::{CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_PROFILING_ENABLE};
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::event::{CL_PROFILING_COMMAND_COMPLETE, CL_PROFILING_COMMAND_END};
use scoria_conformance::cl3::memory::{CL_ADDRESS_REPEAT, CL_FILTER_NEAREST, CL_R, CL_SIGNED_INT32};
use scoria_conformance::{Arg, Code, Format, Program, Route, Shape, args, testing};

use super::*;

const ENQUEUE: &str =
    "#define ENQUEUE(...) enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_NO_WAIT, __VA_ARGS__)\n";

fn default_queue(cl: &Client, bytes: u64) -> Queue {
    cl.device_queue(CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_PROFILING_ENABLE, bytes).unwrap()
}

fn build(cl: &Client, source: &str, options: &str) -> Program {
    cl.build_with(Route::Source, &[ENQUEUE, source].concat(), &format!("-cl-std=CL2.0 {options}"))
}

fn a_block_takes_its_captures_its_range_and_its_local_memory(cl: &Client) {
    let source = "kernel void parent(global int *out, local int *own, int by) {
        char small = own[0] = get_global_id(0);
        int4 vector = (int4)(1, 2, 3, 4) * by;
        size_t offset[] = {0, 2 * small}, sizes[] = {6, 2}, group[] = {4, 2};
        ENQUEUE(ndrange_2D(offset, sizes, group), ^(local void *bytes) {
            local int *shared = bytes;
            int size = get_local_size(0) * get_local_size(1);
            shared[get_local_linear_id()] = get_global_id(0);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[6 * get_global_id(1) + get_global_id(0)] = shared[size - 1] + 10 * small + vector.w;
        }, 8u * sizeof(int));
    }";
    let _queue = default_queue(cl, 4096);
    let expected: [i32; 24] = std::array::from_fn(|at| (if at % 6 < 4 { 3 } else { 5 } + 10 * (at / 12) + 400) as i32);
    for route in [Route::Source, Route::O0] {
        let program = cl.build_with(route, &[ENQUEUE, source].concat(), "-cl-std=CL2.0");
        let mut out = [0; 24];
        cl.run(&program, "parent", 2, args![&mut out, Arg::Local(4), 100]);
        assert_eq!(out, expected, "{route:?}");
    }
}

fn a_block_can_capture_images_samplers_and_pipes(cl: &Client) {
    let source = "kernel void parent(read_only image1d_t a, read_only image1d_t b, sampler_t sampler,
                                     write_only pipe int in, read_only pipe int out, global int *sum) {
        clk_event_t sent;
        ENQUEUE(ndrange_1D(4), 0, NULL, &sent, ^{
            int value = read_imagei(b, sampler, 1.1f + get_global_id(0) / 4.0f).x;
            write_pipe(in, &value);
        });
        ENQUEUE(ndrange_1D(1), 1, &sent, NULL, ^{ for (int value; read_pipe(out, &value) == 0;) *sum += value; });
        release_event(sent);
    }";
    let _queue = default_queue(cl, 4096);
    let pipe = cl.pipe(4, 4).unwrap();
    let mut sum = [0];
    let [a, b] =
        [[0; 4], [1, 20, 300, 4000]].map(|pixels| cl.image(Format(CL_R, CL_SIGNED_INT32), Shape::D1(4), &pixels));
    let sampler = cl.sampler(true, CL_ADDRESS_REPEAT, CL_FILTER_NEAREST).unwrap();
    cl.run(&build(cl, source, ""), "parent", 1, args![&a, &b, &sampler, &pipe, &pipe, &mut sum]);
    assert_eq!(sum, [4321]);
}

fn an_event_ends_only_after_all_descendants(cl: &Client) {
    let source = "void descend(global int *log, int levels) {
        log[++*log] = levels;
        if (levels > 1) ENQUEUE(ndrange_1D(1), ^{ descend(log, levels - 1); });
    }
    kernel void parent(global int *log, global ulong *times) {
        clk_event_t events[3] = {create_user_event()};
        ENQUEUE(ndrange_1D(1), 1, &events[0], &events[1], ^{ descend(log, 3); });
        capture_event_profiling_info(events[1], CLK_PROFILING_COMMAND_EXEC_TIME, times);
        enqueue_marker(get_default_queue(), 1, &events[1], &events[2]);
        ENQUEUE(ndrange_1D(1), 1, &events[2], NULL, ^{ log[++*log] = 9; });
        clk_event_t gate = events[0];
        ENQUEUE(ndrange_1D(1), ^{ log[++*log] = 7; set_user_event_status(gate, CL_COMPLETE); release_event(gate); });
        release_event(events[1]);
        release_event(events[2]);
    }";
    let _queue = default_queue(cl, 4096);
    let log = cl.buffer(&[0; 6]);
    let times = cl.buffer(&[0u64; 2]);
    let host = queue_with(cl, CL_QUEUE_PROFILING_ENABLE);
    let kernel = build(cl, source, "").kernel("parent");
    let event = host.launch(&kernel.with(args![&log, &times]), 1).unwrap();
    event.wait().unwrap();
    assert_eq!(cl.read(&log), [5, 7, 3, 2, 1, 9]);
    let time = |name| -> u64 { query!(clGetEventProfilingInfo(event.raw(), name)) };
    assert!(time(CL_PROFILING_COMMAND_END) < time(CL_PROFILING_COMMAND_COMPLETE));
    assert!(matches!(cl.read(&times)[..], [own, all] if 0 < own && own < all));
}

on_both_memory_paths!(
    a_block_takes_its_captures_its_range_and_its_local_memory,
    a_block_can_capture_images_samplers_and_pipes,
    an_event_ends_only_after_all_descendants,
);

#[test]
fn a_full_queue_says_so_and_runs_all_that_it_took() {
    let source = "kernel void flood(global int *status, global int *ran) {
        int own = get_global_id(0);
        status[own] = ENQUEUE(ndrange_1D(1), ^{ ran[own]++; });
    }";
    let cl = testing::client();
    let _queue = default_queue(&cl, 4096);
    for (options, full) in [("", -101), ("-g", -161)] {
        let (mut status, mut ran) = ([1; 256], [0; 256]);
        cl.run(&build(&cl, source, options), "flood", 256, args![&mut status, &mut ran]);
        assert!(status.iter().zip(ran).all(|(&status, ran)| [(0, 1), (full, 0)].contains(&(status, ran))));
        assert!((16..64).contains(&ran.iter().sum::<i32>()));
    }
}

#[test]
fn room_and_events_are_used_again_however_deep_the_descent() {
    let source = "void again(global int *count) {
        clk_event_t own, others[8];
        for (int i = 0; i < 8; i++) if (!is_valid_event(others[i] = create_user_event())) return;
        for (int i = 0; i < 8; i++) release_event(others[i]);
        if (++*count < 1500 && ENQUEUE(ndrange_1D(1), 0, NULL, &own, ^{ again(count); }) == 0) release_event(own);
    }
    kernel void start(global int *count) { again(count); }";
    let cl = testing::client();
    let mut count = [0];
    let _queue = default_queue(&cl, 256);
    cl.run(&build(&cl, source, ""), "start", 1, args![&mut count]);
    assert_eq!(count, [1500]);
}

#[test]
fn each_mistake_of_a_kernel_gets_its_status() {
    let source = "kernel void mistakes(global int *status, queue_t released) {
        void (^nothing)(void) = ^{ status[8] = 1; };
        void (^with_local)(local void *) = ^(local void *bytes) { status[8] = *(local int *)bytes; };
        clk_event_t null = CLK_NULL_EVENT, own;
        status[0] = enqueue_kernel(released, CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), nothing);
        status[1] = ENQUEUE(ndrange_1D(1 << 20, get_kernel_work_group_size(nothing) + 1), nothing);
        status[2] = ENQUEUE(ndrange_1D(ULONG_MAX, 2, 1), nothing);
        status[3] = ENQUEUE(ndrange_1D(1), 1, &null, NULL, nothing);
        status[4] = ENQUEUE(ndrange_1D(1), with_local, 0u);
        status[5] = ENQUEUE(ndrange_1D(1), with_local, 1u << 30);
        while (is_valid_event(create_user_event())) status[7]++;
        status[6] = ENQUEUE(ndrange_1D(1), 0, NULL, &own, nothing);
    }";
    let cl = testing::client();
    let _queue = default_queue(&cl, 4096);
    let status = cl.buffer(&[0; 9]);
    let kernel = build(&cl, source, "-g").kernel("mistakes").with(args![&status, &cl.device_queue(0, 4096).unwrap()]);
    cl.queue().launch(&kernel, 1).unwrap();
    assert_eq!(cl.read(&status), [-102, -160, -160, -57, -51, -5, -100, 8192, 0]);
}

#[test]
fn a_command_that_can_never_run_fails_its_root() {
    let source = "kernel void stuck(global int *out, int cancels) {
        clk_event_t gate = create_user_event();
        ENQUEUE(ndrange_1D(1), 1, &gate, NULL, ^{ *out = 1; });
        if (cancels) set_user_event_status(gate, -1);
    }";
    let cl = testing::client();
    let _queue = default_queue(&cl, 4096);
    let program = build(&cl, source, "");
    for cancels in [0, 1] {
        let out = cl.buffer(&[0]);
        let event = cl.queue().launch(&program.kernel("stuck").with(args![&out, cancels]), 1).unwrap();
        assert!(event.wait().is_err() && event.status() == CL_OUT_OF_RESOURCES);
    }
}

#[test]
fn the_host_cannot_use_a_device_queue_or_see_a_block() {
    let cl = testing::client();
    let queue = default_queue(&cl, 4096);
    let second = cl.device_queue(0, 4096).unwrap();
    let program = build(&cl, "kernel void k(queue_t q) { enqueue_kernel(q, 0, ndrange_1D(1), ^{}); }", "");
    let mut kernel = program.kernel("k");
    let mut count = 0;
    call!(clCreateKernelsInProgram(program.raw(), 0, ptr::null_mut(), &mut count));
    assert_eq!((count, default_queue(&cl, 8192).raw()), (1, queue.raw()));
    assert_eq!(kernel.set(0, &cl.queue().into()), Err(Code(CL_INVALID_DEVICE_QUEUE)));
    assert_eq!(kernel.set(0, &(&second).into()), Ok(()));
    assert_eq!(queue.launch(&kernel, 1).err(), Some(Code(CL_INVALID_COMMAND_QUEUE)));
    assert_eq!(cl.device_queue(0, 1 << 30).err(), Some(Code(CL_INVALID_VALUE)));
    let make_default = |queue: &Queue| status!(clSetDefaultDeviceCommandQueue(cl.context(), cl.device(), queue.raw()));
    assert_eq!([make_default(cl.queue()), make_default(&second)], [CL_INVALID_COMMAND_QUEUE, CL_SUCCESS]);
    let more = [(); 3].map(|()| cl.device_queue(0, 4096));
    assert_eq!(more.map(|queue| queue.err()), [None, None, Some(Code(CL_OUT_OF_RESOURCES))]);
}
