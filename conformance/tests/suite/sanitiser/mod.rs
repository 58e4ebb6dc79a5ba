//! The checks of `SCORIA_CHECK` that find a kernel's bugs.

mod barriers;
mod bounds;
mod places;
mod races;
mod uninitialised;

use scoria_conformance::{Client, Range, Route, args, testing};

/// The reports that the driver prints while `body` runs. Each is its lines, without their indents.
fn reports(checks: &str, body: impl FnOnce(&Client)) -> Vec<Vec<String>> {
    let printed = testing::isolated(&[("SCORIA_CHECK", checks), ("SCORIA_LOG", "")], || body(&testing::client()));
    let lines = |report: &str| report.lines().map(|line| line.trim().to_owned()).collect();
    printed.stderr.split("scoria: ").filter(|report| !report.is_empty()).map(lines).collect()
}

/// Runs `body` as a kernel in groups of 16. Its buffer `p` holds the numbers below 64, `i` is the local id and `g` the
/// global one. The body's first line is line 2.
fn run(cl: &Client, body: &str, items: usize) -> [i32; 64] {
    let source = format!("kernel void k(global int *p) {{ int i = get_local_id(0), g = get_global_id(0);\n{body}\n}}");
    let mut data = std::array::from_fn(|index| index as i32);
    cl.run(&cl.build(Route::Source, &source), "k", Range::new(items).local(16), args![&mut data]);
    data
}

/// The title of each report, with the lines of source that it names, in order.
fn summary(reports: &[Vec<String>]) -> Vec<(&str, Vec<u32>)> {
    let line = |text: &String| text.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok();
    let lines = |report: &[String]| {
        let mut lines: Vec<_> = report.iter().filter_map(line).collect();
        lines.sort_unstable();
        lines
    };
    reports.iter().map(|report| (report[0].split(" in kernel").next().unwrap(), lines(report))).collect()
}
