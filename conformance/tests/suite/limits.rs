//! Programs near and past the compiler's limits, and builds with little stack.

use std::thread;

use scoria_conformance::cl3::device::{CL_DEVICE_LOCAL_MEM_SIZE, CL_DEVICE_PROFILE};
use scoria_conformance::cl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_VALUE, CL_OUT_OF_RESOURCES};
use scoria_conformance::{Code, Route, args, offline, testing};

/// A kernel that adds 1 within so many loops of one iteration.
fn nested_loops(depth: usize) -> String {
    let loops: String = (0..depth).map(|i| format!("for (int i{i} = 0; i{i} < n; i{i}++) ")).collect();
    format!("kernel void k(global int *x, int n) {{ {loops} *x += 1; }}")
}

#[test]
fn a_device_with_too_little_local_memory_has_the_embedded_profile() {
    let cl = testing::client();
    let is_small = cl.info::<u64>(CL_DEVICE_LOCAL_MEM_SIZE) < 32 << 10;
    assert_eq!(cl.info::<String>(CL_DEVICE_PROFILE), if is_small { "EMBEDDED_PROFILE" } else { "FULL_PROFILE" });
    assert_eq!(cl.has_extension("cles_khr_int64"), is_small);
    let source = "kernel void k(global long *x) {
        #if __EMBEDDED_PROFILE__ == 1 && defined(cles_khr_int64)
            *x <<= 40;
        #endif
        }";
    let mut x = [1i64];
    cl.run(&cl.build(Route::Source, source), "k", 1, args![&mut x]);
    assert_eq!(x, [if is_small { 1 << 40 } else { 1 }]);
}

#[test]
fn calls_of_a_barrier_that_would_inline_to_billions_of_instructions_fail_the_build() {
    let levels: String = (1..40).map(|i| format!("int f{i}(int x) {{ return f{0}(f{0}(x)); }}\n", i - 1)).collect();
    let source = format!(
        "int f0(int x) {{ barrier(CLK_LOCAL_MEM_FENCE); return x * x + 1; }}\n{levels}kernel void k(global int *x) {{ *x = f39(*x); }}"
    );
    let error = testing::client().try_source(source, "").unwrap_err();
    assert_eq!(error.code, Code(CL_BUILD_PROGRAM_FAILURE));
    assert!(error.log.contains("more than 8388608 instructions after inlining"), "{error}");
}

#[test]
fn a_few_instructions_on_huge_values_fail_the_build() {
    let copies: String = (0..200).map(|i| format!("%copy{i} = OpCopyObject %array %zeros\n")).collect();
    let module = offline::assemble(&format!(
        "OpCapability Addresses\nOpCapability Kernel\nOpMemoryModel Physical64 OpenCL\nOpEntryPoint Kernel %k \"k\"
         %void = OpTypeVoid\n%int = OpTypeInt 32 0\n%length = OpConstant %int 65536\n%array = OpTypeArray %int %length
         %zeros = OpConstantNull %array\n%type = OpTypeFunction %void
         %k = OpFunction %void None %type\n%entry = OpLabel\n{copies}OpReturn\nOpFunctionEnd"
    ));
    let error = testing::client().try_il(&module, "").unwrap_err();
    assert!(error.log.contains("the function has more than 8388608 instructions"), "{error}");
}

#[test]
fn a_module_of_more_than_256_mib_is_refused() {
    let mut module = offline::compile("kernel void k() {}", "");
    module.extend([0, 0, 1, 0].repeat(64 << 20));
    assert_eq!(testing::client().try_il(&module, "").unwrap_err().code, Code(CL_INVALID_VALUE));
}

#[test]
fn loops_nested_too_deeply_fail_the_build() {
    let error = testing::client().try_source(nested_loops(49), "").unwrap_err();
    assert!(error.log.contains("`k` has more than 48 nested loops"), "{error}");
}

#[test]
fn a_nest_that_only_inlining_shows_fails_the_launch_and_says_so_in_the_log() {
    let cl = testing::client();
    let inner = nested_loops(30).replace("kernel void k", "void f");
    let program = cl.build(Route::Source, &(inner + &nested_loops(30).replace("*x += 1", "f(x, n)")));
    assert_eq!(cl.try_run(&program, "k", 1, args![&mut [0], 1]), Err(Code(CL_OUT_OF_RESOURCES)));
    assert!(cl.build_log(&program).contains("`k` has more than 48 nested loops"), "{}", cl.build_log(&program));
}

#[test]
fn a_thread_with_64_kib_of_stack_opens_the_device_builds_and_launches() {
    testing::isolated(&[], || {
        testing::prepare();
        let types: String = (1..200).map(|i| format!("typedef struct {{ T{} f; }} T{i};\n", i - 1)).collect();
        let deep = format!("typedef int T0;\n{types}kernel void k(global T199 *x, int n) {{ x[0] = x[n]; }}");
        let work = move || {
            let cl = testing::client();
            for (source, expected) in [(nested_loops(12), [4, 5]), (deep, [5, 5])] {
                let mut x = [3, 5];
                cl.run(&cl.build(Route::Source, &source), "k", 1, args![&mut x, 1]);
                assert_eq!(x, expected);
            }
        };
        thread::Builder::new().stack_size(64 << 10).spawn(work).unwrap().join().unwrap();
    });
}
