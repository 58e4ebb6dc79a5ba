//! Asks the driver to unroll the short loops over a large private array, so that their accesses overlap.

use crate::analysis::{Cfg, Loops};
use crate::ir::{Function, Op, Place, Space};
use crate::lower::MAX_PRIVATE_ARRAY_BYTES;

const MAX_INSTRUCTIONS: usize = 32;

pub fn unroll_over_large_arrays(f: &mut Function) {
    let is_large = |f: &Function, op: Op| match op.access().map(|access| access.place) {
        Some(Place::Element(array)) if f[array].space == Space::Private => {
            u64::from(f[array].length) * f[array].element.bytes() > MAX_PRIVATE_ARRAY_BYTES
        }
        _ => false,
    };
    for found in Loops::new(&Cfg::new(f)).all.iter().filter(|found| found.is_innermost) {
        let body = || found.blocks.iter().flat_map(|&block| &f[block].body);
        if body().count() <= MAX_INSTRUCTIONS && body().any(|&value| is_large(f, f[value].op)) {
            f[found.header].unroll.get_or_insert(u32::MAX);
        }
    }
}
