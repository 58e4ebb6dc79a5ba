//! Joins a producer, a filter and a consumer with two pipes. The data never visits the host.

use scoria_conformance::{Client, Range, Route, args};

use crate::Outcome;

const NUMBERS: usize = 1 << 17;

pub fn run(cl: &Client) -> Outcome {
    let program = cl.build(Route::O0, include_str!("pipeline.cl"));
    let (numbers, primes) = (cl.pipe(4, NUMBERS as u32)?, cl.pipe(4, NUMBERS as u32)?);
    let totals = cl.buffer(&[0u32; 2]);

    let queue = cl.queue();
    queue.launch(&program.kernel("produce").with(args![&numbers]), Range::new(NUMBERS).local(64))?;
    queue.launch(&program.kernel("filter").with(args![&numbers, &primes]), NUMBERS)?;
    queue.launch(&program.kernel("consume").with(args![&primes, &totals]), 1024)?.wait()?;
    let found = cl.read(&totals);

    let is_prime = |number: &u32| (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor));
    let expected = (2..).take(NUMBERS).filter(is_prime).fold([0, 0], |[count, sum], prime| [count + 1, sum + prime]);
    if found != expected {
        return Err(format!("the count and sum are {found:?}, and the host's are {expected:?}").into());
    }
    Ok(format!("{} primes out of {NUMBERS} numbers through two pipes, as on the host", found[0]))
}
