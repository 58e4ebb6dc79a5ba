//! Plans that run in a fixed order many times, and so go on tapes once they are steady.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use super::recorder::Tape;
use super::{Plan, Recorded, Recorder, Run};
use crate::Result;

/// The share of a batch's budget that one tape may take.
const TAPE_SHARE: f64 = 0.5;
/// Playing a tape costs as much as recording a command.
const MIN_TAPE_STEPS: usize = 2;

pub(crate) struct Script {
    /// By its first step: a tape, and the step after its last.
    tapes: Mutex<BTreeMap<usize, (Arc<Tape>, usize)>>,
    steps: Vec<Box<dyn Plan>>,
    is_rehearsed: AtomicBool,
}

impl Script {
    /// The plans are prepared, and touch none of the host's memory.
    pub fn new(steps: Vec<Box<dyn Plan>>) -> Self {
        Self { tapes: Mutex::default(), steps, is_rehearsed: false.into() }
    }

    pub fn steps(&self) -> &[Box<dyn Plan>] {
        &self.steps
    }

    /// As [`Plan::record`].
    pub fn record(&self, run: &mut Run, recorder: &mut Recorder) -> Result<Recorded> {
        let first = run.step;
        while let Some(plan) = self.steps.get(run.step) {
            if run.step > first && recorder.has_enough_samples() {
                return Ok(Recorded::Partly);
            }
            if run.of_steps.last().is_none_or(|(step, _)| *step != run.step) {
                match self.tape_from(run.step, recorder)? {
                    Some((tape, end)) if recorder.play(&tape) => {
                        run.step = end;
                        continue;
                    }
                    Some(_) => return Ok(Recorded::Partly),
                    None => run.of_steps.push((run.step, Run::default())),
                }
            }
            let (_, own) = run.of_steps.last_mut().expect("the step is under way");
            if plan.record(own, recorder)? == Recorded::Partly {
                return Ok(Recorded::Partly);
            }
            run.of_steps.pop_if(|(_, own)| !own.has_results());
            run.step += 1;
        }
        Ok(Recorded::Wholly)
    }

    /// The tape that starts at a step, which it records if there is none and enough steps are steady.
    fn tape_from(&self, start: usize, recorder: &mut Recorder) -> Result<Option<(Arc<Tape>, usize)>> {
        let mut tapes = self.tapes.lock();
        if let Some(found) = tapes.get(&start).filter(|(tape, _)| !tape.is_stale()) {
            return Ok(Some(found.clone()));
        }
        let budget = recorder.budget();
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
        let record = |recorder: &mut Recorder| {
            let mut recorded = self.steps[start..end].iter().map(|plan| plan.record(&mut Run::default(), recorder));
            recorded.find(|recorded| *recorded != Ok(Recorded::Wholly)).unwrap_or(Ok(Recorded::Wholly))
        };
        let Some(tape) = recorder.tape(record)? else { return Ok(None) };
        tapes.extract_if(start..end, |_, _| true).for_each(drop);
        tapes.insert(start, (tape.clone(), end));
        Ok(Some((tape, end)))
    }

    /// As [`Plan::rehearse`].
    pub fn rehearse(&self, recorder: &mut Recorder) -> Result<()> {
        let is_first = !self.is_rehearsed.swap(true, Relaxed);
        self.steps.iter().take_while(|_| is_first).try_for_each(|plan| plan.rehearse(recorder))
    }

    /// As [`Plan::finish`].
    pub fn finish(&self, run: &Run) -> Result<()> {
        run.of_steps.iter().map(|(step, own)| self.steps[*step].finish(own)).fold(Ok(()), Result::and)
    }
}
