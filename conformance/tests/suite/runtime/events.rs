//! The order of commands, and what events tell of it.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use scoria_conformance::cl3::command_queue::CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::event::*;
use scoria_conformance::{Code, Route, args, testing};

use super::*;

/// Appends a digit, so that the result tells the order of launches.
const APPEND: &str = "kernel void append(global int *x, int digit) { *x = *x * 10 + digit; }";

#[test]
fn a_user_event_holds_back_its_queue_and_no_other() {
    let cl = testing::client();
    let number = cl.buffer(&[0]);
    let gate = cl.user_event();
    let other = cl.new_queue();
    let program = cl.build(Route::Source, APPEND);
    let append = |digit: i32| program.kernel("append").with(args![&number, digit]);
    let held = cl.queue().launch_after(&append(1), 1, &[&gate]).unwrap();
    cl.queue().launch(&append(2), 1).unwrap();
    other.launch(&append(3), 1).unwrap().wait().unwrap();
    assert_eq!(held.status(), CL_QUEUED);
    gate.set_status(CL_COMPLETE);
    assert_eq!(cl.read(&number), [312]);
}

#[test]
fn an_out_of_order_queue_passes_a_waiting_command_but_not_a_barrier() {
    let cl = testing::client();
    let number = cl.buffer(&[0]);
    let gate = cl.user_event();
    let program = cl.build(Route::Source, APPEND);
    let append = |digit: i32| program.kernel("append").with(args![&number, digit]);
    let queue = queue_with(&cl, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    queue.launch_after(&append(1), 1, &[&gate]).unwrap();
    queue.launch(&append(2), 1).unwrap().wait().unwrap();
    call!(clEnqueueBarrierWithWaitList(queue.raw(), 0, NO_WAITS, NO_EVENT));
    queue.launch(&append(3), 1).unwrap();
    gate.set_status(CL_COMPLETE);
    queue.finish().unwrap();
    assert_eq!(cl.read(&number), [213]);
}

#[test]
fn a_failed_user_event_cancels_the_commands_that_name_it_and_spares_the_queue() {
    let cl = testing::client();
    let number = cl.buffer(&[0]);
    let gate = cl.user_event();
    let program = cl.build(Route::Source, APPEND);
    let append = |digit: i32| program.kernel("append").with(args![&number, digit]);
    let first = cl.queue().launch_after(&append(1), 1, &[&gate]).unwrap();
    let second = cl.queue().launch_after(&append(2), 1, &[&first]).unwrap();
    cl.queue().launch(&append(3), 1).unwrap();
    gate.set_status(-123);
    assert_eq!(second.wait(), Err(Code(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)));
    assert_eq!((gate.status(), first.status() < 0, cl.read(&number)), (-123, true, vec![3]));
    assert_eq!(status!(clSetUserEventStatus(gate.raw(), CL_COMPLETE)), CL_INVALID_OPERATION);
}

#[test]
fn a_cancelled_command_cancels_its_dependents_while_the_device_is_busy() {
    let cl = testing::client();
    let number = cl.buffer(&[0]);
    let program = cl.build(Route::Source, APPEND);
    let append = |digit: i32| program.kernel("append").with(args![&number, digit]);
    let busy = "kernel void busy(global uint *p) {
        uint v = get_global_id(0);
        for (int i = 0; i < 10000; i++) v = (v ^ v >> 7) * 2654435761u + i;
        p[get_global_id(0)] = v; }";
    let hashes = cl.buffer(&[0u32; 4096]);
    let busy = cl.build(Route::Source, busy).kernel("busy").with(args![&hashes]);
    // The first round leaves both kernels compiled.
    for _ in 0..2 {
        let gate = cl.user_event();
        cl.queue().launch(&busy, 4096).unwrap();
        let first = cl.queue().launch_after(&append(1), 1, &[&gate]).unwrap();
        let second = cl.queue().launch_after(&append(2), 1, &[&first]).unwrap();
        cl.queue().launch(&append(3), 1).unwrap();
        gate.set_status(-123);
        assert_eq!(second.wait(), Err(Code(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)));
        cl.queue().finish().unwrap();
    }
    assert_eq!(cl.read(&number), [33]);
}

#[test]
fn a_long_chain_of_kernels_and_transfers_behind_a_user_event_runs_in_order() {
    let cl = testing::client();
    let counter = cl.buffer(&[0]);
    let gate = cl.user_event();
    let queue = cl.new_queue();
    let mut seen = vec![0; 200];
    let add = cl.build(Route::Source, ADD).kernel("add").with(args![&counter, 1]);
    call!(clEnqueueMarkerWithWaitList(queue.raw(), 1, &gate.raw(), NO_EVENT));
    for (round, slot) in seen.iter_mut().enumerate() {
        (0..round % 7 + round / 199 * 300).for_each(|_| queue.launch_unobserved(&add, 1).unwrap());
        call!(clEnqueueReadBuffer(
            queue.raw(),
            counter.raw(),
            0,
            0,
            4,
            ptr::from_mut(slot).cast(),
            0,
            NO_WAITS,
            NO_EVENT
        ));
    }
    (0..50_000).for_each(|_| call!(clEnqueueMarkerWithWaitList(queue.raw(), 0, NO_WAITS, NO_EVENT)));
    gate.set_status(CL_COMPLETE);
    queue.finish().unwrap();
    let total = |last: i32| (0..=last).map(|round| round % 7 + round / 199 * 300).sum::<i32>();
    assert_eq!(seen, (0..200).map(total).collect::<Vec<_>>());
}

