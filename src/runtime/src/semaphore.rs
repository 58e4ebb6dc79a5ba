//! Binary semaphores, and the sync files that stand for their signals.
//!
//! The host pairs signals with waits. No Vulkan queue ever waits, since all of a device's queues share one.

use std::collections::VecDeque;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::{Condvar, Mutex};
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::retry_on_intr;
use scoria_scheduler::{self as scheduler, DeviceWork, Encoder, Engine, Promise, Recorded, Work, exit, spawn};

use crate::context::{Context, context_object};
use crate::device::Device;
use crate::error::{Result, ensure, error};
use crate::lifetime::Lifetime;

/// A `cl_semaphore_khr`.
pub struct Semaphore {
    lifetime: Lifetime,
    context: Arc<Context>,
    device: Arc<Device>,
    is_exportable: bool,
    is_imported: bool,
    property_list: Vec<u64>,
    state: Mutex<State>,
}

context_object!(Semaphore);

/// How a semaphore meets other APIs.
pub enum Sharing {
    /// It does not.
    Private,
    /// Its signals can be exported as sync files.
    Exported,
    /// Its first signal is that of a sync file, where none stands for one that has happened.
    Imported(Option<OwnedFd>),
}

#[derive(Default)]
struct State {
    /// How the signals ended that no wait has taken. A program that keeps to the rules has at most one.
    signals: VecDeque<scheduler::Result<()>>,
    waits: VecDeque<Promise>,
    /// What the next wait to be enqueued is for, in place of a signal.
    import: Option<Option<OwnedFd>>,
    /// The last signal that was enqueued, unless a wait or an export has followed it.
    exportable: Option<Arc<Outbound>>,
}

/// One signal of a semaphore.
#[derive(Clone)]
pub(crate) struct Signal {
    semaphore: Arc<Semaphore>,
    outbound: Option<Arc<Outbound>>,
    is_delivered: Arc<AtomicBool>,
}

/// The device's share in a signal that can be exported.
struct Outbound {
    signal: Arc<scoria_platform::Signal>,
    engine: &'static Engine,
    /// Once it is in a batch or has failed: which.
    recorded: Mutex<Option<scheduler::Result<()>>>,
    changed: Condvar,
    /// Whether an export has taken it, or its semaphore has it. It changes under the semaphore's lock.
    is_spent: AtomicBool,
}

impl Semaphore {
    /// One that is not signalled, for the given device or else the context's only one.
    pub fn new(
        context: &Arc<Context>,
        device: Option<&Arc<Device>>,
        sharing: Sharing,
        property_list: Vec<u64>,
    ) -> Result<Arc<Self>> {
        let device = match (device, context.devices()) {
            (Some(device), _) => context.slot_of(device).map(|_| device)?,
            (None, [only]) => only,
            (None, _) => {
                return Err(error!(CL_INVALID_PROPERTY, "the context has several devices, so one must be named"));
            }
        };
        let is_able = matches!(sharing, Sharing::Private) || device.capabilities().sync_files;
        ensure!(is_able, CL_INVALID_DEVICE, "the device does not have sync files");
        let is_exportable = matches!(sharing, Sharing::Exported);
        let import = if let Sharing::Imported(file) = sharing { Some(file) } else { None };
        Ok(Arc::new(Self {
            lifetime: Lifetime::default(),
            context: context.clone(),
            device: device.clone(),
            is_exportable,
            is_imported: import.is_some(),
            property_list,
            state: Mutex::new(State { import, ..State::default() }),
        }))
    }

    /// The device whose queues can use it.
    pub fn device(&self) -> &Arc<Device> {
        &self.device
    }

    /// `CL_SEMAPHORE_EXPORTABLE_KHR`.
    pub fn is_exportable(&self) -> bool {
        self.is_exportable
    }

    /// `CL_SEMAPHORE_PROPERTIES_KHR`.
    pub fn property_list(&self) -> &[u64] {
        &self.property_list
    }

