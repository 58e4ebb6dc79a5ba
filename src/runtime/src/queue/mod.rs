//! Command queues: the order among commands.

mod images;
mod shared;
mod transfers;

use std::sync::{Arc, Weak};

use opencl_sys::{
    CL_COMMAND_BARRIER, CL_COMMAND_MARKER, CL_COMMAND_MIGRATE_MEM_OBJECTS,
    CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, CL_QUEUE_ON_DEVICE, CL_QUEUE_ON_DEVICE_DEFAULT,
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROFILING_ENABLE,
};
use parking_lot::Mutex;
use smallvec::SmallVec;

use crate::exec::{self, Command, Engine, Work};
use crate::lifetime::context_object;
use crate::log::complain;
use crate::memory::Use;
use crate::{Context, Device, Error, Event, Kernel, Lifetime, NdRange, Result, ensure};

/// A `cl_command_queue`.
pub struct Queue {
    lifetime: Lifetime,
    context: Arc<Context>,
    /// The device's position in the context.
    slot: usize,
    engine: &'static Engine,
    properties: u64,
    property_list: Vec<u64>,
    order: Mutex<Order>,
    /// A command's failure that the application has not been told of yet.
    fault: Mutex<Option<Error>>,
}

context_object!(Queue);

/// The commands that a new one may have to follow. A command keeps its event alive until it has ended.
#[derive(Default)]
struct Order {
    /// The last barrier. In an in-order queue every command is one.
    barrier: Weak<Event>,
    /// The commands that the last barrier does not wait for.
    loose: Vec<Weak<Event>>,
}

/// What all enqueue calls have in common.
pub struct Enqueue {
    /// `CL_EVENT_COMMAND_TYPE`.
    pub command_type: u32,
    /// The events that must complete first.
    pub wait_list: Vec<Arc<Event>>,
    /// Whether the call returns only when the command has ended.
    pub blocking: bool,
}

impl Queue {
    /// The properties that a queue can have.
    pub const SUPPORTED_PROPERTIES: u64 = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

    /// A queue with `properties`. `property_list` is kept only to be given back.
    pub fn new(context: &Arc<Context>, device: &Device, properties: u64, property_list: Vec<u64>) -> Result<Arc<Self>> {
        let slot = context.slot_of(device)?;
        let has = |bits| properties & bits != 0;
        let known = !has(!(Self::SUPPORTED_PROPERTIES | CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT));
        let consistent = (has(CL_QUEUE_ON_DEVICE) || !has(CL_QUEUE_ON_DEVICE_DEFAULT))
            && (has(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) || !has(CL_QUEUE_ON_DEVICE));
        ensure!(known && consistent, CL_INVALID_VALUE, "{properties:#x} is not a valid set of queue properties");
        ensure!(!has(CL_QUEUE_ON_DEVICE), CL_INVALID_QUEUE_PROPERTIES, "device-side queues are not supported");
        exec::guard_exit();
        Ok(Arc::new(Self {
            lifetime: Lifetime::default(),
            context: context.clone(),
            slot,
            engine: device.engine()?,
            properties,
            property_list,
            order: Mutex::default(),
            fault: Mutex::default(),
        }))
    }

    /// The device that it feeds.
    pub fn device(&self) -> &Arc<Device> {
        &self.context.devices()[self.slot]
    }

    /// `CL_QUEUE_PROPERTIES`.
    pub fn properties(&self) -> u64 {
        self.properties
    }

    /// `CL_QUEUE_PROPERTIES_ARRAY`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }

    pub(crate) fn is_profiling(&self) -> bool {
        self.properties & CL_QUEUE_PROFILING_ENABLE != 0
    }

    fn is_in_order(&self) -> bool {
        self.properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0
    }

    /// Hands the device every command that is ready. The others follow as they become so.
    pub fn flush(&self) {
        self.engine.flush();
    }

    /// Blocks until every command so far has ended. Fails if one did and the application has not been told.
    pub fn finish(&self) -> Result<()> {
        let pending = self.order.lock().pending();
        // A failure that matters here is in `fault`.
        pending.iter().rev().for_each(|event| drop(event.wait()));
        self.take_fault().map_or(Ok(()), Err)
    }

