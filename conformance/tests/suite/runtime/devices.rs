//! Contexts of several devices, and masked capabilities.

use std::ptr::{null, null_mut};
use std::{env, fs};

use scoria_conformance::cl3::device::{CL_DEVICE_TYPE_ALL, get_device_ids};
use scoria_conformance::cl3::memory::{CL_BUFFER_CREATE_TYPE_REGION, CL_MEM_COPY_HOST_PTR};
use scoria_conformance::testing;

use super::*;

#[test]
fn a_masked_capability_is_not_advertised() {
    testing::isolated(&[("SCORIA_DISABLE", "fp64, int64-atomics")], || {
        let cl = testing::client();
        let has = ["cl_khr_fp64", "cl_khr_int64_base_atomics", "cl_khr_il_program"].map(|name| cl.has_extension(name));
        assert_eq!(has, [false, false, true]);
        assert!(cl.try_source("kernel void k(global double *x) { *x = 1; }", "").is_err());
    });
}

/// The Vulkan drivers in use, each named twice, which makes two devices of each one.
fn doubled_drivers() -> String {
    let installed = || {
        let manifests = fs::read_dir("/usr/share/vulkan/icd.d").unwrap().map(|entry| entry.unwrap().path());
        env::join_paths(manifests).unwrap().into_string().unwrap()
    };
    let drivers = env::var("VK_ICD_FILENAMES").unwrap_or_else(|_| installed());
    format!("{drivers}:{drivers}")
}

#[test]
fn two_devices_that_write_halves_of_a_buffer_each_see_the_whole() {
    let drivers = doubled_drivers();
    testing::isolated(&[("VK_ICD_FILENAMES", &drivers), ("VK_DRIVER_FILES", &drivers)], || {
        let cl = testing::client();
        let devices = get_device_ids(cl.platform(), CL_DEVICE_TYPE_ALL).unwrap();
        assert!(devices.len() >= 2, "the Vulkan loader listed a repeated driver once");
        let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
        let queues = [0, 1].map(|index| create!(clCreateCommandQueue(context, devices[index], 0)).unwrap());
        let program = create!(clCreateProgramWithSource(context, 1, &ADD.as_ptr().cast(), &ADD.len())).unwrap();
        call!(clBuildProgram(program, 0, null(), null(), None, null_mut()));
        let kernel = create!(clCreateKernel(program, c"add".as_ptr())).unwrap();
        let add = |queue, buffer: *mut c_void, by: i32, count: usize, waits: &[*mut c_void]| {
            call!(clSetKernelArg(kernel, 0, size_of_val(&buffer), data(&buffer)));
            call!(clSetKernelArg(kernel, 1, size_of_val(&by), data(&by)));
            let (len, waits) = (waits.len() as u32, if waits.is_empty() { NO_WAITS } else { waits.as_ptr() });
            event(|out| call!(clEnqueueNDRangeKernel(queue, kernel, 1, null(), &count, null(), len, waits, out)))
        };

        let mut numbers = [1; 64];
        let host = numbers.as_mut_ptr().cast();
        let whole = create!(clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, 256, host)).unwrap();
        let half =
            |offset| create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, data(&[offset, 128usize])));
        let halves = [add(queues[0], half(0).unwrap(), 10, 32, &[]), add(queues[1], half(128).unwrap(), 20, 32, &[])];
        let both = add(queues[1], whole, 100, 64, &halves.each_ref().map(Event::raw));
        call!(clEnqueueReadBuffer(queues[0], whole, 1, 0, 256, host, 1, &both.raw(), NO_EVENT));
        assert_eq!(numbers[..], [[111; 32], [121; 32]].concat());
    });
}
