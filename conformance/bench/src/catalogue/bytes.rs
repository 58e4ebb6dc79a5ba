//! Kernels that stream bytes.

use bytemuck::cast_slice;
use scoria_conformance::Random;

use super::{exactly, single};
use crate::workload::{Check, Workload};

const PROGRAMS: (&str, &str) = kernels!("bytes");

/// Checks each byte of the output against a function of the bytes of `input`.
fn bytewise(input: Vec<u32>, expected: impl Fn(&[u8], usize) -> u8 + 'static) -> Check {
    exactly(move |i, _| u32::from_le_bytes([0, 1, 2, 3].map(|k| expected(cast_slice(&input), 4 * i + k))))
}

pub fn brighten() -> Workload {
    const N: usize = 1 << 24;
    const BY: u8 = 40;
    let from = Random(40).words(N / 4);
    let buffers = vec![from.clone(), vec![0; N / 4]];
    let check = bytewise(from, |from, i| from[i].saturating_add(BY));
    single(PROGRAMS, "brighten", ([N, 1], [256, 1]), buffers, &[N as u32, BY.into()], check)
}

pub fn grey() -> Workload {
    const N: usize = 1 << 22;
    let pixels = Random(41).words(N);
    let buffers = vec![pixels.clone(), vec![0; N / 4]];
    let check = bytewise(pixels, |channels, i| {
        let weighted = channels[4 * i..].iter().zip([77, 150, 29]).map(|(&level, by)| u32::from(level) * by);
        (weighted.sum::<u32>() >> 8) as u8
    });
    single(PROGRAMS, "grey", ([N, 1], [256, 1]), buffers, &[], check)
}

pub fn sobel() -> Workload {
    const SIDE: usize = 2048;
    const PITCH: usize = SIDE + 2;
    let from = Random(42).words(PITCH * PITCH / 4).iter().map(|word| word & 0x3f3f_3f3f).collect::<Vec<_>>();
    let buffers = vec![from.clone(), vec![0; SIDE * SIDE / 4]];
    let check = bytewise(from, |from, i| {
        let corner = &from[i / SIDE * PITCH + i % SIDE..];
        let slope = |along: usize, beside: usize| {
            let rise = |at: usize| i32::from(corner[at + 2 * along]) - i32::from(corner[at]);
            (rise(0) + 2 * rise(beside) + rise(2 * beside)).abs()
        };
        (slope(1, PITCH) + slope(PITCH, 1)).min(255) as u8
    });
    single(PROGRAMS, "sobel", ([SIDE, SIDE], [32, 8]), buffers, &[SIDE as u32], check)
}
