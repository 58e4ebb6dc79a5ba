//! One launch of a kernel: its dispatches, the buffers that serve them, and what it leaves behind.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use scoria_compiler::abi::bounds;
use scoria_compiler::abi::{BIAS, Fault, Input, KernelAbi, LARGE_LAUNCH, Object, View};
use scoria_platform::{Allocation, Commands, Placement};

use super::arguments::Bound;
use super::inputs::{Value, lay_out, pack};
use super::range::{NdRange, Part, Plan};
use super::{Entry, strays};
use crate::config::CONFIG;
use crate::exec::{Access, DeviceWork, Lease, Recorder};
use crate::memory::{self, Span, Use};
use crate::program::Variant;
use crate::trace::Subject;
use crate::{Device, Result, fail, printf};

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
    range: NdRange,
    parts: Vec<Compiled>,
    order_word: Option<Arc<Allocation>>,
    status: Option<Lease>,
    bounds: Option<Lease>,
    printf: Option<Allocation>,
    /// The scratch buffers in use, which the device may outgrow meanwhile.
    scratch: Vec<Arc<Allocation>>,
}

struct Compiled {
    part: Part,
    variant: Arc<Variant>,
    stride: [u64; 3],
    /// The scratch bytes of the largest dispatch.
    scratch_bytes: u64,
}

fn takes(abi: &KernelAbi, input: Input) -> bool {
    let stands_for = |field| if let Input::Biased(object) = field { object.input() } else { field };
    abi.push.fields.iter().chain(&abi.spill.fields).any(|&(field, _)| stands_for(field) == input)
}

impl Launch {
    pub fn blank() -> Box<Self> {
        SPARES.lock().pop().unwrap_or_default()
    }

    /// Finds or makes the pipelines, once the arguments are bound.
    pub fn compile(&mut self, entry: &Entry, plan: &Plan) -> Result<()> {
        let device = entry.executable.device();
        let tuning = &device.target()?.tuning;
        self.arguments.complete_key(tuning);
        let key = &mut self.arguments.key;
        let (range, limits) = (plan.range, device.limits().group_count);
        (key.wide, key.padded, key.checks_bounds) = (range.is_wide(), plan.padded, CONFIG.checks_bounds);
        key.is_large = tuning.interleave_items && range.global.into_iter().fold(1, u64::saturating_mul) >= LARGE_LAUNCH;
        let mut compile = |part: Part| -> Result<Compiled> {
            (key.group_size, key.enqueued_group_size) = (part.size, part.enqueued_size);
            key.offset =
                range.offset != [0; 3] || part.first != [0; 3] || part.stride(limits, MAX_GROUPS) != part.count;
            loop {
                let variant = entry.executable.variant(entry.index, key)?;
                let per_group = variant.abi.scratch_bytes;
                let stride = part.stride(limits, SCRATCH_BYTES.checked_div(per_group).unwrap_or(MAX_GROUPS));
                if key.offset || stride == part.count {
                    let scratch_bytes = per_group.saturating_mul(stride.iter().product());
                    return Ok(Compiled { part, variant, stride, scratch_bytes });
                }
                // Only the shader could tell that its scratch memory splits the launch.
                key.offset = true;
            }
        };
        for &part in &plan.parts {
            self.parts.push(compile(part)?);
        }
        self.arguments.learn(self.parts.iter().map(|part| &part.variant.abi.effects));
        (self.entry, self.range, self.order_word) =
            (Some(entry.clone()), range, Some(device.engine()?.order_word().clone()));
        Ok(())
    }

    fn entry(&self) -> &Entry {
        self.entry.as_ref().expect("only a compiled launch is enqueued")
    }

    fn order_word(&self) -> &Allocation {
        self.order_word.as_ref().expect("only a compiled launch is enqueued")
    }

    /// An object's allocation. Any will do for a null argument.
    fn whole<'a>(&'a self, object: Object, scratch: Option<&'a Allocation>) -> &'a Allocation {
        let own = match object {
            Object::Argument(index) => self.arguments.span(index).map(Span::allocation),
            Object::ProgramData => self.entry().executable.data(),
            Object::Scratch => scratch,
        };
        own.unwrap_or(self.order_word())
    }

    fn takes(&self, input: Input) -> bool {
        self.parts.iter().any(|part| takes(&part.variant.abi, input))
    }

