//! The back half of the pipeline: from an inlined kernel to a shader for one kind of launch.

use std::sync::Arc;

use scoria_device::Limits;

use crate::Error;
use crate::abi::{KernelAbi, LaunchKey, MAX_OBJECT_BYTES, Shader, Usage, View};
use crate::crowded_groups::resident_work_items;
use crate::emit::emit;
use crate::ir::{Function, Op, Query, Space};
use crate::passes::{self, Passes};
use crate::program::{Bodies, Shared, check_features};
use crate::signature::Signature;

/// On a driver that is slow on long blocks: enough that the breaks cost next to nothing at run time.
const MAX_WORDS_IN_BLOCK: usize = 256;
/// On the same driver: about the number of loads whose results no longer fit in registers.
const LOADS_WORTH_PINNING: usize = 8;

/// A program's data is read through a view only up to this size, which is well within what a view may have.
const MAX_VIEWED_DATA_BYTES: u64 = 64 << 20;

/// A kernel that is optimised as far as it can be before its launch is known.
pub struct Kernel {
    function: Function,
    /// The functions that it still calls.
    callees: Bodies,
    signature: Signature,
    usage: Usage,
    shared: Arc<Shared>,
}

impl Kernel {
    pub(crate) fn new(
        mut function: Function,
        callees: Bodies,
        signature: Signature,
        shared: Arc<Shared>,
    ) -> Result<Self, Error> {
        check_features(&function, &shared.target)?;
        Passes(&mut function).run("place_local_variables", |f| passes::place_local_variables(f, &shared.variables))?;
        Passes(&mut function).run("release_scratch", passes::release_scratch)?;
        Passes(&mut function).run("sequence_atomics", passes::sequence_atomics)?;
        function.compact();
        let bytes = |space| function.slots.values().filter(|slot| slot.space == space).map(|slot| slot.size).sum();
        let observes_groups = function.nodes.values().any(|node| match node.op {
            Op::Query(query, _) => !matches!(
                query,
                Query::GlobalId | Query::GlobalSize | Query::GlobalOffset | Query::GlobalLinearId | Query::WorkDim
            ),
            Op::Slot(slot) => function[slot].space == Space::Local,
            op => op.is_convergent() || matches!(op, Op::LocalArgument(_)),
        });
        let Limits { group_size, allocation_bytes, .. } = shared.target.limits;
        // A group's large private arrays share one allocation.
        let by_memory = allocation_bytes.checked_div(bytes(Space::Private)).unwrap_or(u64::MAX);
        let by_nesting = shared.target.faults.exits_on_crowded_groups.then(|| resident_work_items(&function)).flatten();
        let usage = Usage {
            observes_groups,
            largest_group: by_memory.clamp(1, by_nesting.unwrap_or(group_size).min(group_size).into()) as u32,
            local_bytes: bytes(Space::Local),
            private_bytes: bytes(Space::Private),
            packet_sizes: passes::pipe_arguments(&function),
        };
        Ok(Self { function, callees, signature, usage, shared })
    }

    /// What the kernel needs, whatever the launch.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// Compiles the kernel for launches like `key`.
    pub fn compile(&self, key: &LaunchKey) -> Result<Shader, Error> {
        let target = &self.shared.target;
        let mut f = self.function.clone();
        let uses_subgroups = f.nodes.values().any(|node| node.op.needs_subgroups());
        let mut passes = Passes(&mut f);
        let scratch_bytes = self.lower(&mut passes, key)?;
        let effects = passes::effects(passes.0, &self.signature);
        passes.run("release_locks_in_their_loops", passes::release_locks_in_their_loops)?;
        let views = self.tune(&mut passes, key, key.irregular || scratch_bytes > MAX_OBJECT_BYTES)?;
        if !(target.has.int8 && target.has.int16) {
            passes.run("widen_integers", |f| passes::widen_integers(f, |ty| ty.is_missing_from(target)))?;
            passes.run("simplify", passes::simplify)?;
        }
        self.work_around_faults(&mut passes)?;
        let (push, spill) = passes.run("place_inputs", |f| passes::place_inputs(f, &self.signature, target))?;
        passes.run("remove_dead_code", passes::remove_dead_code)?;
        passes.0.compact();
        // A release build checks once, since an invalid shader could take the Vulkan driver down.
        passes.verify("the last pass")?;

        let spirv = emit(&f, target, key.group_size.iter().product(), &push)?;
        Ok(Shader { spirv, abi: KernelAbi { push, spill, scratch_bytes, views, uses_subgroups, effects } })
    }

