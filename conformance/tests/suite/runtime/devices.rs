//! Contexts of several devices, and masked capabilities.

use std::ffi::CStr;
use std::ptr::{null, null_mut};

use scoria_conformance::cl3::device::{CL_DEVICE_TYPE_ALL, get_device_ids};
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Arg, Format, Kernel, Route, Shape, args, testing};

use super::*;

#[test]
fn a_masked_capability_is_not_advertised() {
    testing::isolated(&[("SCORIA_DISABLE", "int16, int64-atomics")], || {
        let cl = testing::client();
        let has = ["cl_khr_fp16", "cl_khr_int64_base_atomics", "cl_khr_il_program"].map(|name| cl.has_extension(name));
        assert_eq!(has, [false, false, true]);
        let source = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k(global half *x) { *x = 1; }";
        assert!(cl.try_source(source, "").is_err());
    });
}

#[test]
fn a_device_without_doubles_still_offers_them() {
    testing::isolated(&[("SCORIA_DISABLE", "fp64")], || {
        let cl = testing::client();
        assert!(cl.has_extension("cl_khr_fp64"));
        let program = cl.build(Route::Source, "kernel void k(global double *x) { *x /= 3; }");
        let mut x = [1.0f64];
        cl.run(&program, "k", 1, args![&mut x]);
        assert_eq!(x, [1.0 / 3.0]);
    });
}

/// A context of two devices, with a queue on each and a program built for both.
struct Pair {
    context: *mut c_void,
    queues: [*mut c_void; 2],
    program: *mut c_void,
}

fn on_two_devices(source: &str, body: impl FnOnce(Pair)) {
    let Some(variables) = stand_ins::two_lavapipes() else { return };
    testing::isolated(&variables, || {
        let cl = testing::client();
        let devices = get_device_ids(cl.platform(), CL_DEVICE_TYPE_ALL).unwrap();
        assert_eq!(devices.len(), 2);
        let context = create!(clCreateContext(null(), 2, devices.as_ptr(), None, null_mut())).unwrap();
        let queues = [0, 1].map(|index| create!(clCreateCommandQueue(context, devices[index], 0)).unwrap());
        let program = create!(clCreateProgramWithSource(context, 1, &source.as_ptr().cast(), &source.len())).unwrap();
        call!(clBuildProgram(program, 0, null(), c"-cl-std=CL3.0".as_ptr(), None, null_mut()));
        body(Pair { context, queues, program });
    });
}

impl Pair {
    fn kernel<'a>(&self, name: &CStr, args: impl IntoIterator<Item = Arg<'a>>) -> Kernel {
        let raw = create!(clCreateKernel(self.program, name.as_ptr())).unwrap();
        // SAFETY: the handle is new.
        unsafe { Kernel::from_raw(raw) }.with(args)
    }

    fn launch(&self, device: usize, kernel: &Kernel, count: usize, waits: &[Event]) -> Event {
        let queue = self.queues[device];
        let waits = waits.iter().map(Event::raw).collect::<Vec<_>>();
        let len = waits.len() as u32;
        let waits = if waits.is_empty() { NO_WAITS } else { waits.as_ptr() };
        event(|out| call!(clEnqueueNDRangeKernel(queue, kernel.raw(), 1, null(), &count, null(), len, waits, out)))
    }

    fn buffer(&self, numbers: &[i32]) -> *mut c_void {
        let host = numbers.as_ptr().cast_mut().cast();
        create!(clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, size_of_val(numbers), host)).unwrap()
    }

    fn read<const N: usize>(&self, buffer: *mut c_void, after: &Event) -> [i32; N] {
        let mut numbers = [0; N];
        call!(clEnqueueReadBuffer(
            self.queues[0],
            buffer,
            1,
            0,
            4 * N,
            numbers.as_mut_ptr().cast(),
            1,
            &after.raw(),
            NO_EVENT
        ));
        numbers
    }
}

