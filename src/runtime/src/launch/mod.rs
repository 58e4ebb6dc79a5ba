//! One launch of a kernel, in five steps that each happen once.
//!
//! | Step | Where | When |
//! |---|---|---|
//! | The arguments are copied, and their memory is found | `bind` | In the call |
//! | Each part of the range gets a key | `range`, `key` | In the call |
//! | Each key gets a pipeline | [`Launch::new`] | In the background, unless it has one |
//! | The dispatches are recorded | `record` | Once the pipelines and the dependencies are there |
//! | What the shaders reported is collected | `results` | Once the device has finished |

mod arguments;
mod bind;
mod checks;
mod escape;
mod indirect;
mod key;
mod pointers;
mod range;
mod record;
mod results;

use std::sync::Arc;

use scoria_compiler::abi::Input;
use scoria_platform::Allocation;
use scoria_scheduler::{self as scheduler, DeviceWork, Encoder, Event, Recorded, Work};
use smallvec::SmallVec;

pub use arguments::Argument;
pub(crate) use arguments::Arguments;
pub(crate) use bind::{Bound, follow};
pub(crate) use escape::Unescaped;
pub use indirect::Indirect;
pub use range::NdRange;
use range::Part;
pub(crate) use range::divide;
use record::Cursor;
use results::Results;

use crate::config::CONFIG;
use crate::context::Context;
use crate::device_enqueue::Membership;
use crate::error::{Result, ensure};
use crate::memory::Footprint;
use crate::pool::Pool;
use crate::program::{Entry, Words};
use crate::queue::Task;
use crate::shader::{Compilation, Variant};
use crate::trace::{self, Subject};

static SPARES: Pool<Box<Launch>> = Pool::new();

#[derive(Default)]
pub(crate) struct Launch {
    pub bound: Bound,
    /// The kernel, unless the launch is a spare.
    entry: Option<Entry>,
    range: NdRange,
    address_tag: u64,
    parts: Vec<(Part, Arc<Compilation>)>,
    /// If it enqueues kernels, or was enqueued by one.
    pub membership: Option<Membership>,
    cursor: Cursor,
    results: Results,
}

impl Launch {
    /// A launch on the device at `slot`, with the memory objects that it uses. There is none for an empty range.
    pub fn with_arguments(
        entry: &Entry,
        arguments: &Arguments,
        range: &NdRange,
        context: &Context,
        slot: usize,
    ) -> Result<Option<(Box<Self>, Footprint)>> {
        let mut footprint = Footprint::default();
        let launch = Self::new(entry, range, |bound| {
            footprint = bound.bind(arguments, entry, context, slot)?;
            Ok(())
        })?;
        escape::note_launch(&footprint, &entry.usage()?.effects);
        Ok(launch.map(|launch| (launch, footprint)))
    }

    /// Checks a launch whose arguments `bind` fills in, and finds its pipelines or has them started.
    pub fn new(
        entry: &Entry,
        range: &NdRange,
        bind: impl FnOnce(&mut Bound) -> Result<()>,
    ) -> Result<Option<Box<Self>>> {
        let mut launch = SPARES.take().unwrap_or_default();
        bind(&mut launch.bound)?;

        entry.executable.loading()?;
        let device = entry.device();
        let usage = entry.usage()?;
        let division = divide(entry, range)?;
        let needed = launch.bound.local_sizes.iter().copied().fold(usage.local_bytes, u64::saturating_add);
        let available = u64::from(device.limits().shared_bytes);
        let fits = needed <= available;
        ensure!(
            fits,
            CL_OUT_OF_RESOURCES,
            "the launch needs {needed} bytes of local memory, and there are {available}"
        );
        let meets_tags = launch.bound.is_indirect || launch.bound.spans().any(|span| span.pointer() != span.address());
        let facts = key::Facts {
            target: device.target()?,
            signature: entry.signature(),
            usage,
            bound: &launch.bound,
            division: &division,
            program_data: usage.effects.uses_program_data.then(|| entry.executable.data_span()).flatten(),
            spare_local_bytes: available - needed,
            address_tag: if meets_tags { device.address_tag()? } else { 0 },
            checks_races: CONFIG.checks.races,
            in_bounds: checks::sites_in_bounds(entry, &launch.bound, &division)?,
        };

        let words: Words = usage.specialisable.iter().map(|&word| launch.bound.word(word)).collect();
        let constants = entry.executable.constants(entry.index, &words, range.work_items())?;
        let compile = |part: &Part| {
            let key = key::key(&facts, part);
            entry.executable.capture(entry.index, &key, &words);
            (*part, entry.executable.variant(entry.index, key, &constants))
        };
        launch.parts.extend(division.parts.iter().map(compile));
        launch.address_tag = facts.address_tag;
        launch.entry = Some(entry.clone());
        launch.range = *range;
        Ok((!launch.parts.is_empty()).then_some(launch))
    }

