//! Why a command failed.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// The result of a command, or of one of its steps.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a command failed.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// Vulkan failed.
    #[error(transparent)]
    Vulkan(#[from] scoria_platform::Error),
    /// The system refused a thread, for this reason.
    #[error("cannot start a thread: {0}")]
    Thread(String),
    /// Some work panicked with this message.
    #[error("internal error in Scoria: {0}")]
    Panic(String),
    /// Its [`Promise`](crate::Promise) was dropped.
    #[error("what the command waited for can no longer happen")]
    Abandoned,
    /// An event of its wait list failed. This is the first cause, however long the chain of events.
    #[error(transparent)]
    Dependency(Box<Self>),
    /// It failed before any of it reached the device.
    #[error(transparent)]
    NotRun(Box<Self>),
    /// An error of the scheduler's client.
    #[error(transparent)]
    Client(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps an error of the client.
    pub fn client(error: impl std::error::Error + Send + Sync + 'static) -> Self {
        Self::Client(Arc::new(error))
    }

    /// The error that stands for a panic.
    pub fn from_panic(payload: &(dyn Any + Send)) -> Self {
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Self::Panic(text.unwrap_or("unknown").into())
    }

    /// What went wrong in the first place.
    pub fn root(&self) -> &Self {
        match self {
            Self::Dependency(cause) | Self::NotRun(cause) => cause.root(),
            other => other,
        }
    }

    /// The root, if that is a client's error of this type.
    pub fn downcast_ref<T: std::error::Error + 'static>(&self) -> Option<&T> {
        if let Self::Client(error) = self.root() { error.downcast_ref() } else { None }
    }

    /// The error of a command that waited for one which ended with this.
    pub fn for_dependent(&self) -> Self {
        Self::Dependency(self.root().clone().into())
    }

    /// The same error, for a command of which nothing has run.
    pub fn not_run(self) -> Self {
        Self::NotRun(self.into())
    }

    /// The same error, for a command of which some may have run.
    pub fn partly_run(self) -> Self {
        if let Self::NotRun(cause) = self { *cause } else { self }
    }
}

/// Runs `work`, turning a panic into an error, so that whatever waits for it still gets an answer.
pub fn contain<T, E: From<Error>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, E> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic).into()))
}
