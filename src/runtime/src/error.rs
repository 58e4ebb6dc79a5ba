//! Errors: the specification's code, and the cause in words.

use std::fmt;

use scoria_scheduler as scheduler;

pub(crate) use crate::{ensure, error, fail};

/// The result of an OpenCL call.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call or a command failed. Make one with [`error!`](crate::error!) or [`ensure!`](crate::ensure!).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Details {
    code: i32,
    name: &'static str,
    message: String,
}

/// The result of a user event that was set to a negative status. The application asked for it, so nothing went wrong.
#[derive(Debug, thiserror::Error)]
#[error("a user event was set to {0}")]
pub(crate) struct Cancelled(pub i32);

impl Error {
    /// An error with a negative `code` called `name`.
    #[cold]
    pub fn new(code: i32, name: &'static str, message: String) -> Self {
        Self(Box::new(Details { code, name, message }))
    }

    /// The code that the application gets.
    pub fn code(&self) -> i32 {
        self.0.code
    }

    /// The cause.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The error that stands for a panic inside the driver.
    pub fn from_panic(payload: &(dyn std::any::Any + Send)) -> Self {
        scheduler::Error::from_panic(payload).into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.0.name, self.0.message)
    }
}

impl std::error::Error for Error {}

impl From<scoria_platform::Error> for Error {
    fn from(error: scoria_platform::Error) -> Self {
        scheduler::Error::from(error).into()
    }
}

impl From<scoria_compiler::Error> for Error {
    fn from(error: scoria_compiler::Error) -> Self {
        error!(CL_OUT_OF_RESOURCES, "{error}")
    }
}

impl From<scheduler::Error> for Error {
    fn from(error: scheduler::Error) -> Self {
        use scheduler::Error::*;
        match error {
            NotRun(cause) => (*cause).into(),
            Dependency(cause) => {
                error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{}", Self::from(*cause).message())
            }
            Vulkan(scoria_platform::Error::HostMemory) | Thread(_) => error!(CL_OUT_OF_HOST_MEMORY, "{error}"),
            _ if let Some(own) = error.downcast_ref::<Self>() => own.clone(),
            _ if let Some(Cancelled(status)) = error.downcast_ref() => {
                Self::new(*status, "user error", error.to_string())
            }
            _ => error!(CL_OUT_OF_RESOURCES, "{error}"),
        }
    }
}

impl From<Error> for scheduler::Error {
    fn from(error: Error) -> Self {
        Self::client(error)
    }
}

/// An [`Error`] from the name of a code and a format string.
#[macro_export]
macro_rules! error {
    ($code:ident, $($message:tt)+) => {
        $crate::Error::new($crate::codes::$code, stringify!($code), format!($($message)+))
    };
}

/// Returns an [`error!`].
#[macro_export]
macro_rules! fail {
    ($($error:tt)+) => {
        return Err($crate::error!($($error)+))
    };
}

/// Returns an [`error!`] unless a condition holds.
#[macro_export]
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {
        if !$condition {
            $crate::fail!($($error)+);
        }
    };
}
