//! The digits of C's `%f`, `%e`, `%g` and `%a`.

const DEFAULT_PRECISION: usize = 6;
/// The hexadecimal digits in the fraction of a double.
const HEX_DIGITS: usize = 13;

/// A value that is not negative, in lower case and without `0x`. `alternate` is the `#` flag.
pub(super) fn digits(value: f64, style: u8, precision: Option<usize>, alternate: bool) -> String {
    if !value.is_finite() {
        return if value.is_nan() { "nan" } else { "inf" }.into();
    }
    let decimals = precision.unwrap_or(DEFAULT_PRECISION);
    let with_exponent = |(mantissa, exponent): (String, i32)| (mantissa, format!("e{exponent:+03}"));
    let (mut mantissa, suffix) = match style {
        b'f' => (format!("{value:.decimals$}"), String::new()),
        b'e' => with_exponent(scientific(value, decimals)),
        b'g' => {
            let decimals = decimals.saturating_sub(1);
            match scientific(value, decimals) {
                (_, exponent) if (-4..=decimals as i32).contains(&exponent) => {
                    (format!("{value:.*}", (decimals as i32 - exponent) as usize), String::new())
                }
                parts => with_exponent(parts),
            }
        }
        _ => hexadecimal(value, precision.unwrap_or(HEX_DIGITS)),
    };
    if !mantissa.contains('.') {
        mantissa.push('.');
    }
    if (style == b'g' && !alternate) || (style == b'a' && precision.is_none()) {
        mantissa.truncate(mantissa.trim_end_matches('0').len());
    }
    if !alternate && mantissa.ends_with('.') {
        mantissa.pop();
    }
    mantissa + &suffix
}

fn scientific(value: f64, decimals: usize) -> (String, i32) {
    let text = format!("{value:.decimals$e}");
    let (mantissa, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (mantissa.into(), exponent.parse().unwrap_or(0))
}

fn hexadecimal(value: f64, precision: usize) -> (String, String) {
    let biased = value.to_bits() >> 52;
    let fraction = value.to_bits() & ((1 << 52) - 1);
    let exponent = if value == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let significand = fraction | u64::from(biased != 0) << 52;
    let kept = precision.min(HEX_DIGITS);
    // Scaling by a power of two is exact, which leaves only the rounding.
    let rounded = (significand as f64 / (1u64 << (4 * (HEX_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut mantissa = format!("{rounded:0width$x}", width = kept + 1) + &"0".repeat(precision - kept);
    mantissa.insert(1, '.');
    (mantissa, format!("p{exponent:+}"))
}
