//! Random changes to inputs.

use scoria_conformance::Random;

use crate::compiler::GENERATOR_WORD;

const HEADER_WORDS: usize = 5;
const EDGES: [u32; 9] = [0, 1, 2, 8, 64, 0xffff, 1 << 20, 1 << 31, u32::MAX];

/// Changes, removes or repeats a few bytes.
pub fn bytes(input: &[u8], random: &mut Random) -> Vec<u8> {
    let mut bytes = input.to_vec();
    for _ in 0..=random.below(3) {
        let start = random.below(bytes.len() + 1);
        let end = bytes.len().min(start + random.below(5));
        let new = match random.below(3) {
            0 => vec![random.bits() as u8; end - start],
            1 => Vec::new(),
            _ => bytes[start..end].repeat(2),
        };
        bytes.splice(start..end, new);
    }
    bytes
}

/// Changes a SPIR-V module so that it still splits into instructions, and often still means something.
pub fn instructions(input: &[u8], random: &mut Random) -> Vec<u8> {
    let words: Vec<_> = input.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
    let Some((header, mut rest)) = words.split_at_checked(HEADER_WORDS) else { return input.into() };
    let mut header = header.to_vec();
    let mut all = Vec::new();
    while let Some(words) = rest.first().and_then(|first| rest.split_off(..(first >> 16).max(1) as usize)) {
        all.push((words[0] & 0xffff, words[1..].to_vec()));
    }
    if random.below(4) == 0 {
        header[GENERATOR_WORD] = random.bits() as u32;
    }
    for _ in 0..=random.below(2).min(all.len()) {
        change(&mut all, random);
    }
    let encode = |(opcode, operands): (u32, Vec<u32>)| [vec![(operands.len() as u32 + 1) << 16 | opcode], operands];
    header.into_iter().chain(all.into_iter().flat_map(encode).flatten()).flat_map(u32::to_le_bytes).collect()
}

fn change(all: &mut Vec<(u32, Vec<u32>)>, random: &mut Random) {
    if all.is_empty() {
        return;
    }
    let at = random.below(all.len());
    // An instruction of the same kind has operands that may fit, and a near one has values that are in scope.
    let alike: Vec<_> = (0..all.len()).filter(|&other| all[other].0 == all[at].0).collect();
    let near = (at + random.below(9)).saturating_sub(6).min(all.len() - 1);
    let like = all[random.pick(&alike)].clone();
    let near = all[near].clone();
    let kind = random.below(12);
    let position = random.below(all[at].1.len().max(1));
    match (kind, all[at].1.get_mut(position)) {
        (0..3, Some(operand)) => *operand = like.1.get(position).copied().unwrap_or(0),
        (3 | 4, Some(operand)) => *operand = near.1.get(random.below(2)).copied().unwrap_or(0),
        (5, Some(operand)) => *operand = operand.wrapping_add_signed(random.below(9) as i32 - 4),
        (6, Some(operand)) => *operand = random.pick(&EDGES),
        (7, _) => all[at].0 = (all[at].0 + random.below(17) as u32).saturating_sub(8) & 0xffff,
        (8, _) => all[at].0 = random.below(400) as u32,
        (9, _) => all[at].1.resize(position + random.below(3), 1),
        (10, _) => all.insert(at, near),
        _ => drop(all.remove(at)),
    }
}
