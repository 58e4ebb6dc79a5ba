//! Which of a launch's inputs each address is an offset from.
//!
//! C lets no offset lead from one object to another, but programs do it, as in `a[b - a]`. So an address has no origin
//! if its offset may be computed from an argument's address.

use cranelift_entity::SecondaryMap;

use crate::abi::{Input, LaunchKey};
use crate::analysis::Cfg;
use crate::ir::{Alu, Function, Op, Type, Value};
use crate::signature::{ParameterKind, Signature};

#[derive(Clone, Copy, Default, PartialEq)]
enum Origin {
    /// Nothing has been seen to flow into it yet.
    #[default]
    Unseen,
    One(Input),
    Unknown,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Unseen, only) | (only, Self::Unseen) => only,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

pub struct Origins {
    origins: SecondaryMap<Value, Origin>,
    stores_addresses: bool,
}

impl Origins {
    pub fn new(f: &Function, cfg: &Cfg, signature: &Signature) -> Self {
        Self::find(f, cfg, signature, false)
    }

    /// The same, allowing for the distances that the launch [may load](LaunchKey::may_load_distances).
    pub fn in_launch(f: &Function, cfg: &Cfg, signature: &Signature, key: &LaunchKey) -> Self {
        Self::find(f, cfg, signature, key.may_load_distances)
    }

    fn find(f: &Function, cfg: &Cfg, signature: &Signature, loads_distances: bool) -> Self {
        // A number that is passed by value may be the address of anything.
        let is_address = |input| match input {
            Input::Argument(index) => {
                !matches!(signature.parameters[index as usize].kind, ParameterKind::Value { .. } | ParameterKind::Queue)
            }
            Input::Zero | Input::Image(..) | Input::Sampler(_) | Input::WorkDim | Input::Length(_) => false,
            Input::Reciprocal(_) => false,
            Input::GlobalOffset(_) | Input::GlobalSize(_) | Input::GroupCount(_) => false,
            Input::FirstGroup(_) | Input::DispatchSize(_) | Input::Slice | Input::Enqueuer | Input::Block(_) => false,
            Input::Spill | Input::ProgramData | Input::Scratch | Input::Status | Input::Order | Input::Printf => true,
            Input::QueueBuffer | Input::Start(_) | Input::Biased(_) | Input::Embedded(_) => true,
            Input::Check(input) => input.is_address(),
        };
        let is_pointer = |input| matches!(input, Input::Argument(_) | Input::Embedded(_)) && is_address(input);
        let (from_address, stores_addresses) = computed_from(f, cfg, |op| match op {
            Op::Input(input, _) => is_pointer(input),
            _ => loads_distances && (op.access().is_some() || matches!(op, Op::Texture(_))),
        });
        let mut users = SecondaryMap::<Value, Vec<Value>>::new();
        let of_leaf = |leaf: Value| match f[leaf].op {
            Op::Variable(_) => (leaf, Origin::One(Input::ProgramData)),
            // These are no global addresses, so a generic pointer that may be one of them keeps its other origin.
            Op::Slot(_) | Op::LocalArgument(_) => (leaf, Origin::Unseen),
            _ => (leaf, Origin::Unknown),
        };
        let mut pending: Vec<_> = f.used_leaves().into_iter().map(of_leaf).collect();
        for &block in &cfg.order {
            for &value in &f[block].body {
                match (f[value].op, &f[value].args[..]) {
                    (Op::Alu(Alu::Offset), &[base, offset]) if !from_address[offset] => users[base].push(value),
                    (Op::Generic(_), &[address]) => users[address].push(value),
                    (Op::Alu(Alu::Select), &[_, a, b]) => [a, b].into_iter().for_each(|arm| users[arm].push(value)),
                    _ => pending.push((
                        value,
                        f.as_input(value).filter(|&i| is_address(i)).map_or(Origin::Unknown, Origin::One),
                    )),
                }
            }
            for edge in f[block].terminator.edges() {
                edge.args.iter().zip(&f[edge.to].params).for_each(|(&arg, &param)| users[arg].push(param));
            }
        }
        let mut origins = SecondaryMap::<Value, Origin>::new();
        while let Some((value, origin)) = pending.pop() {
            let joined = origins[value].join(origin);
            if std::mem::replace(&mut origins[value], joined) != joined {
                pending.extend(users[value].iter().map(|&user| (user, joined)));
            }
        }
        Self { origins, stores_addresses }
    }

    /// Whether the kernel may leave an argument's address, or something computed from one, in memory.
    pub fn stores_addresses(&self) -> bool {
        self.stores_addresses
    }

    /// The input that `address` comes from on every path, if there is one.
    pub fn of(&self, address: Value) -> Option<Input> {
        if let Origin::One(input) = self.origins[address] { Some(input) } else { None }
    }
}

/// The values that may be computed from the `chosen` operations, and whether one is stored, after which any load may be
/// one.
pub fn computed_from(f: &Function, cfg: &Cfg, chosen: impl Fn(Op) -> bool) -> (SecondaryMap<Value, bool>, bool) {
    let mut users = SecondaryMap::<Value, Vec<Value>>::new();
    let mut stored = SecondaryMap::<Value, bool>::new();
    let mut loads = Vec::new();
    for &block in &cfg.order {
        for &value in &f[block].body {
            let node = &f[value];
            if node.op.access().is_some() {
                node.args[1..].iter().for_each(|&arg| stored[arg] = true);
                loads.push(value);
            } else if node.ty != Type::Bool {
                node.args.iter().for_each(|&arg| users[arg].push(value));
            }
        }
        for edge in f[block].terminator.edges() {
            edge.args.iter().zip(&f[edge.to].params).for_each(|(&arg, &param)| users[arg].push(param));
        }
    }
    let mut pending: Vec<_> =
        f.used_leaves().into_iter().chain(f.instructions()).filter(|&it| chosen(f[it].op)).collect();
    let mut computed = SecondaryMap::<Value, bool>::new();
    let mut is_stored = false;
    while let Some(value) = pending.pop() {
        if !std::mem::replace(&mut computed[value], true) {
            pending.extend(&users[value]);
            if stored[value] {
                is_stored = true;
                pending.append(&mut loads);
            }
        }
    }
    (computed, is_stored)
}
