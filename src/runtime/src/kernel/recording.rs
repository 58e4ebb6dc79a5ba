//! Records a launch: its parts, their dispatches, and as many groups of those as a batch has time for.

use std::ops::Range;

use scoria_compiler::abi::{BIAS, Input, KernelAbi, Object, bounds};
use scoria_compiler::signature::ParameterKind;
use scoria_device::{Figure, Source};
use scoria_platform::{Allocation, Commands, Placement};

use super::bindings::binding;
use super::device_enqueue::Parent;
use super::inputs::{Value, lay_out, pack};
use super::launch::{Compiled, Launch};
use super::range::{NdRange, Part, boxes};
use crate::exec::{Access, Dispatch, Encoder, Lease, Recorded, Run, Sizes};
use crate::memory::Span;
use crate::program::Variant;
use crate::{Device, Result, printf};

/// The most groups, and the most work-items, that any GPU's compute unit holds at once.
const RESIDENT_GROUPS: u64 = 32;
const RESIDENT_ITEMS: u64 = 2560;

/// What the inputs of one dispatch come from, apart from the launch.
#[derive(Clone, Copy)]
struct Place<'a> {
    run: &'a Run,
    part: &'a Part,
    first: [u64; 3],
    size: [u32; 3],
    spill: u64,
    scratch: Option<&'a Allocation>,
}

impl Launch {
    pub fn record_parts(&self, run: &mut Run, encoder: &mut Encoder) -> Result<Recorded> {
        self.prepare_results(run, encoder)?;
        while let Some(compiled @ Compiled { part, stride, .. }) = self.parts.get(run.part) {
            let variant = compiled.variant()?;
            while let Some((first, size)) = part.dispatch(*stride, run.dispatch) {
                let (groups, done) = (size.into_iter().map(u64::from).product(), run.done);
                let record = |encoder: &mut Encoder, count: u64| {
                    let bytes = variant.abi.scratch_bytes.saturating_mul(stride.iter().product());
                    let scratch = (bytes > 0).then(|| encoder.scratch(bytes)).transpose()?;
                    let place = Place { run, part, first, size, spill: 0, scratch: scratch.as_deref() };
                    self.record_groups(encoder, variant, place, done..done + count)
                };
                run.done += match encoder.budget() {
                    Some(_) => encoder.paced(&variant.pace, self.to_pace(variant, part, groups, done)?, record)?,
                    None => record(encoder, groups).map(|()| groups)?,
                };
                if run.done < groups {
                    return Ok(Recorded::Partly);
                }
                (run.dispatch, run.done) = (run.dispatch + 1, 0);
            }
            (run.part, run.dispatch) = (run.part + 1, 0);
        }
        Ok(Recorded::Wholly)
    }

    pub fn steady_time_of(&self, compiled: &Compiled, budget: Option<f64>) -> Option<f64> {
        let (Compiled { part, stride, .. }, variant) = (compiled, compiled.variant().ok()?);
        let Some(budget) = budget else { return Some(0.0) };
        let time = |(_, size): (_, [u32; 3])| {
            let groups = size.into_iter().map(u64::from).product();
            variant.pace.steady_time(self.to_pace(variant, part, groups, 0).ok()?, budget)
        };
        (0..).map_while(|index| part.dispatch(*stride, index)).map(time).sum()
    }

    /// Gives a run the memory in which its shaders report, unless it has that.
    fn prepare_results(&self, run: &mut Run, encoder: &mut Encoder) -> Result<()> {
        if run.status.is_none() && self.takes(Input::Status) {
            run.status.insert(encoder.lease_for_results(size_of::<u32>() as u64)?).write(0, &0u32.to_le_bytes());
        }
        if run.bounds.is_none() && self.takes(Input::Bounds) {
            let data = self.entry().executable.data().map(|data| Access::whole(data, false).addresses);
            let table = bounds::prepare(&self.arguments.extents().chain(data).collect::<Vec<_>>());
            run.bounds.insert(encoder.lease_for_results(table.len() as u64)?).write(0, &table);
        }
        if run.printf.is_none() && self.takes(Input::Printf) {
            let vulkan = self.order_word().device();
            let buffer = vulkan.allocate(printf::BUFFER_BYTES, Device::BUFFER_ALIGNMENT, Placement::Coherent)?;
            buffer.zero();
            printf::prepare(run.printf.insert(buffer.into()));
        }
        Ok(())
    }

