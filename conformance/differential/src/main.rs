//! Runs random kernels on Scoria and on a peer, and compares the results. `scripts/differential.sh` gives the options.

use std::{
    env, fs,
    ops::Range,
    path::{self, Path, PathBuf},
    process::{Command, ExitCode, Stdio},
};

use clap::{Arg, ArgAction, value_parser};
use scoria_conformance::{Client, testing};
use scoria_differential::{build, source, stored_digests};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const BATCH: u64 = scoria_differential::BATCH as u64;
const TIME_LIMIT_SECONDS: &str = "900";

/// A driver, which runs in processes of its own: two drivers' LLVMs cannot share one.
struct Driver {
    /// The directory of its vendor file.
    home: tempfile::TempDir,
    /// Where its answers are remembered, if it is one that does not change.
    memory: Option<PathBuf>,
    /// The program that makes SPIR-V for it, unless it is given source.
    producer: Option<PathBuf>,
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("error: {error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn run() -> Result<()> {
    const MODES: [&str; 4] = ["show", "record", "worker", "platform"];
    let file = |name| Arg::new(name).long(name).value_parser(value_parser!(PathBuf));
    let mut given = clap::Command::new("scoria-differential")
        .args_override_self(true)
        .args(["driver", "results", "producer"].map(file))
        .arg(file("peer").action(ArgAction::Append))
        .args(["first", "kernels"].map(|name| Arg::new(name).long(name).value_parser(value_parser!(u64))))
        .args(MODES.map(|name| Arg::new(name).long(name).action(ArgAction::SetTrue)))
        .get_matches();
    let ours = given.remove_one::<PathBuf>("driver").map(path::absolute).transpose()?;
    let producer = given.remove_one::<PathBuf>("producer").map(path::absolute).transpose()?;
    let results: PathBuf = given.remove_one("results").unwrap_or_default();
    let peers: Vec<PathBuf> = given.remove_many("peer").into_iter().flatten().collect();
    let first = given.remove_one("first").unwrap_or(0u64);
    let count = given.remove_one("kernels").unwrap_or(100u64);
    let mode = MODES.into_iter().find(|mode| given.get_flag(mode));
    let seeds = first..first + count;
    match mode {
        Some("show") => print!("{}", source(&Vec::from_iter(seeds))),
        Some("worker") => answer(&Vec::from_iter(seeds), producer.as_deref())?,
        Some("platform") => print!("{}", Client::open()?.platform_name()),
        _ => {
            fs::create_dir_all(&results)?;
            let open = |peer: &PathBuf| {
                let library = fs::read_to_string(peer).map_err(|error| format!("{}: {error}", peer.display()))?;
                Driver::new(&library, Some(&results))
            };
            let peers = peers.iter().map(open).collect::<Result<Vec<_>>>()?;
            if mode.is_some() {
                return record(peers.first().ok_or("there is no peer")?);
            }
            let ours = Driver { producer, ..Driver::new(&ours.unwrap_or_default().to_string_lossy(), None)? };
            if ours.platform()? != "Scoria" {
                return Err("the loader gives another platform in Scoria's place".into());
            }
            compare(&ours, &peers, seeds)?;
        }
    }
    Ok(())
}

/// Prints a digest of each kernel's results, on the one driver that the loader finds.
fn answer(seeds: &[u64], producer: Option<&Path>) -> Result<()> {
    let cl = testing::client();
    let program = build(&cl, seeds, producer)?;
    for &seed in seeds {
        let digest = scoria_differential::run(&cl, &program, seed)?;
        testing::assert_valid();
        println!("{digest}");
    }
    Ok(())
}

/// Prints `digests.txt` anew, with a peer's answers for its kernels.
fn record(peer: &Driver) -> Result<()> {
    println!("# Kernels' numbers, with the digests of their results on {}.", peer.platform()?);
    for (seed, _) in stored_digests() {
        println!(
            "{seed} {}",
            peer.answers(seed..seed + 1)?[0].as_ref().ok_or(format!("the peer fails on kernel {seed}"))?
        );
    }
    Ok(())
}

/// Where the first peer does not give Scoria's results, one of the others must.
fn compare(ours: &Driver, peers: &[Driver], seeds: Range<u64>) -> Result<()> {
    let (peer, arbiters) = peers.split_first().ok_or("there is no peer")?;
    let mut same = 0;
    let mut outvoted = 0;
    let mut unexplained = 0;
    for first in seeds.clone().step_by(BATCH as usize) {
        let batch = first..seeds.end.min(first + BATCH);
        let answers = ours.answers(batch.clone())?.into_iter().zip(peer.answers(batch.clone())?);
        for (seed, (ours, theirs)) in batch.zip(answers) {
            let finding = match (&ours, &theirs) {
                (Some(a), Some(b)) if a == b => {
                    same += 1;
                    continue;
                }
                (None, _) => "Scoria failed",
                (_, None) => "the peer failed",
                _ => "the results differ",
            };
            let votes = arbiters.iter().map(|arbiter| arbiter.answers(seed..seed + 1)).collect::<Result<Vec<_>>>()?;
            let is_backed = ours.is_some() && votes.concat().contains(&ours);
            *(if is_backed { &mut outvoted } else { &mut unexplained }) += 1;
            println!("kernel {seed}: {finding}{}", if is_backed { "; another peer agrees with Scoria" } else { "" });
        }
    }
    println!("{same} kernels agree with the peer, {outvoted} with another, and {unexplained} with none");
    if unexplained == 0 { Ok(()) } else { Err("see a kernel with --show --first N --kernels 1".into()) }
}

impl Driver {
    fn new(library: &str, results: Option<&Path>) -> Result<Self> {
        let home = tempfile::tempdir()?;
        fs::write(home.path().join("driver.icd"), library)?;
        Ok(Self {
            home,
            producer: None,
            memory: results.map(|results| results.join(&blake3::hash(library.as_bytes()).to_hex()[..8])),
        })
    }

