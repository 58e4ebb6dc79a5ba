//! Saves the values that are live across the calls of [subroutines](super::subroutines), and restores them afterwards.
//!
//! A restored value has several definitions, so it lives in a slot of its own until SSA form is rebuilt.

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Access, Block, Builder, Function, Space, Type, Value};

/// Works on the `blocks` of one routine. Each of those that is `calling` ends in a call, and jumps to a block that
/// nothing else does. `register` gives the address of the routine's nth register of a type.
pub(super) fn save_across_calls(
    f: &mut Function,
    blocks: &[Block],
    calling: &FxHashSet<Block>,
    invariants: &FxHashSet<Value>,
    mut register: impl FnMut(&mut Function, usize, Type) -> Value,
) {
    let live = live_across(f, blocks, calling, invariants);
    let mut homes = FxHashMap::default();
    let mut indices = FxHashMap::default();
    // What is saved at the end of one block, and restored at the start of the next.
    let mut saves = FxHashMap::default();
    let mut restores = FxHashMap::default();
    for (block, values) in blocks.iter().filter_map(|block| Some((*block, live.get(block)?))) {
        allocate(f, values, &mut indices);
        let mut saved = Vec::new();
        for &value in values {
            homes.entry(value).or_insert_with(|| f.temporary(8, 8));
            saved.push((value, register(f, indices[&value], f[value].ty)));
        }
        restores.insert(f[block].terminator.edges()[0].to, saved.clone());
        saves.insert(block, saved);
    }

    for &block in blocks {
        let mut body = take(&mut f[block].body);
        let mut terminator = take(&mut f[block].terminator);
        let mut rewriter = Rewriter { b: Builder::new(f, block), homes: &homes, current: FxHashMap::default() };
        for (value, address) in restores.remove(&block).unwrap_or_default() {
            let ty = rewriter.b[value].ty;
            let restored = rewriter.b.load(access(), ty, address);
            rewriter.define(value, restored);
        }
        rewriter.b[block].params.clone().into_iter().for_each(|param| rewriter.define(param, param));
        let call = body.pop_if(|_| calling.contains(&block));
        body.into_iter().for_each(|value| rewriter.place(value));
        for (value, address) in saves.remove(&block).unwrap_or_default() {
            let value = rewriter.current(value);
            rewriter.b.store(access(), address, value);
        }
        call.into_iter().for_each(|call| rewriter.place(call));
        terminator.map_uses(|value| rewriter.current(value));
        rewriter.b.end(terminator);
    }
}

fn access() -> Access {
    Access::new(Space::Private, 8)
}

/// For each calling block, the values that are used after its call and defined before.
fn live_across(
    f: &Function,
    blocks: &[Block],
    calling: &FxHashSet<Block>,
    invariants: &FxHashSet<Value>,
) -> FxHashMap<Block, Vec<Value>> {
    let mut predecessors = FxHashMap::<Block, Vec<Block>>::default();
    let mut users = FxHashMap::<Value, Vec<Block>>::default();
    for &block in blocks {
        f[block].terminator.edges().iter().for_each(|edge| predecessors.entry(edge.to).or_default().push(block));
        let operands = f[block].body.iter().flat_map(|&value| f[value].args.iter().copied());
        operands.chain(f[block].terminator.uses()).for_each(|value| users.entry(value).or_default().push(block));
    }
    let mut live = FxHashMap::<Block, Vec<Value>>::default();
    let mut visited_for = FxHashMap::default();
    for &home in blocks {
        for &value in f[home].params.iter().chain(&f[home].body).filter(|value| !invariants.contains(value)) {
            let mut pending = users.remove(&value).unwrap_or_default();
            while let Some(block) = pending.pop() {
                if block == home || visited_for.insert(block, value) == Some(value) {
                    continue;
                }
                for &source in predecessors.get(&block).into_iter().flatten() {
                    pending.push(source);
                    if calling.contains(&source) {
                        live.entry(source).or_default().push(value);
                    }
                }
            }
        }
    }
    live
}

/// Gives each of `values` an index that no other of its type has. A value keeps its last one if it can, since saving it
/// again then costs nothing.
fn allocate(f: &Function, values: &[Value], indices: &mut FxHashMap<Value, usize>) {
    let mut taken = FxHashSet::default();
    let keeps = |value: &Value| indices.get(value).is_some_and(|&index| taken.insert((f[*value].ty, index)));
    let (_, moving): (Vec<Value>, Vec<Value>) = values.iter().copied().partition(keeps);
    let mut candidates = FxHashMap::<Type, usize>::default();
    for value in moving {
        let candidate = candidates.entry(f[value].ty).or_default();
        while !taken.insert((f[value].ty, *candidate)) {
            *candidate += 1;
        }
        indices.insert(value, *candidate);
    }
}

/// Rebuilds one block.
struct Rewriter<'r> {
    b: Builder<'r>,
    /// The slot of each value that is ever saved.
    homes: &'r FxHashMap<Value, Value>,
    /// What stands for such a value in this block.
    current: FxHashMap<Value, Value>,
}

impl Rewriter<'_> {
    fn place(&mut self, value: Value) {
        for index in 0..self.b[value].args.len() {
            self.b[value].args[index] = self.current(self.b[value].args[index]);
        }
        self.b.place(value);
        self.define(value, value);
    }

    fn define(&mut self, value: Value, now: Value) {
        if let Some(&home) = self.homes.get(&value) {
            self.b.store(access(), home, now);
            self.current.insert(value, now);
        }
    }

    fn current(&mut self, value: Value) -> Value {
        let Some(&home) = self.homes.get(&value) else { return value };
        let ty = self.b[value].ty;
        *self.current.entry(value).or_insert_with(|| self.b.load(access(), ty, home))
    }
}
