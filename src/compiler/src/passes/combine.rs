//! Combines loads, and stores, of neighbouring global addresses into vector accesses.
//!
//! Needs: memory lowered.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use crate::ir::{Function, Op, Rewrite, Space, Type, Value, Values};

/// The widest access that devices do in one go.
const MAX_BYTES: u64 = 16;

pub fn combine_accesses(f: &mut Function) -> bool {
    let mut runs = Vec::new();
    for block in f.blocks.values() {
        // Loads may move up past other loads, and stores down past stores to other offsets from the same base.
        let mut window = Window::default();
        for &value in &block.body {
            let is_store = matches!(f[value].op, Op::Store(_));
            match f[value].op {
                Op::Load(access) | Op::Store(access) if access.is_in(Space::Global) && !access.volatile => {
                    let (base, offset) = f.base_and_offset(f[value].args[0]);
                    let (offset, size) = (offset as i64, f.accessed_type(value).bytes() as i64);
                    let clashes = |(&(other, at), &member): (&(Value, i64), &Value)| {
                        other != base
                            || (at < offset.saturating_add(size)
                                && offset < at.saturating_add(f.accessed_type(member).bytes() as i64))
                    };
                    if is_store != window.stores
                        || (is_store && (window.members.len() >= 64 || window.members.iter().any(clashes)))
                    {
                        window.close(f, &mut runs);
                    }
                    window.stores = is_store;
                    window.members.entry((base, offset)).or_insert(value);
                }
                op if op.access().is_some_and(|access| !access.is_in(Space::Global))
                    && !matches!(op, Op::Atomic(..)) => {}
                op if op.has_effect() => window.close(f, &mut runs),
                _ => {}
            }
        }
        window.close(f, &mut runs);
    }

    let members: FxHashMap<Value, (usize, usize)> = runs
        .iter()
        .enumerate()
        .flat_map(|(run, values)| values.iter().enumerate().map(move |(lane, &value)| (value, (run, lane))))
        .collect();
    let firsts: Vec<_> = runs.iter().map(|run| (f[run[0]].op, f.base_and_offset(f[run[0]].args[0]))).collect();
    let mut loaded = vec![None; runs.len()];
    let mut stores_met = vec![0; runs.len()];
    f.rewrite(|b, value| {
        let Some(&(run, lane)) = members.get(&value) else { return Rewrite::Keep };
        let (op, (base, offset)) = firsts[run];
        if let Op::Load(access) = op {
            let ty = b[value].ty;
            let vector = *loaded[run].get_or_insert_with(|| {
                let address = b.offset(base, offset);
                b.push(Op::LoadVector(access, ty, runs[run].len() as u8), Type::Tuple, &[address])
            });
            return Rewrite::Replace(b.push(Op::Extract(lane as u32), ty, &[vector]));
        }
        stores_met[run] += 1;
        if stores_met[run] == runs[run].len() {
            let address = b.offset(base, offset);
            let args: Values = [address].into_iter().chain(runs[run].iter().map(|&store| b[store].args[1])).collect();
            b.push(op, Type::Tuple, &args);
        }
        Rewrite::Remove
    })
}

/// Accesses of one kind that may be done in any order.
#[derive(Default)]
struct Window {
    stores: bool,
    members: BTreeMap<(Value, i64), Value>,
}

impl Window {
    fn close(&mut self, f: &Function, runs: &mut Vec<Values>) {
        let members: Vec<_> = std::mem::take(&mut self.members).into_iter().collect();
        let adjacent = |&((base, at), a): &((Value, i64), Value), &(next, b): &((Value, i64), Value)| {
            let ty = f.accessed_type(a);
            ty == f.accessed_type(b) && next == (base, at.wrapping_add(ty.bytes() as i64))
        };
        for neighbours in members.chunk_by(adjacent) {
            let lanes = (MAX_BYTES / f.accessed_type(neighbours[0].1).bytes()).min(4) as usize;
            runs.extend(
                neighbours
                    .chunks(lanes)
                    .filter(|run| run.len() > 1)
                    .map(|run| run.iter().map(|&(_, value)| value).collect()),
            );
        }
    }
}
