//! Commands, and the decision of when and where each one runs.

use std::collections::VecDeque;
use std::mem::replace;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Ending, Plan, Progress, Stage, Ticket, Times};
use crate::error::contain;
use crate::memory::{self, Use};
use crate::trace::{self, Subject, Track};
use crate::{Queue, Result, now};

/// What a command does.
pub(crate) enum Work {
    /// Only takes its place in the order.
    Nothing,
    Device(Box<dyn Plan>),
    Host {
        job: Box<dyn FnOnce() -> Result<()> + Send>,
        /// Whether it takes less time than waking a thread for it would.
        brief: bool,
        subject: Subject<'static>,
    },
    /// Starts something that ends later, and holds no thread meanwhile. `start` must be brief.
    Nested {
        start: Option<Box<dyn FnOnce(Ending) + Send>>,
        end: Arc<Progress>,
    },
}

impl Work {
    pub fn device(plan: impl Plan + 'static) -> Self {
        Self::Device(Box::new(plan))
    }

    pub fn host(brief: bool, job: impl FnOnce() -> Result<()> + Send + 'static) -> Self {
        Self::Host { job: Box::new(job), brief, subject: Subject::Nothing }
    }

    pub fn nested(start: impl FnOnce(Ending) + Send + 'static) -> Self {
        Self::Nested { start: Some(Box::new(start)), end: Arc::new(Progress::new(Stage::Unset, 0)) }
    }

    /// A host job that moves so many bytes.
    pub fn transfer(brief: bool, bytes: u64, job: impl FnOnce() -> Result<()> + Send + 'static) -> Self {
        Self::Host { job: Box::new(job), brief, subject: Subject::Bytes(bytes) }
    }
}

pub(crate) struct Command {
    pub queue: Arc<Queue>,
    pub command_type: u32,
    /// Whether a profiling queue or the trace wants its times.
    pub is_timed: bool,
    pub work: Work,
    /// The commands that the queue's order puts first. Their failure is not this one's.
    pub follows: SmallVec<[Arc<Progress>; 1]>,
    /// The wait list.
    pub needs: SmallVec<[Arc<Progress>; 4]>,
    /// How many of those two lists' events, from the end, it has already passed.
    pub passed: usize,
    /// How many turns it has taken, among its queue's work and then among bulky work, and what the last comes after.
    pub turns: u8,
    pub turn_after: Option<Arc<Progress>>,
    pub uses: Vec<Use>,
    pub progress: Arc<Progress>,
    /// If it is the last of several that one event stands for: the first, whose start is the event's.
    pub began_with: Option<Arc<Progress>>,
}

impl Command {
    /// Starts a new command, or leaves it to start when it may.
    pub fn enqueue(self) {
        let mut ready = Ready::default();
        self.step(false, &mut ready);
        ready.run();
    }

    /// Like [`enqueue`](Self::enqueue) for a caller who is going to wait anyway, and so may as well do the work.
    pub fn enqueue_blocking(self) {
        if matches!(self.work, Work::Nothing | Work::Host { .. }) {
            // Failures reach the command through its wait list and its queue.
            self.predecessors().rev().for_each(|event| drop(event.wait()));
        }
        let mut ready = Ready::default();
        self.step(true, &mut ready);
        ready.run();
    }

    fn predecessors(&self) -> impl DoubleEndedIterator<Item = &Arc<Progress>> {
        self.needs.iter().chain(&self.follows)
    }

    /// The last of them that it has yet to pass, which is likely to be the last to end.
    fn next_predecessor(&self) -> Option<Arc<Progress>> {
        let index = (self.needs.len() + self.follows.len()).checked_sub(self.passed + 1)?;
        Some(self.needs.get(index).unwrap_or_else(|| &self.follows[index - self.needs.len()]).clone())
    }

    /// Its result in the light of what it read, which it passes on to what it wrote.
    fn settle(&self, result: Result<()>) -> Result<()> {
        match &self.work {
            Work::Device(plan) if self.uses.is_empty() => plan.settle(result),
            _ => memory::settle(&self.uses, result),
        }
    }

    /// Fails if an event of the wait list has.
    pub(super) fn check_wait_list(&self) -> Result<()> {
        for event in &self.needs {
            if let Stage::Done(Err(cause)) = event.stage() {
                return Err(cause.in_wait_list());
            }
        }
        Ok(())
    }

