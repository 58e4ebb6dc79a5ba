//! The low bits of integers and addresses that are the same on every path, and so how aligned an address is.

use cranelift_entity::SecondaryMap;

use super::Cfg;
use crate::ir::{Alu, Function, Op, Value};

/// Each round can only lose bits, and real loops settle in three. After these, nothing is claimed.
const MAX_ROUNDS: usize = 12;

/// The lowest `count` bits of a number. The others in `bits` are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct LowBits {
    count: u32,
    bits: u32,
}

impl LowBits {
    fn new(count: u32, bits: u32) -> Self {
        let count = count.min(u32::BITS);
        Self { count, bits: bits & u32::MAX.checked_shr(u32::BITS - count).unwrap_or(0) }
    }

    fn zeros(self) -> u32 {
        self.bits.trailing_zeros().min(self.count)
    }

    fn join(self, other: Self) -> Self {
        Self::new(self.count.min(other.count).min((self.bits ^ other.bits).trailing_zeros()), self.bits)
    }

    fn times(self, other: Self) -> Self {
        Self::new((self.count + other.zeros()).min(other.count + self.zeros()), self.bits.wrapping_mul(other.bits))
    }
}

pub struct KnownBits(SecondaryMap<Value, Option<LowBits>>);

impl KnownBits {
    /// `given` tells of the values that the launch makes multiples of some power of two.
    pub fn new(f: &Function, cfg: &Cfg, given: impl Fn(Value) -> Option<u32>) -> Self {
        let mut known = Self(SecondaryMap::new());
        for value in f.used_leaves().into_iter().chain(f[Function::ENTRY].params.iter().copied()) {
            known.0[value] = Some(known.compute(f, value, &given));
        }
        if (0..MAX_ROUNDS).all(|_| known.sweep(f, cfg, &given)) {
            known.0.clear();
        }
        known
    }

    /// A power of two, up to 128, that divides `value`.
    pub fn alignment(&self, value: Value) -> u8 {
        1 << self.of(value).zeros().min(7)
    }

    fn of(&self, value: Value) -> LowBits {
        self.0[value].unwrap_or_default()
    }

    /// Returns whether a block's parameter changed.
    fn sweep(&mut self, f: &Function, cfg: &Cfg, given: &impl Fn(Value) -> Option<u32>) -> bool {
        let mut changed = false;
        for &block in &cfg.order {
            for &value in &f[block].body {
                self.0[value] = Some(self.compute(f, value, given));
            }
            for edge in f[block].terminator.edges() {
                for (&param, &arg) in f[edge.to].params.iter().zip(&edge.args) {
                    let passed = self.of(arg);
                    let joined = Some(self.0[param].map_or(passed, |so_far| so_far.join(passed)));
                    let is_behind = cfg.rank(edge.to) <= cfg.rank(block);
                    changed |= std::mem::replace(&mut self.0[param], joined) != joined && is_behind;
                }
            }
        }
        changed
    }

    fn compute(&self, f: &Function, value: Value, given: &impl Fn(Value) -> Option<u32>) -> LowBits {
        let node = &f[value];
        if let Some(multiple) = given(value) {
            return LowBits::new(multiple.trailing_zeros(), 0);
        }
        let alu = match node.op {
            Op::Const(bits) => return LowBits::new(node.ty.bits(), bits as u32),
            Op::Alu(alu) if node.ty.is_int() => alu,
            _ => return LowBits::default(),
        };
        let x = self.of(node.args[0]);
        let y = node.args.get(1).map_or(x, |&arg| self.of(arg));
        let common = x.count.min(y.count);
        let shift =
            node.args.get(1).and_then(|&arg| f.bits(arg)).filter(|&count| count < node.ty.bits().min(32).into());
        let result = match (alu, shift.map(|count| count as u32)) {
            (Alu::IAdd | Alu::Offset, _) => LowBits::new(common, x.bits.wrapping_add(y.bits)),
            (Alu::ISub, _) => LowBits::new(common, x.bits.wrapping_sub(y.bits)),
            (Alu::IMul, _) => x.times(y),
            (Alu::And, _) => LowBits::new(common.max(x.zeros()).max(y.zeros()), x.bits & y.bits),
            (Alu::Or, _) => LowBits::new(common, x.bits | y.bits),
            (Alu::Xor, _) => LowBits::new(common, x.bits ^ y.bits),
            (Alu::Shl, Some(count)) => LowBits::new(x.count + count, x.bits << count),
            (Alu::Shl, None) => LowBits::new(x.zeros(), 0),
            (Alu::LShr | Alu::AShr, Some(count)) => LowBits::new(x.count.saturating_sub(count), x.bits >> count),
            (Alu::ZExt | Alu::SExt | Alu::Narrow | Alu::Concat, _) => x,
            (Alu::SMin | Alu::SMax | Alu::UMin | Alu::UMax, _) => x.join(y),
            (Alu::Select, _) => y.join(self.of(node.args[2])),
            _ => LowBits::default(),
        };
        LowBits::new(result.count.min(node.ty.bits()), result.bits)
    }
}
