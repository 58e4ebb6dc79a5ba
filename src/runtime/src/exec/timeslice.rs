//! Learns how long a pipeline's groups take, and from that cuts dispatches into pieces that no watchdog minds.
//!
//! Times are in nanoseconds, and a rate is the time of one group. A wrong guess costs speed if it is too high and the
//! device if it is too low, so every doubt raises it. `docs/runtime.md` gives the rules in words.

use parking_lot::Mutex;

/// A shader without loops is taken to run this many of its words in a nanosecond, as the weakest GPUs do.
const WORDS_PER_NANOSECOND: f64 = 100.0;
/// A piece that should take at least this share of the budget is worth two timestamps.
const TIMED_SHARE: f64 = 0.01;
/// A piece that took this share of the budget says more about its groups than about the cost of starting.
const TELLING_SHARE: f64 = 0.25;
/// Groups that are too long for the budget stretch it, so that they still fill the device, but only so far.
const MOST_STRETCH: f64 = 10.0;
/// A first dispatch has at least this many pieces, in case its work lies all at one end.
const FIRST_PIECES: u64 = 16;

/// The magnitudes of a launch's plain arguments, any of which may be the length of a loop.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sizes([u32; 16]);

/// What is left of a dispatch, and the device that it is for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Dispatch {
    pub groups: u64,
    pub done: u64,
    pub sizes: Sizes,
    /// So many groups surely run at once, and no piece has fewer.
    pub wave: u64,
    /// No more than these run at once.
    pub resident: u64,
    /// Whether its groups may wait for one another, and so must all be there if they can be.
    pub may_meet: bool,
}

/// The groups to record next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slice {
    pub groups: u64,
    pub(super) expected: f64,
    /// Whether what follows should wait to learn from it.
    pub(super) is_trial: bool,
    pub(super) is_timed: bool,
    of: Dispatch,
}

/// What is known of one pipeline.
pub(crate) struct CostModel {
    /// The rate to start from, unless the shader has loops and so may take any time.
    first_rate: Option<f64>,
    learnt: Mutex<Learnt>,
}

#[derive(Default)]
struct Learnt {
    /// The last piece, or if that ended a dispatch, all of the dispatch.
    latest: Option<Reference>,
    /// The highest rate and sizes of any long dispatch.
    highest: Option<Reference>,
    /// The time and groups of the present dispatch so far.
    so_far: (f64, u64),
    /// The rate in the slowest region of that dispatch, and of the one before.
    densest: [f64; 2],
    /// The most groups that have been timed together.
    proven: u64,
    has_ended: bool,
    /// The time of the shortest possible piece.
    wave_time: f64,
    is_suspect: bool,
}

#[derive(Clone, Copy)]
struct Reference {
    rate: f64,
    sizes: Sizes,
}

impl Sizes {
    pub fn of<'a>(arguments: impl Iterator<Item = &'a [u8]>) -> Self {
        let word = |bytes: &[u8]| bytes.iter().rev().fold(0, |word, &byte| word << 8 | i32::from(byte)).unsigned_abs();
        let mut sizes = Self::default();
        for (index, size) in arguments.flat_map(|bytes| bytes.chunks(4)).map(word).enumerate() {
            let slot = &mut sizes.0[index % sizes.0.len()];
            *slot = size.max(*slot);
        }
        sizes
    }

    fn max(self, other: Self) -> Self {
        Self(std::array::from_fn(|index| self.0[index].max(other.0[index])))
    }
}

impl Reference {
    /// The rate if each size that has grown is the length of a loop, and they all nest.
    fn rate_at(self, sizes: Sizes) -> f64 {
        let grown = sizes.0.into_iter().zip(self.sizes.0).filter(|(new, old)| new > old);
        grown.fold(self.rate, |rate, (new, old)| rate * f64::from(new) / f64::from(old.max(1)))
    }
}

impl CostModel {
    /// For a shader of so many SPIR-V `words`, with groups of so many work-`items`.
    pub fn new(has_loops: bool, words: usize, items: u32) -> Self {
        let first_rate = (!has_loops).then(|| words as f64 * f64::from(items) / WORDS_PER_NANOSECOND);
        Self { first_rate, learnt: Mutex::default() }
    }

