//! Splits loads and stores that may be less aligned than their size, which Vulkan does not allow.

use crate::abi::LaunchKey;
use crate::ir::{Access, Function, Op, Rewrite, Space};

pub fn split_misaligned(f: &mut Function) -> bool {
    f.rewrite(|b, value| {
        let (Op::Load(stated) | Op::Store(stated)) = b[value].op else { return Rewrite::Keep };
        let (base, offset) = b.base_and_offset(b[value].args[0]);
        let of_base = 1u8 << b.trailing_zeros(base).min(7);
        let proven = Access { align: of_base, ..stated }.after(offset);
        // Where the offset settles the alignment, that counts for more than what a pointer cast claimed.
        let access = if proven.align > stated.align || proven.align < of_base { proven } else { stated };
        b[value].op = b[value].op.with_access(access);
        b.split_access(value, &|at, size| size <= access.after(at).align.into())
    })
}

/// Takes back what loads and stores of global memory claim beyond the alignment of the least aligned argument.
pub fn limit_alignment(f: &mut Function, key: &LaunchKey) {
    let most = key.least_alignment.unwrap_or(u8::MAX);
    for node in f.nodes.values_mut() {
        if let Op::Load(access) | Op::Store(access) = &mut node.op
            && (access.is_in(Space::Global) || access.is_in(Space::Generic))
        {
            access.align = access.align.min(most);
        }
    }
}
