//! The first results of several kernels of one program, whose compilations can overlap.

use scoria_conformance::{Client, Random, Range, args};

use crate::{
    Result,
    worker::{answer_rounds, time},
};

const KERNELS: usize = 16;
const ITEMS: usize = 256;

/// With `in_turn`, each kernel is created only once the one before has run.
pub fn serve(in_turn: bool) -> Result<()> {
    let cl = Client::open()?;
    let values = Random(70).floats(ITEMS, 0.0..1.0);
    let input = cl.buffer(&values);
    let output = cl.buffer(&[0f32; KERNELS * ITEMS]);
    let sample = |round: u32| {
        let program = cl.try_source(include_str!("../kernels/several.cl"), &format!("-DSALT={round}"))?;
        let seconds = time(|| {
            for group in Vec::from_iter(0..KERNELS).chunks(if in_turn { 1 } else { KERNELS }) {
                let kernel = |index| program.kernel(&format!("mix{index}")).with(args![&input, &output]);
                for kernel in Vec::from_iter(group.iter().map(kernel)) {
                    cl.queue().launch_unobserved(&kernel, Range::new(ITEMS).local(64))?;
                }
                cl.queue().finish()?;
            }
            Ok(())
        })?;
        let is_right = |(index, found): (usize, f32)| {
            let n = (index / ITEMS) as f64;
            let x = f64::from(values[index % ITEMS]);
            let term = |k: f64| (x * (k + n)).sin() * (x - 1.0).exp() + (x + 1.0).powf(k / 8.0);
            (f64::from(found) - n - f64::from(round) - (0..8).map(f64::from).map(term).sum::<f64>()).abs() < 1e-3
        };
        if cl.read(&output).into_iter().enumerate().all(is_right) { Ok(seconds) } else { Err("a sum is wrong".into()) }
    };
    answer_rounds(sample).map(drop)
}
