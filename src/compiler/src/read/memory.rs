//! Variables, loads, stores, copies, and arithmetic on and casts of pointers.

use rspirv::spirv::{MemoryAccess, MemorySemantics, Op as Spv};

use super::MAX_VARIABLE_BYTES;
use super::decode::{Id, Instruction, Result};
use super::function::{Outcome, Translator};
use super::types::Kind;
use crate::Problem;
use crate::ir::{Access, Alu, Op, Space, Type, Value, Values};

#[derive(Clone, Copy)]
pub struct Pointer {
    pub address: Value,
    pub space: Space,
    pub pointee: Id,
}

impl Translator<'_> {
    pub(super) fn memory(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        Ok(match op {
            Spv::Variable => {
                let (Space::Private, pointee) = self.module.pointer(word(0)?)? else { return Err(Problem::Types) };
                let address = self.temporary(word(1)?, pointee)?;
                if let Ok(initializer) = word(3) {
                    let (access, _) = self.access(Pointer { address, space: Space::Private, pointee }, &[])?;
                    self.store(access, address, initializer)?;
                }
                address.into()
            }
            Spv::Load => {
                if let Some(components) = self.load_built_in(word(2)?, word(1)?)? {
                    return Ok(Outcome::Result(components));
                }
                let pointer = self.pointer(word(2)?)?;
                let (access, _) = self.access(pointer, instruction.rest(3))?;
                Outcome::Result(self.load(access, pointer.address, word(0)?)?)
            }
            Spv::Store => {
                let pointer = self.pointer(word(0)?)?;
                let (access, _) = self.access(pointer, instruction.rest(2))?;
                self.store(access, pointer.address, word(1)?)?;
                Outcome::Done
            }
            Spv::CopyMemory | Spv::CopyMemorySized => {
                let (to, from) = (self.pointer(word(0)?)?, self.pointer(word(1)?)?);
                let (size, operands) = if op == Spv::CopyMemory {
                    (self.b.i64(self.module.ty(to.pointee)?.size), instruction.rest(2))
                } else {
                    (self.unsigned(word(2)?, Type::I64)?, instruction.rest(3))
                };
                let (write, rest) = self.access(to, operands)?;
                let (read, _) = self.access(from, if rest.is_empty() { operands } else { rest })?;
                self.b.push(Op::Copy(write, read), Type::Tuple, &[to.address, from.address, size]);
                Outcome::Done
            }
            Spv::LifetimeStart | Spv::LifetimeStop => Outcome::Done,
            Spv::AccessChain | Spv::InBoundsAccessChain => {
                let base = self.pointer(word(2)?)?;
                self.walk(base.address, base.pointee, instruction.rest(3))?.into()
            }
            Spv::PtrAccessChain | Spv::InBoundsPtrAccessChain => {
                let base = self.pointer(word(2)?)?;
                let index = self.integer(word(3)?)?;
                let index = self.without_wrapping(index);
                // llvm-spirv 19 drops the cast before a constant step in bytes, so only the result has the right type.
                let element = if instruction.rest(4).is_empty() && self.is_constant_expression() {
                    self.module.pointer(word(0)?)?.1
                } else {
                    base.pointee
                };
                let address = self.b.element(base.address, index, self.module.ty(element)?.size);
                self.walk(address, base.pointee, instruction.rest(4))?.into()
            }
            Spv::PtrDiff => {
                let a = self.pointer(word(2)?)?;
                let b = self.scalar(word(3)?)?;
                let bytes = self.b.alu(Alu::ISub, &[a.address, b]);
                let elements = self.b.alu_imm(Alu::SDiv, bytes, self.module.ty(a.pointee)?.size);
                self.b.resize(Alu::SExt, elements, self.module.shape(word(0)?)?.0).into()
            }
            // Clang also casts reserve ids this way.
            Spv::PtrCastToGeneric => match self.pointer(word(2)?) {
                Ok(pointer) => self.generic(pointer).into(),
                Err(_) => self.scalar(word(2)?)?.into(),
            },
            Spv::GenericCastToPtr | Spv::PtrCastToCrossWorkgroupALTERA | Spv::CrossWorkgroupCastToPtrALTERA => {
                self.scalar(word(2)?)?.into()
            }
            Spv::GenericCastToPtrExplicit => {
                let (address, (space, _)) = (self.pointer(word(2)?)?.address, self.module.pointer(word(0)?)?);
                let fits = self.b.is_in_space(address, space);
                let null = self.b.i64(0);
                self.b.select(fits, address, null).into()
            }
            Spv::GenericPtrMemSemantics => {
                let address = self.pointer(word(2)?)?.address;
                let is_local = self.b.is_in_space(address, Space::Local);
                let [local, other] = [MemorySemantics::WORKGROUP_MEMORY, MemorySemantics::CROSS_WORKGROUP_MEMORY];
                let [local, other] = [local, other].map(|semantics| self.b.i32(semantics.bits()));
                self.b.select(is_local, local, other).into()
            }
            Spv::SizeOf => {
                let pointee = self.pointer(word(2)?)?.pointee;
                self.b.constant(self.module.shape(word(0)?)?.0, self.module.ty(pointee)?.size).into()
            }
            _ => Outcome::Other,
        })
    }

    pub(super) fn pointer(&mut self, id: Id) -> Result<Pointer> {
        if let Some(pointer) = self.built_in_pointer(id)? {
            return Ok(pointer);
        }
        let value = self.value(id)?;
        let (space, pointee) =
            self.module.pointer(value.ty).map_err(|_| Problem::Expected { id, expected: "a pointer" })?;
        Ok(Pointer { address: value.components[0], space, pointee })
    }

    pub(super) fn generic(&mut self, pointer: Pointer) -> Value {
        match pointer.space {
            Space::Generic => pointer.address,
            space => self.b.push(Op::Generic(space), Type::I64, &[pointer.address]),
        }
    }

    /// The address of a new private object of type `ty`, aligned as `id` is decorated.
    pub(super) fn temporary(&mut self, id: Id, ty: Id) -> Result<Value> {
        let info = self.module.ty(ty)?;
        if info.size > MAX_VARIABLE_BYTES {
            return Err(Problem::Unsupported(format!("a variable of more than {MAX_VARIABLE_BYTES} bytes")));
        }
        // Word alignment costs nothing and lets copies move whole words.
        let align = info.align.max(self.module.decorations(id).alignment.unwrap_or(1).into()).max(8);
        Ok(self.b.temporary(info.size, align))
    }

    /// The access that one set of memory operands describes, and the operands after them.
    fn access<'o>(&self, pointer: Pointer, operands: &'o [u32]) -> Result<(Access, &'o [u32])> {
        let natural = self.module.ty(pointer.pointee)?.align;
        let (mask, rest) = operands.split_first().map_or((0, operands), |(&mask, rest)| (mask, rest));
        let mask = MemoryAccess::from_bits_retain(mask);
        let (align, rest) = if mask.contains(MemoryAccess::ALIGNED) {
            rest.split_first().map(|(&align, rest)| (align.into(), rest)).ok_or(Problem::MissingOperand)?
        } else {
            (if pointer.may_be_misaligned(self) { 1 } else { natural }, rest)
        };
        let hints = mask & (MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK);
        let rest = rest.get(hints.bits().count_ones() as usize..).ok_or(Problem::MissingOperand)?;
        Ok((Access { volatile: mask.contains(MemoryAccess::VOLATILE), ..Access::new(pointer.space, align) }, rest))
    }

    pub(super) fn load(&mut self, access: Access, base: Value, ty: Id) -> Result<Values> {
        let load = |(ty, offset): (Type, u64)| {
            let address = self.b.offset(base, offset);
            if ty == Type::Bool {
                let byte = self.b.load(access.after(offset), Type::I8, address);
                return self.b.alu_imm(Alu::INe, byte, 0);
            }
            self.b.load(access.after(offset), ty, address)
        };
        Ok(self.module.components(ty)?.into_iter().map(load).collect())
    }

    fn store(&mut self, access: Access, base: Value, id: Id) -> Result<()> {
        let value = self.value(id)?;
        for (mut component, (ty, offset)) in value.components.into_iter().zip(self.module.components(value.ty)?) {
            if ty == Type::Bool {
                let [one, zero] = [1, 0].map(|bits| self.b.constant(Type::I8, bits));
                component = self.b.select(component, one, zero);
            }
            let address = self.b.offset(base, offset);
            self.b.store(access.after(offset), address, component);
        }
        Ok(())
    }

    /// The address of the part of an object that `indices` lead to.
    fn walk(&mut self, mut address: Value, mut ty: Id, indices: &[Id]) -> Result<Value> {
        let mut packed = self.packed.contains(&self.b.base_and_offset(address).0);
        for &index in indices {
            packed |= self.module.decorations(ty).packed;
            if let Kind::Array(element, _) | Kind::Vector(element, _) = self.module.ty(ty)?.kind {
                let index = self.integer(index)?;
                (address, ty) = (self.b.element(address, index, self.module.ty(element)?.size), element);
            } else {
                let member = self.module.member(ty, self.module.integer(index)?)?;
                (address, ty) = (self.b.offset(address, member.offset), member.ty);
            }
        }
        if packed {
            self.packed.insert(self.b.base_and_offset(address).0);
        }
        Ok(address)
    }
}

impl Pointer {
    /// A member of a packed struct need not have its type's alignment, and not every producer says so at the access.
    fn may_be_misaligned(self, t: &Translator) -> bool {
        t.packed.contains(&t.b.base_and_offset(self.address).0)
    }
}
