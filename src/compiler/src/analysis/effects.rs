//! What a kernel does to global memory, whatever its launch.

use std::collections::BTreeSet;

use super::{Cfg, Origins, Pointers};
use crate::abi::{Effects, Input};
use crate::ir::{Atomic, Function, Op, Place, Space};
use crate::signature::Signature;

/// The effects of a kernel whose calls are inlined. They leave out images, whose qualifiers tell all.
pub fn effects(f: &Function, signature: &Signature) -> Effects {
    let origins = Origins::new(f, &Cfg::new(f), signature);
    let pointers = Pointers::new(f);
    let mut written = BTreeSet::new();
    let mut effects = Effects { stores_addresses: origins.stores_addresses(), ..Effects::default() };
    for node in f.instructions().map(|value| &f[value]) {
        let is_global = match node.op.access().map(|access| access.place) {
            Some(Place::Memory(Space::Generic)) => pointers.spaces(f, node.args[0]).contains(&Space::Global),
            place => place == Some(Place::Memory(Space::Global)),
        };
        if !is_global {
            continue;
        }
        let writes = !matches!(node.op, Op::Load(_) | Op::LoadVector(..) | Op::Atomic(Atomic::Load, ..));
        match origins.of(node.args[0]) {
            Some(input) => {
                effects.uses_program_data |= input == Input::ProgramData;
                written.extend(writes.then_some(input));
            }
            None => {
                effects.follows_pointers = true;
                effects.writes_anywhere |= writes;
            }
        }
    }
    Effects { written: Vec::from_iter(written), ..effects }
}
