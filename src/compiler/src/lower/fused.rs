//! Vulkan's `Fma` may round twice. A driver that the probe saw fuse it may still multiply two constants as it compiles,
//! and lavapipe 26.2 does.

use crate::analysis::{Selections, may_become_constant};
use crate::ir::{Alu, Function, Rewrite, Type};

/// Hides a factor of each `Fma` whose factors the driver may both come to know, as by unrolling a loop.
pub fn keep_fma_fused(f: &mut Function) {
    let may_fold = may_become_constant(f, Selections::Decided);
    f.rewrite(|b, value| {
        if let Some([x, y, _]) = b.operands_of(Alu::Fma, value)
            && may_fold[x]
            && may_fold[y]
            && b[value].ty != Type::F16
        {
            // A constant is hidden once for all lanes.
            b.make_operand_opaque(value, usize::from(b.bits(y).is_some()));
        }
        Rewrite::Keep
    });
}
