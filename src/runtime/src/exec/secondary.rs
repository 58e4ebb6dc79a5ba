//! Plans that run in a fixed order many times, and so go on tapes once they are steady.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::encoder::Secondary;
use super::{Encoder, Plan, Recorded, Run};
use crate::Result;

/// The share of a batch's budget that one tape may take.
const TAPE_SHARE: f64 = 0.5;
/// Playing a tape costs as much as recording a command.
const MIN_TAPE_STEPS: usize = 2;

pub(crate) struct Sequence {
    /// By its first step: a tape, and the step after its last.
    tapes: Mutex<BTreeMap<usize, (Arc<Secondary>, usize)>>,
    steps: Vec<Box<dyn Plan>>,
    is_warm: AtomicBool,
}

impl Sequence {
    /// The plans are prepared, and touch none of the host's memory.
    pub fn new(steps: Vec<Box<dyn Plan>>) -> Self {
        Self { tapes: Mutex::default(), steps, is_warm: false.into() }
    }

    pub fn steps(&self) -> &[Box<dyn Plan>] {
        &self.steps
    }

    /// As [`Plan::record`].
    pub fn record(&self, run: &mut Run, encoder: &mut Encoder) -> Result<Recorded> {
        let first = run.step;
        while let Some(plan) = self.steps.get(run.step) {
            if run.step > first && encoder.has_enough_samples() {
                return Ok(Recorded::Partly);
            }
            if run.of_steps.last().is_none_or(|(step, _)| *step != run.step) {
                match self.tape_from(run.step, encoder)? {
                    Some((tape, end)) if encoder.play(&tape) => {
                        run.step = end;
                        continue;
                    }
                    Some(_) => return Ok(Recorded::Partly),
                    None => run.of_steps.push((run.step, Run::default())),
                }
            }
            let (_, own) = run.of_steps.last_mut().expect("the step is under way");
            if plan.record(own, encoder)? == Recorded::Partly {
                return Ok(Recorded::Partly);
            }
            run.of_steps.pop_if(|(_, own)| !own.has_results());
            run.step += 1;
        }
        Ok(Recorded::Wholly)
    }

    /// The tape that starts at a step, which it records if there is none and enough steps are steady.
    fn tape_from(&self, start: usize, encoder: &mut Encoder) -> Result<Option<(Arc<Secondary>, usize)>> {
        let mut tapes = self.tapes.lock();
        if let Some(found) = tapes.get(&start).filter(|(tape, _)| !tape.is_stale()) {
            return Ok(Some(found.clone()));
        }
        let budget = encoder.budget();
        let mut left = budget.map_or(f64::INFINITY, |budget| TAPE_SHARE * budget);
        let times = self.steps[start..].iter().map_while(|plan| plan.steady_time(budget));
        let fits = |time: &f64| {
            left -= time;
            left >= 0.0
        };
        let end = start + times.take_while(fits).count();
        if end - start < MIN_TAPE_STEPS {
            return Ok(None);
        }
        let record = |encoder: &mut Encoder| {
            let mut recorded = self.steps[start..end].iter().map(|plan| plan.record(&mut Run::default(), encoder));
            recorded.find(|recorded| *recorded != Ok(Recorded::Wholly)).unwrap_or(Ok(Recorded::Wholly))
        };
        let Some(tape) = encoder.tape(record)? else { return Ok(None) };
        tapes.extract_if(start..end, |_, _| true).for_each(drop);
        tapes.insert(start, (tape.clone(), end));
        Ok(Some((tape, end)))
    }

    /// As [`Plan::warm_up`].
    pub fn warm_up(&self, encoder: &mut Encoder) -> Result<()> {
        let is_first = !self.is_warm.swap(true, Relaxed);
        self.steps.iter().take_while(|_| is_first).try_for_each(|plan| plan.warm_up(encoder))
    }

    /// As [`Plan::finish`].
    pub fn finish(&self, run: &Run) -> Result<()> {
        run.of_steps.iter().map(|(step, own)| self.steps[*step].finish(own)).fold(Ok(()), Result::and)
    }
}
