//! Intel's unified shared memory, and buffers with device addresses.

use std::ptr::{null, null_mut};

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Kernel, Route, testing};

use super::*;

type Pointer = *mut c_void;

const HOST_CAPABILITIES: u32 = 0x4190;
const ALLOC_FLAGS: u64 = 0x4195;
const INDIRECT_DEVICE_ACCESS: u32 = 0x4201;
const USM_PTRS: u32 = 0x4203;
const PRIVATE_ADDRESS: u64 = 0x5000;
const DEVICE_ADDRESS: u32 = 0x5001;
const DEVICE_PTRS: u32 = 0x5002;

const BUMP: &str = "kernel void bump(global ulong *table) { ++*(global int *)table[get_global_id(0)]; }";

/// Calls an extension's function, whose parameters have the types given.
macro_rules! extension {
    ($cl:expr, $name:literal($($argument:expr => $type:ty),*) -> $result:ty) => {{
        let address = status!(clGetExtensionFunctionAddressForPlatform($cl.platform(), $name.as_ptr()));
        // SAFETY: the extension gives the function this type.
        let function = unsafe { std::mem::transmute::<Pointer, Option<extern "C" fn($($type),*) -> $result>>(address) };
        function.unwrap()($($argument),*)
    }};
}

/// Numbered as `CL_MEM_ALLOC_TYPE_INTEL` numbers them.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    Host = 0x4197,
    Device,
    Shared,
}

fn kinds(cl: &Client) -> Vec<Kind> {
    let host: u64 = query!(clGetDeviceInfo(cl.device(), HOST_CAPABILITIES));
    if host == 0 { vec![Kind::Device] } else { vec![Kind::Device, Kind::Host, Kind::Shared] }
}

fn try_allocate(cl: &Client, kind: Kind, list: *const u64, size: usize, alignment: u32) -> Result<Pointer, i32> {
    let context = cl.context();
    let device = cl.device();
    let mut code = 1;
    let pointer = match kind {
        Kind::Host => extension!(cl, c"clHostMemAllocINTEL"(
            context => Pointer, list => *const u64, size => usize, alignment => u32, &mut code => *mut i32) -> Pointer),
        Kind::Device => extension!(cl, c"clDeviceMemAllocINTEL"(context => Pointer, device => Pointer,
            list => *const u64, size => usize, alignment => u32, &mut code => *mut i32) -> Pointer),
        Kind::Shared => extension!(cl, c"clSharedMemAllocINTEL"(context => Pointer, device => Pointer,
            list => *const u64, size => usize, alignment => u32, &mut code => *mut i32) -> Pointer),
    };
    if code == 0 { Ok(pointer) } else { Err(code) }
}

fn copy(cl: &Client, blocking: bool, to: Pointer, from: Pointer, size: usize) -> i32 {
    extension!(cl, c"clEnqueueMemcpyINTEL"(cl.queue().raw() => Pointer, blocking.into() => u32, to => Pointer,
        from => Pointer, size => usize, 0 => u32, NO_WAITS => *const Pointer, NO_EVENT => *mut Pointer) -> i32)
}

fn fill(cl: &Client, to: Pointer, pattern: i32, size: usize) -> i32 {
    extension!(cl, c"clEnqueueMemFillINTEL"(cl.queue().raw() => Pointer, to => Pointer, data(&pattern) => Pointer,
        4 => usize, size => usize, 0 => u32, NO_WAITS => *const Pointer, NO_EVENT => *mut Pointer) -> i32)
}

fn free(cl: &Client, pointer: Pointer) -> i32 {
    extension!(cl, c"clMemBlockingFreeINTEL"(cl.context() => Pointer, pointer => Pointer) -> i32)
}

fn allocate<T>(cl: &Client, kind: Kind, contents: T) -> Pointer {
    let pointer = try_allocate(cl, kind, null(), size_of::<T>(), 0).unwrap();
    assert_eq!(copy(cl, true, pointer, data(&contents), size_of::<T>()), CL_SUCCESS);
    pointer
}

