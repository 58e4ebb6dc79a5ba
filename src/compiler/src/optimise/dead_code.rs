//! Removes the instructions and parameters that nothing with an effect depends on.

use cranelift_entity::SecondaryMap;

use crate::analysis::Cfg;
use crate::ir::{Block, Function, Value};

pub fn remove_dead_code(f: &mut Function) -> bool {
    let cfg = Cfg::new(f);
    let mut params = SecondaryMap::<Value, Option<(Block, usize)>>::new();
    let mut pending = Vec::new();
    for &block in &cfg.order {
        f[block].params.iter().enumerate().for_each(|(index, &param)| params[param] = Some((block, index)));
        pending.extend(f[block].body.iter().filter(|&&value| f[value].op.has_effect()));
        pending.extend(f[block].terminator.operands());
    }
    pending.extend(&f[Function::ENTRY].params);

    let mut live = SecondaryMap::<Value, bool>::with_capacity(f.nodes.len());
    while let Some(value) = pending.pop() {
        if std::mem::replace(&mut live[value], true) {
            continue;
        }
        pending.extend(&f[value].args);
        if let Some((block, index)) = params[value] {
            let edges = cfg.predecessors(block).iter().flat_map(|&source| f[source].terminator.edges());
            pending.extend(edges.filter(|edge| edge.to == block).map(|edge| edge.args[index]));
        }
    }

    let mut changed = false;
    for &block in &cfg.order {
        let before = f[block].body.len();
        f[block].body.retain(|&value| live[value]);
        changed |= f[block].body.len() != before;
        let kept: Vec<_> = f[block].params.iter().map(|&param| live[param]).collect();
        if kept.contains(&false) {
            let mut sources = cfg.predecessors(block).to_vec();
            sources.dedup();
            f.retain_params(block, &sources, |index| kept[index]);
            changed = true;
        }
    }
    changed
}
