//! The timeline that `SCORIA_TRACE` asks for, in the JSON trace format that Perfetto and Chrome open.
//!
//! Each slice is written over the list's closing bracket, so the file is whole however the process ends.
//! `scoria profile` reads it, and relies on each event having a line to itself.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use rustix::time::{ClockId, clock_gettime};
use scoria_scheduler::{Times, now};
use serde_json::{Value, json};

use crate::config::CONFIG;
use crate::error::Error;
use crate::log::complain;

const ENDING: &str = "\n]\n";
/// Devices take the track numbers below this, so they are shown first.
const FIRST_THREAD: u64 = 100;

static TRACE: LazyLock<Option<Mutex<Trace>>> = LazyLock::new(|| {
    let path = CONFIG.trace.as_ref()?;
    let system_time = Duration::try_from(clock_gettime(ClockId::Monotonic)).unwrap_or_default().as_nanos() as u64;
    let origin = system_time.saturating_sub(now());
    // A process id comes round again, so the name also has the time.
    let path = if path.is_dir() { &path.join(format!("{}-{system_time}.json", std::process::id())) } else { path };
    let file =
        File::create(path).inspect_err(|cause| complain!("SCORIA_TRACE: cannot create {}: {cause}", path.display()));
    let mut trace = Trace { file: file.ok()?, origin, length: 0, named: FxHashSet::default() };
    trace.append(json!({ "ph": "M", "name": "process_name", "args": { "name": "Scoria" } }));
    Some(Mutex::new(trace))
});

struct Trace {
    file: File,
    /// What turns the driver's clock into the system's, so that the timelines of several processes line up.
    origin: u64,
    /// The bytes before the ending.
    length: u64,
    /// The tracks that have been given a name.
    named: FxHashSet<u64>,
}

/// The row of the timeline on which something is shown.
#[derive(Clone, Copy)]
pub(crate) enum Track<'a> {
    /// That of the device with this index and name.
    Device(usize, &'a str),
    /// The calling thread's.
    Thread,
}

/// What a command works on.
pub(crate) enum Subject {
    Nothing,
    Bytes(u64),
    Kernel { name: Box<str>, global_size: [u64; 3], group_size: [u32; 3] },
}

pub(crate) fn is_on() -> bool {
    TRACE.is_some()
}

/// Runs one stage of a build, and shows it on this thread's track.
pub(crate) fn build_stage<T>(stage: &str, kernel: Option<&str>, work: impl FnOnce() -> T) -> T {
    let Some(trace) = &*TRACE else { return work() };
    let (started, result) = (now(), work());
    trace.lock().stage(Track::Thread, stage, kernel, [started, now()]);
    result
}

/// Shows a command that has ended.
pub(crate) fn command(
    track: Track,
    command_type: u32,
    subject: &Subject,
    queue: u64,
    times: Times,
    error: Option<Error>,
) {
    let Some(trace) = &*TRACE else { return };
    let plain = command_name(command_type);
    let (category, name, mut details) = match subject {
        Subject::Nothing => ("command", plain, json!({})),
        Subject::Bytes(bytes) => ("transfer", plain, json!({ "bytes": bytes })),
        Subject::Kernel { name, global_size, group_size } => {
            ("kernel", &**name, json!({ "global size": global_size, "group size": group_size }))
        }
    };
    details["queue"] = queue.into();
    details["microseconds in the queue"] = microseconds(times.started - times.queued).into();
    if let Some(error) = error {
        details["error"] = error.to_string().into();
    }
    let mut trace = trace.lock();
    if times.warm_up > 0 {
        let kernel = matches!(subject, Subject::Kernel { .. }).then_some(name);
        trace.stage(track, "first dispatch", kernel, [times.started.saturating_sub(times.warm_up), times.started]);
    }
    trace.slice(track, category, name, [times.started, times.ended], details);
}

