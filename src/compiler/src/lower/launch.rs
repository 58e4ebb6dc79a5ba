//! Compiles in what a [`LaunchKey`] says: work-item functions, sizes of `local` arguments and strides.
//!
//! Unless it `is_shaped`, the Vulkan work-group is one-dimensional whatever the launch's shape.

use crate::abi::{Input, LaunchKey};
use crate::analysis::Sources;
use crate::ir::{
    Access, Alu, Builder, Edge, Function, Label, Op, Query, Rewrite, SlotData, Space, System, Terminator, Type, Value,
    Values,
};
use crate::signature::{ParameterKind, Signature};

/// The alignment of `long16`, the most that a `local` argument's type can ask for.
const LOCAL_ARGUMENT_ALIGN: u64 = 128;

pub fn lower_launch(f: &mut Function, key: &LaunchKey, signature: &Signature, subgroup_size: u32, is_shaped: bool) {
    let launch = Launch { is_shaped, ..Launch::new(key, subgroup_size) };
    if key.padded {
        launch.skip_padding(f);
    }
    launch.answer_queries(f);
    f.lower_leaves(|b, op| match op {
        Op::LocalArgument(position) => {
            let size = key.local_sizes.get(usize::from(position)).map_or(0, |&size| size.into());
            // An array's size is a multiple of its alignment, so this is enough, and it leaves no gap between
            // arguments.
            let align = 1 << (size | LOCAL_ARGUMENT_ALIGN).trailing_zeros();
            let slot =
                b.slots.push(SlotData { space: Space::Local, size, align, label: Label::LocalArgument(position) });
            Some(b.leaf(Op::Slot(slot), Type::I64))
        }
        _ => None,
    });

    let pipes =
        (0..).zip(&signature.parameters).filter(|(_, parameter)| matches!(parameter.kind, ParameterKind::Pipe(_)));
    let strides: Vec<(u32, u32)> = pipes.map(|(index, _)| index).zip(key.packet_sizes.iter().copied()).collect();
    f.rewrite(|b, value| {
        let Op::PipeStride(_) = b[value].op else { return Rewrite::Keep };
        let pipe = b[value].args[0];
        let known = strides.iter().find(|&&(index, _)| b.argument(pipe) == Some(index));
        Rewrite::Replace(match known {
            Some(&(_, stride)) => b.i32(stride),
            None => b.load(Access::new(Space::Global, 4), Type::I32, pipe),
        })
    });
}

pub fn answer_queries(f: &mut Function, key: &LaunchKey, subgroup_size: u32) {
    Launch::new(key, subgroup_size).answer_queries(f);
}

/// Each argument that a packet may move through, with that packet's size.
pub fn pipe_arguments(f: &Function) -> Vec<(u32, u32)> {
    let mut sources = Sources::new(f);
    let mut found = Vec::new();
    for value in f.instructions() {
        if let Op::PipeStride(size) = f[value].op {
            found.extend(sources.of(f[value].args[0]).iter().filter_map(|&pipe| Some((f.argument(pipe)?, size))));
        }
    }
    found.sort_unstable_by_key(|&(index, size)| (index, std::cmp::Reverse(size)));
    found.dedup_by_key(|(index, _)| *index);
    found
}

struct Launch<'k> {
    key: &'k LaunchKey,
    subgroup_size: u32,
    /// The narrowest type that holds every global id.
    id_type: Type,
    is_shaped: bool,
}

impl<'k> Launch<'k> {
    fn new(key: &'k LaunchKey, subgroup_size: u32) -> Self {
        Self { key, subgroup_size, id_type: if key.wide { Type::I64 } else { Type::I32 }, is_shaped: false }
    }

    fn answer_queries(&self, f: &mut Function) {
        f.lower_leaves(|b, op| {
            let Op::Query(query, dimension) = op else { return None };
            let answer = self.query(b, query, dimension);
            Some(b.unsigned(answer, Type::I64))
        });
    }

    fn input(&self, b: &mut Builder, input: Input) -> Value {
        match input {
            Input::GlobalOffset(_) | Input::FirstGroup(_) if !self.key.offset => b.constant(self.id_type, 0),
            _ if self.key.wide => b.input(input),
            _ => b.input_word(input, 0),
        }
    }

