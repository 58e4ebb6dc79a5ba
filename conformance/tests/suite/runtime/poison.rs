//! What a failed command may have written stays failed until it is overwritten.

use std::ptr::null_mut;

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Buffer, Program, Route, args, testing};

use super::watching::inject;
use super::*;

const OUT_OF_DEVICE_MEMORY: i32 = -2;

/// `hungry` needs more scratch memory than the driver has at hand.
const SOURCE: &str = "
    global int total;
    kernel void hungry(global int *in, global int *out) {
        int table[1 << 22];
        table[in[0]] = 1;
        out[get_global_id(0)] = total = table[in[1]];
    }
    kernel void sum(global int *out) { *out = total; }
    kernel void copy(global const int *in, global int *out) { out[get_global_id(0)] = in[get_global_id(0)]; }";

struct Aftermath {
    cl: testing::TestClient,
    program: Program,
    input: Buffer<i32>,
    output: Buffer<i32>,
}

/// Runs `body` after a kernel has failed, and the application has been told.
fn after_a_failure(body: impl FnOnce(Aftermath)) {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let program = cl.build(Route::Source, SOURCE);
        let input = cl.buffer(&[1; 8]);
        let output = cl.buffer(&[2; 8]);
        let kernel = program.kernel("hungry").with(args![&input, &output]);
        inject("vkAllocateMemory", OUT_OF_DEVICE_MEMORY);
        assert!(cl.queue().launch(&kernel, 4).unwrap().wait().is_err());
        inject("vkAllocateMemory", 0);
        body(Aftermath { cl, program, input, output });
    });
}

fn read(queue: &Queue, buffer: &Buffer<i32>, words: std::ops::Range<usize>) -> Result<Vec<i32>, i32> {
    let mut values = vec![0; words.len()];
    let offset = 4 * words.start;
    let size = 4 * words.len();
    let to = values.as_mut_ptr().cast();
    match status!(clEnqueueReadBuffer(queue.raw(), buffer.raw(), 1, offset, size, to, 0, NO_WAITS, NO_EVENT)) {
        CL_SUCCESS => Ok(values),
        code => Err(code),
    }
}

fn map(cl: &Client, buffer: &Buffer<i32>, flags: u64) -> Result<*mut c_void, i32> {
    create!(clEnqueueMapBuffer(cl.queue().raw(), buffer.raw(), 1, flags, 0, 32, 0, NO_WAITS, NO_EVENT))
}

#[test]
fn its_output_cannot_be_read_or_mapped_however_often_and_its_input_can() {
    after_a_failure(|Aftermath { cl, input, output, .. }| {
        for queue in [cl.queue(), cl.queue(), &cl.new_queue()] {
            assert_eq!(read(queue, &output, 0..8), Err(CL_OUT_OF_RESOURCES));
        }
        assert_eq!([CL_MAP_READ, CL_MAP_WRITE].map(|flags| map(&cl, &output, flags)), [Err(CL_OUT_OF_RESOURCES); 2]);
        assert_eq!(read(cl.queue(), &input, 0..8), Ok(vec![1; 8]));
    });
}

#[test]
fn the_failure_follows_the_data_through_kernels_copies_and_variables() {
    after_a_failure(|Aftermath { cl, program, output, .. }| {
        let ([computed, copied, summed], queue) = ([(); 3].map(|()| cl.buffer(&[3; 8])), cl.new_queue());
        queue.launch_unobserved(&program.kernel("copy").with(args![&output, &computed]), 8).unwrap();
        call!(clEnqueueCopyBuffer(queue.raw(), computed.raw(), copied.raw(), 0, 8, 8, 0, NO_WAITS, NO_EVENT));
        queue.launch_unobserved(&program.kernel("sum").with(args![&summed]), 1).unwrap();
        assert!(queue.finish().is_err());
        assert!([&computed, &copied, &summed].iter().all(|buffer| read(&queue, buffer, 3..4).is_err()));
        assert_eq!(read(&queue, &copied, 4..8), Ok(vec![3; 4]));
    });
}

#[test]
fn a_write_a_fill_a_copy_or_an_invalidating_map_clears_the_poison_that_it_replaces() {
    after_a_failure(|Aftermath { cl, input, output, .. }| {
        let queue = cl.queue().raw();
        let raw = output.raw();
        call!(clEnqueueWriteBuffer(queue, raw, 1, 0, 8, data(&[5, 6]), 0, NO_WAITS, NO_EVENT));
        call!(clEnqueueFillBuffer(queue, raw, data(&7), 4, 8, 8, 0, NO_WAITS, NO_EVENT));
        call!(clEnqueueCopyBuffer(queue, input.raw(), raw, 0, 16, 8, 0, NO_WAITS, NO_EVENT));
        assert_eq!(read(cl.queue(), &output, 0..6), Ok(vec![5, 6, 7, 7, 1, 1]));
        assert_eq!(read(cl.queue(), &output, 0..7), Err(CL_OUT_OF_RESOURCES));

        let pointer = map(&cl, &output, CL_MAP_WRITE_INVALIDATE_REGION).unwrap();
        // SAFETY: the mapping is that long.
        unsafe { pointer.cast::<[i32; 8]>().write([9; 8]) };
        call!(clEnqueueUnmapMemObject(queue, raw, pointer, 0, NO_WAITS, null_mut()));
        assert_eq!(read(cl.queue(), &output, 0..8), Ok(vec![9; 8]));
    });
}

#[test]
fn a_command_that_the_application_cancels_poisons_nothing() {
    let cl = testing::client();
    let buffer = cl.buffer(&[4; 8]);
    let gate = cl.user_event();
    let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
    let first = cl.queue().launch_after(&kernel, 8, &[&gate]).unwrap();
    let second = cl.queue().launch_after(&kernel, 8, &[&first]).unwrap();
    gate.set_status(-1);
    assert!(second.wait().is_err());
    assert_eq!(read(cl.queue(), &buffer, 0..8), Ok(vec![4; 8]));
}
