//! Atomic operations made of simpler ones.

use super::{Access, Alu, Atomic, Builder, Edge, Op, Ordering, Terminator, Value};

impl Builder<'_> {
    /// What an atomic operation leaves in memory.
    pub fn updated(&mut self, atomic: Atomic, old: Value, operands: &[Value]) -> Value {
        let ty = self[old].ty;
        match (atomic.alu(), operands) {
            (Some(alu), &[operand]) => self.alu(alu, &[old, operand]),
            (_, &[operand]) if atomic == Atomic::FAdd => {
                let terms = [old, operand].map(|bits| self.bitcast(bits, ty.as_float()));
                let sum = self.alu(Alu::FAdd, &terms);
                self.as_int(sum)
            }
            (_, &[operand]) if atomic.is_float() => {
                // As ordered integers, which no flushing disturbs. A NaN lies beyond infinity, on the losing side.
                let (_, infinity) = ty.as_float().normal_range();
                let keys = [operand, old].map(|bits| {
                    let magnitude = self.alu_imm(Alu::And, bits, ty.sign_bit() - 1);
                    let is_negative = self.alu_imm(Alu::SLt, bits, 0);
                    let flipped = self.not(magnitude);
                    let key = self.select(is_negative, flipped, magnitude);
                    let key = if atomic == Atomic::FMax { self.not(key) } else { key };
                    let is_number = self.alu_imm(Alu::ULe, magnitude, infinity);
                    let last = self.constant(ty, ty.sign_bit() - 1);
                    self.select(is_number, key, last)
                });
                let wins = self.alu(Alu::SLt, &keys);
                self.select(wins, operand, old)
            }
            (_, &[new, expected]) => {
                let matches = self.alu(Alu::IEq, &[old, expected]);
                self.select(matches, new, old)
            }
            _ => operands.first().copied().unwrap_or(old),
        }
    }

    /// Replaces the integer at a place by what `update` makes of it, starting from a `guess`, and gives the old one.
    pub fn swap_until_done(
        &mut self,
        (access, ordering): (Access, Ordering),
        place: Value,
        guess: Value,
        update: impl FnOnce(&mut Self, Value) -> Value,
    ) -> Value {
        let ((retry, seen), done, ty) = (self.add_block_like(&[guess]), self.add_block(), self[guess].ty);
        self.jump(retry, &[guess]);
        self.block = retry;
        let new = update(self, seen[0]);
        let found = self.push(Op::Atomic(Atomic::CompareExchange, access, ordering), ty, &[place, new, seen[0]]);
        let succeeded = self.alu(Alu::IEq, &[found, seen[0]]);
        self.end(Terminator::Branch(succeeded, [Edge::new(done, &[]), Edge::new(retry, &[found])]));
        self.block = done;
        seen[0]
    }
}
