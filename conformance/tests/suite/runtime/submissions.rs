//! How commands are gathered into submissions, and cut across them.

use scoria_conformance::cl3::command_queue::CL_QUEUE_PROFILING_ENABLE;
use scoria_conformance::cl3::event::CL_COMPLETE;
use scoria_conformance::{Range, Route, args, testing};

use super::watching::calls;
use super::*;

/// Less than any work takes, so that every launch is cut as finely as it can be.
const NO_TIME: &[(&str, &str)] = &[("SCORIA_SUBMISSION_MS", "0.001")];

const MIX: &str = "kernel void mix(global uint *x, int steps) {
    uint i = get_global_id(0), value = x[i];
    for (int step = 0; step < steps; step++) value = (value ^ value >> 7) * 2654435761u + i;
    x[i] = value;
}";

fn mixed(index: u32, steps: u32) -> u32 {
    (0..steps).fold(0, |value, _| (value ^ value >> 7).wrapping_mul(2654435761).wrapping_add(index))
}

fn submissions(work: impl FnOnce()) -> i32 {
    calls(["vkQueueSubmit"], work)[0]
}

#[test]
fn small_staged_transfers_share_submissions_with_their_kernels() {
    testing::isolated(&[&testing::WATCHED, DISCRETE, &[("SCORIA_SUBMISSION_MS", "100")]].concat(), || {
        let cl = unvalidated_client();
        let buffer = cl.buffer(&[0; 64]);
        let queue = cl.queue();
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        let inputs: Vec<_> = (0..100).map(|round| [round; 64]).collect();
        let attempt = || {
            let mut outputs = vec![[0; 64]; 100];
            let raw = buffer.raw();
            let count = submissions(|| {
                for (input, output) in inputs.iter().zip(&mut outputs) {
                    call!(clEnqueueWriteBuffer(queue.raw(), raw, 0, 0, 256, data(input), 0, NO_WAITS, NO_EVENT));
                    queue.launch_unobserved(&kernel, 64).unwrap();
                    let output = output.as_mut_ptr().cast();
                    call!(clEnqueueReadBuffer(queue.raw(), raw, 0, 0, 256, output, 0, NO_WAITS, NO_EVENT));
                }
                queue.finish().unwrap();
            });
            assert!(outputs.iter().zip(1..).all(|(output, round)| *output == [round; 64]));
            count
        };
        // The driver's timer adds submissions whenever this thread is kept waiting.
        eventually(|| attempt() <= 10);
    });
}

fn count_slices_of_a_launch(limit: &str, check: fn(i32) -> bool) {
    testing::isolated(&[&testing::WATCHED[..], &[("SCORIA_SUBMISSION_MS", limit)]].concat(), || {
        let cl = testing::client();
        let buffer = cl.buffer(&vec![0u32; 1 << 17]);
        let kernel = cl.build(Route::Source, MIX).kernel("mix").with(args![&buffer, 100]);
        let count = submissions(|| cl.queue().launch(&kernel, Range::new(1 << 17).local(64)).unwrap().wait().unwrap());
        assert!(check(count), "{count} submissions");
        assert!(cl.read(&buffer).iter().zip(0..).all(|(&value, index)| value == mixed(index, 100)));
    });
}

#[test]
fn a_launch_that_outlasts_the_limit_is_cut_into_many_submissions() {
    count_slices_of_a_launch("0.001", |count| count >= 16);
}

#[test]
fn without_a_limit_a_launch_is_one_submission() {
    count_slices_of_a_launch("0", |count| count == 1);
}

#[test]
fn a_run_of_launches_that_outlasts_the_limit_is_spread_over_submissions() {
    testing::isolated(&[&testing::WATCHED, NO_TIME].concat(), || {
        let cl = testing::client();
        let buffer = cl.buffer(&[0; 64]);
        let gate = cl.user_event();
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        // Its first contents are then on the device.
        assert_eq!(cl.read(&buffer), [0; 64]);
        let count = submissions(|| {
            (0..50).for_each(|_| drop(cl.queue().launch_after(&kernel, 64, &[&gate]).unwrap()));
            gate.set_status(0);
            cl.queue().finish().unwrap();
        });
        assert_eq!((count, cl.read(&buffer)), (50, vec![50; 64]));
    });
}

