//! Runs commands in the order of their dependencies, on the host and on Vulkan devices. It knows no OpenCL object.
//!
//! A [`Command`] is parked on an [`Event`] until it may run. Host work then runs on the spot or on the transfer thread.
//! [`DeviceWork`] goes to its device's [`Engine`]:
//!
//! | Step | Module | What happens |
//! |---|---|---|
//! | Accept | `schedule` | It gets a number, which is its place in the device's order |
//! | Record | `encoder`, `hazards`, `timeslice` | As much of it as the open batch has time for, behind a barrier if need be |
//! | Submit | `engine` | The batch goes to Vulkan |
//! | Complete | `batch` | Its [`Completion`] has the last word, and then its event ends |

mod batch;
mod callback;
mod clock;
mod command;
mod encoder;
mod engine;
mod error;
mod event;
pub mod exit;
mod hazards;
mod lists;
mod schedule;
mod secondary;
mod throttle;
mod timeslice;
mod transient;
mod watcher;
mod work;
mod workers;

pub use callback::{CALLBACKS, call_back, call_unless_deep};
pub use clock::now;
pub use command::{Command, Completion, Report};
pub use encoder::Encoder;
pub use engine::{Engine, Settings};
pub use error::{Error, Result, contain};
pub use event::{Event, Promise, Status, Times};
pub use hazards::{BufferAccess, Coverage};
pub use lists::ListPool;
pub use secondary::Sequence;
pub use throttle::Throttle;
pub use timeslice::{CostModel, Dispatch};
pub use transient::{Lease, Transient};
pub use work::{DeviceWork, Recorded, Work};
pub use workers::{Workers, spawn};

/// The alignment of the buffers that the scheduler allocates: that of the widest vector.
const ALIGNMENT: u64 = 128;
