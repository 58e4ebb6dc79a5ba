//! Replaces a load whose lanes' addresses are evenly spaced by one uniform load for each lane, and selects among those.
//!
//! It is for a driver on a processor that gathers each lane under a test of its mask, and that makes one vector load of
//! these. Inactive lanes are read too. That is harmless because the window lies around an active lane's address, and
//! every allocation has [`MARGIN`] bytes on either side. With no lane active, the driver still runs a uniform load, so
//! the window then lies at [`Input::Order`].
//!
//! Needs: memory lowered, what [`Lanes`] needs, and a launch that is not irregular.

use rustc_hash::FxHashMap;

use super::lanes::Lanes;
use super::origins::Origins;
use crate::abi::{Input, MARGIN};
use crate::ir::{Access, Alu, Builder, Cfg, Collective, Function, Op, Place, Rewrite, Space, System, Type, Value};
use crate::signature::Signature;

/// Loads whose constant offsets round to one multiple of this share a window, and its lanes span at most as much.
const SPAN: u64 = MARGIN / 4;
/// Each becomes a load for every lane, so this bounds how much a shader grows.
const MAX_SPREAD_LOADS: usize = 512;

pub fn load_windows(f: &mut Function, signature: &Signature, subgroup_size: u32) -> bool {
    let cfg = Cfg::new(f);
    let (origins, lanes) = (Origins::new(f, &cfg, signature), Lanes::new(f, &cfg, subgroup_size));
    let plan = |value: Value, block| {
        let Op::Load(Access { place: Place::Memory(Space::Global), volatile: false, .. }) = f[value].op else {
            return None;
        };
        let address = f[value].args[0];
        let fits = |step: &i32| u64::from(step.unsigned_abs()) * u64::from(subgroup_size) <= SPAN;
        // Another pointer might lead to the application's own memory, which has no margins.
        let has_margins = matches!(origins.of(address)?, Input::Argument(_) | Input::ProgramData | Input::Scratch);
        Some((value, lanes.step(address, block).filter(|step| has_margins && fits(step))?))
    };
    let loads = cfg.order.iter().flat_map(|&block| f[block].body.iter().filter_map(move |&value| plan(value, block)));
    let mut plans: FxHashMap<_, _> = loads.collect();
    if plans.values().filter(|&&step| step != 0).count() > MAX_SPREAD_LOADS {
        plans.retain(|_, &mut step| step == 0);
    }

    // The driver keeps a value that leaves a loop only for the lanes that ran, and a window is opened even for none.
    let harmless = f.input_at_entry(Input::Order);
    let (mut windows, mut running) = (FxHashMap::default(), FxHashMap::default());
    f.rewrite(|b, value| {
        let Some(&step) = plans.get(&value) else { return Rewrite::Keep };
        let (ty, (base, offset)) = (b[value].ty, b.base_and_offset(b[value].args[0]));
        let far = offset.wrapping_add(SPAN / 2) & !(SPAN - 1);
        let window = *windows.entry((b.block, base, far)).or_insert_with(|| {
            let is_running = *running.entry(b.block).or_insert_with(|| is_running(b));
            let first = address_of_lane_zero(b, base, far, step);
            b.select(is_running, first, harmless)
        });
        let load = |b: &mut Builder, lane: u32| {
            let address =
                b.offset(window, offset.wrapping_sub(far).wrapping_add_signed(i64::from(step) * i64::from(lane)));
            b.load(Access::new(Space::Global, ty.bytes()), ty, address)
        };
        let own = b.leaf(Op::System(System::Lane, 0), Type::I32);
        Rewrite::Replace((1..subgroup_size).filter(|_| step != 0).fold(load(b, 0), |earlier, lane| {
            let (is_own, loaded) = (b.alu_imm(Alu::IEq, own, lane.into()), load(b, lane));
            b.select(is_own, loaded, earlier)
        }))
    })
}

/// Whether `address` lies in a window, and so can be read whichever lanes are active.
pub fn is_in_window(f: &Function, address: Value) -> bool {
    f.operands_of(Alu::Select, f.root(address)).is_some_and(|[_, _, idle]| f.as_input(idle) == Some(Input::Order))
}

/// Whether any lane is active, as a uniform value.
pub(super) fn is_running(b: &mut Builder) -> Value {
    let yes = b.constant(Type::Bool, 1);
    let lanes = b.push(Op::Subgroup(Collective::Ballot(0)), Type::I32, &[yes]);
    b.alu_imm(Alu::INe, lanes, 0)
}

/// What `base + offset` is for lane 0, as a uniform value, by the first active lane's reckoning.
fn address_of_lane_zero(b: &mut Builder, base: Value, offset: u64, step: i32) -> Value {
    let own = b.leaf(Op::System(System::Lane, 0), Type::I32);
    let behind = b.alu_imm(Alu::IMul, own, i64::from(-step).cast_unsigned());
    let first = b.element(base, behind, 1);
    let first = b.push(Op::Subgroup(Collective::First), Type::I64, &[first]);
    b.offset(first, offset)
}
