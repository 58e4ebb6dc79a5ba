//! Workarounds for faults of Vulkan drivers. They run last, since the optimiser would undo some of them.

use std::collections::BTreeSet;

use crate::abi::{Fault, Input};
use crate::ir::{
    Access, Alu, Atomic, Builder, Cfg, Edge, Function, Loops, Node, Op, Ordering, Rewrite, Scope, Space, System,
    Terminator, Type, Value, Values,
};

/// Reports [`Fault::LoopCap`] if the driver has cut a loop short.
///
/// All of a sub-group's loops share one budget, so a last loop gets its trips only if every other did. A flag set on
/// leaving each loop would not do: the driver believes that loops end only by their exits, and folds the flag away.
pub fn detect_loop_cap(f: &mut Function) {
    if Loops::new(&Cfg::new(f)).all.is_empty() {
        return;
    }
    let end = f.join_returns();
    let mut b = Builder::new(f, end);
    let zero = b.input_word(Input::Zero, 0);
    let (trips, one) = (b.alu_imm(Alu::IAdd, zero, 2), b.i32(1));
    // Tripling is something that the driver cannot work out from the number of trips.
    let last =
        b.count([zero, trips, one], &[one], |b, _, state| Values::from_slice(&[b.alu_imm(Alu::IMul, state[0], 3)]));
    let cut_short = b.alu_imm(Alu::INe, last[0], 9);
    b.if_then(cut_short, |b| {
        let (status, fault) = (b.input(Input::Status), b.i32(Fault::LoopCap as u32));
        b.store(Access::new(Space::Global, 4), status, fault);
    });
    b.end(Terminator::Return(Values::new()));
}

/// Ends a block after every `words` words of memory access, with a branch that is never taken and cannot be flattened.
pub fn break_long_blocks(f: &mut Function, words: usize) {
    let (mut block, mut count) = (Function::ENTRY, 0);
    f.rewrite(|b, value| {
        if b.block != block {
            count = 0;
        }
        if count >= words && b[value].op.access().is_some() {
            count = 0;
            let zero = b.input_word(Input::Zero, 0);
            let never = b.alu_imm(Alu::INe, zero, 0);
            b.if_then(never, |b| {
                let atomic = Op::Atomic(Atomic::Add, Access::new(Space::Global, 4), Ordering::relaxed(Scope::Device));
                let null = b.unsigned(zero, Type::I64);
                b.push(atomic, Type::I32, &[null, zero]);
            });
        }
        block = b.block;
        count += match b[value].op {
            Op::Load(_) => 1,
            Op::LoadVector(.., lanes) => lanes.into(),
            Op::Store(_) => b[value].args.len() - 1,
            _ => 0,
        };
        Rewrite::Keep
    });
}

/// After a block of at least `loads` loads, makes the branch that guards a store seem to depend on what is stored.
///
/// Otherwise the driver sinks all the arithmetic into the branch, and spills every loaded value until then.
pub fn pin_stored_values(f: &mut Function, loads: usize) {
    let homes = Cfg::new(f).homes(f);
    for block in f.blocks.keys() {
        let Terminator::Branch(condition, edges) = f[block].terminator.clone() else { continue };
        if f[block].body.iter().filter(|&&value| matches!(f[value].op, Op::Load(_) | Op::LoadVector(..))).count()
            < loads
        {
            continue;
        }
        let ends_in_store =
            |edge: &&Edge| f[edge.to].body.last().is_some_and(|&last| matches!(f[last].op, Op::Store(_)));
        let guarded = edges.iter().filter(ends_in_store).flat_map(|edge| &f[edge.to].body);
        let is_computed_here = |&arg: &Value| homes[arg] == Some(block) && matches!(f[arg].op, Op::Alu(_));
        let inputs = guarded.flat_map(|&value| f[value].args.iter().copied()).filter(is_computed_here);
        let inputs: BTreeSet<_> = inputs.filter(|&input| f[input].ty != Type::Bool).collect();
        if inputs.is_empty() {
            continue;
        }
        let b = &mut Builder::new(f, block);
        let mut terms = [b.i32(0), b.input_word(Input::Zero, 0)];
        for input in inputs {
            let bits = b.as_int(input);
            let word = b.unsigned(bits, Type::I32);
            terms[0] = b.alu(Alu::Or, &[terms[0], word]);
        }
        let zero = b.alu(Alu::And, &terms);
        let never = b.alu_imm(Alu::INe, zero, 0);
        let condition = b.alu(Alu::Xor, &[condition, never]);
        b.end(Terminator::Branch(condition, edges));
    }
}