    pub fn has_loops(&self) -> bool {
        self.first_rate.is_none()
    }

    /// The next piece of a dispatch, for batches of about `budget`.
    pub(super) fn piece(&self, of: Dispatch, budget: f64) -> Slice {
        let (learnt, left) = (self.learnt.lock(), of.groups - of.done);
        let is_indivisible = self.has_loops() && of.may_meet && of.groups <= of.resident;
        let Some(rate) = learnt.rate(of.sizes).or(self.first_rate) else {
            let groups = if is_indivisible { left } else { left.min(of.wave) };
            return Slice { groups, expected: budget, is_trial: true, is_timed: true, of };
        };
        let target = (2.0 * learnt.wave_time).clamp(budget, MOST_STRETCH * budget);
        let (mut most, mut is_trial) = (target / rate, false);
        if self.has_loops() {
            // Even if a group's time grows with its id, such a piece is in time.
            let proven = learnt.proven as f64;
            let trusted = (proven * most).sqrt().max(2.0 * proven);
            is_trial = trusted < most.min(left as f64);
            most = most.min(trusted);
            if !learnt.has_ended {
                most = most.min((of.groups / FIRST_PIECES).max(of.resident) as f64);
            }
        }
        let groups = if is_indivisible || left as f64 <= most { left } else { left.min(in_waves(most, of.wave)) };
        let expected = groups as f64 * rate;
        let is_new = learnt.latest.is_none() || learnt.is_suspect || groups > learnt.proven;
        let is_timed = is_new || groups < of.groups || expected >= TIMED_SHARE * budget;
        Slice { groups, expected, is_trial, is_timed, of }
    }

    /// The time of a whole dispatch, if that is so short and well known that there is no need to measure it.
    pub fn steady_time(&self, of: Dispatch, budget: f64) -> Option<f64> {
        let piece = self.piece(of, budget);
        (!piece.is_timed).then_some(piece.expected)
    }

    /// Takes in that a piece took `time`.
    pub(super) fn learn(&self, Slice { groups, of, .. }: Slice, time: f64, budget: f64) {
        let learnt = &mut *self.learnt.lock();
        let time = time.max(1.0);
        if of.done == 0 {
            (learnt.so_far, learnt.densest) = ((0.0, 0), [0.0, learnt.densest[0]]);
        }
        learnt.so_far = (learnt.so_far.0 + time, learnt.so_far.1 + groups);
        if time >= TELLING_SHARE * budget {
            // A piece that left room on the device could have held more in the same time.
            learnt.densest[0] = learnt.densest[0].max(time / groups.max(of.resident) as f64);
        }
        learnt.wave_time = if groups <= of.wave { time } else { learnt.wave_time.min(time) };

        let is_last = of.done + groups == of.groups;
        let (time, groups) = if is_last { learnt.so_far } else { (time, groups) };
        let latest = Reference { rate: time / groups as f64, sizes: of.sizes };
        if is_last && time >= TIMED_SHARE * budget {
            let Reference { rate, sizes } = learnt.highest.unwrap_or(latest);
            learnt.highest = Some(Reference { rate: rate.max(latest.rate), sizes: sizes.max(of.sizes) });
        }
        (learnt.latest, learnt.proven, learnt.is_suspect) = (Some(latest), learnt.proven.max(groups), false);
        learnt.has_ended |= is_last;
    }

    /// Takes in that a piece which was not timed may have taken `factor` times as long as expected.
    pub(super) fn suspect(&self, piece: Slice, factor: f64) {
        let learnt = &mut *self.learnt.lock();
        if let Some(latest) = &mut learnt.latest {
            latest.rate = latest.rate.max(factor * piece.expected / piece.groups as f64);
            learnt.is_suspect = true;
        }
    }
}

impl Learnt {
    fn rate(&self, sizes: Sizes) -> Option<f64> {
        let latest = self.latest?;
        // Sizes that rise and fall, as a transform's strides do, have been seen at their worst.
        let bound = self.highest.map_or(f64::INFINITY, |highest| highest.rate_at(sizes).max(latest.rate));
        Some(latest.rate_at(sizes).min(bound).max(self.densest[0]).max(self.densest[1]))
    }
}

