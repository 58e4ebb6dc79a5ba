//! Cuts dispatches into slices that no watchdog minds, by how long their groups have taken before.
//!
//! Times are in nanoseconds. A pipeline has one estimate for each [kind of dispatch](Dispatch::shape), and the rule is:
//!
//! 1. With no estimate, one group for each compute unit runs alone.
//! 2. With one, a slice has as many groups as fit the budget.
//! 3. Until a dispatch has been seen to its end, slices grow only by steps, since its later groups may be slower.

use std::sync::Arc;

use parking_lot::Mutex;
use rustc_hash::FxHashMap;
use scoria_platform::Commands;

/// The budgets' worth of work that may be in flight. Work that claims so much runs alone.
pub(crate) const MAX_IN_FLIGHT: f64 = 2.0;
/// A shader without loops is taken to run this many of its words in a nanosecond, as the weakest GPUs do.
const WORDS_PER_NANOSECOND: f64 = 100.0;
/// A slice that should take at least this share of the budget is worth two timestamps.
const TIMED_SHARE: f64 = 0.01;
/// How far the budget stretches when even the smallest slice takes half of it, as long groups or a shared GPU cause.
const MAX_STRETCH: f64 = 5.0;
/// A first dispatch has at least this many slices, in case its work lies all at one end.
const FIRST_SLICES: u64 = 16;
/// How much of the slowest region's time is remembered from one dispatch to the next.
const DECAY: f64 = 0.75;
const MAX_ESTIMATES: usize = 256;

/// What is left of a dispatch, and the device that it is for.
#[derive(Clone, Copy, Debug)]
pub struct Dispatch {
    /// All of its groups.
    pub groups: u64,
    /// Those that have been recorded.
    pub done: u64,
    /// Equal for dispatches whose groups should take about as long, such as a hash of their loops' rough bounds.
    pub shape: u64,
    /// So many groups surely run at once, and no slice has fewer.
    pub units: u64,
    /// No more than these run at once.
    pub resident: u64,
    /// Whether its groups may wait for one another, and so must all be there if they can be.
    pub may_spin: bool,
}

/// The groups to record next.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Slice {
    pub groups: u64,
    /// What it takes of its batch's budget.
    pub expected: f64,
    pub is_timed: bool,
    of: Dispatch,
}

/// How long one pipeline's groups take.
pub struct CostModel {
    /// The estimate to start from, unless the shader has loops and so may take any time.
    prior: Option<Estimate>,
    estimates: Mutex<FxHashMap<(u64, u32), Estimate>>,
}

#[derive(Clone, Copy)]
struct Estimate {
    /// The time of a group in the last slice, and in the slowest of late.
    latest: f64,
    slowest: f64,
    /// The time of the smallest slice.
    overhead: f64,
    /// The size of the last slice, until a dispatch has been seen to its end.
    proven_groups: Option<u64>,
}

impl CostModel {
    /// For a shader of so many SPIR-V `words`, with groups of so many work-`items`.
    pub fn new(has_loops: bool, words: usize, items: u32) -> Arc<Self> {
        let latest = words as f64 * f64::from(items) / WORDS_PER_NANOSECOND;
        let prior = (!has_loops).then_some(Estimate { latest, slowest: 0.0, overhead: 0.0, proven_groups: None });
        Arc::new(Self { prior, estimates: Mutex::default() })
    }

    /// Whether a dispatch's [shape](Dispatch::shape) matters.
    pub fn has_loops(&self) -> bool {
        self.prior.is_none()
    }

    /// A loop's length often depends on the size of the range, as one that strides by it does.
    fn key(&self, of: Dispatch) -> (u64, u32) {
        if self.has_loops() { (of.shape, of.groups.ilog2()) } else { (0, 0) }
    }

    /// The next slice of a dispatch, for batches of about `budget`.
    pub(crate) fn next_slice(&self, of: Dispatch, budget: f64) -> Slice {
        let remaining = of.groups - of.done;
        let must_be_whole = self.has_loops() && of.may_spin && of.groups <= of.resident;
        let smallest = if must_be_whole { remaining } else { remaining.min(of.units) };
        let Some(estimate) = self.estimates.lock().get(&self.key(of)).copied().or(self.prior) else {
            return Slice { groups: smallest, expected: MAX_IN_FLIGHT * budget, is_timed: true, of };
        };
        let group_time = estimate.latest.max(estimate.slowest);
        let mut most = (2.0 * estimate.overhead).clamp(budget, MAX_STRETCH * budget) / group_time;
        let mut least_expected = 0.0;
        if let Some(proven) = estimate.proven_groups {
            // Such a step is in time even if a group's time grows with its id.
            let step = (proven as f64 * most).sqrt().max(2.0 * proven as f64);
            most = most.min(step).min((of.groups / FIRST_SLICES).max(of.resident) as f64);
            least_expected = budget;
        }
        // Equal slices leave no small one at the end, whose time would be mostly overhead.
        let slices = remaining.div_ceil((most as u64).max(smallest));
        let groups = remaining.div_ceil(slices).next_multiple_of(of.units).min(remaining);
        let expected = (groups as f64 * group_time).max(least_expected);
        Slice { groups, expected, is_timed: groups < of.groups || expected >= TIMED_SHARE * budget, of }
    }

