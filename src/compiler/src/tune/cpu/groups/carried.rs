//! How values get from one region to another.
//!
//! One that the whole group shares needs nothing. One that follows cheaply from such values and the work-item's ids is
//! computed again. Any other is spilled: it has a cell for each work-item in scratch memory.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::regions::{ParallelRegion, Skeleton};
use crate::analysis::Cfg;
use crate::ir::{Block, Function, Node, Op, Type, Value};

/// The most operations that are repeated in place of a store and a load.
const MAX_RECOMPUTED: u32 = 48;

pub struct Carried {
    /// For each region.
    pub traffic: Vec<Traffic>,
    /// The bytes of all slots, for one work-item.
    pub bytes: u64,
}

/// What each chunk does before and after a region's own code.
#[derive(Default)]
pub struct Traffic {
    pub loads: Vec<(Value, Slot)>,
    /// Operands come before their users.
    pub recomputed: Vec<(Value, Node)>,
    pub stores: Vec<(Value, Slot)>,
}

#[derive(Clone, Copy)]
pub struct Slot {
    /// The bytes of the slots before it, for one work-item.
    pub offset: u64,
    pub ty: Type,
}

/// What leaves a region through memory.
#[derive(Default)]
struct Outflow {
    /// Each spilled value that gets its value here, with where that comes from: itself, or a parameter's argument.
    defined: BTreeMap<Value, Value>,
    /// The spilled values that a later region may read.
    live: BTreeSet<Value>,
}

impl Carried {
    /// Gives nothing if it would take more than `most_stores`.
    pub fn plan(
        f: &Function,
        cfg: &Cfg,
        skeleton: &Skeleton,
        is_shared: &impl Fn(Value) -> bool,
        steady: &FxHashSet<Value>,
        most_stores: usize,
    ) -> Option<Self> {
        let regions = &skeleton.regions;
        let mut owners = SecondaryMap::<Value, Option<usize>>::new();
        for (position, region) in regions.iter().enumerate() {
            let params = region.blocks.iter().flat_map(|&block| &f[block].params).copied();
            params.chain(region.instructions(f)).for_each(|value| owners[value] = Some(position));
        }
        let costs = costs_to_recompute(f, cfg, is_shared, steady);
        let is_spilled = |value: Value| costs[value] > MAX_RECOMPUTED;

        let imports = |position: usize| {
            let region = &regions[position];
            let operands = region.instructions(f).flat_map(|value| f[value].args.iter().copied());
            let uses = operands.chain(region.blocks.iter().flat_map(|&block| f[block].terminator.uses()));
            uses.filter(|&value| owners[value] != Some(position) && costs[value] > 0).collect()
        };
        let imports: Vec<BTreeSet<_>> = (0..regions.len()).map(imports).collect();
        let spilled: BTreeSet<_> = imports.iter().flatten().copied().filter(|&value| is_spilled(value)).collect();
        // A parameter and its argument may share a slot, so not each of these needs a store.
        if spilled.len() > 4 * most_stores {
            return None;
        }

        let mut outflows: Vec<_> = regions.iter().map(|region| passed(f, region, &spilled)).collect();
        for (value, owner) in spilled.iter().filter_map(|&value| Some((value, owners[value]?))) {
            outflows[owner].defined.insert(value, value);
        }
        find_live(regions, &imports, &spilled, &mut outflows);
        let leaders = coalesce(&spilled, &outflows);
        let (slots, bytes) = lay_out(f, leaders.values().copied().collect());
        let slot_of = |value: Value| slots[&leaders[&value]];

        let traffic = |(position, (imports, outflow)): (usize, (&BTreeSet<Value>, &Outflow))| {
            let is_there = |value: Value, source: Value| {
                owners[source] != Some(position) && leaders.get(&source) == Some(&leaders[&value])
            };
            let stores = outflow.defined.iter().filter(|&(&value, &source)| !is_there(value, source));
            let mut traffic = Traffic {
                stores: stores.map(|(&value, &source)| (source, slot_of(value))).collect(),
                ..Traffic::default()
            };
            traffic.stores.sort_by_key(|&(_, slot)| slot.offset);
            traffic.stores.dedup_by_key(|&mut (_, slot)| slot.offset);
            let mut seen = FxHashSet::default();
            for &value in imports {
                if is_spilled(value) {
                    traffic.loads.push((value, slot_of(value)));
                } else {
                    list_operations(f, value, &costs, &mut seen, &mut traffic.recomputed);
                }
            }
            traffic
        };
        let traffic: Vec<_> = imports.iter().zip(&outflows).enumerate().map(traffic).collect();
        (traffic.iter().map(|each| each.stores.len()).sum::<usize>() <= most_stores).then_some(Self { traffic, bytes })
    }
}

