//! Makes each address a uniform base, a 32-bit offset and a small constant, which is the form that GPUs' accesses take.
//!
//! An access stays within its object, and the launch shows that no object has 2³¹ bytes. So the low 32 bits of its
//! offset are all that matter, and however they wrap on the way, its terms may be regrouped at will: those that differ
//! among lanes, those that a scalar unit can add up, and constants. The base lies [`BIAS`] early, so that an offset is
//! never negative. For `a[i + n]` and `a[i + n + 1]`, where `i` is `first + lane`:
//!
//! ```text
//! offset = (lane << 2) + ((first << 2) + (n << 2) + BIAS)
//! load biased + zext offset
//! load biased + zext offset + 4
//! ```

use std::collections::BTreeMap;
use std::mem::take;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::abi::{BIAS, Input, LaunchKey, MAX_NEAR_BYTES, Object};
use crate::analysis::{Cfg, Origins, Uniformity};
use crate::ir::{Alu, Builder, Function, Op, Rewrite, Space, Type, Value};
use crate::optimise::simplify;
use crate::signature::Signature;

/// The low 32 bits of a number, or of an address's distance from its biased base, as a sum.
#[derive(Clone, Copy, Default)]
struct Terms {
    varying: Option<Value>,
    uniform: Option<Value>,
    constant: u32,
}

pub fn shorten_addresses(f: &mut Function, signature: &Signature, key: &LaunchKey) -> bool {
    let cfg = Cfg::new(f);
    let origins = Origins::in_launch(f, &cfg, signature, key);
    let movable = |value: Value| {
        f[value].op.access().filter(|access| access.is_in(Space::Global))?;
        let address = f[value].args[0];
        let is_fixed = f.as_input(f.base_and_offset(address).0).is_some();
        Some((value, address, Object::at(origins.of(address).filter(|_| !is_fixed)?)?))
    };
    let accesses: Vec<_> = cfg.order.iter().flat_map(|&block| &f[block].body).filter_map(|&v| movable(v)).collect();
    if accesses.is_empty() {
        return false;
    }
    let terms = split(f, &cfg, &origins, accesses.iter().map(|&(_, address, _)| address).collect());
    // Equal terms become one value, by which the accesses that differ only in a constant find one another.
    simplify(f);

    let key = |f: &Function, Terms { varying, uniform, constant }: Terms| {
        // The order must not wrap near the two usual constants, which are zero and the bias.
        ([varying, uniform].map(|term| term.map(|term| f.resolve(term))), constant.wrapping_add(1 << 30))
    };
    let mut anchors: BTreeMap<_, _> = accesses.iter().map(|&(_, address, _)| (key(f, terms[address]), 0)).collect();
    let mut first = None;
    for (&(variables, constant), anchor) in &mut anchors {
        let is_near =
            |&(same, start): &(_, u32)| same == variables && u64::from(constant - start) < BIAS - MAX_NEAR_BYTES;
        *anchor = first.insert(first.filter(is_near).unwrap_or((variables, constant))).1;
    }

    // An address is made where the old one was, which may be outside a loop.
    let mut sites = FxHashMap::default();
    let mut plans = FxHashMap::default();
    let mut made = FxHashMap::default();
    for &(access, address, object) in &accesses {
        let site = if matches!(f[address].op, Op::Alu(_)) { address } else { access };
        let (variables @ [varying, uniform], constant) = key(f, terms[address]);
        let anchor = anchors[&(variables, constant)];
        sites.insert(access, site);
        plans.insert(
            site,
            (object, Terms { varying, uniform, constant: anchor.wrapping_sub(1 << 30) }, constant - anchor),
        );
    }
    f.rewrite(|b, value| {
        if let Some(&(object, terms, rest)) = plans.get(&value) {
            let offset = offset(b, terms);
            let terms = [b.input(Input::Biased(object)), b.unsigned(offset, Type::I64)];
            let address = b.alu(Alu::Offset, &terms);
            made.insert(value, b.offset(address, rest.into()));
        }
        if let Some(address) = sites.get(&value).and_then(|site| made.get(site)) {
            b[value].args[0] = *address;
        }
        Rewrite::Keep
    });
    true
}

