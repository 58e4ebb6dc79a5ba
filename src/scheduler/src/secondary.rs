//! Work that runs in a fixed order many times, and so goes into secondary command buffers once its time is known.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::encoder::Encoder;
use crate::error::Result;
use crate::work::{DeviceWork, Recorded, Work};

/// The share of a batch's budget that one secondary command buffer may take.
const BUDGET_SHARE: f64 = 0.5;
/// Playing one costs as much as recording a command.
const MIN_STEPS: usize = 2;

/// Steps of device work, each of which depends on those before it.
pub struct Sequence {
    /// Each by its first step, and with the step after its last.
    secondaries: Mutex<BTreeMap<usize, (Arc<Secondary>, usize)>>,
    steps: Vec<Box<dyn DeviceWork>>,
    is_warm: AtomicBool,
}

/// Commands that were recorded once, for any number of batches to play.
pub(crate) struct Secondary {
    /// Only a Vulkan command pool needs the lock.
    recorded: Mutex<Encoder>,
    /// Whether it has been in a late batch, so that its steps should be timed again.
    is_stale: AtomicBool,
}

/// One run of a sequence.
struct Replay {
    sequence: Arc<Sequence>,
    next_step: usize,
    /// The runs of the steps that no secondary command buffer holds.
    runs: Vec<Box<dyn DeviceWork>>,
    /// Whether the last of them is partly recorded.
    is_within_step: bool,
}

impl Sequence {
    /// The steps must be able to [repeat](DeviceWork::repeat).
    pub fn new(steps: Vec<Box<dyn DeviceWork>>) -> Arc<Self> {
        Arc::new(Self { secondaries: Mutex::default(), steps, is_warm: false.into() })
    }

    /// The work of one run.
    pub fn run(self: &Arc<Self>) -> Work {
        Work::device(Replay { sequence: self.clone(), next_step: 0, runs: Vec::new(), is_within_step: false })
    }

    fn run_of(&self, step: usize) -> Box<dyn DeviceWork> {
        self.steps[step].repeat().expect("a sequence has only steps that repeat")
    }

    /// The secondary command buffer that starts at a step, which it records if there is none and enough steps are
    /// steady.
    fn secondary_from(&self, start: usize, encoder: &mut Encoder) -> Result<Option<(Arc<Secondary>, usize)>> {
        let mut secondaries = self.secondaries.lock();
        if let Some(found) = secondaries.get(&start).filter(|(secondary, _)| !secondary.is_stale.load(Relaxed)) {
            return Ok(Some(found.clone()));
        }
        let limit = encoder.time_limit();
        let mut time_left = limit.map_or(f64::INFINITY, |limit| BUDGET_SHARE * limit);
        let fits = |time: &f64| {
            time_left -= time;
            time_left >= 0.0
        };
        let count = self.steps[start..].iter().map_while(|step| step.steady_time(limit)).take_while(fits).count();
        if count < MIN_STEPS {
            return Ok(None);
        }
        let end = start + count;
        let Some(secondary) = Secondary::record(encoder, (start..end).map(|step| self.run_of(step)))? else {
            return Ok(None);
        };
        secondaries.extract_if(start..end, |_, _| true).for_each(drop);
        secondaries.insert(start, (secondary.clone(), end));
        Ok(Some((secondary, end)))
    }
}

impl Secondary {
    /// Records steps, unless one turns out to need timing after all.
    fn record(
        primary: &mut Encoder,
        mut steps: impl Iterator<Item = Box<dyn DeviceWork>>,
    ) -> Result<Option<Arc<Self>>> {
        let mut own = Encoder::new(&primary.vulkan, primary.time_limit(), true)?;
        own.transient.scratch = primary.transient.scratch.take();
        let is_whole = steps.try_fold(true, |is_whole, mut step| -> Result<bool> {
            Ok(is_whole && step.record(&mut own)? == Recorded::Wholly)
        });
        primary.transient.scratch = own.transient.scratch.take();
        if !is_whole? || own.budget.has_timed_slices() {
            return Ok(None);
        }
        own.commands.end()?;
        Ok(Some(Arc::new(Self { recorded: Mutex::new(own), is_stale: false.into() })))
    }

    /// Adds its commands to a batch, unless they must wait for the next.
    fn play(self: &Arc<Self>, encoder: &mut Encoder) -> bool {
        let own = self.recorded.lock();
        if !encoder.admit(own.budget.expected) {
            return false;
        }
        let (accesses, coverage) = own.first_hazards.as_ref().unwrap_or(&own.hazards).combined();
        encoder.commands_covering(accesses.iter().cloned(), coverage).play(&own.commands);
        if own.first_hazards.is_some() {
            // Its own barriers stand behind all that came before.
            let (accesses, coverage) = own.hazards.combined();
            encoder.hazards.clear();
            encoder.hazards.add(encoder.position, accesses, coverage);
        }
        encoder.secondaries.push(self.clone());
        true
    }

    /// Takes in that it may have taken `factor` times as long as expected.
    pub fn suspect(&self, factor: f64) {
        self.recorded.lock().budget.suspect(factor);
        self.is_stale.store(true, Relaxed);
    }
}

impl DeviceWork for Replay {
    fn record(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        let first_step = self.next_step;
        while self.next_step < self.sequence.steps.len() {
            if self.next_step > first_step {
                if encoder.budget.has_enough_samples() {
                    return Ok(Recorded::Partly);
                }
                encoder.position.depends_on = encoder.position.number;
            }
            if !self.is_within_step {
                match self.sequence.secondary_from(self.next_step, encoder)? {
                    Some((secondary, end)) if secondary.play(encoder) => {
                        self.next_step = end;
                        continue;
                    }
                    Some(_) => return Ok(Recorded::Partly),
                    None => self.runs.push(self.sequence.run_of(self.next_step)),
                }
            }
            let run = self.runs.last_mut().expect("the step is under way");
            self.is_within_step = run.record(encoder)? == Recorded::Partly;
            if self.is_within_step {
                return Ok(Recorded::Partly);
            }
            self.next_step += 1;
        }
        Ok(Recorded::Wholly)
    }

    fn warm_up(&self, encoder: &mut Encoder) -> Result<()> {
        if self.sequence.is_warm.swap(true, Relaxed) {
            return Ok(());
        }
        self.sequence.steps.iter().try_for_each(|step| step.warm_up(encoder))
    }

    fn finish(&mut self) -> Result<()> {
        self.runs.iter_mut().map(|run| run.finish()).fold(Ok(()), Result::and)
    }

    fn recycle(self: Box<Self>) {
        self.runs.into_iter().for_each(DeviceWork::recycle);
    }
}
