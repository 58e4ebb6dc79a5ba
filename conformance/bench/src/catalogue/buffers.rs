//! Kernels on buffers.

use bytemuck::cast_slice;
use scoria_conformance::Random;

use super::{exactly, near, single};
use crate::workload::{Check, Workload};

pub fn saxpy() -> Workload {
    const N: usize = 1 << 23;
    const A: f32 = 1.5;
    let [x, y] = [1, 2].map(|seed| Random(seed).floats(N, -1.0..1.0));
    let buffers = vec![x.clone(), y.clone(), vec![0.0; N]];
    let check = near(1e-6, move |i| (A * x[i] + y[i]).into());
    single(programs!("saxpy"), "saxpy", ([N, 1], [256, 1]), buffers, &[A.to_bits()], check)
}

pub fn mandelbrot() -> Workload {
    const SIDE: usize = 1024;
    const PITCH: f32 = 3.0 / SIDE as f32;
    const LIMIT: u32 = 256;
    let steps = |i: usize| {
        let cx = (i % SIDE) as f32 * PITCH - 2.0;
        let cy = (i / SIDE) as f32 * PITCH - 1.5;
        let orbit = std::iter::successors(Some((0f32, 0f32)), |&(x, y)| Some((x * x - y * y + cx, 2.0 * x * y + cy)));
        orbit.take(LIMIT as usize).take_while(|(x, y)| x * x + y * y <= 4.0).count() as u32
    };
    // Fused multiply-adds move a few points on the edge of the set.
    let check: Check = Box::new(move |output, _| match (0..output.len()).filter(|&i| output[i] != steps(i)).count() {
        wrong if wrong > output.len() / 200 => Err(format!("{wrong} points differ").into()),
        _ => Ok(()),
    });
    let buffers = vec![vec![0u32; SIDE * SIDE]];
    let scalars = [SIDE as u32, PITCH.to_bits(), LIMIT];
    single(programs!("mandelbrot"), "mandelbrot", ([SIDE, SIDE], [16, 16]), buffers, &scalars, check)
}

pub fn black_scholes() -> Workload {
    const N: usize = 1 << 21;
    const INTEREST: f64 = 0.03;
    const VOLATILITY: f64 = 0.25;
    let normal = |d: f64| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let terms = [1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153];
        let tail = 0.39894228 * (-0.5 * d * d).exp() * terms.iter().fold(0.0, |sum, term| (sum + term) * k);
        if d > 0.0 { 1.0 - tail } else { tail }
    };
    let mut random = Random(3);
    let inputs = [10.0..50.0, 10.0..50.0, 0.1..5.0].map(|range| random.floats(N, range));
    let buffers = inputs.iter().cloned().chain([vec![0.0; N]]).collect();
    let check = near(1e-4, move |i| {
        let [spot, strike, term] = inputs.each_ref().map(|input| f64::from(input[i]));
        let deviation = VOLATILITY * term.sqrt();
        let d = ((spot / strike).ln() + (INTEREST + 0.5 * VOLATILITY * VOLATILITY) * term) / deviation;
        spot * normal(d) - strike * (-INTEREST * term).exp() * normal(d - deviation)
    });
    let scalars = [INTEREST, VOLATILITY].map(|scalar| (scalar as f32).to_bits());
    single(programs!("black_scholes"), "black_scholes", ([N, 1], [256, 1]), buffers, &scalars, check)
}

pub fn sgemm() -> Workload {
    const N: usize = 384;
    let [a, b] = [4, 5].map(|seed| Random(seed).floats(N * N, -1.0..1.0));
    let buffers = vec![a.clone(), b.clone(), vec![0.0; N * N]];
    let check = near(1e-3, move |i| (0..N).map(|k| f64::from(a[i / N * N + k] * b[k * N + i % N])).sum());
    single(programs!("sgemm"), "sgemm", ([N, N], [16, 16]), buffers, &[N as u32], check)
}

pub fn reduction() -> Workload {
    const N: usize = 1 << 21;
    const GROUP: usize = 256;
    let values = Random(6).floats(N, 0.0..1.0);
    let buffers = vec![values.clone(), vec![0.0; N / GROUP]];
    let check = near(1e-3, move |i| values[i * GROUP..][..GROUP].iter().copied().map(f64::from).sum());
    single(programs!("reduction"), "reduction", ([N, 1], [GROUP, 1]), buffers, &[], check)
}

