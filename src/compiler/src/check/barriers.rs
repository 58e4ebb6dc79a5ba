//! Finds barriers, and work-group functions, that part of a group misses.
//!
//! Each work-item counts the times that it comes to each, and as it ends swaps its counts for those of the last to have
//! ended. No work-item waits for another, so the test cannot hang where the kernel would not.

use std::collections::BTreeSet;

use super::report::Reporter;
use super::{Conditions, Counter, at_start, cleared_local, local_index};
use crate::abi::LaunchKey;
use crate::abi::check::{Defect, Instrumentation, Object, Site, Test, local_id_bits};
use crate::ir::{
    Access, Alu, Atomic, Builder, Check, Function, Op, Ordering, Rewrite, Scope, Space, Terminator, Type, Values,
};

pub fn check_barriers(f: &mut Function, key: &LaunchKey, instrumentation: &mut Instrumentation) {
    let site_of = |op| if let Op::Check(Check::Barrier, site) = op { Some(site) } else { None };
    let sites: BTreeSet<Site> = f.instructions().filter_map(|value| site_of(f[value].op)).collect();
    let sites = Vec::from_iter(sites);
    if sites.is_empty() {
        return;
    }
    let (counters, shared) = at_start(f, |b| {
        let counters: Vec<_> = sites.iter().map(|_| Counter::new(b, 0)).collect();
        (counters, cleared_local(b, key, sites.len() as u32))
    });
    f.rewrite(|b, value| match site_of(b[value].op).map(|site| sites.binary_search(&site)) {
        Some(Ok(position)) => {
            counters[position].increment(b);
            Rewrite::Remove
        }
        _ => Rewrite::Keep,
    });

    let end = f.join_returns();
    let b = &mut Builder::new(f, end);
    let mut reporter = Reporter::new(key, instrumentation);
    let object = reporter.object(b, Object::Unknown);
    // A word holds a count above the local id plus one, so it is zero only until the first work-item ends.
    let id_bits = u64::from(local_id_bits(key.enqueued_group_size)) + 1;
    let index = local_index(b);
    let own_id = b.alu_imm(Alu::IAdd, index, 1);
    for (position, (site, counter)) in (0..).zip(sites.into_iter().zip(counters)) {
        let count = counter.get(b);
        let shifted = b.alu_imm(Alu::Shl, count, id_bits);
        let args = [b.offset(shared, 4 * position), b.alu(Alu::Or, &[shifted, own_id])];
        let exchange = Op::Atomic(Atomic::Exchange, Access::new(Space::Local, 4), Ordering::relaxed(Scope::Device));
        let other = b.push(exchange, Type::I32, &args);
        let [own_count, other_count] = [shifted, other].map(|word| b.alu_imm(Alu::LShr, word, id_bits));
        let conditions = [b.alu_imm(Alu::INe, other, 0), b.alu(Alu::INe, &[own_count, other_count])];
        let differs = b.all(&conditions);
        let other_id = b.alu_imm(Alu::And, other, (1 << id_bits) - 1);
        let details = [own_count, other_count, b.alu_imm(Alu::ISub, other_id, 1)];
        reporter.report_if(b, differs, Test { site, defect: Defect::Barrier }, object, &details);
    }
    b.end(Terminator::Return(Values::new()));
}
