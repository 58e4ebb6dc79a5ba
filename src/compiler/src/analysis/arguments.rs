//! What a kernel makes of its by-value arguments: pointers, terms of addresses, and numbers that steer it.

use std::collections::{BTreeMap, BTreeSet};

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use super::{Cfg, Origins};
use crate::abi::{ArgumentWord, BranchInput, Displacement, Input};
use crate::ir::{Alu, Function, Op, Space, Terminator, Value};
use crate::signature::{ParameterKind, Signature};

/// A launch compares each of these with its allocation.
const MAX_DISPLACEMENTS: usize = 64;
/// How often, on average, an instruction may be met in the search for those.
const MAX_VISITS: usize = 8;

/// Follows values back to what they are computed from.
pub struct ArgumentUses<'f> {
    f: &'f Function,
    signature: &'f Signature,
    /// The arguments that each block's parameter is given.
    incoming: SecondaryMap<Value, Vec<Value>>,
    /// What is stored in `private` and `local` memory, and so may come back from any load of those.
    stored: Vec<Value>,
}

impl<'f> ArgumentUses<'f> {
    pub fn new(f: &'f Function, signature: &'f Signature) -> Self {
        let mut incoming = SecondaryMap::<Value, Vec<Value>>::new();
        for edge in f.blocks.values().flat_map(|block| block.terminator.edges()) {
            f[edge.to].params.iter().zip(&edge.args).for_each(|(&param, &arg)| incoming[param].push(arg));
        }
        let stores = f.instructions().filter(|&value| matches!(f[value].op, Op::Store(to) if !to.is_in(Space::Global)));
        let stored = stores.flat_map(|store| &f[store].args[1..]).copied().collect();
        Self { f, signature, incoming, stored }
    }

    /// The numbers that decide branches, and so may change how long the kernel runs.
    pub fn branch_inputs(&self) -> Vec<BranchInput> {
        let describe = |value: Value| {
            let (ArgumentWord { argument, word }, is_wide) = self.as_number(value)?;
            Some(BranchInput { argument, offset: 4 * u32::from(word), is_wide, is_float: self.f[value].ty.is_float() })
        };
        let numbers = self.numbers_behind(self.conditions().collect(), |_| true);
        Vec::from_iter(numbers.into_iter().filter_map(describe).collect::<BTreeSet<_>>())
    }

    /// The first word of each pointer in a by-value argument that an address is an offset from.
    pub fn embedded_pointers(&self) -> Vec<ArgumentWord> {
        let mut pending: Vec<_> = self.addresses().collect();
        let mut seen = FxHashSet::default();
        let mut found = BTreeSet::new();
        while let Some(value) = pending.pop() {
            if seen.insert(value) {
                found.extend(self.as_number(value).and_then(|(first, is_wide)| is_wide.then_some(first)));
                pending.extend(self.bases(value));
            }
        }
        Vec::from_iter(found)
    }

    /// The words that take part in integer arithmetic that leads to a branch, a choice, an address or a divisor.
    pub fn specialisable(&self) -> Vec<ArgumentWord> {
        let f = self.f;
        let steering = |value: Value| match f[value].op {
            Op::Alu(Alu::UDiv | Alu::SDiv | Alu::URem | Alu::SRem | Alu::Shl | Alu::LShr | Alu::AShr) => {
                Some(f[value].args[1])
            }
            Op::Alu(Alu::Select) => Some(f[value].args[0]),
            op => op.access().map(|_| f[value].args[0]),
        };
        let roots = self.conditions().chain(f.instructions().filter_map(steering)).collect();
        let pointers = self.embedded_pointers();
        let numbers = self.numbers_behind(roots, |value| !f[value].ty.is_float());
        let numbers = numbers.into_iter().filter_map(|value| self.as_number(value));
        let words = numbers.filter(|(first, _)| !pointers.contains(first)).flat_map(|(first, is_wide)| {
            (0..=u16::from(is_wide)).map(move |more| ArgumentWord { word: first.word + more, ..first })
        });
        words.collect::<BTreeSet<_>>().into_iter().take(u64::BITS as usize).collect()
    }

