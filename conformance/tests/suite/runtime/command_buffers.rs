//! Command buffers: their results, what they record, and their changes.

use scoria_conformance::cl3::command_queue::{CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE};
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::{CL_R, CL_SIGNED_INT32};
use scoria_conformance::{Arg, Buffer, Code, CommandBuffer, Format, Launch, Route, Shape, args, testing};

use super::watching::{calls, inject};
use super::*;

const INVALID_MUTABLE_COMMAND: i32 = -1141;
const OUT_OF_DEVICE_MEMORY: i32 = -2;

/// No two of its launches commute.
const STIR: &str = "kernel void stir(global uint *x, uint by) { x[get_global_id(0)] = 3 * x[get_global_id(0)] + by; }";

fn stirred(value: u32, by: impl IntoIterator<Item = u32>) -> u32 {
    by.into_iter().fold(value, |value, by| value.wrapping_mul(3).wrapping_add(by))
}

/// A mutable buffer that stirs 64 words by each number below `count`.
fn stirring(cl: &Client, count: u32) -> (CommandBuffer, Vec<Launch>, Buffer<u32>) {
    let commands = cl.command_buffer(cl.queue(), CommandBuffer::MUTABLE);
    let words = cl.buffer(&[1; 64]);
    let mut kernel = cl.build(Route::Source, STIR).kernel("stir").with(args![&words]);
    let record = |by: u32| kernel.set(1, &by.into()).and_then(|()| commands.launch(&kernel, 64)).unwrap();
    let launches = (0..count).map(record).collect();
    commands.finalize().unwrap();
    (commands, launches, words)
}

fn commands_of_every_kind_keep_their_order_within_and_between_runs(cl: &Client) {
    // The table overflows the push constants, and the array needs scratch memory.
    let source = "typedef struct { int a[100]; } Table;
        kernel void paint(global int *x, Table t, write_only image1d_t image) {
            write_imagei(image, get_global_id(0), x[get_global_id(0)] + t.a[99]);
        }
        kernel void send(read_only image1d_t image, write_only pipe int p) {
            int value = read_imagei(image, (int)get_global_id(0)).x;
            write_pipe(p, &value);
        }
        kernel void receive(read_only pipe int p, global int2 *sum) {
            int own[8192], n = 0;
            while (read_pipe(p, &own[n * 1000]) == 0) n++;
            while (n--) sum->x += own[n * 1000];
        }";
    let program = cl.build(Route::Source, &[source, ADD].concat());
    let commands = cl.command_buffer(cl.queue(), 0);
    let x = cl.buffer(&[0; 4]);
    let sum = cl.buffer(&[[0; 2]]);
    let copy = cl.buffer(&[[0; 2]]);
    let image = cl.image(Format(CL_R, CL_SIGNED_INT32), Shape::D1(4), &[0; 4]);
    let pipe = cl.pipe(4, 4).unwrap();
    let add = program.kernel("add").with(args![&x, 1]);
    let table = Arg::Value([10i32.to_ne_bytes(); 100].concat());
    commands.fill(&sum, [1000, 7], 1).unwrap();
    commands.launch(&add, 4).unwrap();
    commands.launch(&program.kernel("paint").with(args![&x, table, &image]), 4).unwrap();
    commands.launch(&program.kernel("send").with(args![&image, &pipe]), 4).unwrap();
    commands.launch(&program.kernel("receive").with(args![&pipe, &sum]), 1).unwrap();
    commands.copy(&sum, &copy, 1).unwrap();
    commands.finalize().unwrap();
    for round in 1..6 {
        for _ in 0..2 {
            cl.queue().launch_unobserved(&add, 4).unwrap();
            commands.run(cl.queue()).unwrap();
        }
        assert_eq!(cl.read(&copy), [[1000 + 4 * (4 * round + 10), 7]]);
    }
}

fn an_update_changes_later_runs_and_not_those_that_wait(cl: &Client) {
    let ((commands, launches, words), gate, other) = (stirring(cl, 9), cl.user_event(), cl.buffer(&[1u32; 64]));
    commands.run_after(cl.queue(), &[&gate]).unwrap();
    commands.update(&[(launches[4], 1, 40.into()), (launches[8], 0, (&other).into())]).unwrap();
    commands.run(cl.queue()).unwrap();
    commands.update(&[(launches[4], 1, 50.into())]).unwrap();
    commands.run(cl.queue()).unwrap();
    drop(commands);
    gate.set_status(0);
    let expected = stirred(1, (0..9).chain([0, 1, 2, 3, 40, 5, 6, 7, 0, 1, 2, 3, 50, 5, 6, 7]));
    assert_eq!([cl.read(&words), cl.read(&other)], [[expected; 64], [stirred(1, [8, 8]); 64]]);
}

