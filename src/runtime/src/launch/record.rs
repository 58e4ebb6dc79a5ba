//! Records a launch: its parts, their dispatches, and as many groups of those as a batch has time for.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHasher;
use scoria_compiler::abi::{BIAS, BranchInput, Input, KernelAbi, Object, pipe};
use scoria_compiler::signature::{AccessMode::Write, ParameterKind};
use scoria_device::{ReportedProperty, Source};
use scoria_platform::{Allocation, Commands};
use scoria_scheduler::{BufferAccess, Dispatch, Encoder, Lease, Recorded, Result};

use super::Launch;
use super::bind::Reached;
use super::range::{NdRange, Part, boxes};
use crate::device_enqueue::Membership;
use crate::memory::Span;
use crate::shader::Variant;
use crate::shader::bindings::binding;
use crate::shader::inputs::{Value, lay_out, pack};

/// The most groups, and the most work-items, that any GPU's compute unit holds at once.
const RESIDENT_GROUPS: u64 = 32;
const RESIDENT_ITEMS: u64 = 2560;
/// The scratch memory that the groups which run together may use, unless a single group needs more.
const SCRATCH_BYTES: u64 = 128 << 20;

/// How far the recording has come: the part, the dispatch within that, and the groups of that.
#[derive(Clone, Copy, Default)]
pub(super) struct Cursor {
    part: usize,
    dispatch: u64,
    groups: u64,
}

/// One dispatch of a part.
#[derive(Clone, Copy)]
struct Grid<'a> {
    part: &'a Part,
    variant: &'a Variant,
    first: [u64; 3],
    size: [u32; 3],
}

impl Grid<'_> {
    fn groups(&self) -> u64 {
        self.size.into_iter().map(u64::from).product()
    }
}

/// What the groups that run together have of their own.
struct SliceInputs<'a> {
    groups: Range<u64>,
    spill: u64,
    scratch: Option<&'a Allocation>,
}

/// The rough size of a number: its sign and its power of two.
fn magnitude(bytes: &[u8], input: BranchInput) -> u64 {
    let width = if input.is_wide { 8 } else { 4 };
    let own = bytes.iter().skip(input.offset as usize).take(width);
    let bits = own.rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let integer = if input.is_wide { bits.cast_signed() } else { (bits as i32).into() };
    match (input.is_float, input.is_wide) {
        (true, true) => bits >> (f64::MANTISSA_DIGITS - 1),
        (true, false) => bits >> (f32::MANTISSA_DIGITS - 1),
        (false, _) => u64::from(integer.unsigned_abs().leading_zeros()) << 1 | u64::from(integer < 0),
    }
}

impl Launch {
    pub(super) fn record_parts(&mut self, encoder: &mut Encoder) -> Result<Recorded> {
        while self.cursor.part < self.parts.len() {
            let Cursor { part, dispatch, groups: done } = self.cursor;
            let Some(grid) = self.grid(part, dispatch)? else {
                self.advance_pipes(encoder, self.variant(part)?);
                self.cursor = Cursor { part: part + 1, ..Cursor::default() };
                continue;
            };
            let record = |encoder: &mut Encoder, count: u64| self.record_groups(encoder, grid, done..done + count);
            let count = match encoder.time_limit() {
                Some(_) => encoder.record_slice(&grid.variant.cost, self.describe(grid, done)?, record)?,
                None => record(encoder, grid.groups()).map(|()| grid.groups())?,
            };
            if done + count < grid.groups() {
                self.cursor.groups += count;
                return Ok(Recorded::Partly);
            }
            self.cursor = Cursor { part, dispatch: dispatch + 1, groups: 0 };
        }
        Ok(Recorded::Wholly)
    }

    fn advance_pipes(&self, encoder: &mut Encoder, variant: &Variant) {
        for &index in &variant.abi.advanced_pipes {
            let writes = self.entry().signature().parameters[index as usize].kind == ParameterKind::Pipe(Write);
            if let Some(span) = self.bound.span(index) {
                span.copy_word(encoder.commands_for([span.access(true)]), pipe::advance(writes));
            }
        }
    }