#[test]
fn a_launch_in_slices_gives_each_work_item_its_ids_and_its_own_memory() {
    let source = "kernel void mark(global int *x, int turn) {
        local int shared[32];
        int own[2048], at = get_global_linear_id(), lane = get_local_linear_id();
        int size = get_local_size(0) * get_local_size(1) * get_local_size(2);
        for (int step = 0; step < turn; step++) own[(at + step) % 2048] = get_group_id(step % 3);
        shared[(lane + 1) % size] = get_num_groups(0) + get_num_groups(1) + get_num_groups(2);
        barrier(CLK_LOCAL_MEM_FENCE);
        x[at] += own[at % 2048] + 100 * own[(at + turn - 2) % 2048] + 10000 * own[(at + turn - 1) % 2048];
        x[at] += 1000000 * shared[lane];
    }";
    testing::isolated(NO_TIME, || {
        let cl = testing::client();
        let program = cl.build_with(Route::Source, source, "-cl-std=CL2.0");
        for [width, height, depth] in [[397, 1, 1], [93, 67, 1], [37, 21, 19], [3, 3, 150]] {
            let mut marks = vec![0; width * height * depth];
            let local = [4, height.min(3), depth.min(2)];
            let range = Range::new([width, height, depth]).local(local).offset([5, 6, 7]);
            cl.run(&program, "mark", range, args![&mut marks[..], 3]);
            let groups = width.div_ceil(local[0]) + height.div_ceil(local[1]) + depth.div_ceil(local[2]);
            for (at, &mark) in marks.iter().enumerate() {
                let x = at % width / local[0];
                let y = at / width % height / local[1];
                let z = at / width / height / local[2];
                assert_eq!(mark, (x + 100 * y + 10000 * z + 1000000 * groups) as i32, "at {at} of {range:?}");
            }
        }
    });
}

#[test]
fn a_launch_in_slices_is_one_command_to_its_event_and_prints_each_line_once() {
    let source = r#"kernel void say(int n) {
        for (int i = 0; i < n; i++) if (get_global_id(0) == 1000 * i) printf("<%d>\n", i);
    }"#;
    let printed = testing::isolated(NO_TIME, || {
        let cl = testing::client();
        let queue = queue_with(&cl, CL_QUEUE_PROFILING_ENABLE);
        let kernel = cl.build(Route::Source, source);
        let kernel = kernel.kernel("say").with(args![8]);
        let [first, second] = [(); 2].map(|()| queue.launch(&kernel, Range::new(8000).local(16)).unwrap());
        second.wait().unwrap();
        assert_eq!(first.status(), CL_COMPLETE);
        assert!(first.span().start < first.span().end && first.span().end <= second.span().start);
    });
    assert_eq!([0, 3, 7].map(|line| printed.stdout.matches(&format!("<{line}>\n")).count()), [2; 3], "{printed:?}");
}

#[test]
fn fills_and_copies_in_slices_move_exactly_their_bytes() {
    testing::isolated(NO_TIME, || {
        let cl = testing::client();
        let bytes = ramp(3 << 20);
        let queue = cl.queue().raw();
        let pattern = [1u8, 2, 3, 4, 5, 6, 7, 8];
        let from = cl.buffer(&bytes);
        let to = cl.buffer(&vec![0u8; 5 << 20]);
        let len = (2 << 20) - 8;
        call!(clEnqueueCopyBuffer(queue, from.raw(), to.raw(), 1, 3, bytes.len() - 3, 0, NO_WAITS, NO_EVENT));
        call!(clEnqueueFillBuffer(queue, to.raw(), data(&pattern), 8, bytes.len(), len, 0, NO_WAITS, NO_EVENT));
        let expected = [&[0; 3], &bytes[1..bytes.len() - 2], &pattern.repeat(len / 8), &[0; 8]].concat();
        assert!(cl.read(&to) == expected);
    });
}

#[test]
fn a_launch_whose_loop_has_grown_is_sliced_whatever_decides_its_length() {
    let source = "kernel void k(global float *x, global volatile int *largest, float end) {
        float own = x[get_global_id(0)];
        for (float t = 0; t < end; t += 0.001f) own += 0.001f * (t - own) + largest[1];
        atomic_max(largest, own);
    }";
    testing::isolated(
        &[&testing::WATCHED[..], &[("SCORIA_SUBMISSION_MS", "10"), ("SCORIA_REPORT", "compute-units=2")]].concat(),
        || {
            let cl = testing::client();
            let data = cl.buffer(&[0f32; 1 << 14]);
            let largest = cl.buffer(&[0; 2]);
            let program = cl.build(Route::Source, source);
            let run = |end: f32| {
                submissions(|| cl.run(&program, "k", Range::new(1 << 14).local(64), args![&data, &largest, end]))
            };
            eventually(|| run(0.002) == 1);
            let count = run(5.5);
            assert!(count >= 4, "{count} submissions");
            assert_eq!(cl.read(&largest), [4, 0]);
        },
    );
}

#[test]
fn exit_starts_nothing_more_of_a_queue_that_another_thread_waits_for() {
    let printed = testing::isolated(&[("SCORIA_SUBMISSION_MS", "1")], || {
        let cl = &*Box::leak(Box::new(unvalidated_client()));
        let buffer = cl.buffer(&[0u32; 1 << 14]);
        let program = cl.build(Route::Source, &[MIX, r#"kernel void last() { printf("ran to the end"); }"#].concat());
        let kernel = program.kernel("mix").with(args![&buffer, 2000]);
        let first = cl.queue().launch(&kernel, 1 << 14).unwrap();
        (0..3000).for_each(|_| cl.queue().launch_unobserved(&kernel, 1 << 14).unwrap());
        cl.queue().launch_unobserved(&program.kernel("last"), 1).unwrap();
        std::thread::spawn(|| cl.queue().finish());
        eventually(|| first.status() == CL_COMPLETE);
    });
    assert!(!printed.stdout.contains("ran to the end"));
}
