//! Makes a kernel of each block that a kernel, its *root*, may come to enqueue.
//!
//! A block's kernel has its root's parameters too. So whatever it has captured means the same as in the root, images
//! and samplers included, and the launcher knows all the memory that it may touch.

use std::collections::{BTreeMap, BTreeSet};

use crate::Error;
use crate::abi::Input;
use crate::ir::{Builder, Function, Op, Space, Symbol, Terminator, Type, Values};
use crate::limits::MAX_BLOCK_KERNELS;
use crate::read::BlockFunction;
use crate::signature::{Parameter, ParameterKind, Qualifiers, Signature};

/// That of `long16`. llvm-spirv does not pass on a literal's own.
const MAX_LITERAL_ALIGN: u64 = 128;

pub fn add_kernels(
    kernels: &mut Vec<(Signature, Function)>,
    functions: &[Option<Function>],
    blocks: &BTreeMap<u32, BlockFunction>,
) -> Result<(), Error> {
    if blocks.is_empty() {
        return Ok(());
    }
    let named: Vec<_> = functions.iter().map(|body| body.iter().flat_map(named_functions).collect()).collect();
    let mut children = Vec::new();
    for (root, launcher) in kernels.iter_mut() {
        for (ordinal, function) in reachable_blocks(launcher, &named).into_iter().enumerate() {
            if children.len() == MAX_BLOCK_KERNELS {
                return Err(Error::ModuleTooLarge {
                    what: "blocks, counted for each kernel",
                    limit: MAX_BLOCK_KERNELS,
                });
            }
            let name = format!("{}.block{ordinal}", root.name);
            children.push(kernel(root, &name, function, &blocks[&function]));
            root.blocks.push((function, name));
        }
    }
    kernels.append(&mut children);
    Ok(())
}

/// Each function that `f` names, and whether it does so as a block.
fn named_functions(f: &Function) -> impl Iterator<Item = (u32, bool)> {
    f.nodes.values().filter_map(|node| match node.op {
        Op::Call(Symbol::Program(index)) => Some((index, false)),
        Op::Input(Input::Block(index), _) => Some((index, true)),
        _ => None,
    })
}

fn reachable_blocks(launcher: &Function, named: &[BTreeSet<(u32, bool)>]) -> Vec<u32> {
    let mut seen = BTreeSet::new();
    let mut pending = Vec::from_iter(named_functions(launcher));
    while let Some(found @ (index, _)) = pending.pop() {
        if seen.insert(found) {
            pending.extend(&named[index as usize]);
        }
    }
    seen.into_iter().filter_map(|(index, is_block)| is_block.then_some(index)).collect()
}

fn kernel(root: &Signature, name: &str, function: u32, block: &BlockFunction) -> (Signature, Function) {
    let mut f = Function::new(name, Vec::new());
    let mut b = Builder::new(&mut f, Function::ENTRY);
    let size = u64::from(block.literal_bytes);
    let input = Input::Argument(root.parameters.len() as u32);
    let literal = b.copy_of_input(input, size, size.next_power_of_two().min(MAX_LITERAL_ALIGN));
    let literal = if block.is_generic { b.push(Op::Generic(Space::Private), Type::I64, &[literal]) } else { literal };
    let locals = (0..block.locals).map(|position| b.leaf(Op::LocalArgument(position), Type::I64));
    let args: Values = [literal].into_iter().chain(locals).collect();
    b.call(Symbol::Program(function), &args, &[]);
    b.end(Terminator::Return(Values::new()));

    let unnamed = |kind| Parameter { kind, name: None, type_name: None, qualifiers: Qualifiers::default() };
    let inherit =
        |own: &Parameter| if own.kind == ParameterKind::Local { unnamed(ParameterKind::Global) } else { own.clone() };
    let own = [ParameterKind::Value { size: block.literal_bytes }]
        .into_iter()
        .chain((0..block.locals).map(|_| ParameterKind::Local));
    let signature = Signature {
        name: name.into(),
        parameters: root.parameters.iter().map(inherit).chain(own.map(unnamed)).collect(),
        required_subgroup_size: root.required_subgroup_size,
        assumes_intel_subgroups: root.assumes_intel_subgroups,
        is_block: true,
        ..Signature::default()
    };
    (signature, f)
}
