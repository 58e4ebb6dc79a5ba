//! Devices: one for each usable Vulkan device, opened when a context first needs it.

mod features;
mod probe;
mod transfer_kernel;

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use scoria_compiler::target::Target;
use scoria_device::{Capabilities, Class, Limits, ReportedProperties, Tuning};
use scoria_platform::{Adapter, Allocation, Identity, Placement};
use scoria_scheduler::{Engine, Settings, Throttle};

pub use features::NamedVersion;
use transfer_kernel::TransferKernel;

use crate::config::CONFIG;
use crate::error::Result;
use crate::lifetime::Lifetime;
use crate::log::{complain, info};
use crate::stack::with_room;
use crate::trace::Track;

/// Enough launches with large buffers of their own to keep a device busy.
const MAX_LARGE_LAUNCHES: usize = 4;

static DEVICES: LazyLock<Vec<Arc<Device>>> = LazyLock::new(|| {
    let adapters = with_room(|| scoria_platform::adapters(|reason| complain!("{reason}")));
    let adapters = adapters.inspect_err(|error| complain!("no devices: {error}")).unwrap_or_default();
    CONFIG.choose(adapters).into_iter().map(Device::new).collect()
});

/// A `cl_device_id`. Devices last as long as the process.
pub struct Device {
    adapter: Adapter,
    device_properties: OnceLock<ReportedProperties>,
    vulkan: Mutex<Option<Arc<scoria_platform::Device>>>,
    engine: OnceLock<Result<&'static Engine>>,
    order_word: OnceLock<Arc<Allocation>>,
    target: OnceLock<Result<Target>>,
    shares_addresses: OnceLock<bool>,
    transfer_kernel: TransferKernel,
    /// The number of its queues that have a high priority.
    pub(crate) urgent_queues: AtomicUsize,
    /// The limits on launches that have a `printf` buffer, and on those that have a device queue.
    pub(crate) printing: Arc<Throttle>,
    pub(crate) enqueuing: Arc<Throttle>,
    pub(crate) lifetime: Lifetime,
}

fn observe_submission(time: Duration) {
    static LONGEST: AtomicU64 = AtomicU64::new(0);
    let milliseconds = time.as_millis() as u64;
    if LONGEST.fetch_max(milliseconds, Relaxed) < milliseconds {
        info!("the longest submission so far took {milliseconds} ms");
    }
}

impl Device {
    /// The alignment in bytes of every buffer and sub-buffer: that of `long16`.
    pub const BUFFER_ALIGNMENT: u64 = 128;
    /// The bytes that a kernel's arguments may take together.
    pub const MAX_PARAMETER_BYTES: usize = 4096;
    /// The bytes of output that a launch can count on `printf` to hold.
    pub const PRINTF_BYTES: usize = crate::printf::TEXT_BYTES;
    /// The largest packet of a pipe.
    pub const MAX_PACKET_BYTES: u32 = 1 << 16;

