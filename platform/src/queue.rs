//! A device's queues: which it gets, and the timeline that counts each one's finished submissions.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::time::Instant;

use ash::vk;
use parking_lot::Mutex;
use smallvec::{SmallVec, smallvec};
use vulkano::VulkanObject;
use vulkano::device::{DeviceOwned, QueueFlags};
use vulkano::sync::fence::Fence;
use vulkano::sync::semaphore::{Semaphore, SemaphoreCreateInfo, SemaphoreType};

use crate::{Result, Signal};

/// The position of a submission in its queue's order. Submissions finish in that order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Serial(u64);

/// The queue families to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Families {
    pub compute: u32,
    /// Where there is a second queue for copies. It may be the same family.
    pub copy: Option<u32>,
}

impl Families {
    /// Chooses from each family's flags and number of queues.
    ///
    /// A family that can draw is the desktop's, which would stutter behind our kernels. One that can only copy is a
    /// DMA engine, which runs beside them.
    pub fn choose(families: &[(QueueFlags, u32)]) -> Option<Self> {
        let (draws, computes) = (QueueFlags::GRAPHICS, QueueFlags::COMPUTE);
        let all = || (0..).zip(families.iter().copied());
        let able = all().filter(|(_, (flags, _))| flags.contains(computes));
        let (compute, _) = able.min_by_key(|(_, (flags, _))| flags.contains(draws))?;
        let spare = all().filter(|&(index, (flags, count))| {
            flags.intersects(draws | computes | QueueFlags::TRANSFER) && count > u32::from(index == compute)
        });
        // Video and other engines can often copy too, but have work of their own.
        let usual = draws | computes | QueueFlags::TRANSFER | QueueFlags::SPARSE_BINDING | QueueFlags::PROTECTED;
        let copy = spare
            .min_by_key(|(_, (flags, _))| (!usual.contains(*flags), flags.contains(draws), flags.contains(computes)));
        Some(Self { compute, copy: copy.map(|(index, _)| index) })
    }
}

pub(crate) struct Queue {
    raw: Arc<vulkano::device::Queue>,
    timeline: Semaphore,
    /// The last submission. Its lock is also the one that Vulkan requires around the queue.
    submitted: Mutex<Serial>,
    /// The last that is known to have finished. To wait for that needs no call, which at exit may be too late.
    finished: AtomicU64,
}

impl Queue {
    pub fn new(raw: Arc<vulkano::device::Queue>) -> Result<Self> {
        let info = SemaphoreCreateInfo { semaphore_type: SemaphoreType::Timeline, ..Default::default() };
        Ok(Self {
            timeline: Semaphore::new(raw.device().clone(), info)?,
            raw,
            submitted: Mutex::default(),
            finished: AtomicU64::new(0),
        })
    }

    pub fn family(&self) -> u32 {
        self.raw.queue_family_index()
    }

    /// `commands` must have been ended, and be of this queue's family.
    pub fn submit(&self, commands: vk::CommandBuffer, signals: &[Arc<Signal>]) -> Result<Serial, vk::Result> {
        let mut submitted = self.submitted.lock();
        let signalled = [&self.timeline].into_iter().chain(signals.iter().map(|signal| &signal.0));
        let semaphores: SmallVec<[_; 2]> = signalled.map(Semaphore::handle).collect();
        // Only the timeline's value counts.
        let (commands, values): (_, SmallVec<[_; 2]>) = ([commands], smallvec![submitted.0 + 1; semaphores.len()]);
        let mut timeline = vk::TimelineSemaphoreSubmitInfo::default().signal_semaphore_values(&values);
        let info = vk::SubmitInfo::default()
            .command_buffers(&commands)
            .signal_semaphores(&semaphores)
            .push_next(&mut timeline);
        // SAFETY: the lock gives us the queue alone, and `Commands` passes only buffers that it has ended.
        unsafe { (self.raw.device().fns().v1_0.queue_submit)(self.raw.handle(), 1, &info, vk::Fence::null()) }
            .result()?;
        submitted.0 += 1;
        Ok(*submitted)
    }

    pub fn wait(&self, serial: Serial, deadline: Option<Instant>) -> Result<()> {
        if serial.0 <= self.finished.load(Acquire) {
            return Ok(());
        }
        while deadline.is_some_and(|deadline| Instant::now() < deadline) {
            if serial <= self.finished()? {
                return Ok(());
            }
            std::thread::yield_now();
        }
        let device = self.raw.device();
        let semaphores = [self.timeline.handle()];
        let values = [serial.0];
        let info = vk::SemaphoreWaitInfo::default().semaphores(&semaphores).values(&values);
        let wait = match device.enabled_extensions().khr_timeline_semaphore {
            true => device.fns().khr_timeline_semaphore.wait_semaphores_khr,
            false => device.fns().v1_2.wait_semaphores,
        };
        // SAFETY: the semaphore is this device's.
        unsafe { wait(device.handle(), &info, u64::MAX) }.result()?;
        self.finished.fetch_max(serial.0, Release);
        Ok(())
    }

    pub fn submitted(&self) -> Serial {
        *self.submitted.lock()
    }

    pub fn finished(&self) -> Result<Serial> {
        let finished = self.timeline.counter_value()?;
        self.finished.fetch_max(finished, Release);
        Ok(Serial(finished))
    }

    /// Binds memory to a sparse buffer, and returns when that is done.
    pub fn bind_sparse(&self, binds: vk::SparseBufferMemoryBindInfo) -> Result<()> {
        let fence = Fence::new(self.raw.device().clone(), Default::default())?;
        let info = vk::BindSparseInfo::default().buffer_binds(std::slice::from_ref(&binds));
        let turn = self.submitted.lock();
        // SAFETY: the lock gives us the queue alone, and a device has sparse buffers only if this queue can bind them.
        unsafe { (self.raw.device().fns().v1_0.queue_bind_sparse)(self.raw.handle(), 1, &info, fence.handle()) }
            .result()?;
        drop(turn);
        Ok(fence.wait(None)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn kernels_avoid_the_desktops_queue_and_copies_take_a_dma_engine() {
        let copies = QueueFlags::TRANSFER;
        let video = QueueFlags::TRANSFER | QueueFlags::VIDEO_DECODE;
        let computes = copies | QueueFlags::COMPUTE;
        let draws = copies | QueueFlags::COMPUTE | QueueFlags::GRAPHICS;
        let chosen = |families: &[_]| Families::choose(families).map(|Families { compute, copy }| (compute, copy));
        assert_eq!(chosen(&[(draws, 16), (video, 1), (copies, 2), (computes, 8)]), Some((3, Some(2))));
        assert_eq!(chosen(&[(draws, 1), (computes, 4), (video, 1)]), Some((1, Some(1))));
        assert_eq!(chosen(&[(draws, 1), (QueueFlags::SPARSE_BINDING, 1)]), Some((0, None)));
        assert_eq!(chosen(&[(copies, 1)]), None);
    }
}
