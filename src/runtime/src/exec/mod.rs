//! Runs commands.
//!
//! A [`Command`] waits, parked on another's [`Progress`], until it may run. Host work then runs on the spot or on the
//! transfer thread. Device work goes to its device's [`Engine`], in four steps:
//!
//! | Step | Where | What |
//! |---|---|---|
//! | Plan | `plan` | What to do, which never changes, apart from how far one run of it has come |
//! | Record | `encoder`, `pace` | As much as the open batch has time for |
//! | Submit | `schedule` | When the batch is full or wanted, and only a little ahead of the device |
//! | Complete | `batch` | Ends the commands, and learns from the time that they took |

mod batch;
mod command;
mod encoder;
mod engine;
mod event;
pub(crate) mod gate;
mod plan;
mod schedule;
mod secondary;
mod staging;
mod timeslice;
mod transient;
mod worker;

pub(crate) use command::{Command, Ready, Work};
pub(crate) use encoder::{Access, Encoder};
pub(crate) use engine::{Engine, Ticket};
pub use event::Times;
pub(crate) use event::{Ending, Progress, Stage};
pub(crate) use plan::{Plan, Recorded, Run};
pub(crate) use secondary::Sequence;
pub(crate) use staging::StagingBuffer;
pub(crate) use timeslice::{CostModel, Dispatch, Sizes};
pub(crate) use transient::Lease;
pub(crate) use worker::{Workers, spawn};

/// The thread that calls the application back, so that a callback can neither stall commands nor meet a lock that its
/// own thread holds.
pub(crate) static CALLBACKS: Workers = Workers::one("scoria-callback");
