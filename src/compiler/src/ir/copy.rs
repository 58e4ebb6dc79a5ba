//! Copying blocks, for inlining, unrolling and compaction.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Block, Builder, Function, Node, Op, Slot, Value, Values};

/// Copies one function into another, with fresh blocks, values and slots.
pub struct Copier<'s> {
    source: &'s Function,
    values: SecondaryMap<Value, Option<Value>>,
    slots: SecondaryMap<Slot, Option<Slot>>,
}

impl<'s> Copier<'s> {
    /// Copies the reachable blocks of `source`. Its entry's code is appended to `entry`, with `args` for its
    /// parameters. Returns the blocks that received code.
    pub fn copy(source: &'s Function, to: &mut Function, entry: Block, args: &[Value]) -> Vec<Block> {
        let mut copier =
            Self { source, values: SecondaryMap::with_capacity(source.nodes.len()), slots: SecondaryMap::new() };
        source[Function::ENTRY].params.iter().zip(args).for_each(|(&param, &arg)| copier.values[param] = Some(arg));

        let order = reverse_postorder(source);
        let mut blocks = SecondaryMap::with_default(entry);
        order[1..].iter().for_each(|&block| blocks[block] = to.add_block());
        for &block in &order {
            let new = blocks[block];
            if block != Function::ENTRY {
                to[new].unroll = source[block].unroll;
                for &param in &source[block].params {
                    copier.values[param] = Some(to.add_param(new, source[param].ty));
                }
            }
            for &value in &source[block].body {
                let Node { op, ty, ref args } = source[value];
                let args = args.iter().map(|&arg| copier.value(to, arg)).collect();
                let copy = to.nodes.push(Node { op, ty, args });
                copier.values[value] = Some(copy);
                to[new].body.push(copy);
            }
            let mut terminator = source[block].terminator.clone();
            terminator.map_uses(|value| copier.value(to, value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.to = blocks[edge.to]);
            to[new].terminator = terminator;
        }
        order.into_iter().map(|block| blocks[block]).collect()
    }

    /// Definitions come before uses in reverse postorder, so a value with no copy yet is a leaf.
    fn value(&mut self, to: &mut Function, value: Value) -> Value {
        *self.values[value].get_or_insert_with(|| {
            let Node { mut op, ty, .. } = self.source[value];
            debug_assert!(op.is_leaf(), "{value} is used before its definition");
            if let Op::Slot(slot) = &mut op {
                *slot = *self.slots[*slot].get_or_insert_with(|| to.slots.push(self.source[*slot]));
            }
            to.leaf(op, ty)
        })
    }
}

impl Function {
    /// Copies some of its blocks, given in reverse postorder, and gives the copy of each. Edges among them lead to the
    /// copies.
    pub fn copy_blocks(&mut self, originals: &[Block]) -> FxHashMap<Block, Block> {
        let mut blocks = FxHashMap::default();
        let mut values = FxHashMap::default();
        for &block in originals {
            let params = Values::from_slice(&self[block].params);
            let (copy, copies) = self.add_block_like(&params);
            self[copy].unroll = self[block].unroll;
            blocks.insert(block, copy);
            values.extend(params.into_iter().zip(copies));
        }
        for &block in originals {
            let mut b = Builder::new(self, blocks[&block]);
            for value in b[block].body.clone() {
                let mut node = b[value].clone();
                node.args.iter_mut().for_each(|arg| *arg = *values.get(arg).unwrap_or(arg));
                values.insert(value, b.push(node.op, node.ty, &node.args));
            }
            let mut terminator = b[block].terminator.clone();
            terminator.map_uses(|value| *values.get(&value).unwrap_or(&value));
            terminator.edges_mut().iter_mut().for_each(|edge| edge.to = *blocks.get(&edge.to).unwrap_or(&edge.to));
            b.end(terminator);
        }
        blocks
    }

    /// Drops unreachable blocks and what belongs to no block, and renumbers the rest in reverse postorder.
    pub fn compact(&mut self) {
        let mut new = Function::new(std::mem::take(&mut self.name), std::mem::take(&mut self.returns));
        new.arrays = std::mem::take(&mut self.arrays);
        let params: Vec<_> =
            self[Self::ENTRY].params.iter().map(|&old| new.add_param(Self::ENTRY, self[old].ty)).collect();
        Copier::copy(self, &mut new, Self::ENTRY, &params);
        *self = new;
    }
}

/// The reachable blocks, each before those that it leads to, but for the ways round cycles.
pub fn reverse_postorder(f: &Function) -> Vec<Block> {
    let mut seen = SecondaryMap::<Block, bool>::with_capacity(f.blocks.len());
    let mut order = Vec::new();
    let mut stack = vec![(Function::ENTRY, f[Function::ENTRY].terminator.edges().iter())];
    seen[Function::ENTRY] = true;
    while let Some((block, edges)) = stack.last_mut() {
        // Last edge first, so that the order puts "then" before "else".
        match edges.next_back() {
            Some(edge) if !std::mem::replace(&mut seen[edge.to], true) => {
                stack.push((edge.to, f[edge.to].terminator.edges().iter()));
            }
            Some(_) => {}
            None => {
                order.push(*block);
                stack.pop();
            }
        }
    }
    order.reverse();
    order
}
