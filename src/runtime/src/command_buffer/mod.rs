//! Command buffers: commands that are checked once, and enqueued together any number of times.
//!
//! Commands run in the order of their recording, which meets every sync point, with barriers where they share memory.
//! A finalised buffer is a list of sections. Most commands are in a [`Segment`]. One that needs the host, or that the
//! application has changed, stands alone, and is made anew for each run as if it had been enqueued.

mod mutable;
mod segment;

use std::collections::hash_map::Entry;
use std::ops::Range;
use std::sync::Arc;

use opencl_sys::{
    CL_COMMAND_BUFFER_MUTABLE_KHR, CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR, CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
    CL_COMMAND_BUFFER_STATE_FINALIZED_KHR, CL_COMMAND_BUFFER_STATE_RECORDING_KHR, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR,
};
use parking_lot::Mutex;
use rustc_hash::{FxHashMap, FxHashSet};

pub use mutable::{LaunchProperties, MutableCommand};
use segment::Segment;

use crate::context::{Context, context_object};
use crate::error::{Result, ensure, error};
use crate::event::Event;
use crate::kernel::Invocation;
use crate::lifetime::Lifetime;
use crate::queue::{Enqueue, Queue, Task};

/// Makes a command's task for a request on a queue. It keeps the command's objects alive.
type MakeTask = Arc<dyn Fn(&Queue, &Enqueue) -> Result<Task> + Send + Sync>;

/// A `cl_command_buffer_khr`.
pub struct CommandBuffer {
    lifetime: Lifetime,
    context: Arc<Context>,
    queue: Arc<Queue>,
    flags: u64,
    /// Whether the application promises never to add work-groups to a launch.
    keeps_groups: bool,
    property_list: Vec<u64>,
    contents: Mutex<Contents>,
}

context_object!(CommandBuffer);

#[derive(Default)]
struct Contents {
    /// A step's sync point is one more than its index.
    steps: Vec<Step>,
    launches: Vec<Arc<MutableCommand>>,
    /// The steps that lack arguments.
    incomplete: FxHashSet<usize>,
    is_finalized: bool,
    sections: Vec<Section>,
    /// Whether a step of a segment has come to stand alone. The next run divides the steps again, once for all updates.
    has_new_sections: bool,
}

struct Step {
    make_task: MakeTask,
    stands_alone: bool,
}

struct Section {
    steps: Range<usize>,
    /// Unless it is a step that stands alone.
    segment: Option<Segment>,
}

fn launching(invocation: Arc<Invocation>) -> MakeTask {
    Arc::new(move |queue, _| invocation.launch(queue))
}

impl CommandBuffer {
    /// An empty buffer for the device of `queue`. `property_list` is kept only to be given back.
    pub fn new(queue: Arc<Queue>, flags: u64, keeps_groups: bool, property_list: Vec<u64>) -> Result<Arc<Self>> {
        queue.check_on_host()?;
        let is_known = flags & !(CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR) == 0;
        ensure!(is_known, CL_INVALID_VALUE, "{flags:#x} is not a valid set of command buffer flags");
        let lifetime = Lifetime::default();
        let contents = Mutex::default();
        let context = queue.context().clone();
        Ok(Arc::new(Self { lifetime, context, queue, flags, keeps_groups, property_list, contents }))
    }

    /// The queue that it was made for.
    pub fn queue(&self) -> &Arc<Queue> {
        &self.queue
    }

    /// `CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }

