//! Runs commands.
//!
//! A [`Command`] waits, parked on another's [`Progress`], until it may run. Host work then runs on the spot or on the
//! transfer thread. Device work goes to its device's [`Engine`], in four steps:
//!
//! | Step | Where | What |
//! |---|---|---|
//! | Plan | `plan` | What to do, which never changes, apart from how far one run of it has come |
//! | Record | `recorder`, `pace` | As much as the open batch has time for |
//! | Submit | `schedule` | When the batch is full or wanted, and only a little ahead of the device |
//! | Complete | `batch` | Ends the commands, and learns from the time that they took |

mod arena;
mod batch;
mod command;
mod engine;
pub(crate) mod gate;
mod pace;
mod plan;
mod progress;
mod recorder;
mod schedule;
mod script;
mod stock;
mod worker;

pub(crate) use arena::Lease;
pub(crate) use command::{Command, Ready, Work};
pub(crate) use engine::{Engine, Ticket};
pub(crate) use pace::{Dispatch, Pace, Sizes};
pub(crate) use plan::{Plan, Recorded, Run};
pub use progress::Times;
pub(crate) use progress::{Ending, Progress, Stage};
pub(crate) use recorder::{Access, Recorder};
pub(crate) use script::Script;
pub(crate) use stock::Carrier;
pub(crate) use worker::{Workers, spawn};

/// The thread that calls the application back, so that a callback can neither stall commands nor meet a lock that its
/// own thread holds.
pub(crate) static CALLBACKS: Workers = Workers::one("scoria-callback");