fn contents<T: Default>(cl: &Client, pointer: Pointer) -> T {
    let mut value = T::default();
    assert_eq!(copy(cl, true, (&raw mut value).cast(), pointer, size_of::<T>()), CL_SUCCESS);
    value
}

fn point(cl: &Client, kernel: &Kernel, index: u32, pointer: Pointer) -> i32 {
    extension!(cl, c"clSetKernelArgMemPointerINTEL"(kernel.raw() => Pointer, index => u32, pointer => Pointer) -> i32)
}

fn pointers_in_memory_lead_to_every_kind_in_order(cl: &Client) {
    let program = cl.build(Route::Source, BUMP);
    for (kind, lists_them) in kinds(cl).into_iter().flat_map(|kind| [(kind, false), (kind, true)]) {
        let targets = [allocate(cl, kind, [10, 20]), allocate(cl, Kind::Device, 30)];
        let table = allocate(cl, Kind::Device, [targets[0].wrapping_byte_add(4), targets[1]]);
        let kernel = program.kernel("bump");
        assert_eq!(point(cl, &kernel, 0, table), CL_SUCCESS);
        if lists_them {
            call!(clSetKernelExecInfo(kernel.raw(), USM_PTRS, 16, data(&targets)));
        } else {
            // The flags of the three kinds are numbered alike.
            for name in [INDIRECT_DEVICE_ACCESS, INDIRECT_DEVICE_ACCESS + kind as u32 - Kind::Device as u32] {
                call!(clSetKernelExecInfo(kernel.raw(), name, 4, data(&1u32)));
            }
        }
        assert_eq!(fill(cl, targets[1], 50, 4), CL_SUCCESS);
        (0..2).for_each(|_| cl.queue().launch_unobserved(&kernel, 2).unwrap());
        assert_eq!(copy(cl, false, targets[0], targets[1], 4), CL_SUCCESS);
        assert_eq!(contents::<[i32; 2]>(cl, targets[0]), [52, 22], "{kind:?}");
        if kind != Kind::Device {
            assert_eq!(*shared::<[i32; 2]>(targets[0]), [52, 22]);
        }
    }
}

