//! Rewrites a kernel so that each invocation runs several copies of it, an instruction of each in turn.
//!
//! The copies must take the same way through the kernel. Where a test of their ids parts them before any has stored,
//! as at the edge of a range, the invocation starts again and does them one by one.

use cranelift_entity::SecondaryMap;

use super::stores;
use crate::analysis::{Cfg, Loops, Origins, Uniformity};
use crate::ir::{Alu, Block, Builder, Copier, Edge, Function, Node, Op, System, Terminator, Type, Value, Values};

/// Which work-items an invocation takes.
#[derive(Clone, Copy)]
pub(super) struct Layout {
    pub copies: u32,
    /// How far apart they are: next to one another, or the size of a sub-group, which the device must fill in order.
    pub spacing: u32,
    /// The work-items in a group, and in one of its rows.
    pub group: u32,
    pub row: u32,
}

/// Gives nothing if the copies could part. `origins` are those within which 32 bits tell addresses apart.
pub(super) fn interleave(f: &Function, cfg: &Cfg, layout: Layout, origins: Option<Origins>) -> Option<Function> {
    if !is_plain(f) {
        return None;
    }
    let uniformity = Uniformity::new(f, cfg, Some(layout.copies * layout.spacing));
    let guards = find_guards(f, cfg, &Loops::new(cfg), &uniformity)?;
    let mut new = Function::new(f.name.clone(), Vec::new());
    let values = SecondaryMap::new();
    let blocks = SecondaryMap::with_default(Function::ENTRY);
    let mut interleaver = Interleaver { old: f, uniformity, origins, layout, values, blocks };
    interleaver.run(&mut Builder::new(&mut new, Function::ENTRY), cfg, &guards);
    new.compact();
    Some(new)
}

/// The ids that differ among an invocation's work-items.
const OWN_IDS: [Op; 2] = [Op::System(System::LocalIndex, 0), Op::System(System::LocalId, 0)];

/// Whether the kernel only computes, loads and stores, and knows nothing of sub-groups.
fn is_plain(f: &Function) -> bool {
    let is_plain = |value: Value| match f[value].op {
        Op::Load(access) | Op::Store(access) => !access.volatile,
        op => op.is_pure(),
    };
    let names_subgroups = |&leaf: &Value| matches!(f[leaf].op, Op::System(System::Lane | System::SubgroupId, _));
    f.arrays.is_empty() && f.instructions().all(is_plain) && !f.used_leaves().iter().any(names_subgroups)
}

/// The blocks whose branches may part the copies. Gives nothing if one may do so often, or too late to start again.
fn find_guards(f: &Function, cfg: &Cfg, loops: &Loops, uniformity: &Uniformity) -> Option<Vec<Block>> {
    let mut is_late = SecondaryMap::<Block, bool>::new();
    let mut pending = cfg.order.clone();
    pending.retain(|&block| f[block].body.iter().any(|&value| f[value].op.has_effect()));
    while let Some(block) = pending.pop() {
        if !std::mem::replace(&mut is_late[block], true) {
            pending.extend(f[block].terminator.edges().iter().map(|edge| edge.to));
        }
    }
    let mut guards = Vec::new();
    let mut follows_data = SecondaryMap::<Value, bool>::new();
    for &block in &cfg.order {
        for &value in f[block].params.iter().chain(&f[block].body) {
            let is_data = !f[value].op.is_pure() || f[value].args.iter().any(|&arg| follows_data[arg]);
            follows_data[value] = is_data && !uniformity.is_uniform(value, block);
        }
        if let Terminator::Branch(condition, _) = f[block].terminator
            && !uniformity.is_uniform(condition, block)
        {
            if is_late[block] || follows_data[condition] || loops.around(block).next().is_some() {
                return None;
            }
            guards.push(block);
        }
    }
    Some(guards)
}

struct Interleaver<'a> {
    old: &'a Function,
    uniformity: Uniformity<'a>,
    origins: Option<Origins>,
    layout: Layout,
    /// What stands for each old value: one that all copies share, or one for each.
    values: SecondaryMap<Value, Values>,
    blocks: SecondaryMap<Block, Block>,
}

