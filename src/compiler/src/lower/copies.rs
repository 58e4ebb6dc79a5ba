//! Replaces copies by loads and stores.
//!
//! It moves 64-bit words whatever the alignment; `split_misaligned` later narrows each side as far as it must.

use crate::data::Variables;
use crate::ir::{Access, Alu, Builder, Function, Node, Op, Rewrite, Type, Value, Values};

/// Copies up to this size have no loop, so that their slots can be promoted.
const MAX_STRAIGHT_BYTES: u64 = 256;
const BYTES_PER_ITERATION: u64 = 64;

#[derive(Clone, Copy)]
struct Transfer {
    to: (Access, Value),
    /// With no source, it writes zeros.
    from: Option<(Access, Value)>,
}

pub fn expand_copies(f: &mut Function, variables: &Variables) -> bool {
    f.rewrite(|b, value| {
        let Node { op: Op::Copy(write, read), args, .. } = b[value].clone() else { return Rewrite::Keep };
        // LLVM's translator spells `memset` as a copy from a constant.
        let is_zero = variables.constant_at(b, args[1]).is_some_and(|(variable, _)| variable.initializer.is_zero());
        let transfer = Transfer { to: (write, args[0]), from: (!is_zero).then_some((read, args[1])) };
        let size = args[2];
        let zero = b.i64(0);
        match b.bits(size) {
            Some(size @ ..=MAX_STRAIGHT_BYTES) => transfer.straight(b, size),
            Some(size) => {
                let whole = b.i64(size - size % BYTES_PER_ITERATION);
                transfer.looped(b, zero, whole, BYTES_PER_ITERATION);
                transfer.advanced(b, whole, BYTES_PER_ITERATION).straight(b, size % BYTES_PER_ITERATION);
            }
            None => {
                let whole = b.alu_imm(Alu::And, size, !7);
                transfer.looped(b, zero, whole, 8);
                transfer.looped(b, whole, size, 1);
            }
        }
        Rewrite::Remove
    })
}

impl Transfer {
    fn advanced(self, b: &mut Builder, bytes: Value, multiple_of: u64) -> Self {
        let mut advance =
            |(access, address): (Access, Value)| (access.after(multiple_of), b.alu(Alu::Offset, &[address, bytes]));
        Self { to: advance(self.to), from: self.from.map(advance) }
    }

    fn looped(self, b: &mut Builder, start: Value, end: Value, bytes: u64) {
        let bounds = [start, end].map(|bound| b.alu_imm(Alu::UDiv, bound, bytes));
        let one = b.i64(1);
        b.count([bounds[0], bounds[1], one], &[], |b, index, _| {
            let at = b.alu_imm(Alu::IMul, index, bytes);
            self.advanced(b, at, bytes).straight(b, bytes);
            Values::new()
        });
    }

    /// All loads come before all stores, which lets `vectorise_accesses` widen them.
    fn straight(self, b: &mut Builder, size: u64) {
        let mut pieces = Vec::new();
        let mut at = 0;
        while at < size {
            let ty = Type::int_within(size - at);
            let piece = match self.from {
                Some((access, base)) => {
                    let address = b.offset(base, at);
                    b.load(access.after(at), ty, address)
                }
                None => b.constant(ty, 0),
            };
            pieces.push((at, piece));
            at += ty.bytes();
        }
        for (at, piece) in pieces {
            let address = b.offset(self.to.1, at);
            b.store(self.to.0.after(at), address, piece);
        }
    }
}
