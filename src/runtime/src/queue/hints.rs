//! Priority and throttle. A device runs commands in the order that it takes them, so both limit how many of a queue's
//! it has.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use scoria_scheduler::Throttle;

use crate::device::Device;

/// A priority, or a throttle, of which the highest is full speed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names are OpenCL's")]
pub enum Hint {
    Low,
    Medium,
    High,
}

pub(super) struct Hints {
    device: Arc<Device>,
    is_urgent: bool,
    throttle: Arc<Throttle>,
    /// Whether the throttle holds even while the device has no urgent queue.
    is_always_throttled: bool,
}

impl Hints {
    pub fn new(device: &Arc<Device>, priority: Option<Hint>, throttle: Option<Hint>) -> Self {
        let is_urgent = priority == Some(Hint::High);
        device.urgent_queues.fetch_add(is_urgent.into(), Relaxed);
        let (limit, is_always_throttled) = match (throttle, priority) {
            // The device rests between one command and the next.
            (Some(Hint::Low), _) => (1, true),
            (_, Some(Hint::Low)) => (2, true),
            _ => (8, throttle == Some(Hint::Medium)),
        };
        Self { device: device.clone(), is_urgent, throttle: Throttle::new(limit), is_always_throttled }
    }

    /// The limit on the queue's device work, if there is one at present.
    pub fn throttle(&self) -> Option<Arc<Throttle>> {
        let yields = !self.is_urgent && self.device.urgent_queues.load(Relaxed) > 0;
        (self.is_always_throttled || yields).then(|| self.throttle.clone())
    }
}

impl Drop for Hints {
    fn drop(&mut self) {
        self.device.urgent_queues.fetch_sub(self.is_urgent.into(), Relaxed);
    }
}
