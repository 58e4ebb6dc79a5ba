//! Which of a launch's inputs each address is an offset from.

use cranelift_entity::SecondaryMap;

use crate::abi::Input;
use crate::ir::{Alu, Cfg, Function, Op, Value};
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

pub struct Origins(SecondaryMap<Value, Origin>);

impl Origins {
    pub fn new(f: &Function, cfg: &Cfg, signature: &Signature) -> Self {
        // A number that is passed by value may be the address of anything.
        let is_address = |input| match input {
            Input::Argument(index) => !matches!(signature.parameters[index as usize].kind, ParameterKind::Value { .. }),
            _ => true,
        };
        let mut users = SecondaryMap::<Value, Vec<Value>>::new();
        let mut pending: Vec<_> = f.used_leaves().into_iter().map(|leaf| (leaf, Origin::Unknown)).collect();
        for &block in &cfg.order {
            for &value in &f[block].body {
                match (f[value].op, &f[value].args[..]) {
                    (Op::Alu(Alu::Offset), &[base, _]) => users[base].push(value),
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
        Self(origins)
    }

    /// The input that `address` comes from on every path, if there is one.
    pub fn of(&self, address: Value) -> Option<Input> {
        if let Origin::One(input) = self.0[address] { Some(input) } else { None }
    }
}
