//! Kernels: an entry point of a program, with its arguments.

mod invocation;
mod subgroups;

use std::sync::Arc;

use parking_lot::Mutex;
use scoria_compiler::signature::{Parameter, ParameterKind, Signature};

pub use invocation::Invocation;
pub use subgroups::Subgroups;

use crate::context::{Context, context_object};
use crate::device::Device;
use crate::device_enqueue;
use crate::error::{Result, ensure, error, fail};
use crate::launch::{self, Argument, Arguments, Indirect, Launch, NdRange};
use crate::lifetime::Lifetime;
use crate::memory::MemoryKind;
use crate::program::{Attachment, Entry, Executable, Program};
use crate::queue::{Queue, Task};

/// A `cl_kernel`.
pub struct Kernel {
    lifetime: Lifetime,
    program: Attachment,
    context: Arc<Context>,
    /// One for each device that the program is built for, so at least one.
    entries: Vec<Entry>,
    arguments: Mutex<Arguments>,
}

context_object!(Kernel);

impl Kernel {
    /// The kernel called `name`, with no argument set.
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let (attachment, executables) = program.attach()?;
        let find = |executable: &Arc<Executable>| {
            let index = executable.index_of(name).filter(|&index| !executable.signatures()[index].is_block)?;
            Some(Entry { executable: executable.clone(), index })
        };
        if let Some(cause) = executables.iter().find_map(|executable| executable.refusal_of(name)) {
            fail!(CL_INVALID_KERNEL_DEFINITION, "kernel `{name}` cannot be translated: {cause}");
        }
        let entries: Vec<_> = executables.iter().filter_map(find).collect();
        let Some(first) = entries.first() else { fail!(CL_INVALID_KERNEL_NAME, "there is no kernel called `{name}`") };
        let kinds = |entry: &Entry| entry.signature().parameters.iter().map(|p| p.kind).collect::<Vec<_>>();
        let same = entries.len() == executables.len() && entries.iter().all(|entry| kinds(entry) == kinds(first));
        ensure!(same, CL_INVALID_KERNEL_DEFINITION, "kernel `{name}` is not the same on all devices");
        let kernel = Arc::new(Self {
            lifetime: Lifetime::default(),
            program: attachment,
            context: program.context().clone(),
            arguments: Mutex::new(Arguments::new(&first.signature().parameters)),
            entries,
        });
        for Entry { executable, index } in &kernel.entries {
            let kernel = Arc::downgrade(&kernel);
            executable.look_ahead(*index, move || kernel.strong_count() > 0);
        }
        Ok(kernel)
    }

    /// A kernel for each entry point that is the same on all of the program's devices.
    pub fn all(program: &Arc<Program>) -> Result<Vec<Arc<Self>>> {
        Ok(program.kernel_names()?.iter().filter_map(|name| Self::new(program, name).ok()).collect())
    }

    /// A new kernel with the same arguments.
    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(self.program(), &self.signature().name)?;
        *copy.arguments.lock() = self.arguments.lock().clone();
        Ok(copy)
    }

    /// Its program.
    pub fn program(&self) -> &Arc<Program> {
        &self.program.0
    }

    /// Its name, parameters and attributes.
    pub fn signature(&self) -> &Signature {
        self.entries[0].signature()
    }

    /// The parameter at `index`.
    pub fn parameter(&self, index: usize) -> Result<&Parameter> {
        let Signature { name, parameters, .. } = self.signature();
        let missing = || error!(CL_INVALID_ARG_INDEX, "`{name}` has {} parameters, so no {index}", parameters.len());
        parameters.get(index).ok_or_else(missing)
    }

    /// `CL_KERNEL_ATTRIBUTES`, which only source has.
    pub fn attributes(&self) -> String {
        let signature = self.signature();
        let sizes = |name, sizes: Option<[u32; 3]>| sizes.map(|[x, y, z]| format!("{name}({x},{y},{z})"));
        let attributes = [
            signature.vector_type_hint.as_ref().map(|hint| format!("vec_type_hint({hint})")),
            sizes("work_group_size_hint", signature.group_size_hint),
            sizes("reqd_work_group_size", signature.required_group_size),
            signature.required_subgroup_size.map(|size| format!("intel_reqd_sub_group_size({size})")),
        ];
        let from_source = self.entries[0].executable.is_from_source();
        attributes.into_iter().flatten().filter(|_| from_source).collect::<Vec<_>>().join(" ")
    }

    /// Checks that the kernel is built for `device`, which may be left out if there is only one.
    pub fn device(&self, device: Option<&Device>) -> Result<&Arc<Device>> {
        let entry = match (device, &self.entries[..]) {
            (Some(device), _) => self.entry(device),
            (None, [only]) => Some(only),
            (None, _) => fail!(CL_INVALID_DEVICE, "the kernel has several devices, so one must be named"),
        };
        Ok(entry
            .ok_or_else(|| error!(CL_INVALID_DEVICE, "the kernel is not built for the device"))?
            .executable
            .device())
    }

    /// The bytes of `local` memory that a launch with the present arguments takes.
    pub fn local_bytes(&self, device: &Device) -> Result<u64> {
        let variables = self.built_for(device)?.usage()?.local_bytes;
        Ok(variables.saturating_add(self.arguments.lock().local_bytes()))
    }

    /// The bytes of `private` memory that a work-item takes.
    pub fn private_bytes(&self, device: &Device) -> Result<u64> {
        Ok(self.built_for(device)?.usage()?.private_bytes)
    }

    /// The most work-items that a group can have: as many as its attributes require, or as the device can hold.
    pub fn largest_group(&self, device: &Device) -> Result<u32> {
        let entry = self.built_for(device)?;
        let Signature { required_group_size, required_subgroup_count, .. } = entry.signature();
        let of_subgroups = required_subgroup_count
            .zip(entry.signature().subgroup_size(device.capabilities()))
            .map(|(n, size)| [n, size, 1]);
        let required = required_group_size.or(of_subgroups).map(|sides| sides.into_iter().fold(1, u32::saturating_mul));
        // A kernel that cannot be translated says so when it is launched.
        let limit = entry.usage().map_or(device.limits().group_size, |usage| usage.largest_group);
        Ok(required.map_or(limit, |required| required.min(limit)))
    }

    /// The group size that a launch of `range` with no local size gets.
    pub fn suggested_group_size(&self, device: &Device, range: &NdRange) -> Result<[u32; 3]> {
        let entry = self.built_for(device)?;
        self.arguments.lock().check_set(entry.signature())?;
        Ok(launch::divide(entry, range)?.visible_group_size)
    }

    /// Sets the argument at `index`.
    pub fn set_argument(&self, index: usize, argument: Argument<'_>) -> Result<()> {
        let kind = self.check_argument(index, &argument)?;
        self.arguments.lock().set(index, kind, argument)
    }

    /// Checks what does not follow from the kind of its parameter, and returns that.
    fn check_argument(&self, index: usize, argument: &Argument<'_>) -> Result<ParameterKind> {
        let &Parameter { kind, qualifiers, .. } = self.parameter(index)?;
        let check_context = |context: &Arc<Context>| {
            ensure!(context == &self.context, CL_INVALID_CONTEXT, "the object is of another context");
            Ok(())
        };
        match *argument {
            Argument::Memory(Some(ref memory)) => {
                check_context(memory.context())?;
                let is_at_risk = kind == ParameterKind::Global && !qualifiers.constant && memory.flags().is_immutable();
                ensure!(
                    !is_at_risk,
                    CL_INVALID_ARG_VALUE,
                    "the buffer is immutable, and argument {index} is not `const`"
                );
                if let (ParameterKind::Pipe(_), &MemoryKind::Pipe { packet_size, .. }) = (kind, memory.kind()) {
                    self.check_packet_size(index, packet_size)?;
                }
            }
            Argument::Sampler(ref sampler) => check_context(sampler.context())?,
            Argument::Queue(ref queue) => check_context(queue.context())?,
            Argument::Shared(address) => {
                ensure!(self.can_reach(address), CL_INVALID_ARG_VALUE, "{address:#x} is not in shared virtual memory");
            }
            Argument::Local(0) => {
                let is_allowed = self.entries.iter().all(|entry| entry.executable.device().minor_version() > 0);
                ensure!(
                    is_allowed,
                    CL_INVALID_ARG_SIZE,
                    "argument {index} is `local`, and before OpenCL 3.1 needs a size"
                );
            }
            _ => {}
        }
        Ok(kind)
    }

    /// Declares memory that the kernel reaches other than through its arguments.
    pub fn set_indirect(&self, declared: Indirect) -> Result<()> {
        self.check_indirect(&declared).map(|()| self.arguments.lock().indirect.declare(declared))
    }

    fn check_indirect(&self, declared: &Indirect) -> Result<()> {
        if let Indirect::Virtual(addresses) = declared
            && let Some(address) = addresses.iter().find(|&&address| !self.can_reach(address))
        {
            fail!(CL_INVALID_VALUE, "{address:#x} is not in shared virtual memory");
        }
        Ok(())
    }

    fn can_reach(&self, address: u64) -> bool {
        address == 0 || self.context.shared().find(address).is_some()
    }

    fn check_packet_size(&self, index: usize, available: u32) -> Result<()> {
        for entry in &self.entries {
            if let Some((_, needed)) = entry.usage()?.packet_sizes.iter().find(|size| size.0 as usize == index) {
                let fits = *needed <= available;
                ensure!(fits, CL_INVALID_ARG_VALUE, "the kernel's packets are {needed} bytes, the pipe's {available}");
            }
        }
        Ok(())
    }

    fn entry(&self, device: &Device) -> Option<&Entry> {
        self.entries.iter().find(|entry| **entry.executable.device() == *device)
    }

    fn built_for(&self, device: &Device) -> Result<&Entry> {
        self.entry(device)
            .ok_or_else(|| error!(CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for the device"))
    }

    fn entry_for(&self, queue: &Queue) -> Result<&Entry> {
        ensure!(queue.context() == &self.context, CL_INVALID_CONTEXT, "the kernel and queue are of different contexts");
        self.built_for(queue.device())
    }

    /// Checks a launch, and takes a copy of the present arguments.
    pub(crate) fn launch(&self, queue: &Queue, range: &NdRange) -> Result<Task> {
        self.launch_with(&self.arguments.lock(), queue, range)
    }

    fn launch_with(&self, arguments: &Arguments, queue: &Queue, range: &NdRange) -> Result<Task> {
        let entry = self.entry_for(queue)?;
        match Launch::with_arguments(entry, arguments, range, &self.context, queue.slot())? {
            None => Ok(Task::nothing()),
            Some((launch, footprint)) if entry.usage()?.enqueues => device_enqueue::task(queue, launch, footprint),
            Some((launch, footprint)) => launch.into_task(footprint),
        }
    }
}
