//! Keeps loop counters in vector registers.

use crate::analysis::{Cfg, Loops};
use crate::ir::{Alu, Builder, Edge, Function, Op};

/// The driver masks each value that goes round a loop whose test varies. Past this many, that costs more than it saves.
const MAX_CARRIED: usize = 8;
/// Each loop that varies holds a mask. With 86 of them, LLVM 23 has been seen to abort in its register allocator.
const MAX_LOOPS: usize = 32;

/// Makes the integers that go round a loop seem to differ among lanes.
///
/// The driver keeps them all in vectors. One that it knows for uniform it takes out through memory on every iteration.
pub fn vary_counters(f: &mut Function) {
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    if loops.all.len() > MAX_LOOPS {
        return;
    }
    for &block in &cfg.order {
        let mut terminator = std::mem::take(&mut f[block].terminator);
        let enters =
            |e: &&mut Edge| loops.is_header(e.to) && !cfg.dominates(e.to, block) && e.args.len() <= MAX_CARRIED;
        let entries = terminator.edges_mut().iter_mut().filter(enters);
        let b = &mut Builder::new(f, block);
        for arg in entries.flat_map(|edge| &mut edge.args) {
            if b[*arg].ty.is_int() && b[*arg].op != Op::Undef {
                let zero = b.varying_zero(b[*arg].ty);
                *arg = b.alu(Alu::Or, &[*arg, zero]);
            }
        }
        b.end(terminator);
    }
}
