//! What a device says of itself, and the variables that change its description.

use scoria_conformance::cl3::device::*;
use scoria_conformance::cl3::error_codes::CL_INVALID_WORK_GROUP_SIZE;
use scoria_conformance::cl3::kernel::CL_KERNEL_WORK_GROUP_SIZE;
use scoria_conformance::{Code, Kernel, Range, Route, args, testing};

use super::*;

fn has_single(flag: u64) -> bool {
    testing::client().info::<u64>(CL_DEVICE_SINGLE_FP_CONFIG) & flag != 0
}

#[test]
fn what_is_assumed_holds() {
    testing::isolated(&[("SCORIA_ASSUME", "fused-fma32, denormals32")], || assert!(has_single(CL_FP_DENORM)));
}

#[test]
fn what_is_not_assumed_does_not_hold_and_results_stay_right() {
    let log = testing::isolated(&[("SCORIA_ASSUME", "none"), ("SCORIA_LOG", "info")], || {
        assert!(!has_single(CL_FP_DENORM));
        let cl = testing::client();
        let mut x = [1f32.next_up(), 1.0 - f32::EPSILON];
        let source = "kernel void k(global float *x) { x[0] = fma(x[0], x[1], -1); }";
        cl.run(&cl.build(Route::Source, source), "k", 1, args![&mut x]);
        assert_eq!(x[0], -f32::EPSILON * f32::EPSILON);
    });
    assert!(log.stderr.contains("fused_fma32: false") && !log.stderr.contains("kernel probe"), "{}", log.stderr);
}

#[test]
fn a_name_that_means_nothing_is_complained_of() {
    let variables = ["SCORIA_ASSUME", "SCORIA_ENABLE", "SCORIA_DISABLE", "SCORIA_REPORT", "SCORIA_DEVICE_TYPE"];
    let settings = [&variables.map(|name| (name, "warp-drive"))[..], &[("SCORIA_LOG", "error")]].concat();
    let log = testing::isolated(&settings, || {
        testing::client().info::<u32>(CL_DEVICE_MAX_COMPUTE_UNITS);
    });
    for name in variables {
        let is_complaint = |line: &str| line.contains(name) && line.contains("warp-drive");
        assert!(log.stderr.lines().any(is_complaint), "{name}: {}", log.stderr);
    }
}

#[test]
fn no_property_is_left_at_zero() {
    let cl = testing::client();
    let counts = [CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_CLOCK_FREQUENCY, CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE];
    assert!(counts.iter().all(|&query| cl.info::<u32>(query) > 0));
    assert!(cl.info::<u64>(CL_DEVICE_GLOBAL_MEM_CACHE_SIZE) > 0);
    assert!(cl.info::<usize>(CL_DEVICE_PROFILING_TIMER_RESOLUTION) > 0);
}

#[test]
fn the_user_has_the_last_word_on_device_properties() {
    testing::isolated(&[("SCORIA_REPORT", "compute-units=80, clock-mhz=2250")], || {
        let cl = testing::client();
        let device_properties =
            [CL_DEVICE_MAX_COMPUTE_UNITS, CL_DEVICE_MAX_CLOCK_FREQUENCY].map(|query| cl.info::<u32>(query));
        assert_eq!(device_properties, [80, 2250]);
    });
}

#[test]
fn a_device_presented_as_a_gpu_is_found_by_that_type_alone() {
    testing::isolated(&[("SCORIA_DEVICE_TYPE", "gpu")], || {
        let cl = testing::client();
        let found = |kind| get_device_ids(cl.platform(), kind).unwrap_or_default().contains(&cl.device());
        assert_eq!([found(CL_DEVICE_TYPE_GPU), found(CL_DEVICE_TYPE_CPU), cl.is_cpu()], [true, false, false]);
    });
}

#[test]
fn a_kernels_largest_group_follows_its_required_size_and_its_private_memory() {
    let cl = testing::client();
    let source = "kernel void plain(global int *x) { x[get_global_id(0)] = 1; }
        kernel __attribute__((reqd_work_group_size(8, 3, 1))) void fixed(global int *x) { *x = 1; }
        kernel void heavy(global int *x) {
            int table[WORDS];
            table[x[0]] = 5;
            x[1 + get_local_id(0)] = table[x[0] & 7];
        }";
    let words = (cl.info::<u64>(CL_DEVICE_MAX_MEM_ALLOC_SIZE) / 100 / 4).min(1 << 27);
    let program = cl.build_with(Route::Source, source, &format!("-DWORDS={words}"));
    let largest = |kernel: &Kernel| -> usize {
        query!(clGetKernelWorkGroupInfo(kernel.raw(), cl.device(), CL_KERNEL_WORK_GROUP_SIZE))
    };
    assert_eq!(["plain", "fixed"].map(|name| largest(&program.kernel(name))), [cl.largest_group(), 24]);

    let buffer = cl.buffer(&[3; 2048]);
    let heavy = program.kernel("heavy").with(args![&buffer]);
    let launch = |size| cl.queue().launch(&heavy, Range::new(size).local(size)).err();
    let size = largest(&heavy);
    assert!(size < cl.largest_group());
    assert_eq!([launch(size + 1), launch(2)], [Some(Code(CL_INVALID_WORK_GROUP_SIZE)), None]);
    assert_eq!(cl.read(&buffer)[..4], [3, 5, 5, 3]);
}
