//! Replaces a load whose lanes' addresses are evenly spaced by one uniform load for each lane, and selects among those.
//!
//! It is for a driver on a CPU that gathers each lane under a test of its mask, and that makes one vector load of
//! these. Inactive lanes are read too, so the span is kept near its object, which has [`Tuning::LOAD_MARGIN`] bytes on
//! either side. That also makes a uniform load harmless when no lane is active.
//!
//! An offset that the application supplies may lead into another object, if it knows their distance. A span then
//! follows an active lane's whole address instead, which takes about a third longer.
//!
//! The device must fill its sub-groups in order and run each in step.

use std::collections::BTreeSet;

use rustc_hash::FxHashMap;
use scoria_device::Tuning;

use crate::abi::{Input, Object};
use crate::analysis::{Cfg, Origins, Uniformity};
use crate::ir::{Access, Alu, Builder, Collective, Function, Op, Place, Rewrite, Space, System, Type, Value};
use crate::lower::low_word;
use crate::signature::Signature;

/// How far from a span's base its loads may lie, and so how far from the object a base that matters may lie.
const REACH: u64 = Tuning::LOAD_MARGIN / 2;
/// Loads whose constant offsets round to one multiple of this share a span.
const SPAN: u64 = REACH / 2;
/// Each becomes a load for every lane, so this bounds how much a shader grows.
const MAX_SPREAD_LOADS: usize = 512;

pub fn vectorise_strided_loads(
    f: &mut Function,
    signature: &Signature,
    subgroup_size: u32,
    knows_distances: bool,
) -> bool {
    let cfg = Cfg::new(f);
    let origins = Origins::new(f, &cfg, signature);
    let lanes = Uniformity::new(f, &cfg, Some(subgroup_size));
    let plan = |value: Value, block| {
        let Op::Load(Access { place: Place::Memory(Space::Global), volatile: false, .. }) = f[value].op else {
            return None;
        };
        let address = f[value].args[0];
        let fits = |step: &i32| u64::from(step.unsigned_abs()) * u64::from(subgroup_size) <= SPAN;
        Some((value, (Object::at(origins.of(address)?)?, lanes.step(address, block).filter(fits)?)))
    };
    let loads = cfg.order.iter().flat_map(|&block| f[block].body.iter().filter_map(move |&value| plan(value, block)));
    let mut plans: FxHashMap<_, _> = loads.collect();
    if plans.values().filter(|&&(_, step)| step != 0).count() > MAX_SPREAD_LOADS {
        plans.retain(|_, &mut (_, step)| step == 0);
    }

    // The driver keeps a value that leaves a loop only for the lanes that ran, and a span is loaded even for none.
    let objects: BTreeSet<_> = plans.values().map(|&(object, _)| object).collect();
    let starts: FxHashMap<_, _> =
        objects.into_iter().map(|object| (object, f.input_at_entry(Input::Start(object)))).collect();

    let harmless = knows_distances.then(|| f.input_at_entry(Input::Order));

    let mut spans = FxHashMap::default();
    f.rewrite(|b, value| {
        let Some(&(object, step)) = plans.get(&value) else { return Rewrite::Keep };
        let (ty, (base, offset)) = (b[value].ty, b.base_and_offset(b[value].args[0]));
        let far = offset.wrapping_add(SPAN / 2) & !(SPAN - 1);
        let span = *spans.entry((b.block, base, far)).or_insert_with(|| {
            if let Some(harmless) = harmless {
                let is_running = b.is_running();
                let first = address_of_lane_zero(b, base, far, step);
                return b.select(is_running, first, harmless);
            }
            let terms = [starts[&object], locate(b, object, base, far, step)];
            // The maximum changes nothing, but keeps the driver from adding a constant to the start, in some loop.
            let terms = [b.alu(Alu::Offset, &terms), starts[&object]];
            let span = b.alu(Alu::UMax, &terms);
            b.offset(span, REACH.wrapping_neg())
        });
        // LLVM builds vectors of bytes with `insertq` for AMD, and some machines stall on SSE code among AVX.
        let widens = ty == Type::I8;
        let load = |b: &mut Builder, lane: u32| {
            let address =
                b.offset(span, offset.wrapping_sub(far).wrapping_add_signed(i64::from(step) * i64::from(lane)));
            let loaded = b.load(Access { harmless: true, ..Access::new(Space::Global, ty.bytes()) }, ty, address);
            if widens { b.unsigned(loaded, Type::I32) } else { loaded }
        };
        let own = b.leaf(Op::System(System::Lane, 0), Type::I32);
        let chosen = (1..subgroup_size).filter(|_| step != 0).fold(load(b, 0), |earlier, lane| {
            let is_own = b.alu_imm(Alu::IEq, own, lane.into());
            let loaded = load(b, lane);
            b.select(is_own, loaded, earlier)
        });
        Rewrite::Replace(if widens { b.unsigned(chosen, ty) } else { chosen })
    })
}

/// What `base + offset` is for lane 0, as a uniform value, by the first active lane's reckoning.
fn address_of_lane_zero(b: &mut Builder, base: Value, offset: u64, step: i32) -> Value {
    let own = b.leaf(Op::System(System::Lane, 0), Type::I32);
    let behind = b.alu_imm(Alu::IMul, own, i64::from(-step).cast_unsigned());
    let first = b.element(base, behind, 1);
    let first = b.push(Op::Subgroup(Collective::First), Type::I64, &[first]);
    b.offset(first, offset)
}

/// How far lane 0's `base + offset` lies past [`REACH`] before the object, as a uniform value. Unless an active lane's
/// lies near the object, it is some other distance that does.
fn locate(b: &mut Builder, object: Object, base: Value, offset: u64, step: i32) -> Value {
    let own = b.leaf(Op::System(System::Lane, 0), Type::I32);
    let low = low_word(b, base);
    let ahead = b.alu_imm(Alu::IMul, own, i64::from(step).cast_unsigned());
    let first = b.alu(Alu::ISub, &[low, ahead]);
    let first = b.push(Op::Subgroup(Collective::First), Type::I32, &[first]);

    let [start, length] = [Input::Start(object), Input::Length(object)].map(|input| b.input_word(input, 0));
    let within = b.alu(Alu::ISub, &[first, start]);
    let terms = [b.alu_imm(Alu::IAdd, within, offset.wrapping_add(REACH)), b.alu_imm(Alu::IAdd, length, 2 * REACH)];
    let clamped = b.alu(Alu::UMin, &terms);
    b.unsigned(clamped, Type::I64)
}
