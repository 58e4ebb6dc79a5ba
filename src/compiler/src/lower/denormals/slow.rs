//! Computes a region with denormals, in little code: a loop takes its steps through one copy of each of the library's
//! functions.
//!
//! Results wait in registers, which are values that go round the loop. The iteration's number chooses among them. The
//! region's other operations run on every iteration, and have their values once the registers that they read do.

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
type Iterations = u64;

/// Gives the values of the `outputs`, which are among the region's `members`.
pub fn compute(b: &mut Builder, steps: &[Step], members: &[Value], outputs: &[Value]) -> Values {
    if let [only] = steps {
        return outputs.iter().map(|_| only.kind.call(b, &only.operands)).collect();
    }
    let iterations: FxHashMap<_, _> = steps.iter().map(|step| step.result).zip(0..).collect();
    let mut last_uses: FxHashMap<_, _> = outputs.iter().map(|&output| (output, steps.len())).collect();
    for member in members.iter().rev() {
        let iteration = iterations.get(member).or(last_uses.get(member)).copied().unwrap_or(0);
        for &arg in &b[*member].args {
            last_uses.entry(arg).and_modify(|last| *last = iteration.max(*last)).or_insert(iteration);
        }
    }
    // For each register: the last iteration that needs what it holds, and the iterations that write it.
    let mut registers = Vec::<(usize, Iterations)>::new();
    let mut homes = FxHashMap::default();
    let mut reads = <[BTreeMap<Source, Iterations>; 3]>::default();
    let mut kinds = BTreeMap::<Kind, Iterations>::new();
    for (iteration, step) in steps.iter().enumerate() {
        *kinds.entry(step.kind).or_default() |= 1 << iteration;
        for (sources, &operand) in reads.iter_mut().zip(&step.operands) {
            let source = homes.get(&operand).map_or(Source::Other(operand), |&home| Source::Register(home));
            *sources.entry(source).or_default() |= 1 << iteration;
        }
        let home = registers.iter().position(|&(needed, _)| needed <= iteration).unwrap_or_else(|| {
            registers.push((0, 0));
            registers.len() - 1
        });
        registers[home] =
            (last_uses.get(&step.result).copied().unwrap_or(iteration), registers[home].1 | 1 << iteration);
        homes.insert(step.result, home);
    }

    let values = |b: &mut Builder, held: &[Value]| {
        let mut values: FxHashMap<_, _> = homes.iter().map(|(&result, &home)| (result, held[home])).collect();
        members.iter().filter(|member| !homes.contains_key(member)).for_each(|&other| repeat(b, other, &mut values));
        values
    };
    let header = b.blocks.next_key();
    let range = [0, steps.len() as u32, 1].map(|bits| b.i32(bits));
    let blank = b.constant(Type::F64, 0);
    let last = b.count(range, &vec![blank; registers.len()], |b, iteration, held| {
        let one = b.i64(1);
        let shift = b.unsigned(iteration, Type::I64);
        let bit = b.alu(Alu::Shl, &[one, shift]);
        let on = |b: &mut Builder, iterations: Iterations, then: Value, otherwise: Value| {
            let common = b.alu_imm(Alu::And, bit, iterations);
            let is_now = b.alu_imm(Alu::INe, common, 0);
            b.select(is_now, then, otherwise)
        };
        let choose = |b: &mut Builder, choices: Vec<(Value, Iterations)>| {
            let first = choices.first().map_or(blank, |&(value, _)| value);
            choices.iter().skip(1).fold(first, |otherwise, &(value, iterations)| on(b, iterations, value, otherwise))
        };
        let current = values(b, held);
        let read = |(&source, &iterations): (&Source, &Iterations)| match source {
            Source::Other(value) => (*current.get(&value).unwrap_or(&value), iterations),
            Source::Register(home) => (held[home], iterations),
        };
        let operands = reads.each_ref().map(|sources| choose(b, sources.iter().map(read).collect()));
        let results = kinds.iter().map(|(kind, &iterations)| (kind.call(b, &operands), iterations)).collect();
        let result = choose(b, results);
        registers.iter().zip(held).map(|(&(_, writes), &old)| on(b, writes, result, old)).collect()
    });
    b[header].unroll = Some(1);
    let last = values(b, &last);
    outputs.iter().map(|output| last[output]).collect()
}