    /// Each kernel's digest, unless the driver refused it, crashed or hung.
    fn answers(&self, seeds: Range<u64>) -> Result<Vec<Option<String>>> {
        let mut answers = Vec::new();
        let mut most = BATCH;
        while let Some(first) = seeds.clone().nth(answers.len()) {
            let digests = self.ask(first..seeds.end.min(first + most))?;
            answers.extend(digests.lines().map(|digest| Some(digest.into())));
            // Any kernel of a batch may have spoilt its build, so one fails only when it is alone.
            answers.extend((digests.is_empty() && most == 1).then_some(None));
            most = if digests.is_empty() && most > 1 { 1 } else { BATCH };
        }
        Ok(answers)
    }

    /// This program again, with the driver as its only one.
    fn command(&self, mode: &str) -> Result<Command> {
        let mut command = Command::new("timeout");
        command.args(["--foreground", TIME_LIMIT_SECONDS]).arg(env::current_exe()?).arg(mode);
        command.env("OCL_ICD_VENDORS", self.home.path()).env_remove("OCL_ICD_FILENAMES");
        Ok(command)
    }

    fn platform(&self) -> Result<String> {
        Ok(String::from_utf8(self.command("--platform")?.stderr(Stdio::inherit()).output()?.stdout)?)
    }

    fn ask(&self, seeds: Range<u64>) -> Result<String> {
        let key = || blake3::hash(source(&Vec::from_iter(seeds.clone())).as_bytes()).to_hex();
        let file = self.memory.as_ref().map(|memory| memory.with_extension(&key()[..32]));
        if let Some(Ok(remembered)) = file.as_ref().map(fs::read_to_string) {
            return Ok(remembered);
        }
        let caches = tempfile::tempdir()?;
        let mut command = self.command("--worker")?;
        command.arg(format!("--first={}", seeds.start)).arg(format!("--kernels={}", seeds.end - seeds.start));
        command.args(self.producer.iter().flat_map(|producer| ["--producer".as_ref(), producer.as_os_str()]));
        // PoCL writes graphs into the working directory when its compiler fails.
        command.current_dir(caches.path());
        let output = command.env("XDG_CACHE_HOME", caches.path()).stderr(Stdio::inherit()).output()?;
        let digests = String::from_utf8(output.stdout)?;
        if let Some(file) = file.filter(|_| output.status.success()) {
            fs::write(file, &digests)?;
        }
        Ok(digests)
    }
}
