//! Errors: the specification's code, and the cause in words.

use std::fmt;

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
    origin: Origin,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Origin {
    Call,
    /// The application set a user event to an error.
    Cancellation,
    /// A command failed before any of it reached the device.
    Refusal,
    /// Memory lacks what such a command was to write.
    Omission,
    /// Memory holds what a failed command left.
    Poison,
}

impl Error {
    /// An error with a negative `code` called `name`.
    #[cold]
    pub fn new(code: i32, name: &'static str, message: String) -> Self {
        Self(Box::new(Details { code, name, message, origin: Origin::Call }))
    }

    /// The result of a user event that was set to the negative `status`.
    pub(crate) fn cancellation(status: i32) -> Self {
        let message = format!("a user event was set to {status}");
        Self(Box::new(Details { code: status, name: "user error", message, origin: Origin::Cancellation }))
    }

    /// Whether the application asked for it, so that nothing went wrong.
    pub(crate) fn is_cancellation(&self) -> bool {
        self.0.origin == Origin::Cancellation
    }

    /// The same error, for a command of which nothing has run.
    pub(crate) fn into_refusal(mut self) -> Self {
        self.0.origin = Origin::Refusal;
        self
    }

    /// The same error, for a command of which some may have run.
    pub(crate) fn into_failure(mut self) -> Self {
        self.0.origin = Origin::Call;
        self
    }

    /// Whether it stands for memory that is intact but out of date, so that the command can simply be tried again.
    pub(crate) fn is_omission(&self) -> bool {
        self.0.origin == Origin::Omission
    }

    /// The error of a command that waited for one which ended with this.
    pub(crate) fn in_wait_list(&self) -> Self {
        let mut error = crate::error!(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "{}", self.message());
        if self.0.origin != Origin::Refusal {
            error.0.origin = self.0.origin;
        }
        error
    }

    /// The error of a command that reads what one which ended with this may have written.
    pub(crate) fn as_damage(&self) -> Self {
        let is_passed_on = matches!(self.0.origin, Origin::Omission | Origin::Poison);
        let preface = if is_passed_on { "" } else { "the memory has not been overwritten since a failure: " };
        let mut error = crate::error!(CL_OUT_OF_RESOURCES, "{preface}{}", self.message());
        error.0.origin = if self.0.origin == Origin::Refusal { Origin::Omission } else { Origin::Poison };
        error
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
        let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        crate::error!(CL_OUT_OF_RESOURCES, "internal error in Scoria: {}", text.unwrap_or("unknown"))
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
        match error {
            scoria_platform::Error::HostMemory => crate::error!(CL_OUT_OF_HOST_MEMORY, "{error}"),
            _ => crate::error!(CL_OUT_OF_RESOURCES, "{error}"),
        }
    }
}

impl From<scoria_compiler::Error> for Error {
    fn from(error: scoria_compiler::Error) -> Self {
        crate::error!(CL_OUT_OF_RESOURCES, "{error}")
    }
}

/// Runs `work`, turning a panic into an error, so that whatever waits for it still gets an answer.
pub(crate) fn contain<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(Error::from_panic(&*panic)))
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
