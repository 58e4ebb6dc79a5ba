//! A command list that places its own barriers, and keeps count of the time that it should take.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use scoria_platform::{Allocation, Commands, Device, Placement};

use super::timeslice::Slice;
use super::transient::Arena;
use super::{CostModel, Dispatch, Lease, Recorded};
use crate::Result;

/// Past this many tracked accesses, a barrier is cheaper than the search for a conflict.
const MAX_ACCESSES: usize = 64;
const MAX_SAMPLES: usize = Commands::MAX_TIMESTAMPS as usize / 4;
const SMALL_CHUNK_BYTES: u64 = 64 << 10;
/// The most that the transfers of one batch stage.
const MAX_STAGED_BYTES: u64 = 4 << 20;

/// A range of addresses that a command reads, and perhaps writes.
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

/// Commands are ordered by the memory that they share rather than by their events. That puts no barrier between
/// independent commands, and keeps kernels that share a pipe apart whichever queues they came from.
pub(crate) struct Encoder {
    vulkan: Arc<Device>,
    pub(super) commands: Commands,
    /// What commands since the last barrier touch.
    accesses: Vec<Access>,
    /// What those before the first barrier touch, if it is for a tape and has one.
    first_accesses: Option<Vec<Access>>,
    is_for_tape: bool,
    /// The tapes that it plays.
    tapes: Vec<Arc<Secondary>>,
    /// Whether any of the command that is being recorded is in the list.
    pub(super) has_begun: bool,
    /// The device's scratch buffer, on loan, and those that the list uses, since the device may outgrow them meanwhile.
    pub(super) scratch: Option<Arc<Allocation>>,
    used_scratch: Vec<Arc<Allocation>>,
    arguments: Arena,
    results: Arena,
    staging: Arena,
    staged_bytes: u64,
    /// The nanoseconds that the list may take, if there is a limit, and those that it should.
    budget: Option<f64>,
    pub(super) expected: f64,
    /// Whether what follows should wait to learn from it.
    pub(super) has_trial: bool,
    samples: Vec<Sample>,
}

struct Sample {
    pace: Arc<CostModel>,
    piece: Slice,
    timestamps: Option<(usize, usize)>,
}

/// Commands that were recorded once, for any number of batches to play.
pub(super) struct Secondary {
    /// Only a Vulkan command pool needs the lock.
    recorded: Mutex<Encoder>,
    is_stale: AtomicBool,
}

impl Secondary {
    /// Whether it has been in a late batch, so that its commands should be timed again.
    pub fn is_stale(&self) -> bool {
        self.is_stale.load(Relaxed)
    }
}

impl Encoder {
    /// The most bytes that one transfer may [stage](Self::stage).
    pub const MAX_TRANSFER_BYTES: u64 = 1 << 20;

    pub(super) fn new(vulkan: &Arc<Device>, budget: Option<f64>) -> Result<Self> {
        Self::open(vulkan, budget, false)
    }

    fn open(vulkan: &Arc<Device>, budget: Option<f64>, is_for_tape: bool) -> Result<Self> {
        Ok(Self {
            vulkan: vulkan.clone(),
            commands: if is_for_tape { Commands::for_replay(vulkan) } else { Commands::new(vulkan) }?,
            accesses: Vec::new(),
            first_accesses: None,
            is_for_tape,
            tapes: Vec::new(),
            has_begun: false,
            scratch: None,
            used_scratch: Vec::new(),
            arguments: Arena::new(Placement::for_uploads(&vulkan.description().has), SMALL_CHUNK_BYTES),
            results: Arena::new(Placement::Coherent, SMALL_CHUNK_BYTES),
            staging: Arena::new(Placement::Cached, Self::MAX_TRANSFER_BYTES),
            staged_bytes: 0,
            budget,
            expected: 0.0,
            has_trial: false,
            samples: Vec::new(),
        })
    }

    /// The command list, ready for a command that touches `accesses`.
    pub fn commands_for(&mut self, accesses: impl IntoIterator<Item = Access>) -> &mut Commands {
        self.has_begun = true;
        let earlier = self.accesses.len();
        self.accesses.extend(accesses);
        let (old, new) = self.accesses.split_at(earlier);
        if earlier > MAX_ACCESSES || new.iter().any(|new| old.iter().any(|old| old.conflicts_with(new))) {
            self.barrier_after(earlier);
        }
        &mut self.commands
    }

    /// A barrier, which stands behind so many of the tracked accesses.
    fn barrier_after(&mut self, accesses: usize) {
        self.commands.barrier();
        let ended = self.accesses.drain(..accesses);
        if self.is_for_tape {
            self.first_accesses.get_or_insert_with(|| ended.collect());
        }
    }

    /// Has `record` record a tape, which it may find that it cannot do in one piece.
    pub(super) fn tape(
        &mut self,
        record: impl FnOnce(&mut Self) -> Result<Recorded>,
    ) -> Result<Option<Arc<Secondary>>> {
        let mut own = Self::open(&self.vulkan, self.budget, true)?;
        own.scratch = self.scratch.take();
        let recorded = record(&mut own);
        self.scratch = own.scratch.take();
        if recorded? == Recorded::Partly || own.samples.iter().any(|sample| sample.piece.is_timed) {
            return Ok(None);
        }
        own.commands.end()?;
        Ok(Some(Arc::new(Secondary { recorded: Mutex::new(own), is_stale: false.into() })))
    }