    /// Folds the launch in, and leaves only memory that Vulkan has. Gives the bytes of scratch that a group needs.
    fn lower(&self, passes: &mut Passes, key: &LaunchKey) -> Result<u64, Error> {
        let Shared { target, variables } = &*self.shared;
        let (group_size, lanes) = (key.group_size.iter().product(), target.has.subgroup_size.unwrap_or(1));
        passes.run("lower_launch", |f| passes::lower_launch(f, key, &self.signature, lanes))?;
        if !self.callees.is_empty() {
            let body = |callee| self.callees.get(&callee).map(Arc::as_ref);
            passes.run("inline_calls", |f| passes::inline_calls(f, body))?;
            passes.tidy()?;
        }
        passes.optimise(variables)?;

        if let Some(most) = key.least_alignment {
            passes.run("limit_alignment", |f| passes::limit_alignment(f, most))?;
        }
        passes.run("split_misaligned", passes::split_misaligned)?;
        passes.run("lower_variables", |f| passes::lower_variables(f, variables))?;
        let scratch_bytes = passes.run("lower_memory", |f| passes::lower_memory(f, group_size, target))?;
        let too_large = || Error::TooLarge {
            name: self.signature.name.clone(),
            what: "bytes of private and local memory",
            limit: 1 << 31,
        };
        let scratch_bytes = scratch_bytes.ok_or_else(too_large)?;
        passes.optimise(variables)?;
        if key.checks_bounds {
            passes.run("check_bounds", |f| passes::check_bounds(f, &self.signature))?;
            passes.run("answer_queries", |f| passes::answer_queries(f, key, lanes))?;
            passes.optimise(variables)?;
        }
        Ok(scratch_bytes)
    }

    /// Fits loops and accesses to the device, and leaves control flow reducible. Gives the views that are then read.
    fn tune(&self, passes: &mut Passes, key: &LaunchKey, is_irregular: bool) -> Result<Vec<View>, Error> {
        let Shared { target, variables } = &*self.shared;
        let lanes = target.has.subgroup_size.unwrap_or(1);
        if target.tuning.unroll_partly && passes.run("unroll_partly", |f| passes::unroll_partly(f, lanes))? {
            passes.tidy()?;
            passes.tidy()?;
        }
        passes.run("make_reducible", passes::make_reducible)?;
        if target.tuning.load_windows && target.has.subgroup_size.is_some() && !is_irregular {
            passes.run("load_windows", |f| passes::load_windows(f, &self.signature, lanes, key.knows_distances))?;
            passes.run("simplify", passes::simplify)?;
            passes.run("remove_dead_code", passes::remove_dead_code)?;
        }
        let widest_word = if target.tuning.wide_words { 8 } else { 4 };
        if passes.run("combine_accesses", |f| passes::combine_accesses(f, widest_word))? {
            passes.run("simplify", passes::simplify)?;
        }
        let mut views = Vec::new();
        if target.tuning.fetch_texels
            && !is_irregular
            && !key.knows_distances
            && variables.bytes() <= MAX_VIEWED_DATA_BYTES
        {
            views = passes.run("fetch_texels", |f| passes::fetch_texels(f, &self.signature))?;
            passes.run("simplify", passes::simplify)?;
        }
        Ok(views)
    }

    fn work_around_faults(&self, passes: &mut Passes) -> Result<(), Error> {
        let target = &self.shared.target;
        if target.faults.folds_float_zero {
            passes.run("hide_float_zeros", passes::hide_float_zeros)?;
        }
        if target.faults.widens_subgroup_barriers {
            passes.run("weaken_subgroup_barriers", passes::weaken_subgroup_barriers)?;
        }
        if target.faults.fences_are_barriers {
            passes.run("remove_fences", passes::remove_fences)?;
        }
        if target.faults.mistypes_atomics {
            passes.run("retype_atomic_operands", passes::retype_atomic_operands)?;
        }
        if target.faults.hangs_on_packed_shorts {
            passes.run("hide_packed_shorts", passes::hide_packed_shorts)?;
        }
        if target.tuning.vary_counters {
            passes.run("vary_counters", passes::vary_counters)?;
        }
        if target.faults.unguarded_uniform_loads {
            passes.run("guard_uniform_loads", |f| passes::guard_uniform_loads(f, &self.signature))?;
        }
        if target.faults.slow_long_blocks {
            passes.run("pin_stored_values", |f| passes::pin_stored_values(f, LOADS_WORTH_PINNING))?;
            passes.run("break_long_blocks", |f| passes::break_long_blocks(f, MAX_WORDS_IN_BLOCK))?;
        }
        if target.behaviour.caps_loops {
            passes.run("detect_loop_cap", passes::detect_loop_cap)?;
        }
        Ok(())
    }
}
