//! OpenCL C as applications really supply it.

use std::fs;

use scoria_conformance::{
    Client, Code, Program, Range, Route, args,
    cl3::{device, error_codes, program},
    testing,
};

#[test]
fn a_kernel_gives_the_same_answer_by_every_route() {
    let cl = testing::client();
    for route in Route::ALL {
        let program = cl.build(route, "kernel void scale(global int *x, int by) { x[get_global_id(0)] *= by; }");
        let mut data = [1, 2, 3];
        cl.run(&program, "scale", 3, args![&mut data, 10]);
        assert_eq!(data, [10, 20, 30], "{route:?}");
    }
}

/// The value that `answer(global int *out)` stores.
#[track_caller]
fn answer(cl: &Client, program: &Program) -> i32 {
    let mut out = [0];
    cl.run(program, "answer", 1, args![&mut out]);
    out[0]
}

#[track_caller]
fn evaluate(cl: &Client, preamble: &str, expression: &str, options: &str) -> i32 {
    let source = format!("{preamble}\nkernel void answer(global int *out) {{ *out = {expression}; }}");
    answer(cl, &cl.try_source(source, options).unwrap())
}

#[test]
fn line_endings_and_encodings_change_nothing() {
    let cl = testing::client();
    let sources: [&[u8]; 5] = [
        b"#define SUM 1 + \\\r\n __LINE__\r\nkernel void answer(global int *out) { *out = SUM; }\r\n",
        b"\xef\xbb\xbf#define SUM 4\nkernel void answer(global int *out) { *out = SUM; }\n",
        b"/* \xa9 na\xefve \xff */ kernel void answer(global int *out) { *out = 4; } // \xe9\n",
        b"kernel void answer(global int *out) { *out = 4; } // no last newline",
        b"kernel void answer(global int *out) { *out = 4; }\n\0",
    ];
    for source in sources {
        assert_eq!(answer(&cl, &cl.try_source(source, "-Werror").unwrap()), 4);
    }
}

#[test]
fn a_failed_build_logs_the_users_line() {
    let error = testing::client().try_source("// one\n// two\nkernel void k() { int x = y; }", "-DZ=1").unwrap_err();
    assert_eq!(error.code, Code(error_codes::CL_BUILD_PROGRAM_FAILURE));
    assert!(error.log.contains(":3:27: error:"), "{error}");
}

#[test]
fn an_unknown_option_is_refused() {
    let error = testing::client().try_source("kernel void k() {}", "-w -fplugin=x.so").unwrap_err();
    assert_eq!(error.code, Code(error_codes::CL_INVALID_BUILD_OPTIONS));
}

#[test]
fn another_compilers_tuning_gets_a_warning() {
    let cl = testing::client();
    let log = cl.build_log(&cl.try_source("kernel void k() {}", "-O3 -cl-nv-verbose -Werror").unwrap());
    assert!(log.contains("warning: `-O3`") && log.contains("warning: `-cl-nv-verbose`"), "{log}");
}

