//! Loads that the compiler may do for a whole sub-group at once, or through a texel buffer.

use std::ptr;

use scoria_conformance::cl3::memory::CL_MEM_USE_HOST_PTR;
use scoria_conformance::{Buffer, Client, Range, Route, args, testing};

const ITEMS: usize = 96;

/// Checks `out[i] = EXPRESSION` in groups that do and do not fill their sub-groups. `in` holds its own indices.
fn check(statements: &str, expected: impl Fn(u32) -> u32) {
    let cl = testing::client();
    let source = format!(
        "kernel void k(global const uint *in, global uint *out, uint zero) {{
             uint i = get_global_id(0), x = 0;
             {statements}
             out[i] = x;
         }}"
    );
    let program = cl.build(Route::Source, &source);
    let input = Vec::from_iter(0..4096u32);
    for group in [48, 12] {
        let mut out = [u32::MAX; ITEMS];
        cl.run(&program, "k", Range::new(ITEMS).local(group), args![&input, &mut out, 0u32]);
        assert_eq!(out, std::array::from_fn(|i| expected(i as u32)), "`{statements}` in groups of {group}");
    }
}

#[test]
fn evenly_spaced_loads_give_each_lane_its_own_element() {
    check("x = in[i] + in[4095 - i] * 2 + in[i * 31] * 4;", |i| i + (4095 - i) * 2 + i * 31 * 4);
    check("x = in[i / 8] + in[i % 24] * 100 + in[i / 12] * 10000;", |i| i / 8 + i % 24 * 100 + i / 12 * 10000);
    check("x = ((global const uchar *)in)[i + 1] + ((global const uint4 *)in)[i].w;", |i| {
        (if i % 4 == 3 { i / 4 + 1 } else { 0 }) + 4 * i + 3
    });
}

#[test]
fn an_index_may_wrap_in_lanes_that_do_not_load() {
    check("if (i >= 3) x = in[i - 3];", |i| i.saturating_sub(3));
    check("uint far = i + 0xfffffffb + zero; if (i < 5) x = in[(long)far - 0xfffffffb + 1];", |i| {
        (i + 1) * u32::from(i < 5)
    });
    check("if (zero) x = in[i + 0x10000000];", |_| 0);
}

#[test]
fn a_counter_is_not_uniform_after_lanes_have_left_its_loop_at_different_times() {
    check("uint k = 0; while (in[k] < i % 7) k++; x = in[k + i];", |i| i % 7 + i);
    check("uint k = i; if (i % 3 == 0) k = in[zero + 5] + i; x = in[k];", |i| i + if i % 3 == 0 { 5 } else { 0 });
    check("for (uint k = i, n = 0; n < 3 + zero; n++, k += i) x += in[k];", |i| 6 * i);
}

#[test]
fn loops_that_no_lane_enters_load_nothing_that_is_not_there() {
    // Lavapipe runs the outer loop's body once after its test has failed.
    for id in ["0", "i"] {
        let inner = format!("uint j = 0; do x += in[{id} + j]; while (++j < zero);");
        check(&format!("for (uint k = 0; k < zero; k++) {{ {inner} x += in[{id} + k]; }}"), |_| 0);
    }
}

#[test]
fn a_load_sees_a_store_through_another_argument_that_is_the_same_buffer() {
    let cl = testing::client();
    let source = "kernel void k(global int *to, global const int *from, int iterations) {
        for (int i = 0; i < iterations; i++) to[get_global_id(0)] = from[get_global_id(0)] + 1;
    }";
    let (program, [a, b]) = (cl.build(Route::Source, source), [(); 2].map(|()| cl.buffer(&[10; 32])));
    cl.run(&program, "k", 32, args![&a, &b, 5]);
    cl.run(&program, "k", 32, args![&b, &b, 5]);
    assert_eq!([cl.read(&a), cl.read(&b)], [[11; 32], [15; 32]]);
}

