//! Computes 64-bit integers as pairs of words, for a device that lacks them.
//!
//! Leaves: such integers only put together, taken apart, selected, moved between lanes, loaded and stored, which the
//! emitter does with vectors of two words. A half that nothing uses is dead code, so 32-bit work stays in 32 bits.

use super::subgroups::identity;
use crate::ir::{Alu, Builder, Collective, Function, Node, Op, Rewrite, Scan, System, Type, Value, Values};

/// The low word, then the high one.
type Pair = [Value; 2];

pub fn lower_int64(f: &mut Function, subgroup_size: u32) -> bool {
    f.rewrite(|b, value| {
        let Node { op, ty, args } = b[value].clone();
        let takes_long = args.first().is_some_and(|&first| b[first].ty == Type::I64);
        let result = match op {
            Op::Alu(Alu::Concat | Alu::Bitcast | Alu::Select) => return Rewrite::Keep,
            Op::Alu(alu @ (Alu::Narrow | Alu::High)) if takes_long => {
                if ty == Type::I32 && !matches!(b[args[0]].op, Op::Const(_) | Op::Alu(Alu::Concat)) {
                    return Rewrite::Keep;
                }
                let half = split(b, args[0])[usize::from(alu == Alu::High)];
                return Rewrite::Replace(b.unsigned(half, ty));
            }
            Op::Alu(alu @ (Alu::UToF | Alu::SToF)) if takes_long => {
                let whole = split(b, args[0]);
                return Rewrite::Replace(to_real(b, whole, alu == Alu::SToF, ty));
            }
            Op::Alu(alu) if takes_long && alu.is_comparison() => {
                let [x, y] = [args[0], args[1]].map(|arg| split(b, arg));
                return Rewrite::Replace(compare(b, alu, x, y));
            }
            _ if ty != Type::I64 => return Rewrite::Keep,
            Op::Alu(extend @ (Alu::ZExt | Alu::SExt)) => {
                let low = b.resize(extend, args[0], Type::I32);
                [low, if extend == Alu::SExt { b.alu_imm(Alu::AShr, low, 31) } else { b.i32(0) }]
            }
            Op::Alu(alu @ (Alu::FToU | Alu::FToS)) => from_real(b, args[0], alu == Alu::FToS),
            Op::Alu(alu) => {
                let [x, y] = [args[0], args[1]].map(|arg| split(b, arg));
                compute(b, alu, x, y)
            }
            Op::Subgroup(Collective::Combine(alu, scan)) => {
                let own = split(b, args[0]);
                combine(b, alu, scan, own, subgroup_size)
            }
            _ => return Rewrite::Keep,
        };
        Rewrite::Replace(b.concat(result[0], result[1]))
    })
}

/// Does only the divisions that way, for a driver that has all else.
pub fn split_long_divisions(f: &mut Function) -> bool {
    f.rewrite(|b, value| match b[value].clone() {
        Node { op: Op::Alu(alu @ (Alu::UDiv | Alu::URem | Alu::SDiv | Alu::SRem)), ty: Type::I64, args } => {
            let [x, y] = [args[0], args[1]].map(|arg| split(b, arg));
            let [low, high] = compute(b, alu, x, y);
            Rewrite::Replace(b.concat(low, high))
        }
        _ => Rewrite::Keep,
    })
}

fn split(b: &mut Builder, value: Value) -> Pair {
    match b[value].op {
        Op::Const(bits) => constant(b, bits),
        Op::Alu(Alu::Concat) => [b[value].args[0], b[value].args[1]],
        _ => b.halves(value),
    }
}

fn constant(b: &mut Builder, bits: u64) -> Pair {
    [b.i32(bits as u32), b.i32((bits >> 32) as u32)]
}

fn select(b: &mut Builder, condition: Value, then: Pair, otherwise: Pair) -> Pair {
    [0, 1].map(|half| b.select(condition, then[half], otherwise[half]))
}

