//! Kernels in double precision.

use std::f64::consts::TAU;

use scoria_conformance::Random;

use super::single;
use crate::workload::{Check, Workload};

const PROGRAMS: (&str, &str) = kernels!("doubles");

fn doubles(seed: u64, count: usize) -> Vec<f64> {
    Random(seed).floats(count, -1.0..1.0).iter().map(|&float| f64::from(float) / 1.1).collect()
}

fn near(expected: impl Fn(usize) -> f64 + 'static) -> Check {
    Box::new(move |output, _| {
        let found: Vec<f64> = output.as_chunks::<2>().0.iter().map(|&words| bytemuck::cast(words)).collect();
        match (0..found.len()).find(|&i| found[i].is_nan() || (found[i] - expected(i)).abs() > 1e-12) {
            Some(i) => Err(format!("element {i} is {}, not {}", found[i], expected(i)).into()),
            None => Ok(()),
        }
    })
}

/// Every third element of both inputs is zero.
pub fn daxpy() -> Workload {
    const N: usize = 1 << 22;
    const A: f32 = 1.5;
    let [mut x, mut y] = [50, 51].map(|seed| doubles(seed, N));
    (0..N).step_by(3).for_each(|i| (x[i], y[i]) = (0.0, 0.0));
    let buffers = vec![x.clone(), y.clone(), vec![0.0; N]];
    let check = near(move |i| f64::from(A) * x[i] + y[i]);
    single(PROGRAMS, "daxpy", ([N, 1], [256, 1]), buffers, &[A.to_bits()], check)
}

pub fn horner() -> Workload {
    const N: usize = 1 << 20;
    const TERMS: usize = 32;
    let [x, terms] = [N, TERMS].map(|count| doubles(52, count));
    let buffers = vec![x.clone(), terms.clone(), vec![0.0; N]];
    let check = near(move |i| terms.iter().fold(0.0, |sum, term| sum * x[i] + term));
    single(PROGRAMS, "horner", ([N, 1], [256, 1]), buffers, &[TERMS as u32], check)
}

pub fn dgemm() -> Workload {
    const N: usize = 320;
    let [a, b] = [53, 54].map(|seed| doubles(seed, N * N));
    let buffers = vec![a.clone(), b.clone(), vec![0.0; N * N]];
    let check = near(move |i| (0..N).map(|k| a[i / N * N + k] * b[k * N + i % N]).sum());
    single(PROGRAMS, "dgemm", ([N, N], [16, 16]), buffers, &[N as u32], check)
}

pub fn fft(items: usize) -> Workload {
    const POINTS: usize = 16;
    let turns: Vec<_> = (0..POINTS).map(|k| (-TAU * k as f64 / POINTS as f64).sin_cos()).collect();
    let from = doubles(55, 2 * POINTS * items);
    let buffers = vec![from.clone(), turns.iter().flat_map(|&(sin, cos)| [cos, sin]).collect(), vec![0.0; from.len()]];
    let check = near(move |i| {
        let item = i / 2 % items;
        let frequency = (i / 2 / items).reverse_bits() >> (usize::BITS - POINTS.ilog2());
        let term = |k: usize| {
            let ([x, y], (sin, cos)) = (from.as_chunks().0[item + k * items], turns[k * frequency % POINTS]);
            [x * cos - y * sin, x * sin + y * cos][i % 2]
        };
        (0..POINTS).map(term).sum()
    });
    single(PROGRAMS, "fft", ([items, 1], [64, 1]), buffers, &[], check)
}

/// The same with a source that no cache has seen, and next to nothing to do.
pub fn fft_to_build(round: u32) -> Workload {
    Workload { defines: format!("-DSALT={}", 2 * round + 1), ..fft(64) }
}
