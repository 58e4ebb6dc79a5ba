//! Lays out the inputs that a kernel reads, and loads those that do not fit in push constants from a buffer.
//!
//! Leaves: only inputs that are in the push constants.

use std::collections::BTreeSet;

use crate::abi::{Input, InputBlock, KernelAbi};
use crate::ir::{Access, Function, Op, Space, Type, Value};
use crate::signature::{ParameterKind, Signature};
use crate::target::Target;

pub fn place_inputs(f: &mut Function, signature: &Signature, target: &Target, abi: &mut KernelAbi) {
    let push_constant_bytes = target.limits.push_constant_bytes;
    let size = |input: Input| match input {
        Input::Argument(index) if let ParameterKind::Value { size } = signature.parameters[index as usize].kind => {
            size.next_multiple_of(4)
        }
        Input::Image(..) => 4,
        Input::Sampler(_) => 12,
        _ => 8,
    };
    let append = |block: &mut InputBlock, input: Input| {
        block.fields.push((input, block.size));
        block.size += size(input);
    };
    let used = |leaf: Value| if let Op::Input(input, _) = f[leaf].op { Some(input) } else { None };
    let inputs: BTreeSet<_> = f.used_leaves().into_iter().filter_map(used).collect();

    let mut push = InputBlock::default();
    let mut spill = InputBlock::default();
    if inputs.iter().map(|&input| u64::from(size(input))).sum::<u64>() > push_constant_bytes.into() {
        append(&mut push, Input::Spill);
    }
    for input in inputs {
        let fits = push.size + size(input) <= push_constant_bytes;
        append(if fits { &mut push } else { &mut spill }, input);
    }

    f.lower_leaves(|b, op| {
        let Op::Input(input, word) = op else { return None };
        let &(_, offset) = spill.fields.iter().find(|(spilled, _)| *spilled == input)?;
        let base = b.input(Input::Spill);
        let address = b.offset(base, u64::from(offset) + 4 * u64::from(word));
        Some(b.load(
            Access { read_only: target.tuning.early_loads, ..Access::new(Space::Global, 4) },
            Type::I32,
            address,
        ))
    });
    (abi.push, abi.spill) = (push, spill);
}
