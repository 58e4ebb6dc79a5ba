//! Heavy use: long chains of callbacks, and very many of each thing. Quadratic time here would not end in the limit.

use std::ptr::null_mut;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use scoria_conformance::cl3::command_queue::{CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
use scoria_conformance::cl3::device::CL_DEVICE_PRINTF_BUFFER_SIZE;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Arg, Range, Route, args, testing};

use super::*;

const MANY: usize = 200_000;

fn peak_mebibytes() -> usize {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap() >> 10
}

#[test]
fn each_callback_of_a_complete_event_can_set_the_next() {
    extern "C" fn again(event: *mut c_void, _: i32, calls: *mut c_void) {
        if shared::<AtomicUsize>(calls).fetch_add(1, SeqCst) + 1 < MANY {
            call!(clSetEventCallback(event, 0, Some(again), calls));
        }
    }
    let done = testing::client().user_event();
    let calls = AtomicUsize::new(0);
    done.set_status(0);
    again(done.raw(), 0, data(&calls));
    eventually(|| calls.load(SeqCst) == MANY);
}

#[test]
fn each_buffers_destructor_can_release_the_next() {
    extern "C" fn release_next(_: *mut c_void, rest: *mut c_void) {
        let next = shared::<Mutex<Vec<Memory>>>(rest).lock().unwrap().pop();
        drop(next);
    }
    static BUFFERS: Mutex<Vec<Memory>> = Mutex::new(Vec::new());
    let cl = testing::client();
    for _ in 0..MANY {
        let buffer = create!(clCreateBuffer(cl.context(), 0, 16, null_mut())).unwrap();
        call!(clSetMemObjectDestructorCallback(buffer, Some(release_next), data(&BUFFERS)));
        BUFFERS.lock().unwrap().push(memory(buffer));
    }
    release_next(null_mut(), data(&BUFFERS));
    eventually(|| BUFFERS.lock().unwrap().is_empty());
}

#[test]
fn small_buffers_keep_their_contents_as_others_come_and_go() {
    let cl = testing::client();
    let empty = |index| memory(create!(clCreateBuffer(cl.context(), 0, 1 + index % 300, null_mut())).unwrap());
    let mut others: Vec<_> = (0..MANY).map(empty).enumerate().collect();
    others.retain(|(index, _)| index % 2 == 0);
    let kept: Vec<_> = (0..200).map(|index| cl.buffer(&vec![index; 1 + index])).collect();
    others.extend((0..MANY).map(empty).enumerate());
    assert!(kept.iter().enumerate().all(|(index, buffer)| cl.read(buffer) == vec![index; 1 + index]));
}

#[test]
fn a_long_wait_list_can_complete_in_either_order() {
    let cl = testing::client();
    for is_reversed in [false, true] {
        let mut gates: Vec<_> = (0..MANY).map(|_| cl.user_event()).collect();
        let list: Vec<_> = gates.iter().map(Event::raw).collect();
        let marker = event(|out| call!(clEnqueueMarkerWithWaitList(cl.queue().raw(), MANY as u32, list.as_ptr(), out)));
        if is_reversed {
            gates.reverse();
        }
        gates[1..].iter().for_each(|gate| gate.set_status(0));
        assert!(marker.status() > 0);
        gates[0].set_status(0);
        marker.wait().unwrap();
    }
}

#[test]
fn many_mappings_can_be_live_and_end_in_the_order_of_their_making() {
    testing::isolated(&[], || {
        // The validation layers would go through every range that was ever staged, at each submission from then on.
        let cl = unvalidated_client();
        let buffer = cl.buffer(&vec![0; MANY]);
        let queue = cl.queue().raw();
        let flags = CL_MAP_WRITE_INVALIDATE_REGION;
        let map =
            |at| create!(clEnqueueMapBuffer(queue, buffer.raw(), 1, flags, 8 * at, 8, 0, NO_WAITS, NO_EVENT)).unwrap();
        for (index, pointer) in (0..MANY).map(map).collect::<Vec<_>>().into_iter().enumerate() {
            // SAFETY: the mapping is that long, and aligned.
            unsafe { pointer.cast::<usize>().write(index) };
            if index % 1000 == 0 {
                cl.queue().finish().unwrap();
            }
            call!(clEnqueueUnmapMemObject(queue, buffer.raw(), pointer, 0, NO_WAITS, NO_EVENT));
        }
        assert!(cl.read::<usize>(&buffer).into_iter().eq(0..MANY));
    });
}

