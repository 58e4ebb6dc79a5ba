//! Coarse-grained shared virtual memory.

use std::ptr::{null, null_mut};
use std::sync::Mutex;

use scoria_conformance::cl3::device::CL_DEVICE_SVM_CAPABILITIES;
use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::kernel::{CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, CL_KERNEL_EXEC_INFO_SVM_PTRS};
use scoria_conformance::cl3::memory::*;
use scoria_conformance::{Arg, Code, Kernel, Route, testing};

use super::*;

/// A client, unless its device has no shared memory. A CPU must.
fn sharing_client() -> Option<testing::TestClient> {
    let cl = testing::client();
    assert!(cl.shares_memory() || !cl.is_cpu());
    cl.shares_memory().then_some(cl)
}

fn allocate<T: Copy>(cl: &Client, contents: T) -> *mut c_void {
    let queue = cl.queue().raw();
    let pointer = status!(clSVMAlloc(cl.context(), 0, size_of::<T>(), 0));
    call!(clEnqueueSVMMap(queue, 1, CL_MAP_WRITE, pointer, size_of::<T>(), 0, NO_WAITS, NO_EVENT));
    // SAFETY: the memory is mapped, large enough and aligned for any type.
    unsafe { pointer.cast::<T>().write(contents) };
    call!(clEnqueueSVMUnmap(queue, pointer, 0, NO_WAITS, NO_EVENT));
    pointer
}

fn contents<T: Copy>(cl: &Client, pointer: *mut c_void) -> T {
    call!(clEnqueueSVMMap(cl.queue().raw(), 1, CL_MAP_READ, pointer, size_of::<T>(), 0, NO_WAITS, NO_EVENT));
    let contents = *shared(pointer);
    call!(clEnqueueSVMUnmap(cl.queue().raw(), pointer, 0, NO_WAITS, NO_EVENT));
    contents
}

fn declare(kernel: &Kernel, pointers: &[*mut c_void]) -> i32 {
    status!(clSetKernelExecInfo(
        kernel.raw(),
        CL_KERNEL_EXEC_INFO_SVM_PTRS,
        size_of_val(pointers),
        pointers.as_ptr().cast()
    ))
}

#[test]
fn a_kernel_and_its_clone_follow_pointers_into_declared_allocations() {
    let Some(cl) = sharing_client() else { return };
    let source = "kernel void bump(global ulong *table) { ++*(global int *)table[get_global_id(0)]; }";
    let first = allocate(&cl, [10, 20]);
    let second = allocate(&cl, [30]);
    let table = allocate(&cl, [null_mut(), first.wrapping_byte_add(4), second]);
    let kernel = cl.build(Route::Source, source).kernel("bump");
    call!(clSetKernelArgSVMPointer(kernel.raw(), 0, table.wrapping_byte_add(8)));
    assert_eq!(declare(&kernel, &[first.wrapping_byte_add(7), second]), CL_SUCCESS);
    // SAFETY: the handle is new.
    let clone = unsafe { Kernel::from_raw(create!(clCloneKernel(kernel.raw())).unwrap()) };
    // Only the declaration tells the driver that the fill and the copy must not overlap the kernels.
    call!(clEnqueueSVMMemFill(cl.queue().raw(), second, data(&50), 4, 4, 0, NO_WAITS, NO_EVENT));
    cl.queue().launch(&kernel, 2).unwrap();
    cl.queue().launch(&clone, 2).unwrap();
    call!(clEnqueueSVMMemcpy(cl.queue().raw(), 0, first, second, 4, 0, NO_WAITS, NO_EVENT));
    assert_eq!(contents::<[i32; 2]>(&cl, first), [52, 22]);
}

