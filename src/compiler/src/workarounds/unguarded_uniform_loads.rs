//! From Mesa 23, lavapipe loads from a uniform address even when no lane is active.
//!
//! A conditional load whose address cannot depend on the lane stays one scalar load, which is sent to harmless memory
//! when nothing runs. One that may or may not depend on it is made to, so that the driver masks it.

use rustc_hash::FxHashMap;

use crate::abi::{Input, pipe};
use crate::analysis::{Cfg, Uniformity};
use crate::ir::{Alu, Function, Op, Rewrite, Space, Type, Value};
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
    let uniformity = Uniformity::new(f, &cfg, None);
    let mut running = FxHashMap::default();
    f.rewrite(|b, value| {
        let op = b[value].op;
        if !op.access().is_some_and(|access| access.is_in(Space::Global) && !access.harmless)
            || matches!(op, Op::Store(_))
        {
            return Rewrite::Keep;
        }
        let address = b[value].args[0];
        if b.block == Function::ENTRY || uniformity.is_plainly_varying(address) || is_pipe_header(b, address) {
            return Rewrite::Keep;
        }
        b[value].args[0] = if !uniformity.is_uniform(address, b.block) || matches!(op, Op::Atomic(..)) {
            let zero = b.varying_zero(Type::I64);
            b.alu(Alu::Offset, &[address, zero])
        } else {
            let is_running = *running.entry(b.block).or_insert_with(|| b.is_running());
            b.select(is_running, address, harmless)
        };
        Rewrite::Keep
    });
}
