//! Folds constants and branches, applies the peephole rules, and reuses values that are already computed or loaded.
//!
//! One walk down the dominator tree does it all, so a branch that folds makes what follows it foldable at once.

use std::mem::take;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use crate::analysis::Cfg;
use crate::ir::{Access, Alu, Block, Collective, Function, Node, Op, Space, Terminator, Type, Value, Values};

/// So many stores to one object are remembered together, which is enough for any vector.
const MAX_RECENT_STORES: usize = 16;

pub(super) struct Simplifier<'f> {
    pub f: &'f mut Function,
    cfg: Cfg,
    block: Block,
    /// Each computed node, with the state of memory if it reads any, and where it is available.
    known: FxHashMap<(Node, u32), (Value, Block)>,
    /// Names the contents of memory. Whatever may change them takes a new name.
    memory: u32,
    memories: u32,
    /// The stores that have led to the present contents of memory, while they all have one base and no byte in common.
    recent_stores: Vec<Value>,
    changed: bool,
}

pub fn simplify(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let order = cfg.dominator_order();
    let known = FxHashMap::with_capacity_and_hasher(f.nodes.len(), Default::default());
    let mut s = Simplifier {
        f,
        cfg,
        block: Function::ENTRY,
        known,
        memory: 0,
        memories: 0,
        recent_stores: Vec::new(),
        changed: false,
    };
    let mut memory_after = SecondaryMap::<Block, Option<u32>>::new();
    for block in order {
        s.block = block;
        if block != Function::ENTRY && !s.enter(&memory_after) {
            s.f[block] = Default::default();
            continue;
        }
        take(&mut s.f[block].body).into_iter().for_each(|value| s.instruction(value));
        s.terminator();
        memory_after[block] = Some(s.memory);
    }
    s.f.resolve_aliases();
    s.changed
}

