//! Which slots and address spaces each address may point into.
//!
//! Addresses that flow into one another form a class. The class is *opaque* if one of them comes from memory or from
//! integer arithmetic, and *exposed* if one goes there. An opaque address can only reach exposed slots, so those and
//! the slots of opaque classes make up one region, and the slots of each other class a region of their own.

use cranelift_entity::SecondaryMap;

use crate::ir::{Alu, Function, Op, Slot, Space, Type, Value};

/// Slots that one access may reach any of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum AliasSet {
    Exposed,
    Class(Value),
}

#[derive(Clone, Copy, Default)]
struct Class {
    spaces: u8,
    opaque: bool,
    exposed: bool,
}

pub struct Pointers {
    /// The representative of each value's class, once [`Self::new`] is done.
    parent: SecondaryMap<Value, Option<Value>>,
    classes: SecondaryMap<Value, Class>,
    exposed_spaces: u8,
    first_new: Value,
    /// The slots in use, with their addresses.
    pub slots: Vec<(Slot, Value)>,
}

fn bit(space: Space) -> u8 {
    1 << space as u8
}

/// The positions of the operands that a result may be, give or take an offset.
fn flows_from(op: Op) -> std::ops::Range<usize> {
    match op {
        Op::Alu(Alu::Offset) | Op::Generic(Space::Private | Space::Local) => 0..1,
        Op::Alu(Alu::Select) => 1..3,
        _ => 0..0,
    }
}

impl Pointers {
    pub fn new(f: &Function) -> Self {
        let leaves = f.used_leaves();
        let slot = |&leaf: &Value| if let Op::Slot(slot) = f[leaf].op { Some((slot, leaf)) } else { None };
        let slots = leaves.iter().filter_map(slot).collect();
        let mut this = Self {
            parent: SecondaryMap::new(),
            classes: SecondaryMap::new(),
            exposed_spaces: 0,
            first_new: f.nodes.next_key(),
            slots,
        };

        let derived = f
            .instructions()
            .flat_map(|value| f[value].args[flows_from(f[value].op)].iter().map(move |&arg| (value, arg)));
        let edges = f.blocks.values().flat_map(|block| block.terminator.edges());
        let passed = edges.flat_map(|edge| f[edge.to].params.iter().copied().zip(edge.args.iter().copied()));
        for (to, from) in derived.chain(passed) {
            // Null flows everywhere and points nowhere.
            if f[from].ty == Type::I64 && !matches!(f[from].op, Op::Const(_) | Op::Undef) {
                let (to, from) = (this.find(to), this.find(from));
                this.parent[to.max(from)] = (to != from).then_some(to.min(from));
            }
        }
        f.nodes.keys().for_each(|value| _ = this.find(value));

        for value in f.instructions().chain(leaves) {
            let node = &f[value];
            let class = this.class(value);
            match node.op {
                Op::Slot(slot) => this.classes[class].spaces |= bit(f[slot].space),
                Op::Generic(Space::Global) => this.classes[class].spaces |= bit(Space::Global),
                Op::Alu(Alu::Offset) => this.classes[class].opaque |= f.bits(node.args[0]).is_some(),
                op => this.classes[class].opaque |= flows_from(op).is_empty(),
            }
            for (position, &arg) in node.args.iter().enumerate() {
                let is_address = position == 0 && node.op.access().is_some();
                let is_compared = matches!(node.op, Op::Alu(alu) if alu.is_comparison());
                let class = this.class(arg);
                this.classes[class].exposed |= !(is_address || is_compared || flows_from(node.op).contains(&position));
            }
        }
        let exposed = this.slots.iter().filter(|&&(_, address)| this.region(address) == AliasSet::Exposed);
        this.exposed_spaces = exposed.fold(0, |spaces, &(slot, _)| spaces | bit(f[slot].space));
        this
    }

    fn find(&mut self, mut value: Value) -> Value {
        let root = std::iter::successors(Some(value), |&member| self.parent[member]).last().unwrap_or(value);
        while let Some(next) = self.parent[value] {
            self.parent[value] = Some(root);
            value = next;
        }
        root
    }

    fn class(&self, value: Value) -> Value {
        self.parent[value].unwrap_or(value)
    }

    fn facts(&self, address: Value) -> Class {
        // A value newer than the analysis took the place of a load.
        if address >= self.first_new {
            Class { opaque: true, ..Class::default() }
        } else {
            self.classes[self.class(address)]
        }
    }

    pub fn region(&self, address: Value) -> AliasSet {
        let class = self.facts(address);
        if class.opaque || class.exposed { AliasSet::Exposed } else { AliasSet::Class(self.class(address)) }
    }

    /// The spaces that a generic address may point into. There is at least one.
    pub fn spaces(&self, f: &Function, address: Value) -> Vec<Space> {
        let class = self.facts(address);
        let spaces = match f[f.root(address)].op {
            Op::Generic(space) => bit(space),
            Op::Slot(slot) => bit(f[slot].space),
            _ if class.opaque || class.spaces == 0 => class.spaces | self.exposed_spaces | bit(Space::Global),
            _ => class.spaces,
        };
        [Space::Private, Space::Local, Space::Global].into_iter().filter(|&space| spaces & bit(space) != 0).collect()
    }
}