/// The sum, with one addition in each lane.
fn offset(b: &mut Builder, terms: Terms) -> Value {
    let mut fixed = b.i32(terms.constant);
    if terms.varying.is_some() && terms.uniform.is_some() && terms.constant != 0 {
        // Optimisers move a constant to the end of a sum, where each lane would have to add it.
        let args = [b.input_word(Input::Zero, 0), fixed];
        fixed = b.alu(Alu::Xor, &args);
    }
    [terms.uniform, terms.varying].into_iter().flatten().fold(fixed, |sum, term| b.alu(Alu::IAdd, &[sum, term]))
}

/// The operands whose terms those of `value` are made of.
fn parts<'f>(f: &'f Function, origins: &Origins, value: Value) -> &'f [Value] {
    let node = &f[value];
    match node.op {
        _ if !matches!(node.ty, Type::I32 | Type::I64) || f.as_input(value).is_some() => &[],
        Op::Alu(Alu::IAdd | Alu::ISub | Alu::IMul | Alu::Offset) => &node.args,
        Op::Alu(Alu::Shl) if f.bits(node.args[1]).is_some_and(|count| count < 32) => &node.args[..1],
        Op::Alu(Alu::ZExt | Alu::SExt | Alu::Narrow | Alu::Concat) if f[node.args[0]].ty.bits() >= 32 => {
            &node.args[..1]
        }
        Op::Alu(Alu::Select) if origins.of(value).is_some() => &node.args[1..],
        _ => &[],
    }
}

/// Computes the terms of `addresses`, each beside the value that it comes from.
fn split(f: &mut Function, cfg: &Cfg, origins: &Origins, addresses: Vec<Value>) -> SecondaryMap<Value, Terms> {
    let uniformity = Uniformity::new(f, cfg, None);
    let homes = cfg.homes(f);
    let mut needed = SecondaryMap::<Value, bool>::new();
    let mut pending = addresses;
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut needed[value], true) {
            continue;
        }
        pending.extend(parts(f, origins, value));
        if let Some(home) = homes[value].filter(|_| origins.of(value).is_some())
            && let Some(position) = f[home].params.iter().position(|&param| param == value)
        {
            let edges = cfg.predecessors(home).iter().flat_map(|&source| f[source].terminator.edges());
            pending.extend(edges.filter(|edge| edge.to == home).map(|edge| edge.args[position]));
        }
    }

    let mut terms = SecondaryMap::<Value, Terms>::new();
    // For each new parameter: its block, and the position of the address whose offset it holds.
    let mut carried = Vec::new();
    let leaves = f.used_leaves();
    for &block in &cfg.order {
        let params = f[block].params.clone();
        let body = take(&mut f[block].body);
        let b = &mut Builder::new(f, block);
        let whole = |value: Value, low: Value| match uniformity.is_uniform(value, block) {
            true => Terms { uniform: Some(low), ..Terms::default() },
            false => Terms { varying: Some(low), ..Terms::default() },
        };
        let given = if block == Function::ENTRY { &leaves } else { &params };
        for (position, &value) in given.iter().enumerate().filter(|&(_, &value)| needed[value]) {
            terms[value] = match b.bits(value) {
                Some(bits) => Terms { constant: bits as u32, ..Terms::default() },
                None if origins.of(value).is_some() => {
                    carried.push((block, position));
                    whole(value, b.add_param(block, Type::I32))
                }
                None => whole(value, b.unsigned(value, Type::I32)),
            };
        }
        for value in body {
            b.place(value);
            if !needed[value] {
                continue;
            }
            let placed_at = b[block].body.len() - 1;
            // An address that serves as a number counts whole, and not from its base.
            let is_base = |position| origins.of(value).is_some() && (position == 0 || b[value].args.len() == 3);
            let parts: Vec<_> = (0..).zip(parts(b, origins, value)).map(|(at, &part)| (part, is_base(at))).collect();
            let terms_of = |(part, is_base): (Value, bool)| match origins.of(part) {
                Some(_) if !is_base => whole(part, b.unsigned(part, Type::I32)),
                _ => terms[part],
            };
            let parts: Vec<_> = parts.into_iter().map(terms_of).collect();
            terms[value] = match (b[value].op, &parts[..]) {
                (_, []) if origins.of(value).is_some() => Terms { constant: BIAS as u32, ..Terms::default() },
                (_, []) => whole(value, b.unsigned(value, Type::I32)),
                (Op::Alu(Alu::IAdd | Alu::Offset), &[x, y]) => x.combine(b, Alu::IAdd, y),
                (Op::Alu(Alu::ISub), &[x, y]) => x.combine(b, Alu::ISub, y),
                (Op::Alu(Alu::IMul), &[x, y]) => x
                    .times(b, y)
                    .or_else(|| y.times(b, x))
                    .unwrap_or_else(|| whole(value, b.unsigned(value, Type::I32))),
                (Op::Alu(Alu::Shl), &[x]) => x.scaled(b, 1 << b.bits(b[value].args[1]).unwrap_or(0)),
                (Op::Alu(Alu::Select), &[x, y]) => {
                    let (condition, [x, y]) = (b[value].args[0], [x, y].map(|arm| arm.sum(b)));
                    whole(value, b.select(condition, x, y))
                }
                (_, parts) => parts[0],
            };
            // An address goes after its terms, which do not use it.
            if origins.of(value).is_some() {
                b[block].body[placed_at..].rotate_left(1);
            }
        }
    }
    for (block, position) in carried {
        let mut sources = cfg.predecessors(block).to_vec();
        sources.dedup();
        for source in sources {
            let mut terminator = take(&mut f[source].terminator);
            let b = &mut Builder::new(f, source);
            for edge in terminator.edges_mut().iter_mut().filter(|edge| edge.to == block) {
                edge.args.push(terms[edge.args[position]].sum(b));
            }
            b.end(terminator);
        }
    }
    terms
}

