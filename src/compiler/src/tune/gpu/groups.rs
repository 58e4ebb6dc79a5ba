//! Gives a Vulkan work-group the launch's own shape, since the hardware has each local id ready in a register.
//!
//! A kernel that uses sub-groups keeps one dimension, in which those are surely full.

use crate::abi::KernelAbi;
use crate::ir::{Alu, Function, Op, Rewrite, System};
use crate::target::Target;

/// The height and depth that every device allows.
const LARGEST: [u32; 2] = [128, 64];

pub fn group_shape(target: &Target, size @ [_, height, depth]: [u32; 3]) -> Option<[u32; 3]> {
    let is_allowed = height <= LARGEST[0] && depth <= LARGEST[1] && !target.bugs.need_loop_guards();
    (target.tuning.shaped_groups && height * depth > 1 && is_allowed).then_some(size)
}

/// Drops the masks that only told the simplifier how small the local index and the local ids are.
pub fn unmask_local_ids(f: &mut Function, abi: &KernelAbi) -> bool {
    let size = abi.shape.unwrap_or([abi.invocations, 1, 1]);
    f.rewrite(|b, value| {
        let Some((id, mask)) = b.with_constant(Alu::And, value) else { return Rewrite::Keep };
        let count: u32 = match b[id].op {
            Op::System(System::LocalIndex, _) => size.into_iter().product(),
            Op::System(System::LocalId, dimension) => size[usize::from(dimension)],
            _ => return Rewrite::Keep,
        };
        if mask.trailing_ones() >= count.next_power_of_two().ilog2() { Rewrite::Replace(id) } else { Rewrite::Keep }
    })
}
