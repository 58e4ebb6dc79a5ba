//! How each value differs among the active lanes of a sub-group, or among the work-items of a group.
//!
//! Steps are counted modulo 2³², where extending and narrowing change nothing and no sum can overflow. Control flow
//! must be reducible.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{Cfg, Loop, Loops};
use crate::ir::{Alu, Block, Collective, Function, Op, Space, System, Terminator, Type, Value};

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

#[derive(Clone, Copy, Default, PartialEq)]
struct Spread {
    shape: Shape,
    /// Whether any driver sees that it is computed from the lane, however it simplifies.
    is_plainly_varying: bool,
}

pub struct Uniformity<'c> {
    cfg: &'c Cfg,
    loops: Loops,
    homes: SecondaryMap<Value, Option<Block>>,
    spreads: SecondaryMap<Value, Spread>,
    /// For each header: whether lanes may leave its loop on different iterations.
    scatters: SecondaryMap<Block, bool>,
    /// For each block: whether lanes may part between its dominator and it.
    parts: SecondaryMap<Block, bool>,
    size: u32,
    group: Option<Group<'c>>,
}

/// What is known where the whole of a group is compared.
struct Group<'c> {
    /// The blocks that all work-items reach together.
    reconvergence_points: FxHashSet<Block>,
    /// The loads whose results do not depend on when they run.
    steady: &'c FxHashSet<Value>,
}

impl<'c> Uniformity<'c> {
    /// `subgroup_size` is given only if the device fills its sub-groups in order, and each lies within a row of a
    /// shaped group.
    pub fn new(f: &Function, cfg: &'c Cfg, subgroup_size: Option<u32>) -> Self {
        Self::among(f, cfg, subgroup_size, None)
    }

    /// Compares all work-items of a group, whose sub-groups run one after another between the `reconvergence_points`.
    pub fn within_group(
        f: &Function,
        cfg: &'c Cfg,
        reconvergence_points: impl Iterator<Item = Block>,
        steady: &'c FxHashSet<Value>,
    ) -> Self {
        Self::among(f, cfg, None, Some(Group { reconvergence_points: reconvergence_points.collect(), steady }))
    }

    fn among(f: &Function, cfg: &'c Cfg, subgroup_size: Option<u32>, group: Option<Group<'c>>) -> Self {
        let (spreads, scatters, parts) = Default::default();
        let loops = Loops::new(cfg);
        let homes = cfg.homes(f);
        let size = subgroup_size.unwrap_or(1);
        let mut this = Self { cfg, loops, homes, spreads, scatters, parts, size, group };
        for leaf in f.used_leaves() {
            let is_own = matches!(f[leaf].op, Op::System(System::LocalIndex | System::Lane, _));
            let shape = match f[leaf].op {
                _ if is_own => subgroup_size.map_or(Shape::Varying, |_| Shape::Index),
                Op::System(System::SubgroupId, _) if this.group.is_some() => Shape::Varying,
                Op::System(System::LocalId, 0) if subgroup_size.is_some() => Shape::Index,
                Op::System(System::LocalId, _) if subgroup_size.is_some() => Shape::Uniform,
                Op::System(System::LocalId, _) => Shape::Varying,
                Op::Const(_) | Op::Input(..) | Op::System(..) => Shape::Uniform,
                _ => Shape::Varying,
            };
            this.spreads[leaf] = Spread { shape, is_plainly_varying: is_own };
        }
        // The first round hopes that loops keep the shapes that enter them, and the others take back what is untrue.
        this.sweep(f, true);
        if (0..MAX_ROUNDS).all(|_| this.sweep(f, false)) {
            this.spreads.clear();
        }
        this
    }

    /// Whether all lanes have the same `value`, as `user` sees it.
    pub fn is_uniform(&self, value: Value, user: Block) -> bool {
        self.shape(value, user) == Shape::Uniform
    }

    /// Whether no driver can take `value` for uniform.
    pub fn is_plainly_varying(&self, value: Value) -> bool {
        self.spreads[value].is_plainly_varying
    }

    /// What the low 32 bits of `value` grow by from one lane to the next, as `user` sees it.
    pub fn step(&self, value: Value, user: Block) -> Option<i32> {
        self.shape(value, user).step().map(u32::cast_signed)
    }

    fn shape(&self, value: Value, user: Block) -> Shape {
        let around = self.homes[value].into_iter().flat_map(|home| self.loops.around(home));
        let mut left = around.take_while(|&header| !self.loops.contains(header, user));
        if left.any(|header| self.scatters[header]) { Shape::Varying } else { self.spreads[value].shape }
    }

