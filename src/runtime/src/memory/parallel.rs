//! Shares a large copy among threads, since one core cannot use all of the memory's bandwidth.

use std::sync::LazyLock;
use std::thread;

static CORES: LazyLock<u64> = LazyLock::new(|| thread::available_parallelism().map_or(1, |cores| cores.get() as u64));

/// Calls `work` on this thread, and on as many more as can be had up to `threads` in all. It should take parts of a job
/// until none is left.
pub(super) fn run<T: Send>(threads: u64, work: impl Fn() -> T + Sync) -> Vec<T> {
    thread::scope(|scope| {
        let spawn = |_| thread::Builder::new().spawn_scoped(scope, &work).ok();
        let helpers: Vec<_> = (1..threads.min(*CORES)).filter_map(spawn).collect();
        let own = work();
        let join = |helper: thread::ScopedJoinHandle<T>| {
            helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
        };
        helpers.into_iter().map(join).chain([own]).collect()
    })
}
