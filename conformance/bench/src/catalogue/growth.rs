//! Long kernels of one kind of step, which show how the time to build grows.

use scoria_conformance::Random;

use super::{Variant, exactly, single};
use crate::workload::Workload;

const THREE: u32 = 3;

/// A macro of `growth.cl`, and what it does to `x`, given the step's number and the input.
pub struct Shape(&'static str, fn(u32, u32, &[u32]) -> u32);

fn mix(x: u32, i: u32) -> u32 {
    (x ^ x >> 7).wrapping_mul(2 * i + 1).wrapping_add(THREE)
}

pub const ARITHMETIC: Shape = Shape("ARITHMETIC", |x, i, _| mix(x, i));
pub const ACCESSES: Shape = Shape("ACCESSES", |x, i, input| input[x.wrapping_add(i) as usize % 256].wrapping_add(x));
pub const BRANCHES: Shape =
    Shape("BRANCHES", |x, i, input| if x % 4 == i % 4 { x.wrapping_add(input[x as usize % 256]) } else { x ^ i });
pub const LOOPS: Shape = Shape("LOOPS", |x, i, input| {
    input[..THREE as usize].iter().fold(x, |x, &word| x.wrapping_mul(2 * i + 1).wrapping_add(word))
});
pub const CALLS: Shape = Shape("CALLS", |x, i, _| (10..30).fold(x.wrapping_add(i), mix));
pub const BUILTINS: Shape =
    Shape("BUILTINS", |x, i, _| x.wrapping_mul(5).wrapping_add((x.wrapping_add(i) % 3 == 1).into()));
pub const DOUBLES: Shape = Shape("DOUBLES", |x, i, _| ((f64::from(x) * 0.25 + f64::from(i)) / f64::from(THREE)) as u32);

/// `steps` is 10, 100 or 1,000.
pub fn kernel(Variant { round, .. }: Variant, Shape(shape, step): Shape, steps: u32) -> Workload {
    const N: usize = 256;
    let many = ["TEN", "HUNDRED", "THOUSAND"][steps.ilog10() as usize - 1];
    let input = Random(60).words(N);
    let buffers = vec![input.clone(), vec![0; N]];
    let check = exactly(move |id, _| (steps..2 * steps).fold(input[id], |x, i| step(x, i, &input)).wrapping_add(round));
    let workload = single(kernels!("growth"), "grow", ([N, 1], [64, 1]), buffers, &[THREE], check);
    Workload { defines: format!("-DSHAPE={shape} -DMANY={many} -DSALT={round}"), ..workload }
}
