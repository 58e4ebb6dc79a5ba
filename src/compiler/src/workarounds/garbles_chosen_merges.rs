//! LLVM before 23, and so any lavapipe that is built on it, gets `c ? (a & MASK) | (b & ~MASK) : a` wrong on a CPU
//! with AVX-512. It makes one masked `vpternlog` of the merge and the choice, and gives that the wrong truth table.
//!
//! `copysign` and `bitselect` are such merges. The choice cannot be looked for, since the driver also makes one of each
//! assignment under a condition.

use rustc_hash::FxHashSet;

use crate::analysis::{Cfg, Uniformity};
use crate::ir::{Alu, Block, Function, Op, Rewrite, Value};

/// How far the search for a mask follows operands.
const MAX_DEPTH: u32 = 4;

/// Passes each merge through an operation that the driver cannot drop, which parts it from any choice.
pub fn make_merges_opaque(f: &mut Function) {
    let cfg = Cfg::new(f);
    let uniformity = Uniformity::new(f, &cfg, None);
    let mut merges = FxHashSet::default();
    for (block, contents) in &f.blocks {
        let search = Search { f, uniformity: &uniformity, block };
        merges.extend(contents.body.iter().copied().filter(|&value| search.is_merge(value)));
    }
    f.rewrite(|b, value| if merges.contains(&value) { b.make_result_opaque(value) } else { Rewrite::Keep });
}

struct Search<'a> {
    f: &'a Function,
    uniformity: &'a Uniformity<'a>,
    block: Block,
}

impl Search<'_> {
    fn is_merge(&self, value: Value) -> bool {
        let node = &self.f[value];
        let (Op::Alu(alu @ (Alu::Or | Alu::Xor | Alu::IAdd)), &[a, b]) = (node.op, &node.args[..]) else {
            return false;
        };
        if node.ty.bits() < 32 {
            return false;
        }
        if alu == Alu::Xor && (self.is_masked_difference(a, b) || self.is_masked_difference(b, a)) {
            return true;
        }
        // The driver may compute only the low word.
        let covers = |(a, b): (u64, u64)| {
            a | b == node.ty.mask() || ((a | b) as u32 == u32::MAX && a as u32 != u32::MAX && b as u32 != u32::MAX)
        };
        self.mask(a, MAX_DEPTH).zip(self.mask(b, MAX_DEPTH)).is_some_and(covers)
    }

    /// Whether `value` is `(other ^ x) & MASK`, with which `other` makes a merge in disguise.
    fn is_masked_difference(&self, value: Value, other: Value) -> bool {
        let differs = |&arg: &Value| self.f[arg].op == Op::Alu(Alu::Xor) && self.f[arg].args.contains(&other);
        self.mask(value, 1).is_some() && self.f[value].args.iter().any(differs)
    }

    /// The bits that `value` may have, if the driver may see it as something masked by a constant.
    fn mask(&self, value: Value, depth: u32) -> Option<u64> {
        let f = self.f;
        let depth = depth.checked_sub(1)?;
        let (Op::Alu(alu), args, all) = (f[value].op, &f[value].args, f[value].ty.mask()) else { return None };
        let of = |position: usize| self.mask(args[position], depth);
        match alu {
            // A mask that is the same in all lanes may be a constant once the driver has unrolled a loop.
            Alu::And => args
                .iter()
                .find_map(|&arg| f.bits(arg))
                .or_else(|| args.iter().any(|&arg| self.uniformity.is_uniform(arg, self.block)).then_some(all)),
            Alu::FAbs => Some(all >> 1),
            Alu::ZExt => Some(f[args[0]].ty.mask()),
            Alu::Bitcast | Alu::Narrow => of(0).map(|mask| mask & all),
            Alu::Or | Alu::Xor | Alu::IAdd => Some(of(0)? | of(1)?),
            Alu::ISub => of(1).map(|mask| !mask & all),
            Alu::Shl | Alu::LShr => {
                let is_shifted = matches!(f[args[0]].op, Op::Alu(Alu::Shl | Alu::LShr | Alu::AShr));
                let mask = of(0).or(is_shifted.then_some(all))?;
                let by = f.bits(args[1])? as u32;
                Some(if alu == Alu::Shl { mask.wrapping_shl(by) & all } else { mask.wrapping_shr(by) })
            }
            _ => None,
        }
    }
}
