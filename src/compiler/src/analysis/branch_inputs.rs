//! Which by-value arguments decide a kernel's branches, and so may change how long it runs.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;

use crate::abi::{BranchInput, Input};
use crate::ir::{Alu, Function, Op, Space, Terminator, Value};
use crate::signature::{ParameterKind, Signature};

/// Follows each branch's condition back to the arguments, also through `private` and `local` memory.
pub fn branch_inputs(f: &Function, signature: &Signature) -> Vec<BranchInput> {
    let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
    let mut stored = Vec::new();
    let mut pending = Vec::new();
    for block in f.blocks.values() {
        for edge in block.terminator.edges() {
            f[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
        if let Terminator::Branch(condition, _) = block.terminator {
            pending.push(condition);
        }
        for node in block.body.iter().map(|&value| &f[value]) {
            if matches!(node.op, Op::Store(access) if !access.is_in(Space::Global)) {
                stored.extend(&node.args[1..]);
            }
        }
    }
    let mut is_seen = SecondaryMap::<Value, bool>::new();
    let mut inputs = BTreeSet::new();
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut is_seen[value], true) {
            continue;
        }
        match (as_number(f, value), f[value].op.access()) {
            (Some(input), _) => _ = inputs.insert(input),
            (_, Some(access)) if access.is_in(Space::Global) => {}
            (_, Some(_)) => pending.append(&mut stored),
            _ => pending.extend(f[value].args.iter().chain(&incoming[value])),
        }
    }
    let kind = |input: &BranchInput| signature.parameters[input.argument as usize].kind;
    inputs.into_iter().filter(|input| matches!(kind(input), ParameterKind::Value { .. })).collect()
}

/// The word, or the two words, of an argument that `value` is.
fn as_number(f: &Function, value: Value) -> Option<BranchInput> {
    let word = |value: Value| match f[value].op {
        Op::Input(Input::Argument(argument), word) => Some((argument, u32::from(word))),
        _ => None,
    };
    let bits = f.operands_of(Alu::Bitcast, value).map_or(value, |[bits]| bits);
    let (argument, first_word) = match f.operands_of(Alu::Concat, bits) {
        Some([low, high]) => word(low).filter(|&(argument, first)| word(high) == Some((argument, first + 1)))?,
        None => word(bits)?,
    };
    let ty = f[value].ty;
    Some(BranchInput { argument, offset: 4 * first_word, is_wide: ty.bits() == 64, is_float: ty.is_float() })
}
