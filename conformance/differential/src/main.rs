//! Runs random kernels on Scoria and on a peer, and compares the results. `scripts/differential.sh` gives the options.

use std::{
    env, fs,
    ops::Range,
    path::{self, Path, PathBuf},
    process::{Command, ExitCode, Stdio},
};

use lexopt::prelude::*;
use scoria_conformance::{Random, Range as Launch, args, offline, testing};
use scoria_differential::{Case, INPUT_WORDS, OPTIONS, OWN_WORDS, PRELUDE, TOTAL_WORDS};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The kernels in one program, which share the cost of starting a process and a compiler.
const BATCH: u64 = 20;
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
    let (mut ours, mut peers, mut results) = (PathBuf::new(), Vec::<PathBuf>::new(), PathBuf::new());
    let (mut first, mut count, mut mode, mut producer) = (0, 100, None, None);
    let mut parser = lexopt::Parser::from_env();
    while let Some(argument) = parser.next()? {
        match argument {
            Long("driver") => ours = path::absolute(parser.value()?)?,
            Long("peer") => peers.push(parser.value()?.into()),
            Long("results") => results = parser.value()?.into(),
            Long("producer") => producer = Some(path::absolute(parser.value()?)?),
            Long("first") => first = parser.value()?.parse()?,
            Long("kernels") => count = parser.value()?.parse()?,
            Long(flag @ ("show" | "worker")) => mode = Some(flag.to_owned()),
            _ => return Err(argument.unexpected().into()),
        }
    }
    let seeds = first..first + count;
    match mode.as_deref() {
        Some("show") => print!("{}", program(seeds)),
        Some(_) => answer(seeds, producer)?,
        None => {
            fs::create_dir_all(&results)?;
            let open = |peer: &PathBuf| {
                let library = fs::read_to_string(peer).map_err(|error| format!("{}: {error}", peer.display()))?;
                Driver::new(&library, Some(&results))
            };
            let peers = peers.iter().map(open).collect::<Result<Vec<_>>>()?;
            compare(&Driver { producer, ..Driver::new(&ours.to_string_lossy(), None)? }, &peers, seeds)?;
        }
    }
    Ok(())
}

fn program(seeds: Range<u64>) -> String {
    seeds.fold(PRELUDE.into(), |text, seed| text + "\n" + &Case::new(seed).source)
}

/// Prints a digest of each kernel's results, on the one driver that the loader finds.
fn answer(seeds: Range<u64>, producer: Option<PathBuf>) -> Result<()> {
    let cl = testing::client();
    let (source, options) = (program(seeds.clone()), format!("{OPTIONS} -w"));
    let program = match producer {
        Some(producer) => cl.try_il(&offline::filter(producer, &options, source.as_bytes())?, "")?,
        None => cl.try_source(source, &options)?,
    };
    for seed in seeds {
        let (Case { name, local, global, .. }, mut random) = (Case::new(seed), Random(!seed));
        let [input, mut own, mut totals] =
            [INPUT_WORDS, global[0] * global[1] * OWN_WORDS, TOTAL_WORDS].map(|count| random.words(count));
        let arguments = args![&input, &mut own, &mut totals, random.bits() as u32];
        cl.try_run(&program, &name, Launch::new(global).local(local), arguments)?;
        testing::assert_valid();
        println!("{}", blake3::hash(bytemuck::cast_slice(&[own, totals].concat())));
    }
    Ok(())
}

/// Where the first peer does not give Scoria's results, one of the others must.
fn compare(ours: &Driver, peers: &[Driver], seeds: Range<u64>) -> Result<()> {
    let (peer, arbiters) = peers.split_first().ok_or("there is no peer")?;
    let (mut same, mut outvoted, mut unexplained) = (0, 0, 0);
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
        let (mut answers, mut most) = (Vec::new(), BATCH);
        while let Some(first) = seeds.clone().nth(answers.len()) {
            let digests = self.ask(first..seeds.end.min(first + most))?;
            answers.extend(digests.lines().map(|digest| Some(digest.into())));
            // Any kernel of a batch may have spoilt its build, so one fails only when it is alone.
            answers.extend((digests.is_empty() && most == 1).then_some(None));
            most = if digests.is_empty() && most > 1 { 1 } else { BATCH };
        }
        Ok(answers)
    }

    fn ask(&self, seeds: Range<u64>) -> Result<String> {
        let key = || blake3::hash(program(seeds.clone()).as_bytes()).to_hex();
        let file = self.memory.as_ref().map(|memory| memory.with_extension(&key()[..32]));
        if let Some(Ok(remembered)) = file.as_ref().map(fs::read_to_string) {
            return Ok(remembered);
        }
        let caches = tempfile::tempdir()?;
        let mut command = Command::new("timeout");
        command.args(["--foreground", TIME_LIMIT_SECONDS]).arg(env::current_exe()?).arg("--worker");
        command.arg(format!("--first={}", seeds.start)).arg(format!("--kernels={}", seeds.end - seeds.start));
        command.args(self.producer.iter().flat_map(|producer| ["--producer".as_ref(), producer.as_os_str()]));
        command.env("OCL_ICD_VENDORS", self.home.path()).env_remove("OCL_ICD_FILENAMES");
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