    /// The time of a whole dispatch, if that is so short and well known that there is no need to measure it.
    pub fn steady_time(&self, of: Dispatch, budget: f64) -> Option<f64> {
        let slice = self.next_slice(of, budget);
        (!slice.is_timed).then_some(slice.expected)
    }

    /// Takes in that a slice took `time`.
    fn learn(&self, Slice { groups, of, .. }: Slice, time: f64) {
        let time = time.max(1.0);
        let mut estimates = self.estimates.lock();
        let first = Estimate { latest: 0.0, slowest: 0.0, overhead: time, proven_groups: Some(groups) };
        let old = estimates.get(&self.key(of)).copied().or(self.prior).unwrap_or(first);
        let remembered = match of.done {
            0 if groups == of.groups => 0.0,
            0 => DECAY * old.slowest,
            _ => old.slowest,
        };
        let overhead = if groups <= of.units { time } else { old.overhead.min(time) };
        let estimate = Estimate {
            latest: time / groups as f64,
            // A slice that left room on the device could have held more groups in the same time.
            slowest: remembered.max((time - overhead) / groups.max(of.resident) as f64),
            overhead,
            proven_groups: old.proven_groups.filter(|_| of.done + groups < of.groups).map(|_| groups),
        };
        if estimates.len() > MAX_ESTIMATES {
            estimates.clear();
        }
        estimates.insert(self.key(of), estimate);
    }
}

/// The time of one batch: what it may take, what it should, and the slices whose times will teach their models.
pub(crate) struct Budget {
    pub limit: Option<f64>,
    pub expected: f64,
    samples: Vec<Sample>,
}

struct Sample {
    model: Arc<CostModel>,
    slice: Slice,
    timestamps: Option<(usize, usize)>,
}

/// What a finished batch's time showed.
pub(crate) struct Lesson {
    /// How long it took: by its timestamps if they cover all of it, since the host may have looked late.
    pub time: f64,
    /// How many times as long as expected the work without timestamps took, if that was far too long.
    pub lateness: Option<f64>,
}

impl Budget {
    pub fn new(limit: Option<f64>) -> Self {
        Self { limit, expected: 0.0, samples: Vec::new() }
    }

    /// Counts work of that time, unless it must wait for the next batch.
    pub fn admit(&mut self, time: f64) -> bool {
        let fits = self.expected == 0.0 || self.limit.is_none_or(|limit| self.expected + time <= limit);
        self.expected += if fits { time } else { 0.0 };
        fits
    }

    pub fn is_spent(&self) -> bool {
        self.limit.is_some_and(|limit| self.expected >= limit)
    }

    pub fn add_sample(&mut self, model: &Arc<CostModel>, slice: Slice, timestamps: Option<(usize, usize)>) {
        self.samples.push(Sample { model: model.clone(), slice, timestamps });
    }

    /// Whether more slices might find no timestamps left.
    pub fn has_enough_samples(&self) -> bool {
        self.samples.len() >= Commands::MAX_TIMESTAMPS as usize / 4
    }

    pub fn has_timed_slices(&self) -> bool {
        self.samples.iter().any(|sample| sample.slice.is_timed)
    }

    /// Learns from a batch that the host saw take `elapsed`. `moment` gives the time of a timestamp.
    pub fn learn(&self, elapsed: f64, moment: impl Fn(usize) -> Option<u64>) -> Lesson {
        let Some(limit) = self.limit else { return Lesson { time: elapsed, lateness: None } };
        let measured = |sample: &Sample| {
            let (start, end) = sample.timestamps?;
            Some(moment(end)?.saturating_sub(moment(start)?) as f64)
        };
        // The work without timestamps shares the rest of the time, in proportion to what was expected of it.
        let mut rest = elapsed;
        let mut expected = self.expected;
        for (sample, time) in self.samples.iter().filter_map(|sample| Some((sample, measured(sample)?))) {
            rest -= time;
            expected -= sample.slice.expected;
        }
        let factor = rest / expected.max(1.0);
        let is_late = rest > 2.0 * expected + limit / 4.0;
        for sample in &self.samples {
            let guessed = (is_late || sample.slice.is_timed).then_some(factor * sample.slice.expected);
            measured(sample).or(guessed).inspect(|&time| sample.model.learn(sample.slice, time));
        }
        Lesson { time: if expected < 1.0 { elapsed - rest } else { elapsed }, lateness: is_late.then_some(factor) }
    }

