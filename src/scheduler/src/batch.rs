//! A batch: the commands, or slices of them, that share one Vulkan submission.

use std::sync::Arc;

use scoria_platform::{Allocation, Commands, Device, Serial};

use crate::clock::now;
use crate::command::{Command, Ready};
use crate::encoder::Encoder;
use crate::error::{Error, Result, contain};
use crate::event::Times;
use crate::hazards::Position;
use crate::work::{Recorded, Work};

/// Enough to spread the cost of a submission thin, and few enough that the device starts while more are recorded.
const MAX_COMMANDS: usize = 128;
const _: () = assert!(4 * MAX_COMMANDS <= Commands::MAX_TIMESTAMPS as usize);

/// A command that ends in the batch.
struct Entry {
    command: Command,
    recorded: Result<()>,
    timestamps: Option<(usize, usize)>,
    /// The timestamp before its warm-up. Without one, that is the timestamp of its start.
    before: Option<usize>,
}

pub(crate) struct Batch {
    /// Its place among the device's batches.
    pub number: u64,
    /// The number of the last command that ends in it or before it.
    pub last: u64,
    /// Without one it is refused, and its commands fail in their turn.
    encoder: Result<Encoder>,
    entries: Vec<Entry>,
    /// If it has part of a command that goes on in the next batch: the timestamps of that part's warm-up and start.
    unfinished: Option<[Option<usize>; 2]>,
    /// The serial to wait for, unless the batch is open or was refused.
    pub serial: Option<Serial>,
    result: Result<()>,
    pub submitted_at: u64,
}

/// What the completion of one batch leaves for the next.
#[derive(Default)]
pub(crate) struct History {
    /// When the host saw it finish.
    finished_at: u64,
    /// The end of the last profiled command.
    last_end: u64,
    begun: Option<Begun>,
}

/// What the recording of one batch leaves for the next.
#[derive(Default)]
pub(crate) struct Carried {
    /// Whether any of the next command has been recorded.
    has_begun: bool,
    pub scratch: Option<Arc<Allocation>>,
}

/// The earlier slices of a command.
struct Begun {
    submitted: u64,
    started: u64,
    warm_up: u64,
    result: Result<()>,
}

impl Batch {
    pub fn new(vulkan: &Arc<Device>, budget: Option<f64>) -> Self {
        Self {
            number: 0,
            last: 0,
            encoder: Encoder::new(vulkan, budget, false),
            entries: Vec::new(),
            unfinished: None,
            serial: None,
            result: Ok(()),
            submitted_at: 0,
        }
    }

