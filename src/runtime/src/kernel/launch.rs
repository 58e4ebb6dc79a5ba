//! The plan of one launch of a kernel: its pipelines, and what becomes of its results.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use scoria_compiler::abi::{Fault, Input, KernelAbi, LARGE_LAUNCH, bounds};
use scoria_platform::Allocation;

use super::arguments::Bound;
use super::device_enqueue::Parent;
use super::range::{Division, NdRange, Part};
use super::{Entry, out_of_bounds};
use crate::config::CONFIG;
use crate::exec::{Encoder, Plan, Progress, Recorded, Run};
use crate::memory::Use;
use crate::program::{Compilation, Variant};
use crate::trace::Subject;
use crate::{Result, fail, printf};

/// The scratch memory that a dispatch may use, unless a single group needs more.
const SCRATCH_BYTES: u64 = 128 << 20;
/// Some drivers count the groups of a dispatch in 32 bits.
const MAX_GROUPS: u64 = 1 << 30;
/// As many as the batches that an engine keeps can hold.
const MAX_SPARES: usize = 2048;

/// Launches that have ended, emptied. Reusing them and their lists keeps a launch from allocating.
#[expect(clippy::vec_box, reason = "it is the boxes that are reused")]
static SPARES: Mutex<Vec<Box<Launch>>> = Mutex::new(Vec::new());

#[derive(Default)]
pub(super) struct Launch {
    pub arguments: Bound,
    /// The kernel, unless the launch is blank.
    entry: Option<Entry>,
    pub range: NdRange,
    pub parts: Vec<Compiled>,
    /// If it has a part in a family.
    pub parent: Option<Parent>,
    order_word: Option<Arc<Allocation>>,
    is_prepared: bool,
}

pub(super) struct Compiled {
    pub part: Part,
    /// The most groups of a dispatch in each dimension.
    pub stride: [u64; 3],
    /// Whether the shader allows for a dispatch that does not start at id zero.
    has_offset: bool,
    compilation: Arc<Compilation>,
}

impl Compiled {
    pub fn variant(&self) -> Result<&Variant> {
        self.compilation.outcome().expect("only a prepared launch is recorded").as_ref().map_err(Clone::clone)
    }
}

fn variants(parts: &[Compiled]) -> impl Iterator<Item = &Variant> + Clone {
    parts.iter().filter_map(|part| part.compilation.outcome()?.as_ref().ok())
}

fn takes(abi: &KernelAbi, input: Input) -> bool {
    let stands_for = |field| if let Input::Biased(object) = field { object.input() } else { field };
    abi.push.fields.iter().chain(&abi.spill.fields).any(|&(field, _)| stands_for(field) == input)
}

impl Launch {
    pub fn blank() -> Box<Self> {
        SPARES.lock().pop().unwrap_or_default()
    }

    /// Finds the pipelines or has them started, once the arguments are bound.
    pub fn compile(&mut self, entry: &Entry, division: &Division) -> Result<()> {
        let (device, range) = (entry.executable.device(), division.range);
        let tuning = &device.target()?.tuning;
        (self.entry, self.range, self.order_word) =
            (Some(entry.clone()), range, Some(device.engine()?.order_word().clone()));
        self.arguments.complete_key(tuning);
        let key = &mut self.arguments.key;
        (key.wide, key.padded, key.checks_bounds) = (range.is_wide(), division.padded, CONFIG.checks_bounds);
        key.is_large = tuning.interleave_items && range.global.into_iter().fold(1, u64::saturating_mul) >= LARGE_LAUNCH;
        for &part in &division.parts {
            let compiled = self.request(part, part.stride(device.limits().group_count, MAX_GROUPS));
            self.parts.push(compiled);
        }
        Ok(())
    }

    fn request(&mut self, part: Part, stride: [u64; 3]) -> Compiled {
        let has_offset = self.range.offset != [0; 3] || part.first != [0; 3] || stride != part.count;
        let key = &mut self.arguments.key;
        (key.group_size, key.enqueued_group_size, key.offset) = (part.size, part.enqueued_size, has_offset);
        let Entry { executable, index } = self.entry();
        Compiled { part, stride, has_offset, compilation: executable.variant(*index, &self.arguments.key) }
    }

    /// Narrows the memory that it is taken to write, if its shaders are there to tell.
    pub fn learn_writes(&mut self) {
        if variants(&self.parts).count() == self.parts.len() {
            self.arguments.learn_writes(variants(&self.parts).map(|variant| &variant.abi.effects));
        }
    }

    pub fn entry(&self) -> &Entry {
        self.entry.as_ref().expect("a blank launch is not enqueued")
    }

    pub fn order_word(&self) -> &Allocation {
        self.order_word.as_ref().expect("a blank launch is not enqueued")
    }

    pub fn takes(&self, input: Input) -> bool {
        variants(&self.parts).any(|variant| takes(&variant.abi, input))
    }
}

