//! Commands, and the decision of when and where each one runs.

use std::collections::VecDeque;
use std::mem::replace;
use std::sync::Arc;

use smallvec::SmallVec;

use crate::clock::now;
use crate::engine::{Engine, Ticket};
use crate::error::{Result, contain};
use crate::event::{Event, Promise, Stage, Times};
use crate::throttle::Throttle;
use crate::work::Work;

/// The client's part in the end of a command.
pub trait Completion: Send {
    /// Gives the result that the command's event is to have. Commands come here in the order that they ran in.
    ///
    /// The scheduler may hold locks, so this must not call the application or wait for a command.
    fn complete(&mut self, result: Result<()>, report: Report) -> Result<()>;

    /// Lets go of all that it holds, now with no lock held, and may keep its own memory for another command.
    fn recycle(self: Box<Self>) {}
}

/// The completion of a command that only its event tells of.
pub(crate) struct Unobserved;

impl Completion for Unobserved {
    fn complete(&mut self, result: Result<()>, _: Report) -> Result<()> {
        result
    }
}

/// How a command ran.
#[derive(Clone, Copy)]
pub struct Report {
    /// Its times, if it [is timed](Command::is_timed).
    pub times: Option<Times>,
    /// Whether it ended in a batch, and not on this thread.
    pub is_on_device: bool,
}

/// Work, with what it depends on.
pub struct Command {
    /// The events that must end first. Their failure is not this command's.
    pub follows: SmallVec<[Arc<Event>; 2]>,
    /// The events that must succeed first.
    pub wait_list: SmallVec<[Arc<Event>; 4]>,
    /// Others that must succeed first, which the client's own caller knows nothing of. Their failure is this command's.
    pub needs: Vec<Arc<Event>>,
    /// The limits that it must take its turn under, once it is ready, last to first.
    pub throttles: SmallVec<[Arc<Throttle>; 2]>,
    /// Whether its event gets times.
    pub is_timed: bool,
    /// If it is the last of several that one event stands for: the first, whose start is the event's.
    pub began_with: Option<Arc<Event>>,
    engine: &'static Engine,
    pub(crate) work: Work,
    pub(crate) event: Arc<Event>,
    completion: Box<dyn Completion>,
    /// How many of its dependencies, from the end, it has already passed.
    passed: usize,
    /// The highest number that its engine has given to a dependency which had yet to end.
    pub(crate) depends_on: u64,
    /// What a throttle has told it to wait for.
    turn_after: Option<Arc<Event>>,
}

impl Command {
    /// A command with no dependencies, which ends `event`.
    pub fn new(engine: &'static Engine, work: Work, event: Arc<Event>, completion: Box<dyn Completion>) -> Self {
        Self {
            follows: SmallVec::new(),
            wait_list: SmallVec::new(),
            needs: Vec::new(),
            throttles: SmallVec::new(),
            is_timed: false,
            began_with: None,
            engine,
            work,
            event,
            completion,
            passed: 0,
            depends_on: 0,
            turn_after: None,
        }
    }

    /// Starts it, or leaves it to start when it may. No lock may be held.
    pub fn enqueue(self) {
        self.note_dependence_on_client();
        let mut ready = Ready::default();
        self.step(false, &mut ready);
        ready.run();
    }

    /// Like [`enqueue`](Self::enqueue) for a caller who is going to wait anyway, and so may as well do the work.
    pub fn enqueue_blocking(self) {
        self.note_dependence_on_client();
        if matches!(self.work, Work::Nothing | Work::Host { .. }) {
            // Failures reach the command through its wait list and its completion.
            self.dependencies().rev().for_each(|event| drop(event.wait()));
        }
        let mut ready = Ready::default();
        self.step(true, &mut ready);
        ready.run();
    }

    fn note_dependence_on_client(&self) {
        if !matches!(self.work, Work::Deferred { .. }) && self.dependencies().all(|event| event.is_bound_to_end()) {
            self.event.bind_to_end();
        }
    }

    fn dependencies(&self) -> impl DoubleEndedIterator<Item = &Arc<Event>> {
        self.wait_list.iter().chain(&self.needs).chain(&self.follows)
    }

    /// The last dependency that it has yet to pass, which is likely to be the last to end.
    fn next_dependency(&self) -> Option<Arc<Event>> {
        self.dependencies().nth_back(self.passed).cloned()
    }

    fn unended_dependency(&self) -> Option<Arc<Event>> {
        self.dependencies().rfind(|event| !event.has_ended()).cloned()
    }