    /// Adds a tape's commands, unless they must wait for the next batch.
    pub(super) fn play(&mut self, tape: &Arc<Secondary>) -> bool {
        let own = tape.recorded.lock();
        if !self.admit(own.expected) {
            return false;
        }
        self.commands_for(own.first_accesses.as_ref().unwrap_or(&own.accesses).iter().cloned()).play(&own.commands);
        if own.first_accesses.is_some() {
            self.accesses.clone_from(&own.accesses);
        }
        self.tapes.push(tape.clone());
        true
    }

    /// Whether what follows should go in another batch, for the sake of its timestamps or of what they teach.
    pub(super) fn has_enough_samples(&self) -> bool {
        self.has_trial || self.samples.len() >= MAX_SAMPLES
    }

    /// The command list, for what touches no memory and is no part of a command.
    pub fn commands_aside(&mut self) -> &mut Commands {
        &mut self.commands
    }

    pub(super) fn barrier(&mut self) {
        self.barrier_after(self.accesses.len());
    }

    /// So many bytes, 16-byte aligned, that the host can write now for shaders to read.
    pub fn lease_for_arguments(&mut self, bytes: u64) -> Result<Lease> {
        self.arguments.lease(&self.vulkan, bytes)
    }

    /// The same, which shaders can write and the host then read.
    pub fn lease_for_results(&mut self, bytes: u64) -> Result<Lease> {
        self.results.lease(&self.vulkan, bytes)
    }

    /// Memory for a transfer to pass through, which may be incoherent, unless the batch has staged enough.
    pub fn stage(&mut self, bytes: u64) -> Result<Option<Lease>> {
        self.staged_bytes += bytes;
        (self.staged_bytes <= MAX_STAGED_BYTES).then(|| self.staging.lease(&self.vulkan, bytes)).transpose()
    }

    /// At least `bytes` of device memory, which the device's commands take turns to use.
    pub fn scratch(&mut self, bytes: u64) -> Result<Arc<Allocation>> {
        let scratch = match &self.scratch {
            Some(scratch) if scratch.size() >= bytes => scratch,
            _ => {
                let bytes = bytes.next_power_of_two();
                let scratch = self.vulkan.allocate(bytes, crate::Device::BUFFER_ALIGNMENT, Placement::Device)?;
                self.scratch.insert(Arc::new(scratch))
            }
        };
        self.used_scratch.push(scratch.clone());
        Ok(scratch.clone())
    }

    /// The nanoseconds that a batch may take, if there is a limit.
    pub fn budget(&self) -> Option<f64> {
        self.budget
    }

    /// Counts work of so many nanoseconds, unless it must wait for the next batch.
    pub fn admit(&mut self, time: f64) -> bool {
        let fits = self.expected == 0.0 || self.budget.is_none_or(|budget| self.expected + time <= budget);
        self.expected += if fits { time } else { 0.0 };
        fits
    }

    /// Has `record` record as many of a dispatch's groups as suit this batch, if any do. Returns their number.
    pub fn paced(
        &mut self,
        pace: &Arc<CostModel>,
        dispatch: Dispatch,
        record: impl FnOnce(&mut Self, u64) -> Result<()>,
    ) -> Result<u64> {
        let piece = pace.piece(dispatch, self.budget.unwrap_or(f64::INFINITY));
        if !self.admit(piece.expected) {
            return Ok(0);
        }
        if piece.is_trial && !self.accesses.is_empty() {
            // In the shadow of earlier work it would seem to take no time.
            self.barrier();
        }
        let timestamp = |encoder: &mut Self| piece.is_timed.then(|| encoder.commands.timestamp()).flatten();
        let start = timestamp(self);
        record(self, piece.groups)?;
        let timestamps = start.zip(timestamp(self));
        self.samples.push(Sample { pace: pace.clone(), piece, timestamps });
        self.has_trial |= piece.is_trial;
        Ok(piece.groups)
    }

    /// Learns from a list that the host saw take `elapsed`. `time` gives the moment of a timestamp.
    ///
    /// Returns how long it took: by its timestamps if they cover all of it, since the host may have looked late.
    pub(super) fn learn(&self, elapsed: f64, time: impl Fn(usize) -> Option<u64>) -> f64 {
        let Some(budget) = self.budget else { return elapsed };
        let measured = |sample: &Sample| {
            let (start, end) = sample.timestamps?;
            Some(time(end)?.saturating_sub(time(start)?) as f64)
        };
        let (mut unexplained, mut expected) = (elapsed, self.expected);
        for (sample, time) in self.samples.iter().filter_map(|sample| Some((sample, measured(sample)?))) {
            (unexplained, expected) = (unexplained - time, expected - sample.piece.expected);
        }
        let factor = unexplained / expected.max(1.0);
        let is_late = unexplained > 2.0 * expected + budget / 4.0;
        for sample @ Sample { pace, piece, .. } in &self.samples {
            match measured(sample) {
                Some(time) => pace.learn(*piece, time, budget),
                None if piece.is_timed => pace.learn(*piece, factor * piece.expected, budget),
                None if is_late => pace.suspect(*piece, factor),
                None => {}
            }
        }
        for tape in self.tapes.iter().filter(|_| is_late) {
            tape.recorded.lock().samples.iter().for_each(|sample| sample.pace.suspect(sample.piece, factor));
            tape.is_stale.store(true, Relaxed);
        }
        if expected < 1.0 { elapsed - unexplained } else { elapsed }
    }

    /// Empties a list that has finished.
    pub(super) fn restart(&mut self) -> Result<()> {
        self.commands.restart()?;
        self.accesses.clear();
        self.tapes.clear();
        self.used_scratch.clear();
        self.samples.clear();
        [&mut self.arguments, &mut self.results, &mut self.staging].into_iter().for_each(Arena::reset);
        (self.staged_bytes, self.expected, self.has_trial) = (0, 0.0, false);
        Ok(())
    }
}
