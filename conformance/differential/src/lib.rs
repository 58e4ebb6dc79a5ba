//! Random OpenCL C kernels whose results the specification fixes.
//!
//! Arithmetic that could overflow is unsigned, divisors are made positive, indices are wrapped, and all memory has a
//! value before it is read. Types are punned only through unions, bytes and `may_alias`. Loops are counted, and a
//! barrier stands only where a whole group goes. A work-item writes only its own memory, but for atomics that commute.

mod generator;

use generator::Generator;
use scoria_conformance::Random;

/// The build options of every case.
pub const OPTIONS: &str = "-cl-std=CL3.0";
/// What a program of cases starts with.
pub const PRELUDE: &str = include_str!("prelude.cl");
/// The words of the kernel's first argument, which it only reads.
pub const INPUT_WORDS: usize = 4096;
/// The words that each work-item has in the second, which receive its results.
pub const OWN_WORDS: usize = 16;
/// The words of the third, for atomics.
pub const TOTAL_WORDS: usize = 4;

/// From this seed on, kernels may have cycles with two ways in. PoCL 7 crashes on those.
pub const FIRST_IRREDUCIBLE: u64 = 1_000_000;

/// One kernel and its launch. Its last argument is any `uint`.
pub struct Case {
    /// The kernel's name.
    pub name: String,
    /// The kernel, with its own types and functions.
    pub source: String,
    /// The size of a group.
    pub local: [usize; 2],
    /// The size of the range.
    pub global: [usize; 2],
}

impl Case {
    /// The case that a seed names.
    pub fn new(seed: u64) -> Self {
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