    /// The task of running it.
    pub fn into_task(self: Box<Self>, footprint: Footprint) -> Result<Task> {
        let prints = self.entry().usage()?.prints;
        Ok(Task {
            subject: self.subject(),
            // Shadow memory is as large a buffer as that of `printf`.
            throttle: (prints || CONFIG.checks.races).then(|| self.entry().device().printing.clone()),
            // Checks of bounds list the allocations of the moment.
            is_repeatable: !prints && !CONFIG.checks.any(),
            ..Task::with_footprint(footprint, Work::Device(self))
        })
    }

    fn subject(&self) -> Subject {
        if !trace::is_on() {
            return Subject::Nothing;
        }
        let name = self.entry().signature().name.as_str().into();
        Subject::Kernel { name, global_size: self.range.global, group_size: self.parts[0].0.enqueued_size }
    }

    pub fn entry(&self) -> &Entry {
        self.entry.as_ref().expect("a spare launch is not enqueued")
    }

    /// The variant of a part, once its compilation has ended.
    fn variant(&self, part: usize) -> Result<&Variant> {
        self.parts[part].1.outcome().expect("a launch waits for its compilations").as_ref().map_err(Clone::clone)
    }

    fn variants(&self) -> impl Iterator<Item = &Variant> {
        (0..self.parts.len()).filter_map(|part| self.variant(part).ok())
    }

    fn takes(&self, input: Input) -> bool {
        self.variants().any(|variant| variant.takes(input))
    }

    fn order_word(&self) -> &Allocation {
        self.entry().executable.order_word()
    }
}

impl DeviceWork for Launch {
    fn record(&mut self, encoder: &mut Encoder) -> scheduler::Result<Recorded> {
        (0..self.parts.len()).try_for_each(|part| self.variant(part).map(drop))?;
        self.prepare_results(encoder)?;
        self.record_parts(encoder)
    }

    fn compilations(&self) -> SmallVec<[Arc<Event>; 1]> {
        let loading = self.entry().executable.loading().ok().flatten();
        self.parts.iter().filter_map(|(_, compilation)| compilation.pending()).chain(loading).collect()
    }

    fn warm_up(&self, encoder: &mut Encoder) -> scheduler::Result<()> {
        self.record_empty_dispatches(encoder)
    }

    fn finish(&mut self) -> scheduler::Result<()> {
        Ok(self.collect_results()?)
    }

    fn repeat(&self) -> Option<Box<dyn DeviceWork>> {
        let mut copy = SPARES.take().unwrap_or_default();
        copy.bound.copy_from(&self.bound);
        copy.parts.clone_from(&self.parts);
        copy.entry.clone_from(&self.entry);
        copy.range = self.range;
        copy.address_tag = self.address_tag;
        Some(copy)
    }

    fn steady_time(&self, budget: Option<f64>) -> Option<f64> {
        if Results::INPUTS.into_iter().any(|input| self.takes(input)) {
            return None;
        }
        (0..self.parts.len()).map(|part| self.steady_time_of(part, budget)).sum()
    }

    fn recycle(mut self: Box<Self>) {
        self.bound.clear();
        self.parts.clear();
        self.entry = None;
        self.membership = None;
        self.cursor = Cursor::default();
        self.results = Results::default();
        SPARES.give(self);
    }
}
