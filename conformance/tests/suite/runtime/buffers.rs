//! Buffers, on unified and on staged memory.

use std::ptr::{null, null_mut};

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Arg, Client, Route, args, testing};

use super::*;

on_both_memory_paths! {
    a_large_write_at_an_odd_offset_reads_back,
    boxes_move_exactly_their_bytes,
    a_transfer_of_no_bytes_succeeds_and_changes_nothing,
    a_fill_of_any_pattern_stays_within_its_range,
    a_mapping_shows_a_kernels_results_and_feeds_the_next,
    host_memory_of_any_alignment_is_current_once_mapped,
    a_kernel_on_a_sub_buffer_changes_only_that_part,
}

fn a_large_write_at_an_odd_offset_reads_back(cl: &Client) {
    let bytes = ramp(9 << 20 | 5);
    let queue = cl.queue().raw();
    let buffer = cl.buffer(&vec![255u8; bytes.len() + 4]);
    call!(clEnqueueWriteBuffer(queue, buffer.raw(), 0, 3, bytes.len(), bytes.as_ptr().cast(), 0, NO_WAITS, NO_EVENT));
    assert!(cl.read(&buffer) == [&[255; 3], &bytes[..], &[255]].concat());
}

fn a_transfer_of_no_bytes_succeeds_and_changes_nothing(cl: &Client) {
    let buffer = cl.buffer(&[1u8, 2]);
    let queue = cl.queue().raw();
    let mut host = [9u8];
    call!(clEnqueueWriteBuffer(queue, buffer.raw(), 1, 0, 0, host.as_ptr().cast(), 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueCopyBuffer(queue, buffer.raw(), buffer.raw(), 0, 1, 0, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueReadBuffer(queue, buffer.raw(), 1, 2, 0, host.as_mut_ptr().cast(), 0, NO_WAITS, NO_EVENT));
    assert_eq!((cl.read(&buffer), host), (vec![1, 2], [9]));
}

fn boxes_move_exactly_their_bytes(cl: &Client) {
    let host = ramp(8 * 4 * 3);
    let queue = cl.queue().raw();
    let mut back = [0u8; 3 * 2 * 2];
    let first = cl.buffer(&[0u8; 10 * 5 * 4]);
    let second = cl.buffer(&[0u8; 6 * 3 * 3]);
    let [in_host, in_first, in_second, corner, region] = [[1, 2, 1], [4, 1, 2], [3, 1, 0], [0; 3], [3usize, 2, 2]];
    let [in_host, in_first, in_second, corner, region] =
        [&in_host, &in_first, &in_second, &corner, &region].map(|a| a.as_ptr());
    let from = host.as_ptr().cast();
    let to = back.as_mut_ptr().cast();
    let a = first.raw();
    let b = second.raw();
    call!(clEnqueueWriteBufferRect(queue, a, 0, in_first, in_host, region, 10, 50, 8, 32, from, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueCopyBufferRect(queue, a, b, in_first, in_second, region, 10, 50, 6, 18, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueReadBufferRect(queue, b, 1, in_second, corner, region, 6, 18, 0, 0, to, 0, NO_WAITS, NO_EVENT));
    assert_eq!(back, [49, 50, 51, 57, 58, 59, 81, 82, 83, 89, 90, 91]);
    for buffer in [first, second] {
        assert_eq!(cl.read(&buffer).iter().filter(|&&byte| byte != 0).count(), back.len());
    }
}

fn a_fill_of_any_pattern_stays_within_its_range(cl: &Client) {
    for unit in [1, 2, 4, 8, 128] {
        let pattern = ramp(unit);
        let size = unit * 70_001;
        let buffer = cl.buffer(&vec![255u8; size + 2 * unit]);
        let from = pattern.as_ptr().cast();
        call!(clEnqueueFillBuffer(cl.queue().raw(), buffer.raw(), from, unit, unit, size, 0, NO_WAITS, NO_EVENT));
        assert!(cl.read(&buffer) == [vec![255; unit], pattern.repeat(70_001), vec![255; unit]].concat(), "{unit}");
    }
}

/// Maps `len` numbers from the one at `first`, and unmaps them after `visit`.
fn mapped(cl: &Client, buffer: *mut c_void, flags: u64, first: usize, len: usize, visit: impl FnOnce(&mut [i32])) {
    let queue = cl.queue().raw();
    let start =
        create!(clEnqueueMapBuffer(queue, buffer, 1, flags, 4 * first, 4 * len, 0, NO_WAITS, NO_EVENT)).unwrap();
    let count: u32 = query!(clGetMemObjectInfo(buffer, CL_MEM_MAP_COUNT));
    assert_eq!(count, 1);
    // SAFETY: that many numbers are mapped there.
    visit(unsafe { std::slice::from_raw_parts_mut(start.cast(), len) });
    call!(clEnqueueUnmapMemObject(queue, buffer, start, 0, NO_WAITS, NO_EVENT));
}

fn a_mapping_shows_a_kernels_results_and_feeds_the_next(cl: &Client) {
    let buffer = cl.buffer(&[1, 2, 3, 4, 5]);
    let add = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 10]);
    cl.queue().launch(&add, 5).unwrap();
    mapped(cl, buffer.raw(), CL_MAP_READ | CL_MAP_WRITE, 1, 2, |numbers| numbers.swap(0, 1));
    mapped(cl, buffer.raw(), CL_MAP_WRITE_INVALIDATE_REGION, 4, 1, |numbers| numbers[0] = -7);
    cl.queue().launch(&add, 5).unwrap();
    mapped(cl, buffer.raw(), CL_MAP_READ, 0, 5, |numbers| assert_eq!(numbers, [21, 23, 22, 24, 3]));
}

fn host_memory_of_any_alignment_is_current_once_mapped(cl: &Client) {
    let program = cl.build(Route::Source, ADD);
    for misalignment in [0, 1, 32] {
        let mut storage = vec![5; 4096];
        let skipped = storage.as_ptr().align_offset(4096) + misalignment;
        let host = storage[skipped..].as_mut_ptr();
        // SAFETY: the storage outlives the buffer and its commands.
        let buffer = unsafe { cl.buffer_at(CL_MEM_USE_HOST_PTR, host, 1500) };
        cl.run(&program, "add", 1500, args![&buffer, 2]);
        mapped(cl, buffer.raw(), CL_MAP_WRITE, 1, 1499, |numbers| {
            assert_eq!((numbers.as_mut_ptr(), &*numbers), (host.wrapping_add(1), &[7; 1499][..]));
            numbers[0] = 100;
        });
        cl.run(&program, "add", 1500, args![&buffer, 1]);
        assert_eq!(cl.read(&buffer)[..3], [8, 101, 8]);
    }
}

fn sub_buffer(parent: *mut c_void, flags: u64, region: [usize; 2]) -> Result<Memory, i32> {
    create!(clCreateSubBuffer(parent, flags, CL_BUFFER_CREATE_TYPE_REGION, region.as_ptr().cast())).map(memory)
}

fn a_kernel_on_a_sub_buffer_changes_only_that_part(cl: &Client) {
    let parent = cl.buffer(&[0; 40]);
    let part = sub_buffer(parent.raw(), 0, [128, 16]).unwrap();
    cl.run(&cl.build(Route::Source, ADD), "add", 4, [Arg::Memory(part.raw()), 9.into()]);
    assert_eq!(cl.read(&parent), [&[0; 32][..], &[9; 4], &[0; 4]].concat());
}

#[test]
fn staged_mappings_cannot_both_write_the_same_bytes() {
    testing::isolated(DISCRETE, || {
        let cl = testing::client();
        let buffer = cl.buffer(&[0; 8]);
        let queue = cl.queue().raw();
        mapped(&cl, buffer.raw(), CL_MAP_WRITE, 0, 4, |_| {
            let again = create!(clEnqueueMapBuffer(queue, buffer.raw(), 1, CL_MAP_WRITE, 12, 8, 0, NO_WAITS, NO_EVENT));
            assert_eq!(again, Err(CL_INVALID_OPERATION));
        });
    });
}

#[test]
fn creating_a_buffer_checks_flags_size_and_host_pointer() {
    let cl = testing::client();
    let mut host = [0u8; 4];
    let host = host.as_mut_ptr().cast();
    let cases = [
        (CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 4, null_mut(), CL_INVALID_VALUE),
        (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 4, host, CL_INVALID_VALUE),
        (1 << 40, 4, null_mut(), CL_INVALID_VALUE),
        (0, 0, null_mut(), CL_INVALID_BUFFER_SIZE),
        (0, usize::MAX, null_mut(), CL_INVALID_BUFFER_SIZE),
        (0, 4, host, CL_INVALID_HOST_PTR),
        (CL_MEM_COPY_HOST_PTR, 4, null_mut(), CL_INVALID_HOST_PTR),
    ];
    for (flags, size, host, code) in cases {
        assert_eq!(create!(clCreateBuffer(cl.context(), flags, size, host)), Err(code), "{flags:#x}, {size}");
    }
}

#[test]
fn a_sub_buffer_inherits_flags_and_cannot_widen_them() {
    let cl = testing::client();
    let flags = CL_MEM_READ_ONLY | CL_MEM_HOST_WRITE_ONLY;
    let parent = memory(create!(clCreateBuffer(cl.context(), flags, 512, null_mut())).unwrap());
    let part = sub_buffer(parent.raw(), 0, [256, 256]).unwrap();
    let inherited: u64 = query!(clGetMemObjectInfo(part.raw(), CL_MEM_FLAGS));
    assert_eq!(inherited, flags);
    let refusal = |parent: &Memory, flags, region| sub_buffer(parent.raw(), flags, region).unwrap_err();
    assert_eq!(refusal(&parent, CL_MEM_READ_WRITE, [0, 4]), CL_INVALID_VALUE);
    assert_eq!(refusal(&parent, 0, [384, 129]), CL_INVALID_VALUE);
    assert_eq!(refusal(&parent, 0, [64, 4]), CL_MISALIGNED_SUB_BUFFER_OFFSET);
    assert_eq!(refusal(&part, 0, [0, 4]), CL_INVALID_MEM_OBJECT);
    let queue = cl.queue().raw();
    let to = &mut [0u8; 4];
    let read = status!(clEnqueueReadBuffer(queue, part.raw(), 1, 0, 4, to.as_mut_ptr().cast(), 0, NO_WAITS, NO_EVENT));
    assert_eq!(read, CL_INVALID_OPERATION);
}

#[test]
fn a_copy_is_refused_out_of_range_over_itself_or_with_a_pipe() {
    let cl = testing::client();
    let buffer = cl.buffer(&[0u8; 256]);
    let pipe = cl.pipe(4, 64).unwrap();
    let whole = buffer.raw();
    let half = sub_buffer(buffer.raw(), 0, [128, 128]).unwrap();
    let copy = |to, from_offset, to_offset, size| {
        status!(clEnqueueCopyBuffer(cl.queue().raw(), whole, to, from_offset, to_offset, size, 0, NO_WAITS, NO_EVENT))
    };
    assert_eq!(copy(whole, 0, 128, 128), CL_SUCCESS);
    assert_eq!(copy(whole, 0, 129, 128), CL_INVALID_VALUE);
    assert_eq!(copy(whole, usize::MAX, 0, 2), CL_INVALID_VALUE);
    assert_eq!(copy(whole, 0, 127, 128), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(half.raw(), 120, 0, 9), CL_MEM_COPY_OVERLAP);
    assert_eq!(copy(pipe.raw(), 0, 0, 4), CL_INVALID_MEM_OBJECT);
}

#[test]
fn creating_a_pipe_checks_flags_sizes_and_properties() {
    let cl = testing::client();
    let pipe = |flags, size, packets, list| create!(clCreatePipe(cl.context(), flags, size, packets, list));
    assert_eq!(pipe(CL_MEM_READ_ONLY, 4, 4, null()), Err(CL_INVALID_VALUE));
    assert_eq!(pipe(0, 0, 4, null()), Err(CL_INVALID_PIPE_SIZE));
    assert_eq!(pipe(0, 4, 0, null()), Err(CL_INVALID_PIPE_SIZE));
    assert_eq!(pipe(0, u32::MAX, 4, null()), Err(CL_INVALID_PIPE_SIZE));
    assert_eq!(pipe(0, 1024, u32::MAX, null()), Err(CL_MEM_OBJECT_ALLOCATION_FAILURE));
    assert_eq!(pipe(0, 4, 4, [1, 1, 0].as_ptr()), Err(CL_INVALID_VALUE));
}

#[test]
fn releasing_buffers_on_host_memory_leaves_room_for_new_ones() {
    #[repr(align(4096))]
    struct Page([u8; 4096]);
    // Alone, since any other test's buffers would hide a wrong count of Vulkan's allocations.
    testing::isolated(&[], || {
        let cl = testing::client();
        let mut page = Box::new(Page([0; 4096]));
        for _ in 0..8 {
            // SAFETY: the page outlives the buffer.
            drop(unsafe { cl.buffer_at(CL_MEM_USE_HOST_PTR, page.0.as_mut_ptr(), 4096) });
            assert_eq!(create!(clCreateBuffer(cl.context(), 0, 40 << 20, null_mut())).map(memory).err(), None);
        }
    });
}

#[test]
fn nothing_changes_an_immutable_buffer_or_a_part_of_it() {
    const IMMUTABLE: u64 = 1 << 6;
    let cl = testing::client();
    let mut words = [3, 4];
    let host = words.as_mut_ptr().cast();
    let make = |flags, host| create!(clCreateBuffer(cl.context(), IMMUTABLE | flags, 8, host)).map(memory);
    let refused = [make(0, ptr::null_mut()).err(), make(CL_MEM_COPY_HOST_PTR | CL_MEM_READ_WRITE, host).err()];
    assert_eq!(refused, [Some(CL_INVALID_VALUE); 2]);
    let whole = make(CL_MEM_COPY_HOST_PTR, host).unwrap();
    let other = cl.buffer(&[0, 0]);
    let queue = cl.queue().raw();
    let part =
        create!(clCreateSubBuffer(whole.raw(), CL_MEM_READ_ONLY, CL_BUFFER_CREATE_TYPE_REGION, data(&[0usize, 4])));
    let part = memory(part.unwrap());
    for raw in [whole.raw(), part.raw()] {
        let changes = [
            status!(clEnqueueWriteBuffer(queue, raw, 1, 0, 4, data(&0), 0, NO_WAITS, NO_EVENT)),
            status!(clEnqueueFillBuffer(queue, raw, data(&0), 4, 0, 4, 0, NO_WAITS, NO_EVENT)),
            status!(clEnqueueCopyBuffer(queue, other.raw(), raw, 0, 0, 4, 0, NO_WAITS, NO_EVENT)),
        ];
        assert_eq!(changes, [CL_INVALID_OPERATION; 3]);
    }
    call!(clEnqueueCopyBuffer(queue, whole.raw(), other.raw(), 0, 0, 8, 0, NO_WAITS, NO_EVENT));
    assert_eq!(cl.read(&other), [3, 4]);
}
