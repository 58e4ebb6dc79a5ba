//! Finds the accesses that cannot leave their objects in one launch, and so need no test.
//!
//! Most addresses follow from ids, arguments and counters alone. Without their tests a kernel keeps its straight code,
//! and with it all the tuning that a branch would prevent.

use std::collections::BTreeMap;

use super::intervals::{Interval, Intervals};
use super::nth;
use crate::abi::check::{ArgumentValue, LaunchValues, Site};
use crate::analysis::Cfg;
use crate::data::Variables;
use crate::ir::{Alu, Atomic, Block, Function, Op, Value};
use crate::signature::{ParameterKind, Signature};

/// The sites, in order, of which every access is in bounds.
pub fn sites_in_bounds(f: &Function, signature: &Signature, variables: &Variables, launch: &LaunchValues) -> Vec<Site> {
    let cfg = Cfg::new(f);
    let mut intervals = Intervals::new(f, &cfg, launch);
    let mut is_in_bounds = |access: Value, block: Block| -> Option<bool> {
        let mut address = f[access].args[0];
        let mut offset = Interval::exactly(0);
        while let Op::Alu(Alu::Offset) | Op::Generic(_) = f[address].op {
            offset = f[address].args[1..].iter().fold(offset, |sum, &bytes| sum.plus(intervals.of(bytes, block)));
            address = f[address].args[0];
        }
        let writes = !matches!(f[access].op, Op::Load(_) | Op::Atomic(Atomic::Load, ..));
        let argument = match f[address].op {
            Op::LocalArgument(position) => nth(signature, position, |kind| kind == ParameterKind::Local),
            _ => f.argument(address),
        };
        let (start, size) = match f[address].op {
            Op::Slot(slot) => (0, f[slot].size),
            Op::Variable(symbol) if !(writes && variables[symbol].read_only) => (0, variables[symbol].size),
            _ => match *launch.arguments.get(argument? as usize)? {
                ArgumentValue::Pointer { offset, size, is_writable } if is_writable || !writes => (offset, size),
                _ => return None,
            },
        };
        let Interval { low, high } = offset.plus(Interval::exactly(start));
        Some(low >= 0 && high + i128::from(f.accessed_type(access).bytes()) <= size.into())
    };

    let mut sites = BTreeMap::new();
    for &block in &cfg.order {
        for &value in &f[block].body {
            if let Some(access) = f[value].op.access().filter(|access| access.site != Site::NONE) {
                let is_safe = sites.entry(access.site).or_insert(true);
                *is_safe = *is_safe && is_in_bounds(value, block) == Some(true);
            }
        }
    }
    sites.into_iter().filter_map(|(site, is_safe)| is_safe.then_some(site)).collect()
}
