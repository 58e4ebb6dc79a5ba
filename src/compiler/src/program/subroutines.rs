//! Keeps one copy of each *subroutine* in a kernel that would be too large with every call inlined.
//!
//! Vulkan's drivers inline every call, so the calls become jumps. A shader's control flow must nest, so the jumps all
//! go through one loop, which branches on a *state*: the start of a subroutine, or the code after one call.
//!
//! ```text
//! x = f(a); y = f(x); use(x, y)     ->     arg = a; state = F; back = 1
//!                                          loop {
//!                                              F:  result = ...arg...; state = back
//!                                              1:  saved = result; arg = result; state = F; back = 2
//!                                              2:  use(saved, result); break
//!                                          }
//! ```
//!
//! There is no recursion, so no stack is needed. What a function needs after a call is saved in registers that belong
//! to its depth in the call graph. Only those go round the loop, however many functions there are.

use std::mem::{replace, take};
use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};

use super::saving::save_across_calls;
use crate::analysis::{Cfg, reachable};
use crate::ir::{
    Access, Alu, Block, Builder, Copier, Edge, Function, Op, Space, Symbol, Terminator, Type, Value, Values,
};
use crate::optimise::{remove_dead_code, sroa};

/// Whether an operation must stay out of subroutines. Work-items go round the loop at their own pace, so none can wait
/// there for another, and images and pipes must be known at each use.
pub(super) fn needs_inlining(op: Op) -> bool {
    op.is_convergent() || matches!(op, Op::Fence(_) | Op::Image(..) | Op::PipeClaim | Op::PipeStride(_))
}

/// Whether one loop can hold all of a function's calls, since nothing that [needs inlining](needs_inlining) lies
/// between two of them.
pub(super) fn fits_one_loop(f: &Function, is_subroutine: impl Fn(Symbol) -> bool) -> bool {
    // A path is in stage 1 from a call on, and in stage 2 once it has then met such an operation.
    let mut pending = vec![(Function::ENTRY, 0)];
    let mut seen = FxHashSet::default();
    while let Some((block, mut stage)) = pending.pop() {
        for &value in &f[block].body {
            stage = match f[value].op {
                Op::Call(callee) if is_subroutine(callee) && stage == 2 => return false,
                Op::Call(callee) if is_subroutine(callee) => 1,
                op if needs_inlining(op) && stage == 1 => 2,
                _ => stage,
            };
        }
        pending
            .extend(f[block].terminator.edges().iter().map(|edge| (edge.to, stage)).filter(|&next| seen.insert(next)));
    }
    true
}

/// Puts the `subroutines` that `f` leads to into it. Each comes before those that it calls.
pub(super) fn merge(f: &mut Function, subroutines: &[(Symbol, &Function)]) {
    let mut merger = Merger {
        f,
        bodies: subroutines.iter().copied().collect(),
        sites: FxHashMap::default(),
        registers: FxHashMap::default(),
        preamble: Function::ENTRY,
        invariants: FxHashSet::default(),
        routines: Vec::new(),
        states: Vec::new(),
    };
    merger.add_root();
    subroutines.iter().for_each(|&(symbol, body)| merger.add_subroutine(symbol, body));
    merger.end_registers();
    merger.close_loop();
    f.resolve_aliases();
    f.compact();
    sroa(f);
    remove_dead_code(f);
}

/// A variable of the loop. It is a slot until all is in place.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Register {
    State,
    /// The state that a subroutine returns to, as it starts.
    Return,
    /// The nth argument or result of its type.
    Passed(usize),
    /// The nth value of its type that a function at some depth needs after a call.
    Saved {
        depth: usize,
        index: usize,
    },
}

/// A call, which ends its block.
struct Site {
    block: Block,
    call: Value,
    return_state: usize,
    /// The caller's index among the routines.
    caller: usize,
}

/// The root or a subroutine.
struct Routine {
    depth: usize,
    first_state: usize,
    /// Where it goes once it has chosen the next state.
    exit: Block,
}

