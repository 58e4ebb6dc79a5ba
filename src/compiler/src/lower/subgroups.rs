//! Gives a kernel smaller sub-groups than the device has, as runs of neighbouring lanes within the device's own.
//!
//! Every collective is made of shuffles within the run, and of the run's part of a ballot.

use crate::ir::{Alu, Builder, Collective, Function, Node, Op, Query, Rewrite, Scan, System, Type, Value};

/// One of the kernel's sub-groups, which has at most 64 lanes.
struct Run {
    size: u32,
    /// Its first lane within the device's sub-group, and this one's place in the run.
    first: Value,
    place: Value,
}

/// `is_spread` tells whether [`spread_subgroups`] is to follow.
pub fn divide_subgroups(f: &mut Function, size: u32, device_size: u32, is_spread: bool) {
    f.rewrite(|b, value| {
        let Node { op: Op::Subgroup(collective), args, .. } = b[value].clone() else { return Rewrite::Keep };
        Rewrite::Replace(Run::new(b, size).apply(b, collective, &args, device_size))
    });
    f.lower_leaves(|b, op| {
        let Op::Query(query, _) = op else { return None };
        let items = |b: &mut Builder, query| {
            let sides = [0, 1, 2].map(|dimension| b.leaf(Op::Query(query, dimension), Type::I64));
            let area = b.alu(Alu::IMul, &sides[..2]);
            b.alu(Alu::IMul, &[area, sides[2]])
        };
        let count = |b: &mut Builder, query| {
            let items = items(b, query);
            let rounded = b.alu_imm(Alu::IAdd, items, (size - 1).into());
            b.alu_imm(Alu::UDiv, rounded, size.into())
        };
        let id = |b: &mut Builder| {
            let outer = b.leaf(Op::System(System::SubgroupId, 0), Type::I32);
            let run = Run::new(b, size);
            if is_spread {
                return b.unsigned(outer, Type::I64);
            }
            let terms = [
                b.alu_imm(Alu::IMul, outer, (device_size / size).into()),
                b.alu_imm(Alu::UDiv, run.first, size.into()),
            ];
            let id = b.alu(Alu::IAdd, &terms);
            b.unsigned(id, Type::I64)
        };
        Some(match query {
            Query::SubgroupMaxSize => b.i64(size.into()),
            Query::SubgroupCount => count(b, Query::LocalSize),
            Query::EnqueuedSubgroupCount => count(b, Query::EnqueuedLocalSize),
            Query::SubgroupId => id(b),
            Query::SubgroupLocalId => {
                let place = Run::new(b, size).place;
                b.unsigned(place, Type::I64)
            }
            Query::SubgroupSize => {
                let items = items(b, Query::LocalSize);
                let id = id(b);
                let before = b.alu_imm(Alu::IMul, id, size.into());
                let left = b.alu(Alu::ISub, &[items, before]);
                b.alu_imm(Alu::UMin, left, size.into())
            }
            _ => return None,
        })
    });
}

/// Gives each of the kernel's sub-groups one of the device's to itself, so that it makes progress while another waits.
///
/// The device's other lanes cannot leave, since barriers need them. They repeat the work of the first run, in step
/// with it. Only atomics must happen once, so the first run does those and shares the results.
///
/// Needs: memory lowered. Also finds the invocations of the Vulkan work-group.
pub fn spread_subgroups(f: &mut Function, size: u32, device_size: u32, invocations: &mut u32) {
    *invocations += (*invocations - 1) / size * (device_size - size);
    f.rewrite(|b, value| {
        let Node { op: op @ Op::Atomic(..), ty, args } = b[value].clone() else { return Rewrite::Keep };
        let run = Run::new(b, size);
        let is_first = b.alu_imm(Alu::IEq, run.first, 0);
        let results = b.if_else(is_first, |b, is_first| {
            let result = if is_first { b.push(op, ty, &args) } else { b.leaf(Op::Undef, ty) };
            (ty != Type::Tuple).then_some(result).into_iter().collect()
        });
        results.first().map(|&result| b.push(Op::Subgroup(Collective::Shuffle), ty, &[result, run.place])).into()
    });
    f.lower_leaves(|b, op| {
        let Op::System(System::LocalIndex, _) = op else { return None };
        let id = b.leaf(Op::System(System::SubgroupId, 0), Type::I32);
        let terms = [b.alu_imm(Alu::IMul, id, size.into()), Run::new(b, size).place];
        Some(b.alu(Alu::IAdd, &terms))
    });
}

impl Run {
    fn new(b: &mut Builder, size: u32) -> Self {
        let lane = b.leaf(Op::System(System::Lane, 0), Type::I32);
        let low_bits = u64::from(size - 1);
        Self { size, first: b.alu_imm(Alu::And, lane, !low_bits), place: b.alu_imm(Alu::And, lane, low_bits) }
    }