    /// Takes in that its slices may have taken `factor` times as long as expected.
    pub fn suspect(&self, factor: f64) {
        self.samples.iter().for_each(|sample| sample.model.learn(sample.slice, factor * sample.slice.expected));
    }

    pub fn reset(&mut self) {
        self.samples.clear();
        self.expected = 0.0;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MS: f64 = 1e6;
    const BUDGET: f64 = 100.0 * MS;

    fn dispatch(groups: u64, shape: u64) -> Dispatch {
        Dispatch { groups, done: 0, shape, units: 16, resident: 512, may_spin: false }
    }

    /// Runs a dispatch on a model device of 16 units that holds 128 groups, and gives each slice's milliseconds.
    ///
    /// As on a real one, a slice's time is known only once enough is in flight.
    fn run_with(model: &CostModel, mut of: Dispatch, overhead: f64, milliseconds_of: impl Fn(u64) -> f64) -> Vec<f64> {
        let mut times = Vec::new();
        let mut in_flight = std::collections::VecDeque::<(Slice, f64)>::new();
        while of.done < of.groups || !in_flight.is_empty() {
            let load: f64 = in_flight.iter().map(|(slice, _)| slice.expected).sum();
            if of.done == of.groups || load >= MAX_IN_FLIGHT * BUDGET {
                let (slice, time) = in_flight.pop_front().unwrap();
                slice.is_timed.then(|| model.learn(slice, time * MS));
                continue;
            }
            let slice = model.next_slice(of, BUDGET);
            let own = (of.done..of.done + slice.groups).map(&milliseconds_of);
            let time = overhead + own.clone().fold(0.0, f64::max).max(own.sum::<f64>() / 128.0);
            in_flight.push_back((slice, time));
            of.done += slice.groups;
            times.push(time);
        }
        times
    }

    fn run(model: &CostModel, groups: u64, milliseconds_of: impl Fn(u64) -> f64) -> Vec<f64> {
        run_with(model, dispatch(groups, 0), 0.01, milliseconds_of)
    }

    fn longest(times: &[f64]) -> f64 {
        times.iter().copied().fold(0.0, f64::max)
    }

    fn looping() -> Arc<CostModel> {
        CostModel::new(true, 1000, 256)
    }

    #[test]
    fn a_long_first_launch_takes_slices_near_the_budget() {
        let times = run(&looping(), 128_000, |_| 10.0);
        assert!(longest(&times) <= 105.0 && times.len() <= 160, "{times:?}");
    }

    #[test]
    fn a_short_launch_is_whole_from_its_second_time() {
        let model = looping();
        assert!(run(&model, 100_000, |_| 0.001).len() <= 20);
        assert_eq!(run(&model, 100_000, |_| 0.001).len(), 1);
    }

    #[test]
    fn groups_that_grow_with_their_id_stay_in_time() {
        let model = looping();
        for _ in 0..3 {
            let times = run(&model, 100_000, |id| id as f64 / 4000.0);
            assert!(longest(&times) <= 400.0, "{times:?}");
        }
    }

    #[test]
    fn work_that_lies_all_at_one_end_is_found_and_remembered() {
        let model = looping();
        let cost = |id| if id < 50_000 { 0.001 } else { 25.0 };
        assert!(longest(&run(&model, 100_000, cost)) <= 1300.0);
        assert!(longest(&run(&model, 100_000, cost)) <= 140.0);
    }

    #[test]
    fn each_shape_has_an_estimate_of_its_own() {
        let model = looping();
        let run = |shape, time| run_with(&model, dispatch(10_000, shape), 0.01, |_| time);
        for _ in 0..2 {
            run(1, 0.001);
            assert!(longest(&run(2, 40.0)) <= 105.0);
        }
        assert_eq!(run(1, 0.001).len(), 1);
    }

    #[test]
    fn groups_that_outlast_the_budget_still_fill_the_device() {
        let times = run(&looping(), 12_800, |_| 150.0);
        assert!(longest(&times) <= 320.0 && times.iter().sum::<f64>() <= 1.1 * 15_000.0, "{times:?}");
    }

    #[test]
    fn slices_do_not_shrink_when_another_process_delays_each_of_them() {
        let times = run_with(&looping(), dispatch(128_000, 0), 150.0, |_| 1.0);
        assert!(times.len() <= 50, "{times:?}");
    }

    #[test]
    fn groups_that_may_wait_for_one_another_start_together_if_they_fit() {
        let groups_of =
            |groups| looping().next_slice(Dispatch { may_spin: true, ..dispatch(groups, 0) }, BUDGET).groups;
        assert_eq!([100, 1000].map(groups_of), [100, 16]);
    }
}
