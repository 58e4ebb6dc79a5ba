//! Gives arithmetic on doubles its denormals on a device that flushes them, with one test for many operations.
//!
//! A *region* is a run of [`Op::KeepDenormals`] in one block, with the other arithmetic that follows from them. It ends
//! where anything else needs a result. The device computes it as it stands. If one of [a few values](margins) is then
//! tiny, a [slow path](slow) computes it again.

mod margins;
mod slow;

use std::collections::BTreeSet;
use std::mem::take;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::ir::{Alu, Builder, Function, Node, Op, Symbol, Type, Value, Values};
use crate::library;
use crate::optimise::inline_calls;

/// The slow path has a bit of a word for each.
const MAX_STEPS: usize = 64;
/// The slow path repeats the others on every iteration.
const MAX_MEMBERS: usize = 512;

struct Step {
    result: Value,
    kind: Kind,
    operands: Values,
}

/// Sums and products are cases of `fma`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Fma,
    Quotient,
    Root,
}

impl Kind {
    fn of(alu: Alu) -> Self {
        match alu {
            Alu::FDiv => Self::Quotient,
            Alu::Sqrt => Self::Root,
            _ => Self::Fma,
        }
    }

    /// The library's function, which keeps denormals, and its number of operands.
    fn careful(self) -> (Symbol, usize) {
        let (name, operands) = match self {
            Self::Fma => ("fma_f64", 3),
            Self::Quotient => ("divide_f64", 2),
            Self::Root => ("sqrt_f64", 1),
        };
        (library::find(name).expect("it is in the library").0, operands)
    }

    fn call(self, b: &mut Builder, operands: &[Value]) -> Value {
        let (callee, count) = self.careful();
        b.call(callee, &operands[..count], &[Type::F64])[0]
    }
}

/// The library's functions that [`emulate_denormals`] may inline into a kernel.
pub fn denormal_callees(f: &Function) -> Vec<Symbol> {
    let kind = |value: Value| if let Op::KeepDenormals(alu) = f[value].op { Some(Kind::of(alu)) } else { None };
    let mut kinds: BTreeSet<_> = f.instructions().filter_map(kind).collect();
    // A negation is an `fma`.
    kinds.extend((!kinds.is_empty()).then_some(Kind::Fma));
    kinds.into_iter().map(|kind| kind.careful().0).collect()
}

pub fn emulate_denormals<'a>(f: &mut Function, callee: &dyn Fn(Symbol) -> Option<&'a Function>) -> bool {
    if !f.instructions().any(|value| matches!(f[value].op, Op::KeepDenormals(_))) {
        return false;
    }
    let mut region = Region { steps: Vec::new(), members: Vec::new(), uses: f.use_counts() };
    for block in f.blocks.keys() {
        let (body, terminator) = (take(&mut f[block].body), take(&mut f[block].terminator));
        let b = &mut Builder::new(f, block);
        body.into_iter().for_each(|value| region.visit(b, value));
        region.close(b);
        b.end(terminator);
    }
    f.resolve_aliases();
    inline_calls(f, callee);
    true
}

struct Region {
    steps: Vec<Step>,
    /// The steps' results and the other operations, in order.
    members: Vec<Value>,
    uses: SecondaryMap<Value, usize>,
}

impl Region {
    fn visit(&mut self, b: &mut Builder, value: Value) {
        let Node { op, ref args, .. } = b[value].clone();
        let follows = args.iter().any(|arg| self.members.contains(arg));
        let [one, minus_one, minus_zero] = [1f64, -1.0, -0.0].map(|number| b.constant(Type::F64, number.to_bits()));
        let (kind, operands): (Kind, &[Value]) = match (op, &args[..]) {
            (Op::KeepDenormals(Alu::FAdd), &[x, y]) => (Kind::Fma, &[x, one, y]),
            (Op::KeepDenormals(Alu::FSub), &[x, y]) => (Kind::Fma, &[y, minus_one, x]),
            (Op::KeepDenormals(Alu::FMul), &[x, y]) => (Kind::Fma, &[x, y, minus_zero]),
            (Op::KeepDenormals(alu), operands) => (Kind::of(alu), operands),
            (Op::Alu(Alu::FNeg), &[x]) if follows && b[x].ty == Type::F64 => (Kind::Fma, &[x, minus_one, minus_zero]),
            _ if follows && op.is_speculable() && self.members.len() < MAX_MEMBERS => return self.members.push(value),
            _ => {
                if follows {
                    self.close(b);
                }
                return b.place(value);
            }
        };
        let step = Step { result: value, kind, operands: operands.into() };
        if margins::is_hopeless(b, &step) {
            // It would take the others to the slow path every time.
            self.close(b);
            let result = kind.call(b, operands);
            return b.replace(value, result);
        }
        self.steps.push(step);
        self.members.push(value);
        if self.steps.len() == MAX_STEPS {
            self.close(b);
        }
    }

    fn close(&mut self, b: &mut Builder) {
        let (steps, mut members) = (take(&mut self.steps), take(&mut self.members));
        let Some(last) = members.iter().position(|&member| steps.last().is_some_and(|step| step.result == member))
        else {
            return;
        };
        let after = members.split_off(last + 1);
        let mut fast = FxHashMap::default();
        for &member in &members {
            b[member].args.iter().for_each(|&arg| self.uses[arg] -= 1);
            repeat(b, member, &mut fast);
        }
        let outputs: Values = members.iter().copied().filter(|&member| self.uses[member] > 0).collect();
        let margins = margins::Margins::of(b, &steps);
        let is_doubtful = margins.test(b, |value| *fast.get(&value).unwrap_or(&value));
        let results = b.if_else(is_doubtful, |b, taken| match taken {
            true => slow::compute(b, &steps, &members, &outputs),
            false => outputs.iter().map(|output| fast[output]).collect(),
        });
        outputs.into_iter().zip(results).for_each(|(output, result)| b.replace(output, result));
        after.into_iter().for_each(|value| b.place(value));
    }
}

/// Computes `value` with the device's own instruction, from the `copies` of its operands, and adds it to them.
fn repeat(b: &mut Builder, value: Value, copies: &mut FxHashMap<Value, Value>) {
    let Node { op, ty, args } = b[value].clone();
    let args: Values = args.iter().map(|arg| *copies.get(arg).unwrap_or(arg)).collect();
    copies.insert(value, b.push(if let Op::KeepDenormals(alu) = op { Op::Alu(alu) } else { op }, ty, &args));
}
