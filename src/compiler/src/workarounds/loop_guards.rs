//! Starts each loop with an exit that no work-item takes, for two bugs of lavapipe 22.3. SwiftShader has the second.
//!
//! It runs the lanes that pad a sub-group, and a loop that never ends for their made-up data would use up the driver's
//! budget of iterations. And until all lanes have left a loop, it keeps recomputing the values of those that have. Only
//! a phi is safe from that, and a second exit makes one of every value that is used afterwards.

use std::mem::take;

use crate::abi::Input;
use crate::analysis::{Cfg, Loops};
use crate::ir::{Alu, Builder, Function, Op, System, Type};

/// Leaves room below the group's size for each loop to have a bound of its own.
const SCALE: u64 = 1 << 16;

pub fn guard_loops(f: &mut Function, invocations: u32) {
    for (count, found) in (1..).zip(Loops::new(&Cfg::new(f)).all.iter().rev()) {
        let body = take(&mut f[found.header].body);
        let mut b = Builder::new(f, found.header);
        let index = b.leaf(Op::System(System::LocalIndex, 0), Type::I32);
        let terms = [b.alu_imm(Alu::IMul, index, SCALE), b.input_word(Input::Zero, 0)];
        let scaled = b.alu(Alu::IAdd, &terms);
        // With one bound for all, the driver would drop a guard that an outer loop's implies.
        let bound = b.constant(Type::I32, u64::from(invocations) * SCALE - count);
        let is_padding = b.alu(Alu::ULe, &[bound, scaled]);
        b.push(Op::Break, Type::Tuple, &[is_padding]);
        f[found.header].body.extend(body);
    }
}
