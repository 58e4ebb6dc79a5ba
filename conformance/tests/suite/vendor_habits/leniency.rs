//! Source that other compilers accept, and valid source that some version of clang or llvm-spirv does not.

use std::fs;

use scoria_conformance::cl3::kernel::{CL_KERNEL_ARG_NAME, CL_KERNEL_ARG_TYPE_NAME, get_kernel_arg_info};
use scoria_conformance::{Arg, args, testing};

/// What `k(global int *p)` makes of a 5.
#[track_caller]
fn result(source: &str, options: &str) -> i32 {
    let cl = testing::client();
    let mut data = [5];
    cl.run(&cl.try_source(source, options).unwrap(), "k", 1, args![&mut data]);
    data[0]
}

#[test]
fn address_spaces_may_be_left_out_unless_a_version_is_named() {
    let source = "static const int by[2] = {3, 4};
        void scale(int *p) { static const int extra = __OPENCL_C_VERSION__; *p = *p * by[get_global_id(0)] + extra; }
        kernel void k(global int *p) { scale(p); }";
    assert_eq!(result(source, "-Werror"), 135);
    assert!(testing::client().try_source(source, "-cl-std=CL1.2").unwrap_err().log.contains("address space"));
}

#[test]
fn warning_options_reach_the_compiler() {
    let source = "kernel void k(global int *p) { int unused; *p *= 3; }";
    assert!(testing::client().try_source(source, "-Wall -Werror").unwrap_err().log.contains("unused variable"));
    assert_eq!(result(source, "-Wall -Wno-unused-variable -Wno-such-thing -Werror"), 15);
}

#[test]
fn an_unroll_count_may_be_zero_in_an_included_file() {
    let directory = testing::prepare().join("unroll");
    fs::create_dir_all(&directory).unwrap();
    let header = |term| format!("#pragma unroll TIMES // caf\u{e9}\nfor (int i = 0; i < 5; i++) *p += {term};");
    let source = "kernel void k(global int *p) {\n#include <loop.h>\n}";
    // The cache must depend on the file itself, although clang has read an edited copy.
    for (term, expected) in [("i", 15), ("2 * i", 25)] {
        fs::write(directory.join("loop.h"), header(term)).unwrap();
        assert_eq!(result(source, &format!("-DTIMES=1-1 -I \"{}\"", directory.display())), expected);
    }
}

#[test]
fn empty_assembly_keeps_its_operands() {
    let source = r#"kernel void k(global int *p) {
        int whole = *p, stored = 1;
        float4 real = whole;
        asm volatile("" ::: "memory");
        asm("" : "+r"(whole), "+v"(real), "+m"(stored), "+r"(p));
        __asm__("/* nothing */" :: "r"(whole));
        *p = whole + real.w + stored; }"#;
    assert_eq!(result(source, "-Werror"), 11);
}

#[test]
fn a_struct_argument_may_hold_a_pointer() {
    let cl = testing::client();
    let source = "typedef struct { char tag; global int *to; int add; } Job;
        kernel void k(Job, global int *out);
        kernel void k(const Job /* (first), */
                      job, global int *out) { *out = job.tag + job.add + (ulong)job.to + __LINE__; }";
    let program = cl.try_source(source, "-cl-std=CL3.0 -Werror").unwrap();
    let mut out = [0];
    cl.run(&program, "k", 1, args![Arg::value([100u64, 20, 3000]), &mut out]);
    assert_eq!(out, [3124]);
    let kernel = program.kernel("k");
    let told =
        [CL_KERNEL_ARG_TYPE_NAME, CL_KERNEL_ARG_NAME].map(|it| get_kernel_arg_info(kernel.raw(), 0, it).unwrap());
    assert_eq!(told.map(String::from), ["Job", "job"]);
}

#[test]
fn null_queues_and_events_and_parts_of_arrays_serve_an_enqueue() {
    let cl = testing::client();
    let _queue = cl.device_queue(0b1101, 1 << 16).unwrap();
    let source = "kernel void k(global int *p) {
        queue_t none = 0, queue = get_default_queue();
        clk_event_t event = CLK_NULL_EVENT;
        size_t sizes[] = {9, 1, 2, 4, 6, 2, 3};
        p[0] = (none == CLK_NULL_QUEUE) + 2 * (queue != CLK_NULL_QUEUE) + 4 * is_valid_event(event);
        p[1] = enqueue_kernel(none, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_1D(1), ^{ p[0] = -1; }) != CLK_SUCCESS;
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_3D(sizes + 2), ^{ atomic_inc(p + 2); });
        enqueue_kernel(queue, CLK_ENQUEUE_FLAGS_NO_WAIT, ndrange_2D(sizes + 1, sizes + 3, sizes + 5), ^{
            atomic_add(p + 3, get_global_offset(1) * get_local_size(1));
        }); }";
    let mut out = [0; 4];
    cl.run(&cl.try_source(source, "-cl-std=CL2.0").unwrap(), "k", 1, args![&mut out]);
    assert_eq!(out, [3, 1, 48, 24 * 6]);
}