fn a_buffer_is_read_into_a_device_allocation_and_written_from_one(cl: &Client) {
    let queue = cl.queue().raw();
    let buffer = cl.buffer(&[1, 2, 3]);
    let pointer = allocate(cl, Kind::Device, [7, 8, 9]);
    let second = pointer.wrapping_byte_add(4);
    call!(clEnqueueReadBuffer(queue, buffer.raw(), 0, 0, 4, second, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueWriteBuffer(queue, buffer.raw(), 0, 4, 8, second, 0, NO_WAITS, NO_EVENT));
    assert_eq!((cl.read(&buffer), contents(cl, pointer)), (vec![1, 1, 9], [7, 1, 9]));
    let past_the_end = status!(clEnqueueReadBuffer(queue, buffer.raw(), 0, 0, 12, second, 0, NO_WAITS, NO_EVENT));
    assert_eq!(past_the_end, CL_INVALID_VALUE);
}

fn buffers_are_reached_by_their_device_addresses(cl: &Client) {
    let addressed = |mut words: [u64; 2]| {
        let list = [PRIVATE_ADDRESS, 1, 0];
        let host = (&raw mut words).cast();
        let raw = create!(clCreateBufferWithProperties(cl.context(), list.as_ptr(), CL_MEM_COPY_HOST_PTR, 16, host));
        let address: u64 = query!(clGetMemObjectInfo(raw.unwrap(), DEVICE_ADDRESS));
        (memory(raw.unwrap()), address)
    };
    let (target, at) = addressed([4, 5]);
    let ((_table, table), kernel) = (addressed([0, at + 8]), cl.build(Route::Source, BUMP).kernel("bump"));
    let set =
        extension!(cl, c"clSetKernelArgDevicePointerEXT"(kernel.raw() => Pointer, 0 => u32, table + 8 => u64) -> i32);
    assert_eq!(set, CL_SUCCESS);
    call!(clSetKernelExecInfo(kernel.raw(), DEVICE_PTRS, 8, data(&at)));
    cl.queue().launch_unobserved(&kernel, 1).unwrap();
    let mut words = [0u64; 2];
    call!(clEnqueueReadBuffer(
        cl.queue().raw(),
        target.raw(),
        1,
        0,
        16,
        (&raw mut words).cast(),
        0,
        NO_WAITS,
        NO_EVENT
    ));
    assert_eq!(words, [4, 6]);
    let plain = cl.buffer(&[0]);
    assert_eq!(status!(clGetMemObjectInfo(plain.raw(), DEVICE_ADDRESS, 0, null_mut(), &mut 0)), CL_INVALID_OPERATION);
}

on_both_memory_paths!(
    pointers_in_memory_lead_to_every_kind_in_order,
    a_buffer_is_read_into_a_device_allocation_and_written_from_one,
    buffers_are_reached_by_their_device_addresses,
);

#[test]
fn a_blocking_free_waits_for_its_own_users_and_no_others() {
    let cl = testing::client();
    let used = allocate(&cl, Kind::Device, 5);
    let idle = allocate(&cl, Kind::Device, 6);
    let gate = cl.user_event();
    let mut kernel = cl.build(Route::Source, ADD).kernel("add");
    assert_eq!(point(&cl, &kernel, 0, used), CL_SUCCESS);
    kernel.set(1, &1.into()).unwrap();
    let launch = cl.queue().launch_after(&kernel, 1, &[&gate]).unwrap();
    assert_eq!(free(&cl, idle), CL_SUCCESS);
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(100));
            gate.set_status(0);
        });
        assert_eq!((free(&cl, used), launch.status()), (CL_SUCCESS, 0));
    });
}

#[test]
fn an_allocation_is_described_from_any_pointer_into_it() {
    let cl = testing::client();
    let ask = |pointer: Pointer, name: u32, size: usize| {
        let mut value = 0usize;
        let status = extension!(cl, c"clGetMemAllocInfoINTEL"(cl.context() => Pointer, pointer => Pointer, name => u32,
            size => usize, &mut value => *mut usize, null_mut() => *mut usize) -> i32);
        assert_eq!(status, CL_SUCCESS);
        value
    };
    let describe = |pointer| {
        [(0x419a, 4), (0x419b, 8), (0x419c, 8), (0x419d, 8), (0x4195, 8)].map(|(name, size)| ask(pointer, name, size))
    };
    for kind in kinds(&cl) {
        let pointer = try_allocate(&cl, kind, [ALLOC_FLAGS, 1, 0].as_ptr(), 100, 64).unwrap();
        let device = if kind == Kind::Host { 0 } else { cl.device().addr() };
        assert_eq!(describe(pointer.wrapping_byte_add(99)), [kind as usize, pointer.addr(), 100, device, 1]);
        assert_eq!(describe(pointer.wrapping_byte_add(100)), [0x4196, 0, 0, 0, 0]);
    }
}

