//! Command queues: where commands are checked and given their place.

mod completion;
mod hints;
mod host;
mod images;
mod on_device;
mod order;
mod shared;
mod sharing;
mod task;
mod transfers;

use std::mem::{replace, take};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use opencl_sys::{
    CL_COMMAND_BARRIER, CL_COMMAND_MARKER, CL_COMMAND_MIGRATE_MEM_OBJECTS, CL_QUEUE_ON_DEVICE,
    CL_QUEUE_ON_DEVICE_DEFAULT, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE,
};
use parking_lot::Mutex;
use scoria_scheduler::{self as scheduler, Command, Engine, Work, exit, now};
use smallvec::{SmallVec, smallvec};

pub use hints::Hint;
use hints::Hints;
pub(crate) use on_device::DeviceQueues;
use on_device::OnDevice;
use order::{Order, QueuePosition};
pub use task::Task;

use crate::context::{Context, context_object};
use crate::device::Device;
use crate::error::{Result, ensure};
use crate::event::Event;
use crate::kernel::Kernel;
use crate::launch::NdRange;
use crate::lifetime::Lifetime;
use crate::memory::{Prerequisite, Turn, Use};
use crate::poison::QueuePoison;
use crate::trace;

/// A `cl_command_queue`.
pub struct Queue {
    lifetime: Lifetime,
    context: Arc<Context>,
    slot: usize,
    engine: &'static Engine,
    /// What the trace calls it.
    number: u64,
    properties: AtomicU64,
    property_list: Vec<u64>,
    on_device: Option<OnDevice>,
    hints: Hints,
    order: Mutex<Order>,
    pub(crate) poison: QueuePoison,
}

context_object!(Queue);

/// What a queue is asked to be.
#[derive(Default)]
pub struct QueueProperties {
    /// `CL_QUEUE_PROPERTIES`.
    pub bits: u64,
    /// `CL_QUEUE_SIZE`.
    pub size: Option<u64>,
    /// `CL_QUEUE_PRIORITY_KHR`.
    pub priority: Option<Hint>,
    /// `CL_QUEUE_THROTTLE_KHR`.
    pub throttle: Option<Hint>,
    /// Kept only to be given back.
    pub list: Vec<u64>,
}

/// What all enqueue calls have in common.
#[derive(Default)]
pub struct Enqueue {
    /// `CL_EVENT_COMMAND_TYPE`.
    pub command_type: u32,
    /// The events that must complete first.
    pub wait_list: SmallVec<[Arc<Event>; 4]>,
    /// Whether the call returns only when the command has ended.
    pub blocking: bool,
    /// Whether the application has not asked for the command's event, and so can never ask for its times.
    pub is_anonymous: bool,
}

impl Queue {
    /// The properties that a queue can have.
    pub const SUPPORTED_PROPERTIES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

