//! A batch: the commands, or pieces of them, that share one Vulkan submission.

use std::sync::Arc;

use scoria_platform::{Allocation, Commands, Device, Serial};

use super::{Command, Encoder, Ready, Recorded, Run, Times, Work};
use crate::error::contain;
use crate::log::info;
use crate::trace::{Subject, Track};
use crate::{Error, Result, now};

/// Enough to spread the cost of a submission thin, and few enough that the device starts while more are recorded.
const MAX_COMMANDS: usize = 128;
const _: () = assert!(4 * MAX_COMMANDS <= Commands::MAX_TIMESTAMPS as usize);

/// A command that ends in the batch.
struct Entry {
    command: Command,
    run: Run,
    recorded: Result<()>,
    timestamps: Option<(usize, usize)>,
}

pub(super) struct Batch {
    /// Its place among the device's batches.
    pub number: u64,
    /// The number of the last command that ends in it or before it.
    pub last: u64,
    /// Without one it is refused, and its commands fail in their turn.
    encoder: Result<Encoder>,
    entries: Vec<Entry>,
    /// If it has part of a command that goes on in the next batch: the timestamp of that part's start.
    unfinished: Option<Option<usize>>,
    /// The serial to wait for, unless the batch is open or was refused.
    pub serial: Option<Serial>,
    result: Result<()>,
    pub opened_at: u64,
    submitted_at: u64,
}

/// What the completion of one batch leaves for the next.
#[derive(Default)]
pub(super) struct History {
    /// When the host saw it finish.
    finished_at: u64,
    /// The end of the last profiled command.
    last_end: u64,
    begun: Option<Begun>,
    /// In milliseconds.
    longest: u64,
}

/// The earlier pieces of a command.
struct Begun {
    submitted: u64,
    started: u64,
    result: Result<()>,
}

impl Batch {
    pub fn new(vulkan: &Arc<Device>, budget: Option<f64>) -> Self {
        Self {
            number: 0,
            last: 0,
            encoder: Encoder::new(vulkan, budget),
            entries: Vec::new(),
            unfinished: None,
            serial: None,
            result: Ok(()),
            opened_at: 0,
            submitted_at: 0,
        }
    }