#[test]
fn callbacks_report_each_status_in_order_without_a_flush() {
    extern "C" fn note(_: *mut c_void, status: i32, seen: *mut c_void) {
        shared::<Mutex<Vec<i32>>>(seen).lock().unwrap().push(status);
    }
    let cl = testing::client();
    let number = cl.buffer(&[0]);
    let gate = cl.user_event();
    let seen = Mutex::new(Vec::<i32>::new());
    let add = cl.build(Route::Source, ADD).kernel("add").with(args![&number, 1]);
    let launch = cl.queue().launch_after(&add, 1, &[&gate]).unwrap();
    for status in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
        call!(clSetEventCallback(launch.raw(), status, Some(note), data(&seen)));
    }
    drop(launch);
    gate.set_status(CL_COMPLETE);
    eventually(|| seen.lock().unwrap().len() == 3);
    assert_eq!(*seen.lock().unwrap(), [CL_SUBMITTED, CL_RUNNING, CL_COMPLETE]);
}

#[test]
fn a_buffer_outlives_its_release_until_its_commands_have_run() {
    extern "C" fn note(_: *mut c_void, ended: *mut c_void) {
        shared::<AtomicBool>(ended).store(true, SeqCst);
    }
    let cl = testing::client();
    let from = cl.buffer(&[7]);
    let to = cl.buffer(&[0]);
    let gate = cl.user_event();
    let ended = AtomicBool::new(false);
    call!(clSetMemObjectDestructorCallback(from.raw(), Some(note), data(&ended)));
    call!(clEnqueueCopyBuffer(cl.queue().raw(), from.raw(), to.raw(), 0, 0, 4, 1, &gate.raw(), NO_EVENT));
    drop(from);
    assert!(!ended.load(SeqCst));
    gate.set_status(CL_COMPLETE);
    assert_eq!(cl.read(&to), [7]);
    eventually(|| ended.load(SeqCst));
}

fn check_profiled_times() {
    let cl = testing::client();
    let numbers = cl.buffer(&vec![0; 1 << 16]);
    let add = cl.build(Route::Source, ADD).kernel("add").with(args![&numbers, 1]);
    let timer = || {
        let mut device = 0;
        let mut host = 0;
        call!(clGetDeviceAndHostTimer(cl.device(), &mut device, &mut host));
        device
    };
    let before = timer();
    let launches: Vec<_> = (0..300).map(|_| cl.queue().launch(&add, 1 << 16).unwrap()).collect();
    cl.queue().finish().unwrap();
    let after = timer();
    let mut previous_end = 0;
    for launch in launches {
        let time = |query| -> u64 { query!(clGetEventProfilingInfo(launch.raw(), query)) };
        let times: Vec<_> = (CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_END).map(time).collect();
        assert!([&[before], &times[..], &[after]].concat().is_sorted() && previous_end <= times[2], "{times:?}");
        previous_end = times[3];
    }
}

#[test]
fn profiled_commands_follow_one_another_on_the_device_timer() {
    check_profiled_times();
}

#[test]
fn profiled_commands_follow_one_another_without_device_timestamps() {
    testing::isolated(&[("SCORIA_DISABLE", "timestamps")], check_profiled_times);
}

#[test]
fn only_a_finished_command_of_a_profiling_queue_has_times() {
    let cl = testing::client();
    let (gate, plain) = (cl.user_event(), cl.new_queue());
    let waiting = event(|out| call!(clEnqueueMarkerWithWaitList(cl.queue().raw(), 1, &gate.raw(), out)));
    let unprofiled = event(|out| call!(clEnqueueMarkerWithWaitList(plain.raw(), 0, NO_WAITS, out)));
    for event in [&gate, &waiting, &unprofiled] {
        let code = status!(clGetEventProfilingInfo(event.raw(), CL_PROFILING_COMMAND_END, 0, ptr::null_mut(), &mut 0));
        assert_eq!(code, CL_PROFILING_INFO_NOT_AVAILABLE);
    }
    gate.set_status(CL_COMPLETE);
}

#[test]
fn threads_that_share_a_queue_lose_no_launch() {
    let cl = testing::client();
    let total = cl.buffer(&[0]);
    let program = cl.build(Route::Source, ADD);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| {
                let own = cl.buffer(&[0]);
                let queue = cl.new_queue();
                let [shared, private] = [&total, &own].map(|buffer| program.kernel("add").with(args![buffer, 1]));
                for round in 1..=200 {
                    cl.queue().launch_unobserved(&shared, 1).unwrap();
                    let launch = queue.launch(&private, 1).unwrap();
                    if round % 10 == 0 {
                        launch.wait().unwrap();
                        assert_eq!(cl.read(&own), [round]);
                    }
                }
            });
        }
    });
    assert_eq!(cl.read(&total), [1200]);
}
