//! Turns the records that kernels leave for `printf` into text on standard output.

mod float;
mod format;

use std::io::Write;
use std::sync::Arc;

use scoria_platform::{Allocation, Device, Placement};

use crate::log::complain;

const WORD: usize = size_of::<u64>();

/// The bytes of text that a launch can count on.
pub(crate) const TEXT_BYTES: usize = 1 << 20;
/// The longest record that gives one byte of text is that of `printf("%s", s)`.
const BUFFER_BYTES: u64 = (WORD + 40 * TEXT_BYTES) as u64;
const CAPACITY: u32 = (BUFFER_BYTES / WORD as u64 - 1) as u32;

/// One argument of a call.
#[derive(Clone, Copy, Debug)]
struct Operand<'a> {
    /// Zero-extended.
    components: &'a [u64],
    component_bytes: u32,
    is_float: bool,
    /// Whether the components are the halves of one integer.
    is_wide: bool,
    /// The kernel's copy of the string that it points to, with a terminator, or nothing.
    copy: &'a [u8],
}

/// An empty buffer for one launch.
pub(crate) fn buffer(vulkan: &Arc<Device>) -> scoria_platform::Result<Allocation> {
    let buffer = vulkan.allocate(BUFFER_BYTES, WORD as u64, Placement::Coherent)?;
    buffer.write(0, bytemuck::cast_slice(&[0, CAPACITY]));
    Ok(buffer)
}

/// Prints a finished launch's records. `string_at` finds a string constant by its device address.
pub(crate) fn print<'a>(buffer: &Allocation, string_at: impl Fn(u64) -> Option<&'a [u8]>) {
    let mut claimed = [0; size_of::<u32>()];
    buffer.read(0, &mut claimed);
    let claimed = u32::from_le_bytes(claimed);
    if claimed > CAPACITY {
        complain!("a kernel printed more than the printf buffer holds, so some output is missing");
    }
    let mut bytes = vec![0; claimed.min(CAPACITY) as usize * WORD];
    buffer.read(WORD as u64, &mut bytes);
    let words: Vec<_> = bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect();
    let mut stdout = std::io::stdout().lock();
    // As in C, nobody hears that standard output is closed.
    let _ = stdout.write_all(&render(&words, &string_at)).and_then(|()| stdout.flush());
}

/// A kernel can scribble on the buffer, so this stops at the first record that makes no sense.
fn render<'a>(mut words: &[u64], string_at: &impl Fn(u64) -> Option<&'a [u8]>) -> Vec<u8> {
    let mut text = Vec::new();
    while let Some(mut record) = words.first().and_then(|&head| words.split_off(..head as u32 as usize)) {
        let Some((format, copy)) = field(&mut record, |_| 1).map(|(_, address, copy)| (address[0], copy)) else {
            break;
        };
        let operands = std::iter::from_fn(|| {
            let (head, components, copy) = field(&mut record, |head| head as u8)?;
            let [_, component_bytes, flags, _] = head.to_le_bytes();
            let (is_float, is_wide) = (flags & 1 != 0, flags & 2 != 0);
            Some(Operand { components, component_bytes: component_bytes.clamp(1, 8).into(), is_float, is_wide, copy })
        });
        let format = format::copied(copy).or_else(|| string_at(format)).unwrap_or_default();
        format::write(&mut text, format, operands, string_at);
    }
    text
}

/// Takes the format or an argument from a record: the low half of its first word, its components, and its string.
fn field<'a>(record: &mut &'a [u64], components: fn(u32) -> u8) -> Option<(u32, &'a [u64], &'a [u8])> {
    let first = *record.split_off_first()?;
    let head = first as u32;
    let size = (first >> 32) as usize;
    let components = record.split_off(..components(head).into())?;
    let copy: &[u8] = bytemuck::cast_slice(record.split_off(..size.div_ceil(WORD))?);
    Some((head, components, &copy[..size]))
}

#[cfg(test)]
mod tests {
    use super::render;

    fn int(value: i32) -> Vec<u64> {
        vec![0x401, (value as u32).into()]
    }

    fn double(value: f64) -> Vec<u64> {
        vec![0x1_0801, value.to_bits()]
    }

    fn text(format: &str, operands: &[Vec<u64>]) -> String {
        let operands = operands.concat();
        let words = [&[operands.len() as u64 + 2, 0], &operands[..], &[0, 0]].concat();
        let strings = |address| [format.as_bytes(), b"scoria"].get(address as usize).copied();
        String::from_utf8(render(&words, &strings)).unwrap()
    }

    #[test]
    fn integers_print_as_in_c() {
        let cases = [
            ("%d", -5, "-5"),
            ("%+5i|", 5, "   +5|"),
            ("%-5d|", -5, "-5   |"),
            ("%05d", -5, "-0005"),
            ("%08.3d", 5, "     005"),
            ("% d", 5, " 5"),
            ("%.0d", 0, ""),
            ("%u", -1, "4294967295"),
            ("%hhd", 200, "-56"),
            ("%hx", -1, "ffff"),
            ("%#o", 8, "010"),
            ("%#06X", 171, "0X00AB"),
            ("%#x", 0, "0"),
            ("%3c%%", 65, "  A%"),
        ];
        for (format, value, expected) in cases {
            assert_eq!(text(format, &[int(value)]), expected, "{format}");
        }
    }

    #[test]
    fn floats_print_as_in_c() {
        let cases = [
            ("%f", 1.5, "1.500000"),
            ("%.0f", 2.5, "2"),
            ("%#.0f", 3.0, "3."),
            ("%+09.2f", -0.0, "-00000.00"),
            ("%e", 12345.678, "1.234568e+04"),
            ("%.0E", 1e-300, "1E-300"),
            ("%g", 100000.0, "100000"),
            ("%g", 999999.5, "1e+06"),
            ("%g", 0.0001234, "0.0001234"),
            ("%#g", 1.0, "1.00000"),
            ("%G", 1.5e-10, "1.5E-10"),
            ("%a", 0.1, "0x1.999999999999ap-4"),
            ("%.1a", 1.96875, "0x2.0p+0"),
            ("%010A", 0.0, "0X00000P+0"),
            ("%05f", f64::INFINITY, "  inf"),
            ("%F", f64::NAN, "NAN"),
        ];
        for (format, value, expected) in cases {
            assert_eq!(text(format, &[double(value)]), expected, "{format}");
        }
    }

    #[test]
    fn vectors_print_each_component_and_strings_come_from_the_program() {
        let halves = vec![0x1_0202, 0x3c00, 0xc100];
        assert_eq!(text("%2v3hhd %.1v2hf", &[vec![0x103, 1, 255, 3], halves]), " 1,-1, 3 1.0,-2.5");
        assert_eq!(text("[%-6.3s]", &[vec![0x801, 1]]), "[sco   ]");
    }

    #[test]
    fn a_conversion_that_is_unknown_or_has_no_operand_prints_as_written() {
        assert_eq!(text("%q %d %d %", &[int(1)]), "%q 1 %d %");
    }
}
