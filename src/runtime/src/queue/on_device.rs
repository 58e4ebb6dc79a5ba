//! Device queues. Each only says how much room a [tree of launches](crate::device_enqueue) has for its commands.

use std::sync::{Arc, Weak};

use opencl_sys::CL_QUEUE_ON_DEVICE_DEFAULT;
use scoria_compiler::abi::device_queues::QUEUES;

use super::Queue;
use crate::context::Context;
use crate::device::Device;
use crate::error::{Result, ensure, error};

/// Those of one device in a context.
#[derive(Default)]
pub(crate) struct DeviceQueues {
    all: [Weak<Queue>; QUEUES],
    default: Weak<Queue>,
}

/// What a device queue has that others lack.
#[derive(Clone, Copy)]
pub(crate) struct OnDevice {
    /// What kernels know it by, from 1 on.
    pub handle: u32,
    pub bytes: u32,
}

impl DeviceQueues {
    pub fn all(&self) -> impl Iterator<Item = Arc<Queue>> {
        self.all.iter().filter_map(Weak::upgrade)
    }

    pub fn default_queue(&self) -> Option<Arc<Queue>> {
        self.default.upgrade()
    }
}

impl Queue {
    /// `CL_DEVICE_MAX_ON_DEVICE_QUEUES`. Applications create so many beside the default one.
    pub const MAX_ON_DEVICE: u32 = QUEUES as u32 - 1;
    /// `CL_DEVICE_MAX_ON_DEVICE_EVENTS`.
    pub const MAX_DEVICE_EVENTS: u32 = scoria_compiler::abi::device_queues::EVENTS;
    /// `CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE`.
    pub const PREFERRED_BYTES: u32 = 4 << 20;
    /// `CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE`.
    pub const MAX_BYTES: u32 = 32 << 20;

    /// Makes it a device queue of so many bytes. If it is to be the default one and there is one, that is given
    /// instead.
    pub(super) fn put_on_device(self, bytes: Option<u64>) -> Result<Arc<Self>> {
        let bytes = bytes.unwrap_or(Self::PREFERRED_BYTES.into());
        let most = Self::MAX_BYTES;
        ensure!(bytes <= most.into(), CL_INVALID_VALUE, "a device queue takes at most {most} bytes, not {bytes}");
        let context = self.context.clone();
        let is_default = self.properties() & CL_QUEUE_ON_DEVICE_DEFAULT != 0;
        let mut queues = context.device_queues(self.slot);
        if let Some(existing) = is_default.then(|| queues.default_queue()).flatten() {
            return Ok(existing);
        }
        let place = queues.all.iter().position(|queue| queue.strong_count() == 0);
        let place =
            place.ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "a context has at most {QUEUES} queues on a device"))?;
        let mut queue = self;
        queue.on_device = Some(OnDevice { handle: place as u32 + 1, bytes: bytes as u32 });
        let queue = Arc::new(queue);
        queues.all[place] = Arc::downgrade(&queue);
        if is_default {
            queues.default = Arc::downgrade(&queue);
        }
        Ok(queue)
    }

    pub(crate) fn on_device(&self) -> Option<OnDevice> {
        self.on_device
    }

    /// `CL_QUEUE_SIZE`.
    pub fn size(&self) -> Result<u32> {
        self.on_device
            .map(|own| own.bytes)
            .ok_or_else(|| error!(CL_INVALID_COMMAND_QUEUE, "the queue is not on a device"))
    }

    /// Fails unless the host can enqueue commands to it.
    pub fn check_on_host(&self) -> Result<()> {
        ensure!(self.on_device.is_none(), CL_INVALID_COMMAND_QUEUE, "only kernels can use a device queue");
        Ok(())
    }

    /// The default queue on its device.
    pub fn device_default(&self) -> Option<Arc<Self>> {
        self.context.device_queues(self.slot).default_queue()
    }

    /// Makes it the default queue on the device at `slot`, for the kernels that are enqueued later.
    pub fn make_default(self: &Arc<Self>, context: &Arc<Context>, device: &Device) -> Result<()> {
        let is_there = context.slot_of(device)? == self.slot && context == &self.context && self.on_device.is_some();
        ensure!(is_there, CL_INVALID_COMMAND_QUEUE, "the queue is not on that device of that context");
        context.device_queues(self.slot).default = Arc::downgrade(self);
        Ok(())
    }
}
