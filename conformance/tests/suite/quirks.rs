//! The bugs of lavapipe that would give a wrong answer or a crash. These hold on any device.

use std::ptr;

use scoria_conformance::{Arg, Client, Random, Range, Route, args, cl3::memory::CL_MEM_USE_HOST_PTR, testing};

const CUT_SHORT: &str = "the event failed";

/// Runs `iterations` turns of a loop that no optimiser can shorten, split by `source` in any way.
fn check_long_loop(source: &str) {
    let printed = testing::isolated(&[("SCORIA_LOG", "error")], || {
        let cl = testing::client();
        let program = cl.build(Route::Source, &format!("#define TURN x = x * x + 7 ^ x >> 3\n{source}"));
        let after = |iterations| (0..iterations).fold(1u32, |x, _| x.wrapping_mul(x).wrapping_add(7) ^ x >> 3);
        let mut out = [1u32; 4];
        cl.run(&program, "spin", 4, args![&mut out, 4000u32]);
        assert_eq!(out, [after(4000); 4]);

        let mut out = [1u32; 4];
        match cl.try_run(&program, "spin", 4, args![&mut out, 2_000_000u32]) {
            Ok(()) => assert_eq!(out, [after(2_000_000); 4]),
            Err(_) => println!("{CUT_SHORT}"),
        }
    });
    assert_eq!(printed.stdout.contains(CUT_SHORT), printed.stderr.contains("Mesa"), "{printed:?}");
}

#[test]
fn a_long_loop_finishes_or_fails_its_event_with_advice() {
    check_long_loop(
        "kernel void spin(global uint *out, uint iterations) {
            uint x = out[get_global_id(0)];
            for (uint k = 0; k < iterations; k++) TURN;
            out[get_global_id(0)] = x;
        }",
    );
}

#[test]
fn many_short_loops_before_an_early_return_finish_or_fail_too() {
    check_long_loop(
        "kernel void spin(global uint *out, uint iterations) {
            uint x = out[get_global_id(0)];
            for (uint k = 0; k < 2000; k++)
                for (uint j = 0; j < iterations / 2000; j++) TURN;
            out[get_global_id(0)] = x;
            if (iterations > 0) return;
            out[0] = 0;
        }",
    );
}

const GUARDED: &str = "
    kernel void branch(global const int *p, ulong at, ulong length, global int *out) {
        if (at < length) out[get_global_id(0)] = p[at];
    }
    kernel void lanes(global const int *p, ulong at, ulong length, global int *out) {
        if (get_global_id(0) + at < length) out[get_global_id(0)] = p[at];
    }
    kernel void loop(global const int *p, ulong at, ulong length, global int *out) {
        for (ulong k = at; k < length; k++) out[get_global_id(0)] += p[k];
    }
    kernel void copy(global const int *p, ulong at, ulong length, global int *out) {
        typedef struct { int words[8]; } Block;
        if (at < length) ((global Block *)out)[get_global_id(0) / 8] = *(global const Block *)(p + at);
    }
    kernel void leave(global const int *p, ulong at, ulong length, global int *out) {
        if (at >= length) return;
        out[get_global_id(0)] = p[at];
    }";

fn check_guarded_loads(cl: &Client, pointer: &dyn Fn() -> Arg<'static>, length: u64) {
    for route in Route::ALL {
        let program = cl.build(route, GUARDED);
        for name in ["branch", "lanes", "loop", "copy", "leave"] {
            let mut out = [5; 32];
            cl.run(&program, name, Range::new(32).local(16), args![pointer(), length, length, &mut out]);
            assert_eq!(out, [5; 32], "{route:?} {name}");
        }
    }
}

#[test]
fn a_guarded_load_from_null_does_not_run() {
    testing::isolated(&[], || check_guarded_loads(&testing::client(), &|| Arg::Null, 0));
}

#[test]
fn a_guarded_load_from_a_guard_page_does_not_run() {
    const BYTES: usize = 1 << 16;
    testing::isolated(&[], || {
        let cl = testing::client();
        // SAFETY: the mapping is new and is never unmapped, and the buffer covers only its readable half.
        let buffer = unsafe {
            let pages =
                libc::mmap(ptr::null_mut(), 2 * BYTES, libc::PROT_NONE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS, -1, 0);
            assert_eq!(libc::mprotect(pages, BYTES, libc::PROT_READ | libc::PROT_WRITE), 0);
            cl.buffer_at(CL_MEM_USE_HOST_PTR, pages.cast::<i32>(), BYTES / 4)
        };
        check_guarded_loads(&cl, &|| Arg::Memory(buffer.raw()), BYTES as u64 / 4);
    });
}

#[test]
fn a_value_loaded_in_a_loop_outlives_the_iterations_of_other_lanes() {
    let source = "
        kernel void seek(global const int *steps, global int *out) {
            int at = get_global_id(0), step;
            do step = steps[at++]; while (step % 5 != 0);
            out[get_global_id(0)] = 100 * step + at;
        }";
    let cl = testing::client();
    let steps: Vec<i32> = (1..=20).collect();
    for route in Route::ALL {
        // Thirteen work-items leave some lanes of a sub-group idle.
        let mut out = [0; 13];
        cl.run(&cl.build(route, source), "seek", Range::new(13).local(13), args![&steps, &mut out]);
        assert_eq!(out, std::array::from_fn(|i| 505 * (i as i32 / 5 + 1)), "{route:?}");
    }
}