/// About so many `groups`, as a round number of waves, which a device that is wider than we know also divides evenly.
fn in_waves(groups: f64, wave: u64) -> u64 {
    let waves = ((groups / wave as f64 + 0.25) as u64).max(1);
    let dropped = waves.ilog2().saturating_sub(1);
    (waves >> dropped << dropped).saturating_mul(wave)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: f64 = 1e6;
    const BUDGET: f64 = 100.0 * MS;

    /// Runs a dispatch on a model device of 16 units that holds 128 groups, and gives each piece's milliseconds.
    fn run(pace: &CostModel, groups: u64, size: u32, milliseconds_of: impl Fn(u64) -> f64) -> Vec<f64> {
        let sizes = Sizes::of([&size.to_le_bytes()[..]].into_iter());
        let mut of = Dispatch { groups, done: 0, sizes, wave: 16, resident: 512, may_meet: false };
        let mut times = Vec::new();
        while of.done < groups {
            let piece = pace.piece(of, BUDGET);
            let own = (of.done..of.done + piece.groups).map(&milliseconds_of);
            let time = 0.01 + own.clone().fold(0.0, f64::max).max(own.sum::<f64>() / 128.0);
            if piece.is_timed {
                pace.learn(piece, time * MS, BUDGET);
            }
            of.done += piece.groups;
            times.push(time);
        }
        times
    }

    fn longest(times: &[f64]) -> f64 {
        times.iter().copied().fold(0.0, f64::max)
    }

    fn looping() -> CostModel {
        CostModel::new(true, 1000, 256)
    }

    #[test]
    fn a_long_first_launch_takes_pieces_near_the_budget() {
        let times = run(&looping(), 128_000, 0, |_| 10.0);
        assert!(longest(&times) <= 101.0 && times.len() <= 160, "{times:?}");
    }

    #[test]
    fn a_short_launch_is_whole_from_its_second_time() {
        let pace = looping();
        run(&pace, 100_000, 0, |_| 0.001);
        assert_eq!(run(&pace, 100_000, 0, |_| 0.001).len(), 1);
    }

    #[test]
    fn groups_that_grow_with_their_id_stay_in_time() {
        let pace = looping();
        for _ in 0..3 {
            let times = run(&pace, 100_000, 0, |id| id as f64 / 4000.0);
            assert!(longest(&times) <= 300.0, "{times:?}");
        }
    }

    #[test]
    fn work_that_lies_all_at_one_end_is_found_and_remembered() {
        let (pace, cost) = (looping(), |id| if id < 50_000 { 0.001 } else { 25.0 });
        assert!(longest(&run(&pace, 100_000, 0, cost)) <= 1300.0);
        assert!(longest(&run(&pace, 100_000, 0, cost)) <= 101.0);
    }

    #[test]
    fn a_larger_argument_is_taken_for_a_longer_loop_until_it_is_seen_not_to_be() {
        let pace = looping();
        run(&pace, 10_000, 1, |_| 0.001);
        assert!(longest(&run(&pace, 10_000, 50_000, |_| 50.0)) <= 101.0);

        let pace = looping();
        let pieces = [1, 4096, 1, 4096].map(|stride| run(&pace, 10_000, stride, |_| 0.1).len());
        assert_eq!(pieces[2..], [1, 1]);
    }

    #[test]
    fn groups_that_outlast_the_budget_still_fill_the_device() {
        let times = run(&looping(), 12_800, 0, |_| 150.0);
        assert!(longest(&times) <= 301.0 && times.iter().sum::<f64>() <= 1.05 * 15_000.0, "{times:?}");
    }

    #[test]
    fn groups_that_may_wait_for_one_another_start_together() {
        let of = Dispatch { groups: 100, done: 0, sizes: Sizes::default(), wave: 16, resident: 512, may_meet: true };
        assert_eq!(looping().piece(of, BUDGET).groups, 100);
    }
}
