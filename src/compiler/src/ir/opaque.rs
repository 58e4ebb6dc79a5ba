//! Values that a Vulkan driver cannot see through, with which tuning and workarounds steer its compiler.

use super::{Alu, Builder, Collective, Node, Op, Rewrite, System, Type, Value};
use crate::abi::Input;

impl Builder<'_> {
    /// The same number, of which the driver knows nothing: its bits are combined with a zero that is an input.
    pub fn opaque(&mut self, value: Value) -> Value {
        let ty = self[value].ty;
        let wide = if ty.bits() < 32 { Type::I32 } else { ty.as_int() };
        let bits = match self.bits(value) {
            Some(bits) => self.constant(wide, bits),
            None => {
                let bits = self.as_int(value);
                self.unsigned(bits, wide)
            }
        };
        let zero = self.input_word(Input::Zero, 0);
        let zero = self.unsigned(zero, wide);
        let hidden = self.alu(Alu::Or, &[bits, zero]);
        let hidden = self.unsigned(hidden, ty.as_int());
        self.bitcast(hidden, ty)
    }

    /// Replaces an instruction by a copy whose result is [opaque](Self::opaque).
    pub fn make_result_opaque(&mut self, value: Value) -> Rewrite {
        let Node { op, ty, args } = self[value].clone();
        let result = self.push(op, ty, &args);
        Rewrite::Replace(self.opaque(result))
    }

    /// Makes an operand of an instruction [opaque](Self::opaque).
    pub fn make_operand_opaque(&mut self, value: Value, position: usize) {
        self[value].args[position] = self.opaque(self[value].args[position]);
    }

    /// Zero, which the driver takes to differ among lanes.
    pub fn varying_zero(&mut self, ty: Type) -> Value {
        let terms = [self.leaf(Op::System(System::Lane, 0), Type::I32), self.input_word(Input::Zero, 0)];
        let zero = self.alu(Alu::And, &terms);
        self.unsigned(zero, ty)
    }

    /// Whether any lane is active, as a uniform value. A CPU may run code for none.
    pub fn is_running(&mut self) -> Value {
        let yes = self.constant(Type::Bool, 1);
        let lanes = self.push(Op::Subgroup(Collective::Ballot(0)), Type::I32, &[yes]);
        self.alu_imm(Alu::INe, lanes, 0)
    }
}
