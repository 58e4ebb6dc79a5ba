//! Tells of the accesses that `SCORIA_CHECK=bounds` has suppressed.

use scoria_compiler::abi::bounds::{Report, Site};
use scoria_compiler::signature::Signature;

use super::Bound;
use crate::log;

/// An address this close to zero is taken for an offset from null.
const NEAR_NULL: u64 = 1 << 16;

/// Prints the `reports` of some of the `count` work-items that went astray.
pub(super) fn print(signature: &Signature, arguments: &Bound, dimensions: u32, count: u64, reports: &[Report]) {
    let kernel = &signature.name;
    for &Report { site: Site { argument, bytes, writes }, address, global_id } in reports {
        let (id, verb) = (&global_id[..dimensions as usize], if writes { "writes" } else { "reads" });
        let place = describe(signature, arguments, argument, address);
        log::say(format_args!("out of bounds: kernel `{kernel}`, work-item {id:?} {verb} {bytes} bytes at {place}"));
    }
    if let others @ 1.. = count - reports.len() as u64 {
        log::say(format_args!("out of bounds: kernel `{kernel}`, {others} more work-items"));
    }
}

fn describe(signature: &Signature, arguments: &Bound, argument: Option<u32>, address: u64) -> String {
    let within = |index: u32| {
        let name = signature.parameters[index as usize].name.as_ref().map(|name| format!(" `{name}`"));
        let (start, size) = match arguments.span(index).map(|span| span.addresses()) {
            Some(extent) => (extent.start, format!("has {} bytes", extent.end - extent.start)),
            None => (0, "is null".into()),
        };
        let offset = address.wrapping_sub(start).cast_signed();
        format!("offset {offset} of argument {index}{}, which {size}", name.unwrap_or_default())
    };
    let distance = |index: u32| {
        let extent = arguments.span(index)?.addresses();
        Some((address.abs_diff(address.clamp(extent.start, extent.end)), index))
    };
    match (argument, (0..signature.parameters.len() as u32).filter_map(distance).min()) {
        (Some(index), _) => within(index),
        _ if address < NEAR_NULL => format!("offset {address} of a null pointer"),
        (_, Some((_, nearest))) => format!("{address:#x}, in no object; that is {}", within(nearest)),
        _ => format!("{address:#x}, in no object"),
    }
}
