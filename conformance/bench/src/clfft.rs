//! Transforms batches of complex doubles with the system's clFFT.

#![allow(unsafe_code, reason = "a client of a C API")]

use std::{
    f64::consts::TAU,
    ffi::c_int,
    mem::ManuallyDrop,
    ptr::{null, null_mut},
};

use libloading::Library;
use scoria_conformance::{
    Client, Random,
    cl3::types::{cl_command_queue, cl_context, cl_event, cl_mem},
};

use crate::{
    Result,
    worker::{answer_rounds, time},
};

const POINTS: usize = 256;
const BATCH: usize = 2048;
const ONE_DIMENSION: c_int = 1;
const DOUBLE: c_int = 2;
const OUT_OF_PLACE: c_int = 2;
const FORWARD: c_int = -1;

/// Calls a function of clFFT, with the type that its arguments are given.
macro_rules! call {
    ($library:ident.$name:ident($($arg:expr => $ty:ty),*)) => {
        // SAFETY: those are the function's types in clFFT.h, and every handle and pointer outlives its use.
        match unsafe { $library.get::<unsafe extern "C" fn($($ty),*) -> c_int>(stringify!($name).as_bytes())?($($arg),*) } {
            0 => Result::Ok(()),
            status => Err(format!("{} returned {status}", stringify!($name)).into()),
        }
    };
}

pub fn serve() -> Result<()> {
    // SAFETY: loading clFFT only constructs its own statics. It is never unloaded.
    let fft = ManuallyDrop::new(unsafe { Library::new("libclFFT.so.2") }?);
    let cl = Client::open()?;
    let signal: Vec<f64> = Random(1).floats(2 * POINTS * BATCH, -1.0..1.0).into_iter().map(f64::from).collect();
    let buffers = [&signal, &vec![0.0; signal.len()]].map(|contents| cl.buffer(contents));
    let (mut plan, [mut from, mut to], mut queue) = (0, buffers.each_ref().map(|each| each.raw()), cl.queue().raw());
    call!(fft.clfftSetup(null() => *const u8))?;
    call!(fft.clfftCreateDefaultPlan(
        &mut plan => *mut usize, cl.context() => cl_context, ONE_DIMENSION => c_int, &POINTS => *const usize
    ))?;
    call!(fft.clfftSetPlanPrecision(plan => usize, DOUBLE => c_int))?;
    call!(fft.clfftSetResultLocation(plan => usize, OUT_OF_PLACE => c_int))?;
    call!(fft.clfftSetPlanBatchSize(plan => usize, BATCH => usize))?;
    let mut transform = || {
        call!(fft.clfftEnqueueTransform(
            plan => usize, FORWARD => c_int, 1 => u32, &mut queue => *mut cl_command_queue,
            0 => u32, null() => *const cl_event, null_mut() => *mut cl_event,
            &mut from => *mut cl_mem, &mut to => *mut cl_mem, null_mut() => cl_mem
        ))?;
        Ok(cl.queue().finish()?)
    };
    answer_rounds(|_| time(&mut transform))?;

    call!(fft.clfftTeardown())?;

    // One frequency of each transform, and a different one each time.
    let spectra = cl.read(&buffers[1]);
    let is_right = |number: usize| {
        let [points, found] = [&signal, &spectra].map(|all| &all.as_chunks::<2>().0[number * POINTS..][..POINTS]);
        let sum = (0..).zip(points).fold([0.0; 2], |[re, im], (k, [x, y])| {
            let (sin, cos) = (-TAU * (k * number % POINTS) as f64 / POINTS as f64).sin_cos();
            [re + x * cos - y * sin, im + x * sin + y * cos]
        });
        (sum[0] - found[number % POINTS][0]).hypot(sum[1] - found[number % POINTS][1]) < 1e-10
    };
    if (0..BATCH).all(is_right) { Ok(()) } else { Err("the transform is wrong".into()) }
}
