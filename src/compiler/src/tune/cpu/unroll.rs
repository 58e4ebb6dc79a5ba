//! Takes several iterations of a short loop for each test. On a CPU, where a loop's test is a vector mask, the test
//! often costs more than the body. Moving the test to the loop's bottom is no help: it doubles the time of a short
//! loop.

use crate::analysis::{Cfg, Uniformity};
use crate::ir::Function;
use crate::optimise::repeat_bodies;

const MAX_FACTOR: usize = 8;
const MAX_UNROLLED_SIZE: usize = 192;

pub fn unroll_partly(f: &mut Function, subgroup_size: u32) -> bool {
    let cfg = Cfg::new(f);
    let lanes = Uniformity::new(f, &cfg, Some(subgroup_size));
    repeat_bodies(f, |f, counted, test| {
        // Lanes with unrelated bounds wait for one another in both loops, which costs more gathers than tests are
        // worth.
        let is_ragged = f[counted.condition].args.iter().any(|&value| lanes.step(value, test).is_none());
        let mut body = counted.blocks.iter().flat_map(|&block| &f[block].body);
        if is_ragged && body.any(|&value| f[value].op.access().is_some()) {
            return 1;
        }
        (MAX_UNROLLED_SIZE / counted.size).checked_ilog2().map_or(1, |log| MAX_FACTOR.min(1 << log))
    })
}

/// Keeps the requests to unroll fully from the driver, which would take too long over what it then made.
pub fn forget_unroll_hints(f: &mut Function) {
    f.blocks.values_mut().for_each(|block| _ = block.unroll.take_if(|&mut iterations| iterations == u32::MAX));
}
