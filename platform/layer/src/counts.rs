//! Totals of what a process asks of Vulkan, which show what a GPU would be slow at without one.
//!
//! With `CONFORMANCE_COUNTS` set, a process that has submitted anything appends them to that file at its exit, as a
//! line of JSON.

use std::collections::BTreeMap;
use std::fs::OpenOptions;
use std::io::Write;
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};
use std::{env, process, thread};

use ash::vk;
use parking_lot::Mutex;

use crate::{calls, chain};

const FILE_VARIABLE: &str = "CONFORMANCE_COUNTS";

pub static COPY_REGIONS: AtomicI32 = AtomicI32::new(0);
/// The memory that has been allocated and not freed.
pub static HELD_KIB: AtomicI32 = AtomicI32::new(0);
static KIB_OF: Mutex<BTreeMap<vk::DeviceMemory, i32>> = Mutex::new(BTreeMap::new());

/// The time between the first submission and the last for which none was unfinished.
static IDLE: Mutex<Duration> = Mutex::new(Duration::ZERO);
static OBSERVER: LazyLock<Option<Observer>> = LazyLock::new(|| env::var_os(FILE_VARIABLE).map(|_| Observer::start()));

struct Observer {
    process: u32,
    submissions: mpsc::Sender<Submission>,
}

struct Submission {
    device: &'static ash::Device,
    at: Instant,
    timeline: vk::Semaphore,
    value: u64,
}

impl Observer {
    fn start() -> Self {
        let (submissions, received) = mpsc::channel::<Submission>();
        thread::spawn(move || {
            let mut last_end = None;
            for Submission { device, at, timeline, value } in received {
                *IDLE.lock() += at.saturating_duration_since(last_end.unwrap_or(at));
                let (timelines, values) = ([timeline], [value]);
                let info = vk::SemaphoreWaitInfo::default().semaphores(&timelines).values(&values);
                // SAFETY: Scoria keeps a device and its timelines until the process ends.
                let _ = unsafe { device.wait_semaphores(&info, u64::MAX) };
                last_end = Some(Instant::now());
            }
        });
        // SAFETY: the C library runs the handler before it unloads this one.
        unsafe { libc::atexit(write_totals) };
        Self { process: process::id(), submissions }
    }
}

extern "C" fn write_totals() {
    let is_own = OBSERVER.as_ref().is_some_and(|observer| observer.process == process::id());
    let Some(path) = env::var_os(FILE_VARIABLE).filter(|_| is_own) else { return };
    let totals = serde_json::json!({
        "allocations": calls::count("vkAllocateMemory"),
        "submissions": calls::count("vkQueueSubmit"),
        "blocking_waits": calls::count("vkWaitSemaphores"),
        "copy_regions": COPY_REGIONS.load(SeqCst),
        "timestamps": calls::count("vkCmdWriteTimestamp"),
        "idle_ms": IDLE.lock().as_millis() as u64,
    });
    let file = OpenOptions::new().append(true).create(true).open(path);
    if let Err(error) = file.and_then(|mut file| file.write_all(format!("{totals}\n").as_bytes())) {
        eprintln!("{FILE_VARIABLE}: {error}");
    }
}

pub fn note_regions(count: u32) {
    COPY_REGIONS.fetch_add(count as i32, SeqCst);
}

pub fn note_allocation(memory: vk::DeviceMemory, bytes: u64) {
    let kib = bytes.div_ceil(1024) as i32;
    KIB_OF.lock().insert(memory, kib);
    HELD_KIB.fetch_add(kib, SeqCst);
}

pub fn note_free(memory: vk::DeviceMemory) {
    HELD_KIB.fetch_sub(KIB_OF.lock().remove(&memory).unwrap_or(0), SeqCst);
}

/// Takes in valid submissions. Scoria's signal their queue's timeline first.
pub unsafe fn note_submissions(queue: vk::Queue, submissions: &[vk::SubmitInfo<'_>]) {
    let Some(observer) = OBSERVER.as_ref() else { return };
    for submission in submissions.iter().filter(|submission| submission.signal_semaphore_count > 0) {
        // SAFETY: the queue is live, and each structure has the type that it names.
        unsafe {
            let mut links = chain::links(submission.p_next);
            let Some(link) = links.find(|&link| (*link).s_type == vk::StructureType::TIMELINE_SEMAPHORE_SUBMIT_INFO)
            else {
                continue;
            };
            let _ = observer.submissions.send(Submission {
                device: &chain::device(queue).next,
                at: Instant::now(),
                timeline: *submission.p_signal_semaphores,
                value: *(*link.cast::<vk::TimelineSemaphoreSubmitInfo<'_>>()).p_signal_semaphore_values,
            });
        }
    }
}
