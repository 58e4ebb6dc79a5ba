//! Times Scoria beside hand-written Vulkan shaders and other OpenCL drivers. `scripts/bench.sh` gives the options.

mod calls;
mod catalogue;
mod chart;
mod clblast;
mod clfft;
mod hashcat;
mod opencl;
mod report;
mod several;
mod transfer;
mod vulkan;
mod worker;
mod workload;

use std::{
    env, fs,
    path::{self, Path, PathBuf},
    process::ExitCode,
    thread,
    time::Duration,
};

use catalogue::{Benchmark, Task};
use clap::{Arg, ArgAction, Command, value_parser};
use report::{Outcome, Row};
use scoria_conformance::vendors;
pub use vulkan::run_shader;
use worker::{Contender, Role, Worker};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Some drivers' threads spin for a while after their work, and would slow the next contender.
const PAUSE: Duration = Duration::from_millis(20);

struct Options {
    driver: PathBuf,
    peers: Vec<PathBuf>,
    /// Whether every other driver that the loader would open is a peer too.
    installed_peers: bool,
    filters: Vec<String>,
    rounds: u32,
    json: bool,
    chart: Option<PathBuf>,
    applications: bool,
}

/// The names of the benchmarks that need nothing but an OpenCL driver, and no other round's cache.
pub fn self_contained() -> impl Iterator<Item = &'static str> {
    let stands_alone = |task: Task| !task.is_application() && !task.needs_new_process();
    catalogue::ALL.iter().filter(move |benchmark| stands_alone(benchmark.task)).map(|benchmark| benchmark.name)
}

/// Runs one benchmark on the loader's first device. It reads each round's number from standard input and prints the
/// round's seconds, and at the input's end checks the results.
pub fn serve(name: &str) -> Result<()> {
    worker::serve(&[Role::OpenCl.word().into(), name.into(), String::new()])
}

