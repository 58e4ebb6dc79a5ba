//! Adds up the slices of a timeline. All times are in microseconds.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::time::Duration;

use super::table::{bytes, share, table, time};
use super::timeline::Event;

type Interval = Range<f64>;

#[derive(Default)]
pub struct Summary {
    kernels: BTreeMap<String, Total>,
    commands: BTreeMap<String, Total>,
    stages: BTreeMap<String, Total>,
    /// The time that went into compiling each kernel.
    compiling: HashMap<String, f64>,
    failures: u64,
    /// The device, by index and name, of each process's tracks that have one.
    tracks: HashMap<(u32, u64), (usize, String)>,
    busy: BTreeMap<(usize, String), Vec<Interval>>,
    builds: Vec<Interval>,
    /// The commands that the host carried out.
    host_work: Vec<Interval>,
    /// For each track: the stages that no later one has been seen to hold.
    outermost: HashMap<(u32, u64), Vec<Interval>>,
}

#[derive(Default)]
struct Total {
    count: u64,
    time: f64,
    longest: f64,
    bytes: u64,
}

impl Total {
    fn add(&mut self, time: f64, bytes: u64) {
        self.count += 1;
        self.time += time;
        self.longest = self.longest.max(time);
        self.bytes += bytes;
    }
}

impl Summary {
    pub fn add(&mut self, Event { name, category, process, track, start, length, details }: Event) {
        let track = (process, track);
        let interval = start..start + length;
        let totals = match (&*category, details.stage) {
            ("kernel", _) => &mut self.kernels,
            // These only order other commands. The last stands for a kernel with all that it enqueues.
            ("command", _) if matches!(&*name, "MARKER" | "BARRIER" | "NDRANGE_KERNEL") => return,
            ("transfer" | "command", _) => &mut self.commands,
            (_, Some(stage)) => return self.add_stage(track, interval, stage, details.kernel),
            _ => return self.tracks.extend(details.device.zip(details.name).map(|device| (track, device))),
        };
        if details.error.is_some() {
            self.failures += 1;
            return;
        }
        totals.entry(name).or_default().add(length, details.bytes.unwrap_or(0));
        match self.tracks.get(&track) {
            Some(device) => self.busy.entry(device.clone()).or_default().push(interval),
            None => self.host_work.push(interval),
        }
    }

    /// A stage may hold others, which come before it in the file. Their time is not its own.
    fn add_stage(&mut self, track: (u32, u64), interval: Interval, stage: String, kernel: Option<String>) {
        let earlier = self.outermost.entry(track).or_default();
        let inner = earlier.split_off(earlier.partition_point(|other| other.start < interval.start));
        let own = interval.end - interval.start - length(&inner);
        earlier.push(interval.clone());
        self.builds.push(interval);
        self.stages.entry(stage).or_default().add(own, 0);
        kernel.into_iter().for_each(|kernel| *self.compiling.entry(kernel).or_default() += own);
    }

    pub fn tables(&self, elapsed: Duration) -> String {
        let mut text = format!("\nThe program ran for {}.\n", time(elapsed.as_secs_f64() * 1e6));
        if self.kernels.is_empty() && self.commands.is_empty() && self.stages.is_empty() {
            text += "It gave Scoria nothing to do.\n";
        }
        if self.failures > 0 {
            text += &format!("Commands that failed, and are left out: {}. SCORIA_LOG=error says why.\n", self.failures);
        }
        text + &self.kernel_table() + &self.command_table() + &self.stage_table() + &self.device_table()
    }

    fn kernel_table(&self) -> String {
        let whole = self.kernels.values().map(|total| total.time).sum();
        let row = |(name, total): (&String, &Total)| {
            let times = [total.time / total.count as f64, total.longest, *self.compiling.get(name).unwrap_or(&0.0)];
            let [mean, longest, compiling] = times.map(time);
            [
                name.clone(),
                total.count.to_string(),
                time(total.time),
                share(total.time, whole),
                mean,
                longest,
                compiling,
            ]
        };
        let headings = ["Kernel", "Launches", "Time", "Share", "Mean", "Longest", "Compiling"];
        table(headings, longest_first(&self.kernels).map(row))
    }

