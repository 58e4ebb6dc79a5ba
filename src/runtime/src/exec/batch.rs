//! A batch: the commands that share one Vulkan submission.

use std::ops::Range;
use std::sync::Arc;

use scoria_platform::{Allocation, Commands, Device, Placement, Serial};

use super::arena::Arena;
use super::{Command, Lease, Ready, Work};
use crate::error::contain;
use crate::trace::{Subject, Track};
use crate::{Error, Result, now};

/// Enough to spread the cost of a submission thin, and few enough that the device starts while more are recorded.
const MAX_COMMANDS: usize = 128;
const _: () = assert!(2 * MAX_COMMANDS <= Commands::MAX_TIMESTAMPS as usize);
/// Past this many tracked accesses, a barrier is cheaper than the search for a conflict.
const MAX_ACCESSES: usize = 64;

/// A range of device addresses that a command reads, and perhaps writes.
#[derive(Clone, Debug)]
pub(crate) struct Access {
    pub addresses: Range<u64>,
    pub writes: bool,
}

impl Access {
    pub fn whole(allocation: &Allocation, writes: bool) -> Self {
        Self { addresses: allocation.address()..allocation.address() + allocation.size(), writes }
    }

    pub fn conflicts_with(&self, other: &Self) -> bool {
        (self.writes || other.writes)
            && self.addresses.start < other.addresses.end
            && other.addresses.start < self.addresses.end
    }
}

/// A command list that places its own barriers.
///
/// Commands are ordered by the memory that they share rather than by their events. That puts no barrier between
/// independent commands, and keeps kernels that share a pipe apart whichever queues they came from.
pub(crate) struct Recorder {
    vulkan: Arc<Device>,
    commands: Commands,
    /// What commands since the last barrier touch.
    accesses: Vec<Access>,
    /// Whether any of the command that is being recorded is in the list.
    has_begun: bool,
    scratch: Option<Arc<Allocation>>,
    arena: Arena,
}

impl Recorder {
    /// The command list, ready for a command that touches `accesses`.
    pub fn commands_for(&mut self, accesses: impl IntoIterator<Item = Access>) -> &mut Commands {
        self.has_begun = true;
        let earlier = self.accesses.len();
        self.accesses.extend(accesses);
        let (old, new) = self.accesses.split_at(earlier);
        if earlier > MAX_ACCESSES || new.iter().any(|new| old.iter().any(|old| old.conflicts_with(new))) {
            self.commands.barrier();
            self.accesses.drain(..earlier);
        }
        &mut self.commands
    }

    /// So many bytes, 16-byte aligned, that the host can write now and read once the batch has finished.
    pub fn lease(&mut self, bytes: u64) -> Result<Lease> {
        self.arena.lease(&self.vulkan, bytes)
    }

    fn barrier(&mut self) {
        self.commands.barrier();
        self.accesses.clear();
    }

    /// At least `bytes` of device memory, which the device's commands take turns to use.
    pub fn scratch(&mut self, bytes: u64) -> Result<Arc<Allocation>> {
        match &self.scratch {
            Some(scratch) if scratch.size() >= bytes => Ok(scratch.clone()),
            _ => {
                let bytes = bytes.next_power_of_two();
                let scratch = self.vulkan.allocate(bytes, crate::Device::BUFFER_ALIGNMENT, Placement::Device)?;
                Ok(self.scratch.insert(Arc::new(scratch)).clone())
            }
        }
    }
}

struct Entry {
    command: Command,
    recorded: Result<()>,
    timestamps: Option<(usize, usize)>,
}

pub(super) struct Batch {
    pub number: u64,
    recorder: Recorder,
    entries: Vec<Entry>,
    /// The serial to wait for, unless the batch is open or was refused.
    pub serial: Option<Serial>,
    result: Result<()>,
    submitted_at: u64,
}