    /// Whether it takes no more commands.
    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_COMMANDS || self.encoder.as_ref().ok().is_none_or(|encoder| encoder.budget.is_spent())
    }

    /// The nanoseconds that it should take.
    pub fn expected(&self) -> u64 {
        self.encoder.as_ref().map_or(0, |encoder| encoder.budget.expected.min(1e15).ceil() as u64)
    }

    /// Records command `number` from where it has come to, and gives it back unless all of the rest fitted.
    pub fn record(&mut self, mut command: Command, number: u64, carried: &mut Carried) -> Option<Command> {
        let mut recorded = Ok(());
        let mut timestamps = None;
        let mut before = None;
        if let Ok(encoder) = &mut self.encoder {
            let is_timed = command.is_timed;
            encoder.position = Position { number, depends_on: command.depends_on };
            let timestamp = |encoder: &mut Encoder| is_timed.then(|| encoder.timestamp()).flatten();
            before = timestamp(encoder);
            if let (true, Work::Device(work)) = (is_timed || encoder.time_limit().is_some(), &command.work) {
                // The recording proper meets the same failure, and reports it.
                let _ = contain(|| work.warm_up(encoder));
            }
            if is_timed && !self.entries.is_empty() {
                // A command that overlapped another would not have a time of its own.
                encoder.barrier();
            }
            let start = timestamp(encoder);
            encoder.has_begun = false;
            if let Work::Device(work) = &mut command.work {
                encoder.transient.scratch = carried.scratch.take();
                let outcome = contain(|| work.record(encoder));
                carried.scratch = encoder.transient.scratch.take();
                carried.has_begun |= encoder.has_begun;
                if let Ok(Recorded::Partly) = outcome {
                    self.unfinished = encoder.has_begun.then_some([before, start]);
                    return Some(command);
                }
                recorded = outcome.map(drop);
            }
            timestamps = start.zip(timestamp(encoder));
        }
        if !std::mem::take(&mut carried.has_begun) {
            recorded = recorded.map_err(Error::not_run);
        }
        // Even after a failure some of the command may be in the list, so it stays until the batch has finished.
        self.entries.push(Entry { command, recorded, timestamps, before });
        None
    }

    pub fn submit(&mut self) {
        self.submitted_at = now();
        let encoder = self.encoder.as_mut().map_err(|error| error.clone());
        match encoder.and_then(|encoder| Ok(encoder.commands.submit()?)) {
            Ok(serial) => self.serial = Some(serial),
            Err(error) => self.result = Err(error.not_run()),
        }
    }

    /// Completes the events of a batch that has finished with `outcome`. Returns the nanoseconds that it took.
    pub fn complete(&mut self, outcome: &Result<()>, history: &mut History, ready: &mut Ready) -> u64 {
        let outcome = self.result.clone().and(outcome.clone());
        let encoder = self.encoder.as_ref().ok().filter(|_| outcome.is_ok());
        let ages = encoder.and_then(|encoder| encoder.commands.timestamp_ages().ok());
        let finished_at = now();
        let moment = |index: usize| Some(finished_at.saturating_sub(ages.as_ref()?(index)?.as_nanos() as u64));
        let between = |from: Option<usize>, to: Option<usize>| Some(moment(to?)?.saturating_sub(moment(from?)?));
        let mut elapsed = finished_at - self.submitted_at.max(history.finished_at);
        history.finished_at = finished_at;
        if let Some(encoder) = encoder {
            let lesson = encoder.budget.learn(elapsed as f64, moment);
            elapsed = lesson.time as u64;
            if let Some(factor) = lesson.lateness {
                encoder.secondaries.iter().for_each(|secondary| secondary.suspect(factor));
            }
        }

        for Entry { command, recorded, timestamps, before } in &mut self.entries {
            let begun = history.begun.take();
            let mut result = outcome.clone().and(recorded.clone());
            if let Some(begun) = &begun {
                result = begun.result.clone().and(result).map_err(Error::partly_run);
            }
            result = command.check_wait_list().and(result);
            if let (Ok(()), Work::Device(work)) = (&result, &mut command.work) {
                result = contain(|| work.finish());
            }
            let measured = timestamps.and_then(|(start, end)| moment(start).zip(moment(end)));
            // The two clocks are matched anew for each batch, which must not reorder commands or change their length.
            let earliest = self.submitted_at.max(history.last_end);
            let started = measured.map_or(earliest, |(start, _)| start.max(earliest));
            let ended =
                measured.map_or(finished_at, |(start, end)| finished_at.min(started + end.saturating_sub(start)));
            if command.is_timed {
                history.last_end = ended;
            }
            let warm_up = between(*before, timestamps.map(|(start, _)| start)).unwrap_or(0);
            let Begun { submitted, started, warm_up, .. } =
                begun.unwrap_or(Begun { submitted: self.submitted_at, started, warm_up, result: Ok(()) });
            command.complete(result, Times { warm_up, ..Times::of(submitted, started, ended) }, true, ready);
        }
        if let Some([before, start]) = self.unfinished {
            let started = start.and_then(moment).unwrap_or(0).max(self.submitted_at).max(history.last_end);
            let warm_up = between(before, start).unwrap_or(0);
            let begun =
                history.begun.get_or_insert(Begun { submitted: self.submitted_at, started, warm_up, result: Ok(()) });
            begun.result = begun.result.clone().and(outcome);
        }
        elapsed
    }

    /// Lets go of the batch's commands, which can call the application, and makes it ready for more.
    pub fn recycle(mut self) -> Option<Self> {
        self.entries.drain(..).for_each(|entry| entry.command.recycle());
        self.encoder.as_mut().ok()?.restart().ok()?;
        Some(Self { unfinished: None, serial: None, result: Ok(()), ..self })
    }
}
