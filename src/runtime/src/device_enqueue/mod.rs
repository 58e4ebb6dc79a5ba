//! A launch that enqueues others, with all its descendants.
//!
//! The host runs them in waves. It launches all that are ready on a queue of the tree's own, and behind them a job that
//! takes their commands out of the queue buffer and starts the next wave. So no thread waits for a tree.

mod queue_buffer;
mod tree;

use std::ops::Range;
use std::sync::Arc;

use opencl_sys::{CL_COMMAND_MARKER, CL_COMMAND_NDRANGE_KERNEL, CL_COMPLETE, CL_QUEUE_PROFILING_ENABLE};
use rustc_hash::{FxHashMap, FxHashSet};
use scoria_compiler::abi::device_queues::{BlockInfo, Event as DeviceEvent, Record};
use scoria_compiler::signature::ParameterKind;
use scoria_platform::Allocation;
use scoria_scheduler::{self as scheduler, Promise, Times, Work, now};

use queue_buffer::{Contents, QueueBuffer};
use tree::{Ended, Id, Tree};

use crate::error::{Error, Result, ensure, error};
use crate::launch::{Bound, Launch, NdRange, follow};
use crate::memory::{Fill, Footprint, Manner, Runs, Span};
use crate::program::Entry;
use crate::queue::{Enqueue, Queue, QueueProperties, Task};

/// With so many commands unfinished, ancestors included, every queue counts as full.
const MAX_UNFINISHED: usize = 1 << 20;
const RECORD_WORDS: usize = size_of::<Record>() / 8;

/// A launch's part in a tree.
pub(crate) struct Membership {
    queue_buffer: Arc<Allocation>,
    /// The code of each block, by its function.
    codes: Arc<FxHashMap<u32, u64>>,
    pub number: Id,
}

impl Membership {
    pub fn queue_buffer(&self) -> &Allocation {
        &self.queue_buffer
    }

    pub fn code_of(&self, function: u32) -> u64 {
        self.codes[&function]
    }
}

/// What all of a tree's launches are made from.
struct Blocks {
    root: Entry,
    arguments: Bound,
    /// By their ordinals.
    blocks: Vec<BlockKernel>,
    codes: Arc<FxHashMap<u32, u64>>,
}

struct BlockKernel {
    entry: Entry,
    layout: Arc<[Range<usize>]>,
    locals: usize,
}

/// A launch that a kernel has enqueued.
struct Child {
    block: usize,
    range: NdRange,
    /// The sizes of its `local` arguments, then its literal.
    payload: Box<[u64]>,
}

struct Waves {
    blocks: Blocks,
    queue: Arc<Queue>,
    queue_buffer: QueueBuffer,
    tree: Tree<Child>,
    root: Id,
    root_times: Option<Times>,
    /// The events that kernels hold, by handle: each one's node, or the status that it ended with.
    events: FxHashMap<u32, Result<Id, i32>>,
    /// The launches of the present wave, unless they have no work-items.
    running: Vec<(Id, Option<Arc<scheduler::Event>>)>,
}

/// The task of a launch, whose kernel enqueues others, on `queue`.
pub(crate) fn task(queue: &Queue, launch: Box<Launch>, mut footprint: Footprint) -> Result<Task> {
    let blocks = Blocks::new(&launch)?;
    let layout = queue_buffer::lay_out(queue, launch.entry().executable.is_for_debugging());
    let on_device = queue.context().device_queues(queue.slot()).all().fold(0, |bits, own| bits | own.properties());
    let bits = (queue.properties() | on_device) & CL_QUEUE_PROFILING_ENABLE;
    let throttle = Some(queue.device().enqueuing.clone());
    let queue = Queue::new(queue.context(), queue.device(), QueueProperties { bits, ..Default::default() })?;
    // The root moves its pipes here, but no launch of the tree waits for a turn with them.
    footprint.uses.iter_mut().for_each(|used| used.is_pipe = false);
    let start = move |promise: Promise| match QueueBuffer::new(&queue, layout) {
        Ok(queue_buffer) => {
            let mut tree = Tree::new();
            let root = tree.add(None);
            let events = FxHashMap::default();
            let mut waves =
                Waves { blocks, queue, queue_buffer, root, tree, root_times: None, events, running: Vec::new() };
            waves.queue_buffer.open(true);
            let launched = waves.launch(root, Some(launch));
            waves.go_on(launched.map(|()| None), promise);
        }
        Err(error) => promise.end(Err(scheduler::Error::from(error).not_run()), None),
    };
    Ok(Task { throttle, ..Task::with_footprint(footprint, Work::deferred(start)) })
}