#[test]
fn two_devices_that_write_halves_of_a_buffer_each_see_the_whole() {
    on_two_devices(ADD, |pair| {
        let whole = pair.buffer(&[1; 64]);
        let half =
            |at: usize| create!(clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION, data(&[at, 128]))).unwrap();
        let add = |buffer, by: i32| pair.kernel(c"add", [Arg::Memory(buffer), by.into()]);
        let halves = [pair.launch(0, &add(half(0), 10), 32, &[]), pair.launch(1, &add(half(128), 20), 32, &[])];
        let both = pair.launch(1, &add(whole, 100), 64, &halves);
        assert_eq!(pair.read::<64>(whole, &both)[..], [[111; 32], [121; 32]].concat());
    });
}

#[test]
fn unordered_kernels_on_two_devices_lose_no_packet_of_their_pipe() {
    let source = "kernel void put(write_only pipe int p) { int one = 1; write_pipe(p, &one); }
        kernel void count(read_only pipe int p, global int *n) { *n = get_pipe_num_packets(p); }";
    on_two_devices(source, |pair| {
        let pipe = create!(clCreatePipe(pair.context, 0, 4, 100_000, null())).unwrap();
        let total = pair.buffer(&[0]);
        let put = pair.kernel(c"put", [Arg::Memory(pipe)]);
        let puts: Vec<_> = (0..40).map(|turn| pair.launch(turn % 2, &put, 1024, &[])).collect();
        let counted = pair.launch(1, &pair.kernel(c"count", [pipe, total].map(Arg::Memory)), 1, &puts);
        assert_eq!(pair.read(total, &counted), [40 * 1024]);
    });
}

#[test]
fn an_image_written_on_one_device_is_sampled_and_mapped_on_the_other() {
    let source =
        "kernel void paint(write_only image1d_t to) { write_imagei(to, get_global_id(0), 7 * get_global_id(0)); }
        kernel void pick(read_only image1d_t from, global int *x) { *x = read_imagei(from, 3).x; }";
    on_two_devices(source, |pair| {
        let format = Format(CL_R, CL_SIGNED_INT32).raw();
        let shape = Shape::D1(4).raw();
        let image = create!(clCreateImage(pair.context, 0, &format, &shape, null_mut())).unwrap();
        let picked = pair.buffer(&[0]);
        let painted = pair.launch(1, &pair.kernel(c"paint", [Arg::Memory(image)]), 4, &[]);
        let done = pair.launch(0, &pair.kernel(c"pick", [image, picked].map(Arg::Memory)), 1, &[painted]);
        assert_eq!(pair.read(picked, &done), [21]);
        let queue = pair.queues[0];
        let at = [1, 0, 0];
        let size = [3, 1, 1];
        let (at, size) = (at.as_ptr(), size.as_ptr());
        let mapped =
            create!(clEnqueueMapImage(queue, image, 1, CL_MAP_READ, at, size, &mut 0, &mut 0, 0, NO_WAITS, NO_EVENT));
        assert_eq!(shared::<[i32; 3]>(mapped.unwrap()), &[7, 14, 21]);
    });
}

#[test]
fn two_devices_and_the_host_find_shared_memory_at_one_address() {
    let source = "kernel void append(global ulong *log) { log[++log[0]] = (ulong)log; }";
    on_two_devices(source, |pair| {
        if !testing::client().shares_memory() {
            return;
        }
        let log = status!(clSVMAlloc(pair.context, 0, 24, 0));
        let kernel = pair.kernel(c"append", []);
        let cleared = event(|out| call!(clEnqueueSVMMemFill(pair.queues[1], log, data(&0u8), 1, 24, 0, NO_WAITS, out)));
        call!(clSetKernelArgSVMPointer(kernel.raw(), 0, log));
        let done = pair.launch(1, &kernel, 1, &[pair.launch(0, &kernel, 1, &[cleared])]);
        call!(clEnqueueSVMMap(pair.queues[0], 1, CL_MAP_READ, log, 24, 1, &done.raw(), NO_EVENT));
        assert_eq!(shared::<[usize; 3]>(log), &[2, log.addr(), log.addr()]);
    });
}
