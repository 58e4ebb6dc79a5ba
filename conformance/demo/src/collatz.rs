//! One launch feeds a pipe and enqueues its own consumer, which goes on for as long as the data asks.

use std::iter::successors;

use scoria_conformance::cl3::command_queue::CL_QUEUE_ON_DEVICE_DEFAULT;
use scoria_conformance::{Client, Route, args};

use crate::Outcome;

const NUMBERS: u32 = 4096;

pub fn run(cl: &Client) -> Outcome {
    let program = cl.build(Route::O0, include_str!("collatz.cl"));
    let _queue = cl.device_queue(CL_QUEUE_ON_DEVICE_DEFAULT, 16 << 10)?;
    let a = cl.pipe(4, NUMBERS)?;
    let b = cl.pipe(4, NUMBERS)?;
    let mut found = [0u32];
    cl.try_run(&program, "feed", NUMBERS as usize, args![&a, &a, &b, &b, &mut found])?;

    let next = |&number: &u32| (number != 1).then(|| if number % 2 == 1 { 3 * number + 1 } else { number / 2 });
    let lengths = (2..2 + NUMBERS).map(|start| successors(next(&start), next).count() as u32);
    let steps = lengths.clone().sum::<u32>();
    let rounds = lengths.max().unwrap_or(0);
    if found != [steps] {
        return Err(format!("the kernels took {} steps, and the host {steps}", found[0]).into());
    }
    Ok(format!("{steps} steps in {rounds} rounds that kernels launched themselves, as on the host"))
}
