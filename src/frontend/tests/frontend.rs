//! The front end, with the machine's own clang and with scripts that stand in for broken tools.

use std::{fs, os::unix::fs::PermissionsExt, path::Path, time::Duration};

use scoria_frontend::{Compiled, Device, Error, Header, OptionError, Options, Request, Stage, Standard, Toolchain};

fn device() -> Device {
    let names = |names: &str| names.split(' ').map(String::from).collect();
    Device {
        extensions: names("cl_khr_icd cl_khr_fp64"),
        features: names(
            "__opencl_c_fp64 __opencl_c_int64 __opencl_c_pipes __opencl_c_generic_address_space __opencl_c_subgroups \
             __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device",
        ),
        ..Device::default()
    }
}

fn compile_with(toolchain: &Toolchain, source: &[u8], options: &str, headers: &[Header]) -> Result<Compiled, Error> {
    let options = Options::parse(options, Stage::Compile).unwrap();
    toolchain.compile(&Request { source, headers, options: &options, device: &device() })
}

fn compile(source: impl AsRef<[u8]>, options: &str) -> Result<Compiled, Error> {
    compile_with(&Toolchain::find().unwrap(), source.as_ref(), options, &[])
}

fn mentions(module: &Compiled, text: &str) -> bool {
    module.spirv.windows(text.len()).any(|window| window == text.as_bytes())
}