fn as_word(b: &mut Builder, condition: Value) -> Value {
    let [one, zero] = [1, 0].map(|bits| b.i32(bits));
    b.select(condition, one, zero)
}

fn compare(b: &mut Builder, alu: Alu, x: Pair, y: Pair) -> Value {
    use Alu::*;
    if let IEq | INe = alu {
        let halves = [0, 1].map(|half| b.alu(alu, &[x[half], y[half]]));
        return b.alu(if alu == IEq { And } else { Or }, &halves);
    }
    let by_low = b.alu(if matches!(alu, ULt | SLt) { ULt } else { ULe }, &[x[0], y[0]]);
    let (is_tie, by_high) = (b.alu(IEq, &[x[1], y[1]]), b.alu(alu, &[x[1], y[1]]));
    b.select(is_tie, by_low, by_high)
}

fn compute(b: &mut Builder, alu: Alu, x: Pair, y: Pair) -> Pair {
    use Alu::*;
    match alu {
        And | Or | Xor => [0, 1].map(|half| b.alu(alu, &[x[half], y[half]])),
        IAdd | Offset | ISub => {
            let alu = if alu == ISub { ISub } else { IAdd };
            let [low, high] = [0, 1].map(|half| b.alu(alu, &[x[half], y[half]]));
            let wraps = b.alu(ULt, &if alu == ISub { [x[0], y[0]] } else { [low, x[0]] });
            let carry = as_word(b, wraps);
            [low, b.alu(alu, &[high, carry])]
        }
        IMul => {
            let [low, high] = product(b, x[0], y[0]);
            let terms = [b.alu(IMul, &[x[0], y[1]]), b.alu(IMul, &[x[1], y[0]])];
            [low, terms.into_iter().fold(high, |sum, term| b.alu(IAdd, &[sum, term]))]
        }
        UMulHi | SMulHi => high_product(b, x, y, alu == SMulHi),
        Shl | LShr | AShr => shift(b, alu, x, y[0]),
        UMin | UMax | SMin | SMax => {
            let is_less = compare(b, if matches!(alu, UMin | UMax) { ULt } else { SLt }, x, y);
            if matches!(alu, UMin | SMin) { select(b, is_less, x, y) } else { select(b, is_less, y, x) }
        }
        UDiv | URem => divide(b, x, y)[usize::from(alu == URem)],
        SDiv | SRem => {
            let signs = [x, y].map(|own| b.alu_imm(AShr, own[1], 31));
            let [x, y] = [(x, signs[0]), (y, signs[1])].map(|(own, sign)| with_sign(b, own, sign));
            let [quotient, remainder] = divide(b, x, y);
            let (result, sign) = if alu == SRem { (remainder, signs[0]) } else { (quotient, b.alu(Xor, &signs)) };
            with_sign(b, result, sign)
        }
        _ => unreachable!("Vulkan has {alu} only for 32 bits"),
    }
}

/// Negates `x` if `sign` is all ones, and keeps it if that is zero.
fn with_sign(b: &mut Builder, x: Pair, sign: Value) -> Pair {
    let flipped = compute(b, Alu::Xor, x, [sign; 2]);
    compute(b, Alu::ISub, flipped, [sign; 2])
}

fn product(b: &mut Builder, x: Value, y: Value) -> Pair {
    [Alu::IMul, Alu::UMulHi].map(|alu| b.alu(alu, &[x, y]))
}

