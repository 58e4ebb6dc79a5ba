//! Contexts: the devices among which objects are shared.

use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};
use scoria_scheduler::{Event, call_unless_deep};

use crate::device::Device;
use crate::error::{Result, error};
use crate::lifetime::Lifetime;
use crate::memory::{Released, SharedHeap};
use crate::queue::DeviceQueues;

/// An object that the application can hold a handle to.
pub trait Object: Send + Sync + 'static {
    /// What happens when it ends.
    fn lifetime(&self) -> &Lifetime;

    /// The context that it belongs to, if it is within one.
    fn owner(&self) -> Option<&Arc<Context>>;
}

/// The application's receiver of error messages.
pub type Notify = Box<dyn Fn(&str) + Send + Sync>;

/// `CL_CONTEXT_MEMORY_INITIALIZE_KHR`: the memory that kernels find full of zeros.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clearing {
    /// `local` memory.
    pub local: bool,
    /// `private` memory.
    pub private: bool,
}

/// A `cl_context`.
pub struct Context {
    devices: Vec<Arc<Device>>,
    properties: Vec<isize>,
    pub(crate) clearing: Clearing,
    notify: Option<Notify>,
    last_pipe_user: Mutex<Option<Arc<Event>>>,
    shared: SharedHeap,
    pub(crate) released: Released,
    /// For each device.
    device_queues: Vec<Mutex<DeviceQueues>>,
    lifetime: Lifetime,
}

impl Context {
    /// Opens `devices`, which may repeat and must not be empty. `properties` is kept only to be given back.
    pub fn new(
        devices: &[Arc<Device>],
        clearing: Clearing,
        properties: Vec<isize>,
        notify: Option<Notify>,
    ) -> Result<Arc<Self>> {
        let mut distinct = Vec::new();
        for device in devices {
            device
                .engine()
                .and_then(|engine| Ok(engine.check_alive()?))
                .map_err(|cause| error!(CL_DEVICE_NOT_AVAILABLE, "{}", cause.message()))?;
            if !distinct.contains(device) {
                distinct.push(device.clone());
            }
        }
        Ok(Arc::new(Self {
            device_queues: distinct.iter().map(|_| Mutex::default()).collect(),
            devices: distinct,
            properties,
            clearing,
            notify,
            last_pipe_user: Mutex::default(),
            shared: SharedHeap::default(),
            released: Released::default(),
            lifetime: Lifetime::default(),
        }))
    }

    /// Its devices, each once.
    pub fn devices(&self) -> &[Arc<Device>] {
        &self.devices
    }

    /// The property list that it was made with.
    pub fn properties(&self) -> &[isize] {
        &self.properties
    }

    /// Passes a message to the application's callback, if it gave one. No lock may be held.
    pub fn notify(&self, message: &str) {
        if let Some(notify) = &self.notify {
            call_unless_deep(|| notify(message));
        }
    }

    /// Blocks until the command that last took a turn has ended. This keeps kernels on different devices from sharing a
    /// pipe; on one device, barriers do. `user` must be ready to run, or it could hold up the others for ever.
    pub(crate) fn take_turn_with_pipes(&self, user: Arc<Event>) {
        let previous = self.last_pipe_user.lock().replace(user);
        // Its failure is its own queue's concern.
        drop(previous.map(|event| event.wait()));
    }

    pub(crate) fn shared(&self) -> &SharedHeap {
        &self.shared
    }

    pub(crate) fn device_queues(&self, slot: usize) -> MutexGuard<'_, DeviceQueues> {
        self.device_queues[slot].lock()
    }

    /// The position of a device among [`devices`](Self::devices).
    pub(crate) fn slot_of(&self, device: &Device) -> Result<usize> {
        let slot = self.devices.iter().position(|member| **member == *device);
        slot.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not in the context"))
    }
}

impl PartialEq for Context {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}

impl Object for Context {
    fn lifetime(&self) -> &Lifetime {
        &self.lifetime
    }

    fn owner(&self) -> Option<&Arc<Context>> {
        None
    }
}

impl Object for Device {
    fn lifetime(&self) -> &Lifetime {
        &self.lifetime
    }

    fn owner(&self) -> Option<&Arc<Context>> {
        None
    }
}

/// Implements [`Object`] for a type with the fields `lifetime` and `context`.
macro_rules! context_object {
    ($type:ty) => {
        impl $type {
            /// The context that it belongs to.
            pub fn context(&self) -> &std::sync::Arc<$crate::context::Context> {
                &self.context
            }
        }

        impl $crate::context::Object for $type {
            fn lifetime(&self) -> &$crate::lifetime::Lifetime {
                &self.lifetime
            }

            fn owner(&self) -> Option<&std::sync::Arc<$crate::context::Context>> {
                Some(&self.context)
            }
        }
    };
}

pub(crate) use context_object;
