//! Prices options with the math builtins.

use std::f64::consts::FRAC_1_SQRT_2;

use scoria_conformance::{Client, Random, Route, args};

use crate::Outcome;

const OPTIONS: usize = 100_000;
const INTEREST: f32 = 0.03;
const VOLATILITY: f32 = 0.25;
const TOLERANCE: f64 = 1e-4;

pub fn run(cl: &Client) -> Outcome {
    let mut random = Random(1);
    let [spots, strikes, terms] = [10.0..50.0, 10.0..50.0, 0.1..5.0].map(|range| random.floats(OPTIONS, range));
    let mut prices = vec![0f32; OPTIONS];
    let program = cl.build(Route::O0, include_str!("black_scholes.cl"));
    cl.try_run(&program, "price_calls", OPTIONS, args![&spots, &strikes, &terms, INTEREST, VOLATILITY, &mut prices])?;

    let error = |i: usize| (f64::from(prices[i]) - price(spots[i].into(), strikes[i].into(), terms[i].into())).abs();
    let worst = (0..OPTIONS).map(error).max_by(f64::total_cmp).unwrap_or_default();
    let line = format!("{OPTIONS} prices, at most {worst:.1e} from the host's");
    if worst < TOLERANCE { Ok(line) } else { Err(line.into()) }
}

fn price(spot: f64, strike: f64, term: f64) -> f64 {
    let gaussian_integral = |x: f64| 0.5 * libm::erfc(x * -FRAC_1_SQRT_2);
    let (interest, volatility) = (f64::from(INTEREST), f64::from(VOLATILITY));
    let deviation = volatility * term.sqrt();
    let upper = ((spot / strike).ln() + (interest + 0.5 * volatility * volatility) * term) / deviation;
    spot * gaussian_integral(upper) - strike * (-interest * term).exp() * gaussian_integral(upper - deviation)
}
