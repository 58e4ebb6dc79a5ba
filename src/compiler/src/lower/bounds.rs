//! Skips each global access that lies outside its object, and has each work-item report its first such when it ends.
//! A load that is skipped gives zero.
//!
//! A pointer that comes from one argument must stay within that. Any other must lie in some object of the launch.

use rustc_hash::FxHashMap;

use super::launch::answer_queries;
use crate::abi::bounds::{COUNT_AT, EXTENT_BYTES, EXTENTS_AT, MAX_REPORTS, REPORT_BYTES, REPORTS_AT, STRAYS_AT, Site};
use crate::abi::{Input, LaunchKey};
use crate::analysis::{Cfg, Origins};
use crate::ir::{
    Access, Alu, Atomic, Builder, Function, Op, Ordering, Query, Rewrite, Scope, Space, Terminator, Type, Value, Values,
};
use crate::optimise::promote_slots;
use crate::signature::{ParameterKind, Signature};

pub fn check_bounds(f: &mut Function, signature: &Signature, key: &LaunchKey, subgroup_size: u32) {
    let origins = Origins::new(f, &Cfg::new(f), signature);
    let is_buffer = |index: u32| {
        matches!(signature.parameters[index as usize].kind, ParameterKind::Global | ParameterKind::Constant)
    };
    let argument_of = |address| match origins.of(address) {
        Some(Input::Argument(index)) if is_buffer(index) => Some(Some(index)),
        Some(Input::ProgramData) | None => Some(None),
        // Only the library's own code reaches images, pipes and the driver's memory.
        Some(_) => None,
    };
    let is_global = |value: &Value| f[*value].op.access().is_some_and(|access| access.is_in(Space::Global));
    let checked = f.instructions().filter(is_global).filter_map(|value| Some((value, argument_of(f[value].args[0])?)));
    let checked: FxHashMap<_, _> = checked.collect();

    // The site and the address of the first stray access.
    let memo = [(Type::I32, f.temporary(4, 4)), (Type::I64, f.temporary(8, 8))];
    let private = Access::new(Space::Private, 4);
    let recall = |b: &mut Builder| memo.map(|(ty, slot)| b.load(private, ty, slot));
    f.rewrite(|b, value| {
        let Some(&argument) = checked.get(&value) else { return Rewrite::Keep };
        let (node, bytes) = (b[value].clone(), b.accessed_type(value).bytes());
        let site = Site { argument, bytes: bytes as u8, writes: node.args.len() > 1 };
        let is_allowed = is_allowed(b, site, node.args[0]);

        let earlier = recall(b);
        let terms = [is_allowed, b.alu_imm(Alu::INe, earlier[0], 0)];
        let (keeps, this) = (b.alu(Alu::Or, &terms), [b.i32(site.code()), node.args[0]]);
        for (position, (_, slot)) in memo.into_iter().enumerate() {
            let first = b.select(keeps, earlier[position], this[position]);
            b.store(private, slot, first);
        }
        let results = b.if_else(is_allowed, |b, taken| {
            let result = taken.then(|| b.push(node.op, node.ty, &node.args));
            (node.ty != Type::Tuple).then(|| result.unwrap_or_else(|| b.constant(node.ty, 0))).into_iter().collect()
        });
        results.first().copied().into()
    });

    let body = std::mem::take(&mut f[Function::ENTRY].body);
    let b = &mut Builder::new(f, Function::ENTRY);
    for (ty, slot) in memo {
        let zero = b.constant(ty, 0);
        b.store(private, slot, zero);
    }
    f[Function::ENTRY].body.extend(body);

    let end = f.join_returns();
    let b = &mut Builder::new(f, end);
    let [site, address] = recall(b);
    let has_strayed = b.alu_imm(Alu::INe, site, 0);
    b.if_then(has_strayed, |b| report(b, site, address));
    b.end(Terminator::Return(Values::new()));
    promote_slots(f);
    answer_queries(f, key, subgroup_size);
}

fn is_allowed(b: &mut Builder, site: Site, address: Value) -> Value {
    let (table, global) = (b.input(Input::Bounds), Access::new(Space::Global, 8));
    let is_within = |b: &mut Builder, index: Value| {
        let extent = b.element(table, index, EXTENT_BYTES);
        let [start, length] = [EXTENTS_AT, EXTENTS_AT + 8].map(|at| {
            let field = b.offset(extent, at);
            b.load(global, Type::I64, field)
        });
        let offset = b.alu(Alu::ISub, &[address, start]);
        let end = b.alu_imm(Alu::IAdd, offset, site.bytes.into());
        let tests = [b.alu(Alu::ULt, &[offset, length]), b.alu(Alu::ULe, &[end, length])];
        b.alu(Alu::And, &tests)
    };
    if let Some(index) = site.argument {
        let index = b.i32(index);
        return is_within(b, index);
    }
    let count = b.offset(table, COUNT_AT);
    let (range, no) = ([b.i32(0), b.load(global, Type::I32, count), b.i32(1)], b.constant(Type::Bool, 0));
    b.count(range, &[no], |b, index, so_far| {
        let terms = [so_far[0], is_within(b, index)];
        Values::from_slice(&[b.alu(Alu::Or, &terms)])
    })[0]
}

fn report(b: &mut Builder, site: Value, address: Value) {
    let (table, global) = (b.input(Input::Bounds), Access::new(Space::Global, 8));
    let args = [b.offset(table, STRAYS_AT), b.i32(1)];
    let turn = b.push(Op::Atomic(Atomic::Add, global, Ordering::relaxed(Scope::Device)), Type::I32, &args);
    let has_room = b.alu_imm(Alu::ULt, turn, MAX_REPORTS as u64);
    b.if_then(has_room, |b| {
        let report = b.element(table, turn, REPORT_BYTES);
        let id = [0, 1, 2].map(|dimension| b.leaf(Op::Query(Query::GlobalId, dimension), Type::I64));
        for (at, word) in (REPORTS_AT..).step_by(8).zip([site, address].into_iter().chain(id)) {
            let field = b.offset(report, at);
            b.store(global, field, word);
        }
    });
}
