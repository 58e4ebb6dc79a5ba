//! Every pass in order, with what it needs and leaves.

use scoria_device::Class;

use super::{Job, Outcome, Pass, Phase};
use crate::abi::{MAX_NEAR_BYTES, MAX_OBJECT_BYTES};
use crate::ir::Function;
use crate::tune::{coarsen, cpu, gpu};
use crate::verify::Forms;
use crate::{Error, analysis, check, lower, optimise, workarounds};

/// The pass that calls a function with the IR, and with what follows from the job.
macro_rules! pass {
    ($module:ident::$name:ident $(, |$job:ident| $($arg:expr),+)?) => {
        Pass::new(stringify!($name), |f, _job| {
            $(let $job = _job;)?
            $module::$name(f $($(, $arg)+)?).changed()
        })
    };
}

/// Each function of a program, before its calls are inlined.
pub static PREPARE: Phase = Phase {
    given: Forms::empty(),
    passes: &[
        EXPAND_COPIES,
        pass!(lower::clear_private).when(|job| job.options.clears_private),
        pass!(lower::emulate_atomics, |job| job.target, job.options),
        pass!(lower::expand_dot_products).when(|job| !job.target.has.dot_products),
        // Contraction then finds the products that the source kept in variables.
        SROA.when(|job| job.options.mad_enable).then(&[SIMPLIFY]),
        pass!(optimise::narrow_doubles).then(&[REMOVE_DEAD_CODE]),
        pass!(lower::meet_precision, |job| job.target, job.options),
    ],
};

/// The same for the builtin library.
pub static PREPARE_BUILTIN: Phase = Phase {
    given: Forms::empty(),
    passes: &[EXPAND_COPIES, pass!(lower::answer_facts, |job| job.target, job.options).then(&[TIDY])],
};

/// Each function, once those that it calls have been through this.
pub static INLINE: Phase = Phase {
    given: Forms::NO_COPIES,
    passes: &[
        pass!(optimise::inline_unshared, |job| job.callee).then(SHARING),
        INLINE_CALLS,
        COMPACT,
        CHECK_NESTING,
        OPTIMISE,
    ],
};
pub(super) const SHARING: &[Pass] =
    &[COMPACT, CHECK_NESTING, SROA, TIDY, SROA, TIDY, pass!(optimise::share_calls, |job| job.callee)];

/// A kernel. If this changes it, it has new calls for [`INLINE`].
pub static SOFTEN: Phase = Phase {
    given: Forms::NO_COPIES,
    passes: &[pass!(lower::soften_doubles).when(|job| job.target.has.fp64.is_none())],
};

/// A kernel, for all launches.
pub static KERNEL: Phase = Phase {
    given: Forms::NO_COPIES,
    passes: &[
        pass!(lower::place_local_variables, |job| job.variables),
        pass!(lower::release_mailbox).leaves(Forms::NO_MAILBOXES),
        pass!(lower::narrow_atomics),
        pass!(lower::sequence_fences),
        COMPACT,
    ],
};

