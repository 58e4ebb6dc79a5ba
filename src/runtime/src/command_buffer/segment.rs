//! A stretch of a command buffer that is all device work, and so runs as one command.

use std::sync::Arc;

use scoria_scheduler::{Event, Sequence, Work};

use super::MakeTask;
use crate::error::Result;
use crate::launch::Unescaped;
use crate::memory::Footprint;
use crate::queue::{Enqueue, Queue, Task};

#[derive(Clone)]
pub(super) struct Segment {
    sequence: Arc<Sequence>,
    footprint: Footprint,
    /// Those that may not have ended.
    compilations: Vec<Arc<Event>>,
    unescaped: Unescaped,
}

impl Segment {
    /// The steps must give repeatable tasks.
    pub fn new<'a>(queue: &Queue, steps: impl Iterator<Item = &'a MakeTask>) -> Result<Self> {
        let mut works = Vec::new();
        let mut footprints = Vec::new();
        let mut compilations = Vec::new();
        for make_task in steps {
            let task = make_task(queue, &Enqueue::default())?;
            if let Work::Device(work) = task.work {
                works.push(work);
                footprints.push(task.footprint);
                compilations.extend(task.compilations);
            }
        }
        let unescaped = Unescaped::among(&footprints);
        Ok(Self {
            sequence: Sequence::new(works),
            footprint: Footprint::of_steps(footprints.into()),
            compilations,
            unescaped,
        })
    }

    /// Whether its steps would still give the same tasks.
    pub fn is_current(&self) -> bool {
        self.unescaped.holds()
    }

    /// The task of one run.
    pub fn task(&mut self) -> Task {
        self.compilations.retain(|compilation| !compilation.has_ended());
        let compilations = self.compilations.iter().cloned().collect();
        Task { compilations, ..Task::with_footprint(self.footprint.clone(), self.sequence.run()) }
    }
}
