//! Tests each access against the bounds of its object, and then against [shadow memory](super::shadow).
//!
//! An access that is out of bounds does not happen, and a load then gives zero.
//!
//! Needs: calls inlined. Leaves: no access with a site.

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::Setting;
use super::objects::{Bounds, Granules, Objects, Provenance, fits, provenances};
use super::report::Reporter;
use super::roles::{Role, Roles};
use super::shadow::Shadow;
use crate::abi::LaunchKey;
use crate::abi::check::{Action, Defect, Instrumentation, Operation, Site, Test, Writes};
use crate::analysis::Pointers;
use crate::ir::{Access, Alu, Atomic, Block, Builder, Function, Op, Place, Rewrite, Space, Type, Value, Values};
use crate::lower::{answer_queries, resolve_generic};

/// The accesses that one instruction makes to consecutive bytes, such as the components of a vector.
pub struct Run {
    pub members: Values,
    pub site: Site,
    pub space: Space,
    pub operation: Operation,
    pub role: Role,
    is_tracked: bool,
}

impl Run {
    pub fn test(&self, defect: fn(Operation) -> Defect) -> Test {
        Test { site: self.site, defect: defect(self.operation) }
    }

    fn is_proved(&self, key: &LaunchKey) -> bool {
        key.in_bounds.binary_search(&self.site).is_ok()
    }

    /// Whether it is the compiler's clearing of a slot, which may be larger than the argument that lies in it.
    fn clears_local(&self, f: &Function) -> bool {
        let stores_zero =
            |&member: &Value| matches!(f[member].op, Op::Store(_)) && f.bits(f[member].args[1]) == Some(0);
        self.space == Space::Local && self.site == Site::NONE && self.members.iter().all(stores_zero)
    }

    /// The member whose place it takes. Loads must precede their uses, and stores follow their operands.
    fn anchor(&self) -> Value {
        self.members[if self.operation.action == Action::Write { self.members.len() - 1 } else { 0 }]
    }
}

pub fn check_accesses(f: &mut Function, setting: &Setting, instrumentation: &mut Instrumentation) {
    resolve_generic(f, &Pointers::new(f));
    f.compact();
    let provenances = provenances(f, setting.signature, setting.variables);
    let roles = Roles::new(f, setting);
    let runs = f.blocks.keys().flat_map(|block| find_runs(f, block, &provenances, &roles));
    let runs: Vec<_> = runs.filter(|run| run.role != Role::None || !run.is_proved(setting.key)).collect();

    let granule = |space| {
        let shadowed = runs.iter().filter(|run| run.space == space && run.role != Role::None);
        shadowed.flat_map(|run| &run.members).map(|&member| f.accessed_type(member).bytes()).min()
    };
    let [local, global] = [Space::Local, Space::Global].map(granule);
    instrumentation.granule = global.unwrap_or(0);
    let granules = Granules { local: local.unwrap_or(1), global: global.unwrap_or(1) };

    let mut reporter = Reporter::new(setting.key, instrumentation);
    let mut objects = Objects::new(setting.signature, setting.variables, granules);
    let tracked: Vec<_> = runs.iter().filter(|run| run.is_tracked).map(|run| f[run.members[0]].args[0]).collect();
    objects.track(f, &mut reporter, tracked.into_iter());
    let local_shadow_bytes = local.map(|_| objects.local_shadow_bytes);
    let shadow = Shadow::new(f, &Setting { checks: roles.checks, ..*setting }, &reporter, granules, local_shadow_bytes);

    let run_of: FxHashMap<_, _> =
        runs.iter().flat_map(|run| run.members.iter().map(move |&member| (member, run))).collect();
    let mut results = FxHashMap::default();
    f.rewrite(|b, value| {
        let Some(run) = run_of.get(&value) else { return Rewrite::Keep };
        if value == run.anchor() {
            results.extend(run.members.iter().copied().zip(check_run(b, run, &objects, &shadow, &mut reporter)));
        }
        results.get(&value).copied().into()
    });
    // Accesses that differ only in their sites can be merged again.
    for node in f.nodes.values_mut() {
        node.op = node.op.access().map_or(node.op, |access| node.op.with_access(Access { site: Site::NONE, ..access }));
    }
    answer_queries(f, setting.key, setting.subgroup_size);
}

