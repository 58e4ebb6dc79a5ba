//! The device, its context and its queues.

use std::{ptr, time::Duration};

use cl3::{command_queue, context, device, error_codes, event, info_type::InfoType, platform, types::*};

use crate::{Code, Kernel, Range, Result, must, object};

object!(
    /// A context.
    Context,
    context::release_context
);
object!(
    /// An in-order command queue with profiling.
    Queue,
    command_queue::release_command_queue
);
object!(
    /// An event.
    Event,
    event::release_event
);

/// A context and a queue on the first device of the first platform.
#[derive(Debug)]
pub struct Client {
    queue: Queue,
    context: Context,
    platform: usize,
    device: usize,
}

impl Client {
    /// Opens whatever driver the environment names. Tests use [`testing::client`](crate::testing::client).
    pub fn open() -> Result<Self> {
        Self::open_with(&[])
    }

    /// The same, with these names and values of the context's properties.
    pub fn open_with(properties: &[isize]) -> Result<Self> {
        let list = [properties, &[0]].concat();
        let list = if properties.is_empty() { ptr::null() } else { list.as_ptr() };
        let platform = *platform::get_platform_ids()?.first().ok_or(Code(error_codes::CL_PLATFORM_NOT_FOUND_KHR))?;
        let devices = device::get_device_ids(platform, device::CL_DEVICE_TYPE_ALL)?;
        let device = *devices.first().ok_or(Code(error_codes::CL_DEVICE_NOT_FOUND))?;
        let context = Context(context::create_context(&[device], list, None, ptr::null_mut())?);
        let queue = Queue::new(&context, device, command_queue::CL_QUEUE_PROFILING_ENABLE)?;
        Ok(Self { queue, context, platform: platform.expose_provenance(), device: device.expose_provenance() })
    }

    /// The platform's handle.
    pub fn platform(&self) -> cl_platform_id {
        ptr::with_exposed_provenance_mut(self.platform)
    }

    /// The device's handle.
    pub fn device(&self) -> cl_device_id {
        ptr::with_exposed_provenance_mut(self.device)
    }

    /// The context's handle.
    pub fn context(&self) -> cl_context {
        self.context.raw()
    }

    /// The queue that the client's own methods use.
    pub fn queue(&self) -> &Queue {
        &self.queue
    }

    /// Another queue on the same device, without profiling.
    pub fn new_queue(&self) -> Queue {
        Queue::new(&self.context, self.device(), 0).unwrap()
    }

    /// A device queue of so many bytes, with more `properties` than every one has.
    pub fn device_queue(&self, properties: cl_command_queue_properties, bytes: u64) -> Result<Queue> {
        use command_queue::{
            CL_QUEUE_ON_DEVICE, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, CL_QUEUE_PROPERTIES, CL_QUEUE_SIZE,
        };
        let properties = properties | CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        self.queue_of(&[CL_QUEUE_PROPERTIES.into(), properties, CL_QUEUE_SIZE.into(), bytes])
    }

    /// A queue with these names and values of properties.
    pub fn queue_of(&self, properties: &[u64]) -> Result<Queue> {
        let list = [properties, &[0]].concat();
        // SAFETY: the handles are live and the list ends with 0.
        Ok(Queue(unsafe {
            command_queue::create_command_queue_with_properties(self.context(), self.device(), list.as_ptr())
        }?))
    }

    /// `CL_PLATFORM_NAME`.
    pub fn platform_name(&self) -> String {
        must(platform::get_platform_info(self.platform(), platform::CL_PLATFORM_NAME)).into()
    }

    /// The answer to a device query, as in `cl.info::<String>(CL_DEVICE_NAME)`.
    #[track_caller]
    pub fn info<T: From<InfoType>>(&self, query: cl_device_info) -> T {
        must(device::get_device_info(self.device(), query)).into()
    }

    /// Whether the device lists an extension.
    pub fn has_extension(&self, name: &str) -> bool {
        self.info::<String>(device::CL_DEVICE_EXTENSIONS).split(' ').any(|extension| extension == name)
    }

    /// The most work-items in a group.
    pub fn largest_group(&self) -> usize {
        self.info(device::CL_DEVICE_MAX_WORK_GROUP_SIZE)
    }

