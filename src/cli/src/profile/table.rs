//! Columns of text, and quantities in units that suit them.

use std::fmt::Write;

/// A table whose first column is text and whose others are figures. It is empty if there are no rows.
pub fn table<const N: usize>(headings: [&str; N], rows: impl Iterator<Item = [String; N]>) -> String {
    let rows: Vec<_> = [headings.map(str::to_owned)].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
    let widths: [usize; N] = std::array::from_fn(width);
    let line = |row: &[String; N]| {
        let mut line = format!("{:1$}", row[0], widths[0]);
        row.iter().zip(widths).skip(1).for_each(|(cell, width)| _ = write!(line, "   {cell:>width$}"));
        format!("{}\n", line.trim_end())
    };
    if rows.len() > 1 { format!("\n{}", rows.iter().map(line).collect::<String>()) } else { String::new() }
}

pub fn time(microseconds: f64) -> String {
    scaled(microseconds, &["µs", "ms", "s"])
}

pub fn bytes(count: f64) -> String {
    if count < 1e3 { format!("{count:.0} B") } else { scaled(count / 1e3, &["kB", "MB", "GB", "TB"]) }
}

pub fn share(part: f64, whole: f64) -> String {
    format!("{:.0}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

/// Three digits, in the first of `units` that allows it. Each is a thousand of the one before.
fn scaled(number: f64, units: &[&str]) -> String {
    match number {
        999.5.. if units.len() > 1 => scaled(number / 1e3, &units[1..]),
        99.95.. => format!("{number:.0} {}", units[0]),
        9.995.. => format!("{number:.1} {}", units[0]),
        0.005.. => format!("{number:.2} {}", units[0]),
        _ => "0".into(),
    }
}