on_both_memory_paths!(
    commands_of_every_kind_keep_their_order_within_and_between_runs,
    an_update_changes_later_runs_and_not_those_that_wait,
);

fn count_what_steady_runs_record(limit: &str) {
    testing::isolated(&[&testing::WATCHED[..], &[("SCORIA_SUBMISSION_MS", limit)]].concat(), || {
        let cl = testing::client();
        let ((commands, launches, words), mut expected, mut by) = (stirring(&cl, 300), 1, 0);
        let mut barriers_of_a_run = || {
            by += 1;
            expected = stirred(expected, (0..300).map(|index| if index == 100 { by } else { index }));
            commands.update(&[(launches[100], 1, by.into())]).unwrap();
            calls(["vkCmdPipelineBarrier"], || commands.run(cl.queue()).unwrap().wait().unwrap())[0]
        };
        assert!(barriers_of_a_run() >= 299);
        assert!((0..100).any(|_| barriers_of_a_run() < 10));
        assert_eq!(cl.read(&words), [expected; 64]);
    });
}

#[test]
fn steady_runs_record_only_what_is_updated() {
    count_what_steady_runs_record("0");
}

#[test]
fn steady_runs_record_only_what_is_updated_when_submissions_are_bounded() {
    count_what_steady_runs_record("1000");
}

#[test]
fn commands_that_share_no_memory_have_no_barrier_between_them() {
    testing::isolated(&[&testing::WATCHED[..], &[("SCORIA_SUBMISSION_MS", "0")]].concat(), || {
        let cl = testing::client();
        let commands = cl.command_buffer(cl.queue(), 0);
        let program = cl.build(Route::Source, ADD);
        let buffers = [(); 20].map(|()| cl.buffer(&[1; 64]));
        for buffer in buffers.iter().chain(&buffers) {
            commands.launch(&program.kernel("add").with(args![buffer, 2]), 64).unwrap();
        }
        commands.finalize().unwrap();
        // Their first contents are then on the device.
        assert!(buffers.iter().all(|buffer| cl.read(buffer) == [1; 64]));
        // One stands between the rounds, and one before the host.
        assert_eq!(calls(["vkCmdPipelineBarrier"], || commands.run(cl.queue()).unwrap().wait().unwrap()), [2]);
        assert!(buffers.iter().all(|buffer| cl.read(buffer) == [5; 64]));
    });
}

#[test]
fn a_run_that_outlasts_the_limit_is_spread_over_submissions() {
    testing::isolated(&[&testing::WATCHED[..], &[("SCORIA_SUBMISSION_MS", "0.001")]].concat(), || {
        let cl = testing::client();
        let (commands, _, words) = stirring(&cl, 50);
        let counts =
            [(); 3].map(|()| calls(["vkQueueSubmit"], || commands.run(cl.queue()).unwrap().wait().unwrap())[0]);
        assert_eq!((counts, cl.read(&words)), ([50; 3], vec![stirred(1, (0..150).map(|by| by % 50)); 64]));
    });
}