/// A page of the application's, between two that cannot be read.
fn fenced_page(cl: &Client) -> Buffer<u32> {
    const PAGE: usize = 1 << 16;
    let open = libc::PROT_READ | libc::PROT_WRITE;
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: the mapping is new and is never unmapped, and the buffer covers only its readable part.
    unsafe {
        let page = libc::mmap(ptr::null_mut(), 3 * PAGE, libc::PROT_NONE, flags, -1, 0).byte_add(PAGE);
        assert_eq!(libc::mprotect(page, PAGE, open), 0);
        page.write_bytes(1, PAGE);
        cl.buffer_at(CL_MEM_USE_HOST_PTR, page.cast(), PAGE / 4)
    }
}

#[test]
fn a_stencil_stays_within_the_applications_own_memory() {
    testing::isolated(&[], || {
        let cl = testing::client();
        let source = "kernel void k(global const uint *in, global uint *out) {
            uint i = get_global_id(0), last = get_global_size(0) - 1;
            out[i] = (i > 0 ? in[i - 1] & 1 : 0) + (i < last ? in[i + 1] & 1 : 0);
        }";
        let page = fenced_page(&cl);
        let mut out = vec![0u32; 1 << 14];
        cl.run(&cl.build(Route::Source, source), "k", 1 << 14, args![&page, &mut out]);
        assert!(out[0] == 1 && out[out.len() - 1] == 1 && out[1..out.len() - 1].iter().all(|&sum| sum == 2));
    });
}

#[test]
fn groups_keep_their_local_memory_apart_however_many_there_are() {
    let cl = testing::client();
    let source = "kernel void k(global uint *out) {
        local uint words[WORDS];
        words[WORDS - 1 - get_local_id(0)] = get_global_id(0);
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = words[WORDS - 8 + get_local_id(0)];
    }";
    let mut out = vec![0u32; 8 * 5000];
    let words =
        format!("-DWORDS={}", cl.info::<u64>(scoria_conformance::cl3::device::CL_DEVICE_LOCAL_MEM_SIZE) / 4 - 100);
    cl.run(&cl.build_with(Route::Source, source, &words), "k", Range::new(out.len()).local(8), args![&mut out]);
    assert!(out.iter().zip(0..).all(|(&found, i)| found == i ^ 7));
}

#[test]
fn an_offset_may_lead_from_one_buffer_into_another() {
    let cl = testing::client();
    let source = "
        kernel void apart(global int *a, global int *b, global int *out) { out[get_global_id(0)] = a[b - a + get_global_id(0)]; }
        kernel void measure(global int *a, global int *b, global long *distance) { *distance = b - a; }
        kernel void stored(global int *a, global int *b, global long *distance, global int *out) {
            out[get_global_id(0)] = a[*distance + get_global_id(0)];
        }
        kernel void given(global int *a, global int *b, long distance, global int *out) {
            if (get_global_id(0) % 3) out[get_global_id(0)] = a[distance + get_global_id(0)];
        }";
    // The large one has a block of memory to itself.
    let contents = [(0..64).collect::<Vec<i32>>(), (1000..3_000_000).collect()];
    for route in Route::ALL {
        for (first, second) in [(0, 1), (1, 0)] {
            let a = cl.buffer(&contents[first]);
            let b = cl.buffer(&contents[second]);
            let program = cl.build(route, source);
            let mut outs = [[0; 32]; 3];
            let mut distance = [0i64];
            let [apart, stored, given] = &mut outs;
            cl.run(&program, "apart", 32, args![&a, &b, apart]);
            cl.run(&program, "measure", 1, args![&a, &b, &mut distance]);
            cl.run(&program, "stored", 32, args![&a, &b, &distance, stored]);
            cl.run(&program, "given", 32, args![&a, &b, distance[0], given]);
            let expected = &contents[second][..32];
            assert_eq!([&outs[0], &outs[1]], [expected; 2], "{route:?}");
            assert!((0..32).all(|i| outs[2][i] == if i % 3 == 0 { 0 } else { expected[i] }), "{route:?}: {outs:?}");
        }
    }
}
