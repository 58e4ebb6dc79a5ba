//! Buffers on the application's own memory.

use std::ptr::null_mut;

use scoria_conformance::cl3::device::{
    CL_DEVICE_HOST_UNIFIED_MEMORY, CL_DEVICE_SVM_CAPABILITIES, CL_DEVICE_SVM_FINE_GRAIN_BUFFER,
};
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Client, Route, args, testing};

use super::*;

on_both_memory_paths! {
    memory_that_cannot_be_written_can_be_used_and_mapped,
    vectors_are_right_at_any_alignment_and_in_place_where_memory_is_unified,
}

const PAGES: usize = 3 * 4096;

/// Pages that hold a ramp and are never unmapped.
fn pages(access: i32) -> *mut u8 {
    // SAFETY: the mapping is new, and as long as what is copied to it.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        let start = libc::mmap(null_mut(), PAGES, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0);
        start.cast::<u8>().copy_from(ramp(PAGES).as_ptr(), PAGES);
        assert_eq!(libc::mprotect(start, PAGES, access), 0);
        start.cast()
    }
}

fn mapped(cl: &Client, buffer: *mut c_void) -> [u8; 8192] {
    let pointer = create!(clEnqueueMapBuffer(cl.queue().raw(), buffer, 1, CL_MAP_READ, 0, 8192, 0, NO_WAITS, NO_EVENT));
    let bytes = *shared(pointer.unwrap());
    call!(clEnqueueUnmapMemObject(cl.queue().raw(), buffer, pointer.unwrap(), 0, NO_WAITS, NO_EVENT));
    bytes
}

fn memory_that_cannot_be_written_can_be_used_and_mapped(cl: &Client) {
    let program = cl.build(Route::Source, "kernel void last(global uchar *in, global uchar *out) { *out = in[8191]; }");
    for (offset, flags) in [(0, CL_MEM_READ_ONLY), (3, CL_MEM_READ_ONLY), (16, CL_MEM_READ_WRITE)] {
        // SAFETY: the pages stay, and are long enough.
        let buffer = unsafe { cl.buffer_at(flags | CL_MEM_USE_HOST_PTR, pages(libc::PROT_READ).add(offset), 8192) };
        let mut last = [0u8];
        let expected = &ramp(PAGES)[offset..][..8192];
        cl.run(&program, "last", 1, args![&buffer, &mut last]);
        assert!(last[0] == expected[8191] && mapped(cl, buffer.raw()) == expected, "at {offset}");
    }
}

fn vectors_are_right_at_any_alignment_and_in_place_where_memory_is_unified(cl: &Client) {
    let program = cl.build(Route::Source, "kernel void flip(global ulong8 *x) { x[get_global_id(0)] ^= ~0ul; }");
    for offset in [0, 1, 2, 4, 8, 16, 48] {
        let start = pages(libc::PROT_READ | libc::PROT_WRITE);
        // SAFETY: the pages stay, and are long enough.
        let buffer = unsafe { cl.buffer_at(CL_MEM_USE_HOST_PTR, start.add(offset), 8192) };
        cl.run(&program, "flip", 128, args![&buffer]);
        let mut expected = ramp(PAGES);
        expected[offset..][..8192].iter_mut().for_each(|byte| *byte = !*byte);
        // A device that stores only words would disturb the bytes around a range that starts within one.
        let stores_bytes = cl.info::<u64>(CL_DEVICE_SVM_CAPABILITIES) & CL_DEVICE_SVM_FINE_GRAIN_BUFFER != 0;
        if cl.info::<u32>(CL_DEVICE_HOST_UNIFIED_MEMORY) == 0 || (offset % 4 != 0 && !stores_bytes) {
            mapped(cl, buffer.raw());
        }
        assert!(shared::<[u8; PAGES]>(start.cast())[..] == expected, "at {offset}");
    }
}