/// Makes the integers that go round a loop seem to differ among lanes.
///
/// The driver keeps them all in vectors. One that it knows for uniform it takes out through memory on every trip.
pub fn vary_counters(f: &mut Function) {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    for &block in &cfg.order {
        let mut terminator = std::mem::take(&mut f[block].terminator);
        let entries =
            terminator.edges_mut().iter_mut().filter(|e| loops.is_header(e.to) && !cfg.dominates(e.to, block));
        let b = &mut Builder::new(f, block);
        for arg in entries.flat_map(|edge| &mut edge.args) {
            if b[*arg].ty.is_int() && b[*arg].op != Op::Undef {
                let zero = varying_zero(b, b[*arg].ty);
                *arg = b.alu(Alu::Or, &[*arg, zero]);
            }
        }
        b.end(terminator);
    }
}

/// Zero, which the driver takes to differ among lanes.
pub(super) fn varying_zero(b: &mut Builder, ty: Type) -> Value {
    let terms = [b.leaf(Op::System(System::Lane, 0), Type::I32), b.input_word(Input::Zero, 0)];
    let zero = b.alu(Alu::And, &terms);
    b.unsigned(zero, ty)
}

/// Leaves only the ordering of memory where a sub-group's barrier was.
pub fn weaken_subgroup_barriers(f: &mut Function) {
    for node in f.nodes.values_mut() {
        if let Op::Barrier(Scope::Subgroup, ordering) = node.op {
            node.op = Op::Fence(ordering);
        }
    }
}

/// Takes out every ordering but those of barriers. Volatile accesses keep the driver from moving any access
/// past where one was, and its own atomics order the rest.
pub fn remove_fences(f: &mut Function) {
    let mut had_fence = false;
    f.rewrite(|b, value| match &mut b[value].op {
        Op::Fence(_) => {
            had_fence = true;
            Rewrite::Remove
        }
        Op::Atomic(.., ordering) => {
            had_fence |= !ordering.is_relaxed();
            *ordering = Ordering::relaxed(ordering.scope);
            Rewrite::Keep
        }
        _ => Rewrite::Keep,
    });
    for node in f.nodes.values_mut().filter(|_| had_fence) {
        node.op = node.op.access().map_or(node.op, |access| node.op.with_access(Access { volatile: true, ..access }));
    }
}

/// Passes the operands of 64-bit global atomics through an integer operation that the driver cannot drop.
pub fn retype_atomic_operands(f: &mut Function) {
    f.rewrite(|b, value| {
        if matches!(b[value].op, Op::Atomic(_, access, _) if access.is_in(Space::Global))
            && b.accessed_type(value) == Type::I64
        {
            for position in 1..b[value].args.len() {
                let args = [b[value].args[position], b.input(Input::Zero)];
                b[value].args[position] = b.alu(Alu::Or, &args);
            }
        }
        Rewrite::Keep
    });
}

/// Replaces constant zeros in arithmetic by one that the driver cannot see.
pub fn hide_float_zeros(f: &mut Function) {
    f.rewrite(|b, value| {
        let is_folded = match b[value].op {
            Op::Alu(Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv | Alu::Fma | Alu::Mad) => true,
            Op::Alu(Alu::Select) => chooses_one_or_opposite_zero(b, value),
            _ => false,
        };
        let ty = b[value].ty;
        for position in (0..b[value].args.len()).filter(|_| is_folded) {
            let arg = b[value].args[position];
            if let Some(bits) = b.bits(arg).filter(|bits| b[arg].ty == ty && bits & !ty.sign_bit() == 0) {
                let zero = b.input_word(Input::Zero, 0);
                let zero = b.unsigned(zero, ty.as_int());
                let signed = b.alu_imm(Alu::Or, zero, bits);
                b[value].args[position] = b.bitcast(signed, ty);
            }
        }
        Rewrite::Keep
    });
}

/// The driver turns such a choice into a conversion of the condition, whose zero has the sign of the one. It does not
/// know integers with those bits from reals.
fn chooses_one_or_opposite_zero(f: &Function, select: Value) -> bool {
    let (ty, args) = (f[select].ty, &f[select].args);
    let (Some(a), Some(b), 16..) = (f.bits(args[1]), f.bits(args[2]), ty.bits()) else { return false };
    let one = match ty.bits() {
        16 => 0x3c00,
        32 => 1f32.to_bits().into(),
        _ => 1f64.to_bits(),
    };
    a ^ b == one | ty.sign_bit() && (a << 1) & ty.mask() & (b << 1) == 0
}

/// Passes each word that is made from 16-bit values through an operation that the driver cannot drop.
///
/// Mesa 26.1 turns two such words that become a 64-bit value, by whatever arithmetic, into `pack_64_4x16`. Honeykrisp's
/// compiler lacks that instruction, and complains of it for ever.
pub fn hide_packed_shorts(f: &mut Function) {
    f.rewrite(|b, value| match b[value].clone() {
        Node { op: op @ Op::Alu(Alu::ZExt | Alu::Concat), ty, args } if b[args[0]].ty == Type::I16 => {
            let terms = [b.push(op, Type::I32, &args), b.input_word(Input::Zero, 0)];
            let hidden = b.alu(Alu::Or, &terms);
            Rewrite::Replace(b.unsigned(hidden, ty))
        }
        _ => Rewrite::Keep,
    });
}
