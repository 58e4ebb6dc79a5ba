//! Cuts a copy or a fill into dispatches of the transfer kernel, with units as wide as its addresses allow.

use std::ops::Range;

use scoria_compiler::transfer::{MAX_UNIT, Parameters};

use super::PATTERN_BYTES;
use crate::memory::Runs;

/// As many as the fewest groups that a device allows can take.
const MAX_UNITS: u64 = 1 << 22;
/// A run of this length is worth dispatches of its own.
const LONG_RUN_BYTES: u64 = 1 << 20;
/// The kernel counts a slice's rows in 32 bits.
pub(super) const MAX_ROWS: u64 = 1 << 31;

/// Where the bytes come from.
#[derive(Clone, Copy)]
pub(super) enum Source {
    /// The source of the runs, which count from this address.
    Memory(u64),
    /// A pattern whose length divides 16, and to which the runs are aligned.
    Pattern(u128),
    /// [`PATTERN_BYTES`] at this aligned address, with which every run starts anew.
    Tile(u64),
}

impl Source {
    /// The parameters that read it from `offset` on.
    fn parameters(self, offset: u64, from_pitches: [u64; 2]) -> Parameters {
        let blank = Parameters::default();
        match self {
            Self::Memory(base) => {
                Parameters { from: base.wrapping_add(offset), from_pitches, from_mask: u64::MAX, ..blank }
            }
            Self::Pattern(pattern) => Parameters { pattern, ..blank },
            Self::Tile(from) => Parameters { from, from_mask: PATTERN_BYTES as u64 - 1, ..blank },
        }
    }
}

/// The widest unit that divides a number with these bits.
pub(super) fn unit_of(bits: u64) -> u64 {
    1 << (bits | MAX_UNIT).trailing_zeros()
}

/// Calls `dispatch` for each part of some `bytes` of the runs, whose destination counts from the address `to`.
pub(super) fn cut(source: Source, to: u64, runs: &Runs, bytes: Range<u64>, mut dispatch: impl FnMut(Parameters)) {
    if runs.count() > 1 && runs.run_bytes() < LONG_RUN_BYTES {
        return cut_box(source, to, runs, bytes, dispatch);
    }
    for run in runs.between(bytes) {
        let to = to.wrapping_add(run.to);
        let alignment = match source {
            Source::Memory(base) => unit_of(base.wrapping_add(run.from) ^ to),
            Source::Pattern(_) => MAX_UNIT,
            Source::Tile(_) => 1,
        };
        // What lies before and after the aligned middle takes narrower units.
        let head = (to.wrapping_neg() % alignment).min(run.len);
        let tail = run.len - (run.len - head) % alignment;
        for part in [0..head, head..tail, tail..run.len] {
            let unit = unit_of(
                (to + part.start) | (part.end - part.start) | source.parameters(run.from + part.start, [0; 2]).from,
            );
            for start in part.clone().step_by((MAX_UNITS * unit) as usize) {
                let count = ((part.end - start) / unit).min(MAX_UNITS) as u32;
                dispatch(Parameters {
                    to: to + start,
                    count,
                    unit: unit as u32,
                    ..source.parameters(run.from + start, [0; 2])
                });
            }
        }
    }
}

fn cut_box(source: Source, to: u64, runs: &Runs, bytes: Range<u64>, mut dispatch: impl FnMut(Parameters)) {
    let (run_bytes, rows) = runs.shape();
    let [from_pitches, to_pitches] = runs.pitches();
    let source_bits = if let Source::Memory(base) = source { runs.offset_bits([base, to])[0] } else { 0 };
    let unit = unit_of(source_bits | runs.offset_bits([0, to])[1] | run_bytes | bytes.start | bytes.end);
    for start in bytes.clone().step_by((MAX_UNITS * unit) as usize) {
        let run = start / run_bytes;
        let slice = run / rows;
        dispatch(Parameters {
            to: to.wrapping_add(runs.destination().start + slice * to_pitches[1]),
            to_pitches,
            count: ((bytes.end - start) / unit).min(MAX_UNITS) as u32,
            unit: unit as u32,
            width: (run_bytes / unit) as u32,
            rows: rows as u32,
            first: [(start % run_bytes / unit) as u32, (run % rows) as u32],
            ..source.parameters(runs.source().start + slice * from_pitches[1], from_pitches)
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::memory::Frame;

    fn summary(source: Source, to: u64, runs: &Runs, bytes: Range<u64>) -> Vec<(u64, u32, u32, [u32; 2])> {
        let mut all = Vec::new();
        cut(source, to, runs, bytes, |it| all.push((it.to, it.unit, it.count, it.first)));
        all
    }

    #[test]
    fn the_middle_of_an_unaligned_run_has_the_widest_units() {
        let all = summary(Source::Memory(0x1003), 0x2003, &Runs::whole(100), 0..100);
        assert_eq!(all, [(0x2003, 1, 13, [0; 2]), (0x2010, 16, 5, [0; 2]), (0x2060, 1, 7, [0; 2])]);
    }

    #[test]
    fn part_of_a_box_starts_in_its_own_slice() {
        let pitched = Frame { origin: [0; 3], row_pitch: 64, slice_pitch: 1024 };
        let runs = Runs::new(pitched, 1 << 20, pitched, 1 << 20, [24, 4, 3]).unwrap();
        assert_eq!(summary(Source::Pattern(7), 0x2000, &runs, 128..288), [(0x2400, 8, 20, [1, 1])]);
    }
}
