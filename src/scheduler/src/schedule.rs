//! A device's commands, from their acceptance to the end of their batches.
//!
//! They are numbered as they come, and recorded in that order. Recording stays only a little ahead of the device, so
//! that the size of a slice follows from the times of those just before it. The rest wait in a backlog.

use std::collections::VecDeque;
use std::sync::Arc;

use scoria_platform::Device;

use crate::batch::{Batch, Carried};
use crate::clock::now;
use crate::command::Command;
use crate::exit;
use crate::hazards::HostHazards;
use crate::timeslice::MAX_IN_FLIGHT;
use crate::work::Work;

/// The most batches that are submitted and not yet completed, and the most that are kept for later.
const MAX_BATCHES: usize = 16;
/// A batch that has been under way for so many nanoseconds is long, and a submission behind it costs little beside it.
const LONG_BATCH: u64 = 100_000;

pub(crate) struct Schedule {
    vulkan: Arc<Device>,
    /// The nanoseconds that a batch may take, if there is a limit.
    pub budget: Option<f64>,
    backlog: VecDeque<Command>,
    carried: Carried,
    pub open: Option<Batch>,
    pub in_flight: VecDeque<Batch>,
    spare: Vec<Batch>,
    /// The numbers of the last command that was accepted, wholly submitted, and taken out to be completed.
    pub accepted: u64,
    pub submitted: u64,
    pub retired: u64,
    batches: u64,
    load: Load,
    host_hazards: HostHazards,
}

/// The batches that are submitted and not yet completed.
#[derive(Default)]
struct Load {
    batches: usize,
    nanoseconds: u64,
}

impl Schedule {
    pub fn new(vulkan: &Arc<Device>, budget: Option<f64>) -> Self {
        Self {
            vulkan: vulkan.clone(),
            budget,
            backlog: VecDeque::new(),
            carried: Carried::default(),
            open: None,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            accepted: 0,
            submitted: 0,
            retired: 0,
            batches: 0,
            load: Load::default(),
            host_hazards: HostHazards::default(),
        }
    }

    /// Puts a command behind all others, and returns its number.
    pub fn accept(&mut self, command: Command) -> u64 {
        self.backlog.push_back(command);
        self.accepted += 1;
        if self.backlog.len() == 1 {
            self.record();
        }
        self.accepted
    }

    pub fn has_backlog(&self) -> bool {
        !self.backlog.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        self.retired == self.accepted
    }

    /// Records the backlog as far as it may be. If any is left, a batch is in flight whose completion lets it go on.
    pub fn record(&mut self) {
        while let Some(command) = self.backlog.pop_front() {
            let number = self.accepted - self.backlog.len() as u64;
            let host = if let Work::Device(work) = &command.work { work.host_access() } else { None };
            if host.as_ref().is_some_and(|host| self.host_hazards.must_wait(host)) || !self.open_batch(number) {
                self.backlog.push_front(command);
                return self.submit();
            }
            let batch = self.open.as_mut().expect("it was just opened");
            if let Some(rest) = batch.record(command, number, &mut self.carried) {
                self.backlog.push_front(rest);
                self.submit();
                continue;
            }
            batch.last = number;
            host.into_iter().for_each(|access| self.host_hazards.add(number, access));
            if batch.is_full() {
                self.submit();
            }
        }
    }

    /// Has a batch open for command `number`, unless the device has enough to do.
    fn open_batch(&mut self, number: u64) -> bool {
        if self.open.is_none() {
            let Load { batches, nanoseconds } = self.load;
            let is_ahead = self.budget.is_some_and(|budget| nanoseconds as f64 >= MAX_IN_FLIGHT * budget);
            if batches == MAX_BATCHES || is_ahead {
                return false;
            }
            let batch = self.open.insert(self.spare.pop().unwrap_or_else(|| Batch::new(&self.vulkan, self.budget)));
            self.batches += 1;
            batch.number = self.batches;
            batch.last = number - 1;
        }
        true
    }

    /// Submits the open batch.
    pub fn submit(&mut self) {
        if let Some(mut batch) = self.open.take() {
            batch.submit();
            self.submitted = batch.last;
            self.load.batches += 1;
            self.load.nanoseconds += batch.expected();
            self.in_flight.push_back(batch);
        }
    }

    pub fn submit_unless_exiting(&mut self) {
        if !exit::is_exiting() {
            self.submit();
        }
    }

    fn is_eager(&self) -> bool {
        self.vulkan.description().tuning.eager_submission
    }

    /// With eager submission, submits the open batch if the device may soon have nothing else to do.
    ///
    /// Behind a batch that has only just gone it goes on growing, since a submission costs as much as several commands.
    pub fn feed(&mut self) {
        if self.is_eager() && self.open.is_some() {
            let is_long = self.in_flight.back().is_some_and(|last| now() - last.submitted_at > LONG_BATCH);
            if self.unfinished() <= usize::from(is_long) {
                self.submit_unless_exiting();
            }
        }
    }

    /// What an application's flush does. With eager submission, the watcher submits in time what this leaves open.
    pub fn flush(&mut self) {
        if self.is_eager() { self.feed() } else { self.submit_unless_exiting() }
    }

    /// Submits the open batch, which has stopped growing, unless the device has one batch to run and another to follow.
    pub fn top_up(&mut self) {
        if self.open.is_some() && (!self.is_eager() || self.unfinished() < 2) {
            self.submit_unless_exiting();
        }
    }

    /// The number of batches that the device has yet to finish. A lost device has none.
    pub fn unfinished(&self) -> usize {
        let Some(Ok(finished)) = self.in_flight.front().map(|_| self.vulkan.finished()) else { return 0 };
        self.in_flight.iter().filter(|batch| batch.serial > Some(finished)).count()
    }

    /// Takes out what only a device in use needs.
    pub fn take_surplus(&mut self) -> impl Sized + use<> {
        (self.spare.split_off(self.spare.len().min(1)), self.carried.scratch.take())
    }

    /// Records and submits what can go of the backlog, whose flush may be long past, unless the process is exiting.
    pub fn resume(&mut self) {
        if self.has_backlog() && !exit::is_exiting() {
            self.record();
            self.submit();
        }
    }

    /// Takes out the oldest batch, to be completed.
    pub fn retire(&mut self) -> Option<Batch> {
        self.in_flight.pop_front().inspect(|batch| self.retired = batch.last)
    }

    /// Takes in that a batch has been completed.
    pub fn release(&mut self, batch: &Batch) {
        self.load.batches -= 1;
        self.load.nanoseconds -= batch.expected();
        self.host_hazards.complete_up_to(batch.last);
    }

    /// Keeps an emptied batch, or gives it back if there are enough.
    pub fn keep(&mut self, batch: Batch) -> Option<Batch> {
        if self.spare.len() == MAX_BATCHES {
            return Some(batch);
        }
        self.spare.push(batch);
        None
    }
}
