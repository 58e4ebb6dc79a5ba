//! Bit fields and integer dot products.

use rspirv::spirv::Op as Spv;

use super::decode::{Instruction, Result};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::ir::{Alu, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn bits(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let (name, operands) = match op {
            Spv::BitFieldInsert => ("insert_bits", 2),
            Spv::BitFieldSExtract => ("s_extract_bits", 1),
            Spv::BitFieldUExtract => ("u_extract_bits", 1),
            Spv::BitReverse => ("reverse_bits", 1),
            Spv::SDot | Spv::SDotAccSat => return self.dot(op, [Alu::SExt, Alu::SExt], instruction).map(Into::into),
            Spv::SUDot | Spv::SUDotAccSat => return self.dot(op, [Alu::SExt, Alu::ZExt], instruction).map(Into::into),
            Spv::UDot | Spv::UDotAccSat => return self.dot(op, [Alu::ZExt, Alu::ZExt], instruction).map(Into::into),
            _ => return Ok(Outcome::Other),
        };
        let (ty, count) = self.module.shape(instruction.word(0)?)?;
        let (ids, field) = instruction.rest(2).split_at_checked(operands).ok_or(Problem::MissingOperand)?;
        let field = field.iter().map(|&id| self.unsigned(id, Type::I32)).collect::<Result<Values>>()?;
        let lanes = self.by_lane(ids, count)?;
        let lane = |args: &Values| self.scalar_builtin(&format!("{name}_{ty}"), &[&args[..], &field].concat());
        lanes.iter().map(lane).collect::<Result<_>>().map(Outcome::Result)
    }

    fn dot(&mut self, op: Spv, extensions: [Alu; 2], instruction: Instruction) -> Result<Value> {
        let (ty, _) = self.module.shape(instruction.word(0)?)?;
        let mut vectors = [self.lanes(instruction.word(2)?)?, self.lanes(instruction.word(3)?)?];
        for lanes in &mut vectors {
            // A scalar is four packed bytes.
            if lanes.len() == 1 && self.b[lanes[0]].ty == Type::I32 {
                *lanes = self.b.reinterpret(lanes.clone(), Type::I8);
            }
        }
        if vectors[0].len() != vectors[1].len() {
            return Err(Problem::Types);
        }
        let mut sum = self.b.constant(ty, 0);
        for (&left, &right) in vectors[0].iter().zip(&vectors[1]) {
            let factors = [self.b.resize(extensions[0], left, ty), self.b.resize(extensions[1], right, ty)];
            let product = self.b.alu(Alu::IMul, &factors);
            sum = self.b.alu(Alu::IAdd, &[sum, product]);
        }
        let add = match op {
            Spv::UDotAccSat => "u_add_sat",
            Spv::SDotAccSat | Spv::SUDotAccSat => "s_add_sat",
            _ => return Ok(sum),
        };
        let accumulator = self.scalar(instruction.word(4)?)?;
        self.scalar_builtin(&format!("{add}_{ty}"), &[sum, accumulator])
    }
}