    /// Enqueues a marker or a barrier, as its command type says.
    pub fn synchronize(self: &Arc<Self>, request: Enqueue) -> Result<Arc<Event>> {
        self.enqueue(request, &[], Work::Nothing)
    }

    /// Enqueues a kernel with its present arguments.
    pub fn launch(self: &Arc<Self>, request: Enqueue, kernel: &Kernel, range: &NdRange) -> Result<Arc<Event>> {
        ensure!(
            kernel.context() == &self.context,
            CL_INVALID_CONTEXT,
            "the kernel and queue are of different contexts"
        );
        let (work, uses) = kernel.prepare(self.slot, range)?;
        self.enqueue(request, &uses, work)
    }

    fn enqueue(self: &Arc<Self>, mut request: Enqueue, uses: &[Use], work: Work) -> Result<Arc<Event>> {
        let foreign = request.wait_list.iter().any(|event| event.context() != &self.context);
        ensure!(!foreign, CL_INVALID_CONTEXT, "an event of the wait list belongs to another context");
        let event = Event::for_command(self, request.command_type);
        if self.context.devices().len() > 1 && !uses.is_empty() {
            request.wait_list = vec![self.bring_here(uses, request.wait_list, &event)];
        }
        let command = self.command(event.clone(), request.wait_list, work);
        if request.blocking {
            command.enqueue_blocking();
            event.outcome()?;
        } else {
            command.enqueue();
        }
        Ok(event)
    }

    /// Enqueues what gets memory objects to this device for `user`, once `needs` have completed.
    fn bring_here(self: &Arc<Self>, uses: &[Use], needs: Vec<Arc<Event>>, user: &Arc<Event>) -> Arc<Event> {
        let (uses, slot, user) = (uses.to_vec(), self.slot, user.clone());
        let work = Work::host(false, move || {
            if uses.iter().any(|used| used.is_pipe) {
                user.context().take_turn_with_pipes(&user);
            }
            uses.iter().try_for_each(|used| used.bring_to(user.context(), slot))
        });
        let event = Event::for_command(self, CL_COMMAND_MIGRATE_MEM_OBJECTS);
        self.command(event.clone(), needs, work).enqueue();
        event
    }

    /// Gives a command its place in the order.
    fn command(&self, event: Arc<Event>, needs: Vec<Arc<Event>>, work: Work) -> Command {
        let command_type = event.command_type();
        let after_all = needs.is_empty() && matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let mut order = self.order.lock();
        let follows = if after_all { order.pending() } else { order.barrier.upgrade().into_iter().collect() };
        if after_all {
            order.loose.clear();
        }
        if self.is_in_order() || command_type == CL_COMMAND_BARRIER {
            order.barrier = Arc::downgrade(&event);
        } else {
            if order.loose.len() == order.loose.capacity() {
                order.loose.retain(|event| event.strong_count() > 0);
            }
            order.loose.push(Arc::downgrade(&event));
        }
        Command { engine: self.engine, work, follows, needs, event }
    }

    /// The result that a command ends with, given its own.
    ///
    /// Few applications look at every event, so after a failure the later commands of an in-order queue fail too, until
    /// one of them has told the application. Otherwise it would read wrong results with no error.
    pub(crate) fn account_for(&self, result: Result<()>) -> Result<()> {
        match result {
            Ok(()) => self.fault.lock().clone().filter(|_| self.is_in_order()).map_or(Ok(()), Err),
            Err(error) if error.code() == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST => Err(error),
            Err(error) => {
                let (context, message) = (self.context.clone(), format!("a command failed: {error}"));
                complain!("{message}");
                exec::CALLBACKS.post(move || context.notify(&message));
                self.fault.lock().get_or_insert_with(|| error.clone());
                Err(error)
            }
        }
    }

    pub(crate) fn take_fault(&self) -> Option<Error> {
        self.fault.lock().take()
    }
}

impl Order {
    fn pending(&self) -> SmallVec<[Arc<Event>; 1]> {
        std::iter::once(&self.barrier).chain(&self.loose).filter_map(Weak::upgrade).collect()
    }
}
