//! Has each invocation do several work-items at once, an instruction of each in turn.
//!
//! Their chains of operations then overlap, and what they share is done once: uniform arithmetic and loads, a loop's
//! test, and the driver's own work for each sub-group. A sub-group takes consecutive sub-groups of the launch, so each
//! copy keeps its evenly spaced addresses.
//!
//! The copies must take the same way through the kernel. Where a test of their ids parts them before any has stored,
//! as at the edge of a range, the invocation starts again and does them one by one.
//!
//! The device must fill its sub-groups in order and run each in step.

mod stores;

use cranelift_entity::SecondaryMap;

use crate::abi::{KernelAbi, LaunchKey};
use crate::analysis::{Cfg, Loops, Origins, Uniformity};
use crate::ir::{Alu, Block, Builder, Copier, Edge, Function, Node, Op, System, Terminator, Type, Value, Values};
use crate::signature::Signature;

const MAX_COPIES: u32 = 4;
/// The most instructions in all copies. More take long to compile, and have enough to overlap already.
const MAX_INSTRUCTIONS: usize = 1200;

pub fn interleave_items(
    f: &mut Function,
    signature: &Signature,
    key: &LaunchKey,
    lanes: u32,
    abi: &mut KernelAbi,
) -> bool {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let size = f.instructions().count();
    let fits =
        |&copies: &u32| abi.invocations.is_multiple_of(copies * lanes) && size * copies as usize <= MAX_INSTRUCTIONS;
    let Some(copies) = [MAX_COPIES, 2].into_iter().find(fits) else { return false };
    let is_worth_compiling = key.is_large || !loops.all.is_empty();
    if !is_worth_compiling || !is_plain(f) || abi.scratch_bytes > 0 {
        return false;
    }
    let uniformity = Uniformity::new(f, &cfg, Some(copies * lanes));
    let Some(guards) = find_guards(f, &cfg, &loops, &uniformity) else { return false };

    // Two addresses in one object that are so far apart in their low words are so far apart in all.
    let origins = (!key.irregular && !key.knows_distances).then(|| Origins::new(f, &cfg, signature));
    let mut new = Function::new(f.name.clone(), Vec::new());
    let (values, blocks) = (SecondaryMap::new(), SecondaryMap::with_default(Function::ENTRY));
    let mut interleaver = Interleaver { old: f, uniformity, origins, copies, lanes, values, blocks };
    interleaver.run(&mut Builder::new(&mut new, Function::ENTRY), &cfg, &guards);
    *f = new;
    f.compact();
    abi.invocations /= copies;
    true
}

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
    let (mut guards, mut follows_data) = (Vec::new(), SecondaryMap::<Value, bool>::new());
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
    copies: u32,
    lanes: u32,
    /// What stands for each old value: one that all copies share, or one for each.
    values: SecondaryMap<Value, Values>,
    blocks: SecondaryMap<Block, Block>,
}

impl Interleaver<'_> {
    fn run(&mut self, b: &mut Builder, cfg: &Cfg, guards: &[Block]) {
        let old = self.old;
        for leaf in old.used_leaves() {
            self.values[leaf] = match old[leaf].op {
                Op::System(System::LocalIndex, _) => (0..self.copies)
                    .map(|copy| {
                        let copy = b.i32(copy);
                        self.local_index(b, copy)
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
        if self.uniformity.is_uniform(value, home) { 1 } else { self.copies }
    }

    fn of(&self, value: Value, copy: u32) -> Value {
        let all = &self.values[value];
        all[copy as usize % all.len()]
    }

    fn local_index(&self, b: &mut Builder, copy: Value) -> Value {
        let [subgroup, lane] = [System::SubgroupId, System::Lane].map(|id| b.leaf(Op::System(id, 0), Type::I32));
        let terms = [(subgroup, self.copies * self.lanes), (copy, self.lanes)];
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
                    own[0] = b.offset(self.of(args[0], 0), (step * i64::from(copy * self.lanes)).cast_unsigned());
                }
                b.push(op, ty, &own)
            };
            (0..self.count(value, block)).map(copy).collect()
        };
        let size = || self.old.accessed_type(value).bytes();
        if matches!(op, Op::Store(_)) && step == Some(size() as i64) && stores::can_merge(size(), self.copies) {
            let stored: Values = (0..self.copies).map(|copy| self.of(args[1], copy)).collect();
            stores::merge(b, self.of(args[0], 0), &stored, self.lanes, |b| drop(separately(b)));
        } else {
            self.values[value] = separately(b);
        }
    }

    fn require_agreement(&self, b: &mut Builder, condition: Value, otherwise: Block) {
        let differs = (1..self.copies).fold(b.constant(Type::Bool, 0), |so_far, copy| {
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
        let index = body.add_param(Function::ENTRY, Type::I32);
        body.lower_leaves(|_, op| matches!(op, Op::System(System::LocalIndex, _)).then_some(index));
        let range = [0, self.copies, 1].map(|bits| b.i32(bits));
        let header = b.blocks.next_key();
        b.count(range, &[], |b, copy, _| {
            let (index, entry, next) = (self.local_index(b, copy), b.block, b.add_block());
            for block in Copier::copy(&body, b, entry, &[index]) {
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