fn find_runs(f: &Function, block: Block, provenances: &SecondaryMap<Value, Provenance>, roles: &Roles) -> Vec<Run> {
    let mut runs = Vec::<Run>::new();
    // Where the next member of the last run would lie.
    let mut next = None;
    for &value in f[block].body.iter().filter(|&&value| f[value].op != Op::Alu(Alu::Offset)) {
        let expected = next.take();
        let Some(Access { place: Place::Memory(space), site, .. }) = f[value].op.access() else { continue };
        let address = f[value].args[0];
        // The library's code is tested where it is seen to use the program's memory.
        match provenances[address] {
            Provenance::Driver => continue,
            Provenance::Program => {}
            _ if site == Site::NONE => continue,
            _ => {}
        }
        let action = match f[value].op {
            Op::Store(_) => Action::Write,
            Op::Atomic(atomic, ..) if atomic != Atomic::Load => Action::Update,
            _ => Action::Read,
        };
        let bytes = f.accessed_type(value).bytes();
        let role = roles.of(f, value, space);
        let (base, offset) = f.base_and_offset(address);
        match runs.last_mut() {
            Some(run)
                if expected == Some((base, offset))
                    && (run.site, run.operation.action, run.role) == (site, action, role) =>
            {
                run.members.push(value);
                run.operation.bytes += bytes as u32;
            }
            _ => runs.push(Run {
                members: Values::from_slice(&[value]),
                site,
                space,
                operation: Operation { action, bytes: bytes as u32 },
                role,
                is_tracked: provenances[address] != Provenance::Untracked,
            }),
        }
        if !matches!(f[value].op, Op::Atomic(..)) {
            next = Some((base, offset.wrapping_add(bytes)));
        }
    }
    runs
}

/// Makes a run's accesses if they are allowed, and gives their results.
fn check_run(b: &mut Builder, run: &Run, objects: &Objects, shadow: &Shadow, reporter: &mut Reporter) -> Values {
    let address = b[run.members[0]].args[0];
    // An atomic on 16 bits has become one on the word around them, and has lost its site.
    let is_widened = run.site == Site::NONE && matches!(b[run.members[0]].op, Op::Atomic(..));
    let bytes = if is_widened { 2 } else { run.operation.bytes.into() };
    let (bounds, reported_offset): (Bounds, Value) = match run.space {
        Space::Global if !run.is_tracked => {
            let tagged = b.alu_imm(Alu::Or, address, reporter.key.address_tag);
            (Objects::find_extent(b, reporter, tagged, bytes), tagged)
        }
        space => {
            let bounds =
                if run.is_tracked { objects.of(address) } else { objects.find_slot(b, reporter, space, address) };
            (bounds, bounds.offset)
        }
    };
    let is_proved = run.is_tracked && (run.is_proved(reporter.key) || run.clears_local(b));
    let may_be_read_only = !is_proved && run.operation.action != Action::Read && run.space == Space::Global;
    let mut is_allowed = if is_proved { b.constant(Type::Bool, 1) } else { fits(b, bounds.offset, bytes, bounds.size) };
    if may_be_read_only {
        let takes_writes = b.alu_imm(Alu::INe, bounds.writes, Writes::Dropped as u64);
        is_allowed = b.alu(Alu::And, &[is_allowed, takes_writes]);
    }
    b.if_else(is_allowed, |b, is_allowed| {
        let test = run.test(Defect::Bounds);
        if is_allowed {
            if may_be_read_only {
                let is_read_only = b.alu_imm(Alu::IEq, bounds.writes, Writes::Reported as u64);
                reporter.report_if(b, is_read_only, test, bounds.object, &[reported_offset]);
            }
            shadow.access(b, reporter, run, bounds, reported_offset);
        } else {
            reporter.report(b, test, bounds.object, &[reported_offset]);
        }
        let mut results = Values::new();
        let mut at = 0;
        for &member in &run.members {
            let mut node = b[member].clone();
            let result = is_allowed.then(|| {
                node.args[0] = b.offset(address, at);
                b.push(node.op, node.ty, &node.args)
            });
            results.extend((node.ty != Type::Tuple).then(|| result.unwrap_or_else(|| b.constant(node.ty, 0))));
            at += b.accessed_type(member).bytes();
        }
        results
    })
}
