//! Keeps one copy of a large function that is called many times in a row.
//!
//! Vulkan's drivers inline every call, so a call saves them no work. The calls of a *run* become the iterations of a
//! loop instead. Each iteration makes one call, and then branches on its number to the code that came before the next.

use std::collections::BTreeMap;
use std::mem::take;

use cranelift_entity::SecondaryMap;
use rustc_hash::{FxHashMap, FxHashSet};

use super::inline_calls;
use crate::ir::{Alu, Block, Builder, Edge, Function, Node, Op, Symbol, Terminator, Type, Value, Values};

/// Beside a smaller function, the loop would cost too much of the time.
const MIN_SIZE: usize = 64;
/// The instructions that inlining must add before it is worth any of that time.
const MIN_GROWTH: usize = 4000;
/// The calls in a run. The longest has a bit of a word for each.
const RUN: std::ops::RangeInclusive<usize> = 4..=64;
/// The loop keeps each value that goes round it in a register throughout. With more, GPUs spill.
const MAX_HELD: usize = 8;

type Callees<'c, 'f> = &'c dyn Fn(Symbol) -> Option<&'f Function>;

/// If some functions are worth sharing, inlines the others, so that their calls can come to stand in one block.
pub fn inline_unshared(f: &mut Function, callee: Callees) -> bool {
    let shared = worth_sharing(f, callee);
    if !shared.is_empty() {
        inline_calls(f, |symbol| callee(symbol).filter(|_| !shared.contains(&symbol)));
    }
    !shared.is_empty()
}

pub fn share_calls(f: &mut Function, callee: Callees) -> bool {
    let shared = worth_sharing(f, callee);
    let uses = f.use_counts();
    let mut changed = false;
    for block in f.blocks.keys() {
        let (body, terminator) = (take(&mut f[block].body), take(&mut f[block].terminator));
        // A small constant is often a mode, which inlining would fold.
        let is_mode = |&arg: &Value| f.bits(arg).is_some() && f[arg].ty.bits() <= 32 && !f[arg].ty.is_float();
        let is_shared = |value: Value| match f[value].op {
            Op::Call(symbol) => shared.contains(&symbol) && !f[value].args.iter().any(is_mode),
            _ => false,
        };
        let runs = find_runs(f, &body, is_shared);
        let b = &mut Builder::new(f, block);
        let mut done = 0;
        for calls in runs {
            let last = calls[calls.len() - 1];
            let end = last + 1 + body[last + 1..].iter().take_while(|&&v| b[v].args[..] == [body[last]]).count();
            let ends = calls[1..].iter().copied().chain([end]);
            let iterations: Vec<_> = calls.iter().zip(ends).map(|(&call, end)| &body[call..end]).collect();
            let run = Run::new(b, &iterations, &uses, callee);
            if run.held.places.len() > MAX_HELD {
                continue;
            }
            body[done..calls[0]].iter().for_each(|&value| b.place(value));
            run.build(b);
            done = end;
            changed = true;
        }
        body[done..].iter().for_each(|&value| b.place(value));
        b.end(terminator);
    }
    f.resolve_aliases();
    changed
}

/// The callees that are large, often called, and touch no memory but their own.
fn worth_sharing(f: &Function, callee: Callees) -> FxHashSet<Symbol> {
    let mut counts = FxHashMap::<Symbol, usize>::default();
    for value in f.instructions() {
        if let Op::Call(symbol) = f[value].op {
            *counts.entry(symbol).or_default() += 1;
        }
    }
    let is_worth = |body: &Function, count: usize| {
        let is_own = |value: Value| match body[value].op {
            Op::Load(_) | Op::Store(_) => {
                matches!(body[body.root(body[value].args[0])].op, Op::Slot(_) | Op::Variable(_))
            }
            op => op.is_speculable() || matches!(op, Op::Alu(_)),
        };
        let size = body.instructions().count();
        size >= MIN_SIZE && size * count >= MIN_GROWTH && body.instructions().all(is_own)
    };
    counts.retain(|&symbol, &mut count| {
        count >= *RUN.start() && callee(symbol).is_some_and(|body| is_worth(body, count))
    });
    counts.into_keys().collect()
}