    /// Whether it takes no more commands.
    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_COMMANDS || self.encoder.is_err() || self.has_trial()
    }

    /// Whether what follows should wait to learn from it.
    pub fn has_trial(&self) -> bool {
        self.encoder.as_ref().is_ok_and(|encoder| encoder.has_trial)
    }

    /// The nanoseconds that it should take.
    pub fn expected(&self) -> u64 {
        self.encoder.as_ref().map_or(0, |encoder| encoder.expected.min(f64::from(u32::MAX)) as u64)
    }

    /// Records a command from where `run` has come to, and gives it back unless all of the rest fitted. It borrows the
    /// device's `scratch` buffer, and may replace it with a larger one.
    pub fn record(
        &mut self,
        command: Command,
        run: &mut Run,
        scratch: &mut Option<Arc<Allocation>>,
    ) -> Option<Command> {
        let (mut recorded, mut timestamps) = (Ok(Recorded::Wholly), None);
        if let Ok(encoder) = &mut self.encoder {
            let profiled = command.is_timed;
            if let (true, Work::Device(plan)) = (profiled || encoder.budget().is_some(), &command.work) {
                // The recording proper meets the same failure, and reports it.
                let _ = contain(|| plan.warm_up(encoder));
            }
            if profiled && !self.entries.is_empty() {
                // A command that overlapped another would not have a time of its own.
                encoder.barrier();
            }
            let timestamp = |encoder: &mut Encoder| profiled.then(|| encoder.commands.timestamp()).flatten();
            let start = timestamp(encoder);
            (encoder.scratch, encoder.has_begun) = (scratch.take(), false);
            if let Work::Device(plan) = &command.work {
                recorded = contain(|| plan.record(run, encoder));
            }
            *scratch = encoder.scratch.take();
            run.has_begun |= encoder.has_begun;
            if recorded == Ok(Recorded::Partly) {
                self.unfinished = encoder.has_begun.then_some(start);
                return Some(command);
            }
            timestamps = start.zip(timestamp(encoder));
        }
        let recorded = recorded.map(drop).map_err(|error| if run.has_begun { error } else { error.into_refusal() });
        // Even after a failure some of the command may be in the list, so it stays until the batch has finished.
        self.entries.push(Entry { command, run: std::mem::take(run), recorded, timestamps });
        None
    }

    pub fn submit(&mut self) {
        self.submitted_at = now();
        let encoder = self.encoder.as_mut().map_err(|error| error.clone());
        match encoder.and_then(|encoder| Ok(encoder.commands.submit()?)) {
            Ok(serial) => self.serial = Some(serial),
            Err(error) => self.result = Err(error.into_refusal()),
        }
    }

    /// Completes the events of a batch that has finished with `outcome`.
    pub fn complete(&mut self, outcome: &Result<()>, history: &mut History, ready: &mut Ready) {
        let outcome = self.result.clone().and(outcome.clone());
        let encoder = self.encoder.as_ref().ok().filter(|_| outcome.is_ok());
        let ages = encoder.and_then(|encoder| encoder.commands.timestamp_ages().ok());
        let finished_at = now();
        let time = |index: usize| Some(finished_at.saturating_sub(ages.as_ref()?(index)?.as_nanos() as u64));
        let elapsed = finished_at - self.submitted_at.max(std::mem::replace(&mut history.finished_at, finished_at));
        history.note_length(encoder.map_or(elapsed, |encoder| encoder.learn(elapsed as f64, time) as u64));

        for Entry { command, run, recorded, timestamps } in &self.entries {
            let begun = history.begun.take();
            let mut result = outcome.clone().and(recorded.clone());
            if let Some(begun) = &begun {
                result = begun.result.clone().and(result).map_err(Error::into_failure);
            }
            result = command.check_wait_list().and(result);
            if let (Ok(()), Work::Device(plan)) = (&result, &command.work) {
                result = contain(|| plan.finish(run));
            }
            let (start, end) =
                timestamps.and_then(|(start, end)| time(start).zip(time(end))).unwrap_or((0, finished_at));
            // The two clocks are matched anew for each batch, which must not reorder commands or change their length.
            let started = start.max(self.submitted_at).max(history.last_end);
            let ended = (end + if start == 0 { 0 } else { started - start }).min(finished_at);
            if command.is_timed {
                history.last_end = ended;
            }
            let (submitted, started) = begun.map_or((self.submitted_at, started), |own| (own.submitted, own.started));
            let subject = if let Work::Device(plan) = &command.work { plan.subject() } else { Subject::Nothing };
            let track = Track::Device(command.queue.device());
            command.complete(result, Times::of(submitted, started, ended), track, subject, ready);
        }
        if let Some(start) = self.unfinished {
            let started = start.and_then(time).unwrap_or(0).max(self.submitted_at).max(history.last_end);
            let begun = history.begun.get_or_insert(Begun { submitted: self.submitted_at, started, result: Ok(()) });
            begun.result = begun.result.clone().and(outcome);
        }
    }

    /// Lets go of the batch's commands, which can run destructor callbacks, and makes it ready for more.
    pub fn recycle(mut self) -> Option<Self> {
        for Entry { command, .. } in self.entries.drain(..) {
            if let Work::Device(plan) = command.work {
                plan.recycle();
            }
        }
        self.encoder.as_mut().ok()?.restart().ok()?;
        (self.unfinished, self.serial, self.result) = (None, None, Ok(()));
        Some(self)
    }
}

impl History {
    fn note_length(&mut self, nanoseconds: u64) {
        let milliseconds = nanoseconds / 1_000_000;
        if milliseconds > self.longest {
            self.longest = milliseconds;
            info!("the longest submission so far took {milliseconds} ms");
        }
    }
}