impl Terms {
    fn sum(self, b: &mut Builder) -> Value {
        let constant = b.i32(self.constant);
        [self.uniform, self.varying].into_iter().flatten().fold(constant, |sum, term| b.alu(Alu::IAdd, &[sum, term]))
    }

    /// The sum or the difference.
    fn combine(self, b: &mut Builder, alu: Alu, other: Self) -> Self {
        let [varying, uniform] = [(self.varying, other.varying), (self.uniform, other.uniform)].map(|(x, y)| {
            let Some(y) = y else { return x };
            let x = x.unwrap_or_else(|| b.i32(0));
            Some(b.alu(alu, &[x, y]))
        });
        let constant = if alu == Alu::ISub { other.constant.wrapping_neg() } else { other.constant };
        Self { varying, uniform, constant: self.constant.wrapping_add(constant) }
    }

    fn scaled(self, b: &mut Builder, factor: u32) -> Self {
        let [varying, uniform] =
            [self.varying, self.uniform].map(|term| term.map(|term| b.alu_imm(Alu::IMul, term, factor.into())));
        Self { varying, uniform, constant: self.constant.wrapping_mul(factor) }
    }

    /// The product, if `factor` is uniform.
    fn times(self, b: &mut Builder, factor: Self) -> Option<Self> {
        match factor {
            Self { varying: Some(_), .. } => None,
            Self { uniform: None, constant, .. } => Some(self.scaled(b, constant)),
            _ => {
                let factor = factor.sum(b);
                let fixed = Self { varying: None, ..self };
                let fixed = (fixed.uniform.is_some() || fixed.constant != 0).then(|| fixed.sum(b));
                let [varying, uniform] =
                    [self.varying, fixed].map(|term| term.map(|term| b.alu(Alu::IMul, &[term, factor])));
                Some(Self { varying, uniform, constant: 0 })
            }
        }
    }
}
