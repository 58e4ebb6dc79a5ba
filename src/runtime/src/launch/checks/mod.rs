//! The host's side of `SCORIA_CHECK`: the memory that a checked launch needs, and the reports that it leaves.

mod messages;
mod proof;
mod shadow;

use bytemuck::Zeroable;
use scoria_compiler::abi::Input;
use scoria_compiler::abi::check::{CheckInput, Extent, Record, Writes};
use scoria_compiler::signature::{ParameterKind, Signature};
use scoria_scheduler::{Encoder, Lease};

use super::range::Part;
use super::{Bound, Launch};
use crate::error::Result;
use crate::memory::Span;
pub(super) use proof::sites_in_bounds;
use shadow::Shadow;

pub(super) struct CheckMemory {
    /// Those of each part of the launch.
    records: Vec<Lease>,
    extents: Vec<Extent>,
    /// A copy of those, for the shader.
    table: Lease,
    shadow: Option<Shadow>,
}

fn extent(span: &Span) -> Extent {
    let addresses = span.addresses();
    let size = addresses.end - addresses.start;
    let writes = match span.flags().filter(|flags| !flags.kernel_writes()) {
        None => Writes::Allowed,
        Some(flags) if flags.is_immutable() || flags.uses_host_ptr() => Writes::Dropped,
        Some(_) => Writes::Reported,
    };
    Extent { start: addresses.start, size, writes: writes as u64, shadow: 0 }
}

impl Bound {
    /// An argument's memory. That of a `local` one has only its size.
    fn extent(&self, signature: &Signature, argument: u32) -> Extent {
        let (earlier, rest) = signature.parameters.split_at(argument as usize);
        let own = self.span(argument).map_or_else(Extent::default, extent);
        match rest[0].kind {
            ParameterKind::Constant => Extent { writes: Writes::Dropped as u64, ..own },
            ParameterKind::Local => {
                let size = self.local_sizes[earlier.iter().filter(|other| other.kind == ParameterKind::Local).count()];
                Extent { size, writes: Writes::Allowed as u64, ..own }
            }
            _ => own,
        }
    }

    fn offset_in_extent(&self, argument: u32) -> u64 {
        let address = self.address(argument);
        let Some(span) = self.span(argument) else { return address };
        // Shared memory may have one address for the application, and another for the device.
        [span.pointer(), span.address()].into_iter().map(|start| address.wrapping_sub(start)).min().unwrap_or(0)
    }
}

impl Launch {
    pub(super) fn prepare_checks(&self, encoder: &mut Encoder) -> Result<CheckMemory> {
        let mut records = Vec::new();
        for variant in self.variants() {
            let zeros = vec![0; variant.abi.instrumentation.tests.len().max(1) * size_of::<Record>()];
            records.push(encoder.transient.for_results(zeros.len() as u64).inspect(|lease| lease.write(0, &zeros))?);
        }
        let mut extents = self.extents();
        let shadow = self.allocate_shadow(encoder, &mut extents)?;
        // No pointer in global memory's space leads to a `local` argument.
        let listed: Vec<_> = extents.iter().map(|&it| if it.start == 0 { Extent::default() } else { it }).collect();
        let table = encoder.transient.for_arguments(size_of_val(&*listed) as u64)?;
        table.write(0, bytemuck::cast_slice(&listed));
        Ok(CheckMemory { records, extents, table, shadow })
    }

    /// In the order that [`CheckInput`] describes.
    fn extents(&self) -> Vec<Extent> {
        let signature = self.entry().signature();
        let arguments = (0..signature.parameters.len() as u32).map(|index| self.bound.extent(signature, index));
        let data = self.entry().executable.data_span().as_ref().map_or_else(Extent::default, extent);
        let indirect = self.bound.memory.iter().filter(|reached| reached.argument.is_none());
        arguments.chain([data]).chain(indirect.map(|reached| extent(&reached.span))).collect()
    }

    pub(super) fn check_input(&self, input: CheckInput, part: &Part) -> u64 {
        let Some(memory) = &self.results.checks else { return 0 };
        let position = self.parts.iter().position(|(own, _)| own == part).unwrap_or(0);
        let granule = self.variant(position).map_or(0, |variant| variant.abi.instrumentation.granule);
        // The shader of a range's edge may have been optimised to other accesses, and could not share the cells.
        let shadow = memory.shadow.as_ref().filter(|shadow| shadow.granule == granule);
        let extent = |index: u16| memory.extents[usize::from(index)];
        match input {
            CheckInput::Reports => memory.records[position].address(),
            CheckInput::Extents => memory.table.address(),
            CheckInput::ExtentCount => memory.extents.len() as u64,
            CheckInput::Offset(index) => self.bound.offset_in_extent(index.into()),
            CheckInput::Size(index) => extent(index).size,
            CheckInput::Writes(index) => extent(index).writes,
            CheckInput::Shadow(index) => extent(index).shadow,
            CheckInput::ShadowedBytes => shadow.map_or(0, |shadow| shadow.bytes_per_extent),
            CheckInput::TagShift => shadow.map_or(0, |shadow| shadow.tag_shift.into()),
        }
    }

    fn takes_check(&self, input: CheckInput) -> bool {
        self.takes(Input::Check(input))
    }

    /// Tells of each test that has failed.
    pub(super) fn report_checks(&self, memory: &CheckMemory) {
        for ((variant, lease), (part, _)) in self.variants().zip(&memory.records).zip(&self.parts) {
            let instrumentation = &variant.abi.instrumentation;
            let mut records = vec![Record::zeroed(); instrumentation.tests.len()];
            lease.read(bytemuck::cast_slice_mut(&mut records));
            let mut failed: Vec<_> = instrumentation.tests.iter().zip(records).filter(|(_, it)| it.count > 0).collect();
            failed.sort_by_key(|(test, _)| test.site);
            for (&test, record) in failed {
                // A kernel that checks no bounds may have overwritten the record.
                let Some(&object) = instrumentation.objects.get(record.object as usize) else { continue };
                messages::Failure { launch: self, extents: &memory.extents, part, test, object, record }.report();
            }
        }
    }
}
