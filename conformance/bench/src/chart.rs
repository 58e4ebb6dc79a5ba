//! Draws the kernels' ratios as SVG: a panel for each contender, with bars that start at 1 on a logarithmic scale.

use crate::{
    catalogue::Task,
    report::{Row, kernel_mean},
    worker::Contender,
};

const NAMES_WIDTH: f64 = 150.0;
const PANEL_WIDTH: f64 = 330.0;
const TOP: f64 = 46.0;
const ROW_HEIGHT: f64 = 20.0;
const DOUBLING_WIDTH: f64 = 40.0;
/// A bar stops at this ratio or its inverse. Its label does not.
const LONGEST: f64 = 8.0;
const FASTER: &str = "#2b7bba";
const SLOWER: &str = "#d9661f";

pub fn draw(contenders: &[Contender], rows: &[Row]) -> String {
    let kernels: Vec<_> = rows.iter().filter(|row| matches!(row.benchmark.task, Task::Kernel(..))).collect();
    let others = (1..contenders.len()).filter(|&other| kernels.iter().any(|row| row.ratio(other).is_some()));
    let middle = |row: usize| TOP + ROW_HEIGHT * (row as f64 + 0.5);
    let bottom = middle(kernels.len() + 1);

    let names = kernels.iter().map(|row| row.benchmark.name).chain(["geometric mean"]);
    let mut shapes: Vec<_> = (0..).zip(names).map(|(row, name)| text(NAMES_WIDTH, middle(row), "end", name)).collect();
    let mut right = NAMES_WIDTH;
    for other in others {
        let even = right + PANEL_WIDTH / 2.0;
        right += PANEL_WIDTH;
        shapes.push(text(even, 14.0, "middle", &format!("Scoria's time over: {}", contenders[other].name)));
        shapes.push(text(even - 8.0, 34.0, "end", "Scoria is faster"));
        shapes.push(text(even + 8.0, 34.0, "start", "Scoria is slower"));
        let ratios = kernels.iter().map(|row| row.ratio(other)).chain([kernel_mean(rows, other, |_| true)]);
        shapes.extend((0..).zip(ratios).filter_map(|(row, ratio)| Some(bar(even, middle(row), ratio?))));
        shapes.push(format!(r#"<path d="M{even} 26V{bottom}" stroke="black"/>"#));
    }
    let root = format!(r#"xmlns="http://www.w3.org/2000/svg" width="{right}" height="{bottom}""#);
    let background = r#"<rect width="100%" height="100%" fill="white"/>"#;
    format!("<svg {root} font-family=\"sans-serif\" font-size=\"12\">\n{background}\n{}\n</svg>\n", shapes.join("\n"))
}

fn bar(even: f64, middle: f64, ratio: f64) -> String {
    let length = ratio.clamp(1.0 / LONGEST, LONGEST).log2() * DOUBLING_WIDTH;
    let (colour, gap, anchor) = if ratio <= 1.0 { (FASTER, -4.0, "end") } else { (SLOWER, 4.0, "start") };
    let label = text(even + length + gap, middle, anchor, &format!("{ratio:.2}"));
    format!(r#"<path d="M{even} {middle}h{length:.0}" stroke="{colour}" stroke-width="14"/>{label}"#)
}

fn text(x: f64, middle: f64, anchor: &str, words: &str) -> String {
    let words = words.replace('&', "&amp;").replace('<', "&lt;");
    format!(r#"<text x="{x:.0}" y="{}" text-anchor="{anchor}">{words}</text>"#, middle + 4.0)
}