    /// Parks the command, runs it, or gives it to its device and returns its ticket.
    fn step(mut self, on_this_thread: bool, ready: &mut Ready) -> Option<Ticket> {
        let engine = self.queue.engine();
        let pipelined = matches!(self.work, Work::Nothing | Work::Device(_));
        let passed = |stage: &Stage| match stage {
            Stage::Done(_) => true,
            Stage::Accepted(ticket) => pipelined && ticket.is_for(engine),
            _ => false,
        };
        while let Some(event) = self.next_predecessor() {
            self = event.park(self, passed)?;
            self.passed += 1;
        }
        let is_done = |stage: &Stage| matches!(stage, Stage::Done(_));
        while let Work::Device(plan) = &mut self.work
            && let Some(event) = plan.prepare()
        {
            self = event.park(self, is_done)?;
        }
        if let Err(cause) = self.check_wait_list() {
            // What it was to write is then not what the application expects.
            drop(self.settle(Err(cause)));
            self.work = Work::Nothing;
        }
        loop {
            if let Some(event) = self.turn_after.clone() {
                self = event.park(self, is_done)?;
            }
            self.turn_after = match (&self.work, self.turns) {
                (Work::Device(_), 0) => self.queue.take_turn(&self.progress),
                (Work::Device(plan), 1) if plan.is_bulky() => engine.take_bulky_turn(&self.progress),
                _ => break,
            };
            self.turns += 1;
        }

        match self.work {
            Work::Nothing if self.predecessors().all(|event| event.is_done()) => {
                self.run_on_host(ready);
            }
            Work::Nothing | Work::Device(_) => {
                self.follows.clear();
                return Some(engine.accept(self, ready));
            }
            Work::Nested { ref mut start, ref end } => {
                let (start, end) = (start.take(), end.clone());
                if let Some(start) = start {
                    self.progress.advance(Stage::Running, ready);
                    // A panic drops the ending, which fails the command.
                    let _ = contain(|| {
                        start(Ending(end.clone()));
                        Ok(())
                    });
                }
                end.park(self, is_done)?.complete_as(&end, ready);
            }
            Work::Host { brief, .. } if brief || on_this_thread => self.run_on_host(ready),
            Work::Host { .. } => engine.transfers.post(move || {
                let mut ready = Ready::default();
                self.run_on_host(&mut ready);
                ready.run();
            }),
        }
        None
    }

    fn run_on_host(mut self, ready: &mut Ready) {
        let clock = || if self.is_timed { now() } else { 0 };
        // What a lost device left in memory is not its results.
        let mut result = self.check_wait_list().and(self.queue.engine().check_alive());
        let (started, mut subject) = (clock(), Subject::Nothing);
        if let (Ok(()), Work::Host { job, subject: own, .. }) = (&result, replace(&mut self.work, Work::Nothing)) {
            self.progress.advance(Stage::Running, ready);
            (result, subject) = (contain(job), own);
        }
        self.complete(result, Times::of(started, started, clock()), Track::Thread, subject, ready);
    }

    /// Ends a nested command in the way that its `end` has.
    fn complete_as(&self, end: &Progress, ready: &mut Ready) {
        let times = end.times().unwrap_or_default();
        let Stage::Done(result) = end.stage() else { unreachable!("a command passes only an end that is done") };
        self.complete(result, times, Track::Thread, Subject::Nothing, ready);
    }

    /// Ends the command, which had all of `times` but the first.
    pub(super) fn complete(&self, result: Result<()>, times: Times, track: Track, subject: Subject, ready: &mut Ready) {
        let result = self.queue.account_for(self.settle(result));
        if self.is_timed {
            let times = self.progress.set_times(times);
            trace::command(track, self.command_type, subject, self.queue.number(), times, &result);
            if let Some(first) = self.began_with.as_ref().and_then(|first| first.times()) {
                self.progress.set_times(Times {
                    submitted: first.submitted,
                    started: first.started,
                    ended: times.completed,
                    ..times
                });
            }
        }
        self.progress.advance(Stage::Done(result), ready);
    }
}

/// Commands whose predecessors have moved on. A work list rather than recursion, since chains can be any length.
#[derive(Default)]
pub(crate) struct Ready(VecDeque<Command>);

impl Ready {
    pub fn extend(&mut self, commands: Vec<Command>) {
        self.0.extend(commands);
    }

    /// Takes every command as far as it can go. No lock may be held.
    pub fn run(mut self) {
        let mut accepted = SmallVec::<[Ticket; 1]>::new();
        while let Some(command) = self.0.pop_front() {
            if let Some(ticket) = command.step(false, &mut self) {
                accepted.retain(|earlier| !ticket.covers(*earlier));
                accepted.push(ticket);
            }
        }
        // The flush that covered these commands may be long past.
        accepted.into_iter().for_each(Ticket::hurry);
    }
}