    /// Starts the function with a return for the work-items that lie beyond the range.
    fn skip_padding(&self, f: &mut Function) {
        let (start, end) = (f.add_block(), f.add_block());
        f[start] = std::mem::take(&mut f[Function::ENTRY]);
        f[end].terminator = Terminator::Return(Values::new());
        let b = &mut Builder::new(f, Function::ENTRY);
        let wide_dimensions = (0..3).filter(|&dimension| self.key.group_size[usize::from(dimension)] > 1);
        let is_inside = wide_dimensions.fold(b.constant(Type::Bool, 1), |so_far, dimension| {
            let args = [self.position(b, dimension), self.input(b, Input::GlobalSize(dimension))];
            let is_inside = b.alu(Alu::ULt, &args);
            b.alu(Alu::And, &[so_far, is_inside])
        });
        b.end(Terminator::Branch(is_inside, [start, end].map(|block| Edge::new(block, &[]))));
    }

    /// The id in a dimension, counted from the global offset.
    fn position(&self, b: &mut Builder, dimension: u8) -> Value {
        let (group, local) = (self.query(b, Query::GroupId, dimension), self.query(b, Query::LocalId, dimension));
        let first = b.alu_imm(Alu::IMul, group, self.key.enqueued_group_size[usize::from(dimension)].into());
        let local = b.unsigned(local, self.id_type);
        b.alu(Alu::IAdd, &[first, local])
    }

    fn query(&self, b: &mut Builder, query: Query, dimension: u8) -> Value {
        let sizes = self.key.group_size;
        let d = usize::from(dimension);
        let product = |sizes: &[u32]| sizes.iter().product::<u32>();
        match query {
            // The mask changes nothing, but tells the simplifier how small the index is.
            Query::LocalLinearId => {
                let index = b.leaf(Op::System(System::LocalIndex, 0), Type::I32);
                b.alu_imm(Alu::And, index, u64::from(product(&sizes).next_power_of_two()) - 1)
            }
            Query::LocalId if sizes[d] == 1 => b.i32(0),
            Query::LocalId if self.is_shaped => {
                let id = b.leaf(Op::System(System::LocalId, dimension), Type::I32);
                b.alu_imm(Alu::And, id, u64::from(sizes[d].next_power_of_two()) - 1)
            }
            Query::LocalId => {
                let index = self.query(b, Query::LocalLinearId, 0);
                let row = b.alu_imm(Alu::UDiv, index, product(&sizes[..d]).into());
                if product(&sizes[d + 1..]) == 1 { row } else { b.alu_imm(Alu::URem, row, sizes[d].into()) }
            }
            Query::GroupId => {
                let within = b.leaf(Op::System(System::GroupId, dimension), Type::I32);
                let terms = [b.unsigned(within, self.id_type), self.input(b, Input::FirstGroup(dimension))];
                b.alu(Alu::IAdd, &terms)
            }
            Query::GlobalId => {
                let terms = [self.position(b, dimension), self.input(b, Input::GlobalOffset(dimension))];
                b.alu(Alu::IAdd, &terms)
            }
            Query::GlobalLinearId => (0..3).rev().fold(b.i64(0), |outer, dimension| {
                let [size, id] = [self.input(b, Input::GlobalSize(dimension)), self.position(b, dimension)];
                let [size, id] = [size, id].map(|value| b.unsigned(value, Type::I64));
                let first = b.alu(Alu::IMul, &[outer, size]);
                b.alu(Alu::IAdd, &[first, id])
            }),
            Query::GlobalSize => self.input(b, Input::GlobalSize(dimension)),
            Query::GroupCount => self.input(b, Input::GroupCount(dimension)),
            Query::GlobalOffset => self.input(b, Input::GlobalOffset(dimension)),
            Query::WorkDim => b.input_word(Input::WorkDim, 0),
            Query::LocalSize => b.i32(sizes[d]),
            Query::EnqueuedLocalSize => b.i32(self.key.enqueued_group_size[d]),
            Query::SubgroupMaxSize => b.i32(self.subgroup_size),
            Query::SubgroupCount => b.i32(product(&sizes).div_ceil(self.subgroup_size)),
            Query::EnqueuedSubgroupCount => b.i32(product(&self.key.enqueued_group_size).div_ceil(self.subgroup_size)),
            Query::SubgroupId => b.leaf(Op::System(System::SubgroupId, 0), Type::I32),
            Query::SubgroupLocalId => b.leaf(Op::System(System::Lane, 0), Type::I32),
            Query::SubgroupSize if product(&sizes) % self.subgroup_size == 0 => b.i32(self.subgroup_size),
            Query::SubgroupSize => {
                let id = self.query(b, Query::SubgroupId, 0);
                let is_full = b.alu_imm(Alu::ULt, id, (product(&sizes) / self.subgroup_size).into());
                let [full, last] = [self.subgroup_size, product(&sizes) % self.subgroup_size].map(|size| b.i32(size));
                b.select(is_full, full, last)
            }
        }
    }
}