fn high_product(b: &mut Builder, x: Pair, y: Pair, is_signed: bool) -> Pair {
    let zero = b.i32(0);
    // No product of words plus two words overflows a pair.
    let mut product_plus = |x, y, words: &[Value]| {
        let first = product(b, x, y);
        words.iter().fold(first, |sum, &word| compute(b, Alu::IAdd, sum, [word, zero]))
    };
    let lowest = product_plus(x[0], y[0], &[]);
    let first = product_plus(x[1], y[0], &lowest[1..]);
    let second = product_plus(x[0], y[1], &first[..1]);
    let unsigned = product_plus(x[1], y[1], &[first[1], second[1]]);
    [(x, y), (y, x)].into_iter().filter(|_| is_signed).fold(unsigned, |result, (own, other)| {
        let sign = b.alu_imm(Alu::AShr, own[1], 31);
        let excess = compute(b, Alu::And, other, [sign; 2]);
        compute(b, Alu::ISub, result, excess)
    })
}

fn shift(b: &mut Builder, alu: Alu, x: Pair, count: Value) -> Pair {
    use Alu::*;
    // Bits pass from the word that `leads` into the one that `follows`.
    let (leads, follows, ahead, back) = if alu == Shl { (0, 1, Shl, LShr) } else { (1, 0, LShr, Shl) };
    let within = b.alu_imm(And, count, 31);
    let once = b.alu_imm(back, x[leads], 1);
    let rest = b.alu_imm(Xor, within, 31);
    let parts = [b.alu(ahead, &[x[follows], within]), b.alu(back, &[once, rest])];
    let mut near = x;
    let mut far = x;
    (near[leads], near[follows]) = (b.alu(alu, &[x[leads], within]), b.alu(Or, &parts));
    (far[leads], far[follows]) = (if alu == AShr { b.alu_imm(AShr, x[1], 31) } else { b.i32(0) }, near[leads]);
    let is_near = b.alu_imm(ULt, count, 32);
    select(b, is_near, near, far)
}

/// The quotient and the remainder. Numbers that fit in a word take one division, and others a step for each bit.
fn divide(b: &mut Builder, x: Pair, y: Pair) -> [Pair; 2] {
    let zero = b.i32(0);
    let one = b.i32(1);
    let highs = b.alu(Alu::Or, &[x[1], y[1]]);
    let are_short = b.alu(Alu::IEq, &[highs, zero]);
    let words = b.if_else(are_short, |b, are_short| {
        if are_short {
            let [quotient, remainder] = [Alu::UDiv, Alu::URem].map(|alu| b.alu(alu, &[x[0], y[0]]));
            return Values::from_slice(&[quotient, zero, remainder, zero]);
        }
        let bits = b.i32(u64::BITS);
        // The dividend leaves the quotient's words as the quotient comes in.
        b.count([zero, bits, one], &[x[0], x[1], zero, zero], |b, _, state| {
            let next = b.alu_imm(Alu::LShr, state[1], 31);
            let [mut quotient, mut remainder] = [0, 2].map(|at| shift(b, Alu::Shl, [state[at], state[at + 1]], one));
            remainder[0] = b.alu(Alu::Or, &[remainder[0], next]);
            let fits = compare(b, Alu::ULe, y, remainder);
            let less = compute(b, Alu::ISub, remainder, y);
            let bit = as_word(b, fits);
            quotient[0] = b.alu(Alu::Or, &[quotient[0], bit]);
            quotient.into_iter().chain(select(b, fits, less, remainder)).collect()
        })
    });
    [[words[0], words[1]], [words[2], words[3]]]
}

/// Converts an unsigned 64-bit integer through its words.
pub fn long_to_float(b: &mut Builder, long: Value, ty: Type) -> Value {
    let words = split(b, long);
    to_real(b, words, false, ty)
}

