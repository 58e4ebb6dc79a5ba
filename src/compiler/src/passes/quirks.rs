//! Workarounds for faults of Vulkan drivers. They run last, since the optimiser would undo some of them.

use cranelift_entity::SecondaryMap;

use crate::abi::{Fault, Input};
use crate::ir::{
    Access, Alu, Atomic, Builder, Cfg, Edge, Function, Loops, Op, Ordering, Rewrite, Scope, Space, System, Terminator,
    Type, Value, Values,
};
use crate::pipe;
use crate::signature::{ParameterKind, Signature};

/// Reports [`Fault::LoopCap`] if the driver has cut a loop short.
///
/// All of a sub-group's loops share one budget, so a last loop gets its trips only if every other did. A flag set on
/// leaving each loop would not do: the driver believes that loops end only by their exits, and folds the flag away.
pub fn detect_loop_cap(f: &mut Function) {
    if Loops::new(&Cfg::new(f)).all.is_empty() {
        return;
    }
    let end = f.add_block();
    for block in f.blocks.keys().filter(|&block| block != end) {
        if f[block].terminator.edges().is_empty() {
            f[block].terminator = Terminator::Jump(Edge::new(end, &[]));
        }
    }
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

/// Replaces constant zeros in arithmetic by one that the driver cannot see.
pub fn hide_float_zeros(f: &mut Function) {
    f.rewrite(|b, value| {
        if let Op::Alu(Alu::FAdd | Alu::FSub | Alu::FMul | Alu::FDiv | Alu::Fma | Alu::Mad) = b[value].op {
            let ty = b[value].ty;
            for position in 0..b[value].args.len() {
                if let Some(bits) = b.bits(b[value].args[position]).filter(|bits| bits & !ty.sign_bit() == 0) {
                    let zero = b.input_word(Input::Zero, 0);
                    let zero = b.unsigned(zero, ty.as_int());
                    let signed = b.alu_imm(Alu::Or, zero, bits);
                    b[value].args[position] = b.bitcast(signed, ty);
                }
            }
        }
        Rewrite::Keep
    });
}

/// Makes the address of every conditional global load look different in each lane, so that the driver masks the load.
pub fn vary_load_addresses(f: &mut Function, signature: &Signature) {
    // A pipe's header is there to be read whatever the kernel's conditions say.
    let is_pipe_header = |f: &Function, address: Value| {
        let (base, offset) = f.base_and_offset(address);
        let is_pipe = |index: u32| matches!(signature.parameters[index as usize].kind, ParameterKind::Pipe(_));
        offset < pipe::HEADER_BYTES as u64 && f.argument(base).is_some_and(is_pipe)
    };
    let cfg = Cfg::new(f);
    let varies = varying_values(f, &cfg);
    let homes = cfg.homes(f);
    f.rewrite(|b, value| {
        let op = b[value].op;
        let reads = op.access().is_some_and(|access| access.is_in(Space::Global)) && !matches!(op, Op::Store(_));
        if reads
            && homes[value] != Some(Function::ENTRY)
            && !varies[b[value].args[0]]
            && !is_pipe_header(b, b[value].args[0])
        {
            let terms = [b.leaf(Op::System(System::Lane, 0), Type::I32), b.input_word(Input::Zero, 0)];
            let zero = b.alu(Alu::And, &terms);
            let args = [b[value].args[0], b.unsigned(zero, Type::I64)];
            b[value].args[0] = b.alu(Alu::Offset, &args);
        }
        Rewrite::Keep
    });
}

/// The values that the driver is sure to see as depending on the lane, however it simplifies them.
fn varying_values(f: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut varies = SecondaryMap::new();
    for leaf in f.used_leaves() {
        varies[leaf] = matches!(f[leaf].op, Op::System(System::LocalIndex | System::Lane, _));
    }
    for &block in &cfg.order {
        let earlier = cfg.predecessors(block).iter().filter(|&&source| cfg.rank(source) < cfg.rank(block));
        let edges = earlier.flat_map(|&source| f[source].terminator.edges()).filter(|edge| edge.to == block);
        for (position, &param) in f[block].params.iter().enumerate() {
            varies[param] = block != Function::ENTRY && edges.clone().all(|edge| varies[edge.args[position]]);
        }
        for &value in &f[block].body {
            let args = &f[value].args;
            let count = args.iter().filter(|&&arg| varies[arg]).count();
            varies[value] = match f[value].op {
                Op::Alu(Alu::IAdd | Alu::Offset | Alu::Concat) => count > 0,
                Op::Alu(Alu::ISub | Alu::IMul | Alu::ZExt | Alu::SExt | Alu::Narrow) | Op::Extract(_) => count == 1,
                Op::Alu(Alu::Shl) => varies[args[0]],
                // These can drop all the bits that vary, so they count only on the index itself, whose range is known.
                Op::Alu(Alu::And | Alu::LShr | Alu::UDiv | Alu::URem) => count == 1 && is_local_id(f, value),
                Op::Load(access) | Op::LoadVector(access, ..) => access.is_in(Space::Global) && count == 1,
                Op::Atomic(_, access, _) => access.is_in(Space::Global) && args.len() > 1,
                _ => false,
            };
        }
    }
    varies
}

fn is_local_id(f: &Function, value: Value) -> bool {
    let inner = |&value: &Value| {
        [Alu::And, Alu::LShr, Alu::UDiv, Alu::URem].into_iter().find_map(|alu| Some(f.with_constant(alu, value)?.0))
    };
    let is_mask = |value: Value| f.with_constant(Alu::And, value).is_none_or(|(_, mask)| mask & 1 == 1);
    let mut chain = std::iter::successors(Some(value), inner);
    chain.clone().all(is_mask)
        && f.upper_bound(value) > 0
        && chain.any(|link| f[link].op == Op::System(System::LocalIndex, 0))
}
