//! Values that a Vulkan driver cannot see through, with which tuning and workarounds steer its compiler.

use super::{Alu, Builder, Collective, Op, System, Type, Value};
use crate::abi::Input;

impl Builder<'_> {
    /// Zero, which the driver takes to differ among lanes.
    pub fn varying_zero(&mut self, ty: Type) -> Value {
        let terms = [self.leaf(Op::System(System::Lane, 0), Type::I32), self.input_word(Input::Zero, 0)];
        let zero = self.alu(Alu::And, &terms);
        self.unsigned(zero, ty)
    }

    /// Whether any lane is active, as a uniform value. A processor may run code for none.
    pub fn is_running(&mut self) -> Value {
        let yes = self.constant(Type::Bool, 1);
        let lanes = self.push(Op::Subgroup(Collective::Ballot(0)), Type::I32, &[yes]);
        self.alu_imm(Alu::INe, lanes, 0)
    }
}