pub fn stencil() -> Workload {
    const SIDE: usize = 2048;
    let from = Random(8).floats(SIDE * SIDE, 0.0..1.0);
    let buffers = vec![from.clone(), vec![0.0; SIDE * SIDE]];
    let check = near(1e-6, move |i| match [i % SIDE, i / SIDE].iter().any(|&at| at == 0 || at == SIDE - 1) {
        true => from[i].into(),
        false => [i - SIDE, i - 1, i + 1, i + SIDE].map(|at| f64::from(from[at]) / 4.0).iter().sum(),
    });
    single(programs!("stencil"), "stencil", ([SIDE, SIDE], [16, 16]), buffers, &[SIDE as u32], check)
}

pub fn scan() -> Workload {
    const N: usize = 1 << 20;
    const GROUP: usize = 256;
    let values = Random(9).words(N);
    let buffers = vec![values.clone(), vec![0; N]];
    let check = exactly(move |i, _| values[i - i % GROUP..=i].iter().copied().fold(0, u32::wrapping_add));
    single(programs!("scan"), "scan", ([N, 1], [GROUP, 1]), buffers, &[], check)
}

pub fn histogram() -> Workload {
    const N: usize = 1 << 22;
    const BINS: usize = 256;
    let values = Random(10).words(N);
    let mut totals = [0; BINS];
    values.iter().for_each(|&value| totals[value as usize % BINS] += 1);
    let check = exactly(move |bin, samples| totals[bin] * samples);
    let buffers = vec![values, vec![0; BINS]];
    single(programs!("histogram"), "histogram", ([N / 64, 1], [BINS, 1]), buffers, &[N as u32], check)
}

pub fn hashing() -> Workload {
    const N: usize = 1 << 19;
    const WORDS: usize = 16;
    const SEED: u32 = 11;
    let records = Random(11).words(N * WORDS);
    let buffers = vec![records.clone(), vec![0; N]];
    let absorb = |hash: u32, word: &u32| {
        let word = word.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593);
        (hash ^ word).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
    };
    let check = exactly(move |i, _| {
        let hash = records[i * WORDS..][..WORDS].iter().fold(SEED, absorb) ^ (4 * WORDS as u32);
        let hash = (hash ^ hash >> 16).wrapping_mul(0x85eb_ca6b);
        let hash = (hash ^ hash >> 13).wrapping_mul(0xc2b2_ae35);
        hash ^ hash >> 16
    });
    single(programs!("hashing"), "hashing", ([N, 1], [256, 1]), buffers, &[SEED], check)
}

pub fn n_body() -> Workload {
    const N: usize = 4096;
    const SOFTENING: f32 = 0.01;
    let bodies = Random(12).floats(4 * N, 0.0..1.0);
    let buffers = vec![bodies.clone(), vec![0.0; 4 * N]];
    let check = near(0.1, move |i| {
        let here = &bodies[i / 4 * 4..];
        let pull = |other: &[f32]| {
            let apart = [0, 1, 2].map(|axis| f64::from(other[axis] - here[axis]));
            let square = apart.iter().map(|side| side * side).sum::<f64>() + f64::from(SOFTENING);
            apart.get(i % 4).map_or(0.0, |side| side * f64::from(other[3]) / (square * square.sqrt()))
        };
        bodies.chunks(4).map(pull).sum()
    });
    single(programs!("n_body"), "n_body", ([N, 1], [64, 1]), buffers, &[N as u32, SOFTENING.to_bits()], check)
}

pub fn sparse() -> Workload {
    const ROWS: usize = 1 << 17;
    let mut random = Random(13);
    let mut starts = vec![0];
    (0..ROWS).for_each(|row| starts.push(starts[row] + 8 + random.below(17) as u32));
    let columns: Vec<_> = (0..starts[ROWS]).map(|_| random.below(ROWS) as u32).collect();
    let [entries, x] = [columns.len(), ROWS].map(|count| random.floats(count, -1.0..1.0));
    let buffers = [&starts, &columns, cast_slice(&entries), cast_slice(&x), &[0; ROWS]].map(<[u32]>::to_vec).into();
    let check = near(1e-4, move |row| {
        (starts[row] as usize..starts[row + 1] as usize).map(|k| f64::from(entries[k] * x[columns[k] as usize])).sum()
    });
    single(programs!("sparse"), "sparse", ([ROWS, 1], [256, 1]), buffers, &[], check)
}
