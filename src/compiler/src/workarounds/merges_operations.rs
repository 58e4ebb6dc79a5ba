//! A driver may be seen by the probe to merge two operations and round once, though both say `NoContraction`.

use scoria_device::ProbedProperties;

use crate::ir::{Alu, Function, Op, Rewrite, Type};

/// Hides the result of each operation of the kinds that the driver merges with the next.
pub fn make_rounded_results_opaque(f: &mut Function, probed: &ProbedProperties) {
    let merges = |ty| if ty == Type::F16 { probed.merges_arithmetic16 } else { probed.merges_arithmetic };
    f.rewrite(|b, value| match b[value].op {
        Op::Alu(Alu::FResize | Alu::SToF | Alu::UToF) if probed.merges_conversions => b.make_result_opaque(value),
        Op::Alu(Alu::FAdd | Alu::FSub | Alu::FMul) if merges(b[value].ty) => b.make_result_opaque(value),
        _ => Rewrite::Keep,
    });
}