/// The operations that lead to each value from shared values and ids, counted as a tree.
fn costs_to_recompute(
    f: &Function,
    cfg: &Cfg,
    is_shared: &impl Fn(Value) -> bool,
    steady: &FxHashSet<Value>,
) -> SecondaryMap<Value, u32> {
    let mut costs = SecondaryMap::<Value, u32>::new();
    for &value in cfg.order.iter().flat_map(|&block| f[block].params.iter().chain(&f[block].body)) {
        let own = match f[value].op {
            _ if is_shared(value) => continue,
            Op::Load(_) if steady.contains(&value) => 8,
            op if op.is_pure() => 1,
            _ => u32::MAX,
        };
        costs[value] = f[value].args.iter().map(|&arg| costs[arg]).fold(own, u32::saturating_add);
    }
    costs
}

fn list_operations(
    f: &Function,
    value: Value,
    costs: &SecondaryMap<Value, u32>,
    seen: &mut FxHashSet<Value>,
    list: &mut Vec<(Value, Node)>,
) {
    if costs[value] > 0 && seen.insert(value) {
        f[value].args.iter().for_each(|&arg| list_operations(f, arg, costs, seen, list));
        list.push((value, f[value].clone()));
    }
}

/// The spilled parameters of a region's target, with their arguments.
fn passed(f: &Function, region: &ParallelRegion, spilled: &BTreeSet<Value>) -> Outflow {
    let pairs = f[region.target].params.iter().zip(&f[region.exit()].terminator.edges()[0].args);
    let defined = pairs.filter(|(param, _)| spilled.contains(param)).map(|(&param, &arg)| (param, arg)).collect();
    Outflow { defined, live: BTreeSet::new() }
}

/// Follows each spilled value back from the regions that read it to those that define it.
fn find_live(
    regions: &[ParallelRegion],
    imports: &[BTreeSet<Value>],
    spilled: &BTreeSet<Value>,
    outflows: &mut [Outflow],
) {
    let mut arrivals = SecondaryMap::<Block, Vec<usize>>::new();
    regions.iter().enumerate().for_each(|(position, region)| arrivals[region.target].push(position));
    let reads = (0..).zip(imports).flat_map(|(position, read)| read.intersection(spilled).map(move |&v| (position, v)));
    let mut pending: Vec<(usize, Value)> = reads.collect();
    while let Some((position, value)) = pending.pop() {
        for &earlier in &arrivals[regions[position].source] {
            if outflows[earlier].live.insert(value) && !outflows[earlier].defined.contains_key(&value) {
                pending.push((earlier, value));
            }
        }
    }
}

/// Gives each spilled value the one whose slot it uses. A parameter joins its argument unless a store of one would
/// overwrite what is still wanted of the other.
fn coalesce(spilled: &BTreeSet<Value>, outflows: &[Outflow]) -> FxHashMap<Value, Value> {
    let mut leaders: FxHashMap<_, _> = spilled.iter().map(|&value| (value, value)).collect();
    for (param, arg) in outflows.iter().flat_map(|outflow| &outflow.defined) {
        let (Some(&kept), Some(&joined)) = (leaders.get(param), leaders.get(arg)) else { continue };
        let is_concerned = |value: &&Value| [kept, joined].contains(&leaders[value]);
        let clashes = |outflow: &Outflow| {
            let values = outflow.live.iter().chain(outflow.defined.keys()).filter(is_concerned);
            let mut contents = values.map(|value| outflow.defined.get(value).unwrap_or(value));
            let first = contents.next();
            outflow.defined.keys().any(|value| is_concerned(&value)) && contents.any(|other| Some(other) != first)
        };
        if kept != joined && !outflows.iter().any(clashes) {
            leaders.values_mut().filter(|leader| **leader == joined).for_each(|leader| *leader = kept);
        }
    }
    leaders
}

/// Gives the slots, and their bytes for one work-item. A `bool` takes a word.
fn lay_out(f: &Function, values: BTreeSet<Value>) -> (FxHashMap<Value, Slot>, u64) {
    let mut end = 0;
    let place = |value: Value| {
        let slot = Slot { offset: end, ty: if f[value].ty == Type::Bool { Type::I32 } else { f[value].ty } };
        end += slot.ty.bytes();
        (value, slot)
    };
    (values.into_iter().map(place).collect(), end)
}
