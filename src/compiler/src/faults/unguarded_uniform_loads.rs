//! From Mesa 23, lavapipe loads from a uniform address even when no lane is active.
//!
//! A conditional load whose address cannot depend on the lane stays one scalar load, which is sent to harmless memory
//! when nothing runs. One that may or may not depend on it is made to, so that the driver masks it.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::abi::{Input, pipe};
use crate::analysis::Cfg;
use crate::ir::{Alu, Function, Op, Rewrite, Space, System, Type, Value};
use crate::signature::{ParameterKind, Signature};

pub fn guard_uniform_loads(f: &mut Function, signature: &Signature) {
    // A pipe's header is there to be read whatever the kernel's conditions say.
    let is_pipe_header = |f: &Function, address: Value| {
        let (base, offset) = f.base_and_offset(address);
        let is_pipe = |index: u32| matches!(signature.parameters[index as usize].kind, ParameterKind::Pipe(_));
        offset < pipe::HEADER_BYTES as u64 && f.argument(base).is_some_and(is_pipe)
    };
    // Made later, it could come out of a loop, and the driver keeps such a value only for the lanes that ran.
    let harmless = f.input_at_entry(Input::Order);
    let cfg = Cfg::new(f);
    let (varies, may_vary, homes) = (varying_values(f, &cfg), dependents_of_lane(f, &cfg), cfg.homes(f));
    let mut running = FxHashMap::default();
    f.rewrite(|b, value| {
        let op = b[value].op;
        if !op.access().is_some_and(|access| access.is_in(Space::Global) && !access.harmless)
            || matches!(op, Op::Store(_))
        {
            return Rewrite::Keep;
        }
        let address = b[value].args[0];
        if homes[value] == Some(Function::ENTRY) || varies[address] || is_pipe_header(b, address) {
            return Rewrite::Keep;
        }
        b[value].args[0] = if may_vary[address] || matches!(op, Op::Atomic(..)) {
            let zero = b.varying_zero(Type::I64);
            b.alu(Alu::Offset, &[address, zero])
        } else {
            let is_running = *running.entry(b.block).or_insert_with(|| b.is_running());
            b.select(is_running, address, harmless)
        };
        Rewrite::Keep
    });
}

/// The values that are computed from the lane. One that varies only through control flow is missed, which costs a
/// little speed and no safety: the driver masks the loads that it finds to vary.
fn dependents_of_lane(f: &Function, cfg: &Cfg) -> SecondaryMap<Value, bool> {
    let mut depends = SecondaryMap::new();
    for leaf in f.used_leaves() {
        depends[leaf] = matches!(f[leaf].op, Op::System(System::LocalIndex | System::Lane, _));
    }
    for &block in &cfg.order {
        for &value in &f[block].body {
            let is_own = f[value].op.access().is_some_and(|access| !access.is_in(Space::Global));
            depends[value] = is_own || f[value].args.iter().any(|&arg| depends[arg]);
        }
        for edge in f[block].terminator.edges() {
            f[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| depends[param] |= depends[arg]);
        }
    }
    depends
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
