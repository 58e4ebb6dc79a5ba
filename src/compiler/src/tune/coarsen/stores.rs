//! Stores the bytes or shorts of consecutive work-items as words, since the driver stores one lane at a time.

use crate::ir::{Access, Alu, Builder, Collective, Op, Space, System, Type, Value, Values};

const WORD: u64 = 4;

pub fn can_merge(bytes: u64, copies: u32) -> bool {
    bytes < WORD && bytes * u64::from(copies) >= WORD
}

/// Stores each copy's value where all lanes are active and the first one's `address` is a word's. Anywhere else, it
/// leaves the stores to `separately`.
pub fn merge(b: &mut Builder, address: Value, stored: &[Value], lanes: u32, mut separately: impl FnMut(&mut Builder)) {
    let bytes = b[stored[0]].ty.bytes();
    let lane = b.leaf(Op::System(System::Lane, 0), Type::I32);
    let terms = [b.unsigned(address, Type::I32), b.alu_imm(Alu::IMul, lane, bytes)];
    let start = b.alu(Alu::ISub, &terms);
    let excess = b.alu_imm(Alu::And, start, WORD - 1);
    let is_aligned = b.alu_imm(Alu::IEq, excess, 0);
    let ready = b.push(Op::Subgroup(Collective::Ballot(0)), Type::I32, &[is_aligned]);
    let all_ready = b.alu_imm(Alu::IEq, ready, (1 << lanes) - 1);
    b.if_else(all_ready, |b, taken| {
        if taken {
            let own = b.element(address, lane, WORD - bytes);
            for (row, pieces) in (0..).zip(stored.chunks((WORD / bytes) as usize)) {
                let at = b.offset(own, row * WORD * u64::from(lanes));
                let word = transpose(b, pieces, lane, lanes);
                b.store(Access::new(Space::Global, WORD), at, word);
            }
        } else {
            separately(b);
        }
        Values::new()
    });
}

/// Of all lanes' first pieces followed by all their second ones and so on, the word that falls to this lane.
fn transpose(b: &mut Builder, pieces: &[Value], lane: Value, lanes: u32) -> Value {
    let ty = b[pieces[0]].ty;
    let pack = |b: &mut Builder, pieces: Values| b.reinterpret(pieces, Type::I32)[0];
    let packed = pack(b, pieces.into());
    let first = b.alu_imm(Alu::IMul, lane, pieces.len() as u64);
    let copy = b.alu_imm(Alu::UDiv, first, lanes.into());
    let shift = b.alu_imm(Alu::IMul, copy, ty.bits().into());
    (0..pieces.len() as u64).fold(b.i32(0), |word, position| {
        let element = b.alu_imm(Alu::IAdd, first, position);
        let holder = b.alu_imm(Alu::URem, element, lanes.into());
        let theirs = b.push(Op::Subgroup(Collective::Shuffle), Type::I32, &[packed, holder]);
        let lowered = b.alu(Alu::LShr, &[theirs, shift]);
        let piece = b.alu_imm(Alu::And, lowered, ty.mask());
        let placed = b.alu_imm(Alu::Shl, piece, position * u64::from(ty.bits()));
        b.alu(Alu::Or, &[word, placed])
    })
}