impl Plan for Launch {
    fn prepare(&mut self) -> Option<Arc<Progress>> {
        if self.is_prepared {
            return None;
        }
        let vulkan = self.order_word().device().clone();
        let target = vulkan.description();
        // An earlier launch, whose shader was not there to ask, may have turned out to give addresses away.
        let is_outdated = self.arguments.knows_distances(&target.tuning) != self.arguments.key.knows_distances;
        if is_outdated {
            self.arguments.complete_key(&target.tuning);
            for index in 0..self.parts.len() {
                self.parts[index] = self.request(self.parts[index].part, self.parts[index].stride);
            }
        }
        for index in 0..self.parts.len() {
            let own = &mut self.parts[index];
            let Some(outcome) = own.compilation.outcome() else { return Some(own.compilation.progress.clone()) };
            let per_group = outcome.as_ref().map_or(0, |variant| variant.abi.scratch_bytes);
            let (part, most) = (own.part, SCRATCH_BYTES.checked_div(per_group).unwrap_or(MAX_GROUPS));
            own.stride = part.stride(target.limits.group_count, most);
            if own.stride != part.count && !own.has_offset {
                // Only the shader could tell that its scratch memory splits the launch.
                let stride = own.stride;
                self.parts[index] = self.request(part, stride);
                return self.prepare();
            }
        }
        self.learn_writes();
        if variants(&self.parts).any(|variant| variant.abi.effects.stores_addresses) {
            self.arguments.reveal_addresses();
        }
        self.is_prepared = true;
        None
    }

    fn record(&self, run: &mut Run, encoder: &mut Encoder) -> Result<Recorded> {
        self.parts.iter().try_for_each(|part| part.variant().map(drop))?;
        self.record_parts(run, encoder)
    }

    fn steady_time(&self, budget: Option<f64>) -> Option<f64> {
        let reports = [Input::Status, Input::Bounds, Input::Printf].into_iter().any(|input| self.takes(input));
        if reports { None } else { self.parts.iter().map(|part| self.steady_time_of(part, budget)).sum() }
    }

    fn warm_up(&self, encoder: &mut Encoder) -> Result<()> {
        if !self.order_word().device().description().faults.compiles_at_dispatch {
            return Ok(());
        }
        for variant in variants(&self.parts).filter(|variant| !variant.is_warm.swap(true, Relaxed)) {
            // Vulkan counts even a dispatch of no groups as a use of its textures.
            let commands = match variant.abi.descriptors.is_empty() {
                true => encoder.commands_aside(),
                false => encoder.commands_for(self.arguments.accesses()),
            };
            self.bind(commands, variant)?;
            commands.dispatch(&variant.pipeline, &vec![0; variant.abi.push.size as usize], [0; 3], [0; 3]);
        }
        Ok(())
    }

    fn subject(&self) -> Subject<'_> {
        let (name, group_size) = (&self.entry().signature().name, self.parts[0].part.enqueued_size);
        Subject::Kernel { name, global_size: self.range.global, group_size }
    }

    fn is_bulky(&self) -> bool {
        self.takes(Input::Printf)
    }

    fn finish(&self, run: &Run) -> Result<()> {
        if let Some(buffer) = &run.printf {
            printf::print(buffer, |address| self.entry().executable.string_at(address));
        }
        if let Some(lease) = &run.bounds {
            let (count, reports) = bounds::reports(|bytes| lease.read(bytes));
            out_of_bounds::print(self.entry().signature(), &self.arguments, self.range.dimensions, count, &reports);
        }
        let mut status = [0; size_of::<u32>()];
        if let Some(lease) = &run.status {
            lease.read(&mut status);
        }
        let name = &self.entry().signature().name;
        match u32::from_le_bytes(status) {
            0 => Ok(()),
            fault if fault == Fault::LoopCap as u32 => fail!(
                CL_OUT_OF_RESOURCES,
                "the Vulkan driver ended a long loop of kernel `{name}` early, so its results are wrong; use a newer Mesa"
            ),
            fault => fail!(CL_OUT_OF_RESOURCES, "kernel `{name}` overwrote its status word with {fault:#x}"),
        }
    }

    fn uses(&self) -> &[Use] {
        &self.arguments.uses
    }

    fn settle(&self, result: Result<()>) -> Result<()> {
        // Nothing can overwrite a program's variables, so their damage is for good.
        let damage = self.entry().executable.damage();
        let read = damage.get().filter(|_| self.takes(Input::ProgramData)).cloned();
        let result = self.arguments.settle(result.and(read.map_or(Ok(()), Err)));
        let writes = |variant: &Variant| variant.abi.effects.may_write(Some(Input::ProgramData));
        if let Err(cause) = &result
            && !cause.is_cancellation()
            && self.entry().executable.variable_bytes() > 0
            && variants(&self.parts).any(writes)
        {
            damage.get_or_init(|| cause.as_damage());
        }
        result
    }

    fn recycle(mut self: Box<Self>) {
        self.arguments.clear();
        self.parts.clear();
        (self.entry, self.parent, self.is_prepared) = (None, None, false);
        let mut spares = SPARES.lock();
        if spares.len() < MAX_SPARES {
            spares.push(self);
        }
    }
}
