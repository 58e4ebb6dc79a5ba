//! Random OpenCL C kernels whose results the specification fixes.
//!
//! Arithmetic that could overflow is unsigned, divisors are made positive, indices are wrapped, and all memory has a
//! value before it is read. Types are punned only through unions, bytes and `may_alias`. Loops are counted, and a
//! barrier stands only where a whole group goes. Floats and halves keep clear of the denormals.
//! A work-item writes only its own memory, but for atomics that commute.

mod generator;

use std::path::Path;

use generator::Generator;
use scoria_conformance::{Arg, Client, Program, Random, Range, args, offline};

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The build options of every case.
pub const OPTIONS: &str = "-cl-std=CL3.0 -w";
/// The words of the kernel's first argument, which it only reads.
const INPUT_WORDS: usize = 4096;
/// The words that each work-item has in the second, which receive its results.
const OWN_WORDS: usize = 16;
/// The words of the third, for atomics.
const TOTAL_WORDS: usize = 4;

/// The kernels in one program, which share the cost of starting a process and a compiler.
pub const BATCH: usize = 20;

/// From this seed on, kernels may have cycles with two ways in. PoCL 7 crashes on those.
pub const FIRST_IRREDUCIBLE: u64 = 1_000_000;

/// One kernel and its launch.
struct Case {
    /// The kernel's name.
    name: String,
    /// The kernel, with its own types and functions.
    source: String,
    /// The size of a group.
    local: [usize; 2],
    /// The size of the range.
    global: [usize; 2],
}

impl Case {
    /// The case that a seed names.
    fn new(seed: u64) -> Self {
        let mut random = Random(seed);
        let local =
            random.pick(&[[16, 1], [32, 1], [64, 1], [8, 4], [16, 2], [24, 2], [4, 4], [5, 3], [13, 1], [1, 6]]);
        let global = local.map(|side| side * (1 + random.below(2)));
        let name = format!("k{seed}");
        Self {
            source: Generator::new(random, &name, local[0] * local[1], seed >= FIRST_IRREDUCIBLE).kernel(),
            name,
            local,
            global,
        }
    }
}

/// The source of a program of those kernels.
pub fn source(seeds: &[u64]) -> String {
    seeds.iter().fold(include_str!("prelude.cl").into(), |text, &seed| text + "\n" + &Case::new(seed).source)
}

/// Builds those kernels: from source, or from the SPIR-V that the program `producer` makes of it.
pub fn build(cl: &Client, seeds: &[u64], producer: Option<&Path>) -> Result<Program> {
    Ok(match producer {
        Some(producer) => cl.try_il(&offline::filter(producer, OPTIONS, source(seeds).as_bytes())?, "")?,
        None => cl.try_source(source(seeds), OPTIONS)?,
    })
}

/// Runs one kernel of such a program, and gives a digest of its results.
pub fn run(cl: &Client, program: &Program, seed: u64) -> Result<String> {
    let Case { name, local, global, .. } = Case::new(seed);
    let mut random = Random(!seed);
    let [input, mut own, mut totals] =
        [INPUT_WORDS, global[0] * global[1] * OWN_WORDS, TOTAL_WORDS].map(|count| random.words(count));
    let n = random.bits() as u32;
    let narrow = random.bits();
    let single = random.floats(1, 0.5..8.0)[0];
    let terms = Arg::value([(); 3].map(|()| random.bits()));
    let arguments =
        args![&input, &mut own, &mut totals, n, narrow as i8, narrow as u16, single, f64::from(single) / -3.0, terms];
    cl.try_run(program, &name, Range::new(global).local(local), arguments)?;
    Ok(blake3::hash(bytemuck::cast_slice(&[own, totals].concat())).to_hex()[..16].into())
}

/// Some kernels, each with the digest that a peer gave for it. Those that a real GPU once got wrong come first.
pub fn stored_digests() -> impl Iterator<Item = (u64, &'static str)> {
    let lines = include_str!("../digests.txt").lines().filter_map(|line| line.split_once(' '));
    lines.filter_map(|(seed, digest)| Some((seed.parse().ok()?, digest)))
}