#[test]
fn bad_requests_get_their_errors() {
    let cl = testing::client();
    for kind in kinds(&cl) {
        let refusal =
            |list: &[u64], size, alignment| try_allocate(&cl, kind, list.as_ptr(), size, alignment).unwrap_err();
        assert_eq!([refusal(&[0], 0, 0), refusal(&[0], usize::MAX, 0)], [CL_INVALID_BUFFER_SIZE; 2]);
        assert_eq!([refusal(&[0], 8, 24), refusal(&[0], 8, 256)], [CL_INVALID_VALUE; 2]);
        assert_eq!([refusal(&[7, 0, 0], 8, 0), refusal(&[ALLOC_FLAGS, 6, 0], 8, 0)], [CL_INVALID_PROPERTY; 2]);

        let pointer = allocate(&cl, kind, [0u8; 16]);
        let at = |offset| pointer.wrapping_byte_add(offset);
        let copies = [(at(8), 8), (at(8), 0), (at(7), 8), (at(9), 8), (null_mut(), 8)]
            .map(|(to, size)| copy(&cl, true, to, pointer, size));
        assert_eq!(copies, [CL_SUCCESS, CL_SUCCESS, CL_MEM_COPY_OVERLAP, CL_INVALID_VALUE, CL_INVALID_VALUE]);
        assert_eq!([fill(&cl, at(2), 0, 4), fill(&cl, at(4), 0, 6), fill(&cl, at(4), 0, 16)], [CL_INVALID_VALUE; 3]);
        assert_eq!(
            [at(1), pointer, pointer, null_mut()].map(|it| free(&cl, it)),
            [CL_INVALID_VALUE, 0, CL_INVALID_VALUE, 0]
        );
    }
}

#[test]
fn any_pointer_can_be_an_argument_that_the_kernel_does_not_follow() {
    let cl = testing::client();
    let source = "kernel void k(global ulong *out, global int *any, int n) { *out = (ulong)any; }";
    let mut kernel = cl.build(Route::Source, source).kernel("k");
    let out = allocate(&cl, Kind::Device, 0usize);
    assert_eq!(
        [(0, out), (1, data(&cl)), (2, out), (3, out)].map(|(index, it)| point(&cl, &kernel, index, it)),
        [CL_SUCCESS, CL_SUCCESS, CL_INVALID_ARG_VALUE, CL_INVALID_ARG_INDEX]
    );
    kernel.set(2, &0.into()).unwrap();
    cl.queue().launch_unobserved(&kernel, 1).unwrap();
    assert_eq!(contents::<usize>(&cl, out), data(&cl).addr());
}

#[test]
fn without_shared_addresses_there_are_only_device_allocations() {
    testing::isolated(&[("SCORIA_DISABLE", "shared-addresses")], || {
        let cl = testing::client();
        assert!(kinds(&cl) == [Kind::Device] && !cl.shares_memory());
        assert_eq!(
            [Kind::Host, Kind::Shared].map(|kind| try_allocate(&cl, kind, null(), 8, 0)),
            [Err(CL_INVALID_OPERATION); 2]
        );
        pointers_in_memory_lead_to_every_kind_in_order(&cl);
    });
}

#[test]
fn a_blocking_free_waits_for_a_write_from_the_allocation() {
    let cl = testing::client();
    let Some(&kind) = kinds(&cl).get(1) else { return };
    let source = allocate(&cl, kind, 5);
    let buffer = cl.buffer(&[0]);
    let gate = cl.user_event();
    let write =
        event(|out| call!(clEnqueueWriteBuffer(cl.queue().raw(), buffer.raw(), 0, 0, 4, source, 1, &gate.raw(), out)));
    std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(Duration::from_millis(100));
            gate.set_status(0);
        });
        assert_eq!((free(&cl, source), write.status()), (CL_SUCCESS, 0));
    });
    assert_eq!(cl.read(&buffer), [5]);
}

#[test]
fn a_freed_allocation_lasts_exactly_as_long_as_earlier_launches_that_may_reach_it() {
    testing::isolated(&testing::WATCHED, || {
        let cl = testing::client();
        let allocate_large = || try_allocate(&cl, Kind::Device, null(), 64 << 20, 0).unwrap();
        let target = allocate_large();
        let kernel = cl.build(Route::Source, BUMP).kernel("bump");
        assert_eq!(point(&cl, &kernel, 0, allocate(&cl, Kind::Device, target)), CL_SUCCESS);
        call!(clSetKernelExecInfo(kernel.raw(), INDIRECT_DEVICE_ACCESS, 4, data(&1u32)));
        let gate = cl.user_event();
        let launch = cl.queue().launch_after(&kernel, 1, &[&gate]).unwrap();
        assert_eq!(extension!(cl, c"clMemFreeINTEL"(cl.context() => Pointer, target => Pointer) -> i32), CL_SUCCESS);
        let [frees] = watching::calls(["vkFreeMemory"], || {
            assert_ne!(allocate_large(), target);
            gate.set_status(0);
            launch.wait().unwrap();
        });
        assert!(frees > 0 || allocate_large() == target);
    });
}

