//! Multiplies matrices with the system's CLBlast.

#![allow(unsafe_code, reason = "a client of a C API")]

use std::{env, ffi::c_int, mem::ManuallyDrop, ptr};

use scoria_conformance::{
    Client, Random,
    cl3::types::{cl_command_queue, cl_event, cl_mem},
};

use crate::{
    Result,
    catalogue::Process,
    worker::{answer_rounds, time},
};

const ROW_MAJOR: c_int = 101;
const NOT_TRANSPOSED: c_int = 111;

/// `CLBlastSgemm`. Each matrix is a buffer, an offset and a pitch.
#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    layout: c_int, transpose_a: c_int, transpose_b: c_int, m: usize, n: usize, k: usize,
    alpha: f32, cl_mem, usize, usize, cl_mem, usize, usize,
    beta: f32, cl_mem, usize, usize,
    queue: *mut cl_command_queue, event: *mut cl_event,
) -> c_int;

pub fn serve(side: usize, process: Process) -> Result<()> {
    let caches = tempfile::tempdir()?;
    if let Process::New = process {
        // SAFETY: the process has no other thread yet.
        unsafe { env::set_var("XDG_CACHE_HOME", caches.path()) };
    }
    // SAFETY: loading CLBlast only constructs its own statics. It is never unloaded.
    let library = ManuallyDrop::new(unsafe { libloading::Library::new("libclblast.so.1") }?);
    // SAFETY: that is the function's type.
    let sgemm: Sgemm = unsafe { *library.get(b"CLBlastSgemm")? };

    let cl = Client::open()?;
    let [a, b] = [1, 2].map(|seed| Random(seed).floats(side * side, -1.0..1.0));
    let buffers = [&a, &b, &vec![0.0; side * side]].map(|matrix| cl.buffer(matrix));
    let multiply = || {
        let ([a, b, c], n, mut queue) = (buffers.each_ref().map(|buffer| buffer.raw()), side, cl.queue().raw());
        let order = ROW_MAJOR;
        let plain = NOT_TRANSPOSED;
        let event = ptr::null_mut();
        // SAFETY: the handles are live, and each buffer holds a whole matrix.
        match unsafe { sgemm(order, plain, plain, n, n, n, 1.0, a, 0, n, b, 0, n, 0.0, c, 0, n, &mut queue, event) } {
            0 => Ok(cl.queue().finish()?),
            status => Err(format!("CLBlast returned {status}").into()),
        }
    };
    answer_rounds(|_| time(multiply))?;

    let is_right = |(i, found): (usize, &f32)| {
        let expected: f32 = (0..side).map(|k| a[i / side * side + k] * b[k * side + i % side]).sum();
        (found - expected).abs() < 1e-3
    };
    // A large product is sampled, at a step that is odd so that it visits every column.
    let step = (side / 512).pow(3) | 1;
    if cl.read(&buffers[2]).iter().enumerate().step_by(step).all(is_right) {
        Ok(())
    } else {
        Err("the product is wrong".into())
    }
}