/// A kernel, for one kind of launch. It leaves what the emitter takes.
pub static LAUNCH: Phase = Phase {
    given: Forms::NO_COPIES.union(Forms::NO_MAILBOXES),
    passes: &[
        pass!(check::check_barriers, |job| job.key, &mut job.abi.instrumentation)
            .when(|job| job.options.checks.barriers),
        pass!(check::check_operations, |job| &job.check_setting(), &mut job.abi.instrumentation)
            .when(|job| job.options.checks.any()),
        // Lowering.
        pass!(gpu::expose_embedded_pointers, |job| job.embedded_pointers).when(|job| job.key.embeds_pointers),
        pass!(lower::lower_images, |job| job.key, job.signature),
        pass!(lower::divide_subgroups, |job| job.visible_subgroup_size(), job.subgroup_size(), job.is_spread)
            .when(|job| job.visible_subgroup_size() < job.subgroup_size()),
        pass!(lower::lower_launch, |job| job.key, job.signature, job.subgroup_size(), job.abi.shape.is_some())
            .leaves(Forms::LAUNCHED),
        INLINE_CALLS.leaves(Forms::INLINED).then(&[TIDY]),
        pass!(lower::clear_local, |job| job.group_size()).when(|job| job.options.clears_local).needs(Forms::LAUNCHED),
        OPTIMISE,
        pass!(lower::plan_pipe_claims, |job| job.key, &mut job.abi)
            .needs(Forms::INLINED)
            .leaves(Forms::NO_PIPE_CLAIMS)
            .then(&[OPTIMISE]),
        pass!(optimise::unroll_as_asked).then(&[TIDY, TIDY]),
        pass!(lower::lower_wide_sums).leaves(Forms::NO_WIDE_SUMS).then(&[SIMPLIFY]),
        pass!(check::check_accesses, |job| &job.check_setting(), &mut job.abi.instrumentation)
            .when(|job| job.options.checks.bounds)
            .needs(Forms::INLINED)
            .then(&[OPTIMISE]),
        pass!(lower::limit_alignment, |job| job.key).when(|job| job.key.least_alignment.is_some()),
        pass!(lower::split_misaligned).needs(Forms::NO_COPIES).leaves(Forms::ALIGNED),
        pass!(lower::lower_variables, |job| job.variables).needs(Forms::INLINED).leaves(Forms::NO_VARIABLES),
        pass!(lower::lower_memory, |job| job.group_size(), job.target, &mut job.abi.scratch_bytes)
            .needs(Forms::INLINED.union(Forms::ALIGNED).union(Forms::LAUNCHED).union(Forms::NO_MAILBOXES))
            .leaves(Forms::NO_SLOTS)
            .then(&[OPTIMISE]),
        // Up to here a specialised shader is the general one, so both have folded the same floating point.
        pass!(gpu::specialise, |job| &job.key.constants).when(|job| !job.key.constants.is_empty()).then(SPECIALISED),
        pass!(lower::place_descriptors, |job| job.key, job.signature, &mut job.abi).needs(Forms::INLINED),
        pass!(lower::make_reducible).leaves(Forms::REDUCIBLE),
        pass!(lower::duplicate_shared_releases).needs(MEMORY_LOWERED.union(Forms::REDUCIBLE)),
        pass!(lower::refuse_deadlocks, |job| job.group_size()).needs(MEMORY_LOWERED.union(Forms::REDUCIBLE)),
        pass!(lower::release_locks_in_their_loops).needs(MEMORY_LOWERED.union(Forms::REDUCIBLE)),
        pass!(
            lower::spread_subgroups,
            |job| job.visible_subgroup_size(),
            job.subgroup_size(),
            &mut job.abi.invocations
        )
        .when(|job| job.is_spread)
        .needs(MEMORY_LOWERED),
        pass!(lower::sequence_atomics),
        // Tuning.
        pass!(coarsen::coarsen_threads, |job| job.signature, job.key, job.target.limits.simd_width, &mut job.abi)
            .when(|job| job.target.tuning.coarsen && job.key.is_large)
            .needs(MEMORY_LOWERED.union(Forms::REDUCIBLE))
            .then(&[TIDY, TIDY]),
        pass!(coarsen::coarsen_subgroups, |job| job.signature, job.key, job.subgroup_size(), &mut job.abi)
            .when(|job| job.target.tuning.interleave_items && job.target.has.subgroup_size.is_some())
            .needs(MEMORY_LOWERED.union(Forms::REDUCIBLE))
            .then(&[TIDY, TIDY]),
        pass!(cpu::unroll_partly, |job| job.subgroup_size())
            .when(|job| job.target.tuning.unroll_partly)
            .needs(Forms::REDUCIBLE)
            .then(&[TIDY, TIDY]),
        pass!(lower::reconverge_before_barriers).needs(Forms::REDUCIBLE),
        pass!(cpu::loop_over_groups, |job| job.signature, job.key, job.subgroup_size(), &mut job.abi)
            .when(|job| job.target.tuning.group_loops && job.target.has.subgroup_size.is_some())
            .needs(MEMORY_LOWERED.union(Forms::REDUCIBLE))
            .then(&[TIDY, TIDY]),
        pass!(cpu::vectorise_strided_loads, |job| job.signature, job.subgroup_size(), job.key.knows_distances)
            .when(|job| job.target.tuning.load_windows && job.target.has.subgroup_size.is_some() && is_regular(job))
            .needs(MEMORY_LOWERED.union(Forms::REDUCIBLE))
            .then(&[SIMPLIFY, REMOVE_DEAD_CODE]),
        pass!(gpu::start_loads_early, |job| job.signature, job.key)
            .when(|job| job.target.tuning.early_loads)
            .needs(MEMORY_LOWERED)
            .then(&[SIMPLIFY]),
        pass!(gpu::infer_alignment, |job| job.signature, job.key)
            .when(|job| job.target.tuning.infer_alignment)
            .needs(MEMORY_LOWERED),
        pass!(gpu::shorten_addresses, |job| job.signature, job.key)
            .when(|job| job.target.tuning.short_addresses && is_near(job))
            .needs(MEMORY_LOWERED.union(Forms::REDUCIBLE))
            .then(&[SIMPLIFY, REMOVE_DEAD_CODE]),
        // A tag hides which object an address is in, so it comes after the passes that ask.
        pass!(lower::tag_addresses, |job| job.key.address_tag)
            .when(|job| job.key.address_tag != 0)
            .needs(MEMORY_LOWERED)
            .then(&[SIMPLIFY]),
        pass!(optimise::vectorise_accesses, |job| if job.target.tuning.wide_words { 8 } else { 4 })
            .needs(MEMORY_LOWERED)
            .then(&[SIMPLIFY]),
        pass!(gpu::shift_halves).when(|job| job.target.tuning.narrow_words).then(&[SIMPLIFY]),
        pass!(lower::emulate_denormals, |job| job.callee).leaves(Forms::DENORMALS_EMULATED).then(&[TIDY]),
        pass!(lower::spill_parameters, |job| if job.target.bugs.slow_many_phis { 1 } else { lower::WIDE_JOIN })
            .when(|job| job.has_subroutines)
            .needs(MEMORY_LOWERED),
        pass!(lower::widen_integers, |job| job.target)
            .when(|job| !(job.target.has.int8 && job.target.has.int16) || job.target.bugs.miscompiles_narrow_integers)
            .needs(MEMORY_LOWERED)
            .then(&[SIMPLIFY, REMOVE_DEAD_CODE]),
        pass!(gpu::hoist_invariants).when(|job| job.target.tuning.hoist_invariants).needs(Forms::REDUCIBLE),
        pass!(gpu::divide_in_words)
            .when(|job| job.target.tuning.quick_division && job.target.has.int64)
            .then(&[SIMPLIFY]),
        pass!(gpu::multiply_by_reciprocals, |job| &mut job.abi.divisors)
            .when(|job| job.target.tuning.quick_division)
            .then(&[SIMPLIFY]),
        pass!(gpu::unroll_over_large_arrays).when(|job| job.target.tuning.large_private_arrays),
        pass!(lower::guard_divisors).then(&[SIMPLIFY]),
        pass!(lower::split_long_divisions).when(|job| job.target.bugs.lacks_long_division),
        LOWER_INT64.then(&[SIMPLIFY, REMOVE_DEAD_CODE]),
        // Nothing may simplify what follows, which is meant to look needless.
        pass!(gpu::restore_rotations).when(|job| job.target.tuning.narrow_words),
        pass!(gpu::rotate_in_long_shifts).when(|job| job.target.tuning.long_rotations && job.target.has.int64),
        pass!(gpu::make_counted_operands_opaque).when(|job| job.target.tuning.specialise),
        pass!(lower::keep_fma_fused),
        pass!(workarounds::make_float_zeros_opaque).when(|job| job.target.bugs.folds_float_zero),
        pass!(workarounds::make_private_elements_opaque).when(|job| job.target.bugs.misfolds_private_elements),
        pass!(workarounds::mask_absolute_values).when(|job| job.target.bugs.misjudges_absolute_values),
        pass!(workarounds::make_merges_opaque)
            .when(|job| job.target.bugs.garbles_chosen_merges)
            .needs(Forms::REDUCIBLE),
        pass!(workarounds::weaken_subgroup_barriers).when(|job| job.target.bugs.widens_subgroup_barriers),
        pass!(workarounds::remove_fences).when(|job| job.target.bugs.fences_are_barriers),
        pass!(workarounds::retype_atomic_operands).when(|job| job.target.bugs.mistypes_atomics),
        pass!(workarounds::make_packed_shorts_opaque).when(|job| job.target.bugs.hangs_on_packed_shorts),
        pass!(workarounds::convert_unsigned_by_halves)
            .when(|job| job.target.bugs.rounds_unsigned_twice || job.target.bugs.converts_unsigned_as_signed),
        pass!(workarounds::make_rounded_halves_opaque).when(|job| job.target.bugs.drops_half_rounding),
        pass!(workarounds::make_rounded_results_opaque, |job| &job.target.probed)
            .when(|job| job.target.probed.merges_operations()),
        pass!(workarounds::flush_denormals)
            .when(|job| job.target.probed.uneven_denormals32 && !job.target.has.fp32.flush_denormals),
        pass!(workarounds::make_dividends_opaque).when(|job| job.target.bugs.rejects_overflow_tests),
        pass!(workarounds::pad_single_elements).when(|job| job.target.bugs.misreads_single_elements),
        pass!(gpu::unmask_local_ids, |job| &job.abi).when(|job| job.target.tuning.narrow_words),
        pass!(cpu::vary_counters).when(|job| job.target.tuning.vary_counters).needs(Forms::REDUCIBLE),
        pass!(workarounds::guard_uniform_loads, |job| job.signature)
            .when(|job| job.target.bugs.unguarded_uniform_loads)
            .needs(MEMORY_LOWERED.union(Forms::REDUCIBLE)),
        pass!(workarounds::pin_stored_values).when(|job| job.target.bugs.slow_long_blocks),
        pass!(workarounds::break_long_blocks).when(|job| job.target.bugs.slow_long_blocks),
        pass!(workarounds::detect_loop_cap).when(|job| job.target.probed.caps_loops).needs(Forms::REDUCIBLE),
        pass!(cpu::forget_unroll_hints).when(|job| job.target.class == Class::Cpu),
        pass!(cpu::ids_from_subgroups, |job| job.subgroup_size())
            .when(|job| job.target.tuning.ids_from_subgroups && job.target.has.subgroup_size.is_some()),
        pass!(workarounds::guard_loops, |job| job.abi.invocations)
            .when(|job| job.target.bugs.need_loop_guards())
            .needs(Forms::REDUCIBLE),
        pass!(lower::place_inputs, |job| job.signature, job.target, &mut job.abi).needs(Forms::LAUNCHED),
        LOWER_INT64,
        REMOVE_DEAD_CODE,
        pass!(workarounds::refuse_large_frames).when(|job| job.target.bugs.aborts_on_large_frames),
        COMPACT.needs(Forms::all()),
    ],
};