/// Rounds once, as the device does for a word.
fn to_real(b: &mut Builder, x: Pair, is_signed: bool, ty: Type) -> Value {
    use Alu::*;
    if ty == Type::F64 {
        let low = b.push(Op::Alu(UToF), ty, &x[..1]);
        let high = b.push(Op::Alu(if is_signed { SToF } else { UToF }), ty, &x[1..]);
        let factors = [high, b.power_of_two(ty, 32)];
        let high = b.alu(FMul, &factors);
        return b.alu(FAdd, &[high, low]);
    }
    let sign = if is_signed { b.alu_imm(AShr, x[1], 31) } else { b.i32(0) };
    let x = with_sign(b, x, sign);
    // The 32 leading bits round as all do, if the last of them also stands for the rest.
    let top = b.alu(FindMsb, &x[1..]);
    let dropped = b.alu_imm(IAdd, top, 1);
    let kept = shift(b, LShr, x, dropped);
    let restored = shift(b, Shl, kept, dropped);
    let is_inexact = b.alu(INe, &[restored[0], x[0]]);
    let parts = [kept[0], as_word(b, is_inexact)];
    let leading = b.alu(Or, &parts);
    let rounded = b.push(Op::Alu(UToF), Type::F32, &[leading]);
    let terms = [b.as_int(rounded), b.alu_imm(Shl, dropped, 23)];
    let parts = [b.alu(IAdd, &terms), b.alu_imm(Shl, sign, 31)];
    let bits = b.alu(Or, &parts);
    let single = b.bitcast(bits, Type::F32);
    // A float holds exactly every integer that a half can reach.
    if ty == Type::F32 { single } else { b.push(Op::Alu(FResize), ty, &[single]) }
}

/// Rounds toward zero. Every step is exact.
fn from_real(b: &mut Builder, x: Value, is_signed: bool) -> Pair {
    use Alu::*;
    let x = if b[x].ty == Type::F16 { b.push(Op::Alu(FResize), Type::F32, &[x]) } else { x };
    let ty = b[x].ty;
    let size = b.alu(FAbs, &[x]);
    let [down, up] = [-32, 32].map(|exponent| b.power_of_two(ty, exponent));
    let scaled = b.alu(FMul, &[size, down]);
    // Lavapipe 26 gets `Trunc` of a large double wrong.
    let high = b.alu(Floor, &[scaled]);
    let whole = b.alu(FMul, &[high, up]);
    let low = b.alu(FSub, &[size, whole]);
    let magnitude = [low, high].map(|half| b.push(Op::Alu(FToU), Type::I32, &[half]));
    let top = if ty == Type::F64 { b.halves(x)[1] } else { b.as_int(x) };
    let sign = if is_signed { b.alu_imm(AShr, top, 31) } else { b.i32(0) };
    with_sign(b, magnitude, sign)
}

/// A reduction or a scan, which visits each lane in turn.
fn combine(b: &mut Builder, alu: Alu, scan: Scan, own: Pair, size: u32) -> Pair {
    use Alu::*;
    let lane = b.leaf(Op::System(System::Lane, 0), Type::I32);
    let yes = b.constant(Type::Bool, 1);
    (0..size.div_ceil(32)).fold(constant(b, identity(alu, Type::I64)), |so_far, word| {
        let active = b.push(Op::Subgroup(Collective::Ballot(word as u8)), Type::I32, &[yes]);
        let bounds = [32 * word, size.min(32 * word + 32), 1].map(|bound| b.i32(bound));
        let result = b.count(bounds, &so_far, |b, other, so_far| {
            let theirs = own.map(|half| b.push(Op::Subgroup(Collective::Shuffle), Type::I32, &[half, other]));
            let so_far = [so_far[0], so_far[1]];
            let place = b.alu_imm(And, other, 31);
            let shifted = b.alu(LShr, &[active, place]);
            let bit = b.alu_imm(And, shifted, 1);
            let is_wanted = match scan {
                Scan::Reduce => yes,
                Scan::Inclusive => b.alu(ULe, &[other, lane]),
                Scan::Exclusive => b.alu(ULt, &[other, lane]),
            };
            let terms = [b.alu_imm(INe, bit, 0), is_wanted];
            let counts = b.alu(And, &terms);
            let joined = compute(b, alu, so_far, theirs);
            Values::from_slice(&select(b, counts, joined, so_far))
        });
        [result[0], result[1]]
    })
}
