//! Addresses that a GPU's code shortens, shares or reorders.

use scoria_conformance::{Range, Route, args, testing};

#[test]
fn offsets_may_be_negative_and_wrap_on_the_way() {
    let cl = testing::client();
    let source = "kernel void k(global const int *in, global int *out, int back, ulong huge) {
        int i = get_global_id(0);
        global const int *end = in + 200, *p = i % 2 ? end : in + 100;
        out[i] = end[back - i] + 1000 * in[huge + i - huge + 3] + 1000000 * p[-i - 1];
        for (global const int *q = end - i; q > in + 130; q -= 40) out[i + 32] += q[-1];
    }";
    let input = Vec::from_iter(0..200);
    let sum = |i: i32| (131..=200 - i).rev().step_by(40).map(|q| q - 1).sum::<i32>();
    let first = |i: i32| 193 - i + 1000 * (i + 3) + 1_000_000 * (99 + i % 2 * 100 - i);
    for route in Route::ALL {
        let mut out = vec![0; 64];
        cl.run(&cl.build(route, source), "k", 32, args![&input, &mut out, -7, 0xf123_4567_89ab_cdefu64]);
        assert_eq!(out, Vec::from_iter((0..32).map(first).chain((0..32).map(sum))), "{route:?}");
    }
}

#[test]
fn an_index_may_be_computed_from_a_variables_address() {
    let cl = testing::client();
    let source = "global int table[4];
        kernel void tell(global ulong *address) { *address = (ulong)table; }
        kernel void k(global int *out, ulong address) { out[(ulong)&table[get_global_id(0)] - address] = 7; }";
    let program = cl.build(Route::Source, source);
    let mut address = [0u64];
    let mut out = [0; 8];
    cl.run(&program, "tell", 1, args![&mut address]);
    cl.run(&program, "k", 2, args![&mut out, address[0]]);
    assert_eq!(out, [7, 0, 0, 0, 7, 0, 0, 0]);
}

#[test]
fn a_load_stays_behind_a_store_when_its_arguments_overlap() {
    let cl = testing::client();
    for qualifier in ["", "restrict"] {
        let source = format!(
            "kernel void k(global int *{qualifier} to, global const int *{qualifier} from) {{
                 int i = 4 * get_global_id(0);
                 to[i + 1] = from[i] + 1; to[i + 2] = from[i + 1] + 1; to[i + 3] = from[i + 2] + 1;
             }}"
        );
        let (program, [a, b]) = (cl.build(Route::Source, &source), [(); 2].map(|()| cl.buffer(&[10; 8])));
        cl.run(&program, "k", 2, args![&a, &b]);
        cl.run(&program, "k", 2, args![&b, &b]);
        assert_eq!([cl.read(&a), cl.read(&b)], [[10, 11, 11, 11].repeat(2), [10, 11, 12, 13].repeat(2)]);
    }
}

#[test]
fn a_load_sees_a_store_through_a_pointer_from_memory() {
    let cl = testing::client();
    let source = "kernel void k(global int *x, global int *global *slots, global int *out) {
        int i = get_global_id(0), before = x[i];
        slots[i] = &x[i];
        barrier(CLK_GLOBAL_MEM_FENCE);
        *slots[i ^ 1] = 50 + i;
        barrier(CLK_GLOBAL_MEM_FENCE);
        out[i] = x[i] - before;
    }";
    let x = cl.buffer(&[50; 8]);
    let slots = cl.buffer(&[0u64; 8]);
    let mut out = [0; 8];
    cl.run(&cl.build(Route::Source, source), "k", Range::new(8).local(8), args![&x, &slots, &mut out]);
    assert_eq!(out, std::array::from_fn(|i| i as i32 ^ 1));
}

#[test]
fn large_private_arrays_of_mixed_elements_stay_each_work_items_own() {
    let cl = testing::client();
    let source = "kernel void k(global ulong *out, uint n) {
        struct { uchar byte; ushort word; ulong wide; } items[600];
        uint id = get_global_id(0);
        for (uint i = 0; i < n; i++) items[i].byte = i + id, items[i].word = i * id, items[i].wide = (ulong)id << 32 | i;
        uint at = id * 7 % n;
        out[id] = items[at].wide + items[at].word + ((uchar *)items)[16 * at] + ((uint *)items)[4 * at + 3];
    }";
    let expected = |id: u64| {
        let at = id * 7 % 600;
        (id << 32 | at) + at * id % 65536 + (at + id) % 256 + id
    };
    for route in Route::ALL {
        let mut out = vec![0u64; 100];
        cl.run(&cl.build(route, source), "k", Range::new(100).local(20), args![&mut out, 600u32]);
        assert_eq!(out, Vec::from_iter((0..100).map(expected)), "{route:?}");
    }
}

#[test]
fn unroll_hints_change_no_result() {
    let cl = testing::client();
    let source = "kernel void k(global uint *x, uint n) {
        local uint shared[8];
        uint id = get_local_id(0), own[40], sum = 0;
        #pragma unroll
        for (int i = 0; i < 40; i++) own[i] = x[id] * i;
        #pragma unroll 4
        for (uint i = 0; i < n; i++) sum = sum * 3 + own[i];
        #pragma unroll 1
        for (int i = 0; i < 3; i++) sum += own[i];
        #pragma unroll
        for (int i = 0; i < 3; i++) {
            shared[id] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            sum = shared[(id + 1) % 8];
            barrier(CLK_LOCAL_MEM_FENCE);
        }
        x[id] = sum;
    }";
    for route in Route::ALL {
        let program = cl.build(route, source);
        for n in [0, 3, 4, 11u32] {
            let mut x: [u32; 8] = std::array::from_fn(|id| id as u32);
            cl.run(&program, "k", Range::new(8).local(8), args![&mut x, n]);
            let unit = (0..n).fold(0, |sum, i| sum * 3 + i) + 3;
            assert_eq!(x, std::array::from_fn(|id| (id as u32 + 3) % 8 * unit), "{route:?}, {n} iterations");
        }
    }
}
