//! OpenCL C's format strings: C99's, with a vector specifier.

use super::{Operand, float};

/// Keeps a wild width or precision from taking all memory.
const MAX_FIELD: usize = 4096;

/// One conversion specification.
#[derive(Clone, Copy, Debug, Default)]
struct Conversion {
    left: bool,
    plus: bool,
    space: bool,
    alternate: bool,
    zero: bool,
    width: usize,
    precision: Option<usize>,
    /// The size that the length modifier names.
    bytes: Option<u32>,
    letter: u8,
}

/// Appends the text of one call.
pub(super) fn write<'a, 'b>(
    text: &mut Vec<u8>,
    mut format: &[u8],
    mut operands: impl Iterator<Item = Operand<'a>>,
    string_at: &impl Fn(u64) -> Option<&'b [u8]>,
) {
    while let Some(&byte) = format.split_off_first() {
        if byte != b'%' || skip(&mut format, b"%") {
            text.push(byte);
            continue;
        }
        let mut rest = format;
        let parsed = Conversion::parse(&mut rest, &mut operands);
        let Some((conversion, operand)) = parsed.and_then(|conversion| Some((conversion, operands.next()?))) else {
            text.push(byte);
            continue;
        };
        format = rest;
        if let (true, &[low, high], b'd' | b'i' | b'o' | b'u' | b'x' | b'X') =
            (operand.is_wide, operand.components, conversion.letter)
        {
            conversion.integer(text, u128::from(high) << 64 | u128::from(low), 16);
            continue;
        }
        for (index, &component) in operand.components.iter().enumerate() {
            text.extend((index > 0).then_some(b','));
            match conversion.letter {
                b'c' => conversion.pad(text, "", &[component as u8], false),
                b's' => {
                    let string = copied(operand.copy).or_else(|| string_at(component)).unwrap_or(b"(null)");
                    conversion.pad(
                        text,
                        "",
                        &string[..string.len().min(conversion.precision.unwrap_or(usize::MAX))],
                        false,
                    );
                }
                b'p' => conversion.pad(text, "0x", format!("{component:016x}").as_bytes(), false),
                b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => {
                    conversion.integer(text, component.into(), operand.component_bytes)
                }
                _ => conversion.float(text, operand.to_float(component)),
            }
        }
    }
}

/// The string that a kernel has copied into its record, if it has.
pub(super) fn copied(copy: &[u8]) -> Option<&[u8]> {
    copy.split_last().map(|(_terminator, string)| string)
}

fn skip(format: &mut &[u8], prefix: &[u8]) -> bool {
    format.strip_prefix(prefix).map(|rest| *format = rest).is_some()
}

fn number(format: &mut &[u8]) -> usize {
    let mut value = 0;
    while let [digit @ b'0'..=b'9', rest @ ..] = *format {
        (value, *format) = ((value * 10 + usize::from(digit - b'0')).min(MAX_FIELD), rest);
    }
    value
}

impl Operand<'_> {
    fn to_float(self, component: u64) -> f64 {
        match (self.is_float, self.component_bytes) {
            (true, 2) => half::f16::from_bits(component as u16).into(),
            (true, 4) => f32::from_bits(component as u32).into(),
            _ => f64::from_bits(component),
        }
    }
}

impl Conversion {
    /// Reads what follows a `%`. A `*` takes an operand.
    fn parse<'a>(format: &mut &[u8], operands: &mut impl Iterator<Item = Operand<'a>>) -> Option<Self> {
        let mut conversion = Self::default();
        loop {
            *match format.first()? {
                b'-' => &mut conversion.left,
                b'+' => &mut conversion.plus,
                b' ' => &mut conversion.space,
                b'#' => &mut conversion.alternate,
                b'0' => &mut conversion.zero,
                _ => break,
            } = true;
            format.split_off_first();
        }
        let mut field = |format: &mut &[u8]| match skip(format, b"*") {
            true => Some((*operands.next()?.components.first()? as i32).clamp(-(MAX_FIELD as i32), MAX_FIELD as i32)),
            false => Some(number(format) as i32),
        };
        let width = field(format)?;
        conversion.left |= width < 0;
        conversion.width = width.unsigned_abs() as usize;
        if skip(format, b".") {
            conversion.precision = usize::try_from(field(format)?).ok();
        }
        // The operand knows its own components.
        if skip(format, b"v") {
            number(format);
        }
        let lengths = [("hh", 1), ("hl", 4), ("h", 2), ("ll", 16), ("l", 8), ("z", 8), ("j", 8), ("t", 8)];
        conversion.bytes = lengths.into_iter().find(|(name, _)| skip(format, name.as_bytes())).map(|(_, bytes)| bytes);
        conversion.letter = *format.split_off_first().filter(|letter| b"diouxXfFeEgGaAcsp".contains(letter))?;
        Some(conversion)
    }

    fn sign(&self, negative: bool) -> &'static str {
        [(negative, "-"), (self.plus, "+"), (self.space, " ")].into_iter().find(|sign| sign.0).map_or("", |sign| sign.1)
    }

    fn integer(&self, text: &mut Vec<u8>, component: u128, component_bytes: u32) {
        let unused = 128 - 8 * self.bytes.unwrap_or(4).min(component_bytes);
        let unsigned = component << unused >> unused;
        let signed = (component << unused) as i128 >> unused;
        let hex_prefix = |prefix| if self.alternate && unsigned != 0 { prefix } else { "" };
        let (prefix, mut digits) = match self.letter {
            b'o' => ("", format!("{unsigned:o}")),
            b'u' => ("", unsigned.to_string()),
            b'x' => (hex_prefix("0x"), format!("{unsigned:x}")),
            b'X' => (hex_prefix("0X"), format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        if let Some(precision) = self.precision {
            digits = format!("{:0>precision$}", digits.trim_start_matches('0'));
        }
        if self.letter == b'o' && self.alternate && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(text, prefix, digits.as_bytes(), self.precision.is_none());
    }

    fn float(&self, text: &mut Vec<u8>, value: f64) {
        let style = self.letter.to_ascii_lowercase();
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        if style == b'a' && value.is_finite() {
            prefix += "0x";
        }
        let mut digits = float::digits(value.abs(), style, self.precision, self.alternate);
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(text, &prefix, digits.as_bytes(), value.is_finite());
    }

    fn pad(&self, text: &mut Vec<u8>, prefix: &str, body: &[u8], takes_zeros: bool) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.left, self.zero && takes_zeros) {
            (true, _) => (0, 0, room),
            (false, true) => (0, room, 0),
            (false, false) => (room, 0, 0),
        };
        let run = std::iter::repeat_n;
        text.extend(run(b' ', before).chain(prefix.bytes()).chain(run(b'0', zeros)));
        text.extend(body.iter().copied().chain(run(b' ', after)));
    }
}