#[test]
fn sizes_of_a_local_argument_share_pipelines() {
    let printed = testing::isolated(&[("SCORIA_LOG", "info")], || {
        let cl = testing::client();
        let source = "kernel void k(global int *out, local int *a, local int *b, int n) {
            a[n - 1] = n, b[0] = 1;
            barrier(CLK_LOCAL_MEM_FENCE);
            *out = a[n - 1] + b[0];
        }";
        let program = cl.build(Route::Source, source);
        let mut out = [0];
        for n in 1..1000 {
            cl.run(&program, "k", 1, args![&mut out, Arg::Local(4 * n), Arg::Local(4), n as i32]);
            assert_eq!(out, [n as i32 + 1]);
        }
    });
    assert_eq!(printed.stderr.matches("kernel k,").count(), 16);
}

#[test]
fn ragged_ranges_share_pipelines_unless_the_kernel_can_tell_and_then_each_is_made_once() {
    let printed = testing::isolated(&[("SCORIA_LOG", "info")], || {
        let cl = testing::client();
        let source = "kernel void blind(global int *x) { x[get_global_id(0)] += 1; }
            kernel void aware(global int *x) { x[get_global_id(0)] += get_local_size(0); }";
        let program = cl.build_with(Route::Source, source, "-cl-std=CL2.0");
        for rest in (0..70).chain(0..70) {
            let mut x = [0; 256];
            for name in ["blind", "aware"] {
                cl.run(&program, name, Range::new(128 + rest).local(128), args![&mut x]);
            }
            assert!(x.iter().eq([vec![129; 128], vec![rest as i32 + 1; rest], vec![0; 128 - rest]].concat().iter()));
        }
    });
    assert_eq!(["kernel blind,", "kernel aware,"].map(|line| printed.stderr.matches(line).count()), [2, 70]);
}

#[test]
fn pending_launches_that_may_print_hold_little_memory() {
    testing::isolated(&[], || {
        let cl = testing::client();
        let source = r#"kernel void k(global int *x) { if (atomic_inc(x) < 0) printf("overflow"); }"#;
        let buffer = cl.buffer(&[0]);
        let queue = queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let kernel = cl.build(Route::Source, source).kernel("k").with(args![&buffer]);
        let gate = cl.user_event();
        queue.launch(&kernel, 1).unwrap().wait().unwrap();
        let before = peak_mebibytes();
        (0..300).for_each(|_| drop(queue.launch_after(&kernel, 1, &[&gate]).unwrap()));
        gate.set_status(0);
        queue.finish().unwrap();
        assert_eq!(cl.read(&buffer), [301]);
        assert!(peak_mebibytes() - before < 300);
    });
}

#[test]
fn pending_launches_that_enqueue_others_hold_little_memory() {
    testing::isolated(&[], || {
        let cl = testing::client();
        let source = "kernel void k(global int *x) {
            enqueue_kernel(get_default_queue(), CLK_ENQUEUE_FLAGS_WAIT_KERNEL, ndrange_1D(1), ^{ atomic_inc(x); }); }";
        let _on_device = cl.device_queue(CL_QUEUE_ON_DEVICE_DEFAULT, 16 << 20).unwrap();
        let buffer = cl.buffer(&[0]);
        let queue = queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let kernel = cl.build_with(Route::Source, source, "-cl-std=CL2.0").kernel("k").with(args![&buffer]);
        queue.launch(&kernel, 1).unwrap().wait().unwrap();
        let before = peak_mebibytes();
        let gate = cl.user_event();
        (0..200).for_each(|_| drop(queue.launch_after(&kernel, 1, &[&gate]).unwrap()));
        gate.set_status(0);
        queue.finish().unwrap();
        assert_eq!(cl.read(&buffer), [201]);
        assert!(peak_mebibytes() - before < 400);
    });
}

#[test]
fn as_much_output_as_the_device_promises_is_printed_a_byte_at_a_time() {
    const BYTES: usize = 1 << 20;
    let printed = testing::isolated(&[], || {
        let cl = testing::client();
        assert_eq!(cl.info::<usize>(CL_DEVICE_PRINTF_BUFFER_SIZE), BYTES);
        cl.run(
            &cl.build(Route::Source, r#"kernel void k(global char *s) { printf("%s", s); }"#),
            "k",
            BYTES,
            args![&b"#\0"[..]],
        );
    });
    assert_eq!(printed.stdout.matches('#').count(), BYTES);
}
