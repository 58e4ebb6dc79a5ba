//! The three floating-point types: awkward values of each, and errors in ulp.

use std::{f64::consts::FRAC_PI_2, fmt::Debug};

use bytemuck::Pod;
use half::f16;

use crate::{Random, testing};

/// A floating-point type of OpenCL C.
pub trait Real: Pod + Debug {
    /// Its name there.
    const NAME: &str;
    /// The bits of its significand.
    const PRECISION: i32;
    /// The bias of its exponent.
    const BIAS: i32;
    /// Whether OpenCL lets arithmetic take denormals for zero.
    const MAY_FLUSH: bool;

    /// Whether the device computes with it. Scoria emulates doubles, and not halves.
    fn is_offered() -> bool {
        Self::NAME != "half" || testing::client().has_extension("cl_khr_fp16")
    }

    /// The same value as a double.
    fn widen(self) -> f64;
    /// The nearest value.
    fn narrow(value: f64) -> Self;

    /// The least normal number.
    fn min_normal() -> f64 {
        libm::ldexp(1.0, 1 - Self::BIAS)
    }

    /// The exponent of the spacing of numbers around `value`.
    fn unit(value: f64) -> i32 {
        libm::ilogb(value).clamp(1 - Self::BIAS, Self::BIAS) - Self::PRECISION + 1
    }

    /// A value from one of the regions where algorithms change course.
    fn sample(random: &mut Random) -> Self {
        let fraction = (random.bits() >> 11) as f64 / (1u64 << 53) as f64;
        let mut among = |count: i32| random.below(count as usize) as i32;
        let greatest = libm::ldexp(2.0 - libm::ldexp(1.0, 1 - Self::PRECISION), Self::BIAS);
        let least = libm::ldexp(1.0, Self::unit(0.0));
        let magnitude = match among(10) {
            0 => [0.0, 1.0, f64::INFINITY, f64::NAN, Self::min_normal(), greatest, least][among(7) as usize],
            1 => libm::ldexp(1.0 + fraction, among(2 * Self::BIAS) - Self::BIAS),
            2 => libm::ldexp(1.0 + fraction, 4 - Self::BIAS - among(Self::PRECISION + 4)),
            3 => libm::ldexp(1.0 + fraction, among(80) - 40),
            4 => 1.0 + libm::ldexp(fraction - 0.5, -among(Self::PRECISION)),
            5 => f64::from(among(1 << 24) >> among(24)) * FRAC_PI_2,
            6 => f64::from(among(64)) / 4.0,
            7 => fraction * f64::from(Self::BIAS),
            8 => fraction * 30.0,
            _ => fraction * 2.0,
        };
        let value = Self::narrow(magnitude * random.pick(&[1.0, -1.0])).widen();
        Self::narrow(if Self::MAY_FLUSH && value.abs() < Self::min_normal() { value * 0.0 } else { value })
    }

    /// The distance from `exact`, which is infinite for a wrong special value or a zero of the wrong sign.
    fn ulps_from(self, exact: f64) -> f64 {
        let actual = self.widen();
        let flushed = Self::MAY_FLUSH && actual == 0.0 && exact.abs() < Self::min_normal();
        let rounded = if flushed { exact * 0.0 } else { Self::narrow(exact).widen() };
        if actual.to_bits() == rounded.to_bits() || (actual.is_nan() && exact.is_nan()) {
            0.0
        } else if exact == 0.0 || !exact.is_finite() || actual.is_nan() || actual.signum() != exact.signum() {
            f64::INFINITY
        } else {
            libm::ldexp((actual - exact).abs(), -Self::unit(exact))
        }
    }
}

impl Real for f16 {
    const NAME: &str = "half";
    const PRECISION: i32 = 11;
    const BIAS: i32 = 15;
    const MAY_FLUSH: bool = false;

    fn widen(self) -> f64 {
        self.to_f64()
    }

    // `from_f64` alone rounds twice.
    fn narrow(value: f64) -> Self {
        let unit = Self::unit(value);
        Self::from_f64(libm::ldexp(libm::ldexp(value, -unit).round_ties_even(), unit))
    }
}

impl Real for f32 {
    const NAME: &str = "float";
    const PRECISION: i32 = 24;
    const BIAS: i32 = 127;
    const MAY_FLUSH: bool = true;

    fn widen(self) -> f64 {
        self.into()
    }

    fn narrow(value: f64) -> Self {
        value as Self
    }
}

impl Real for f64 {
    const NAME: &str = "double";
    const PRECISION: i32 = 53;
    const BIAS: i32 = 1023;
    const MAY_FLUSH: bool = false;

    fn widen(self) -> f64 {
        self
    }

    fn narrow(value: f64) -> Self {
        value
    }
}
