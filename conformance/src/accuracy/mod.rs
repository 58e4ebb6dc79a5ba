//! Measures the errors of the math functions, against the host's.

pub mod cases;
mod expressions;
mod real;

use std::fmt;

pub use expressions::Expressions;
pub use real::Real;

use self::cases::Case;
use crate::{Client, Random};

const SAMPLES: usize = 20_000;

/// The worst that an expression did.
pub struct Finding {
    expression: &'static str,
    ulps: f64,
    bound: f64,
    /// The operands, the result and the right one.
    witness: String,
}

impl Finding {
    /// Whether OpenCL allows it.
    pub fn is_within_bound(&self) -> bool {
        self.ulps <= self.bound
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{:<28}{:5.2} ulp of {}", self.expression, self.ulps, self.bound)?;
        if self.is_within_bound() { Ok(()) } else { write!(f, ": {}", self.witness) }
    }
}

/// Evaluates each case on the same awkward operands.
pub fn measure<T: Real>(cl: &Client, cases: &[Case]) -> Vec<Finding> {
    let mut random = Random(1);
    let operands: Vec<[T; 3]> = (0..SAMPLES).map(|_| [(); 3].map(|()| T::sample(&mut random))).collect();
    let integers: Vec<i32> = (0..SAMPLES).map(|_| random.bits() as i32 >> random.below(32)).collect();
    let expressions = Expressions::build(cl, T::NAME, cases.iter().map(|case| (T::NAME, case.0)));
    let find = |(index, &(expression, half_bound, bound, reference)): (usize, &Case)| {
        let results: Vec<T> = expressions.evaluate_with(index, &operands, &integers);
        let exact = |at: usize| reference(operands[at].map(T::widen), integers[at]);
        let errors = results.iter().enumerate().map(|(at, result)| (at, result.ulps_from(exact(at))));
        let (at, ulps) = errors.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there are samples");
        let witness =
            format!("of {:?} and {} it is {:?}, not {:?}", operands[at], integers[at], results[at], exact(at));
        Finding { expression, ulps, bound: if size_of::<T>() == 2 { half_bound } else { bound }, witness }
    };
    cases.iter().enumerate().map(find).collect()
}
