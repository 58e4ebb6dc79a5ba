//! A background thread that runs jobs in order.

use std::sync::OnceLock;
use std::sync::mpsc::{Sender, channel};
use std::thread;

use super::gate;
use crate::{Result, error};

type Job = Box<dyn FnOnce() + Send>;

pub(crate) struct Worker {
    name: &'static str,
    jobs: OnceLock<Result<Sender<Job>>>,
}

impl Worker {
    pub const fn new(name: &'static str) -> Self {
        Self { name, jobs: OnceLock::new() }
    }

    /// Starts the thread unless it runs. Doing so early lets posting a job never fail.
    pub fn start(&self) -> Result<&Sender<Job>> {
        let start = || {
            let (sender, jobs) = channel::<Job>();
            spawn(self.name, move || jobs.into_iter().for_each(gate::pass))?;
            Ok(sender)
        };
        self.jobs.get_or_init(start).as_ref().map_err(Clone::clone)
    }

    pub fn post(&self, job: impl FnOnce() + Send + 'static) {
        let jobs = self.start().expect("workers start before any context exists");
        jobs.send(Box::new(job)).expect("a worker never ends");
    }
}

pub(super) fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    // Callbacks written for C expect a C thread's stack.
    let thread = thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(body);
    thread.map(drop).map_err(|cause| error!(CL_OUT_OF_HOST_MEMORY, "cannot start a thread: {cause}"))
}
