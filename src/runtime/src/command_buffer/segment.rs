//! A stretch of a command buffer that is all device work, and so runs as one command.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::MakeTask;
use crate::exec::{Encoder, Plan, Progress, Recorded, Run, Sequence, Work};
use crate::memory::{Use, settle};
use crate::trace::Subject;
use crate::{Enqueue, Queue, Result, Task};

pub(super) struct Segment {
    queue: Arc<Queue>,
    makers: Vec<MakeTask>,
    /// As [`Task::shared`].
    shared: SmallVec<[Option<u64>; 8]>,
    recording: Mutex<Recording>,
}

/// The plans that the makers gave. They hold until the application learns an address that their shaders took for secret.
struct Recording {
    /// A use of each storage with such an address.
    secrets: Vec<Use>,
    /// For each plan, the uses that it does not list itself.
    uses: Arc<[Vec<Use>]>,
    /// The plans, and how many of them are prepared, until all are and become the script.
    draft: (Vec<Box<dyn Plan>>, usize),
    script: Option<Arc<Sequence>>,
}

/// One run of a segment.
struct Replay {
    segment: Arc<Segment>,
    /// Once it is prepared.
    contents: Option<Result<Contents>>,
}

struct Contents {
    script: Arc<Sequence>,
    uses: Arc<[Vec<Use>]>,
}

fn tasks(queue: &Queue, makers: &[MakeTask]) -> Result<Vec<Task>> {
    makers.iter().map(|make_task| make_task(queue, &Enqueue::default())).collect()
}

impl Segment {
    /// The makers give repeatable tasks.
    pub fn new(queue: &Arc<Queue>, makers: Vec<MakeTask>) -> Result<Arc<Self>> {
        let tasks = tasks(queue, &makers)?;
        let shared: FxHashSet<_> = tasks.iter().flat_map(|task| task.shared.iter().copied()).collect();
        let recording = Mutex::new(Recording::new(queue, tasks)?);
        Ok(Arc::new(Self { queue: queue.clone(), makers, shared: shared.into_iter().collect(), recording }))
    }

    pub fn task(self: &Arc<Self>) -> Task {
        let replay = Replay { segment: self.clone(), contents: None };
        Task { shared: self.shared.clone(), ..Task::new([], Work::device(replay)) }
    }
}

impl Recording {
    fn new(queue: &Queue, tasks: Vec<Task>) -> Result<Self> {
        let (counts, mut seen) = (queue.device().target()?.tuning.follows_origins(), FxHashSet::default());
        let is_secret = |used: &&Use| {
            let is_known = used.address_is_known();
            counts && !is_known.load(Relaxed) && seen.insert(std::ptr::from_ref(is_known))
        };
        let secrets = tasks.iter().flat_map(Task::all_uses).filter(is_secret).cloned().collect();
        let planned = |task: Task| if let Work::Device(plan) = task.work { Some((plan, task.uses)) } else { None };
        let (plans, uses): (_, Vec<_>) = tasks.into_iter().filter_map(planned).unzip();
        Ok(Self { secrets, uses: uses.into(), draft: (plans, 0), script: None })
    }

    fn is_outdated(&self) -> bool {
        self.script.is_some() && self.secrets.iter().any(|used| used.address_is_known().load(Relaxed))
    }

    /// Its contents, or what it must first wait for.
    fn prepare(&mut self) -> Result<Contents, Arc<Progress>> {
        let (plans, prepared) = &mut self.draft;
        while let Some(plan) = plans.get_mut(*prepared) {
            plan.prepare().map_or(Ok(()), Err)?;
            *prepared += 1;
        }
        let script = self.script.get_or_insert_with(|| Arc::new(Sequence::new(std::mem::take(plans))));
        Ok(Contents { script: script.clone(), uses: self.uses.clone() })
    }
}

impl Replay {
    fn script(&self) -> Result<&Sequence> {
        let contents = self.contents.as_ref().expect("only a prepared plan is recorded");
        contents.as_ref().map(|contents| &*contents.script).map_err(Clone::clone)
    }
}

impl Plan for Replay {
    fn prepare(&mut self) -> Option<Arc<Progress>> {
        if self.contents.is_some() {
            return None;
        }
        let Segment { queue, makers, recording, .. } = &*self.segment;
        let mut recording = recording.lock();
        if recording.is_outdated() {
            match tasks(queue, makers).and_then(|tasks| Recording::new(queue, tasks)) {
                Ok(new) => *recording = new,
                Err(error) => {
                    self.contents = Some(Err(error));
                    return None;
                }
            }
        }
        recording.prepare().map(|contents| self.contents = Some(Ok(contents))).err()
    }

    fn record(&self, run: &mut Run, encoder: &mut Encoder) -> Result<Recorded> {
        self.script()?.record(run, encoder)
    }

    fn warm_up(&self, encoder: &mut Encoder) -> Result<()> {
        self.script()?.warm_up(encoder)
    }

    fn finish(&self, run: &Run) -> Result<()> {
        self.script()?.finish(run)
    }

    fn subject(&self) -> Subject<'_> {
        Subject::Nothing
    }

    fn settle(&self, result: Result<()>) -> Result<()> {
        match &self.contents {
            // Until something has failed, no memory is damaged.
            Some(Ok(Contents { script, uses }))
                if result.is_err() || self.segment.queue.context().has_failed.load(Relaxed) =>
            {
                let steps = script.steps().iter().zip(uses.iter());
                steps.fold(result, |result, (plan, uses)| settle(uses, plan.settle(result)))
            }
            _ => result,
        }
    }
}