impl Simplifier<'_> {
    /// Replaces the parameters that have one value. Returns whether anything still leads to the block.
    fn enter(&mut self, memory_after: &SecondaryMap<Block, Option<u32>>) -> bool {
        let block = self.block;
        let mut sources = self.cfg.predecessors(block).to_vec();
        sources.dedup();
        let incoming = |source: Block| self.f[source].terminator.edges().iter().filter(move |edge| edge.to == block);
        sources.retain(|&source| incoming(source).next().is_some());
        if sources.iter().all(|&source| self.cfg.dominates(block, source)) {
            return false;
        }
        // In an irreducible cycle a block may be met before any of its sources, whose values are then not final.
        let is_entered = sources.iter().any(|&source| memory_after[source].is_some());
        let only_value = |(index, &param): (usize, &Value)| {
            let args = sources.iter().flat_map(|&source| incoming(source)).map(|edge| self.f.resolve(edge.args[index]));
            let mut others = args.filter(|&arg| arg != param);
            others.next().filter(|&first| is_entered && others.all(|other| other == first))
        };
        let values: Vec<_> = self.f[block].params.iter().enumerate().map(only_value).collect();
        if values.iter().any(Option::is_some) {
            for (param, value) in self.f[block].params.clone().into_iter().zip(&values) {
                value.iter().for_each(|&value| self.f.replace(param, value));
            }
            self.f.retain_params(block, &sources, |index| values[index].is_none());
            self.changed = true;
        }
        self.recent_stores.clear();
        match sources[..] {
            [only] if let Some(memory) = memory_after[only] => self.memory = memory,
            _ => self.forget_memory(),
        }
        true
    }

    fn forget_memory(&mut self) {
        self.memories += 1;
        self.memory = self.memories;
    }

    fn instruction(&mut self, value: Value) {
        self.f.resolve_args(value);
        let mut node = self.f[value].clone();
        let simpler = match node.op {
            Op::Alu(alu) => self.peephole(alu, node.ty, &mut node.args),
            Op::KeepDenormals(alu) if node.args.iter().all(|&arg| self.f.bits(arg).is_some()) => {
                self.peephole(alu, node.ty, &mut node.args).filter(|&folded| self.f.bits(folded).is_some())
            }
            Op::Generic(_) => Some(node.args[0]).filter(|&address| self.names_its_object(address)),
            // An argument is the same for the whole launch.
            Op::Subgroup(Collective::AllEqual) if self.f.argument(node.args[0]).is_some() => {
                Some(self.f.constant(Type::Bool, 1))
            }
            _ => None,
        };
        let new = match (simpler, node.op) {
            (Some(simpler), _) => simpler,
            (_, op) if op.is_pure() => self.intern((node, 0), Some(value)),
            (_, Op::Load(access)) if !access.volatile => {
                self.intern(self.load_key(access, node.ty, node.args[0]), Some(value))
            }
            (_, op) => {
                self.f[self.block].body.push(value);
                if op.has_effect() {
                    self.forget_memory();
                    self.remember_stores(value);
                }
                value
            }
        };
        self.changed |= new != value;
        self.f.replace(value, new);
    }

    /// Tells later loads what `effect` has stored, and what the stores before it did that it cannot have changed.
    fn remember_stores(&mut self, effect: Value) {
        let f = &*self.f;
        let (Op::Store(access @ Access { volatile: false, .. }), 2) = (f[effect].op, f[effect].args.len()) else {
            return self.recent_stores.clear();
        };
        let (base, offset) = f.base_and_offset(f[effect].args[0]);
        self.recent_stores.retain(|&earlier| {
            let (earlier_base, earlier_offset) = f.base_and_offset(f[earlier].args[0]);
            earlier_base == base
                && f[earlier].op.access().is_some_and(|it| it.place == access.place && it.is_in(Space::Global))
                && offset.wrapping_sub(earlier_offset) >= f.accessed_type(earlier).bytes()
                && earlier_offset.wrapping_sub(offset) >= f.accessed_type(effect).bytes()
        });
        if self.recent_stores.len() == MAX_RECENT_STORES {
            self.recent_stores.clear();
        }
        self.recent_stores.push(effect);
        for &store in &self.recent_stores {
            let &[address, stored] = &f[store].args[..] else { continue };
            self.known.insert(self.load_key(access, f[stored].ty, address), (stored, self.block));
        }
    }

    fn load_key(&self, access: Access, ty: Type, address: Value) -> (Node, u32) {
        let memory = if access.read_only { 0 } else { self.memory };
        (Node { op: Op::Load(Access { align: 1, ..access }), ty, args: Values::from_slice(&[address]) }, memory)
    }

    fn names_its_object(&self, address: Value) -> bool {
        matches!(self.f[self.f.root(address)].op, Op::Slot(_) | Op::Generic(_)) || self.f.bits(address) == Some(0)
    }

    /// The value that is available for a node, else `existing` or a new one, placed here.
    fn intern(&mut self, key: (Node, u32), existing: Option<Value>) -> Value {
        if let Some(&(value, home)) = self.known.get(&key)
            && self.cfg.dominates(home, self.block)
        {
            return value;
        }
        let value = existing.unwrap_or_else(|| self.f.nodes.push(key.0.clone()));
        self.f[value].args.clone_from(&key.0.args);
        self.f[self.block].body.push(value);
        self.known.insert(key, (value, self.block));
        value
    }

    /// The simplest value for an operation.
    pub fn make(&mut self, alu: Alu, ty: Type, args: &[Value]) -> Value {
        let mut args = Values::from_slice(args);
        self.peephole(alu, ty, &mut args).unwrap_or_else(|| self.intern((Node { op: Op::Alu(alu), ty, args }, 0), None))
    }

    fn terminator(&mut self) {
        self.f.resolve_terminator(self.block);
        let Terminator::Branch(condition, [then, otherwise]) = self.f[self.block].terminator.clone() else { return };
        self.f[self.block].terminator = match (self.f[condition].op, self.f.with_constant(Alu::Xor, condition)) {
            (Op::Const(0) | Op::Undef, _) => Terminator::Jump(otherwise),
            (Op::Const(_), _) => Terminator::Jump(then),
            (_, Some((opposite, 1))) => Terminator::Branch(opposite, [otherwise, then]),
            _ => return,
        };
        self.changed = true;
    }
}
