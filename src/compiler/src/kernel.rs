//! The back half of the pipeline: from an inlined kernel to a shader for one kind of launch.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use scoria_device::{Clock, Limits};

use crate::abi::check::{LaunchValues, Site};
use crate::abi::{Input, KernelAbi, LaunchKey, Shader, Usage};
use crate::analysis::{ArgumentUses, effects, may_spin};
use crate::data::Variables;
use crate::emit::emit;
use crate::ir::{Function, ImageOp, Op, Query, Scope, Space, Symbol, Type};
use crate::lower::pipe_arguments;
use crate::pipeline::{Job, table};
use crate::signature::Signature;
use crate::target::{Options, Target};
use crate::tune::gpu::{expose_embedded_pointers, group_shape};
use crate::workarounds::resident_work_items;
use crate::{Error, check};

pub(crate) type Bodies = FxHashMap<Symbol, Arc<Function>>;

/// What a kernel needs of its program.
pub(crate) struct Shared {
    pub target: Target,
    pub options: Options,
    pub variables: Variables,
}

impl Shared {
    pub fn job(&self) -> Job<'_> {
        Job::new(&self.target, &self.options, &self.variables)
    }
}

/// A kernel that is optimised as far as it can be before its launch is known.
pub struct Kernel {
    function: Function,
    /// The functions that it still calls.
    callees: Bodies,
    signature: Signature,
    usage: Usage,
    /// Whether its sub-groups are smaller than the device's, and each needs one of those to itself.
    is_spread: bool,
    pub(crate) has_subroutines: bool,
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
        shared.job().run(&table::KERNEL, &mut function)?;
        let bytes = |space| function.slots.values().filter(|slot| slot.space == space).map(|slot| slot.size).sum();
        let observes_groups = function.nodes.values().any(|node| match node.op {
            Op::Query(query, _) => !matches!(
                query,
                Query::GlobalId | Query::GlobalSize | Query::GlobalOffset | Query::GlobalLinearId | Query::WorkDim
            ),
            Op::Slot(slot) => function[slot].space == Space::Local,
            op => op.is_convergent() || matches!(op, Op::LocalArgument(_)),
        });
        let may_wait = may_spin(&function);
        let has = &shared.target.has;
        let spread = match has.subgroup_size.zip(signature.subgroup_size(has)) {
            Some((device, own)) if may_wait && has.subgroups_progress && uses_subgroups(&function) => device / own,
            _ => 1,
        };
        let Limits { group_size, allocation_bytes, .. } = shared.target.limits;
        let group_size = group_size / spread;
        // A group's large private arrays share one allocation.
        let by_memory = allocation_bytes.checked_div(bytes(Space::Private)).unwrap_or(u64::MAX);
        let by_nesting = shared.target.bugs.exits_on_crowded_groups.then(|| resident_work_items(&function)).flatten();
        let takes = |is_wanted: fn(Input) -> bool| {
            let mut nodes = callees.values().map(Arc::as_ref).chain([&function]).flat_map(|body| body.nodes.values());
            nodes.any(|node| matches!(node.op, Op::Input(input, _) if is_wanted(input)))
        };
        let enqueues = takes(|input| matches!(input, Input::QueueBuffer | Input::Block(_)));
        let mut effects = effects(&function, &signature);
        // Its blocks may do anything with the pointers that they capture.
        effects.follows_pointers |= enqueues;
        effects.writes_anywhere |= enqueues;
        let uses = ArgumentUses::new(&function, &signature);
        let tuning = shared.target.tuning;
        // A block's arguments are not the application's, and may point anywhere. Checks go by whole arguments.
        let sees_pointers =
            tuning.resolves_pointers() && !enqueues && !signature.is_block && !shared.options.checks.any();
        let embedded_pointers = if sees_pointers { uses.embedded_pointers() } else { Vec::new() };
        let displacements = sees_pointers.then(|| {
            let mut exposed = function.clone();
            expose_embedded_pointers(&mut exposed, &embedded_pointers);
            ArgumentUses::new(&exposed, &signature).displacements()
        });
        let usage = Usage {
            observes_groups,
            may_wait,
            prints: takes(|input| input == Input::Printf),
            enqueues,
            largest_group: by_memory.clamp(1, by_nesting.unwrap_or(group_size).min(group_size).into()) as u32,
            local_bytes: bytes(Space::Local),
            private_bytes: bytes(Space::Private),
            takes_raw_pixels: (function.nodes.values())
                .any(|node| matches!(node.op, Op::Image(ImageOp::ReadWord | ImageOp::WriteWord, _))),
            packet_sizes: pipe_arguments(&function),
            effects,
            branch_inputs: uses.branch_inputs(),
            embedded_pointers,
            displacements: displacements.flatten(),
            specialisable: if tuning.specialise && !signature.is_block { uses.specialisable() } else { Vec::new() },
        };
        Ok(Self { function, callees, signature, usage, is_spread: spread > 1, has_subroutines: false, shared })
    }

    /// What the kernel needs, whatever the launch.
    pub fn usage(&self) -> &Usage {
        &self.usage
    }

    /// See [`LaunchKey::in_bounds`].
    pub fn sites_in_bounds(&self, launch: &LaunchValues) -> Vec<Site> {
        check::sites_in_bounds(&self.function, &self.signature, &self.shared.variables, launch)
    }

    /// Compiles the kernel for launches like `key`.
    pub fn compile(&self, key: &LaunchKey) -> Result<Shader, Error> {
        self.compile_for(&self.shared.target, key)
    }

    /// The same with [the cautious choices](Target::cautious), for when the Vulkan driver has refused that shader.
    pub fn compile_cautiously(&self, key: &LaunchKey) -> Result<Shader, Error> {
        self.compile_for(&self.shared.target.cautious(), key)
    }

    fn compile_for(&self, target: &Target, key: &LaunchKey) -> Result<Shader, Error> {
        let mut f = self.function.clone();
        let uses_subgroups = uses_subgroups(&f);
        let invocations = key.group_size.iter().product();
        let required = self.signature.subgroup_size(&target.has).filter(|_| uses_subgroups);
        let subgroup_size = required.and_then(|size| target.has.hardware_subgroup_size(size, invocations));
        // One that is still too large would have to be spread as the default size is.
        let subgroup_size = subgroup_size.filter(|_| subgroup_size == required || !self.is_spread);
        let mut target = target.clone();
        target.has.subgroup_size = subgroup_size.or(target.has.subgroup_size);
        let body = |callee| self.callees.get(&callee).map(Arc::as_ref);
        let mut job = Job::new(&target, &self.shared.options, &self.shared.variables);
        job.is_spread = self.is_spread && target.has.subgroup_size != required;
        job.has_subroutines = self.has_subroutines;
        job.embedded_pointers = &self.usage.embedded_pointers;
        (job.signature, job.key, job.callee) = (&self.signature, key, &body);
        job.abi.invocations = invocations;
        job.abi.shape = group_shape(job.target, key.group_size).filter(|_| !uses_subgroups);
        job.run(&table::LAUNCH, &mut f)?;
        // Every build checks once, since an invalid shader could take the Vulkan driver down.
        job.verify("the last pass", &f)?;

        let spirv = emit(&f, job.target, job.options, &job.abi)?;
        let subgroup_size = target.has.subgroup_size.filter(|_| uses_subgroups);
        Ok(Shader { spirv, abi: KernelAbi { subgroup_size, ..job.abi } })
    }
}

fn uses_subgroups(f: &Function) -> bool {
    f.nodes.values().any(|node| node.op.needs_subgroups())
}

/// Refuses a function that uses what the device lacks.
pub(crate) fn check_features(f: &Function, target: &Target) -> Result<(), Error> {
    let lacking = f.nodes.iter().find_map(|(value, node)| match node.op {
        _ if node.ty == Type::F16 && target.has.fp16.is_none() => Some("half precision"),
        Op::Atomic(..) if f.accessed_type(value) == Type::I64 && !target.has.atomics64 => Some("64-bit atomics"),
        Op::Clock(Scope::Subgroup) if target.has.clock.is_none() => Some("a clock"),
        Op::Clock(Scope::Device) if target.has.clock != Some(Clock::OfDevice) => Some("a clock for the whole device"),
        op if op.needs_subgroups() && target.has.subgroup_size.is_none() => Some("sub-groups"),
        _ => None,
    });
    lacking.map_or(Ok(()), |feature| Err(Error::Lacking { function: f.name.clone(), feature }))
}
