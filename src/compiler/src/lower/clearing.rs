//! Makes memory start as zeros, for a context that must not show one kernel what another has left.

use crate::ir::{Access, Builder, Function, Op, Ordering, Scope, Space, System, Terminator, Type, Value, Values};

/// Slots up to this size are cleared without a loop, so that they can be promoted.
const MAX_STRAIGHT_WORDS: u64 = 64;

/// Clears a function's own variables whenever it starts, those that are no longer in memory too.
pub fn clear_private(f: &mut Function) {
    let undefined: Vec<_> = f.nodes.iter().filter(|(_, node)| node.op == Op::Undef).map(|(value, _)| value).collect();
    undefined.into_iter().for_each(|value| f[value].op = Op::Const(0));
    at_start(f, Space::Private, |b, slots| {
        for &(start, words) in slots {
            if words <= MAX_STRAIGHT_WORDS {
                (0..words as u32).for_each(|index| {
                    let index = b.i32(index);
                    clear_word(b, Space::Private, start, index);
                });
            } else {
                let bounds = [0, words as u32, 1].map(|bound| b.i32(bound));
                b.count(bounds, &[], |b, index, _| clear_word(b, Space::Private, start, index));
            }
        }
    });
    // This merges the constants that are now equal.
    f.compact();
}

/// Has the work-items of each group clear its `local` memory together.
pub fn clear_local(f: &mut Function, group_size: u32) {
    at_start(f, Space::Local, |b, slots| {
        for &(start, words) in slots {
            let bounds = [b.leaf(Op::System(System::LocalIndex, 0), Type::I32), b.i32(words as u32), b.i32(group_size)];
            b.count(bounds, &[], |b, index, _| clear_word(b, Space::Local, start, index));
        }
        let ordering =
            Ordering { acquire: true, release: true, local: true, global: false, ..Ordering::relaxed(Scope::Group) };
        b.push(Op::Barrier(Scope::Group, ordering), Type::Tuple, &[]);
    });
}

fn clear_word(b: &mut Builder, space: Space, start: Value, index: Value) -> Values {
    let address = b.element(start, index, 4);
    let zero = b.i32(0);
    b.store(Access::new(space, 4), address, zero);
    Values::new()
}

/// Puts code before all else, if there are slots in `space`. `build` is given the address and the words of each.
fn at_start(f: &mut Function, space: Space, build: impl FnOnce(&mut Builder, &[(Value, u64)])) {
    let mut slots = Vec::new();
    for leaf in f.used_leaves() {
        if let Op::Slot(slot) = f[leaf].op
            && f[slot].space == space
        {
            let data = &mut f.slots[slot];
            (data.size, data.align) = (data.size.next_multiple_of(4), data.align.max(4));
            slots.push((leaf, data.size / 4));
        }
    }
    if slots.is_empty() {
        return;
    }
    let rest = f.add_block();
    let entry = &mut f[Function::ENTRY];
    let moved = (std::mem::take(&mut entry.body), std::mem::replace(&mut entry.terminator, Terminator::Unreachable));
    (f[rest].body, f[rest].terminator) = moved;
    let b = &mut Builder::new(f, Function::ENTRY);
    build(b, &slots);
    b.jump(rest, &[]);
}
