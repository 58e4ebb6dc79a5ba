//! How each value differs among the active lanes of a sub-group.
//!
//! Steps are counted modulo 2³², where extending and narrowing change nothing and no sum can overflow.
//!
//! Needs: reducible control flow, and a device that fills its sub-groups in order and runs each in step.

use cranelift_entity::SecondaryMap;

use super::{Cfg, Loop, Loops};
use crate::ir::{Alu, Block, Function, Op, Space, System, Type, Value};

/// Each round settles one more level of loops. After these, nothing is claimed.
const MAX_ROUNDS: usize = 8;

#[derive(Clone, Copy, Default, PartialEq)]
enum Shape {
    Uniform,
    /// A 32-bit value that is the lane's number plus a multiple of the sub-group's size.
    Index,
    /// Its low 32 bits grow by this from one lane to the next.
    Steps(u32),
    #[default]
    Varying,
}

impl Shape {
    fn step(self) -> Option<u32> {
        match self {
            Self::Uniform => Some(0),
            Self::Index => Some(1),
            Self::Steps(step) => Some(step),
            Self::Varying => None,
        }
    }

    fn join(self, other: Self) -> Self {
        match self.step() {
            _ if self == other => self,
            Some(step) if other.step() == Some(step) => Self::Steps(step),
            _ => Self::Varying,
        }
    }
}

pub struct Lanes<'c> {
    cfg: &'c Cfg,
    loops: Loops,
    homes: SecondaryMap<Value, Option<Block>>,
    shapes: SecondaryMap<Value, Shape>,
    /// For each header: whether lanes may leave its loop on different trips.
    scatters: SecondaryMap<Block, bool>,
    size: u32,
}

impl<'c> Lanes<'c> {
    pub fn new(f: &Function, cfg: &'c Cfg, subgroup_size: u32) -> Self {
        let (shapes, scatters) = (SecondaryMap::new(), SecondaryMap::new());
        let mut this = Self { cfg, loops: Loops::new(cfg), homes: cfg.homes(f), shapes, scatters, size: subgroup_size };
        for leaf in f.used_leaves() {
            this.shapes[leaf] = match f[leaf].op {
                Op::System(System::LocalIndex | System::Lane, _) => Shape::Index,
                Op::Const(_) | Op::Input(..) | Op::System(..) => Shape::Uniform,
                _ => Shape::Varying,
            };
        }
        // The first round hopes that loops keep the shapes that enter them, and the others take back what is untrue.
        this.sweep(f, true);
        if (0..MAX_ROUNDS).all(|_| this.sweep(f, false)) {
            this.shapes.clear();
        }
        this
    }

    /// What the low 32 bits of `value` grow by from one lane to the next, as `user` sees it.
    pub fn step(&self, value: Value, user: Block) -> Option<i32> {
        self.shape(value, user).step().map(u32::cast_signed)
    }

    fn shape(&self, value: Value, user: Block) -> Shape {
        let around = self.homes[value].into_iter().flat_map(|home| self.loops.around(home));
        let mut left = around.take_while(|&header| !self.loops.contains(header, user));
        if left.any(|header| self.scatters[header]) { Shape::Varying } else { self.shapes[value] }
    }

    /// Returns whether anything changed.
    fn sweep(&mut self, f: &Function, is_first: bool) -> bool {
        let mut changed = false;
        for found in self.loops.all.iter().filter(|_| !is_first) {
            if !self.scatters[found.header] && !self.is_left_together(f, found) {
                (self.scatters[found.header], changed) = (true, true);
            }
        }
        for &block in &self.cfg.order {
            for (position, &param) in f[block].params.iter().enumerate() {
                let passed = |source: Block| {
                    let edges = f[source].terminator.edges().iter().filter(|edge| edge.to == block);
                    let mut shapes = edges.map(|edge| self.shape(edge.args[position], block));
                    shapes.next().filter(|_| shapes.next().is_none()).unwrap_or_default()
                };
                // Lanes that come by different edges bring different values, unless they come on different trips.
                let shape = match *self.cfg.predecessors(block) {
                    [only] => passed(only),
                    [entry, latch] if self.cfg.dominates(block, latch) => match is_first {
                        true => passed(entry),
                        false => self.shapes[param].join(passed(entry)).join(passed(latch)),
                    },
                    _ => Shape::Varying,
                };
                changed |= std::mem::replace(&mut self.shapes[param], shape) != shape;
            }
            for &value in &f[block].body {
                self.shapes[value] = self.compute(f, value, block).unwrap_or_default();
            }
        }
        changed
    }

    fn is_left_together(&self, f: &Function, found: &Loop) -> bool {
        let is_inside = |block| self.loops.contains(found.header, block);
        let exits = |block: &&Block| f[**block].terminator.edges().iter().any(|edge| !is_inside(edge.to));
        let mut latches = self.cfg.predecessors(found.header).iter().filter(|&&source| is_inside(source));
        let [&test] = found.blocks.iter().filter(exits).collect::<Vec<_>>()[..] else { return false };
        self.loops.around(test).next() == Some(found.header)
            && latches.all(|&latch| self.cfg.dominates(test, latch))
            && f[test].terminator.operands().iter().all(|&condition| self.shape(condition, test) == Shape::Uniform)
    }

    fn compute(&self, f: &Function, value: Value, block: Block) -> Option<Shape> {
        let node = &f[value];
        let shape = |position: usize| self.shape(node.args[position], block);
        let is_uniform = (0..node.args.len()).all(|position| shape(position) == Shape::Uniform);
        let alu = match node.op {
            Op::Load(access) if is_uniform && access.is_in(Space::Global) && !access.volatile => {
                return Some(Shape::Uniform);
            }
            Op::Alu(_) if is_uniform => return Some(Shape::Uniform),
            Op::Alu(alu) if matches!(node.ty, Type::I32 | Type::I64) => alu,
            _ => return None,
        };
        let constant = node.args.get(1).and_then(|&arg| f.bits(arg));
        let (size, bits) = (u64::from(self.size), self.size.ilog2());
        let is_index_plus_multiple = |index: usize, other: usize| {
            (shape(index), shape(other)) == (Shape::Index, Shape::Uniform) && f.trailing_zeros(node.args[other]) >= bits
        };
        Some(match (alu, shape(0), constant) {
            (Alu::IAdd, ..) if is_index_plus_multiple(0, 1) || is_index_plus_multiple(1, 0) => Shape::Index,
            (Alu::And, Shape::Index, Some(mask)) if mask % size == size - 1 => Shape::Index,
            (Alu::URem, Shape::Index, Some(by @ 1..)) if by % size == 0 => Shape::Index,
            (Alu::UDiv, Shape::Index, Some(by @ 1..)) if by % size == 0 => Shape::Uniform,
            (Alu::LShr, Shape::Index, Some(by @ ..32)) if by >= bits.into() => Shape::Uniform,
            (Alu::IAdd | Alu::Offset, first, _) => Shape::Steps(first.step()?.wrapping_add(shape(1).step()?)),
            (Alu::ISub, first, _) => Shape::Steps(first.step()?.wrapping_sub(shape(1).step()?)),
            (Alu::IMul, first, Some(by)) => Shape::Steps(first.step()?.wrapping_mul(by as u32)),
            (Alu::Shl, first, Some(by @ ..32)) => Shape::Steps(first.step()? << by),
            (Alu::ZExt | Alu::SExt | Alu::Narrow, first, _) => Shape::Steps(first.step()?),
            _ => return None,
        })
    }
}
