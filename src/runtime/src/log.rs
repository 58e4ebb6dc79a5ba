//! Messages on standard error, when `SCORIA_LOG` asks for them.

use std::fmt::Arguments;
use std::io::Write;
use std::sync::LazyLock;

/// How much is said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LogLevel {
    /// The cause of every error code and failed command, and settings that make no sense.
    Error,
    /// Also devices found and passed over, builds, and use of the disk cache.
    Info,
}

static LIMIT: LazyLock<Option<LogLevel>> = LazyLock::new(|| match std::env::var("SCORIA_LOG").as_deref() {
    Err(_) | Ok("" | "0" | "off") => None,
    Ok("info") => Some(LogLevel::Info),
    Ok(_) => Some(LogLevel::Error),
});

/// Prints one message if its level is enabled.
pub fn write(level: LogLevel, message: Arguments<'_>) {
    if Some(level) <= *LIMIT {
        say(message);
    }
}

/// Prints one message that the user has asked for by other means.
pub fn say(message: Arguments<'_>) {
    // One write keeps the lines of different threads whole, and a closed stream is no reason to fail a call.
    let _ = std::io::stderr().write_all(format!("scoria: {message}\n").as_bytes());
}

macro_rules! info {
    ($($message:tt)+) => {
        $crate::log::write($crate::log::LogLevel::Info, format_args!($($message)+))
    };
}

macro_rules! complain {
    ($($message:tt)+) => {
        $crate::log::write($crate::log::LogLevel::Error, format_args!($($message)+))
    };
}

pub(crate) use {complain, info};