    /// `CL_COMMAND_BUFFER_STATE_KHR`.
    pub fn state(&self) -> u32 {
        match &*self.contents.lock() {
            Contents { is_finalized: false, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            Contents { incomplete, .. } if incomplete.is_empty() => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            _ => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }

    /// Records the command whose task `make` makes, to come after the sync points `waits`. Returns its own.
    pub fn record(
        &self,
        waits: &[u32],
        make: impl Fn(&Queue, &Enqueue) -> Result<Task> + Send + Sync + 'static,
    ) -> Result<u32> {
        let mut contents = self.contents.lock();
        let sync_point = contents.next_sync_point(waits)?;
        contents.steps.push(self.step(Arc::new(make))?);
        Ok(sync_point)
    }

    /// The same for a barrier.
    pub fn record_barrier(&self, waits: &[u32]) -> Result<u32> {
        self.record(waits, |_, _| Ok(Task::nothing()))
    }

    /// The same for a launch, which also gets a handle.
    pub fn record_launch(
        self: &Arc<Self>,
        waits: &[u32],
        invocation: Invocation,
        properties: LaunchProperties,
    ) -> Result<(u32, Arc<MutableCommand>)> {
        let mut contents = self.contents.lock();
        let sync_point = contents.next_sync_point(waits)?;
        let index = contents.steps.len();
        let fields = properties.fields;
        ensure!(fields & !MutableCommand::FIELDS == 0, CL_INVALID_VALUE, "{fields:#x} are not fields of a launch");
        let has_groups = invocation.range.local.is_some() || !(self.keeps_groups || properties.keeps_groups);
        ensure!(has_groups, CL_INVALID_VALUE, "a promise about the number of work-groups needs a local size");

        let may_wait = self.is_mutable() && fields & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let invocation = Arc::new(invocation);
        let step = if may_wait && !invocation.is_complete() {
            invocation.check_range(&self.queue)?;
            contents.incomplete.insert(index);
            Step { make_task: launching(invocation.clone()), stands_alone: true }
        } else {
            self.step(launching(invocation.clone()))?
        };
        let command = Arc::new(MutableCommand {
            lifetime: Lifetime::default(),
            context: self.context.clone(),
            buffer: Arc::downgrade(self),
            step: index,
            properties,
            invocation: Mutex::new(invocation),
        });
        contents.steps.push(step);
        contents.launches.push(command.clone());
        Ok((sync_point, command))
    }

    /// Checks a command by making its task, which also starts a launch's compilation.
    fn step(&self, make_task: MakeTask) -> Result<Step> {
        // With several devices, the host moves memory before each command.
        let task = make_task(&self.queue, &Enqueue::default())?;
        task.footprint.fix();
        let is_in_segment = task.is_repeatable && self.context.devices().len() == 1;
        Ok(Step { make_task, stands_alone: !is_in_segment })
    }

    fn is_mutable(&self) -> bool {
        self.flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
    }

    /// Ends the recording.
    pub fn finalize(&self) -> Result<()> {
        let mut contents = self.contents.lock();
        contents.check_recording()?;
        contents.divide(&self.queue)?;
        contents.is_finalized = true;
        Ok(())
    }

    /// Changes launches for the runs that are enqueued later: all as `change` says, or after an error none.
    pub fn update<T>(
        &self,
        updates: &[(Arc<MutableCommand>, T)],
        change: impl Fn(&MutableCommand, &T, &mut Invocation) -> Result<()>,
    ) -> Result<()> {
        // What is replaced may be the last to hold a memory object, whose callbacks must find the buffer unlocked.
        let mut replaced = Vec::new();
        let mut contents = self.contents.lock();
        ensure!(contents.is_finalized, CL_INVALID_OPERATION, "the command buffer has not been finalised");
        ensure!(self.is_mutable(), CL_INVALID_OPERATION, "the command buffer was not created as mutable");
        let mut changed = FxHashMap::default();
        for (command, update) in updates {
            let is_own = std::ptr::eq(command.buffer.as_ptr(), self);
            ensure!(is_own, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another command buffer");
            let (_, invocation) = match changed.entry(command.step) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => entry.insert((command, Invocation::clone(&command.invocation()))),
            };
            change(command, update, invocation)?;
        }
        for (command, new) in changed.values() {
            if new.is_complete() {
                new.launch(&self.queue).map(|task| task.footprint.fix())
            } else {
                new.check_range(&self.queue)
            }?;
            let is_alike = new.range.is_uniform() == command.invocation().range.is_uniform();
            ensure!(is_alike, CL_INVALID_OPERATION, "an update cannot change whether work-groups are uniform");
        }
        contents.has_new_sections |= changed.keys().any(|&index| !contents.steps[index].stands_alone);
        for (index, (command, new)) in changed {
            if new.is_complete() {
                contents.incomplete.remove(&index);
            }
            let new = Arc::new(new);
            let step = Step { make_task: launching(new.clone()), stands_alone: true };
            replaced.push(std::mem::replace(&mut contents.steps[index], step));
            *command.invocation.lock() = new;
        }
        Ok(())
    }

    /// Enqueues one run, on its own queue unless another is given.
    pub fn enqueue(&self, queue: Option<&Arc<Queue>>, request: Enqueue) -> Result<Event> {
        let queue = queue.unwrap_or(&self.queue);
        ensure!(queue.context() == &self.context, CL_INVALID_CONTEXT, "the queue is of another context");
        ensure!(queue.device() == self.queue.device(), CL_INVALID_DEVICE, "the queue is for another device");
        // What is replaced may be the last to hold a memory object, whose callbacks must find the buffer unlocked.
        let _replaced;
        let mut contents = self.contents.lock();
        ensure!(contents.is_finalized, CL_INVALID_OPERATION, "the command buffer has not been finalised");
        ensure!(contents.incomplete.is_empty(), CL_INVALID_OPERATION, "a launch in the command buffer lacks arguments");
        let is_outdated = |section: &Section| section.segment.as_ref().is_some_and(|segment| !segment.is_current());
        if contents.has_new_sections || contents.sections.iter().any(is_outdated) {
            _replaced = contents.divide(&self.queue)?;
        }
        let Contents { steps, sections, .. } = &mut *contents;
        let task = |section: &mut Section| match &mut section.segment {
            Some(segment) => Ok(segment.task()),
            None => (steps[section.steps.start].make_task)(queue, &request),
        };
        let mut tasks = sections.iter_mut().map(task).collect::<Result<Vec<_>>>()?;
        drop(contents);
        let last = tasks.pop().unwrap_or_else(Task::nothing);
        queue.enqueue_after(request, tasks, last)
    }
}

impl Contents {
    /// Makes the sections anew, and gives the old. Segments that stay the same keep their secondary command buffers.
    fn divide(&mut self, queue: &Queue) -> Result<Vec<Section>> {
        let is_current = |section: &&Section| section.segment.as_ref().is_some_and(Segment::is_current);
        let kept: FxHashMap<_, _> =
            self.sections.iter().filter(is_current).map(|it| (&it.steps, &it.segment)).collect();
        let mut sections = Vec::new();
        let mut start = 0;
        for run in self.steps.chunk_by(|step, next| !step.stands_alone && !next.stands_alone) {
            let steps = start..start + run.len();
            let segment = match kept.get(&steps) {
                _ if run[0].stands_alone => None,
                Some(&kept) => kept.clone(),
                None => Some(Segment::new(queue, run.iter().map(|step| &step.make_task))?),
            };
            start = steps.end;
            sections.push(Section { steps, segment });
        }
        self.has_new_sections = false;
        Ok(std::mem::replace(&mut self.sections, sections))
    }

    fn check_recording(&self) -> Result<()> {
        ensure!(!self.is_finalized, CL_INVALID_OPERATION, "the command buffer has been finalised");
        Ok(())
    }

    /// Checks that a command with a wait list can be added, and gives the sync point that it would have.
    fn next_sync_point(&self, waits: &[u32]) -> Result<u32> {
        self.check_recording()?;
        let next = u32::try_from(self.steps.len() + 1).map_err(|_| error!(CL_OUT_OF_RESOURCES, "too many commands"))?;
        match waits.iter().find(|wait| !(1..next).contains(wait)) {
            Some(wait) => {
                Err(error!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the command buffer has no sync point {wait}"))
            }
            None => Ok(next),
        }
    }
}
