//! The builtins and languages that extensions add.

mod float_atomics;
mod intel_subgroups;

use scoria_conformance::cl3::device::{CL_DEVICE_OPENCL_C_FEATURES, CL_DEVICE_VERSION};
use scoria_conformance::cl3::types::cl_name_version;
use scoria_conformance::{Arg, Client, Random, Range, Route, args, testing};

fn has_feature(cl: &Client, name: &str) -> bool {
    let features: Vec<cl_name_version> = cl.info(CL_DEVICE_OPENCL_C_FEATURES);
    features.iter().any(|feature| feature.name.split(|&byte| byte == 0).next() == Some(name.as_bytes()))
}

#[test]
fn work_groups_multiply_and_combine_bits() {
    let cl = testing::client();
    let size = 75;
    let source = "kernel void k(global const uint *in, global uint *out) {
        uint x = in[get_global_id(0)];
        out += 6 * get_global_id(0);
        out[0] = work_group_scan_inclusive_mul(x | 1);
        out[1] = work_group_scan_exclusive_and((ulong)(x | 0xfff0));
        out[2] = work_group_reduce_xor(x);
        out[3] = work_group_scan_inclusive_logical_xor(x & 6) != 0;
        out[4] = work_group_scan_exclusive_logical_and(x % 31) != 0;
        out[5] = work_group_reduce_mul(x % 16 ? 1.0f : 2.0f);
    }";
    let input = Random(3).words(size);
    let mut output = vec![[0u32; 6]; size];
    cl.run(&cl.build(Route::Source, source), "k", Range::new(size).local(size), args![&input, &mut output]);
    for (id, found) in output.into_iter().enumerate() {
        let expected = [
            input[..=id].iter().fold(1u32, |product, x| product.wrapping_mul(x | 1)),
            input[..id].iter().fold(!0, |bits, x| bits & (x | 0xfff0)),
            input.iter().fold(0, |bits, x| bits ^ x),
            input[..=id].iter().filter(|&x| x & 6 != 0).count() as u32 % 2,
            input[..id].iter().all(|x| x % 31 != 0).into(),
            1 << input.iter().filter(|&x| x % 16 == 0).count(),
        ];
        assert_eq!(found, expected, "work-item {id}");
    }
}

#[test]
fn boxes_are_copied_in_words_or_in_bytes_and_a_fence_orders_them() {
    let cl = testing::client();
    let source = "kernel void k(global const uchar *in, global uchar *out, uint size) {
        local uint tile[64];
        event_t done = async_work_group_copy_3D3D((local void *)tile, 1, in, 2, size, 3, 2, 2, 5, 20, 3, 6, 0);
        async_work_group_copy_fence(CLK_LOCAL_MEM_FENCE);
        done = async_work_group_copy_2D2D(out, 4, (local void *)tile, 1, size, 3, 4, 3, 7, done);
        wait_group_events(1, &done);
    }";
    let program = cl.build_with(Route::Source, source, "-cl-std=CL1.2");
    let input = Vec::from_iter(1..=255u8);
    for size in [3, 4] {
        let (mut output, mut expected) = (vec![0u8; 128], vec![0; 128]);
        cl.run(&program, "k", Range::new(5).local(5), args![&input, &mut output, size as u32]);
        for line in 0..4 {
            let from = 2 + line / 2 * 20 + line % 2 * 5;
            expected[(4 + 7 * line) * size..][..3 * size].copy_from_slice(&input[from * size..][..3 * size]);
        }
        assert_eq!(output, expected, "elements of {size} bytes");
    }
}

#[test]
fn each_reading_of_a_clock_is_later_than_the_last() {
    let cl = testing::client();
    let scopes = ["device", "work_group", "sub_group"].into_iter();
    for scope in scopes.filter(|scope| has_feature(&cl, &format!("__opencl_c_kernel_clock_scope_{scope}"))) {
        let source = format!(
            "kernel void k(global ulong *times, volatile global int *work) {{
                times[0] = clock_read_{scope}();
                for (int i = 0; i < 50000; i++) work[0] += i;
                times[1] = as_ulong(clock_read_hilo_{scope}());
            }}"
        );
        let mut times = vec![0u64; 2];
        cl.run(&cl.build(Route::Source, &source), "k", 1, args![&mut times, &vec![0]]);
        assert!(times[0] < times[1], "the {scope} clock read {times:?}");
    }
}

#[test]
fn cpp_has_templates_lambdas_and_overloads_beside_the_builtins() {
    let cl = testing::client();
    let source = "
        struct Pair { int a, b; Pair(int x) : a(x), b(-2 * x) {} int sum() const { return a + b; } };
        int abs(Pair pair) { return abs(pair.a) + abs(pair.b); }
        template <typename F> int twice(F f, int x) { return f(f(x)); }
        kernel void k(global int *out, int step) {
            out[0] = abs(Pair(step)) + Pair(step).sum();
            out[1] = twice([=](int x) { return x * step; }, 2);
            out[2] = __OPENCL_CPP_VERSION__;
        }";
    for (standard, version) in [("CLC++", 100), ("CLC++1.0", 100), ("CLC++2021", 202_100)] {
        let program = cl.build_with(Route::Source, source, &format!("-cl-std={standard}"));
        let mut output = vec![0; 3];
        cl.run(&program, "k", 1, args![&mut output, 7]);
        assert_eq!(output, [14, 98, version]);
    }
}

#[test]
fn a_constructor_at_program_scope_is_refused_rather_than_skipped() {
    let source = "struct Start { int x; Start() { x = get_work_dim() + 4; } }; global Start start;
        kernel void k(global int *out) { *out = start.x; }";
    let error = testing::client().try_source(source, "-cl-std=CLC++").unwrap_err();
    assert!(error.log.contains("constructors"), "{error}");
}

const VERSIONS: &str =
    "kernel void k(global int *out, local int *unused) { out[0] = __OPENCL_VERSION__; out[1] = __OPENCL_C_VERSION__; }";

#[test]
fn opencl_3_1_has_its_language_and_local_arguments_of_no_size() {
    let cl = testing::client();
    assert!(cl.info::<String>(CL_DEVICE_VERSION).starts_with("OpenCL 3.1 "));
    for (standard, version) in [("CL3.1", 310), ("CL3.0", 300)] {
        let program = cl.build_with(Route::Source, VERSIONS, &format!("-cl-std={standard}"));
        let mut output = vec![0; 2];
        cl.run(&program, "k", 1, args![&mut output, Arg::Local(0)]);
        assert_eq!(output, [310, version]);
    }
}

#[test]
fn a_device_without_sub_groups_stays_at_3_0() {
    testing::isolated(&[("SCORIA_DISABLE", "subgroups")], || {
        let cl = testing::client();
        assert!(cl.info::<String>(CL_DEVICE_VERSION).starts_with("OpenCL 3.0 "));
        assert!(cl.try_source(VERSIONS, "-cl-std=CL3.1").unwrap_err().log.contains("OpenCL C 3.1"));
        assert!(cl.build(Route::Source, VERSIONS).kernel("k").set(1, &Arg::Local(0)).is_err());
    });
}
