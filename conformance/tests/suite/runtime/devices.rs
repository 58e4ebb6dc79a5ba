//! Contexts of several devices, and masked capabilities.

use std::path::{Path, PathBuf};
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

/// Lavapipe and a copy of it in `directory`, as a list of manifests. The loader would list one library only once.
fn two_lavapipes(directory: &Path) -> String {
    let installed = fs::read_dir("/usr/share/vulkan/icd.d").into_iter().flatten().map(|entry| entry.unwrap().path());
    let chosen = env::var_os("VK_ICD_FILENAMES").unwrap_or_default();
    let is_lavapipe = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("lvp"));
    let manifest = env::split_paths(&chosen).chain(installed).find(is_lavapipe).expect("lavapipe is installed");
    let text = fs::read_to_string(&manifest).unwrap();
    let library = text.split('"').skip_while(|&word| word != "library_path").nth(2).unwrap();
    // A manifest may name its library without a path, leaving the search to the dynamic linker.
    let places = [
        manifest.with_file_name(""),
        format!("/usr/lib/{}-linux-gnu", env::consts::ARCH).into(),
        "/usr/lib64".into(),
        "/usr/lib".into(),
    ];
    let original = places.iter().map(|place| place.join(library)).find(|path| path.exists()).unwrap();
    let [copy, second] = ["copy.so", "lvp.json"].map(|name| directory.join(name));
    fs::copy(original, &copy).unwrap();
    fs::write(&second, text.replace(library, copy.to_str().unwrap())).unwrap();
    format!("{}:{}", manifest.display(), second.display())
}

#[test]
fn two_devices_that_write_halves_of_a_buffer_each_see_the_whole() {
    let drivers = two_lavapipes(testing::prepare());
    testing::isolated(&[("VK_ICD_FILENAMES", &drivers), ("VK_DRIVER_FILES", &drivers)], || {
        let cl = testing::client();
        let devices = get_device_ids(cl.platform(), CL_DEVICE_TYPE_ALL).unwrap();
        assert_eq!(devices.len(), 2);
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