/// Nests of loops and of pointers to pointers come apart one level a round. Stopping early only costs speed.
const MAX_ROUNDS: usize = 24;

const MEMORY_LOWERED: Forms = Forms::NO_SLOTS.union(Forms::NO_VARIABLES);

const EXPAND_COPIES: Pass = pass!(lower::expand_copies, |job| job.variables).leaves(Forms::NO_COPIES);
/// It runs once while its loops can still be seen to, and again for the addresses that later passes compute.
const LOWER_INT64: Pass =
    pass!(lower::lower_int64, |job| job.subgroup_size()).when(|job| !job.target.has.int64).needs(MEMORY_LOWERED);
pub(super) const SPECIALISED: &[Pass] = &[OPTIMISE, pass!(gpu::unpin_operands).then(&[SIMPLIFY])];
const INLINE_CALLS: Pass = pass!(optimise::inline_calls, |job| job.callee);
const CHECK_NESTING: Pass = pass!(analysis::check_nesting);
const SROA: Pass = pass!(optimise::sroa);
const SIMPLIFY: Pass = pass!(optimise::simplify);
const REMOVE_DEAD_CODE: Pass = pass!(optimise::remove_dead_code);
const COMPACT: Pass = Pass::new("compact", |f, _| {
    f.compact();
    Ok(false)
});

