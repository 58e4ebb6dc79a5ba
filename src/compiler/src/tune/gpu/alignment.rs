//! Raises each access's alignment to what the launch's pointers and the known bits of its offset prove.
//!
//! `vload4` promises only its element's alignment, and a driver splits a vector that is less aligned than its size.
//!
//! ```text
//! p = offset argument, (shl i, 4)
//! x = load.4 p                        =>    x = load.16 p
//! y = load.4 (offset p, 8)                  y = load.8 (offset p, 8)
//! ```

use crate::abi::{Input, LaunchKey, MAX_ALIGNMENT};
use crate::analysis::{Cfg, KnownBits};
use crate::ir::{Access, Function, Op, Space, Value};
use crate::signature::{ParameterKind, Signature};

pub fn infer_alignment(f: &mut Function, signature: &Signature, key: &LaunchKey) {
    let known = KnownBits::new(f, &Cfg::new(f), |value| pointer_alignment(f, value, signature, key));
    for value in Vec::from_iter(f.instructions()) {
        if let op @ (Op::Load(access) | Op::Store(access)) = f[value].op
            && access.is_in(Space::Global)
        {
            let align = known.alignment(f[value].args[0]).max(access.align);
            f[value].op = op.with_access(Access { align, ..access });
        }
    }
}

/// If `value` is one of the launch's pointers, a power of two that divides it.
pub fn pointer_alignment(f: &Function, value: Value, signature: &Signature, key: &LaunchKey) -> Option<u32> {
    let is_aligned = match f.as_input(value)? {
        Input::Argument(index) => {
            let kind = signature.parameters[index as usize].kind;
            !key.has_unaligned_pointers && !matches!(kind, ParameterKind::Value { .. } | ParameterKind::Queue)
        }
        Input::Embedded(_) => !key.has_unaligned_pointers,
        input => matches!(input, Input::ProgramData | Input::Scratch),
    };
    is_aligned.then_some(MAX_ALIGNMENT.into())
}
