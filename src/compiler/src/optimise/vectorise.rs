//! Combines loads, and stores, of neighbouring global addresses into vectors of the widest words that they fill.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{Access, BlockData, Function, Op, Rewrite, Space, Type, Value, Values};

/// The widest access that devices do in one go.
const MAX_BYTES: u64 = 16;
const MAX_COMPONENTS: u64 = 4;
/// Bounds the search for stores that overlap.
const MAX_PENDING_STORES: usize = 64;

/// Accesses that become one.
struct Run {
    members: Values,
    access: Access,
    base: Value,
    offset: u64,
    /// The members' type, or if they differ, the integer of their size.
    element: Type,
    word: Type,
    words: u8,
    /// What the members load, once the first of them is met.
    loaded: Option<Values>,
    stores_met: usize,
}

/// Narrower values are packed into words of up to `widest_word` bytes.
pub fn vectorise_accesses(f: &mut Function, widest_word: u64) -> bool {
    let mut runs: Vec<_> = f.blocks.values().flat_map(|block| find_runs(f, block, widest_word)).collect();
    let mut places = FxHashMap::default();
    for (index, run) in runs.iter().enumerate() {
        places.extend(run.members.iter().enumerate().map(|(component, &member)| (member, (index, component))));
    }
    f.rewrite(|b, value| {
        let Some(&(index, component)) = places.get(&value) else { return Rewrite::Keep };
        let run = &mut runs[index];
        if let Op::Load(_) = b[value].op {
            let loaded = run.loaded.get_or_insert_with(|| {
                let address = b.offset(run.base, run.offset);
                let words = if run.words == 1 {
                    Values::from_slice(&[b.load(run.access, run.word, address)])
                } else {
                    let vector = b.push(Op::LoadVector(run.access, run.word, run.words), Type::Tuple, &[address]);
                    (0..run.words.into()).map(|word| b.push(Op::Extract(word), run.word, &[vector])).collect()
                };
                b.reinterpret(words, run.element)
            });
            return Rewrite::Replace(b.bitcast(loaded[component], b[value].ty));
        }
        run.stores_met += 1;
        if run.stores_met == run.members.len() {
            let stored = run.members.iter().map(|&store| b.bitcast(b[store].args[1], run.element)).collect();
            let mut args = b.reinterpret(stored, run.word);
            args.insert(0, b.offset(run.base, run.offset));
            b.push(Op::Store(run.access), Type::Tuple, &args);
        }
        Rewrite::Remove
    })
}

/// Accesses of one kind that may be done in any order, by their base and offset.
type Pending = BTreeMap<(Value, i64), (Value, Access)>;

/// Loads may move up past other loads, and stores down past stores to other offsets from the same base.
fn find_runs(f: &Function, block: &BlockData, widest_word: u64) -> Vec<Run> {
    let size = |value: Value| f.accessed_type(value).bytes() as i64;
    let mut runs = Vec::new();
    let mut pending = Pending::new();
    let mut holds_stores = false;
    for &value in &block.body {
        match f[value].op {
            op @ (Op::Load(access) | Op::Store(access)) if access.is_in(Space::Global) && !access.volatile => {
                let (is_store, (base, offset)) = (matches!(op, Op::Store(_)), f.base_and_offset(f[value].args[0]));
                let offset = offset as i64;
                let may_overlap = |(&(other, at), &(member, _)): (&(Value, i64), &(Value, Access))| {
                    other != base
                        || (at < offset.saturating_add(size(value)) && offset < at.saturating_add(size(member)))
                };
                if is_store != holds_stores
                    || (is_store && (pending.len() >= MAX_PENDING_STORES || pending.iter().any(may_overlap)))
                {
                    close(f, &mut pending, widest_word, &mut runs);
                }
                holds_stores = is_store;
                pending.entry((base, offset)).or_insert((value, access));
            }
            Op::Store(access) if !access.is_in(Space::Global) && !access.volatile => {}
            op if op.has_effect() => close(f, &mut pending, widest_word, &mut runs),
            _ => {}
        }
    }
    close(f, &mut pending, widest_word, &mut runs);
    runs
}

fn close(f: &Function, pending: &mut Pending, widest_word: u64, runs: &mut Vec<Run>) {
    let members: Vec<_> = std::mem::take(pending).into_iter().collect();
    let groups = members.chunk_by(|&((base, at), (a, _)), &(next, (b, _))| {
        let bytes = f.accessed_type(a).bytes();
        bytes == f.accessed_type(b).bytes() && next == (base, at.wrapping_add(bytes as i64))
    });
    for mut neighbours in groups {
        while let [((base, offset), (first, access)), _, ..] = *neighbours {
            let is_mixed = neighbours.iter().any(|&(_, (member, _))| f.accessed_type(member) != f.accessed_type(first));
            let ty = if is_mixed { f.accessed_type(first).as_int() } else { f.accessed_type(first) };
            // A run stops before a better aligned member that has enough behind it to use its alignment.
            let starts_better = |&position: &usize| {
                let align = u64::from(neighbours[position].1.1.align).min(MAX_BYTES);
                align > access.align.into() && (neighbours.len() - position) as u64 * ty.bytes() >= align
            };
            let count = (1..neighbours.len()).take(MAX_BYTES as usize).find(starts_better).unwrap_or(neighbours.len());
            let left = count as u64 * ty.bytes();
            let packed = Type::int_within(left.min(access.align.into()).min(widest_word));
            let word = if packed.bytes() > ty.bytes() { packed } else { ty };
            let words = (left.min(MAX_BYTES) / word.bytes()).min(MAX_COMPONENTS);
            let (taken, rest) = neighbours.split_at((words * word.bytes() / ty.bytes()) as usize);
            let members = taken.iter().map(|&(_, (member, _))| member).collect();
            runs.push(Run {
                members,
                access,
                base,
                offset: offset as u64,
                element: ty,
                word,
                words: words as u8,
                loaded: None,
                stores_met: 0,
            });
            neighbours = rest;
        }
    }
}