    /// All devices that `SCORIA_DEVICE` allows, the most capable first.
    pub fn all() -> &'static [Arc<Self>] {
        &DEVICES
    }

    fn new(mut adapter: Adapter) -> Arc<Self> {
        CONFIG.switch(&mut adapter.description);
        let Adapter { identity, description, .. } = &adapter;
        info!("device {}: {}, {:?}, {:?}", identity.name, identity.driver, description.bugs, description.tuning);
        Arc::new(Self {
            adapter,
            device_properties: OnceLock::new(),
            vulkan: Mutex::default(),
            engine: OnceLock::new(),
            order_word: OnceLock::new(),
            urgent_queues: AtomicUsize::new(0),
            printing: Throttle::new(MAX_LARGE_LAUNCHES),
            enqueuing: Throttle::new(MAX_LARGE_LAUNCHES),
            target: OnceLock::new(),
            shares_addresses: OnceLock::new(),
            transfer_kernel: TransferKernel::default(),
            lifetime: Lifetime::default(),
        })
    }

    /// Its names and numbers.
    pub fn identity(&self) -> &Identity {
        &self.adapter.identity
    }

    /// Its limits.
    pub fn limits(&self) -> &Limits {
        &self.adapter.description.limits
    }

    /// Its optional abilities, less those that `SCORIA_DISABLE` names.
    pub fn capabilities(&self) -> &Capabilities {
        &self.adapter.description.has
    }

    pub(crate) fn tuning(&self) -> &Tuning {
        &self.adapter.description.tuning
    }

    /// The minor number of its version of OpenCL 3.
    pub fn minor_version(&self) -> u32 {
        self.capabilities().meets_opencl_3_1().into()
    }

    /// Whether it falls short of the full profile.
    pub fn is_embedded(&self) -> bool {
        !self.limits().meet_full_profile()
    }

    /// Its class.
    pub fn class(&self) -> Class {
        self.adapter.description.class
    }

    /// The class that applications are told, which `SCORIA_DEVICE_TYPE` may change.
    pub fn presented_class(&self) -> Class {
        CONFIG.presented_class.unwrap_or(self.class())
    }

    /// Its units, clock, cache and timer.
    pub fn device_properties(&self) -> &ReportedProperties {
        self.device_properties.get_or_init(|| CONFIG.report(self.adapter.device_properties()))
    }

    /// Whether it can be used: it has neither failed to open nor been lost.
    pub fn is_available(&self) -> bool {
        self.engine.get().is_none_or(|engine| engine.as_ref().is_ok_and(|engine| engine.check_alive().is_ok()))
    }

    /// Whether it has shared virtual memory, which applications expect to be as fast as a buffer.
    pub fn shares_virtual_memory(&self) -> bool {
        self.capabilities().unified_memory && self.shares_addresses()
    }

    /// Whether it and the host may write neighbouring bytes of shared memory at once.
    pub fn shares_finely(&self) -> bool {
        self.capabilities().int8 && self.capabilities().int16 && self.shares_addresses()
    }

    /// Whether its atomics and the host's exclude one another. Vulkan does not promise that of a GPU.
    pub fn shares_atomics(&self) -> bool {
        self.class() == Class::Cpu && self.shares_finely()
    }

    /// Whether memory can have one address here and on the host. The first call opens the device, to try.
    pub fn shares_addresses(&self) -> bool {
        // A probe that fails, for want of memory, is tried again next time.
        let probe = || self.vulkan().ok()?.shares_addresses().ok();
        let known =
            || self.shares_addresses.get().or_else(|| probe().map(|seen| self.shares_addresses.get_or_init(|| seen)));
        self.capabilities().shared_addresses && known() == Some(&true)
    }

    /// What the compiler needs to know. The first call on a new device or driver runs a probe on it.
    pub fn target(&self) -> Result<&Target> {
        self.target.get_or_init(|| with_room(|| probe::target(self))).as_ref().map_err(Clone::clone)
    }

    /// The bits that shaders must set in a pointer that may lead to shared memory.
    pub(crate) fn address_tag(&self) -> Result<u64> {
        Ok(if self.shares_addresses() { self.engine()?.vulkan().address_tag()? } else { 0 })
    }

    /// The open Vulkan device. Opening it starts no thread of Scoria's, so a forked child can still have one of its
    /// own.
    pub(crate) fn vulkan(&self) -> Result<Arc<scoria_platform::Device>> {
        let mut open = self.vulkan.lock();
        // To close a parent's device could wait for threads that this process lacks.
        std::mem::forget(open.take_if(|vulkan| vulkan.is_inherited()));
        if let Some(vulkan) = &*open {
            return Ok(vulkan.clone());
        }
        Ok(open.insert(with_room(|| scoria_platform::Device::open(&self.adapter))?).clone())
    }

    pub(crate) fn engine(&self) -> Result<&'static Engine> {
        let start = || {
            scoria_platform::fork::note_use();
            let settings = Settings { budget: CONFIG.submission_time(self.class()), observe_submission };
            Ok(Engine::start(self.vulkan()?, settings)?)
        };
        self.engine.get_or_init(start).clone()
    }

    /// The bytes on which sequentially consistent atomics take turns. Their value is not used, so they need no barrier.
    pub(crate) fn order_word(&self) -> Result<Arc<Allocation>> {
        if let Some(word) = self.order_word.get() {
            return Ok(word.clone());
        }
        let word = self.engine()?.vulkan().allocate(16, Self::BUFFER_ALIGNMENT, Placement::Device)?;
        Ok(self.order_word.get_or_init(|| word.into()).clone())
    }

    /// Its row in the trace.
    pub(crate) fn track(&self) -> Track<'_> {
        Track::Device(DEVICES.iter().take_while(|other| ***other != *self).count(), &self.identity().name)
    }

    /// All that tells this device and its Vulkan driver from others, for cache keys.
    pub(crate) fn fingerprint(&self) -> impl std::hash::Hash {
        let Identity { name, driver, device_uuid, driver_uuid, pipeline_cache_uuid, .. } = self.identity();
        (name, driver, device_uuid, driver_uuid, pipeline_cache_uuid)
    }
}

impl PartialEq for Device {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }
}