fn script(path: &Path, body: &str) {
    // A file that this process had open for writing could be busy in another test's child.
    fs::write(path.with_extension("text"), format!("#!/bin/sh\n{body}\n")).unwrap();
    assert!(std::process::Command::new("cp").arg(path.with_extension("text")).arg(path).status().unwrap().success());
    fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn option_values_may_be_quoted_or_look_like_shell_syntax() {
    let text = r#"-D XM2S(x)=#x -DA="1 + 2" -D S=\"hi\" -DC=' ' -D 'P=$(x) *' -I "/a b" -I'c d' -Ie\ f -I it's"#;
    let options = Options::parse(text, Stage::Build).unwrap();
    assert_eq!(options.defines(), ["XM2S(x)=#x", "A=1 + 2", "S=\"hi\"", "C=' '", "P=$(x) *"]);
    assert_eq!(options.include_directories, ["/a b", "c d", "e f", "it's"].map(Path::new));
}

#[test]
fn an_apostrophe_may_stand_in_a_directory_however_that_is_quoted() {
    for spelling in
        ["/o'neil/it's", "\"/o'neil/it's\"", "'/o'neil/it's'", r"/o\'neil/it\'s", r#"'/o'\''neil/it'"'"'s'"#]
    {
        for gap in ["", " "] {
            let text = format!("-I{gap}{spelling} -DA=' ' -I /users'/x -DFILE=</it's/a.h> -DB='b'");
            let options = Options::parse(&text, Stage::Build).unwrap();
            assert_eq!(options.include_directories, ["/o'neil/it's", "/users'/x"].map(Path::new), "{text}");
            assert_eq!(options.defines(), ["A=' '", "FILE=</it's/a.h>", "B='b'"], "{text}");
        }
    }
}

#[test]
fn another_compilers_tuning_is_ignored_with_a_warning() {
    let log = |text| Options::parse(text, Stage::Build).map(|options| options.log());
    let expected = "warning: `-O2` tunes another compiler, and is ignored\n\
                    warning: `-cl-nv-maxrregcount 32` tunes another compiler, and is ignored\n";
    assert_eq!(log("-O2 -cl-nv-maxrregcount 32 -Werror").unwrap(), expected);
    assert_eq!(log("-cl-intel-256-GRF-per-thread -w").unwrap(), "");
    assert_eq!(log("-cl-nv-cstd=CL2.0"), Err(OptionError::Unknown("-cl-nv-cstd=CL2.0".into())));
}

#[test]
fn fast_math_implies_the_weaker_options() {
    let math = Options::parse("-cl-fast-relaxed-math", Stage::Link).unwrap().math;
    assert!(math.mad_enable && math.finite_only && math.no_signed_zeros && math.unsafe_optimizations);
    assert!(!math.single_precision_constant);
}

#[test]
fn groups_are_uniform_before_2_0_or_on_request() {
    let parse = |text| Options::parse(text, Stage::Build).unwrap();
    assert_eq!(parse("").standard, Standard::Cl12);
    let uniform = ["", "-cl-std=CL3.0", "-cl-std=CL2.0 -cl-uniform-work-group-size"].map(parse);
    assert_eq!(uniform.map(|options| options.needs_uniform_groups()), [true, false, true]);
}

#[test]
fn options_outside_the_specification_are_refused() {
    let error = |text, stage| Options::parse(text, stage).unwrap_err();
    for text in ["-Xclang", "-fplugin=x.so", "-o", "@file", "other.cl", "-Wp,-MD,x"] {
        assert_eq!(error(text, Stage::Build), OptionError::Unknown(text.into()));
    }
    assert_eq!(error("-D @file", Stage::Build), OptionError::BadMacro("@file".into()));
    assert_eq!(error("-w -I", Stage::Build), OptionError::MissingValue("-I".into()));
    assert_eq!(error("-D \"A", Stage::Build), OptionError::UnclosedQuote);
    assert_eq!(error("-cl-std=CL9", Stage::Build), OptionError::UnknownStandard("CL9".into()));
    assert_eq!(error("-enable-link-options", Stage::Link), OptionError::LinkOptionsWithoutLibrary);
    assert_eq!(error("-DA", Stage::Link).to_string(), "`-DA` is not a linker option");
    assert_eq!(error("-create-library", Stage::Compile).to_string(), "`-create-library` is not a compiler option");
}

#[test]
fn an_include_directory_is_never_read_as_an_option_file() {
    let directory = tempfile::tempdir().unwrap();
    let file = directory.path().join("options");
    fs::write(&file, ". -DSMUGGLED").unwrap();
    let source = "#ifdef SMUGGLED\n#error\n#endif";
    assert_eq!(compile(source, &format!("-I @{}", file.display())).unwrap().log, "");
}

#[test]
fn macros_are_those_of_the_device() {
    let source = "
        #if !cl_khr_fp64 || !cl_khr_icd || __OPENCL_VERSION__ != 300
        #error missing
        #endif
        #if cl_khr_fp16 || cl_khr_subgroups || cl_khr_subgroup_ballot || __IMAGE_SUPPORT__ || __opencl_c_images \\
            || __opencl_c_device_enqueue || __opencl_c_work_group_collective_functions
        #error extra
        #endif
        #if (__OPENCL_C_VERSION__ >= 200) != defined(__opencl_c_subgroups)
        #error features
        #endif";
    for standard in ["1.0", "1.1", "1.2", "2.0", "3.0"] {
        assert_eq!(compile(source, &format!("-cl-std=CL{standard}")).unwrap().log, "", "{standard}");
    }
}

#[test]
fn sub_group_reservations_need_only_the_feature() {
    let source = "kernel void put(write_only pipe int p) {
        sub_group_commit_write_pipe(p, sub_group_reserve_write_pipe(p, get_sub_group_size())); }";
    for options in ["-cl-std=CL2.0", "-cl-std=CL3.0"] {
        assert!(mentions(&compile(source, options).unwrap(), "put"));
    }
}

#[test]
fn diagnostics_give_the_users_line() {
    let error = compile("\n\nkernel void k() { oops = 1; }", "-DA -DB").unwrap_err();
    assert!(matches!(&error, Error::Rejected { log } if log.starts_with("<stdin>:3:19: error: ")), "{error}");
}

#[test]
fn warnings_are_logged_hidden_or_fatal() {
    let source = "#warning careful\n";
    assert!(compile(source, "").unwrap().log.contains("careful"));
    assert_eq!(compile(source, "-w -Werror").unwrap().log, "");
    assert!(matches!(compile(source, "-Werror"), Err(Error::Rejected { .. })));
}

#[test]
fn the_encoding_of_source_changes_nothing() {
    let plain = compile("#define ONE \\\n 1\nkernel void k(global int *x) { *x = ONE; }\n", "").unwrap();
    let odd = b"\xef\xbb\xbf#define ONE \\\r\n 1\r\n// caf\xe9\r\nkernel void k(global int *x) { *x = ONE; } // end\0";
    assert_eq!(compile(odd, "-Werror").unwrap(), plain);
}

#[test]
fn argument_names_and_types_are_always_kept() {
    let module = compile("typedef int count; kernel void k(global const count *tally) {}", "").unwrap();
    assert!(mentions(&module, "tally") && mentions(&module, "k.count*,") && mentions(&module, "k.const,"));
}

#[test]
fn embedded_headers_hide_files_and_may_have_any_name() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("a.h"), "#error the file").unwrap();
    let headers = [
        Header { name: "a.h", source: b"#include <deep/b.h>\n#include \"Cargo.toml\"" },
        Header { name: "a.h", source: b"#error the second" },
        Header { name: "Cargo.toml", source: b"" },
        Header { name: "deep/b.h", source: b"#include \"c.h\"" },
        Header { name: "deep/c.h", source: b"#define NAME found_it" },
        Header { name: "../../up.h", source: b"kernel void NAME() {}" },
    ];
    let source = b"#include \"a.h\"\n#include \"../../up.h\"";
    let options = format!("-I {}", directory.path().display());
    let module = compile_with(&Toolchain::find().unwrap(), source, &options, &headers).unwrap();
    assert!(mentions(&module, "found_it"));
}