    /// The terms of addresses that by-value arguments and constants give. The embedded pointers must be inputs.
    pub fn displacements(&self) -> Option<Vec<Displacement>> {
        let f = self.f;
        let origins = Origins::new(f, &Cfg::new(f), self.signature);
        // A pointer in a private array shows its origin only once a launch has taken that array apart.
        if origins.stores_addresses() && self.addresses().any(|address| origins.of(address).is_none()) {
            return None;
        }
        let offsets = f.instructions().filter_map(|value| {
            let [base, offset] = f.operands_of(Alu::Offset, value)?;
            Some((origins.of(base)?, offset, 1i64))
        });
        let mut pending: Vec<_> = offsets.collect();
        let mut seen = FxHashSet::default();
        let mut found = BTreeSet::new();
        let mut visits_left = MAX_VISITS * f.nodes.len();
        let mut constants = BTreeMap::<Input, [i64; 2]>::new();
        while let Some(term @ (base, value, scale)) = pending.pop() {
            visits_left = visits_left.checked_sub(1)?;
            if !seen.insert(term) {
                continue;
            }
            match (f.bits(value), self.as_number(value)) {
                (Some(bits), _) => {
                    let bytes = f[value].ty.signed(bits).saturating_mul(scale);
                    let [least, most] = constants.entry(base).or_default();
                    *least = bytes.min(*least);
                    *most = bytes.max(*most);
                }
                (_, number @ Some(_)) => _ = found.insert(Displacement { base, number, scale }),
                _ => {
                    let scaled = |(term, factor)| (base, term, scale.saturating_mul(factor));
                    pending.extend(self.terms(value).into_iter().map(scaled));
                }
            }
        }
        for (base, extremes) in constants {
            let extremes = extremes.into_iter().filter(|&scale| scale != 0);
            found.extend(extremes.map(|scale| Displacement { base, number: None, scale }));
        }
        (found.len() <= MAX_DISPLACEMENTS).then(|| Vec::from_iter(found))
    }

    /// The values that an offset may be the sum of, each with its constant factor.
    fn terms(&self, value: Value) -> Vec<(Value, i64)> {
        let f = self.f;
        let node = &f[value];
        let constant = node.args.get(1).and_then(|&arg| f.bits(arg));
        // Where a constant is no term, as a mask or a bound is not, it does not count.
        let variables = || node.args.iter().filter(|&&arg| f.bits(arg).is_none()).map(|&arg| (arg, 1)).collect();
        let all = |values: &[Value]| values.iter().map(|&value| (value, 1)).collect();
        match (node.op, constant) {
            _ if !node.ty.is_int() => Vec::new(),
            (Op::Alu(Alu::IMul), Some(factor)) => vec![(node.args[0], node.ty.signed(factor))],
            (Op::Alu(Alu::Shl), Some(count)) => vec![(node.args[0], 1 << count.min(62))],
            (Op::Alu(Alu::ISub), _) => vec![(node.args[0], 1), (node.args[1], -1)],
            (Op::Alu(Alu::IAdd | Alu::WideSum | Alu::Select), _) => all(&node.args),
            (Op::Alu(_) | Op::Subgroup(_), _) => variables(),
            (Op::Load(access), _) if !access.is_in(Space::Global) => all(&self.stored),
            _ => all(&self.incoming[value]),
        }
    }

    fn conditions(&self) -> impl Iterator<Item = Value> {
        let terminators = self.f.blocks.values().map(|block| &block.terminator);
        terminators.filter_map(|end| if let Terminator::Branch(condition, _) = end { Some(*condition) } else { None })
    }

    /// Those of the accesses that may be to global memory.
    fn addresses(&self) -> impl Iterator<Item = Value> {
        let may_be_global = |op: Op| op.access().is_some_and(|it| it.is_in(Space::Global) || it.is_in(Space::Generic));
        self.f.instructions().filter(move |&value| may_be_global(self.f[value].op)).map(|value| self.f[value].args[0])
    }

    /// The addresses that an address may be an offset from, one step back.
    fn bases(&self, address: Value) -> &[Value] {
        match self.f[address].op {
            Op::Alu(Alu::Offset) | Op::Generic(_) => &self.f[address].args[..1],
            Op::Alu(Alu::Select) => &self.f[address].args[1..],
            _ => &self.incoming[address],
        }
    }

    /// The by-value numbers that `roots` are computed from, by way of values that `passes` accepts.
    fn numbers_behind(&self, roots: Vec<Value>, passes: impl Fn(Value) -> bool) -> Vec<Value> {
        let mut pending = roots;
        let mut stored = &self.stored[..];
        let mut seen = FxHashSet::default();
        let mut numbers = Vec::new();
        while let Some(value) = pending.pop() {
            if !passes(value) || !seen.insert(value) {
                continue;
            }
            match (self.as_number(value), self.f[value].op.access()) {
                (Some(_), _) => numbers.push(value),
                (_, Some(access)) if access.is_in(Space::Global) => {}
                (_, Some(_)) => pending.extend(std::mem::take(&mut stored)),
                _ => pending.extend(self.f[value].args.iter().chain(&self.incoming[value])),
            }
        }
        numbers
    }

    /// The word of a by-value argument that `value` is or starts with, and whether it has the next word too.
    fn as_number(&self, value: Value) -> Option<(ArgumentWord, bool)> {
        let bits = self.f.operands_of(Alu::Bitcast, value).map_or(value, |[bits]| bits);
        let number @ (first, _) = match self.f.argument_word(bits) {
            Some(word) => (word, false),
            None => (self.f.argument_pair(bits)?, true),
        };
        matches!(self.signature.parameters[first.argument as usize].kind, ParameterKind::Value { .. }).then_some(number)
    }
}
