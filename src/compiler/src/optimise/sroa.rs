//! Replaces private slots by SSA values, where every access is at a constant offset.
//!
//! Accesses that overlap, as those to a union or a copied struct do, are first halved until any two are the same bytes
//! or disjoint. Each run of bytes is then a variable, with parameters on its iterated dominance frontier.

use std::collections::BTreeSet;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::ir::{Alu, Block, Builder, Function, Op, Rewrite, Slot, Space, Type, Value};

pub fn sroa(f: &mut Function) -> bool {
    if f.slots.is_empty() {
        return false;
    }
    let pinned = pinned_slots(f);
    if !f.instructions().any(|value| cell(f, &pinned, value).is_some()) {
        return false;
    }
    while split_overlaps(f, &pinned) {}
    let cfg = Cfg::new(f);
    let variables = Variables::find(f, &cfg, &pinned);
    let params = variables.add_params(f, &cfg);
    variables.rename(f, &cfg, &params);
    true
}

fn slot_and_offset(f: &Function, address: Value) -> Option<(Slot, u64)> {
    let (base, offset) = f.base_and_offset(address);
    if let Op::Slot(slot) = f[base].op { Some((slot, offset)) } else { None }
}

/// The slots that must stay in memory.
fn pinned_slots(f: &Function) -> SecondaryMap<Slot, bool> {
    let mut pinned = SecondaryMap::new();
    f.slots.iter().for_each(|(slot, data)| pinned[slot] = data.space != Space::Private);
    for value in f.instructions() {
        for (position, &arg) in f[value].args.iter().enumerate() {
            let Some((slot, offset)) = slot_and_offset(f, arg) else { continue };
            pinned[slot] |= match (f[value].op, position) {
                (Op::Load(_) | Op::Store(_), 0) => offset.saturating_add(f.accessed_type(value).bytes()) > f[slot].size,
                _ => f.with_constant(Alu::Offset, value).is_none(),
            };
        }
    }
    let passed_on = f.blocks.values().flat_map(|block| block.terminator.uses());
    passed_on.filter_map(|value| slot_and_offset(f, value)).for_each(|(slot, _)| pinned[slot] = true);
    pinned
}

/// Where a load or store goes, if that is in a slot to be promoted.
fn cell(f: &Function, pinned: &SecondaryMap<Slot, bool>, value: Value) -> Option<(Slot, u64)> {
    f[value].op.access()?;
    slot_and_offset(f, f[value].args[0]).filter(|&(slot, _)| !pinned[slot])
}

fn split_overlaps(f: &mut Function, pinned: &SecondaryMap<Slot, bool>) -> bool {
    let mut boundaries = BTreeSet::new();
    for value in f.instructions() {
        if let Some((slot, offset)) = cell(f, pinned, value) {
            boundaries.extend([(slot, offset), (slot, offset + f.accessed_type(value).bytes())]);
        }
    }
    f.rewrite(|b, value| {
        let Some((slot, offset)) = cell(b, pinned, value) else { return Rewrite::Keep };
        b.split_access(value, &|at, size| {
            boundaries.range((slot, offset + at + 1)..(slot, offset + at + size)).next().is_none()
        })
    })
}

struct Variable {
    ty: Type,
    /// The blocks that store to it.
    written_in: Vec<Block>,
    /// Whether some block reads it before writing it. If none does, it needs no parameters.
    crosses_blocks: bool,
}

struct Variables {
    all: Vec<Variable>,
    /// The variable that each load and store concerns.
    of: SecondaryMap<Value, Option<usize>>,
}

impl Variables {
    fn find(f: &Function, cfg: &Cfg, pinned: &SecondaryMap<Slot, bool>) -> Self {
        let mut variables = Self { all: Vec::new(), of: SecondaryMap::new() };
        let mut indices = FxHashMap::default();
        for &block in &cfg.order {
            for &value in &f[block].body {
                let Some(cell) = cell(f, pinned, value) else { continue };
                let ty = f.accessed_type(value);
                let is_load = matches!(f[value].op, Op::Load(_));
                let index = *indices.entry(cell).or_insert_with(|| {
                    variables.all.push(Variable { ty, written_in: Vec::new(), crosses_blocks: false });
                    variables.all.len() - 1
                });
                variables.of[value] = Some(index);
                let variable = &mut variables.all[index];
                // Copies move integers, so a floating-point access says more about what the bytes are.
                if ty.is_float() {
                    variable.ty = ty;
                }
                if variable.written_in.last() != Some(&block) {
                    variable.crosses_blocks |= is_load;
                    variable.written_in.extend((!is_load).then_some(block));
                }
            }
        }
        variables
    }

    /// Adds parameters where values of a variable meet. Gives each block's new parameters with their variables.
    fn add_params(&self, f: &mut Function, cfg: &Cfg) -> SecondaryMap<Block, Vec<(usize, Value)>> {
        let mut frontiers = SecondaryMap::<Block, Vec<Block>>::new();
        for &join in &cfg.order {
            for &source in cfg.predecessors(join) {
                let upward = std::iter::successors(Some(source), |&block| cfg.dominator(block));
                for block in upward.take_while(|&block| Some(block) != cfg.dominator(join)) {
                    if frontiers[block].last() == Some(&join) {
                        break;
                    }
                    frontiers[block].push(join);
                }
            }
        }
        let mut params = SecondaryMap::<Block, Vec<(usize, Value)>>::new();
        for (index, variable) in self.all.iter().enumerate().filter(|(_, variable)| variable.crosses_blocks) {
            let mut pending = variable.written_in.clone();
            while let Some(block) = pending.pop() {
                for &join in &frontiers[block] {
                    if params[join].last().is_none_or(|&(last, _)| last != index) {
                        params[join].push((index, f.add_param(join, variable.ty)));
                        pending.push(join);
                    }
                }
            }
        }
        params
    }

    fn rename(&self, f: &mut Function, cfg: &Cfg, params: &SecondaryMap<Block, Vec<(usize, Value)>>) {
        // For each variable: its values in the blocks on the way down the dominator tree.
        let mut stacks = vec![Vec::<(Block, Value)>::new(); self.all.len()];
        for block in cfg.dominator_order() {
            let mut b = Builder::new(f, block);
            let current = |b: &mut Builder, stack: &mut Vec<(Block, Value)>, ty: Type| {
                while stack.pop_if(|(home, _)| !cfg.dominates(*home, block)).is_some() {}
                stack.last().map_or_else(|| b.leaf(Op::Undef, ty), |&(_, value)| value)
            };
            params[block].iter().for_each(|&(index, param)| stacks[index].push((block, param)));
            for value in std::mem::take(&mut b[block].body) {
                let Some(index) = self.of[value] else {
                    b.place(value);
                    continue;
                };
                let ty = self.all[index].ty;
                if let Some(&stored) = b[value].args.get(1) {
                    stacks[index].push((block, b.bitcast(stored, ty)));
                } else {
                    let held = current(&mut b, &mut stacks[index], ty);
                    let wanted = b[value].ty;
                    let loaded = b.bitcast(held, wanted);
                    b.replace(value, loaded);
                }
            }
            let mut terminator = std::mem::take(&mut b[block].terminator);
            for edge in terminator.edges_mut() {
                edge.args.extend(
                    params[edge.to].iter().map(|&(index, _)| current(&mut b, &mut stacks[index], self.all[index].ty)),
                );
            }
            b.end(terminator);
        }
        f.resolve_aliases();
    }
}
