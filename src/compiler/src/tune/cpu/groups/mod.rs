//! Runs a work-group that has barriers in one sub-group, so that the driver switches among no coroutines.
//!
//! Each [region](regions) of code between barriers becomes a loop over the group's *chunks*, which are what its
//! sub-groups were. Control flow around barriers runs once. Values that live across them are [carried](carried).
//!
//! The device must fill its sub-groups in order and run each in step.

mod carried;
mod guards;
mod regions;

use std::mem::take;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::abi::{Input, KernelAbi, LaunchKey};
use crate::analysis::{Aliasing, Cfg, Uniformity};
use crate::ir::{
    Access, Alu, Block, Builder, Edge, Function, Op, Scope, Space, System, Terminator, Type, Value, Values,
};
use crate::lower::group_in_slice;
use crate::signature::Signature;
use carried::{Carried, Slot, Traffic};
use regions::{ParallelRegion, Skeleton, is_barrier};

/// Past this, storing what lives across barriers costs more than the driver's coroutines do.
const MAX_STORES_FOR_A_BARRIER: usize = 3;
/// Past this, the coroutines are a small part of the time, and the loops' masks a larger one.
const MAX_LOADS_FOR_A_BARRIER: usize = 12;

/// Leaves alone a kernel whose group is no whole number of sub-groups, one with private arrays, which the chunks would
/// share, and one that it cannot show to take the same way to each barrier in all work-items.
pub fn loop_over_groups(
    original: &mut Function,
    signature: &Signature,
    key: &LaunchKey,
    lanes: u32,
    abi: &mut KernelAbi,
) -> bool {
    let items = abi.invocations;
    let barriers = original.instructions().filter(|&v| is_barrier(original, v)).count();
    let has_private_arrays = original.arrays.values().any(|array| array.space == Space::Private);
    if barriers == 0 || items <= lanes || !items.is_multiple_of(lanes) || has_private_arrays {
        return false;
    }
    let loads = original.instructions().filter(|&value| matches!(original[value].op, Op::Load(_))).count();
    // In a coroutine, what the slow path for denormals reads goes through memory even when it does not run.
    let has_slow_paths = original.instructions().any(|value| matches!(original[value].op, Op::KeepDenormals(_)));
    if loads > MAX_LOADS_FOR_A_BARRIER * barriers && !has_slow_paths {
        return false;
    }
    let mut f = original.clone();
    let Some(skeleton) = Skeleton::divide(&mut f) else { return false };
    let cfg = Cfg::new(&f);
    let aliasing = Aliasing::new(&f, signature, key);
    let is_steady = |value: Value| match f[value].op {
        Op::Load(access) => access.is_in(Space::Global) && !access.volatile && aliasing.is_unchanged(f[value].args[0]),
        _ => false,
    };
    let steady: FxHashSet<_> = f.instructions().filter(|&value| is_steady(value)).collect();
    let uniformity = Uniformity::within_group(&f, &cfg, skeleton.blocks(), &steady);
    let is_shared = |value| uniformity.is_uniform(value, Function::ENTRY);
    if !skeleton.blocks().all(|block| f[block].terminator.operands().iter().copied().all(is_shared)) {
        return false;
    }
    let limit = MAX_STORES_FOR_A_BARRIER * barriers;
    let Some(carried) = Carried::plan(&f, &cfg, &skeleton, &is_shared, &steady, limit) else { return false };

    let group = Group { items, lanes, earlier_scratch: abi.scratch_bytes, bytes_for_an_item: carried.bytes };
    let spills = group.spill_area(&mut Builder::new(&mut f, Function::ENTRY));
    let open = |region| group.open(&mut f, &cfg, region, &is_shared);
    let openings: Vec<_> = skeleton.regions.iter().map(open).collect();
    for ((region, traffic), opening) in skeleton.regions.iter().zip(&carried.traffic).zip(openings) {
        group.repeat(&mut f, region, traffic, spills, opening);
    }
    for block in skeleton.blocks() {
        let kept: Vec<_> = f[block].params.iter().map(|&param| is_shared(param)).collect();
        f[block].params.retain(|&param| is_shared(param));
        for &source in cfg.predecessors(block) {
            let mut kept = kept.iter();
            let edges = f[source].terminator.edges_mut().iter_mut();
            edges.filter(|edge| edge.to == block).for_each(|edge| edge.args.retain(|_| kept.next() == Some(&true)));
        }
    }
    for node in f.nodes.values_mut() {
        if let Op::Barrier(scope, _) = &mut node.op {
            *scope = Scope::Subgroup;
        }
    }
    f.compact();
    *original = f;
    abi.scratch_bytes += group.spill_bytes();
    abi.invocations = lanes;
    true
}

type Opening = (Block, Option<guards::Bound>);

struct Group {
    items: u32,
    lanes: u32,
    /// The scratch bytes that each group has already. The spills of all groups follow those of all groups.
    earlier_scratch: u64,
    bytes_for_an_item: u64,
}

