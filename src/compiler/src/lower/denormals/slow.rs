//! Computes a region with denormals, in little code: a loop takes its steps through one copy of each of the library's functions.
//!
//! Results wait in registers, which are values that go round the loop. The trip's number chooses among them. The
//! region's other operations run on every trip, and have their values once the registers that they read do.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Kind, Step, repeat};
use crate::ir::{Alu, Builder, Type, Value, Values};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Other(Value),
    Register(usize),
}

/// A set of steps, a bit for each.
type Trips = u64;

/// Gives the values of the `outputs`, which are among the region's `members`.
pub fn compute(b: &mut Builder, steps: &[Step], members: &[Value], outputs: &[Value]) -> Values {
    if let [only] = steps {
        return outputs.iter().map(|_| only.kind.call(b, &only.operands)).collect();
    }
    let trips: FxHashMap<_, _> = steps.iter().map(|step| step.result).zip(0..).collect();
    let mut last_uses: FxHashMap<_, _> = outputs.iter().map(|&output| (output, steps.len())).collect();
    for member in members.iter().rev() {
        let trip = trips.get(member).or(last_uses.get(member)).copied().unwrap_or(0);
        for &arg in &b[*member].args {
            last_uses.entry(arg).and_modify(|last| *last = trip.max(*last)).or_insert(trip);
        }
    }
    // For each register: the last trip that needs what it holds, and the trips that write it.
    let mut registers = Vec::<(usize, Trips)>::new();
    let (mut homes, mut reads) = (FxHashMap::default(), <[BTreeMap<Source, Trips>; 3]>::default());
    let mut kinds = BTreeMap::<Kind, Trips>::new();
    for (trip, step) in steps.iter().enumerate() {
        *kinds.entry(step.kind).or_default() |= 1 << trip;
        for (sources, &operand) in reads.iter_mut().zip(&step.operands) {
            let source = homes.get(&operand).map_or(Source::Other(operand), |&home| Source::Register(home));
            *sources.entry(source).or_default() |= 1 << trip;
        }
        let home = registers.iter().position(|&(needed, _)| needed <= trip).unwrap_or_else(|| {
            registers.push((0, 0));
            registers.len() - 1
        });
        registers[home] = (last_uses.get(&step.result).copied().unwrap_or(trip), registers[home].1 | 1 << trip);
        homes.insert(step.result, home);
    }

    let values = |b: &mut Builder, held: &[Value]| {
        let mut values: FxHashMap<_, _> = homes.iter().map(|(&result, &home)| (result, held[home])).collect();
        members.iter().filter(|member| !homes.contains_key(member)).for_each(|&other| repeat(b, other, &mut values));
        values
    };
    let header = b.blocks.next_key();
    let (range, blank) = ([0, steps.len() as u32, 1].map(|bits| b.i32(bits)), b.constant(Type::F64, 0));
    let last = b.count(range, &vec![blank; registers.len()], |b, trip, held| {
        let (one, shift) = (b.i64(1), b.unsigned(trip, Type::I64));
        let bit = b.alu(Alu::Shl, &[one, shift]);
        let on = |b: &mut Builder, trips: Trips, then: Value, otherwise: Value| {
            let common = b.alu_imm(Alu::And, bit, trips);
            let is_now = b.alu_imm(Alu::INe, common, 0);
            b.select(is_now, then, otherwise)
        };
        let choose = |b: &mut Builder, choices: Vec<(Value, Trips)>| {
            let first = choices.first().map_or(blank, |&(value, _)| value);
            choices.iter().skip(1).fold(first, |otherwise, &(value, trips)| on(b, trips, value, otherwise))
        };
        let current = values(b, held);
        let read = |(&source, &trips): (&Source, &Trips)| match source {
            Source::Other(value) => (*current.get(&value).unwrap_or(&value), trips),
            Source::Register(home) => (held[home], trips),
        };
        let operands = reads.each_ref().map(|sources| choose(b, sources.iter().map(read).collect()));
        let results = kinds.iter().map(|(kind, &trips)| (kind.call(b, &operands), trips)).collect();
        let result = choose(b, results);
        registers.iter().zip(held).map(|(&(_, writes), &old)| on(b, writes, result, old)).collect()
    });
    b[header].unroll = Some(1);
    let last = values(b, &last);
    outputs.iter().map(|output| last[output]).collect()
}
