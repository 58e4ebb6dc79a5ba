//! Bit fields and integer dot products.

use rspirv::spirv::Op as Spv;

use super::decode::{Id, Instruction, Result};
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
            Spv::SDot | Spv::SDotAccSat => return self.dot_instruction(op, [Alu::SExt, Alu::SExt], instruction),
            Spv::SUDot | Spv::SUDotAccSat => return self.dot_instruction(op, [Alu::SExt, Alu::ZExt], instruction),
            Spv::UDot | Spv::UDotAccSat => return self.dot_instruction(op, [Alu::ZExt, Alu::ZExt], instruction),
            _ => return Ok(Outcome::Other),
        };
        let (ty, count) = self.module.shape(instruction.word(0)?)?;
        let (ids, field) = instruction.rest(2).split_at_checked(operands).ok_or(Problem::MissingOperand)?;
        let field = field.iter().map(|&id| self.unsigned(id, Type::I32)).collect::<Result<Values>>()?;
        let components = self.by_component(ids, count)?;
        let component = |args: &Values| self.scalar_builtin(&format!("{name}_{ty}"), &[&args[..], &field].concat());
        components.iter().map(component).collect::<Result<_>>().map(Outcome::Result)
    }

    fn dot_instruction(&mut self, op: Spv, extensions: [Alu; 2], instruction: Instruction) -> Result<Outcome> {
        let (ty, _) = self.module.shape(instruction.word(0)?)?;
        let accumulates = matches!(op, Spv::SDotAccSat | Spv::SUDotAccSat | Spv::UDotAccSat);
        self.dot(ty, extensions, accumulates, instruction.rest(2)).map(Into::into)
    }

    pub(super) fn dot(&mut self, ty: Type, extensions: [Alu; 2], accumulates: bool, ids: &[Id]) -> Result<Value> {
        let id = |index: usize| ids.get(index).copied().ok_or(Problem::MissingOperand);
        let mut vectors = [self.components(id(0)?)?, self.components(id(1)?)?];
        for components in &mut vectors {
            // A scalar is four packed bytes.
            if components.len() == 1 && self.b[components[0]].ty == Type::I32 {
                *components = self.b.reinterpret(components.clone(), Type::I8);
            }
        }
        if vectors[0].len() != vectors[1].len() {
            return Err(Problem::Types);
        }
        let is_of_bytes = vectors.iter().all(|bytes| bytes.len() == 4 && self.b[bytes[0]].ty == Type::I8);
        let sum = if is_of_bytes && ty == Type::I32 {
            let [left, right] = vectors.map(|bytes| self.b.reinterpret(bytes, Type::I32)[0]);
            match extensions {
                [Alu::SExt, Alu::SExt] => self.b.alu(Alu::SDot, &[left, right]),
                [Alu::SExt, _] => self.b.alu(Alu::SUDot, &[left, right]),
                [_, Alu::SExt] => self.b.alu(Alu::SUDot, &[right, left]),
                _ => self.b.alu(Alu::UDot, &[left, right]),
            }
        } else {
            self.b.dot_product(ty, extensions, &vectors)
        };
        if !accumulates {
            return Ok(sum);
        }
        let add = if extensions.contains(&Alu::SExt) { "s_add_sat" } else { "u_add_sat" };
        let accumulator = self.scalar(id(2)?)?;
        self.scalar_builtin(&format!("{add}_{ty}"), &[sum, accumulator])
    }
}
