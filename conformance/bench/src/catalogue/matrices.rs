//! Kernels on matrices and signals of floats.

use scoria_conformance::Random;

use super::{near, single};
use crate::workload::Workload;

const PROGRAMS: (&str, &str) = kernels!("matrices");

pub fn transpose() -> Workload {
    const N: usize = 2048;
    let from = Random(20).floats(N * N, 0.0..1.0);
    let buffers = vec![from.clone(), vec![0.0; N * N]];
    let check = near(0.0, move |i| from[i % N * N + i / N].into());
    single(PROGRAMS, "transpose", ([N, N], [16, 16]), buffers, &[N as u32], check)
}

pub fn gemv(kernel: &'static str, items_for_a_row: usize) -> Workload {
    const N: usize = 2048;
    let [a, x] = [N * N, N].map(|count| Random(21).floats(count, -1.0..1.0));
    let buffers = vec![a.clone(), x.clone(), vec![0.0; N]];
    let check = near(1e-2, move |row| (0..N).map(|k| f64::from(a[row * N + k] * x[k])).sum());
    single(PROGRAMS, kernel, ([N * items_for_a_row, 1], [64, 1]), buffers, &[N as u32], check)
}

pub fn matmul() -> Workload {
    const N: usize = 384;
    let [a, b] = [22, 23].map(|seed| Random(seed).floats(N * N, -1.0..1.0));
    let buffers = vec![a.clone(), b.clone(), vec![0.0; N * N]];
    let check = near(1e-3, move |i| (0..N).map(|k| f64::from(a[i / N * N + k] * b[k * N + i % N])).sum());
    single(PROGRAMS, "matmul", ([N, N], [32, 8]), buffers, &[N as u32], check)
}

pub fn fir() -> Workload {
    const N: usize = 1 << 20;
    const TAPS: usize = 32;
    let [signal, taps] = [N + TAPS, TAPS].map(|count| Random(24).floats(count, -1.0..1.0));
    let buffers = vec![signal.clone(), taps.clone(), vec![0.0; N]];
    let check = near(1e-4, move |i| (0..TAPS).map(|k| f64::from(signal[i + k] * taps[k])).sum());
    single(PROGRAMS, "fir", ([N, 1], [256, 1]), buffers, &[TAPS as u32], check)
}
