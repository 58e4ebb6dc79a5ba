//! The builtin library, against the host's arithmetic.

mod bits;
mod conversion;
mod geometric;
mod integer;
mod math;

use scoria_conformance::accuracy::{Expressions, Real};