#[test]
fn included_files_are_listed_with_the_paths_that_could_hide_them() {
    let directory = tempfile::tempdir().unwrap();
    let (early, late) = (directory.path().join("early"), directory.path().join("late #$ one"));
    fs::create_dir(&late).unwrap();
    fs::write(late.join("a.h"), "").unwrap();
    let module = compile("#include <a.h>", &format!("-I {} -I \"{}\"", early.display(), late.display())).unwrap();
    assert_eq!(module.dependencies.unwrap(), [early.join("a.h"), late.join("a.h"), "a.h".into()]);
}

#[test]
fn a_header_may_be_hidden_from_beside_its_includer_or_be_found_by_a_later_probe() {
    let directory = tempfile::tempdir().unwrap();
    let at = |name| directory.path().join(name);
    fs::create_dir(at("lib")).unwrap();
    let lib = "# \\\n include \"plain.h\"\n#define NAME \"computed.h\"\n#include NAME\n#if HAS_EXTRA\n#endif";
    for (name, text) in [("lib/lib.h", lib), ("plain.h", ""), ("computed.h", "")] {
        fs::write(at(name), text).unwrap();
    }
    let source = "#define HAS_EXTRA __has_include(\"extra.h\")\n#include <lib/lib.h>";
    let paths = compile(source, &format!("-I {}", directory.path().display())).unwrap().dependencies.unwrap();
    for name in ["lib/plain.h", "lib/computed.h", "lib/extra.h", "extra.h"] {
        assert!(paths.contains(&at(name)), "{name} is not in {paths:?}");
    }
}

#[test]
fn what_depends_on_the_time_or_on_an_unknown_path_is_not_for_the_cache() {
    for source in ["constant char built[] = __TIME__;", "#define HAS(name) __has_include(name)\n#if HAS(<a.h>)\n#endif"]
    {
        assert_eq!(compile(source, "").unwrap().dependencies, None);
    }
}

#[test]
fn a_barrier_may_take_variable_flags() {
    let source = "kernel void wait(uint flags, int scope) {
        barrier(flags); work_group_barrier(flags); work_group_barrier(flags, scope); sub_group_barrier(flags);
        mem_fence(flags); read_mem_fence(flags); write_mem_fence(flags);
        atomic_work_item_fence(flags, scope, scope); }";
    assert!(mentions(&compile(source, "-cl-std=CL2.0 -Werror").unwrap(), "wait"));
}

#[test]
fn the_newest_clang_with_a_translator_is_chosen() {
    let directory = tempfile::tempdir().unwrap();
    let search = || Toolchain::search(None, directory.path().as_os_str());
    assert!(search().unwrap_err().to_string().contains("apt install clang-15 llvm-spirv-15"));
    for name in ["clang-15", "llvm-spirv-15", "clang-17", "clang-19"] {
        script(&directory.path().join(name), "exit 1");
    }
    let before = search().unwrap();
    script(&directory.path().join("llvm-spirv"), "echo 'LLVM version 17.0.1'");
    let after = search().unwrap();
    assert_eq!((before.version(), after.version()), (15, 17));
    assert_ne!(before.identity(), after.identity());
    let named = Toolchain::search(Some(Path::new("clang-19")), directory.path().as_os_str());
    assert!(named.unwrap_err().to_string().contains("clang-19 has no llvm-spirv of version 19"));
}

#[test]
fn a_broken_tool_fails_the_build_with_a_log() {
    let real = Toolchain::find().unwrap();
    let version = real.version();
    let failure = |clang: &str, translator| {
        let directory = tempfile::tempdir().unwrap();
        script(&directory.path().join(format!("clang-{version}")), clang);
        script(&directory.path().join(format!("llvm-spirv-{version}")), translator);
        let toolchain = Toolchain::search(None, directory.path().as_os_str()).unwrap();
        let toolchain = toolchain.with_time_limit(Duration::from_secs(2));
        compile_with(&toolchain, &[b' '; 1 << 20], "", &[]).unwrap_err().to_string()
    };
    let crash = failure("echo last words >&2; kill -KILL $$", "exit 1");
    assert!(
        crash.starts_with("last words\n") && crash.contains(&format!("clang-{version} failed (signal: 9")),
        "{crash}"
    );
    assert!(failure("exec sleep 60", "exit 1").ends_with(&format!("clang-{version} was stopped after 2s")));
    let clang = format!("exec {} \"$@\"", real.clang().display());
    assert!(failure(&clang, "echo rubbish").ends_with(&format!("llvm-spirv-{version} failed (it made no module)")));
}

#[test]
fn a_float_may_be_compared_and_exchanged() {
    let source = "kernel void swap(global atomic_float *real, local atomic_int *whole, global int *old) {
        float seen = 0;
        atomic_compare_exchange_weak(real, &seen, 1);
        atomic_compare_exchange_strong_explicit(real, &seen, 2, memory_order_relaxed, memory_order_relaxed);
        atomic_compare_exchange_weak_explicit(whole, old, 3, memory_order_relaxed, memory_order_relaxed,
                                              memory_scope_work_group); }";
    assert!(mentions(&compile(source, "-cl-std=CL2.0 -Werror").unwrap(), "swap"));
}
