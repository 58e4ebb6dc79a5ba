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
}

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