    fn command_table(&self) -> String {
        let row = |(name, total): (&String, &Total)| {
            let moved = total.bytes as f64;
            let size = (moved > 0.0).then(|| bytes(moved));
            let rate = (moved > 0.0 && total.time > 0.0).then(|| bytes(moved / total.time * 1e6) + "/s");
            let name = name.to_lowercase().replace('_', " ");
            [name, total.count.to_string(), time(total.time), size.unwrap_or_default(), rate.unwrap_or_default()]
        };
        table(["Transfer or command", "Count", "Time", "Size", "Rate"], longest_first(&self.commands).map(row))
    }

    fn stage_table(&self) -> String {
        let row = |(name, total): (&String, &Total)| {
            [name.clone(), total.count.to_string(), time(total.time), time(total.longest)]
        };
        table(["Compilation", "Count", "Time", "Longest"], longest_first(&self.stages).map(row))
    }

    /// A device is idle between the first command or compilation of all, and the last.
    fn device_table(&self) -> String {
        let all = union(self.busy.values().chain([&self.builds, &self.host_work]));
        let whole = all.first().zip(all.last()).map_or(0.0, |(first, last)| last.end - first.start);
        let row = |((_, name), busy): (&(usize, String), &Vec<Interval>)| {
            let working = length(&union([busy]));
            let or_compiling = length(&union([busy, &self.builds]));
            let or_transferring = length(&union([busy, &self.builds, &self.host_work]));
            let times = [working, whole - working, or_compiling - working, or_transferring - or_compiling];
            let [busy, idle, compiling, transferring] = times.map(time);
            [
                name.clone(),
                busy,
                idle,
                share(whole - working, whole),
                compiling,
                transferring,
                time(whole - or_transferring),
            ]
        };
        let headings = ["Device", "Busy", "Idle", "Share", "for compiling", "for transfers", "for the program"];
        table(headings, self.busy.iter().map(row))
    }
}

fn longest_first(totals: &BTreeMap<String, Total>) -> impl Iterator<Item = (&String, &Total)> {
    let mut rows = Vec::from_iter(totals);
    rows.sort_by(|(_, a), (_, b)| b.time.total_cmp(&a.time));
    rows.into_iter()
}

fn length(intervals: &[Interval]) -> f64 {
    intervals.iter().map(|interval| interval.end - interval.start).sum()
}

/// The time that any interval covers, as disjoint intervals in order.
fn union<'a>(lists: impl IntoIterator<Item = &'a Vec<Interval>>) -> Vec<Interval> {
    let mut all: Vec<_> = lists.into_iter().flatten().cloned().collect();
    all.sort_by(|a, b| a.start.total_cmp(&b.start));
    all.dedup_by(|next, kept| {
        let overlaps = next.start <= kept.end;
        if overlaps {
            kept.end = kept.end.max(next.end);
        }
        overlaps
    });
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_moment_is_counted_once() {
        let events = r#"[
            {"name": "thread_name", "tid": 1, "args": {"name": "gpu", "device": 0}},
            {"cat": "build", "tid": 100, "ts": 100, "dur": 300, "args": {"stage": "probe"}},
            {"cat": "build", "tid": 100, "ts": 0, "dur": 1000, "args": {"stage": "link"}},
            {"cat": "build", "tid": 101, "ts": 500, "dur": 1500, "args": {"stage": "pipeline", "kernel": "blur"}},
            {"cat": "transfer", "name": "WRITE_BUFFER", "tid": 100, "ts": 1500, "dur": 1000, "args": {"bytes": 4000000}},
            {"cat": "kernel", "name": "blur", "tid": 1, "ts": 3000, "dur": 1000},
            {"cat": "kernel", "name": "blur", "tid": 1, "ts": 7000, "dur": 3000}
        ]"#;
        let mut summary = Summary::default();
        serde_json::from_str::<Vec<Event>>(events).unwrap().into_iter().for_each(|event| summary.add(event));
        let text = summary.tables(Duration::from_secs(1));
        let rows: Vec<_> = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ")).collect();
        for row in [
            "blur 2 4.00 ms 100% 2.00 ms 3.00 ms 1.50 ms",
            "write buffer 1 1.00 ms 4.00 MB 4.00 GB/s",
            "link 1 700 µs 700 µs",
            "gpu 4.00 ms 6.00 ms 60% 2.00 ms 500 µs 3.50 ms",
        ] {
            assert!(rows.iter().any(|found| found == row), "no `{row}` in {text}");
        }
    }
}