impl Blocks {
    fn new(root: &Launch) -> Result<Self> {
        let entry = root.entry();
        let mut arguments = Bound::default();
        arguments.copy_from(&root.bound);
        let limits = entry.executable.device().limits();
        let inherited = entry.signature().parameters.len();
        let mut blocks = Vec::new();
        let mut codes = FxHashMap::default();
        for (ordinal, block) in (0..).zip(entry.blocks()) {
            let (function, entry) = block?;
            let usage = entry.usage()?;
            let own = &entry.signature().parameters[inherited..];
            let needed = usage.local_bytes;
            let available = limits.shared_bytes;
            let fits = needed <= available.into();
            ensure!(
                fits,
                CL_OUT_OF_RESOURCES,
                "a block needs {needed} bytes of local memory, and there are {available}"
            );
            let block = BlockInfo {
                ordinal,
                largest_group: usage.largest_group,
                local_room: available - needed as u32,
                needs_uniform_groups: entry.executable.needs_uniform_groups(),
                simd_width: limits.simd_width,
            };
            codes.insert(function, block.code());
            let ParameterKind::Value { size } = own[0].kind else { unreachable!("a block takes its literal first") };
            let layout = arguments.layout_for_block(size as usize, own.len() - 1);
            let locals = own.len() - 1;
            blocks.push(BlockKernel { entry, layout, locals });
        }
        Ok(Self { root: entry.clone(), arguments, blocks, codes: codes.into() })
    }

    /// The plan of a child, unless it has no work-items.
    fn plan(&self, Child { block, range, payload }: &Child) -> Result<Option<Box<Launch>>> {
        let BlockKernel { entry, layout, locals } = &self.blocks[*block];
        let (sizes, literal) = payload.split_at_checked(*locals).ok_or_else(garbled)?;
        Launch::new(entry, range, |bound| {
            bound.bind_block(&self.arguments, layout, bytemuck::cast_slice(literal), sizes);
            Ok(())
        })
    }
}

fn garbled() -> Error {
    error!(CL_OUT_OF_RESOURCES, "a kernel has overwritten its device queue, or used an event that it had released")
}

impl Waves {
    fn enqueue(&self, command_type: u32, task: Task) -> Result<Arc<scheduler::Event>> {
        let event = self.queue.enqueue(Enqueue { command_type, ..Default::default() }, task)?;
        Ok(event.inner().clone())
    }

    fn launch(&mut self, number: Id, launch: Option<Box<Launch>>) -> Result<()> {
        let enqueue = |mut launch: Box<Launch>| {
            launch.membership = Some(Membership {
                queue_buffer: self.queue_buffer.memory.clone(),
                codes: self.blocks.codes.clone(),
                number,
            });
            self.enqueue(CL_COMMAND_NDRANGE_KERNEL, launch.into_task(Footprint::default())?)
        };
        self.running.push((number, launch.map(enqueue).transpose()?));
        Ok(())
    }

    /// Comes back behind all that has been enqueued: to start the next wave, or if there is an `outcome`, to end with
    /// that.
    fn go_on(mut self, outcome: Result<Option<i32>>, promise: Promise) {
        let queue = self.queue.clone();
        let job = move || {
            let outcome = self.queue.poison.take().map_err(Error::from).and(outcome);
            match outcome {
                Ok(None) => {
                    let outcome = self.start_next_wave();
                    self.go_on(outcome, promise);
                }
                Ok(Some(CL_COMPLETE)) => promise.end(Ok(()), self.root_times),
                Ok(Some(_)) => {
                    let name = &self.blocks.root.signature().name;
                    let cause =
                        error!(CL_OUT_OF_RESOURCES, "a command that `{name}` enqueued waited for an event that failed");
                    promise.end(Err(cause.into()), None);
                }
                Err(error) => promise.end(Err(error.into()), None),
            }
            Ok(())
        };
        // If this fails, it drops the promise.
        drop(queue.enqueue(
            Enqueue { command_type: CL_COMMAND_MARKER, ..Default::default() },
            Task::new([], Work::host(false, job)),
        ));
    }

    /// Takes in a wave that has ended, and enqueues the next. Gives the root's status once that has ended.
    fn start_next_wave(&mut self) -> Result<Option<i32>> {
        let Contents { events, words } = self.queue_buffer.drain();
        self.events.extend(events.into_iter().map(|handle| (handle, Ok(self.tree.add(Some(handle))))));
        for id in self.read_records(&words)? {
            self.tree.release(id);
        }
        self.read_user_events();
        for (id, event) in std::mem::take(&mut self.running) {
            if let Some(cause) = event.as_ref().and_then(|event| event.error()) {
                return Err(cause.into());
            }
            let times = event.and_then(|event| event.times());
            self.root_times = if id == self.root { times } else { self.root_times };
            self.tree[id].times = times.map_or([0; 2], |times| [times.started, times.ended]);
            self.tree.finish(id, CL_COMPLETE);
        }
        let status = self.report_ends()?;
        self.free_events();
        if status.is_some() {
            return Ok(status);
        }
        let name = &self.blocks.root.signature().name;
        ensure!(
            !self.tree.ready.is_empty(),
            CL_OUT_OF_RESOURCES,
            "commands of `{name}` wait for an event that nothing sets"
        );
        self.queue_buffer.open(self.tree.len() < MAX_UNFINISHED);
        for (id, child) in std::mem::take(&mut self.tree.ready) {
            self.launch(id, self.blocks.plan(&child)?)?;
        }
        Ok(None)
    }

