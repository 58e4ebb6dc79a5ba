//! The command list that device work records itself into.

use std::sync::Arc;

use scoria_platform::{Commands, Device};

use crate::error::Result;
use crate::hazards::{BufferAccess, Coverage, Hazards, Position};
use crate::secondary::Secondary;
use crate::timeslice::{Budget, CostModel, Dispatch};
use crate::transient::Transient;

/// A Vulkan command buffer with its hazards, its memory and its budget of time.
pub struct Encoder {
    /// The memory that lasts as long as the list.
    pub transient: Transient,
    pub(crate) vulkan: Arc<Device>,
    pub(crate) commands: Commands,
    pub(crate) budget: Budget,
    pub(crate) hazards: Hazards,
    /// For a secondary command buffer: what stands before its first barrier, once it has one.
    pub(crate) first_hazards: Option<Hazards>,
    is_secondary: bool,
    /// The secondary command buffers that it plays.
    pub(crate) secondaries: Vec<Arc<Secondary>>,
    /// The command that is being recorded, and whether any of it is in the list.
    pub(crate) position: Position,
    pub(crate) has_begun: bool,
    /// The last timestamp, if no work has followed it.
    last_timestamp: Option<usize>,
    /// Kept only for its capacity.
    listed: Vec<BufferAccess>,
}

impl Encoder {
    pub(crate) fn new(vulkan: &Arc<Device>, budget: Option<f64>, is_secondary: bool) -> Result<Self> {
        Ok(Self {
            transient: Transient::new(vulkan),
            vulkan: vulkan.clone(),
            commands: if is_secondary { Commands::for_replay(vulkan) } else { Commands::new(vulkan) }?,
            budget: Budget::new(budget),
            hazards: Hazards::default(),
            first_hazards: None,
            is_secondary,
            secondaries: Vec::new(),
            position: Position::default(),
            has_begun: false,
            last_timestamp: None,
            listed: Vec::new(),
        })
    }

    /// The command list, ready for a Vulkan command that touches `accesses` and nothing else.
    pub fn commands_for(&mut self, accesses: impl IntoIterator<Item = BufferAccess>) -> &mut Commands {
        self.commands_covering(accesses, Coverage::Complete)
    }

    /// The same for one that may touch more.
    pub fn commands_covering(
        &mut self,
        accesses: impl IntoIterator<Item = BufferAccess>,
        coverage: Coverage,
    ) -> &mut Commands {
        self.has_begun = true;
        self.last_timestamp = None;
        self.listed.clear();
        self.listed.extend(accesses);
        if self.hazards.need_barrier(self.position, &self.listed, coverage) {
            self.barrier();
        }
        self.hazards.add(self.position, &self.listed, coverage);
        &mut self.commands
    }

    /// The command list, for what touches no memory and is no part of a command.
    pub fn commands_aside(&mut self) -> &mut Commands {
        self.last_timestamp = None;
        &mut self.commands
    }

    /// The index of a timestamp after all work so far. The end of one command serves as the start of the next.
    pub(crate) fn timestamp(&mut self) -> Option<usize> {
        self.last_timestamp = self.last_timestamp.or_else(|| self.commands.timestamp());
        self.last_timestamp
    }

    pub(crate) fn barrier(&mut self) {
        self.commands.barrier();
        if self.is_secondary {
            self.first_hazards.get_or_insert_with(|| self.hazards.clone());
        }
        self.hazards.clear();
    }

    /// The nanoseconds that a batch may take, if there is a limit.
    pub fn time_limit(&self) -> Option<f64> {
        self.budget.limit
    }

    /// Counts work of so many nanoseconds, unless it must wait for the next batch.
    pub fn admit(&mut self, time: f64) -> bool {
        self.budget.admit(time)
    }

    /// Has `record` record as many of a dispatch's groups as suit this batch, if any do. Returns their number.
    pub fn record_slice(
        &mut self,
        model: &Arc<CostModel>,
        dispatch: Dispatch,
        record: impl FnOnce(&mut Self, u64) -> Result<()>,
    ) -> Result<u64> {
        let slice = model.next_slice(dispatch, self.budget.limit.unwrap_or(f64::INFINITY));
        if !self.budget.admit(slice.expected) {
            return Ok(0);
        }
        let timestamp = |encoder: &mut Self| slice.is_timed.then(|| encoder.timestamp()).flatten();
        let start = timestamp(self);
        record(self, slice.groups)?;
        let end = timestamp(self);
        self.budget.add_sample(model, slice, start.zip(end));
        Ok(slice.groups)
    }

    /// Empties a list that has finished.
    pub(crate) fn restart(&mut self) -> Result<()> {
        self.commands.restart()?;
        self.hazards.clear();
        self.last_timestamp = None;
        self.secondaries.clear();
        self.transient.reset();
        self.budget.reset();
        Ok(())
    }
}