/// The positions of each run's calls. What involves other work-items, or may, stays out of the loop.
fn find_runs(f: &Function, body: &[Value], is_shared: impl Fn(Value) -> bool) -> Vec<Vec<usize>> {
    let mut runs = vec![Vec::new()];
    for (position, &value) in body.iter().enumerate() {
        let op = f[value].op;
        match runs.last_mut() {
            Some(run) if is_shared(value) && run.len() < *RUN.end() => run.push(position),
            _ if is_shared(value) => runs.push(vec![position]),
            _ if op.is_convergent()
                || matches!(op, Op::Call(_) | Op::Image(..) | Op::PipeClaim | Op::PipeStride(_)) =>
            {
                runs.push(Vec::new())
            }
            _ => {}
        }
    }
    runs.retain(|run| RUN.contains(&run.len()));
    runs
}

/// Values that are held for a while, each in the first place of its type that is free.
#[derive(Default)]
struct Registers {
    /// Each one's type, and the iteration from whose end it is free.
    places: Vec<(Type, usize)>,
}

impl Registers {
    fn take(&mut self, ty: Type, now: usize, until: usize) -> usize {
        let free = self.places.iter().position(|&(own, free_from)| own == ty && free_from <= now);
        let place = free.unwrap_or(self.places.len());
        self.places.resize(self.places.len().max(place + 1), (ty, 0));
        self.places[place].1 = until;
        place
    }

    /// An undefined value would let a driver keep the last one, all the way round any outer loop.
    fn blanks(&self, f: &mut Function) -> Values {
        self.places.iter().map(|&(ty, _)| f.constant(ty, 0)).collect()
    }
}

/// Where a callee's arguments and results are.
struct Callee {
    iterations: u64,
    args: Vec<usize>,
    results: Vec<usize>,
}

struct Run<'r> {
    /// Each is a call and what follows it.
    iterations: &'r [&'r [Value]],
    callees: BTreeMap<Symbol, Callee>,
    args: Registers,
    results: Registers,
    /// What one iteration computes for a later one, or for the code after the loop.
    held: Registers,
    homes: FxHashMap<Value, usize>,
    outputs: Vec<Value>,
}