#[test]
fn null_plus_an_address_reaches_that_address() {
    let cl = testing::client();
    let target = allocate(&cl, Kind::Device, 1);
    let source =
        "kernel void k(global char *base, ulong at, global int *same) { *(global int *)(base + at) = *same + 4; }";
    let mut kernel = cl.build(Route::Source, source).kernel("k");
    kernel.set(1, &(target.addr() as u64).into()).unwrap();
    assert_eq!([point(&cl, &kernel, 0, null_mut()), point(&cl, &kernel, 2, target)], [CL_SUCCESS; 2]);
    cl.queue().launch_unobserved(&kernel, 1).unwrap();
    assert_eq!(contents::<i32>(&cl, target), 5);
}

#[test]
fn launches_that_meet_only_through_pointers_in_by_value_arguments_run_in_order() {
    let cl = testing::client();
    let target = allocate(&cl, Kind::Device, 1);
    let program = cl.build(
        Route::Source,
        "kernel void k(ulong at, int digit) { global int *x = (global int *)at; *x = 10 * *x + digit; }",
    );
    let launch = |digit: i32, after: &[&Event]| {
        let kernel = program.kernel("k").with([(target.addr() as u64).into(), digit.into()]);
        cl.queue().launch_after(&kernel, 1, after).unwrap()
    };
    launch(2, &[]).wait().unwrap();
    let gate = cl.user_event();
    (3..7).for_each(|digit| drop(launch(digit, &[&gate])));
    gate.set_status(0);
    assert_eq!(contents::<i32>(&cl, target), 123456);
}

/// SYCL passes its pointers like this.
#[test]
fn pointers_within_a_struct_get_short_addresses_unless_an_offset_leads_to_another_allocation() {
    let source = "typedef struct { ulong from, to; long offset; } Captures;
        kernel void NAME(Captures c) {
            size_t i = get_global_id(0);
            global int *from = (global int *)c.from, *to = (global int *)c.to;
            to[i] = 100;
            to[i] += from[c.offset + i];
        }";
    let cl = testing::client();
    for kind in kinds(&cl) {
        let run = |name: &str, from: Pointer, to: Pointer, offset: isize| {
            let kernel = cl.build_with(Route::Source, source, &format!("-DNAME={name}")).kernel(name);
            let captures = [from as isize, to as isize, offset];
            call!(clSetKernelArg(kernel.raw(), 0, size_of_val(&captures), data(&captures)));
            cl.queue().launch(&kernel, 4).unwrap().wait().unwrap();
            contents::<[i32; 4]>(&cl, to)
        };
        let first = allocate(&cl, kind, [1, 2, 3, 4, 5, 6, 7, 8]);
        let second = allocate(&cl, kind, [0; 4]);
        assert_eq!(run("captured_apart", first, second, 2), [103, 104, 105, 106]);
        assert_eq!(run("unaligned", first.wrapping_byte_add(4), second, 0), [102, 103, 104, 105]);
        assert_eq!(run("same", second, second, 0), [200; 4]);
        assert_eq!(run("captured_distant", first, second, (second as isize - first as isize) / 4), [200; 4]);
        assert_eq!(run("from_null", null_mut(), second, second as isize / 4), [200; 4]);
    }
    crate::gpu_code::assert_form("captured_apart", &[("NonWritable", 1), ("OpBitwiseOr %ulong", 0)]);
    crate::gpu_code::assert_form("captured_distant", &[("NonWritable", 0)]);
}
