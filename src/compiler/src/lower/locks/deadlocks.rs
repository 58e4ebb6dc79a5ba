//! Refuses a kernel that is sure to hang: all its work-items take one lock, and meet before any can release it.

use super::{accesses_after, is_shared_write, location, only_polls, tests};
use crate::Error;
use crate::analysis::{Cfg, Loop, Loops, Uniformity};
use crate::ir::{Atomic, Function, Op, Value};

pub fn refuse_deadlocks(f: &Function, group_size: u32) -> Result<bool, Error> {
    if group_size == 1 || !f.instructions().any(|value| takes_lock(f, value)) {
        return Ok(false);
    }
    let cfg = Cfg::new(f);
    let loops = Loops::new(&cfg);
    let homes = cfg.homes(f);
    let uniformity = Uniformity::new(f, &cfg, None);
    let ends: Vec<_> = cfg.order.iter().copied().filter(|&block| f[block].terminator.edges().is_empty()).collect();
    let hangs = |found: &Loop| {
        let &[test] = &tests(f, &loops, found, &cfg, &homes)[..] else { return false };
        let is_outside = |value: Value| homes[value].is_none_or(|home| !loops.contains(found.header, home));
        let body = || found.blocks.iter().flat_map(|&block| &f[block].body).copied();
        let only_waits =
            f[found.header].params.is_empty() && body().all(|value| value == test || f[value].op.is_pure());
        let all_contend = takes_lock(f, test)
            && uniformity.is_uniform(f[test].args[0], found.header)
            && ends.iter().all(|&end| cfg.dominates(found.header, end));
        if !(only_waits && all_contend && only_polls(f, &[test], &is_outside)) {
            return false;
        }
        // The search stops where work-items meet, so a release that it does not find lies beyond that.
        let is_released_in_time =
            accesses_after(f, found, |_| true, |_| false).into_iter().any(|it| is_shared_write(f, it));
        let is_later_release = |value: Value| {
            let is_later = homes[value].is_some_and(|home| cfg.dominates(found.header, home));
            value != test && is_later && is_shared_write(f, value) && location(f, value) == location(f, test)
        };
        !is_released_in_time && f.instructions().any(is_later_release)
    };
    if loops.all.iter().any(hangs) { Err(Error::Deadlock(f.name.clone())) } else { Ok(false) }
}

/// Whether it is an exchange that shuts out those who come later.
fn takes_lock(f: &Function, value: Value) -> bool {
    let constant = |position: usize| f.bits(f[value].args[position]);
    match f[value].op {
        Op::Atomic(Atomic::Exchange, ..) => constant(1).is_some_and(|new| new != 0),
        Op::Atomic(Atomic::CompareExchange, ..) => constant(1).zip(constant(2)).is_some_and(|(new, old)| new != old),
        _ => false,
    }
}