    /// Adds the commands to the tree, where they wait to be released.
    fn read_records(&mut self, mut words: &[u64]) -> Result<Vec<Id>> {
        let (parents, mut commands): (FxHashSet<_>, _) = (self.running.iter().map(|(id, _)| *id).collect(), Vec::new());
        while let Some(head) = words.first_chunk::<RECORD_WORDS>() {
            let Record { words: length, block, parent, event, waits, dimensions, offset, global, local } =
                bytemuck::cast(*head);
            let (own, rest) = words.split_at_checked(length as usize).ok_or_else(garbled)?;
            let (waits, payload) =
                own.get(RECORD_WORDS..).and_then(|it| it.split_at_checked(waits as usize)).ok_or_else(garbled)?;
            let held = |handle: &u64| self.events.get(&u32::try_from(*handle).ok()?).copied();
            let waits = waits.iter().map(held).collect::<Option<Vec<_>>>().ok_or_else(garbled)?;
            let id = if event == 0 { Some(Ok(self.tree.add(None))) } else { self.events.get(&event).copied() };
            let is_known =
                parents.contains(&parent) && (block == Record::MARKER || (block as usize) < self.blocks.blocks.len());
            let id =
                id.and_then(Result::ok).filter(|&id| is_known && !self.tree[id].is_enqueued()).ok_or_else(garbled)?;
            let range = NdRange { dimensions, offset, global, local: (local[0] != 0).then_some(local) };
            let child =
                (block != Record::MARKER).then(|| Child { block: block as usize, range, payload: payload.into() });
            self.tree.enqueue(id, parent, child, waits.into_iter());
            commands.push(id);
            words = rest;
        }
        Ok(commands)
    }

    fn read_user_events(&mut self) {
        for (&handle, &id) in &self.events {
            if let Ok(id) = id
                && self.tree.contains(id)
                && !self.tree[id].is_enqueued()
                && let status @ ..=CL_COMPLETE = self.queue_buffer.event(handle).status
            {
                self.tree.finish(id, status);
            }
        }
    }

    /// Tells kernels of the events that have ended. Gives the root's status if that is among them.
    fn report_ends(&mut self) -> Result<Option<i32>> {
        let mut root_status = None;
        let completed = now();
        for Ended { id, status, event, times: [started, ended] } in std::mem::take(&mut self.tree.ended) {
            root_status = if id == self.root { Some(status) } else { root_status };
            let Some(handle) = event else { continue };
            self.events.insert(handle, Err(status));
            let times =
                if started == 0 { [0; 2] } else { [ended, completed].map(|end| end.saturating_sub(started).max(1)) };
            let own = DeviceEvent { status, times, ..self.queue_buffer.event(handle) };
            self.queue_buffer.set_event(handle, own);
            if own.report_to != 0 {
                let span = self.span_at(own.report_to, size_of_val(&times) as u64)?;
                let bytes = bytemuck::bytes_of(&times);
                self.enqueue(
                    opencl_sys::CL_COMMAND_FILL_BUFFER,
                    Task::new(
                        [],
                        Work::device(Fill::new(self.queue.device(), span, Runs::whole(bytes.len() as u64), bytes)),
                    ),
                )?;
            }
        }
        Ok(root_status)
    }

    /// Frees the events that no kernel holds, unless their times are still wanted.
    fn free_events(&mut self) {
        self.events.retain(|&handle, node| {
            let DeviceEvent { references, report_to, .. } = self.queue_buffer.event(handle);
            let is_kept = references != 0 || (node.is_ok() && report_to != 0);
            if !is_kept {
                self.queue_buffer.free_event(handle);
                node.iter().for_each(|&id| self.tree.forget_event(id));
            }
            is_kept
        });
    }

    /// So many bytes at an address that the tree's kernels can reach.
    fn span_at(&self, address: u64, len: u64) -> Result<Span> {
        let shared = follow(self.queue.context(), self.queue.slot(), address, Manner::Changes)?.map(|(span, _)| span);
        let mut spans =
            self.blocks.arguments.spans().cloned().chain(self.blocks.root.executable.data_span()).chain(shared);
        let part = |span: Span| {
            [span.pointer(), span.address()]
                .into_iter()
                .find_map(|start| span.clone().part(address.checked_sub(start)?, len).ok())
        };
        spans
            .find_map(part)
            .ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "a kernel wants an event's times at {address:#x}, in no buffer"))
    }
}