    fn apply(&self, b: &mut Builder, collective: Collective, args: &[Value], device_size: u32) -> Value {
        let always = b.constant(Type::Bool, 1);
        let ballot = |b: &mut Builder, predicate| self.ballot(b, predicate, device_size);
        let first_active = |b: &mut Builder| {
            let words = ballot(b, always);
            let [low, high] = words.map(|word| b.alu(Alu::FindLsb, &[word]));
            let is_empty = b.alu_imm(Alu::IEq, words[0], 0);
            let high = b.alu_imm(Alu::IAdd, high, 32);
            if self.size > 32 { b.select(is_empty, high, low) } else { low }
        };
        match collective {
            Collective::Shuffle => self.shuffle(b, args[0], args[1]),
            Collective::Ballot(word) => ballot(b, args[0]).get(usize::from(word)).copied().unwrap_or(b.i32(0)),
            Collective::Elect => {
                let first = first_active(b);
                b.alu(Alu::IEq, &[first, self.place])
            }
            Collective::First => {
                let first = first_active(b);
                self.shuffle(b, args[0], first)
            }
            Collective::AllEqual => {
                let first = self.apply(b, Collective::First, args, device_size);
                let ty = b[args[0]].ty;
                let alu = if ty == Type::Bool {
                    Alu::Xor
                } else if ty.is_float() {
                    Alu::FNe
                } else {
                    Alu::INe
                };
                let differs = b.alu(alu, &[args[0], first]);
                let words = ballot(b, differs);
                let any = b.alu(Alu::Or, &words);
                b.alu_imm(Alu::IEq, any, 0)
            }
            Collective::Count(scan) => {
                let active = ballot(b, always);
                let counts = self.wanted(b, active, scan).map(|word| b.alu(Alu::Popcount, &[word]));
                b.alu(Alu::IAdd, &counts)
            }
            Collective::Combine(alu, scan) => {
                let active = ballot(b, always);
                let ty = b[args[0]].ty;
                let wanted = self.wanted(b, active, scan);
                // Only these leave a NaN out, as the device's own reductions do.
                let step = match alu {
                    Alu::FMin => Alu::NMin,
                    Alu::FMax => Alu::NMax,
                    other => other,
                };
                (0..self.size).fold(b.constant(ty, identity(alu, ty)), |so_far, place| {
                    let source = b.i32(place);
                    let bit = b.alu_imm(Alu::And, wanted[place as usize / 32], 1 << (place % 32));
                    let other = self.shuffle(b, args[0], source);
                    let counts = b.alu_imm(Alu::INe, bit, 0);
                    let combined = b.alu(step, &[so_far, other]);
                    b.select(counts, combined, so_far)
                })
            }
        }
    }

    fn shuffle(&self, b: &mut Builder, value: Value, place: Value) -> Value {
        let place = b.alu_imm(Alu::And, place, (self.size - 1).into());
        let ty = b[value].ty;
        let lane = b.alu(Alu::Or, &[self.first, place]);
        b.push(Op::Subgroup(Collective::Shuffle), ty, &[value, lane])
    }

    /// The two words that hold a bit for each of its active lanes whose `predicate` is true.
    fn ballot(&self, b: &mut Builder, predicate: Value, device_size: u32) -> [Value; 2] {
        let word = |b: &mut Builder, index| b.push(Op::Subgroup(Collective::Ballot(index)), Type::I32, &[predicate]);
        let own = b.alu_imm(Alu::LShr, self.first, 5);
        let bit = b.alu_imm(Alu::And, self.first, 31);
        let from = |b: &mut Builder, skip: u8| {
            (skip + 1..device_size.div_ceil(32) as u8).fold(word(b, skip), |earlier, index| {
                let is_own = b.alu_imm(Alu::IEq, own, (index - skip).into());
                let this = word(b, index);
                b.select(is_own, this, earlier)
            })
        };
        let low = from(b, 0);
        let low = b.alu(Alu::LShr, &[low, bit]);
        [b.alu_imm(Alu::And, low, (1 << self.size.min(32)) - 1), if self.size > 32 { from(b, 1) } else { b.i32(0) }]
    }

    /// Of some `lanes`, those that a scan combines for this one.
    fn wanted(&self, b: &mut Builder, lanes: [Value; 2], scan: Scan) -> [Value; 2] {
        let ty = if self.size > 32 { Type::I64 } else { Type::I32 };
        let args = match scan {
            Scan::Reduce => return lanes,
            Scan::Inclusive => [b.constant(ty, 2), b.unsigned(self.place, ty)],
            Scan::Exclusive => [b.constant(ty, 1), b.unsigned(self.place, ty)],
        };
        let end = b.alu(Alu::Shl, &args);
        let below = b.alu_imm(Alu::ISub, end, 1);
        let below = if ty == Type::I64 { b.halves(below) } else { [below; 2] };
        [0, 1].map(|word| b.alu(Alu::And, &[lanes[word], below[word]]))
    }
}

/// The bits of the value that `alu` leaves every other unchanged by.
pub(super) fn identity(alu: Alu, ty: Type) -> u64 {
    let (smallest, infinity) = ty.normal_range();
    match alu {
        Alu::IMul => 1,
        Alu::And | Alu::UMin => ty.mask(),
        Alu::SMin => ty.sign_bit() - 1,
        Alu::SMax => ty.sign_bit(),
        Alu::FMul => ty.sign_bit() / 2 - smallest,
        Alu::FMin => infinity,
        Alu::FMax => infinity | ty.sign_bit(),
        _ => 0,
    }
}