impl<'r> Run<'r> {
    fn new(f: &Function, iterations: &'r [&'r [Value]], uses: &SecondaryMap<Value, usize>, callee: Callees) -> Self {
        let (callees, args, results, held, homes, outputs) = Default::default();
        let mut run = Self { iterations, callees, args, results, held, homes, outputs };
        // A call's arguments are read at the end of the iteration before.
        let mut reads = FxHashMap::<Value, usize>::default();
        let mut last_reads = FxHashMap::default();
        for (iteration, values) in iterations.iter().enumerate() {
            for (position, &value) in values.iter().enumerate() {
                for &arg in &f[value].args {
                    *reads.entry(arg).or_default() += 1;
                    last_reads.insert(arg, iteration.saturating_sub(usize::from(position == 0)));
                }
            }
        }
        for (iteration, values) in iterations.iter().enumerate() {
            let Op::Call(symbol) = f[values[0]].op else { continue };
            let number = run.callees.len();
            let returns = callee(symbol).map_or(&[][..], |body| &body.returns);
            let new = || Callee {
                iterations: 0,
                args: f[values[0]].args.iter().map(|&arg| run.args.take(f[arg].ty, number, number + 1)).collect(),
                results: returns.iter().map(|&ty| run.results.take(ty, number, number + 1)).collect(),
            };
            run.callees.entry(symbol).or_insert_with(new).iterations |= 1 << iteration;
            for &value in &values[1..] {
                let is_output = uses[value] > reads.get(&value).copied().unwrap_or(0);
                run.outputs.extend(is_output.then_some(value));
                let until = if is_output { iterations.len() } else { last_reads.get(&value).copied().unwrap_or(0) };
                if until > iteration && iteration + 1 < iterations.len() {
                    run.homes.insert(value, run.held.take(f[value].ty, iteration, until));
                }
            }
        }
        run
    }

    fn build(&self, b: &mut Builder) {
        let last = self.iterations.len() - 1;
        let first_args = self.arguments(b, 0, &FxHashMap::default(), &[]);
        let first: Values = [b.i32(0)].into_iter().chain(first_args).chain(self.held.blanks(b)).collect();
        let (header, params) = b.add_block_like(&first);
        b[header].unroll = Some(1);
        b.jump(header, &first);
        b.block = header;
        let (iteration, (args, held)) = (params[0], params[1..].split_at(self.args.places.len()));
        let results = self.call(b, &self.callees.iter().collect::<Vec<_>>(), iteration, args);

        let (ways, more): ([Block; 2], _) =
            ([b.add_block(), b.add_block()], b.alu_imm(Alu::ULt, iteration, last as u64));
        b.end(Terminator::Branch(more, ways.map(|block| Edge::new(block, &[]))));
        b.block = ways[0];
        let mut next = self.branch(b, 0..last, iteration, &results, held);
        next.insert(0, b.alu_imm(Alu::IAdd, iteration, 1));
        b.jump(header, &next);

        b.block = ways[1];
        let own = self.copy(b, last, &results, held);
        self.outputs.iter().for_each(|&output| b.replace(output, self.find(output, &own, held)));
    }

    fn callee_of(&self, f: &Function, iteration: usize) -> &Callee {
        let Op::Call(symbol) = f[self.iterations[iteration][0]].op else {
            unreachable!("an iteration starts with a call")
        };
        &self.callees[&symbol]
    }

    /// Calls the one of `callees` whose turn it is.
    fn call(&self, b: &mut Builder, callees: &[(&Symbol, &Callee)], iteration: Value, args: &[Value]) -> Values {
        if let &[(&symbol, callee)] = callees {
            let own: Values = callee.args.iter().map(|&place| args[place]).collect();
            let types: Vec<_> = callee.results.iter().map(|&place| self.results.places[place].0).collect();
            let mut results = self.results.blanks(b);
            callee
                .results
                .iter()
                .zip(b.call(symbol, &own, &types))
                .for_each(|(&place, result)| results[place] = result);
            return results;
        }
        let (these, those) = callees.split_at(callees.len() / 2);
        let terms = [b.i64(these.iter().map(|(_, callee)| callee.iterations).sum()), b.unsigned(iteration, Type::I64)];
        let shifted = b.alu(Alu::LShr, &terms);
        let bit = b.alu_imm(Alu::And, shifted, 1);
        let is_here = b.alu_imm(Alu::INe, bit, 0);
        b.if_else(is_here, |b, taken| self.call(b, if taken { these } else { those }, iteration, args))
    }

    /// Finishes the one of `iterations` whose turn it is. Gives the next one's arguments, and what is then held.
    fn branch(
        &self,
        b: &mut Builder,
        iterations: std::ops::Range<usize>,
        iteration: Value,
        results: &[Value],
        held: &[Value],
    ) -> Values {
        if iterations.len() == 1 {
            let own = self.copy(b, iterations.start, results, held);
            let mut next = self.arguments(b, iterations.end, &own, held);
            let first_held = next.len();
            next.extend_from_slice(held);
            own.iter()
                .filter_map(|(old, &new)| Some((self.homes.get(old)?, new)))
                .for_each(|(home, new)| next[first_held + home] = new);
            return next;
        }
        let middle = iterations.start.midpoint(iterations.end);
        let is_early = b.alu_imm(Alu::ULt, iteration, middle as u64);
        b.if_else(is_early, |b, taken| {
            self.branch(
                b,
                if taken { iterations.start..middle } else { middle..iterations.end },
                iteration,
                results,
                held,
            )
        })
    }

    /// Repeats what follows an iteration's call. Gives the new value for each old one.
    fn copy(&self, b: &mut Builder, iteration: usize, results: &[Value], held: &[Value]) -> FxHashMap<Value, Value> {
        let mut own = FxHashMap::default();
        for &value in &self.iterations[iteration][1..] {
            let Node { op, ty, args } = b[value].clone();
            let new = match op {
                Op::Extract(index) => results[self.callee_of(b, iteration).results[index as usize]],
                _ => b.push(op, ty, &args.iter().map(|&arg| self.find(arg, &own, held)).collect::<Values>()),
            };
            own.insert(value, new);
        }
        own
    }

    fn arguments(&self, b: &mut Builder, iteration: usize, own: &FxHashMap<Value, Value>, held: &[Value]) -> Values {
        let mut args = self.args.blanks(b);
        let passed = self.callee_of(b, iteration).args.iter().zip(&b[self.iterations[iteration][0]].args);
        passed.for_each(|(&place, &arg)| args[place] = self.find(arg, own, held));
        args
    }

    fn find(&self, value: Value, own: &FxHashMap<Value, Value>, held: &[Value]) -> Value {
        own.get(&value).copied().or_else(|| Some(held[*self.homes.get(&value)?])).unwrap_or(value)
    }
}
