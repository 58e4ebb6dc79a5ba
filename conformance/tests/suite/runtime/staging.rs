//! Transfers that the device makes, through staging memory or straight from the application's.

use std::ptr::null_mut;

use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Route, args, testing};

use super::watching::{calls, holding};
use super::*;

on_both_memory_paths! {
    a_write_takes_what_an_earlier_read_put_in_the_same_host_memory,
    transfers_of_every_size_keep_their_order_with_kernels,
    a_mapped_buffer_can_be_the_host_memory_of_a_transfer,
    a_small_write_leaves_what_a_kernel_put_beside_it,
    buffers_beyond_the_devices_own_memory_work_alike,
}

fn write<T>(cl: &Client, buffer: *mut c_void, offset: usize, from: *const [T]) {
    let len = from.len() * size_of::<T>();
    call!(clEnqueueWriteBuffer(cl.queue().raw(), buffer, 0, offset, len, from.cast(), 0, NO_WAITS, NO_EVENT));
}

fn read<T>(cl: &Client, buffer: *mut c_void, to: *mut [T]) {
    let len = to.len() * size_of::<T>();
    call!(clEnqueueReadBuffer(cl.queue().raw(), buffer, 0, 0, len, to.cast(), 0, NO_WAITS, NO_EVENT));
}

fn a_write_takes_what_an_earlier_read_put_in_the_same_host_memory(cl: &Client) {
    let program = cl.build(Route::Source, ADD);
    let buffers = [(); 2].map(|()| cl.buffer(&[0; 8]));
    let mut host = [-1; 8];
    let kernels = buffers.each_ref().map(|buffer| program.kernel("add").with(args![buffer, 1]));
    for turn in 0..40 {
        cl.queue().launch_unobserved(&kernels[turn % 2], 8).unwrap();
        read(cl, buffers[turn % 2].raw(), &raw mut host[..]);
        write(cl, buffers[1 - turn % 2].raw(), 0, &raw const host[..]);
    }
    assert_eq!((cl.read(&buffers[0]), host), (vec![40; 8], [40; 8]));
}

fn transfers_of_every_size_keep_their_order_with_kernels(cl: &Client) {
    let lengths = [1, 3 << 20, 1 << 18, 1 << 18, 1 << 18, 1 << 18, (1 << 18) + 1, 5, (1 << 20) + 3, 100];
    let buffer = cl.buffer(&vec![0; 3 << 20]);
    let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 7]);
    let inputs = lengths.map(|len| (len..2 * len).collect::<Vec<i32>>());
    let mut outputs = lengths.map(|len| vec![0; len as usize]);
    for (input, output) in inputs.iter().zip(&mut outputs) {
        write(cl, buffer.raw(), 0, &input[..]);
        cl.queue().launch_unobserved(&kernel, input.len()).unwrap();
        read(cl, buffer.raw(), &mut output[..]);
    }
    cl.queue().finish().unwrap();
    assert!(inputs.concat().iter().zip(outputs.concat()).all(|(input, output)| output == input + 7));
}

fn a_mapped_buffer_can_be_the_host_memory_of_a_transfer(cl: &Client) {
    for len in [100, 3 << 20] {
        let pinned = memory(create!(clCreateBuffer(cl.context(), CL_MEM_ALLOC_HOST_PTR, 8 * len, null_mut())).unwrap());
        let queue = cl.queue().raw();
        let raw = pinned.raw();
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        let start = create!(clEnqueueMapBuffer(queue, raw, 1, flags, 0, 8 * len, 0, NO_WAITS, NO_EVENT)).unwrap();
        // SAFETY: that many numbers are mapped there.
        let (input, output) = unsafe { std::slice::from_raw_parts_mut(start.cast::<i32>(), 2 * len) }.split_at_mut(len);
        input.iter_mut().zip(0..).for_each(|(number, index)| *number = index);
        let buffer = cl.buffer(&vec![0; len]);
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 2]);
        cl.queue().launch_unobserved(&kernel, len).unwrap();
        write(cl, buffer.raw(), 0, input);
        cl.queue().launch_unobserved(&kernel, len).unwrap();
        read(cl, buffer.raw(), output);
        cl.queue().finish().unwrap();
        assert!(output.iter().copied().eq(2..len as i32 + 2));
        call!(clEnqueueUnmapMemObject(queue, raw, start, 0, NO_WAITS, NO_EVENT));
    }
}

/// Where memory is not coherent, the host flushes whole lines of its cache.
fn a_small_write_leaves_what_a_kernel_put_beside_it(cl: &Client) {
    let buffer = cl.buffer(&[0; 256]);
    let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 0x0101_0101]);
    let mut expected = [0u8; 1024];
    for (offset, len) in [(5, 3), (63, 2), (100, 300), (256, 256), (1023, 1)] {
        cl.queue().launch(&kernel, 256).unwrap().wait().unwrap();
        let bytes = vec![100u8; len];
        write(cl, buffer.raw(), offset, &bytes[..]);
        expected = expected.map(|byte| byte + 1);
        expected[offset..][..len].fill(100);
        assert_eq!(bytemuck::cast_slice::<i32, u8>(&cl.read(&buffer)), expected);
    }
}

/// The cramped profile has room for only some of them.
fn buffers_beyond_the_devices_own_memory_work_alike(cl: &Client) {
    let program = cl.build(Route::Source, ADD);
    let len = 5 << 20;
    let buffers: Vec<_> = (0..4).map(|index| cl.buffer(&vec![index; len])).collect();
    for buffer in &buffers {
        cl.queue().launch_unobserved(&program.kernel("add").with(args![buffer, 10]), len).unwrap();
    }
    assert!(buffers.iter().zip(10..).all(|(buffer, expected)| cl.read(buffer) == vec![expected; len]));
}

#[test]
fn a_buffer_gets_its_first_contents_without_waiting_for_kernels() {
    testing::isolated(&[&testing::WATCHED, DISCRETE].concat(), || {
        let cl = testing::client();
        let program = cl.build(Route::Source, ADD);
        let other = cl.new_queue();
        let numbers = Vec::from_iter(0..1 << 20);
        let counter = cl.buffer(&[0]);
        let kernel = program.kernel("add").with(args![&counter, 1]);
        other.launch(&kernel, 1).unwrap().wait().unwrap();
        let buffer = holding("vkWaitSemaphores", || {
            // The driver takes the launch to be running until it has waited for it.
            other.launch(&kernel, 1).unwrap();
            other.flush();
            cl.buffer::<i32>(&numbers)
        });
        assert!(cl.read(&buffer) == numbers);
    });
}

#[test]
fn transfers_and_mappings_reuse_their_staging_memory() {
    testing::isolated(&[&testing::WATCHED, DISCRETE].concat(), || {
        let cl = testing::client();
        let bytes = ramp(10 << 20);
        let queue = cl.queue().raw();
        let buffer = cl.buffer(&bytes);
        let len = bytes.len();
        let round = || {
            [100, 1 << 20, len].into_iter().for_each(|len| cl.write(&buffer, &bytes[..len]));
            let raw = buffer.raw();
            let start = create!(clEnqueueMapBuffer(queue, raw, 1, CL_MAP_WRITE, 0, len, 0, NO_WAITS, NO_EVENT));
            call!(clEnqueueUnmapMemObject(queue, raw, start.unwrap(), 0, NO_WAITS, NO_EVENT));
            assert!(cl.read(&buffer) == bytes);
        };
        eventually(|| calls(["vkAllocateMemory", "vkCreateCommandPool"], round) == [0, 0]);
    });
}
