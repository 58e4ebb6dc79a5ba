//! Instructions that build and take apart vectors, arrays and structs. They only move components about.

use rspirv::spirv::Op as Spv;

use super::decode::{FREEZE, Instruction, Result};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::ir::{Alu, Op, Value, Values};

impl Translator<'_> {
    pub(super) fn composite(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        Ok(match op {
            Spv::Undef => {
                let types = self.module.component_types(word(0)?)?;
                Outcome::Result(types.into_iter().map(|ty| self.b.leaf(Op::Undef, ty)).collect())
            }
            // What was undefined must be the same at every use from here on.
            Spv::CopyObject if instruction.opcode == FREEZE => {
                let components = self.components(word(2)?)?;
                let settle = |component: Value| match (self.b[component].op, self.b[component].ty) {
                    (Op::Undef, ty) => self.b.constant(ty, 0),
                    _ => component,
                };
                Outcome::Result(components.into_iter().map(settle).collect())
            }
            Spv::CopyObject | Spv::CopyLogical | Spv::ExpectKHR | Spv::ArithmeticFenceEXT => {
                Outcome::Result(self.components(word(2)?)?)
            }
            Spv::CompositeConstruct => Outcome::Result(self.all_components(instruction.rest(2))?),
            Spv::CompositeExtract => {
                let whole = self.value(word(2)?)?;
                match self.beyond.get(&word(2)?) {
                    Some(&bits) if word(3)? as usize >= whole.components.len() => {
                        self.b.constant(self.module.shape(whole.ty)?.0, bits).into()
                    }
                    _ => Outcome::Result(
                        whole.components[self.module.components_at(whole.ty, instruction.rest(3))?].into(),
                    ),
                }
            }
            Spv::CompositeInsert => {
                let part = self.components(word(2)?)?;
                let mut whole = self.value(word(3)?)?;
                let range = self.module.components_at(whole.ty, instruction.rest(4))?;
                if range.len() != part.len() {
                    return Err(Problem::Types);
                }
                whole.components[range].copy_from_slice(&part);
                Outcome::Result(whole.components)
            }
            Spv::VectorShuffle => {
                let (ty, _) = self.module.shape(word(0)?)?;
                let components = self.all_components(&[word(2)?, word(3)?])?;
                let pick = |&index: &u32| {
                    components.get(index as usize).copied().unwrap_or_else(|| self.b.leaf(Op::Undef, ty))
                };
                Outcome::Result(instruction.rest(4).iter().map(pick).collect())
            }
            Spv::VectorExtractDynamic => {
                let components = self.components(word(2)?)?;
                let index = self.integer(word(3)?)?;
                let mut component = self.pick(&components, index)?;
                if let Some(&bits) = self.beyond.get(&word(2)?) {
                    let within = self.b.alu_imm(Alu::ULt, index, components.len() as u64);
                    let beyond = self.b.constant(self.module.shape(word(0)?)?.0, bits);
                    component = self.b.select(within, component, beyond);
                }
                component.into()
            }
            Spv::VectorInsertDynamic => {
                let components = self.components(word(2)?)?;
                let new = self.scalar(word(3)?)?;
                let index = self.integer(word(4)?)?;
                let insert = |(position, old)| {
                    let here = self.b.alu_imm(Alu::IEq, index, position);
                    self.b.select(here, new, old)
                };
                Outcome::Result((0..).zip(components).map(insert).collect())
            }
            _ => Outcome::Other,
        })
    }

    /// The component that the low bits of `index` name, found by halving.
    pub(super) fn pick(&mut self, components: &[Value], index: Value) -> Result<Value> {
        let mut components = Values::from_slice(components);
        let mut bit = 1;
        while components.len() > 1 {
            let masked = self.b.alu_imm(Alu::And, index, bit);
            let odd = self.b.alu_imm(Alu::INe, masked, 0);
            components = components.chunks(2).map(|pair| self.b.select(odd, pair[pair.len() - 1], pair[0])).collect();
            bit <<= 1;
        }
        components.first().copied().ok_or(Problem::Types)
    }
}
