//! Semaphores, and what is shared with Vulkan.

#[path = "../../../examples/sharing/main.rs"]
mod example;

use std::fs::File;
use std::io::{Write, pipe};
use std::os::fd::FromRawFd;
use std::os::unix::fs::FileExt;

use scoria_conformance::cl3::error_codes::*;
use scoria_conformance::cl3::event::CL_COMPLETE;
use scoria_conformance::{Code, MemoryFile, Route, args, testing};

use super::*;

const SYNC_FILES: &str = "cl_khr_external_semaphore_sync_fd";

#[test]
fn a_vulkan_program_and_a_kernel_share_a_buffer_and_an_image() {
    let printed = testing::isolated(&[], || {
        let _validated = testing::client();
        example::main().unwrap();
    });
    assert!(printed.stdout.contains("900 sums"), "{printed:?}");
}

#[test]
fn two_queues_take_turns_however_far_ahead_either_is() {
    let source = "kernel void stir(global uint *x, uint by) { *x = 3 * *x + by; }";
    let cl = testing::client();
    let program = cl.build(Route::Source, source);
    let x = cl.buffer(&[0u32]);
    let queues = [cl.new_queue(), cl.new_queue()];
    let turns = [(); 2].map(|()| cl.semaphore().unwrap());
    for own in [1, 0] {
        let kernel = program.kernel("stir").with(args![&x, own as u32]);
        for _ in 0..500 {
            turns[own].wait(&queues[own]).unwrap();
            queues[own].launch_unobserved(&kernel, 1).unwrap();
            turns[1 - own].signal(&queues[own], &[]).unwrap();
        }
    }
    // Neither holds up a third.
    assert_eq!(cl.read(&x), [0]);
    turns[0].signal(cl.queue(), &[]).unwrap();
    queues[1].finish().unwrap();
    assert_eq!(cl.read(&x), [(0..1000).fold(0u32, |x, turn| x.wrapping_mul(3).wrapping_add(turn % 2))]);
}

#[test]
fn a_wait_fails_if_its_signal_fails_or_can_never_come() {
    let cl = testing::client();
    let semaphore = cl.semaphore().unwrap();
    let gate = cl.user_event();
    let other = cl.new_queue();
    let wait = semaphore.wait(&other).unwrap();
    semaphore.signal(cl.queue(), &[&gate]).unwrap();
    gate.set_status(-1);
    assert!(wait.wait().is_err());
    assert_eq!(semaphore.signal(cl.queue(), &[&gate]).err(), Some(Code(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)));
    let wait = semaphore.wait(&other).unwrap();
    drop(semaphore);
    assert!(wait.wait().is_err());
}

#[test]
fn a_queue_that_waits_for_a_sync_file_stalls_no_other() {
    let cl = testing::client();
    // A pipe becomes readable as a sync file does.
    let (reader, mut writer) = pipe().unwrap();
    let imported = cl.import_semaphore(Some(reader.into()));
    if !cl.has_extension(SYNC_FILES) {
        return assert_eq!(imported.err(), Some(Code(CL_INVALID_DEVICE)));
    }
    let waiting = cl.new_queue();
    let x = cl.buffer(&[0]);
    let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&x, 1]);
    imported.unwrap().wait(&waiting).unwrap();
    let late = waiting.launch(&kernel, 1).unwrap();
    cl.queue().launch(&kernel, 1).unwrap();
    assert!(cl.read(&x) == [1] && late.status() > CL_COMPLETE);
    writer.write_all(&[0]).unwrap();
    late.wait().unwrap();
    assert_eq!(cl.read(&x), [2]);
}

#[test]
fn an_export_takes_the_signal_to_another_context() {
    let cl = testing::client();
    let other = Client::open().unwrap();
    let Ok(semaphore) = cl.exportable_semaphore() else { return assert!(!cl.has_extension(SYNC_FILES)) };
    let x = cl.buffer(&[0; 1 << 16]);
    let kernel = cl.build(Route::Source, ADD).kernel("add").with(args![&x, 1]);
    for has_ended in [false, true, false] {
        assert_eq!(semaphore.export().err(), Some(Code(CL_INVALID_OPERATION)));
        cl.queue().launch(&kernel, 1 << 16).unwrap();
        let signal = semaphore.signal(cl.queue(), &[]).unwrap();
        assert!(!has_ended || signal.wait().is_ok());
        other.import_semaphore(semaphore.export().unwrap()).unwrap().wait(other.queue()).unwrap().wait().unwrap();
    }
    let waiting = cl.new_queue();
    let _ = cl.queue().finish();
    let wait = semaphore.wait(&waiting).unwrap();
    assert!(cl.read(&x) == [3; 1 << 16] && wait.status() > CL_COMPLETE);
    semaphore.signal(cl.queue(), &[]).unwrap();
    wait.wait().unwrap();
}

#[test]
fn a_kernel_writes_a_dma_buf_in_place() {
    let cl = testing::client();
    // SAFETY: the name is a string, and the descriptor is new. Lavapipe takes such a file for a dma-buf.
    let file = unsafe { File::from_raw_fd(libc::memfd_create(c"shared".as_ptr(), 0)) };
    file.write_all_at(&[1; 4096], 0).unwrap();
    let imported = cl.import_buffer(MemoryFile::DmaBuf, file.try_clone().unwrap().into(), 4096);
    if !cl.has_extension("cl_khr_external_memory_dma_buf") {
        return assert_eq!(imported.err(), Some(Code(CL_INVALID_DEVICE)));
    }
    let Ok(buffer) = imported else { return assert!(!cl.is_cpu()) };
    cl.acquire(&[&buffer]).unwrap();
    cl.queue().launch(&cl.build(Route::Source, ADD).kernel("add").with(args![&buffer, 0x0101_0101]), 1024).unwrap();
    cl.release(&[&buffer]).unwrap().wait().unwrap();
    let mut bytes = [0; 4096];
    file.read_exact_at(&mut bytes, 0).unwrap();
    assert_eq!(bytes, [2; 4096]);
}

#[test]
fn foreign_objects_and_files_that_are_no_memory_get_their_codes() {
    let cl = testing::client();
    let foreign = Client::open().unwrap();
    let plain = memory(create!(clCreateBuffer(cl.context(), 0, 64, ptr::null_mut())).unwrap());
    let closed = [MemoryFile::Opaque as u64, 1 << 20, 0];
    let codes = [
        (foreign.semaphore().unwrap().wait(cl.queue()).err(), CL_INVALID_CONTEXT),
        (cl.semaphore().unwrap().export().err(), CL_INVALID_VALUE),
        (cl.acquire(&[&plain]).err(), CL_INVALID_MEM_OBJECT),
        (cl.import_buffer(MemoryFile::Opaque, File::open("/dev/null").unwrap().into(), 64).err(), CL_INVALID_PROPERTY),
        (
            create!(clCreateBufferWithProperties(cl.context(), closed.as_ptr(), 0, 64, ptr::null_mut()))
                .err()
                .map(Code),
            CL_INVALID_PROPERTY,
        ),
    ];
    assert_eq!(codes.map(|(found, _)| found), codes.map(|(_, code)| Some(Code(code))));
}
