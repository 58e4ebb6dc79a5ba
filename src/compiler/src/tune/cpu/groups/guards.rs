//! Finds that a region does nothing for the work-items from some id on, as in `if (id < live) ...`.

use super::regions::ParallelRegion;
use crate::analysis::Cfg;
use crate::ir::{Alu, Block, Builder, Function, Op, System, Terminator, Type, Value};

/// What the local index of a work-item must be below to pass a guard.
pub struct Bound {
    /// Compared without a sign. A negative one lets no work-item pass, so any number of iterations will do.
    limit: Value,
    is_inclusive: bool,
}

impl Bound {
    /// The number of chunks that hold all who pass.
    pub fn chunks(&self, b: &mut Builder, items: u32, lanes: u32) -> Value {
        let limit = b.alu_imm(Alu::UMin, self.limit, u64::from(items) - u64::from(self.is_inclusive));
        let limit = b.unsigned(limit, Type::I32);
        let padded = b.alu_imm(Alu::IAdd, limit, u64::from(lanes - 1) + u64::from(self.is_inclusive));
        b.alu_imm(Alu::UDiv, padded, lanes.into())
    }
}

/// The bound of a branch that guards all of a region's effects, if its limit `is_ready` before the region.
pub fn bound(
    f: &Function,
    cfg: &Cfg,
    region: &ParallelRegion,
    items: u32,
    is_ready: impl Fn(Value) -> bool,
) -> Option<Bound> {
    let acts = |block: &&Block| f[**block].body.iter().any(|&value| f[value].op.has_effect());
    let acting: Vec<_> = region.blocks.iter().filter(acts).copied().collect();
    let dominators = std::iter::successors(Some(*acting.first()?), |&block| cfg.dominator(block));
    let mut arms = dominators.take_while(|&block| block != region.entry());
    arms.find_map(|arm| {
        let Terminator::Branch(condition, [taken, _]) = &f[cfg.dominator(arm)?].terminator else { return None };
        let guards_all = taken.to == arm && acting.iter().all(|&block| cfg.dominates(arm, block));
        implied(f, *condition, items, &is_ready).filter(|_| guards_all)
    })
}

fn implied(f: &Function, condition: Value, items: u32, is_ready: &impl Fn(Value) -> bool) -> Option<Bound> {
    let (Op::Alu(alu), &[left, right]) = (f[condition].op, &f[condition].args[..]) else { return None };
    let is_inclusive = match alu {
        Alu::And => return [left, right].into_iter().find_map(|part| implied(f, part, items, is_ready)),
        Alu::ULt | Alu::SLt => false,
        Alu::ULe | Alu::SLe | Alu::IEq => true,
        _ => return None,
    };
    (is_index(f, left, items) && is_ready(right)).then_some(Bound { limit: right, is_inclusive })
}

fn is_index(f: &Function, value: Value, items: u32) -> bool {
    let all = u64::from(items.next_power_of_two() - 1);
    match f[value].op {
        Op::System(System::LocalIndex, _) => true,
        Op::Alu(Alu::ZExt | Alu::SExt) => is_index(f, f[value].args[0], items),
        _ => {
            f.with_constant(Alu::And, value).is_some_and(|(whole, mask)| mask & all == all && is_index(f, whole, items))
        }
    }
}
