//! A device's commands, from their acceptance to the end of their batches.
//!
//! They are numbered as they come, and recorded in that order. Recording stays only a little ahead of the device, so
//! that the size of a piece follows from the times of those just before it. The rest wait in a backlog.

use std::collections::VecDeque;
use std::sync::Arc;

use scoria_platform::{Allocation, Device};

use super::batch::Batch;
use super::{Access, Command, Run, Work, gate};
use crate::now;

/// The most batches that are submitted and not yet completed, and the most that are kept for later.
const MAX_BATCHES: usize = 16;
/// The budgets' worth of work that may be in flight before recording waits.
const MAX_AHEAD: f64 = 2.0;

pub(super) struct Schedule {
    vulkan: Arc<Device>,
    /// The nanoseconds that a batch may take, if there is a limit.
    pub budget: Option<f64>,
    backlog: VecDeque<Command>,
    /// How far the first of them has come.
    run: Run,
    pub open: Option<Batch>,
    pub in_flight: VecDeque<Batch>,
    spare: Vec<Batch>,
    /// The numbers of the last command that was accepted, wholly submitted, and taken out to be completed.
    pub accepted: u64,
    pub submitted: u64,
    pub retired: u64,
    batches: u64,
    load: Load,
    /// The host memory that recorded commands will write as they complete, each with its command's number.
    deliveries: VecDeque<(u64, Access)>,
    scratch: Option<Arc<Allocation>>,
}

/// The batches that are submitted and not yet completed.
#[derive(Default)]
struct Load {
    batches: usize,
    trials: usize,
    nanoseconds: u64,
}

impl Schedule {
    pub fn new(vulkan: &Arc<Device>, budget: Option<f64>) -> Self {
        Self {
            vulkan: vulkan.clone(),
            budget,
            backlog: VecDeque::new(),
            run: Run::default(),
            open: None,
            in_flight: VecDeque::new(),
            spare: Vec::new(),
            accepted: 0,
            submitted: 0,
            retired: 0,
            batches: 0,
            load: Load::default(),
            deliveries: VecDeque::new(),
            scratch: None,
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
            let host = if let Work::Device(plan) = &command.work { plan.host_access() } else { None };
            if host.as_ref().is_some_and(|host| self.awaits_delivery(host)) || !self.open_batch(number) {
                self.backlog.push_front(command);
                return self.submit();
            }
            let batch = self.open.as_mut().expect("it was just opened");
            if let Some(rest) = batch.record(command, &mut self.run, &mut self.scratch) {
                self.backlog.push_front(rest);
                self.submit();
                continue;
            }
            batch.last = number;
            self.deliveries.extend(host.filter(|host| host.writes).map(|host| (number, host)));
            if batch.is_full() {
                self.submit();
            }
        }
    }

    /// Whether a write would take from the host what an earlier read has yet to put there.
    fn awaits_delivery(&self, host: &Access) -> bool {
        !host.writes && self.deliveries.iter().any(|(_, delivery)| delivery.conflicts_with(host))
    }

    /// Has a batch open for command `number`, unless the device has enough to do.
    fn open_batch(&mut self, number: u64) -> bool {
        if self.open.is_none() {
            let Load { batches, trials, nanoseconds } = self.load;
            let is_ahead = self.budget.is_some_and(|budget| nanoseconds as f64 >= MAX_AHEAD * budget);
            if batches == MAX_BATCHES || trials > 0 || is_ahead {
                return false;
            }
            let batch = self.open.insert(self.spare.pop().unwrap_or_else(|| Batch::new(&self.vulkan, self.budget)));
            self.batches += 1;
            (batch.number, batch.last, batch.opened_at) = (self.batches, number - 1, now());
        }
        true
    }

    /// Submits the open batch.
    pub fn submit(&mut self) {
        if let Some(mut batch) = self.open.take() {
            batch.submit();
            self.submitted = batch.last;
            self.load.batches += 1;
            self.load.trials += usize::from(batch.has_trial());
            self.load.nanoseconds += batch.expected();
            self.in_flight.push_back(batch);
        }
    }

    /// The same, unless the process is exiting.
    pub fn flush(&mut self) {
        if !gate::is_closed() {
            self.submit();
        }
    }

    /// Records and submits what can go of the backlog, whose flush may be long past, unless the process is exiting.
    pub fn resume(&mut self) {
        if self.has_backlog() && !gate::is_closed() {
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
        self.load.trials -= usize::from(batch.has_trial());
        self.load.nanoseconds -= batch.expected();
        while self.deliveries.pop_front_if(|(number, _)| *number <= batch.last).is_some() {}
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