    /// Whether a dependency is far enough. Device work need only be behind it in the same device's order.
    fn passes(&mut self, stage: &Stage) -> bool {
        match (stage, &self.work) {
            (Stage::Accepted(ticket), Work::Nothing | Work::Device(_)) if ticket.is_for(self.engine) => {
                self.depends_on = self.depends_on.max(ticket.number);
                true
            }
            _ => stage.has_ended(),
        }
    }

    /// Parks it unless `event` has ended.
    fn await_end_of(self, event: &Event) -> Option<Self> {
        event.park(self, |_, stage| stage.has_ended())
    }

    /// Fails if an event that must succeed first has.
    pub(crate) fn check_wait_list(&self) -> Result<()> {
        let awaited = self.wait_list.iter().find_map(|event| event.error()).map(|cause| cause.for_dependent());
        let needed = || self.needs.iter().find_map(|event| event.error()).map(|cause| cause.root().clone());
        awaited.or_else(needed).map_or(Ok(()), Err)
    }

    /// Parks the command, runs it, or gives it to its device and returns its ticket.
    fn step(mut self, on_this_thread: bool, ready: &mut Ready) -> Option<Ticket> {
        while let Some(event) = self.next_dependency() {
            self = event.park(self, Self::passes)?;
            self.passed += 1;
        }
        if self.check_wait_list().is_err() {
            self.work = Work::Nothing;
            self.throttles.clear();
            // It must end on the host. Once a device had accepted it, its dependents would pass it and run.
            while let Some(event) = self.unended_dependency() {
                self = self.await_end_of(&event)?;
            }
        }
        loop {
            if let Some(event) = self.turn_after.clone() {
                self = self.await_end_of(&event)?;
            }
            let Some(throttle) = self.throttles.pop() else { break };
            self.turn_after = throttle.take_turn(&self.event);
        }

        let engine = self.engine;
        match self.work {
            Work::Nothing if self.unended_dependency().is_none() => self.run_on_host(ready),
            Work::Nothing | Work::Device(_) => {
                self.follows.clear();
                return Some(engine.accept(self, ready));
            }
            Work::Deferred { ref mut start, ref end } => {
                let end = end.clone();
                if let Some(start) = start.take() {
                    self.event.advance(Stage::Running, ready);
                    // A panic drops the promise, which fails the command.
                    let _: Result<()> = contain(|| {
                        start(Promise(end.clone()));
                        Ok(())
                    });
                }
                let result = || end.error().map_or(Ok(()), Err);
                self.await_end_of(&end)?.end_on_host(result(), end.times().unwrap_or_default(), ready);
            }
            Work::Host { is_brief, .. } if is_brief || on_this_thread => self.run_on_host(ready),
            Work::Host { .. } => engine.transfers.post(move || {
                let mut ready = Ready::default();
                self.run_on_host(&mut ready);
                ready.run();
            }),
        }
        None
    }

    fn run_on_host(mut self, ready: &mut Ready) {
        let is_timed = self.is_timed;
        let clock = || if is_timed { now() } else { 0 };
        // What a lost device left in memory is not its results.
        let mut result = self.check_wait_list().and(self.engine.check_alive());
        let started = clock();
        if let (Ok(()), Work::Host { job, .. }) = (&result, replace(&mut self.work, Work::Nothing)) {
            self.event.advance(Stage::Running, ready);
            result = contain(job);
        }
        self.end_on_host(result, Times::of(started, started, clock()), ready);
    }

    fn end_on_host(mut self, result: Result<()>, times: Times, ready: &mut Ready) {
        self.complete(result, times, false, ready);
        self.recycle();
    }

    /// Ends the command, which had all of `times` but the first.
    pub(crate) fn complete(&mut self, result: Result<()>, times: Times, is_on_device: bool, ready: &mut Ready) {
        let own_times = self.is_timed.then(|| self.event.set_times(times));
        let result = contain(|| self.completion.complete(result, Report { times: own_times, is_on_device }));
        if let Some((own, first)) = own_times.zip(self.began_with.as_ref().and_then(|first| first.times())) {
            let Times { submitted, started, .. } = first;
            self.event.set_times(Times { submitted, started, ended: own.completed, ..own });
        }
        self.event.advance(Stage::Ended(result), ready);
    }

    /// Lets go of what a command that has ended holds, which can call the application.
    pub(crate) fn recycle(self) {
        if let Work::Device(work) = self.work {
            work.recycle();
        }
        self.completion.recycle();
    }
}

/// Commands whose dependencies have moved on. A work list rather than recursion, since chains can be any length.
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
