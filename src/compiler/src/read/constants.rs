//! Constants, and the initial contents of program-scope variables.

use rspirv::spirv::Op;

use super::decode::{Id, Instruction, Result};
use super::function::Translator;
use super::types::{Kind, pieces};
use super::{Declarations, Definition};
use crate::Problem;
use crate::ir::{self, Function, Initializer, Terminator, Type};
use crate::optimise::simplify;

#[derive(Clone, Debug)]
pub enum Constant {
    Zero,
    Undef,
    Composite(Vec<Id>),
    Components(Vec<Scalar>),
}

#[derive(Clone, Copy, Debug)]
pub enum Scalar {
    Bits(u64),
    /// An offset from the address of one of the module's variables.
    Address(u32, u64),
}

impl Declarations {
    /// The constant that `declaration` declares, if it declares one.
    pub(super) fn read_constant(
        &self,
        op: Op,
        declaration: Instruction,
        specializations: &[(u32, u64)],
    ) -> Result<Option<Constant>> {
        let scalar = |default: u64| {
            let (ty, 1) = self.shape(declaration.word(0)?)? else { return Err(Problem::Types) };
            let spec_id = self.decorations(declaration.word(1)?).spec_id;
            let given = specializations.iter().rev().find(|(id, _)| Some(*id) == spec_id);
            let bits = given.map_or(default, |&(_, bits)| bits);
            Ok(Constant::Components(vec![Scalar::Bits(if ty == Type::Bool {
                (bits != 0).into()
            } else {
                bits & ty.mask()
            })]))
        };
        Ok(Some(match op {
            Op::ConstantNull => Constant::Zero,
            Op::Undef => Constant::Undef,
            Op::ConstantFalse | Op::SpecConstantFalse => scalar(0)?,
            Op::ConstantTrue | Op::SpecConstantTrue => scalar(1)?,
            Op::Constant if let Kind::Wide(bits) = self.ty(declaration.word(0)?)?.kind => {
                let component = |(ty, at): (Type, u64)| {
                    let words = declaration.literal(2 + at as usize / 4, ty.bits())?;
                    Ok(Scalar::Bits(words >> (at % 4 * 8) & ty.mask()))
                };
                Constant::Components(pieces(bits).map(component).collect::<Result<_>>()?)
            }
            Op::Constant | Op::SpecConstant => {
                scalar(declaration.literal(2, self.shape(declaration.word(0)?)?.0.bits())?)?
            }
            Op::ConstantComposite | Op::SpecConstantComposite => {
                self.composite(declaration.word(0)?, declaration.rest(2))?
            }
            Op::SpecConstantOp => self.expression(declaration)?,
            _ => return Ok(None),
        }))
    }

    fn composite(&self, ty: Id, parts: &[Id]) -> Result<Constant> {
        let mut components = 0u64;
        for (index, &part) in (0..).zip(parts) {
            let wanted = self.ty(self.member(ty, index)?.ty)?;
            let given = self.ty(self.constant(part)?.0)?;
            if (wanted.size, wanted.components, wanted.depth) != (given.size, given.components, given.depth) {
                return Err(Problem::Types);
            }
            components = components.saturating_add(given.components);
        }
        if components == self.ty(ty)?.components {
            Ok(Constant::Composite(parts.to_vec()))
        } else {
            Err(Problem::MissingOperand)
        }
    }

    /// Evaluates `OpSpecConstantOp` by translating its operation like any other and folding the result.
    fn expression(&self, declaration: Instruction) -> Result<Constant> {
        let (ty, id) = (declaration.word(0)?, declaration.word(1)?);
        let operands = [&[ty, id], declaration.rest(3)].concat();
        let mut f = Function::new("", self.component_types(ty)?);
        let mut translator = Translator::new(self, &mut f);
        translator.instruction(Instruction { opcode: declaration.word(2)?, operands: &operands, ..declaration })?;
        let result = translator.components(id)?;
        translator.b.end(Terminator::Return(result));
        simplify(&mut f);

        let not_constant = || Problem::Unsupported("this constant expression".into());
        let Terminator::Return(components) = &f[Function::ENTRY].terminator else { return Err(not_constant()) };
        let scalar = |&component: &ir::Value| {
            let (mut base, mut offset) = f.base_and_offset(component);
            while let ir::Op::Generic(_) = f[base].op {
                let (inner, more) = f.base_and_offset(f[base].args[0]);
                (base, offset) = (inner, offset.wrapping_add(more));
            }
            match f[base].op {
                ir::Op::Const(bits) => Ok(Scalar::Bits(bits.wrapping_add(offset))),
                ir::Op::Undef => Ok(Scalar::Bits(0)),
                ir::Op::Variable(ir::Symbol::Program(index) | ir::Symbol::Library(index)) => {
                    Ok(Scalar::Address(index, offset))
                }
                _ => Err(not_constant()),
            }
        };
        Ok(Constant::Components(components.iter().map(scalar).collect::<Result<_>>()?))
    }

    pub(super) fn constant(&self, id: Id) -> Result<(Id, &Constant)> {
        match self.definitions.get(&id) {
            Some(Definition::Constant(ty, constant)) => Ok((*ty, constant)),
            _ => Err(self.unexpected(id, "a constant")),
        }
    }

    /// The value of a scalar constant.
    pub(super) fn integer(&self, id: Id) -> Result<u64> {
        match self.constant(id)?.1 {
            Constant::Zero => Ok(0),
            Constant::Components(components) if let [Scalar::Bits(bits)] = components[..] => Ok(bits),
            _ => Err(Problem::Expected { id, expected: "an integer constant" }),
        }
    }

    pub(super) fn initializer(&self, id: Id) -> Result<Initializer> {
        let mut initializer = Initializer::default();
        let mut pending = vec![(id, 0)];
        while let Some((id, at)) = pending.pop() {
            match self.constant(id)? {
                (_, Constant::Zero | Constant::Undef) => {}
                (ty, Constant::Composite(_)) if self.ty(ty)?.components == 0 => {}
                (ty, Constant::Composite(parts)) => {
                    for (index, &part) in parts.iter().enumerate().rev() {
                        pending.push((part, at + self.member(ty, index as u64)?.offset));
                    }
                }
                (ty, Constant::Components(scalars)) => {
                    for (&scalar, (ty, offset)) in scalars.iter().zip(self.components(ty)?) {
                        initializer.append((at + offset) as usize, ty, scalar);
                    }
                }
            }
        }
        Ok(initializer)
    }
}

impl Initializer {
    fn append(&mut self, at: usize, ty: Type, scalar: Scalar) {
        let (Scalar::Bits(bits) | Scalar::Address(_, bits)) = scalar;
        if let Scalar::Address(variable, _) = scalar {
            self.pointers.push((at, variable));
        }
        self.bytes.resize(at, 0);
        self.bytes.extend(&bits.to_le_bytes()[..ty.bytes() as usize]);
    }
}