    fn to_pace(&self, variant: &Variant, part: &Part, groups: u64, done: u64) -> Result<Dispatch> {
        let (entry, figures) = (self.entry(), self.entry().executable.device().figures());
        let units = u64::from(figures.get(Figure::ComputeUnits));
        let items: u64 = part.size.into_iter().map(u64::from).product();
        let parameters = (0..).zip(&entry.signature().parameters).take_while(|_| variant.pace.has_loops());
        let values = parameters.filter(|(_, parameter)| matches!(parameter.kind, ParameterKind::Value { .. }));
        Ok(Dispatch {
            groups,
            done,
            sizes: Sizes::of(values.map(|(index, _)| self.arguments.get(index))),
            wave: if figures.source(Figure::ComputeUnits) == Source::Default { 1 } else { units },
            resident: units * (RESIDENT_ITEMS / items).clamp(1, RESIDENT_GROUPS),
            may_meet: entry.usage()?.may_wait,
        })
    }

    fn record_groups(&self, encoder: &mut Encoder, variant: &Variant, place: Place, groups: Range<u64>) -> Result<()> {
        let KernelAbi { push, spill, .. } = &variant.abi;
        let lease = (spill.size > 0).then(|| encoder.lease_for_arguments(spill.size.into())).transpose()?;
        let place = Place { spill: lease.as_ref().map_or(0, Lease::address), ..place };
        let value_of = |input| self.input(input, place);
        if let Some(lease) = &lease {
            lay_out(spill, value_of, |offset, bytes| lease.write(offset.into(), bytes));
        }
        let executable = &self.entry().executable;
        let variables = executable.data().filter(|_| executable.variable_bytes() > 0);
        let own = variables.into_iter().chain(place.scratch).map(|allocation| Access::whole(allocation, true));
        let (commands, push) = (encoder.commands_for(self.arguments.accesses().chain(own)), pack(push, value_of));
        self.bind(commands, variant)?;
        for (index, (corner, size)) in boxes(place.size, groups).enumerate() {
            // The validation layers take each dispatch to write all of a texture.
            if index > 0 && !variant.abi.descriptors.is_empty() {
                commands.barrier();
            }
            commands.dispatch(&variant.pipeline, &push, corner, size);
        }
        Ok(())
    }

    /// Gives a variant's later dispatches its descriptors.
    pub fn bind(&self, commands: &mut Commands, Variant { pipeline, abi, .. }: &Variant) -> Result<()> {
        for (binding, view) in (0..).zip(&abi.views) {
            commands.bind(binding, self.whole(view.object, None).view(view.is_wide)?);
        }
        if !abi.descriptors.is_empty() {
            let bind = |&descriptor| {
                binding(descriptor, |index| self.arguments.image(index), |index| self.arguments.sampler(index))
            };
            commands.bind_all(pipeline, abi.descriptors.iter().map(bind))?;
        }
        Ok(())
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

    fn input(&self, input: Input, Place { run, part, first, size, spill, scratch }: Place) -> Value<'_> {
        let address = |buffer: Option<&Allocation>| buffer.map_or(0, Allocation::address);
        let NdRange { dimensions, offset, global, .. } = &self.range;
        Value::Number(match input {
            Input::Argument(index) | Input::Sampler(index) => return Value::Bytes(self.arguments.get(index)),
            Input::Image(index, field) => return Value::Bytes(self.arguments.image_field(index, field)),
            Input::Spill => spill,
            Input::Zero => 0,
            Input::WorkDim => (*dimensions).into(),
            Input::GlobalOffset(d) => offset[usize::from(d)],
            Input::GlobalSize(d) => global[usize::from(d)],
            Input::GroupCount(d) => global[usize::from(d)].div_ceil(part.enqueued_size[usize::from(d)].into()),
            Input::FirstGroup(d) => first[usize::from(d)],
            Input::DispatchSize(d) => size[usize::from(d)].into(),
            Input::ProgramData => address(self.entry().executable.data()),
            Input::Scratch => address(scratch),
            Input::Status => run.status.as_ref().map_or(0, Lease::address),
            Input::Order => self.order_word().address(),
            Input::Printf => address(run.printf.as_deref()),
            Input::Bounds => run.bounds.as_ref().map_or(0, Lease::address),
            Input::Journal => address(self.parent.as_ref().map(Parent::journal)),
            Input::Enqueuer => self.parent.as_ref().map_or(0, |parent| parent.number.into()),
            Input::Block(function) => self.parent.as_ref().map_or(0, |parent| parent.code_of(function)),
            Input::Start(object) => self.whole(object, scratch).address(),
            Input::Biased(Object::Argument(index)) => self.arguments.address(index).wrapping_sub(BIAS),
            Input::Biased(object) => self.whole(object, scratch).address().wrapping_sub(BIAS),
            Input::Length(object) => self.whole(object, scratch).size(),
        })
    }
}