    /// Whether the device is the host's CPU, and does not pass for a GPU.
    pub fn is_cpu(&self) -> bool {
        self.info::<u64>(device::CL_DEVICE_TYPE) & device::CL_DEVICE_TYPE_CPU != 0
    }

    /// Whether images may be filtered by hardware, whose weights are coarse.
    pub fn has_texture_units(&self) -> bool {
        !self.is_cpu() && !std::env::var("SCORIA_DISABLE").is_ok_and(|names| names.contains("texture-units"))
    }

    /// Whether the device has shared virtual memory.
    pub fn shares_memory(&self) -> bool {
        self.info::<u64>(device::CL_DEVICE_SVM_CAPABILITIES) != 0
    }

    /// A user event.
    pub fn user_event(&self) -> Event {
        Event(must(event::create_user_event(self.context())))
    }
}

impl Queue {
    fn new(context: &Context, device: cl_device_id, properties: cl_command_queue_properties) -> Result<Self> {
        let list = [command_queue::CL_QUEUE_PROPERTIES.into(), properties, 0];
        // SAFETY: the handles are live and the list ends with 0.
        Ok(Self(unsafe { command_queue::create_command_queue_with_properties(context.raw(), device, list.as_ptr()) }?))
    }

    /// Enqueues a launch with the kernel's present arguments.
    pub fn launch(&self, kernel: &Kernel, range: impl Into<Range>) -> Result<Event> {
        self.launch_after(kernel, range, &[])
    }

    /// Enqueues a launch that waits for `events`.
    pub fn launch_after(&self, kernel: &Kernel, range: impl Into<Range>, events: &[&Event]) -> Result<Event> {
        let mut event = ptr::null_mut();
        self.enqueue(kernel, range.into(), events, Some(&mut event))?;
        Ok(Event(event))
    }

    /// Enqueues a launch without asking for its event.
    pub fn launch_unobserved(&self, kernel: &Kernel, range: impl Into<Range>) -> Result<()> {
        self.enqueue(kernel, range.into(), &[], None)
    }

    fn enqueue(&self, kernel: &Kernel, range: Range, after: &[&Event], event: Option<&mut cl_event>) -> Result<()> {
        let optional = |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(ptr::null(), |sizes| sizes.as_ptr());
        let after: Vec<_> = after.iter().map(|event| event.raw()).collect();
        let status = crate::loader().clEnqueueNDRangeKernel(
            self.raw(),
            kernel.raw(),
            range.dimensions,
            optional(&range.offset),
            range.global.as_ptr(),
            optional(&range.local),
            after.len() as cl_uint,
            if after.is_empty() { ptr::null() } else { after.as_ptr() },
            event.map_or(ptr::null_mut(), ptr::from_mut),
        );
        match status.unwrap_or(error_codes::DLOPEN_FUNCTION_NOT_AVAILABLE) {
            error_codes::CL_SUCCESS => Ok(()),
            code => Err(Code(code)),
        }
    }

    /// `clFlush`.
    pub fn flush(&self) {
        must(command_queue::flush(self.raw()));
    }

    /// `clFinish`.
    pub fn finish(&self) -> Result<()> {
        Ok(command_queue::finish(self.raw())?)
    }
}

impl Event {
    /// Waits for the command, and fails if it did.
    pub fn wait(&self) -> Result<()> {
        Ok(event::wait_for_events(&[self.raw()])?)
    }

    /// `CL_EVENT_COMMAND_EXECUTION_STATUS`.
    pub fn status(&self) -> cl_int {
        must(event::get_event_info(self.raw(), event::CL_EVENT_COMMAND_EXECUTION_STATUS)).into()
    }

    /// Sets a user event's status.
    pub fn set_status(&self, status: cl_int) {
        must(event::set_user_event_status(self.raw(), status));
    }

    /// When the finished command started and ended, on the device's clock.
    pub fn span(&self) -> std::ops::Range<Duration> {
        let time = |query| Duration::from_nanos(must(event::get_event_profiling_info(self.raw(), query)).into());
        time(event::CL_PROFILING_COMMAND_START)..time(event::CL_PROFILING_COMMAND_END)
    }
}
