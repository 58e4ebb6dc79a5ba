//! The extensions that are only queries.

use std::ffi::{CStr, c_char};
use std::ptr::{null, null_mut};

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::{Route, args, testing};

use super::*;

const DEVICE_UUID: u32 = 0x106a;
const DRIVER_UUID: u32 = 0x106b;
const SPIRV_INSTRUCTION_SETS: u32 = 0x12b9;
const SPIRV_EXTENSIONS: u32 = 0x12ba;
const SPIRV_CAPABILITIES: u32 = 0x12bb;

fn list<T: Clone + Default>(cl: &Client, name: u32) -> Vec<T> {
    let mut size = 0;
    call!(clGetDeviceInfo(cl.device(), name, 0, null_mut(), &mut size));
    let mut items = vec![T::default(); size / size_of::<T>()];
    call!(clGetDeviceInfo(cl.device(), name, size, items.as_mut_ptr().cast(), null_mut()));
    items
}

#[test]
fn the_uuids_are_those_of_the_vulkan_device() {
    let cl = testing::client();
    let summary = std::process::Command::new("vulkaninfo").arg("--summary").env_remove("VK_INSTANCE_LAYERS").output();
    let summary = String::from_utf8(summary.unwrap().stdout).unwrap().replace(['-', ' '], "");
    for (name, field) in [(DEVICE_UUID, "deviceUUID"), (DRIVER_UUID, "driverUUID")] {
        let uuid: String = list::<u8>(&cl, name).iter().map(|byte| format!("{byte:02x}")).collect();
        assert!(summary.contains(&format!("{field}={uuid}\n")), "{uuid} is not in {summary}");
    }
}

#[test]
fn the_spirv_queries_name_what_the_device_takes() {
    testing::isolated(&[("SCORIA_DISABLE", "int64-atomics")], || {
        let cl = testing::client();
        // SAFETY: the driver's strings last as long as it does.
        let names = |name| list::<*const c_char>(&cl, name).into_iter().map(|text| unsafe { CStr::from_ptr(text) });
        assert!(names(SPIRV_INSTRUCTION_SETS).any(|name| name == c"OpenCL.std"));
        assert!(names(SPIRV_EXTENSIONS).any(|name| name == c"SPV_KHR_linkonce_odr"));
        let [kernel, int64_atomics, pipes] =
            [6, 12, 17].map(|number| list::<u32>(&cl, SPIRV_CAPABILITIES).contains(&number));
        assert!(kernel && pipes && !int64_atomics);
    });
}

#[test]
fn the_suggested_group_size_is_the_one_that_a_launch_gets() {
    type Suggest = extern "C" fn(*mut c_void, *mut c_void, u32, *const usize, *const usize, *mut usize) -> i32;
    let cl = testing::client();
    let address = status!(clGetExtensionFunctionAddressForPlatform(
        cl.platform(),
        c"clGetKernelSuggestedLocalWorkSizeKHR".as_ptr()
    ));
    // SAFETY: the extension gives the function this type.
    let suggest = unsafe { std::mem::transmute::<*mut c_void, Option<Suggest>>(address) }.unwrap();
    let source = "kernel void k(global ulong *size) { size[0] = get_local_size(0); size[1] = get_local_size(1); }";
    let program = cl.build(Route::Source, source);
    let seen = cl.buffer(&[0usize; 2]);
    let unset = program.kernel("k");
    let kernel = program.kernel("k").with(args![&seen]);
    let mut suggested = [0; 2];
    for global in [[96, 64], [1000, 3], [1, 1]] {
        assert_eq!(
            suggest(cl.queue().raw(), kernel.raw(), 2, null(), global.as_ptr(), suggested.as_mut_ptr()),
            CL_SUCCESS
        );
        cl.queue().launch(&kernel, global).unwrap();
        assert_eq!(cl.read(&seen), suggested);
    }
    assert_eq!(suggest(cl.queue().raw(), unset.raw(), 1, null(), &8, suggested.as_mut_ptr()), CL_INVALID_KERNEL_ARGS);
}
