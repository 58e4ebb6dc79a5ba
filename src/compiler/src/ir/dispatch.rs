//! One block through which the edges to several others go.

use rustc_hash::FxHashMap;

use super::{Alu, Block, Builder, Edge, Function, Op, Terminator, Type, Value, Values};

/// A block that takes the number of a target and that target's arguments, and branches there.
pub struct Dispatch {
    /// The block, and then the others that branch on the number.
    pub blocks: Vec<Block>,
    /// The parameters that it added, the number first.
    params: Vec<Value>,
    /// Each target, with the place of each of its arguments among `params`.
    targets: Vec<(Block, Vec<usize>)>,
}

impl Dispatch {
    /// Adds parameters to `block`, and ends it. Only one target's arguments are live at a time, so all targets share
    /// the same parameters.
    pub fn new(f: &mut Function, block: Block, targets: &[Block]) -> Self {
        let mut params = vec![f.add_param(block, Type::I32)];
        let mut places = FxHashMap::<(Type, usize), usize>::default();
        let with_places = |&target: &Block| {
            let mut counts = FxHashMap::<Type, usize>::default();
            let types: Vec<_> = f[target].params.iter().map(|&param| f[param].ty).collect();
            let place = |ty: Type| {
                let count = counts.entry(ty).or_default();
                *count += 1;
                *places.entry((ty, *count)).or_insert_with(|| {
                    params.push(f.add_param(block, ty));
                    params.len() - 1
                })
            };
            (target, types.into_iter().map(place).collect())
        };
        let targets: Vec<(Block, Vec<usize>)> = targets.iter().map(with_places).collect();

        let mut blocks = vec![block];
        let mut b = Builder::new(f, block);
        for (number, (to, places)) in targets.iter().enumerate() {
            let onward = Edge { to: *to, args: places.iter().map(|&place| params[place]).collect() };
            if number + 1 == targets.len() {
                b.end(Terminator::Jump(onward));
            } else {
                let is_chosen = b.alu_imm(Alu::IEq, params[0], number as u64);
                let next = b.add_block();
                b.end(Terminator::Branch(is_chosen, [onward, Edge::new(next, &[])]));
                b.block = next;
                blocks.push(next);
            }
        }
        Self { blocks, params, targets }
    }

    /// If `edge` leads to a target: the arguments for the added parameters that lead there too.
    pub fn arguments(&self, f: &mut Function, edge: &Edge) -> Option<Values> {
        let number = self.targets.iter().position(|&(target, _)| target == edge.to)?;
        let mut args: Values = self.params.iter().map(|&param| f.leaf(Op::Undef, f[param].ty)).collect();
        args[0] = f.constant(Type::I32, number as u64);
        self.targets[number].1.iter().zip(&edge.args).for_each(|(&place, &arg)| args[place] = arg);
        Some(args)
    }
}