impl Trace {
    fn stage(&mut self, track: Track, stage: &str, kernel: Option<&str>, times: [u64; 2]) {
        let name = kernel.map_or(stage.into(), |kernel| format!("{stage} {kernel}"));
        self.slice(track, "build", &name, times, json!({ "stage": stage, "kernel": kernel }));
    }

    fn slice(&mut self, track: Track, category: &str, name: &str, [start, end]: [u64; 2], details: Value) {
        let number = track.number();
        if self.named.insert(number) {
            self.append(json!({ "ph": "M", "name": "thread_name", "tid": number, "args": track.details() }));
        }
        let (start, length) = (microseconds(self.origin + start), microseconds(end - start));
        self.append(json!({
            "ph": "X", "cat": category, "name": name, "tid": number, "ts": start, "dur": length, "args": details,
        }));
    }

    fn append(&mut self, mut record: Value) {
        record["pid"] = std::process::id().into();
        let text = format!("{}\n{record}{ENDING}", if self.length == 0 { '[' } else { ',' });
        match self.file.write_all_at(text.as_bytes(), self.length) {
            Ok(()) => self.length += (text.len() - ENDING.len()) as u64,
            Err(cause) => complain!("SCORIA_TRACE: cannot write: {cause}"),
        }
    }
}

impl Track<'_> {
    fn number(self) -> u64 {
        static THREADS: AtomicU64 = AtomicU64::new(FIRST_THREAD);
        thread_local!(static THREAD: u64 = THREADS.fetch_add(1, Relaxed));
        match self {
            Self::Device(index, _) => 1 + index as u64,
            Self::Thread => THREAD.with(|number| *number),
        }
    }

    fn details(self) -> Value {
        match self {
            Self::Device(index, name) => json!({ "name": name, "device": index }),
            Self::Thread => json!({ "name": std::thread::current().name().unwrap_or("application thread") }),
        }
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1e3
}

fn command_name(command_type: u32) -> &'static str {
    macro_rules! names {
        ($($name:ident)*) => {
            match command_type {
                $(opencl_sys::$name => &stringify!($name)["CL_COMMAND_".len()..],)*
                _ => "COMMAND",
            }
        };
    }
    names! {
        CL_COMMAND_NDRANGE_KERNEL CL_COMMAND_TASK CL_COMMAND_NATIVE_KERNEL CL_COMMAND_READ_BUFFER
        CL_COMMAND_WRITE_BUFFER CL_COMMAND_COPY_BUFFER CL_COMMAND_READ_IMAGE CL_COMMAND_WRITE_IMAGE
        CL_COMMAND_COPY_IMAGE CL_COMMAND_COPY_IMAGE_TO_BUFFER CL_COMMAND_COPY_BUFFER_TO_IMAGE CL_COMMAND_MAP_BUFFER
        CL_COMMAND_MAP_IMAGE CL_COMMAND_UNMAP_MEM_OBJECT CL_COMMAND_MARKER CL_COMMAND_READ_BUFFER_RECT
        CL_COMMAND_WRITE_BUFFER_RECT CL_COMMAND_COPY_BUFFER_RECT CL_COMMAND_BARRIER CL_COMMAND_MIGRATE_MEM_OBJECTS
        CL_COMMAND_FILL_BUFFER CL_COMMAND_FILL_IMAGE CL_COMMAND_SVM_FREE CL_COMMAND_SVM_MEMCPY CL_COMMAND_SVM_MEMFILL
        CL_COMMAND_SVM_MAP CL_COMMAND_SVM_UNMAP CL_COMMAND_SVM_MIGRATE_MEM CL_COMMAND_COMMAND_BUFFER_KHR
        CL_COMMAND_SEMAPHORE_WAIT_KHR CL_COMMAND_SEMAPHORE_SIGNAL_KHR CL_COMMAND_ACQUIRE_EXTERNAL_MEM_OBJECTS_KHR
        CL_COMMAND_RELEASE_EXTERNAL_MEM_OBJECTS_KHR
    }
}
