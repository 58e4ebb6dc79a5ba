//! Lavapipe before Mesa 24 stops a sub-group's loops, in silence, after 65,535 iterations in all.

use crate::abi::{Fault, Input};
use crate::analysis::{Cfg, Loops};
use crate::ir::{Access, Alu, Builder, Function, Space, Terminator, Values};

/// Reports [`Fault::LoopCap`] if the driver has cut a loop short.
///
/// All of a sub-group's loops share one budget, so a last loop gets its iterations only if every other did. A flag set
/// on leaving each loop would not do: the driver believes that loops end only by their exits, and folds the flag away.
pub fn detect_loop_cap(f: &mut Function) {
    if Loops::new(&Cfg::new(f)).all.is_empty() {
        return;
    }
    let end = f.join_returns();
    let mut b = Builder::new(f, end);
    let zero = b.input_word(Input::Zero, 0);
    let iterations = b.alu_imm(Alu::IAdd, zero, 2);
    let one = b.i32(1);
    // Tripling is something that the driver cannot work out from the number of iterations.
    let last = b
        .count([zero, iterations, one], &[one], |b, _, state| Values::from_slice(&[b.alu_imm(Alu::IMul, state[0], 3)]));
    let cut_short = b.alu_imm(Alu::INe, last[0], 9);
    b.if_then(cut_short, |b| {
        let status = b.input(Input::Status);
        let fault = b.i32(Fault::LoopCap as u32);
        b.store(Access::new(Space::Global, 4), status, fault);
    });
    b.end(Terminator::Return(Values::new()));
}
