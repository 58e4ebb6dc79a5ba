//! One launch of a kernel: its dispatches, the buffers that serve them, and what it leaves behind.

use std::sync::Arc;

use scoria_compiler::abi::{Fault, Input, KernelAbi, LaunchKey};
use scoria_platform::{Allocation, Placement};
use smallvec::SmallVec;

use super::Entry;
use super::arguments::Bound;
use super::inputs::{Value, pack};
use super::range::{NdRange, Part, Plan};
use crate::exec::{Access, DeviceWork, Engine, Recorder};
use crate::program::Variant;
use crate::{Device, Result, fail, printf};

/// The scratch memory that a dispatch may use, unless a single group needs more.
const SCRATCH_BYTES: u64 = 128 << 20;
/// Some drivers count the groups of a dispatch in 32 bits.
const MAX_GROUPS: u64 = 1 << 30;

pub(super) struct Launch {
    entry: Entry,
    engine: &'static Engine,
    arguments: Bound,
    range: NdRange,
    parts: SmallVec<[Compiled; 1]>,
    status: Option<Allocation>,
    printf: Option<Allocation>,
    /// Scratch and spill buffers.
    keep: Vec<Arc<Allocation>>,
}

struct Compiled {
    part: Part,
    variant: Arc<Variant>,
    stride: [u64; 3],
    /// The scratch bytes of the largest dispatch.
    scratch_bytes: u64,
}

fn takes(abi: &KernelAbi, input: Input) -> bool {
    abi.push.fields.iter().chain(&abi.spill.fields).any(|&(field, _)| field == input)
}

impl Launch {
    /// Finds or makes the pipelines. `key` holds what the arguments contribute.
    pub fn new(entry: &Entry, arguments: Bound, plan: Plan, mut key: LaunchKey) -> Result<Self> {
        let (range, limits) = (plan.range, entry.executable.device().limits().group_count);
        key.wide = range.is_wide();
        let compile = |part: Part| {
            (key.group_size, key.enqueued_group_size) = (part.size, part.enqueued_size);
            key.offset =
                range.offset != [0; 3] || part.first != [0; 3] || part.stride(limits, MAX_GROUPS) != part.count;
            loop {
                let variant = entry.executable.variant(entry.index, &key)?;
                let per_group = variant.abi.scratch_bytes.saturating_mul(part.size.iter().product::<u32>().into());
                let stride = part.stride(limits, SCRATCH_BYTES.checked_div(per_group).unwrap_or(MAX_GROUPS));
                if key.offset || stride == part.count {
                    let scratch_bytes = per_group.saturating_mul(stride.iter().product());
                    return Ok(Compiled { part, variant, stride, scratch_bytes });
                }
                // Only the shader could tell that its scratch memory splits the launch.
                key.offset = true;
            }
        };
        let parts = plan.parts.into_iter().map(compile).collect::<Result<_>>()?;
        let engine = entry.executable.device().engine()?;
        Ok(Self { entry: entry.clone(), engine, arguments, range, parts, status: None, printf: None, keep: Vec::new() })
    }

    fn takes(&self, input: Input) -> bool {
        self.parts.iter().any(|part| takes(&part.variant.abi, input))
    }

    fn host_buffer(&self, bytes: u64) -> Result<Allocation> {
        let buffer = self.engine.vulkan().allocate(bytes, Device::BUFFER_ALIGNMENT, Placement::Host)?;
        buffer.zero();
        Ok(buffer)
    }

    fn input(&self, input: Input, part: &Part, first: [u64; 3], spill: u64, scratch: u64) -> Value<'_> {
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
            Input::ProgramData => address(self.entry.executable.data()),
            Input::Scratch => scratch,
            Input::Status => address(self.status.as_ref()),
            Input::Order => self.engine.order_word().address(),
            Input::Printf => address(self.printf.as_ref()),
        })
    }
}

impl DeviceWork for Launch {
    fn record(&mut self, recorder: &mut Recorder) -> Result<()> {
        if self.takes(Input::Status) {
            self.status = Some(self.host_buffer(size_of::<u32>() as u64)?);
        }
        if self.takes(Input::Printf) {
            printf::prepare(self.printf.insert(self.host_buffer(printf::BUFFER_BYTES)?));
        }
        let executable = &self.entry.executable;
        let variables = executable.data().filter(|_| executable.variable_bytes() > 0);
        let mut accesses: SmallVec<[Access; 8]> = self.arguments.accesses().collect();
        accesses.extend(variables.map(|data| Access::whole(data, true)));

        for Compiled { part, variant, stride, scratch_bytes } in &self.parts {
            let scratch = (*scratch_bytes > 0).then(|| recorder.scratch(*scratch_bytes)).transpose()?;
            accesses.extend(scratch.as_ref().map(|scratch| Access::whole(scratch, true)));
            self.keep.extend(scratch.clone());
            for (first, groups) in part.dispatches(*stride) {
                let scratch_address = scratch.as_ref().map_or(0, |scratch| scratch.address());
                let mut spill_address = 0;
                if variant.abi.spill.size > 0 {
                    let spill = self.host_buffer(variant.abi.spill.size.into())?;
                    spill.write(
                        0,
                        &pack(&variant.abi.spill, |input| self.input(input, part, first, 0, scratch_address)),
                    );
                    spill_address = spill.address();
                    self.keep.push(Arc::new(spill));
                }
                let push =
                    pack(&variant.abi.push, |input| self.input(input, part, first, spill_address, scratch_address));
                recorder.commands_for(&accesses).dispatch(&variant.pipeline, &push, groups);
            }
        }
        Ok(())
    }

    fn is_bulky(&self) -> bool {
        self.takes(Input::Printf)
    }

    fn finish(&mut self) -> Result<()> {
        if let Some(buffer) = self.printf.take() {
            printf::print(&buffer, |address| self.entry.executable.string_at(address));
        }
        let mut status = [0; size_of::<u32>()];
        if let Some(buffer) = &self.status {
            buffer.read(0, &mut status);
        }
        let name = &self.entry.signature().name;
        match u32::from_le_bytes(status) {
            0 => Ok(()),
            fault if fault == Fault::LoopCap as u32 => fail!(
                CL_OUT_OF_RESOURCES,
                "the Vulkan driver ended a long loop of kernel `{name}` early, so its results are wrong; use a newer Mesa"
            ),
            fault => fail!(CL_OUT_OF_RESOURCES, "kernel `{name}` overwrote its status word with {fault:#x}"),
        }
    }
}