    /// A dispatch of a part, unless `dispatch` is past the last.
    fn grid(&self, part: usize, dispatch: u64) -> Result<Option<Grid<'_>>> {
        let variant = self.variant(part)?;
        let (part, _) = &self.parts[part];
        Ok(part.dispatch(dispatch).map(|(first, size)| Grid { part, variant, first, size }))
    }

    pub(super) fn steady_time_of(&self, part: usize, budget: Option<f64>) -> Option<f64> {
        self.variant(part).ok()?;
        let Some(budget) = budget else { return Some(0.0) };
        let grids = (0..).map_while(|dispatch| self.grid(part, dispatch).ok()?);
        grids.map(|grid| grid.variant.cost.steady_time(self.describe(grid, 0).ok()?, budget)).sum()
    }

    /// What time slicing needs to know.
    fn describe(&self, grid: Grid, done: u64) -> Result<Dispatch> {
        let usage = self.entry().usage()?;
        let mut shape = FxHasher::default();
        for &input in usage.branch_inputs.iter().take_while(|_| grid.variant.cost.has_loops()) {
            magnitude(self.bound.get(input.argument), input).hash(&mut shape);
        }
        let device_properties = self.entry().device().device_properties();
        let units = u64::from(device_properties.get(ReportedProperty::ComputeUnits));
        let items: u64 = grid.part.size.into_iter().map(u64::from).product();
        Ok(Dispatch {
            groups: grid.groups(),
            done,
            shape: shape.finish(),
            units: if device_properties.source(ReportedProperty::ComputeUnits) == Source::Default { 1 } else { units },
            resident: units * (RESIDENT_ITEMS / items).clamp(1, RESIDENT_GROUPS),
            may_spin: usage.may_wait,
        })
    }

    /// Records some of a dispatch's groups, as many at a time as the scratch buffer has room for.
    fn record_groups(&self, encoder: &mut Encoder, grid: Grid, groups: Range<u64>) -> Result<()> {
        let KernelAbi { push, spill, scratch_bytes, descriptors, .. } = &grid.variant.abi;
        let at_once = SCRATCH_BYTES.checked_div(*scratch_bytes).unwrap_or(u64::MAX).clamp(1, groups.end - groups.start);
        let scratch = (*scratch_bytes > 0).then(|| encoder.transient.scratch(scratch_bytes * at_once)).transpose()?;
        for start in groups.clone().step_by(at_once as usize) {
            let lease = (spill.size > 0).then(|| encoder.transient.for_arguments(spill.size.into())).transpose()?;
            let slice = SliceInputs {
                groups: start..groups.end.min(start + at_once),
                spill: lease.as_ref().map_or(0, Lease::address),
                scratch: scratch.as_deref(),
            };
            let value_of = |input| self.input(input, grid, &slice);
            if let Some(lease) = &lease {
                lay_out(spill, value_of, |offset, bytes| lease.write(offset.into(), bytes));
            }
            let push_constants = pack(push, value_of);
            let commands = self.commands(encoder, slice.scratch)?;
            self.bind_descriptors(commands, grid.variant)?;
            for (index, (corner, size)) in boxes(grid.size, slice.groups.clone()).enumerate() {
                // The validation layers take each dispatch to write all of a texture.
                if index > 0 && !descriptors.is_empty() {
                    commands.barrier();
                }
                commands.dispatch(&grid.variant.pipeline, &push_constants, corner, size);
            }
        }
        Ok(())
    }

    /// The command list, ready for one of its dispatches.
    fn commands<'e>(&self, encoder: &'e mut Encoder, scratch: Option<&Allocation>) -> Result<&'e mut Commands> {
        let effects = &self.entry().usage()?.effects;
        let variables = self.entry().executable.access_to_variables(effects);
        let scratch = scratch.map(|scratch| BufferAccess::whole(scratch, true));
        let accesses = self.bound.memory.iter().map(Reached::access).chain(variables).chain(scratch);
        Ok(encoder.commands_covering(accesses, self.bound.coverage(effects)))
    }

    /// Makes a driver that compiles a pipeline in its first dispatch do so outside the launch's time.
    pub(super) fn record_empty_dispatches(&self, encoder: &mut Encoder) -> Result<()> {
        if !self.order_word().device().description().bugs.compiles_at_dispatch {
            return Ok(());
        }
        for variant in self.variants().filter(|variant| !variant.is_warm.swap(true, Relaxed)) {
            // Vulkan counts even a dispatch of no groups as a use of its textures.
            let commands = if variant.abi.descriptors.is_empty() {
                encoder.commands_aside()
            } else {
                self.commands(encoder, None)?
            };
            self.bind_descriptors(commands, variant)?;
            commands.dispatch(&variant.pipeline, &vec![0; variant.abi.push.size as usize], [0; 3], [0; 3]);
        }
        Ok(())
    }

    /// Gives a variant's later dispatches its descriptors.
    fn bind_descriptors(&self, commands: &mut Commands, Variant { pipeline, abi, .. }: &Variant) -> Result<()> {
        if !abi.descriptors.is_empty() {
            let bind =
                |&descriptor| binding(descriptor, |index| self.bound.image(index), |index| self.bound.sampler(index));
            commands.bind_all(pipeline, abi.descriptors.iter().map(bind))?;
        }
        Ok(())
    }

    /// An object's allocation. Any will do for a null argument.
    fn whole<'a>(&'a self, object: Object, scratch: Option<&'a Allocation>) -> &'a Allocation {
        let own = match object {
            Object::Argument(index) => self.bound.span(index).map(Span::allocation),
            Object::Embedded(_) => None,
            Object::ProgramData => self.entry().executable.data(),
            Object::Scratch => scratch,
        };
        own.unwrap_or_else(|| self.order_word())
    }

    fn input(&self, input: Input, grid: Grid, slice: &SliceInputs) -> Value<'_> {
        let Grid { part, first, size, variant } = grid;
        let address = |buffer: Option<&Allocation>| buffer.map_or(0, Allocation::address);
        let NdRange { dimensions, offset, global, .. } = &self.range;
        let &SliceInputs { ref groups, spill, scratch } = slice;
        Value::Number(match input {
            Input::Argument(index) | Input::Sampler(index) => return Value::Bytes(self.bound.get(index)),
            Input::Image(index, field) => return Value::Bytes(self.bound.image_field(index, field)),
            Input::Embedded(first) => self.bound.pair(first),
            Input::Reciprocal(index) => variant.abi.divisors[usize::from(index)]
                .reciprocal(|input, word| self.input(input, grid, slice).word(word)),
            Input::Spill => spill,
            Input::Zero => 0,
            Input::WorkDim => (*dimensions).into(),
            Input::GlobalOffset(d) => offset[usize::from(d)],
            Input::GlobalSize(d) => global[usize::from(d)],
            Input::GroupCount(d) => global[usize::from(d)].div_ceil(part.enqueued_size[usize::from(d)].into()),
            Input::FirstGroup(d) => first[usize::from(d)],
            Input::DispatchSize(d) => size[usize::from(d)].into(),
            Input::Slice => (groups.end - groups.start) << 32 | groups.start,
            Input::ProgramData => address(self.entry().executable.data()),
            Input::Scratch => address(scratch),
            Input::Status => self.results.status.as_ref().map_or(0, Lease::address),
            Input::Order => self.order_word().address(),
            Input::Printf => address(self.results.printf.as_deref()),
            Input::Check(input) => self.check_input(input, part),
            Input::QueueBuffer => address(self.membership.as_ref().map(Membership::queue_buffer)),
            Input::Enqueuer => self.membership.as_ref().map_or(0, |own| own.number.into()),
            Input::Block(function) => self.membership.as_ref().map_or(0, |own| own.code_of(function)),
            Input::Start(object) => self.whole(object, scratch).address(),
            Input::Biased(Object::Argument(index)) => (self.bound.address(index) | self.address_tag).wrapping_sub(BIAS),
            Input::Biased(Object::Embedded(first)) => (self.bound.pair(first) | self.address_tag).wrapping_sub(BIAS),
            Input::Biased(object) => self.whole(object, scratch).address().wrapping_sub(BIAS),
            Input::Length(object) => self.whole(object, scratch).size(),
        })
    }
}