#[test]
fn the_environment_adds_options_after_the_applications_own() {
    testing::isolated(&[("SCORIA_BUILD_OPTIONS", "-D 'ADDED=3 + 4' -cl-std=CL3.0")], || {
        let (cl, own) = (testing::client(), r"-cl-std=CL1.1 -DOWN=20 -I it's\");
        assert_eq!(evaluate(&cl, "", "__OPENCL_C_VERSION__ + OWN + ADDED", own), 327);
        let built = cl.try_source("kernel void k() {}", own).unwrap();
        let options = program::get_program_build_info(built.raw(), cl.device(), program::CL_PROGRAM_BUILD_OPTIONS);
        assert_eq!(String::from(options.unwrap()), own);
    });
}

#[test]
fn a_bad_option_from_the_environment_is_blamed_on_it() {
    testing::isolated(&[("SCORIA_BUILD_OPTIONS", "-nonsense")], || {
        let error = testing::client().try_source("kernel void k() {}", "").unwrap_err();
        assert_eq!(error.code, Code(error_codes::CL_INVALID_BUILD_OPTIONS));
        assert!(error.log.contains("SCORIA_BUILD_OPTIONS: unknown option `-nonsense`"), "{error}");
    });
}

#[test]
fn macro_options_reach_the_preprocessor_as_written() {
    let options = r#"-D TEXT(x)=#x -D "SUM=20 + 3" -DLETTER='a' -D WORD=\"four\""#;
    assert_eq!(evaluate(&testing::client(), "", "sizeof(TEXT(abc)) + SUM + LETTER + sizeof(WORD)", options), 129);
}

#[test]
fn an_include_directory_may_hold_spaces() {
    let directory = tempfile::Builder::new().prefix("with space").tempdir().unwrap();
    fs::write(directory.path().join("value.h"), "#define VALUE 17").unwrap();
    let options = format!("-I \"{}\"", directory.path().display());
    assert_eq!(evaluate(&testing::client(), "#include \"value.h\"", "VALUE", &options), 17);
}

#[test]
fn each_language_version_is_available() {
    let cl = testing::client();
    for (options, version) in
        [("", 120), ("-cl-std=CL1.0", 100), ("-cl-std=CL1.1", 110), ("-cl-std=CL2.0", 200), ("-cl-std=CL3.0", 300)]
    {
        assert_eq!(evaluate(&cl, "", "__OPENCL_VERSION__ * 1000 + __OPENCL_C_VERSION__", options), 310_000 + version);
    }
}

#[test]
fn every_extension_of_the_device_has_its_macro_and_no_other_does() {
    let cl = testing::client();
    let extensions: String = cl.info(device::CL_DEVICE_EXTENSIONS);
    let others =
        ["cl_khr_subgroups", "cl_khr_fp16", "cl_khr_gl_msaa_sharing", "cl_khr_subgroup_ballot", "cl_ext_float_atomics"];
    let check = |name| format!("#if defined({name}) != {}\n#error {name}\n#endif\n", u8::from(cl.has_extension(name)));
    // The first adds a language. The second's macro depends on the vendor, and has tests of its own.
    let exempt = ["cl_ext_cxx_for_opencl", "cl_intel_required_subgroup_size"];
    let names = extensions.split_whitespace().filter(|name| !exempt.contains(name));
    let checks: String = names.chain(others).map(check).collect();
    for options in ["", "-cl-std=CL2.0", "-cl-std=CL3.0"] {
        assert_eq!(evaluate(&cl, &checks, "1", options), 1);
    }
}

#[test]
fn a_programs_own_overloads_of_builtin_names_are_called() {
    let preamble = "
        typedef struct { int re, im; } Gaussian;
        __attribute__((overloadable)) int dot(Gaussian a, Gaussian b) { return a.re * b.re + a.im * b.im; }
        __attribute__((overloadable)) int cross(int x) { return x + 100; }
        __attribute__((overloadable)) float convert_celsius(float degrees) { return degrees * 2 + 30; }";
    let expression = "dot((Gaussian){1, 2}, (Gaussian){3, 4}) + cross(*out) + convert_celsius(*out + 500.0f)";
    assert_eq!(evaluate(&testing::client(), preamble, expression, "-Werror"), 1141);
}

#[test]
fn inline_functions_need_no_other_definition() {
    let preamble = "inline int twice(int x) { return 2 * x; } static inline int next(int x) { return x + 1; }";
    assert_eq!(evaluate(&testing::client(), preamble, "twice(next(*out))", ""), 2);
}

#[test]
fn a_barrier_may_take_its_flags_from_a_caller() {
    let source = "
        void wait(cl_mem_fence_flags flags) { barrier(flags); }
        kernel void reverse(global int *out) {
            local int shared[32];
            shared[get_local_id(0)] = get_local_id(0);
            wait(CLK_LOCAL_MEM_FENCE);
            out[get_local_id(0)] = shared[31 - get_local_id(0)];
        }";
    let cl = testing::client();
    let mut out = [0; 32];
    cl.run(&cl.try_source(source, "").unwrap(), "reverse", Range::new(32).local(32), args![&mut out]);
    assert!(out.into_iter().eq((0..32).rev()), "{out:?}");
}

#[test]
fn a_kernel_may_call_another() {
    let preamble = "kernel void inner(global int *out) { *out += 6; }";
    assert_eq!(evaluate(&testing::client(), preamble, "(inner(out), *out * 7)", ""), 42);
}

#[test]
fn a_table_may_have_more_elements_than_one_instruction_holds() {
    let elements: String = (0..70_000).map(|n| format!("{},", n % 251 + 1)).collect();
    let table = format!("constant uchar table[] = {{{elements}}};");
    assert_eq!(evaluate(&testing::client(), &table, "table[*out + 69999]", ""), 69_999 % 251 + 1);
}

#[test]
fn floats_are_added_by_compare_and_exchange() {
    let source = "
        kernel void add(global atomic_float *sum) {
            float seen = 0;
            while (!atomic_compare_exchange_weak_explicit(sum, &seen, seen + 0.5f, memory_order_relaxed,
                                                          memory_order_relaxed, memory_scope_device));
        }";
    let cl = testing::client();
    let mut sum = [0f32];
    cl.run(&cl.build(Route::Source, source), "add", 100, args![&mut sum]);
    assert_eq!(sum, [50.0]);
}
