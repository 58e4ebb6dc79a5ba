//! Computes a region with denormals, in little code: a loop takes its steps through one copy of each of the library's functions.
//!
//! Results wait in registers, which are values that go round the loop. The trip's number chooses among them.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Kind, Step};
use crate::ir::{Alu, Builder, Type, Value, Values};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Outside(Value),
    Register(usize),
}

/// A set of steps, a bit for each.
type Trips = u64;

/// Gives the values of the steps' `outputs`.
pub fn compute(b: &mut Builder, steps: &[Step], outputs: &[Value]) -> Values {
    if let [only] = steps {
        return outputs.iter().map(|_| only.kind.call(b, &only.operands)).collect();
    }
    let last_uses: FxHashMap<Value, usize> = (0..)
        .zip(steps)
        .flat_map(|(trip, step)| step.operands.iter().map(move |&operand| (operand, trip)))
        .chain(outputs.iter().map(|&output| (output, steps.len())))
        .collect();
    // For each register: the last trip that needs what it holds, and the trips that write it.
    let mut registers = Vec::<(usize, Trips)>::new();
    let (mut homes, mut reads) = (FxHashMap::default(), <[BTreeMap<Source, Trips>; 3]>::default());
    let mut kinds = BTreeMap::<Kind, Trips>::new();
    for (trip, step) in steps.iter().enumerate() {
        *kinds.entry(step.kind).or_default() |= 1 << trip;
        for (sources, &operand) in reads.iter_mut().zip(&step.operands) {
            let source = homes.get(&operand).map_or(Source::Outside(operand), |&home| Source::Register(home));
            *sources.entry(source).or_default() |= 1 << trip;
        }
        let home = registers.iter().position(|&(needed, _)| needed <= trip).unwrap_or_else(|| {
            registers.push((0, 0));
            registers.len() - 1
        });
        registers[home] = (last_uses.get(&step.result).copied().unwrap_or(trip), registers[home].1 | 1 << trip);
        homes.insert(step.result, home);
    }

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
        let read = |(&source, &trips): (&Source, &Trips)| match source {
            Source::Outside(value) => (value, trips),
            Source::Register(home) => (held[home], trips),
        };
        let operands = reads.each_ref().map(|sources| choose(b, sources.iter().map(read).collect()));
        let results = kinds.iter().map(|(kind, &trips)| (kind.call(b, &operands), trips)).collect();
        let result = choose(b, results);
        registers.iter().zip(held).map(|(&(_, writes), &old)| on(b, writes, result, old)).collect()
    });
    outputs.iter().map(|output| last[homes[output]]).collect()
}