    fn input(&self, input: Input, part: &Part, first: [u64; 3], spill: u64, scratch: Option<&Allocation>) -> Value<'_> {
        let address = |buffer: Option<&Allocation>| buffer.map_or(0, Allocation::address);
        let NdRange { dimensions, offset, global, .. } = &self.range;
        Value::Number(match input {
            Input::Argument(index) => return Value::Bytes(self.arguments.get(index)),
            Input::Image(index, field) => return Value::Bytes(self.arguments.image_field(index, field)),
            Input::Spill => spill,
            Input::Zero => 0,
            Input::WorkDim => (*dimensions).into(),
            Input::GlobalOffset(d) => offset[usize::from(d)],
            Input::GlobalSize(d) => global[usize::from(d)],
            Input::GroupCount(d) => global[usize::from(d)].div_ceil(part.enqueued_size[usize::from(d)].into()),
            Input::FirstGroup(d) => first[usize::from(d)],
            Input::ProgramData => address(self.entry().executable.data()),
            Input::Scratch => address(scratch),
            Input::Status => self.status.as_ref().map_or(0, Lease::address),
            Input::Order => self.order_word().address(),
            Input::Printf => address(self.printf.as_ref()),
            Input::Bounds => self.bounds.as_ref().map_or(0, Lease::address),
            Input::Start(object) => self.whole(object, scratch).address(),
            Input::Biased(Object::Argument(index)) => self.arguments.address(index).wrapping_sub(BIAS),
            Input::Biased(object) => self.whole(object, scratch).address().wrapping_sub(BIAS),
            Input::Length(object) => self.whole(object, scratch).size(),
        })
    }

    fn bind_views(&self, commands: &mut Commands, views: &[View]) -> Result<()> {
        for (binding, view) in (0..).zip(views) {
            commands.bind(binding, self.whole(view.object, None).view(view.is_wide)?);
        }
        Ok(())
    }

    fn extents(&self) -> Vec<Range<u64>> {
        let data = self.entry().executable.data().map(|data| Access::whole(data, false).addresses);
        self.arguments.extents().chain(data).collect()
    }
}

impl DeviceWork for Launch {
    fn record(&mut self, recorder: &mut Recorder) -> Result<()> {
        if self.takes(Input::Status) {
            self.status.insert(recorder.lease(size_of::<u32>() as u64)?).write(0, &0u32.to_le_bytes());
        }
        if self.takes(Input::Bounds) {
            let table = bounds::prepare(&self.extents());
            self.bounds.insert(recorder.lease(table.len() as u64)?).write(0, &table);
        }
        if self.takes(Input::Printf) {
            let vulkan = self.entry().executable.device().engine()?.vulkan();
            let buffer = vulkan.allocate(printf::BUFFER_BYTES, Device::BUFFER_ALIGNMENT, Placement::Host)?;
            buffer.zero();
            printf::prepare(self.printf.insert(buffer));
        }
        let executable = &self.entry().executable;
        let variables =
            executable.data().filter(|_| executable.variable_bytes() > 0).map(|data| Access::whole(data, true));

        for Compiled { part, variant, stride, scratch_bytes } in &self.parts {
            let scratch = (*scratch_bytes > 0).then(|| recorder.scratch(*scratch_bytes)).transpose()?;
            let scratch_access = scratch.as_ref().map(|scratch| Access::whole(scratch, true));
            self.scratch.extend(scratch.clone());
            for (first, groups) in part.dispatches(*stride) {
                let KernelAbi { push, spill, views, .. } = &variant.abi;
                let lease = (spill.size > 0).then(|| recorder.lease(spill.size.into())).transpose()?;
                let spill_address = lease.as_ref().map_or(0, Lease::address);
                let value_of = |input| self.input(input, part, first, spill_address, scratch.as_deref());
                if let Some(lease) = &lease {
                    lay_out(spill, value_of, |offset, bytes| lease.write(offset.into(), bytes));
                }
                let accesses = self.arguments.accesses().chain(variables.clone()).chain(scratch_access.clone());
                let commands = recorder.commands_for(accesses);
                self.bind_views(commands, views)?;
                commands.dispatch(&variant.pipeline, &pack(push, value_of), groups);
            }
        }
        Ok(())
    }

    fn rehearse(&self, recorder: &mut Recorder) -> Result<()> {
        if !self.entry().executable.device().target()?.faults.compiles_at_dispatch {
            return Ok(());
        }
        for Compiled { variant, .. } in self.parts.iter().filter(|part| !part.variant.is_rehearsed.swap(true, Relaxed))
        {
            let commands = recorder.commands_for([]);
            self.bind_views(commands, &variant.abi.views)?;
            commands.dispatch(&variant.pipeline, &vec![0; variant.abi.push.size as usize], [0; 3]);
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

    fn finish(&mut self) -> Result<()> {
        if let Some(buffer) = self.printf.take() {
            printf::print(&buffer, |address| self.entry().executable.string_at(address));
        }
        if let Some(lease) = &self.bounds {
            let (count, reports) = bounds::reports(|bytes| lease.read(bytes));
            strays::print(self.entry().signature(), &self.arguments, self.range.dimensions, count, &reports);
        }
        let mut status = [0; size_of::<u32>()];
        if let Some(lease) = &self.status {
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
        let result = memory::settle(self.uses(), result.and(read.map_or(Ok(()), Err)));
        let writes = |part: &Compiled| part.variant.abi.effects.may_write(Some(Input::ProgramData));
        if let Err(cause) = &result
            && !cause.is_cancellation()
            && self.entry().executable.variable_bytes() > 0
            && self.parts.iter().any(writes)
        {
            damage.get_or_init(|| cause.as_damage());
        }
        result
    }

    fn recycle(mut self: Box<Self>) {
        self.arguments.clear();
        self.parts.clear();
        self.scratch.clear();
        (self.entry, self.status, self.bounds, self.printf) = (None, None, None, None);
        let mut spares = SPARES.lock();
        if spares.len() < MAX_SPARES {
            spares.push(self);
        }
    }
}