struct Merger<'f> {
    f: &'f mut Function,
    bodies: FxHashMap<Symbol, &'f Function>,
    /// The calls that still wait for their subroutine.
    sites: FxHashMap<Symbol, Vec<Site>>,
    registers: FxHashMap<(Register, Type), Value>,
    /// A block that dominates the loop. Its values and its dominators' are invariant, and never need saving.
    preamble: Block,
    invariants: FxHashSet<Value>,
    routines: Vec<Routine>,
    /// The first block of each state.
    states: Vec<Block>,
}

impl Merger<'_> {
    fn add_root(&mut self) {
        // The preamble is the last block that comes before every call and after none.
        let cfg = Cfg::new(self.f);
        let has_call = |block: &Block| self.f[*block].body.iter().any(|&value| self.callee(value).is_some());
        let calling: Vec<_> = cfg.order.iter().copied().filter(has_call).collect();
        let successors = |block| self.f.successors(block);
        let after_calls = reachable(calling.iter().copied().flat_map(successors), successors);
        let dominators = |block| std::iter::successors(block, |&block| cfg.dominator(block));
        let fits = |block: &Block| !after_calls.contains(block) && calling.iter().all(|&it| cfg.dominates(*block, it));
        let preamble = dominators(calling.first().copied()).find(fits).unwrap_or(Function::ENTRY);

        let body = &self.f[preamble].body;
        let first_call = body.iter().position(|&value| self.callee(value).is_some()).unwrap_or(body.len());
        let rest = self.f.add_block();
        self.f[rest].body = self.f[preamble].body.split_off(first_call);
        self.f[rest].terminator = replace(&mut self.f[preamble].terminator, jump(rest));
        self.preamble = preamble;
        for block in dominators(Some(preamble)) {
            self.invariants.extend(self.f[block].params.iter().chain(&self.f[block].body));
        }
        let later = cfg.order.iter().copied().filter(|&block| block != preamble && cfg.dominates(preamble, block));
        self.start_routine(0);
        self.add_calls([rest].into_iter().chain(later).collect());
    }

    fn add_subroutine(&mut self, symbol: Symbol, body: &Function) {
        let sites = self.sites.remove(&symbol).unwrap_or_default();
        let Some(depth) = sites.iter().map(|site| self.routines[site.caller].depth + 1).max() else { return };
        let exit = self.start_routine(depth);
        let state = self.states.len();
        let entry = self.add_state();

        // An argument that is the same in every call is not passed. If it is a slot's address, the slot can be
        // promoted.
        let common = |index: usize| {
            let first = self.f[sites[0].call].args[index];
            sites.iter().all(|site| self.is_same_invariant(first, self.f[site.call].args[index])).then_some(first)
        };
        let params = &body[Function::ENTRY].params;
        let common: Vec<_> = (0..params.len()).map(common).collect();
        let passed = || (0..params.len()).filter(|&index| common[index].is_none());
        // A caller's calls join first, so that their edges carry no register that only its other callees need.
        let mut joins = FxHashMap::default();
        for site in &sites {
            self.f[site.block].body.pop();
            let args: Values = passed().map(|index| self.f[site.call].args[index]).collect();
            self.pass(site.block, &args);
            self.set_number(site.block, Register::Return, site.return_state);
            let join = *joins.entry(site.caller).or_insert_with(|| {
                let join = self.f.add_block();
                self.set_number(join, Register::State, state);
                self.f[join].terminator = jump(self.routines[site.caller].exit);
                join
            });
            self.f[site.block].terminator = jump(join);
        }
        let mut received = self.receive(entry, passed().map(|index| body[params[index]].ty)).into_iter();
        let args: Values = common.iter().filter_map(|arg| arg.or_else(|| received.next())).collect();
        let return_state = self.get(entry, Register::Return, Type::I32);

        let blocks = Copier::copy(body, self.f, entry, &args);
        for &block in &blocks {
            if let Terminator::Return(results) = self.f[block].terminator.clone() {
                self.pass(block, &results);
                self.set(block, Register::State, return_state);
                self.f[block].terminator = jump(exit);
            }
        }
        self.add_calls(blocks);
    }

    /// Gives its exit.
    fn start_routine(&mut self, depth: usize) -> Block {
        let exit = self.f.add_block();
        self.routines.push(Routine { depth, first_state: self.states.len(), exit });
        exit
    }

    fn add_state(&mut self) -> Block {
        let block = self.f.add_block();
        self.states.push(block);
        block
    }

    /// Makes a state of the code after each call in the newest routine, whose blocks these are in reverse postorder.
    fn add_calls(&mut self, blocks: Vec<Block>) {
        let caller = self.routines.len() - 1;
        let mut pieces = Vec::new();
        let mut calling = FxHashSet::default();
        let mut results = FxHashMap::<Value, Values>::default();
        for mut block in blocks {
            let terminator = take(&mut self.f[block].terminator);
            for value in take(&mut self.f[block].body) {
                self.f.resolve_args(value);
                if let Op::Extract(index) = self.f[value].op
                    && let Some(results) = results.get(&self.f[value].args[0])
                {
                    self.f.replace(value, results[index as usize]);
                    continue;
                }
                self.place(block, value);
                let Some(callee) = self.callee(value) else { continue };
                let site = Site { block, call: value, return_state: self.states.len(), caller };
                self.sites.entry(callee).or_default().push(site);
                let next = self.add_state();
                results.insert(value, self.receive(next, self.bodies[&callee].returns.iter().copied()));
                self.f[block].terminator = jump(next);
                calling.insert(block);
                let rest = self.f.add_block();
                self.f[next].terminator = jump(rest);
                pieces.extend([replace(&mut block, rest), next]);
            }
            self.f[block].terminator = terminator;
            self.f.resolve_terminator(block);
            pieces.push(block);
        }
        let depth = self.routines[caller].depth;
        let registers = &mut self.registers;
        save_across_calls(self.f, &pieces, &calling, &self.invariants, |f, index, ty| {
            address(f, registers, Register::Saved { depth, index }, ty)
        });
    }

    /// Appends an instruction. An invariant address goes to the preamble: were it saved, its slot could not be
    /// promoted.
    fn place(&mut self, block: Block, value: Value) {
        let is_address = matches!(self.f[value].op, Op::Alu(Alu::Offset | Alu::Concat) | Op::Generic(_));
        let is_invariant = is_address && self.f[value].args.iter().all(|&arg| self.is_invariant(arg));
        self.invariants.extend(is_invariant.then_some(value));
        self.f[if is_invariant { self.preamble } else { block }].body.push(value);
    }

    /// Makes every register undefined once the root has had its values back. Otherwise each would seem to be live
    /// throughout the root's own code, until its next call.
    fn end_registers(&mut self) {
        let end = self.routines.get(1).map_or(self.states.len(), |next| next.first_state);
        for &state in &self.states[..end] {
            let mut b = Builder::new(self.f, state);
            for (&(_, ty), &address) in &self.registers {
                let undefined = b.leaf(Op::Undef, ty);
                b.store(Access::new(Space::Private, 8), address, undefined);
            }
        }
    }

    /// Builds the loop's header, and the branches from there to the states.
    fn close_loop(&mut self) {
        let header = self.f.add_block();
        self.f[header].unroll = Some(1);
        let state = self.get(header, Register::State, Type::I32);
        self.choose_routine(header, state, 0..self.routines.len(), header);
    }

    /// The ways back to the header join in pairs, as they parted. A register then needs a block parameter only at the
    /// joins above the routines that set it, where a single join would have every register on every edge.
    fn choose_routine(&mut self, block: Block, state: Value, routines: Range<usize>, join: Block) {
        if routines.len() == 1 {
            let Routine { first_state, exit, .. } = self.routines[routines.start];
            self.f[exit].terminator = jump(join);
            let end = self.routines.get(routines.end).map_or(self.states.len(), |next| next.first_state);
            return self.choose_state(block, state, first_state..end);
        }
        // The root comes first, and its states leave the innermost loop.
        let middle = if routines.start == 0 { 1 } else { routines.start.midpoint(routines.end) };
        let inner = self.f.add_block();
        self.f[inner].terminator = jump(join);
        let [early, late] = self.branch(block, state, self.routines[middle].first_state);
        self.choose_routine(early, state, routines.start..middle, if routines.start == 0 { join } else { inner });
        self.choose_routine(late, state, middle..routines.end, inner);
    }

    fn choose_state(&mut self, block: Block, state: Value, states: Range<usize>) {
        if states.len() <= 1 {
            self.f[block].terminator =
                self.states[states].first().map_or(Terminator::Unreachable, |&first| jump(first));
            return;
        }
        let middle = states.start.midpoint(states.end);
        let [early, late] = self.branch(block, state, middle);
        self.choose_state(early, state, states.start..middle);
        self.choose_state(late, state, middle..states.end);
    }

    /// Ends a block, and gives those for a state below `middle` and for any other.
    fn branch(&mut self, block: Block, state: Value, middle: usize) -> [Block; 2] {
        let mut b = Builder::new(self.f, block);
        let is_early = b.alu_imm(Alu::ULt, state, middle as u64);
        let ways = [b.add_block(), b.add_block()];
        b.end(Terminator::Branch(is_early, ways.map(|way| Edge::new(way, &[]))));
        ways
    }

    fn callee(&self, value: Value) -> Option<Symbol> {
        if let Op::Call(callee) = self.f[value].op { self.bodies.contains_key(&callee).then_some(callee) } else { None }
    }

    fn is_invariant(&self, value: Value) -> bool {
        self.f[value].op.is_leaf() || self.invariants.contains(&value)
    }

    fn is_same_invariant(&self, first: Value, second: Value) -> bool {
        let [one, other] = [first, second].map(|value| &self.f[value]);
        let is_alike = || {
            matches!(one.op, Op::Alu(Alu::Offset) | Op::Generic(_))
                && one.op == other.op
                && one.args.iter().zip(&other.args).all(|(&first, &second)| self.is_same_invariant(first, second))
        };
        self.is_invariant(first) && self.is_invariant(second) && (first == second || is_alike())
    }

    fn pass(&mut self, block: Block, values: &[Value]) {
        let registers = passing_registers(values.iter().map(|&value| self.f[value].ty));
        registers.into_iter().zip(values).for_each(|((register, _), &value)| self.set(block, register, value));
    }

    fn receive(&mut self, block: Block, types: impl Iterator<Item = Type>) -> Values {
        passing_registers(types).into_iter().map(|(register, ty)| self.get(block, register, ty)).collect()
    }

    fn get(&mut self, block: Block, register: Register, ty: Type) -> Value {
        let address = address(self.f, &mut self.registers, register, ty);
        Builder::new(self.f, block).load(Access::new(Space::Private, 8), ty, address)
    }

    fn set(&mut self, block: Block, register: Register, value: Value) {
        let ty = self.f[value].ty;
        let address = address(self.f, &mut self.registers, register, ty);
        Builder::new(self.f, block).store(Access::new(Space::Private, 8), address, value);
    }

    fn set_number(&mut self, block: Block, register: Register, number: usize) {
        let number = self.f.constant(Type::I32, number as u64);
        self.set(block, register, number);
    }
}

fn address(
    f: &mut Function,
    registers: &mut FxHashMap<(Register, Type), Value>,
    register: Register,
    ty: Type,
) -> Value {
    *registers.entry((register, ty)).or_insert_with(|| f.temporary(8, 8))
}

fn passing_registers(types: impl Iterator<Item = Type>) -> Vec<(Register, Type)> {
    let mut counts = FxHashMap::<Type, usize>::default();
    let next = |ty| {
        let count = counts.entry(ty).or_default();
        (Register::Passed(replace(count, *count + 1)), ty)
    };
    types.map(next).collect()
}

fn jump(to: Block) -> Terminator {
    Terminator::Jump(Edge::new(to, &[]))
}
