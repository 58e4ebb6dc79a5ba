//! Forked children, as Python's `multiprocessing` makes them.

use scoria_conformance::cl3::error_codes::{CL_DEVICE_NOT_AVAILABLE, CL_OUT_OF_RESOURCES};
use scoria_conformance::cl3::{device, platform};
use scoria_conformance::{Code, Route, args, testing};

use super::*;

/// Runs `child` in a forked process, which then exits through the C library's handlers with status 7.
fn in_a_child(child: impl FnOnce()) {
    // SAFETY: the child runs only the test's own code, and none of the harness's.
    unsafe {
        let process = libc::fork();
        if process == 0 {
            libc::alarm(60);
            let has_passed = std::panic::catch_unwind(std::panic::AssertUnwindSafe(child)).is_ok();
            libc::exit(if has_passed { 7 } else { 1 });
        }
        let mut status = 0;
        libc::waitpid(process, &mut status, 0);
        assert!(libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == 7, "the child's wait status is {status:#x}");
    }
}

fn add_one(cl: &Client) {
    let mut x = [41];
    cl.run(&cl.build(Route::Source, ADD), "add", 1, args![&mut x, 1]);
    assert_eq!(x, [42]);
}

#[test]
fn a_child_that_only_exits_does_so_and_its_parent_goes_on() {
    testing::isolated(&[], || {
        let cl = unvalidated_client();
        add_one(&cl);
        in_a_child(|| ());
        add_one(&cl);
    });
}

#[test]
fn a_child_can_use_a_device_that_its_parent_only_asked_about() {
    testing::isolated(&[("SCORIA_CACHE", "0")], || {
        without_validation();
        let device =
            device::get_device_ids(platform::get_platform_ids().unwrap()[0], device::CL_DEVICE_TYPE_ALL).unwrap()[0];
        for query in [device::CL_DEVICE_SVM_CAPABILITIES, device::CL_DEVICE_SINGLE_FP_CONFIG] {
            device::get_device_info(device, query).unwrap();
        }
        in_a_child(|| add_one(&Client::open().unwrap()));
        add_one(&Client::open().unwrap());
    });
}

#[test]
fn a_child_of_a_process_with_a_context_gets_errors_that_name_fork() {
    let printed = testing::isolated(&[], || {
        let cl = unvalidated_client();
        let buffer = cl.buffer(&[0]);
        let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 1]);
        cl.queue().launch_unobserved(&kernel, 1).unwrap();
        in_a_child(|| {
            assert_eq!(cl.queue().launch(&kernel, 1).unwrap_err(), Code(CL_OUT_OF_RESOURCES));
            assert_eq!(Client::open().unwrap_err(), Code(CL_DEVICE_NOT_AVAILABLE));
            call!(clReleaseCommandQueue(cl.queue().raw()));
        });
        assert_eq!(cl.read(&buffer), [1]);
    });
    assert_eq!(printed.stderr.matches("after a fork").count(), 1);
}
