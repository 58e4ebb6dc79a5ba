//! From Mesa 23, the time that lavapipe takes to compile a block grows with the square of its memory accesses, and it
//! sinks arithmetic into later blocks however many loaded values must then be kept.

use std::collections::BTreeSet;

use crate::abi::Input;
use crate::analysis::Cfg;
use crate::ir::{
    Access, Alu, Atomic, Builder, Edge, Function, Op, Ordering, Rewrite, Scope, Space, Terminator, Type, Value,
};

/// Enough that the breaks cost next to nothing at run time.
const MAX_WORDS_IN_BLOCK: usize = 256;
/// About the number of loads whose results no longer fit in registers.
const LOADS_WORTH_PINNING: usize = 8;

/// Ends a block after every [`MAX_WORDS_IN_BLOCK`] words of memory access, with a branch that is never taken and cannot
/// be flattened.
pub fn break_long_blocks(f: &mut Function) {
    let mut block = Function::ENTRY;
    let mut count = 0;
    f.rewrite(|b, value| {
        if b.block != block {
            count = 0;
        }
        if count >= MAX_WORDS_IN_BLOCK && b[value].op.access().is_some() {
            count = 0;
            let zero = b.input_word(Input::Zero, 0);
            let never = b.alu_imm(Alu::INe, zero, 0);
            b.if_then(never, |b| {
                let atomic = Op::Atomic(Atomic::Add, Access::new(Space::Global, 4), Ordering::relaxed(Scope::Device));
                let null = b.unsigned(zero, Type::I64);
                b.push(atomic, Type::I32, &[null, zero]);
            });
        }
        block = b.block;
        count += match b[value].op {
            Op::Load(_) => 1,
            Op::LoadVector(.., components) => components.into(),
            Op::Store(_) => b[value].args.len() - 1,
            _ => 0,
        };
        Rewrite::Keep
    });
}

/// After a block of [`LOADS_WORTH_PINNING`] loads or more, makes the branch that guards a store seem to depend on what
/// is stored.
///
/// Otherwise the driver sinks all the arithmetic into the branch, and spills every loaded value until then.
pub fn pin_stored_values(f: &mut Function) {
    let homes = Cfg::new(f).homes(f);
    for block in f.blocks.keys() {
        let Terminator::Branch(condition, edges) = f[block].terminator.clone() else { continue };
        if f[block].body.iter().filter(|&&value| matches!(f[value].op, Op::Load(_) | Op::LoadVector(..))).count()
            < LOADS_WORTH_PINNING
        {
            continue;
        }
        let ends_in_store =
            |edge: &&Edge| f[edge.to].body.last().is_some_and(|&last| matches!(f[last].op, Op::Store(_)));
        let guarded = edges.iter().filter(ends_in_store).flat_map(|edge| &f[edge.to].body);
        let is_computed_here = |&arg: &Value| homes[arg] == Some(block) && matches!(f[arg].op, Op::Alu(_));
        let inputs = guarded.flat_map(|&value| f[value].args.iter().copied()).filter(is_computed_here);
        let inputs: BTreeSet<_> = inputs.filter(|&input| f[input].ty != Type::Bool).collect();
        if inputs.is_empty() {
            continue;
        }
        let b = &mut Builder::new(f, block);
        let mut terms = [b.i32(0), b.input_word(Input::Zero, 0)];
        for input in inputs {
            let input =
                if b[input].ty == Type::F16 { b.push(Op::Alu(Alu::FResize), Type::F32, &[input]) } else { input };
            let bits = b.as_int(input);
            let word = b.unsigned(bits, Type::I32);
            // A narrow integer meets arithmetic only behind a barrier, as `widen_integers` left it.
            let word = if b[bits].ty.bits() < 32 { b.opaque(word) } else { word };
            terms[0] = b.alu(Alu::Or, &[terms[0], word]);
        }
        let zero = b.alu(Alu::And, &terms);
        let never = b.alu_imm(Alu::INe, zero, 0);
        let condition = b.alu(Alu::Xor, &[condition, never]);
        b.end(Terminator::Branch(condition, edges));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_broken_after_each_run_of_accesses() {
        let mut f = Function::new("f", Vec::new());
        let mut b = Builder::new(&mut f, Function::ENTRY);
        let address = b.input(Input::Argument(0));
        (0..2 * MAX_WORDS_IN_BLOCK + 1).for_each(|_| b.store(Access::new(Space::Global, 8), address, address));
        break_long_blocks(&mut f);
        let stores = f.blocks.values().map(|block| block.body.iter().filter(|&&v| matches!(f[v].op, Op::Store(_))));
        let counts: Vec<_> = stores.map(Iterator::count).filter(|&count| count > 0).collect();
        assert_eq!(counts, [MAX_WORDS_IN_BLOCK, MAX_WORDS_IN_BLOCK, 1]);
    }
}
