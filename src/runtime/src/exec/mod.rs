//! Runs commands.
//!
//! A [`Command`] waits, parked on another's [`Progress`], until it may run. Device work is then recorded into the
//! open batch of its device's [`Engine`], and host work runs on the spot or on the engine's transfer thread.

mod arena;
mod batch;
mod command;
mod engine;
mod gate;
mod progress;
mod worker;

pub(crate) use arena::Lease;
pub(crate) use batch::{Access, Recorder};
pub(crate) use command::{Command, DeviceWork, Ready, Work};
pub(crate) use engine::{Engine, Ticket};
pub(crate) use gate::guard_exit;
pub use progress::Times;
pub(crate) use progress::{Progress, Stage};

/// The thread that calls the application back, so that a callback can neither stall commands nor meet a lock that its
/// own thread holds.
pub(crate) static CALLBACKS: worker::Worker = worker::Worker::new("scoria-callback");
