//! The unused parts of a line of addresses.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Finds the best fit, and joins neighbours, in a time that grows with the logarithm of the number of gaps.
#[derive(Default)]
pub(crate) struct Gaps {
    /// Each gap's end, by its start.
    ends: BTreeMap<u64, u64>,
    /// Each gap's length and start.
    by_length: BTreeSet<(u64, u64)>,
}

impl Gaps {
    /// Takes `length` addresses from the shortest gap that has them.
    pub fn take(&mut self, length: u64) -> Option<Range<u64>> {
        let &(_, start) = self.by_length.range((length, 0)..).next()?;
        let gap = self.remove(start)?;
        self.insert(start + length..gap.end);
        Some(start..start + length)
    }

    /// Makes `range` unused, and returns the whole gap that it is then part of.
    pub fn give(&mut self, range: Range<u64>) -> Range<u64> {
        let before = self.ends.range(..range.start).next_back().filter(|&(_, &end)| end == range.start);
        let start = before.map_or(range.start, |(&start, _)| start);
        self.remove(start);
        let joined = start..self.remove(range.end).map_or(range.end, |after| after.end);
        self.insert(joined.clone());
        joined
    }

    /// Takes the whole gap that begins at `start`, if there is one.
    pub fn remove(&mut self, start: u64) -> Option<Range<u64>> {
        let end = self.ends.remove(&start)?;
        self.by_length.remove(&(end - start, start));
        Some(start..end)
    }

    fn insert(&mut self, gap: Range<u64>) {
        if !gap.is_empty() {
            self.ends.insert(gap.start, gap.end);
            self.by_length.insert((gap.end - gap.start, gap.start));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Gaps;

    #[test]
    fn the_shortest_gap_that_fits_is_taken_and_neighbours_join() {
        let mut gaps = Gaps::default();
        gaps.give(0..100);
        let [a, b, c, d] = [30, 10, 20, 10].map(|length| gaps.take(length).unwrap());
        assert_eq!([gaps.give(a), gaps.give(c)], [0..30, 40..60]);
        assert_eq!([gaps.take(15), gaps.take(31)], [Some(40..55), None]);
        assert_eq!([gaps.give(d), gaps.give(b), gaps.give(40..55)], [55..100, 0..40, 0..100]);
    }
}
