//! Vulkan's `Fma` may round twice. A driver that the probe saw fuse it may still multiply two constants as it compiles,
//! and lavapipe 26.2 does.

use cranelift_entity::SecondaryMap;

use crate::ir::{Access, Alu, Function, Op, Place, Rewrite, Space, Type, Value};

/// Hides a factor of each `Fma` whose factors the driver may both come to know, as by unrolling a loop.
pub fn keep_fma_fused(f: &mut Function) {
    let knowable = knowable(f);
    f.rewrite(|b, value| {
        if let Some([x, y, _]) = b.operands_of(Alu::Fma, value)
            && knowable[x]
            && knowable[y]
            && b[value].ty != Type::F16
        {
            // A constant is hidden once for all lanes.
            b.hide_operand(value, usize::from(b.bits(y).is_some()));
        }
        Rewrite::Keep
    });
}

/// The values that follow from constants alone on some way through the function.
fn knowable(f: &Function) -> SecondaryMap<Value, bool> {
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    let mut pending = f.used_leaves();
    pending.retain(|&leaf| matches!(f[leaf].op, Op::Const(_) | Op::Undef));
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
    let mut known = SecondaryMap::<Value, bool>::new();
    while let Some(value) = pending.pop() {
        let follows = match f.operands_of(Alu::Select, value) {
            Some([condition, a, b]) => known[condition] && (known[a] || known[b]),
            None => f[value].args.iter().all(|&arg| known[arg]),
        };
        if follows && !std::mem::replace(&mut known[value], true) {
            pending.extend(&users[value]);
        }
    }
    known
}
