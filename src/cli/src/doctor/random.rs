//! Random kernels against a peer's stored digests, and a search for the setting that mends one that fails.

use std::num::NonZero;
use std::path::Path;
use std::sync::Mutex;
use std::{env, thread};

use scoria_conformance::Client;
use scoria_differential::{BATCH, build, run, stored_digests};
use scoria_runtime::Device;

use super::{Report, ask, ask_with};
use crate::Result;

const SUBJECT: &str = "Random";
/// A search takes some thirty runs, so later failures are only tried with the settings that have helped.
const MAX_SEARCHES: usize = 3;
/// The capabilities that change a shader's code, and that Scoria can do without.
const REPLACEABLE: [&str; 7] = ["int8", "int16", "int64", "fp64", "memory-model", "contraction", "fma-instruction"];

/// Checks the first `count` stored kernels.
pub fn examine(report: &mut Report, driver: &Path, count: usize) {
    let seeds: Vec<_> = stored_digests().take(count).map(|(seed, _)| seed).collect();
    let batches = Mutex::new(seeds.chunks(BATCH));
    let work = || {
        let next = || batches.lock().ok()?.next();
        std::iter::from_fn(next).flat_map(|batch| failures(driver, batch)).collect::<Vec<_>>()
    };
    let cores = thread::available_parallelism().map_or(1, NonZero::get).min(8);
    let mut failed: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("a worker only starts processes")).collect()
    });
    failed.sort();
    if failed.is_empty() {
        return report.ok(SUBJECT, format_args!("{} kernels give the stored results", seeds.len()));
    }
    let untried = ask(driver, "settings").unwrap_or_default();
    let mut helpful = Vec::new();
    for (index, (seed, why)) in failed.iter().enumerate() {
        let further = untried.lines().filter(|line| index < MAX_SEARCHES && line.starts_with("SCORIA_"));
        let mends = |setting: &&str| ask_with(driver, &step(&[*seed]), &variables(setting)).is_ok();
        let found = helpful.iter().copied().chain(further).find(mends);
        helpful.extend(found.filter(|setting| !helpful.contains(setting)));
        let remedy =
            found.map_or("No one setting was found to mend it.".into(), |setting| format!("{setting} mends it."));
        report.require(SUBJECT, Err::<(), _>(format!("kernel {seed}: {why}")), |()| String::new(), &remedy);
    }
}

fn step(seeds: &[u64]) -> String {
    seeds.iter().fold("random".into(), |text, seed| format!("{text} {seed}"))
}

/// Each kernel that fails, with what it said. One may end the process, so a batch that fails is tried one by one.
fn failures(driver: &Path, batch: &[u64]) -> Vec<(u64, String)> {
    let alone = |&seed: &u64| ask(driver, &step(&[seed])).err().map(|why| (seed, why));
    if ask(driver, &step(batch)).is_ok() { Vec::new() } else { batch.iter().filter_map(alone).collect() }
}

/// The user's own lists, with the name of `setting` moved to the variable that it names.
fn variables(setting: &str) -> [(&'static str, String); 2] {
    let (chosen, name) = setting.split_once('=').unwrap_or_default();
    ["SCORIA_ENABLE", "SCORIA_DISABLE"].map(|variable| {
        let present = env::var(variable).unwrap_or_default();
        let others = present.split(',').filter(|other| other.trim() != name);
        (variable, others.chain((variable == chosen).then_some(name)).collect::<Vec<_>>().join(","))
    })
}

/// The step that lists each setting that would change the first device's shaders, a line for each.
pub fn settings() -> Result<String> {
    let target = Device::all().first().ok_or("the device has gone")?.target()?;
    let workarounds = target.bugs.entries().filter(|(_, is_on)| !is_on).map(|(name, _)| ("ENABLE", name));
    let replaceable = target.has.entries().filter(|(name, _)| REPLACEABLE.contains(&name.as_str()));
    let in_use =
        target.tuning.entries().chain(replaceable).filter(|&(_, is_on)| is_on).map(|(name, _)| ("DISABLE", name));
    Ok(workarounds.chain(in_use).map(|(variable, name)| format!("SCORIA_{variable}={name}\n")).collect())
}

/// The step that runs some kernels, and fails unless each gives its stored digest.
pub fn check(seeds: &[&str]) -> Result<String> {
    let seeds = seeds.iter().map(|seed| seed.parse()).collect::<Result<Vec<u64>, _>>()?;
    let cl = Client::open()?;
    let program = build(&cl, &seeds, None)?;
    for (seed, stored) in stored_digests().filter(|(seed, _)| seeds.contains(seed)) {
        if run(&cl, &program, seed)? != stored {
            return Err("its results are wrong".into());
        }
    }
    Ok(String::new())
}
