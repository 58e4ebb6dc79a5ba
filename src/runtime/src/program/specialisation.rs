//! Decides when a kernel is worth specialising, and for which words of its arguments.
//!
//! A set of values becomes hot once its launches add up to about the time that a compilation takes. A kernel may have
//! a few sets at once, as a network's layers give it. When there are more, the word that varies most is dropped.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// The most sets of values that are followed at once.
const MAX_SETS: usize = 4;
/// The most sets that become hot in one process.
const MAX_HOT_SETS: usize = 8;
/// The work at which a set becomes hot, in work-items of a kernel without loops.
const HOT_WORK: u64 = 1 << 24;
/// Any launch takes a GPU as long as so many of those.
const LEAST_WORK: u64 = 1 << 16;
/// What a kernel counts for if its arguments decide its branches.
const BRANCHING_FACTOR: u64 = 8;

/// The values of a kernel's [specialisable](scoria_compiler::abi::Usage::specialisable) words.
pub(crate) type Words = SmallVec<[u32; 8]>;

/// What later processes start from.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Choice {
    /// A bit for each word that varies.
    dropped: u64,
    /// The latest hot sets, with zeros for those words.
    hot: Vec<Words>,
}

#[derive(Default)]
pub(super) struct History {
    choice: Choice,
    /// The sets that this process has seen, with their work.
    sets: Vec<(Words, u64)>,
    hot_sets: usize,
}

impl History {
    pub fn new(choice: Choice) -> Self {
        Self { choice, ..Self::default() }
    }

    pub fn choice(&self) -> Choice {
        self.choice.clone()
    }

    /// Takes in a launch. If its set is hot, gives a bit for each word to specialise for.
    pub fn note(&mut self, words: &[u32], work_items: u64, branches: bool) -> Option<u64> {
        let index = self.find(words);
        let (set, work) = &mut self.sets[index];
        let factor = if branches { BRANCHING_FACTOR } else { 1 };
        // One launch alone, however long, does not show that there will be another.
        *work = work.saturating_add(work_items.max(LEAST_WORK).saturating_mul(factor).min(HOT_WORK / 2));
        if !self.choice.hot.contains(set) {
            if *work < HOT_WORK || self.hot_sets == MAX_HOT_SETS {
                return None;
            }
            self.hot_sets += 1;
            self.choice.hot.insert(0, set.clone());
            self.choice.hot.truncate(MAX_HOT_SETS);
        }
        Some(!self.choice.dropped)
    }

    /// The index of the set with these words, which is added if it is new.
    fn find(&mut self, words: &[u32]) -> usize {
        loop {
            let kept = |(index, &word): (usize, &u32)| if self.choice.dropped >> index & 1 == 1 { 0 } else { word };
            let set: Words = words.iter().enumerate().map(kept).collect();
            if let Some(index) = self.sets.iter().position(|(other, _)| *other == set) {
                return index;
            }
            self.sets.push((set, 0));
            if self.sets.len() > MAX_SETS {
                self.drop_most_varied(words.len());
            }
        }
    }

    fn drop_most_varied(&mut self, count: usize) {
        let values_of = |&index: &usize| {
            let mut values: Words = self.sets.iter().map(|(set, _)| set[index]).collect();
            values.sort_unstable();
            values.dedup();
            values.len()
        };
        let index = (0..count).max_by_key(values_of).expect("sets that differ have words");
        self.choice.dropped |= 1 << index;
        self.choice.hot.clear();
        self.sets.iter_mut().for_each(|(set, _)| set[index] = 0);
        self.sets.sort_unstable();
        self.sets.dedup_by(|(set, work), (earlier, total)| {
            let is_same = set == earlier;
            *total = total.saturating_add(if is_same { *work } else { 0 });
            is_same
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LARGE: u64 = 1 << 30;

    #[test]
    fn long_launches_are_hot_from_the_second_and_short_ones_much_later() {
        let mut history = History::default();
        assert_eq!([(); 2].map(|()| history.note(&[5], LARGE, false)), [None, Some(u64::MAX)]);
        assert_eq!((1..).find(|_| history.note(&[6], 1, false).is_some()), Some(256));
    }

    #[test]
    fn a_counter_is_dropped_and_a_few_shapes_are_kept() {
        let mut history = History::default();
        let chosen: Vec<_> = (0..30).map(|step| history.note(&[64, step, step % 3], LARGE, true)).collect();
        assert_eq!(chosen[10..], [Some(!0b010); 20]);
        assert_eq!(history.hot_sets, 3);
    }

    #[test]
    fn a_later_process_knows_the_choice_from_its_first_launch() {
        let mut earlier = History::default();
        (0..30).for_each(|step| _ = earlier.note(&[64, step], LARGE, true));
        let mut later = History::new(earlier.choice());
        assert_eq!([[64, 99], [65, 99]].map(|words| later.note(&words, 1, true)), [Some(!0b10), None]);
    }
}
