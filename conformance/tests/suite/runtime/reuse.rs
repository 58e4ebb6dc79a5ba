//! Memory that passes from one buffer to another, moves to the device, or is put together from several allocations.

use std::ptr::null_mut;

use scoria_conformance::cl3::device::CL_DEVICE_MAX_MEM_ALLOC_SIZE;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Route, args, testing};

use super::*;

#[test]
fn a_new_buffer_does_not_disturb_the_queued_users_of_a_released_one() {
    const WORDS: usize = 1 << 15;
    let cl = testing::client();
    let source = "kernel void k(global int *t, global int *sums) { sums[get_global_id(0)] += t[get_global_id(0)]; }";
    let program = cl.build(Route::Source, source);
    let queues = [(); 2].map(|()| cl.new_queue());
    let sums = [(); 2].map(|()| cl.buffer(&vec![0; WORDS]));
    let gate = cl.user_event();
    for round in 0..60 {
        let turn = round as usize % 2;
        let temporary = cl.buffer(&vec![round; WORDS]);
        let kernel = program.kernel("k").with(args![&temporary, &sums[turn]]);
        let gates = if round == 40 { &[&gate][..] } else { &[] };
        queues[turn].launch_after(&kernel, WORDS, gates).unwrap();
    }
    // The gated queue must not hold up the other, whose buffers may have its memory.
    queues[1].finish().unwrap();
    gate.set_status(0);
    queues[0].finish().unwrap();
    assert!(cl.read(&sums[0]) == vec![870; WORDS] && cl.read(&sums[1]) == vec![900; WORDS]);
}

#[test]
fn a_buffer_in_host_memory_keeps_its_contents_and_its_address_when_kernels_start_to_use_it() {
    const WORDS: usize = 1 << 16;
    let cl = testing::client();
    let pinned = memory(create!(clCreateBuffer(cl.context(), CL_MEM_ALLOC_HOST_PTR, 4 * WORDS, null_mut())).unwrap());
    let queue = cl.queue().raw();
    let raw = pinned.raw();
    let kernel = cl.build(Route::Source, ADD).kernel("add");
    call!(clSetKernelArg(kernel.raw(), 0, size_of::<usize>(), data(&raw)));
    call!(clSetKernelArg(kernel.raw(), 1, 4, data(&10)));
    let mut addresses = Vec::new();
    for round in 0..4 {
        let flags = CL_MAP_READ | CL_MAP_WRITE;
        let start = create!(clEnqueueMapBuffer(queue, raw, 1, flags, 0, 4 * WORDS, 0, NO_WAITS, NO_EVENT)).unwrap();
        // SAFETY: that many numbers are mapped there.
        let numbers = unsafe { std::slice::from_raw_parts_mut(start.cast::<i32>(), WORDS) };
        assert!(round == 0 || numbers.iter().all(|&number| number == 11 * round - 1), "round {round}");
        numbers.fill(11 * round);
        call!(clEnqueueUnmapMemObject(queue, raw, start, 0, NO_WAITS, NO_EVENT));
        cl.queue().launch_unobserved(&kernel, WORDS).unwrap();
        addresses.push(start);
    }
    cl.queue().finish().unwrap();
    assert_eq!(addresses, [addresses[0]; 4]);
}

/// Under the `least` profile it is larger than any allocation.
#[test]
fn a_buffer_of_more_than_a_gibibyte_is_one_run_of_addresses() {
    const BYTES: u64 = (1 << 30) + (1 << 20);
    let cl = testing::client();
    if cl.info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) < BYTES {
        return;
    }
    let large = memory(create!(clCreateBuffer(cl.context(), 0, BYTES as usize, null_mut())).unwrap());
    let source = "kernel void k(global int *x) { x[get_global_id(0) + (1 << 28) - 4] = get_global_id(0); }";
    let kernel = cl.build(Route::Source, source).kernel("k");
    call!(clSetKernelArg(kernel.raw(), 0, size_of::<usize>(), data(&large.raw())));
    cl.queue().launch_unobserved(&kernel, 8).unwrap();
    let mut found = [-1; 8];
    let to = found.as_mut_ptr().cast();
    call!(clEnqueueReadBuffer(cl.queue().raw(), large.raw(), 1, (1 << 30) - 16, 32, to, 0, NO_WAITS, NO_EVENT));
    assert_eq!(found, [0, 1, 2, 3, 4, 5, 6, 7]);
}
