//! Asks the compiler which of a launch's accesses need no test.

use scoria_compiler::abi::check::{ArgumentValue, LaunchValues, Site, Writes};
use scoria_compiler::signature::{Parameter, ParameterKind};

use crate::config::CONFIG;
use crate::error::Result;
use crate::launch::Bound;
use crate::launch::range::Division;
use crate::program::Entry;

/// The sites whose accesses are sure to be in bounds. Without that check there are none.
pub(in crate::launch) fn sites_in_bounds(entry: &Entry, bound: &Bound, division: &Division) -> Result<Vec<Site>> {
    let Some(part) = division.parts.first().filter(|_| CONFIG.checks.bounds) else { return Ok(Vec::new()) };
    let signature = entry.signature();
    let argument = |(index, parameter): (u32, &Parameter)| match parameter.kind {
        ParameterKind::Value { size } => {
            let mut bytes = bound.get(index).to_vec();
            bytes.resize(size.next_multiple_of(4) as usize, 0);
            ArgumentValue::Bytes(bytes)
        }
        _ => {
            let extent = bound.extent(signature, index);
            ArgumentValue::Pointer {
                offset: bound.offset_in_extent(index),
                size: extent.size,
                is_writable: extent.writes == Writes::Allowed as u64,
            }
        }
    };
    let values = LaunchValues {
        offset: division.range.offset,
        global_size: division.range.global,
        group_size: part.enqueued_size,
        arguments: (0..).zip(&signature.parameters).map(argument).collect(),
    };
    let executable = &entry.executable;
    executable
        .sites
        .in_bounds(entry.index, values, |values| Ok(executable.kernel(entry.index)?.sites_in_bounds(values)))
}