    /// Returns whether anything changed.
    fn sweep(&mut self, f: &Function, is_first: bool) -> bool {
        let mut changed = false;
        for found in self.loops.all.iter().filter(|_| !is_first) {
            if !self.scatters[found.header]
                && !self.is_reconvergence_point(found.header)
                && !self.is_left_together(f, found)
            {
                (self.scatters[found.header], changed) = (true, true);
            }
        }
        for &block in &self.cfg.order {
            let (earlier, latches): (Vec<Block>, Vec<Block>) =
                self.cfg.predecessors(block).iter().partition(|&&source| !self.cfg.dominates(block, source));
            if let Some(dominator) = self.cfg.dominator(block) {
                let parts = !self.is_reconvergence_point(block) && self.may_part(f, dominator, &earlier);
                changed |= std::mem::replace(&mut self.parts[block], parts) != parts;
            }
            let edges_from = |sources: &[Block]| {
                let edges = sources.iter().flat_map(|&source| f[source].terminator.edges());
                edges.filter(|edge| edge.to == block).collect::<Vec<_>>()
            };
            let entries = edges_from(&earlier);
            let ways_round = edges_from(if is_first { &[] } else { &latches });
            // Lanes that come by different edges bring different values, unless they come on different iterations.
            let is_mixed = (entries.len() > 1 && self.parts[block])
                || (ways_round.len() > 1 && !self.is_reconvergence_point(block) && self.may_part(f, block, &latches));
            for (position, &param) in f[block].params.iter().enumerate().filter(|_| block != Function::ENTRY) {
                let passed = entries.iter().chain(&ways_round).map(|edge| self.shape(edge.args[position], block));
                let so_far = (!is_first).then_some(self.spreads[param].shape);
                let spread = Spread {
                    shape: passed.chain(so_far).reduce(Shape::join).filter(|_| !is_mixed).unwrap_or_default(),
                    is_plainly_varying: entries.iter().all(|edge| self.is_plainly_varying(edge.args[position])),
                };
                changed |= std::mem::replace(&mut self.spreads[param], spread) != spread;
            }
            for &value in &f[block].body {
                let shape = self.compute(f, value, block).unwrap_or_default();
                self.spreads[value] = Spread { shape, is_plainly_varying: self.keeps_varying(f, value) };
            }
        }
        changed
    }

    fn is_reconvergence_point(&self, block: Block) -> bool {
        self.group.as_ref().is_some_and(|group| group.reconvergence_points.contains(&block))
    }

    fn branches_apart(&self, f: &Function, block: Block) -> bool {
        matches!(f[block].terminator, Terminator::Branch(condition, _) if !self.is_uniform(condition, block))
    }

    /// Whether lanes that start together at `dominator` may part before they have left any of `ends`.
    fn may_part(&self, f: &Function, dominator: Block, ends: &[Block]) -> bool {
        let mut seen = FxHashSet::default();
        ends.iter().any(|&end| {
            let way = std::iter::successors(Some(end), |&block| self.cfg.dominator(block));
            let mut way = way.take_while(|&block| block != dominator && (ends.len() == 1 || seen.insert(block)));
            self.branches_apart(f, end) || way.any(|block| self.parts[block])
        })
    }

    fn is_left_together(&self, f: &Function, found: &Loop) -> bool {
        let is_inside = |block| self.loops.contains(found.header, block);
        let exits = |block: &&Block| f[**block].terminator.edges().iter().any(|edge| !is_inside(edge.to));
        let mut latches = self.cfg.predecessors(found.header).iter().filter(|&&source| is_inside(source));
        let tests: Vec<_> = found.blocks.iter().filter(exits).copied().collect();
        let is_met_by_all = match tests[..] {
            [only] => latches.all(|&latch| self.cfg.dominates(only, latch)),
            _ => false,
        };
        tests.iter().all(|&test| self.loops.around(test).next() == Some(found.header) && !self.branches_apart(f, test))
            && (is_met_by_all || !self.may_part(f, found.header, &tests))
    }

    /// Whether an instruction plainly varies.
    fn keeps_varying(&self, f: &Function, value: Value) -> bool {
        let args = &f[value].args;
        let count = args.iter().filter(|&&arg| self.is_plainly_varying(arg)).count();
        match f[value].op {
            Op::Alu(Alu::IAdd | Alu::Offset | Alu::Concat) => count > 0,
            Op::Alu(Alu::ISub | Alu::IMul | Alu::ZExt | Alu::SExt | Alu::Narrow) | Op::Extract(_) => count == 1,
            Op::Alu(Alu::Shl) => self.is_plainly_varying(args[0]),
            // These can drop all the bits that vary, so they count only on the index itself, whose range is known.
            Op::Alu(Alu::And | Alu::LShr | Alu::UDiv | Alu::URem) => count == 1 && is_local_id(f, value),
            Op::Load(access) | Op::LoadVector(access, ..) => access.is_in(Space::Global) && count == 1,
            Op::Atomic(_, access, _) => access.is_in(Space::Global) && args.len() > 1,
            _ => false,
        }
    }

    fn compute(&self, f: &Function, value: Value, block: Block) -> Option<Shape> {
        let node = &f[value];
        let shape = |position: usize| self.shape(node.args[position], block);
        let is_uniform = (0..node.args.len()).all(|position| shape(position) == Shape::Uniform);
        let alu = match node.op {
            op if !op.is_pure() && self.group.as_ref().is_some_and(|group| !group.steady.contains(&value)) => {
                return None;
            }
            Op::Load(access) | Op::LoadVector(access, ..)
                if is_uniform && access.is_in(Space::Global) && !access.volatile =>
            {
                return Some(Shape::Uniform);
            }
            Op::Alu(_) | Op::KeepDenormals(_) | Op::Extract(_) if is_uniform => return Some(Shape::Uniform),
            Op::Subgroup(Collective::First | Collective::Ballot(_)) => return Some(Shape::Uniform),
            Op::Alu(alu) if matches!(node.ty, Type::I32 | Type::I64) => alu,
            _ => return None,
        };
        let constant = node.args.get(1).and_then(|&arg| f.bits(arg));
        let size = u64::from(self.size);
        let bits = self.size.ilog2();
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

fn is_local_id(f: &Function, value: Value) -> bool {
    let inner = |&value: &Value| {
        [Alu::And, Alu::LShr, Alu::UDiv, Alu::URem].into_iter().find_map(|alu| Some(f.with_constant(alu, value)?.0))
    };
    let is_mask = |value: Value| f.with_constant(Alu::And, value).is_none_or(|(_, mask)| mask & 1 == 1);
    let mut chain = std::iter::successors(Some(value), inner);
    chain.clone().all(is_mask)
        && f.upper_bound(value) > 0
        && chain.any(|link| f[link].op == Op::System(System::LocalIndex, 0))
}