impl Interleaver<'_> {
    fn run(&mut self, b: &mut Builder, cfg: &Cfg, guards: &[Block]) {
        let old = self.old;
        for leaf in old.used_leaves() {
            self.values[leaf] = match old[leaf].op {
                id if OWN_IDS.contains(&id) => (0..self.layout.copies)
                    .map(|copy| {
                        let copy = b.i32(copy);
                        self.own_id(b, id, copy)
                    })
                    .collect(),
                op => Values::from_slice(&[b.leaf(op, old[leaf].ty)]),
            };
        }
        for &block in &cfg.order[1..] {
            self.blocks[block] = b.add_block();
            b[self.blocks[block]].unroll = old[block].unroll;
            for &param in &old[block].params {
                let count = self.count(param, block);
                self.values[param] = (0..count).map(|_| b.add_param(self.blocks[block], old[param].ty)).collect();
            }
        }
        let again = b.add_block();
        for &block in &cfg.order {
            b.block = self.blocks[block];
            old[block].body.iter().for_each(|&value| self.instruction(b, value, block));
            if guards.contains(&block) {
                self.require_agreement(b, old[block].terminator.operands()[0], again);
            }
            b.end(self.terminator(&old[block].terminator));
        }
        b.block = again;
        self.one_by_one(b);
    }

    fn count(&self, value: Value, home: Block) -> u32 {
        if self.uniformity.is_uniform(value, home) { 1 } else { self.layout.copies }
    }

    fn of(&self, value: Value, copy: u32) -> Value {
        let all = &self.values[value];
        all[copy as usize % all.len()]
    }

    /// One of [`OWN_IDS`], for a copy.
    fn own_id(&self, b: &mut Builder, id: Op, copy: Value) -> Value {
        let Layout { copies, spacing, group, row } = self.layout;
        if spacing == 1 {
            let count = if id == OWN_IDS[0] { group } else { row };
            let invocation = b.leaf(id, Type::I32);
            // The mask changes nothing, but tells the simplifier how small the id is.
            let invocation = b.alu_imm(Alu::And, invocation, u64::from((count / copies).next_power_of_two()) - 1);
            let first = b.alu_imm(Alu::IMul, invocation, copies.into());
            return b.alu(Alu::IAdd, &[first, copy]);
        }
        let [subgroup, lane] = [System::SubgroupId, System::Lane].map(|id| b.leaf(Op::System(id, 0), Type::I32));
        let terms = [(subgroup, copies * spacing), (copy, spacing)];
        let terms = terms.map(|(count, size)| b.alu_imm(Alu::IMul, count, size.into()));
        let first = b.alu(Alu::IAdd, &terms);
        b.alu(Alu::IAdd, &[first, lane])
    }

    fn instruction(&mut self, b: &mut Builder, value: Value, block: Block) {
        let Node { op, ty, ref args } = self.old[value];
        let has_origin = |address: &&Value| self.origins.as_ref().is_some_and(|all| all.of(**address).is_some());
        let address = args.first().filter(|_| op.access().is_some()).filter(has_origin);
        let step = address.and_then(|&address| self.uniformity.step(address, block)).map(i64::from);
        let separately = |b: &mut Builder| -> Values {
            let copy = |copy: u32| {
                let mut own: Values = args.iter().map(|&arg| self.of(arg, copy)).collect();
                if let Some(step) = step {
                    own[0] =
                        b.offset(self.of(args[0], 0), (step * i64::from(copy * self.layout.spacing)).cast_unsigned());
                }
                b.push(op, ty, &own)
            };
            (0..self.count(value, block)).map(copy).collect()
        };
        let size = || self.old.accessed_type(value).bytes();
        let is_spaced_store = matches!(op, Op::Store(_)) && self.layout.spacing > 1;
        if is_spaced_store && step == Some(size() as i64) && stores::can_merge(size(), self.layout.copies) {
            let stored: Values = (0..self.layout.copies).map(|copy| self.of(args[1], copy)).collect();
            stores::merge(b, self.of(args[0], 0), &stored, self.layout.spacing, |b| drop(separately(b)));
        } else {
            self.values[value] = separately(b);
        }
    }

    fn require_agreement(&self, b: &mut Builder, condition: Value, otherwise: Block) {
        let differs = (1..self.layout.copies).fold(b.constant(Type::Bool, 0), |so_far, copy| {
            let differs = b.alu(Alu::Xor, &[self.of(condition, 0), self.of(condition, copy)]);
            b.alu(Alu::Or, &[so_far, differs])
        });
        let onward = b.add_block();
        b.end(Terminator::Branch(differs, [otherwise, onward].map(|block| Edge::new(block, &[]))));
        b.block = onward;
    }

    fn terminator(&self, old: &Terminator) -> Terminator {
        let edge = |edge: &Edge| {
            let passed = edge.args.iter().zip(&self.old[edge.to].params);
            let args = passed.flat_map(|(&arg, &param)| (0..self.count(param, edge.to)).map(move |copy| (arg, copy)));
            Edge { to: self.blocks[edge.to], args: args.map(|(arg, copy)| self.of(arg, copy)).collect() }
        };
        match old {
            Terminator::Jump(only) => Terminator::Jump(edge(only)),
            Terminator::Branch(condition, edges) => {
                Terminator::Branch(self.of(*condition, 0), edges.each_ref().map(edge))
            }
            other => other.clone(),
        }
    }

    /// Runs the kernel as it was, for each of the invocation's work-items.
    fn one_by_one(&self, b: &mut Builder) {
        let mut body = self.old.clone();
        let ids = OWN_IDS.map(|_| body.add_param(Function::ENTRY, Type::I32));
        body.lower_leaves(|_, op| Some(ids[OWN_IDS.iter().position(|&id| id == op)?]));
        let range = [0, self.layout.copies, 1].map(|bits| b.i32(bits));
        let header = b.blocks.next_key();
        b.count(range, &[], |b, copy, _| {
            let ids = OWN_IDS.map(|id| self.own_id(b, id, copy));
            let entry = b.block;
            let next = b.add_block();
            for block in Copier::copy(&body, b, entry, &ids) {
                if b[block].terminator.edges().is_empty() {
                    b[block].terminator = Terminator::Jump(Edge::new(next, &[]));
                }
            }
            b.block = next;
            Values::new()
        });
        b[header].unroll = Some(1);
        b.end(Terminator::Return(Values::new()));
    }
}
