//! The `OpenCL.std` instructions. Most are calls into the builtin library, one for each component.

use rspirv::spirv::OpenclStd100Op as Std;

use super::Rounding;
use super::decode::{Id, Instruction, Result, unsupported};
use super::function::Translator;
use super::memory::Pointer;
use crate::Problem;
use crate::ir::{Access, Alu, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn extended(&mut self, instruction: Instruction) -> Result<Values> {
        let number = instruction.word(3)?;
        let ids = instruction.rest(4);
        let op = Std::from_u32(number).ok_or_else(|| unsupported("the OpenCL.std instruction", None::<()>, number))?;
        let word = |index: usize| instruction.word(4 + index);
        let shape = || self.module.shape(instruction.word(0)?);
        match op {
            Std::prefetch => Ok(Values::new()),
            Std::printf => Ok(Values::from_slice(&[self.printf(ids)?])),
            Std::cross | Std::distance | Std::length | Std::normalize => self.geometric(&format!("{op:?}"), ids),
            Std::fast_distance | Std::fast_length | Std::fast_normalize => self.geometric(&format!("{op:?}"), ids),
            Std::select => {
                let count = shape()?.1;
                // A scalar condition is tested against zero, and a vector's components by their top bits.
                let test = if count == 1 { Alu::INe } else { Alu::SLt };
                self.map(ids, count, |t, [a, b, condition]| {
                    let condition = t.b.alu_imm(test, condition, 0);
                    Ok(t.b.select(condition, b, a))
                })
            }
            Std::bitselect => {
                let (ty, count) = shape()?;
                self.map(ids, count, |t, operands: [Value; 3]| {
                    let [a, b, mask] = operands.map(|operand| t.b.as_int(operand));
                    let difference = t.b.alu(Alu::Xor, &[a, b]);
                    let chosen = t.b.alu(Alu::And, &[difference, mask]);
                    let bits = t.b.alu(Alu::Xor, &[a, chosen]);
                    Ok(t.b.bitcast(bits, ty))
                })
            }
            Std::shuffle | Std::shuffle2 => {
                let (&mask, sources) = ids.split_last().ok_or(Problem::MissingOperand)?;
                let components = self.all_components(sources)?;
                self.components(mask)?.into_iter().map(|index| self.pick(&components, index)).collect()
            }
            Std::vloadn | Std::vload_half | Std::vload_halfn | Std::vloada_halfn => {
                let (ty, count) = shape()?;
                let stored = if op == Std::vloadn { ty } else { Type::I16 };
                let places = self.vector_places(word(0)?, word(1)?, stored, count, op == Std::vloada_halfn)?;
                let load = |(access, address)| {
                    let component = self.b.load(access, stored, address);
                    if op == Std::vloadn { Ok(component) } else { self.scalar_builtin("load_half", &[component]) }
                };
                places.into_iter().map(load).collect()
            }
            Std::vstoren => self.store_vector(ids, false, None),
            Std::vstore_half | Std::vstore_halfn | Std::vstorea_halfn => {
                self.store_vector(ids, op == Std::vstorea_halfn, Some(Rounding::NearestEven as u32))
            }
            Std::vstore_half_r | Std::vstore_halfn_r | Std::vstorea_halfn_r => {
                self.store_vector(ids, op == Std::vstorea_halfn_r, Some(word(3)?))
            }
            _ => self.for_each_component(op, ids, shape()?.1),
        }
    }

    /// Calls a builtin that takes whole vectors.
    pub(super) fn geometric(&mut self, name: &str, ids: &[Id]) -> Result<Values> {
        let first = self.value(*ids.first().ok_or(Problem::MissingOperand)?)?;
        let (ty, count) = self.module.shape(first.ty)?;
        let args = self.all_components(ids)?;
        self.builtin(&format!("{name}_{ty}x{count}"), &args)
    }

    fn for_each_component(&mut self, op: Std, ids: &[Id], count: usize) -> Result<Values> {
        let writes = matches!(op, Std::fract | Std::frexp | Std::lgamma_r | Std::modf | Std::remquo | Std::sincos);
        let (inputs, output) = match ids.split_last() {
            Some((&last, inputs)) if writes => (inputs, Some(self.pointer(last)?)),
            _ => (ids, None),
        };
        let mut components = self.by_component(inputs, count)?;
        let ty = components[0].first().map(|&first| self.b[first].ty).ok_or(Problem::MissingOperand)?;
        let name = format!("{op:?}_{ty}");
        if let Some(output) = output {
            let size = self.module.shape(output.pointee)?.0.bytes();
            for (index, args) in (0..).zip(&mut components) {
                let address = self.b.offset(output.address, index * size);
                args.push(self.generic(Pointer { address, ..output }));
            }
        }
        if count > 2 && is_long(op) {
            return self.loop_over_components(&name, &components);
        }
        components.iter().map(|args| self.scalar_builtin(&name, args)).collect()
    }

    /// Calls a long builtin in a loop, so that a wide vector does not multiply the code. Each iteration takes the first
    /// component of the operands and moves all components down by one; the results enter at the top in the same way.
    fn loop_over_components(&mut self, name: &str, components: &[Values]) -> Result<Values> {
        let (symbol, callee) = self.module.builtin(name).ok_or(Problem::Types)?;
        let &[ty] = &callee.returns[..] else { return Err(Problem::Types) };
        components.iter().try_for_each(|args| self.expect_types(args, &callee.params))?;
        let count = components.len();
        let mut state = vec![self.b.constant(ty, 0); count];
        state.extend((0..callee.params.len()).flat_map(|operand| components.iter().map(move |args| args[operand])));
        let range = [0, count as u32, 1].map(|bits| self.b.i32(bits));
        let last = self.b.count(range, &state, |b, _, state| {
            let args: Values = state[count..].iter().step_by(count).copied().collect();
            let mut next = Values::from_slice(state);
            next[0] = b.call(symbol, &args, &[ty])[0];
            next.chunks_mut(count).for_each(|vector| vector.rotate_left(1));
            next
        });
        Ok(last[..count].into())
    }

    /// Stores a vector, as halves if there is a rounding mode.
    fn store_vector(&mut self, ids: &[Id], aligned: bool, rounding: Option<u32>) -> Result<Values> {
        let &[data, index, pointer, ..] = ids else { return Err(Problem::MissingOperand) };
        let data = self.value(data)?;
        let (ty, count) = self.module.shape(data.ty)?;
        let places = self.vector_places(index, pointer, rounding.map_or(ty, |_| Type::I16), count, aligned)?;
        for (mut component, (access, address)) in data.components.into_iter().zip(places) {
            if let Some(rounding) = rounding {
                let rounding = self.b.i32(rounding);
                component = self.scalar_builtin(&format!("store_half_{ty}"), &[component, rounding])?;
            }
            self.b.store(access, address, component);
        }
        Ok(Values::new())
    }

    /// Where each component of vector number `index` lies. Aligned 3-vectors take the room of four components.
    fn vector_places(
        &mut self,
        index: Id,
        pointer: Id,
        ty: Type,
        count: usize,
        aligned: bool,
    ) -> Result<Vec<(Access, Value)>> {
        let index = self.unsigned(index, Type::I64)?;
        let pointer = self.pointer(pointer)?;
        let stride = ty.bytes() * if aligned { count.next_power_of_two() } else { count } as u64;
        let access = Access::new(pointer.space, if aligned { stride } else { ty.bytes() });
        let base = self.b.element(pointer.address, index, stride);
        let offsets = (0..count as u64).map(|component| component * ty.bytes());
        Ok(offsets.map(|offset| (access.after(offset), self.b.offset(base, offset))).collect())
    }
}

/// Whether a builtin takes dozens of instructions.
fn is_long(op: Std) -> bool {
    use Std::*;
    let is_math = op as u32 <= trunc as u32 || matches!(op, half_cos | half_sin | half_tan | half_powr);
    is_math
        && !matches!(
            op,
            ceil | copysign | fabs | floor | fma | fmax | fmin | mad | nan | rint | round | rsqrt | sqrt | trunc
        )
}
