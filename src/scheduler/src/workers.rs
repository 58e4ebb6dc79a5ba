//! Background threads that take jobs from a channel, in order.

use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use crossbeam_channel::{Receiver, Sender, unbounded};
use parking_lot::Mutex;

use crate::error::{Error, Result};
use crate::exit;

/// Compilers gain little from more, and each may take much memory.
const MAX_THREADS: usize = 16;

type Job = Box<dyn FnOnce() + Send>;

/// Threads start as the jobs need them, and never end.
pub struct Workers {
    name: &'static str,
    limit: LazyLock<usize>,
    threads: Mutex<usize>,
    unfinished: AtomicUsize,
    channel: LazyLock<(Sender<Job>, Receiver<Job>)>,
}

fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS)
}

impl Workers {
    /// One thread, so that jobs also end in order.
    pub const fn one(name: &'static str) -> Self {
        Self::new(name, || 1)
    }

    /// One for each core, and at least two, so that one long job holds up no other.
    pub const fn for_all_cores(name: &'static str) -> Self {
        Self::new(name, || cores().max(2))
    }

    /// For work that may never be wanted.
    pub const fn for_half_the_cores(name: &'static str) -> Self {
        Self::new(name, || cores().div_ceil(2))
    }

    const fn new(name: &'static str, limit: fn() -> usize) -> Self {
        Self {
            name,
            limit: LazyLock::new(limit),
            threads: Mutex::new(0),
            unfinished: AtomicUsize::new(0),
            channel: LazyLock::new(unbounded),
        }
    }

    /// Starts a thread unless there are enough, and fails only if there is none.
    pub fn start(&'static self) -> Result<()> {
        let mut threads = self.threads.lock();
        if *threads >= self.unfinished.load(Relaxed).clamp(1, *self.limit) {
            return Ok(());
        }
        let started = spawn(self.name, || self.channel.1.iter().for_each(|job| self.run(job)));
        *threads += usize::from(started.is_ok());
        if *threads > 0 { Ok(()) } else { started }
    }

    /// Has a thread run `job`, unless the process [is exiting](exit).
    pub fn post(&'static self, job: impl FnOnce() + Send + 'static) {
        self.post_ungated(|| exit::pass(job));
    }

    /// Has a thread run a job that minds [exit] itself. If none has started and none can, this one runs it.
    pub fn post_ungated(&'static self, job: impl FnOnce() + Send + 'static) {
        self.unfinished.fetch_add(1, Relaxed);
        match self.start() {
            Ok(()) => self.channel.0.send(Box::new(job)).expect("the receiver lasts as long as the sender"),
            Err(_) => self.run(Box::new(job)),
        }
    }

    fn run(&self, job: Job) {
        // The panic hook has already logged it.
        let _ = catch_unwind(AssertUnwindSafe(job));
        self.unfinished.fetch_sub(1, Relaxed);
    }
}

/// Starts a thread that can call the application.
pub fn spawn(name: &str, body: impl FnOnce() + Send + 'static) -> Result<()> {
    // Callbacks written for C expect a C thread's stack.
    let thread = thread::Builder::new().name(name.into()).stack_size(8 << 20).spawn(body);
    thread.map(drop).map_err(|cause| Error::Thread(cause.to_string()))
}
