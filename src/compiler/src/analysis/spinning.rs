//! Whether a work-item may spin until another has stored something.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Cfg, Loop, Loops};
use crate::ir::{Alu, Atomic, Function, Op, Space, Terminator, Value};

/// Whether some loop polls memory, atomically or as `volatile`, and what it finds may decide a branch of that loop.
pub fn may_spin(f: &Function) -> bool {
    if !f.instructions().any(|value| polls(f, value)) {
        return false;
    }
    let cfg = Cfg::new(f);
    let is_reducible = cfg.order.iter().all(|&block| cfg.is_entered_naturally(block));
    !is_reducible || Loops::new(&cfg).all.iter().any(|found| spins(f, found))
}

fn polls(f: &Function, value: Value) -> bool {
    let node = &f[value];
    match node.op {
        Op::Load(access) => access.volatile && !access.is_in(Space::Private),
        // Counting up or down is not how a work-item spins.
        Op::Atomic(Atomic::Add, ..) => f.bits(node.args[1]).is_none_or(|step| step == 0),
        // One that expects what it has just read fails only because another has made progress.
        Op::Atomic(Atomic::CompareExchange, ..) => f.bits(node.args[2]).is_some(),
        Op::Atomic(atomic, ..) => !matches!(atomic, Atomic::Store | Atomic::FAdd),
        _ => false,
    }
}

/// Whether `value` tests such a lock-free exchange for success.
fn tests_exchange(f: &Function, value: Value) -> bool {
    let is_exchange = |&arg: &Value| matches!(f[arg].op, Op::Atomic(Atomic::CompareExchange, ..)) && !polls(f, arg);
    matches!(f[value].op, Op::Alu(Alu::IEq | Alu::INe)) && f[value].args.iter().any(is_exchange)
}

fn spins(f: &Function, found: &Loop) -> bool {
    let mut users = FxHashMap::<Value, Vec<Value>>::default();
    let mut conditions = FxHashSet::default();
    let mut pending = Vec::new();
    for block in found.blocks.iter().map(|&block| &f[block]) {
        for &value in block.body.iter().filter(|&&value| !tests_exchange(f, value)) {
            pending.extend(polls(f, value).then_some(value));
            f[value].args.iter().for_each(|&arg| users.entry(arg).or_default().push(value));
        }
        for edge in block.terminator.edges() {
            edge.args
                .iter()
                .zip(&f[edge.to].params)
                .for_each(|(&arg, &param)| users.entry(arg).or_default().push(param));
        }
        if let Terminator::Branch(condition, _) = block.terminator {
            conditions.insert(condition);
        }
    }
    while let Some(value) = pending.pop() {
        // One work-item may poll for its group, and pass the news on through memory.
        let is_passed_on = matches!(f[value].op, Op::Store(access) if !access.volatile && !access.is_in(Space::Global));
        if conditions.contains(&value) || is_passed_on {
            return true;
        }
        pending.extend(users.remove(&value).unwrap_or_default());
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::parse::parse;

    /// `body` is a loop that goes round again if `again` holds.
    fn loop_spins(body: &str) -> bool {
        let text = format!(
            "function f\nb0(p:i64, n:i32):\njump b1(0:i32)\nb1(i:i32):\n{body}\nbranch again, b1(i), b2\nb2:\nreturn"
        );
        may_spin(&parse(&text)[0])
    }

    #[test]
    fn a_flag_and_a_lock_are_waited_for() {
        assert!(loop_spins("x:i32 = load.global.4.volatile p\nagain:bool = ieq x, 0:i32"));
        assert!(loop_spins(
            "x:i32 = atomic.compareexchange.global.4.device p, 1:i32, 0:i32\nagain:bool = ine x, 0:i32"
        ));
    }

    #[test]
    fn a_maximum_a_volatile_sum_and_a_lock_free_update_are_not() {
        assert!(!loop_spins("x:i32 = atomic.umax.global.4.device p, i\nagain:bool = ult i, n"));
        assert!(!loop_spins("x:i32 = load.global.4.volatile p\nstore.global.4 p, x\nagain:bool = ult i, n"));
        let update = "x:i32 = load.global.4.volatile p\ny:i32 = atomic.compareexchange.global.4.device p, n, x";
        assert!(!loop_spins(&format!("{update}\nagain:bool = ine y, x")));
    }
}
