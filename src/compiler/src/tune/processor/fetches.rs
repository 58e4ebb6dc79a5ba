//! Reads the objects that a kernel never changes as texel buffers, for a driver that loads one lane at a time and
//! fetches all at once. Loading in 16-bit halves, the other way round that, takes 1.6 times as long.
//!
//! Needs: accesses combined, and a launch that is not irregular and knows no distances.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::{Input, MAX_VIEWS, Object, View};
use crate::analysis::{Cfg, Origins};
use crate::data::Variables;
use crate::ir::{Alu, Builder, Function, Node, Op, Rewrite, Space, Type, Value, Values};
use crate::lower::{Field, low_word};
use crate::signature::Signature;

/// A program's data is read through a view only up to this size, which is well within what a view may have.
const MAX_DATA_BYTES: u64 = 64 << 20;

/// Appends the view at each binding to `views`.
pub fn fetch_texels(f: &mut Function, signature: &Signature, variables: &Variables, views: &mut Vec<View>) -> bool {
    if variables.bytes() > MAX_DATA_BYTES {
        return false;
    }
    let origins = Origins::new(f, &Cfg::new(f), signature);
    let global = |value: Value| f[value].op.access().filter(|access| access.is_in(Space::Global));
    let is_plain_load = |value: Value| {
        matches!(f[value].op, Op::Load(_) | Op::LoadVector(..)) && global(value).is_some_and(|access| !access.volatile)
    };
    let (loads, others): (Vec<_>, Vec<_>) =
        f.instructions().filter(|&value| global(value).is_some()).partition(|&value| is_plain_load(value));
    let changed = others.into_iter().map(|value| origins.of(f[value].args[0]));
    let Some(changed) = changed.collect::<Option<FxHashSet<_>>>() else { return false };
    let object_of = |load: Value| {
        let origin =
            origins.of(f[load].args[0]).filter(|origin| *origin != Input::Scratch && !changed.contains(origin));
        Some((load, Object::at(origin?)?))
    };
    let objects: FxHashMap<_, _> = loads.into_iter().filter_map(object_of).collect();

    let mut vectors = FxHashMap::<Value, Values>::default();
    f.rewrite(|b, value| {
        let Node { op, ty, args } = b[value].clone();
        let (access, ty, count, object) = match (op, objects.get(&value)) {
            (Op::Extract(component), _) if let Some(components) = vectors.get(&args[0]) => {
                return Rewrite::Replace(components[component as usize]);
            }
            (Op::Load(access), Some(&object)) => (access, ty, 1, object),
            (Op::LoadVector(access, ty, count), Some(&object)) => (access, ty, u64::from(count), object),
            _ => return Rewrite::Keep,
        };
        let bytes = ty.bytes() * count;
        let view = View { object, is_wide: access.align >= 16 && bytes > 4 && ty.bytes() >= 4 };
        let binding = views.iter().position(|&known| known == view).unwrap_or(views.len());
        if binding == MAX_VIEWS {
            return Rewrite::Keep;
        }
        views.extend((binding == views.len()).then_some(view));

        let components = if view.is_wide {
            let texel = fetch(b, view, binding, args[0]);
            let words = (0..bytes as u32 / 4).map(|word| b.push(Op::Extract(word), Type::I32, &[texel])).collect();
            b.reinterpret(words, ty)
        } else {
            let piece = Type::int_within(ty.bytes().min(4));
            let fetch_piece = |at: u64| {
                let address = b.offset(args[0], at);
                let texel = fetch(b, view, binding, address);
                let word = b.push(Op::Extract(0), Type::I32, &[texel]);
                if piece == Type::I32 { word } else { Field::new(b, address, piece, Type::I32).extract(b, word) }
            };
            let pieces = (0..bytes).step_by(piece.bytes() as usize).map(fetch_piece).collect();
            b.reinterpret(pieces, ty)
        };
        if count == 1 {
            return Rewrite::Replace(components[0]);
        }
        vectors.insert(value, components);
        Rewrite::Remove
    })
}

/// The texel that holds the byte at `address`.
fn fetch(b: &mut Builder, view: View, binding: usize, address: Value) -> Value {
    let terms = [low_word(b, address), b.input_word(Input::Start(view.object), 0)];
    let offset = b.alu(Alu::ISub, &terms);
    let index = b.alu_imm(Alu::LShr, offset, if view.is_wide { 4 } else { 2 });
    b.push(Op::Fetch(binding as u8), Type::Tuple, &[index])
}
