//! The command lists of transfers that do not go in batches.

use std::sync::Arc;

use parking_lot::Mutex;
use scoria_platform::{Commands, Device};

use crate::error::Result;

/// Enough for all the threads of a large transfer.
const MAX_KEPT: usize = 16;

/// Lists that are kept for the next transfer.
pub struct ListPool {
    vulkan: Arc<Device>,
    /// Those that can only copy, and the others.
    kept: [Mutex<Vec<Commands>>; 2],
}

impl ListPool {
    pub(crate) fn new(vulkan: &Arc<Device>) -> Self {
        Self { vulkan: vulkan.clone(), kept: Default::default() }
    }

    /// An empty list. It is for the second queue, if there is one, unless it `needs_compute_queue`.
    pub fn take(&self, needs_compute_queue: bool) -> Result<Commands> {
        let is_general = needs_compute_queue || !self.vulkan.description().has.copy_queue;
        let kept = self.kept[usize::from(is_general)].lock().pop();
        let open = if is_general { Commands::new } else { Commands::for_copies };
        Ok(kept.map_or_else(|| open(&self.vulkan), Ok)?)
    }

    /// Takes back a list, once it has finished.
    pub fn give_back(&self, mut commands: Commands) -> Result<()> {
        commands.restart()?;
        let mut kept = self.kept[usize::from(commands.can_dispatch())].lock();
        if kept.len() < MAX_KEPT {
            kept.push(commands);
        }
        Ok(())
    }
}
