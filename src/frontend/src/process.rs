//! Child processes inside someone else's application.
//!
//! The application may ignore `SIGCHLD` or reap every child itself, so an exit status can be lost. It may leave
//! `SIGPIPE` fatal, so we write to a child only through a socket, for which `std` suppresses that signal.

use std::{
    env,
    io::{self, Read},
    path::{Path, PathBuf},
    process::{Child, Command, ExitStatus, Stdio},
    sync::mpsc::{self, Receiver},
    thread,
    time::Instant,
};

use crate::Error;

const MAX_LOG_BYTES: u64 = 1 << 20;

/// A command for `program`, without the variables through which clang takes more options and include paths.
pub(crate) fn command(program: &Path) -> Command {
    let mut command = Command::new(program);
    let kept = ["PATH", "LD_LIBRARY_PATH", "HOME", "TMPDIR"];
    command.env_clear().envs(kept.iter().filter_map(|name| Some((name, env::var_os(name)?))));
    command
}

/// A running tool. Dropping it stops the tool.
pub(crate) struct Running {
    tool: PathBuf,
    child: Option<Child>,
    log: Receiver<Vec<u8>>,
}

/// A tool that has ended.
pub(crate) struct Ended {
    pub(crate) tool: PathBuf,
    pub(crate) end: End,
    pub(crate) log: String,
}

impl Ended {
    /// Whether a tool that is silent when all is well has done its job.
    pub(crate) fn succeeded(&self) -> bool {
        match self.end {
            End::Status(status) => status.success(),
            End::Unknown => self.log.is_empty(),
            End::TimedOut => false,
        }
    }
}

/// How a tool ended.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Status(ExitStatus),
    /// Something else in the process took the status.
    Unknown,
    TimedOut,
}

impl Running {
    /// Starts `command` with `input` and `output`, and collects its standard error as the log.
    pub(crate) fn start(mut command: Command, input: impl Into<Stdio>, output: Output) -> Result<Self, Error> {
        let tool = PathBuf::from(command.get_program());
        let start = || {
            let (mut reader, writer) = io::pipe()?;
            let output = match output {
                Output::To(output) => output,
                Output::Log => writer.try_clone()?.into(),
            };
            let (sender, log) = mpsc::channel();
            thread::Builder::new().name("scoria-frontend".into()).spawn(move || {
                // A failed read only shortens the log, and a failed send means that nobody wants it.
                let mut text = Vec::new();
                let _ = reader.by_ref().take(MAX_LOG_BYTES).read_to_end(&mut text);
                let _ = io::copy(&mut reader, &mut io::sink());
                let _ = sender.send(text);
            })?;
            Ok((command.stdin(input).stdout(output).stderr(writer).spawn()?, log))
        };
        let (child, log) = start().map_err(Error::io(format!("run {}", tool.display())))?;
        Ok(Self { tool, child: Some(child), log })
    }

    /// Waits for the tool to end, and stops it at `deadline`.
    pub(crate) fn finish(mut self, deadline: Instant) -> Ended {
        let (end, log) = match self.log.recv_timeout(deadline.saturating_duration_since(Instant::now())) {
            Ok(log) => {
                (self.child.take().and_then(|mut child| child.wait().ok()).map_or(End::Unknown, End::Status), log)
            }
            Err(_) => (End::TimedOut, Vec::new()),
        };
        // The log becomes a C string.
        let log = String::from_utf8_lossy(&log).replace('\0', " ");
        Ended { tool: self.tool.clone(), end, log }
    }
}

/// Where a tool's standard output goes.
pub(crate) enum Output {
    To(Stdio),
    Log,
}

impl Drop for Running {
    fn drop(&mut self) {
        // Once the child has been reaped, by anyone, its id may belong to another process.
        if let Some(child) = &mut self.child
            && matches!(child.try_wait(), Ok(None))
        {
            let _ = child.kill();
            let _ = child.wait();
        }
    }
}