/// The `scoria-bench` command.
pub fn main() -> ExitCode {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let result = match arguments.split_first() {
        Some((flag, rest)) if flag == worker::FLAG => worker::serve(rest),
        _ => parse_options().and_then(|options| compare(&options)),
    };
    result.inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn parse_options() -> Result<Options> {
    let file = |name| Arg::new(name).long(name).value_parser(value_parser!(PathBuf));
    let flag = |name| Arg::new(name).long(name).action(ArgAction::SetTrue);
    let mut given = Command::new("scoria-bench")
        .args_override_self(true)
        .args([file("driver").required(true), file("peer").action(ArgAction::Append), file("chart")])
        .args(["installed-peers", "json", "applications"].map(flag))
        .arg(Arg::new("rounds").long("rounds").value_parser(value_parser!(u32)))
        .arg(Arg::new("filter").action(ArgAction::Append))
        .get_matches();
    Ok(Options {
        driver: path::absolute(given.remove_one::<PathBuf>("driver").unwrap_or_default())?,
        peers: given.remove_many("peer").into_iter().flatten().collect(),
        installed_peers: given.get_flag("installed-peers"),
        filters: given.remove_many("filter").into_iter().flatten().collect(),
        rounds: given.remove_one("rounds").unwrap_or(9),
        json: given.get_flag("json"),
        chart: given.remove_one("chart"),
        applications: given.get_flag("applications"),
    })
}

fn compare(options: &Options) -> Result<()> {
    let is_chosen = |name: &str| options.filters.is_empty() || options.filters.iter().any(|part| name.contains(part));
    let offered = catalogue::ALL.iter().filter(|benchmark| options.applications || !benchmark.task.is_application());
    let chosen: Vec<_> = offered.clone().filter(|benchmark| is_chosen(benchmark.name)).collect();
    if chosen.is_empty() {
        let names: Vec<_> = offered.map(|benchmark| benchmark.name).collect();
        return Err(format!("the benchmarks are {}", names.join(", ")).into());
    }

    let scratch = tempfile::tempdir()?;
    let contenders = contenders(options, scratch.path())?;
    let [platform, device] = worker::names(&contenders[0].home)?;
    if platform != "Scoria" {
        return Err(format!("the loader gives the platform {platform} in Scoria's place").into());
    }
    let row = |benchmark| Row { benchmark, outcomes: measure(benchmark, &contenders, &device, options.rounds) };
    let rows: Vec<_> = chosen.into_iter().map(row).collect();
    let print = if options.json { report::json } else { report::table };
    print(&device, &contenders, &rows);
    if let Some(path) = &options.chart {
        fs::write(path, chart::draw(&contenders, &rows))?;
    }

    // A peer's failure is a finding, and ours is an error.
    let ours = Role::ALL.len();
    match rows.iter().find(|row| row.outcomes[..ours].iter().any(|outcome| matches!(outcome, Outcome::Failed))) {
        Some(row) => Err(format!("{} failed", row.benchmark.name).into()),
        None => Ok(()),
    }
}

/// Scoria, its baselines, then the peers. Each starts with empty caches.
fn contenders(options: &Options, scratch: &Path) -> Result<Vec<Contender>> {
    let settle = |name: String, role, library: &str| -> Result<Contender> {
        let home = tempfile::tempdir_in(scratch)?.keep();
        fs::write(home.join("driver.icd"), library)?;
        Ok(Contender { name, role, home })
    };
    let name = |role: Role| if role == Role::OpenCl { "Scoria" } else { role.word() }.to_owned();
    let ours = Role::ALL.map(|role| settle(name(role), role, &options.driver.to_string_lossy()));
    let mut all = ours.into_iter().collect::<Result<Vec<_>>>()?;
    for peer in &options.peers {
        let library = fs::read_to_string(peer).map_err(|error| format!("{}: {error}", peer.display()))?;
        let contender = settle(peer.file_stem().unwrap_or_default().to_string_lossy().into(), Role::OpenCl, &library)?;
        let [platform, device] = worker::names(&contender.home)?;
        eprintln!("{} is the platform {platform}, on {device}", contender.name);
        all.push(contender);
    }
    for entry in vendors::entries().into_iter().filter(|entry| options.installed_peers && !entry.is_scoria()) {
        let library = entry.library.display();
        let contender = settle(String::new(), Role::OpenCl, &entry.library.to_string_lossy())?;
        match worker::names(&contender.home) {
            Ok([platform, _]) if all.iter().any(|other| other.name == platform) => {}
            Ok([name, device]) => {
                eprintln!("{library}, from {}, is the platform {name}, on {device}", entry.origin);
                all.push(Contender { name, ..contender });
            }
            Err(error) => eprintln!("skipped {library}, from {}: {error}", entry.origin),
        }
    }
    Ok(all)
}

/// Gives each contender one turn in each round. Round 0 warms up and is not counted; hashcat is too slow to need it.
fn measure(benchmark: &Benchmark, contenders: &[Contender], device: &str, rounds: u32) -> Vec<Outcome> {
    eprintln!("{}", benchmark.name);
    let start = |contender: &Contender| match contender.role.runs(benchmark.task) {
        true => Outcome::Samples(Vec::new()),
        false => Outcome::Absent,
    };
    let mut outcomes: Vec<_> = contenders.iter().map(start).collect();
    let mut workers: Vec<Option<Worker>> = contenders.iter().map(|_| None).collect();
    for round in u32::from(matches!(benchmark.task, Task::Hashcat))..=rounds {
        // Taking turns at going first spreads any advantage of place.
        for index in (0..contenders.len()).map(|turn| (turn + round as usize) % contenders.len()) {
            let Outcome::Samples(samples) = &mut outcomes[index] else { continue };
            let mut turn = || -> Result<Option<f64>> {
                let start = || Worker::start(&contenders[index], benchmark, device);
                let Some(mut worker) = workers[index].take().map_or_else(start, |worker| Ok(Some(worker)))? else {
                    return Ok(None);
                };
                thread::sleep(PAUSE);
                let seconds = worker.time(round)?;
                if round == rounds || benchmark.task.needs_new_process() {
                    worker.finish()?;
                } else {
                    workers[index] = Some(worker);
                }
                Ok(Some(seconds))
            };
            match turn() {
                Ok(Some(seconds)) => samples.extend((round > 0).then_some(seconds)),
                Ok(None) => outcomes[index] = Outcome::Absent,
                Err(error) => {
                    eprintln!("{} failed on {}: {error}", benchmark.name, contenders[index].name);
                    outcomes[index] = Outcome::Failed;
                }
            }
        }
    }
    outcomes
}
