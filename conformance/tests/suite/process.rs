//! The driver as a guest in someone else's process.

use std::{ffi::c_void, mem, process::Command, ptr};

use libloading::{Library, Symbol};
use scoria_conformance::{
    Client, Code, Route, args,
    cl3::{device, error_codes, platform},
    testing,
};

const SLOW: &str = "
    kernel void churn(global uint *data) {
        uint x = data[get_global_id(0)];
        for (int k = 0; k < 2000; k++) x = x * x + 1;
        data[get_global_id(0)] = x;
    }";

fn check_build_from_source(cl: &Client) {
    let mut out = [0];
    cl.run(&cl.build(Route::Source, "kernel void k(global int *out) { *out = 42; }"), "k", 1, args![&mut out]);
    assert_eq!(out, [42]);
    assert!(cl.try_source("kernel void k() { oops; }", "").unwrap_err().log.contains("oops"));
}

#[test]
fn a_program_exits_cleanly_with_work_in_flight() {
    let printed = testing::isolated(&[], || {
        let cl = testing::client();
        let program = cl.build(Route::Source, SLOW);
        let data = cl.buffer(&[1u32; 1 << 14]);
        let gate = cl.user_event();
        let kernel = program.kernel("churn").with(args![&data]);
        let blocked = cl.new_queue();
        let events: Vec<_> = (0..20).map(|_| cl.queue().launch(&kernel, 1 << 14).unwrap()).collect();
        let waiting = blocked.launch_after(&kernel, 1, &[&gate]).unwrap();
        cl.queue().flush();
        mem::forget((cl, program, data, gate, kernel, blocked, events, waiting));
    });
    assert_eq!(printed.stderr, "");
}

#[test]
fn without_a_vulkan_driver_the_platform_has_no_devices() {
    let nowhere = "/nonexistent.json";
    testing::isolated(&[("VK_ICD_FILENAMES", nowhere), ("VK_DRIVER_FILES", nowhere)], || {
        testing::prepare();
        let scoria = platform::get_platform_ids().unwrap()[0];
        assert_eq!(String::from(platform::get_platform_info(scoria, platform::CL_PLATFORM_NAME).unwrap()), "Scoria");
        assert!(device::get_device_ids(scoria, device::CL_DEVICE_TYPE_ALL).unwrap_or_default().is_empty());
        assert_eq!(Client::open().unwrap_err(), Code(error_codes::CL_DEVICE_NOT_FOUND));
    });
}

#[test]
fn without_clang_spirv_runs_and_a_source_build_says_what_to_install() {
    testing::isolated(&[("SCORIA_CLANG", "/nonexistent/clang")], || {
        let cl = testing::client();
        let error = cl.try_source("kernel void k() {}", "").unwrap_err();
        assert!(error.log.contains("apt install clang"), "{error}");
        assert_eq!(error.code.0, error_codes::CL_COMPILER_NOT_AVAILABLE);
        assert_eq!(cl.info::<u32>(device::CL_DEVICE_COMPILER_AVAILABLE), 0);
        assert_eq!(cl.info::<String>(device::CL_DEVICE_PROFILE), "EMBEDDED_PROFILE");
        let program = cl.assemble(&include_str!("data/stages.spvasm").replace("; FIELDS", CONSTANT_FIELDS));
        let mut rows = [0; 4];
        cl.run(&program, "describe_all", 1, args![&[1, 0, 0, 0], &mut rows]);
        assert_eq!(rows, [1, 2, 3, 4]);
    });
}

const CONSTANT_FIELDS: &str = "
    %id = OpCopyObject %i32 %n1
    %threshold = OpBitcast %f32 %n2
    %first = OpUConvert %i16 %n3
    %count = OpUConvert %i16 %n4";

#[test]
fn source_builds_when_sigchld_is_ignored_and_sigpipe_is_fatal() {
    testing::isolated(&[], || {
        let cl = testing::client();
        // SAFETY: neither disposition runs any code.
        let set = |child| unsafe { [libc::signal(libc::SIGCHLD, child), libc::signal(libc::SIGPIPE, libc::SIG_DFL)] };
        set(libc::SIG_IGN);
        check_build_from_source(&cl);
        // The client's own checks need their children's statuses.
        set(libc::SIG_DFL);
    });
}

#[test]
fn the_driver_prints_nothing_by_default() {
    let printed = testing::isolated(&[("SCORIA_LOG", "")], || check_build_from_source(&testing::client()));
    let lines = printed.stdout.trim().lines().filter(|line| !line.starts_with("Validation Layer Info"));
    assert_eq!((Vec::from_iter(lines), printed.stderr.as_str()), (vec!["running 1 test"], ""));
}

#[test]
fn clinfo_runs_to_its_end() {
    testing::prepare();
    // The child's validation layer would start this process's log afresh.
    let output = Command::new("clinfo").env_remove("VK_INSTANCE_LAYERS").output().unwrap();
    let text = String::from_utf8_lossy(&output.stdout);
    assert!(output.status.success() && text.contains("Scoria") && text.contains("ICD loader properties"), "{text}");
    assert!(!text.contains(": error "), "a query failed:\n{text}");
}

#[test]
fn a_loader_finds_a_full_dispatch_table_and_may_unload_the_driver() {
    type Address = unsafe extern "C" fn(*const std::ffi::c_char) -> *mut c_void;
    type Platforms = unsafe extern "C" fn(u32, *mut *mut c_void, *mut u32) -> i32;
    type Devices = unsafe extern "C" fn(*mut c_void, u64, u32, *mut *mut c_void, *mut u32) -> i32;
    testing::isolated(&[], || {
        testing::prepare();
        for _ in 0..2 {
            // SAFETY: the types are those of cl_khr_icd, by which every handle starts with its dispatch table's
            // address.
            unsafe {
                let driver = Library::new(testing::driver()).unwrap();
                let address: Symbol<Address> = driver.get(b"clGetExtensionFunctionAddress").unwrap();
                assert!(
                    !address(c"clGetPlatformInfo".as_ptr()).is_null()
                        || driver.get::<*const ()>(b"clGetPlatformInfo").is_ok()
                );
                let platforms: Option<Platforms> = mem::transmute(address(c"clIcdGetPlatformIDsKHR".as_ptr()));
                let mut platform = ptr::null_mut();
                let mut count = 0;
                assert_eq!((platforms.unwrap()(1, &mut platform, &mut count), count), (0, 1));

                let table = &**platform.cast::<*const [usize; 149]>();
                assert_eq!(table.iter().position(|&slot| slot == 0), None);
                let devices: Devices = mem::transmute(table[2]);
                assert_eq!(devices(platform, device::CL_DEVICE_TYPE_ALL, 0, ptr::null_mut(), &mut count), 0);
                assert!(count > 0);
            }
        }
    });
}
