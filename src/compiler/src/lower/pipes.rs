//! Chooses how each claim on a pipe finds its slots. `library/pipes.cl` has the three ways, and the same numbers.

use crate::abi::{KernelAbi, LaunchKey};
use crate::analysis::reachable;
use crate::ir::{Block, Function, Op, Rewrite, Value};

/// How many operations a number of packets may take to compute.
const DEPTH: u32 = 4;

/// Who makes a claim. Sub-groups and queries have a higher number.
const WORK_GROUP: u64 = 1;
const QUERY: u64 = 3;

enum Way {
    Exchange,
    /// All claims on that kind of end are for as many packets, so once one does not fit, no other will.
    Add,
    /// It is its pipe's only claim and each claimant makes it once, so it needs no atomic at all.
    Position,
}

struct Claim {
    value: Value,
    block: Block,
    argument: Option<u32>,
    writes: Option<u64>,
    packets: Value,
    claimant: Option<u64>,
}

pub fn plan_pipe_claims(f: &mut Function, key: &LaunchKey, abi: &mut KernelAbi) -> bool {
    let placed = f.blocks.iter().flat_map(|(block, data)| data.body.iter().map(move |&value| (block, value)));
    let read = |(block, value): (Block, Value)| {
        let (Op::PipeClaim, &[pipe, writes, packets, claimant]) = (f[value].op, &f[value].args[..]) else {
            return None;
        };
        Some(Claim {
            value,
            block,
            argument: f.argument(pipe),
            writes: f.bits(writes),
            packets,
            claimant: f.bits(claimant),
        })
    };
    let claims: Vec<_> = placed.filter_map(read).collect();
    // Two arguments may be one pipe, so for this pipes are not told apart.
    let is_even = [0, 1].map(|writes| {
        let mut alike = claims.iter().filter(|claim| claim.writes != Some(1 - writes) && claim.claimant != Some(QUERY));
        alike
            .next()
            .is_none_or(|first| is_fixed(f, first.packets, DEPTH) && alike.all(|it| it.packets == first.packets))
    });
    let is_alone = |own: &Claim| {
        claims
            .iter()
            .all(|other| other.argument.is_some() && (other.value == own.value || other.argument != own.argument))
    };
    let choose = |claim: &Claim| {
        if key.claims_by_position
            && claim.claimant.is_some_and(|claimant| claimant <= WORK_GROUP)
            && is_alone(claim)
            && is_fixed(f, claim.packets, DEPTH)
            && runs_once(f, claim.block)
        {
            abi.advanced_pipes.extend(claim.argument);
            return Way::Position;
        }
        let adds = claim.writes.is_some_and(|writes| is_even[usize::from(writes != 0)]);
        if adds { Way::Add } else { Way::Exchange }
    };
    // The rewrite meets the claims in the same order.
    let mut ways = Vec::from_iter(claims.iter().map(choose)).into_iter();
    f.rewrite(|b, value| match b[value].op {
        Op::PipeClaim => ways.next().map(|way| b.i32(way as u32)).into(),
        _ => Rewrite::Keep,
    })
}

/// Whether every work-item passes through `block` exactly once.
fn runs_once(f: &Function, block: Block) -> bool {
    let up_to_block = |from: Block| f.successors(from).filter(move |_| from != block);
    let is_exit = |it: Block| it != block && f.successors(it).next().is_none();
    let is_avoidable = reachable([Function::ENTRY], up_to_block).into_iter().any(is_exit);
    !is_avoidable && !reachable(f.successors(block), up_to_block).contains(&block)
}

/// Whether all work-items of a dispatch have the same `value`.
fn is_fixed(f: &Function, value: Value, depth: u32) -> bool {
    match f[value].op {
        Op::Const(_) | Op::Input(..) => true,
        Op::Alu(_) => depth > 0 && f[value].args.iter().all(|&arg| is_fixed(f, arg, depth - 1)),
        _ => false,
    }
}
