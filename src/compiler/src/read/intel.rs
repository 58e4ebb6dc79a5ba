//! Intel's shuffles and block accesses. A block is laid out so that neighbouring lanes have neighbouring elements.

use rspirv::spirv::Op as Spv;

use super::decode::{Id, Instruction, Result};
use super::function::{Outcome, Translator};
use crate::Problem;
use crate::abi::image::{Dimensions, Sampler};
use crate::ir::{Access, Alu, Collective, ImageOp, Op, Query, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn intel(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        Ok(match op {
            Spv::SubgroupShuffleINTEL => {
                let source = self.unsigned(word(3)?, Type::I32)?;
                Outcome::Result(self.exchange(Collective::Shuffle, word(2)?, &[source])?)
            }
            Spv::SubgroupShuffleXorINTEL => {
                let args = [self.small_query(Query::SubgroupLocalId), self.unsigned(word(3)?, Type::I32)?];
                let source = self.b.alu(Alu::Xor, &args);
                Outcome::Result(self.exchange(Collective::Shuffle, word(2)?, &[source])?)
            }
            Spv::SubgroupShuffleDownINTEL => self.slide(Alu::IAdd, [word(2)?, word(3)?], word(4)?)?,
            Spv::SubgroupShuffleUpINTEL => self.slide(Alu::ISub, [word(3)?, word(2)?], word(4)?)?,
            Spv::SubgroupBlockReadINTEL => {
                let (ty, count) = self.module.shape(word(0)?)?;
                let (access, places) = self.block(word(2)?, ty, count)?;
                Outcome::Result(places.into_iter().map(|address| self.b.load(access, ty, address)).collect())
            }
            Spv::SubgroupBlockWriteINTEL => {
                let data = self.value(word(1)?)?;
                let (ty, count) = self.module.shape(data.ty)?;
                let (access, places) = self.block(word(0)?, ty, count)?;
                places
                    .into_iter()
                    .zip(data.components)
                    .for_each(|(address, component)| self.b.store(access, address, component));
                Outcome::Done
            }
            Spv::SubgroupImageBlockReadINTEL => {
                let (ty, count) = self.module.shape(word(0)?)?;
                let (image, [x, y]) = self.block_in_image(word(2)?, word(3)?, ty)?;
                let row = |row| {
                    let y = self.b.alu_imm(Alu::IAdd, y, row);
                    self.read_element(image, [x, y], ty)
                };
                Outcome::Result((0..count as u64).map(row).collect())
            }
            Spv::SubgroupImageBlockWriteINTEL => {
                let data = self.value(word(2)?)?;
                let (image, [x, y]) = self.block_in_image(word(0)?, word(1)?, self.module.shape(data.ty)?.0)?;
                for (row, element) in (0..).zip(data.components) {
                    let y = self.b.alu_imm(Alu::IAdd, y, row);
                    self.write_element(image, [x, y], element);
                }
                Outcome::Done
            }
            _ => Outcome::Other,
        })
    }

    /// Takes the `current` value of a lane so far away, or past the end of the sub-group, one of the `adjacent` values.
    fn slide(&mut self, direction: Alu, [current, adjacent]: [Id; 2], distance: Id) -> Result<Outcome> {
        let args = [self.small_query(Query::SubgroupLocalId), self.unsigned(distance, Type::I32)?];
        let place = self.b.alu(direction, &args);
        let size = self.small_query(Query::SubgroupMaxSize);
        let (is_within, source) = (self.b.alu(Alu::ULt, &[place, size]), self.b.alu(Alu::URem, &[place, size]));
        let near = self.exchange(Collective::Shuffle, current, &[source])?;
        let far = self.exchange(Collective::Shuffle, adjacent, &[source])?;
        Ok(Outcome::Result(near.into_iter().zip(far).map(|(near, far)| self.b.select(is_within, near, far)).collect()))
    }

    /// Where this lane's `count` elements lie.
    fn block(&mut self, pointer: Id, ty: Type, count: usize) -> Result<(Access, Values)> {
        let pointer = self.pointer(pointer)?;
        let size = self.small_query(Query::SubgroupMaxSize);
        let lane = self.small_query(Query::SubgroupLocalId);
        let first = self.b.element(pointer.address, lane, ty.bytes());
        let places = (0..count as u64).map(|index| self.b.element(first, size, index * ty.bytes())).collect();
        Ok((Access::new(pointer.space, ty.bytes()), places))
    }

    /// An image, and the byte and row at which this lane's first element lies.
    fn block_in_image(&mut self, image: Id, at: Id, ty: Type) -> Result<(Value, [Value; 2])> {
        let ((Dimensions::Two, image), at, true) = (self.image_operand(image)?, self.components(at)?, ty.is_int())
        else {
            return Err(Problem::Types);
        };
        self.expect_types(&at, &[Type::I32; 2])?;
        let lane = self.small_query(Query::SubgroupLocalId);
        let bytes = self.b.alu_imm(Alu::IMul, lane, ty.bytes());
        Ok((image[0], [self.b.alu(Alu::IAdd, &[at[0], bytes]), at[1]]))
    }

    /// An element may start at any byte, and so lie in one word more than it fills.
    fn read_element(&mut self, image: Value, [x, y]: [Value; 2], ty: Type) -> Value {
        let b = &mut self.b;
        let first = b.alu_imm(Alu::AShr, x, 2);
        let sampler = b.i64(Sampler::NONE.code().into());
        let zero = b.i32(0);
        let word = |index| {
            let args = [image, sampler, b.alu_imm(Alu::IAdd, first, index), y, zero, zero];
            let bits = b.push(Op::Image(ImageOp::ReadWord, Dimensions::Two), Type::Tuple, &args);
            b.push(Op::Extract(0), Type::I32, &[bits])
        };
        let mut words: Values = (0..=(ty.bytes() + 2) / 4).map(word).collect();
        words.resize(words.len().max(2), zero);
        let byte = b.alu_imm(Alu::And, x, 3);
        let bit = b.alu_imm(Alu::Shl, byte, 3);
        let bit = b.unsigned(bit, Type::I64);
        let aligned = |pair: &[Value]| {
            let both = b.concat(pair[0], pair[1]);
            let moved = b.alu(Alu::LShr, &[both, bit]);
            b.unsigned(moved, Type::I32)
        };
        let aligned: Values = words.windows(2).map(aligned).collect();
        b.reinterpret(aligned, ty)[0]
    }

    /// A block starts at a whole word. Of the lanes that share a word, the first writes it.
    fn write_element(&mut self, image: Value, [x, y]: [Value; 2], element: Value) {
        let lane = self.small_query(Query::SubgroupLocalId);
        let b = &mut self.b;
        let ty = b[element].ty;
        let zero = b.i32(0);
        let mut elements = Values::from_slice(&[element]);
        for neighbour in 1..4 / ty.bytes() {
            let source = b.alu_imm(Alu::Xor, lane, neighbour);
            elements.push(b.push(Op::Subgroup(Collective::Shuffle), ty, &[element, source]));
        }
        let place = b.alu_imm(Alu::And, lane, elements.len() as u64 - 1);
        let is_first = b.alu_imm(Alu::IEq, place, 0);
        let first = b.alu_imm(Alu::AShr, x, 2);
        let words = b.reinterpret(elements, Type::I32);
        b.if_then(is_first, |b| {
            for (index, &word) in (0..).zip(&words) {
                let args = [image, b.alu_imm(Alu::IAdd, first, index), y, zero, zero, word, zero, zero, zero];
                b.push(Op::Image(ImageOp::WriteWord, Dimensions::Two), Type::Tuple, &args);
            }
        });
    }
}