    /// `CL_SEMAPHORE_PAYLOAD_KHR`.
    pub fn is_signalled(&self) -> bool {
        let state = self.state.lock();
        let is_ready =
            |file: &OwnedFd| poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Default::default())) == Ok(1);
        state.import.as_ref().map_or(!state.signals.is_empty(), |import| import.as_ref().is_none_or(is_ready))
    }

    /// Gives one that was made from a sync file another.
    pub fn import_again(&self, file: Option<OwnedFd>) -> Result<()> {
        ensure!(self.is_imported, CL_INVALID_SEMAPHORE_KHR, "the semaphore was not made from a sync file");
        self.state.lock().import = Some(file);
        Ok(())
    }

    /// Takes the last signal that was enqueued, as a wait would, and gives its sync file, or none if it has happened.
    ///
    /// It blocks until the signal has been submitted, as Vulkan requires.
    pub fn export(&self) -> Result<Option<OwnedFd>> {
        ensure!(self.is_exportable, CL_INVALID_VALUE, "the semaphore was not created for export");
        let mut state = self.state.lock();
        let outbound =
            state.exportable.take().ok_or_else(|| error!(CL_INVALID_OPERATION, "no signal has been enqueued"))?;
        if outbound.is_spent.swap(true, Relaxed) {
            state.signals.pop_back();
        }
        drop(state);
        let mut recorded = outbound.recorded.lock();
        outbound.changed.wait_while(&mut recorded, |recorded| recorded.is_none());
        let result = recorded.clone();
        drop(recorded);
        result.unwrap_or(Ok(()))?;
        outbound.engine.submit();
        Ok(outbound.signal.export()?)
    }

    pub(crate) fn signal(self: &Arc<Self>, engine: &'static Engine) -> Result<Signal> {
        let outbound = || {
            let (signal, (recorded, changed, is_spent)) =
                (scoria_platform::Signal::new(engine.vulkan())?, Default::default());
            Ok(Arc::new(Outbound { signal, engine, recorded, changed, is_spent }))
        };
        let outbound: Result<_> = self.is_exportable.then(outbound).transpose();
        Ok(Signal { semaphore: self.clone(), outbound: outbound?, is_delivered: Arc::default() })
    }

    /// The work of a wait that is being enqueued.
    pub(crate) fn wait(self: &Arc<Self>) -> Work {
        let mut state = self.state.lock();
        state.exportable = None;
        match state.import.take() {
            Some(None) => Work::Nothing,
            Some(Some(file)) => Work::deferred(|promise| watch(file, promise)),
            None => {
                let semaphore = self.clone();
                Work::deferred(move |promise| {
                    let mut state = semaphore.state.lock();
                    let Some(signal) = state.signals.pop_front() else { return state.waits.push_back(promise) };
                    drop(state);
                    promise.end(signal, None);
                })
            }
        }
    }
}

/// Ends a wait when a sync file is signalled, on a thread that does nothing else.
fn watch(file: OwnedFd, promise: Promise) {
    // Without the thread the promise is dropped, which fails the wait.
    drop(spawn("scoria-sync", move || {
        let mut watched = [PollFd::new(&file, PollFlags::IN)];
        let is_signalled =
            retry_on_intr(|| poll(&mut watched, None)).is_ok() && watched[0].revents().contains(PollFlags::IN);
        let result = is_signalled
            .then_some(())
            .ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "a sync file broke before it was signalled"));
        exit::pass(|| promise.end(result.map_err(Into::into), None));
    }));
}

impl Signal {
    pub fn device_work(&self) -> Option<Work> {
        self.outbound.clone().map(|outbound| Work::device(Signalling(outbound)))
    }

    /// Makes it the one that an export takes, now that it has been enqueued.
    pub fn announce(&self) {
        self.semaphore.state.lock().exportable.clone_from(&self.outbound);
    }

    /// Passes on its result, unless it has. No lock may be held.
    pub fn deliver(&self, result: scheduler::Result<()>) {
        self.outbound.iter().for_each(|outbound| outbound.note_recorded(result.clone()));
        let mut state = self.semaphore.state.lock();
        if self.is_delivered.swap(true, Relaxed)
            || self.outbound.as_ref().is_some_and(|own| own.is_spent.swap(true, Relaxed))
        {
            return;
        }
        let Some(wait) = state.waits.pop_front() else { return state.signals.push_back(result) };
        drop(state);
        wait.end(result, None);
    }
}

impl Outbound {
    fn note_recorded(&self, result: scheduler::Result<()>) {
        let mut recorded = self.recorded.lock();
        if recorded.is_none() || result.is_err() {
            *recorded = Some(result);
        }
        self.changed.notify_all();
    }
}

struct Signalling(Arc<Outbound>);

impl DeviceWork for Signalling {
    fn record(&mut self, encoder: &mut Encoder) -> scheduler::Result<Recorded> {
        encoder.commands_for([]).signal(&self.0.signal);
        self.0.note_recorded(Ok(()));
        Ok(Recorded::Wholly)
    }
}
