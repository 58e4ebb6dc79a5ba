//! Tells each claim on a pipe whether all others on that kind of end are for as many packets.
//!
//! Such claims can be made by addition alone: once one does not fit, no other will. Two arguments may be one pipe, so
//! pipes are not told apart.

use crate::ir::{Function, Op, Rewrite, Value};

/// How many operations a number of packets may take to compute.
const DEPTH: u32 = 4;

pub fn compare_pipe_claims(f: &mut Function) -> bool {
    let claims: Vec<_> = f.instructions().filter(|&value| f[value].op == Op::PipeClaim).collect();
    let is_even = [0, 1].map(|writes| {
        let mut sizes = claims.iter().filter(|&&claim| f.bits(f[claim].args[0]) != Some(1 - writes));
        sizes.next().is_none_or(|&first| {
            let size = f[first].args[1];
            is_fixed(f, size, DEPTH) && sizes.all(|&other| f[other].args[1] == size)
        })
    });
    f.rewrite(|b, value| {
        if b[value].op != Op::PipeClaim {
            return Rewrite::Keep;
        }
        let holds = b.bits(b[value].args[0]).is_some_and(|writes| is_even[usize::from(writes != 0)]);
        Rewrite::Replace(b.i32(holds.into()))
    })
}

/// Whether all work-items of a dispatch have the same `value`.
fn is_fixed(f: &Function, value: Value, depth: u32) -> bool {
    match f[value].op {
        Op::Const(_) | Op::Input(..) => true,
        Op::Alu(_) => depth > 0 && f[value].args.iter().all(|&arg| is_fixed(f, arg, depth - 1)),
        _ => false,
    }
}