#[test]
fn copies_and_fills_work_between_shared_and_ordinary_memory() {
    let Some(cl) = sharing_client() else { return };
    let queue = cl.queue().raw();
    let pointer = allocate(&cl, [0u16; 4]);
    let mut host = [0u16; 4];
    let mut other = [0u16; 4];
    let (host_pointer, other_pointer) = (host.as_mut_ptr().cast(), other.as_mut_ptr().cast());
    call!(clEnqueueSVMMemFill(queue, host_pointer, data(&7u16), 2, 4, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueSVMMemcpy(queue, 0, pointer.wrapping_byte_add(2), host_pointer, 6, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueSVMMemFill(queue, pointer.wrapping_byte_add(6), data(&9u16), 2, 2, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueSVMMemcpy(queue, 0, host_pointer, pointer, 8, 0, NO_WAITS, NO_EVENT));
    call!(clEnqueueSVMMemcpy(queue, 1, other_pointer, host_pointer, 8, 0, NO_WAITS, NO_EVENT));
    assert_eq!([host, other], [[0, 7, 7, 9]; 2]);
}

#[test]
fn a_buffer_on_shared_memory_is_that_memory_at_any_offset() {
    let Some(cl) = sharing_client() else { return };
    let pointer = allocate(&cl, [0usize; 3]);
    let inner = pointer.wrapping_byte_add(8);
    let on = |host, size| create!(clCreateBuffer(cl.context(), CL_MEM_USE_HOST_PTR, size, host)).map(memory);
    let buffer = on(inner, 16).unwrap();
    let plain = cl.buffer(&[0]);
    let program = cl.build(Route::Source, "kernel void locate(global ulong *x) { x[1] = (ulong)x; }");
    cl.run(&program, "locate", 1, [Arg::Memory(buffer.raw())]);
    assert_eq!(contents::<[usize; 3]>(&cl, pointer), [0, 0, inner.addr()]);
    let uses =
        [buffer.raw(), plain.raw()].map(|raw| -> u32 { query!(clGetMemObjectInfo(raw, CL_MEM_USES_SVM_POINTER)) });
    assert_eq!((uses, on(inner, 17).err()), ([1, 0], Some(CL_INVALID_BUFFER_SIZE)));
}

#[test]
fn an_enqueued_free_waits_its_turn_and_a_launch_with_the_pointer_is_then_refused() {
    let Some(cl) = sharing_client() else { return };
    let queue = cl.queue().raw();
    let pointer = allocate(&cl, 5);
    let gate = cl.user_event();
    let mut copy = 0;
    let mut kernel = cl.build(Route::Source, ADD).kernel("add");
    call!(clSetKernelArgSVMPointer(kernel.raw(), 0, pointer));
    kernel.set(1, &1.into()).unwrap();
    call!(clEnqueueSVMMemcpy(queue, 0, (&raw mut copy).cast(), pointer, 4, 1, &gate.raw(), NO_EVENT));
    call!(clEnqueueSVMFree(queue, 2, [pointer, null_mut()].as_ptr().cast(), None, null_mut(), 0, NO_WAITS, NO_EVENT));
    assert!(cl.new_queue().launch(&kernel, 1).unwrap().wait().is_ok());
    gate.set_status(0);
    cl.queue().finish().unwrap();
    assert_eq!((copy, cl.queue().launch(&kernel, 1).err()), (6, Some(Code(CL_INVALID_KERNEL_ARGS))));
}

#[test]
fn the_applications_own_free_gets_the_queue_and_the_pointers() {
    extern "C" fn note(queue: *mut c_void, count: u32, pointers: *mut *mut c_void, seen: *mut c_void) {
        let [first, second] = *shared::<[usize; 2]>(pointers.cast());
        *shared::<Mutex<[usize; 4]>>(seen).lock().unwrap() = [queue.addr(), count as usize, first, second];
    }
    let Some(cl) = sharing_client() else { return };
    let queue = cl.queue().raw();
    let pointer = allocate(&cl, 5);
    let seen = Mutex::new([0usize; 4]);
    let list = [pointer, data(&seen)];
    call!(clEnqueueSVMFree(queue, 2, list.as_ptr().cast(), Some(note), data(&seen), 0, NO_WAITS, NO_EVENT));
    assert_eq!(contents::<i32>(&cl, pointer), 5);
    assert_eq!(*seen.lock().unwrap(), [queue.addr(), 2, pointer.addr(), data(&seen).addr()]);
}

#[test]
fn bad_requests_get_their_errors() {
    let Some(cl) = sharing_client() else { return };
    let attempt = |flags, size, alignment| status!(clSVMAlloc(cl.context(), flags, size, alignment));
    let both = CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY;
    let refused = [(0, 0, 0), (0, usize::MAX, 0), (0, 8, 24), (both, 8, 0), (CL_MEM_SVM_ATOMICS, 8, 0)];
    assert_eq!(refused.map(|(flags, size, alignment)| attempt(flags, size, alignment)), [null_mut(); 5]);
    assert_eq!(attempt(0, 8, 4096).addr() % 4096, 0);

    let queue = cl.queue().raw();
    let pointer = allocate(&cl, [0u8; 16]);
    let at = |offset| pointer.wrapping_byte_add(offset);
    let kernel = cl.build(Route::Source, ADD).kernel("add");
    let copy = |to, size| status!(clEnqueueSVMMemcpy(queue, 1, at(to), pointer, size, 0, NO_WAITS, NO_EVENT));
    assert_eq!([copy(8, 8), copy(7, 8), copy(9, 8)], [CL_SUCCESS, CL_MEM_COPY_OVERLAP, CL_INVALID_VALUE]);
    assert_eq!(status!(clEnqueueSVMMemFill(queue, at(2), data(&0), 4, 4, 0, NO_WAITS, NO_EVENT)), CL_INVALID_VALUE);
    assert_eq!(status!(clEnqueueSVMMap(queue, 1, CL_MAP_READ, at(1), 16, 0, NO_WAITS, NO_EVENT)), CL_INVALID_VALUE);
    let migrate =
        |sizes| status!(clEnqueueSVMMigrateMem(queue, 1, &at(4).cast_const(), sizes, 0, 0, NO_WAITS, NO_EVENT));
    assert_eq!([migrate(null()), migrate(&12), migrate(&13)], [CL_SUCCESS, CL_SUCCESS, CL_INVALID_VALUE]);

    let set = |index, pointer| status!(clSetKernelArgSVMPointer(kernel.raw(), index, pointer));
    assert_eq!([set(0, at(16)), set(0, null_mut())], [CL_SUCCESS; 2]);
    assert_eq!(
        [set(0, data(&0)), set(1, pointer), set(2, pointer)],
        [CL_INVALID_ARG_VALUE, CL_INVALID_ARG_VALUE, CL_INVALID_ARG_INDEX]
    );
    assert_eq!(declare(&kernel, &[data(&0)]), CL_INVALID_VALUE);
    let system =
        |on: u32| status!(clSetKernelExecInfo(kernel.raw(), CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, 4, data(&on)));
    assert_eq!([system(0), system(1)], [CL_SUCCESS, CL_INVALID_OPERATION]);
}

#[test]
fn a_device_without_unified_memory_shares_none() {
    testing::isolated(DISCRETE, || {
        let cl = testing::client();
        assert_eq!(cl.info::<u64>(CL_DEVICE_SVM_CAPABILITIES), 0);
        assert!(status!(clSVMAlloc(cl.context(), 0, 64, 0)).is_null());
        assert_eq!(status!(clEnqueueSVMUnmap(cl.queue().raw(), data(&0), 0, NO_WAITS, NO_EVENT)), CL_INVALID_OPERATION);
    });
}