/// The local simplifications, once.
const TIDY: Pass = Pass::new("tidy", |f, job| job.run_each(TIDYING, f));
pub(super) const TIDYING: &[Pass] = &[SIMPLIFY, REMOVE_DEAD_CODE, pass!(optimise::simplify_flow), COMPACT];

/// The optimisations, until they find nothing more.
const OPTIMISE: Pass = Pass::new("optimise", optimise).needs(Forms::NO_COPIES);
pub(super) const EACH_ROUND: &[Pass] = &[SROA, pass!(optimise::fold_constant_loads, |job| job.variables), TIDY];
/// Loops are measured once their bodies are as small as they will get.
pub(super) const AT_FIXED_POINT: &[Pass] = &[pass!(optimise::unroll_fully)];

fn optimise(f: &mut Function, job: &mut Job) -> Result<bool, Error> {
    for round in 0..MAX_ROUNDS {
        if !job.run_each(EACH_ROUND, f)? && !job.run_each(AT_FIXED_POINT, f)? {
            return Ok(round > 0);
        }
    }
    Ok(true)
}

/// Whether memory lies as a CPU's faster loads need it to.
fn is_regular(job: &Job) -> bool {
    !job.key.irregular && job.abi.scratch_bytes <= MAX_OBJECT_BYTES
}

/// Whether every access lies within 32 bits of the input that its address comes from.
fn is_near(job: &Job) -> bool {
    let largest = job.abi.scratch_bytes.max(job.variables.bytes());
    !job.key.has_far_objects && !job.key.knows_distances && largest <= MAX_NEAR_BYTES
}
