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

use crate::lifetime::context_object;
use crate::{Context, Enqueue, Event, Invocation, Lifetime, Queue, Result, Task, ensure, error};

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
    /// Once it is finalised.
    sections: Option<Vec<Section>>,
}

struct Step {
    make_task: MakeTask,
    stands_alone: bool,
}

struct Section {
    steps: Range<usize>,
    /// Unless it is a step that stands alone.
    segment: Option<Arc<Segment>>,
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
        let (lifetime, contents, context) = (Lifetime::default(), Mutex::default(), queue.context().clone());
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
            Contents { sections: None, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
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
        let (sync_point, index) = (contents.next_sync_point(waits)?, contents.steps.len());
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
        let is_in_segment =
            make_task(&self.queue, &Enqueue::default())?.is_repeatable && self.context.devices().len() == 1;
        Ok(Step { make_task, stands_alone: !is_in_segment })
    }

    fn is_mutable(&self) -> bool {
        self.flags & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
    }

    /// Ends the recording.
    pub fn finalize(&self) -> Result<()> {
        let mut contents = self.contents.lock();
        contents.check_recording()?;
        contents.sections = Some(self.divide(&contents, |_| false)?);
        Ok(())
    }

    /// The sections, if the steps that are `changed` stand alone too. Segments that stay the same keep their tapes.
    fn divide(&self, contents: &Contents, changed: impl Fn(usize) -> bool) -> Result<Vec<Section>> {
        let Contents { steps, sections: old, .. } = contents;
        let is_alone = |index: usize| steps[index].stands_alone || changed(index);
        let kept: FxHashMap<_, _> =
            old.iter().flatten().filter_map(|old| Some((&old.steps, old.segment.as_ref()?))).collect();
        let (mut sections, mut start) = (Vec::new(), 0);
        while start < steps.len() {
            let range =
                start..(start..steps.len()).find(|&index| is_alone(index)).unwrap_or(steps.len()).max(start + 1);
            let segment = match kept.get(&range) {
                _ if is_alone(start) => None,
                Some(&kept) => Some(kept.clone()),
                None => Some(Segment::new(
                    &self.queue,
                    steps[range.clone()].iter().map(|it| it.make_task.clone()).collect(),
                )?),
            };
            start = range.end;
            sections.push(Section { steps: range, segment });
        }
        Ok(sections)
    }

    /// Changes launches for the runs that are enqueued later: all as `change` says, or after an error none.
    pub fn update<T>(
        &self,
        updates: &[(Arc<MutableCommand>, T)],
        change: impl Fn(&MutableCommand, &T, &mut Invocation) -> Result<()>,
    ) -> Result<()> {
        // What is replaced may be the last to hold a memory object, whose callbacks must find the buffer unlocked.
        let _old_sections;
        let mut contents = self.contents.lock();
        ensure!(contents.sections.is_some(), CL_INVALID_OPERATION, "the command buffer has not been finalised");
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
            if new.is_complete() { new.launch(&self.queue).map(drop) } else { new.check_range(&self.queue) }?;
            let is_alike = new.range.is_uniform() == command.invocation().range.is_uniform();
            ensure!(is_alike, CL_INVALID_OPERATION, "an update cannot change whether work-groups are uniform");
        }
        if changed.keys().any(|&index| !contents.steps[index].stands_alone) {
            let sections = self.divide(&contents, |index| changed.contains_key(&index))?;
            _old_sections = contents.sections.replace(sections);
        }
        for (index, (command, new)) in changed {
            if new.is_complete() {
                contents.incomplete.remove(&index);
            }
            let new = Arc::new(new);
            contents.steps[index] = Step { make_task: launching(new.clone()), stands_alone: true };
            *command.invocation.lock() = new;
        }
        Ok(())
    }

    /// Enqueues one run, on its own queue unless another is given.
    pub fn enqueue(&self, queue: Option<&Arc<Queue>>, request: Enqueue) -> Result<Event> {
        let queue = queue.unwrap_or(&self.queue);
        ensure!(queue.context() == &self.context, CL_INVALID_CONTEXT, "the queue is of another context");
        ensure!(queue.device() == self.queue.device(), CL_INVALID_DEVICE, "the queue is for another device");
        let contents = self.contents.lock();
        let sections = contents.sections.as_ref();
        let sections =
            sections.ok_or_else(|| error!(CL_INVALID_OPERATION, "the command buffer has not been finalised"))?;
        ensure!(contents.incomplete.is_empty(), CL_INVALID_OPERATION, "a launch in the command buffer lacks arguments");
        let task = |Section { steps, segment }: &Section| match segment {
            Some(segment) => Ok(segment.task()),
            None => (contents.steps[steps.start].make_task)(queue, &request),
        };
        let (earlier, last) = match sections.split_last() {
            Some((last, earlier)) => (earlier.iter().map(task).collect::<Result<_>>()?, task(last)?),
            None => (Vec::new(), Task::nothing()),
        };
        drop(contents);
        queue.enqueue_after(request, earlier, last)
    }
}

impl Contents {
    fn check_recording(&self) -> Result<()> {
        ensure!(self.sections.is_none(), CL_INVALID_OPERATION, "the command buffer has been finalised");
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
