//! Which values a Vulkan driver may fold to constants that we cannot, as by unrolling a loop.

use std::mem::replace;

use cranelift_entity::SecondaryMap;

use crate::ir::{Access, Alu, Function, Op, Place, Space, Value};

/// The selections through which a constant is taken to pass.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Selections {
    /// Those whose condition may become constant too.
    Decided,
    /// All, for operations that a driver may move into a selection's arms.
    Any,
}

/// The values that some path through the function computes from constants alone.
pub fn may_become_constant(f: &Function, selections: Selections) -> SecondaryMap<Value, bool> {
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    for value in f.instructions() {
        match f[value].op {
            Op::Alu(_) => f[value].args.iter().for_each(|&arg| users[arg].push(value)),
            Op::Load(Access { place: Place::Element(array), .. }) if f[array].space == Space::Private => {
                users[f[value].args[0]].push(value);
            }
            _ => {}
        }
    }
    for edge in f.blocks.values().flat_map(|block| block.terminator.edges()) {
        edge.args.iter().zip(&f[edge.to].params).for_each(|(&arg, &param)| users[arg].push(param));
    }

    let mut pending = f.used_leaves();
    pending.retain(|&leaf| matches!(f[leaf].op, Op::Const(_) | Op::Undef));
    let mut found = SecondaryMap::<Value, bool>::new();
    while let Some(value) = pending.pop() {
        let follows = match f.operands_of(Alu::Select, value) {
            Some([condition, a, b]) => (selections == Selections::Any || found[condition]) && (found[a] || found[b]),
            None => f[value].args.iter().all(|&arg| found[arg]),
        };
        if follows && !replace(&mut found[value], true) {
            pending.extend(&users[value]);
        }
    }
    found
}
