//! Replaces loads from known places in `constant` variables by what those hold.

use crate::data::Variables;
use crate::ir::{Function, Op, Rewrite};

pub fn fold_constant_loads(f: &mut Function, variables: &Variables) -> bool {
    f.rewrite(|b, value| {
        let ty = b[value].ty;
        if matches!(b[value].op, Op::Load(access) if !access.volatile)
            && let Some((variable, offset)) = variables.constant_at(b, b[value].args[0])
            && offset.saturating_add(ty.bytes()) <= variable.size
            && let Some(bits) = variable.initializer.bits(offset as usize, ty.bytes() as usize)
        {
            return Rewrite::Replace(b.constant(ty, bits));
        }
        Rewrite::Keep
    })
}
