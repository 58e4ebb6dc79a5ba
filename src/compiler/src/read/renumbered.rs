//! Gives back to conversions the saturation and rounding that llvm-spirv 15 takes from them.
//!
//! When a phi has named a value before its instruction is made, that instruction is given the phi's id for it, but its
//! decorations stay on the id that it had first. Nothing defines that id. The tool hands ids out in order, so it is the
//! next unused one after that of the instruction before.

use std::collections::BTreeSet;

use rspirv::grammar::{INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::Op;
use rustc_hash::{FxHashMap, FxHashSet};

use super::arithmetic::conversion_signs;
use super::decode::{self, Id, Instruction};
use super::decorations::Decorations;
use crate::Error;

pub fn restore_decorations(words: &[u32], decorations: &mut FxHashMap<Id, Decorations>) -> Result<(), Error> {
    let instructions = || decode::instructions(words, decode::HEADER_WORDS);
    let is_conversion = |instruction: &Instruction| instruction.op().is_ok_and(|op| conversion_signs(op).is_some());
    let affecting = decorations.iter().filter(|(_, found)| found.saturated || found.rounding.is_some());
    let mut lost: FxHashSet<_> = affecting.map(|(&id, _)| id).collect();
    for conversion in instructions().filter(is_conversion) {
        lost.remove(conversion.operands.get(1).unwrap_or(&0));
    }
    if lost.is_empty() {
        return Ok(());
    }

    let defined: BTreeSet<_> = instructions().filter_map(result).collect();
    lost.retain(|id| !defined.contains(id));
    let mut awaited = FxHashSet::<Id>::default();
    let mut latest = 0;
    for (instruction, id) in instructions().filter_map(|instruction| Some((instruction, result(instruction)?))) {
        if instruction.is(Op::Phi) {
            awaited.extend(instruction.rest(2).iter().step_by(2));
        }
        // Labels and functions get their ids beforehand.
        if instruction.is(Op::Label) || instruction.is(Op::Function) {
            continue;
        } else if !awaited.contains(&id) {
            latest = id;
            continue;
        }
        latest = first_unused(&defined, latest);
        if is_conversion(&instruction) && lost.remove(&latest) {
            let found = decorations.remove(&latest).unwrap_or_default();
            decorations.entry(id).or_default().merge(found);
        }
    }
    if lost.is_empty() { Ok(()) } else { Err(Error::Container("it saturates or rounds a value that it never defines")) }
}

/// The least id after `id` that nothing defines.
fn first_unused(defined: &BTreeSet<Id>, id: Id) -> Id {
    let run = defined.range(id.saturating_add(1)..).zip(u64::from(id) + 1..).take_while(|&(&a, b)| u64::from(a) == b);
    run.last().map_or(id, |(&last, _)| last).saturating_add(1)
}

fn result(instruction: Instruction) -> Option<Id> {
    let operands = INSTRUCTION_TABLE.lookup_opcode(instruction.opcode)?.operands;
    instruction.word(operands.iter().take(2).position(|operand| operand.kind == OperandKind::IdResult)?).ok()
}
