//! Which global accesses may meet, and which memory nothing changes, in one kind of launch.
//!
//! The launch shows which arguments overlap, so most kernels need no `const` or `restrict`. Those count where it cannot
//! tell: beside a store through a pointer from memory, or when the application may pass the distance between two
//! objects. Arguments that are seen to overlap get nothing, whatever the source claims.

use std::collections::BTreeSet;

use super::global::{Origins, computed_from};
use crate::abi::{Input, LaunchKey};
use crate::analysis::Cfg;
use crate::ir::{Function, Op, Space, Value};
use crate::signature::{ParameterKind, Signature};

pub struct Aliasing {
    origins: Origins,
    /// The objects that no address of another known origin reaches.
    apart: BTreeSet<Input>,
    unchanged: BTreeSet<Input>,
}

impl Aliasing {
    pub fn new(f: &Function, signature: &Signature, key: &LaunchKey) -> Self {
        let cfg = Cfg::new(f);
        let origins = Origins::in_launch(f, &cfg, signature, key);
        let mut written = BTreeSet::new();
        let mut untraced = Vec::new();
        let mut synchronises = false;
        for value in f.instructions() {
            if let Op::Fence(ordering) | Op::Atomic(.., ordering) = f[value].op {
                synchronises |= !ordering.is_relaxed() && ordering.global;
            }
            if let Op::Store(access) | Op::Atomic(_, access, _) = f[value].op
                && access.is_in(Space::Global)
            {
                match origins.of(f[value].args[0]) {
                    Some(input) => _ = written.insert(input),
                    None => untraced.push(f[value].args[0]),
                }
            }
        }

        let mut apart = BTreeSet::new();
        let mut unchanged = BTreeSet::new();
        let arguments = (0..).zip(&signature.parameters).map(|(index, parameter)| {
            let is_constant = matches!(parameter.kind, ParameterKind::Constant | ParameterKind::Image(..));
            (Input::Argument(index), is_constant || parameter.qualifiers.restrict)
        });
        let embedded = f.used_leaves().into_iter().filter_map(|leaf| match f[leaf].op {
            Op::Input(input @ Input::Embedded(_), 0) => Some((input, false)),
            _ => None,
        });
        for (input, is_sealed) in arguments.chain(embedded) {
            if key.overlapping.contains(&input) || (key.knows_distances && !is_sealed) {
                continue;
            }
            apart.insert(input);
            let is_never_aliased = || {
                let (is_derived, _) =
                    computed_from(f, &cfg, |op| matches!(op, Op::Input(source, _) if source == input));
                untraced.iter().all(|&address| !is_derived[address])
            };
            // The host or another kernel may write shared memory, and then tell this one through an atomic.
            let is_ours = is_sealed || !synchronises;
            if !written.contains(&input) && is_ours && (untraced.is_empty() || (is_sealed && is_never_aliased())) {
                unchanged.insert(input);
            }
        }
        apart.extend([Input::ProgramData, Input::Scratch].into_iter().filter(|_| !key.knows_distances));
        if untraced.is_empty() && !written.contains(&Input::ProgramData) && !key.knows_distances {
            unchanged.insert(Input::ProgramData);
        }
        Self { origins, apart, unchanged }
    }

    /// Whether nothing changes the memory at a global `address` while the kernel runs.
    pub fn is_unchanged(&self, address: Value) -> bool {
        self.origins.of(address).is_some_and(|input| self.unchanged.contains(&input))
    }

    /// Whether two global loads or stores, of one scalar each, may touch the same byte.
    pub fn may_alias(&self, f: &Function, accesses: [Value; 2]) -> bool {
        let addresses = accesses.map(|access| f[access].args[0]);
        let [(base, first), (other_base, second)] = addresses.map(|address| f.base_and_offset(address));
        if base == other_base {
            let [own, other] = accesses.map(|access| f.accessed_type(access).bytes());
            return second.wrapping_sub(first) < own || first.wrapping_sub(second) < other;
        }
        match addresses.map(|address| self.origins.of(address)) {
            [Some(a), Some(b)] => a == b || !(self.apart.contains(&a) || self.apart.contains(&b)),
            _ => true,
        }
    }
}