    /// A queue on the host or on a device.
    pub fn new(context: &Arc<Context>, device: &Device, asked: QueueProperties) -> Result<Arc<Self>> {
        let QueueProperties { bits: properties, size, priority, throttle, list: property_list } = asked;
        static CREATED: AtomicU64 = AtomicU64::new(0);
        let slot = context.slot_of(device)?;
        let has = |bits| properties & bits != 0;
        let known = !has(!(Self::SUPPORTED_PROPERTIES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT));
        let consistent = (has(CL_QUEUE_ON_DEVICE) || !has(CL_QUEUE_ON_DEVICE_DEFAULT))
            && (has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) || !has(CL_QUEUE_ON_DEVICE));
        ensure!(known && consistent, CL_INVALID_VALUE, "{properties:#x} is not a valid set of queue properties");
        ensure!(size.is_none() || has(CL_QUEUE_ON_DEVICE), CL_INVALID_VALUE, "only a device queue has a size");
        let is_hinted = priority.or(throttle).is_some();
        ensure!(!(is_hinted && has(CL_QUEUE_ON_DEVICE)), CL_INVALID_QUEUE_PROPERTIES, "a device queue takes no hints");
        exit::guard();
        let queue = Self {
            lifetime: Lifetime::default(),
            context: context.clone(),
            slot,
            engine: device.engine()?,
            number: CREATED.fetch_add(1, Relaxed),
            properties: properties.into(),
            property_list,
            order: Mutex::default(),
            hints: Hints::new(&context.devices()[slot], priority, throttle),
            on_device: None,
            poison: QueuePoison::default(),
        };
        if has(CL_QUEUE_ON_DEVICE) { queue.put_on_device(size) } else { Ok(Arc::new(queue)) }
    }

    /// The device that it feeds.
    pub fn device(&self) -> &Arc<Device> {
        &self.context.devices()[self.slot]
    }

    /// `CL_QUEUE_PROPERTIES`.
    pub fn properties(&self) -> u64 {
        self.properties.load(Relaxed)
    }

    /// Turns some properties on or off for later commands, and returns those that it had.
    pub fn set_properties(self: &Arc<Self>, bits: u64, enable: bool) -> Result<u64> {
        self.check_on_host()?;
        ensure!(
            bits & !Self::SUPPORTED_PROPERTIES == 0,
            CL_INVALID_VALUE,
            "{bits:#x} are not properties that can change"
        );
        if bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0 && !enable {
            // The first command in order must follow all that ran out of it.
            self.synchronize(Enqueue { command_type: CL_COMMAND_BARRIER, ..Enqueue::default() })?;
        }
        Ok(if enable { self.properties.fetch_or(bits, Relaxed) } else { self.properties.fetch_and(!bits, Relaxed) })
    }

    /// `CL_QUEUE_PROPERTIES_ARRAY`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }

    pub(crate) fn engine(&self) -> &'static Engine {
        self.engine
    }

    /// The device's position in the context.
    pub(crate) fn slot(&self) -> usize {
        self.slot
    }

    fn is_in_order(&self) -> bool {
        self.properties() & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Hands the device every command that is ready. The others follow as they become so.
    pub fn flush(&self) {
        self.engine.flush();
    }

    /// Blocks until every command so far has ended. Fails if one did and the application has not been told.
    pub fn finish(&self) -> Result<()> {
        self.check_on_host()?;
        let pending = self.order.lock().pending();
        // A failure that matters here has poisoned the queue.
        pending.iter().rev().for_each(|event| drop(event.wait()));
        Ok(self.poison.take()?)
    }

    /// Enqueues a marker or a barrier, as its command type says.
    pub fn synchronize(self: &Arc<Self>, request: Enqueue) -> Result<Event> {
        self.enqueue(request, Task::nothing())
    }

    /// The launch of a kernel with its present arguments.
    pub fn launch(&self, kernel: &Kernel, range: &NdRange) -> Result<Task> {
        kernel.launch(self, range)
    }

    /// Enqueues a task that a queue of the same context and device has made.
    pub fn enqueue(self: &Arc<Self>, request: Enqueue, task: Task) -> Result<Event> {
        self.enqueue_after(request, Vec::new(), task)
    }

    /// Enqueues some tasks and then a `last`, as one command with one place in the order.
    pub(crate) fn enqueue_after(self: &Arc<Self>, request: Enqueue, earlier: Vec<Task>, last: Task) -> Result<Event> {
        let Enqueue { command_type, wait_list, blocking, is_anonymous } = request;
        self.check_on_host()?;
        let foreign = wait_list.iter().any(|event| event.context() != &self.context);
        ensure!(!foreign, CL_INVALID_CONTEXT, "an event of the wait list belongs to another context");
        let after_all = wait_list.is_empty() && matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let is_in_order = self.is_in_order();
        let is_barrier = is_in_order || command_type == CL_COMMAND_BARRIER;
        let is_profiled = self.properties() & CL_QUEUE_PROFILING_ENABLE != 0;
        let is_timed = (is_profiled && !is_anonymous) || trace::is_on();
        let queued = if is_timed { now() } else { 0 };
        let QueuePosition { number, event, mut follows } = self.order.lock().add(queued, after_all, is_barrier);
        let turn = is_in_order.then_some(Turn { queue: self.number, number });

        let mut wait_list: SmallVec<_> = wait_list.iter().map(|event| event.inner().clone()).collect();
        let unplaced = || Arc::new(scheduler::Event::queued_at(queued));
        // Each command needs the one before it.
        let mut link = |command_type, task: Task, event: Arc<scheduler::Event>| {
            let hinted = if let Work::Device(_) = task.work { self.hints.throttle() } else { None };
            let mut prerequisites = Vec::new();
            task.footprint.register(&event, turn, |prerequisite| prerequisites.push(prerequisite));
            let completion = completion::new(self, command_type, task.footprint, task.subject, &event);
            let mut command = Command::new(self.engine, task.work, event.clone(), completion);
            command.is_timed = is_timed;
            command.throttles.extend(task.throttle.into_iter().chain(hinted));
            command.follows.extend(task.compilations.into_iter().chain(take(&mut follows)));
            command.wait_list = replace(&mut wait_list, smallvec![event]);
            for prerequisite in prerequisites {
                match prerequisite {
                    Prerequisite::Fills(event) => command.needs.push(event),
                    Prerequisite::Vacates(event) => command.follows.push(event),
                }
            }
            command
        };
        let mut command_for = |task: Task, event: Arc<scheduler::Event>| {
            if self.context.devices().len() > 1 && !task.footprint.uses.is_empty() {
                let migration = Task::new([], self.bring_here(task.footprint.uses.clone(), &event));
                link(CL_COMMAND_MIGRATE_MEM_OBJECTS, migration, unplaced()).enqueue();
            }
            link(command_type, task, event)
        };
        let mut began_with = None;
        for task in earlier {
            let own = unplaced();
            began_with.get_or_insert_with(|| own.clone());
            command_for(task, own).enqueue();
        }
        let mut command = command_for(last, event.clone());
        command.began_with = began_with;
        let event = Event::new(self, command_type, is_profiled, event);
        if blocking {
            command.enqueue_blocking();
            event.outcome()?;
        } else {
            command.enqueue();
        }
        Ok(event)
    }

    /// The work of getting memory to this device for `user`.
    fn bring_here(&self, uses: Vec<Use>, user: &Arc<scheduler::Event>) -> Work {
        let context = self.context.clone();
        let slot = self.slot;
        let user = user.clone();
        Work::host(false, move || {
            if uses.iter().any(|used| used.is_pipe) {
                context.take_turn_with_pipes(user);
            }
            Ok(uses.iter().try_for_each(|used| used.bring_to(&context, slot))?)
        })
    }
}
