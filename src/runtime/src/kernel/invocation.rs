//! A kernel with a range and arguments of its own, as a command buffer keeps it.

use std::sync::Arc;

use super::Kernel;
use crate::error::Result;
use crate::launch::{self, Argument, Arguments, Indirect, NdRange};
use crate::queue::{Queue, Task};

/// A launch that can be changed, and made into a task, any number of times.
#[derive(Clone)]
pub struct Invocation {
    kernel: Arc<Kernel>,
    arguments: Arguments,
    /// Its work-items.
    pub range: NdRange,
}

impl Invocation {
    /// Takes a copy of a kernel's present arguments.
    pub fn new(kernel: Arc<Kernel>, range: NdRange) -> Self {
        let arguments = kernel.arguments.lock().clone();
        Self { kernel, arguments, range }
    }

    /// The kernel, on which changes here have no effect.
    pub fn kernel(&self) -> &Arc<Kernel> {
        &self.kernel
    }

    /// As [`Kernel::set_argument`].
    pub fn set_argument(&mut self, index: usize, argument: Argument<'_>) -> Result<()> {
        self.arguments.set(index, self.kernel.check_argument(index, &argument)?, argument)
    }

    /// As [`Kernel::set_indirect`].
    pub fn set_indirect(&mut self, declared: Indirect) -> Result<()> {
        self.kernel.check_indirect(&declared).map(|()| self.arguments.indirect.declare(declared))
    }

    /// Whether all of its arguments are set.
    pub(crate) fn is_complete(&self) -> bool {
        self.arguments.check_set(self.kernel.signature()).is_ok()
    }

    /// Checks all but the arguments.
    pub(crate) fn check_range(&self, queue: &Queue) -> Result<()> {
        launch::divide(self.kernel.entry_for(queue)?, &self.range).map(drop)
    }

    pub(crate) fn launch(&self, queue: &Queue) -> Result<Task> {
        self.kernel.launch_with(&self.arguments, queue, &self.range)
    }
}