impl Batch {
    pub fn new(vulkan: &Arc<Device>) -> Result<Self> {
        let commands = Commands::new(vulkan)?;
        let recorder = Recorder {
            vulkan: vulkan.clone(),
            commands,
            accesses: Vec::new(),
            has_begun: false,
            scratch: None,
            arena: Arena::default(),
        };
        Ok(Self { number: 0, recorder, entries: Vec::new(), serial: None, result: Ok(()), submitted_at: 0 })
    }

    pub fn is_full(&self) -> bool {
        self.entries.len() == MAX_COMMANDS
    }

    /// Records a command. It borrows the device's `scratch` buffer, and may replace it with a larger one.
    pub fn record(&mut self, mut command: Command, scratch: &mut Option<Arc<Allocation>>) {
        let recorder = &mut self.recorder;
        let profiled = command.is_timed;
        if let (true, Work::Device(work)) = (profiled, &command.work) {
            // The recording proper meets the same failure, and reports it.
            let _ = contain(|| work.rehearse(recorder));
        }
        if profiled && !self.entries.is_empty() {
            // A command that overlapped another would not have a time of its own.
            recorder.barrier();
        }
        let timestamp = |recorder: &mut Recorder| profiled.then(|| recorder.commands.timestamp()).flatten();
        let start = timestamp(recorder);
        (recorder.scratch, recorder.has_begun) = (scratch.take(), false);
        let recorded = match &mut command.work {
            Work::Device(work) => contain(|| work.record(recorder)),
            _ => Ok(()),
        };
        let recorded = if recorder.has_begun { recorded } else { recorded.map_err(Error::into_refusal) };
        *scratch = recorder.scratch.take();
        let timestamps = start.zip(timestamp(recorder));
        // Even after a failure some of the command may be in the list, so it stays until the batch has finished.
        self.entries.push(Entry { command, recorded, timestamps });
    }

    pub fn submit(&mut self) {
        self.submitted_at = now();
        match self.recorder.commands.submit() {
            Ok(serial) => self.serial = Some(serial),
            Err(error) => self.result = Err(Error::from(error).into_refusal()),
        }
    }

    /// Completes the events of a batch that has finished with `outcome`. No command starts before `last_end`.
    pub fn complete(&mut self, outcome: &Result<()>, last_end: &mut u64, ready: &mut Ready) {
        let outcome = self.result.clone().and(outcome.clone());
        let ages = if outcome.is_ok() { self.recorder.commands.timestamp_ages().ok() } else { None };
        let finished_at = now();
        let time = |index: usize| Some(finished_at.saturating_sub(ages.as_ref()?(index)?.as_nanos() as u64));
        for Entry { command, recorded, timestamps } in &mut self.entries {
            let mut result = outcome.clone().and(recorded.clone());
            if let (Ok(()), Work::Device(work)) = (&result, &mut command.work) {
                result = contain(|| work.finish());
            }
            let (start, end) =
                timestamps.and_then(|(start, end)| time(start).zip(time(end))).unwrap_or((0, finished_at));
            // The two clocks are matched anew for each batch, which must not reorder commands or change their length.
            let started = start.max(self.submitted_at).max(*last_end);
            let ended = (end + if start == 0 { 0 } else { started - start }).min(finished_at);
            if command.is_timed {
                *last_end = ended;
            }
            let subject = if let Work::Device(work) = &command.work { work.subject() } else { Subject::Nothing };
            let (times, track) = ([self.submitted_at, started, ended], Track::Device(command.queue.device()));
            command.complete(command.check_wait_list().and(result), times, track, subject, ready);
        }
    }

    /// Lets go of the batch's commands, which can run destructor callbacks, and makes it ready for more.
    pub fn recycle(mut self) -> Option<Self> {
        self.recorder.commands.restart().ok()?;
        self.recorder.accesses.clear();
        self.recorder.arena.reset();
        for Entry { command, .. } in self.entries.drain(..) {
            if let Work::Device(work) = command.work {
                work.recycle();
            }
        }
        (self.serial, self.result) = (None, Ok(()));
        Some(self)
    }
}