#[test]
fn runs_print_in_order_and_have_one_event_each_on_any_queue() {
    let source = r#"kernel void say(global int *x) { printf("<%d>", *x); }"#;
    let printed = testing::isolated(&[], || {
        let cl = testing::client();
        let program = cl.build(Route::Source, &[source, ADD].concat());
        let x = cl.buffer(&[0; 64]);
        let commands = cl.command_buffer(cl.queue(), 0);
        let add = program.kernel("add").with(args![&x, 1]);
        for (kernel, size) in [(&add, 64), (&program.kernel("say").with(args![&x]), 1), (&add, 1)] {
            commands.launch(kernel, size).unwrap();
        }
        commands.finalize().unwrap();
        let queue = queue_with(&cl, CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
        let first = commands.run(&queue).unwrap();
        let second = commands.run_after(&queue, &[&first]).unwrap();
        second.wait().unwrap();
        assert!(first.span().start < first.span().end && first.span().end <= second.span().start);
    });
    assert!(printed.stdout.contains("<1><3>"), "{printed:?}");
}

#[test]
fn an_offset_into_another_buffer_may_come_to_be_known_after_the_first_run() {
    let source = "kernel void measure(global int *a, global int *b, global long *distance) { *distance = b - a; }
        kernel void follow(global int *a, global int *b, global long *distance, global int *out) {
            out[get_global_id(0)] = a[*distance + get_global_id(0)];
        }";
    let cl = testing::client();
    let a = cl.buffer(&(0..64).collect::<Vec<i32>>());
    let b = cl.buffer(&(1000..3_000_000).collect::<Vec<i32>>());
    let program = cl.build(Route::Source, source);
    let distance = cl.buffer(&[0i64]);
    let out = cl.buffer(&[0; 32]);
    let commands = cl.command_buffer(cl.queue(), 0);
    let follow = program.kernel("follow").with(args![&a, &b, &distance, &out]);
    commands.launch(&follow, 32).and(commands.launch(&follow, 32)).unwrap();
    commands.finalize().unwrap();
    commands.run(cl.queue()).unwrap();
    assert_eq!(cl.read(&out), (0..32).collect::<Vec<_>>());
    cl.queue().launch(&program.kernel("measure").with(args![&a, &b, &distance]), 1).unwrap();
    commands.run(cl.queue()).unwrap();
    assert_eq!(cl.read(&out), (1000..1032).collect::<Vec<_>>());
}

#[test]
fn what_a_failed_run_was_to_write_cannot_be_read_until_a_run_succeeds() {
    testing::isolated(&testing::WATCHED, || {
        // The layers would take the refused submission for a pending one.
        let cl = unvalidated_client();
        let commands = cl.command_buffer(cl.queue(), 0);
        let x = cl.buffer(&[0]);
        let y = cl.buffer(&[0]);
        commands.fill(&x, 5, 1).and(commands.copy(&x, &y, 1)).and(commands.finalize()).unwrap();
        assert_eq!([cl.read(&x), cl.read(&y)], [[0]; 2]);
        inject("vkQueueSubmit", OUT_OF_DEVICE_MEMORY);
        assert!(commands.run(cl.queue()).unwrap().wait().is_err());
        inject("vkQueueSubmit", 0);
        let queue = cl.queue().raw();
        let mut value = 0;
        let read =
            status!(clEnqueueReadBuffer(queue, y.raw(), 1, 0, 4, (&raw mut value).cast(), 0, NO_WAITS, NO_EVENT));
        assert_eq!(read, CL_OUT_OF_RESOURCES);
        commands.run(cl.queue()).unwrap();
        assert_eq!(cl.read(&y), [5]);
    });
}

#[test]
fn foreign_and_half_finished_objects_get_their_codes_and_change_nothing() {
    testing::isolated(&[], || {
        let cl = testing::client();
        let foreign = Client::open().unwrap();
        let ((commands, launches, words), (_other, others, _words)) = (stirring(&cl, 2), stirring(&cl, 1));
        let open = cl.command_buffer(cl.queue(), CommandBuffer::MUTABLE);
        let fixed = cl.command_buffer(cl.queue(), 0);
        let unset = cl.build(Route::Source, STIR).kernel("stir");
        let released = stirring(&cl, 1).1[0];
        let update = |second: Launch, arg| commands.update(&[(launches[0], 1, 9.into()), (second, 1, arg)]);
        let results = [
            (open.run(cl.queue()).map(drop), CL_INVALID_OPERATION),
            (open.fill(&foreign.buffer(&[0]), 0, 1), CL_INVALID_CONTEXT),
            (open.launch(&unset, 64).and_then(|_| open.finalize()), CL_SUCCESS),
            (open.run(cl.queue()).map(drop), CL_INVALID_OPERATION),
            (fixed.launch(&unset, 64).map(drop), CL_INVALID_KERNEL_ARGS),
            (fixed.finalize().and_then(|()| fixed.update(&[(launches[0], 1, 9.into())])), CL_INVALID_OPERATION),
            (commands.finalize(), CL_INVALID_OPERATION),
            (commands.fill(&words, 0, 1), CL_INVALID_OPERATION),
            (commands.run(foreign.queue()).map(drop), CL_INVALID_CONTEXT),
            (commands.run_after(cl.queue(), &[&foreign.user_event()]).map(drop), CL_INVALID_CONTEXT),
            (update(others[0], 9.into()), INVALID_MUTABLE_COMMAND),
            (update(released, 9.into()), INVALID_MUTABLE_COMMAND),
            (update(launches[1], 9u8.into()), CL_INVALID_ARG_SIZE),
        ];
        for (index, (result, code)) in results.into_iter().enumerate() {
            assert_eq!(result.err().unwrap_or(Code(0)), Code(code), "case {index}");
        }
        commands.run(cl.queue()).unwrap();
        assert_eq!(cl.read(&words), [stirred(1, [0, 1]); 64]);
    });
}
