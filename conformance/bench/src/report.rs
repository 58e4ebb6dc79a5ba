//! Prints the measurements. The first contender is Scoria, and each ratio is its best time over another's.

use serde_json::{Map, Value, json};

use crate::{
    catalogue::{Benchmark, Data, Task},
    worker::Contender,
};

/// How one contender did on one benchmark.
#[derive(Clone)]
pub enum Outcome {
    /// It cannot run this one.
    Absent,
    /// It crashed or its results were wrong.
    Failed,
    /// The seconds of each round.
    Samples(Vec<f64>),
}

impl Outcome {
    /// Other work on the machine only ever adds time, so the least sample is the truest.
    fn best(&self) -> Option<f64> {
        match self {
            Self::Samples(samples) => samples.iter().copied().reduce(f64::min),
            Self::Absent | Self::Failed => None,
        }
    }
}

pub struct Row {
    pub benchmark: &'static Benchmark,
    pub outcomes: Vec<Outcome>,
}

impl Row {
    pub fn ratio(&self, other: usize) -> Option<f64> {
        Some(self.outcomes[0].best()? / self.outcomes[other].best()?)
    }
}

/// The geometric mean of the ratios of the `chosen` kernels that a contender can run, unless one failed.
pub fn kernel_mean(rows: &[Row], other: usize, chosen: fn(Data) -> bool) -> Option<f64> {
    let kernels = rows.iter().filter(|row| matches!(row.benchmark.task, Task::Kernel(_, data) if chosen(data)));
    let run = kernels.filter(|row| !matches!(row.outcomes[other], Outcome::Absent));
    let logarithms: Vec<_> = run.map(|row| row.ratio(other).map(f64::ln)).collect::<Option<_>>()?;
    (!logarithms.is_empty()).then(|| (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp())
}

/// Scoria's cached build over its uncached one.
fn cache_ratio(rows: &[Row]) -> Option<f64> {
    let best = |name| rows.iter().find(|row| row.benchmark.name == name)?.outcomes[0].best();
    Some(best("build-cached")? / best("build-first")?)
}

pub fn table(device: &str, contenders: &[Contender], rows: &[Row]) {
    let took_part = |&index: &usize| rows.iter().any(|row| !matches!(row.outcomes[index], Outcome::Absent));
    let line = |name: &str, cell: &dyn Fn(usize) -> String| {
        let cells: String =
            (0..contenders.len()).filter(took_part).map(|index| format!("{:>20}", cell(index))).collect();
        println!("{name:<20}{}", cells.trim_end());
    };
    println!("{device}\nBest times in ms. In brackets, Scoria's time over that one: below 1, Scoria is faster.\n");
    line("", &|index| contenders[index].name.clone());
    for row in rows {
        line(row.benchmark.name, &|index| match (&row.outcomes[index], row.outcomes[index].best(), row.ratio(index)) {
            (_, Some(seconds), Some(ratio)) if index > 0 => format!("{:.3} ({ratio:.2})", seconds * 1e3),
            (_, Some(seconds), _) => format!("{:.3}", seconds * 1e3),
            (Outcome::Failed, ..) => "FAILED".into(),
            _ => "-".into(),
        });
    }
    let means = |title, chosen| {
        let mean = |index| kernel_mean(rows, index, chosen).filter(|_| index > 0);
        if (0..contenders.len()).any(|index| mean(index).is_some()) {
            line(title, &|index| mean(index).map(|mean| format!("({mean:.2})")).unwrap_or_default());
        }
    };
    means("kernels, geom. mean", |_| true);
    means("without images", |data| data != Data::Images);
    if let Some(ratio) = cache_ratio(rows) {
        println!("\nA cached build takes {ratio:.3} of an uncached one.");
    }
}

pub fn json(device: &str, contenders: &[Contender], rows: &[Row]) {
    let each = |value: &dyn Fn(usize) -> Option<Value>| -> Map<_, _> {
        let entry = |(index, contender): (usize, &Contender)| Some((contender.name.clone(), value(index)?));
        contenders.iter().enumerate().filter_map(entry).collect()
    };
    let benchmark = |row: &Row| {
        let results = each(&|index| match &row.outcomes[index] {
            Outcome::Absent => None,
            Outcome::Failed => Some(json!({ "failed": true })),
            Outcome::Samples(seconds) => Some(json!({ "seconds": seconds, "ratio": row.ratio(index) })),
        });
        json!({ "name": row.benchmark.name, "results": results })
    };
    let report = json!({
        "device": device,
        "benchmarks": rows.iter().map(benchmark).collect::<Vec<_>>(),
        "kernel_mean": each(&|index| kernel_mean(rows, index, |_| true).map(Value::from)),
        "buffer_kernel_mean": each(&|index| kernel_mean(rows, index, |data| data != Data::Images).map(Value::from)),
        "cached_over_uncached": cache_ratio(rows),
    });
    println!("{report:#}");
}
