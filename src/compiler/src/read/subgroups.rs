//! Shuffles and ballots within a sub-group.

use rspirv::spirv::Op as Spv;

use super::decode::{Instruction, Result};
use super::function::{Outcome, Translator};
use super::reductions::scan;
use crate::Problem;
use crate::ir::{Alu, Collective, Op, Query, Scope, Type, Value, Values};

impl Translator<'_> {
    pub(super) fn subgroup(&mut self, op: Spv, instruction: Instruction) -> Result<Outcome> {
        let word = |index| instruction.word(index);
        let result = match op {
            Spv::GroupNonUniformElect => self.b.push(Op::Subgroup(Collective::Elect), Type::Bool, &[]).into(),
            Spv::GroupNonUniformBroadcastFirst => Outcome::Result(self.exchange(Collective::First, word(3)?, &[])?),
            Spv::GroupNonUniformBroadcast
            | Spv::GroupNonUniformShuffle
            | Spv::GroupNonUniformShuffleXor
            | Spv::GroupNonUniformShuffleUp
            | Spv::GroupNonUniformShuffleDown
            | Spv::GroupNonUniformRotateKHR => {
                let source = self.source_lane(op, instruction)?;
                Outcome::Result(self.exchange(Collective::Shuffle, word(3)?, &[source])?)
            }
            Spv::GroupNonUniformBallot => {
                let predicate = self.scalar(word(3)?)?;
                let part = |index| self.b.push(Op::Subgroup(Collective::Ballot(index)), Type::I32, &[predicate]);
                Outcome::Result((0..4).map(part).collect())
            }
            Spv::GroupNonUniformInverseBallot | Spv::GroupNonUniformBallotBitExtract => {
                let lane = match instruction.rest(4) {
                    &[lane, ..] => self.unsigned(lane, Type::I32)?,
                    [] => self.small_query(Query::SubgroupLocalId),
                };
                let bit = self.of_ballot("ballot_bit", word(3)?, &[lane])?;
                self.b.alu_imm(Alu::INe, bit, 0).into()
            }
            Spv::GroupNonUniformBallotBitCount => {
                let scan = self.b.i32(scan(word(3)?)? as u32);
                self.of_ballot("ballot_count", word(4)?, &[scan])?.into()
            }
            Spv::GroupNonUniformBallotFindLSB => self.of_ballot("ballot_first", word(3)?, &[])?.into(),
            Spv::GroupNonUniformBallotFindMSB => self.of_ballot("ballot_last", word(3)?, &[])?.into(),
            _ => return Ok(Outcome::Other),
        };
        match self.execution_scope(word(2)?)? {
            Scope::Subgroup => Ok(result),
            _ => Err(Problem::Expected { id: word(2)?, expected: "the sub-group scope" }),
        }
    }

    pub(super) fn small_query(&mut self, query: Query) -> Value {
        let wide = self.b.leaf(Op::Query(query, 0), Type::I64);
        self.b.unsigned(wide, Type::I32)
    }

    /// The lane whose value a shuffle gives this one.
    fn source_lane(&mut self, op: Spv, instruction: Instruction) -> Result<Value> {
        let lane = self.small_query(Query::SubgroupLocalId);
        let operand = self.unsigned(instruction.word(4)?, Type::I32)?;
        Ok(match op {
            Spv::GroupNonUniformShuffleXor => self.b.alu(Alu::Xor, &[lane, operand]),
            Spv::GroupNonUniformShuffleUp => self.b.alu(Alu::ISub, &[lane, operand]),
            Spv::GroupNonUniformShuffleDown => self.b.alu(Alu::IAdd, &[lane, operand]),
            Spv::GroupNonUniformRotateKHR => {
                let size = match instruction.rest(5) {
                    &[cluster, ..] => self.cluster(cluster).map(|size| self.b.i32(size))?,
                    [] => self.small_query(Query::SubgroupMaxSize),
                };
                // Sizes are powers of two, so the low bits are the place within the cluster.
                let moved = self.b.alu(Alu::IAdd, &[lane, operand]);
                let low_bits = self.b.alu_imm(Alu::ISub, size, 1);
                let difference = self.b.alu(Alu::Xor, &[lane, moved]);
                let change = self.b.alu(Alu::And, &[difference, low_bits]);
                self.b.alu(Alu::Xor, &[lane, change])
            }
            _ => operand,
        })
    }

    /// Takes each part of the value `id` from another lane.
    pub(super) fn exchange(&mut self, collective: Collective, id: u32, source: &[Value]) -> Result<Values> {
        let parts = self.components(id)?;
        let part = |value: Value| {
            let ty = self.b[value].ty;
            self.b.push(Op::Subgroup(collective), ty, &[&[value], source].concat())
        };
        Ok(parts.into_iter().map(part).collect())
    }

    fn of_ballot(&mut self, name: &str, ballot: u32, more: &[Value]) -> Result<Value> {
        let args: Values = self.components(ballot)?.into_iter().chain(more.iter().copied()).collect();
        self.scalar_builtin(name, &args)
    }
}