impl Group {
    fn spill_bytes(&self) -> u64 {
        self.bytes_for_an_item * u64::from(self.items)
    }

    fn spill_area(&self, b: &mut Builder) -> Value {
        let groups = b.input_word(Input::Slice, 1);
        let scratch = b.input(Input::Scratch);
        let group = group_in_slice(b);
        let start = b.element(scratch, groups, self.earlier_scratch);
        b.element(start, group, self.spill_bytes())
    }

    /// The access to a work-item's cell of a slot, and its address.
    fn cell(&self, b: &mut Builder, spills: Value, slot: Slot, index: Value) -> (Access, Value) {
        let own = b.element(spills, index, slot.ty.bytes());
        (Access::new(Space::Global, slot.ty.bytes()), b.offset(own, slot.offset * u64::from(self.items)))
    }

    /// Puts a block before a region for what its chunks share. Gives that, and the bound on the chunks that act.
    fn open(
        &self,
        f: &mut Function,
        cfg: &Cfg,
        region: &ParallelRegion,
        is_shared: &impl Fn(Value) -> bool,
    ) -> Opening {
        let before = f.add_block();
        let mut edges = f[region.source].terminator.edges_mut().iter_mut();
        edges.find(|edge| edge.to == region.entry()).expect("the source leads to the entry").to = before;
        let inside = hoist(f, region, before, is_shared);
        (before, guards::bound(f, cfg, region, self.items, |limit| is_shared(limit) && !inside.contains(&limit)))
    }

    /// Puts a region in a loop over the chunks, or runs it for the first alone if it only computes shared values.
    fn repeat(
        &self,
        f: &mut Function,
        region: &ParallelRegion,
        traffic: &Traffic,
        spills: Value,
        (before, guard): Opening,
    ) {
        let has_effects = region.instructions(f).any(|value| f[value].op.has_effect());
        let header = f.add_block();
        let b = &mut Builder::new(f, before);
        let iterations = match guard.filter(|_| traffic.stores.is_empty()) {
            Some(bound) => bound.chunks(b, self.items, self.lanes),
            None => b.i32(self.items / self.lanes),
        };
        let first = b.i32(0);
        let chunk = b.add_param(header, Type::I32);
        b.jump(header, &[first]);

        b.block = header;
        let [lane, whole_index, subgroup] =
            [System::Lane, System::LocalIndex, System::SubgroupId].map(|id| b.leaf(Op::System(id, 0), Type::I32));
        let start = b.alu_imm(Alu::IMul, chunk, self.lanes.into());
        let index = b.alu(Alu::IAdd, &[start, lane]);
        let mut own = FxHashMap::from_iter([(whole_index, index), (subgroup, chunk)]);
        for &(value, slot) in &traffic.loads {
            let (access, address) = self.cell(b, spills, slot, index);
            let loaded = b.load(access, slot.ty, address);
            own.insert(value, if b[value].ty == Type::Bool { b.alu_imm(Alu::INe, loaded, 0) } else { loaded });
        }
        for (value, node) in &traffic.recomputed {
            let args: Values = node.args.iter().map(|arg| *own.get(arg).unwrap_or(arg)).collect();
            own.insert(*value, b.push(node.op, node.ty, &args));
        }
        b.jump(region.entry(), &[]);

        let local = |value: Value| *own.get(&value).unwrap_or(&value);
        for &block in &region.blocks {
            for value in b[block].body.clone() {
                b[value].args.iter_mut().for_each(|arg| *arg = local(*arg));
            }
            b[block].terminator.map_uses(local);
        }

        b.block = region.exit();
        for &(source, slot) in &traffic.stores {
            let ((access, address), mut value) = (self.cell(b, spills, slot, index), local(source));
            if b[value].ty == Type::Bool {
                let [yes, no] = [1, 0].map(|bits| b.i32(bits));
                value = b.select(value, yes, no);
            }
            b.store(access, address, value);
        }
        if has_effects || !traffic.stores.is_empty() {
            let onward = b[region.exit()].terminator.edges()[0].clone();
            let next = b.alu_imm(Alu::IAdd, chunk, 1);
            let more = b.alu(Alu::ULt, &[next, iterations]);
            b.end(Terminator::Branch(more, [Edge::new(header, &[next]), onward]));
        }
    }
}

/// Moves to `before` what is the same for all chunks and safe to compute early. Gives the values that stay.
fn hoist(
    f: &mut Function,
    region: &ParallelRegion,
    before: Block,
    is_shared: &impl Fn(Value) -> bool,
) -> FxHashSet<Value> {
    let mut inside = FxHashSet::default();
    for &block in &region.blocks {
        inside.extend(&f[block].params);
        for value in take(&mut f[block].body) {
            let is_free = |arg: &Value| !inside.contains(arg) && is_shared(*arg);
            if f[value].op.is_speculable() && f[value].args.iter().all(is_free) {
                f[before].body.push(value);
            } else {
                f[block].body.push(value);
                inside.insert(value);
            }
        }
    }
    inside
}
