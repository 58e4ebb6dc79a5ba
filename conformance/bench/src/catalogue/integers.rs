//! Sorting, searching and long chains of integer operations.

use scoria_conformance::Random;

use super::{exactly, single};
use crate::workload::Workload;

const PROGRAMS: (&str, &str) = kernels!("integers");

pub fn bitonic() -> Workload {
    const N: usize = 1 << 19;
    const GROUP: usize = 256;
    let mut keys = Random(30).words(N);
    let buffers = vec![keys.clone(), vec![0; N]];
    keys.chunks_mut(2 * GROUP).for_each(<[u32]>::sort_unstable);
    single(PROGRAMS, "bitonic", ([N / 2, 1], [GROUP, 1]), buffers, &[], exactly(move |i, _| keys[i]))
}

pub fn search() -> Workload {
    const N: usize = 1 << 18;
    let [mut sorted, keys] = [31, 32].map(|seed| Random(seed).words(N));
    sorted.sort_unstable();
    let buffers = vec![sorted.clone(), keys.clone(), vec![0; N]];
    let check = exactly(move |i, _| sorted.partition_point(|&key| key < keys[i]) as u32);
    single(PROGRAMS, "search", ([N, 1], [256, 1]), buffers, &[N as u32], check)
}

pub fn chain() -> Workload {
    const N: usize = 1 << 20;
    const STEPS: u32 = 64;
    let seeds = Random(33).words(N);
    let buffers = vec![seeds.clone(), vec![0; N]];
    let step = |hash: u32, k| hash.wrapping_mul(0x9e37_79b1).rotate_left(13).wrapping_add(k);
    let check = exactly(move |i, _| (0..STEPS).fold(seeds[i], step));
    single(PROGRAMS, "chain", ([N, 1], [256, 1]), buffers, &[STEPS], check)
}

pub fn xtea() -> Workload {
    const N: usize = 1 << 19;
    const DELTA: u32 = 0x9e37_79b9;
    let [plain, key] = [2 * N, 4].map(|count| Random(34).words(count));
    let buffers = vec![plain.clone(), key.clone(), vec![0; 2 * N]];
    let check = exactly(move |i, _| {
        let mix =
            |v: u32, sum: u32, pick: u32| (v << 4 ^ v >> 5).wrapping_add(v) ^ sum.wrapping_add(key[pick as usize % 4]);
        let round = |[x, y]: [u32; 2], round: u32| {
            let [before, after] = [round, round + 1].map(|count| DELTA.wrapping_mul(count));
            let x = x.wrapping_add(mix(y, before, before));
            [x, y.wrapping_add(mix(x, after, after >> 11))]
        };
        (0..32).fold([plain[i & !1], plain[i | 1]], round)[i % 2]
    });
    single(PROGRAMS, "xtea", ([N, 1], [128, 1]), buffers, &[N as u32], check)
}