#[test]
fn fences_that_only_some_work_items_pass_do_not_weaken_a_barrier() {
    let cl = testing::client();
    let steps = [
        "mem_fence(CLK_LOCAL_MEM_FENCE)",
        "atomic_fetch_add_explicit(&count, 1, memory_order_acq_rel)",
        "sub_group_barrier(CLK_LOCAL_MEM_FENCE)",
        "x += *(volatile global int *)turns - *turns",
    ];
    for step in steps {
        let source = format!(
            "kernel void k(global int *turns, global int *out) {{
                 local int shared[128];
                 local atomic_int count;
                 int id = get_local_id(0), x = id;
                 for (int i = id / 64 * *turns; i > 0; i--) {step};
                 shared[id] = x;
                 barrier(CLK_LOCAL_MEM_FENCE);
                 out[id] = shared[127 - id];
             }}"
        );
        let program = cl.build_with(Route::Source, &source, "-cl-std=CL3.0");
        let mut out = vec![-1; 128];
        cl.run(&program, "k", Range::new(128).local(128), args![&[5], &mut out]);
        assert!(out.iter().copied().eq((0..128).rev()), "{step}: {out:?}");
    }
}

#[test]
fn a_double_can_be_exchanged_atomically() {
    let cl = testing::client();
    let source = "
        #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
        kernel void k(global double *p, int n) { p[1] = atomic_exchange((global atomic_double *)p, (double)n); }";
    if !cl.has_extension("cl_khr_int64_base_atomics") {
        return assert!(cl.try_source(source, "-cl-std=CL3.0").is_err());
    }
    let mut values = [0.5, 0.0];
    cl.run(&cl.build_with(Route::Source, source, "-cl-std=CL3.0"), "k", 1, args![&mut values, 3]);
    assert_eq!(values, [3.0, 0.5]);
}

#[test]
fn a_choice_between_one_and_zero_keeps_the_sign_of_zero() {
    let cl = testing::client();
    let source = "kernel void k(global uint *out, int no) {
        out[0] = as_uint(no ? -1.0f : 0.0f);
        out[1] = as_uint(no ? 1.0f : -0.0f);
        out[2] = no ? 0xbf800000 : 0;
    }";
    let mut out = [7u32; 3];
    cl.run(&cl.build(Route::Source, source), "k", 1, args![&mut out, 0]);
    assert_eq!(out, [0, 1 << 31, 0]);
}

/// Which of these go wrong depends on the order of the operands, so each merge is tried both ways round.
#[test]
fn a_choice_between_a_value_and_a_merge_of_its_bits_gives_one_of_the_two() {
    let merges: [(&str, u32); 8] = [
        ("(a & 0x7fffffff) | (b & 0x80000000)", 1 << 31),
        ("(a & 0xff00ff00) + (b & 0x00ff00ff)", 0x00ff_00ff),
        ("((a ^ b) & 0xff0) ^ a", 0xff0),
        ("bitselect(a, b, 0xff0u)", 0xff0),
        ("a >> 8 << 8 | (uchar)b", 0xff),
        ("a - (a & 255) + (b & 255)", 0xff),
        ("as_uint(copysign(as_float(a), as_float(b)))", 1 << 31),
        ("as_uint(fabs(as_float(a))) | (b & 0x80000000)", 1 << 31),
    ];
    let cl = testing::client();
    let mut random = Random(5);
    // No value is a NaN or a denormal.
    let operands: Vec<[u32; 3]> =
        (0..256).map(|_| [(); 3].map(|()| random.bits() as u32 & !(1 << 29) | 1 << 28)).collect();
    for (merge, from_b) in merges {
        let orders = [(0, 1, 'a'), (0, 1, 'b'), (1, 0, 'a'), (1, 0, 'b')];
        let kernel = |(a, b, kept)| {
            format!(
                "kernel void k{a}{kept}(global uint *out, global uint *in) {{
                    size_t id = get_global_id(0);
                    uint own[2] = {{ in[3 * id], in[3 * id + 1] }}, a = own[{a}], b = own[{b}];
                    out[id] = in[3 * id + 2] & 1 ? {kept} : {merge};
                }}"
            )
        };
        let program = cl.build(Route::Source, &orders.map(kernel).concat());
        for (a, b, kept) in orders {
            let mut out = vec![0u32; operands.len()];
            cl.run(&program, &format!("k{a}{kept}"), out.len(), args![&mut out, &operands[..]]);
            let right = |own: &[u32; 3]| match own[2] & 1 {
                0 => own[a] & !from_b | own[b] & from_b,
                _ => own[if kept == 'a' { a } else { b }],
            };
            assert!(out.into_iter().eq(operands.iter().map(right)), "{merge} or {kept}, with `a` loaded at {a}");
        }
    }
}

#[test]
fn the_absolute_value_of_a_number_that_is_known_to_be_negative_keeps_its_other_bits() {
    let source = "kernel void top(global uint *out, uint n) { *out = as_uint(fabs(as_float(n | 0xc0437868))) >> 24; }";
    let cl = testing::client();
    let mut out = [0u32];
    cl.run(&cl.build(Route::Source, source), "top", 1, args![&mut out, 0u32]);
    assert_eq!(out, [0x40]);
}
