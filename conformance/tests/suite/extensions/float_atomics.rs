//! `cl_ext_float_atomics`, by the device's own instructions and without them.

use scoria_conformance::{Client, Range, Route, args, testing};

use super::has_feature;

fn check(cl: &Client) {
    for (ty, bits) in [("half", 16), ("float", 32), ("double", 64)] {
        if !has_feature(cl, &format!("__opencl_c_ext_fp{bits}_global_atomic_add")) {
            continue;
        }
        let source = format!(
            "#pragma OPENCL EXTENSION cl_khr_fp{} : enable
            void update(volatile atomic_{ty} *cells, int i) {{
                atomic_fetch_add(cells, ({ty})(i % 5));
                atomic_fetch_sub_explicit(cells + 1, ({ty})0.5f, memory_order_relaxed);
                atomic_fetch_min(cells + 2, i == 9 ? ({ty})NAN : ({ty})(20 - i));
                atomic_fetch_max(cells + 3, ({ty})(-3 - i));
            }}
            kernel void start(global atomic_{ty} *cells) {{ atomic_store(cells + get_global_id(0), get_global_id(0) == 3 ? NAN : 1); }}
            kernel void k(global atomic_{ty} *cells, global float *out) {{
                local atomic_{ty} near[4];
                int l = get_local_id(0);
                if (l < 4) atomic_store(near + l, l == 3 ? -INFINITY : 1);
                barrier(CLK_LOCAL_MEM_FENCE);
                update(cells, get_global_id(0));
                update(near, l);
                barrier(CLK_LOCAL_MEM_FENCE);
                if (get_global_id(0) < 4) out[4 + l] = atomic_load(near + l);
            }}
            kernel void end(global atomic_{ty} *cells, global float *out) {{ out[get_global_id(0)] = atomic_exchange(cells + get_global_id(0), 0); }}",
            if bits == 16 { 16 } else { 64 }
        );
        let program = cl.build_with(Route::Source, &source, "-cl-std=CL3.0");
        let cells = cl.buffer(&[0u64; 4]);
        let output = cl.buffer(&[0f32; 8]);
        cl.run(&program, "start", 4, args![&cells]);
        cl.run(&program, "k", Range::new(500).local(50), args![&cells, &output]);
        cl.run(&program, "end", 4, args![&cells, &output]);
        assert_eq!(cl.read(&output), [1001.0, -249.0, -479.0, -3.0, 101.0, -24.0, -29.0, -3.0], "{ty}");
    }
}

#[test]
fn sums_minima_and_maxima_lose_no_update() {
    check(&testing::client());
}

#[test]
fn they_need_no_instruction_of_the_device() {
    testing::isolated(&[("SCORIA_DISABLE", "float-atomics,fp64")], || check(&testing::client()));
}

#[test]
fn a_sum_of_doubles_keeps_denormals() {
    let cl = testing::client();
    let mut sum = vec![0u64];
    if has_feature(&cl, "__opencl_c_ext_fp64_global_atomic_add") {
        let source = "kernel void k(global atomic_double *sum) { atomic_fetch_add(sum, as_double(get_global_id(0))); }";
        cl.run(&cl.build_with(Route::Source, source, "-cl-std=CL3.0"), "k", 100, args![&mut sum]);
        assert_eq!(sum, [4950]);
    }
}
